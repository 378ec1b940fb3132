import csv
import json
import re

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.exchange.exporters.tables import TABLES
from evalsite.tabular.writer import save_table
from tests.support.api import adds, number_of
from tests.support.boards.export_board import copied, rough_board, varied_board
from tests.support.needs import REPOSITORY

KEY = "sk-proj-" + "Zq8mW3rT7vK1pL5nH9cB2xD6fG4jS0yU" * 2


@pytest.fixture
def varied(board, tmp_path_factory):
    return copied(varied_board(tmp_path_factory.getbasetemp()), board)


@pytest.fixture
def rough(board, tmp_path_factory):
    return copied(rough_board(tmp_path_factory.getbasetemp()), board)


def exported(board, *arguments):
    """The tables by name, and what was said of them."""
    said = board("export", "--format", "jsonl", *arguments).stderr
    files = {name: board.path / f"exports/jsonl/{name}.jsonl" for name in TABLES}
    return {
        name: [json.loads(line) for line in file.read_text().splitlines()]
        for name, file in files.items()
    }, said


def csv_rows(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def everything_in(folder):
    return "".join(file.read_text() for file in folder.rglob("*") if file.is_file())


def test_the_tables_hold_what_scores_and_answers_show(varied):
    tables, said = exported(varied, "--include-withheld")
    assert "Withheld" not in said
    assert (varied.path / "exports/jsonl/.gitignore").read_text() == "*\n"

    def place(row):
        return row["model"], row["benchmark"], row["id"], row["repeat"]

    shown = {place(row): row for row in varied.answers()}
    assert len(tables["answers"]) == len(shown) > 100
    for row in tables["answers"]:
        both = row.keys() & shown[place(row)].keys()
        assert len(both) > 20
        assert {key: row[key] for key in both} == {key: shown[place(row)][key] for key in both}
    assert {(r["status"], r["score"]) for r in tables["answers"] if not r["reply"]} == {
        ("pending", None)
    }

    scores = varied.scores()
    for row, result in zip(tables["scores"], scores, strict=True):
        flat = result | result["counts"] | result["usage"]
        assert {k: v for k, v in row.items() if k in flat} == {k: flat[k] for k in row if k in flat}
        assert row.keys() - flat.keys() == {"scale_low", "scale_high"}
    parts = {
        (r["model"], r["benchmark"], r["kind"], r["name"], r["value"]): r
        for r in tables["breakdowns"]
    }
    for result in scores:
        for kind, field in (("category", "categories"), ("metric", "metrics")):
            for name, score in result[field].items():
                row = parts[result["model"], result["benchmark"], kind, name, None]
                ends = result["intervals"][field].get(name, [None, None])
                assert [row["score"], row["low"], row["high"]] == [score, *ends]
    overall = {r["model"]: r["score"] for r in tables["summaries"] if r["level"] == "overall"}
    assert overall == {r["model"]: r["score"] for r in varied.scores("--level", "overall")}


def test_groups_and_tags_have_their_rows(rough):
    tables, _ = exported(rough, "-m", "slips")
    assert {(r["kind"], r["name"], r["value"]): r["score"] for r in tables["breakdowns"]} == {
        ("category", "easy", None): pytest.approx(500 / 6),
        ("category", "hard", None): 50,
        ("category", "odd", None): 50,
        ("group", "upper", None): 50,
        ("tag", "digits", "1"): pytest.approx(600 / 9),
        ("tag", "digits", "2"): 100,
    }
    assert {row["id"]: row["tags"] for row in tables["answers"]}["q10"] == {"digits": "2"}


def test_each_format_holds_the_same_typed_columns(varied):
    tables, _ = exported(varied)
    varied("export", "--format", "parquet")
    varied("export", "--format", "csv")
    arrow_types = {int: "int64", float: "double", bool: "bool"}
    for name, columns in TABLES.items():
        stored = pq.read_table(varied.path / f"exports/parquet/{name}.parquet")
        assert [(field.name, str(field.type)) for field in stored.schema] == [
            (column, arrow_types.get(kind, "string")) for column, kind in columns.items()
        ]
        spelled = csv_rows(varied.path / f"exports/csv/{name}.csv")
        for row, typed, cells in zip(tables[name], stored.to_pylist(), spelled, strict=True):
            assert list(row) == list(cells) == list(columns)
            for column, kind in columns.items():
                value, cell = row[column], cells[column]
                if value is None:
                    assert (typed[column], cell) == (None, "")
                elif kind is str:
                    assert value == typed[column] and cell in (value, f"'{value}")
                else:
                    assert isinstance(value, int | float if kind is float else kind)
                    nested = kind in (list, dict)
                    assert value == (json.loads(typed[column]) if nested else typed[column])
                    assert value == json.loads(cell)


@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from('=+-@\t\r\n",\u2028 '))))
def test_any_text_survives_each_format_and_starts_no_formula(tmp_path_factory, texts):
    folder = tmp_path_factory.getbasetemp()
    rows = [{"number": number, "text": text} for number, text in enumerate(texts)]
    for suffix in ("csv", "jsonl", "parquet"):
        save_table(folder / f"any.{suffix}", {"number": int, "text": str}, iter(rows))
    assert pq.read_table(folder / "any.parquet").to_pylist() == rows
    assert list(map(json.loads, (folder / "any.jsonl").read_text("utf-8").splitlines())) == rows
    for text, row in zip(texts, csv_rows(folder / "any.csv"), strict=True):
        assert row["text"] in (text, f"'{text}")
        assert not re.match(r"\s*([=+@]|-(?![0-9.]))", row["text"])


def test_the_docs_name_every_column():
    sections = (REPOSITORY / "docs/guides/exporting.md").read_text().split("\n### ")
    for name, columns in TABLES.items():
        (section,) = (each.split("\n## ")[0] for each in sections if each.startswith(f"`{name}`"))
        cells = " ".join(re.findall(r"^\| ([^|]+)\|", section, re.MULTILINE))
        assert re.findall(r"`(\w+)`", cells) == list(columns)


@pytest.mark.parametrize("file_format", ["jsonl", "eee"])
def test_what_the_site_keeps_back_is_withheld_and_its_scores_stay(varied, file_format):
    varied.query("UPDATE question SET withheld = 1 WHERE id = 'p1'")
    kept_back = [
        row
        for row in varied.answers()
        if row["benchmark"] in ("held-out", "hazards") or row["id"] == "p1"
    ]
    texts = {json.dumps(row["question"])[1:-1] for row in kept_back}
    texts |= {"en-1000", "problem-1000", "Answer: 1002", "Ignore it"}
    folder = varied.path / "exports" / file_format
    varied("export", "--format", file_format, "--include-withheld")
    assert {text for text in texts if text in everything_in(folder)} >= texts - {"Answer: 1002"}
    said = varied("export", "--format", file_format).stderr
    assert [text for text in texts if text in everything_in(folder)] == []
    assert "texts of 16 answers to held-out: it is a closed set" in said
    assert 'texts of 24 answers to hazards: it has transcripts = "examples"' in said
    assert "texts of 8 answers to tracing: their publisher" in said
    assert "--include-withheld" in said
    if file_format == "jsonl":
        rows = [row for row in exported(varied)[0]["answers"] if row["withheld"]]
        assert sorted(r["score"] for r in rows) == sorted(r["score"] for r in kept_back)
        for column in ("question", "reference", "reply", "extracted", "transcript"):
            assert {row[column] for row in rows} == {None}
        assert {row["id"] for row in rows if row["benchmark"] == "held-out"} == {*"1234"}


def test_a_closed_sets_errors_and_reasons_are_withheld(rough):
    config = rough.path / "evalsite.toml"
    config.write_text(config.read_text().replace('"kind"', '"closed" = true, "kind"'))
    tables, _ = exported(rough)
    assert {row["status"] for row in tables["answers"]} == {"ok", "model_error", "not_evaluable"}
    assert {row["error"] for row in tables["answers"]} == {None}
    rough("export", "--format", "eee")
    assert not re.search("Too easy|No such file|q7", everything_in(rough.path / "exports"))


def test_a_private_model_is_left_out_and_takes_no_rank(rough):
    tables, said = exported(rough)
    assert "unreleased" not in everything_in(rough.path / "exports")
    assert "Withheld 1 result that the site hides" in said
    assert {row["model"]: row["rank_worst"] for row in tables["scores"]} == {
        "slips": 2,
        "forfeits": 2,
        "stalls": None,
    }
    assert "are private" in rough("export", "--format", "csv", "-m", "unreleased", status=2).stderr
    tables, _ = exported(rough, "-m", "unreleased", "-b", "sums", "--include-withheld")
    assert [(row["model"], row["score"]) for row in tables["scores"]] == [("unreleased", 100)]
    assert ({row["model"] for row in tables["answers"]}, tables["summaries"]) == (
        {"unreleased"},
        [],
    )


def test_a_failure_has_no_score_and_names_no_path_or_address(rough):
    tables, _ = exported(rough, "--include-withheld")
    failed = {row["model"]: row for row in tables["answers"] if row["status"] == "model_error"}
    assert {model: (row["score"], row["counted_wrong"]) for model, row in failed.items()} == {
        "stalls": (None, False),
        "forfeits": (None, True),
    }
    assert "No such file [path removed] at [address removed]" in failed["stalls"]["error"]
    assert not re.search(r"/srv|127\.0\.0\.1", everything_in(rough.path / "exports"))


def test_replies_that_hold_a_secret_or_that_a_notice_removes_are_withheld(sums_board, board):
    replies = {
        1: f"The key is {KEY}.",
        2: f"I read {board.path}/sums.jsonl.",
        3: "=1+1",
        4: "Rude.",
    }
    sums_board(6, a=lambda call: f"{replies.get(number_of(call), '')}\n{adds(call)}")("run")
    with (board.path / "evalsite.toml").open("a") as config:
        config.write(
            '[[notices]]\ntext = "Removed."\nbenchmark = "sums"\nmodel = "a"\nquestions = ["q4"]\n'
            "remove_transcripts = true\n"
        )
    for flags, withheld in (((), {"q1", "q2", "q4"}), (["--include-withheld"], {"q1", "q2"})):
        said = board("export", "--format", "csv", *flags).stderr
        rows = {row["id"]: row for row in csv_rows(board.path / "exports/csv/answers.csv")}
        assert {id for id, row in rows.items() if not row["reply"]} == withheld
        assert all(row["question"] and row["score"] == "1.0" for row in rows.values())
        assert rows["q3"]["reply"].startswith("'=1+1")
        assert "shape of a key" in said and "local path" in said
        text = everything_in(board.path / "exports")
        assert KEY not in text + said and str(board.path) not in text


@pytest.mark.parametrize("file_format", ["parquet", "eee"])
def test_a_secret_that_cannot_be_left_out_stops_the_export_and_keeps_the_last(rough, file_format):
    def files():
        return {f: f.is_file() and f.read_bytes() for f in (rough.path / "exports").rglob("*")}

    rough("export", "--format", file_format)
    before = files()
    rough("export", "--format", file_format)
    assert files() == before
    rough.query(f"UPDATE question SET cluster = '{KEY}' WHERE id = 'q9'")
    assert "nothing was exported" in rough("export", "--format", file_format, status=1).stderr
    assert files() == before


def test_only_an_untouched_export_is_replaced(rough):
    def refusal(output):
        return rough("export", "--format", "csv", "-o", output, status=2).stderr

    rough("export", "--format", "eee", "-o", "out")
    rough("export", "--format", "csv", "-o", "out")
    assert {file.stem for file in (rough.path / "out").iterdir()} == {*TABLES, "evalsite-export"}
    for name, expected in (
        ("notes.txt", "not from an export"),
        (".git/HEAD", "not from an export"),
    ):
        file = rough.write(f"out/{name}", "mine")
        assert expected in refusal("out")
        assert file.read_text() == "mine"
        file.unlink()
    edited = rough.write("out/scores.csv", "mine")
    assert "was changed after its export" in refusal("out")
    assert edited.read_text() == "mine"
    assert "is a file" in refusal("results.db")
    assert "you are in" in refusal(".")


def test_wrong_options_are_refused(rough):
    for arguments, expected in (
        ([], "--format, --public or --submission"),
        (["--public", "--format", "csv"], "no option but -o"),
        (["--format", "csv", "-m", "slip"], "slips"),
        (["--format", "csv", "-b", "sum"], "sums"),
    ):
        assert expected in rough("export", *arguments, status=2).stderr
    assert not (rough.path / "exports").exists()


def test_a_reported_figure_comes_with_its_source_and_no_counts(rough):
    rough.write("paper.csv", "model,score\nother,71.5\n")
    rough("import", "paper.csv", "-b", "sums", "--source", "A paper")
    (row,) = exported(rough, "-m", "other")[0]["scores"]
    assert (row["score"], row["origin"], row["source"]) == (71.5, "reported", "A paper")
    assert row["graded"] is row["rank_best"] is None
    assert "Left out 1 reported figure" in rough("export", "--format", "eee").stderr
