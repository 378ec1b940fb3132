"""Helpers that all log readers share, for reading single fields and messages."""

import json
import math
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evalsite.core.description import Mean, Metric
from evalsite.core.hashing import sha256
from runners import FinishReason, Message, Tool, ToolCall
from runners.openai_form import tool_call

Json = Mapping[str, Any]

# Stop reasons as Inspect and EvalScope write them, and as our own exports do.
_FINISH_REASONS: dict[str | None, FinishReason] = {
    **dict.fromkeys(("length", "max_tokens"), "length"),
    **dict.fromkeys(("refused", "content_filter"), "refused"),
    **dict.fromkeys(("too_long", "model_length"), "too_long"),
}
# Inspect's wording, which EvalScope shares.
_UNPARSED_ARGUMENTS = re.compile(r"(?s)Error parsing the [^\n]*\n\n(.*)\n\nError details: ")
_TOOL_FIELDS: dict[str, type] = {
    "name": str,
    "description": str,
    "parameters": dict,
    "strict": bool,
}


def without_memory_addresses(text: str) -> str:
    """Remove ` at 0x…` from the reprs of Python objects, as it differs in each process."""
    return re.sub(r" at 0x[0-9A-Fa-f]+(?=>)", "", text)


def short_hash(value: Any) -> str:
    """A 12-digit hash that stands in for a long value. It is the same in every process."""
    text = without_memory_addresses(json.dumps(value, sort_keys=True, default=str))
    return sha256(text.encode())[:12]


def as_number(value: Any) -> float | None:
    """A finite number as a float, and None for any other value."""
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def numbers_in(table: Json) -> dict[str, float]:
    """The items of a dict whose values are finite numbers, as floats."""
    return {key: n for key, value in table.items() if (n := as_number(value)) is not None}


def as_text(value: Any) -> str:
    """A string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def without_none(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def unique_id(id: str, copies: Counter[str]) -> str:
    """The id as it is the first time, and then with -2, -3 and so on. `copies` keeps count."""
    copies[id] += 1
    return f"{id}-{copies[id]}" if copies[id] > 1 else id


def mean_metric(name: str, factor: float, measure: str | None = None) -> Metric:
    """A secondary metric that averages the grades' `measure`, which defaults to `name`."""
    return Mean(name=name, title=name, measure=name if measure is None else measure, factor=factor)


def given(table: Json, keys: Sequence[str]) -> dict[str, Any]:
    """The items of a dict under these keys, without those that are missing or None."""
    return {key: table[key] for key in keys if table.get(key) is not None}


def is_json_object(head: bytes) -> bool:
    return head.removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def has_canary(data: Any) -> bool:
    """Whether any nested key contains "canary", a dataset's request to be kept off the web."""
    if isinstance(data, dict):
        return any("canary" in key.lower() or has_canary(each) for key, each in data.items())
    return isinstance(data, list) and any(map(has_canary, data))


def finish_reason(logged: str | None) -> FinishReason:
    """Our finish reason for another tool's stop reason. An unknown one is "stop"."""
    return _FINISH_REASONS.get(logged, "stop")


def at_revision(model: str, revision: object) -> str:
    """A model's name with `@revision` added, unless the revision is empty, main or master."""
    if not revision or revision in ("main", "master"):
        return model
    return f"{model.rstrip('/')}@{str(revision).replace('/', '-')}"


def are_proportions(values: Iterable[float]) -> bool:
    return all(0 <= value <= 1 for value in values)


def factor_for(measures: Iterable[float]) -> int:
    """The display factor of a secondary metric: 100 if its values lie in 0 to 1, or else 1."""
    return 100 if are_proportions(measures) else 1


def content_text(content: Any) -> str:
    """The text of a message's content, without reasoning. Images and the like are only named."""
    if not isinstance(content, list):
        return str(content or "")
    parts = (part for part in content if part.get("type") != "reasoning")
    return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in parts)


def read_message(
    role: Any, content: Any, calls: Sequence[ToolCall] = (), result_of: str | None = None
) -> Message:
    """Convert a logged message to a `Message`. Any role but system and assistant becomes user.

    With `result_of`, the id of a call or "" if the log has none, it is a tool's result.
    """
    if result_of is not None:
        return {"role": "tool", "content": content_text(content), "tool_call_id": result_of}
    role = role if role in ("system", "assistant") else "user"
    message: Message = {"role": role, "content": content_text(content)}
    if calls:
        message["tool_calls"] = list(calls)
    return message


def has_calls(messages: Iterable[Json]) -> bool:
    """Whether any logged message calls a tool, or is a tool's result."""
    return any(each.get("tool_calls") or each.get("role") == "tool" for each in messages)


def answered_call(message: Json) -> str | None:
    """The id of the call that a logged tool's message answers, or None for any other message."""
    return str(message.get("tool_call_id") or "") if message["role"] == "tool" else None


def read_call(id: Any, name: Any, arguments: Any, parse_error: Any = None) -> ToolCall:
    """A logged call. Arguments that were not JSON survive only inside its `parse_error`."""
    if quoted := _UNPARSED_ARGUMENTS.match(str(parse_error or "")):
        arguments = quoted[1]
    return tool_call(id, name, {} if arguments is None else arguments)


def logged_tools(definitions: Any) -> list[Tool]:
    """The first definition of each tool in a log's list, in OpenAI's form.

    Unlike `read_tools` it refuses nothing, since other providers take names that OpenAI does not.
    """
    tools: dict[str, Tool] = {}
    for each in definitions if isinstance(definitions, list) else ():
        function = each.get("function", each) if isinstance(each, dict) else None
        if isinstance(function, dict) and isinstance(function.get("name"), str):
            kept = {k: v for k, v in function.items() if isinstance(v, _TOOL_FIELDS.get(k, ()))}
            tools.setdefault(function["name"], {"type": "function", "function": kept})
    return list(tools.values())
