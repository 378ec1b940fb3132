"""A workbook's zip archive, whose parts are measured before openpyxl builds anything of them."""

import io
from collections.abc import Mapping
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from openpyxl.utils import coordinate_to_tuple, range_boundaries

from evalsite.tabular import limits

_STREAMED = ("row", "si")  # openpyxl lets go of each row and shared text once it has read it


class Survey:
    """One part's size, and what openpyxl does not tell when it streams a sheet."""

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


class SurveyedArchive(ZipFile):
    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(io.BytesIO(content))
        self.surveys: dict[str, Survey] = {}
        self.shown_name = name
        # zipfile unpacks no part beyond the size that it declares.
        limits.check_unpacked_size(sum(part.file_size for part in self.infolist()), name)

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        if name not in self.surveys:
            with super().open(name) as stream:
                self.surveys[name] = Survey(stream, self.shown_name)
        return super().open(name, *arguments, **options)
