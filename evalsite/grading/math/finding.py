"""Extracting the mathematical expression that a reply gives as its answer."""

from evalsite.grading.extraction import answering_part, markers
from evalsite.grading.extraction.cleaning import flatten
from evalsite.grading.extraction.markers import NO_ANSWER, REACH, SEVERAL, Extraction, Statement
from evalsite.grading.extraction.numbers import find_number, stated_number
from evalsite.grading.extraction.numerals import Numeral
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.wording import HEDGE, first_claim, without_filler
from evalsite.grading.math import notation, units
from evalsite.grading.math.keys import MathKey

_INTRODUCTION = pattern(r"(?i)\A[^=<>]*?(?:\b(?:is|are|equals)\b|[是为]|等于):? *")
_DENIAL = pattern(r"(?i)\b(?:not|never|neither|if|wrong|incorrect)\b|n't|[不非错]")
_NAMED = pattern(r"\A[^,;<>]*= *(?=[^=]*$)")
_PLACEHOLDER = pattern(r"\A<([^<>,]+)>\Z")


def find_expression(reply: str, key: MathKey, question: str = "") -> Extraction[str]:
    """Extract a reply's answer as LaTeX. `key` only tells its shape: a number, list or unit."""
    text = notation.cleaned(answering_part(reply, question)).strip()
    if stated := markers.stated_answer(text, lambda each: _stated(each, key), notation.undecorated):
        return stated
    is_one_line = "\n" not in text and len(text) <= REACH
    if is_one_line and (whole := _expression(notation.undecorated(text), key, "whole_reply")):
        return whole
    return _as_text(find_number(text), text) if key.number else NO_ANSWER


def _stated(statement: Statement, key: MathKey) -> Extraction[str] | None:
    finding = _expression(statement.text, key, statement.marker)
    if finding or not key.number:
        return finding
    number = stated_number(statement._replace(text=flatten(statement.text)))
    return _as_text(number, statement.text) if number else None


def _expression(line: str, key: MathKey, rule: str) -> Extraction[str] | None:
    """The expression in one line, or None if the line is prose or empty."""
    claim = _claim(line)
    if _DENIAL.search(claim):
        return None
    words = notation.unwrapped(claim)
    if HEDGE.search(notation.JOINING.sub(",", words)):
        return SEVERAL
    if notation.JOINING.search(words):
        claim = notation.JOINING.sub(",", words)
    members = [_member(part, key) for part in notation.listed(claim)]
    if not members or any(_is_prose(m, key) for m in members):
        return None
    if key.has_several_values:
        return Extraction(", ".join(members), rule)
    values = {number.value if (number := notation.plain_number(m)) else m for m in members}
    return SEVERAL if len(values) > 1 or r"\pm" in members[0] else Extraction(members[0], rule)


def _claim(line: str) -> str:
    """A line's first sentence, without a rounded value that only restates it."""
    line = _PLACEHOLDER.sub(r"\1", without_filler(line))
    line = line[: len(first_claim(line.replace("!", "_")))]  # a factorial ends no sentence
    line = line.lstrip("} ").rstrip(" .,;\"'”")
    while line.endswith("}") and line.count("}") > line.count("{"):  # \boxed{\text{Answer: } 5}
        line = line[:-1].rstrip()
    return notation.unrounded(line)


def _member(text: str, key: MathKey) -> str:
    """One of an answer's listed values as LaTeX, converted to the answer key's unit."""
    text = without_filler(_INTRODUCTION.sub("", notation.unrounded(text)))
    value, unit = units.split_unit(text, is_number=bool(key.number))
    latex = notation.as_latex(value)
    return units.converted(_NAMED.sub("", latex) if key.number else latex, unit, key.unit)


def _is_prose(member: str, key: MathKey) -> bool:
    has_words = any(not key.has_product(word) for word in notation.words_in(member))
    return has_words and not notation.plain_number(member)


def _as_text(finding: Extraction[Numeral], source: str) -> Extraction[str]:
    number, rule = finding
    if number is None or number.written is None:
        return Extraction(None, "not_a_number" if number else rule)
    # As a decimal, a fraction would pass for a rounded value.
    fraction = str(number.written)
    is_fraction = "/" in fraction and not number.is_percent and fraction in flatten(source[-REACH:])
    return Extraction(fraction if is_fraction else notation.spelled(number), rule)
