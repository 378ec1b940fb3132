"""Messages and tools in the form of OpenAI's chat API, which servers, templates and files share."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, cast, get_args

from runners.conversation import Message, Role, Tool, ToolCall, user_message

# What both OpenAI and Anthropic accept.
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_ADD_A_RESULT = 'Follow it with a message of the role "tool", or remove the call'
_EXAMPLE_TOOL = '{"type": "function", "function": {"name": "get_time", "parameters": {...}}}'


def to_openai(message: Message) -> dict[str, Any]:
    """A message in OpenAI's form, without its `provider_data`."""
    written: dict[str, Any] = dict(message)
    written.pop("provider_data", None)
    if calls := message.get("tool_calls"):
        written["content"] = message["content"] or None
        written["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": call["arguments"]},
            }
            for call in calls
        ]
    return written


def from_openai(written: object) -> Message:
    """Read a message in OpenAI's form. Raises `ValueError` with the cause."""
    if not isinstance(written, Mapping) or "role" not in written:
        raise ValueError('a message must be like {"role": "user", "content": "Hi"}')
    role = "system" if written["role"] == "developer" else written["role"]
    if role not in get_args(Role):
        raise ValueError(f"a message's role must be one of {', '.join(get_args(Role))}")
    try:
        message = Message(role=cast(Role, role), content=_only_text(written.get("content")))
        if calls := tool_calls_in(written):
            message["tool_calls"] = calls
    except (AttributeError, TypeError):
        raise ValueError("a message's `tool_calls` must be a list in OpenAI's form") from None
    if role == "tool":
        message["tool_call_id"] = str(written.get("tool_call_id") or "")
    return message


def tool_call(id: Any, name: Any, arguments: Any) -> ToolCall:
    """A tool call, whose `arguments` may be given as text or as a JSON value."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {"id": str(id or ""), "name": str(name or ""), "arguments": written}


def tool_calls_in(message: Mapping[str, Any]) -> list[ToolCall]:
    """The calls that a message in OpenAI's form makes, also in the older `function_call`."""
    if not (calls := message.get("tool_calls")):
        if not message.get("function_call"):
            return []
        calls = [{"function": message["function_call"]}]
    functions = ((call.get("id"), call.get("function") or call) for call in calls)
    return [tool_call(id, f.get("name"), f.get("arguments", "")) for id, f in functions]


def read_tools(written: object) -> list[Tool]:
    """Read tool definitions, with or without their `function` wrapper. Raises `ValueError`."""
    if not isinstance(written, list | tuple):
        raise ValueError(f"tools must be a list, each like {_EXAMPLE_TOOL}")
    tools: dict[str, Tool] = {}
    for tool in written:
        function = tool.get("function", tool) if isinstance(tool, Mapping) else None
        if not isinstance(function, Mapping) or not isinstance(name := function.get("name"), str):
            raise ValueError(f"each tool must be like {_EXAMPLE_TOOL}")
        if not _TOOL_NAME.fullmatch(name):
            raise ValueError(f"the tool name {name[:70]!r} must be 1 to 64 letters, digits, _ or -")
        if name in tools:
            raise ValueError(f"two tools are named {name!r}")
        parameters = function.get("parameters", {})
        if not isinstance(parameters, Mapping) or parameters.get("type", "object") != "object":
            raise ValueError(f'the `parameters` of {name} must be a JSON Schema of type "object"')
        fields = {key: value for key, value in function.items() if key != "type"}
        tools[name] = {"type": "function", "function": fields}
    return list(tools.values())


def check_tool_results(messages: Sequence[Message], remedy: str = _ADD_A_RESULT) -> None:
    """Raise `ValueError` unless each tool call is followed at once by its result, as APIs demand.

    `remedy` says how to add a missing result.
    """
    waiting: dict[str, str] = {}  # the tools' names by call id
    for number, message in enumerate([*messages, user_message("")], 1):
        if message["role"] == "tool":
            if waiting.pop(message.get("tool_call_id", ""), None) is None:
                raise ValueError(
                    f"message {number} is a tool's result, but answers no call just before it. "
                    "Give it the call's id as its `tool_call_id`, or remove it"
                )
            continue
        for name in waiting.values():
            raise ValueError(f"the call of {name[:70]!r} has no result. {remedy}")
        for call in message.get("tool_calls") or ():
            if message["role"] != "assistant" or not call["id"] or call["id"] in waiting:
                raise ValueError(
                    f"message {number} has a faulty tool call. Only the assistant calls tools, "
                    "and each call needs an id of its own"
                )
            waiting[call["id"]] = call["name"]


def _only_text(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    parts = content if isinstance(content, list) else [None]
    texts = [part.get("text") if isinstance(part, Mapping) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("a message's content must be text, with no image or other part")
    return "\n".join(map(str, texts))
