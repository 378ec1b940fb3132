"""A cache of each result's grades as one JSON row, in the table `tally`.

It only saves time. Triggers delete an entry when any row behind it changes, whichever program
changes it, and a result without an entry is read from its rows.
"""

from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col

from evalsite.store.database import Database
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import TallyRow

# Raise it when the same rows would give other cached content.
VERSION = 3


def find(database: Database, run: Run) -> str | None:
    statement = select(col(TallyRow.content)).filter_by(**_key(run), version=VERSION)
    return database.connection.scalar(statement)


def keep(database: Database, run: Run, content: str) -> None:
    """Cache `content`, the encoded grades of `run`'s result, in the transaction that read them."""
    row = _key(run) | {"version": VERSION, "content": content}
    database.execute(insert(TallyRow).prefix_with("OR REPLACE"), row)


def _key(run: Run) -> dict[str, object]:
    of_row = {name: getattr(run.row, name) for name in ("model", "protocol", "repeats")}
    return of_row | {"benchmark": run.benchmark}
