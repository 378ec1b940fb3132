"""The interface that every benchmark implements, whether it is built in or a plugin."""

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
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Composite, Methodology, Scoring, TranscriptPolicy
from evalsite.core.grade import Fault, Grade
from evalsite.core.question import Question
from evalsite.datasets.downloads import Download
from evalsite.grading.judge import Judge
from runners import Message, Reply, Sampling, Tool, ToolCall

EntryT = TypeVar("EntryT", bound=BenchmarkEntry, default=BenchmarkEntry)

# Roughly how many tokens an episode's conversation holds once it is trimmed.
LONGEST_HISTORY = 4000


@dataclass(frozen=True)
class Workload:
    """A benchmark's guess at the size of one answer, for cost estimates before any is stored."""

    reply_tokens: int = 300  # without reasoning
    turns: int = 1
    tokens_added_by_turn: int = 300  # to the next turn's prompt
    verdicts: float = 1  # requests to the judge or the host, on average
    verdict_tokens: int = 60
    replies_judged: int = 1  # in each request to the judge


class Chat(Protocol):
    """The conversation with the model about one question, which `Benchmark.attempt` conducts.

    Attributes:
        messages: The conversation so far. It starts with the question's prompt.
        tools: The tools that the next `ask` offers. They start as `tool_definitions` gives them.
    """

    messages: list[Message]
    tools: list[Tool]

    @property
    def host(self) -> Judge:
        """The second model that takes part in the episode, if `judge_is_host` is set."""

    def say(self, text: str) -> None:
        """Add a user message to the conversation, without asking the model yet.

        Args:
            text: The message, such as an environment's observation.
        """

    def give_result(self, call: ToolCall, text: str) -> None:
        """Add the result of a tool call. Each call of a reply needs one before the next `ask`.

        Args:
            call: One of the last reply's `tool_calls`.
            text: What the tool returned, or its error message.
        """

    async def ask(self, shown: list[Message] | None = None) -> Reply:
        """Ask the model for its next turn, add the reply to the conversation, and return it.

        Args:
            shown: Messages to send in place of the whole conversation, to fit the context window.
        """


class Benchmark(ABC, Generic[EntryT]):
    """A set of questions, with a way to ask them and to grade the answers.

    A subclass must define `questions` and `grade`. All other methods have defaults.

    Attributes:
        name: The name of its entry in evalsite.toml.
        entry: Its settings, an instance of `Entry`.
        root: The board's folder, where relative paths start.
        judged: Whether a judge model is used in this run.
    """

    Entry: ClassVar[type[BenchmarkEntry]] = BenchmarkEntry
    """The class of its settings. A subclass of `BenchmarkEntry` adds keys of its own."""
    title: ClassVar[str | None] = None
    """Its name on the site. Default: the entry's name."""
    dimension: ClassVar[str | None] = None
    """The dimension of the board that it counts towards, such as "code"."""
    transcripts: ClassVar[TranscriptPolicy] = "all"
    """Which replies the site shows, unless the entry says otherwise."""
    content_note: ClassVar[str | None] = None
    """A content warning, which readers see before any transcript."""
    judge_use: ClassVar[Literal["never", "if_there_is_one", "always"]] = "never"
    """Whether `grade` gets a judge model."""

    # The rest are for built-ins.
    summary: ClassVar[str] = ""
    """One sentence that says what it is, shown beside scores that others have published."""
    column_titles: ClassVar[Mapping[str, str]] = {}
    """Titles for the columns of published scores, by the columns' own names."""
    question_count: ClassVar[int | None] = None
    """How many questions it has with the default settings, for the manual's list."""
    needs: ClassVar[str] = ""
    """What a user must provide to run it, for the manual's list."""
    workload: ClassVar[Workload] = Workload()
    """The expected size of one answer, for cost estimates."""
    judge_is_host: ClassVar[bool] = False
    """Whether the judge model takes part in episodes, as `Chat.host`, instead of grading them."""
    grades_slowly: ClassVar[bool] = False
    """Whether grading is slow even without a judge, so that its progress is shown."""
    screens_quickly: ClassVar[bool] = False
    """Whether `screen` is quick enough for `doctor` and a dry run to call it."""
    ends_at_further_question: ClassVar[bool] = False
    """Whether a truncated reply is still graded if the model had gone on to invent a question."""
    episodes_vary: ClassVar[bool] = False
    """Whether the same actions can give different observations, so replays cannot be compared."""
    may_skip_asking: ClassVar[bool] = False
    """Whether `attempt` may end without a request to the model. Otherwise that is an error."""

    def __init__(self, name: str, entry: EntryT, root: Path, *, has_judge: bool) -> None:
        """evalsite makes the instance. A subclass must pass these arguments on to `super()`.

        Args:
            name: The name of its entry in evalsite.toml.
            entry: Its validated settings.
            root: The board's folder.
            has_judge: Whether a judge model is configured for it.
        """
        self.name = name
        self.entry = entry
        self.root = root
        self.judged = has_judge and self.wants_judge()

    def downloads(self) -> list[Download]:
        """The pinned data files that it reads with these settings."""
        return []

    def prepare(self) -> None:
        """Build whatever attempting and grading need, ahead of a run.

        `evalsite prepare` calls it.
        """

    def check_ready(self) -> None:
        """Raise `HarnessError` with the remedy if this machine cannot attempt or grade."""

    @abstractmethod
    def questions(self) -> list[Question]:
        """All the questions, each with its own id. Every call must return the same ones."""

    def with_key(self, question: Question, key: str) -> Question:
        """A copy of a question with the answer key that the user gave under `corrections`.

        Args:
            question: The question as published.
            key: The corrected answer. If it is unusable, raise `ValueError` with the remedy.
        """
        letters = list(ascii_uppercase[: len(question.options)])
        if letters and key.upper() not in letters:
            raise ValueError(f"the answer must be one of the letters {', '.join(letters)}.")
        # The question's sources supported the former key, so they are dropped.
        return replace(question, reference=key.upper() if letters else key, sources=())

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        """Find the questions that no model could be graded on fairly, and give a reason by id.

        Args:
            questions: The questions of this run. Those that are returned are left out of it.
        """
        return {}

    def prompt(self, question: Question) -> list[Message]:
        """The messages that open the conversation. Default: the question's text as a user message.

        Args:
            question: The question to ask.
        """
        return [{"role": "user", "content": question.text}]

    def tool_definitions(self, question: Question) -> list[Tool]:
        """The tools that the model may call, in OpenAI's form. Default: none.

        Args:
            question: The question to ask.
        """
        return []

    def continuations_to_score(self, question: Question) -> list[str]:
        """Texts to score by their probability after the prompt, in place of asking for a reply.

        The prompt must then be one message. `grade` finds the result in `answer.logprobs`.

        Args:
            question: The question to ask.
        """
        return []

    def sampling(self, question: Question) -> Sampling:
        """The sampling settings, under the OpenAI chat API's keys. `max_tokens` is required.

        Args:
            question: The question to ask, since the settings may depend on it.
        """
        return {"temperature": 0, "max_tokens": 2048}

    def environment(self) -> dict[str, Any] | None:
        """The versions and templates that decide an episode, as JSON, or None without episodes.

        When they change, stored episodes are played again.
        """
        return None

    async def attempt(self, question: Question, chat: Chat) -> Mapping[str, Any] | None:
        """Get the model's answer to one question. Default: ask once.

        Override it to play an episode of several turns. The dict that it returns, which must be
        JSON, is stored and becomes `answer.outcome`.

        Args:
            question: The question to answer.
            chat: The conversation, which already holds the prompt. Await `chat.ask()` at least
                once.
        """
        await chat.ask()
        return None

    def wants_judge(self) -> bool:
        """Whether it uses a judge model with these settings, if one is configured."""
        return self.judge_use != "never"

    def grader(self) -> dict[str, Any]:
        """The versions and templates that decide a grade, as JSON.

        When they change, stored answers are graded again. A plugin's source and settings are added
        automatically.
        """
        return {}

    @abstractmethod
    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        """Grade one answer. Raise `HarnessError` rather than guess.

        Args:
            question: The question, with its reference answer.
            answer: The model's answer. An empty, truncated or refused one goes to `forfeit`
                instead, unless `attempt` returned an outcome.
            judge: The judge model, or None if `judge_use` or the configuration gives none.
        """

    def grades_truncated(self, question: Question) -> bool:
        """Whether a truncated reply is graded up to a question that the model went on to invent.

        It is for built-ins, which set `ends_at_further_question` if that holds for all questions.

        Args:
            question: The question whose reply was truncated.
        """
        return self.ends_at_further_question

    async def close(self) -> None:
        """Free whatever attempting and grading have started. It is called after every run."""

    def forfeit(self, fault: Fault) -> Grade:
        """The grade of an answer that cannot be graded, through the model's fault: the lowest.

        Args:
            fault: Why: the reply was truncated, empty or refused, or the prompt was too long.
        """
        return Grade(self.scoring().scale.low, fault)

    def forfeit_measures(self, question: Question) -> dict[str, float]:
        """The measures of a truncated, empty or refused reply, which never reaches `grade`.

        A `MeasureRatio` needs its denominator from here, or such replies would not count in it.

        Args:
            question: The question that was not answered.
        """
        return {}

    def scoring(self) -> Scoring:
        """The scale of grades, how categories add up, and further metrics. Default: 0 to 1."""
        return Scoring()

    def part_of(self) -> Composite | None:
        """The composite score that this benchmark is a part of, such as AgentBench's, if any."""
        return None

    def labels(self) -> list[str]:
        """Short notes that the site shows beside the scores, such as "5-shot"."""
        return []

    def methodology(self) -> Methodology:
        """The description for the site's methodology page.

        By default the first paragraph of the class's docstring says what is measured, and the rest
        how it is graded.
        """
        measures, _, grading = inspect.cleandoc(type(self).__doc__ or "").partition("\n\n")
        return Methodology(
            measures=" ".join(measures.split()),
            grading=" ".join(grading.split())
            or bilingual(
                "The plugin's own code grades each reply.", "每条回复由插件自己的代码评分。"
            ),
            formula=bilingual(
                "The score is the mean of the questions' scores.", "得分为各题得分的平均值。"
            ),
        )
