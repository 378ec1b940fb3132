"""Computing a result's metrics, the figures beside its score, each with its confidence interval."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evalsite.board.compute.gradebook import CONFIDENCE, Mark
from evalsite.board.compute.question_scores import QuestionFrame, QuestionScores
from evalsite.board.types import CalibrationBin
from evalsite.core.description import (
    MAJORITY_AT,
    PASS_AT,
    PERCENT,
    CalibrationError,
    Mean,
    MeasureRatio,
    PassAtK,
    Ratio,
)
from evalsite.stats.calibration import bins_of, calibration_error, calibration_interval
from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import ScoreEstimate
from evalsite.stats.metrics import majority_vote, mean_interval, pass_at_k, ratio_interval

USUAL_KS = (1, 2, 5, 10, 100)  # of pass@k

_Named = tuple[str, ScoreEstimate | None]
_may_overflow = np.errstate(over="ignore", invalid="ignore")  # `_scaled` then gives no value


@dataclass(frozen=True)
class MarkMatrix:
    """One result's grades, with a row for each question of `frame` and a column per repeat."""

    frame: QuestionFrame
    marks: Sequence[Mark]
    indexes: Integers  # into `marks`
    votes: Integers | None  # as in `ModelMarks`

    @property
    def repeats(self) -> int:
        return int(self.indexes.shape[1])

    @cached_property
    def _used(self) -> list[int]:
        # With measures such as a length, most of a gradebook's marks are other models'.
        used: list[int] = np.flatnonzero(np.bincount(self.indexes.ravel())).tolist()
        return used

    @cached_property
    def shares(self) -> Floats:
        """Each answer's score from 0 to 1, or NaN if it is ungraded."""
        scale = self.frame.scoring.scale
        return (self.read(lambda mark: mark.score) - scale.low) / (scale.high - scale.low)

    def read(self, value: Callable[[Mark], float | None]) -> Floats:
        """A matrix of `value` applied to each answer's mark, with NaN where it gives None."""
        values = np.empty(len(self.marks))
        values[self._used] = np.array([value(self.marks[at]) for at in self._used], float)
        return values[self.indexes]

    def measured(self, measure: str) -> tuple[Integers, Floats, Floats]:
        """The cluster, measure value and score of each answer that has this measure, as arrays."""
        measures = self.read(lambda mark: mark.measure(measure))
        has_it = ~np.isnan(measures)
        clusters = self.frame.pooled.clusters[np.nonzero(has_it)[0]]
        return clusters, measures[has_it], self.read(lambda mark: mark.score)[has_it]


def metrics(answers: MarkMatrix, scores: QuestionScores) -> Iterator[_Named]:
    """Each metric's name and estimate. The estimate is None where these answers leave it open."""
    for metric in answers.frame.scoring.metrics:
        match metric:
            case Ratio():
                yield metric.name, _ratio(metric, answers)
            case MeasureRatio():
                yield metric.name, _measure_ratio(metric, answers)
            case Mean():
                yield metric.name, _mean(metric, answers)
            case CalibrationError():
                yield metric.name, _calibration_error(answers)
            case PassAtK():
                yield from _pass_rates(metric, scores, answers.repeats)
    if answers.votes is not None:
        yield f"{MAJORITY_AT}{answers.repeats}", _majority(answers.votes, answers.shares, scores)


def calibration_bins(answers: MarkMatrix) -> list[CalibrationBin]:
    clusters, confidence, correct = answers.measured(CONFIDENCE)
    # A plugin's measure of this name may mean something else.
    if not (np.isin(correct, (0, 1)).all() and ((confidence >= 0) & (confidence <= 1)).all()):
        return []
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
    above = answers.read(lambda mark: ratio.numerator.get(mark.label or "", 0))
    below = answers.read(lambda mark: ratio.denominator.get(mark.label or "", 0))
    found = _ratio_of_sums(ratio, answers.frame, above, below, below > 0, factor=100)
    if found or ratio.if_undefined is None:
        return found
    return ScoreEstimate(ratio.if_undefined, 0, 100)


@_may_overflow
def _measure_ratio(ratio: MeasureRatio, answers: MarkMatrix) -> ScoreEstimate | None:
    below = answers.read(lambda mark: mark.measure(ratio.denominator))
    above = answers.read(lambda mark: mark.measure(ratio.numerator) or 0) * ~np.isnan(below)
    below = np.nan_to_num(below)
    if (below < 0).any():
        return None
    # Where the denominator counts things, such as instructions, each may be a trial of its own.
    trials = below if (below == np.rint(below)).all() else below > 0
    return _ratio_of_sums(ratio, answers.frame, above, below, trials, ratio.factor)


def _ratio_of_sums(
    ratio: Ratio | MeasureRatio | Mean,
    frame: QuestionFrame,
    above: Floats,
    below: Floats,
    trials: Floats | NDArray[np.bool_],
    factor: float,
) -> ScoreEstimate | None:
    """The sum of `above` over that of `below`, or None if it is 0. Each has a cell per answer.

    The effective sample size is at most the sum of `trials`.
    """
    design = frame.design if ratio.by_category else frame.pooled
    above, below, counts = (each.sum(axis=1, dtype=np.float64) for each in (above, below, trials))
    sums_above, sums_below = (np.bincount(design.strata, side) for side in (above, below))
    if not sums_below.all():
        return None
    value = float(np.bincount(design.strata, design.weights) @ (sums_above / sums_below))
    return _scaled(factor, value, *ratio_interval(design, above, below, counts))


@_may_overflow
def _mean(mean: Mean, answers: MarkMatrix) -> ScoreEstimate | None:
    if mean.by_category and answers.frame.scoring.tree:
        values = answers.read(lambda mark: mark.measure(mean.measure))
        has = ~np.isnan(values)
        return _ratio_of_sums(
            mean, answers.frame, np.nan_to_num(values), 1.0 * has, has, mean.factor
        )
    clusters, measures, _ = answers.measured(mean.measure)
    if not len(measures):
        return None
    scale = answers.frame.scoring.scale
    # A measure with the score's factor and within its scale is assumed to share its bounds.
    bounds = mean.bounds or ((scale.low, scale.high) if mean.factor == scale.factor else None)
    if bounds and not bounds[0] <= measures.min() <= measures.max() <= bounds[1]:
        bounds = None
    return _scaled(mean.factor, float(measures.mean()), *mean_interval(clusters, measures, bounds))


def _calibration_error(answers: MarkMatrix) -> ScoreEstimate | None:
    clusters, confidence, correct = answers.measured(CONFIDENCE)
    if not len(confidence):
        return None
    error = calibration_error(confidence, correct)
    return _scaled(100, error, *calibration_interval(clusters, confidence, correct))


def _pass_rates(metric: PassAtK, scores: QuestionScores, repeats: int) -> Iterator[_Named]:
    passes = np.rint(scores.values * scores.answers)
    for k in sorted(k for k in metric.ks or {*USUAL_KS, repeats} if k <= repeats):
        if k > scores.answers.min():
            yield f"{PASS_AT}{k}", None
            continue
        rates = pass_at_k(scores.answers, passes, k)
        found = QuestionScores(scores.design, rates, scores.answers / k, pass_fail=True)
        yield f"{PASS_AT}{k}", found.estimate(PERCENT)


def _majority(votes: Integers, shares: Floats, scores: QuestionScores) -> ScoreEstimate | None:
    if np.isnan(shares).any():
        return None  # a missing answer could turn the vote
    won = majority_vote(votes, shares)
    return QuestionScores(scores.design, won, np.ones(len(won)), pass_fail=True).estimate(PERCENT)


def _scaled(factor: float, *values: float) -> ScoreEstimate | None:
    """A value and its interval's ends as displayed, or None if a huge measure overflowed one."""
    shown = [round(factor * value, 11) for value in values]
    return ScoreEstimate(*shown) if all(map(math.isfinite, shown)) else None
