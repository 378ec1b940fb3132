"""Computing a result's extra metrics, such as pass@k and calibration, with confidence intervals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalsite.board.compute.gradebook import CONFIDENCE, Mark
from evalsite.board.compute.question_scores import QuestionFrame, QuestionScores
from evalsite.board.types import CalibrationBin
from evalsite.core.description import PERCENT, CalibrationError, Mean, PassAtK, Ratio
from evalsite.stats.calibration import bins_of, calibration_error, calibration_interval
from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import ScoreEstimate
from evalsite.stats.metrics import mean_interval, pass_at_k, ratio_interval

USUAL_KS = (1, 2, 5, 10, 100)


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
