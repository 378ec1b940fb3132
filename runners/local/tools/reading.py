"""Reads the tool calls out of a local model's reply."""

from collections.abc import Sequence
from dataclasses import replace

from runners.conversation import Reply, Tool
from runners.local.think_tags import SpecialTokens, thinking_apart
from runners.local.tools.formats import CallFormat


def with_calls(
    raw: Reply, prompt: str, format: CallFormat, tools: Sequence[Tool], special: SpecialTokens
) -> Reply | None:
    """The reply with its calls and its reasoning taken out of the text. None if it makes no call.

    A call inside the thinking is none, and neither is one in a truncated reply.

    Args:
        raw: The reply, with all its special tokens.
        prompt: The prompt, or its end, which may have opened the thinking.
        format: The format of the model's calls.
        tools: The offered tools.
        special: The tokenizer's special tokens.
    """
    if raw.finish_reason != "stop":
        return None
    thought, rest = thinking_apart(raw.text, prompt, until=format.start)
    text, calls = format.read(rest, tools)
    if not calls:
        return None
    text = special.without_others(text, always=True).strip()
    return replace(raw, text=text, reasoning=raw.reasoning or thought or None, tool_calls=calls)
