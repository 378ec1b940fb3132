"""The settings of a model behind an API. Those that an entry leaves out come from its provider."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

import pydantic
from pydantic import AfterValidator, BeforeValidator, NonNegativeInt, PositiveFloat, PositiveInt

from runners.api.providers import Provider, provider_at, providers
from runners.api.reasoning import (
    FORMS,
    Reasoning,
    budget_of,
    checked_reasoning,
    fields_for,
    form_of,
)
from runners.api.request_body import checked_body, leaves, shared_field
from runners.api.request_headers import checked_headers, checked_variable
from runners.base import DEFAULT_CONCURRENCY, RunnerSettings
from runners.conversation import Sampling
from runners.http.api_errors import Cause
from runners.secrets import is_http_address

# A try that is given up is billed all the same, and thinking can take far longer than answering.
TIMEOUT_IF_THINKING = 3600


def _checked_rules(rules: dict[str, Any]) -> dict[str, Any]:
    causes = [cause.value for cause in Cause]
    for name, signs in rules.items():
        if name not in causes:
            raise ValueError(f"has no class {name!r}. Choose from: {', '.join(causes)}")
        if not isinstance(signs, list) or not all(
            type(sign) in (int, str) and str(sign).strip() for sign in signs
        ):
            raise ValueError(f'must give {name} a list of codes and phrases: [1301, "unsafe"]')
    return rules


class RemoteSettings(RunnerSettings):
    """The keys of a model's entry that all API runners read. The OpenAI runner needs no more."""

    # Also the name of the provider that an entry without an address means.
    runner: ClassVar[str] = "openai"

    provider: str | None = None
    """The [provider](reference/providers.md) whose preset fills in the other keys. Default: the one
    that `base_url` belongs to, or else the runner's namesake."""
    base_url: list[str]
    """The address before `/chat/completions` or `/v1/messages`, or a list of one for each
    [replica](guides/cost.md#replicas). Default: the provider's."""
    api_key_env: Annotated[str, AfterValidator(checked_variable)] | None = None
    """The environment variable that holds the API key. Default: the provider's usual one on its own
    hosts, and none elsewhere."""
    reasoning: Annotated[Reasoning | None, BeforeValidator(checked_reasoning)] = None
    """[Whether and how much the model thinks](guides/reasoning.md): true, false, an effort or a
    number of tokens."""
    stream: bool | None = None
    """Whether to stream replies. Default: only for `alibaba`, and for `anthropic` above 21,333
    output tokens."""
    headers: Annotated[dict[str, Any], AfterValidator(checked_headers)] | None = None
    """[Extra HTTP headers](guides/apis.md#headers-and-body-fields) for each request."""
    body: Annotated[dict[str, Any], AfterValidator(checked_body)] | None = None
    """[Extra fields](guides/apis.md#headers-and-body-fields) for each request's JSON body."""
    errors: Annotated[dict[str, Any], AfterValidator(_checked_rules)] | None = None
    """[Extra rules](guides/apis.md#errors) for classifying the server's errors."""
    retries: NonNegativeInt = 6
    """How many times a failed request is retried."""
    timeout: PositiveFloat = 600
    """Seconds to wait for one try of a request. Default: 600, or 3600 if the model thinks."""
    requests_per_minute: PositiveFloat | None = None
    """A [rate limit](guides/cost.md#rate-limits) on requests."""
    tokens_per_minute: PositiveInt | None = None
    """A [rate limit](guides/cost.md#rate-limits) on prompt and completion tokens."""
    check_model: bool | None = None
    """Whether to refuse a model that the server's `/models` does not list. Default: true, unless
    the provider's list is known to be incomplete."""

    @cached_property
    def preset(self) -> Provider:
        """The provider that the entry names, or that its address implies, or a generic one."""
        if self.provider:
            return providers()[self.provider]
        unknown = Provider(reasoning=providers()[self.runner].reasoning)
        return provider_at(self.base_url, self.runner) or unknown

    @property
    def _is_preset_implied(self) -> bool:
        # Validation is then lenient, so that adding a host to a preset breaks no existing entry.
        return bool(self.preset.name) and not self.provider

    @cached_property
    def thinking_budget(self) -> int:
        return budget_of(self.reasoning or False)

    @cached_property
    def reasoning_fields(self) -> dict[str, Any]:
        if self.reasoning is None:
            return {}
        return fields_for(self.reasoning, self.preset.reasoning[form_of(self.reasoning)])

    def identity_fields(self) -> dict[str, Any]:
        # The provider only as written, so that adding a preset does not invalidate stored replies.
        keys = {"provider": self.provider, "reasoning": self.reasoning, "body": self.body or None}
        return {key: value for key, value in keys.items() if value is not None}

    def check_sampling(self, own: Sampling) -> None:
        budget = self.thinking_budget
        is_budget = any(value == budget for _, value in leaves(self.reasoning_fields))
        is_chosen = self.reasoning is not True or not self._is_preset_implied
        if budget and is_budget and is_chosen and own.get("max_tokens", budget + 1) <= budget:
            raise ValueError(
                f"sampling.max_tokens includes the thinking, so it must exceed the budget of "
                f"{budget}. Raise it, or give `reasoning` a smaller budget."
            )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        name = given.get("provider", cls.runner)
        urls = given.get("base_url", providers()[name].base_url)
        if urls is None:
            example = providers()[name].other_hosts[0].replace("*", "https://NAME")
            raise ValueError(f"the provider {name} needs your own `base_url`, such as {example}")
        urls = [urls] if isinstance(urls, str) else urls
        if not (isinstance(urls, list) and urls and all(isinstance(url, str) for url in urls)):
            raise ValueError("base_url must be an address, or a list of one for each replica")
        defaults = {"concurrency": DEFAULT_CONCURRENCY * len(urls)}
        if given.get("reasoning") not in (None, False, "none"):
            defaults["timeout"] = TIMEOUT_IF_THINKING
        return defaults | given | {"base_url": urls}

    @pydantic.model_validator(mode="after")
    def _suits_the_provider(self) -> Self:
        forms = self.preset.reasoning
        if self.reasoning is not None and form_of(self.reasoning) not in forms:
            raise ValueError(
                f"for {self.preset.name or 'this server'}, `reasoning` must be "
                f"{' or '.join(FORMS[form] for form in forms)}. Any other field that it takes "
                "for thinking goes in `body`"
            )
        field = shared_field(self.body or {}, self.reasoning_fields)
        if field and not self._is_preset_implied:
            raise ValueError(f"`reasoning` sets {field!r}, and so does `body`. Remove one of them")
        return self

    @pydantic.field_validator("base_url")
    @classmethod
    def _are_addresses(cls, urls: list[str]) -> list[str]:
        addresses = []
        for number, url in enumerate(urls, 1):
            try:
                addresses.append(cls._address(url))
            except ValueError as error:
                raise ValueError(f"number {number} {error}" if urls[1:] else error) from None
        return list(dict.fromkeys(addresses))

    @classmethod
    def _address(cls, url: str) -> str:
        # No message may repeat a part of the address, which could be a key.
        if "@" in url.partition("?")[0]:
            raise ValueError("must not hold a password. Name the key's variable in `api_key_env`")
        if not is_http_address(url.strip()):
            raise ValueError("must be an address such as http://localhost:8000/v1")
        parts = urlsplit(url.strip())
        return parts._replace(path=cls._base_path(parts.path)).geturl()

    @staticmethod
    def _base_path(path: str) -> str:
        return path.removesuffix("/chat/completions")
