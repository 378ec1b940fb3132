"""Reading JSON Lines, a JSON array of objects, or objects printed over several lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.tabular import limits
from evalsite.tabular.columns import WantedColumns, plain_names
from evalsite.tabular.row import NumberText, Rows, TableReading, TableRow, without_surrogates

_BETWEEN_ROWS = re.compile(r"[\s,]*")
_COMMENT_LINE = re.compile(r"\n[ \t]*(?://|#).*")
_TRAILING_COMMA = re.compile(r",(?=\s*[}\]])")
_STRING_OR_TRAILING_COMMA = re.compile(rf'("(?:[^"\\\n]|\\.)*+"?)|{_TRAILING_COMMA.pattern}')
_UP_TO_A_VALUE = re.compile(r'(?:[^",\[{]++|"(?:[^"\\\n]++|\\.)*+"?)*+(?:[,\[{]|\Z)')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_ROW_EXAMPLE = 'Write each row as one object, such as {"id": "1", "name": "value"}.'


class _RepeatedKey(Exception):
    pass


def read_json(text: str, name: str, wanted: WantedColumns) -> Rows:
    _check_value_count(text, name)
    objects = list(_objects(_as_strict_json(text), name))
    if len(objects) == 1:
        objects = _unwrap(objects[0], name, wanted)
        limits.check_count(len(objects), limits.ROWS, "rows", name)
    return _with_plain_names(objects, name)


def _check_value_count(text: str, name: str) -> None:
    """Refuse a file with too many values before decoding, which would build them all."""
    if sum(map(text.count, ",[{")) > limits.CELLS:  # those inside texts are no values
        beyond = islice(_UP_TO_A_VALUE.finditer(text), limits.CELLS + 1, None)
        limits.check_count(limits.CELLS + bool(next(beyond, None)), limits.CELLS, "cells", name)


def _as_strict_json(text: str) -> str:
    """Remove comment lines and trailing commas from JSON text, keeping its line numbers."""
    text = _COMMENT_LINE.sub("\n", "\n" + text)[1:]
    if _TRAILING_COMMA.search(text):
        return _STRING_OR_TRAILING_COMMA.sub(lambda found: found[1] or " ", text)
    return text


def _objects(text: str, name: str) -> Iterator[TableRow]:
    """Yield each object of the file, decoded one by one so that each knows its line."""
    decoder = json.JSONDecoder(
        parse_int=NumberText,
        parse_float=NumberText,
        # Python writes a table's missing value as NaN.
        parse_constant=lambda word: None if word == "NaN" else word,
        object_pairs_hook=_without_repeats,
    )
    may_have_surrogates = _SURROGATE_ESCAPE.search(text)
    start = _skip(text, 0)
    in_array = text.startswith("[", start)
    if in_array:
        start = _skip(text, start + 1)
    by_item = in_array and "\n" not in text.strip()
    line, counted_to, item, counter = 1, 0, 0, limits.SizeCounter()
    while start < len(text):
        line += text.count("\n", counted_to, start)
        counted_to, item = start, item + 1
        place = f"{name}, item {item}" if by_item else f"{name}, line {line}"
        if in_array and text[start] == "]":
            in_array, start = False, _skip(text, start + 1)
            continue
        try:
            value, end = decoder.raw_decode(text, start)
            if may_have_surrogates and _SURROGATE_ESCAPE.search(text, start, end):
                value = without_surrogates(value)
        except json.JSONDecodeError as error:
            raise EvalsiteError(f"{place}: {_describe(error, line)}") from None
        except _RepeatedKey as key:
            raise EvalsiteError(f"{place}: `{key}` appears twice. Remove or rename one.") from None
        except RecursionError:
            raise limits.too_deep(place) from None
        if not isinstance(value, dict):
            raise EvalsiteError(f"{place}: this is not a JSON object. {_ROW_EXAMPLE}")
        counter.add_row(value, place)
        yield TableRow(place, value)
        start = _skip(text, end)
    if in_array:
        raise EvalsiteError(
            f"{name}, line {line}: the list has no closing `]`, so the file may be cut off. "
            "Copy it again, or close the list."
        )


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_ROWS.match(text, position)
    return gap.end() if gap else position


def _describe(error: json.JSONDecodeError, first_line: int) -> str:
    where = f"column {error.colno}"
    if error.lineno != first_line:
        where = f"line {error.lineno}, {where}"
    return (
        f"this row is cut off or is not valid JSON ({error.msg.removesuffix(' at')} at {where}). "
        "Mend or remove it. Text goes in double quotes, with \\n for a line break and \\\\ for a "
        "backslash."
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return cells


def _unwrap(only: TableRow, name: str, wanted: WantedColumns) -> list[TableRow]:
    """The rows of a one-object file: its list, as in {"questions": [rows]}, or else the object."""
    wanted_outside = wanted.count_in(only.cells)
    for key, value in only.cells.items():
        is_table = isinstance(value, list) and value and all(isinstance(v, dict) for v in value)
        if is_table and wanted.count_in(value[0]) > wanted_outside:
            return [TableRow(f"{name}, item {n} of `{key}`", row) for n, row in enumerate(value, 1)]
    return [only]


def _with_plain_names(objects: list[TableRow], name: str) -> Rows:
    rows = Rows(TableReading(name, "JSON"))
    plain: dict[tuple[str, ...], list[str]] = {}
    for place, cells in objects:
        if (keys := tuple(cells)) not in plain:
            plain[keys] = plain_names(keys, place)
            for column, key in zip(plain[keys], keys, strict=True):
                rows.reading.columns.setdefault(column, key)
            limits.check_count(len(rows.reading.columns), limits.COLUMNS, "columns", place)
        # pandas writes a spreadsheet's blank row as an object of nulls.
        if any(cells.values()) or any(cell is not None for cell in cells.values()):
            rows.append(TableRow(place, dict(zip(plain[keys], cells.values(), strict=True))))
    return rows
