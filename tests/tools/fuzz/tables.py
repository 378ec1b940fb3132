"""The table reader in each format and encoding, and question files of each kind."""

import csv
import datetime
import gzip
import io
import json
import zipfile
from decimal import Decimal
from pathlib import Path
from string import ascii_uppercase
from tempfile import TemporaryDirectory

import pyarrow as pa

from evalsite.datasets.question_files import columns_of, questions_in
from evalsite.errors import EvalsiteError
from evalsite.grading.extraction import read_number
from evalsite.tabular import read_table
from tests.support.tables import as_csv, as_jsonl, as_parquet, as_xlsx
from tests.tools.fuzz.targets import FIELD, Target

_SCRATCH = TemporaryDirectory()
_KINDS = ("number", "choice", "code", "exact")
_TABLE = [
    ["id", "Question", "A", "B", "answer", "category"],
    ["1.0", 'Is "7" odd, 七?', "A. yes", "B. no", "A", "Maths"],
    ["2.0", "这道题的答案是多少？\n请回答。", "1,5", "2", "1,5", "maths"],
]
_TYPED = [
    ["question", "answer", "category"],
    ["a_x000D_", (0.25, "0%"), "c"],
    [True, (0.5, "# ?/?"), None],
    ["=1+1", (datetime.date(2020, 1, 2), "yyyy-mm-dd"), (7, "000")],
]
_WORKBOOK = as_xlsx(_TYPED, lambda book: book.active.merge_cells("C2:C3"))
with zipfile.ZipFile(io.BytesIO(_WORKBOOK)) as _archive:
    _PARTS = {name: _archive.read(name) for name in _archive.namelist()}
_NESTED = pa.table(
    {
        "question": pa.array(["a", "b"]).dictionary_encode(),
        "answer": pa.array([0.1, None], pa.float32()),
        "options": [["x", "y"], []],
        "more": [{"at": datetime.datetime(2020, 1, 2), "n": Decimal("1.5"), "raw": b"\xff"}, None],
        "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
    }
)


def _read(content, suffix="csv", kind="exact", **options):
    """The rows, or None after a clear error."""
    path = Path(_SCRATCH.name, f"table.{suffix}")
    path.write_bytes(content)
    try:
        rows = read_table(path, columns_of(kind), **options)
    except EvalsiteError as error:
        assert path.name in str(error)
        return None
    _check_storable([row.cells for row in rows])
    return rows


def _check_storable(value):
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()


def _questions(content, suffix, kinds=_KINDS):
    for kind in kinds:
        if (rows := _read(content, suffix, kind)) is None:
            return
        try:
            questions = questions_in([rows], kind, None)
        except EvalsiteError:
            continue
        assert len({question.id for question in questions}) == len(rows)
        for question in questions:
            _check_storable([question.text, question.reference, question.options])
            assert kind != "number" or read_number(question.reference) is not None
            assert (
                kind != "choice" or question.reference in ascii_uppercase[: len(question.options)]
            )


def delimited(text):
    _questions(text.encode(), "csv")


def json_rows(text):
    _questions(text.encode(), "jsonl")


def nested_column(text):
    _read(text.encode(), chosen={"answer": "more.0.text"})


def encoded(content):
    _read(content)


def round_trip(cell):
    """A cell comes back as it was written, in each text format and marked encoding."""
    if not cell.strip() or set(cell) & set("\r\ufeff"):
        return
    table = [["question", "answer"], [cell, "7"]]
    for content in (
        as_csv(table).encode("utf-8-sig"),
        as_csv(table, delimiter=";", quoting=csv.QUOTE_ALL).encode("utf-16"),
        as_jsonl(table).encode("utf-8-sig"),
    ):
        assert [row.cells for row in _read(content)] == [{"question": cell, "answer": "7"}]


def workbook_part(text):
    """A zip's checksums would stop nearly every change to its bytes short of the XML."""
    changed, _, xml = text.partition(FIELD)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in _PARTS.items():
            archive.writestr(name, xml if name == changed else content)
    _questions(stream.getvalue(), "xlsx", ["number"])


def parquet(content):
    _questions(content, "parquet", ["choice"])


_PLAIN = {"compression": "none", "write_statistics": False, "store_schema": False}
TARGETS = [
    Target(delimited, [
        "question,Correct Answer,distractor1,distractors\nq,a,b,['c']\n", "Is it?,a,b,c,d,B\n",
        "question,answer,note\n\"[{'role': 'user', 'content': 'q'}]\",1,000\nTotal,1\n",
        as_csv(_TABLE), "sep=;\nMy title\n\nproblem;gold\na;1.234,5\nb;€ 2e3\nc;1.234\n",
        "```csv\nquestion\toptions\tanswer\nq\t['a', 'b']\tb\n```",
        'question,options,answer,lang\nq,"{""A"": ""x"", ""B"": ""y""}",(B),zh-CN\n',
    ]),
    Target(json_rows, [
        as_jsonl(_TABLE), '// note\n[{"question": "\\ud83d", "answer": ["1.5"], "id": NaN,},]',
        '{"title": "t", "rows": [{"question": "q", "choices": ["1", "2"], "answer": 2}]}',
        '{"question": "q", "answer": "x\\n#### 1,5", "tests": ["  assert f()"]}',
    ]),
    Target(nested_column, ['question,more\nq,"[{""Text"": ""a""}]"\n']),
    Target(encoded, [
        *(as_csv(_TABLE).encode(name) for name in ("gbk", "utf-16", "utf-16-be", "utf-32")),
        "question,answer\r\ncafé,1\r\n".encode("cp1252"),
        gzip.compress(as_csv(_TABLE).encode(), mtime=0), _WORKBOOK,
    ]),
    Target(round_trip, ['a, "b"\nc;d']),
    Target(workbook_part, [
        f"{name}{FIELD}{_PARTS[name].decode()}"
        for name in ("xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/workbook.xml")
    ]),
    Target(parquet, [
        as_parquet(_TABLE, **_PLAIN), as_parquet(_NESTED, **_PLAIN), as_parquet(_NESTED),
    ]),
]  # fmt: skip

WORDS = [
    "question", "answer", "options", "tests", "id", "language", "category", "c", "sep=", "```",
    '""', "|", ";", ",,", "####", "1,5", "1.234", '{"', '":', "[[", "]]", "},", "null", "true",
    "NaN", "Infinity", "1e99", "\\ud800", "\\\\ud800", "\\u0000", "//", '["1,5"]', '"a":1,',
    "<row>", "</row>", "<c>", "<f/>", "<v>1e999</v>", 't="s"', 't="e"', 't="d"', 'r="XFD9"',
    's="2"', "&#10;", "[$", "?/?", "问题", "答案", "，", "％", "－", "\ufeff", "\u200b", "\u0301",
    "\ufdfa", "²", "\r", "\x1a", "\x00", "assert",
]  # fmt: skip
