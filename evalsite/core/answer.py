"""A model's answer to one question."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalsite.core.grade import Fault

_FAULTS: dict[str, Fault] = {"length": "truncated", "refused": "refused", "too_long": "too_long"}


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's finished attempt at one question, as a grader receives it.

    Attributes:
        text: The last reply, without its reasoning.
        finish_reason: Why that reply ended, such as "stop", or "length" if it was truncated.
        outcome: For an episode of several turns, the environment's verdict, as JSON.
    """

    text: str
    finish_reason: str = "stop"
    outcome: Mapping[str, Any] | None = None

    @property
    def fault(self) -> Fault | None:
        """Why the reply cannot be graded, such as "empty". None if it can, or for an episode."""
        if self.outcome is not None:
            return None
        return _FAULTS.get(self.finish_reason) or (None if _is_visible(self.text) else "empty")


def _is_visible(text: str) -> bool:
    return any(character.isprintable() and not character.isspace() for character in text)
