"""Adding one database's rows to another. Where both have a key, the target's row is kept."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import CursorResult, Table, update
from sqlmodel import col

from evalsite.errors import EvalsiteError
from evalsite.store.database import Database
from evalsite.store.releases.releases import blob_keys, releases
from evalsite.store.schema.tables import ReleaseRow, RunRow, StoreRow

ROWS_AT_ONCE = 200

# Each row whose key the target lacks comes in.
ADDED = (
    *("model", "question", "protocol", "protocol_question", "command", "run", "reply", "answer"),
    *("grade", "discard", "maker", "suspect", "failure", "opinion", "forgotten", "reported"),
)
# These decide what is published and cannot be undone, so `merge_into` skips them.
SCREENED = ("restriction", "pin", "release", "blob")
# These are derived, or say how one file came to hold its rows.
LOCAL = ("tally", "void", "arrival", "seed")

_KEEPING_OURS = "ON CONFLICT DO NOTHING"
# Our copy of a run may be from before its end.
_FINISHING_A_RUN = """
ON CONFLICT (id) DO UPDATE SET finished_at = excluded.finished_at, engine = excluded.engine,
  sampling = excluded.sampling, judge = excluded.judge
WHERE run.finished_at IS NULL AND excluded.finished_at IS NOT NULL
"""


class ReleaseConflict(EvalsiteError):
    def __init__(self, release: str) -> None:
        super().__init__(release)
        self.release = release


def merge_into(
    target: Database, source: Database, conditions: Mapping[str, str] | None = None
) -> Counter[str]:
    """Copy the rows that the target lacks, and count them by table. Call it in a transaction.

    `conditions` limits it to some tables, each with an SQL condition that picks its rows.
    """
    # A protocol's hash ignores the order of its questions, so two lists must never be mixed.
    new_protocols = _protocols(source) - _protocols(target)
    added: Counter[str] = Counter()
    for table in StoreRow.metadata.sorted_tables:
        if table.name not in ADDED or (conditions and table.name not in conditions):
            continue
        condition = conditions[table.name] if conditions else "true"
        before = _count(target, table)
        if table.name == "protocol_question":
            for protocol in sorted(new_protocols):
                _copy(target, source, table, f"protocol = ? AND {condition}", protocol)
        else:
            if table.name in ("reply", "answer") and before:
                _add_makers(target, source, table.name, condition)
            _copy(target, source, table, condition)
        added[table.name] = _count(target, table) - before
    # A question that was closed anywhere stays closed: a leak cannot be undone.
    closed = source.sql("SELECT hash FROM question WHERE closed")
    _for_each_row(closed, target, "UPDATE question SET closed = 1 WHERE hash = ? AND NOT closed")
    return +added


def _for_each_row(
    rows: CursorResult[Any], target: Database, statement: str, at_once: int = ROWS_AT_ONCE
) -> None:
    for batch in rows.partitions(at_once):
        target.sql(statement, list(map(tuple, batch)))


def _count(database: Database, table: Table) -> int:
    return int(database.sql(f'SELECT count(*) FROM "{table.name}"').scalar_one())


def _copy(target: Database, source: Database, table: Table, condition: str, *values: str) -> None:
    """Copy a table's matching rows in small batches, without decoding them."""
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    places = ", ".join("?" * len(table.columns))
    on_conflict = _FINISHING_A_RUN if table.name == "run" else _KEEPING_OURS
    # Of two replies to one request, the one that was stored first serves it.
    order = "ORDER BY rowid" if table.name == "reply" else ""
    insert = f'INSERT INTO "{table.name}" ({names}) VALUES ({places}) {on_conflict}'
    select = f'SELECT {names} FROM "{table.name}" WHERE {condition} {order}'
    at_once = 1 if table.name == "blob" else ROWS_AT_ONCE
    _for_each_row(source.sql(select, values), target, insert, at_once)


def _protocols(database: Database) -> set[str]:
    return set(database.sql("SELECT hash FROM protocol").scalars())


def _add_makers(target: Database, source: Database, table: str, condition: str) -> None:
    """Where both databases have a reply or answer, record the source's run as its maker too."""
    made = f"SELECT run, hash FROM {table} WHERE run IS NOT NULL AND ({condition})"
    note = f"INSERT OR IGNORE INTO maker SELECT hash, ?1 FROM {table} WHERE hash = ?2 AND run != ?1"
    _for_each_row(source.sql(made), target, note)


def relabel(database: Database, run: str, **values: object) -> None:
    database.execute(update(RunRow).where(col(RunRow.id) == run).values(values))


def check_releases(target: Database, source: Database) -> None:
    """Raise `ReleaseConflict` if the two databases hold different releases under one name."""
    held = {release.name.lower(): release for release in releases(target)}
    for theirs in releases(source):
        if (ours := held.get(theirs.name.lower())) and not _are_one_release(ours, theirs):
            raise ReleaseConflict(theirs.name)


def drop_releases(copy: Database, names: Collection[str] | None = None) -> None:
    """Delete the named releases, or all, and the blobs that no remaining release uses."""
    kept = [each for each in releases(copy) if names is not None and each.name not in names]
    listed = "(SELECT value FROM json_each(?))"
    blobs = json.dumps([key for r in kept for key in blob_keys(r.files, r.excerpts, r.results)])
    kept_names = json.dumps([release.name for release in kept])
    copy.sql(f"DELETE FROM release WHERE name NOT IN {listed}", (kept_names,))
    copy.sql(f"DELETE FROM blob WHERE hash NOT IN {listed}", (blobs,))


def merge_releases(target: Database, source: Database) -> int:
    """Copy the source's releases in, and return how many are new. Call it in a transaction."""
    check_releases(target, source)
    # Names that differ only in case are one folder on some hosts.
    held = {release.name.lower(): release for release in releases(target)}
    _copy(target, source, StoreRow.metadata.tables["blob"], "true")
    for theirs in releases(source):
        if ours := held.get(theirs.name.lower()):
            if _release_rank(ours) <= _release_rank(theirs):
                continue
            target.sql("DELETE FROM release WHERE name = ?", (ours.name,))
        _copy(target, source, StoreRow.metadata.tables["release"], "name = ?", theirs.name)
    return len(releases(target)) - len(held)


def _are_one_release(a: ReleaseRow, b: ReleaseRow) -> bool:
    """Whether two rows are the same release. A public database's copy may lack the grades."""
    if (a.name, a.files) != (b.name, b.files):
        return False
    return _is_stripped(a) or _is_stripped(b) or _texts(a) == _texts(b)


def _texts(release: ReleaseRow) -> tuple[Any, ...]:
    return release.excerpts, [result["grades"] for result in release.results]


def _is_stripped(release: ReleaseRow) -> bool:
    return not any(result["grades"] for result in release.results)


def _release_rank(release: ReleaseRow) -> tuple[Any, ...]:
    """A sort key that puts the most complete copy of a release first."""
    shown = sum(result["transcripts"] != "none" for result in release.results)
    content = json.dumps([release.files, release.excerpts, release.results])
    return _is_stripped(release), -shown, release.created_at, release.position, content
