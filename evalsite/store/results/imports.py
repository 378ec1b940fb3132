"""Storing a run that was imported from another tool's log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from evalsite.core.grade import Failure, Grade
from evalsite.core.hashing import digest
from evalsite.store.bulk import ROWS_AT_ONCE, insert_new
from evalsite.store.database import Database
from evalsite.store.results import rows
from evalsite.store.results.records import Run, Slot
from evalsite.store.results.turns import StoredTurn
from evalsite.store.schema import tables
from evalsite.store.schema.tables import AnswerRow, FailureRow, GradeRow, ReplyRow, StoreRow
from runners import Message, Reply, Tool
from runners.conversation import Turn


@dataclass(frozen=True, slots=True)
class ImportedAnswer:
    slot: Slot
    prompt: Sequence[Message]  # stored with the answer: another tool words it anew for each model
    turns: Sequence[Turn]
    grade: Grade | None
    failure: tuple[Failure, str] | None
    tools: Sequence[Tool]  # also with the answer: runs with other tools share its question


def insert_run(
    database: Database, run: Run, answers: Iterable[ImportedAnswer], *, is_again: bool
) -> None:
    """Store an imported run and its answers. First begin a transaction, and store its protocol.

    With `is_again`, an undone or replaced run has the same rows, and they are made to count again.
    """
    model = {"hash": run.row.model, "id": run.model, "identity": run.identity}
    insert_new(database, tables.ModelRow, [model])
    insert_new(database, tables.RunRow, [run.row.model_dump()])
    remaining = iter(answers)
    while batch := [row for each in islice(remaining, ROWS_AT_ONCE) for row in _rows(run, each)]:
        for table in (ReplyRow, AnswerRow, GradeRow, FailureRow):
            insert_new(database, table, (row for its_table, row in batch if its_table is table))
        if is_again:
            made = (row["hash"] for table, row in batch if table in (ReplyRow, AnswerRow))
            makers = ({"hash": each, "run": run.row.id} for each in made)
            insert_new(database, tables.MakerRow, makers)


def replace_run(database: Database, old: Run, new: Run) -> None:
    """Mark a stored run as replaced by a new import of the same log."""
    row = {"hash": old.row.id, "run": new.row.id, "created_at": tables.now()}
    insert_new(database, tables.DiscardRow, [row])


def _rows(run: Run, answer: ImportedAnswer) -> Iterator[tuple[type[StoreRow], rows.Values]]:
    model = run.row.model
    if answer.failure:
        yield FailureRow, rows.failure_row(run.row.id, answer.slot, *answer.failure)
        if answer.failure[0] in ("model_error", "unsupported"):
            return
    turns: list[StoredTurn] = list(answer.prompt)
    for number, turn in enumerate(answer.turns):
        if not isinstance(turn, Reply):
            turns.append(turn)
        else:
            request = digest([model, answer.slot, number])
            turns.append(stored := rows.stored_reply(request, turn, run.row.started_at))
            yield ReplyRow, rows.reply_row(stored, request, model, run.row.id)
    row = rows.answer_row(
        model, run.benchmark, answer.slot, turns, run.row.id, imported_tools=answer.tools
    )
    yield AnswerRow, row | {"replied_at": run.row.started_at}
    if answer.grade:
        yield GradeRow, rows.grade_row(row["hash"], run.grader, answer.grade, run.row.id)
