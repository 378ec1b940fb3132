"""Validates and merges a model's `body`: extra request fields, which are published with results."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from runners.api.reasoning import RANDOMNESS
from runners.secrets import is_secret

_ONE_REPLY = "Each request buys one reply; for more, use the benchmark's `repeats`"
_LIMIT = "Write it as sampling = { max_tokens = ... }"
# The fields that evalsite itself hashes, limits or reads, each with its remedy.
_RESERVED = {
    **dict.fromkeys(("model", "models"), "Name one model in `model`"),
    **dict.fromkeys(("messages", "system"), "The benchmark writes the conversation; remove it"),
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), _LIMIT),
    **dict.fromkeys(("n", "best_of"), _ONE_REPLY),
    **dict.fromkeys(("stream", "stream_options"), "Set `stream` beside `body`"),
    **{key: f"Write it as sampling = {{ {key} = ... }}" for key in (*RANDOMNESS, "seed", "stop")},
    "stop_sequences": "Write it as sampling = { stop = ... }",
}
_PLACE = re.compile(r"\w+://|~?/[^/\s]+/[^/\s]|[A-Za-z]:[/\\]")
_ABOUT_TOOLS = frozenset(("tool_choice", "parallel_tool_calls"))


def checked_body(body: Mapping[str, Any]) -> Mapping[str, Any]:
    """Validate the `body` setting: JSON without reserved fields, API keys, paths or addresses."""
    for key in body:
        if key in _RESERVED:
            raise ValueError(f"must not set {key!r}. {_RESERVED[key]}")
    try:
        json.dumps(body, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("must hold only what JSON can: no date, inf or nan") from None
    for path, value in leaves(body):
        if isinstance(value, str) and (_is_key(path[-1], value) or _PLACE.match(value)):
            raise ValueError(
                f"is published, so {'.'.join(path)!r} must not hold a key, a path or an address. "
                "Send a key through `api_key_env` or `headers`"
            )
    return body


def _is_key(field: str, value: str) -> bool:
    # To an API, `key` is always a login, and OpenAI's `prompt_cache_key` is only a label.
    return field.lower() == "key" or (field != "prompt_cache_key" and is_secret(field, value))


def with_both_tools(body: Mapping[str, Any], offered: list[dict[str, Any]]) -> dict[str, Any]:
    """`body`, with a request's `offered` tools before its own, and in place of their namesakes."""
    names, own = set(map(_name_of, offered)), body.get("tools")
    added = [tool for tool in own if _name_of(tool) not in names] if isinstance(own, list) else []
    return {**body, "tools": offered + added}


def without_idle_tool_fields(payload: dict[str, Any]) -> dict[str, Any]:
    """A payload without the fields about tools if it has no tools, since servers refuse those."""
    if "tools" in payload or _ABOUT_TOOLS.isdisjoint(payload):
        return payload
    if forbids_calls(payload):  # a gateway may add tools of its own
        return payload
    return {key: value for key, value in payload.items() if key not in _ABOUT_TOOLS}


def forbids_calls(body: Mapping[str, Any]) -> bool:
    return body.get("tool_choice") in ("none", {"type": "none"})


def _name_of(tool: Any) -> str | None:
    function = tool.get("function", tool) if isinstance(tool, Mapping) else None
    return str(function.get("name")) if isinstance(function, Mapping) else None


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each scalar in nested JSON data, with the keys that lead to it."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, (*path, str(key)))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    else:
        yield path, value


def shared_field(one: Mapping[str, Any], other: Mapping[str, Any]) -> str | None:
    """The dotted name of a field that both mappings set, or None."""
    for key in one.keys() & other.keys():
        if not (isinstance(one[key], Mapping) and isinstance(other[key], Mapping)):
            return key
        if inner := shared_field(one[key], other[key]):
            return f"{key}.{inner}"
    return None


def merged(one: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two nested mappings. Where both set a field, `other` wins."""
    both = [key for key in one if all(isinstance(each.get(key), Mapping) for each in (one, other))]
    return {**one, **other} | {key: merged(one[key], other[key]) for key in both}
