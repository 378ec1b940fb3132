"""Keeps a model on one of OpenRouter's hosts, since they differ in quantization and settings."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from runners.conversation import Reply, Request
from runners.errors import Unsupported
from runners.http.api_errors import parse_json
from runners.http.event_stream import event_data

if TYPE_CHECKING:
    from runners.http.server_pool import ServerPool

# A host with these limits fits every built-in benchmark's prompts and thinking.
AMPLE_CONTEXT = 65_536
AMPLE_OUTPUT = 32_768
_PRECISIONS = (("fp32", "fp16", "bf16"), ("fp8", "mxfp8", "int8"), ("unknown",))
# The keys of `body.provider` with which an entry chooses for itself.
_OWN_ROUTING = {"only", "order", "sort"}
_COMPRESSION = "context-compression"

NO_HOST = (
    "Check the model's name and the account's privacy settings, or name a host with "
    '`body = { provider = { only = ["HOST"] } }`.'
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenRouterHost:
    """One company's deployment of a model, as OpenRouter lists it."""

    tag: str
    quantization: str
    context: int
    output: int
    price: float
    parameters: tuple[str, ...]

    @classmethod
    def listed(cls, entry: Mapping[str, Any]) -> "OpenRouterHost":
        context = int(entry.get("context_length") or 0)
        return cls(
            str(entry["tag"]),
            str(entry.get("quantization") or "unknown"),
            context,
            int(entry.get("max_completion_tokens") or context),
            float((entry.get("pricing") or {}).get("completion") or 0),
            tuple(entry.get("supported_parameters") or ()),
        )

    def fitted(self, request: Request) -> Request:
        """Cut a request's thinking budget to fit this host, or OpenRouter skips the host."""
        limit = request.sampling["max_tokens"]
        lacking = min(request.spare_tokens, max(0, limit - (self.output or limit)))
        return replace(
            request,
            sampling=request.sampling | {"max_tokens": limit - lacking},
            spare_tokens=request.spare_tokens - lacking,
        )

    def rank(self, maker: str) -> tuple[Any, ...]:
        """A sort key with the best host first. It ignores load and uptime, so runs choose alike."""
        return (
            -min(self.context, AMPLE_CONTEXT),
            "tools" not in self.parameters,
            -min(self.output, AMPLE_OUTPUT),
            self.tag.partition("/")[0] != maker,
            [self.quantization not in names for names in _PRECISIONS],
            "temperature" not in self.parameters,
            self.price,
            self.tag,
        )


class Routing:
    """Sends all of a model's requests to the same OpenRouter host, with prompt compression off."""

    def __init__(self, model: str, body: Mapping[str, Any], servers: "ServerPool") -> None:
        self._model = model
        self._servers = servers
        self._own = body["provider"] if isinstance(body.get("provider"), dict) else {}
        self._plugins = body["plugins"] if isinstance(body.get("plugins"), list) else []
        self._hosts: list[OpenRouterHost] | None = None  # the best first
        self._has_answered = False
        self._asking = asyncio.Lock()

    async def host(self) -> OpenRouterHost | None:
        """The host to use, or None if the entry does its own routing or no hosts are listed."""
        async with self._asking:
            if self._hosts is None:
                self._hosts = [] if self._own.keys() & _OWN_ROUTING else await self._ranked()
        return self._hosts[0] if self._hosts else None

    def fields(self, host: OpenRouterHost | None) -> dict[str, Any]:
        """The request fields that select the host and turn prompt compression off."""
        choice: dict[str, Any] = {}
        if host:
            # A tag without a variant stands for all of that company's variants.
            choice = {"only": [host.tag], "quantizations": [host.quantization]}
        elif not self._own.keys() & _OWN_ROUTING:
            choice = {"sort": "price"}  # any order turns the balancing off
        if choice:
            choice["allow_fallbacks"] = False
        is_set = any(isinstance(p, dict) and p.get("id") == _COMPRESSION for p in self._plugins)
        off = [] if is_set else [{"id": _COMPRESSION, "enabled": False}]
        return {"provider": self._own | choice, "plugins": self._plugins + off}

    def check_takes_tools(self, host: OpenRouterHost) -> None:
        """Raise `Unsupported` if a host is listed as taking no tools. It might ignore them."""
        if host.parameters and "tools" not in host.parameters:
            others = [each.tag for each in self._hosts or () if "tools" in each.parameters]
            remedy = (
                f"Name {others[0]} in `body.provider.only`." if others else "Nor do the others."
            )
            raise Unsupported(f"its host at OpenRouter, {host.tag}, takes no tools. {remedy}")

    def pass_over(self, host: OpenRouterHost | None) -> bool:
        """Drop a host that the account's settings rule out. Returns whether another is left."""
        if not (host and self._hosts):
            return False
        if host is self._hosts[0] and self._hosts[1:] and not self._has_answered:
            del self._hosts[0]
        return host is not self._hosts[0]

    def note_answer(self, host: OpenRouterHost | None) -> None:
        if host and not self._has_answered:
            log.info("%s is served by %s (%s).", self._model, host.tag, host.quantization)
        self._has_answered = True

    async def _ranked(self) -> list[OpenRouterHost]:
        pages = await self._servers.documents(f"models/{quote(self._model, safe='/:')}/endpoints")
        try:
            entries = pages[0]["data"]["endpoints"]
            hosts = [
                OpenRouterHost.listed(entry) for entry in entries if not entry.get("service_tier")
            ]
        except (LookupError, TypeError, ValueError, AttributeError):
            return []
        if allowed := self._own.get("quantizations"):
            hosts = [host for host in hosts if host.quantization in allowed]
        return sorted(hosts, key=lambda host: host.rank(self._model.partition("/")[0]))


def with_host(reply: Reply, response: str) -> Reply:
    """The reply with OpenRouter's host added to its served model, so a change of host shows."""
    document = parse_json(response) or parse_json(event_data(response)[0])
    host = document.get("provider") if isinstance(document, dict) else None
    if not (reply.served_model and host and isinstance(host, str)):
        return reply
    return replace(reply, served_model=f"{reply.served_model} via {host}")
