"""Workbooks and Parquet files, whose cells have types, and the settings `columns` and `sheet`."""

import datetime
import io
import json
import zipfile
from decimal import Decimal

import pyarrow as pa
import pytest

from evalsite.errors import EvalsiteError
from evalsite.tabular import read_table
from tests.support.tables import as_csv, as_parquet, as_xlsx, read_questions, rewritten

HEADER = ["question", "answer"]
WANTED = dict.fromkeys(HEADER, ())
MARCH_4 = datetime.datetime(2024, 3, 4)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(content):
        (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "t"

    return saved


def answers(file, **options):
    return [row.cells["answer"] for row in read_table(file, WANTED, **options)]


def holding(cell):
    return as_xlsx([HEADER, ["Q?", cell]])


def formula(attributes, value):
    return rewritten(
        holding("=6*7"), '"B2"><f>6*7</f><v></v>', f'"B2"{attributes}><f>6*7</f>{value}'
    )


def calculated(workbook):
    return rewritten(workbook, ' fullCalcOnLoad="1"', "", "xl/workbook.xml")


@pytest.mark.parametrize(
    ("cell", "read"),
    [
        (42.0, "42"),
        (0.1 + 0.2, "0.3"),
        (1.5e-7, "0.00000015"),
        (1e20, "100000000000000000000"),
        ((7, "000"), "007"),
        ((1234.5678, "#,##0.00"), "1234.5678"),
        ((0.853, "0%"), "85.3%"),
        ((85.3, '0.0"%"'), "85.3"),
        ((1 / 3, "# ?/?"), "1/3"),
        ((MARCH_4, "mm-dd-yy"), "2024-03-04"),
        (True, True),
        ("one_x000D_\ntwo", "one\ntwo"),
        (" ", None),
    ],
    ids=repr,
)
def test_a_workbooks_cell_is_read_as_it_was_typed(saved, cell, read):
    assert answers(saved(holding(cell))) == [read]


def test_a_formula_has_its_last_value(saved):
    assert answers(saved(formula("", "<v>42</v>"))) == ["42"]
    assert answers(saved(formula(' t="str"', "<v></v>"))) == [None]
    assert answers(saved(calculated(formula("", "<v>0</v>")))) == ["0"]


LOST = {
    "3/4 as a date": (lambda: holding((MARCH_4, "d-mmm")), "is a date or time.*3/4"),
    "3/4 as a Chinese date": (
        lambda: rewritten(holding((45355, "0")), 'numFmtId="1"', 'numFmtId="58"', "xl/styles.xml"),
        "is a date or time",
    ),
    "1:2 as a time": (lambda: holding((datetime.time(1, 2), "h:mm")), "is a date or time"),
    "error": (lambda: holding("#DIV/0!"), "shows the error #DIV/0!"),
    "no value": (lambda: holding("=6*7"), "is a formula that was never calculated"),
    "placeholder": (lambda: formula("", "<v>0</v>"), "is a formula that was never calculated"),
    "long id": (lambda: holding(123456789012345000), "has more than a spreadsheet's 15 digits"),
    "cut text": (lambda: holding("x" * 40_000), "was cut off"),
}


@pytest.mark.parametrize("case", LOST)
def test_a_lost_value_is_refused_only_where_it_is_used(saved, case):
    content, cause = LOST[case]
    file = saved(content())
    with pytest.raises(EvalsiteError, match=f"t, sheet Sheet1, row 2: `answer` {cause}"):
        answers(file)
    assert read_table(file, {"question": ()})[0].cells["question"] == "Q?"


def test_an_option_that_became_a_date_is_refused(saved):
    file = saved(as_xlsx([[*HEADER, "A", "B"], ["Q?", "A", (MARCH_4, "d-mmm"), "1"]]))
    with pytest.raises(EvalsiteError, match="row 2: the option is a date"):
        read_questions(file, "choice")


@pytest.mark.parametrize("declared", ["A1:A1", "A1:XFD1048576"])
def test_declared_dimensions_are_not_believed(saved, declared):
    workbook = rewritten(holding("x"), 'ref="A1:B2"', f'ref="{declared}"')
    assert answers(saved(workbook)) == ["x"]


def test_a_merged_category_belongs_to_each_of_its_rows(saved):
    table = [["category", *HEADER], ["sums", "a", 1, "a note"], [None, "b", 2], [None, "c", 3]]
    file = saved(as_xlsx(table, lambda book: book.active.merge_cells("A2:A3")))
    assert [q.category for q in read_questions(file, "number")] == ["sums", "sums", "all"]


def test_one_of_several_sheets_must_be_chosen(saved):
    sheets = {"Old": [HEADER, ["Q?", "old"]], "New": [HEADER, ["Q?", "new"]]}
    file = saved(as_xlsx(**sheets))
    with pytest.raises(EvalsiteError, match=r"several sheets.*'Old', 'New'.*sheet = "):
        answers(file)
    assert answers(file, sheet="new") == ["new"]
    with pytest.raises(EvalsiteError, match=r"no sheet 'Nev'. Did you mean 'New'"):
        answers(file, sheet="Nev")
    hidden = as_xlsx(change=lambda book: setattr(book["New"], "sheet_state", "hidden"), **sheets)
    assert answers(saved(hidden)) == ["old"]
    with pytest.raises(EvalsiteError, match="Remove `sheet`"):
        answers(saved(as_csv(sheets["Old"])), sheet="Old")
    assert read_table(saved(as_xlsx([]))) == []


def other_archive():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("questions.csv", "question,answer")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: holding("x")[:-40], "damaged or incomplete workbook"),
        (lambda: rewritten(holding("x"), "</row>", "</rows>"), "damaged or incomplete workbook"),
        (other_archive, "a zip archive or a document, not an Excel workbook"),
        (lambda: as_parquet([HEADER, ["Q?", "x"]])[:-9], "damaged or incomplete Parquet"),
        (lambda: as_parquet([HEADER, ["Q?", b"\x89PNG"]]), "row 1: `answer` holds binary data"),
    ],
)
def test_what_cannot_be_read_is_named(saved, content, message):
    with pytest.raises(EvalsiteError, match=message):
        answers(saved(content()))


@pytest.mark.parametrize(
    ("value", "kind", "read"),
    [
        (42.0, pa.float64(), "42"),
        (float("nan"), pa.float64(), None),
        ([0.1], pa.list_(pa.float32()), ["0.1"]),
        (2**62 + 1, pa.int64(), "4611686018427387905"),
        (Decimal("1.50"), pa.decimal128(5, 2), "1.5"),
        (None, pa.null(), None),
        (False, pa.bool_(), False),
        ("007", pa.large_string(), "007"),
        ("NA", pa.dictionary(pa.int8(), pa.string()), "NA"),
        ("中".encode(), pa.binary(), "中"),
        (MARCH_4, pa.timestamp("ns"), "2024-03-04"),
        ({"text": ["a", None], "n": 2}, None, {"text": ["a", None], "n": "2"}),
        ([("A", 1.0)], pa.map_(pa.string(), pa.float64()), {"A": "1"}),
        (["a", "b"], pa.list_(pa.string(), 2), ["a", "b"]),
    ],
    ids=str,
)
def test_parquet_cells_are_those_of_json(saved, value, kind, read):
    table = pa.table({"question": ["Q?"] * 3, "answer": pa.array([value] * 3, kind)})
    assert answers(saved(as_parquet(table, row_group_size=2))) == [read] * 3


NESTED = [
    ["Stem", "choices", "key", "answer", "label"],
    ["Red?", {"text": ["Sky", "Blood"], "label": ["A", "B"]}, "B", "not this", "colours"],
]
COLUMNS = {"question": "stem", "options": "choices.text", "answer": "key", "category": "label"}


@pytest.mark.parametrize(
    "content",
    [
        lambda: as_parquet(NESTED),
        lambda: json.dumps([dict(zip(*NESTED, strict=True))]),
        lambda: (
            "A title\n"
            + as_csv([NESTED[0], [json.dumps(c) if isinstance(c, dict) else c for c in NESTED[1]]])
        ),
        lambda: as_parquet(
            [NESTED[0], ["Red?", [{"text": "Sky"}, {"text": "Blood"}], *NESTED[1][2:]]]
        ),
    ],
    ids=["parquet", "json", "csv", "list of objects"],
)
def test_columns_beat_any_name_and_reach_into_values(saved, content):
    (found,) = read_questions(saved(content()), "choice", columns=COLUMNS)
    assert (found.text, found.options, found.reference, found.category) == (
        *("Red?", ("Sky", "Blood"), "B", "colours"),
    )


def test_a_missing_column_points_to_the_setting(saved):
    file = saved(as_parquet(NESTED))
    with pytest.raises(EvalsiteError, match=r"only `Stem`, .*columns = \{ question = "):
        read_questions(file, "exact")
    with pytest.raises(EvalsiteError, match=r"no `choices\.txt`, which `columns` names"):
        read_questions(file, "choice", columns=COLUMNS | {"options": "choices.txt"})


def test_options_may_be_counted_once_the_entry_says_from_where(saved):
    file = saved(as_csv([["question", "one", "two", "answer"], ["Q?", "1", "0", 1]]))
    columns = {"A": "one", "B": "two"}
    with pytest.raises(EvalsiteError, match="set `first_index`"):
        read_questions(file, "choice", columns=columns)
    keys = [read_questions(file, "choice", columns=columns, first_index=n)[0] for n in (0, 1)]
    assert [question.reference for question in keys] == ["B", "A"]
    file = saved(as_csv([["question", "A", "B", "answer"], ["Q?", "x", "y", 0]]))
    with pytest.raises(EvalsiteError, match="line 2: the answer 0 is none of the options 1 to 2"):
        read_questions(file, "choice", first_index=1)


def test_a_worked_solution_gives_its_result_and_a_canary_withholds(saved):
    file = saved(as_csv([[*HEADER, "Canary String"], ["Q?", "6 * 3 = 18\n#### 18", "no training"]]))
    (found,) = read_questions(file, "number")
    assert (found.reference, found.withheld) == ("18", True)


def test_a_workbook_of_questions_and_replies_is_scored(board):
    questions = [["No.", "Task", "Result"], [1, "6 * 7?", 42], [2, "7 / 2?", 3.5]]
    replies = [["No.", "What it said"], [1, 42], [2, "3"]]
    board.write("all.xlsx", as_xlsx(Questions=questions, Replies=replies))
    asked = {"id": "No.", "question": "Task", "answer": "Result"}
    replied = {"sheet": "Replies", "columns": {"id": "No.", "reply": "What it said"}}
    board.configure(
        models={"web": {"runner": "replay", "file": "all.xlsx", **replied}},
        benchmarks={
            "sums": {"kind": "number", "file": "all.xlsx", "sheet": "Questions", "columns": asked}
        },
    )
    board("run")
    assert [(answer["status"], answer["score"]) for answer in board.answers()] == [
        ("ok", 1),
        ("ok", 0),
    ]
