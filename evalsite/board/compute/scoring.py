"""Computing one result from its grades: score, confidence interval, categories and metrics."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict, cast

import numpy as np

from evalsite.board.compute.gradebook import CONFIDENCE, Gradebook, Mark, category_sizes
from evalsite.board.compute.question_scores import QuestionFrame, QuestionScores, on_scale
from evalsite.board.compute.ranking import UNRANKED, Rank
from evalsite.board.types import (
    CalibrationBin,
    Counts,
    Interval,
    Intervals,
    Origin,
    Result,
    Setup,
    Usage,
)
from evalsite.core.bilingual import bilingual
from evalsite.core.description import PERCENT, CalibrationError, Mean, PassAtK, Ratio
from evalsite.core.grade import UNGRADED
from evalsite.stats.calibration import bins_of, calibration_error, calibration_interval
from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import ScoreEstimate
from evalsite.stats.metrics import mean_interval, pass_at_k, ratio_interval

USUAL_KS = (1, 2, 5, 10, 100)  # of pass@k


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
        indexes = np.array(entry.marks, np.intp).reshape(-1, entry.repeats)[frame.positions]
        self._uses = list(zip(marks, np.bincount(indexes.ravel()).tolist(), strict=False))
        self._has_labels = any(mark.label for mark in marks)
        self._matrix = MarkMatrix(frame, marks, indexes)

        shares = (self._matrix.read(lambda mark: mark.score) - scale.low) / (scale.high - scale.low)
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
        if count < shares.size:
            ends = sums / entry.repeats, (sums + entry.repeats - graded) / entry.repeats
            self._worst, self._best = (on_scale(frame.design.mean(end), scale) for end in ends)

        self.scores: QuestionScores | None = None  # None if no answer is graded
        if count:
            has_grade = graded > 0
            if not has_grade.all():
                positions = np.array(frame.positions)[has_grade].tolist()
                frame = QuestionFrame(self._questions, positions)
                self._matrix = MarkMatrix(frame, marks, indexes[has_grade])
            pass_fail = bool(np.isin(shares[is_graded], (0, 1)).all())
            values = sums[has_grade] / graded[has_grade]
            self.scores = QuestionScores(frame.design, values, graded[has_grade], pass_fail)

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
            else {each.name: None for each in scoring.metrics if not isinstance(each, PassAtK)}
        )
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
    has_labels = any(mark.label for mark in gradebook.marks)
    return sorted(best, key=lambda label: (best[label], label)) if has_labels else []


def _outcome(mark: Mark) -> str:
    return mark.label or mark.status


def _scores(estimates: Mapping[str, ScoreEstimate | None]) -> dict[str, float | None]:
    return {name: found.score if found else None for name, found in estimates.items()}


def _intervals(estimates: Mapping[str, ScoreEstimate | None]) -> dict[str, Interval]:
    return {name: (found.low, found.high) for name, found in estimates.items() if found}


@dataclass(frozen=True)
class MarkMatrix:
    """One result's grades, with a row for each question of `frame` and a column per repeat."""

    frame: QuestionFrame
    marks: Sequence[Mark]
    indexes: Integers  # into `marks`

    def read(self, value: Callable[[Mark], float | None]) -> Floats:
        """A matrix of `value` applied to each answer's mark, with NaN where it gives None."""
        values: Floats = np.array([value(mark) for mark in self.marks], float)[self.indexes]
        return values

    def measured(self, measure: str) -> tuple[Integers, Floats, Floats]:
        """The cluster, measure value and score of each answer that has this measure, as arrays."""
        measures = self.read(lambda mark: mark.measure(measure))
        has_it = ~np.isnan(measures)
        clusters = self.frame.pooled.clusters[np.nonzero(has_it)[0]]
        return clusters, measures[has_it], self.read(lambda mark: mark.score)[has_it]


def metrics(
    answers: MarkMatrix, scores: QuestionScores
) -> Iterator[tuple[str, ScoreEstimate | None]]:
    for metric in answers.frame.scoring.metrics:
        match metric:
            case Ratio():
                yield metric.name, _ratio(metric, answers)
            case Mean():
                yield metric.name, _mean(metric, answers)
            case CalibrationError():
                yield metric.name, _calibration_error(answers)
            case PassAtK():
                yield from _pass_rates(scores, repeats=answers.indexes.shape[1])


def calibration_bins(answers: MarkMatrix) -> list[CalibrationBin]:
    clusters, confidence, correct = answers.measured(CONFIDENCE)
    bins, found = bins_of(confidence), []
    for number in np.unique(bins):
        inside = bins == number
        count = int(inside.sum())
        design = Design.pooled(clusters[inside])
        accuracy, low, high = QuestionScores(
            design, correct[inside], np.ones(count), pass_fail=True
        ).estimate(PERCENT)
        mean = round(100 * float(confidence[inside].mean()), 11)
        found.append(
            CalibrationBin(confidence=mean, accuracy=accuracy, low=low, high=high, answers=count)
        )
    return found


def _ratio(ratio: Ratio, answers: MarkMatrix) -> ScoreEstimate | None:
    design = answers.frame.design if ratio.by_category else answers.frame.pooled
    above = answers.read(lambda mark: ratio.numerator.get(mark.label or "", 0)).sum(axis=1)
    counted = answers.read(lambda mark: ratio.denominator.get(mark.label or "", 0))
    below = counted.sum(axis=1)
    sums_above, sums_below = (np.bincount(design.strata, side) for side in (above, below))
    if not sums_below.all():
        return None if ratio.if_undefined is None else ScoreEstimate(ratio.if_undefined, 0, 100)
    value = float(np.bincount(design.strata, design.weights) @ (sums_above / sums_below))
    counts = (counted > 0).sum(axis=1, dtype=np.float64)
    return _scaled(100, value, *ratio_interval(design, above, below, counts))


def _mean(mean: Mean, answers: MarkMatrix) -> ScoreEstimate | None:
    clusters, measures, _ = answers.measured(mean.measure)
    if not len(measures):
        return None
    scale = answers.frame.scoring.scale
    # A measure with the score's factor and within its scale is assumed to share its bounds.
    fits = scale.low <= measures.min() and measures.max() <= scale.high
    bounds = (scale.low, scale.high) if fits and mean.factor == scale.factor else None
    return _scaled(mean.factor, float(measures.mean()), *mean_interval(clusters, measures, bounds))


def _calibration_error(answers: MarkMatrix) -> ScoreEstimate | None:
    clusters, confidence, correct = answers.measured(CONFIDENCE)
    if not len(confidence):
        return None
    error = calibration_error(confidence, correct)
    return _scaled(100, error, *calibration_interval(clusters, confidence, correct))


def _pass_rates(scores: QuestionScores, repeats: int) -> Iterator[tuple[str, ScoreEstimate | None]]:
    passes = np.rint(scores.values * scores.answers)
    for k in sorted({k for k in USUAL_KS if k < repeats} | {repeats}):
        if k > scores.answers.min():
            yield f"pass@{k}", None
            continue
        rates = pass_at_k(scores.answers, passes, k)
        found = QuestionScores(scores.design, rates, scores.answers / k, pass_fail=True)
        yield f"pass@{k}", found.estimate(PERCENT)


def _scaled(factor: float, *values: float) -> ScoreEstimate:
    return ScoreEstimate(*(round(factor * value, 11) for value in values))
