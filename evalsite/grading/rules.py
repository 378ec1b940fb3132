"""Grading by rule: numbers, choices, yes or no, and short text.

Each grader takes the reply without its reasoning (see `split_reasoning`).
docs/explanation/extraction.md has the rules.
"""

from collections.abc import Sequence
from fractions import Fraction

from evalsite.core.grade import Grade, HarnessError
from evalsite.grading.extraction import numerals
from evalsite.grading.extraction.choices import find_choice
from evalsite.grading.extraction.cleaning import clean
from evalsite.grading.extraction.numbers import find_number, scale_asked
from evalsite.grading.extraction.options import Options
from evalsite.grading.extraction.scope import answering_part
from evalsite.grading.extraction.short_text import comparable, find_short_text
from evalsite.grading.extraction.units import in_asked_unit
from evalsite.grading.extraction.yes_no import find_yes_no, read_yes_no

# Part of a protocol. Raise it with any change that can alter a grade or what counts as a refusal.
RULES_VERSION = 3

ABSOLUTE_TOLERANCE = Fraction(1, 1000)
RELATIVE_TOLERANCE = Fraction(1, 100)


def within_tolerance(value: Fraction, key: Fraction) -> bool:
    """Whether `value` is off by less than 0.001, and by less than 1% of a key that is not zero."""
    error = abs(value - key)
    return error < ABSOLUTE_TOLERANCE and (not key or error < abs(key) * RELATIVE_TOLERANCE)


def grade_number(reply: str, reference: str, question: str = "") -> Grade:
    """Grade a reply's number as right if it is `within_tolerance` of the key `reference`.

    `question` tells the unit or scale that is asked for, such as millions or 万.
    """
    key = numerals.sole_numeral(reference)
    if key is None or key.value is None:
        raise HarnessError(f"The answer key {reference[:80]!r} is not one number. Correct the key.")
    text = clean(numerals.with_commas_apart(answering_part(reply, question)))
    number, rule = find_number(in_asked_unit(text, question))
    if number is None or number.written is None:
        return _unparsed(rule)
    is_right = _agree(number, key)
    if not is_right and (scale := scale_asked(question)):
        is_right = number.written == key.value * scale
    return Grade(int(is_right), extracted=numerals.canonical(number.written), rule=rule)


def check_number_key(reference: str) -> None:
    """Raise `ValueError` unless an answer key is exactly one number."""
    if numerals.read_number(reference) is None:
        raise ValueError("the answer must be one number, such as 42, -0.5 or 3/4.")


def grade_choice(reply: str, reference: str, options: Sequence[str], question: str = "") -> Grade:
    """Grade a multiple-choice reply against the letter `reference`.

    `options` are the texts of A, B and so on, without their letters. `question` helps to cut off
    further questions that the model invents.
    """
    part = answering_part(reply, "\n".join([question, *options]))
    letter, rule = find_choice(clean(part), options)
    if letter is None:
        return _unparsed(rule)
    is_right = Options(options).are_same(letter, reference.strip("() ").upper())
    return Grade(int(is_right), extracted=letter, rule=rule)


def grade_yes_no(reply: str, reference: str, question: str = "") -> Grade:
    """Grade a reply's yes or no against the key `reference`, in English or Chinese."""
    key = read_yes_no(clean(reference))
    if key is None:
        raise HarnessError(f"The answer key {reference[:80]!r} is not yes or no. Correct the key.")
    answer, rule = find_yes_no(clean(answering_part(reply, question)))
    if answer is None:
        return _unparsed(rule)
    return Grade(int(answer == key), extracted="yes" if answer else "no", rule=rule)


def grade_exact(reply: str, reference: str, question: str = "") -> Grade:
    """Grade a short text answer by exact match with the key `reference`.

    Only case, character width, spacing and surrounding punctuation are ignored.
    """
    key = comparable(clean(reference))
    text, part = clean(reply), answering_part(reply, question)
    if part != reply and comparable(text) != key:  # the key may itself be JSON, or a question
        text = clean(part)
    answer, rule = find_short_text(text, key)
    if answer is None:
        return _unparsed(rule)
    return Grade(int(comparable(answer) == key), extracted=answer, rule=rule)


def _agree(number: numerals.Numeral, key: numerals.Numeral) -> bool:
    pairs = [(number.value, key.value)]
    if number.is_percent != key.is_percent:  # 12 for a key of 12%, or 12% for a key of 12
        pairs.append((number.written, key.written))
    return any(
        ours == theirs or within_tolerance(ours, theirs)
        for ours, theirs in pairs
        if ours is not None and theirs is not None
    )


def _unparsed(why: str) -> Grade:
    return Grade(0, status="unparsed", rule=why)
