"""Joins the pieces in which an OpenAI-style stream sends tool calls and reasoning details."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from runners.conversation import ToolCall
from runners.http.api_errors import parse_json
from runners.openai_form import tool_call


@dataclass
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra_content: Any = None
    may_be_an_echo: bool = False  # it began with no more than the name of the call before it

    @property
    def is_complete(self) -> bool:
        return self.arguments.rstrip().endswith("}") and parse_json(self.arguments) is not None


def joined_calls(pieces: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The calls that a stream's pieces make up. Some servers omit `index`, or always say 0."""
    calls: list[_PartialCall] = []
    by_index: dict[Any, _PartialCall] = {}
    for piece in pieces:
        function, index = piece.get("function") or {}, piece.get("index")
        written = function.get("arguments")
        new = tool_call(piece.get("id"), function.get("name"), "" if written is None else written)
        call = by_index.get(index)
        if new["id"] and not new["name"]:
            same_id = (each for each in reversed(calls) if each.id == new["id"])
            call = call if call and call.id == new["id"] else next(same_id, call)
        elif not (call or new["name"]) and calls:
            call = calls[-1]
        if call and call.id and call.is_complete and new == _whole(call):
            continue  # the whole call once more, at the end
        if not call or _begins_another(new, call, index):
            is_echo = call is not None and new["name"] == call.name and new["id"] in ("", call.id)
            calls.append(call := _PartialCall(may_be_an_echo=is_echo))
        by_index[index] = call
        call.id = call.id or new["id"]
        call.name += new["name"] if new["name"] != call.name else ""
        call.arguments += new["arguments"]
        call.extra_content = piece.get("extra_content") or call.extra_content
    return [
        {**_whole(call), "extra_content": call.extra_content}
        for call in calls
        if call.arguments or not call.may_be_an_echo
    ]


def _whole(call: _PartialCall) -> ToolCall:
    return tool_call(call.id, call.name, call.arguments)


def _begins_another(new: ToolCall, call: _PartialCall, index: Any) -> bool:
    if not (new["name"] and call.name):
        return False
    if (new["id"] and call.id and new["id"] != call.id) or call.is_complete:
        return True
    # Before any arguments, another name under the same index is the rest of the first.
    return new["name"] != call.name and bool(call.arguments or index is None)


def joined_details(pieces: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter's `reasoning_details`, whose texts come in pieces, with a signature last."""
    details: list[dict[str, Any]] = []
    for piece in pieces:
        last = details[-1] if details else {}
        is_same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
        if not (last and is_same) or last.get("signature") or last.get("data"):
            details.append(dict(piece))
            continue
        for key, value in piece.items():
            if value and key in ("text", "summary"):
                last[key] = (last.get(key) or "") + value
            elif value:
                last[key] = value
    return details
