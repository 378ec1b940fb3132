"""Mean token counts of stored prompts and replies, for estimating what a run will cost."""

from typing import Any, NamedTuple

from sqlalchemy import func, select
from sqlmodel import col

from evalsite.store.database import Database
from evalsite.store.results.queries import DISCARDED, UNDONE
from evalsite.store.schema.tables import AnswerRow, ProtocolRow, ReplyRow, RunRow, SuspectRow


class MeanUsage(NamedTuple):
    rows: int
    prompt_tokens: float
    completion_tokens: float
    replies: float = 1


def of_answers(database: Database, model: str, benchmark: str) -> MeanUsage:
    # Every other turn of an episode is a reply.
    replies = func.avg((func.coalesce(func.json_array_length(AnswerRow.turns), 1) + 1) // 2)
    statement = _means(AnswerRow).add_columns(replies)
    statement = statement.where(AnswerRow.model == model, AnswerRow.benchmark == benchmark)
    is_sound = col(AnswerRow.hash).not_in(select(col(SuspectRow.answer)))
    statement = statement.where(is_sound, col(AnswerRow.hash).not_in(DISCARDED))
    return MeanUsage(*database.execute(statement).one())


def of_judge(database: Database, judge: str, benchmark: str) -> MeanUsage:
    """The mean token counts of a judge's replies about other models' answers to a benchmark."""
    statement = (
        _means(ReplyRow)
        .join_from(ReplyRow, RunRow)
        .join(ProtocolRow)
        .where(ReplyRow.model == judge, RunRow.model != judge, ProtocolRow.benchmark == benchmark)
        .where(col(ReplyRow.hash).not_in(UNDONE))
    )
    return MeanUsage(*database.execute(statement).one())


def _means(table: type[AnswerRow | ReplyRow]) -> Any:
    read, written = col(table.prompt_tokens), col(table.completion_tokens)
    statement = select(func.count(), func.avg(read), func.avg(written))
    return statement.where(read.is_not(None), written.is_not(None))
