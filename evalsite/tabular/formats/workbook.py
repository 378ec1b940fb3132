"""Excel workbooks: which sheet holds the table, and its rows."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from openpyxl.reader.excel import ExcelReader

from evalsite.errors import EvalsiteError, suggest
from evalsite.tabular import limits
from evalsite.tabular.columns import WantedColumns, plain_name
from evalsite.tabular.encoding import SAVE_AS_TEXT
from evalsite.tabular.formats.grid import (
    HEADER_WITHIN_LINES,
    NO_HEADER,
    header_line,
    named_part,
    rows_under,
)
from evalsite.tabular.formats.workbook_archive import Survey, SurveyedArchive
from evalsite.tabular.formats.workbook_cells import UNCALCULATED, cell_value
from evalsite.tabular.row import Reading, Rows

_FORMAT = "Excel workbook"


class _Reader(ExcelReader):
    def read_chartsheet(self, sheet: Any, rel: Any) -> None:
        """It holds no table."""


class _Sheet:
    def __init__(
        self,
        worksheet: Any,
        survey: Survey,
        wanted: WantedColumns,
        name: str,
        awaits_calculation: bool,
    ) -> None:
        worksheet.reset_dimensions()  # some programs declare A1:A1, whatever the sheet holds
        self.title: str = worksheet.title
        self.is_visible = worksheet.sheet_state == "visible"
        self._worksheet, self._survey, self._name = worksheet, survey, name
        self._characters = 0
        # XlsxWriter gives every formula the value 0, and leaves the rest to Excel.
        self._placeholders = (None, 0) if awaits_calculation else (None,)
        top = [
            ["" if value is None else str(value) for value in values]
            for _, values in islice(self._records(1, None), HEADER_WITHIN_LINES)
        ]
        given = wanted.absent_header([named_part(cells) for cells in top])
        line = None if given else header_line(top, wanted)
        self._header_row = 0 if line is None else line + 1
        self.header = (given or ()) if line is None else named_part(top[line])

    def rows(self) -> Rows:
        name, last = self._name, self._survey.last_filled_row
        limits.check_count(last * len(self.header), limits.CELLS, "cells", f"{name}, row {last}")
        number = self._header_row
        header = f"row {number}" if number else NO_HEADER
        reading = Reading(name, _FORMAT, sheet=self.title, header=header)
        # What lies to the right of the last named column is somebody's notes.
        records = self._unmerged(self._records(number + 1, len(self.header)))
        placed = ((f"{name}, sheet {self.title}, row {row}", values) for row, values in records)
        return rows_under(self.header, placed, reading)

    def _records(self, first: int, width: int | None) -> Iterator[tuple[int, list[Any]]]:
        if (last := self._survey.last_filled_row) < first:
            return
        found = self._worksheet.iter_rows(min_row=first, max_row=last, max_col=width)
        for row, cells in enumerate(found, first):
            yield row, [self._value(cell, row, column) for column, cell in enumerate(cells, 1)]

    def _value(self, cell: Any, row: int, column: int) -> Any:
        if isinstance(cell.value, str):  # a text is stored once, however many cells have it
            self._characters += len(cell.value)
            limits.check_unpacked_size(self._characters, self._name)
        is_formula = (row, column) in self._survey.formulas
        if is_formula and cell.data_type == "n" and cell.value in self._placeholders:
            return UNCALCULATED
        return cell_value(cell)

    def _unmerged(
        self, records: Iterator[tuple[int, list[Any]]]
    ) -> Iterator[tuple[int, list[Any]]]:
        """A cell that is merged downwards, as a category often is, belongs to each of its rows."""
        merged: dict[int, tuple[int, Any]] = {}
        for row, values in records:
            if self._survey.merged_down_to and values.count(None) < len(values):
                for index, value in enumerate(values):
                    if bottom := self._survey.merged_down_to.get((row, index + 1)):
                        merged[index] = bottom, value
                    elif index in merged and row <= merged[index][0]:
                        values[index] = merged[index][1]
            yield row, values


def read_workbook(content: bytes, name: str, wanted: WantedColumns, sheet: str | None) -> Rows:
    try:
        with warnings.catch_warnings(action="ignore"), SurveyedArchive(content, name) as archive:
            if not any(part.startswith("xl/") for part in archive.namelist()):
                raise EvalsiteError(
                    f"{name} is a zip archive or a document, not an Excel workbook. Unpack it, or "
                    "save it as .xlsx or CSV."
                )
            chosen = _choose(_sheets(content, archive, wanted), sheet, wanted, name)
            return chosen.rows() if chosen else Rows(Reading(name, _FORMAT))
    except EvalsiteError:
        raise
    except Exception as error:  # openpyxl lets through whatever a malformed part causes
        cause = str(error.__cause__ or error)[:100]
        raise EvalsiteError(
            f"{name} is a damaged or incomplete workbook ({cause}). Copy it again. {SAVE_AS_TEXT}"
        ) from None


def _sheets(content: bytes, archive: SurveyedArchive, wanted: WantedColumns) -> list[_Sheet]:
    reader = _Reader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    reader.archive = archive
    reader.read()
    limits.check_count(len(reader.wb.worksheets), limits.SHEETS, "sheets", archive.shown_name)
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    awaits_calculation = any(survey.awaits_calculation for survey in archive.surveys.values())
    return [
        _Sheet(
            each, archive.surveys[parts[each.title]], wanted, archive.shown_name, awaits_calculation
        )
        for each in reader.wb.worksheets
    ]


def _choose(
    sheets: list[_Sheet], named: str | None, wanted: WantedColumns, name: str
) -> _Sheet | None:
    """The named one, or else the only one that has the wanted columns, or anything at all."""
    if named is not None:
        found = [sheet for sheet in sheets if sheet.title == named]
        found = found or [s for s in sheets if plain_name(s.title) == plain_name(named)]
        if not found:
            titles = [sheet.title for sheet in sheets]
            raise EvalsiteError(f"{name} has no sheet {named!r}. {suggest(named, titles)}")
        return found[0] if found[0].header else None
    filled = [sheet for sheet in sheets if sheet.header and sheet.is_visible]
    likely = [sheet for sheet in filled if wanted.count_in(sheet.header) > 1] or filled
    if len(likely) > 1:
        raise EvalsiteError(
            f"{name} has several sheets that could be the table: "
            f"{', '.join(repr(sheet.title) for sheet in likely)}. Hide the others, or, where the "
            f'file has an entry, choose one there: sheet = "{likely[0].title}".'
        )
    return likely[0] if likely else None
