"""Queries for reusing replies across a model's ids and settings."""

from collections.abc import Collection

from sqlalchemy import select, tuple_
from sqlmodel import col

from evalsite.store.database import Database
from evalsite.store.results.queries import DISCARDED
from evalsite.store.results.records import StoredReply, stored_reply_of
from evalsite.store.schema.tables import AnswerRow, DiscardRow, ModelRow, ReplyRow


def models_named(database: Database, ids: Collection[str]) -> list[ModelRow]:
    statement = select(ModelRow).where(col(ModelRow.id).in_(ids)).order_by(col(ModelRow.hash))
    return [ModelRow(**row._asdict()) for row in database.execute(statement)]


def models_with_replies(database: Database) -> list[ModelRow]:
    has_reply = select(ReplyRow).where(col(ReplyRow.model) == ModelRow.hash).exists()
    rows = database.execute(select(ModelRow).where(has_reply))
    return [ModelRow(**row._asdict()) for row in rows]


def committed_reply(database: Database, request: str) -> StoredReply | None:
    """The earliest stored reply to a request, whichever process stored it."""
    statement = select(ReplyRow).filter_by(request=request)
    row = database.execute(statement.order_by(col(ReplyRow.created_at), col(ReplyRow.hash))).first()
    return stored_reply_of(row) if row else None


def answers_on_discarded_replies(
    database: Database, model: str, benchmark: str, kin: Collection[str], but_by: Collection[str]
) -> list[str]:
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
        return []
    statement = (
        select(col(AnswerRow.hash))
        .join_from(AnswerRow, ReplyRow)
        .where(col(AnswerRow.model) == model, col(AnswerRow.benchmark) == benchmark)
        .where(col(AnswerRow.hash).not_in(DISCARDED))
        .where(tuple_(col(ReplyRow.created_at), col(ReplyRow.text)).in_(gone))
    )
    return list(database.connection.scalars(statement))
