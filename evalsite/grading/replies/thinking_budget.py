"""Detecting that a model thinks, and deciding whether to give it extra tokens for that."""

from collections.abc import Mapping
from typing import Any

from evalsite.grading.replies.reasoning import split_reasoning
from runners import Reply

# Tokens added to `max_tokens` for thinking. Makers of reasoning models advise about this many.
THINKING_BUDGET = 32_000


def shows_thinking(reply: Reply) -> bool:
    """Whether a reply has reasoning: in its own field, in its text, or hidden by the server."""
    if (reply.reasoning and not reply.reasoning.isspace()) or reply.reasoning_tokens:
        return True
    visible, inline = split_reasoning(reply.text)
    # A model that is told not to think still writes an empty block.
    if inline or (inline is not None and not visible):
        return True
    return reply.finish_reason == "length" and not reply.text  # the server hides it


def closes_an_unopened_block(reply: Reply) -> bool:
    """Whether a reply closes a reasoning block that the chat template opened.

    Such a model's truncated replies contain no tag at all.
    """
    return bool(split_reasoning(reply.text)[1]) and not reply.text.lstrip().startswith(tuple("<[◁"))


def lacked_budget(reply: Reply, budget: int | None, *, template_opens_thinking: bool) -> bool:
    """Whether a reply was truncated while thinking, with a `budget` below `THINKING_BUDGET`."""
    if reply.finish_reason != "length" or (budget or 0) >= THINKING_BUDGET:
        return False
    return bool(budget) or template_opens_thinking or shows_thinking(reply)


def may_get_budget(identity: Mapping[str, Any], benchmark_settings: Mapping[str, Any]) -> bool:
    """Whether evalsite may add the thinking budget to a model's `max_tokens`.

    It may not if the user set the limit, the `reasoning` setting already raised it, or the replies
    come from a file.
    """
    chosen = (each.get("sampling") or {} for each in (identity, benchmark_settings))
    if any("max_tokens" in sampling for sampling in chosen):
        return False
    return not identity.get("reasoning") and "replies" not in identity


def is_greedy(sampling: Mapping[str, Any]) -> bool:
    """Whether the sampling settings always pick the most likely token."""
    return sampling.get("temperature") == 0 or sampling.get("top_k") == 1
