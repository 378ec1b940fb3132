"""Removing API keys, local paths and URLs from a log's texts before they are stored or exported."""

import math
import re
from collections.abc import Mapping
from typing import Any

from evalsite.publishing.gate.api_keys import key_shapes
from evalsite.publishing.gate.reading import unescaped
from evalsite.util.text import encodable, excerpt, without_folders
from runners.secrets import is_secret

_KEY = "[key removed]"
_MESSAGE_LENGTH = 500
_HEADERS = re.compile(r"(?i)headers?$")
_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]{1,9}://[^\s'\"<>)]+")
_PATH = re.compile(
    r"(?<![\w/.)\]}<])(?:(?:~|\.{1,2})?/[\w.@-]+|[A-Za-z]:[/\\][\w.@-]+)(?:[/\\]+[\w.@=+-]+)+/?"
)
_KEY_IN_MESSAGE = re.compile(
    r"(?i)\bsk-[\w*-]{6,}|(?<=bearer )[\w.*=-]{6,}"
    r"|(?P<name>(?:key|token|secret|password)(?: provided)?['\"]? ?[:=] ?['\"]?)[\w.*+/=-]{8,}"
)


def redacted_text(text: str) -> str:
    """A transcript's text with only unmistakable API keys removed, as the rest must stay."""
    for key in list(key_shapes(text)):
        text = text.replace(key, _KEY)
    return encodable(text)


def redacted_json(text: str) -> str:
    """JSON text without API keys, also where an escape such as \\n comes right before one."""
    for key in list(key_shapes(unescaped(text))):
        text = text.replace(key, _KEY)
    return encodable(text)


def redacted_message(message: str) -> str:
    """An error message, shortened, and with URLs, keys and local paths removed."""
    text = _ADDRESS.sub("[address removed]", excerpt(message, 4 * _MESSAGE_LENGTH))
    text = _PATH.sub("[path removed]", _without_named_keys(text))
    return excerpt(redacted_text(text), _MESSAGE_LENGTH)


def redacted_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings without secrets, headers, URLs and unset values.

    A path is cut down to its last name, so that it is the same on every machine.
    """
    kept = {
        encodable(str(name)): _redacted_value(value)
        for name, value in settings.items()
        if not (is_secret(str(name), value) or _HEADERS.search(str(name)))
    }
    return {name: value for name, value in kept.items() if value is not None}


def _redacted_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return redacted_settings(value)
    if isinstance(value, list | tuple):
        return [_redacted_value(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not isinstance(value, str):
        return value
    if _ADDRESS.fullmatch(value):
        return None
    text = _ADDRESS.sub("[address removed]", value)
    text = _PATH.sub(lambda path: without_folders(path[0]), text)
    return redacted_text(_without_named_keys(text))


def _without_named_keys(text: str) -> str:
    return _KEY_IN_MESSAGE.sub(lambda found: (found["name"] or "") + _KEY, text)
