"""Queries about the replies behind answers: their texts, sources and token counts."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select, tuple_
from sqlmodel import col

from evalsite.store.bulk import columns, insert_new
from evalsite.store.database import Database
from evalsite.store.file.connections import from_stored_json
from evalsite.store.results.queries import DISCARDED, UNDONE
from evalsite.store.results.records import Slot, StoredReply, source_of, stored_reply_of
from evalsite.store.schema.tables import (
    AnswerRow,
    DiscardRow,
    ProtocolRow,
    ReplyRow,
    RunRow,
    SuspectRow,
)
from evalsite.util.grouping import grouped
from runners import Reply

_STANDS = col(ReplyRow.hash).not_in(UNDONE)
_TO_REQUEST = select(ReplyRow).filter_by(request=bindparam("request"))
_EARLIEST = _TO_REQUEST.order_by(col(ReplyRow.created_at), col(ReplyRow.hash))
_COLUMNS = """
answer.hash, reply.hash, reply.created_at, reply.room, reply.runner_code, reply.text,
reply.finish_reason, reply.reasoning, reply.prompt_tokens, reply.completion_tokens, reply.latency,
reply.served_model, reply.reasoning_tokens, reply.tool_calls, reply.logprobs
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

    def reply(row: Any) -> Reply:
        if row[-2] is None and row[-1] is None:
            return Reply(*row[5:-2])
        calls, logprobs = (cell and from_stored_json(database.path, cell) for cell in row[-2:])
        return Reply(*row[5:-2], tool_calls=calls, logprobs=logprobs)  # type: ignore[misc]

    for answer, turns in groupby(rows, itemgetter(0)):
        yield answer, [StoredReply(t[1], reply(t), t[2], t[3], t[4]) for t in turns]


def answers_by_slot(database: Database, model: str, benchmark: str) -> dict[Slot, list[str]]:
    """Hashes of a model's answers by question and repeat, including those that no longer count."""
    statement = select(*columns(AnswerRow, "question", "repeat", "hash"))
    statement = statement.filter_by(model=model, benchmark=benchmark)
    rows = database.execute(statement)
    return grouped(((question, repeat), answer) for question, repeat, answer in rows)


def committed_reply(database: Database, request: str) -> StoredReply | None:
    """The earliest stored reply to a request, whichever process stored it."""
    row = database.execute(_EARLIEST, {"request": request}).first()
    return stored_reply_of(row) if row else None


def answers_on_discarded(
    database: Database, model: str, benchmark: str, kin: Collection[str], but_by: Collection[str]
) -> set[str]:
    """Hashes of a model's answers whose last reply is a copy, or the original, of a discarded one.

    `kin` are the models that may hold that reply. Discards by the runs in `but_by` are ignored.
    """
    gone = (
        select(col(ReplyRow.created_at), col(ReplyRow.text))
        .join_from(DiscardRow, ReplyRow, col(ReplyRow.hash) == DiscardRow.hash)
        .where(col(ReplyRow.model).in_(kin), col(DiscardRow.run).not_in(but_by))
        .where(col(ReplyRow.hash).in_(DISCARDED))
        .correlate(None)
    )
    if not database.has_any(gone):
        return set()
    statement = (
        select(col(AnswerRow.hash))
        .join_from(AnswerRow, ReplyRow)
        .where(col(AnswerRow.model) == model, col(AnswerRow.benchmark) == benchmark)
        .where(col(AnswerRow.hash).not_in(DISCARDED))
        .where(tuple_(col(ReplyRow.created_at), col(ReplyRow.text)).in_(gone))
    )
    return set(database.connection.scalars(statement))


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


class MeanUsage(NamedTuple):
    """Mean token counts of stored answers or replies, for estimating what a run will cost."""

    rows: int
    prompt_tokens: float
    completion_tokens: float
    replies: float = 1


def usage_of_answers(database: Database, model: str, benchmark: str) -> MeanUsage:
    # Every other turn of an episode is a reply.
    replies = func.avg((func.coalesce(func.json_array_length(AnswerRow.turns), 1) + 1) // 2)
    statement = _means(AnswerRow).add_columns(replies)
    statement = statement.where(AnswerRow.model == model, AnswerRow.benchmark == benchmark)
    is_sound = col(AnswerRow.hash).not_in(select(col(SuspectRow.answer)))
    statement = statement.where(is_sound, col(AnswerRow.hash).not_in(DISCARDED))
    return MeanUsage(*database.execute(statement).one())


def usage_of_judge(database: Database, judge: str, benchmark: str) -> MeanUsage:
    """The mean token counts of a judge's replies about other models' answers to a benchmark."""
    statement = (
        _means(ReplyRow)
        .join_from(ReplyRow, RunRow)
        .join(ProtocolRow)
        .where(ReplyRow.model == judge, RunRow.model != judge, ProtocolRow.benchmark == benchmark)
        .where(_STANDS)
    )
    return MeanUsage(*database.execute(statement).one())


def _means(table: type[AnswerRow | ReplyRow]) -> Any:
    read, written = col(table.prompt_tokens), col(table.completion_tokens)
    statement = select(func.count(), func.avg(read), func.avg(written))
    return statement.where(read.is_not(None), written.is_not(None))
