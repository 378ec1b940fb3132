"""However a file was saved, each of the table reader's four users gets the same from it."""

import asyncio
import csv
import gzip
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.audit.human_grades import read_sheet
from evalsite.board.reported.figures import Citation, read_figures
from evalsite.config.loading import load_config
from evalsite.tabular import read_table
from runners import Request, Workspace
from runners.replay import ReplayRunner, ReplaySettings
from tests.support.api import ScriptedApi
from tests.support.cli import BoardFolder
from tests.support.tables import as_csv, as_jsonl, as_objects, as_parquet, as_xlsx, read_questions

OTHER_NAMES = {
    "english": {"question": "input", "answer": "target", "reply": "response", "grade": "rating"},
    "more english": {"question": "problem", "reply": "output", "model": "Model name"},
    "chinese": {
        "question": "问题",
        "answer": "答案",
        "id": "编号",
        "reply": "回复",
        "grade": "评分",
        "model": "模型",
        "score": "得分",
    },
}


def headed(table, rename):
    return [[rename(name) for name in table[0]], *table[1:]]


def numbers_as(table, write):
    return [[write(cell) if isinstance(cell, int | float) else cell for cell in r] for r in table]


def as_text(table):
    return numbers_as(table, str)


def with_note(table, note):
    """A column that nobody reads, with letters that make the encoding matter."""
    return [[*table[0], "remark"], *([*record, note] for record in table[1:])]


FORMS = {
    "csv": as_csv,
    "tsv": lambda t: as_csv(t, delimiter="\t"),
    "json": lambda t: json.dumps(as_objects(t), indent=2),
    "json lines": as_jsonl,
    "xlsx": as_xlsx,
    "xlsx of text": lambda t: as_xlsx(as_text(t)),
    "xlsx with title, margin and blank rows": lambda t: as_xlsx(
        [["March"], [], *([None, *r] for r in t[:2]), [], *([None, *r] for r in t[2:])]
    ),
    "xlsx beside notes": lambda t: as_xlsx(Notes=[["Read", "me"], ["first", "please"]], Data=t),
    "parquet": as_parquet,
    "parquet of floats": lambda t: as_parquet(numbers_as(t, float)),
    "gzip": lambda t: gzip.compress(as_jsonl(t).encode()),
    "byte-order mark": lambda t: as_csv(t).encode("utf-8-sig"),
    "utf-16": lambda t: as_csv(t, delimiter="\t").encode("utf-16"),
    "gbk": lambda t: as_csv(with_note(t, "已经核对")).encode("gbk"),
    "windows-1252": lambda t: as_csv(with_note(t, "geprüft – “gut”")).encode("cp1252"),
    "crlf": lambda t: as_csv(t).replace("\n", "\r\n"),
    "cr": lambda t: as_csv(t).replace("\n", "\r"),
    "semicolons": lambda t: as_csv(t, delimiter=";"),
    "sep line": lambda t: "sep=;\n" + as_csv(t, delimiter=";"),
    "title": lambda t: "Our table, March\n\n" + as_csv(t),
    "blank rows": lambda t: as_csv([*t[:2], [], [""] * len(t[0]), *t[2:], []]),
    "upper case": lambda t: as_csv(headed(t, str.upper)),
    "spaces": lambda t: as_csv(headed(t, " {} ".format)),
    "decimal commas": lambda t: as_csv(
        numbers_as(t, lambda n: str(n).replace(".", ",")), delimiter=";"
    ),
    "42.0": lambda t: as_csv(numbers_as(t, float)),
    **{
        f"{language} names": lambda t, names=names: as_csv(headed(t, lambda n: names.get(n, n)))
        for language, names in OTHER_NAMES.items()
    },
}
TEXTS = ["007", "NA", "None", "3/4", "Café"]


@pytest.fixture(params=FORMS)
def save(request, tmp_path):
    """Under a name that tells nothing of the form."""

    def save(table):
        content = FORMS[request.param](table)
        (tmp_path / "table").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return tmp_path / "table"

    return save


def test_questions(save):
    numbers = [["id", "question", "answer"], [1, "Six sevens?", 42], [2, "Half of 7?", 3.5]]
    found = read_questions(save(numbers), "number")
    assert [[q.id, q.text, q.reference] for q in found] == as_text(numbers[1:])
    texts = [["id", "question", "answer"], *([text, "Which?", text] for text in TEXTS)]
    assert [[q.id, q.text, q.reference] for q in read_questions(save(texts), "exact")] == texts[1:]


def test_replies(save, tmp_path):
    file = save([["id", "reply"], *([number, text] for number, text in enumerate(TEXTS))])
    runner = ReplayRunner(
        "web", ReplaySettings(file=file), Workspace(tmp_path, tmp_path, read_table)
    )

    async def replies():
        asked = (Request([], {}, benchmark="b", question_id=str(n)) for n in range(len(TEXTS)))
        return [(await runner.ask(request)).text for request in asked]

    assert asyncio.run(replies()) == TEXTS


def test_reported_scores(save):
    scores = dict(zip(TEXTS, [90.5, 80, 70.25, 42, 7], strict=True))
    file = save([["model", "score"], *map(list, scores.items())])
    (table,) = read_figures(file, Citation(benchmark="theirs", source="a paper"))
    assert {result.model: result.score for result in table.results} == scores


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    """A board whose judge gave each of four answers 8, and the ids of its sheet."""
    board, api = BoardFolder(tmp_path_factory.mktemp("rated") / "board"), ScriptedApi()
    api.models = {"a": lambda call: "Words.", "judge": lambda call: "{'Overall score': 8}"}
    board.write_rows("q.jsonl", [{"question": f"Essay {n}", "answer": "Good."} for n in range(4)])
    board.configure(
        models={name: api.entry(evaluate=name == "a") for name in api.models},
        judge={"model": "judge"},
        benchmarks={"q": {"kind": "rubric", "file": "q.jsonl"}},
    )
    try:
        board("run")
    finally:
        api.close()
    board("audit", "sample", "sheet.csv", "-b", "q")
    with (board.path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return load_config(board.path), [row["id"] for row in csv.DictReader(file)]


def test_peoples_grades(save, rated, request):
    config, ids = rated
    file = save([["id", "grade"], *map(list, zip(ids, [8, 8, 7.2, 2], strict=True))])
    found = read_sheet(config, file, re.sub(r"\W", " ", request.node.name))
    assert (found.answers, found.agreement, found.within_one) == (4, 50, 75)


def test_what_programs_leave_in_grades_and_names(rated, tmp_path):
    config, ids = rated
    (file := tmp_path / "t").write_text(f"id,grade\n{ids[0]},8.00E+00\n")
    assert read_sheet(config, file, "a program").agreement == 100
    others = "".join(f"Model {n},40\n" for n in range(40))  # else it passes for a binary file
    file.write_text(f"model,score\n\x1b[32mAlpha\x1b[0m\0,50\n{others}")
    (table,) = read_figures(file, Citation(benchmark="theirs", source="a terminal"))
    assert table.results[0].model == "Alpha"


HEADER = ["id", "reply", "finish_reason"]
CELLS = st.one_of(
    st.text(st.sampled_from("a0 ,;\t|\n\"'\\#{]<&_é中😀"), max_size=12).filter(str.strip),
    st.sampled_from([*TEXTS, "1e5", "42.0", "1,5", "true", "null", "NaN", "2024-03-04", "_x0041_"]),
    st.none(),
)
RECORDS = st.tuples(st.from_regex(r"q[0-9]{1,3}", fullmatch=True), CELLS, CELLS).map(list)
FORMATS = ["csv", "tsv", "json", "json lines", "xlsx", "parquet", "gzip", "utf-16", "sep line"]


@settings(max_examples=30)
@given(records=st.lists(RECORDS, min_size=1, max_size=6), order=st.permutations(FORMATS))
def test_a_table_survives_a_trip_through_every_format(tmp_path_factory, records, order):
    file, table = tmp_path_factory.getbasetemp() / "trip", [HEADER, *records]
    for form in order:
        content = FORMS[form](table)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        rows = read_table(file, dict.fromkeys(HEADER, ()))
        table = [list(rows[0].cells), *(list(row.cells.values()) for row in rows)]
        assert table == [HEADER, *records], form


@settings(max_examples=20)
@given(numbers=st.lists(st.decimals(-(10**9), 10**9, places=4), min_size=1, max_size=8))
def test_a_typed_number_is_read_as_it_was_written(tmp_path_factory, numbers):
    file = tmp_path_factory.getbasetemp() / "numbers"
    table = [["question", "answer"], *(["How much?", float(number)] for number in numbers)]
    for content in (as_xlsx(table), as_parquet(table)):
        file.write_bytes(content)
        found = [question.reference for question in read_questions(file, "number")]
        assert found == [f"{number.normalize():zf}" for number in numbers]
