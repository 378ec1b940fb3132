"""Reading the numbers that a text spells out, in any usual notation, as exact rationals."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from evalsite.grading.extraction import chinese_numbers, english_numbers
from evalsite.grading.extraction.cleaning import clean, flatten
from evalsite.grading.extraction.patterns import pattern

_MOST_DIGITS = 400  # also the largest exponent; exact arithmetic on more would not stay quick

_Read = tuple[Fraction, int]  # a value, and where its text ends


class Numeral(NamedTuple):
    """A number found in a text, with its exact value and position."""

    written: Fraction | None  # 35 for 35%; None for a malformed one, such as 1/0 or 1.2.3
    start: int
    end: int
    is_percent: bool = False
    is_in_words: bool = False

    @property
    def value(self) -> Fraction | None:
        return self.written / 100 if self.written and self.is_percent else self.written


_CURRENCY = r"(?:(?:US|HK|[ACR])?[$€£¥₹₩₽]|\b(?:USD|EUR|GBP|RMB|CNY|Rs\.?))"
# A dash after an operand subtracts, and one that starts a line before a space is a bullet.
_MINUS = r"(?:(?<![\w)%])(?<![\d)%] )[-–]|\A- |(?<== )- |\b(?:negative|(?<!\d )minus) |[负負]|零下)"
# Digits that continue a name or an exponent, as in CO2 and m^2, start no number.
_START = pattern(
    rf"(?i)(?P<minus>{_MINUS})?(?:\A\+)?(?P<currency>{_CURRENCY} ?)?"
    r"(?P<late_minus>(?(currency)-|(?!)))?"
    r"(?:(?P<digits>(?(currency)|(?<![A-Z_\d^])(?<!\^-))(?:\d|(?<![.\w])\.\d))"
    rf"|(?P<english>{english_numbers.FIRST_WORD})|(?P<chinese>{chinese_numbers.FIRST_NUMERAL}))"
)
_DECIMAL = pattern(
    r"(?P<continental>[1-9]\d{0,2}(?:(?:\.\d{3})++,\d++|(?:\.\d{3}){2,}+))(?!\d)"
    r"|(?P<whole>[1-9]\d{0,2}(?P<separator>[,'_ ])\d{3}(?:(?P=separator)\d{3})*+(?![\d/]|-[a-z])"
    r"|[1-9]\d?(?:,\d\d(?=,))++,\d{3}(?!\d)"  # Indian grouping
    r"|\d*+)(?:\.(?=[\d(])(?P<decimals>\d*+)(?:\((?P<repeating>\d++)\))?)?"
)
_MALFORMED = pattern(r"(?:\.\d++)++")
_EXPONENT = pattern(r"(?:[eE]| *[×xX*·] *10 *(?:\^|\*\*) *)\(?(?P<exponent>[-+]?\d++)(?!\.\d)\)?")
_POWER = pattern(r"(?:\^|\*\*)(\()?(?P<exponent>[-+]?\d++)(?!\.\d)(?(1)\))")
_SLASH = pattern(r" ?/ ?(-?)(?=\d)")
_MIXED = pattern(r"(?: +| and |又)(\d{1,20})/(\d{1,20})(?![\d/]|\.\d)")
_CHINESE_UNIT = pattern(chinese_numbers.UNIT)
_OVER = pattern(rf"分之 ?(?=[\d{chinese_numbers.NUMERALS}])")
_AND_CHINESE = pattern(rf"又(?=\d|{chinese_numbers.FIRST_NUMERAL})")
_AND_HALF = pattern(r"[个天年岁米斤]半(?![径圆球])")
_SCALE = pattern(
    rf" ?((?i:{'|'.join(english_numbers.SCALES)}|lakh|crore|bn)s?\b|{chinese_numbers.UNIT})|(k)\b"
)
_MONEY_SCALE = pattern(r"([KkMmBb])\b")
_SCALES = (
    english_numbers.SCALES
    | chinese_numbers.UNITS
    | {"lakh": 10**5, "crore": 10**7, "k": 1000, "m": 10**6, "b": 10**9, "bn": 10**9}
)
_RUN = pattern(rf"(?:[-+.,/^eE]?\d|[{chinese_numbers.NUMERALS}])*+")
# `100，200` is two numbers, while `45，000` and `1，250` are one each.
_CHINESE_COMMA = pattern(r"，(?<=\d{3}，)(?<!\d，\d{3}，)(?=[1-9]\d\d(?!，\d{3}))")
_PERCENT = pattern(r"(?i) ?(?:%|per ?cent\b)")


def read_number(text: str) -> Fraction | None:
    """The value of a text that is exactly one number, such as an answer key. 12% is 0.12."""
    numeral = sole_numeral(text)
    return numeral.value if numeral else None


def with_commas_apart(text: str) -> str:
    """Add a space after the comma of `100，200`, two numbers that `clean` would join into one."""
    return _CHINESE_COMMA.sub("， ", text) if "，" in text else text


def plain_digits(text: str) -> Numeral | None:
    """Parse a text of only ASCII digits, else None. This is the fast path for most answers."""
    is_plain = text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS
    return Numeral(Fraction(int(text)), 0, len(text)) if is_plain else None


def sole_numeral(text: str) -> Numeral | None:
    """Parse a text that is exactly one number, in any notation. Otherwise None."""
    if whole_number := plain_digits(text):
        return whole_number
    if len(text) > 4 * _MOST_DIGITS:
        return None
    text = flatten(clean(text)).strip().removesuffix(".")
    numeral = next(numerals(text), None)
    return numeral if numeral and (numeral.start, numeral.end) == (0, len(text)) else None


def numerals(text: str) -> Iterator[Numeral]:
    position = 0
    while found := _START.search(text, position):
        start = found.start(found.lastgroup or 0)
        is_percent = text.startswith("百分之", start)
        read = _magnitude(text, start + 3 * is_percent, in_english=bool(found["english"]))
        if read is None:
            position = (_RUN.match(text, found.end()) or found).end()
            yield Numeral(None, found.start(), position)
            continue
        value, position = _scaled(text, *read, is_money=bool(found["currency"]))
        if percent := _PERCENT.match(text, position):
            is_percent, position = True, percent.end()
        elif text.startswith("‰", position):
            value, position = value / 1000, position + 1
        if found["minus"] or found["late_minus"]:
            value = -value
        yield Numeral(value, found.start(), position, is_percent, not found["digits"])


def canonical(value: Fraction) -> str:
    """Format a value as a decimal if that is exact, else as a fraction in lowest terms."""
    if value.denominator == 1:
        return str(value.numerator)
    places = value.denominator.bit_length()
    scaled, remainder = divmod(abs(value.numerator) * 10**places, value.denominator)
    if remainder or places > 8 * _MOST_DIGITS:
        return str(value)
    whole, decimals = divmod(scaled, 10**places)
    return f"{'-' * (value < 0)}{whole}.{decimals:0{places}}".rstrip("0")


def _magnitude(text: str, start: int, *, in_english: bool) -> _Read | None:
    """Parse the unsigned number at `start`, with any fraction that is part of it."""
    read = english_numbers.read_words(text, start) if in_english else _simple(text, start)
    if read is None:
        return None
    value, end = read
    if slash := _SLASH.match(text, end):
        bottom = _decimal(text, slash.end())
        return _divided(-value if slash[1] else value, bottom and _raised(text, *bottom))
    if _OVER.match(text, end):
        return _chinese_fraction(text, start)
    if value.denominator == 1:
        if (mixed := _MIXED.match(text, end)) and int(mixed[1]) < int(mixed[2]):
            return value + Fraction(int(mixed[1]), int(mixed[2])), mixed.end()
        if half := _AND_HALF.match(text, end):
            return value + Fraction(1, 2), half.end()
        part = english_numbers.added_part(text, end)
        if _AND_CHINESE.match(text, end):
            part = _chinese_fraction(text, end + 1)
        if part:
            return value + part[0], part[1]
    return read


def _divided(top: Fraction, bottom: _Read | None) -> _Read | None:
    return (top / bottom[0], bottom[1]) if bottom and bottom[0] else None


def _chinese_fraction(text: str, start: int) -> _Read | None:
    """Parse a Chinese fraction such as 三分之二, which names the denominator first."""
    bottom = _simple(text, start)
    over = _OVER.match(text, bottom[1]) if bottom else None
    top = _simple(text, over.end()) if over else None
    return _divided(top[0], (bottom[0], top[1])) if top and bottom else None


def _simple(text: str, start: int) -> _Read | None:
    """Parse the digits or Chinese numerals at `start`, without any fraction."""
    if text[start : start + 1].isascii():
        read = _decimal(text, start)
        if not (read and _CHINESE_UNIT.match(text, read[1])) or "," in text[start : read[1]]:
            return read and _raised(text, *read)
    read = chinese_numbers.read_numerals(text, start)
    return read if read and read[1] > start else None


def _decimal(text: str, start: int) -> _Read | None:
    found = _DECIMAL.match(text, start)
    if not found or not 0 < len(found[0]) <= _MOST_DIGITS or _MALFORMED.match(text, found.end()):
        return None
    if found[0].isdigit():
        return Fraction(int(found[0])), found.end()
    if found["continental"]:
        return Fraction(found[0].replace(".", "").replace(",", ".")), found.end()
    decimals, repeating = found["decimals"] or "", found["repeating"]
    digits = "".join(filter(str.isdigit, found["whole"])) + decimals
    value = Fraction(int(digits or 0), 10 ** len(decimals))
    if repeating:
        value += Fraction(int(repeating), 10 ** len(decimals) * (10 ** len(repeating) - 1))
    return value, found.end()


def _raised(text: str, value: Fraction, end: int) -> _Read | None:
    """Apply any exponent at `end` (1.5e3, 1.5 × 10^3, 10^3). None if too large or on base 0."""
    found = _EXPONENT.match(text, end) or _POWER.match(text, end)
    if not found:
        return value, end
    is_power = found[0].startswith(("^", "**"))
    base, factor = (value, Fraction(1)) if is_power else (Fraction(10), value)
    digits_of_base = max(len(str(base)) - 1, 1)
    exponent = found["exponent"]
    if len(exponent) > 5 or abs(int(exponent)) * digits_of_base > _MOST_DIGITS or not base:
        return None
    return factor * base ** int(exponent), found.end()


def _scaled(text: str, value: Fraction, end: int, *, is_money: bool) -> _Read:
    """Apply a scale word at `end`, such as "million". M is million only for money, not metres."""
    for _ in range(2):  # 3 hundred thousand, 1.5 万亿
        scale = _SCALE.match(text, end) or (_MONEY_SCALE.match(text, end) if is_money else None)
        if not scale:
            break
        value, end = value * _SCALES[scale[0].strip().lower().removesuffix("s")], scale.end()
    return value, end
