"""What an error's words say is too large in a request, and the figures that they give."""

import re
from dataclasses import dataclass
from typing import Literal

OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens")

_LIMIT = re.compile(r"(?i)max(imum)?[_ ]?(completion|new|output)?[_ ]?tokens?\b")
_UNKNOWN_FIELD = re.compile(
    r"(?i)(unsupported|unknown)[_ ](parameter|field)|not supported|unrecognized|deprecated"
    r"|extra inputs"
)
_BESIDE_PROMPT = re.compile(
    r"(?i)\b(prompts?|context|input (tokens|length)|in the messages)\b|`inputs`"
)
_PROMPT_ALONE = re.compile(
    r"(?i)prompt (is )?(too long|longer)|input token count|range of input length|request_too_large"
)
_CONTEXT_LENGTH = re.compile(
    r"(?:maximum context length (?:is|of)|context limit: \d+ \+ \d+ >) (\d{1,9})"
)
_PROMPT_LENGTH = re.compile(
    r"(?:\(|: |request has )(\d{1,9}) "
    r"(?:in the messages|input tokens|of text input|tokens from the input|\+)"
)
_UPPER_BOUND = re.compile(
    r"(?i)(?:<=?|≤|>|\[\d+,|at most|equal to|up to|(?:less|greater) than(?: [a-z_=]+=)?|exceeds?"
    r"|(?:between|from) \d+\D{1,20}|(?:maximum|limit)(?: [a-z]+){0,4}:?)"
    r" ?[`'\"]?(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?![\w-])( \(exclusive)?"
)


@dataclass(frozen=True)
class Excess:
    # `context`: the prompt and the output limit together, or it is not known which.
    of: Literal["prompt", "context", "limit"]
    context: int | None = None
    prompt_tokens: int | None = None
    bounds: tuple[int, ...] = ()  # the figures that may be the highest output limit


def excess_in(text: str, *, is_too_long: bool) -> Excess | None:
    """`is_too_long` if the error is already known to be about the context."""
    names_limit = bool(_LIMIT.search(text))
    if is_too_long and not names_limit and _PROMPT_ALONE.search(text):
        return Excess("prompt")
    if is_too_long or (names_limit and _BESIDE_PROMPT.search(text)):
        return Excess("context", _number(_CONTEXT_LENGTH, text), _number(_PROMPT_LENGTH, text))
    # Too low for a budget of thinking is the opposite complaint.
    if not names_limit or "budget" in text or is_unknown_field(text):
        return None
    bounds = (int(n.replace(",", "")) - bool(is_out) for n, is_out in _UPPER_BOUND.findall(text))
    return Excess("limit", bounds=tuple(bounds))


def is_unknown_field(text: str) -> bool:
    """The server refuses a field, whatever its value."""
    return bool(_UNKNOWN_FIELD.search(text))


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.search(text)
    return int(found[1]) if found else None
