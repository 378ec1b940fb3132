"""The kind `pairwise`: a judge compares each reply with that of a fixed baseline model."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from evalsite.benchmarks.base import Workload
from evalsite.benchmarks.kinds.base import WHOLE_REPLY_SAMPLING, Kind
from evalsite.benchmarks.kinds.own_questions import OwnQuestions
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.config.schema import JudgedEntry, Text
from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Mean, Metric, Ratio, Scoring, win_rate_label
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.grading import pairwise
from evalsite.grading.conversation import conversation_text, reply_text
from evalsite.grading.judge import Judge, JudgeTemplate
from runners import Sampling

_SHARES = {
    "win": bilingual("Wins", "胜"),
    "tie": bilingual("Ties", "平"),
    "loss": bilingual("Losses", "负"),
}
_MEASURES = {
    "orders_agree": bilingual("Same verdict in both orders", "两种顺序结论一致"),
    "longer": bilingual("Longer than the baseline's reply", "比基线回复更长"),
}
_POINTS_OF_A = {"a": 1, "tie": 0.5, "b": 0}
_REASONS = {
    "en": "**With this model's reply as A**\n\n{}\n\n**With this model's reply as B**\n\n{}",
    "zh": "**本模型的回复为 A 时**\n\n{}\n\n**本模型的回复为 B 时**\n\n{}",
}
TRANSLATIONS = {"tie": "平局", "loss": "落败", "orders_agree": "两序一致", "longer": "更长"}


class OwnPairwiseEntry(OwnEntry, JudgedEntry):
    """The settings of a user's `pairwise` benchmark."""

    baseline: Text
    """The id of the model that all others are [compared with](guides/win-rates.md)."""


class PairwiseKind(Kind[OwnPairwiseEntry]):
    """Has a judge compare each reply with the baseline's, in both orders."""

    kind = "pairwise"
    dimension = "alignment"
    judge_use = "always"
    grading = bilingual(
        "A judge compares the reply with the baseline model's twice, with each of them shown "
        "first once. Each comparison gives 1 for a win, 0.5 for a tie and 0 for a loss. A reply "
        "that is empty, cut off or blocked loses to one that is not. Equal replies tie, as do two "
        "that failed.",
        "裁判模型将回复与基线模型的回复比较两次，两份回复各排在前面一次。每次比较胜计 1 分，平计 "
        "0.5 分，负计 0 分。为空、被截断或被拦截的回复输给正常的回复。"
        "两份回复相同或都失败时计为平。",
    )
    formula = bilingual(
        "The score is the win rate: the mean of all comparisons, in percent. The baseline has 50 "
        "by definition, and no other model affects a score.",
        "得分为胜率，即全部比较结果的平均值，以百分比表示。"
        "基线按定义得 50 分，其他模型不影响得分。",
    )
    workload = Workload(reply_tokens=500, verdicts=2, verdict_tokens=300, replies_judged=2)

    @cached_property
    def judge_templates(self) -> dict[str, JudgeTemplate]:
        own, file = pairwise.JUDGE_TEMPLATES, self.entry.judge_template
        return JudgeTemplate.by_language(own, file, self.root, pairwise.PLACEHOLDERS)

    def sampling(self, question: Question) -> Sampling:
        return dict(WHOLE_REPLY_SAMPLING)

    def grader(self) -> dict[str, Any]:
        return {
            "templates": {key: asdict(template) for key, template in self.judge_templates.items()},
            "additions": [pairwise.CRITERIA_HEADINGS, pairwise.MARK_REQUESTS],
            "verdict": pairwise.VERDICT_VERSION,
        }

    async def grade(self, question: Question, answer: Answer, judge: Judge | None) -> Grade:
        baseline = answer.baseline
        assert judge and baseline, "a run without them is refused before it starts"
        own, theirs = (reply_text(each.text, each.tool_calls) for each in (answer, baseline))
        if answer.fault or baseline.fault or own.strip() == theirs.strip():
            score = (1 + bool(baseline.fault) - bool(answer.fault)) / 2
            rule = "baseline_failed" if baseline.fault else None if answer.fault else "same_reply"
            return Grade(score, answer.fault or "ok", _label(score), rule=rule)
        language = question.language
        shown = {
            "question": conversation_text(self.prompt(question)),
            "criteria": _listed(question.details.get("criteria", ()), language),
        }
        template, verdicts = self.judge_templates[language], []
        for a, b in ((own, theirs), (theirs, own)):
            replies = {"reply_a": a, "reply_b": b}
            verdicts.append(await pairwise.preference(judge, template, language, shown | replies))
        (as_a, why_a), (as_b, why_b) = verdicts
        points = _POINTS_OF_A[as_a], 1 - _POINTS_OF_A[as_b]
        score = sum(points) / 2
        return Grade(
            score,
            label=_label(score),
            rule="judge",
            reasons=_REASONS[language].format(why_a, why_b),
            measures={"orders_agree": points[0] == points[1], "longer": len(own) > len(theirs)},
        )

    def scoring(self) -> Scoring:
        every = dict.fromkeys(_SHARES, 1.0)
        metrics: list[Metric] = [
            Ratio(name=label, title=title, numerator={label: 1}, denominator=every)
            for label, title in _SHARES.items()
        ]
        metrics += [
            Mean(name=name, title=title, measure=name, factor=100, is_detail=True)
            for name, title in _MEASURES.items()
        ]
        return Scoring(metrics=metrics, verdicts=list(_SHARES))

    def labels(self) -> list[str]:
        return [win_rate_label(self.entry.baseline)]

    def grading_method(self) -> dict[str, Any]:
        judging = JudgeTemplate.together(self.judge_templates.values()).methodology()
        return {"grading": self.grading, "formula": self.formula, **judging}


class OwnPairwise(OwnQuestions[OwnPairwiseEntry], PairwiseKind):
    """A user's file of the kind `pairwise`."""

    Entry = OwnPairwiseEntry


def _label(score: float) -> str:
    return "win" if score > 0.5 else "loss" if score < 0.5 else "tie"


def _listed(criteria: list[str], language: str) -> str:
    lines = "".join(f"\n- {criterion}" for criterion in criteria)
    return lines and f"\n\n{pairwise.CRITERIA_HEADINGS[language]}{lines}"
