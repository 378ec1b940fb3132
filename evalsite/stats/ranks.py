"""What the paired tests of a table show together: rank ranges, tiers and detectable gaps."""

import numpy as np
from numpy.typing import NDArray

from evalsite.stats.design import Floats
from evalsite.stats.paired import Pairs
from evalsite.stats.power import detectable_gap

Booleans = NDArray[np.bool_]

SIGNIFICANCE = 0.05


def wins(pairs: Pairs, level: float = SIGNIFICANCE) -> Booleans:
    """Whether the row's model is ahead of the column's, with Holm's correction over all pairs."""
    upper = np.triu_indices(len(pairs.scores), 1)
    differs = np.zeros(pairs.p_values.shape, bool)
    differs[upper] = holm(pairs.p_values[upper], level)
    return (differs | differs.T) & (pairs.differences > 0)


def rank_ranges(ahead: Booleans) -> list[tuple[int, int]]:
    """The best and worst rank of each model."""
    return [
        (1 + int(beaten_by), len(ahead) - int(beats))
        for beaten_by, beats in zip(ahead.sum(axis=0), ahead.sum(axis=1), strict=True)
    ]


def tiers(scores: Floats, ahead: Booleans) -> list[int]:
    """Going down by score, a model starts a new tier if one in the present tier is ahead of it."""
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
    """The true gap that a typical pair shows 4 times in 5: tested alone, and among all pairs.

    None if the table is so small that no gap would part two ranks that often.
    """
    tests = len(pairs.scores) * (len(pairs.scores) - 1) // 2
    if not tests:
        return None
    alone, among_all = (detectable_gap(pairs, SIGNIFICANCE / count) for count in (1, tests))
    return (alone, among_all) if alone and among_all else None


def holm(p_values: Floats, level: float = SIGNIFICANCE) -> Booleans:
    """Which of the tests are significant together."""
    order = np.argsort(p_values, kind="stable")
    passes = p_values[order] <= level / np.arange(len(order), 0, -1)
    significant = np.zeros(len(order), bool)
    significant[order] = np.logical_and.accumulate(passes)
    return significant
