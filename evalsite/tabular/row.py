"""The types in which a table is returned, and the normal form of its cells' values.

In that form numbers are text, and all text can be encoded as UTF-8.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple, Self

from evalsite.util.text import encodable

Cells = Mapping[str, Any]  # of one row, by column name


class TableRow(NamedTuple):
    """One row's cells by column name, and its place in the file."""

    place: str  # for messages: "questions/sums.csv, line 7"
    cells: dict[str, Any]


@dataclass
class TableReading:
    """How a file was read: its format, encoding, separator, sheet, header and columns."""

    name: str = ""
    format: str = ""
    encoding: str | None = None
    # The CSV separator, which hints at the decimal mark. None if the format has typed cells.
    separator: str | None = None
    sheet: str | None = None
    header: str | None = None  # "line 3", or "none"
    columns: dict[str, str] = field(default_factory=dict)  # each column's name in the file
    unread: list[str] = field(default_factory=list)  # the names of columns that were dropped
    # Of those dropped for what they hold: the name in the file and the reason, by standard name.
    doubts: dict[str, tuple[str, str]] = field(default_factory=dict)


class Rows(list[TableRow]):
    """A file's rows, with a record of how the file was read."""

    def __init__(self, reading: TableReading) -> None:
        super().__init__()
        self.reading = reading


class DamagedCell(str):
    """The displayed text of a cell whose real value is lost, such as 3/4 turned into a date.

    It is an error only in a column that is used.
    """

    problem: str  # follows the column's name, and ends with the remedy

    def __new__(cls, shown: str, problem: str) -> Self:
        cell = super().__new__(cls, shown)
        cell.problem = problem
        return cell


class NumberText(str):
    """The text of what the file has as a number, so that nested JSON can get its numbers back."""

    __slots__ = ()


class PaddedObject(dict[str, Any]):
    """A Parquet struct, which has a null for each key that only other rows have."""


def json_in_cell(text: str) -> Any:
    """Parse a cell's text as JSON, keeping numbers as text. Raises `ValueError` if it is not."""
    try:
        value = json.loads(text, parse_int=NumberText, parse_float=NumberText, parse_constant=str)
        return without_surrogates(value)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def without_surrogates(value: Any) -> Any:
    """Replace a JSON value's lone surrogates, as of a cut emoji, which UTF-8 cannot encode."""
    if isinstance(value, dict):
        return {encodable(key): without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_surrogates(item) for item in value]
    return encodable(value) if isinstance(value, str) else value


def as_typed(number: float | Decimal) -> str | None:
    """A number as a person types it: 42 for 42.0, no exponent. None for NaN, pandas's blank."""
    if not math.isfinite(number):
        return None if math.isnan(number) else str(number)
    text = f"{Decimal(str(number)):zf}"
    return text.rstrip("0").removesuffix(".") if "." in text else text
