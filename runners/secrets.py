"""Recognizes secrets in settings, and removes them from text and URLs.

How sure a rule must be depends on what a mistake costs. `is_secret` is the strictest, since what it
finds is left out of hashes. `may_be_secret` and `is_secret_parameter` find more.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

# Shorter keys are placeholders such as EMPTY, which a reply may contain by chance.
SHORTEST_SECRET = 8
# These words make a name a secret's wherever they stand in it.
SECRET_WORDS = re.compile(r"(?i)secret|passw(or)?d|credential")
_KEY_NAME = re.compile(
    r"(?i)(api|access|private)[_-]?key|(auth|hf)[_-]?key$|key_env$"
    r"|(^|(api|auth|access|bearer|hf)[_-]?)token$|authorization$|^headers$"
)
# Harmless names have these words too: `answer_key`, `stop_token`, `max_tokens`.
_AMBIGUOUS = "key|token|auth(?!or)|cookie|signature"
_ENDS_AMBIGUOUSLY = re.compile(rf"(?i)({_AMBIGUOUS})s?$")
_SUSPECT = re.compile(r"(?i)authorization|(^|[_-]|api)(key|token|auth|cookie|sig|code)$")
_HAS_AMBIGUOUS_WORD = re.compile(rf"(?i){_AMBIGUOUS}|passw|authoriz|^sig")
# Links that are meant for everyone have these: Dropbox's, Google Drive's and the Hub's.
_PUBLIC_PARAMETERS = ("rlkey", "resourcekey", "authuser")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{12,}")
# Some gateways take the key as a part of the path. Names and versions have shorter words.
_KEY_LIKE = re.compile(r"(?i)^sk-|[a-z]{24}|(?=[a-z]{0,23}\d)[a-z\d]{12}")


def is_secret(name: str, value: object) -> bool:
    """Whether a setting holds a secret, and so is neither published nor hashed."""
    # Widening this rule changes the hashes of models and protocols.
    if SECRET_WORDS.search(name) or _KEY_NAME.search(name):
        return True
    # Under an ambiguous name such as `answer_key`, the value must look random too.
    return bool(_ENDS_AMBIGUOUSLY.search(name)) and _looks_random(value)


def may_be_secret(name: str, value: str) -> bool:
    """Whether a setting might hold a secret, so a site that shows it must not be published."""
    is_suspect = len(value) >= SHORTEST_SECRET and _SUSPECT.search(name)
    return bool(is_suspect) or is_secret(name, value)


def is_secret_parameter(name: str, value: str) -> bool:
    """Whether an HTTP header or a URL's parameter may hold a secret."""
    if name.lower() in _PUBLIC_PARAMETERS:
        return False
    is_suspect = _SUSPECT.search(name) and _looks_random(value)
    return bool(is_suspect or _HAS_AMBIGUOUS_WORD.search(name)) or is_secret(name, value)


def without_secrets(value: Any) -> Any:
    """A copy of JSON data without the settings that hold secrets, at any depth."""
    if isinstance(value, Mapping):
        return {k: without_secrets(v) for k, v in value.items() if not is_secret(k, v)}
    return list(map(without_secrets, value)) if isinstance(value, list) else value


def holds_login(address: str) -> bool:
    """Whether a URL has a user name, a password, or a parameter that may hold a secret."""
    parts = urlsplit(address)
    parameters = parse_qsl(f"{parts.query}&{parts.fragment}")
    return "@" in parts.netloc or any(is_secret_parameter(*each) for each in parameters)


def _looks_random(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_looks_random, value))
    words = _LONG_WORD.findall(value) if isinstance(value, str) else []
    return any(not word.isalpha() for word in words)


class Redaction:
    """Removes known secrets from text, also where JSON or a URL has escaped them."""

    def __init__(self, candidates: Iterable[str]) -> None:
        secrets = sorted(
            {c for c in candidates if len(c) >= SHORTEST_SECRET}, key=len, reverse=True
        )
        either = "|".join("".join(map(_spellings, secret)) for secret in secrets)
        self._pattern = re.compile(either) if secrets else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[key removed]", text) if self._pattern else text


def is_http_address(url: str) -> bool:
    """Whether a text is an http or https URL with a host, and a valid port if it has one."""
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def public_address(url: str) -> str:
    """A URL without what may be secret: its user, password and query, and a key in its path."""
    parts = urlsplit(url)
    path = "/".join("..." if _KEY_LIKE.search(part) else part for part in parts.path.split("/"))
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, "", ""))


def keys_in_address(url: str) -> list[str]:
    """The parts of a server's address that may be keys: in its query, and in its path."""
    parts = urlsplit(url)
    in_query = [value for name, value in parse_qsl(parts.query) if "version" not in name.lower()]
    return in_query + [unquote(part) for part in parts.path.split("/") if _KEY_LIKE.search(part)]


def _spellings(character: str) -> str:
    if character.isalnum():
        return character
    code = ord(character)
    return rf"(?:\\?{re.escape(character)}|(?i:\\u{code:04x}|%{code:02x}))"
