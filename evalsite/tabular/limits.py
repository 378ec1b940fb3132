"""Size limits on users' files. docs/reference/file-formats.md states these figures."""

from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError

MEGABYTE = 1_000_000
FILE_BYTES = 500 * MEGABYTE
UNPACKED_BYTES = 500 * MEGABYTE
CONFIG_BYTES = 5 * MEGABYTE
ROWS = 500_000
BLANK_ROWS = 2_000_000  # a spreadsheet may save all of its 1,048,576
COLUMNS = 1_000
CELLS = 5_000_000  # each value inside a list or an object is one
CELL_CHARACTERS = 20_000_000
NESTING = 50
SHEETS = 1_000
WORKBOOK_ELEMENTS = 500_000  # of the XML that openpyxl holds at once: one row, or the styles

_SPLIT = "Keep only the rows and columns that you need, or split the file."


def read_within(path: Path, name: str, limit: int) -> bytes:
    check_file_size(path.stat().st_size, name, limit)
    chunks: list[bytes] = []
    with path.open("rb") as file:  # a pipe tells no size
        while chunk := file.read(MEGABYTE):
            check_file_size(len(chunks) * MEGABYTE + len(chunk), name, limit)
            chunks.append(chunk)
    return b"".join(chunks)


def check_file_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise EvalsiteError(
            f"{name} is larger than the limit of {limit // MEGABYTE} MB. Check that it is the "
            "right file, and keep only what you need in it."
        )


def check_unpacked_size(size: int, name: str) -> None:
    if size > UNPACKED_BYTES:
        raise EvalsiteError(
            f"{name} unpacks to more than the limit of {UNPACKED_BYTES // MEGABYTE} MB. {_SPLIT}"
        )


def check_count(count: int, limit: int, what: str, place: str) -> None:
    if count > limit:
        raise EvalsiteError(f"{place}: more than the limit of {limit:,} {what}. {_SPLIT}")


def too_long(place: str) -> EvalsiteError:
    return EvalsiteError(
        f"{place}: a cell is longer than the limit of {CELL_CHARACTERS:,} characters. "
        "Shorten it, or look for a quote that is not closed."
    )


def too_deep(place: str) -> EvalsiteError:
    return EvalsiteError(
        f"{place}: values are nested more deeply than the limit of {NESTING} levels. Flatten them."
    )


def check_value(value: Any, place: str, depth: int = 0) -> None:
    """Refuse a row or value that has too long a text, or is nested too deeply."""
    if isinstance(value, str):
        if len(value) > CELL_CHARACTERS:
            raise too_long(place)
    elif isinstance(value, dict | list):
        if depth > NESTING:
            raise too_deep(place)
        for item in value.values() if isinstance(value, dict) else value:
            check_value(item, place, depth + 1)


class SizeCounter:
    """Counts a table's rows and cells as it is read, to refuse it before it fills the memory."""

    def __init__(self) -> None:
        self._rows = self._blank_rows = self._cells = 0

    def add_row(self, cells: dict[str, Any], place: str) -> None:
        self._rows += 1
        self._cells += len(cells)
        check_count(self._rows, ROWS, "rows", place)
        check_count(self._cells, CELLS, "cells", place)
        check_value(cells, place)

    def add_blank_row(self, place: str) -> None:
        self._blank_rows += 1
        check_count(self._blank_rows, BLANK_ROWS, "blank rows", place)
