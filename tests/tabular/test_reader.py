import csv
import gzip
import io
import json
import random
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.errors import EvalsiteError
from evalsite.tabular import read_table, write_csv

COLUMNS = {"id": (), "reply": ("response", "output"), "finish_reason": ()}
HEADER = ["id", "reply", "finish_reason"]
RECORDS = [
    ["007", 'Café; "Größe", or\n\nnot, say, a, b', "stop"],
    ["NA", "None", None],
    ["3/4", "1,5", "length"],
]
CELLS = [dict(zip(HEADER, record, strict=True)) for record in RECORDS]


def as_csv(records=RECORDS, header=HEADER, **dialect):
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n", **dialect).writerows([header, *records])
    return stream.getvalue()


CSV = as_csv()
SEMICOLONS = as_csv(delimiter=";")
JSONL = "".join(json.dumps(cells, ensure_ascii=False) + "\n" for cells in CELLS)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, name="t.csv", columns=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, columns)

    return read


def cells_of(rows):
    return [row.cells for row in rows]


SAVED_FORMS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "two marks": lambda text: "\ufeff\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "utf-16 big-endian unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "cr cr lf": lambda text: text.replace("\n", "\r\r\n"),
    "no last line end": lambda text: text.rstrip("\n"),
    "blank lines around": lambda text: f"\n \n{text}\n\n",
    "ctrl-z": lambda text: text + "\x1a",
    "code fence": lambda text: f"```text\n{text}```\n",
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize(
    ("name", "text"), [("t.csv", CSV), ("t.jsonl", JSONL)], ids=["csv", "json"]
)
def test_how_a_file_was_saved_changes_nothing(read, name, text, form):
    assert cells_of(read(SAVED_FORMS[form](text), name)) == CELLS


CSV_FORMS = {
    "semicolons": SEMICOLONS,
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\n" + SEMICOLONS,
    "sep line of another character": "sep=^\n" + as_csv(delimiter="^"),
    "title": "Replies of March\n" + CSV,
    "padded title": "Replies of March,,\n,,\n" + CSV,
    "title with a comma": "Replies, March\n\n" + CSV,
    "title with a comma over semicolons": "Replies, March\n" + SEMICOLONS,
    "title with a quote": '"Replies\n' + CSV,
    "comment": "# exported\n" + CSV,
    "blank rows": as_csv([[], RECORDS[0], ["", " ", ""], *RECORDS[1:]]),
    "header as typed": as_csv(header=[" ID", "Reply ", "Finish\u00a0 Reason"]),
    "padding columns": as_csv([[*r, "", ""] for r in RECORDS], [*HEADER, "", ""]),
    "separator after each row": as_csv([[*r, ""] for r in RECORDS]),
    "row numbers": as_csv([[n, *r] for n, r in enumerate(RECORDS)], ["", *HEADER]),
    "short row": CSV.replace("None,\n", "None\n"),
    "joined files": as_csv(RECORDS[:1]) + "\ufeff" + as_csv(RECORDS[1:]),
    "spaces after commas": CSV.replace("id,reply,", "id, reply, ").replace('7,"', '7, "'),
}


@pytest.mark.parametrize("columns", [None, COLUMNS], ids=["unaided", "with names"])
@pytest.mark.parametrize("form", CSV_FORMS)
def test_spreadsheet_layouts(read, form, columns):
    assert cells_of(read(CSV_FORMS[form], columns=columns)) == CELLS


@pytest.mark.parametrize("above", ["Model,Kimi\nDate,March\n", "Question,Result,\n", "Reply\n"])
def test_wanted_names_find_the_header_under_rows_that_look_like_one(read, above):
    assert cells_of(read(above + CSV, columns=COLUMNS)) == CELLS


JSON_FORMS = {
    "array": json.dumps(CELLS),
    "indented array": json.dumps(CELLS, indent=2),
    "indented objects": "\n".join(json.dumps(cells, indent=2) for cells in CELLS),
    "commas between lines": JSONL.replace("}\n", "},\n"),
    "trailing commas": JSONL.replace("}\n", ",}\n"),
    "comments": "// exported\n" + JSONL + "# end\n",
    "NaN": JSONL.replace("null", "NaN"),
    "keys as typed": JSONL.replace('"id"', '" ID"').replace("finish_reason", "Finish Reason"),
    "camel case": JSONL.replace("finish_reason", "finishReason"),
    "another name": JSONL.replace('"reply"', '"Response"'),
    "wrapped": json.dumps({"id": "march", "replies": CELLS}),
    "empty object": "{}\n" + JSONL,
}


@pytest.mark.parametrize("form", JSON_FORMS)
def test_json_layouts(read, form):
    assert cells_of(read(JSON_FORMS[form], "t.json", COLUMNS)) == CELLS


def test_json_is_known_by_its_content(read):
    assert cells_of(read(JSONL, "t.txt")) == CELLS


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ("1.50", "1.50"),
        ("12345678901234567890123", "12345678901234567890123"),
        ("1E3", "1E3"),
        ("[1, 2.0]", ["1", "2.0"]),
        ("true", True),
        ("null", None),
        ('""', ""),
        ('"a\u2028b\x85c"', "a\u2028b\x85c"),
        (r'"cut \ud83d"', "cut \ufffd"),
        (r'[{"a": "\uDE00"}]', [{"a": "\ufffd"}]),
        (r'"\ud83d\ude00"', "😀"),
        (r'"[1, ] \" {2,} // #"', '[1, ] " {2,} // #'),
    ],
)
def test_json_values(read, written, cell):
    assert cells_of(read(f'{{"id": 1, "reply": {written}}}\n', "t.jsonl")) == [
        {"id": "1", "reply": cell}
    ]


@pytest.mark.parametrize(
    "text", ["x" * 300_000, "    indented", "a\u2028b\x0cc", "```\ncode\n```"], ids=len
)
def test_csv_cells_are_kept_whole(read, text):
    assert read(as_csv([["1", text, "stop"]]))[0].cells["reply"] == text


def test_a_single_column(read):
    assert cells_of(read("reply\n  one\ntwo\n")) == [{"reply": "  one"}, {"reply": "two"}]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_an_empty_file_has_no_rows(read, name):
    assert read("", name) == read("\n\n", name) == []


@pytest.mark.parametrize(
    ("name", "text", "places"),
    [
        ("t.csv", "sep=,\nTitle\n\n" + CSV, ["line 5", "line 8", "line 9"]),
        ("t.jsonl", "// note\n\n" + JSONL, ["line 3", "line 4", "line 5"]),
        ("t.json", json.dumps(CELLS, indent=1), ["line 2", "line 7", "line 12"]),
        ("t.json", json.dumps(CELLS), ["item 1", "item 2", "item 3"]),
    ],
)
def test_places_are_those_of_an_editor(read, name, text, places):
    assert [row.place for row in read(text, name)] == [f"{name}, {place}" for place in places]


def test_a_wanted_name_beats_its_other_names_in_every_row(read):
    rows = read('{"reply": "a", "output": "b"}\n{"output": "c"}\n', "t.jsonl", COLUMNS)
    assert cells_of(rows) == [{"reply": "a", "output": "b"}, {"output": "c"}]


def workbook():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return stream.getvalue()


REFUSED = {
    "workbook": ("t.csv", workbook(), "t.csv is a damaged or incomplete workbook"),
    "binary": ("t.csv", random.Random(0).randbytes(4000), "t.csv is a binary file"),
    "mostly zeros": ("t.csv", b"\x7fELF" + b"\1\0\0\0\n\0\0\0" * 50, "t.csv is a binary file"),
    "cut gzip": ("t.csv.gz", gzip.compress(CSV.encode())[:-9], "incomplete gzip"),
    "open quote": ("t.csv", 'id,reply\n1,a\n2,"b\n3,c\n', "t.csv, line 3: a quote is not closed"),
    "open quote, then others": (
        "t.csv",
        'id,reply\n1,"a\n2,"b"\n',
        "line 2: a quote is not closed",
    ),
    "quote in a cell": ("t.csv", 'id,reply\n1,"Emma" is it\n', "line 2: text follows a closing"),
    "extra cell": ("t.csv", "id,reply\n1,a\n2,b,c\n", "line 3: 3 cells.* 2 columns.*in quotes"),
    "extra cell in padding": ("t.csv", "id,reply,\n1,b,c\n", "line 2: 3 cells"),
    "column twice": (
        "t.csv",
        "id,Reply,reply \n1,a,b\n",
        "line 1: the column `reply` appears twice",
    ),
    "two other names": ("t.csv", "id,response,output\n1,a,b\n", "both `response` and `output`"),
    "torn line": (
        "t.jsonl",
        '{"id": 1}\n{"id": 2, "re\n{"id": 3}\n',
        "line 2: this row is cut off",
    ),
    "torn last line": ("t.jsonl", '{"id": 1}\n{"id": 2,', "line 2: this row is cut off"),
    "open array": ("t.json", '[\n{"id": 1},\n', "line 2: the list has no closing"),
    "key twice": ("t.jsonl", '{"id": 1, "id": 2}', "line 1: `id` appears twice"),
    "key twice by case": ("t.jsonl", '{"id": 1, "ID": 2}', "line 1: the column `id` appears twice"),
    "no object": ("t.jsonl", '{"id": 1}\n"text"\n', "line 2: this is not a JSON object"),
    "deep": ("t.jsonl", '{"id": ' + "[" * 100_000, "line 1: values are nested more deeply"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_broken_file_is_refused_with_place_and_cause(read, case):
    name, content, message = REFUSED[case]
    with pytest.raises(EvalsiteError, match=message):
        read(content, name, COLUMNS)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(EvalsiteError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(EvalsiteError, match=r"gone\.csv does not exist"):
        read_table(tmp_path / "gone.csv")


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (None, ""),
        (float("nan"), ""),
        (True, "true"),
        (False, "false"),
        (0, "0"),
        (-1.5e-7, "-1.5e-07"),
        ("-12.5", "-12.5"),
        ("a = b", "a = b"),
        (["甲", 1], '["甲", 1]'),
        *(
            (formula, f"'{formula}")
            for formula in ("=1+1", "+1", "-1+2", "@SUM(A1)", "\tx", "\rx", " =1", "＝1", "-1\n=2")
        ),
    ],
)
def test_written_cells(value, written):
    stream = io.StringIO(newline="")
    write_csv(stream, ["=name", "absent"], [{"=name": value, "unlisted": 1}])
    stream.seek(0)
    assert list(csv.reader(stream)) == [["'=name", "absent"], [written, ""]]


TEXTS = st.text(st.sampled_from("a0 ,;\t|\n\"'\\#{]é中😀\u2028"), max_size=12).map("x{}".format)
TABLES = st.lists(st.fixed_dictionaries(dict.fromkeys(HEADER, TEXTS)), min_size=1, max_size=5)


@given(table=TABLES, encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_what_is_written_is_read_back(tmp_path_factory, table, encoding):
    file = tmp_path_factory.getbasetemp() / "round-trip"
    stream = io.StringIO(newline="")
    write_csv(stream, HEADER, table)
    records = [[cells[name] for name in HEADER] for cells in table]
    for text in (
        stream.getvalue(),
        as_csv(records, delimiter=";"),
        as_csv(records, delimiter="\t"),
        json.dumps(table),
        "\n".join(json.dumps(cells, ensure_ascii=False) for cells in table),
    ):
        file.write_bytes(text.encode(encoding))
        assert cells_of(read_table(file)) == cells_of(read_table(file, COLUMNS)) == table


@given(pieces=st.lists(st.sampled_from([*b'a,;"\n\r\0{}[]:\\\xff\xfe\xe9 ']), max_size=30))
def test_any_bytes_give_rows_or_a_clear_error(tmp_path_factory, pieces):
    for name in ("any.csv", "any.json"):
        file = tmp_path_factory.getbasetemp() / name
        file.write_bytes(bytes(pieces))
        try:
            assert all(name in row.place for row in read_table(file))
        except EvalsiteError as error:
            assert name in str(error)
