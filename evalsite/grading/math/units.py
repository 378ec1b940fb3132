"""Splitting the unit off a mathematical value, and converting the value to the key's unit."""

from collections import Counter
from fractions import Fraction

from evalsite.grading.extraction.numerals import canonical
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.units import UNITS
from evalsite.grading.math import notation

_PREFIXES = {"G": 9, "M": 6, "k": 3, "": 0, "c": -2, "m": -3, "μ": -6, "n": -9}
_SYMBOLS = {
    prefix + symbol: (UNITS.get(name, (symbol,))[0], Fraction(10) ** power)
    for symbol, name in {
        "m": "meter",
        "g": "gram",
        "s": "sec",
        **dict.fromkeys(["L", "J", "N", "W", "V", "A", "K", "C", "T", "F", "Ω"], ""),
        **dict.fromkeys(["Pa", "Hz", "eV", "mol"], ""),
    }.items()
    for prefix, power in _PREFIXES.items()
} | {"h": UNITS["hour"], "second": UNITS["sec"], "in": UNITS["inch"]}

_POWER = r"(?:\^\{?-?[1-4]\}?)?"
_SHORT = (
    "[ckm]m|[km]g|m[lL]|ft|in|yd|sq|lbs?|oz|hrs?|min|sec|mph|deg|rad|per|day|km/h|m/s"
    "|[GMk]?(?:Hz|Pa|eV)|mol"
)
_UNIT = pattern(
    rf"(?:(?!.{{0,9}}\{{[ie]\}})(?:\\mu *|μ)?{notation.TEXT}"
    rf"| (?:{_SHORT}|[A-Za-z]{{4,}}(?<!infinity))(?:/[a-z]+)?"
    r"|(?<![一-鿿])[一-鿿]{1,4}"
    rf"|(?:(?<=°)|(?<=circ )|(?<=circ\}})|(?<=circ\}} ))[CF]){_POWER}\.?$"
)
_SYMBOL = rf"(?:{'|'.join(_SYMBOLS)})(?![A-Za-z]){_POWER}"
_BARE_SYMBOLS = pattern(rf"(?<=[\d}}]) {_SYMBOL}(?: ?[ /·⋅*] ?{_SYMBOL}){{0,5}}$")
_JOINT = pattern(r"(?: |/|·|⋅|\\cdot)*+$")
_SCIENTIFIC = pattern(r"\d[eE][-+]?\d|10\^")
_CHANGES_VALUE = pattern(
    rf"(?i)\b(?:(?!sec\b)(?:{notation.FUNCTIONS})|squared|cubed|factorial|percent|hundred|thousand"
    r"|[mb]illion)\b|[万亿]"
)
_GREEK = pattern(r"\\mu *(?=[A-Za-z\\])|\\Omega")
_FACTOR = pattern(r"(/|\bper\b)? *(square |sq\.? |cubic )?([^\W\d]+) *(?:\^\{?(-?\d)\}?)?")


def split_unit(text: str, *, is_number: bool = False) -> tuple[str, str]:
    """Split text into a value and its unit. `is_number` says that a plain number is expected."""
    whole = text
    while (unit := _UNIT.search(text)) and not _CHANGES_VALUE.search(unit[0]):
        rest = _JOINT.sub("", text[: unit.start()])
        if not rest or rest[-1] in "=+-" or notation.plain_number(text):  # as in "two thirds"
            break
        text = rest
    value, rest = notation.unwrapped(text), notation.unwrapped(whole[len(text) :])
    plain = _plain(value)
    if bare := _BARE_SYMBOLS.search(plain):
        number = plain[: bare.start()]
        # A bare symbol, like the m of "5 m", is a unit only in these cases, and else a variable.
        if is_number or (_SCIENTIFIC.search(number) and notation.plain_number(number)):
            return number.replace("·", r"\cdot "), f"{bare[0]} {_plain(rest)}".strip()
    return value, _plain(rest)


def converted(latex: str, unit: str, wanted: str) -> str:
    """Convert a LaTeX value from `unit` to `wanted`, if both measure the same quantity."""
    ours, theirs = _measure(unit), _measure(wanted)
    if not ours or not theirs or ours[0] != theirs[0] or ours[1] == theirs[1]:
        return latex
    factor = ours[1] / theirs[1]
    if (number := notation.plain_number(latex)) and number.value is not None:
        return canonical(number.value * factor)
    return rf"({latex}) \cdot \frac{{{factor.numerator}}}{{{factor.denominator}}}"


def _plain(text: str) -> str:
    text = _GREEK.sub(lambda letter: "Ω" if "Omega" in letter[0] else "μ", text)
    return text.replace(r"\cdot", "·")


def _measure(unit: str) -> tuple[dict[str, int], Fraction] | None:
    """The dimensions and size of a unit such as km/h, or None if it is unknown."""
    powers, size = Counter[str](), Fraction(1)
    for per, shape, name, exponent in _FACTOR.findall(unit):
        singular = name.lower().removesuffix("s")
        known = _SYMBOLS.get(name) or UNITS.get(name.lower()) or UNITS.get(singular)
        if not (known := known or (len(singular) > 2 and _SYMBOLS.get(singular)) or None):
            return None
        power = int(exponent or (1 if not shape else 3 if shape == "cubic " else 2))
        power *= -1 if per else 1
        powers[known[0]] += power
        size *= known[1] ** power
    return (dict(powers), size) if powers else None
