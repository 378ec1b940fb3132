import numpy as np

from evalsite.stats.design import Floats


def pass_at_k(answers: Floats, passes: Floats, k: int) -> Floats:
    """For each question, the chance that k of its answers hold one that passes. It is unbiased."""
    drawn = np.arange(k)[:, None]
    all_fail: Floats = (np.maximum(answers - passes - drawn, 0) / (answers - drawn)).prod(axis=0)
    return 1 - all_fail
