"""The common form into which every reader turns its tool's logs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evalsite.core.description import Scoring
from evalsite.core.grade import Failure, Grade
from evalsite.core.question import Question
from runners import Access, Message, Sampling, Tool
from runners.conversation import Turn

# A prompt, and the turns that followed it.
Conversation = tuple[Sequence[Message], Sequence[Turn]]


@dataclass(frozen=True, slots=True)
class LoggedAnswer:
    """A model's answer to one question in one repeat, as another tool logged it."""

    # The same for every model that took the task, so without a chat template or shuffled options.
    question: Question
    repeat: int = 0  # from 0
    prompt: Sequence[Message] = ()  # as it was sent
    # What followed: the model's replies, and what tools or users said between them.
    turns: Sequence[Turn] = ()
    grade: Grade | None = None  # the tool's own; None if it gave none, or gave one to a failure
    failure: tuple[Failure, str] | None = None  # why there is no grade, if the log says
    not_evaluable: str | None = None  # why it was left out for every model
    # A failure that the tool graded like an answer or a verdict, and counted in its score.
    scored_failure: tuple[Failure, str] | None = None
    tools: Sequence[Tool] = ()  # those that the model was offered
    # If it has calls or their results: the conversation with those written as text. A log is
    # recognised by a hash of that form, so each reader's wording of it must never change.
    flattened: Conversation | None = None


@dataclass(frozen=True)
class LoggedRun:
    """One model's run of one task, as another tool logged it."""

    tool: str  # in lower case, as in the benchmark's name `tool/task`
    tool_version: str | None
    task: str
    task_version: str | None
    model: str  # without the provider's prefix; a local path stays whole. Empty if it has none
    started_at: str  # ISO, with its time zone
    metric: str  # the tool's name for the score
    tool_score: float | None  # the tool's own value of that metric, on the tool's scale
    # Empty if the log has only the score, or if the metric is not a mean over questions.
    answers: Sequence[LoggedAnswer] = ()
    repeats: int = 1
    planned: int | None = None  # how many questions the run was to ask, logged or not
    task_size: int | None = None  # how many the whole task has
    is_limited: bool = False  # only part of the task was run, and the log lacks its size
    # Task settings that are the same for every model, such as the few-shot count or the judge.
    # Results are ranked together only if these are equal. They are published.
    setup: Mapping[str, Any] = field(default_factory=dict)
    sampling: Sampling = field(default_factory=dict)  # the model's settings; they are published
    access: Access = "api"
    scoring: Scoring = field(default_factory=Scoring)  # validation widens its scale if need be
    lower_is_better: bool = False
    tool_score_decimals: int = 9  # to which the tool rounded `tool_score`
    source: str | None = None  # who published it, if the log says
    is_dated: bool = True  # False if the log has no date, so that `started_at` is its file's
    renamed_from: str | None = None  # the log's name for a model that is named after its folder
    dropped: int = 0  # questions beyond `planned` that the tool left out, as gaps in its ids show

    @property
    def benchmark(self) -> str:
        return f"{self.tool}/{self.task}"

    @cached_property
    def first_answers(self) -> dict[str, LoggedAnswer]:
        """The first answer to each question, by the question's id."""
        first: dict[str, LoggedAnswer] = {}
        for answer in self.answers:
            first.setdefault(answer.question.id, answer)
        return first

    @property
    def unlogged(self) -> int:
        """How many of the questions that the run planned are not in its log."""
        return max(0, (self.planned or 0) - len(self.first_answers))

    @property
    def is_complete(self) -> bool:
        """Whether every planned question that can be evaluated has a grade in every repeat."""
        wanted = sum(not each.not_evaluable for each in self.first_answers.values()) + self.unlogged
        graded = sum(bool(answer.grade) for answer in self.answers if not answer.not_evaluable)
        return 0 < wanted * self.repeats <= graded
