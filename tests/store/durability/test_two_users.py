"""Two users of one board, each with a cache of their own, pay once."""

# ruff: noqa: F811 (imported fixtures)

import asyncio
import os
import stat
import subprocess
from copy import copy
from threading import Event

import pytest

from tests.support.api import adds
from tests.support.boards.facts_board import facts_board, ranks  # noqa: F401
from tests.support.processes import wait_for


def colleague(board):
    """They reach the board through a link."""
    other = copy(board)
    other.path = board.path.with_name("link")
    other.path.symlink_to(board.path)
    other.env = board.env | {"EVALSITE_CACHE": str(board.path.with_name("their-cache"))}
    return other


def held_back(answer, go):
    async def late(call):
        while not go.is_set():
            await asyncio.sleep(0.01)
        return answer(call)

    return late


def finish(*processes):
    for process in processes:
        _, stderr = process.communicate(timeout=120)
        assert process.returncode == 0, stderr


def test_the_second_waits_for_the_first(sums_board, api):
    go = Event()
    board = sums_board(a=held_back(adds, go))
    first = board.start("run")
    wait_for(lambda: api.calls)
    second = colleague(board).start("run", "-m", "a", "--set", "sampling.temperature=0")
    assert any("Waiting for another run of a" in line for line in second.stderr)
    go.set()
    finish(first, second)
    assert len(api.calls) == 10


def test_a_killed_run_leaves_nothing_in_the_way_or_for_git(sums_board, api):
    go = Event()
    board = sums_board(a=held_back(adds, go))
    board.path.chmod(0o775)
    board.write(".gitignore", "results.db*\n")
    usual = os.umask(0o022)
    try:
        first = board.start("run")
    finally:
        os.umask(usual)
    wait_for(lambda: api.calls)
    first.kill()
    first.communicate()
    made = [*board.path.glob("results.db*"), *board.path.glob(".*.locks/[0-9a-f]*")]
    made.append(made[-1].parent)
    assert [path for path in made if not path.stat().st_mode & stat.S_IWGRP] == []
    go.set()
    colleague(board)("run")
    subprocess.run(["git", "init", "-q"], cwd=board.path, check=True)
    untracked = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard"], cwd=board.path
    )
    assert untracked.decode().split() == [".gitignore", "evalsite.toml", "sums.jsonl"]


@pytest.mark.slow
def test_runs_of_two_models_ask_their_judge_once_for_one_verdict(facts_board, api):
    board, go = facts_board(), Event()
    api.models["grader"] = held_back(api.models["grader"], go)
    runs = [board.start("run", "-m", "a"), colleague(board).start("run", "-m", "b")]
    wait_for(lambda: api.replied == 12)
    wait_for(lambda: board.query("SELECT count(*) FROM answer") == [(12,)])
    go.set()
    finish(*runs)
    assert (len(api.calls_to("grader")), ranks(board)) == (6, {"a": 1, "b": 1})
