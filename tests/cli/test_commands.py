"""`init`, `doctor`, `benchmarks`, `serve`, `demo`, and the progress bar."""

import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import pytest

from evalsite.config.loading import load_config
from tests.support.api import adds
from tests.support.cli import COMMAND
from tests.support.needs import REPOSITORY


def test_init_writes_a_board_whose_examples_are_valid(board):
    board.write("new/.gitignore", "notes.txt")
    assert "evalsite -C new doctor" in board("init", "new").stdout
    assert "already there" in board("init", "new", status=2).stderr
    assert (board.path / "new/.gitignore").read_text().startswith("notes.txt\nresults.db")
    assert "no model to evaluate" in board("-C", "new", "run", status=2).stderr
    file = board.path / "new/evalsite.toml"
    file.write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", file.read_text()))
    assert len(load_config(file.parent).models) == 4
    listed = board("-C", "new", "benchmarks").stdout
    assert re.search(r"simpleqa +factuality +built-in +yes +grader", listed)
    assert re.search(r"sums +semantics +number +yes", listed)


def test_doctor_names_what_is_missing_and_asks_no_model(sums_board, api):
    board = sums_board(a=adds, model={"api_key_env": "A_API_KEY"})
    assert re.search(r"missing +model a: .*export A_API_KEY=", board("doctor", status=1).stdout)
    board.env["A_API_KEY"] = "sk-0123456789"
    assert "benchmark sums: 10 questions" in board("doctor").stdout
    assert api.calls == []


@contextmanager
def serving(board, *flags):
    """Gives the line that the server prints."""
    server = board.start("serve", *flags)
    try:
        yield server.stdout.readline()
    finally:
        server.send_signal(signal.SIGINT)
        server.communicate(timeout=30)
    assert server.returncode == 0


def test_serve_builds_if_need_be_and_serves_on_loopback(sums_board):
    board = sums_board(a=adds)
    board("run")
    with serving(board, "--port", 0) as line:
        address = re.search(r"the site at (http://127.0.0.1:(\d+)/)", line)
        with urlopen(address[1] + "versions.json") as response:
            assert b"latest" in response.read()
        assert "--port" in board("serve", "--port", address[2], status=2).stderr


def test_serve_takes_another_port_when_a_model_server_has_the_usual_one(board):
    board.write("site/public/index.html", "Public")
    with socket.socket() as usual:
        usual.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with suppress(OSError):  # then it is taken already
            usual.bind(("127.0.0.1", 8000))
            usual.listen()
        with serving(board) as line:
            address = re.search(r"http://127.0.0.1:(?!8000/)\d+/", line)[0]
            with urlopen(address) as response:
                assert response.read() == b"Public"


def test_serve_says_when_it_shows_the_private_preview(board):
    board.write("site/preview/index.html", "Private")
    with serving(board, "--port", 0, "--private") as line:
        address = re.search(r"the private preview at (\S+)", line)[1]
        with urlopen(address) as response:
            assert response.read() == b"Private"


def test_progress_is_a_bar_at_a_terminal_and_plain_lines_elsewhere(sums_board, api):
    board = sums_board(30, a=adds, model={"concurrency": 1})
    assert board("run", "--limit", 2).stderr == "a: 2/2, 0 failed\n"
    api.delay = 0.04
    ours, theirs = pty.openpty()
    environment = board.env | {"TERM": "xterm", "COLUMNS": "100"}
    process = subprocess.Popen([*COMMAND, "run"], cwd=board.path, env=environment, stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
    assert process.wait() == 0
    assert re.search(r"━.*\d+/28, 0 failed, [\d.]+/s, 0:00:\d\d left", screen.decode())


def test_help_imports_nothing_heavy():
    code = "import sys, evalsite.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "click" in loaded
    assert not {"pydantic", "sqlalchemy", "numpy", "aiohttp", "rich"} & set(loaded)


def test_without_a_sandbox_the_demo_leaves_out_code_and_says_so(board):
    code = (
        "from pathlib import Path; from evalsite.setup.scaffold import runnable_here, start_demo;"
        "start_demo(Path()); print(*runnable_here(Path()))"
    )
    environment = board.env | {"PATH": str(board.path)}
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=board.path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "The demo leaves out starter-code" in done.stderr
    assert "starter-guess" in done.stdout.split()
    assert "starter-code" not in done.stdout.split()


@pytest.mark.xdist_group("engines")
@pytest.mark.slow
def test_the_demo_makes_a_whole_board_from_real_models(board):
    pytest.importorskip("transformers")
    board.write("evalsite.toml", "")
    assert "another board" in board("demo", ".", status=2).stderr
    # The demo keeps an edited configuration, and a few short replies of each kind are enough here.
    edited = (REPOSITORY / "evalsite/demo/evalsite.toml").read_text()
    edited = edited.replace("sample = 2", "sample = 1").replace(
        "\nkind = ", "\nsample = 2\nkind = "
    )
    edited = edited.replace("\nrunner = ", "\nsampling = { max_tokens = 24 }\nrunner = ")
    board.write("evalsite-demo/evalsite.toml", edited)
    assert "evalsite -C evalsite-demo serve" in board("demo", timeout=1200).stdout
    board.path /= "evalsite-demo"
    measured = [result for result in board.scores() if result["origin"] == "measured"]
    assert {result["model"][:12] for result in measured} == {"SmolLM2-135M", "SmolLM2-360M"}
    assert all(r["complete"] and "model-written" in " ".join(r["labels"]) for r in measured)
    assert {result["dimension"] for result in measured} >= {"semantics", "agent", "safety"}
    assert max(result["score"] for result in measured) > 50
    assert board.query("SELECT count(*) FROM run WHERE judge IS NOT NULL") == [(0,)]
    assert (board.path / "site/public/index.html").exists()
