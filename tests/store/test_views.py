import json
import re
import sqlite3
from contextlib import closing

import pytest

from evalsite.store.schema.views import VIEWS
from tests.support.api import adds, error, number_of
from tests.support.boards.export_board import copied, rough_board, varied_board
from tests.support.cli import BoardFolder
from tests.support.needs import REPOSITORY

DOCS = REPOSITORY / "docs/reference/database.md"
SHARED_COLUMNS = [
    *("category", "status", "score", "label", "question", "reference", "reply", "extracted"),
    *("rule", "reasons", "error", "finish_reason", "prompt_tokens", "completion_tokens"),
]


def rows(board, sql):
    address = f"{(board.path / 'results.db').as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        return list(map(dict, connection.execute(sql)))


def assert_agrees_with_the_commands(board):
    def comparable(row, transcript):
        place = row["model"], row["benchmark"], row["id"], row["repeat"]
        turns = [(turn["role"], turn["content"]) for turn in transcript]
        return place, {column: row[column] for column in SHARED_COLUMNS} | {"transcript": turns}

    viewed = rows(board, "SELECT * FROM answers WHERE latest")
    shown = board.answers()
    assert len(viewed) == len(shown) > 0
    assert dict(comparable(row, json.loads(row["transcript"])) for row in viewed) == dict(
        comparable(row, row["transcript"]) for row in shown
    )
    results = {
        (r["model"], r["benchmark"]): r for r in rows(board, "SELECT * FROM results WHERE latest")
    }
    for result in board.scores():
        row = results.pop((result["model"], result["benchmark"]))
        if not result["counted_wrong"]:
            assert {name: row[name] for name in result["counts"]} == result["counts"]
            assert (row["complete"], row["protocol"]) == (result["complete"], result["protocol"])
    assert not results


@pytest.fixture
def varied(board, tmp_path_factory):
    return copied(varied_board(tmp_path_factory.getbasetemp()), board)


@pytest.fixture
def rough(board, tmp_path_factory):
    return copied(rough_board(tmp_path_factory.getbasetemp()), board)


def test_the_views_agree_with_the_commands_on_run_and_imported_results(varied, tmp_path):
    assert_agrees_with_the_commands(varied)
    varied("export", "--format", "eee", "--include-withheld")
    other = BoardFolder(tmp_path / "other")
    other.configure(site={})
    other("import", varied.path / "exports/eee")
    assert_agrees_with_the_commands(other)


def test_a_failure_has_no_score_and_the_mean_is_a_plain_one(rough):
    assert_agrees_with_the_commands(rough)
    found = rough.query(
        "SELECT model, mean, complete, graded FROM results WHERE model != 'unreleased'"
    )
    assert sorted(found) == [
        ("forfeits", 6 / 9, 0, 9),
        ("slips", 0.7, 1, 10),
        ("stalls", 6 / 9, 0, 9),
    ]
    assert rough.score("-m", "slips")["score"] == pytest.approx(100 * (5 / 6 + 3 * 0.5) / 4)
    assert (
        rough.query("SELECT id, not_evaluable FROM questions WHERE not_evaluable != ''")[0][0]
        == "q7"
    )


def test_the_earliest_graded_answer_counts_with_its_own_graders_earliest_grade(rough):
    def add(table, where, **changes):
        columns = [row[1] for row in rough.query(f"PRAGMA table_info({table})")]
        values = ", ".join(changes.get(column, f'"{column}"') for column in columns)
        rough.query(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {where}")

    originals = "length(hash) = 32"
    add("answer", originals, hash="hash || 'ungraded'", replied_at="'2000'", prompt_tokens="1")
    add("answer", originals, hash="hash || 'later'", replied_at="'2999'", prompt_tokens="2")
    add("grade", originals, hash="hash || 'a'", answer="answer || 'later'", score="0.25")
    add("grade", originals, hash="hash || 'b'", created_at="'2999'", score="0.5")
    add("grade", originals, hash="hash || 'c'", created_at="'2000'", grader="'other'", score="0.75")
    found = rough.query("SELECT DISTINCT score, prompt_tokens FROM answers WHERE status = 'ok'")
    assert sorted(found) == [(0, 11), (1, 11)]
    assert_agrees_with_the_commands(rough)


def test_resumed_runs_are_one_result_and_a_trial_is_another(sums_board, api):
    board = sums_board(6, a=lambda call: error(400) if number_of(call) < 2 else adds(call))
    board("run", status=1)
    api.models["a"] = lambda call: error(400, "Again.") if number_of(call) == 0 else adds(call)
    board("run", status=1)
    assert_agrees_with_the_commands(board)
    assert "Again." in board.query("SELECT error FROM answers WHERE id = 'q0'")[0][0]
    api.models["a"] = adds
    board("run")
    board("run", "--limit", 2)
    assert board.query("SELECT question_limit FROM runs ORDER BY started_at") == [(None,)] * 3 + [
        (2,)
    ]
    assert board.query("SELECT questions, complete, latest FROM results ORDER BY 1") == [
        (2, 1, 0),
        (6, 1, 1),
    ]
    assert_agrees_with_the_commands(board)


@pytest.mark.parametrize("view", ["answers", "results"])
@pytest.mark.parametrize("column", ["model", "benchmark"])
def test_a_filter_spares_the_work_for_other_results(varied, view, column):
    def steps(sql):
        counted = []
        with closing(sqlite3.connect(varied.path / "results.db")) as connection:
            connection.set_progress_handler(lambda: counted.append(1), 10)
            connection.execute(sql).fetchall()
        return len(counted)

    ((value,),) = varied.query(f"SELECT min({column}) FROM runs")
    whole, nothing = (steps(f"SELECT * FROM {view}{w}") for w in ("", f" WHERE {column} = 'none'"))
    part = steps(f"SELECT * FROM {view} WHERE {column} = '{value}'")
    assert nothing < part < nothing + 0.4 * (whole - nothing)
    assert nothing < whole / 4
    plan = " ".join(row[-1] for row in varied.query(f"EXPLAIN QUERY PLAN SELECT * FROM {view}"))
    assert not re.search(r"SCAN (given|answer|grade|reply|question|listed|met)\b|AUTOMATIC", plan)


def test_the_docs_name_every_column_and_their_examples_run(varied):
    text = DOCS.read_text()
    for name in VIEWS:
        section = text.split(f"\n### `{name}`")[1].split("\n##")[0]
        cells = " ".join(re.findall(r"^\| ([^|]+)\|", section, re.MULTILINE))
        columns = [row[1] for row in varied.query(f"PRAGMA table_info({name})")]
        assert re.findall(r"`(\w+)`", cells) == columns
    examples = re.findall(r"```sql\n(.*?)```", text, re.DOTALL)
    assert len(examples) >= 4
    for example in examples:
        assert rows(varied, example), example
