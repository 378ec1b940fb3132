"""A score's 95% confidence interval, from question scores that lie between 0 and 1."""

import math
from statistics import NormalDist
from typing import NamedTuple

from evalsite.stats.design import Design, Floats

UPPER_TAIL = 0.975
NORMAL_QUANTILE = NormalDist().inv_cdf(UPPER_TAIL)
NEGLIGIBLE = 1e-20


class ScoreEstimate(NamedTuple):
    score: float
    low: float
    high: float


def estimate(design: Design, values: Floats, answers: Floats, *, pass_fail: bool) -> ScoreEstimate:
    """The weighted mean of question scores with its 95% interval: Wilson's if `pass_fail`, else t.

    `values` holds each question's mean over its repeats, and `answers` the number of those repeats.
    """
    score = design.mean(values)
    variance = design.variance(values)
    clusters = design.cluster_count
    if variance <= NEGLIGIBLE:
        # No spread was seen, which does not show that there is none.
        return _wilson(score, design.effective_clusters, NORMAL_QUANTILE)
    if not pass_fail:
        margin = t_quantile(design) * math.sqrt(variance + design.unseen_variance(values))
        return ScoreEstimate(score, max(0.0, score - margin), min(1.0, score + margin))
    # The number of independent answers that would give this variance, and no more than there are.
    size = score * (1 - score) / variance * clusters / max(1, clusters - 1)
    size = min(size, 1 / float((design.weights**2 / answers).sum()))
    quantile = t_quantile(design) if design.is_clustered else NORMAL_QUANTILE
    return _wilson(score, size, quantile)


def unseen_share(size: float) -> float:
    """The 95% upper bound (Wilson's) on the rate of an event never seen in `size` draws."""
    return _wilson(0, size, NORMAL_QUANTILE).high


def _wilson(score: float, size: float, quantile: float) -> ScoreEstimate:
    spread = quantile**2 / max(size, 1)
    centre = (score + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * score * (1 - score) + spread**2 / 4) / (1 + spread)
    low = 0.0 if score == 0 else centre - margin
    high = 1.0 if score == 1 else centre + margin
    return ScoreEstimate(score, low, high)


def t_quantile(design: Design, share: float = UPPER_TAIL) -> float:
    # Imported late: it takes longer than all else in a short run, which seldom needs it.
    from scipy.special import stdtrit

    return float(stdtrit(design.degrees_of_freedom, share))
