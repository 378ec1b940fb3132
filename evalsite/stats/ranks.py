"""Rank ranges, tiers and statistical power, from the paired tests of a table's models."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from evalsite.stats.design import Floats
from evalsite.stats.interval import t_quantile
from evalsite.stats.paired import Pairs

Booleans = NDArray[np.bool_]

SIGNIFICANCE = 0.05


def wins(pairs: Pairs, level: float = SIGNIFICANCE) -> Booleans:
    """A matrix of whether the row's model significantly beats the column's, by Holm's method."""
    upper = np.triu_indices(len(pairs.scores), 1)
    differs = np.zeros(pairs.p_values.shape, bool)
    differs[upper] = holm(pairs.p_values[upper], level)
    return (differs | differs.T) & (pairs.differences > 0)


def rank_ranges(ahead: Booleans) -> list[tuple[int, int]]:
    """Each model's best and worst possible rank. `ahead[i, j]` says that model i beats model j."""
    return [
        (1 + int(beaten_by), len(ahead) - int(beats))
        for beaten_by, beats in zip(ahead.sum(axis=0), ahead.sum(axis=1), strict=True)
    ]


def tiers(scores: Floats, ahead: Booleans) -> list[int]:
    """Each model's tier. Going down by score, a model beaten by one in the tier starts the next."""
    found, tier = [0] * len(scores), 1
    members: list[int] = []
    for score in np.unique(scores)[::-1]:
        level = np.flatnonzero(scores == score).tolist()
        if ahead[np.ix_(members, level)].any():
            tier, members = tier + 1, []
        members += level
        for model in level:
            found[model] = tier
    return found


def detectable_gaps(pairs: Pairs) -> tuple[float, float] | None:
    """The score gaps detectable with 80% power: for one pair alone, and corrected for all pairs.

    None if the table has too few questions for any gap to reach that power.
    """
    tests = len(pairs.scores) * (len(pairs.scores) - 1) // 2
    if not tests:
        return None
    alone, among_all = (detectable_gap(pairs, SIGNIFICANCE / count) for count in (1, tests))
    return (alone, among_all) if alone and among_all else None


def holm(p_values: Floats, level: float = SIGNIFICANCE) -> Booleans:
    """Which p-values are significant under Holm's correction for multiple tests."""
    order = np.argsort(p_values, kind="stable")
    passes = p_values[order] <= level / np.arange(len(order), 0, -1)
    significant = np.zeros(len(order), bool)
    significant[order] = np.logical_and.accumulate(passes)
    return significant


POWER = 0.8
GAPS = np.geomspace(1e-5, 1, 20001)


def detectable_gap(pairs: Pairs, level: float) -> float | None:
    """The smallest gap that the median pair's test at `level` finds with 80% power, or None."""
    from scipy.special import betaincinv

    design, upper = pairs.design, np.triu_indices(len(pairs.scores), 1)
    # No test passes until this many clusters differ, however little else the two models do.
    needed = math.ceil(1 - math.log2(level))
    clusters = int(np.count_nonzero(design.cluster_weights))
    if needed > clusters:
        return None
    least = betaincinv(needed, clusters - needed + 1, POWER) * np.median(pairs.steps[upper])
    size = design.effective_clusters
    # A gap of nearly the whole scale limits the variance.
    errors = np.minimum(np.median(pairs.errors[upper]), np.sqrt((1 - GAPS**2) / size))
    if pairs.test == "t":
        shown = (t_quantile(design, 1 - level / 2) + t_quantile(design, POWER)) * errors
    else:
        quantile = NormalDist().inv_cdf
        around_zero = np.sqrt(errors**2 + GAPS**2 / size)
        continuity = 1 / size if pairs.test == "mcnemar" else 0
        shown = quantile(1 - level / 2) * around_zero + quantile(POWER) * errors + continuity
    enough = GAPS[np.maximum(shown, least) <= GAPS]
    return float(enough[0]) if len(enough) else None
