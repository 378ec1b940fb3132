"""Storing a protocol with its questions."""

from typing import Any

from sqlalchemy import update
from sqlmodel import select

from evalsite.core.question import context_of
from evalsite.store.bulk import insert_new
from evalsite.store.database import Database
from evalsite.store.results.records import PreparedQuestion, Protocol
from evalsite.store.schema.tables import ProtocolQuestionRow, ProtocolRow, QuestionRow


def insert_protocol(database: Database, protocol: Protocol, closed: bool) -> None:
    """Store a protocol with its questions. Call it in a transaction, so both appear at once.

    `closed` marks all stored questions of its benchmark as not to be published.
    """
    if not database.has_any(select(ProtocolRow.hash).filter_by(hash=protocol.hash)):
        _insert(database, protocol, closed)
    if closed:
        questions = update(QuestionRow).filter_by(benchmark=protocol.benchmark)
        database.execute(questions.values(closed=True))


def _insert(database: Database, protocol: Protocol, closed: bool) -> None:
    row = {
        "hash": protocol.hash,
        "benchmark": protocol.benchmark,
        "parts": protocol.parts,
        "grader": protocol.grader,
        "question_limit": protocol.limit,
    }
    places = (
        {
            "protocol": protocol.hash,
            "position": position,
            "question": prepared.hash,
            "not_evaluable": prepared.not_evaluable,
        }
        for position, prepared in enumerate(protocol.questions)
    )
    questions = (_question_row(protocol, prepared, closed) for prepared in protocol.questions)
    insert_new(database, ProtocolRow, [row])
    insert_new(database, QuestionRow, questions)
    insert_new(database, ProtocolQuestionRow, places)


def _question_row(protocol: Protocol, prepared: PreparedQuestion, closed: bool) -> dict[str, Any]:
    question = prepared.question
    return {
        "hash": prepared.hash,
        "content": prepared.content,
        "benchmark": protocol.benchmark,
        "id": question.id,
        "category": question.category,
        "language": question.language,
        "cluster": question.cluster,
        "tags": dict(question.tags) or None,
        "closed": closed,
        "withheld": question.withheld,
        "text": question.text,
        "context": context_of(question) or None,
        "options": question.options or None,
        "reference": question.reference,
        "sources": question.sources or None,
        "prompt": prepared.prompt,
        "sampling": prepared.sampling,
        "tools": prepared.tools or None,
        "shown": prepared.shown,
    }
