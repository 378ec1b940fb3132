"""Content hashes. Paid replies are stored under them, so their values must never change."""

import hashlib
import json
from typing import Any

_PLAIN = frozenset({str, int, bool, type(None)})
_encode = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False
).encode


def digest(value: Any) -> str:
    """128 bits of the SHA-256 of a value's canonical JSON."""
    return hashlib.sha256(_encode(_canonical(value)).encode()).hexdigest()[:32]


def verbatim(value: Any) -> str | None:
    """JSON that a model sees, as text to hash, since `digest` ignores nulls and the order of keys.

    An empty value gives None, which changes no hash.
    """
    return json.dumps(value) if value else None


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        # Unset keys stay out, so that a setting added later voids no stored reply.
        return {
            key: item if type(item) in _PLAIN else _canonical(item)
            for key, item in value.items()
            if item is not None
        }
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _PLAIN else _canonical(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
