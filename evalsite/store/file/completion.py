"""The names in a database, for a shell's completion, which has no time to import SQLAlchemy."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_QUERIES = {
    "models": "SELECT DISTINCT id FROM model ORDER BY id",
    "benchmarks": "SELECT DISTINCT benchmark FROM protocol ORDER BY benchmark",
    "commands": "SELECT id FROM command ORDER BY created_at DESC",
    "releases": "SELECT name FROM release ORDER BY position DESC",
}


def glance_at(path: Path, kind: str) -> list[str]:
    """It takes no lock and leaves no file, so it may miss what a run is writing just now."""
    address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return [str(name) for (name,) in connection.execute(_QUERIES[kind])]
    return []
