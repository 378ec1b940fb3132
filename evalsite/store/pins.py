"""Which question each id meant, for whatever names questions by id.

A subject, such as a benchmark's exclusions, has numbered versions, and the newest counts. So an id
that is given up and named again is pinned afresh, whatever older copy is merged. Where two
databases have each begun to pin a subject, the versions of the one that began first count.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlmodel import col

from evalsite.store.bulk import insert_new
from evalsite.store.connections import is_read_only
from evalsite.store.database import Database
from evalsite.store.public import is_public
from evalsite.store.tables import PinRow, now

Pins = dict[str, Any]  # JSON, by id

_HEAD = ""  # the id of a row that each version has, with the time of the first version


class Version(NamedTuple):
    subject: str
    number: int
    created_at: str
    begun_at: str


def versions(database: Database, benchmark: str, subject: str | None = None) -> list[Version]:
    """Oldest first. Of two with one number, from merged databases, the earlier counts."""
    statement = (
        select(col(PinRow.subject), col(PinRow.created_at), col(PinRow.content))
        .where(col(PinRow.benchmark) == benchmark, col(PinRow.id) == _HEAD)
        .order_by(col(PinRow.content))
    )
    found = []
    first: dict[str, str] = {}
    for row in database.connection.execute(statement):
        name, _, number = row.subject.rpartition(" #")
        if subject in (None, name) and first.setdefault(name, row.content) == row.content:
            found.append(Version(name, int(number), row.created_at, json.loads(row.content)))
    return sorted(found)


def read(database: Database, benchmark: str, version: Version) -> Pins:
    statement = (
        select(col(PinRow.id), col(PinRow.content))
        .where(col(PinRow.benchmark) == benchmark, col(PinRow.id) != _HEAD)
        .where(col(PinRow.subject) == f"{version.subject} #{version.number}")
        .where(col(PinRow.created_at) == version.created_at)
    )
    return {id: json.loads(content) for id, content in database.connection.execute(statement)}


def newest(database: Database, benchmark: str, subject: str) -> Pins | None:
    found = versions(database, benchmark, subject)
    return read(database, benchmark, found[-1]) if found else None


def pin(database: Database, benchmark: str, subject: str, pins: Mapping[str, Any]) -> None:
    """Store a new version if it differs, and the database takes it. Not within a transaction."""
    if is_read_only(database.path):
        return
    with database.snapshot():
        is_stored = newest(database, benchmark, subject) == json.loads(json.dumps(pins))
        if is_stored or is_public(database):
            return
    with database.writing():
        time = now()
        last = max(versions(database, benchmark, subject), default=Version(subject, 0, time, time))
        add(database, rows(benchmark, last._replace(number=last.number + 1, created_at=time), pins))


def rows(benchmark: str, version: Version, pins: Mapping[str, Any]) -> list[dict[str, str]]:
    common = {
        "benchmark": benchmark,
        "subject": f"{version.subject} #{version.number}",
        "created_at": version.created_at,
    }
    whole = {_HEAD: version.begun_at, **pins}
    return [common | {"id": id, "content": json.dumps(each)} for id, each in whole.items()]


def add(database: Database, pinned: Iterable[Mapping[str, str]]) -> None:
    """Call it within a transaction."""
    insert_new(database, PinRow, pinned)
