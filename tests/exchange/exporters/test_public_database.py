"""The public database, and the workflow that publishes from it."""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from string import ascii_lowercase

import pytest
import yaml

from evalsite.setup.workflow import workflow_for
from tests.support.api import adds, number_of, sums
from tests.support.cli import BoardFolder
from tests.support.git import git

NUMBERS = {"kind": "number", "file": "sums.jsonl"}
KEY = "sk-canary-0123456789abcdefghij"


def everything_in(file):
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA freelist_count").fetchone() == (0,)
        blobs = connection.execute("SELECT content FROM blob").fetchall()
    return b"".join([file.read_bytes(), *(zlib.decompress(blob) for (blob,) in blobs)])


def marked(mark, rows):
    return [
        row | {"id": f"{mark}-{row['id']}", "question": f"{row['question']} {mark}"} for row in rows
    ]


def saying(words):
    return lambda call: f"{words}\n{adds(call)}"


def test_no_canary_reaches_the_public_database(board, api):
    checkpoint = board.path.parent / "canary-checkpoints/step-9000"
    api.models = {
        "echo": lambda call: f"I was sent {call.headers['Authorization']}\n{adds(call)}",
        str(checkpoint): lambda call: f"{call.prompt}\nAnswer: -1",
        "canary-private": saying("canary-private-reply"),
        "shy": saying("later-private"),
    }
    board.env["ECHO_API_KEY"] = KEY
    models = {
        "echo": api.entry(api_key_env="ECHO_API_KEY"),
        "local": api.entry(model=str(checkpoint)),
        "canary-private": api.entry(private=True),
        "shy": api.entry(),
    }
    board.write_rows("exam.jsonl", marked("canary-closed", sums(4)))
    benchmarks = {"exam": NUMBERS | {"file": "exam.jsonl", "closed": True}}
    # With a category each, every question is among the examples.
    rows = sums(12, categories=ascii_lowercase)
    marks = {"sums": "stays-open", "quiz": "later-closed", "test": "later-removed"}
    for name, mark in marks.items():
        board.write_rows(f"{name}.jsonl", marked(mark, rows))
        benchmarks[name] = NUMBERS | {"file": f"{name}.jsonl"}
    board.configure(models=models, benchmarks=benchmarks)
    board("run")
    board("release", "one")
    board("export", "--public")
    found = everything_in(board.path / "public.db")
    hashes = board.query("SELECT hash, content FROM question WHERE closed")
    secrets = ["canary", str(board.path.parent), api.url, *(key for row in hashes for key in row)]
    assert len(hashes) == 4 and [text for text in secrets if text.encode() in found] == []
    later = [b"1000? later-closed", b"1000? later-removed", b"later-private"]
    assert [text for text in (b"I was sent", *later) if text not in found] == []

    models["shy"]["private"] = True
    benchmarks["quiz"]["closed"] = True
    notice = {"benchmark": "test", "remove_transcripts": True, "text": "Taken down."}
    board.configure(models=models, benchmarks=benchmarks, notices=[notice])
    board("export", "--public")
    found = everything_in(board.path / "public.db")
    assert [text for text in (*later, b"1000? stays-open") if text in found] == [
        b"1000? stays-open"
    ]
    for table in ("model", "question", "run", "reply", "answer", "grade"):
        assert board.query(f"SELECT * FROM {table}", "public.db") == []


def test_the_gate_stops_an_export_that_would_hold_a_key(sums_board):
    board = sums_board(2, a=saying(KEY))
    board("run")
    board("release", "one")
    board.env["OTHER_API_KEY"] = KEY
    sums_board(2, a=adds, model={"api_key_env": "OTHER_API_KEY"})
    refusal = board("export", "--public", status=1).stderr
    assert "OTHER_API_KEY" in refusal and "sums" in refusal and KEY not in refusal
    assert not (board.path / "public.db").exists()


def test_a_key_shape_in_a_public_question_passes_from_the_public_database(sums_board):
    board = sums_board(1, a=adds)
    question = f"Is hf_{ascii_lowercase[::-1]}{ascii_lowercase[:7:-2]}Q a token? Add 0 and 1000."
    board.write_rows("sums.jsonl", [{"question": question, "answer": "1000"}])
    board("run")
    board("release", "one")
    board("export", "--public")
    (board.path / "public.db").replace(board.path / "results.db")
    board("export", "--public")
    assert question in str(everything_in(board.path / "public.db"))


def test_a_clone_gets_the_same_numbers_and_no_other_file_is_replaced(sums_board, api, tmp_path):
    closed = {"closed": True}
    board = sums_board(a=adds, b=lambda call: adds(call) * (number_of(call) % 2), benchmark=closed)
    board("run")
    assert "evalsite release" in board("export", "--public", status=2).stderr
    board("release", "one")
    shutil.copy(board.path / "results.db", board.path / "backup.db")
    sums_board(13, a=adds, b=api.models["b"], benchmark=closed)("run")
    assert "not frozen yet" in board("export", "--public", "-o", "one.db").stderr
    board("release", "two")
    assert board("export", "--public").stderr == ""
    board("export", "--public", "-o", "one.db")
    public = (board.path / "public.db").read_bytes()
    assert (board.path / "one.db").read_bytes() == public

    (board.path / "link.db").symlink_to("results.db")
    for name in ("results.db", "link.db", "backup.db", "evalsite.toml"):
        before = (board.path / name).read_bytes()
        assert "another file" in board("export", "--public", "-o", name, status=2).stderr
        assert (board.path / name).read_bytes() == before
    for name in ("results.db-wal", "."):
        assert "another file" in board("export", "--public", "-o", name, status=2).stderr

    clone = BoardFolder(tmp_path / "clone")
    shutil.copy(board.path / "evalsite.toml", clone.path)
    clone.write("public.db", public)
    assert "public.db" in clone("build", status=2).stderr
    clone.write("results.db", public)
    assert "--release two" in clone("scores", status=2).stderr
    for command in ("scores --release one", "compare a b --release two", "diff one two"):
        here, there = (each(*command.split(), "--format", "json").stdout for each in (board, clone))
        assert here == there
    assert [move["shared"]["questions"] for move in json.loads(there)] == [10]
    assert "Nothing to do" in clone("export", "--public").stdout

    shutil.copy(board.path / "backup.db", clone.path / "results.db")
    assert "release two" in clone("export", "--public", status=2).stderr


def test_init_adds_the_workflow_at_the_top_of_the_repository_and_overwrites_nothing(board):
    git(board.path, "init")
    board("init", "my: board")
    names = ["results.db", "results.db-wal", "site/public/a", "site/preview/a", "site/.build/a"]
    folder = board.path / "my: board"
    assert git(folder, "check-ignore", *names, "public.db").split() == names
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    board("init", "my: board", "--github-actions")
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before
    file = board.path / ".github/workflows/evalsite.yml"
    job = yaml.safe_load(file.read_text())["jobs"]["publish"]
    assert job["defaults"]["run"]["working-directory"] == "my: board"
    assert job["permissions"] == {"contents": "write"}
    file.write_text("mine")
    assert "already there" in board("init", "other", "--github-actions", status=2).stderr
    assert file.read_text() == "mine" and not (board.path / "other").exists()


@pytest.mark.parametrize(
    ("address", "installed"),
    [
        ("https://example.org/e.git", "evalsite @ git+https://example.org/e.git@0a1b2c"),
        ("https://token@example.org/e.git", "./vendor/evalsite-"),
        ("file:///home/me/evalsite", "./vendor/evalsite-"),
    ],
)
def test_the_workflow_installs_this_commit_or_a_wheel(address, installed, tmp_path, monkeypatch):
    record = tmp_path / "evalsite-0.1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: evalsite\nVersion: 0.1.0\n")
    origin = {"url": address, "vcs_info": {"vcs": "git", "commit_id": "0a1b2c"}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    workflow = workflow_for(tmp_path)
    assert f'EVALSITE: "{installed}' in workflow.text
    assert bool(workflow.wheel_command) == installed.startswith("./")
