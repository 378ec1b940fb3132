"""A board's folder, driven through the real command line."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from tests.support.canaries import contents_of
from tests.support.forking.forked import run_forked
from tests.support.needs import REPOSITORY

COMMAND = [sys.executable, "-m", "evalsite"]
COMPILED = REPOSITORY / "build" / "compiled"


class BoardFolder:
    def __init__(self, path):
        self.path = path
        self.env = {name: value for name, value in os.environ.items() if "API_KEY" not in name}
        self.env.pop("EVALSITE_DATA", None)
        self.env["EVALSITE_CACHE"] = str(path.parent / "cache")
        self.prepare = None  # runs first in each command's process
        path.mkdir(exist_ok=True)
        _share_compiled_templates(path.parent / "cache")

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def configure(self, **tables):
        """Write evalsite.toml: `configure(models={"a": {...}}, benchmarks={...})`."""
        self.write("evalsite.toml", "".join(f"{k} = {_toml(v)}\n" for k, v in tables.items()))

    def use_prepared_environments(self):
        """The user's own cache, since these take minutes to build."""
        del self.env["EVALSITE_CACHE"]

    def skip_unless_ready(self):
        _, report, _ = run_forked(["doctor"], self.path, self.env, timeout=120)
        if missing := [line for line in report.splitlines() if line.startswith("missing")]:
            pytest.skip(missing[0])

    def start(self, *arguments):
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            cwd=self.path,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def __call__(self, *arguments, status=0, timeout=300):
        """Run evalsite. It must end with `status`, and never with a traceback."""
        words = list(map(str, arguments))
        code, stdout, stderr = run_forked(words, self.path, self.env, timeout, self.prepare)
        assert "Traceback" not in stderr, stderr
        assert code == status, stdout + stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def scores(self, *arguments):
        return json.loads(self("scores", "--format", "json", *arguments).stdout)

    def score(self, *arguments):
        (only,) = self.scores(*arguments)
        return only

    def answers(self, *arguments):
        output = self("answers", "--format", "jsonl", *arguments).stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def query(self, sql, database="results.db"):
        with closing(sqlite3.connect(self.path / database)) as connection, connection:
            return connection.execute(sql).fetchall()

    def built(self, pattern, site="site/public"):
        """The files that match within any release, without their stand-ins under `latest/`."""
        top = self.path / site
        return sorted(set(top.glob(f"*/{pattern}")) - set(top.glob(f"latest/{pattern}")))

    def files_containing(self, text):
        return [file for file, held in contents_of(self.path).items() if text.encode() in held]


def _share_compiled_templates(cache):
    COMPILED.mkdir(parents=True, exist_ok=True)
    cache.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        (cache / "compiled").symlink_to(COMPILED)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
