"""Writing tables: CSV that is safe to open in a spreadsheet, JSON Lines and Parquet."""

import csv
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

# Each column's type: str, int, float, bool, or list or dict for what JSON would call so.
Columns = Mapping[str, type]

_ROWS_AT_ONCE = 500
_ROW_GROUP_BYTES = 32_000_000
_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write CSV with formula-like cells escaped. Open a file for it with `newline=""`."""
    writer = csv.writer(stream)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def json_text(value: object, indent: int | None = None) -> str:
    """Serialise a value as strict JSON that is safe on one line of a JSON Lines file."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    # JSON allows these raw, but many readers of JSON Lines take them for line ends.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text


def save_table(file: Path, columns: Columns, rows: Iterable[Mapping[str, object]]) -> None:
    """Stream rows into a Parquet, CSV or JSON Lines file, as its suffix says."""
    if file.suffix == ".parquet":
        _save_parquet(file, columns, rows)
    elif file.suffix == ".csv":
        # Without the byte-order mark, Excel takes the file for one in the system's encoding.
        with file.open("w", encoding="utf-8-sig", newline="") as stream:
            write_csv(stream, list(columns), rows)
    else:
        with file.open("w", encoding="utf-8", newline="") as stream:
            for row in rows:
                stream.write(json_text({column: row.get(column) for column in columns}) + "\n")


def _save_parquet(file: Path, columns: Columns, rows: Iterable[Mapping[str, object]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema({name: types.get(kind, pa.string()) for name, kind in columns.items()})
    flat = ({column: _unnested(row.get(column)) for column in columns} for row in rows)
    with file.open("wb") as stream, pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        group, size = [], 0
        while some := list(islice(flat, _ROWS_AT_ONCE)):
            group.append(pa.RecordBatch.from_pylist(some, schema))
            if (size := size + group[-1].nbytes) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _unnested(value: object) -> object:
    return json_text(value) if isinstance(value, list | dict) else value


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    text = str(value)
    if _FORMULA_START.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
        return f"'{text}"
    return text
