"""A user's own questions: reading and checking them, and putting few-shot examples first."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from evalsite.benchmarks.kinds.base import Example, Kind, shots_label
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Group, Methodology, Scoring, Source
from evalsite.core.question import Question, context_of
from evalsite.datasets.cells import folded, question_wording
from evalsite.datasets.dialogues import dialogue_of
from evalsite.errors import EvalsiteError, suggest
from evalsite.grading.conversation import conversation_text
from evalsite.util.text import counted, first_few
from runners import Message, Tool

_REPEATS_SHOWN = 3
_ROW_PROMPTS = bilingual(
    "Some questions come with their own system prompt, earlier turns of a dialogue, or tools.",
    "部分题目自带系统提示词、此前的对话或工具。",
)
_Wording = tuple[str, ...]

log = logging.getLogger(__name__)


class Examples:
    """A benchmark's few-shot examples. A question gets all, or `shots` from its category."""

    def __init__(self, examples: Sequence[Example], shots: int | None) -> None:
        self.count = shots or len(examples)
        self._are_drawn = shots is not None
        self._by_category: dict[str | None, list[tuple[_Wording, Example]]] = defaultdict(list)
        for example in examples:
            question = example.question
            self._by_category[self._group(question)].append((question_wording(question), example))

    def before(self, question: Question) -> list[Example]:
        """The examples to show before a question, leaving out any copy of the question itself."""
        if not self.count:
            return []
        own = question_wording(question)
        offered = self._by_category[self._group(question)]
        return [example for wording, example in offered if wording != own][: self.count]

    def check(self, questions: Sequence[Question], benchmark: str) -> None:
        """Raise an error if a category has too few examples, or if one gives a question away."""
        for question in questions if self.count else ():
            offered = self._by_category[self._group(question)]
            if len(offered) < self.count:
                raise EvalsiteError(
                    f"{benchmark} has {counted(len(offered), 'example')} of the category "
                    f"{question.category!r}, but `shots` is {self.count}. Add some, or lower it."
                )
            # A data set cannot be mended, so there `before` leaves the one example out.
            if not self._are_drawn and (same := dict(offered).get(question_wording(question))):
                raise EvalsiteError(
                    f"{same.place}: this example is also the question {question.id} of "
                    f"{benchmark}, and would give its answer away. Remove one of them."
                )

    def _group(self, question: Question) -> str | None:
        return folded(question.category) if self._are_drawn else None


def _as_posed(question: Question) -> tuple[str, ...]:
    return question.text, *question.options, context_of(question), *question.tags.values()


def _categories_of(questions: Sequence[Question]) -> list[str]:
    return list(dict.fromkeys(question.category for question in questions))


OwnEntryT = TypeVar("OwnEntryT", bound=OwnEntry)


class OwnQuestions(Kind[OwnEntryT]):
    """Mixin that gives a kind its questions, prompt and examples from a user's entry."""

    Entry: ClassVar[type[BenchmarkEntry]] = OwnEntry

    is_part = False
    """Whether it serves only the rows of its kind, in a file that has several."""
    _taken: list[Question] | None = None
    _categories: list[str] | None = None
    _has_row_prompts = False

    def __init__(self, name: str, entry: OwnEntryT, root: Path, *, has_judge: bool) -> None:
        super().__init__(name, entry, root, has_judge=has_judge)
        self.has_judge = has_judge

    def take(self, questions: list[Question]) -> None:
        """Accept the questions as they were just read, so that `questions` need not read them."""
        self._taken = questions

    def questions(self) -> list[Question]:
        questions = self._read()
        asked = self.entry.categories
        self._examples.check([q for q in questions if not asked or q.category in asked], self.name)
        if not self.is_part:
            self._check_whole(questions)
        return questions

    def part_for(self, question: Question) -> "OwnQuestions[Any]":
        """The benchmark that asks and grades a question: this one, unless the kinds are mixed."""
        return self

    def check_ready(self) -> None:
        # `doctor` must report missing questions and not download them. A run has them by now.
        self.entry.check_downloaded()
        super().check_ready()

    def prompt(self, question: Question) -> list[Message]:
        messages = self._system_message(question)
        for example in self._examples.before(question):
            reply = example.reply or self.shown_answer(example)
            messages += [*super().prompt(example.question), {"role": "assistant", "content": reply}]
        return [*messages, *super().prompt(question)]

    def question_for_judge(self, question: Question) -> Question:
        if not question.details.keys() & {"system", "messages"}:
            return question
        messages = [*self._system_message(question), *dialogue_of(question, question.text)]
        return replace(question, text=conversation_text(messages))

    def tool_definitions(self, question: Question) -> list[Tool]:
        return list(question.details.get("tools", ()))

    def template(self, language: str) -> str:
        return self.entry.template or super().template(language)

    def scoring(self) -> Scoring:
        scoring = super().scoring()
        if (weights := self.entry.weights) is None:
            return scoring
        if weights == "equal":
            names = self._categories or _categories_of(self.entry.read_questions(self.root))
            return scoring.model_copy(update={"tree": Group(name=self.name, members=list(names))})
        tree = Group(name=self.name, members=list(weights), weights=weights)
        return scoring.model_copy(update={"tree": tree})

    def labels(self) -> list[str]:
        weights = self.entry.weights
        labels = [
            self.entry.label,
            self._examples.count and shots_label(self._examples.count),
            isinstance(weights, dict) and bilingual("weighted categories", "各类别加权"),
            weights == "equal" and bilingual("categories weigh the same", "各类别等权"),
        ]
        return [label for label in labels if isinstance(label, str) and label] + super().labels()

    def methodology(self) -> Methodology:
        # No examples are shown: this is published, and the set may be closed, now or later.
        system = [f"[system]\n{self.entry.system}"] if self.entry.system else []
        method = self.grading_method()
        if self._has_row_prompts:
            method["grading"] = paragraph(_ROW_PROMPTS, method["grading"])
        if (weights := self.entry.weights) == "equal":
            method["formula"] += " " + bilingual(
                "That holds within each category. The benchmark's score is the mean of the "
                "categories, which weigh the same.",
                "各类别内按此计算。基准得分为各类别的平均值，各类别权重相同。",
            )
        elif weights:
            listed = ", ".join(f"{name} × {weight:g}" for name, weight in weights.items())
            method["formula"] += " " + bilingual(
                "That holds within each category. The benchmark's score is the mean of the "
                "categories, with the weights {weights:text}.",
                "各类别内按此计算。基准得分为各类别的加权平均，权重为 {weights}。",
                weights=listed,
            )
        return Methodology(
            measures=self.entry.description,
            sources=self._sources(),
            prompt_templates=[*system, *self.prompt_templates],
            **method,
        )

    def _sources(self) -> list[Source]:
        entry = self.entry
        if entry.dataset is None:
            return []
        parts = [f"{entry.dataset}@{entry.revision}", entry.subset, entry.split]
        return [
            Source(
                title=bilingual(
                    "The Hugging Face data set {name}",
                    "Hugging Face 数据集 {name}",
                    name=" / ".join(filter(None, parts)),
                ),
                credit=entry.dataset.partition("/")[0],
                licence=bilingual("see the data set's page", "见数据集页面"),
                url=f"https://huggingface.co/datasets/{entry.dataset}/tree/{entry.revision}",
            )
        ]

    @cached_property
    def _examples(self) -> Examples:
        entry = self.entry
        examples = entry.read_examples(self.root, download=True)
        # An example shows its kind's form of answer, so it serves only that kind.
        own = [each for each in examples if entry.kind_of(each.question) == self.kind]
        return Examples(own, None if examples and not own else entry.shots)

    def _system_message(self, question: Question) -> list[Message]:
        system = question.details.get("system") or self.entry.system
        return [{"role": "system", "content": system}] if system else []

    def _read(self) -> list[Question]:
        questions, self._taken = self._taken, None
        if questions is None:
            questions = self.entry.read_questions(self.root, download=True)
        return questions

    def _check_whole(self, questions: list[Question]) -> None:
        """Check what depends on all of the file's rows, and note what the description needs."""
        self._categories = _categories_of(questions)
        self._has_row_prompts = any(map(context_of, questions))
        self._check_weights(questions)
        self._warn_of_repeats(questions)

    def _warn_of_repeats(self, questions: list[Question]) -> None:
        """Warn of duplicate questions. They are no error: a published dataset cannot be mended."""
        firsts: dict[tuple[str, ...], Question] = {}
        repeats = []
        for question in (each for each in questions if each.id not in self.entry.exclude):
            first = firsts.setdefault(_as_posed(question), question)
            if first.reference != question.reference:
                repeats.append(f"{question.id} repeats {first.id} with another answer")
            elif first is not question and not (
                first.cluster and first.cluster == question.cluster
            ):
                repeats.append(f"{question.id} repeats {first.id}")
        if repeats:
            log.warning(
                "in %s, question %s. Remove or `exclude` repeats, or give them one `cluster`.",
                self.name,
                "; ".join(first_few(repeats, _REPEATS_SHOWN)),
            )

    def _check_weights(self, questions: list[Question]) -> None:
        if not isinstance(weights := self.entry.weights, dict):
            return
        known = dict.fromkeys(question.category for question in questions)
        for unknown in (name for name in weights if name not in known):
            raise EvalsiteError(
                f"{self.name} has no category {unknown!r}, which `weights` names. "
                f"{suggest(unknown, known)}"
            )
        asked = [name for name in known if name in (self.entry.categories or known)]
        if unweighted := [name for name in asked if name not in weights]:
            raise EvalsiteError(
                f"the `weights` of {self.name} leave out {', '.join(unweighted)}. Give each "
                "category a weight, or list in `categories` those that count."
            )
