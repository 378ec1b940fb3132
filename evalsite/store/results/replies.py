"""Queries about the replies behind answers: their texts, their sources and their token limits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import func, select
from sqlmodel import col

from evalsite.store.bulk import columns, insert_new
from evalsite.store.database import Database
from evalsite.store.results.queries import UNDONE
from evalsite.store.results.records import Slot, StoredReply, source_of
from evalsite.store.schema.tables import AnswerRow, ReplyRow, RunRow, SuspectRow
from runners import Reply

_STANDS = col(ReplyRow.hash).not_in(UNDONE)
_COLUMNS = """
answer.hash, reply.hash, reply.created_at, reply.room, reply.runner_code, reply.text,
reply.finish_reason, reply.reasoning, reply.prompt_tokens, reply.completion_tokens, reply.latency,
reply.served_model, reply.reasoning_tokens
"""
_OF_RESULT = "answer.model = :model AND answer.benchmark = :benchmark"
# CROSS JOIN fixes the order of the loops, so an episode's turns come together and in order.
_TURNS = f"""
SELECT {_COLUMNS} FROM answer CROSS JOIN reply ON reply.hash = answer.reply
WHERE {_OF_RESULT} AND answer.turns IS NULL
UNION ALL
SELECT {_COLUMNS} FROM answer CROSS JOIN json_each(answer.turns) AS turn
CROSS JOIN reply ON reply.hash = json_extract(turn.value, '$.reply')
WHERE {_OF_RESULT} AND answer.turns IS NOT NULL
"""


def of_answers(
    database: Database, model: str, benchmark: str
) -> Iterator[tuple[str, list[StoredReply]]]:
    """Each answer of a model to a benchmark, with its replies in order."""
    rows = database.sql(_TURNS, {"model": model, "benchmark": benchmark})
    for answer, turns in groupby(rows, itemgetter(0)):
        yield answer, [StoredReply(t[1], Reply(*t[5:]), t[2], t[3], t[4]) for t in turns]


def answers_by_slot(database: Database, model: str, benchmark: str) -> dict[Slot, list[str]]:
    """Hashes of a model's answers by question and repeat, including those that no longer count."""
    statement = select(*columns(AnswerRow, "question", "repeat", "hash"))
    statement = statement.filter_by(model=model, benchmark=benchmark)
    found = defaultdict(list)
    for question, repeat, answer in database.execute(statement):
        found[question, repeat].append(answer)
    return found


def sources(database: Database, model: str) -> list[str]:
    """The distinct served model names (see `source_of`) of a model's replies, earliest first."""
    parts = col(ReplyRow.served_model), col(ReplyRow.runner_code)
    statement = (
        select(*parts)
        .where(col(ReplyRow.model) == model)
        .group_by(*parts)
        .order_by(func.min(ReplyRow.created_at), *parts)
    )
    found = database.execute(statement).all()
    if len(found) > 1:  # the index alone does not tell which replies count
        found = database.execute(statement.where(_STANDS)).all()
    return list(filter(None, (source_of(*row) for row in found)))


def count(database: Database, model: str) -> int:
    statement = select(func.count()).where(col(ReplyRow.model) == model)
    return database.execute(statement).scalar_one()


def has_had_budget(database: Database, model: str) -> bool:
    """Whether any of a model's replies was given a thinking budget."""
    statement = select(col(ReplyRow.model)).filter_by(model=model)
    return database.has_any(statement.where(col(ReplyRow.room).is_not(None), _STANDS))


def settings_behind(database: Database, model: str) -> Iterable[Mapping[str, Any]]:
    """The runner settings of each run that evaluated this model and got a reply from it."""
    runs = select(col(ReplyRow.run)).where(col(ReplyRow.model) == model, _STANDS)
    statement = select(col(RunRow.runner_settings)).filter_by(model=model)
    return database.connection.scalars(statement.where(col(RunRow.id).in_(runs))).all()


def suspects(database: Database, model: str, benchmark: str) -> list[tuple[str, str, str]]:
    """(protocol, answer, cause) for each answer blamed on a broken server, even if replaced."""
    statement = (
        select(col(SuspectRow.protocol), col(SuspectRow.answer), col(SuspectRow.cause))
        .join_from(SuspectRow, AnswerRow)
        .where(col(AnswerRow.model) == model, col(AnswerRow.benchmark) == benchmark)
        .where(col(AnswerRow.hash).not_in(UNDONE))
    )
    return [(of, answer, cause) for of, answer, cause in database.execute(statement)]


def add_suspects(database: Database, protocol: str, causes: Mapping[str, str]) -> None:
    """Record the answers suspected to come from a broken server. Call it within a transaction."""
    rows = ({"answer": a, "protocol": protocol, "cause": cause} for a, cause in causes.items())
    insert_new(database, SuspectRow, rows)
