"""95% intervals of ratios, and of the means of what was measured beside the score."""

import math

import numpy as np

from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import NEGLIGIBLE, estimate, t_quantile, unseen_share


def ratio_interval(
    design: Design, above: Floats, below: Floats, answers: Floats
) -> tuple[float, float]:
    """Of each stratum's sum of `above` over its sum of `below`, weighted by the design.

    The arrays have an entry for each question, summed over the `answers` that count in `below`.
    """
    if ((above >= 0) & (above <= below)).all():
        kept = below > 0
        shares = above[kept] / below[kept]
        return estimate(design.reweighted(below), shares, answers[kept], pass_fail=True)[1:]
    # It is no share, so it has no bounds. These values have its mean and, in the limit, variance.
    totals = np.bincount(design.strata, below)
    ratios = (np.bincount(design.strata, above) / totals)[design.strata]
    sizes = (totals / np.bincount(design.strata))[design.strata]
    low, high = _unbounded(design, ratios + (above - ratios * below) / sizes)
    return max(low, 0.0) if above.min() >= 0 else low, high


def mean_interval(
    clusters: Integers, measures: Floats, bounds: tuple[float, float] | None = None
) -> tuple[float, float]:
    """The arrays have an entry for each answer. `bounds` are the least and most that can be."""
    design = Design.pooled(clusters)
    if bounds is None:
        low, high = _unbounded(design, measures)
        return max(low, 0.0) if measures.min() >= 0 else low, high
    least, span = bounds[0], bounds[1] - bounds[0]
    shares = (measures - least) / span
    pass_fail = bool(np.isin(shares, (0, 1)).all())
    _, low, high = estimate(design, shares, np.ones(len(shares)), pass_fail=pass_fail)
    return least + low * span, least + high * span


def _unbounded(design: Design, values: Floats) -> tuple[float, float]:
    mean, variance = design.mean(values), design.variance(values)
    if variance > NEGLIGIBLE:
        margin = t_quantile(design) * math.sqrt(variance)
    else:
        # Answers of an unseen sort are taken to lie as far off as the mean is from 0, or 1.
        margin = unseen_share(design.effective_clusters) * max(1, abs(mean))
    return mean - margin, mean + margin


def pass_at_k(answers: Floats, passes: Floats, k: int) -> Floats:
    """For each question, the chance that k of its answers hold one that passes. It is unbiased."""
    drawn = np.arange(k)[:, None]
    all_fail: Floats = (np.maximum(answers - passes - drawn, 0) / (answers - drawn)).prod(axis=0)
    return 1 - all_fail
