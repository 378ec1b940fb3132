"""Estimates token counts where the model's tokenizer is not at hand."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from runners.conversation import Message, Reply, Tool

CHARACTERS_PER_TOKEN = 4
# A Chinese character has three bytes, and is one token or a little less to recent tokenizers.
TOKENS_PER_EXTRA_BYTE = 0.3
TOKENS_AROUND_MESSAGE = 8
# Some chat templates add a system message of their own.
MOST_TOKENS_OF_TEMPLATE = 64
# Servers explain how tools are called: some in a line, and Anthropic in hundreds of tokens.
LIKELY_TOKENS_AROUND_TOOLS = 100
MOST_TOKENS_AROUND_TOOLS = 1000
MOST_TOKENS_AROUND_CALL = 64


def likely_tokens(messages: Sequence[Message], tools: Sequence[Tool] = ()) -> int:
    """The best guess of how many tokens the messages and the tools' definitions have."""
    tokens = float(LIKELY_TOKENS_AROUND_TOOLS if tools else 0)
    for text in _texts(messages, tools):
        extra_bytes = _size(text) - len(text)
        tokens += len(text) / CHARACTERS_PER_TOKEN + extra_bytes * TOKENS_PER_EXTRA_BYTE
    return round(tokens) + TOKENS_AROUND_MESSAGE * len(messages)


def most_tokens(messages: Sequence[Message], tools: Sequence[Tool] = ()) -> int:
    """An upper bound on the tokens of messages and tools: no token is shorter than a byte."""
    calls = sum(len(message.get("tool_calls", ())) for message in messages)
    around = TOKENS_AROUND_MESSAGE * len(messages) + MOST_TOKENS_AROUND_CALL * calls
    around += MOST_TOKENS_OF_TEMPLATE + (MOST_TOKENS_AROUND_TOOLS if tools else 0)
    return sum(map(_size, _texts(messages, tools))) + around


def fewest_tokens(messages: Sequence[Message]) -> int:
    """A lower bound on the messages' tokens: half their number of words."""
    return sum(len(message["content"].split()) for message in messages) // 2


def cut_if_at_limit(reply: Reply, limit: int) -> Reply:
    """Mark a reply as truncated if it fills `limit` and the server gave no finish reason."""
    if reply.is_end_stated or reply.finish_reason != "stop":
        return reply
    written = reply.completion_tokens
    if written is None:
        whole = (reply.reasoning or "") + reply.text
        calls = reply.tool_calls or []
        written = likely_tokens([{"role": "assistant", "content": whole, "tool_calls": calls}])
    return replace(reply, finish_reason="length") if written >= limit else reply


def _texts(messages: Sequence[Message], tools: Sequence[Tool]) -> Iterator[str]:
    """Every text that the model reads, which includes the thinking that is handed back to it."""
    for message in messages:
        yield message["content"]
        for call in message.get("tool_calls", ()):
            yield call["name"] + call["arguments"]
        if data := message.get("provider_data"):
            yield json.dumps(data, ensure_ascii=False)
    if tools:
        yield json.dumps(tools, ensure_ascii=False)


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
