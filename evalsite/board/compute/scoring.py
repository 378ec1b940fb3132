"""Computing one result from its grades: score, confidence interval, categories and metrics."""

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict, cast

import numpy as np

from evalsite.board.compute.gradebook import Gradebook, Mark, category_sizes
from evalsite.board.compute.metrics import MarkMatrix, calibration_bins, metrics
from evalsite.board.compute.question_scores import QuestionFrame, QuestionScores, as_point, on_scale
from evalsite.board.compute.ranking import UNRANKED, Rank
from evalsite.board.types import Counts, Interval, Intervals, Origin, Result, Setup, Usage
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import UNGRADED
from evalsite.stats.design import Integers
from evalsite.stats.interval import ScoreEstimate


class ResultFacts(TypedDict):
    """The fields of a `Result` that come from its run and its settings, not from its grades."""

    model: str
    benchmark: str
    dimension: str | None
    origin: Origin
    limit: int | None
    labels: list[str]
    usage: Usage | None
    setup: Setup | None
    fingerprints: dict[str, str]
    self_judged: bool
    plain_template: bool
    differs_from_entry: bool


def facts_of(result: Result) -> ResultFacts:
    """A published result without its numbers, so that they can be recomputed."""
    return cast(ResultFacts, {name: getattr(result, name) for name in ResultFacts.__annotations__})


def question_frames(gradebook: Gradebook) -> dict[str, QuestionFrame]:
    """By protocol, the gradebook's questions that count towards a score, with their weights."""
    return {
        protocol: QuestionFrame(questions, questions.counted())
        for protocol, questions in gradebook.protocols.items()
    }


class ResultScorer:
    """Scores one model's grades. The caller ranks `scores`, and passes the rank to `result`."""

    def __init__(
        self, facts: ResultFacts, gradebook: Gradebook, frames: Mapping[str, QuestionFrame]
    ) -> None:
        self._facts = facts
        self._entry = entry = gradebook.results[facts["model"]]
        self._questions = gradebook.protocols[entry.protocol]
        self._frame = frame = frames[entry.protocol]
        marks, scale = gradebook.marks, frame.scoring.scale

        def matrix_of(frame: QuestionFrame) -> MarkMatrix:
            def rows(numbers: list[int]) -> Integers:
                return np.array(numbers, np.intp).reshape(-1, entry.repeats)[frame.positions]

            votes = rows(entry.votes) if entry.votes else None
            return MarkMatrix(frame, marks, rows(entry.marks), votes)

        self._matrix = matrix_of(frame)
        indexes, shares = self._matrix.indexes, self._matrix.shares
        self._uses = list(zip(marks, np.bincount(indexes.ravel()).tolist(), strict=False))
        self._has_labels = any(mark.label for mark in marks)

        is_graded = ~np.isnan(shares)
        graded, sums = is_graded.sum(axis=1).astype(float), np.nansum(shares, axis=1)
        count = int(is_graded.sum())
        self._complete = 0 < count == shares.size
        self.unranked_reason = entry.set_aside or None
        if not self._complete and not self.unranked_reason:
            self.unranked_reason = bilingual(
                "incomplete: {count:,} of {total:,} answers graded",
                "不完整：{total} 条作答中已评分 {count} 条",
                count=count,
                total=shares.size,
            )

        self._worst: float | None = None
        self._best: float | None = None
        if count < shares.size and not entry.is_baseline:
            ends = sums / entry.repeats, (sums + entry.repeats - graded) / entry.repeats
            self._worst, self._best = (on_scale(frame.design.mean(end), scale) for end in ends)

        self.scores: QuestionScores | None = None  # None if no answer is graded
        if count:
            has_grade = graded > 0
            if not has_grade.all():
                positions = np.array(frame.positions)[has_grade].tolist()
                frame = QuestionFrame(self._questions, positions)
                self._matrix = matrix_of(frame)
            pass_fail = bool(np.isin(shares[is_graded], (0, 1)).all())
            values = sums[has_grade] / graded[has_grade]
            self.scores = QuestionScores(
                frame.design, values, graded[has_grade], pass_fail, entry.is_baseline
            )

    def result(self, rank: Rank = UNRANKED) -> Result:
        scores, frame = self.scores, self._matrix.frame
        scoring, scale = frame.scoring, frame.scoring.scale
        score, low, high = scores.estimate(scale) if scores else (None, None, None)
        categories = scores.estimates(frame.by_category, scale) if scores else {}
        groups = scores.estimates(frame.by_group, scale) if scores else {}
        by_tag = {t: scores.estimates(s, scale) for t, s in frame.by_tag.items()} if scores else {}
        by_metric: dict[str, ScoreEstimate | None] = (
            dict(metrics(self._matrix, scores))
            if scores
            else {each.name: None for each in scoring.named_metrics}
        )
        if self._entry.is_baseline:
            by_metric = {name: found and as_point(found) for name, found in by_metric.items()}
        every_category = category_sizes(self._frame.categories, scoring)
        return Result(
            **self._facts,
            protocol=self._entry.protocol,
            repeats=self._entry.repeats,
            scale=scale,
            score=score,
            low=low,
            high=high,
            **rank,
            complete=self._complete,
            unranked_reason=self.unranked_reason,
            worst_possible=self._worst,
            best_possible=self._best,
            categories=dict.fromkeys(every_category) | _scores(categories),
            groups=_scores(groups),
            breakdowns={tag: _scores(each) for tag, each in by_tag.items()},
            metrics=_scores(by_metric),
            intervals=Intervals(
                categories=_intervals(categories),
                groups=_intervals(groups),
                breakdowns={tag: _intervals(each) for tag, each in by_tag.items()},
                metrics=_intervals(by_metric),
            ),
            outcomes=self._outcomes() if self._has_labels else {},
            calibration=calibration_bins(self._matrix) if scores else [],
            counts=self._counts(),
            counted_wrong=sum(
                count
                for mark, count in self._uses
                if mark.status in UNGRADED and mark.score is not None
            ),
        )

    def _counts(self) -> Counts:
        questions = self._questions
        counts = Counter(questions=len(questions.ids), not_evaluable=len(questions.left_out))
        for mark, count in self._uses:
            counts[mark.status] += count
            counts["graded"] += count if mark.score is not None else 0
        del counts["ok"]
        return Counts(**counts)

    def _outcomes(self) -> dict[str, int]:
        outcomes: Counter[str] = Counter()
        for mark, count in self._uses:
            if count and mark.score is not None:
                outcomes[_outcome(mark)] += count
        return dict(sorted(outcomes.items()))


def outcome_labels(gradebook: Gradebook) -> list[str]:
    """The labels of a gradebook's graded answers, best score first. Empty if it uses no labels."""
    best: dict[str, tuple[float, bool]] = {}
    for mark in gradebook.marks:
        if mark.score is not None:
            order = (-mark.score, mark.status != "ok")
            best[_outcome(mark)] = min(order, best.get(_outcome(mark), order))
    is_mixed = any(listed.scoring.is_mixed for listed in gradebook.protocols.values())
    has_labels = any(mark.label for mark in gradebook.marks) and not is_mixed
    return sorted(best, key=lambda label: (best[label], label)) if has_labels else []


def _outcome(mark: Mark) -> str:
    return mark.label or mark.status


def _scores(estimates: Mapping[str, ScoreEstimate | None]) -> dict[str, float | None]:
    return {name: found.score if found else None for name, found in estimates.items()}


def _intervals(estimates: Mapping[str, ScoreEstimate | None]) -> dict[str, Interval]:
    return {name: (found.low, found.high) for name, found in estimates.items() if found}
