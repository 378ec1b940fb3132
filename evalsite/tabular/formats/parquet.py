"""Reading Parquet files within the size limits. Cell values take the same form as JSON's."""

import datetime
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

from evalsite.errors import EvalsiteError
from evalsite.tabular import limits
from evalsite.tabular.columns import plain_names
from evalsite.tabular.row import (
    DamagedCell,
    NumberText,
    PaddedObject,
    Rows,
    TableReading,
    TableRow,
    as_typed,
)

_CHARACTER_BYTES = 5  # more than UTF-8 takes
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_BINARY = DamagedCell("", "holds binary data, such as an image. Use a column of text.")


def read_parquet(content: bytes, name: str) -> Rows:
    try:
        return _read(content, name)
    except EvalsiteError:
        raise
    except Exception as error:  # pyarrow's Python layer lets through whatever a bad footer causes
        raise EvalsiteError(
            f"{name} is a damaged or incomplete Parquet file ({str(error)[:100].strip()}). "
            "Copy or write it again."
        ) from None


def _read(content: bytes, name: str) -> Rows:
    buffer = pa.py_buffer(content)
    metadata = pq.read_metadata(buffer)
    _check_chunks_open(buffer, metadata)
    groups = _measured_groups(content, metadata, name)
    written = [n for n in metadata.schema.to_arrow_schema().names if not _PANDAS_INDEX.fullmatch(n)]
    names = plain_names(written, name)
    rows = Rows(TableReading(name, "Parquet", columns=dict(zip(names, written, strict=True))))
    counter, number, unpacked = limits.SizeCounter(), 0, 0
    for batch in _batches(buffer, metadata, groups):
        columns = [batch.column(column) for column in written]
        unpacked += sum(map(_spelled_out_size, columns))
        limits.check_unpacked_size(unpacked, name)
        for values in zip(*map(_cells, columns), strict=True):
            number += 1
            place, cells = f"{name}, row {number}", dict(zip(names, values, strict=True))
            counter.add_row(cells, place)
            if values.count(None) < len(values):
                rows.append(TableRow(place, cells))
    return rows


def _check_chunks_open(buffer: Any, metadata: Any) -> None:
    """Raise if a column chunk is damaged, since reading its metadata would crash pyarrow."""
    reader = pq.ParquetFile(buffer, metadata=metadata, pre_buffer=True).reader
    # Reading zero rows is enough.
    next(reader.iter_batches(0, range(metadata.num_row_groups), use_threads=False), None)


class _RowGroup(NamedTuple):
    """How to read one row group without expanding its texts before they are measured."""

    shared: list[str]  # the columns that store a text once, however many rows have it
    batch_rows: int


def _measured_groups(content: bytes, metadata: Any, name: str) -> list[_RowGroup]:
    """Check the page headers against the limits, and plan how to read each row group."""
    limits.check_count(metadata.num_rows, limits.ROWS, "rows", name)
    groups, unpacked, values = [], 0, Counter[bool]()
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        shared, delta_bytes = set(), 0
        for column in range(metadata.num_columns):
            chunk, fixed_width = group.column(column), metadata.schema.column(column).length
            for page in _pages_of(content, chunk):
                unpacked += max(page.size, page.values * (fixed_width or 0))
                limits.check_unpacked_size(unpacked, name)
                values[page.is_dictionary] += max(page.values, 1)
                limits.check_count(values[page.is_dictionary], limits.CELLS, "cells", name)
                if page.size > max(page.values, 1) * _CHARACTER_BYTES * limits.CELL_CHARACTERS:
                    raise limits.too_long(f"{name}, column `{chunk.path_in_schema}`")
                if page.is_dictionary:
                    shared.add(chunk.path_in_schema)
                delta_bytes += page.size if page.is_delta else 0
        # Texts that are stored as changes to the one before have no compact form in memory.
        batch_rows = limits.UNPACKED_BYTES // 10 // delta_bytes if delta_bytes else limits.ROWS
        groups.append(_RowGroup(sorted(shared), max(1, batch_rows)))
    return groups


def _batches(buffer: Any, metadata: Any, groups: list[_RowGroup]) -> Iterator[Any]:
    for number, group in enumerate(groups):
        file = pq.ParquetFile(buffer, metadata=metadata, read_dictionary=group.shared)
        yield from file.iter_batches(group.batch_rows, row_groups=[number], use_threads=False)


def _spelled_out_size(array: Any) -> int:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _spelled_out_size(array.storage)
    if pa.types.is_dictionary(kind) and not pa.types.is_primitive(kind.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(kind):
        return sum(map(_spelled_out_size, array.flatten()))
    return _spelled_out_size(array.values) if pa.types.is_nested(kind) else int(array.nbytes)


def _cells(column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type):  # Python's times end at microseconds
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    kind = column.type
    return [_cell(value, kind) for value in column.to_pylist()]


def _cell(value: Any, kind: Any) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    kind = getattr(kind, "storage_type", kind)
    if isinstance(value, float) and pa.types.is_float32(kind):
        return _number(Decimal(str(np.float32(value))))  # 0.1, not 0.10000000149
    if isinstance(value, int | float | Decimal):
        return _number(value)
    if isinstance(value, dict):
        return PaddedObject({field.name: _cell(value[field.name], field.type) for field in kind})
    if pa.types.is_map(kind):
        return {str(key): _cell(item, kind.item_type) for key, item in value}
    if isinstance(value, list):
        return [_cell(item, kind.value_type) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return _BINARY
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.date) else str(value)


def _number(value: float | Decimal) -> NumberText | None:
    text = str(value) if isinstance(value, int) else as_typed(value)
    return None if text is None else NumberText(text)


# The numbers of fields and values are those of parquet.thrift, in Apache's parquet-format.
_TYPE, _UNPACKED_SIZE, _PACKED_SIZE = 1, 2, 3
_DICTIONARY_PAGE = 2
# By a page's type: the field that has its details, and their field that has its encoding.
_DETAILS = {0: (5, 2), _DICTIONARY_PAGE: (7, 2), 3: (8, 4)}
_VALUES = 1
_DELTA_BYTE_ARRAY = 7


class _ParquetPage(NamedTuple):
    """The size and encoding that a Parquet page's header declares."""

    size: int  # in bytes, unpacked
    values: int
    is_dictionary: bool
    is_delta: bool  # each text is stored as a change to the one before


def _pages_of(content: bytes, chunk: Any) -> Iterator[_ParquetPage]:
    """Yield a column chunk's page headers. pyarrow allocates by their sizes, not the footer's."""
    position, left = chunk.data_page_offset, chunk.num_values
    if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < position:
        position = chunk.dictionary_page_offset
    while left > 0:
        stream = TMemoryBuffer(content, position)  # nothing is decompressed
        header = _whole_numbers(TCompactProtocol(stream))
        field, encoding = _DETAILS.get(header[_TYPE], (0, 0))
        details = header.get(field, {})
        page = _ParquetPage(
            max(header[_UNPACKED_SIZE], header[_PACKED_SIZE]),
            details.get(_VALUES, 0),
            header[_TYPE] == _DICTIONARY_PAGE,
            details.get(encoding) == _DELTA_BYTE_ARRAY,
        )
        if min(header[_PACKED_SIZE], page.values) < 0:
            raise ValueError("a page has a negative size")
        yield page
        left -= 0 if page.is_dictionary else page.values
        position = stream.cstringio_buf.tell() + header[_PACKED_SIZE]


def _whole_numbers(protocol: Any) -> dict[int, Any]:
    """Read a Thrift struct's 32-bit integers and nested structs, by field number."""
    fields: dict[int, Any] = {}
    protocol.readStructBegin()
    while (field := protocol.readFieldBegin())[1] != TType.STOP:
        _, kind, number = field
        if kind == TType.I32:
            fields[number] = protocol.readI32()
        elif kind == TType.STRUCT:
            fields[number] = _whole_numbers(protocol)
        elif kind == TType.STRING:
            protocol.readBinary()  # `skip` would take it for UTF-8
        else:
            protocol.skip(kind)
        protocol.readFieldEnd()
    protocol.readStructEnd()
    return fields
