"""Several commands at once on one database."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from functools import partial

from tests.store.durability.conftest import LOG, QUESTIONS, database_files, scores
from tests.support.api import adds
from tests.support.faults.mishaps import pause_before, wait_for_locks
from tests.support.processes import wait_for


def built_scores(board):
    (file,) = board.built("data/board.json")
    tables = json.loads(file.read_text())["benchmarks"]
    return {(t["name"], r["model"]): r["score"] for t in tables for r in t["results"]}


def pausing(board, statement="SELECT run.id"):
    """A board whose command stops before it reads the runs, for as long as the file exists."""
    paused, slow = board.path.parent / "paused", copy(board)
    slow.prepare = partial(pause_before, statement, paused)
    return slow, paused


def test_a_build_sees_the_state_at_its_start_whatever_is_written_meanwhile(built, tmp_path):
    built("run", "-m", "c", "--repeats", 2, "--db", tmp_path / "other.db")
    built.write("site/pages/about.md", "# About")
    slow, paused = pausing(built, "SELECT tally")
    others = [("run", "-m", "b"), ("run", "-m", "c"), ("import", LOG), ("merge", "../other.db")]
    with ThreadPoolExecutor(5) as pool:
        build = pool.submit(slow, "build")
        wait_for(lambda: paused.exists() or build.done())
        try:
            list(pool.map(lambda command: built(*command), others))
        finally:
            paused.unlink()  # which fails if the build never paused
        build.result()
    assert built_scores(built) == {("sums", "a"): 100}
    assert list(database_files(built)) == ["results.db"]
    with ThreadPoolExecutor(2) as pool:
        published, _ = pool.map(lambda command: built(*command), [["publish"], ["run"]])
    assert "newer results exist" in published.stderr
    built("verify", built.www)
    assert scores(built) == {"a": 100, "b": 75, "c": 100}


def test_a_run_starts_while_another_adds_its_model(built):
    slow, paused = pausing(built)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(slow, "run", "-m", "b")
        wait_for(lambda: paused.exists() or run.done())
        try:
            built("run", "-m", "c")
        finally:
            paused.unlink()
        run.result()
    assert scores(built) == {"a": 100, "b": 75, "c": 100}


def test_a_build_in_the_middle_of_two_runs_passes_verify(built):
    slow, paused = pausing(built)
    with ThreadPoolExecutor(3) as pool:
        built.api.delay = 0.03
        runs = [pool.submit(built, "run", "-m", model) for model in "bc"]
        wait_for(lambda: built.query("SELECT count(*) FROM grade")[0][0] > QUESTIONS, pause=0.01)
        build = pool.submit(slow, "build")
        wait_for(lambda: paused.exists() or build.done())
        built.api.delay = 0
        try:
            [run.result() for run in runs]
        finally:
            paused.unlink()  # which fails if the build never paused
        build.result()
    built("verify", "site/public")
    assert len(built.api.calls) == 2 * QUESTIONS
    assert scores(built) == {"a": 100, "b": 75, "c": 100}


def test_a_run_waits_for_a_long_write_and_says_so(sums_board, tmp_path):
    """The other holds a new file, where SQLite itself would not wait at all."""
    board, said = sums_board(a=adds), tmp_path / "said"
    with closing(sqlite3.connect(board.path / "results.db")) as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN IMMEDIATE")
        board.prepare = partial(wait_for_locks, 0.05, said)
        board("run", status=2)
        assert "Another program has it locked" in said.read_text()
        said.write_text("")
        board.prepare = partial(wait_for_locks, 120, said)
        run = pool.submit(board, "run")
        wait_for(lambda: "Waiting for another program" in said.read_text())
        other.rollback()
        run.result()
    assert scores(board) == {"a": 100}
