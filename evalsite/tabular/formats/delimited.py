"""Reading CSV and TSV, with whatever separator, title lines and padding a spreadsheet gave them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from evalsite.errors import EvalsiteError
from evalsite.tabular import limits
from evalsite.tabular.columns import WantedColumns
from evalsite.tabular.formats import grid
from evalsite.tabular.formats.grid import HEADER_WITHIN_LINES, NO_HEADER
from evalsite.tabular.row import Rows, TableReading

_SEPARATORS = ",\t;|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)
_LINE = re.compile(r".*\n|.+")
_LONGEST_HEADER = 100_000
_QUOTING_RULE = 'Put the whole cell in quotes, and double each quote inside it ("").'


class _CsvHeader(NamedTuple):
    separator: str
    line: int  # from 0
    cells: list[str]
    is_absent: bool = False  # so the cells are not the file's, and the line is the first of data


def read_delimited(text: str, name: str, wanted: WantedColumns) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    separators = _SEPARATORS
    if declared := _SEPARATOR_LINE.match(text):
        separators, text = declared[1], "\n" + text[declared.end() :]
    top = [line[:_LONGEST_HEADER] for line in islice(_lines(text), HEADER_WITHIN_LINES)]
    header = _absent_header(top, separators, wanted) or _find_header(top, separators, wanted)
    if header is None:
        if text.strip(f'{_SEPARATORS} \n"'):
            raise EvalsiteError(f"{name}: no header. Name the columns in the first line.")
        return Rows(TableReading(name, "CSV"))
    place = NO_HEADER if header.is_absent else f"line {header.line + 1}"
    reading = TableReading(name, "CSV", separator=header.separator, header=place)
    records = _records(text, header, name)
    names = header.cells if header.is_absent else next(records)[1]
    guarded = [n for n, cell in enumerate(header.cells) if wanted.meaning_of(cell) in GUARDED]
    splits = _SplitCells(guarded if header.separator == "," else [], len(names))

    def values() -> Iterator[tuple[str, list[str | None]]]:
        for place, cells, written in records:
            splits.add(place, cells, written)
            yield place, [cell if cell and not cell.isspace() else None for cell in cells]

    rows = grid.rows_under(names, values(), reading)
    splits.check()
    return rows


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _records(text: str, header: _CsvHeader, name: str) -> Iterator[tuple[str, list[str], str]]:
    """Yield each record's place, cells and raw text from the header on, within the size limits."""
    line, separators = header.line + 1, 0
    written: list[str] = []

    def counted_lines() -> Iterator[str]:
        # The csv module would build a record of any width. A cell may be full of separators.
        nonlocal separators
        for each in islice(_lines(text), header.line, None):
            separators += each.count(header.separator)
            if separators > limits.CELL_CHARACTERS:
                limits.check_count(separators, limits.CELLS, "cells", f"{name}, line {line}")
            written.append(each)
            yield each

    # `a, "b, c"`: only where the header is spaced so, for a reply may start with an indent.
    spaced = {cell[:1] for cell in header.cells[1:]} == {" "}
    reader = csv.reader(
        counted_lines(), delimiter=header.separator, skipinitialspace=spaced, strict=True
    )
    try:
        for record in reader:
            place = f"{name}, line {line}"
            limits.check_count(len(record), limits.CELLS, "cells", place)
            yield place, record, "".join(written)
            written.clear()
            line, separators = header.line + reader.line_num + 1, 0
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.too_long(f"{name}, line {line}") from None
        on_one_line = line == header.line + reader.line_num and "end of data" not in str(error)
        cause = "text follows a closing quote" if on_one_line else "a quote is not closed"
        raise EvalsiteError(f"{name}, line {line}: {cause}. {_QUOTING_RULE}") from None


def _absent_header(lines: list[str], separators: str, wanted: WantedColumns) -> _CsvHeader | None:
    """For a file without a header, one made of the caller's names. None if that does not apply."""
    fitting = []
    for separator in separators:
        records = list(map(grid.named_part, csv.reader(lines, delimiter=separator)))
        if len(lines) == HEADER_WITHIN_LINES and len(records) > 1:
            records.pop()  # it may go on below these lines
        if records and wanted.count_in(records[0]) > 1:
            return None
        if names := wanted.absent_header(records):
            fit = sum(len(record) == len(names) for record in records)
            fitting.append((fit, _CsvHeader(separator, 0, list(names), is_absent=True)))
    return max(fitting, key=lambda each: each[0])[1] if fitting else None


def _find_header(lines: list[str], separators: str, wanted: WantedColumns) -> _CsvHeader | None:
    """Find a CSV file's header line and separator."""

    # The earliest line with two wanted names wins, then the one with most, then the most even rows.
    def merit(header: _CsvHeader) -> tuple[int, int, bool, float, int]:
        width, names = len(header.cells), wanted.count_in(header.cells)
        # A later one may belong to a table that a cell quotes.
        earliness = HEADER_WITHIN_LINES - header.line if names > 1 else 0
        records = csv.reader(lines[header.line :], delimiter=header.separator)
        even = [1 < len(record) <= width for record in islice(records, 20) if record]
        if len(even) > 1 and records.line_num + header.line == HEADER_WITHIN_LINES:
            even.pop()  # it may go on below these lines
        return earliness, names, width > 1, sum(even) / len(even), -header.line

    headers = (_header_under(separator, lines, wanted) for separator in separators)
    return max(filter(None, headers), key=merit, default=None)


def _header_under(separator: str, lines: list[str], wanted: WantedColumns) -> _CsvHeader | None:
    # Each line is split alone, so that a stray quote in a title cannot swallow the header.
    split = [next(csv.reader([line], delimiter=separator))[: limits.COLUMNS] for line in lines]
    line = grid.header_line(split, wanted)
    return None if line is None else _CsvHeader(separator, line, split[line])


# The columns checked for split cells. In others, such as options, adjacent numbers are usual.
GUARDED = ("question", "answer", "reply", "score")

_BEFORE_GROUP = re.compile(r"(?<![0-9./a-z])[1-9][0-9]{0,2}\Z")
_GROUP = re.compile(r"[0-9]{3}(?![0-9])")
_NUMBER = re.compile(r"\W{0,2}[0-9]+,[0-9]+(?:\.[0-9]+)?\W?")
_DECIMALS = re.compile(r"[0-9]{1,2}%?")
_PADDED = re.compile(r"0[0-9]{2}")
_SHOWN = 20


@dataclass
class _Boundary:
    """Evidence on whether unquoted commas have split one column's cells into the next column."""

    has_numbers: bool = False
    has_padded_numbers: bool = False
    has_text: bool = False
    # The rows that may be split: place, width, and the cells to the left and right.
    suspects: list[tuple[str, int, str, str]] = field(default_factory=list)


class _SplitCells:
    """Detects rows in which an unquoted comma, as in 1,000, has split one cell in two.

    Such a row has no cell too many if its writer left out the last column, so only the other rows
    can tell it from two cells that are both meant.
    """

    def __init__(self, columns: Sequence[int], width: int) -> None:
        """`columns` are the positions of the columns to check, and `width` is the header's."""
        self._boundaries = {column: _Boundary() for column in columns if column + 1 < width}
        self._width = width
        self._widths = Counter[int]()

    def add(self, place: str, record: Sequence[str], written: str) -> None:
        if any(record):
            self._widths[len(record)] += 1
        for column, boundary in self._boundaries.items():
            if column >= len(record) or not record[column]:
                continue
            left, right = record[column], "".join(record[column + 1 : column + 2])
            # The two stand so in the file only if neither has quotes.
            if _could_join(left, right) and f"{left},{right}" in written:
                boundary.suspects.append((place, len(record), left, right))
                if not _DECIMALS.fullmatch(right):  # 3,5 is more often two numbers
                    continue
            if right[:1].isdecimal():
                boundary.has_numbers = True
                boundary.has_padded_numbers |= bool(_PADDED.match(right))
            elif right:
                boundary.has_text = True

    def check(self) -> None:
        """Raise `EvalsiteError` for the first row in which an unquoted comma has split a cell."""
        for boundary in self._boundaries.values():
            for place, width, left, right in boundary.suspects:
                if self._is_split(boundary, width, left, right):
                    raise EvalsiteError(
                        f"{place}: the comma in {left[-_SHOWN:] + ',' + right[:_SHOWN]!r} parts "
                        "two cells. If they are one, put it in quotes. If they are two, put each "
                        "in quotes."
                    )

    def _is_split(self, others: _Boundary, width: int, left: str, right: str) -> bool:
        usual = max(sorted(self._widths), key=self._widths.__getitem__)
        if width > max(usual, self._width):
            return True
        is_number = _NUMBER.fullmatch(f"{left},{right}")
        if width > usual and not is_number:
            return True
        if right.startswith(" "):
            return False
        if right.startswith("000") and not others.has_padded_numbers:
            return True
        if others.has_numbers:
            return False
        if others.has_text and is_number:
            return True
        return bool(_GROUP.match(right)) and width > min(self._widths)


def _could_join(left: str, right: str) -> bool:
    """Whether two adjacent cells could be one with a comma, as 1,000 or "Paris, France" is."""
    if right.startswith(" "):
        return not (left.startswith(" ") or right.isspace() or left.endswith(("?", ".")))
    if _GROUP.match(right):
        return bool(_BEFORE_GROUP.search(left[-4:]))
    return bool(_DECIMALS.fullmatch(right) and _NUMBER.fullmatch(f"{left},{right}"))
