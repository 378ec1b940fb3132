"""A model's `reasoning` setting: its thinking budget, and the request fields that ask for it."""

from collections.abc import Mapping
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


Reasoning = bool | int | str  # on or off, a budget in tokens, or an effort


def form_of(value: Reasoning) -> str:
    """The key in `FORMS` that describes a value of `reasoning`."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return "effort" if isinstance(value, str) else "budget"


def budget_of(value: Reasoning) -> int:
    """The tokens to add to the output limit for thinking."""
    if isinstance(value, bool):
        return DEFAULT_BUDGET if value else 0
    return BUDGET_BY_EFFORT[value] if isinstance(value, str) else value


def fields_for(value: Reasoning, template: Mapping[str, Any]) -> dict[str, Any]:
    """The request fields for a value of `reasoning`: a provider's template, filled in."""
    filling = {"EFFORT": value, "BUDGET": budget_of(value)}
    return {
        key: fields_for(value, item) if isinstance(item, dict) else filling.get(item, item)
        for key, item in template.items()
    }


def checked_reasoning(value: object) -> Reasoning:
    if value == "none":
        return False
    if isinstance(value, bool) or (isinstance(value, int) and value > 0):
        return value
    if isinstance(value, str) and value in BUDGET_BY_EFFORT:
        return value
    efforts = ", ".join(BUDGET_BY_EFFORT)
    raise ValueError(f"must be true, false, a number of tokens, or one of the efforts {efforts}")
