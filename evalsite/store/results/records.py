"""The records that the store's functions take and return, other than single table rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from evalsite.core.description import Description
from evalsite.core.question import Question, identity_hash
from evalsite.store.schema.tables import RunRow
from runners import Message, Reply, Sampling, Tool

# A question's hash and the repeat number: the place of one answer in a result.
Slot = tuple[str, int]
Amount = TypeVar("Amount", int, float)

RUNNER_CODE = "(runner code "  # in a reply's source, this precedes the hash of the code
FACTS = "facts"  # the key in `runner_settings` under which a run's `facts` are stored

_REPLY_FIELDS = attrgetter(*Reply.__match_args__)


@dataclass(frozen=True, slots=True)
class PreparedQuestion:
    hash: str
    question: Question
    prompt: list[Message]
    sampling: Sampling
    not_evaluable: str | None = None
    tools: Sequence[Tool] = ()
    continuations: Sequence[str] = ()
    shown: dict[str, Any] | None = None  # further fields for its transcripts

    @property
    def content(self) -> str:
        """The question's `identity_hash`, computed on demand since few runs need it."""
        return identity_hash(self.question)


@dataclass(frozen=True)
class Protocol:
    """All that makes results comparable: the questions, prompts, sampling, grader and judge."""

    hash: str
    benchmark: str
    parts: dict[str, Any]
    grader: str
    limit: int | None
    questions: list[PreparedQuestion]


class StoredReply(NamedTuple):
    hash: str
    reply: Reply
    created_at: str
    thinking_budget: int | None = None  # the tokens added to its limit; the column `room`
    runner_code: str | None = None

    @property
    def source(self) -> str:
        return source_of(self.reply.served_model, self.runner_code)


@dataclass(frozen=True)
class Run:
    """A stored run, joined with its model's and its protocol's details."""

    row: RunRow
    model: str  # the id on the board
    identity: dict[str, Any]
    benchmark: str
    grader: str
    limit: int | None
    parts: dict[str, Any]  # what its protocol's hash is made of
    # What its checkpoint or submission told of the model, such as its size.
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def is_imported(self) -> bool:
        """Whether the run was read from another tool's log."""
        return self.row.origin == "imported"

    @property
    def is_baseline(self) -> bool:
        """Whether the run's model is the one that its pairwise benchmark compares others with."""
        return self.parts.get("baseline") == self.row.model

    @property
    def result_key(self) -> tuple[str, str, int]:
        """The model's hash, the protocol and the repeats. Runs that share it make one result."""
        return self.row.model, self.row.protocol, self.row.repeats

    def description(self) -> Description:
        """The benchmark's description, as it was stored with the run."""
        return Description.model_validate(self.row.description)


class StoredSweepMember(NamedTuple):
    runner: str
    sweep: str
    label: str
    folder: str
    pattern: str
    had_entry: bool  # whether the sweep had one


class ListedQuestion(NamedTuple):
    """One of a protocol's questions, with its metadata but without its texts."""

    hash: str
    content: str
    id: str
    category: str
    cluster: str | None
    tags: dict[str, str] | None
    closed: bool
    withheld: bool
    not_evaluable: str | None


class Outcome(NamedTuple):
    """The answer that counts for one question and repeat, with its grade if any, and no reply."""

    question: str
    repeat: int
    answer: str
    replied_at: str
    prompt_tokens: int | None
    completion_tokens: int | None
    seconds: float | None
    grade: str | None
    graded_at: str | None
    status: str | None
    score: float | None
    label: str | None
    measures: dict[str, float] | None
    judged_by: str | None  # the sources of its judge's or host's replies, one a line
    was_suspected: bool  # of coming from a broken server, in some result
    extracted: str | None  # read only on request, and never of an episode

    def without_grade(self) -> "Outcome":
        return self._replace(
            grade=None, graded_at=None, status=None, score=None, label=None, measures=None
        )


class Opinion(NamedTuple):
    answer: str
    name: str
    model: str | None
    model_configured: bool
    verdict: str
    # Of the grade that it is compared with.
    label: str | None
    score: float


def reply_of(row: Any) -> Reply:
    return Reply(*_REPLY_FIELDS(row))


def stored_reply_of(row: Any) -> StoredReply:
    return StoredReply(row.hash, reply_of(row), row.created_at, row.room, row.runner_code)


def source_of(served_model: str | None, runner_code: str | None) -> str:
    """A label that shows a model swap: the served name and any plugin runner's code hash."""
    if runner_code:
        return f"{served_model or ''} {RUNNER_CODE}{runner_code})".lstrip()
    return served_model or ""


def known_total(amounts: Iterable[Amount | None]) -> Amount | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
