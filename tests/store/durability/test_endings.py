"""What is left when a command is killed, interrupted or fails."""

import random
import shutil
import signal
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests.store.durability.conftest import LOG, QUESTIONS, database_files, misses_every_fourth
from tests.support.faults.mishaps import die_soon, interrupt_after
from tests.support.forking.forked import run_forked

KILLS, CONCURRENCY = 50, 4
# A run's statements in their order, each with how many of them may pass before the kill.
STAGES = [
    ("CREATE", 25),
    ("INSERT INTO question", 1),
    ("INSERT INTO run", 1),
    ("INSERT INTO reply", 4),
    ("BEGIN IMMEDIATE", 6),
    ("INSERT INTO answer", 1),
    ("INSERT INTO grade", 1),
    ("UPDATE run", 1),
    ("INSERT OR REPLACE INTO tally", 1),
    ("PRAGMA wal_checkpoint", 1),
]


def state_of_a_copy(board, folder):
    """So that evalsite, and not this, is the first to open what the kill left."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file in board.path.glob("results.db*"):
        shutil.copy(file, folder)
    with closing(sqlite3.connect(folder / "results.db")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert copy.execute("PRAGMA foreign_key_check").fetchall() == []
        if not copy.execute("SELECT * FROM sqlite_master").fetchall():
            return "no tables"
        runs, replies, grades, tallies = (
            copy.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in ("run", "reply", "grade", "tally")
        )
    if not replies:
        return "no reply" if runs else "no run"
    return "asking" if grades < QUESTIONS else "no tally" if not tallies else "done"


def test_fifty_kills_leave_a_sound_database_that_ends_with_the_true_score(
    sums_board, api, tmp_path
):
    board = sums_board(QUESTIONS, a=misses_every_fourth, model={"concurrency": CONCURRENCY})
    chance, states = random.Random(10), []
    for _ in range(KILLS):
        before = len(states)
        for statement, most in STAGES:
            prepare = partial(
                die_soon, statement, chance.randrange(most), chance.uniform(1e-6, 5e-4)
            )
            status, _, errors = run_forked(["run"], board.path, board.env, 120, prepare)
            assert status in (0, -signal.SIGALRM), errors
            if status:
                states.append(state_of_a_copy(board, tmp_path / "copy"))
        board("run")
        result = board.score()
        assert (result["score"], result["counts"]["graded"]) == (75, QUESTIONS)
        assert len(api.calls) <= QUESTIONS + 2 * CONCURRENCY * (len(states) - before)
        if len(states) >= KILLS:
            break
        api.calls.clear()
        (board.path / "results.db").unlink()
    assert len(states) >= KILLS
    assert {"no tables", "no run", "no reply", "asking", "done"} <= set(states)


@pytest.mark.parametrize(
    ("command", "statement"),
    [
        (["run"], "INSERT INTO reply"),
        (["run"], "INSERT OR REPLACE INTO tally"),
        (["import", LOG], "INSERT INTO answer"),
        (["release"], "INSERT INTO blob"),
        (["answers"], "SELECT answer.question"),
    ],
)
def test_after_ctrl_c_the_database_is_one_file(built, command, statement):
    built.prepare = partial(interrupt_after, statement)
    built(*command, status=130)
    assert list(database_files(built)) == ["results.db"]
    assert built.query("PRAGMA integrity_check") == [("ok",)]


def test_after_an_error_in_the_middle_of_a_query_the_database_is_one_file(built):
    built.query("UPDATE question SET tags = '{' WHERE id = 'q7'")
    built("scores", status=2)
    assert list(database_files(built)) == ["results.db"]


def test_the_file_alone_holds_a_run_although_a_viewer_keeps_the_log_open(built):
    with closing(sqlite3.connect(built.path / "results.db")) as viewer:
        viewer.execute("SELECT * FROM results").fetchall()
        built("run")
        shutil.copy(built.path / "results.db", built.path / "copy.db")
    assert built.query("SELECT count(*) FROM grade", "copy.db") == [(3 * QUESTIONS,)]
