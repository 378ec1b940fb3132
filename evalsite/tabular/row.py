from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self


class TableRow(NamedTuple):
    place: str  # for messages: "questions/sums.csv, line 7"
    cells: dict[str, Any]


@dataclass
class TableReading:
    """How a file was understood."""

    name: str = ""
    format: str = ""
    encoding: str | None = None
    # What parts the cells, which hints at how numbers are written. None if the format has types.
    separator: str | None = None
    sheet: str | None = None
    header: str | None = None  # "line 3", or "none"
    columns: dict[str, str] = field(default_factory=dict)  # the file's name for each of the rows'


class Rows(list[TableRow]):
    """A file's rows."""

    def __init__(self, reading: TableReading) -> None:
        super().__init__()
        self.reading = reading


class DamagedCell(str):
    """What a cell shows when its value is lost. It is refused only in a column that is used."""

    problem: str  # follows the column's name, and ends with the remedy

    def __new__(cls, shown: str, problem: str) -> Self:
        cell = super().__new__(cls, shown)
        cell.problem = problem
        return cell
