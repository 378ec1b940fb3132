"""JSON records in a file of their own, found by BM25 on SQLite's FTS5. It is written once."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -65536;
CREATE TABLE note (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE document (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = 'porter unicode61');
"""
_SEARCH = """
SELECT record FROM (
    SELECT rowid, bm25(words) AS cost FROM words WHERE words MATCH ? ORDER BY cost, rowid LIMIT ?
) AS best JOIN document ON document.id = best.rowid ORDER BY cost, id
"""


class SearchIndex:
    """Documents, which are searched, and notes, which are looked up by key."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add_notes(self, notes: Iterable[tuple[str, Any]]) -> None:
        rows = ((key, json.dumps(value)) for key, value in notes)
        self._connection.executemany("INSERT OR REPLACE INTO note VALUES (?, ?)", rows)

    def note(self, key: str) -> Any:
        row = self._connection.execute("SELECT value FROM note WHERE key = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def add_document(self, key: str, text: str, record: Any) -> bool:
        """False if the key is taken: the first document stays."""
        added = self._connection.execute(
            "INSERT OR IGNORE INTO document (key, record) VALUES (?, ?)", [key, json.dumps(record)]
        )
        if added.rowcount:
            self._connection.execute(
                "INSERT INTO words (rowid, text) VALUES (?, ?)", [added.lastrowid, text]
            )
        return bool(added.rowcount)

    def search(self, words: Sequence[str], limit: int) -> list[Any]:
        """The best records that have any of the words. Ties go to the earlier document."""
        if not words:
            return []
        # Inside double quotes FTS5 sees no operator, column or prefix. A NUL would end the query.
        quoted = ('"' + word.replace('"', '""').replace("\0", " ") + '"' for word in words)
        rows = self._connection.execute(_SEARCH, [" OR ".join(quoted), limit])
        return [json.loads(record) for (record,) in rows]


@contextmanager
def new_index(file: Path) -> Iterator[SearchIndex]:
    try:
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(_SCHEMA)
            yield SearchIndex(connection)
            connection.commit()
    except sqlite3.Error as error:
        raise EvalsiteError(
            f"cannot write the index {file} ({error}). It needs free space, and a Python whose "
            "SQLite has FTS5."
        ) from None


@contextmanager
def open_index(file: Path) -> Iterator[SearchIndex]:
    """Read-only, for one thread."""
    try:
        address = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            yield SearchIndex(connection)
    except sqlite3.Error as error:
        raise EvalsiteError(
            f"cannot read the index {file} ({error}). Delete it, and it will be built again."
        ) from None
