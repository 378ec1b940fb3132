import json

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

import evalsite
from evalsite.store.database import FORMAT, migrate, open_database
from evalsite.store.schema.tables import StoreRow
from tests.support.api import adds, completion


def test_the_migrations_make_exactly_the_tables_of_a_new_database(tmp_path):
    def shape(connection):
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, StoreRow.metadata) == []
        assert context.get_current_revision() == str(FORMAT)
        return set(
            connection.exec_driver_sql(
                "SELECT m.name, m.sql LIKE '%WITHOUT ROWID%', c.cid, c.name, c.pk "
                "FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
            )
        )

    with open_database(tmp_path / "results.db") as new, create_engine("sqlite://").begin() as old:
        migrate(old)
        assert shape(old) == shape(new.connection)


def test_all_that_is_known_of_a_reply_and_its_run_is_kept(sums_board, api):
    def model(call):
        return completion(adds(call), model="a-0613", reasoning="Carry the one.")

    board = sums_board(1, a=model, model={"sampling": {"temperature": 0.6}})
    board("run")
    columns = "text, reasoning, finish_reason, prompt_tokens, completion_tokens, served_model"
    assert board.query(f"SELECT {columns}, latency > 0 FROM reply") == [
        ("Answer: 1000", "Carry the one.", "stop", 11, 7, "a-0613", 1)
    ]
    ((sampling, settings, version),) = board.query(
        "SELECT sampling, runner_settings, evalsite_version FROM run WHERE finished_at > started_at"
    )
    sent = {key: api.calls[0].body[key] for key in ("temperature", "max_tokens")}
    assert json.loads(sampling) == [sent] == [{"temperature": 0.6, "max_tokens": 2048}]
    assert (json.loads(settings)["base_url"], version) == ([api.url], evalsite.__version__)
    assert board.score()["setup"]["departures"] == {"temperature": 0.6}
    assert board.query("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        ("UPDATE alembic_version SET version_num = '99'", "Upgrade evalsite"),
        ("PRAGMA application_id = 7", "another program's database"),
        (None, "no SQLite database"),
    ],
)
def test_a_database_that_is_not_ours_to_open_is_refused_untouched(
    sums_board, api, damage, expected
):
    board = sums_board(a=adds)
    board("run", "--limit", 1)
    board.query(damage) if damage else board.write("results.db", "model,score\n" * 100)
    before = (board.path / "results.db").read_bytes()
    assert expected in board("run", status=2).stderr
    assert (board.path / "results.db").read_bytes() == before
    assert len(api.calls) == 1


@pytest.mark.slow
def test_two_first_runs_at_once_both_succeed(sums_board):
    board = sums_board(200, a=adds, b=adds)
    processes = [board.start("run", "-m", model) for model in "ab"]
    outputs = [process.communicate(timeout=120) for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert [result["score"] for result in board.scores()] == [100, 100]


@pytest.mark.parametrize(
    ("change", "score", "pending"),
    [
        ("SELECT 1", 100, 0),
        ("UPDATE grade SET score = 0 WHERE rowid = 1", 90, 0),
        ("DELETE FROM grade WHERE rowid = 1", 100, 1),
        ("DELETE FROM answer WHERE rowid < 3", 100, 2),
        ("UPDATE tally SET version = 0, content = 'of another shape'", 100, 0),
    ],
)
def test_cached_grades_never_outlive_the_rows_behind_them(sums_board, change, score, pending):
    board = sums_board(a=adds)
    board("run")
    assert board.query("SELECT count(*) FROM tally") == [(1,)]
    board.query(change)
    result = board.score()
    assert (result["score"], result["counts"]["pending"]) == (score, pending)
    board.query("DELETE FROM tally")
    assert board.score() == result


def test_scores_come_from_the_cached_grades_under_their_stored_keys(sums_board):
    board = sums_board(a=adds)
    board("run")
    ((content,),) = board.query("SELECT content FROM tally")
    cached = json.loads(content)
    assert (cached["endings"], cached["numbers"]) == ([["ok", 1, None, []]], [0] * 10)
    board.query("UPDATE tally SET content = json_set(content, '$.endings[0][1]', 0.5)")
    assert board.score()["score"] == 50
