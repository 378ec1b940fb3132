"""The kind `rubric`: open questions that a judge rates, as in AlignBench."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, ClassVar

from pydantic import field_validator
from typing_extensions import TypeVar

from evalsite.benchmarks.base import Workload
from evalsite.benchmarks.kinds.base import WHOLE_REPLY_SAMPLING, Kind
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.config.schema import BenchmarkEntry, JudgedEntry
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Mean, Metric, Scale, Scoring
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.errors import suggest
from evalsite.grading.conversation import reply_text
from evalsite.grading.judge import Judge, JudgeTemplate, own_verdict
from evalsite.grading.rubric import prompts, ratings
from evalsite.grading.rubric.criteria import CRITERIA, Criterion, numbered
from evalsite.grading.rubric.ratings import HIGHEST, LOWEST, OVERALL_KEYS, spellings
from runners import Sampling

_NO_CATEGORY = {"en": "general", "zh": "通用"}
_ONE_TYPE = "all"
_ROW_CRITERION = {"en": "Requirement {}", "zh": "要求{}"}
_CRITERION_FIGURES = bilingual(
    "A criterion's figure is the mean over the answers that the judge rated on it, "
    "and does not enter the score.",
    "各评分项的数值是裁判模型评过该项的作答的平均分，不计入得分。",
)

JudgedEntryT = TypeVar("JudgedEntryT", bound=JudgedEntry, default=JudgedEntry)


class RubricKind(Kind[JudgedEntryT]):
    """Has a judge rate each reply from 1 to 10, on criteria and against a reference answer."""

    Entry: ClassVar[type[BenchmarkEntry]] = JudgedEntry
    kind = "rubric"
    dimension = "alignment"
    judge_use = "always"
    languages: ClassVar[tuple[str, ...]] = ("en", "zh")
    """The languages of the questions. The judge has a prompt for each."""
    grading = bilingual(
        "A judge compares the reply with a reference answer that stands for 8, "
        "rates it on each criterion, and gives an overall rating from 1 to 10, which alone counts. "
        "An unreadable verdict is asked for again, and never becomes a rating. If the verdict may "
        "have been copied from the reply or the prompt, the judge is asked again to mark its own. "
        "A reply that is empty, cut off or blocked earns 1. The criteria follow.",
        "裁判模型以参考答案为 8 分的标尺，对回复逐项打分，再给出 1 至 10 的综合得分；"
        "只有综合得分计入成绩。评判无法解析时会重新询问裁判模型，绝不计为分数。"
        "若评判可能抄自回复或提示词，则再次询问裁判模型，请它标明自己的评判。"
        "回复为空、被截断或被拦截，均计 1 分。各评分项如下。",
    )
    formula = bilingual(
        "The score is the mean rating of all questions.", "得分为全部题目的平均分。"
    )
    workload = Workload(reply_tokens=500, verdict_tokens=500)

    @abstractmethod
    def criteria(self) -> Mapping[str, Sequence[Criterion]]:
        """The criteria that the judge rates, for each type of question."""

    def question_type(self, question: Question) -> str:
        """A question's type, which is a key of `criteria()`."""
        return _ONE_TYPE

    def criteria_of(self, question: Question) -> Sequence[Criterion]:
        return self.criteria()[self.question_type(question)]

    def category_title(self, question: Question) -> str:
        """The name of a question's category, as the judge is told it."""
        return _NO_CATEGORY[question.language] if question.category == "all" else question.category

    @cached_property
    def judge_templates(self) -> dict[str, JudgeTemplate]:
        own = {language: prompts.JUDGE_TEMPLATES[language] for language in self.languages}
        return JudgeTemplate.by_language(own, self.entry.judge_template, self.root)

    def sampling(self, question: Question) -> Sampling:
        return dict(WHOLE_REPLY_SAMPLING)

    def grader(self) -> dict[str, Any]:
        return {
            "templates": {key: asdict(template) for key, template in self.judge_templates.items()},
            "criteria": {key: list(map(asdict, listed)) for key, listed in self.criteria().items()},
            "mark_requests": prompts.MARK_REQUESTS,
            "verdict": ratings.VERDICT_VERSION,
        }

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        assert judge is not None, "a run without a judge is refused before it starts"
        question = self.question_for_judge(question)
        reply, language = reply_text(answer.text, answer.tool_calls), question.language
        template, request = self.judge_templates[language], prompts.MARK_REQUESTS[language]
        criteria = self.criteria_of(question)
        category, dimensions = self.category_title(question), numbered(criteria, language)
        prompt = template.fill(question, reply, category=category, dimensions=dimensions)
        material = (reply, question.text, question.reference)
        reader = ratings.RatingsReader(criteria, material, template.text)
        rated, reasons = await own_verdict(judge, prompt, reader.read, reader.is_in_doubt, request)
        return Grade(rated.overall, rule="judge", reasons=reasons, measures=rated.ratings)

    def scoring(self) -> Scoring:
        means: list[Metric] = [
            Mean(name=each.name, title=each.titles["en"], measure=each.name, is_detail=True)
            for each in self._all_criteria()
        ]
        scale = Scale(low=LOWEST, high=HIGHEST, factor=1)
        return Scoring(scale=scale, tree=self.tree, metrics=means)

    def grading_method(self) -> dict[str, Any]:
        definitions = " ".join(
            f"{criterion.titles['en']}: {criterion.definitions['en'].rstrip('.。')}."
            for criterion in self._all_criteria()
        )
        return {
            "grading": paragraph(self.grading, definitions),
            "formula": paragraph(self.formula, _CRITERION_FIGURES),
            **JudgeTemplate.together(self.judge_templates.values()).methodology(),
        }

    def _all_criteria(self) -> list[Criterion]:
        listed = (criterion for criteria in self.criteria().values() for criterion in criteria)
        return list({criterion.name: criterion for criterion in listed}.values())


_USAGE = 'must be a list such as ["clarity", { tone = "It is polite." }]'
# Nothing that would end a key or an entry in the judge's dictionary.
_NAME = re.compile(r"[^\W_][\w &/-]*")


class OwnRubricEntry(OwnEntry, JudgedEntry):
    """The settings of a user's `rubric` benchmark."""

    criteria: list[str | dict[str, str]] = [
        "correctness",
        "user_satisfaction",
        "clarity",
        "completeness",
    ]
    """[Built-in criteria](benchmarks/alignment.md#rubric) by name, and your own with their
    definitions."""

    @field_validator("criteria", mode="before")
    @classmethod
    def _are_usable(cls, given: object) -> list[object]:
        listed = given if isinstance(given, list) else [given]
        taken = set(OVERALL_KEYS)
        for criterion in _criteria(listed):
            if taken & spellings(criterion):
                raise ValueError(
                    f"{criterion.name!r} already names a criterion or the overall rating. "
                    "Remove or rename it."
                )
            taken |= spellings(criterion)
        return listed


class OwnRubric(OwnQuestions[OwnRubricEntry], RubricKind[OwnRubricEntry]):
    """A user's file of the kind `rubric`."""

    Entry = OwnRubricEntry

    def criteria(self) -> dict[str, list[Criterion]]:
        return {_ONE_TYPE: _criteria(list(self.entry.criteria))}

    def criteria_of(self, question: Question) -> Sequence[Criterion]:
        """A row's own criteria, or else the entry's. A row may name those, or built-in ones."""
        listed = super().criteria_of(question)
        named = {key: each for each in (*CRITERIA.values(), *listed) for key in spellings(each)}
        own = []
        for number, text in enumerate(question.details.get("criteria", ()), 1):
            known = named.get(min(spellings(Criterion.own(text, text))))
            name = _ROW_CRITERION[question.language].format(number)
            own.append(known or Criterion.own(name, text))
        return list({each.name: each for each in own}.values()) or listed


def _criteria(listed: list[object]) -> list[Criterion]:
    criteria = []
    for item in listed:
        if isinstance(item, dict):
            criteria += [_own(name, definition) for name, definition in item.items()]
        elif not isinstance(item, str):
            raise ValueError(_USAGE)
        elif item in CRITERIA:
            criteria.append(CRITERIA[item])
        else:
            raise ValueError(
                f"no built-in criterion is called {item!r}. {suggest(item, CRITERIA)} "
                'Write one of your own as { name = "its definition" }.'
            )
    if not criteria:
        raise ValueError(_USAGE)
    return criteria


def _own(name: str, definition: object) -> Criterion:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a criterion. Use letters, digits and spaces.")
    if not isinstance(definition, str) or not definition.strip():
        raise ValueError(f"{name!r} needs a definition: say in words what the judge should rate.")
    return Criterion.own(name, definition.strip())
