"""The log of commands that changed the results: what each one stored, and undoing it."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import func, select, update
from sqlmodel import col

from evalsite.core.hashing import digest
from evalsite.store.bulk import insert_new
from evalsite.store.database import Database
from evalsite.store.history.voiding import KEYS, SET_ASIDE, settle
from evalsite.store.results import queries
from evalsite.store.schema.tables import CommandRow, SeedRow, now

Kind = Literal["run", "import", "merge"]
ID_DIGITS = 10

_BY_MERGE = """
SELECT merge, {column}, count(*) FROM {table} CROSS JOIN arrival ON arrival.key = {key}
WHERE merge != '' GROUP BY 1, 2
"""


@dataclass
class CommandContents:
    """The runs, reported tables and numbers of rows that one command stored."""

    runs: set[str] = field(default_factory=set)
    reported: list[str] = field(default_factory=list)  # the keys of its tables
    commands: set[str] = field(default_factory=set)  # the commands that a merge brought
    counts: Counter[str] = field(default_factory=Counter)  # by table


def new_command(database: Database, kind: Kind, *, is_shard: bool = False) -> CommandRow:
    """Make the history row of a run, import or merge, to be stored with its first change."""
    seed = seeded_by(database)
    id = secrets.token_hex(ID_DIGITS // 2)
    return CommandRow(id=id, kind=kind, created_at=now(), undos=0, is_shard=is_shard, seed=seed)


def add(database: Database, command: CommandRow) -> None:
    insert_new(database, CommandRow, [command.model_dump()])


def commands(database: Database) -> dict[str, CommandRow]:
    """All logged commands by id, oldest first, including those that came in by a merge."""
    found = queries.by_key(database, CommandRow).values()
    return {row.id: row for row in sorted(found, key=lambda row: (row.created_at, row.id))}


def undone(database: Database) -> set[str]:
    """Ids of the commands that are undone, directly or by undoing the merge that brought them."""
    statement = select(col(CommandRow.id)).where(col(CommandRow.id).in_(queries.UNDONE))
    return set(database.connection.scalars(statement))


def brought(database: Database) -> dict[str, list[str]]:
    """Map the id of each command that ran in another database to the merges that copied it here."""
    found: dict[str, list[str]] = {}
    query = "SELECT id, merge FROM command JOIN arrival ON key = id"
    for id, merge in database.sql(query):
        found.setdefault(id, []).extend([] if merge == SET_ASIDE else [merge])
    return found


def contents(database: Database) -> dict[str, CommandContents]:
    """What each command stored, by command id. This reads every row, so it is slow."""
    execute = database.sql
    found: dict[str, CommandContents] = defaultdict(CommandContents)
    command_of = {row.id: row.command for row in execute("SELECT id, command FROM run")}
    for run, command in command_of.items():
        found[command].runs.add(run)
    counted = [(table, table) for table in ("reply", "answer", "grade", "failure")]
    counted += [(t, f"maker WHERE hash IN (SELECT hash FROM {t})") for t in ("reply", "answer")]
    for table, rows in counted:
        for run, count in execute(f"SELECT run, count(*) FROM {rows} GROUP BY run"):
            found[command_of.get(run, "")].counts[table] += count
    for command, key in execute(f"SELECT command, {KEYS['reported']} FROM reported"):
        found[command].reported.append(key)
    for table in ("run", "reply", "answer", "grade", "opinion", "reported"):
        column = {"run": "id", "opinion": "NULL", "reported": "key"}.get(table, "run")
        query = _BY_MERGE.format(table=table, key=KEYS[table], column=column)
        for merge, value, count in execute(query):
            found[merge].counts[table] += count
            if table == "reported":
                found[merge].reported.append(value)
            elif value:
                found[merge].runs.add(value)
    for id, merges in brought(database).items():
        for merge in merges:
            found[merge].commands.add(id)
    return found


def toggle(database: Database, id: str) -> None:
    """Undo a command, or restore it. Call it within a transaction."""
    statement = update(CommandRow).where(col(CommandRow.id) == id)
    database.execute(statement.values(undos=CommandRow.undos + 1))
    settle(database)


@contextmanager
def settling_undos_meanwhile(database: Database) -> Iterator[None]:
    """Wrap a run, so that an undo made while it runs also covers the rows that it adds."""
    # A run goes on using the replies that counted when it began.
    undos = select(func.total(CommandRow.undos))
    before = database.connection.scalar(undos)
    try:
        yield
    finally:
        if not database.connection.invalidated and database.connection.scalar(undos) != before:
            with database.writing():
                settle(database)


def seeded_by(database: Database) -> str | None:
    """In a shard's database, the hash of the database that it was split from. Otherwise None."""
    return database.connection.scalar(select(col(SeedRow.board)))


def mark(database: Database) -> str:
    """A hash that identifies this database file, and differs for another board or a copy."""
    first = database.sql("SELECT id FROM command ORDER BY rowid LIMIT 1").scalar()
    return digest([str(database.path.resolve()), first])
