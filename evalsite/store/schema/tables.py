"""The database's tables. Rows refer to each other by content hash, so databases can be merged.

Replies, answers and grades are only ever added. Times are ISO text in UTC.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Index, MetaData, text
from sqlmodel import Field, SQLModel


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _json(*, optional: bool = False) -> Any:
    return Field(sa_type=JSON(none_as_null=True), nullable=optional)


class StoreRow(SQLModel):
    # Our own, so that a program that imports evalsite may have SQLModel tables too.
    metadata = MetaData()


class ModelRow(StoreRow, table=True):
    """A model with particular weights and settings. Changing either adds a row with the same id."""

    __tablename__ = "model"

    hash: str = Field(primary_key=True)
    id: str
    identity: dict[str, Any] = _json()


class QuestionRow(StoreRow, table=True):
    """A question as it is asked: another prompt, sampling or reference answer makes a new row."""

    __tablename__ = "question"

    hash: str = Field(primary_key=True)
    content: str  # the hash of its text, options and key, however it is named and posed
    benchmark: str
    id: str
    category: str
    language: str
    cluster: str | None
    tags: dict[str, str] | None = _json(optional=True)
    closed: bool
    withheld: bool
    text: str
    options: list[str] | None = _json(optional=True)
    reference: str
    sources: list[str] | None = _json(optional=True)
    prompt: list[dict[str, Any]] = _json()
    sampling: dict[str, Any] = _json()
    tools: list[dict[str, Any]] | None = _json(optional=True)
    # Further fields of `Transcript` that a question file's row gives, such as its criteria.
    shown: dict[str, Any] | None = _json(optional=True)
    context: str | None = None  # its row's system prompt, other turns and tools, to recognise it by


class ProtocolRow(StoreRow, table=True):
    __tablename__ = "protocol"

    hash: str = Field(primary_key=True)
    benchmark: str
    parts: dict[str, Any] = _json()  # what was hashed: questions, prompt, sampling, grader, judge
    grader: str  # the hash of grader and judge, which grades are filed under
    question_limit: int | None


class ProtocolQuestionRow(StoreRow, table=True):
    __tablename__ = "protocol_question"
    __table_args__ = ({"sqlite_with_rowid": False},)

    protocol: str = Field(primary_key=True, foreign_key="protocol.hash")
    position: int = Field(primary_key=True)
    question: str = Field(foreign_key="question.hash")
    not_evaluable: str | None  # the reason


class CommandRow(StoreRow, table=True):
    """A run, import or merge that changed the results: one line of `evalsite history`."""

    __tablename__ = "command"

    id: str = Field(primary_key=True)
    kind: str
    created_at: str
    undos: int  # each undo and each restore adds one, so it is odd while the command is undone
    is_shard: bool
    seed: str | None  # if it ran in a shard, the hash of the board that was split


class SeedRow(StoreRow, table=True):
    """In a shard's database, the hash that identifies the database that it was split from."""

    __tablename__ = "seed"

    board: str = Field(primary_key=True)


class RunRow(StoreRow, table=True):
    """One model taking one benchmark. Runs of one model, protocol and repeats are one result."""

    __tablename__ = "run"

    id: str = Field(primary_key=True)
    model: str = Field(foreign_key="model.hash")
    protocol: str = Field(foreign_key="protocol.hash")
    repeats: int
    origin: str
    access: str
    started_at: str
    finished_at: str | None
    evalsite_version: str
    runner: str
    engine: str | None
    runner_settings: dict[str, Any] = _json()
    sampling: list[dict[str, Any]] = _json()  # each distinct setting that was sent
    judge: dict[str, Any] | None = _json(optional=True)
    # What evalsite.toml said, which decides whether the result is current, and on the board.
    settings_digests: dict[str, str] = _json()
    model_digest: str
    model_configured: bool
    benchmark_configured: bool
    # Of a sweep's member: sweep, label, folder and had_entry. It is never published.
    sweep: dict[str, Any] | None = _json(optional=True)
    description: dict[str, Any] = _json()
    command: str | None = None


class ReplyRow(StoreRow, table=True):
    __tablename__ = "reply"
    __table_args__ = (
        Index("ix_reply_source", "model", "served_model", "runner_code", "created_at"),
        Index("ix_reply_with_room", "model", sqlite_where=text("room IS NOT NULL")),
    )

    hash: str = Field(primary_key=True)
    request: str = Field(index=True)
    model: str = Field(foreign_key="model.hash")
    run: str | None = Field(foreign_key="run.id")  # None for a second judge's in an audit
    created_at: str
    finish_reason: str
    prompt_tokens: int | None
    completion_tokens: int | None
    latency: float | None
    served_model: str | None
    text: str  # as it came, with any reasoning block
    reasoning: str | None  # the reasoning, if the server sent it separately
    reasoning_tokens: int | None
    tool_calls: list[dict[str, str]] | None = _json(optional=True)
    room: int | None  # its thinking budget: the tokens added to its limit
    runner_code: str | None  # the hash of the source of a plugin's runner
    provider_data: dict[str, Any] | None = _json(optional=True)
    logprobs: list[float] | None = _json(optional=True)


class AnswerRow(StoreRow, table=True):
    """A model's finished attempt at a question: one reply, or a whole episode."""

    __tablename__ = "answer"
    __table_args__ = (
        Index("ix_answer_result", "model", "benchmark"),
        Index("ix_answer_question", "model", "question"),  # for the views
    )

    hash: str = Field(primary_key=True)
    model: str = Field(foreign_key="model.hash")
    benchmark: str
    question: str = Field(foreign_key="question.hash")
    repeat: int
    replied_at: str
    prompt_tokens: int | None
    completion_tokens: int | None
    seconds: float | None  # spent waiting for its replies
    reply: str | None = Field(foreign_key="reply.hash")  # the last one
    # Of an episode: the environment's verdict, and the turns that follow the prompt, as
    # `results.turns` encodes them. If imported, the prompt comes first.
    outcome: dict[str, Any] | None = _json(optional=True)
    turns: list[dict[str, Any]] | None = _json(optional=True)
    hosted_by: str | None  # the sources of the host's replies, one a line
    run: str | None
    host_replies: list[str] | None = _json(optional=True)


class GradeRow(StoreRow, table=True):
    __tablename__ = "grade"
    __table_args__ = (
        Index("ix_grade_answer", "answer", "grader"),
        Index("ix_grade_against", "baseline_answer", sqlite_where=text("baseline_answer NOT NULL")),
    )

    hash: str = Field(primary_key=True)
    answer: str = Field(foreign_key="answer.hash")
    grader: str
    created_at: str
    status: str
    score: float
    label: str | None
    measures: dict[str, float] | None = _json(optional=True)
    extracted: str | None
    rule: str | None
    reasons: str | None
    judged_by: str | None  # the sources of the judge's replies, one a line
    run: str | None
    judge_replies: list[str] | None = _json(optional=True)
    baseline_answer: str | None = None  # the answer that it was compared with, if pairwise


class DiscardRow(StoreRow, table=True):
    """Marks a reply, answer, grade or imported run as replaced by a later run."""

    __tablename__ = "discard"

    hash: str = Field(primary_key=True)
    run: str = Field(primary_key=True)
    created_at: str


class MakerRow(StoreRow, table=True):
    """Another run that made an identical reply or answer, which stays until all are undone."""

    __tablename__ = "maker"
    __table_args__ = ({"sqlite_with_rowid": False},)

    hash: str = Field(primary_key=True)
    run: str = Field(primary_key=True)


class ArrivalRow(StoreRow, table=True):
    """Records that a merge added a row. The row is ignored once all such merges are undone."""

    __tablename__ = "arrival"
    __table_args__ = ({"sqlite_with_rowid": False},)

    key: str = Field(primary_key=True)  # see `history.voiding.KEYS`
    merge: str = Field(primary_key=True)  # empty where it was set aside, for a conflict


class VoidRow(StoreRow, table=True):
    """The key of a replaced, undone or set-aside row, to be ignored. See `history.voiding`."""

    __tablename__ = "void"
    __table_args__ = ({"sqlite_with_rowid": False},)

    key: str = Field(primary_key=True)
    is_undone: bool  # true if undone or set aside, false if only replaced


class SuspectRow(StoreRow, table=True):
    """An answer that seems to come from a broken server. It counts only with `accept_replies`."""

    __tablename__ = "suspect"

    answer: str = Field(primary_key=True, foreign_key="answer.hash")
    # By protocol, since most of a trial's answers may be only a few of a full run's.
    protocol: str = Field(primary_key=True, foreign_key="protocol.hash")
    cause: str


class FailureRow(StoreRow, table=True):
    """An error of the provider, the judge or the harness on one question. It has no score."""

    __tablename__ = "failure"

    run: str = Field(primary_key=True, foreign_key="run.id")
    question: str = Field(primary_key=True, foreign_key="question.hash")
    repeat: int = Field(primary_key=True)
    created_at: str
    status: str
    message: str


class TallyRow(StoreRow, table=True):
    """One result's cached grades, kept only for speed. See `results.grade_cache`."""

    __tablename__ = "tally"

    model: str = Field(primary_key=True)
    benchmark: str = Field(primary_key=True)
    protocol: str = Field(primary_key=True)
    repeats: int = Field(primary_key=True)
    version: int
    content: str


class OpinionRow(StoreRow, table=True):
    """A second opinion on an answer, for checking its judge. Each name's latest one counts."""

    __tablename__ = "opinion"

    answer: str = Field(primary_key=True, foreign_key="answer.hash")
    name: str = Field(primary_key=True)  # who gave it
    created_at: str = Field(primary_key=True)
    model: str | None = Field(foreign_key="model.hash")  # None for people
    model_configured: bool
    verdict: str  # a label, or a rating


class ForgottenRow(StoreRow, table=True):
    """Records that one name's opinions on a benchmark were deleted, so no merge restores them."""

    __tablename__ = "forgotten"

    hash: str = Field(primary_key=True)  # of the benchmark and the name
    created_at: str = Field(primary_key=True)


class ReportedRow(StoreRow, table=True):
    """One version of an imported table of published scores. Each name's latest version counts."""

    __tablename__ = "reported"

    name: str = Field(primary_key=True)
    created_at: str = Field(primary_key=True)
    content: dict[str, Any] = _json()
    command: str | None = None
    # Of a table of logs' figures, which imports add to: the models whose figure this row changed.
    changed: list[str] | None = _json(optional=True)


class RestrictionRow(StoreRow, table=True):
    """A model's or benchmark's privacy setting, kept after it is deleted from evalsite.toml."""

    __tablename__ = "restriction"

    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    rule: str = Field(primary_key=True)
    value: str = Field(primary_key=True)


class PinRow(StoreRow, table=True):
    """The question that an id referred to when a notice, an amendment or a file first named it."""

    __tablename__ = "pin"

    benchmark: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)  # the notices, amendments or file that named it
    id: str = Field(primary_key=True)
    content: str = Field(primary_key=True)  # JSON
    created_at: str


class BlobRow(StoreRow, table=True):
    """The content of a release's file, stored once however many releases have it."""

    __tablename__ = "blob"

    hash: str = Field(primary_key=True)  # SHA-256 of the bytes
    content: bytes  # compressed with zlib


class ReleaseRow(StoreRow, table=True):
    __tablename__ = "release"

    name: str = Field(primary_key=True)
    position: int  # in the order of freezing, whatever the machines' clocks said
    created_at: str
    files: dict[str, str] = _json()  # the blob of each data file, by path
    excerpts: dict[str, str] = _json()  # the blob of each benchmark's examples
    results: list[dict[str, Any]] = _json()  # the run and the exact grades behind each
