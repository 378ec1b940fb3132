"""Pins: records of which question an id referred to, so that moving a dataset's rows is safe.

Pins are grouped by subject, which is whatever names questions by id, such as a benchmark's
exclusions. A subject has numbered versions and the newest counts, so an id that is dropped and
later used again is pinned afresh. All versions of a subject come from one database.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sqlalchemy import delete, inspect, select
from sqlmodel import col

from evalsite.store.bulk import insert_new
from evalsite.store.database import IN_MEMORY, Database, open_database
from evalsite.store.file.connections import connect, is_read_only
from evalsite.store.schema.tables import PinRow, now
from evalsite.store.transfer.copies import take_copy
from evalsite.store.transfer.public import is_public

Pins = dict[str, Any]  # JSON, by id
BySubject = dict[str, Pins]
Subject = tuple[str, str]  # a benchmark, and what names its questions

_HEAD = ""  # the id of a row that each version has, even one with no pins


class Version(NamedTuple):
    subject: str
    number: int
    created_at: str


def versions(database: Database, benchmark: str, subject: str | None = None) -> list[Version]:
    """The stored versions of a benchmark's pins, oldest first. `subject` keeps only one list's."""
    found = subjects(database, benchmark)
    return sorted(v for (_, name), each in found.items() if subject in (None, name) for v in each)


def subjects(database: Database, benchmark: str | None = None) -> dict[Subject, list[Version]]:
    """The stored versions of the pins, oldest first, by benchmark and subject (such as notices)."""
    statement = select(col(PinRow.benchmark), col(PinRow.subject), col(PinRow.created_at))
    if benchmark is not None:
        statement = statement.where(col(PinRow.benchmark) == benchmark)
    found: dict[Subject, list[Version]] = {}
    for row in database.execute(statement.where(col(PinRow.id) == _HEAD)):
        name, _, number = row.subject.rpartition(" #")
        version = Version(name, int(number), row.created_at)
        found.setdefault((row.benchmark, name), []).append(version)
    return {subject: sorted(each) for subject, each in found.items()}


def read(database: Database, benchmark: str, version: Version) -> Pins:
    statement = select(col(PinRow.id), col(PinRow.content)).where(col(PinRow.id) != _HEAD)
    found = database.execute(statement.filter_by(benchmark=benchmark, subject=_label(version)))
    return {id: json.loads(content) for id, content in found}


def newest(database: Database, benchmark: str, subject: str) -> Pins | None:
    found = versions(database, benchmark, subject)
    return read(database, benchmark, found[-1]) if found else None


def pin(database: Database, benchmark: str, subject: str, pins: Mapping[str, Any]) -> None:
    """Store which question each id refers to, as a new version if that has changed.

    A read-only or public database is left as it is. Call it outside a transaction.
    """
    if is_read_only(database.path):
        return
    with database.snapshot():
        is_stored = newest(database, benchmark, subject) == json.loads(json.dumps(pins))
        if is_stored or is_public(database):
            return
    with database.writing():
        _add_version(database, benchmark, subject, pins)


def take(target: Database, source: Database, but: Collection[Subject] = ()) -> None:
    """Copy pins from another database, except the subjects in `but`. Call it in a transaction."""
    held = subjects(target)
    for (benchmark, name), theirs in subjects(source).items():
        ours = held.get((benchmark, name), [])
        # The database with most versions wins, so the order of several sources makes no difference.
        if (benchmark, name) in but or (-len(ours), ours) <= (-len(theirs), theirs):
            continue
        for version in ours:
            gone = delete(PinRow).filter_by(benchmark=benchmark, subject=_label(version))
            target.execute(gone)
        for version in theirs:
            insert_new(target, PinRow, rows(benchmark, version, read(source, benchmark, version)))


def take_exported(target: Database, public: Database) -> None:
    """Copy in a public database's pins, by id and release. The target's own take precedence."""
    for (benchmark, name), found in subjects(public).items():
        ours, theirs = newest(target, benchmark, name) or {}, read(public, benchmark, found[-1])
        both = {id: theirs.get(id, {}) | ours.get(id, {}) for id in theirs | ours}
        if both != ours:
            _add_version(target, benchmark, name, both)


def _add_version(database: Database, benchmark: str, subject: str, pins: Mapping[str, Any]) -> None:
    number = len(versions(database, benchmark, subject)) + 1
    insert_new(database, PinRow, rows(benchmark, Version(subject, number, now()), pins))


def _label(version: Version) -> str:
    return f"{version.subject} #{version.number}"


def rows(benchmark: str, version: Version, pins: Mapping[str, Any]) -> list[dict[str, str]]:
    common = {"benchmark": benchmark, "subject": _label(version), "created_at": version.created_at}
    whole = {_HEAD: None, **pins}
    return [common | {"id": id, "content": json.dumps(each)} for id, each in whole.items()]


@contextmanager
def open_unchanged(path: Path) -> Iterator[Database]:
    """Open a database to read its pins without changing it. An older format is read from a copy."""
    tables = _tables(path)
    if "pin" in tables or not tables:
        with open_database(path if tables else IN_MEMORY) as database:
            yield database
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        take_copy(path, copy)
        with open_database(copy) as database:
            yield database


def store(path: Path, benchmark: str, by_subject: BySubject) -> None:
    """Store a benchmark's pins, if the database exists and has today's format.

    It opens its own connection, so call it outside any transaction.
    """
    if by_subject and "pin" in _tables(path):
        with open_database(path) as database:
            for subject, pinned in by_subject.items():
                pin(database, benchmark, subject, pinned)


def _tables(path: Path) -> list[str]:
    if not path.exists():
        return []
    with connect(path) as connection:
        return inspect(connection).get_table_names()
