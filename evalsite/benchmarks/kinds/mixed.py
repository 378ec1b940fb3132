"""A user's questions whose rows name their own kinds. Each row is asked and graded by its kind."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from pydantic import create_model

from evalsite.benchmarks.base import Workload
from evalsite.benchmarks.kinds.own_benchmark import of_kind
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.benchmarks.registry import MIXED, ROW_KINDS, benchmark_class
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import Scoring
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.grading.judge import Judge
from evalsite.util.grouping import grouped
from runners import Message, Sampling

_CLASSES = {kind: benchmark_class("", kind) for kind in ROW_KINDS}
_FIELDS: dict[str, Any] = {
    key: (field.annotation, field.default)
    for cls in _CLASSES.values()
    for key, field in cls.Entry.model_fields.items()
    if key not in OwnEntry.model_fields
}
_FIELDS["criteria"] = (Any, None)  # each kind checks it in its own way
# The settings of all kinds that a row can have.
MixedEntry = create_model("MixedEntry", __base__=OwnEntry, **_FIELDS)
# The kinds whose metrics read labels or measures that no other kind gives.
_WITH_METRICS = ("checklist", "json", "tools")
_METRICS_SCOPE = bilingual(
    "Each further metric covers only the questions of its own kind.",
    "其他各项指标只统计相应类型的题目。",
)
TRANSLATIONS = {"kind": "题目类型"}


class OwnMixed(OwnQuestions[OwnEntry]):
    """Hands each question to a benchmark of its kind, and puts all grades on one scale."""

    Entry = MixedEntry
    kind = MIXED
    dimension = "semantics"
    formula = bilingual(
        "The score is the mean of all questions, in percent. A question earns from 0 to 1, and a "
        "rating from 1 to 10 is rescaled to that range.",
        "得分为全部题目得分的平均值，以百分比表示。每道题得 0 至 1 分，"
        "1 至 10 的评分按比例换算到此范围。",
    )
    _parts: Mapping[str, OwnQuestions[Any]] = {}  # by kind

    def take(self, questions: list[Question]) -> None:
        super().take(questions)
        by_kind = grouped((self.entry.kind_of(question), question) for question in questions)
        self._parts = {kind: self._part(kind, by_kind[kind]) for kind in sorted(by_kind)}
        parts = self._parts.values()
        self._scales = {part: part.scoring().scale for part in parts}
        counts = Counter({part: len(by_kind[kind]) for kind, part in self._parts.items()})
        self.judged = any(part.judged for part in parts)
        needs_judge = any(part.judge_use == "always" for part in parts)
        default = _CLASSES.get(self.entry.kind)
        dimensions = {default.dimension} if default else {part.dimension for part in parts}
        # Other benchmarks declare these in their class.
        vars(self).update(
            judge_use="always" if needs_judge else "if_there_is_one",
            dimension=dimensions.pop() if len(dimensions) == 1 else self.dimension,
            grades_slowly=any(part.grades_slowly for part in parts),
            screens_quickly="code" not in by_kind and any(part.screens_quickly for part in parts),
            workload=_workload(counts),
        )

    def questions(self) -> list[Question]:
        questions = self._read()
        if not self._parts:
            self.take(questions)
        by_kind = grouped((self.entry.kind_of(question), question) for question in questions)
        for kind, part in self._parts.items():
            part.take(by_kind.get(kind, []))
            part.questions()  # for its checks
        self._check_whole(questions)
        self._check_settings()
        return questions

    def part_for(self, question: Question) -> OwnQuestions[Any]:
        return self._parts[self.entry.kind_of(question)]

    def wants_judge(self) -> bool:
        return any(part.wants_judge() for part in self._parts.values())

    def prepare(self) -> None:
        for part in self._parts.values():
            part.prepare()

    def check_ready(self) -> None:
        super().check_ready()
        for part in self._parts.values():
            part.check_ready()

    def with_key(self, question: Question, key: str) -> Question:
        return self.part_for(question).with_key(question, key)

    async def screen(self, questions: Sequence[Question]) -> Mapping[str, str]:
        reasons: dict[str, str] = {}
        for part, its_own in grouped((self.part_for(each), each) for each in questions).items():
            reasons |= await part.screen(its_own)
        return reasons

    def prompt(self, question: Question) -> list[Message]:
        return self.part_for(question).prompt(question)

    def sampling(self, question: Question) -> Sampling:
        return self.part_for(question).sampling(question)

    def grades_truncated(self, question: Question) -> bool:
        return self.part_for(question).grades_truncated(question)

    def grader(self) -> dict[str, Any]:
        return {kind: part.grader() for kind, part in self._parts.items()}

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        part = self.part_for(question)
        grade = await part.grade(question, answer, judge if part.judged else None)
        scale = self._scales[part]
        return replace(grade, score=(grade.score - scale.low) / (scale.high - scale.low))

    def forfeit_measures(self, question: Question) -> dict[str, float]:
        return dict(self.part_for(question).forfeit("empty").measures)

    async def close(self) -> None:
        for part in self._parts.values():
            await part.close()

    def scoring(self) -> Scoring:
        of_parts = (
            metric.model_copy(update={"is_detail": True})
            for kind, part in self._parts.items()
            if kind in _WITH_METRICS
            for metric in part.scoring().named_metrics
        )
        votes = {part.scoring().vote for part in self._parts.values()}
        return Scoring(
            tree=super().scoring().tree,
            metrics=list(of_parts),
            vote=votes.pop() if len(votes) == 1 else "none",
            is_mixed=True,
        )

    def labels(self) -> list[str]:
        of_parts = (label for part in self._parts.values() for label in part.labels())
        return list(dict.fromkeys([*super().labels(), *of_parts]))

    @property
    def prompt_templates(self) -> list[str]:
        of_parts = (text for part in self._parts.values() for text in part.prompt_templates)
        return list(dict.fromkeys(of_parts))

    def grading_method(self) -> dict[str, Any]:
        methods = {kind: part.grading_method() for kind, part in self._parts.items()}
        judged = [method for method in methods.values() if method.get("judge_template")]
        described = (
            paragraph(
                bilingual(
                    "Questions of the kind {kind:quote} are graded as follows.",
                    "{kind} 类型的题目按以下方式评分。",
                    kind=kind,
                ),
                method["grading"],
            )
            for kind, method in methods.items()
        )
        return {
            "grading": paragraph(*described),
            "formula": paragraph(self.formula, _METRICS_SCOPE if self.scoring().metrics else ""),
            "environment": {
                name: version
                for method in methods.values()
                for name, version in method.get("environment", {}).items()
            },
            "judge_template": "\n\n* * *\n\n".join(m["judge_template"] for m in judged) or None,
            "judge_wording": judged[0]["judge_wording"] if judged else None,
        }

    def _part(self, kind: str, questions: list[Question]) -> OwnQuestions[Any]:
        # The default kind keeps its template and its own settings to itself.
        default = self.entry.kind
        kept = set()
        if default not in (kind, MIXED):
            kept = {"template", *(_CLASSES[default].Entry.model_fields.keys() & _FIELDS.keys())}
        part = of_kind(
            kind,
            self.name,
            self.entry,
            self.root,
            has_judge=self.has_judge,
            without={"weights", *kept},
        )
        part.is_part = True
        part.take(questions)
        return part

    def _check_settings(self) -> None:
        given = self.entry.protocol_settings()
        judged = [kind for kind, part in self._parts.items() if part.wants_judge()]
        if "judge_template" in given and len(judged) > 1:
            raise EvalsiteError(
                f"{self.name} has one `judge_template`, but the kinds {' and '.join(judged)} each "
                "need a prompt of their own. Remove it, or give each kind its own entry."
            )
        if "confidence" in given:
            raise EvalsiteError(
                f"{self.name} has rows of several kinds, so `confidence` would measure nothing. "
                "Remove it, or give the factual questions their own entry."
            )


def _workload(counts: Mapping[OwnQuestions[Any], int]) -> Workload:
    """The workload of an average question, given each kind's number of questions."""
    replies = fmean([part.workload.reply_tokens for part in counts], list(counts.values()))
    verdicts = {part: n * part.workload.verdicts for part, n in counts.items() if part.judged}
    return Workload(
        reply_tokens=round(replies),
        verdicts=sum(verdicts.values()) / sum(counts.values()),
        verdict_tokens=max((part.workload.verdict_tokens for part in verdicts), default=0),
    )
