"""The one shape of every benchmark."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any, ClassVar, Generic, Literal, Protocol

from typing_extensions import TypeVar

from evalsite.config.schema import BenchmarkEntry
from evalsite.core.answer import Answer
from evalsite.core.description import Composite, Methodology, Scoring, TranscriptPolicy
from evalsite.core.grade import Fault, Grade
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.grading.judge import Judge
from runners import Message, Reply, Sampling

EntryT = TypeVar("EntryT", bound=BenchmarkEntry, default=BenchmarkEntry)

# In tokens: about what an episode's trimmed conversation holds.
LONGEST_HISTORY = 4000


@dataclass(frozen=True)
class Workload:
    reply_tokens: int = 300  # without reasoning
    turns: int = 1
    tokens_added_by_turn: int = 300  # to the next turn's prompt
    verdicts: int = 1  # requests to the judge or the host
    verdict_tokens: int = 60


class Chat(Protocol):
    """A conversation with the model, which starts with the question's prompt."""

    messages: list[Message]

    @property
    def host(self) -> Judge:
        """The second model, for a benchmark whose `judge_is_host`."""

    def say(self, text: str) -> None:
        """Add a turn of the user's, such as an environment's observation."""

    async def ask(self, shown: list[Message] | None = None) -> Reply:
        """Add the model's next turn. `shown` replaces the history that it sees, to trim it."""


class Benchmark(ABC, Generic[EntryT]):
    """Lists its questions, attempts one by talking to a model, and grades the attempt."""

    Entry: ClassVar[type[BenchmarkEntry]] = BenchmarkEntry
    title: ClassVar[str | None] = None
    summary: ClassVar[str] = ""
    column_titles: ClassVar[Mapping[str, str]] = {}
    episodes_vary: ClassVar[bool] = False
    may_skip_asking: ClassVar[bool] = False
    dimension: ClassVar[str | None] = None
    transcripts: ClassVar[TranscriptPolicy] = "all"
    content_note: ClassVar[str | None] = None  # readers see it before any transcript
    grades_slowly: ClassVar[bool] = False  # even without a judge, so that its progress is shown
    screens_quickly: ClassVar[bool] = False  # so `doctor` and a dry run screen it too
    judge_is_host: ClassVar[bool] = False  # it takes part in the attempt, not in the grading
    judge_use: ClassVar[Literal["never", "if_there_is_one", "always"]] = "never"
    # A reply's answer is whole once the model goes on to a question of its own, even if cut off.
    ends_at_further_question: ClassVar[bool] = False
    workload: ClassVar[Workload] = Workload()

    def __init__(self, name: str, entry: EntryT, root: Path, *, has_judge: bool) -> None:
        self.name = name
        self.entry = entry
        self.root = root
        self.judged = has_judge and self.wants_judge()

    def downloads(self) -> list[Download]:
        return []

    def prepare(self) -> None:
        """Build what attempting and grading need, ahead of a run."""

    def check_ready(self) -> None:
        """Raise `HarnessError` with the remedy if this machine cannot attempt or grade."""

    @abstractmethod
    def questions(self) -> list[Question]: ...

    def with_key(self, question: Question, key: str) -> Question:
        """The question with a corrected key. Raise `ValueError` with the remedy if it is none."""
        letters = list(ascii_uppercase[: len(question.options)])
        if letters and key.upper() not in letters:
            raise ValueError(f"the answer must be one of the letters {', '.join(letters)}.")
        # The sources supported the former key.
        return replace(question, reference=key.upper() if letters else key, sources=())

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """Why some of the questions, by id, cannot be graded fairly for any model."""
        return {}

    def prompt(self, question: Question) -> list[Message]:
        return [{"role": "user", "content": question.text}]

    def sampling(self, question: Question) -> Sampling:
        return {"temperature": 0, "max_tokens": 2048}

    def environment(self) -> dict[str, Any] | None:
        """Versions and templates that decide an episode, as JSON. A change plays it again."""
        return None

    async def attempt(self, question: Question, chat: Chat) -> Mapping[str, Any] | None:
        """Ask once. An environment plays an episode instead, and returns its verdict as JSON."""
        await chat.ask()
        return None

    def wants_judge(self) -> bool:
        return self.judge_use != "never"

    def grader(self) -> dict[str, Any]:
        """Versions and templates, as JSON. When they change, stored answers are graded again.

        A plugin's source and settings are added to it.
        """
        return {}

    @abstractmethod
    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        """Grade an answer that has no fault. Raise rather than guess."""

    async def close(self) -> None:
        """End whatever attempting and grading have started. It is called after every run."""

    def forfeit(self, fault: Fault) -> Grade:
        """What an answer earns that was cut off, empty, refused or never fitted the context."""
        return Grade(self.scoring().scale.low, fault)

    def scoring(self) -> Scoring:
        return Scoring()

    def part_of(self) -> Composite | None:
        return None

    def labels(self) -> list[str]:
        """What a reader must know beside the numbers."""
        return []

    def methodology(self) -> Methodology:
        """The docstring's first paragraph says what it measures, and the rest how it grades."""
        measures, _, grading = inspect.cleandoc(type(self).__doc__ or "").partition("\n\n")
        return Methodology(
            measures=" ".join(measures.split()),
            grading=" ".join(grading.split()) or "The plugin's own code grades each reply.",
            formula="The score is the mean of the questions' scores.",
        )
