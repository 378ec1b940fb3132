"""Estimates token counts where the model's tokenizer is not at hand."""

from collections.abc import Sequence
from dataclasses import replace

from runners.conversation import Message, Reply

CHARACTERS_PER_TOKEN = 4
# A Chinese character has three bytes, and is one token or a little less to recent tokenizers.
TOKENS_PER_EXTRA_BYTE = 0.3
TOKENS_AROUND_MESSAGE = 8
# Some chat templates add a system message of their own.
MOST_TOKENS_OF_TEMPLATE = 64


def likely_tokens(messages: Sequence[Message]) -> int:
    """The best guess of how many tokens the messages have."""
    tokens = 0.0
    for message in messages:
        text = message["content"]
        extra_bytes = _size(text) - len(text)
        tokens += len(text) / CHARACTERS_PER_TOKEN + extra_bytes * TOKENS_PER_EXTRA_BYTE
    return round(tokens) + TOKENS_AROUND_MESSAGE * len(messages)


def most_tokens(messages: Sequence[Message]) -> int:
    """An upper bound on the messages' tokens: no token is shorter than a byte."""
    size = sum(_size(message["content"]) + TOKENS_AROUND_MESSAGE for message in messages)
    return size + MOST_TOKENS_OF_TEMPLATE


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
        written = likely_tokens([{"role": "assistant", "content": whole}])
    return replace(reply, finish_reason="length") if written >= limit else reply


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
