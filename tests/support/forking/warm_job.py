"""A small board's whole life in this process, which leaves its SQL and wording compiled."""

import io
import os
import signal
import sys
import threading
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from markupsafe import Markup

from evalsite.cli import main
from evalsite.site.charts.charts import Charts
from tests.support.api import ScriptedApi, adds, sums
from tests.support.cli import BoardFolder

COMMANDS = (
    *("run", "run", "scores", "answers", "release v1", "build", "publish", "verify ../www"),
    *("export --format csv --output ../all.csv", "history"),
)
# Caches that hold only what follows from evalsite's own files. All others are emptied again.
KEPT = (
    *("evalsite.store.", "evalsite.plugins.returns", "evalsite.plugins.boundary"),
    *("evalsite.site.i18n.words", "evalsite.benchmarks.registry", "runners.api.providers"),
    *("evalsite.site.cache._source_hashes", "evalsite.site.pages.reported"),
)


CACHED = type(cache(int))


def do_the_job():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    with TemporaryDirectory() as scratch, closing(ScriptedApi()) as api:
        board = _small_board(Path(scratch, "board"), api)
        with (
            patch.dict(os.environ, board.env),
            patch.object(Charts, "_svg", return_value=Markup("<svg></svg>")),  # Vega has threads
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            for command in COMMANDS:
                main(
                    ["-C", str(board.path), *command.replace("..", scratch).split()],
                    standalone_mode=False,
                )
    for number, handler in handlers.items():
        signal.signal(number, handler)
    _empty_caches()
    assert threading.active_count() == 1, threading.enumerate()


def _small_board(folder, api):
    board = BoardFolder(folder)
    api.models["asked"] = adds
    board.write_rows("sums.jsonl", sums(4))
    board.write_rows("replies.jsonl", [{"id": row["id"], "reply": "1001"} for row in sums(4)])
    board.configure(
        models={"asked": api.entry(), "replayed": {"runner": "replay", "file": "replies.jsonl"}},
        benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
        publish={"target": "directory", "path": "../www"},
    )
    return board


def _empty_caches():
    for name, module in list(sys.modules.items()):
        if name.startswith(("evalsite.", "runners.")):
            for each in vars(module).values():
                if isinstance(each, CACHED) and not f"{each.__module__}.{each.__name__}".startswith(
                    KEPT
                ):
                    each.cache_clear()
