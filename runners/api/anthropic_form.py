"""Messages and tools in the form of Anthropic's Messages API."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from runners.api.history import is_empty, with_valid_ids
from runners.conversation import Message, Tool, arguments_of

Block = dict[str, Any]

_VALID_ID = re.compile(r"[A-Za-z0-9_-]+")


def to_anthropic(messages: Sequence[Message]) -> dict[str, Any]:
    """The request fields `messages` and `system`, which gathers every system message."""
    # The API refuses an empty turn. It joins the turns on either side.
    said = [message for message in messages if not is_empty(message)]
    spoken = with_valid_ids([message for message in said if message["role"] != "system"], _VALID_ID)
    turns: list[Mapping[str, Any]] = []
    for is_result, run in groupby(spoken, lambda message: message["role"] == "tool"):
        if is_result:  # those of parallel calls must be in one turn
            turns.append({"role": "user", "content": list(map(_result, run))})
        else:
            turns += map(_turn, run)
    system = [message["content"] for message in said if message["role"] == "system"]
    return {"messages": turns} | ({"system": "\n\n".join(system)} if system else {})


def tool_definition(tool: Tool) -> dict[str, Any]:
    """Convert a tool's definition from OpenAI's form."""
    function = tool["function"]
    kept = {key: function[key] for key in ("name", "description", "strict") if function.get(key)}
    schema = function.get("parameters") or {"properties": {}}
    return kept | {"input_schema": schema if "type" in schema else {"type": "object", **schema}}


def to_hand_back(blocks: list[Block]) -> dict[str, Any] | None:
    """A reply's `provider_data`: its blocks in their order, unless they are only text."""
    return None if all(block["type"] == "text" for block in blocks) else {"content": blocks}


def _result(message: Message) -> Block:
    block = {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
    return block | {"content": message["content"]} if message["content"].strip() else block


def _turn(message: Message) -> Mapping[str, Any]:
    if "tool_calls" not in message and "provider_data" not in message:
        return message
    text = message["content"]
    uses = [
        {"type": "tool_use", "id": call["id"], "name": call["name"], "input": arguments_of(call)}
        for call in message.get("tool_calls", ())
    ]
    blocks: list[Block] = message.get("provider_data", {}).get("content", [])
    if not _say_the_same(blocks, text, uses):  # the benchmark wrote or changed this turn
        thinking = [block for block in blocks if block["type"].endswith("thinking")]
        blocks = [*thinking, {"type": "text", "text": text}, *uses]
    kept = [block for block in blocks if block["type"] != "text" or block.get("text", "").strip()]
    return {"role": message["role"], "content": kept}


def _say_the_same(blocks: list[Block], text: str, uses: list[Block]) -> bool:
    keys = ("type", "id", "name", "input")
    own_text = "".join(block.get("text", "") for block in blocks if block["type"] == "text")
    own_uses = [{key: b.get(key) for key in keys} for b in blocks if b["type"] == "tool_use"]
    return (own_text.strip(), own_uses) == (text.strip(), uses)
