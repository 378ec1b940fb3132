"""Units of measurement, and converting "5 hours 12 minutes" to the unit that is asked for."""

import re
from fractions import Fraction
from typing import NamedTuple

from evalsite.grading.extraction.numerals import canonical
from evalsite.grading.extraction.patterns import pattern


class _UnitPair(NamedTuple):
    """A unit and its subdivision, such as hours and minutes."""

    larger: str  # patterns for their names
    smaller: str
    ratio: int
    is_money: bool = False  # so the larger unit is meant unless the question says otherwise


_UNITS = (
    _UnitPair(r"hours?|hrs?|h|个?小时", r"minutes?|mins?|分钟?", 60),
    _UnitPair(r"minutes?|mins?|分钟?", r"seconds?|secs?|s|秒", 60),
    _UnitPair(r"years?|年", r"months?|个月", 12),
    _UnitPair(r"feet|foot|ft", r"inch(?:es)?|in", 12),
    _UnitPair(r"pounds?|lbs?", r"ounces?|oz", 16),
    _UnitPair(r"kilomet(?:er|re)s?|km|千米|公里", r"met(?:er|re)s?|m|米", 1000),
    _UnitPair(r"met(?:er|re)s?|m|米", r"centimet(?:er|re)s?|cm|厘米", 100),
    _UnitPair(r"kilograms?|kg|千克|公斤", r"grams?|g|克", 1000),
    _UnitPair(r"dollars?|euros?", r"cents?", 100, is_money=True),
    _UnitPair(r"元|块", r"角|毛", 10, is_money=True),
)
_LARGER = "|".join(units.larger for units in _UNITS)
_SMALLER = "|".join(units.smaller for units in _UNITS)
_NAME = rf"(?:{_LARGER}|{_SMALLER})(?![a-z/^])"
_QUANTITY = pattern(
    rf"(\d(?<![\w.,/^{{]\d)(?<![\^eE{{(][-+]\d)(?<!\d \d)\d{{0,8}}+(?:\.\d{{1,9}}+)?)"
    rf" ?+(?!in\b)({_NAME})(?:(?:,? and | ?)(\d{{1,3}}) ?({_NAME}))?"
)
_ASKED = pattern(rf"(?i)(?:\bhow many (?:\w+ )??|\bin |多少|几|[(（] *[)）]|_)(?!in\b)({_NAME})")
_KILO = pattern(r"千(?<!\d千)(?=[米克])")


def in_asked_unit(text: str, question: str) -> str:
    """Convert a text's quantities to the unit that the question asks for, if it asks for one."""
    if "千" not in text and not _QUANTITY.search(text):
        return text
    names = {name.lower() for name in _ASKED.findall(question)}
    asked = names.pop() if len(names) == 1 else ""
    text = _QUANTITY.sub(lambda quantity: _converted(quantity, asked), text)
    # 五千米 is five kilometres or five thousand metres.
    return _KILO.sub("千 ", text) if asked in ("米", "克") else text


def _converted(quantity: re.Match[str], asked: str) -> str:
    count, unit, further, further_unit = quantity.groups()
    if not (asked or further):
        return quantity[0]
    for larger, smaller, ratio, is_money in _UNITS:
        is_larger = re.fullmatch(larger, unit)
        if not (is_larger or re.fullmatch(smaller, unit)):
            continue
        if further and not (is_larger and re.fullmatch(smaller, further_unit)):
            continue
        total = Fraction(count) * (ratio if is_larger else 1) + int(further or 0)
        if is_larger and re.fullmatch(smaller, asked):
            return f"{canonical(total)} {asked}"
        if (further or not is_larger) and re.fullmatch(larger, asked):
            return f"{canonical(total / ratio)} {asked}"
        if further and is_money:
            return f"{canonical(total / ratio)} {unit}"
    return quantity[0]


# Each unit's name in lower case, with its quantity and size. The maths and factual rules use it.
UNITS = {
    name: (quantity, Fraction(size))
    for quantity, sizes in {
        "length": {
            "0.001": "mm millimeter millimetre 毫米",
            "0.01": "cm centimeter centimetre 厘米",
            "1": "m meter metre 米 metru",
            "1000": "km kilometer kilometre 公里 千米 kilometru",
            "0.0254": "inch inches 英寸 palcu",
            "0.3048": "ft foot feet 英尺 stop",
            "1609.344": "mi mile 英里",
        },
        "mass": {
            "1": "g gram 克",
            "1000": "kg kilogram 千克 公斤",
            "453.59237": "lb",
            "1000000": "tonne 吨",
        },
        "time": {
            "1": "sec 秒",
            "60": "min minute 分钟",
            "3600": "hour hr 小时",
            "86400": "day 天",
            "604800": "week 周",
            "2629800": "month 个月",
            "31557600": "year",
        },
        "area": {"4046.8564224": "acre 英亩", "10000": "ha hectare 公顷"},
    }.items()
    for size, names in sizes.items()
    for name in names.split()
}
