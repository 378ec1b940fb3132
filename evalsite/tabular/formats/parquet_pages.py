"""The headers of a Parquet file's pages. pyarrow allocates by them, whatever the footer says."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

# The numbers of fields and values are those of parquet.thrift, in Apache's parquet-format.
_TYPE, _UNPACKED_SIZE, _PACKED_SIZE = 1, 2, 3
_DICTIONARY_PAGE = 2
# By a page's type: the field that has its details, and their field that has its encoding.
_DETAILS = {0: (5, 2), _DICTIONARY_PAGE: (7, 2), 3: (8, 4)}
_VALUES = 1
_DELTA_BYTE_ARRAY = 7


class Page(NamedTuple):
    size: int  # in bytes, unpacked
    values: int
    is_dictionary: bool
    is_delta: bool  # each text is stored as a change to the one before


def pages_of(content: bytes, chunk: Any) -> Iterator[Page]:
    """The pages that pyarrow reads for a column chunk. Nothing is unpacked."""
    position, left = chunk.data_page_offset, chunk.num_values
    if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < position:
        position = chunk.dictionary_page_offset
    while left > 0:
        stream = TMemoryBuffer(content, position)
        header = _whole_numbers(TCompactProtocol(stream))
        field, encoding = _DETAILS.get(header[_TYPE], (0, 0))
        details = header.get(field, {})
        page = Page(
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
    """A Thrift struct's 32-bit numbers and inner structs, by field."""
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
