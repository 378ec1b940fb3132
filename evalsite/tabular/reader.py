"""Reading a table or a text file from a path. Its content decides the format, ahead of its name."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.tabular import limits
from evalsite.tabular.columns import AbsentHeader, WantedColumns
from evalsite.tabular.encoding import SAVE_AS_TEXT, decode
from evalsite.tabular.formats.delimited import read_delimited
from evalsite.tabular.formats.json_rows import read_json
from evalsite.tabular.row import Rows
from evalsite.util.files import shown_path

TABLE_SUFFIX = re.compile(r"(?i)\.(?:csv|tsv|jsonl?|ndjson|xls[xm]|parquet)(?:\.gz)?$")

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"
_NOT_TEXT = {
    _ZIP: "an Excel workbook or another zip archive",
    _PARQUET: "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file, or one with a password",
    b"%PDF-": "a PDF file",
    b"{\\rtf": "a rich text file",
    b"version https://git-lfs": "a Git LFS pointer (`git lfs pull` fetches its content)",
}
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_FENCED = re.compile(r"(\s*+)```\w* *(\n.*\n)```\s*", re.DOTALL)
_JSON_START = re.compile(r'\s*+(\[\s*+)?\{\s*+"')


def read_table(
    path: Path,
    columns: Mapping[str, Sequence[str]] | None = None,
    *,
    chosen: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: AbsentHeader | None = None,
    name: str | None = None,
) -> Rows:
    """The rows of a CSV, TSV, JSON Lines, JSON, xlsx or Parquet file, which may be gzipped.

    Column names come back trimmed, in lower case and with underscores for spaces. `columns` maps
    each wanted name to its other usual names, which are renamed to it, and helps to tell the
    header from a title above it. `chosen` is the user's setting `columns`; `sheet`, `encoding`
    and `header` are the settings of those names. `name` is what messages call the file. A number
    comes back as text, and no text is retyped; a blank cell and a null are None.
    """
    name = name or shown_path(path)
    wanted = WantedColumns(columns or {}, chosen or {}, header)
    content = _read_bytes(path, name)
    if content.startswith(_ZIP):
        from evalsite.tabular.formats.workbook import read_workbook

        return wanted.apply(read_workbook(content, name, wanted, sheet))
    if sheet is not None:
        raise EvalsiteError(f"{name} is no Excel workbook, so it has no sheets. Remove `sheet`.")
    if content.startswith(_PARQUET):
        from evalsite.tabular.formats.parquet import read_parquet

        return wanted.apply(read_parquet(content, name))
    _check_is_text(content, name)
    text, encoding = decode(content, name, stated=encoding)
    del content
    text = _without_fence(text)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    is_json = suffix in _JSON_SUFFIXES or _JSON_START.match(text)
    rows = (read_json if is_json else read_delimited)(text, name, wanted)
    rows.reading.encoding = encoding
    return wanted.apply(rows)


def table_of(
    objects: Sequence[Mapping[str, Any]], columns: Mapping[str, Sequence[str]], name: str
) -> Rows:
    """Read rows written inline in evalsite.toml as if they came from a JSON file."""
    wanted = WantedColumns(columns, {})
    return wanted.apply(read_json(json.dumps(objects, default=str), name, wanted))


def read_text(path: Path) -> str:
    """A user's text file, in whatever encoding it was saved."""
    name = shown_path(path)
    content = _read_bytes(path, name)
    _check_is_text(content, name)
    return decode(content, name, "Save it as plain text in UTF-8.")[0]


def _check_is_text(content: bytes, name: str) -> None:
    for signature, description in _NOT_TEXT.items():
        if content.startswith(signature):
            raise EvalsiteError(f"{name} is {description}, not text. {SAVE_AS_TEXT}")


def _without_fence(text: str) -> str:
    """Strip the Markdown code fence from a table that was copied from a chat page."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def _read_bytes(path: Path, name: str) -> bytes:
    try:
        if path.is_dir():
            raise EvalsiteError(f"{name} is a folder. Name the table's file in it.")
        content = limits.read_within(path, name, limits.FILE_BYTES)
    except FileNotFoundError:
        slashes = ", with forward slashes" if "\\" in path.name else ""
        raise EvalsiteError(
            f"{name} does not exist. Create it, or correct the path{slashes}."
        ) from None
    except OSError as error:
        raise EvalsiteError(
            f"{name} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from None
    return _gunzip(content, name) if content.startswith(_GZIP) else content


def _gunzip(content: bytes, name: str) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            # Measured first, keeping nothing, since the size in its trailer proves nothing.
            while stream.read(limits.MEGABYTE):
                limits.check_unpacked_size(stream.tell(), name)
            size = stream.tell()
            stream.rewind()
            return stream.read(size)
    except (OSError, EOFError, zlib.error):
        raise EvalsiteError(
            f"{name} is a damaged or incomplete gzip file. Copy or compress it again."
        ) from None
