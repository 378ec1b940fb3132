"""A board's whole life without Unix's modules and calls, and with Windows' defaults for text."""

import csv
import io
import subprocess
import sys

import pytest

from tests.support.agents.knowledge_graph import solver, starter_tasks
from tests.support.api import adds, sums

AS_ON_WINDOWS = """
import io, os, platform, signal, sys
import asyncio, ctypes, filelock, platformdirs  # these have their own code for Windows

sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
for name in "fork killpg getuid geteuid sched_getaffinity statvfs symlink O_PATH".split():
    delattr(os, name)
for name in "SIGALRM SIGHUP setitimer".split():
    delattr(signal, name)
platform.system, platform.machine = lambda: "Windows", lambda: "AMD64"
sys.stdout.reconfigure(encoding="cp1252", newline="\\r\\n")
unix_open = io.open

def windows_open(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, **more):
    if "b" not in mode:
        encoding = "cp1252" if encoding in (None, "locale") else encoding
        newline = "\\r\\n" if newline is None and "r" not in mode else newline
    return unix_open(file, mode, buffering, encoding, errors, newline, **more)

io.open = __builtins__.open = windows_open

from evalsite.cli import main

main(prog_name="evalsite")
"""


@pytest.fixture
def on_windows(board):
    def run(*arguments, status=0):
        command = [sys.executable, "-c", AS_ON_WINDOWS, *arguments]
        done = subprocess.run(command, cwd=board.path, env=board.env, capture_output=True)
        assert done.returncode == status and b"Traceback" not in done.stderr, done.stderr.decode()
        return done.stdout.decode(errors="replace") + done.stderr.decode()

    return run


@pytest.mark.slow
def test_a_board_is_run_and_published(on_windows, board, api, remote):
    on_windows("init")
    graph = solver(starter_tasks())
    api.models["org/a:1"] = lambda call: (
        (graph if call.body["messages"][1:] else adds)(call) + " 好"
    )
    board.write_rows("sums.jsonl", sums(4, categories=["a/b: 甲", "con"]))
    board.configure(
        site={"title": "榜"},
        models={"org/a:1": api.entry()},
        benchmarks={
            "sums": {"kind": "number", "file": "sums.jsonl"},
            "starter-graph": {"sample": 1},
        },
    )
    assert "sandbox needs Linux" in on_windows("doctor")
    assert "agentbench-os" in on_windows("benchmarks")
    assert "+ 1000?" in on_windows("preview", "sums")
    on_windows("run")
    rows = list(csv.reader(io.StringIO(on_windows("scores", "--format", "csv"), newline=None)))
    assert [row[rows[0].index("score")] for row in rows[1:]] == ["100.0", "100.0"]
    on_windows("build")
    on_windows("publish", "--remote", str(remote.path))
    assert "no difference" in on_windows("verify", "site/public")
    assert "no difference" in board("verify", "site/public").stdout
    pages = [file.read_bytes() for file in board.path.glob("site/public/**/*.html")]
    assert not any(b"\r" in page for page in pages)


@pytest.mark.parametrize("benchmark", ["agentbench-os", "agentbench-db"])
def test_an_environment_in_the_sandbox_says_that_it_needs_linux(on_windows, board, benchmark):
    board.configure(benchmarks={benchmark: {}})
    assert f"{benchmark}: The sandbox needs Linux" in on_windows("doctor", status=1)
