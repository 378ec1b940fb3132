import shutil
from contextlib import closing

import pytest

from tests.support.api import ScriptedApi, adds, number_of, sums
from tests.support.cli import BoardFolder
from tests.support.needs import REPOSITORY

LOG = REPOSITORY / "tests/peer_logs/inspect/sums-good.eval"
QUESTIONS = 60
WRITERS = [("run",), ("import", LOG), ("release",), ("publish",)]


def misses_every_fourth(call):
    return adds(call) if number_of(call) % 4 else "Answer: 0"


def scores(board):
    return {r["model"]: r["score"] for r in board.scores("-b", "sums") if r["complete"]}


def database_files(board):
    return {file.name: file.read_bytes() for file in board.path.glob("results.db*")}


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    board = BoardFolder(tmp_path_factory.mktemp("durability") / "board")
    with closing(ScriptedApi()) as api:
        api.models |= {"a": adds, "b": misses_every_fourth, "c": adds}
        board.write_rows("sums.jsonl", sums(QUESTIONS))
        board.configure(
            models={name: api.entry(concurrency=4) for name in api.models},
            benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
            publish={"target": "directory", "path": str(board.path.parent / "www")},
        )
        board("run", "-m", "a")
        board("build")
        yield board, api


@pytest.fixture
def built(_built, board):
    """A board whose model `a` has run and is in a built draft. `b` and `c` have yet to run."""
    original, board.api = _built
    shutil.copytree(original.path, board.path, dirs_exist_ok=True)
    shutil.rmtree(original.path.parent / "www", ignore_errors=True)
    board.www = original.path.parent / "www"
    board.api.calls.clear()
    return board
