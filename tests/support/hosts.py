"""A host behind each kind of target, and a small board whose texts can be searched for."""

import gzip
import shutil
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.support.cli import BoardFolder
from tests.support.folders import contents_of
from tests.support.git import BareRepository, git

MIRROR = "import shutil, sys; shutil.rmtree('../www', True); shutil.copytree(sys.argv[1], '../www')"
TARGETS = {
    "directory": {"target": "directory", "path": "../www"},
    "git": {"remote": "../remote.git"},
    "command": {"target": "command", "command": [sys.executable, "-c", MIRROR]},
}


class Place:
    """A folder with boards, and beside them the host that they publish to."""

    def __init__(self, path, kind="directory", url=None):
        self.path, self.kind, self.url, self.www = path, kind, url, path / "www"
        path.mkdir(exist_ok=True)

    @classmethod
    def like(cls, stage, path, kind="directory", url=None):
        """A copy of a place that has published to a directory, with another kind of target."""
        shutil.copytree(stage.path, path, ignore=shutil.ignore_patterns("projects", "cache"))
        place = cls(path, kind, url)
        if kind == "git":
            BareRepository(path / "remote.git")
            for command in ("init -b gh-pages", "add .", "commit -m Site", "push ../remote.git"):
                git(place.www, *command.split(), *(["gh-pages"] if "push" in command else []))
        return place

    def board(self, name="board", copy_of=None):
        if copy_of:
            shutil.copytree(self.path / copy_of, self.path / name)
        board = BoardFolder(self.path / name)
        board.env["no_proxy"] = "*"
        return board

    def configure(self, board, models=("aster", "birch"), notices=(), **entries):
        """`entries` has further keys, by model or benchmark."""
        board.configure(
            site={"languages": ["en"], **({"url": self.url} if self.url else {})},
            models={
                name: {"runner": "replay", "file": f"{name}.jsonl", **entries.get(name, {})}
                for name in models
            },
            benchmarks={
                "sums": {"kind": "number", "file": "sums.jsonl", **entries.get("sums", {})}
            },
            notices=list(notices),
            publish=TARGETS[self.kind],
        )
        return board

    def files(self):
        if self.kind == "git":
            shutil.rmtree(self.www)
            git(self.path, "clone", "-b", "gh-pages", "remote.git", "www")
            shutil.rmtree(self.www / ".git")
        return contents_of(self.www)

    def holding(self, text):
        """The host's files that hold the text, compressed or not."""
        return [
            path
            for path, content in self.files().items()
            if text.encode() in (gzip.decompress(content) if path.endswith(".gz") else content)
        ]


def with_sums(board):
    """Four questions. `aster` answers all rightly, `birch` two and `cedar` one."""
    questions = [
        {"id": f"q{n}", "question": f"Riddle-{n}: {n} + 0?", "answer": n} for n in range(4)
    ]
    board.write_rows("sums.jsonl", questions)
    for name, right in {"aster": 4, "birch": 2, "cedar": 1}.items():
        replies = [f"{name}-says-{n}\nAnswer: {n if n < right else 99}" for n in range(4)]
        board.write_rows(f"{name}.jsonl", [{"id": f"q{n}", "reply": replies[n]} for n in range(4)])
    return board


def release(board, name):
    for command in (["run"], ["release", name], ["build"]):
        board(*command)
    return board


def lose_database(board):
    for file in board.path.glob("results.db*"):
        file.unlink()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """The folder's address on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
