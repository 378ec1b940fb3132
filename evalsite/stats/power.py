"""How large a true gap must be for a table's paired test to show it."""

import math
from statistics import NormalDist

import numpy as np

from evalsite.stats.interval import t_quantile
from evalsite.stats.paired import Pairs

POWER = 0.8
GAPS = np.geomspace(1e-5, 1, 20001)


def detectable_gap(pairs: Pairs, level: float) -> float | None:
    """The least that the median pair would show at this level 4 times in 5, if there is one."""
    from scipy.special import betaincinv

    design, upper = pairs.design, np.triu_indices(len(pairs.scores), 1)
    # No test passes until this many clusters differ, however little else the two models do.
    needed = math.ceil(1 - math.log2(level))
    clusters = int(np.count_nonzero(design.cluster_weights))
    if needed > clusters:
        return None
    least = betaincinv(needed, clusters - needed + 1, POWER) * np.median(pairs.steps[upper])
    size = design.effective_clusters
    # A gap near the whole scale leaves no room for spread.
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
