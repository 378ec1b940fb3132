"""Telling which of several answers to one question agree, for a majority vote."""

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from evalsite.grading.extraction.short_text import comparable
from evalsite.grading.math import notation
from evalsite.grading.rules import within_tolerance

_LONGEST_PARSED = 200  # characters; a longer answer agrees only with an identical one
_LONGEST_FINAL_ANSWER = 40  # characters, which few numbers, names and formulas exceed
_MOST_FREE_TEXT = 0.1


def votes_of(answers: Sequence[tuple[str, float] | None]) -> list[int]:
    """Number one question's answers, each an extracted text with its score, so equal ones match.

    Answers are equal if they are the same number, or the same text apart from case, spacing and
    LaTeX spelling, and were given the same score. The key is not consulted. None gets 0.
    """
    forms = _forms({text for text, _ in filter(None, answers)})
    return numbered_votes(answer and (forms[answer[0]], answer[1]) for answer in answers)


def numbered_votes(answers: Iterable[Hashable | None]) -> list[int]:
    """Number the distinct answers from 1, in order of appearance. None gets 0."""
    numbers: dict[Hashable, int] = {None: 0}
    return [numbers.setdefault(answer, len(numbers)) for answer in answers]


def are_free_text(answers: Sequence[str]) -> bool:
    """Whether these are code or prose, whose wording differs even where their content agrees."""
    long = sum(len(text) > _LONGEST_FINAL_ANSWER or "\n" in text.strip() for text in answers)
    return long > _MOST_FREE_TEXT * len(answers)


def _forms(texts: set[str]) -> dict[str, Fraction | str]:
    """By text, a value that equal answers share."""
    if len(texts) == 1:
        return dict.fromkeys(texts, "")
    forms = {text: _form(text) if len(text) <= _LONGEST_PARSED else text for text in texts}
    # The graders take 0.667 for 2/3. Right answers must not be the only ones to agree in that way.
    values = {form for form in forms.values() if isinstance(form, Fraction)}
    rounded = {form for text, form in forms.items() if notation.has_decimals(text)}
    joined: dict[Fraction | str, Fraction | str] = {}
    for low, high in pairwise(sorted(values)):
        if rounded & {low, high} and within_tolerance(low, high):
            joined[high] = joined.get(low, low)
    return {text: joined.get(form, form) for text, form in forms.items()}


@lru_cache(maxsize=4096)
def _form(text: str) -> Fraction | str:
    bare = notation.undecorated(text)
    if (number := notation.plain_number(bare)) and number.value is not None:
        return number.value
    return comparable(notation.as_latex(notation.unwrapped(bare)))
