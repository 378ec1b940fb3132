"""Reading the texts of questions and replies, to recognise them across results and protocols."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, cast

from sqlalchemy import select
from sqlmodel import col

from evalsite.datasets.numbering import Numbering, numbered
from evalsite.grading.conversation import reply_text
from evalsite.store.bulk import plain_rows
from evalsite.store.database import Database
from evalsite.store.results.queries import select_questions
from evalsite.store.results.turns import reply_hashes
from evalsite.store.schema.tables import AnswerRow, GradeRow, ReplyRow
from runners import ToolCall


class ReplyText(NamedTuple):
    """A reply's time and texts, which are equal in every copy of that reply."""

    created_at: str
    text: str  # with its tool calls
    reasoning: str | None


def numbering(database: Database, protocol: str) -> Numbering:
    names = "id", "content", "text", "options", "reference", "context"
    statement = select_questions(protocol, *names)
    return Numbering(numbered(*row) for row in database.execute(statement))


def answers_graded_by(database: Database, grades: Iterable[str]) -> list[str]:
    return [row.answer for row in plain_rows(database, GradeRow, grades).values()]


def every_answer(database: Database, model: str, benchmark: str) -> list[str]:
    """Hashes of a model identity's answers to a benchmark, oldest first, even replaced ones."""
    statement = (
        select(col(AnswerRow.hash))
        .where(col(AnswerRow.model) == model, col(AnswerRow.benchmark) == benchmark)
        .order_by(col(AnswerRow.replied_at))
    )
    return list(database.connection.scalars(statement))


def replies_by_id(
    database: Database, protocol: str, answers: Iterable[str]
) -> dict[str, list[ReplyText]]:
    """The replies in these answers by question id, for the questions that the protocol has."""
    ids = {row.hash: row.id for row in database.execute(select_questions(protocol, "hash", "id"))}
    rows = sorted(plain_rows(database, AnswerRow, answers).values(), key=lambda row: row.repeat)
    wanted = [
        (ids[row.question], key) for row in rows if row.question in ids for key in reply_hashes(row)
    ]
    replies = plain_rows(database, ReplyRow, (key for _, key in wanted))
    found = defaultdict(list)
    for id, key in wanted:
        reply = replies[key]
        text = reply_text(reply.text, cast(list[ToolCall], reply.tool_calls or []))
        found[id].append(ReplyText(reply.created_at, text, reply.reasoning))
    return dict(found)
