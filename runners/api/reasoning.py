"""A model's `reasoning` setting: the room that it needs, and the fields that ask for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# Tokens added to the benchmark's limit. With that they stay under the 64,000 that many allow.
ROOM_BY_EFFORT = {
    "minimal": 4_000,
    "low": 8_000,
    "medium": 16_000,
    "high": 32_000,
    "xhigh": 48_000,
    "max": 48_000,
}
USUAL_ROOM = ROOM_BY_EFFORT["medium"]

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
    value: bool | int | str

    @property
    def form(self) -> str:
        if isinstance(self.value, bool):
            return "on" if self.value else "off"
        return "effort" if isinstance(self.value, str) else "budget"

    @property
    def room(self) -> int:
        if isinstance(self.value, bool):
            return USUAL_ROOM if self.value else 0
        return ROOM_BY_EFFORT[self.value] if isinstance(self.value, str) else self.value

    def fields(self, forms: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        return self._filled(forms[self.form])

    def _filled(self, template: Mapping[str, Any]) -> dict[str, Any]:
        values = {"EFFORT": self.value, "BUDGET": self.room}
        return {
            key: self._filled(item) if isinstance(item, dict) else values.get(item, item)
            for key, item in template.items()
        }


def checked_reasoning(value: object) -> bool | int | str:
    if value == "none":
        return False
    if isinstance(value, bool) or (isinstance(value, int) and value > 0):
        return value
    if isinstance(value, str) and value in ROOM_BY_EFFORT:
        return value
    efforts = ", ".join(ROOM_BY_EFFORT)
    raise ValueError(f"must be true, false, a number of tokens, or one of the efforts {efforts}")
