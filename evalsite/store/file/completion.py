"""Reading names from a database for shell completion, without the slow import of SQLAlchemy."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_QUERIES = {
    "models": "SELECT DISTINCT id FROM model ORDER BY id",
    "benchmarks": "SELECT DISTINCT benchmark FROM protocol ORDER BY benchmark",
    "commands": "SELECT id FROM command ORDER BY created_at DESC",
    "releases": "SELECT name FROM release ORDER BY position DESC",
}


def names_for_completion(path: Path, kind: str) -> list[str]:
    """The names of a database's models, benchmarks, commands or releases, as `kind` says."""
    # This takes no lock and creates no file, so it may miss what a run is writing at that moment.
    address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return [str(name) for (name,) in connection.execute(_QUERIES[kind])]
    return []
