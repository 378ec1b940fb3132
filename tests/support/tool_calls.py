"""Replies with tool calls in both APIs' formats, and the manual's benchmark that answers them."""

import json
import re

from tests.support.api import message, stream
from tests.support.needs import REPOSITORY

_GUIDE = (REPOSITORY / "docs/guides/plugins.md").read_text()
STOCK = re.search(r"## Tools\n.*?```python\n(.*?)```", _GUIDE, re.DOTALL)[1]


def with_stock(board, **models):
    board.write("plugins/stock.py", STOCK)
    board.configure(models=models, benchmarks={"stock": {"kind": "plugins/stock.py"}})


def turn_of(call):
    return sum(each["role"] == "assistant" for each in call.body["messages"])


def thinking(text, signature):
    return {"type": "thinking", "thinking": text, "signature": signature}


def tool_use(id, name, **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def of_blocks(*blocks):
    """A response of the Messages API. A text stands for its block."""
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    reason = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
    return message("", reason) | {"id": "msg", "model": "served", "content": content}


def playing(*responses):
    """A model that gives these responses turn by turn, as a stream if it is asked for one."""

    def model(call):
        body = responses[turn_of(call)]
        if not call.body.get("stream"):
            return body
        return stream(_completion_events(body) if "choices" in body else _message_events(body))

    return model


def _in_pieces(text):
    return [text[start : start + 3] for start in range(0, len(text), 3)]


def _completion_events(body):
    (choice,) = body["choices"]
    said, deltas = choice["message"], [{"role": "assistant"}]
    for key in ("reasoning_content", "content"):
        deltas += [{key: piece} for piece in _in_pieces(said.get(key) or "")]
    for index, call in enumerate(said.get("tool_calls", ())):
        pieces = [call | {"function": call["function"] | {"arguments": ""}}]
        pieces += [
            {"function": {"arguments": p}} for p in _in_pieces(call["function"]["arguments"])
        ]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    choices = [{"delta": delta} for delta in deltas]
    choices.append({"delta": {}, "finish_reason": choice["finish_reason"]})
    head = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "served"}
    chunks = [head | {"choices": [{"index": 0, **each}]} for each in choices]
    return [*chunks, head | {"choices": [], "usage": body["usage"]}, "[DONE]"]


def _message_events(body):
    events = [{"type": "message_start", "message": body | {"content": [], "stop_reason": None}}]
    for index, whole in enumerate(body["content"]):
        block, deltas = dict(whole), []
        for key in (key for key in ("thinking", "text") if key in block):
            deltas += [{"type": f"{key}_delta", key: piece} for piece in _in_pieces(block[key])]
            block[key] = ""
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
            block["signature"] = ""
        if "input" in block:
            pieces = ["", *_in_pieces(json.dumps(block["input"]) if block["input"] else "")]
            deltas += [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            block["input"] = {}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": body["stop_reason"]}
    end = {"type": "message_delta", "delta": delta, "usage": body["usage"]}
    return [*events, end, {"type": "message_stop"}]
