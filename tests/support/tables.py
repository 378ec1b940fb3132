"""A table, given as its header and records, in the formats that people save."""

import csv
import io
import json
import struct
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook
from openpyxl.xml.constants import SHEET_MAIN_NS

from evalsite.benchmarks.kinds.own_settings import OwnEntry


def read_questions(path, kind, **keys):
    return OwnEntry(kind=kind, file=path.absolute(), **keys).read_questions(path.parent)


def as_csv(table, **dialect):
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n", **dialect).writerows(table)
    return stream.getvalue()


def as_objects(table):
    return [dict(zip(table[0], record, strict=True)) for record in table[1:]]


def as_jsonl(table):
    return "".join(json.dumps(cells, ensure_ascii=False) + "\n" for cells in as_objects(table))


def as_parquet(table, **options):
    stream = io.BytesIO()
    whole = table if isinstance(table, pa.Table) else pa.Table.from_pylist(as_objects(table))
    pq.write_table(whole, stream, **options)
    return stream.getvalue()


def understated(table, field, **options):
    """A Parquet file whose footer gives 1 for a figure of its only column chunk."""

    def as_thrift(number, length=0):  # a zigzag varint, padded to keep the footer's length
        number *= 2
        length = length or -(-number.bit_length() // 7)
        return bytes(number >> 7 * n & 127 | 128 * (n < length - 1) for n in range(length))

    def figure(content):
        return getattr(pq.read_metadata(pa.py_buffer(content)).row_group(0).column(0), field)

    content = as_parquet(table, compression="zstd", write_statistics=False, **options)
    start = len(content) - 8 - struct.unpack("<i", content[-8:-4])[0]
    true = as_thrift(figure(content))
    content = content[:start] + content[start:].replace(true, as_thrift(1, len(true)))
    assert figure(content) == 1
    return content


def as_xlsx(table=None, change=None, **sheets):
    """A cell may be a value with its number format. `change` gets the workbook before saving."""
    book = Workbook()
    book.remove(book.active)
    for title, records in (sheets or {"Sheet1": table}).items():
        sheet = book.create_sheet(title)
        for row, record in enumerate(records, 1):
            for column, given in enumerate(record, 1):
                value, shape = given if isinstance(given, tuple) else (given, "General")
                sheet.cell(row, column, value).number_format = shape
    if change:
        change(book)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def rewritten(workbook, old, new, part="xl/worksheets/sheet1.xml"):
    """With XML that openpyxl would not write."""
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as before,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as after,
    ):
        assert old.encode() in before.read(part)
        for name in before.namelist():
            content = before.read(name)
            after.writestr(
                name, content.replace(old.encode(), new.encode()) if name == part else content
            )
    return stream.getvalue()


def with_shared_text(workbook, text):
    """As Excel stores texts, where openpyxl writes them into the cells: `t="s"` 0 is this one."""
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    stream = io.BytesIO(rewritten(workbook, "</Types>", listed, "[Content_Types].xml"))
    with zipfile.ZipFile(stream, "a") as archive:
        texts = f'<sst xmlns="{SHEET_MAIN_NS}"><si><t>{text}</t></si></sst>'
        archive.writestr("xl/sharedStrings.xml", texts)
    return stream.getvalue()
