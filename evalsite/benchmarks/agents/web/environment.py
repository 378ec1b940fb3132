"""Web browsing: choose the next element and action on a recorded page, as in Mind2Web."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from evalsite.benchmarks.agents.dialogue import Dialogue
from evalsite.benchmarks.agents.environment import EpisodeOutcome, percentage
from evalsite.benchmarks.agents.folders import DataEnvironment
from evalsite.benchmarks.agents.web import steps
from evalsite.benchmarks.agents.web.steps import TOP, Step
from evalsite.benchmarks.base import EntryT, Workload
from evalsite.core.bilingual import bilingual
from evalsite.core.question import Question
from evalsite.grading.extraction import clean
from evalsite.util.text import excerpt, fill
from runners import Message

STARTER = Path(__file__).with_name("starter")
PER_ROUND = 5
LETTERS = "ABCDEF"  # the first stands for none of the candidates
QUESTION = """\
'''
{page}
'''

That is a part of the web page on which you are working.
Task: {task}
Previous actions:
{earlier}
Which element do you use next? Reply with "Answer:" and its letter, then "Action:" and CLICK, TYPE \
or SELECT, then "Value:" if there is something to type or select. If it is not listed, answer A.

A. None of these
{choices}"""

# A small letter counts only where it cannot be the word "a".
_LETTER = re.compile(r"(?i:answer) *+:\s*+[(\[]?([A-F](?!\w)|[a-f](?=[.)\]]| *+$))", re.MULTILINE)
_OPERATION = re.compile(r"\baction *+:\s*+(click|select|type)\b", re.IGNORECASE)
_VALUE = re.compile(r"(?:\bValue|^ *+(?i:value)) *+:(.*)", re.MULTILINE)

_UNREACHABLE_NOTE = bilingual(
    "The right element is not among the {top:number} best ranked, so nothing was asked.",
    "正确元素不在排名前 {top} 的候选项之中，因此未向模型提问。",
    "episode",
    top=TOP,
)
_LETTER_NOTE = bilingual("The letter stands for no choice.", "该字母不对应任何选项。", "episode")
_REJECTED_NOTE = bilingual("Every candidate was turned down.", "所有候选项均被否决。", "episode")

TRANSLATIONS = {"action_f1": "动作 F1", "reachable": "该步可成功"}


class Browsing(DataEnvironment[EntryT]):
    """The browsing environment, which AgentBench's Mind2Web tasks and the starter share."""

    withheld: ClassVar[bool] = False
    form = steps.STEPS_FORM
    convert = staticmethod(steps.write_steps)
    workload = Workload(reply_tokens=60, turns=3, tokens_added_by_turn=0)
    prompt_templates = [QUESTION]
    metrics = [
        percentage("element_accuracy", bilingual("Element accuracy", "元素准确率")),
        percentage("action_f1", bilingual("Action F1", "动作 F1")),
        percentage("reachable", bilingual("Steps that can be won", "可成功步骤的比例")),
    ]
    default_measures = {"element_accuracy": 0, "action_f1": 0, "reachable": 1}
    measures = bilingual(
        "Whether a model can choose the next element and action of a task on a stored web page. "
        "Each step is one question, and shows the right earlier actions.",
        "考查模型能否在存档的网页上，为任务选出下一步要操作的元素和动作。"
        "每个步骤算一道题目，并给出此前的正确动作。",
    )
    grading = bilingual(
        "The {top:number} best-ranked elements are offered {per_round:number} at a time, "
        "and a chosen one is offered again until one is left. The step succeeds if that element is "
        "right and the action has exactly the right words. A step whose right element is not among "
        "the {top:number} fails for every model.",
        "排序最靠前的 {top} 个元素每次给出 {per_round} 个，被选中的进入下一轮，直到只剩一个。"
        "该元素正确且动作的用词完全一致，这一步才算成功。若正确元素不在这 {top} 个之中，"
        "所有模型在这一步均计为失败。",
        top=TOP,
        per_round=PER_ROUND,
    )
    formula = bilingual(
        "The score is the percentage of steps that succeed. In the interval, the steps of a task "
        "count as one draw.",
        "得分为成功步骤的百分比。计算置信区间时，同一任务的各步骤算作一个题组。",
    )

    @abstractmethod
    def read_examples(self) -> list[Message]:
        """The few-shot examples that precede each round's question."""

    @cached_property
    def _examples(self) -> list[Message]:
        return self.read_examples()

    @cached_property
    def task_order(self) -> list[str]:
        """The seeded hashes of all task ids, sorted. The splits are slices of this list."""
        return steps.read_sort_keys(self.converted())

    def questions(self) -> list[Question]:
        return [
            Question(
                id=step.id,
                text=f"{step.task}\n\nThe last actions: {'; '.join(step.earlier) or 'none'}",
                reference=step.recorded,
                cluster=step.task_id,
                withheld=self.withheld,
                details=vars(step),
            )
            for step in steps.read_steps(self.converted(), self.in_split(self.task_order))
        ]

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        return {q.id: q.details["flaw"] for q in questions if q.details["flaw"]}

    def prompt(self, question: Question) -> list[Message]:
        step = Step(**question.details)
        text, _ = pose(step, step.candidates[:PER_ROUND])
        return self._conversation(text)

    def rules(self) -> dict[str, Any]:
        return {"version": 1, "per_round": PER_ROUND, "question": QUESTION}

    async def play(self, question: Question, dialogue: Dialogue) -> EpisodeOutcome:
        step = Step(**question.details)
        if not step.positives:
            return EpisodeOutcome(0, "completed", note=_UNREACHABLE_NOTE, measures={"reachable": 0})
        queue = list(step.candidates)
        chosen = shown = action = ""
        while queue and queue != [chosen]:
            text, choices = pose(step, queue[:PER_ROUND])
            del queue[:PER_ROUND]
            if dialogue.turns:
                dialogue.say(text)
            pick = read_pick(await dialogue.ask_with(self._conversation(text)))
            if pick is None:
                return EpisodeOutcome(0, "invalid_format")
            if pick.position > len(choices):
                return EpisodeOutcome(0, "invalid_action", note=_LETTER_NOTE)
            if pick.position:
                chosen, shown = list(choices.items())[pick.position - 1]
                action = pick.action
                queue.append(chosen)
        if not queue:
            return EpisodeOutcome(0, "invalid_action", note=_REJECTED_NOTE)
        is_right, f1 = chosen in step.positives, action_f1(action, step.action)
        right, wrong = bilingual("right", "正确", "cause"), bilingual("wrong", "错误", "cause")
        return EpisodeOutcome(
            float(is_right and f1 == 1),
            "completed",
            answer=f"{shown} -> {excerpt(action, 200)}",
            note=bilingual(
                "The element is {verdict:note}. The action's F1 is {f1:.2f}.",
                "所选元素{verdict}。动作的 F1 为 {f1}。",
                "episode",
                verdict=right if is_right else wrong,
                f1=f1,
            ),
            measures={"element_accuracy": int(is_right), "action_f1": f1},
        )

    def _conversation(self, text: str) -> list[Message]:
        return [*self._examples, {"role": "user", "content": text}]


class Pick(NamedTuple):
    position: int  # 0 for A
    action: str


def pose(step: Step, candidates: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A step's multiple-choice prompt, and the label of each offered candidate by element id."""
    from evalsite.benchmarks.agents.web.pages import view

    page, choices = view(step.page, candidates)
    lettered = zip(LETTERS[1:], choices.values(), strict=False)
    text = fill(
        QUESTION,
        page=page,
        task=step.task,
        earlier="\n".join(step.earlier) or "None",
        choices="\n".join(f"{letter}. {choice}" for letter, choice in lettered),
    )
    return text, choices


def read_pick(reply: str) -> Pick | None:
    """The letter and action that a reply chooses, or None if it gives no letter."""
    text = clean(reply)
    letter, operation, value = (part.search(text) for part in (_LETTER, _OPERATION, _VALUE))
    if not letter:
        return None
    words = [operation[1].upper() if operation else "", value[1].strip() if value else ""]
    return Pick(LETTERS.index(letter[1].upper()), " ".join(words).strip())


def action_f1(given: str, right: str) -> float:
    """The F1 score between the words of two actions. Letter case counts."""
    ours, theirs = set(clean(given).split()), set(clean(right).split())
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours else 0
