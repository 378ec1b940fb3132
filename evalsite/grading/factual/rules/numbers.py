"""Comparing numbers to the key's last significant digit, converting common units."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

from evalsite.grading.extraction.units import UNITS
from evalsite.grading.factual.rules import claims
from evalsite.grading.factual.rules.claims import AskedQuestion, RuleVerdict, follows
from evalsite.grading.factual.rules.dates import find_dates

_SCALES = {
    name: 10**power
    for power, names in {
        2: "hundred 百",
        3: "thousand k 千 tisic",
        4: "万",
        5: "lakh lakhs",
        6: "million mn 百万 milion milionu miliony",
        7: "crore crores 千万",
        8: "亿",
        9: "billion bn miliard miliardy",
        12: "trillion 万亿",
    }.items()
    for name in names.split()
}
_UNITS = UNITS | {
    **dict.fromkeys(["bc", "bce"], ("before Christ", Fraction(1))),
    **dict.fromkeys(["ad", "ce"], ("after Christ", Fraction(1))),
}
_UNIT = rf"(?P<unit>{'|'.join(sorted(_UNITS, key=len, reverse=True))})s?(?![a-z/^])"
_NUMBER = re.compile(
    r"(?a)(?P<minus>(?<![\w)%] )(?<![\w)%])-|(?i:minus )|零下|负)?(?P<currency>[$€£¥])?"
    r"(?<![\dA-Za-z])(?<!\d\.)(?P<digits>\d{1,30}(?:\.\d{1,30})?)(?!\d|\.\d)"
    r"(?:(?:[eE]| ?(?:[x*·]|\\times|\\cdot) ?10\^[{(]?)(?P<exponent>[-+]?\d{1,3})(?!\d)[})]?)?"
    rf"(?i: ?(?P<scale>{'|'.join(sorted(_SCALES, key=len, reverse=True))}|(?(currency)[mb]|(?!)))"
    rf"(?![a-z米克]))?(?i:[ -]?{_UNIT})?"
)
_ASKED_UNIT = re.compile(rf"(?ai)(?:\bin |\bhow many |多少){_UNIT}")
_RANGE_MIDDLE = re.compile(r" ?(?:-|to|~|到|至|az) ?")
_BETWEEN = re.compile(r"(?i)\bbetween $")


@dataclass(frozen=True)
class Number(claims.Span):
    """A number found in a text, with its precision and unit."""

    value: Fraction
    step: Fraction  # the worth of its last significant digit
    unit: str | None

    def in_unit(self, unit: str | None) -> Fraction | None:
        """The value converted to `unit`. None if the two units measure different quantities."""
        if not unit or not self.unit:
            return self.value
        (quantity, size), (wanted, wanted_size) = _UNITS[self.unit], _UNITS[unit]
        return self.value * size / wanted_size if quantity == wanted else None


def find_numbers(text: str) -> list[Number]:
    numbers = []
    for found in _NUMBER.finditer(text):
        name = (found["scale"] or "").lower()
        scale = Fraction(10) ** int(found["exponent"] or 0)
        scale *= _SCALES.get({"m": "million", "b": "billion"}.get(name, name), 1)
        whole, _, decimals = found["digits"].partition(".")
        value, step = Fraction(found["digits"]) * scale, scale / 10 ** len(decimals)
        if not decimals and value >= 10_000:
            # In a large number, final zeros after the second digit only fill places.
            step *= 10 ** (len(whole[2:]) - len(whole[2:].rstrip("0")))
        unit = found["unit"] and found["unit"].lower()
        numbers.append(Number(*found.span(), -value if found["minus"] else value, step, unit))
    return numbers


def match_number(
    question: AskedQuestion, key: Number, accepted: tuple[Fraction, Fraction] | None, reply: str
) -> RuleVerdict | None:
    """Grade a reply against a numeric key or its `accepted` range. None if it has no number."""
    language = question.language
    if not key.unit and (asked := _ASKED_UNIT.search(question.text)):
        key = replace(key, unit=asked["unit"].lower())

    def agrees(number: Number) -> bool:
        value = number.in_unit(key.unit)
        if value is None:
            return False
        if accepted:
            return accepted[0] <= value <= accepted[1]
        return -key.step <= 2 * (value - key.value) < key.step

    numbers = _candidates(question, key, reply)
    offered = claims.answering(reply, numbers, question)
    if not offered:
        return None
    for index in offered:
        number = numbers[index]
        value = number.in_unit(key.unit)
        if value is None:
            continue
        if ends := _range_from(reply, numbers, index):
            if ends[0] <= key.value <= ends[1]:
                return "not_attempted", "vague_number"
            break
        if follows(language.lower_bounds, reply, number, language):
            if value < key.value:
                return "not_attempted", "vague_number"
            if key.value < 100 and not question.has(language.lower_bounds):
                break  # "over 3" excludes 3, while "over 5,000" is how people round
        if follows(language.upper_bounds, reply, number, language) and value > key.value:
            return "not_attempted", "vague_number"
        if agrees(number):
            if claims.has_rival(reply, numbers, index, agrees, language):
                return "incorrect", "rival_candidates"
            return "correct", "number"
        if follows(language.approximations, reply, number, language) and _rounds_to(key, value):
            return "not_attempted", "vague_number"
    return "incorrect", "other_number"


def _candidates(question: AskedQuestion, key: Number, reply: str) -> list[Number]:
    language = question.language
    in_dates = {
        position
        for date in find_dates(reply, language)
        if len(date.parts) > 1 or not 500 <= key.value <= 4000
        for position in range(date.start, date.end)
    }
    supplied = {number.value for number in find_numbers(question.text)}
    if 2 * len(reply) < len(question.text):  # too short to be restating the question
        supplied.discard(key.value)
    return [
        number
        for number in find_numbers(reply)
        if (number.start not in in_dates or number.unit or number.value == key.value > 31)
        and not claims.is_denied(reply, number, language)
        and not (number.value in supplied and claims.is_echo(reply, number, question))
    ]


def _range_from(reply: str, numbers: list[Number], index: int) -> tuple[Fraction, Fraction] | None:
    if index + 1 == len(numbers):
        return None
    low, high = numbers[index : index + 2]
    lead = claims.before(reply, low)
    spanned = _RANGE_MIDDLE.fullmatch(reply, low.end, high.start) or _BETWEEN.search(lead)
    return (low.value, high.value) if spanned and low.value < high.value else None


def _rounds_to(key: Number, value: Fraction) -> bool:
    step = 1
    while value and value % (step * 10) == 0:
        step *= 10
    return step > 1 and 2 * abs(key.value - value) <= step
