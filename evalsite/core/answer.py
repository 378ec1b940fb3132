from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalsite.core.grade import Fault

_FAULTS: dict[str, Fault] = {"length": "truncated", "refused": "refused", "too_long": "too_long"}


@dataclass(frozen=True, slots=True)
class Answer:
    """A finished attempt, as a grader sees it."""

    text: str  # of the last reply, without its reasoning
    finish_reason: str = "stop"
    outcome: Mapping[str, Any] | None = None  # an environment's verdict on an episode

    @property
    def fault(self) -> Fault | None:
        """Why there is nothing to grade. In an episode, that is for the environment to say."""
        if self.outcome is not None:
            return None
        return _FAULTS.get(self.finish_reason) or (None if _is_visible(self.text) else "empty")


def _is_visible(text: str) -> bool:
    return any(character.isprintable() and not character.isspace() for character in text)
