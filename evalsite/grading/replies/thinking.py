"""Whether a reply shows thinking, and whether a limit may be raised to make room for it."""

from collections.abc import Mapping
from typing import Any

from evalsite.grading.replies.reasoning import split_reasoning
from runners import Reply

# Added to the limit. Makers of thinking models ask for about this much in evaluations.
ROOM = 32_000


def shows_thinking(reply: Reply) -> bool:
    if (reply.reasoning and not reply.reasoning.isspace()) or reply.reasoning_tokens:
        return True
    visible, inline = split_reasoning(reply.text)
    # A model that is told not to think still writes an empty block.
    if inline or (inline is not None and not visible):
        return True
    return reply.finish_reason == "length" and not reply.text  # the server hides it


def closes_an_unopened_block(reply: Reply) -> bool:
    """The chat template opens it, so this model's cut-off replies hold no tag at all."""
    return bool(split_reasoning(reply.text)[1]) and not reply.text.lstrip().startswith(tuple("<[◁"))


def lacked_room(reply: Reply, room: int | None, *, template_opens_thinking: bool) -> bool:
    """Whether it was cut off while thinking, with less than the whole room."""
    if reply.finish_reason != "length" or (room or 0) >= ROOM:
        return False
    return bool(room) or template_opens_thinking or shows_thinking(reply)


def may_get_room(identity: Mapping[str, Any], benchmark_settings: Mapping[str, Any]) -> bool:
    """Not if someone chose the limit, `reasoning` gave room, or the replies come from a file."""
    chosen = (each.get("sampling") or {} for each in (identity, benchmark_settings))
    if any("max_tokens" in sampling for sampling in chosen):
        return False
    return not identity.get("reasoning") and "replies" not in identity


def is_greedy(sampling: Mapping[str, Any]) -> bool:
    return sampling.get("temperature") == 0 or sampling.get("top_k") == 1
