"""Writing a run's rows to the database, and finding stored replies that it can reuse."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sqlalchemy import bindparam, literal_column, update
from sqlmodel import col, select

from evalsite.core.answer import Answer
from evalsite.core.grade import Failure
from evalsite.core.hashing import digest
from evalsite.grading.replies.reasoning import split_reasoning
from evalsite.store.bulk import columns, insert_new
from evalsite.store.database import Database
from evalsite.store.results import rows
from evalsite.store.results.protocols import insert_protocol
from evalsite.store.results.queries import DISCARDED, UNDONE
from evalsite.store.results.records import Protocol, Slot, StoredReply, stored_reply_of
from evalsite.store.schema.tables import (
    AnswerRow,
    CommandRow,
    DiscardRow,
    FailureRow,
    GradeRow,
    ModelRow,
    OpinionRow,
    ReplyRow,
    RunRow,
    StoreRow,
    VoidRow,
    now,
)

LARGEST_BATCH = 1000

# Parents before children, for the foreign keys.
_UP_TO_REPLIES = (ModelRow, CommandRow, RunRow, DiscardRow, VoidRow, ReplyRow)
_ALL = (*_UP_TO_REPLIES, AnswerRow, GradeRow, FailureRow, OpinionRow)
# In the order of storing, so that a reply that a merge brings takes the place of none.
_FIRST_REPLY = (
    select(ReplyRow)
    .where(ReplyRow.request == bindparam("request"))
    .order_by(col(ReplyRow.hash).in_(UNDONE), literal_column("rowid"))
)
_ANSWER = (
    select(*columns(ReplyRow, "text", "finish_reason", "tool_calls", "logprobs"))
    .add_columns(col(AnswerRow.outcome))
    .select_from(AnswerRow)
    .outerjoin(ReplyRow)
    .where(AnswerRow.hash == bindparam("answer"))
)
_AGAINST = "SELECT hash FROM grade WHERE baseline_answer IN (SELECT value FROM json_each(?))"
_used: ContextVar[set[str] | None] = ContextVar("used_replies", default=None)


@contextmanager
def noting_replies() -> Iterator[set[str]]:
    """Collect the hashes of the replies that this asyncio task finds or adds within the block."""
    token = _used.set(hashes := set[str]())
    try:
        yield hashes
    finally:
        _used.reset(token)


class Recorder:
    """Writes all of a run's rows to the database, buffering them and committing in batches."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection = database.connection
        self._unsaved: dict[type[StoreRow], list[dict[str, Any]]] = defaultdict(list)
        self._unsaved_replies: dict[str, StoredReply] = {}
        # For each model that had no stored reply, its requests since then. This saves queries.
        self._requests_of_new_model: dict[str, set[str] | None] = {}
        # Discarded hashes: those in the database, and those that the plan has only decided on.
        self.discarded = set(self._connection.scalars(DISCARDED))

    def commit(self) -> None:
        self._save(_ALL)

    def commit_replies(self) -> None:
        """Commit only the replies, which cost money. Other rows can wait for a larger batch."""
        self._save(_UP_TO_REPLIES)

    def add_model(self, model: str, model_id: str, identity: dict[str, Any]) -> None:
        self._add(ModelRow, {"hash": model, "id": model_id, "identity": identity})

    def add_protocol(self, protocol: Protocol, *, closed: bool) -> None:
        with self._database.writing():
            insert_protocol(self._database, protocol, closed)

    def add_command(self, command: CommandRow) -> None:
        self._add(CommandRow, command.model_dump())

    def add_run(self, run: RunRow) -> None:
        self._add(RunRow, run.model_dump())

    def update_run(self, run: str, **values: Any) -> None:
        self.commit()
        with self._database.writing():
            self._connection.execute(update(RunRow).where(col(RunRow.id) == run).values(values))

    def find_reply(self, model: str, request: str) -> StoredReply | None:
        if (known := self._all_requests(model)) is not None and request not in known:
            return None
        if unsaved := self._unsaved_replies.get(request):
            return self._noted(unsaved)
        row = self._connection.execute(_FIRST_REPLY, {"request": request}).first()
        return self._noted(stored_reply_of(row)) if row else None

    def add_reply(self, request: str, model: str, run: str | None, stored: StoredReply) -> None:
        self._unsaved_replies[request] = self._noted(stored)
        if (known := self._all_requests(model)) is not None:
            known.add(request)
        self._add(ReplyRow, rows.reply_row(stored, request, model, run))

    def add_answer(self, row: rows.Values) -> str:
        """Store a row made by `rows.answer_row`, and return the answer's hash."""
        row["host_replies"] = self._not_discarded(row["host_replies"])
        # An episode that is played again from the same replies may end just as it did.
        while row["hash"] in self.discarded:
            row["hash"] = digest(row["hash"])
        self._add(AnswerRow, row)
        return str(row["hash"])

    def load_answer(self, answer: str) -> Answer:
        if AnswerRow in self._unsaved:
            self.commit()
        row = self._connection.execute(_ANSWER, {"answer": answer}).one()
        text, finish_reason = split_reasoning(row.text or "")[0], row.finish_reason or "stop"
        return Answer(text, finish_reason, row.outcome, row.tool_calls or (), row.logprobs or ())

    def add_grade(self, row: rows.Values) -> None:
        """Store a grade, given as a row made by `rows.grade_row`."""
        row["judge_replies"] = self._not_discarded(row["judge_replies"])
        self._add(GradeRow, row)

    def discard(self, hashes: Collection[str], run: str) -> None:
        """Mark these replies, answers and grades as replaced, with the grades against them."""
        created_at = now()
        for each in hashes:
            # Not through `_add`, which might commit an answer's row without its reply's.
            self._unsaved[DiscardRow].append({"hash": each, "run": run, "created_at": created_at})
        for each in (*hashes, *self.grades_against(hashes)):
            self.discarded.add(each)
            self._unsaved[VoidRow].append({"key": each, "is_undone": False})

    def grades_against(self, answers: Collection[str]) -> list[str]:
        """The hashes of the grades that compare another answer with one of a baseline's."""
        if not answers:
            return []
        return list(self._database.sql(_AGAINST, (json.dumps(list(answers)),)).scalars())

    def add_opinion(
        self, answer: str, name: str, verdict: str, model: str | None, configured: bool = False
    ) -> None:
        row = {"answer": answer, "name": name, "created_at": now(), "verdict": verdict}
        self._add(OpinionRow, row | {"model": model, "model_configured": configured})

    def add_failure(self, run: str, slot: Slot, status: Failure, message: str) -> None:
        self._add(FailureRow, rows.failure_row(run, slot, status, message))

    def _not_discarded(self, hashes: list[str] | None) -> list[str] | None:
        return [each for each in hashes or () if each not in self.discarded] or None

    def _noted(self, stored: StoredReply) -> StoredReply:
        if (used := _used.get()) is not None:
            used.add(stored.hash)
        return stored

    def _add(self, table: type[StoreRow], row: rows.Values) -> None:
        self._unsaved[table].append(row)
        if len(self._unsaved[table]) >= LARGEST_BATCH:
            self.commit()

    def _save(self, tables: Sequence[type[StoreRow]]) -> None:
        if waiting := [table for table in tables if table in self._unsaved]:
            with self._database.writing():
                for table in waiting:
                    insert_new(self._database, table, self._unsaved[table])
            for table in waiting:
                del self._unsaved[table]
            self._unsaved_replies.clear()

    def _all_requests(self, model: str) -> set[str] | None:
        if model not in self._requests_of_new_model:
            has_reply = self._database.has_any(select(ReplyRow.model).filter_by(model=model))
            self._requests_of_new_model[model] = None if has_reply else set()
        return self._requests_of_new_model[model]
