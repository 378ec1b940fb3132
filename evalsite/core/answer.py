"""A model's answer to one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from evalsite.core.grade import Fault
from runners import Reply, ToolCall

_FAULTS: dict[str, Fault] = {"length": "truncated", "refused": "refused", "too_long": "too_long"}


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's finished attempt at one question, as a grader receives it.

    Attributes:
        text: The last reply, without its reasoning.
        finish_reason: Why that reply ended, such as "stop", or "length" if it was truncated.
        outcome: For an episode of several turns, the environment's verdict, as JSON.
        tool_calls: The tools that the last reply called.
        logprobs: The log-probability of each continuation, if the question was scored that way.
        baseline: In a pairwise benchmark, the baseline's answer to the same question.
    """

    text: str
    finish_reason: str = "stop"
    outcome: Mapping[str, Any] | None = None
    tool_calls: Sequence[ToolCall] = ()
    logprobs: Sequence[float] = ()
    baseline: "Answer | None" = None

    @classmethod
    def ending_in(cls, reply: Reply, outcome: Mapping[str, Any] | None = None) -> Self:
        """The answer that a reply gives.

        Args:
            reply: The last reply, without its reasoning.
            outcome: The verdict, if it ends an episode.
        """
        calls, logprobs = reply.tool_calls or (), reply.logprobs or ()
        return cls(reply.text, reply.finish_reason, outcome, calls, logprobs)

    @property
    def fault(self) -> Fault | None:
        """Why the reply cannot be graded, such as "empty". None if it can, or for an episode."""
        if self.outcome is not None:
            return None
        says_something = self.tool_calls or self.logprobs or _is_visible(self.text)
        return _FAULTS.get(self.finish_reason) or (None if says_something else "empty")


def _is_visible(text: str) -> bool:
    return any(character.isprintable() and not character.isspace() for character in text)
