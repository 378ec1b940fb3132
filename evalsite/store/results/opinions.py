"""Permanently deleting one grader's second opinions. Only a hash of the grader's name is kept."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import delete, literal_column, select
from sqlmodel import col

from evalsite.core.hashing import digest
from evalsite.store.bulk import insert_new
from evalsite.store.database import Database
from evalsite.store.history.voiding import KEYS
from evalsite.store.schema import tables
from evalsite.store.schema.tables import AnswerRow, ForgottenRow, OpinionRow, now


def forget(database: Database, benchmark: str, name: str) -> int:
    """Delete the second opinions that grader `name` gave on a benchmark. Returns their number."""
    with database.writing():
        if count := _delete(database, benchmark, name):
            row = {"hash": digest([benchmark, name]), "created_at": now()}
            insert_new(database, ForgottenRow, [row])
        return count


def forgotten(database: Database) -> list[tuple[str, str]]:
    return [(row.hash, row.created_at) for row in database.execute(select(ForgottenRow))]


def still_held(
    database: Database, withdrawals: Iterable[tuple[str, str]]
) -> list[tuple[str, str, str]]:
    """The withdrawn opinions still stored here, as (benchmark, grader, time of withdrawal)."""
    until = dict(sorted(withdrawals))
    query = """
        SELECT benchmark, name, min(created_at) FROM opinion
        CROSS JOIN answer ON answer.hash = opinion.answer GROUP BY benchmark, name
    """
    return [
        (benchmark, name, time)
        for benchmark, name, first in database.sql(query)
        if first <= (time := until.get(digest([benchmark, name]), ""))
    ]


def forget_in_copy(copy: Database, withdrawals: Iterable[tuple[str, str]]) -> None:
    """Delete withdrawn opinions from a merge source's copy, so no grader's name is merged in."""
    for benchmark, name, time in still_held(copy, withdrawals):
        _delete(copy, benchmark, name, time)


def _delete(database: Database, benchmark: str, name: str, until: str | None = None) -> int:
    answers = select(col(AnswerRow.hash)).where(col(AnswerRow.benchmark) == benchmark)
    are_theirs = [col(OpinionRow.name) == name, col(OpinionRow.answer).in_(answers)]
    are_theirs += [col(OpinionRow.created_at) <= until] if until else []
    keys: Any = select(literal_column(KEYS["opinion"])).select_from(OpinionRow).where(*are_theirs)
    for table in (tables.ArrivalRow, tables.VoidRow):
        database.execute(delete(table).where(col(table.key).in_(keys)))
    return database.execute(delete(OpinionRow).where(*are_theirs)).rowcount
