"""Adding one database's rows to another's.

Of two rows with one key, the one that is kept is chosen by their contents alone, never by which
came first. So the outcome is the same in any order or grouping, and for any number of repeats.
"""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Table

from evalsite.errors import EvalsiteError
from evalsite.store.database import Database
from evalsite.store.releases import releases
from evalsite.store.tables import ReleaseRow, Row

ROWS_AT_ONCE = 200

# The row that is lower in these columns is kept. The others break a tie, and a NULL always loses.
DECIDING_COLUMNS = {
    "model": (),
    "question": (),
    "protocol": (),
    "run": ("finished_at", "engine"),  # one copy may be from before its end
    "reply": ("created_at",),
    "answer": ("replied_at",),
    "grade": (),
    "discard": ("created_at",),
    "suspect": (),
    "failure": ("created_at",),
    "opinion": (),
    "reported": (),
    "restriction": (),
    "pin": ("created_at",),
    "blob": (),
}


class ReleaseConflict(EvalsiteError):
    def __init__(self, release: str) -> None:
        super().__init__(release)
        self.release = release


def merge_into(
    target: Database, source: Database, conditions: Mapping[str, str] | None = None
) -> Counter[str]:
    """Call it within a transaction. Returns how many rows are new, by table.

    `conditions` names the tables to take, each with the SQL that picks its rows.
    """
    # Lists are ranked by their runs, so they are compared before any run has come in.
    lists = _better_lists(target, source)
    added: Counter[str] = Counter()
    for table in Row.metadata.sorted_tables:
        if table.name == "tally" or (conditions is not None and table.name not in conditions):
            continue
        condition = conditions[table.name] if conditions else "true"
        before = _count(target, table)
        if table.name == "protocol_question":
            for protocol in lists:
                _replace_list(target, source, table, protocol, condition)
        elif table.name == "release":
            _merge_releases(target, source)
        else:
            _copy(target, source, table, condition, on_conflict=_keeping_the_lower(table))
        added[table.name] = _count(target, table) - before
    # A question that was closed anywhere stays closed: a leak cannot be undone.
    closed = source.connection.exec_driver_sql("SELECT hash FROM question WHERE closed")
    for rows in closed.partitions(ROWS_AT_ONCE):
        target.connection.exec_driver_sql(
            "UPDATE question SET closed = 1 WHERE hash = ? AND NOT closed", list(map(tuple, rows))
        )
    return +added


def _count(database: Database, table: Table) -> int:
    statement = f'SELECT count(*) FROM "{table.name}"'
    return int(database.connection.exec_driver_sql(statement).scalar_one())


def _copy(
    target: Database,
    source: Database,
    table: Table,
    condition: str,
    values: tuple[str, ...] = (),
    on_conflict: str = "",
) -> None:
    """As they are stored: nothing is decoded, and few rows are in memory at a time."""
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    places = ", ".join("?" * len(table.columns))
    insert = f'INSERT INTO "{table.name}" ({names}) VALUES ({places}) {on_conflict}'
    select = f'SELECT {names} FROM "{table.name}" WHERE {condition}'
    found = source.connection.exec_driver_sql(select, values)
    for rows in found.partitions(1 if table.name == "blob" else ROWS_AT_ONCE):
        target.connection.exec_driver_sql(insert, list(map(tuple, rows)))


def _keeping_the_lower(table: Table) -> str:
    others = [column.name for column in table.columns if not column.primary_key]
    if not others:
        return "ON CONFLICT DO NOTHING"
    if table.name == "question":
        others.remove("closed")
    ranked = dict.fromkeys([*DECIDING_COLUMNS[table.name], *others])
    # SQLite sorts a blob after all numbers and text.
    theirs, ours = (
        ", ".join(f"""ifnull("{row}"."{name}", x'')""" for name in ranked)
        for row in ("excluded", table.name)
    )
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in others)
    key = ", ".join(f'"{column.name}"' for column in table.primary_key)
    return f"ON CONFLICT ({key}) DO UPDATE SET {changes} WHERE ({theirs}) < ({ours})"


def _better_lists(target: Database, source: Database) -> list[str]:
    """The protocols whose list of questions the source is to give.

    A protocol's hash ignores the order of its questions, so two lists must never be mixed.
    """
    protocols = source.connection.exec_driver_sql("SELECT hash FROM protocol").scalars().all()
    known = set(target.connection.exec_driver_sql("SELECT hash FROM protocol").scalars())
    return [
        protocol
        for protocol in protocols
        if protocol not in known or _list_rank(source, protocol) < _list_rank(target, protocol)
    ]


def _list_rank(database: Database, protocol: str) -> tuple[Any, ...]:
    """As within one database, the list is that of the protocol's first run."""
    execute = database.connection.exec_driver_sql
    began = execute("SELECT min(started_at) FROM run WHERE protocol = ?", (protocol,)).scalar()
    listed = execute(
        "SELECT position, question, ifnull(not_evaluable, '') FROM protocol_question "
        "WHERE protocol = ? ORDER BY position",
        (protocol,),
    )
    return began is None, began or "", list(map(tuple, listed))


def _replace_list(
    target: Database, source: Database, table: Table, protocol: str, condition: str
) -> None:
    target.connection.exec_driver_sql(
        "DELETE FROM protocol_question WHERE protocol = ?", (protocol,)
    )
    _copy(target, source, table, f"protocol = ? AND {condition}", (protocol,))


def _merge_releases(target: Database, source: Database) -> None:
    # Names that differ only in case are one folder on some hosts.
    held = {release.name.lower(): release for release in releases(target)}
    for theirs in releases(source):
        if ours := held.get(theirs.name.lower()):
            if not _are_one_release(ours, theirs):
                raise ReleaseConflict(theirs.name)
            if _release_rank(ours) <= _release_rank(theirs):
                continue
            target.connection.exec_driver_sql("DELETE FROM release WHERE name = ?", (ours.name,))
        _copy(target, source, Row.metadata.tables["release"], "name = ?", (theirs.name,))


def _are_one_release(a: ReleaseRow, b: ReleaseRow) -> bool:
    """A public database's copy has the same files as the original, but less behind them."""
    if (a.name, a.files) != (b.name, b.files):
        return False
    return _is_stripped(a) or _is_stripped(b) or _texts(a) == _texts(b)


def _texts(release: ReleaseRow) -> tuple[Any, ...]:
    return release.excerpts, [result["grades"] for result in release.results]


def _is_stripped(release: ReleaseRow) -> bool:
    return not any(result["grades"] for result in release.results)


def _release_rank(release: ReleaseRow) -> tuple[Any, ...]:
    """The fuller comes first."""
    shown = sum(result["transcripts"] != "none" for result in release.results)
    content = json.dumps([release.files, release.excerpts, release.results])
    return _is_stripped(release), -shown, release.created_at, release.position, content
