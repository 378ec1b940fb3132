"""Cohen's kappa, with the large-sample interval of Fleiss, Cohen and Everitt (1969)."""

import math

import numpy as np

from evalsite.stats.design import Floats
from evalsite.stats.interval import NORMAL_QUANTILE, ScoreEstimate

FEW = 5


def kappa(confusion: Floats, *, ordinal: bool) -> ScoreEstimate | None:
    """Cohen's kappa of a confusion matrix with its 95% interval, weighted quadratically if ordinal.

    None if both graders only ever gave one and the same grade.
    """
    if np.diag(confusion).max() == confusion.sum():
        return None
    found = _large_sample(confusion, ordinal)
    agreed = np.sort(np.diag(confusion))
    if min(confusion.sum() - agreed.sum(), agreed[:-1].sum()) >= FEW:
        return found
    # With few disagreements, or few of the rarer grades, that formula claims far too much.
    smoothed = _large_sample(confusion + 2 / confusion.size, ordinal)
    return ScoreEstimate(found.score, min(found.low, smoothed.low), max(found.high, smoothed.high))


def _large_sample(confusion: Floats, ordinal: bool) -> ScoreEstimate:
    count = float(confusion.sum())
    shares = confusion / count
    steps = np.arange(len(shares))
    weights = 1 - ((steps[:, None] - steps) / steps[-1]) ** 2 if ordinal else np.eye(len(shares))
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    by_chance = float(rows @ weights @ columns)
    value = (float((weights * shares).sum()) - by_chance) / (1 - by_chance)
    influence = weights - ((weights @ columns)[:, None] + rows @ weights) * (1 - value)
    spread = float((shares * influence**2).sum()) - (value - by_chance * (1 - value)) ** 2
    margin = NORMAL_QUANTILE * math.sqrt(max(spread, 0) / count) / (1 - by_chance)
    return ScoreEstimate(value, max(-1.0, value - margin), min(1.0, value + margin))
