"""Finding API keys: in a board's settings and environment, and by their format in any text."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from evalsite.publishing.gate.reading import strings, word_set, words
from runners.api.providers import providers
from runners.api.request_headers import Headers, header_secrets
from runners.secrets import SHORTEST_SECRET, is_secret, is_secret_parameter, may_be_secret

DEFAULT_VARIABLES = (
    *(provider.key_variable for provider in providers().values() if provider.key_variable),
    "VLLM_API_KEY",
    "HF_TOKEN",
    "GITHUB_TOKEN",
    "GH_TOKEN",
)

_ONE_WORD = re.compile(r"(?i)(?:bearer |basic |token )?(\S+)")
# What people give a server that wants no key.
_PLACEHOLDERS = word_set("""
    1234 12345678 123456789 1234567890 abc123 any anything api changeme dummy empty fake here key
    lm local needed no none not ollama password placeholder required secret sk studio test token
    unused used vllm your
""")
# Each starts with a literal, which the search can skip ahead to.
_SHAPES = [
    re.compile(rf"{prefix}(?<![^\W_]{prefix})({rest})(?![^\W_])", re.ASCII)
    for prefix, rest in {
        "sk-": r"(?:proj|ant|or|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{32,}",
        "hf_": r"[A-Za-z0-9]{34,}",
        "gsk_": r"[A-Za-z0-9]{48,}",
        "xai-": r"[A-Za-z0-9]{60,}",
        "gh": r"[pousr]_[A-Za-z0-9]{36,}",
        "github_pat_": r"\w{60,}",
        "AIza": r"[\w-]{35}",
        "AKIA": r"[A-Z2-7]{16}",
        "PRIVATE KEY-----": r"\s+[A-Za-z0-9+/]{64}\s+[A-Za-z0-9+/]{64}",
    }.items()
]
_MADE_UP = re.compile(r"(?i)example|your|abcde|12345|a1b2c3|xxxxx|00000")


def key_shapes(text: str) -> Iterator[str]:
    for shape in _SHAPES:
        for match in shape.finditer(text):
            if len(set(match[1])) >= 10 and not _MADE_UP.search(match[1]):
                yield match[0]


def key_in(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    return value if _is_real(value) else None


def keys_in_address(address: str) -> Iterator[str]:
    try:
        parts = urlsplit(address)
    except ValueError:
        return
    # A token may stand in the place of the user, but so may a person's name.
    user = parts.username if re.search(r"\d", parts.username or "") else None
    query = parse_qsl(parts.query)
    named = [v for name, v in query if is_secret_parameter(name, v) or may_be_secret(name, v)]
    yield from filter(_is_real, [unquote(parts.password or user or ""), *named])


def keys_in_settings(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, given in settings.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, dict):
                yield from keys_in_settings(value)
            elif isinstance(value, str) and "://" in value:
                yield from keys_in_address(value)
            elif isinstance(value, str) and _may_be_key(name, value):
                yield value


def keys_in_entry(entry: Mapping[str, Any]) -> Iterator[str]:
    """API keys in a benchmark's table of evalsite.toml: in headers, secret settings and URLs."""
    # Its other texts may be questions and answers, which must not be taken for keys.
    for name, value in entry.items():
        if name == "headers" and isinstance(value, dict):
            yield from keys_in_headers({key: str(text) for key, text in value.items()})
        elif is_secret(name, value) and not name.endswith("_env"):
            found = filter(None, map(_ONE_WORD.fullmatch, strings(value)))
            yield from filter(_is_real, (each[1] for each in found))
        elif isinstance(value, dict):
            yield from keys_in_entry(value)
        elif isinstance(value, str) and "://" in value:
            yield from keys_in_address(value)


def keys_in_headers(headers: Headers) -> Iterator[str]:
    return filter(_is_real, header_secrets(headers))


def _may_be_key(name: str, value: str) -> bool:
    return may_be_secret(name, value) and _is_real(value) and not name.endswith("_env")


def _is_real(key: str) -> bool:
    return (
        len(key) >= SHORTEST_SECRET
        and len(set(key)) > 2
        and not _PLACEHOLDERS.issuperset(words(key))
    )
