"""From a worksheet's cell back to what was typed into it, where that can be told."""

import datetime
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from evalsite.tabular.encoding import unify_line_ends
from evalsite.tabular.formats.numbers import as_typed
from evalsite.tabular.row import Doubtful

_LONGEST_TEXT = 32_767
_DIGITS = 15  # that a spreadsheet keeps
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
_LITERAL = re.compile(r'"[^"]*"|\[[^][]*\]|[\\_*].')
_FRACTION = re.compile(r"[?#]/[?#0-9]")
# The built-in formats of Chinese, Japanese and Korean dates, which openpyxl takes for numbers.
_EAST_ASIAN_DATES = {*range(27, 37), *range(50, 59)}
_RETYPE = "Format the column as text, and type the cell again."
_RETYPED = (
    "is a date or time, which is what a spreadsheet makes of text like 3/4, 1-2 or 1:2. " + _RETYPE
)
UNCALCULATED = Doubtful(
    "=",
    "is a formula that was never calculated. Open the workbook in a spreadsheet program and save "
    "it, or type the value.",
)


def cell_value(cell: Any) -> str | bool | None:
    value = cell.value
    if value is None or isinstance(value, bool):
        return value
    if cell.data_type == "e":
        return Doubtful(value, f"shows the error {value}. Mend its formula, or type the value.")
    if isinstance(value, str):
        return _text(value)
    shape = _LITERAL.sub("", cell.number_format).partition(";")[0].lower()
    if isinstance(value, int | float):
        if cell.style_array.numFmtId in _EAST_ASIAN_DATES:
            return Doubtful(str(value), _RETYPED)
        return _number(value, shape)
    shown = str(value).removesuffix(" 00:00:00")
    is_whole_date = isinstance(value, datetime.date) and set("ymd") <= set(shape)
    return shown if is_whole_date else Doubtful(shown, _RETYPED)


def _text(value: str) -> str | None:
    if len(value) == _LONGEST_TEXT:
        return Doubtful(
            value, f"was cut off at the {_LONGEST_TEXT:,} characters of a cell. Use JSON Lines."
        )
    text = unify_line_ends(_ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value))
    return text if text.strip() else None


def _number(value: float, shape: str) -> str | None:
    number = Decimal(f"{value:.{_DIGITS}g}")  # 0.1 + 0.2 is stored as 0.30000000000000004
    if abs(number) >= 10**_DIGITS and len(number.normalize().as_tuple().digits) >= _DIGITS - 2:
        return Doubtful(str(value), f"has more than a spreadsheet's {_DIGITS} digits. {_RETYPE}")
    if "%" in shape:
        return f"{as_typed(number * 100)}%"
    if _FRACTION.search(shape):
        fraction = Fraction(number).limit_denominator(999)
        if abs(fraction - Fraction(number)) < 1e-12:
            return str(fraction)
    text = as_typed(number)
    return text.zfill(len(shape)) if text and text.isdecimal() and set(shape) == {"0"} else text
