"""What all kinds of own questions share, and the kinds that need no heavy import."""

import logging
from collections.abc import Callable
from functools import cached_property
from string import ascii_uppercase
from typing import Any, ClassVar, TypeVar

from evalsite.benchmarks.base import Benchmark
from evalsite.benchmarks.kinds.entry import Example, OwnEntry
from evalsite.benchmarks.kinds.examples import Examples
from evalsite.benchmarks.kinds.factual import Factual, FactualEntry
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.answer import Answer
from evalsite.core.description import Group, Methodology, Scoring, Source
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError, suggest
from evalsite.grading import rules
from evalsite.grading.judge import Judge
from evalsite.util.text import fill
from runners import Message

_ANSWER_LINES = {"en": "Answer: {}", "zh": "答案：{}"}
_REPEATS_SHOWN = 3
_TOO_MANY_ALIKE = 10  # keys, for chance

log = logging.getLogger(__name__)


class OwnFactualEntry(OwnEntry, FactualEntry):
    pass


OwnEntryT = TypeVar("OwnEntryT", bound=OwnEntry)


class OwnQuestions(Benchmark[OwnEntryT]):
    Entry: ClassVar[type[BenchmarkEntry]] = OwnEntry
    templates: ClassVar[dict[str, str]]  # by language
    # Each kind has it, or takes it from the class after this one among its bases.
    grading_method: Callable[..., dict[str, Any]]

    def questions(self) -> list[Question]:
        questions = self.entry.read_questions(self.root, download=True)
        asked = self.entry.categories
        self._examples.check([q for q in questions if not asked or q.category in asked], self.name)
        self._check_weights(questions)
        self._warn_of_repeats(questions)
        return questions

    def check_ready(self) -> None:
        # A run has read its questions by now. This stops `doctor` from downloading them.
        self.entry.check_downloaded()
        super().check_ready()

    def prompt(self, question: Question) -> list[Message]:
        system = self.entry.system
        messages: list[Message] = [{"role": "system", "content": system}] if system else []
        for example in self._examples.before(question):
            reply = example.reply or self.shown_answer(example)
            messages += [self._asking(example.question), {"role": "assistant", "content": reply}]
        return [*messages, self._asking(question)]

    def template(self, language: str) -> str:
        return self.entry.template or self.templates[language]

    def shown_answer(self, example: Example) -> str:
        """The reply to an example that has none of its own, in the form that the prompt asks."""
        return example.question.reference

    def scoring(self) -> Scoring:
        scoring = super().scoring()
        if (weights := self.entry.weights) is None:
            return scoring
        tree = Group(name=self.name, members=list(weights), weights=weights)
        return scoring.model_copy(update={"tree": tree})

    def labels(self) -> list[str]:
        labels = [
            self.entry.label,
            self._examples.count and f"{self._examples.count}-shot",
            self.entry.weights and "weighted categories",
        ]
        return [label for label in labels if isinstance(label, str) and label] + super().labels()

    def methodology(self) -> Methodology:
        # The examples stay out of it: it is published, and the set may be closed, now or later.
        system = [f"[system]\n{self.entry.system}"] if self.entry.system else []
        method = self.grading_method()
        if weights := self.entry.weights:
            listed = ", ".join(f"{name} × {weight:g}" for name, weight in weights.items())
            method["formula"] += (
                " That holds within each category. The benchmark's score is the mean of the "
                f"categories, with the weights {listed}."
            )
        return Methodology(
            measures=self.entry.description,
            sources=self._sources(),
            prompt_templates=[*system, *dict.fromkeys(map(self.template, self.templates))],
            **method,
        )

    def _sources(self) -> list[Source]:
        entry = self.entry
        if entry.dataset is None:
            return []
        parts = [f"{entry.dataset}@{entry.revision}", entry.subset, entry.split]
        return [
            Source(
                title=f"The Hugging Face data set {' / '.join(filter(None, parts))}",
                credit=entry.dataset.partition("/")[0],
                licence="see the data set's page",
                url=f"https://huggingface.co/datasets/{entry.dataset}/tree/{entry.revision}",
            )
        ]

    @cached_property
    def _examples(self) -> Examples:
        return Examples(self.entry.read_examples(self.root, download=True), self.entry.shots)

    def _asking(self, question: Question) -> Message:
        options = zip(ascii_uppercase, question.options, strict=False)
        content = fill(
            self.template(question.language),
            question=question.text,
            options="\n".join(f"({letter}) {option}" for letter, option in options),
        )
        return {"role": "user", "content": content}

    def _warn_of_repeats(self, questions: list[Question]) -> None:
        """Not an error, since a published data set cannot be mended."""
        firsts: dict[tuple[str, ...], Question] = {}
        repeats = []
        for question in (each for each in questions if each.id not in self.entry.exclude):
            first = firsts.setdefault((question.text, *question.options), question)
            if first.reference != question.reference:
                repeats.append(f"{question.id} repeats {first.id} with another answer")
            elif first is not question and not (
                first.cluster and first.cluster == question.cluster
            ):
                repeats.append(f"{question.id} repeats {first.id}")
        if repeats:
            log.warning(
                "in %s, question %s%s. Remove or `exclude` repeats, or give them one `cluster`.",
                self.name,
                "; ".join(repeats[:_REPEATS_SHOWN]),
                f"; and {len(more):,} more" if (more := repeats[_REPEATS_SHOWN:]) else "",
            )

    def _check_weights(self, questions: list[Question]) -> None:
        if (weights := self.entry.weights) is None:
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


class RuleGraded(OwnQuestions[OwnEntry]):
    dimension = "semantics"
    ends_at_further_question = True
    rule: ClassVar[str]

    def shown_answer(self, example: Example) -> str:
        return _ANSWER_LINES[example.question.language].format(example.question.reference)

    def grader(self) -> dict[str, Any]:
        return {"kind": self.entry.kind, "rules": rules.RULES_VERSION}

    def grading_method(self) -> dict[str, Any]:
        return {
            "grading": f"{self.rule} A reply with no answer, or with several, counts as wrong, "
            "as does one that is empty, cut off or blocked.",
            "formula": "The score is the percentage of questions answered correctly.",
        }


class NumberQuestions(RuleGraded):
    rule = (
        "The reply's final number is right if it is off by less than 0.001, and by less than 1% of "
        "a reference that is not zero."
    )
    templates = {
        "en": '{question}\n\nEnd with a line that holds only "Answer:" and the number.',
        "zh": "{question}\n\n最后一行只写“答案：”和数字。",
    }

    def with_key(self, question: Question, key: str) -> Question:
        rules.check_number_key(key)
        return super().with_key(question, key)

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return rules.grade_number(answer.text, question.reference, question.text)


class ChoiceQuestions(RuleGraded):
    rule = "The one option that the reply chooses is compared with the reference."
    templates = {
        "en": "{question}\n\n{options}\n\n"
        'End with a line that holds only "Answer:" and the letter of the right option.',
        "zh": "{question}\n\n{options}\n\n最后一行只写“答案：”和正确选项的字母。",
    }

    def questions(self) -> list[Question]:
        questions = super().questions()
        keys = {question.reference for question in questions}
        # Not shuffled unasked, since that would ask for the stored replies again.
        if self.entry.shuffle is None and len(keys) == 1 and len(questions) >= _TOO_MANY_ALIKE:
            log.warning(
                "every key of %s is %s, so a model that always says that scores 100. Add "
                "shuffle = true to its entry, or shuffle = false to keep the order.",
                self.name,
                *keys,
            )
        return questions

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return rules.grade_choice(answer.text, question.reference, question.options, question.text)


class ExactQuestions(RuleGraded):
    rule = (
        "The reply's final answer must equal the reference, apart from letter case, spacing and "
        "the punctuation around it."
    )
    templates = {
        "en": '{question}\n\nEnd with a line that holds only "Answer:" and your answer.',
        "zh": "{question}\n\n最后一行只写“答案：”和你的答案。",
    }

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        return rules.grade_exact(answer.text, question.reference, question.text)


class FactualQuestions(OwnQuestions[OwnFactualEntry], Factual[OwnFactualEntry]):
    Entry = OwnFactualEntry
    templates = {
        "en": "Answer the question:\n\n{question}",
        "zh": "请回答问题：\n\n{question}",
    }

    def template(self, language: str) -> str:
        return self.with_confidence(super().template(language))

    def shown_answer(self, example: Example) -> str:
        if self.entry.confidence:
            raise EvalsiteError(
                f"{example.place}: with `confidence`, an example must state one too. "
                "Give it a `reply`."
            )
        return super().shown_answer(example)
