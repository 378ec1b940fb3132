"""Statistics for metrics beside the score: intervals of ratios and means, pass@k, votes."""

import math

import numpy as np

from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import NEGLIGIBLE, estimate, t_quantile, unseen_share


def ratio_interval(
    design: Design, above: Floats, below: Floats, answers: Floats
) -> tuple[float, float]:
    """The 95% interval of sum(`above`) / sum(`below`), taken in each stratum and then weighted.

    Per question, `above` is the numerator, `below` the denominator, `answers` the count behind it.
    """
    if ((above >= 0) & (above <= below)).all():
        kept = below > 0
        shares = above[kept] / below[kept]
        return estimate(design.reweighted(below), shares, answers[kept], pass_fail=True)[1:]
    # Not a proportion, so unbounded. Linearised values have its mean and asymptotic variance.
    totals = np.bincount(design.strata, below)
    ratios = (np.bincount(design.strata, above) / totals)[design.strata]
    sizes = (totals / np.bincount(design.strata))[design.strata]
    low, high = _unbounded(design, ratios + (above - ratios * below) / sizes)
    return max(low, 0.0) if above.min() >= 0 else low, high


def mean_interval(
    clusters: Integers, measures: Floats, bounds: tuple[float, float] | None = None
) -> tuple[float, float]:
    """The 95% interval of the mean of a measure, given for each answer with its cluster.

    `bounds` are the lowest and highest values possible, if the measure has any.
    """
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
        # Assume that unseen answers differ from the mean by its own size, or by at least 1.
        margin = unseen_share(design.effective_clusters) * max(1, abs(mean))
    return mean - margin, mean + margin


def pass_at_k(answers: Floats, passes: Floats, k: int) -> Floats:
    """Unbiased pass@k for each question, from its numbers of `answers` and of `passes`."""
    drawn = np.arange(k)[:, None]
    all_fail: Floats = (np.maximum(answers - passes - drawn, 0) / (answers - drawn)).prod(axis=0)
    return 1 - all_fail


def majority_vote(votes: Integers, scores: Floats) -> Floats:
    """The score of each question's most frequent answer. Both arrays have a column per repeat.

    Within a row, equal answers share a number from 1, and 0 casts no vote. A tie scores what a fair
    draw would on average, and a question without a vote scores 0.
    """
    questions, repeats = votes.shape
    keys = votes + (repeats + 1) * np.arange(questions)[:, None]
    support = np.bincount(keys.ravel())[keys] * (votes > 0)
    # Tied answers have equally many votes, so the mean over those votes is the mean over answers.
    wins = (support == support.max(axis=1, keepdims=True)) & (votes > 0)
    found: Floats = (scores * wins).sum(axis=1) / np.maximum(wins.sum(axis=1), 1)
    return found
