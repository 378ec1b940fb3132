"""What programs can read from a board: the output of commands, SQL views, and the site's files."""

import hashlib
import json
import sqlite3
from contextlib import closing

LISTINGS = [
    *(f"scores --level {level}" for level in ("benchmark", "dimension", "overall")),
    "scores --release first",
    "compare aster birch",
    "diff first second",
]


def observe(board):
    seen = {line: json.loads(board(*line.split(), "--format", "json").stdout) for line in LISTINGS}
    seen["answers"] = board.answers()
    board("export", "--format", "jsonl")
    for file in sorted(board.path.glob("exports/jsonl/*.jsonl")):
        seen[f"export {file.name}"] = json.loads(file.read_text().splitlines()[0])
    board("build")
    return seen | _views(board) | _site(board.path / "site/public")


def _views(board):
    with closing(sqlite3.connect(board.path / "results.db")) as database:
        database.row_factory = sqlite3.Row
        seen = {}
        for (view,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'view'"):
            rows = [dict(row) for row in database.execute(f"SELECT * FROM {view} ORDER BY 1, 2, 3")]
            seen[f"view {view}"] = {"rows": len(rows), "columns": dict.fromkeys(rows[0], True)}
        return seen


def _site(public):
    pages = [*public.rglob("*.html"), *public.glob("*.json"), *public.glob("*.xml")]
    frozen = [*public.glob("*/data/**/*.*"), *public.glob("*/manifest.json")]
    frozen = [file for file in frozen if not file.is_relative_to(public / "latest")]
    return {
        "addresses": {page.relative_to(public).as_posix(): True for page in sorted(pages)},
        "frozen files": {
            file.relative_to(public).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
            for file in sorted(frozen)
        },
        "versions.json": json.loads((public / "versions.json").read_text()),
    }
