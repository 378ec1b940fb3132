"""Loads providers.toml: each provider's address, and how its API departs from the usual."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from runners.http.api_errors import ErrorRules

_USUAL_REASONING = {
    "on": {},
    "off": {"reasoning_effort": "none"},
    "effort": {"reasoning_effort": "EFFORT"},
}


@dataclass(frozen=True)
class Provider:
    """The preset for one API provider."""

    name: str | None = None  # None for a server of which nothing is known
    runner: str = "openai"
    base_url: str | None = None  # None where each customer has an address of their own
    other_hosts: Sequence[str] = ()
    path: str | None = None  # completes an address that has none
    versioned_path: str | None = None  # the same, for an address that names an `api-version`
    key_variable: str | None = None
    key_header: str = "Authorization"
    output_limit: str = "max_tokens"
    thinking_limit: str | None = None  # the limit's name if the model thinks, where that differs
    takes_temperature: bool = True
    lowest_temperature: float = 0
    greedy: Mapping[str, Any] = field(default_factory=dict)  # further fields at temperature 0
    # Where a temperature is taken and ignored: by a model that thinks, or by these patterns.
    thinking_ignores_temperature: bool = False
    models_ignoring_temperature: Sequence[str] = ()
    repairs: Sequence[str] = ()  # what it demands of earlier turns with tools: values of `Repair`
    streams: bool = False
    lists_every_name: bool = True  # its list of models can prove a name wrong
    # The fields for each form of `reasoning` that it takes. EFFORT and BUDGET are filled in.
    reasoning: Mapping[str, Mapping[str, Any]] = field(default_factory=_USUAL_REASONING.copy)
    errors: ErrorRules = field(default_factory=dict)

    @property
    def hosts(self) -> list[str]:
        """The provider's public host names, without per-customer wildcards."""
        usual = urlsplit(self.base_url or "")
        own = [usual.netloc] if usual.scheme == "https" else []
        return own + [host for host in self.other_hosts if "*" not in host]

    def owns(self, url: str) -> bool:
        """Whether a URL is this provider's, so that its API key may be sent there by default."""
        parts = urlsplit(url)
        return parts.scheme == "https" and any(
            fnmatchcase(parts.hostname or "", host) for host in (*self.hosts, *self.other_hosts)
        )

    def completed(self, url: str, model: str) -> str:
        """`url` with the provider's API path for `model` added, if the user left that path out."""
        parts = urlsplit(url)
        path = self.versioned_path if "api-version" in parse_qs(parts.query) else self.path
        if not path or not f"{path}/".startswith(f"{parts.path.rstrip('/')}/"):
            return url
        return parts._replace(path=path.replace("MODEL", quote(model, safe=""))).geturl()


@cache
def providers() -> dict[str, Provider]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return {name: Provider(name, **keys) for name, keys in tomllib.loads(text).items()}


def provider_at(urls: Sequence[str], runner: str) -> Provider | None:
    """The provider for `runner` that owns all `urls`, or None. Per-customer hosts never match."""
    for provider in providers().values():
        if provider.runner == runner and provider.base_url and all(map(provider.owns, urls)):
            return provider
    return None
