"""Files beyond the limits, and evalsite.toml as people save it."""

import gzip
import json
import re
import tracemalloc

import pyarrow as pa
import pytest

from evalsite.config.file import read_toml
from evalsite.errors import EvalsiteError
from evalsite.tabular import limits, read_table
from tests.support.needs import REPOSITORY
from tests.support.tables import (
    as_csv,
    as_jsonl,
    as_parquet,
    as_xlsx,
    rewritten,
    understated,
    with_shared_text,
)

HEADER = ["id", "reply"]
WRITERS = {"csv": as_csv, "json": as_jsonl, "xlsx": as_xlsx, "parquet": as_parquet}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "t")

    return read


def test_the_docs_state_each_limit():
    page = (REPOSITORY / "docs/reference/file-formats.md").read_text(encoding="utf-8")
    for name, limit in vars(limits).items():
        if name.isupper() and name != "MEGABYTE" and isinstance(limit, int):
            stated = f"{limit // limits.MEGABYTE} MB" if name.endswith("BYTES") else f"{limit:,}"
            assert f"| {stated} |" in page, name


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_a_reply_of_five_megabytes_passes(read, form):
    reply = "," * 5_100_000  # more than there may be cells
    content = WRITERS[form]([HEADER, ["1", reply]])
    assert read(content)[0].cells["reply"] == reply


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(
    ("name", "enough", "message"),
    [
        ("ROWS", 30, "limit of 29 rows"),
        ("COLUMNS", 2, "limit of 1 columns"),
        ("CELL_CHARACTERS", 100, "longer than the limit of 99 characters"),
    ],
)
def test_a_limit_is_exact(read, monkeypatch, form, name, enough, message):
    content = WRITERS[form]([HEADER, *([str(n), "x" * 100] for n in range(30))])
    monkeypatch.setattr(limits, name, enough)
    assert len(read(content)) == 30
    monkeypatch.setattr(limits, name, enough - 1)
    with pytest.raises(EvalsiteError, match=message):
        read(content)


def nested(depth):
    return json.loads('{"a":' * depth + '"x"' + "}" * depth)


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_nesting(read, form):
    assert read(WRITERS[form]([HEADER, ["1", nested(50)]]))[0].cells["reply"] == nested(50)
    with pytest.raises(EvalsiteError, match="nested more deeply than the limit of 50"):
        read(WRITERS[form]([HEADER, ["1", nested(51)]]))


def sheet_with(xml):
    return rewritten(as_xlsx([HEADER, ["1", "x"]]), "</sheetData>", f"{xml}</sheetData>")


def repeated_text(rows):
    indices = pa.array([0] * rows, pa.int32())
    return pa.DictionaryArray.from_arrays(indices, ["x" * 100_000])


SHARING_ROW = '<row><c t="s"><v>0</v></c></row>'
BOMBS = {
    "gzip": (lambda: gzip.compress(bytes(10**6)) * 30, "unpacks to more"),
    "workbook": (lambda: sheet_with(" " * 11_000_000), "unpacks to more"),
    "one endless row": (lambda: sheet_with(f"<row>{'<c/>' * 500_000}</row>"), "XML elements"),
    "a far row": (lambda: sheet_with('<row r="999999999"><c><v>1</v></c></row>'), "rows"),
    "one text in each cell": (
        lambda: with_shared_text(sheet_with(SHARING_ROW * 400), "x" * 30_000),
        "unpacks to more",
    ),
    "a far cell": (lambda: sheet_with('<row r="4000"><c><v>1</v></c></row>'), "row 4000.* cells"),
    "entities": (
        lambda: rewritten(sheet_with(""), "<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet'),
        "declares XML entities",
    ),
    "one text in each row": (
        lambda: as_parquet(pa.table({"a": repeated_text(1000)}), store_schema=False),
        "unpacks to more",
    ),
    "one text all over a list": (
        lambda: as_parquet(
            pa.table({"a": pa.ListArray.from_arrays([0, 1000], repeated_text(1000))}),
            store_schema=False,
        ),
        "unpacks to more",
    ),
    "parquet of nulls": (lambda: as_parquet(pa.table({"a": pa.nulls(400_000)})), "cells"),
    "commas": (lambda: "id,reply\n" + "," * 1_000_000, "cells"),
    "blank lines": (lambda: "id,reply\n" + "\n" * 1_000_000, "blank rows"),
    "empty lists": (lambda: '{"a": [' + "[]," * 500_000 + "0]}", "cells"),
}


@pytest.mark.parametrize("case", BOMBS)
def test_a_bomb_is_refused_before_it_is_built(read, monkeypatch, case):
    make, message = BOMBS[case]
    content = make()
    read(as_xlsx([HEADER])), read(as_parquet([HEADER, ["1", "x"]]))  # so that imports do not count
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10 * limits.MEGABYTE)
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 200_000)
    for name in ("CELLS", "BLANK_ROWS", "WORKBOOK_ELEMENTS"):
        monkeypatch.setattr(limits, name, 5_000)
    tracemalloc.start()
    try:
        with pytest.raises(EvalsiteError, match=message):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 12 * limits.MEGABYTE
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("column", "field", "options", "message"),
    [
        (["x" * 30_000_000], "total_uncompressed_size", {}, "unpacks to more"),
        (
            ["x" * 100_000] * 300,
            "total_uncompressed_size",
            {"use_dictionary": False, "data_page_version": "2.0", "write_batch_size": 10},
            "unpacks to more",
        ),
        (["x" * 5_000_000], "total_uncompressed_size", {}, "column `a`: a cell is longer"),
        ([[None] * 2_000_000], "num_values", {}, "cells"),
    ],
    ids=["one page", "many pages", "one cell", "one list"],
)
def test_a_parquet_footer_is_not_believed(read, monkeypatch, column, field, options, message):
    content = understated(pa.table({"a": column}), field, **options)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10 * limits.MEGABYTE)
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 200_000)
    monkeypatch.setattr(limits, "CELLS", 5_000)
    pool = pa.default_memory_pool()
    before = pool.total_bytes_allocated()
    with pytest.raises(EvalsiteError, match=message):
        read(content)
    assert pool.total_bytes_allocated() - before < limits.MEGABYTE


def test_a_file_beyond_its_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(EvalsiteError, match="larger than the limit of 500 MB"):
        read_table(tmp_path / "big")
    with pytest.raises(EvalsiteError, match="larger than the limit of 5 MB"):
        read_toml(tmp_path / "big")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        *((encoding, "开放模型榜") for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "gbk")),
        ("cp1252", "Modèles “évalués”"),
    ],
)
def test_the_configuration_is_read_however_it_was_saved(tmp_path, encoding, title, ending):
    text = f'[site]\ntitle = "{title}"\ndescription = """a\nb"""\n# file = "a\\new"\n'
    (tmp_path / "c").write_bytes(text.replace("\n", ending).encode(encoding))
    assert read_toml(tmp_path / "c") == {"site": {"title": title, "description": "a\nb"}}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("title = “Ours”", "line 2 .*curly quotes"),
        ('title = "Ours”', "line 2 .*curly quotes"),
        ('title\u00a0= "Ours"', "line 2 .*special space"),
        ('title ＝ "Ours"', "line 2 .*full-width"),
        ("```toml", "line 2 .*code fence"),
        ("closed = True", "line 2 .*lower case"),
        (r'file = "C:\Users\me\q.csv"', "line 2 .*forward slashes"),
        (r'file = "data\sums.csv"', "line 2 .*forward slashes"),
        (
            r'file = "data\test.csv"',
            re.escape(r"line 2: \t in double quotes") + ".*forward slashes",
        ),
        ("[site]", "line 2 .*repeats a key or a table"),
        ('title = """Ours', "Close each quote"),
        ("a = " + "[" * 5000, "nested more deeply"),
        ("a = " + "[" * 60 + "]" * 60, "nested more deeply"),
        ("a." * 5000 + "a = 1", "line 2: values are nested more deeply"),
        ("a = " + "1" * 5000, "not valid TOML"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_slip_in_the_configuration_is_named(tmp_path, line, message):
    (tmp_path / "c").write_text(f"[site]\n{line}\n", encoding="utf-8")
    with pytest.raises(EvalsiteError, match=message):
        read_toml(tmp_path / "c")
