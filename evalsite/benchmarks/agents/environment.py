"""The base class of agent environments, which play one episode for each question."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal, get_args

from evalsite.benchmarks.agents.dialogue import DIALOGUE_VERSION, ContextLimit, Dialogue
from evalsite.benchmarks.base import Chat, EntryT
from evalsite.benchmarks.preset import Preset
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Mean, Metric, Ratio, Scoring
from evalsite.core.grade import Fault, Grade
from evalsite.core.question import Question
from evalsite.grading.judge import Judge
from runners import Sampling

Ending = Literal[
    "completed", "invalid_format", "invalid_action", "round_limit", "context_limit", "token_limit"
]
_ENDINGS: tuple[Ending, ...] = get_args(Ending)
# For each fault, the measure that counts the turns which it kept from being an action.
_LOST_TURNS: dict[Fault, str] = {
    "truncated": "cut_off_turns",
    "refused": "refused_turns",
    "empty": "empty_turns",
}

# The endings and measures of an episode.
TRANSLATIONS = {
    "Completed": "正常结束",
    "Invalid format": "格式无效",
    "Invalid action": "动作无效",
    "Round limit": "轮数超限",
    "Context limit": "上下文超限",
    "Token limit": "回复长度超限",
    "turns": "轮数",
    "cut_off_turns": "被截断的轮数",
    "refused_turns": "被拦截的轮数",
    "empty_turns": "空回复的轮数",
}


@dataclass(frozen=True)
class EpisodeOutcome:
    """How one episode ended, and its score."""

    score: float  # 0 to 1
    ending: Ending
    answer: str | None = None  # what the model finally answered or chose
    note: str | None = None  # for the transcript: what the check found
    measures: Mapping[str, float] = field(default_factory=dict)


class Environment(Preset[EntryT]):
    """A benchmark in which the model acts over several turns, and the environment scores it."""

    dimension = "agent"
    may_skip_asking = True  # a task can be lost before the first turn
    metrics: ClassVar[Sequence[Metric]] = ()
    """The environment's own metrics, besides the endings and turns that all of them report."""
    default_measures: ClassVar[Mapping[str, float]] = {}
    """The value of each measure in an episode whose outcome leaves it out, such as a lost one."""

    @abstractmethod
    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        """Play one episode, and return its outcome.

        An uncaught `ContextLimit` scores 0, so catch it only where something is left to score.
        """

    @abstractmethod
    def rules(self) -> dict[str, Any]:
        """The version, texts and settings that affect how an episode plays out, as JSON."""

    def with_key(self, question: Question, key: str) -> Question:
        raise ValueError("its environment decides, not a key. Put it under `exclude` instead.")

    def sampling(self, question: Question) -> Sampling:
        return {"temperature": 0, "max_tokens": 512}

    def environment(self) -> dict[str, Any]:
        return {"dialogue": DIALOGUE_VERSION, **self.rules()}

    async def attempt(self, question: Question, chat: Chat) -> Mapping[str, Any]:
        dialogue = Dialogue(chat)
        try:
            outcome = await self.play(question, dialogue)
        except ContextLimit:
            outcome = EpisodeOutcome(0, "context_limit")
        # `cut_off_turns` is always present, since its absence marks an episode as outdated.
        counts = {"turns": dialogue.turns, "cut_off_turns": 0}
        counts |= {_LOST_TURNS[fault]: count for fault, count in dialogue.faults.items()}
        return asdict(outcome) | {
            "measures": {**self.default_measures, **outcome.measures, **counts}
        }

    def grader(self) -> dict[str, Any]:
        return {"episode": 2}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        outcome = EpisodeOutcome(**answer.outcome or {})
        is_cut_off = answer.finish_reason == "length" and outcome.ending != "completed"
        return Grade(
            outcome.score,
            _status(outcome, answer),
            label="token_limit" if is_cut_off else outcome.ending,
            extracted=outcome.answer,
            reasons=outcome.note,
            measures=outcome.measures,
        )

    def scoring(self) -> Scoring:
        endings: list[Metric] = [
            Ratio(
                name=ending,
                title=ending.replace("_", " ").capitalize(),
                numerator={ending: 1},
                denominator=dict.fromkeys(_ENDINGS, 1),
            )
            for ending in _ENDINGS
        ]
        turns = Mean(name="turns", title=bilingual("Mean turns", "平均轮数"), measure="turns")
        return Scoring(tree=self.tree, metrics=[*endings, turns, *self.metrics])


def percentage(measure: str, title: str, name: str | None = None) -> Mean:
    """A detail metric that shows a measure's mean in percent. `name` defaults to `measure`."""
    return Mean(name=name or measure, title=title, measure=measure, factor=100, is_detail=True)


def timeout_note(seconds: float) -> str:
    """The cause that is given for a query or statement that was stopped at its time limit."""
    return bilingual(
        "it took more than {seconds:g} s", "耗时超过 {seconds} 秒", "cause", seconds=seconds
    )


def _status(outcome: EpisodeOutcome, last: Answer) -> Fault | Literal["ok"]:
    """An episode's status: its last turn's fault, else an earlier one's, "unparsed" or "ok"."""
    if outcome.ending == "context_limit":
        return "too_long"
    if outcome.measures.get("turns") and (fault := Answer(last.text, last.finish_reason).fault):
        return fault
    for fault, measure in _LOST_TURNS.items():
        if outcome.measures.get(measure):
            return fault
    return "unparsed" if outcome.ending == "invalid_format" else "ok"


class Starter(Environment[BenchmarkEntry]):
    """An environment with a few model-written tasks, which needs no installation or download."""

    summary = bilingual(
        "This is a small task for agents that comes with evalsite.",
        "这是 evalsite 自带的一项小型智能体任务。",
    )

    def labels(self) -> list[str]:
        return [bilingual("model-written tasks", "任务由模型编写")]
