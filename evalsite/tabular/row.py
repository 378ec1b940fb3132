"""The types in which a table is returned: its rows, how it was read, and damaged cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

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
