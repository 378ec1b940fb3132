"""What a reader makes of another tool's log. Nothing in it is particular to one tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalsite.core.description import Scoring
from evalsite.core.grade import Failure, Grade
from evalsite.core.question import Question
from runners import Access, Message, Sampling
from runners.conversation import Turn


@dataclass(frozen=True, slots=True)
class LoggedAnswer:
    """One question and repeat."""

    # The same for every model that took the task, so without a chat template or shuffled options.
    question: Question
    repeat: int = 0  # from 0
    prompt: Sequence[Message] = ()  # as it was sent
    # What followed: the model's replies, and what tools or users said between them.
    turns: Sequence[Turn] = ()
    grade: Grade | None = None  # the tool's own; None if it gave none, or gave one to a failure
    failure: tuple[Failure, str] | None = None  # why there is no grade, if the log says
    not_evaluable: str | None = None  # why it was left out for every model
    # One that the tool took for an answer or a verdict. Its grade went into the tool's figure.
    scored_failure: tuple[Failure, str] | None = None


@dataclass(frozen=True)
class LoggedRun:
    """One model taking one task."""

    tool: str  # in lower case, as in the benchmark's name `tool/task`
    tool_version: str | None
    task: str
    task_version: str | None
    model: str  # without the provider's prefix; a local path stays whole. Empty if it has none
    started_at: str  # ISO, with its time zone
    metric: str  # the tool's name for the score
    printed: float | None  # the tool's own figure for that metric, on the tool's scale
    # Empty if the log has only the figure, or if the metric is no mean of questions' scores.
    answers: Sequence[LoggedAnswer] = ()
    repeats: int = 1
    planned: int | None = None  # how many questions the run was to ask, logged or not
    task_size: int | None = None  # how many the whole task has
    is_limited: bool = False  # it is of a part of the task, whose size the log does not give
    # What else decides the measurement and is the same for every model, such as the number of
    # examples or the judge. Results are ranked together only if it is equal. It is published.
    setup: Mapping[str, Any] = field(default_factory=dict)
    sampling: Sampling = field(default_factory=dict)  # the model's; it is published
    access: Access = "api"
    scoring: Scoring | None = None  # None: every question weighs the same, on a scale that fits
    lower_is_better: bool = False
    printed_decimals: int = 9  # to which the tool rounded `printed`
    source: str | None = None  # who published it, if the log says
    is_dated: bool = True  # False if the log has no date, so that `started_at` is its file's
    renamed_from: str | None = None  # the log's own name for a model that is called by its folder
    dropped: int = 0  # questions beyond `planned` that the tool left out, as gaps in its ids show

    @property
    def benchmark(self) -> str:
        return f"{self.tool}/{self.task}"
