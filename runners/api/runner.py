"""The base class of the API runners: keys, connections, and sampling as a provider accepts it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from urllib.parse import urlsplit

from runners.api.history import HistoryRepairs, noting_restart, repaired
from runners.api.ollama import FINGERPRINT, OLLAMA_PORT, OllamaContext
from runners.api.openrouter import NO_HOST, Routing, with_host
from runners.api.reasoning import RANDOMNESS
from runners.api.rejected_settings import RefusedFields, with_remedy
from runners.api.request_body import (
    forbids_calls,
    merged,
    with_both_tools,
    without_idle_tool_fields,
)
from runners.api.request_headers import header_secrets, header_values, read_key, without_values
from runners.api.settings import TIMEOUT_IF_THINKING, RemoteSettings
from runners.base import Runner, Workspace
from runners.conversation import Reply, Request, Sampling
from runners.errors import ModelUnusable, Unsupported
from runners.http import ChatCall
from runners.http.api_errors import ApiError, BadRequest, Cause, Rejected, classify
from runners.http.tool_errors import Repair
from runners.secrets import keys_in_address, public_address
from runners.token_counts import likely_tokens

if TYPE_CHECKING:
    from runners.http.server_pool import ServerPool

SettingsT = TypeVar("SettingsT", bound=RemoteSettings)

_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_STREAM_FIELDS = ("stream", "stream_options")


class RemoteRunner(Runner[SettingsT]):
    """A runner for a model behind an HTTP API. Subclasses supply the request and reply formats."""

    path: ClassVar[str]
    takes_tools = True
    request_keys = ("provider", "reasoning", "body")

    def __init__(self, model: str, settings: SettingsT, workspace: Workspace) -> None:
        super().__init__(model, settings, workspace)
        if any(fnmatchcase(model, name) for name in settings.preset.models_ignoring_temperature):
            self.ignored_sampling |= {"temperature", "top_p", "top_k"}
        self._servers: ServerPool | None = None
        self._refused = RefusedFields(model)
        self._repairs = HistoryRepairs(model, settings.preset.repairs)
        # Why the server takes no tools, or None once it has taken some. The key says whether the
        # request offered tools, or only held their results.
        self._tools_refusal: dict[bool, str | None] = {}
        self._routing: Routing | None = None
        self._ollama: OllamaContext | None = None
        self._is_ollama = settings.preset.name == "ollama" or any(
            urlsplit(url).port == OLLAMA_PORT for url in settings.base_url
        )

    @abstractmethod
    def _payload(self, request: Request, repairs: frozenset[Repair]) -> dict[str, Any]:
        """A request's JSON body, without the fields from `reasoning` and `body`."""

    @abstractmethod
    def _read(self, response: str, *, uses_tools: bool) -> Reply | None:
        """The reply in a response's text, or None if it holds none."""

    @abstractmethod
    async def _may_be_served(self, names: list[str], listing: dict[str, Any]) -> bool:
        """Whether a server may have this model, given its list of models and the names in it."""

    def identity(self) -> dict[str, Any]:
        return super().identity() | self.settings.identity_fields()

    def adapt_sampling(self, benchmark_sampling: Sampling) -> Sampling:
        preset, budget = self.settings.preset, self.settings.thinking_budget
        sampling = dict(benchmark_sampling)
        if budget or not preset.takes_temperature:
            for key in RANDOMNESS:
                sampling.pop(key, None)
        elif sampling.get("temperature", 1) < preset.lowest_temperature:
            sampling["temperature"] = preset.lowest_temperature
        if budget:
            sampling["max_tokens"] += budget
        return sampling

    def request_fields(self, sampling: Sampling) -> dict[str, Any]:
        payload = self._whole_payload(Request([], sampling), frozenset())
        return {key: value for key, value in payload.items() if key not in _STREAM_FIELDS}

    def with_request_keys(
        self, identity: Mapping[str, Any], recorded: Sequence[Mapping[str, Any]]
    ) -> Runner[Any] | None:
        if identity.get("provider") != self.settings.provider:
            # Two providers may serve different things under one name.
            addresses = {url for settings in recorded for url in settings.get("base_url") or ()}
            if addresses.isdisjoint(map(public_address, self.settings.base_url)):
                return None
        keys = self.settings.model_dump(exclude=set(self.request_keys), exclude_none=True)
        keys |= {key: identity[key] for key in self.request_keys if key in identity}
        try:
            settings = type(self.settings).model_validate(keys)
            settings.check_sampling(identity.get("sampling", {}))
        except (ValueError, KeyError):  # this runner could not have sent them
            return None
        return type(self)(self.model, settings, self.workspace)

    def expect_thinking(self) -> None:
        if self.settings.preset.thinking_ignores_temperature:
            self.ignored_sampling.update(RANDOMNESS)

    def recorded_settings(self) -> dict[str, Any]:
        recorded = super().recorded_settings()
        recorded["base_url"] = list(map(public_address, self.settings.base_url))
        if self.settings.headers:
            recorded["headers"] = without_values(self.settings.headers)
        return recorded

    def check_setup(self) -> None:
        self._headers()

    async def check_service(self) -> None:
        chosen = self.settings.check_model
        checks_model = self.settings.preset.lists_every_name if chosen is None else chosen
        await self._connect().check(self._check_listing if checks_model else None)

    async def _check_listing(self, address: str, listing: Any) -> None:
        """Raise `ModelUnusable` if a server's list of models proves that it lacks this one."""
        entries = listing.get("data") if isinstance(listing, dict) else None
        if not isinstance(entries, list):
            return
        names = [str(entry["id"]) for entry in entries if isinstance(entry, dict) and "id" in entry]
        if names and not await self._may_be_served(names, listing):
            nearest = ", ".join(get_close_matches(self.model, names, n=5, cutoff=0))
            raise ModelUnusable(
                f"{address} does not list the model {self.model!r}. The nearest "
                f"that it lists: {nearest}. Correct the name, or set `check_model = false` if the "
                "server accepts names that it does not list."
            )

    async def ask(self, request: Request) -> Reply:
        if request.tools and forbids_calls(self.settings.body or {}):
            raise Unsupported("`tool_choice` in its `body` forbids tool calls. Remove it.")
        reply = await self._ask_with_repairs(request)
        if reply.reasoning:
            self.expect_thinking()
        if self._is_ollama:
            self._ollama = self._ollama or OllamaContext(self.model, self._connect())
            return await self._ollama.checked(request, reply, self._ask_with_repairs)
        return reply

    async def _ask_with_repairs(self, request: Request) -> Reply:
        """Send a request, and resend it with each repair of its turns that the server asks for."""
        offers, repairs = bool(request.tools), self._repairs.needed_by(request)
        if request.uses_tools and (refusal := self._tools_refusal.get(offers)):
            raise Unsupported(refusal)
        while True:
            try:
                reply = await self._ask_until_accepted(repaired(request, repairs), repairs)
            except BadRequest as bad:
                error = bad.error
                if error.cause is Cause.NO_TOOLS:
                    said = f"its server answered {error.message.rstrip('.')}. {error.remedy or ''}"
                    if refusal := self._tools_refusal.setdefault(offers, said.strip()):
                        raise Unsupported(refusal) from None
                if not error.repair or error.repair in repairs:
                    raise
                self._repairs.learn(error.repair)
                repairs |= {error.repair}
                continue
            if request.uses_tools and reply.finish_reason in ("stop", "length"):
                self._tools_refusal[offers] = None
            return noting_restart(reply, repairs)

    async def _ask_until_accepted(self, request: Request, repairs: frozenset[Repair]) -> Reply:
        """Send a request, and resend it without a refused field or to another OpenRouter host."""
        if self.settings.preset.name == "openrouter" and not self._routing:
            self._routing = Routing(self.model, self.settings.body or {}, self._connect())
        routing = self._routing
        while True:
            host = await routing.host() if routing else None
            fitted = host.fitted(request) if host else request
            if routing and host and request.tools:
                routing.check_takes_tools(host)
            payload = without_idle_tool_fields(self._whole_payload(fitted, repairs))
            payload |= routing.fields(host) if routing else {}
            try:
                reply = await self._post(fitted, payload)
            except Rejected as rejection:
                error = rejection.error
                is_rerouted = routing and error.cause is Cause.NOT_FOUND and routing.pass_over(host)
                if is_rerouted or self._refused.learn(error, payload, self.own_sampling):
                    self.ignored_sampling |= self._refused.sampling
                    continue
                raise
            if routing:
                routing.note_answer(host)
            if host and host.parameters:
                self.ignored_sampling |= set(RANDOMNESS).difference(host.parameters)
            return reply

    def _whole_payload(self, request: Request, repairs: frozenset[Repair]) -> dict[str, Any]:
        settings, body = self.settings, self.settings.body or {}
        payload = self._refused.left_out_of(self._payload(request, repairs))
        if payload.get("temperature") == 0:
            payload |= settings.preset.greedy
        if request.tools:
            body = with_both_tools(body, payload["tools"])
        return payload | merged(settings.reasoning_fields, body)

    async def _post(self, request: Request, payload: dict[str, Any]) -> Reply:
        settings, tokens = self.settings, 0
        if settings.tokens_per_minute:
            # Reserving the thinking budget, which is seldom used up, would let few requests go.
            limit = request.sampling["max_tokens"] - request.spare_tokens
            tokens = likely_tokens(request.messages, request.tools) + limit
        is_patient = request.spare_tokens and "timeout" not in settings.model_fields_set
        timeout = TIMEOUT_IF_THINKING if is_patient else settings.timeout
        read = partial(self._read_with_origin, uses_tools=request.uses_tools)
        call = ChatCall(
            self.path,
            payload,
            read,
            timeout,
            tokens,
            request.on_lost_try,
            request.spare_tokens,
            request,
        )
        return await self._connect().post(call)

    def _read_with_origin(self, response: str, *, uses_tools: bool) -> Reply | None:
        self._is_ollama = self._is_ollama or FINGERPRINT in response
        reply = self._read(response, uses_tools=uses_tools)
        return with_host(reply, response) if reply and self._routing else reply

    def wind_down(self) -> None:
        if self._servers:
            self._servers.stop_signal.set()

    async def stop(self) -> None:
        servers, self._servers = self._servers, None
        self._routing = self._ollama = None
        if servers:
            await servers.close()

    def _connect(self) -> "ServerPool":
        if self._servers is None:
            # Not at the top: commands that only read the settings should not pay for aiohttp.
            from runners.http.server_pool import ServerPool

            settings = self.settings
            self._servers = ServerPool(
                [settings.preset.completed(url, self.model) for url in settings.base_url],
                concurrency=settings.concurrency,
                retries=settings.retries,
                per_minute=(settings.requests_per_minute, settings.tokens_per_minute),
                headers=self._headers(),
                secrets=self._secrets(),
                classify=self._classify,
            )
        return self._servers

    def _secrets(self) -> list[str]:
        in_addresses = (key for url in self.settings.base_url for key in keys_in_address(url))
        found = [self._key(), *header_secrets(self.settings.headers or {}), *in_addresses]
        # A path may hold the model's name, which replies may mention.
        return [secret for secret in found if secret and secret != self.model]

    def _usual_headers(self, key: str | None) -> dict[str, str]:
        name = self.settings.preset.key_header
        return {name: f"Bearer {key}" if name == "Authorization" else key} if key else {}

    def _headers(self) -> dict[str, str]:
        headers = self._usual_headers(self._key())
        own = header_values(self.settings.headers or {})
        replaced = set(map(str.lower, own))
        return {name: text for name, text in headers.items() if name.lower() not in replaced} | own

    def _key(self) -> str | None:
        variable = self._key_variable
        return read_key(variable, "api_key_env") if variable else None

    @property
    def _key_variable(self) -> str | None:
        settings, preset = self.settings, self.settings.preset
        if settings.api_key_env:
            return settings.api_key_env
        if any(name.lower() in _KEY_HEADERS for name in settings.headers or {}):
            return None
        # A provider's key is the default for its own hosts alone, so it never goes to another.
        return preset.key_variable if all(map(preset.owns, settings.base_url)) else None

    def _classify(self, status: int, body: str, *, uses_tools: bool = False) -> ApiError:
        rules = self.settings.errors or {}, self.settings.preset.errors
        error = classify(status, body, *rules, uses_tools=uses_tools)
        if error.cause is Cause.NOT_FOUND and self._routing:
            return replace(error, remedy=NO_HOST)
        if error.cause is not Cause.BAD_KEY:
            return with_remedy(error, self._remedies())
        if variable := self._key_variable:
            remedy = f"Check the key in {variable}, or name another variable in `api_key_env`."
        elif self.settings.headers:
            remedy = "Check the key in `headers`, or name its variable in `api_key_env`."
        else:
            remedy = "No key was sent. Name the variable that holds it in `api_key_env`."
        return replace(error, remedy=remedy)

    def _remedies(self) -> dict[str, str]:
        """What to tell the user when the server rejects a request field, by the field's name."""
        settings = self.settings
        sampled = (*RANDOMNESS, "seed", "stop")
        remedies = {key: f"Change or remove `{key}` in `sampling`." for key in sampled}
        limit = "Set `sampling = { max_tokens = ... }` to what the model allows."
        remedies["max_tokens"] = remedies["max_completion_tokens"] = limit
        remedies["stream"] = "Set `stream` to what the server asks for: true or false."
        remedies["stream_options"] = "Set `stream = false`."
        thinking = "Set `reasoning` to what the model takes: true, false, an effort or a budget."
        if settings.reasoning is False:
            thinking = "It cannot be told not to think. Remove `reasoning`, or set a low effort."
        for key in settings.reasoning_fields:
            remedies[key] = remedies["effort"] = remedies["budget_tokens"] = thinking
        for key in settings.body or {}:
            remedies[key] = f"Change or remove `{key}` in the model's `body`."
        return remedies
