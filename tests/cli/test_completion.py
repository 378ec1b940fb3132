"""Completion, asked for as shells ask for it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import adds
from tests.support.forking.forked import run_forked
from tests.support.needs import program


def offered(board, line, shell="bash"):
    words = f"evalsite {line}".split(" ")
    asking = {"_EVALSITE_COMPLETE": f"{shell}_complete", "COMP_WORDS": " ".join(words)}
    asking["COMP_CWORD"] = words[-1] if shell == "fish" else str(len(words) - 1)
    status, stdout, stderr = run_forked([], board.path, board.env | asking, 60)
    assert (status, stderr) == (0, "")
    return [line.removeprefix("plain,") for line in stdout.split()]


@pytest.fixture
def released(sums_board, api):
    board = sums_board(2, alpha=adds, **{"a $(b)": adds})
    api.models["ad-hoc"] = adds
    board("run", "-m", "ad-hoc", "--api-url", api.url)
    board("run")
    board("release", "spring")
    return board


def test_the_boards_names_are_offered_and_nothing_is_written(released):
    before = {file: file.stat().st_mtime_ns for file in released.path.iterdir()}
    assert offered(released, "run -m ") == offered(released, "compare x a") == ["alpha", "ad-hoc"]
    assert offered(released, "scores -b su") == ["sums", "superbench"]
    assert (
        offered(released, "diff ") == offered(released, "scores --release s", "fish") == ["spring"]
    )
    assert offered(released, "audit judge al", "zsh") == ["plain", "alpha", "_"]
    assert offered(released, "scores --db absent.db -m a") == ["alpha"]
    assert offered(released, "run --set x --provider zh") == ["zhipu"]
    assert offered(released, "run --runner v") == ["vllm"]
    assert offered(released, "preview sum") == ["sums"]
    assert offered(released, "preview questions/") == ["file,questions/"]
    assert offered(released, "preview a.csv --kind nu") == ["number"]
    assert {file: file.stat().st_mtime_ns for file in released.path.iterdir()} == before


def test_bash_completes_with_the_line_of_the_manual(released):
    script = """
        eval "$(_EVALSITE_COMPLETE=bash_source evalsite)"
        COMP_WORDS=(evalsite -C '~/board' scores -m al) COMP_CWORD=5
        read -r _ _ _ _ function _ < <(complete -p evalsite)
        $function evalsite
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{released.env['PATH']}"
    environment = released.env | {"PATH": path, "HOME": str(released.path.parent)}
    done = subprocess.run(
        [program("bash"), "-c", script], env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("alpha\n", "")


@pytest.mark.parametrize("text", ["[models", "benchmarks = 3"])
def test_a_broken_board_offers_the_built_ins_and_says_nothing(board, text):
    board.write("evalsite.toml", text)
    board.write("results.db", "no database")
    assert offered(board, "run -b simp") == offered(board, "-C ~nobody-here/x run -b simp")
    assert offered(board, "run -b simp") == ["simpleqa"]
    assert offered(board, "diff ") == []
