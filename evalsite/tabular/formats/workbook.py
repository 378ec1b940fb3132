"""Reading Excel workbooks: checking their size, choosing the sheet, and recovering typed values."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from evalsite.errors import EvalsiteError, suggest
from evalsite.tabular import limits
from evalsite.tabular.columns import WantedColumns, plain_name
from evalsite.tabular.encoding import SAVE_AS_TEXT, unify_line_ends
from evalsite.tabular.formats import grid
from evalsite.tabular.formats.grid import HEADER_WITHIN_LINES, NO_HEADER
from evalsite.tabular.row import DamagedCell, Rows, TableReading, as_typed

_Records = Iterator[tuple[int, list[Any]]]  # each row's number and values

_STREAMED = ("row", "si")  # openpyxl lets go of each row and shared text once it has read it


class _PartSurvey:
    """A first pass over one XML part of a workbook, which checks the size limits.

    It also collects what openpyxl omits when it streams a sheet: formulas and merged cells.
    """

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.formulas: set[tuple[int, int]] = set()  # row and column, from 1
        self.merged_down_to: dict[tuple[int, int], int] = {}
        self.last_filled_row = 0
        self.awaits_calculation = False
        self._name = name
        self._row = self._column = self._filled = self._streamed = 0
        self._reference: str | None = None
        self._held = self._held_outside = 0
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartDoctypeDeclHandler = self._refuse_entities
        while chunk := stream.read(limits.MEGABYTE):
            parser.Parse(chunk)

    def _start(self, qualified: str, attributes: Mapping[str, str]) -> None:
        tag = qualified.rpartition(" ")[2]
        self._held += 1
        limits.check_count(self._held, limits.WORKBOOK_ELEMENTS, "XML elements", self._name)
        if tag == "c":
            self._column, self._reference = self._column + 1, attributes.get("r")
        elif tag in ("v", "is"):
            self._filled, self.last_filled_row = self._filled + 1, self._row
            limits.check_count(self._filled, limits.CELLS, "cells", self._name)
        elif tag == "f":
            at = coordinate_to_tuple(self._reference) if self._reference else None
            self.formulas.add(at or (self._row, self._column))
            self.last_filled_row = self._row
        elif tag in _STREAMED:
            self._held_outside, self._streamed = self._held - 1, self._streamed + 1
            self._row, self._column = int(float(attributes.get("r", self._row + 1))), 0
            most = max(self._row, self._streamed)
            limits.check_count(most, limits.BLANK_ROWS, "rows or texts", self._name)
        elif tag == "mergeCell":
            column, top, _, bottom = range_boundaries(attributes["ref"])
            self.merged_down_to[top or 1, column or 1] = bottom or 1
        elif tag == "calcPr":
            self.awaits_calculation = attributes.get("fullCalcOnLoad") in ("1", "true")

    def _end(self, qualified: str) -> None:
        if qualified.rpartition(" ")[2] in _STREAMED:
            self._held = self._held_outside

    def _refuse_entities(self, *_declaration: object) -> None:
        raise ValueError("it declares XML entities, which no spreadsheet program does")


class _SurveyedArchive(ZipFile):
    """A workbook's zip archive, which checks each part before openpyxl reads it."""

    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(io.BytesIO(content))
        self.surveys: dict[str, _PartSurvey] = {}
        self.shown_name = name
        # zipfile unpacks no part beyond the size that it declares.
        limits.check_unpacked_size(sum(part.file_size for part in self.infolist()), name)

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        if name not in self.surveys:
            with super().open(name) as stream:
                self.surveys[name] = _PartSurvey(stream, self.shown_name)
        return super().open(name, *arguments, **options)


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
UNCALCULATED = DamagedCell(
    "=",
    "is a formula that was never calculated. Open the workbook in a spreadsheet program and save "
    "it, or type the value.",
)


def _cell_value(cell: Any) -> str | bool | None:
    """The value that was typed into a worksheet's cell, or a `DamagedCell` if that is lost."""
    value = cell.value
    if value is None or isinstance(value, bool):
        return value
    if cell.data_type == "e":
        return DamagedCell(value, f"shows the error {value}. Mend its formula, or type the value.")
    if isinstance(value, str):
        return _text(value)
    shape = _LITERAL.sub("", cell.number_format).partition(";")[0].lower()
    if isinstance(value, int | float):
        if cell.style_array.numFmtId in _EAST_ASIAN_DATES:
            return DamagedCell(str(value), _RETYPED)
        return _number(value, shape)
    shown = str(value).removesuffix(" 00:00:00")
    is_whole_date = isinstance(value, datetime.date) and set("ymd") <= set(shape)
    return shown if is_whole_date else DamagedCell(shown, _RETYPED)


def _text(value: str) -> str | None:
    if len(value) == _LONGEST_TEXT:
        return DamagedCell(
            value, f"was cut off at the {_LONGEST_TEXT:,} characters of a cell. Use JSON Lines."
        )
    text = unify_line_ends(_ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value))
    return text if text.strip() else None


def _number(value: float, shape: str) -> str | None:
    number = Decimal(f"{value:.{_DIGITS}g}")  # 0.1 + 0.2 is stored as 0.30000000000000004
    if abs(number) >= 10**_DIGITS and len(number.normalize().as_tuple().digits) >= _DIGITS - 2:
        return DamagedCell(str(value), f"has more than a spreadsheet's {_DIGITS} digits. {_RETYPE}")
    if "%" in shape:
        return f"{as_typed(number * 100)}%"
    if _FRACTION.search(shape):
        fraction = Fraction(number).limit_denominator(999)
        if abs(fraction - Fraction(number)) < 1e-12:
            return str(fraction)
    text = as_typed(number)
    return text.zfill(len(shape)) if text and text.isdecimal() and set(shape) == {"0"} else text


_FORMAT = "Excel workbook"


class _WorkbookReader(ExcelReader):
    def read_chartsheet(self, sheet: Any, rel: Any) -> None:
        """Skip chart sheets, which hold no table."""


class _Worksheet:
    """One sheet of a workbook. Its header is found at once, and its rows are read on demand."""

    def __init__(
        self, worksheet: Any, part: str, archive: _SurveyedArchive, wanted: WantedColumns
    ) -> None:
        worksheet.reset_dimensions()  # some programs declare A1:A1, whatever the sheet holds
        self.title: str = worksheet.title
        self.is_visible = worksheet.sheet_state == "visible"
        self._worksheet = worksheet
        self._survey, self._name = archive.surveys[part], archive.shown_name
        self._characters = 0
        # XlsxWriter gives every formula the value 0, and leaves the rest to Excel.
        awaits_calculation = any(survey.awaits_calculation for survey in archive.surveys.values())
        self._placeholders = (None, 0) if awaits_calculation else (None,)
        top = [
            ["" if value is None else str(value) for value in values]
            for _, values in islice(self._records(1, None), HEADER_WITHIN_LINES)
        ]
        given = wanted.absent_header([grid.named_part(cells) for cells in top])
        line = None if given else grid.header_line(top, wanted)
        self._header_row = 0 if line is None else line + 1
        self.header = (given or ()) if line is None else grid.named_part(top[line])

    def rows(self) -> Rows:
        name, last = self._name, self._survey.last_filled_row
        limits.check_count(last * len(self.header), limits.CELLS, "cells", f"{name}, row {last}")
        number = self._header_row
        header = f"row {number}" if number else NO_HEADER
        reading = TableReading(name, _FORMAT, sheet=self.title, header=header)
        # What lies to the right of the last named column is somebody's notes.
        records = self._unmerged(self._records(number + 1, len(self.header)))
        placed = ((f"{name}, sheet {self.title}, row {row}", values) for row, values in records)
        return grid.rows_under(self.header, placed, reading)

    def _records(self, first: int, width: int | None) -> _Records:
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
        return _cell_value(cell)

    def _unmerged(self, records: _Records) -> _Records:
        """Copy a vertically merged cell's value, such as a category, into each of its rows."""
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
        with warnings.catch_warnings(action="ignore"), _SurveyedArchive(content, name) as archive:
            if not any(part.startswith("xl/") for part in archive.namelist()):
                raise EvalsiteError(
                    f"{name} is a zip archive or a document, not an Excel workbook. Unpack it, or "
                    "save it as .xlsx or CSV."
                )
            chosen = _choose(_sheets(content, archive, wanted), sheet, wanted, name)
            return chosen.rows() if chosen else Rows(TableReading(name, _FORMAT))
    except EvalsiteError:
        raise
    except Exception as error:  # openpyxl lets through whatever a malformed part causes
        cause = str(error.__cause__ or error)[:100]
        raise EvalsiteError(
            f"{name} is a damaged or incomplete workbook ({cause}). Copy it again. {SAVE_AS_TEXT}"
        ) from None


def _sheets(content: bytes, archive: _SurveyedArchive, wanted: WantedColumns) -> list[_Worksheet]:
    reader = _WorkbookReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    reader.archive = archive
    reader.read()
    limits.check_count(len(reader.wb.worksheets), limits.SHEETS, "sheets", archive.shown_name)
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    return [_Worksheet(each, parts[each.title], archive, wanted) for each in reader.wb.worksheets]


def _choose(
    sheets: list[_Worksheet], named: str | None, wanted: WantedColumns, name: str
) -> _Worksheet | None:
    """Pick the sheet to read from the workbook `name`, or None if there is nothing to read.

    Without `named`, the candidates are the visible sheets with two or more wanted columns. If there
    are none, all visible sheets with content are. Several candidates raise an error.
    """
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
