"""Keeping keys out of whatever is shown or stored."""

import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

# Shorter keys are placeholders such as EMPTY, which a reply may contain by chance.
SHORTEST_SECRET = 8
# Some gateways take the key as a part of the path. Names and versions have shorter words.
_KEY_LIKE = re.compile(r"(?i)^sk-|[a-z]{24}|(?=[a-z]{0,23}\d)[a-z\d]{12}")


class Redaction:
    """Removes each secret as it is, and as JSON or an address would escape it."""

    def __init__(self, candidates: Iterable[str]) -> None:
        secrets = sorted(
            {c for c in candidates if len(c) >= SHORTEST_SECRET}, key=len, reverse=True
        )
        either = "|".join("".join(map(_spellings, secret)) for secret in secrets)
        self._pattern = re.compile(either) if secrets else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[key removed]", text) if self._pattern else text


def public_address(url: str) -> str:
    """The address without what may be a secret: user, password, query, and a key in its path."""
    parts = urlsplit(url)
    path = "/".join("..." if _KEY_LIKE.search(part) else part for part in parts.path.split("/"))
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, "", ""))


def keys_in_address(url: str) -> list[str]:
    parts = urlsplit(url)
    in_query = [value for name, value in parse_qsl(parts.query) if "version" not in name.lower()]
    return in_query + [unquote(part) for part in parts.path.split("/") if _KEY_LIKE.search(part)]


def _spellings(character: str) -> str:
    if character.isalnum():
        return character
    code = ord(character)
    return rf"(?:\\?{re.escape(character)}|(?i:\\u{code:04x}|%{code:02x}))"
