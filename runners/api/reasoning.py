"""A model's `reasoning` setting: its thinking budget, and the request fields that ask for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# The thinking budget of each effort. With a benchmark's limit, it stays under the usual 64,000.
BUDGET_BY_EFFORT = {
    "minimal": 4_000,
    "low": 8_000,
    "medium": 16_000,
    "high": 32_000,
    "xhigh": 48_000,
    "max": 48_000,
}
DEFAULT_BUDGET = BUDGET_BY_EFFORT["medium"]

# The sampling keys that models refuse or ignore while they think.
RANDOMNESS = (
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "presence_penalty",
    "frequency_penalty",
    "repetition_penalty",
)

FORMS = {"on": "true", "off": "false", "effort": 'an effort such as "high"', "budget": "a budget"}


@dataclass(frozen=True)
class Reasoning:
    """A value of `reasoning`: on, off, an effort, or a budget in tokens."""

    value: bool | int | str

    @property
    def form(self) -> str:
        if isinstance(self.value, bool):
            return "on" if self.value else "off"
        return "effort" if isinstance(self.value, str) else "budget"

    @property
    def budget(self) -> int:
        """The tokens to add to the output limit for thinking."""
        if isinstance(self.value, bool):
            return DEFAULT_BUDGET if self.value else 0
        return BUDGET_BY_EFFORT[self.value] if isinstance(self.value, str) else self.value

    def fields(self, forms: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """The request fields for this value, from a provider's templates for each form."""
        return self._filled(forms[self.form])

    def _filled(self, template: Mapping[str, Any]) -> dict[str, Any]:
        values = {"EFFORT": self.value, "BUDGET": self.budget}
        return {
            key: self._filled(item) if isinstance(item, dict) else values.get(item, item)
            for key, item in template.items()
        }


def checked_reasoning(value: object) -> bool | int | str:
    if value == "none":
        return False
    if isinstance(value, bool) or (isinstance(value, int) and value > 0):
        return value
    if isinstance(value, str) and value in BUDGET_BY_EFFORT:
        return value
    efforts = ", ".join(BUDGET_BY_EFFORT)
    raise ValueError(f"must be true, false, a number of tokens, or one of the efforts {efforts}")
