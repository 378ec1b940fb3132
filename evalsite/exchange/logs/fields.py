"""Making sense of single fields of a log."""

import hashlib
import json
import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from runners import FinishReason, Message

Json = Mapping[str, Any]

# Inspect's words, which EvalScope took over, and our own.
_FINISH_REASONS: dict[str | None, FinishReason] = {
    **dict.fromkeys(("length", "max_tokens"), "length"),
    **dict.fromkeys(("refused", "content_filter"), "refused"),
    **dict.fromkeys(("too_long", "model_length"), "too_long"),
}


def without_memory_addresses(text: str) -> str:
    """Python's name for a function or a picture holds one, which differs in each process."""
    return re.sub(r" at 0x[0-9A-Fa-f]+(?=>)", "", text)


def short_hash(value: Any) -> str:
    """Stands for what is too long to show. It is the same from one process to the next."""
    text = without_memory_addresses(json.dumps(value, sort_keys=True, default=str))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def as_number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def given(table: Json, keys: Sequence[str]) -> dict[str, Any]:
    return {key: table[key] for key in keys if table.get(key) is not None}


def is_json_object(head: bytes) -> bool:
    return head.removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def has_canary(data: Any) -> bool:
    if isinstance(data, dict):
        return any("canary" in key.lower() or has_canary(each) for key, each in data.items())
    return isinstance(data, list) and any(map(has_canary, data))


def finish_reason(logged: str | None) -> FinishReason:
    return _FINISH_REASONS.get(logged, "stop")


def at_revision(model: str, revision: object) -> str:
    if not revision or revision in ("main", "master"):
        return model
    return f"{model.rstrip('/')}@{str(revision).replace('/', '-')}"


def are_shares(values: Iterable[float]) -> bool:
    return all(0 <= value <= 1 for value in values)


def factor_for(measures: Iterable[float]) -> int:
    """By which a further metric is shown. Shares are in percent, as a score's are."""
    return 100 if are_shares(measures) else 1


def content_text(content: Any) -> str:
    """Of a message. Pictures and the like are only named, and reasoning is left out."""
    if not isinstance(content, list):
        return str(content or "")
    parts = (part for part in content if part.get("type") != "reasoning")
    return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in parts)


def read_message(role: Any, content: Any) -> Message:
    return {
        "role": role if role in ("system", "assistant") else "user",
        "content": content_text(content),
    }
