"""A full disk, and a read-only one."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from tests.store.durability.conftest import QUESTIONS, WRITERS, database_files, scores
from tests.support.api import adds, number_of
from tests.support.faults.disks import read_only, small_disk
from tests.support.faults.mishaps import in_turn, pause_before
from tests.support.processes import wait_for

ROOM_TO_OPEN = 36_000  # the index of SQLite's log, and no more


def test_on_a_full_disk_each_command_says_so_and_changes_nothing(built):
    before = database_files(built)
    site = (built.path / "site/public/contents.json").read_bytes()
    built.write("site/pages/about.md", "# About")
    with small_disk(built) as leave_free:
        for room in (0, ROOM_TO_OPEN):
            leave_free(room)
            for command in (*WRITERS, ("build",)):
                said = built(*command, status=2).stderr
                assert "is full" in said or "No space left" in said, (room, command)
    assert built.api.calls == []
    assert not built.www.exists()
    assert (built.path / "site/public/contents.json").read_bytes() == site
    assert database_files(built) == before


def test_a_run_that_fills_the_disk_stops_and_then_pays_for_nothing_that_it_stored(sums_board, api):
    board = sums_board(200, a=lambda call: "Well. " * 800 + adds(call), model={"concurrency": 4})
    with small_disk(board) as leave_free:
        leave_free(1_200_000)
        assert "do not delete" in board("run", status=2).stderr
    texts = board.query("SELECT text FROM reply")
    stored = {int(text.split()[-1]) - 1000 for (text,) in texts}
    assert 0 < len(stored) < 200
    assert len(api.calls) <= len(stored) + 2 * 4
    api.calls.clear()
    board("run")
    assert sorted(map(number_of, api.calls)) == sorted(set(range(200)) - stored)
    assert scores(board) == {"a": 100}
    assert board.query("PRAGMA integrity_check") == [("ok",)]


def test_a_merge_that_fills_the_disk_names_the_database_and_adds_nothing(built):
    other = built.path.parent / "other.db"
    built("run", "--db", other)
    before = database_files(built)
    with small_disk(built) as leave_free:
        leave_free(other.stat().st_size + 120_000)
        assert (
            f"{built.path}/results.db: database or disk" in built("merge", other, status=2).stderr
        )
    assert database_files(built) == before


def test_a_read_only_board_can_be_read_and_refuses_the_rest(built, tmp_path):
    before = database_files(built)
    with read_only(built):
        for command in (*WRITERS, ("build",)):
            assert "read-only" in built(*command, status=2).stderr.lower(), command
        assert scores(built) == {"a": 100}
        assert len(built.answers()) == QUESTIONS
        built("run", "--dry-run")
        built("export", "--format", "jsonl", "-o", tmp_path / "out")
    assert json.loads((tmp_path / "out/scores.jsonl").read_text())["score"] == 100
    assert built.api.calls == []
    assert database_files(built) == before


@pytest.mark.parametrize("ends", [["-wal", "-shm"], ["-wal"]])
def test_a_read_only_copy_is_read_with_what_only_its_log_holds(built, tmp_path, ends):
    live = shutil.copy(built.path / "results.db", tmp_path)
    with closing(sqlite3.connect(live, isolation_level=None)) as writer:
        writer.execute("UPDATE grade SET score = 0")
        for end in ends:
            shutil.copy(f"{live}{end}", built.path)
    with read_only(built):
        assert scores(built) == {"a": 0}


def test_a_reader_without_locks_notices_a_writer_that_has_other_rights(built, tmp_path):
    paused = tmp_path / "paused"
    with read_only(built), ThreadPoolExecutor() as pool:
        built.prepare = partial(
            in_turn, built.prepare, partial(pause_before, "SELECT run.", paused)
        )
        reading = pool.submit(built, "scores", status=2)
        wait_for(lambda: paused.exists() or reading.done())
        built.query("UPDATE grade SET score = 0")
        paused.unlink()
        assert "changed while it was being read" in reading.result().stderr
