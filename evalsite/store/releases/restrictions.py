"""Stored privacy settings, which stay in force after their entry in evalsite.toml is deleted."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import delete, select

from evalsite.store.bulk import insert_new
from evalsite.store.database import Database
from evalsite.store.schema.tables import RestrictionRow

Kind = Literal["model", "benchmark"]


class Restriction(NamedTuple):
    kind: Kind
    name: str
    # `alias` restricts nothing itself: it is another name, under which `private` holds too.
    rule: Literal["unlisted", "private", "closed", "transcripts", "alias"]
    value: str = ""  # the policy, or the other name


def stored(database: Database) -> set[Restriction]:
    return set(map(Restriction._make, database.execute(select(RestrictionRow))))


def change(
    database: Database, added: Iterable[Restriction], lifted: Iterable[Restriction] = ()
) -> None:
    """Add some restrictions and remove others. Call it within a transaction."""
    insert_new(database, RestrictionRow, (each._asdict() for each in sorted(added)))
    for each in lifted:
        database.execute(delete(RestrictionRow).filter_by(**each._asdict()))
