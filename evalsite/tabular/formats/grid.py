"""Code that CSV files and worksheets share: finding the header, and building the rows under it."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.tabular.columns import WantedColumns, plain_names
from evalsite.tabular.limits import SizeCounter
from evalsite.tabular.row import Rows, TableReading, TableRow

HEADER_WITHIN_LINES = 50
NO_HEADER = "none"


def header_line(top: Sequence[Sequence[str]], wanted: WantedColumns) -> int | None:
    """The index of the header among a table's first lines, or None if all are blank."""
    filled = [sum(1 for cell in cells if cell.strip()) for cells in top]

    def is_title(line: int) -> bool:
        """Whether a line is a title: one cell, or followed by a blank line and a wider table."""
        below = filled[line + 1 :]
        is_set_apart = below[:1] == [0] and next(filter(None, below), 0) > filled[line]
        return filled[line] < 2 or is_set_apart

    numbers = range(len(top))
    likeliest_first = chain(
        (line for line in numbers if wanted.count_in(top[line]) > 1),
        (line for line in numbers if not is_title(line)),
        (line for line in numbers if filled[line]),
    )
    return next(likeliest_first, None)


def named_part(header: Sequence[str]) -> Sequence[str]:
    """A header without its trailing blank cells."""
    return header[: max((n for n, cell in enumerate(header, 1) if cell.strip()), default=0)]


def rows_under(
    header: Sequence[str], records: Iterable[tuple[str, list[Any]]], reading: TableReading
) -> Rows:
    """Build the rows from a header and its records, which are (place, values) pairs.

    A blank cell is None. Blank rows and repeated headers are skipped.
    """
    written = named_part(header)
    place = "`header`" if reading.header == NO_HEADER else reading.header
    names = plain_names(written, f"{reading.name}, {place}")
    reading.columns = {
        name: cell.strip() for name, cell in zip(names, written, strict=True) if name
    }
    repeated = [cell if cell.strip() else None for cell in written]
    rows, counter, width = Rows(reading), SizeCounter(), len(names)
    for place, values in records:
        # Files that were joined repeat their header.
        if values.count(None) == len(values) or values[:width] == repeated:
            counter.add_blank_row(place)
            continue
        if any(values[width:]):
            raise EvalsiteError(
                f"{place}: {len(values)} cells, but the header names {width} columns. If a cell "
                f"holds {reading.separator!r}, put it in quotes; otherwise name every column."
            )
        cells = dict(zip_longest(names, values[:width]))
        cells.pop("", None)  # a margin, or the row numbers that pandas and R write
        counter.add_row(cells, place)
        rows.append(TableRow(place, cells))
    return rows
