"""Queries for runs, models, questions, graded answers, failures and second opinions."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Select, case, func, literal_column, null, select
from sqlmodel import col

from evalsite.store.bulk import RowT, columns, plain_rows
from evalsite.store.database import Database
from evalsite.store.history.voiding import KEYS
from evalsite.store.results import records
from evalsite.store.results.records import ListedQuestion, Opinion, Outcome, Run, Slot
from evalsite.store.schema.tables import (
    AnswerRow,
    FailureRow,
    GradeRow,
    ModelRow,
    OpinionRow,
    ProtocolQuestionRow,
    ProtocolRow,
    QuestionRow,
    ReplyRow,
    RunRow,
    SuspectRow,
    VoidRow,
)

KEYS_PER_QUERY = 500
# The keys of all rows that do not count, and of those among them that were not merely replaced.
DISCARDED = select(col(VoidRow.key))
UNDONE = DISCARDED.where(col(VoidRow.is_undone))


def expect_much_reading(database: Database) -> None:
    """Enlarge SQLite's page cache, to keep the indexes in memory while transcripts are read."""
    database.sql("PRAGMA cache_size = -128000")


def runs(database: Database, *, with_undone: bool = False) -> list[Run]:
    """The stored runs, oldest first. Undone and replaced ones are included only `with_undone`."""
    counting = select(col(RunRow.id)).where(col(RunRow.id).not_in(DISCARDED))
    ids = None if with_undone else database.connection.scalars(counting).all()
    # Runs first: outside a snapshot another process may add one, with its model, between the reads.
    rows = by_key(database, RunRow, ids).values()
    models, protocols = plain_rows(database, ModelRow), plain_rows(database, ProtocolRow)
    found = []
    for row in sorted(rows, key=lambda row: (row.started_at, row.id)):
        model, protocol = models[row.model], protocols[row.protocol]
        benchmark, grader, limit = protocol.benchmark, protocol.grader, protocol.question_limit
        parts, facts = protocol.parts, row.runner_settings.pop(records.FACTS, {})
        found.append(Run(row, model.id, model.identity, benchmark, grader, limit, parts, facts))
    return found


def model_ids(database: Database) -> set[str]:
    return set(database.connection.scalars(select(col(ModelRow.id))))


def models_named(database: Database, ids: Collection[str]) -> list[ModelRow]:
    statement = select(ModelRow).where(col(ModelRow.id).in_(ids)).order_by(col(ModelRow.hash))
    return [ModelRow(**row._asdict()) for row in database.execute(statement)]


def models_with_replies(database: Database) -> list[ModelRow]:
    has_reply = select(ReplyRow).where(col(ReplyRow.model) == ModelRow.hash).exists()
    rows = database.execute(select(ModelRow).where(has_reply))
    return [ModelRow(**row._asdict()) for row in rows]


def sweep_members(database: Database) -> dict[str, records.StoredSweepMember]:
    """Each model that has run as a sweep's checkpoint, by id, as of its last such run."""
    statement = (
        select(col(ModelRow.id), col(RunRow.runner), col(RunRow.sweep))
        .join_from(RunRow, ModelRow)
        .where(col(RunRow.sweep).is_not(None))
        .order_by(col(RunRow.started_at), col(RunRow.id))
    )
    rows = database.execute(statement)
    return {row.id: records.StoredSweepMember(row.runner, **row.sweep) for row in rows}


def by_key(
    database: Database, table: type[RowT], keys: Iterable[Any] | None = None
) -> dict[Any, RowT]:
    """A table's rows by primary key: all of them, or those with the given keys."""
    rows: dict[Any, Any] = plain_rows(database, table, keys)
    return {key: table(**row._asdict()) for key, row in rows.items()}


def select_questions(protocol: str, *names: str) -> Select[*tuple[Any, ...]]:
    """A query for these columns of a protocol's questions, in the protocol's order."""
    return (
        select(*columns(QuestionRow, *names))
        .join_from(ProtocolQuestionRow, QuestionRow)
        .where(col(ProtocolQuestionRow.protocol) == protocol)
        .order_by(col(ProtocolQuestionRow.position))
    )


def protocol_questions(database: Database, protocol: str) -> list[ListedQuestion]:
    statement = select_questions(protocol, *ListedQuestion._fields[:-1])
    rows = database.execute(statement.add_columns(col(ProtocolQuestionRow.not_evaluable)))
    return list(map(ListedQuestion._make, rows))


def question_texts(database: Database) -> list[tuple[str, str, str, list[str] | None, str | None]]:
    """The benchmark, id, text, options and context of every question that a run has listed."""
    names = "benchmark", "id", "text", "options", "context"
    statement = select(*columns(QuestionRow, *names)).distinct()
    return list(map(tuple, database.execute(statement)))


def newest_grade(database: Database) -> int:
    """A counter that rises with each stored grade, to detect that the results have changed."""
    statement: Any = select(func.max(literal_column("rowid"))).select_from(GradeRow)
    return int(database.connection.scalar(statement) or 0)


def has_closed_questions(database: Database, protocol: str) -> bool:
    return database.has_any(select_questions(protocol, "hash").where(col(QuestionRow.closed)))


def outcomes(
    database: Database, model: str, benchmark: str, grader: str, *, with_extracted: bool = False
) -> dict[Slot, Outcome]:
    """A model's answers to a benchmark with this grader's grades, one per question and repeat."""
    extracted = case((col(AnswerRow.outcome).is_(None), col(GradeRow.extracted)))
    is_its_grade = (col(GradeRow.answer) == AnswerRow.hash) & (col(GradeRow.grader) == grader)
    statement = (
        select(
            *columns(AnswerRow, "question", "repeat", "hash", "replied_at"),
            *columns(AnswerRow, "prompt_tokens", "completion_tokens", "seconds"),
            *columns(GradeRow, "hash", "created_at", "status", "score", "label", "measures"),
            func.coalesce(GradeRow.judged_by, AnswerRow.hosted_by),
            col(AnswerRow.hash).in_(select(col(SuspectRow.answer))),
            extracted if with_extracted else null(),
        )
        .outerjoin_from(AnswerRow, GradeRow, is_its_grade & col(GradeRow.hash).not_in(DISCARDED))
        .where(col(AnswerRow.model) == model, col(AnswerRow.benchmark) == benchmark)
        .where(col(AnswerRow.hash).not_in(DISCARDED))
    )
    earliest: dict[Slot, Outcome] = {}
    for outcome in map(Outcome._make, database.execute(statement).all()):
        rival = earliest.setdefault(outcome[:2], outcome)
        if rival is not outcome and _precedence(outcome) < _precedence(rival):
            earliest[outcome[:2]] = outcome
    return earliest


def _precedence(outcome: Outcome) -> tuple[bool, bool, str, str, str]:
    """Sort key for duplicate answers: not from a suspect server, then graded, then earliest."""
    flaws = outcome.was_suspected, outcome.grade is None
    return *flaws, outcome.replied_at, outcome.answer, outcome.graded_at or ""


def failures(database: Database, model: str, protocol: str) -> dict[Slot, tuple[str, str]]:
    """The status and message of a result's latest failure, by question and repeat."""
    statement = (
        select(FailureRow)
        .join(RunRow)
        .where(col(RunRow.model) == model, col(RunRow.protocol) == protocol)
        .where(col(RunRow.id).not_in(DISCARDED))
        .order_by(col(FailureRow.created_at), col(FailureRow.run))
    )
    return {(r.question, r.repeat): (r.status, r.message) for r in database.execute(statement)}


def opinions(database: Database, benchmark: str, grader: str) -> list[Opinion]:
    """Each person's or model's latest second opinion on each answer, with `grader`'s grade."""
    if not database.has_any(select(OpinionRow)):
        return []  # SQLite would go through every grade to find that out
    statement = (
        select(*columns(OpinionRow, "answer", "name", "model", "model_configured", "verdict"))
        .add_columns(col(GradeRow.label), col(GradeRow.score))
        .join_from(OpinionRow, AnswerRow)
        .join(GradeRow, col(GradeRow.answer) == AnswerRow.hash)
        .where(col(AnswerRow.benchmark) == benchmark, col(GradeRow.grader) == grader)
        .where(col(GradeRow.hash).not_in(DISCARDED), col(AnswerRow.hash).not_in(UNDONE))
        .where(literal_column(KEYS["opinion"]).not_in(DISCARDED))
        .order_by(col(OpinionRow.created_at), col(OpinionRow.answer), col(OpinionRow.name))
        .order_by(col(GradeRow.created_at).desc())
    )
    latest: dict[tuple[str, str], Opinion] = {}
    for opinion in map(Opinion._make, database.execute(statement)):
        latest.pop(opinion[:2], None)  # so that the list stays in the order of time
        latest[opinion[:2]] = opinion
    return list(latest.values())


def answers_starting(database: Database, prefix: str) -> list[AnswerRow]:
    statement = select(col(AnswerRow.hash)).where(col(AnswerRow.hash).between(prefix, prefix + "g"))
    return list(by_key(database, AnswerRow, database.connection.scalars(statement).all()).values())


def served_names(database: Database, model: str) -> list[str]:
    """The model names that servers have returned in this model's replies."""
    name = col(ReplyRow.served_model)
    statement = select(name).distinct().where(col(ReplyRow.model) == model).order_by(name)
    found = [each for each in database.connection.scalars(statement) if each]
    if len(found) < 2:
        return found
    counting = statement.where(col(ReplyRow.hash).not_in(DISCARDED))
    return [each for each in database.connection.scalars(counting) if each]
