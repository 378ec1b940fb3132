"""Users' own open questions, rated as AlignBench's are."""

import re
from functools import cached_property

from pydantic import field_validator

from evalsite.benchmarks.kinds.base import OwnQuestions
from evalsite.benchmarks.kinds.entry import OwnEntry
from evalsite.benchmarks.kinds.rubric import Rubric
from evalsite.config.schema import JudgedEntry
from evalsite.core.question import Question
from evalsite.errors import suggest
from evalsite.grading.rubric.criteria import CRITERIA, Criterion
from evalsite.grading.rubric.dictionaries import OVERALL_KEYS, spellings

_USAGE = 'must be a list such as ["clarity", { tone = "It is polite." }]'
# Nothing that would end a key or an entry in the judge's dictionary.
_NAME = re.compile(r"[^\W_][\w &/-]*")
_NO_CATEGORY = {"en": "general", "zh": "通用"}
_ONE_TYPE = "all"


class RubricEntry(OwnEntry, JudgedEntry):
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


class RubricQuestions(OwnQuestions[RubricEntry], Rubric[RubricEntry]):
    Entry = RubricEntry
    languages = ("en", "zh")
    templates = dict.fromkeys(languages, "{question}")
    formula = "The score is the mean rating of all questions."

    @cached_property
    def _chosen(self) -> list[Criterion]:
        return _criteria(list(self.entry.criteria))

    def criteria(self) -> dict[str, list[Criterion]]:
        return {_ONE_TYPE: self._chosen}

    def question_type(self, question: Question) -> str:
        return _ONE_TYPE

    def category_title(self, question: Question) -> str:
        return _NO_CATEGORY[question.language] if question.category == "all" else question.category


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
