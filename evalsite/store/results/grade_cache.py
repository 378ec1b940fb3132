"""Each result's tally: what the board needs of its answers, in one row.

A tally is never the truth. Triggers delete it when any row behind it changes, whoever changes it,
and a result without one is read from its rows.
"""

from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col

from evalsite.store.database import Database
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import TallyRow

# Raise it when the same rows would give another tally.
VERSION = 2


def find(database: Database, run: Run) -> str | None:
    statement = select(col(TallyRow.content)).filter_by(**_key(run), version=VERSION)
    return database.connection.scalar(statement)


def keep(database: Database, run: Run, content: str) -> None:
    """Call it within the transaction in which the rows were read."""
    row = _key(run) | {"version": VERSION, "content": content}
    database.connection.execute(insert(TallyRow).prefix_with("OR REPLACE"), row)


def _key(run: Run) -> dict[str, object]:
    row = run.row
    return {
        "model": row.model,
        "benchmark": run.benchmark,
        "protocol": row.protocol,
        "repeats": row.repeats,
    }
