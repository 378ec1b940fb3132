"""Calibration: how far stated confidence is from accuracy. Arrays have one entry per answer."""

import math
from functools import cache

import numpy as np

from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import UPPER_TAIL, t_quantile, unseen_share

BINS = 10
DRAWS = 4000


def bins_of(confidence: Floats) -> Integers:
    return np.minimum(np.floor(np.round(confidence * BINS, 9)).astype(np.intp), BINS - 1)


def calibration_error(confidence: Floats, correct: Floats) -> float:
    """The expected calibration error, over ten equally wide bins of confidence."""
    return float(abs(np.bincount(bins_of(confidence), confidence - correct)).sum() / len(correct))


def calibration_interval(
    clusters: Integers, confidence: Floats, correct: Floats
) -> tuple[float, float]:
    """The 95% confidence interval of the calibration error."""
    design, error = Design.pooled(clusters), calibration_error(confidence, correct)
    by_bin = (bins_of(confidence) == np.arange(BINS)[:, None]) * (confidence - correct)
    gaps = np.round(by_bin.mean(axis=1), 12)
    residuals = np.array([design.residuals(row) for row in by_bin])
    covariance = residuals @ residuals.T
    signs = np.sign(gaps)
    # If a bin's gap may be pure noise, noise in either direction adds to the error.
    in_any_bin = t_quantile(design, 1 - (1 - UPPER_TAIL) / BINS)
    is_clear = abs(gaps) > in_any_bin * np.sqrt(np.diag(covariance))
    noise = _normal_draws(covariance)
    # Sampling noise inflates the error, so the interval reaches further down than up.
    inflation = np.where(is_clear, signs * noise, abs(noise)).sum(axis=1)
    down = float(np.quantile(inflation, UPPER_TAIL))
    up = t_quantile(design) * math.sqrt(float(((signs @ residuals) ** 2).sum()))
    least = unseen_share(design.effective_clusters)
    return max(0.0, error - max(down, least)), min(1.0, error + max(up, least))


def _normal_draws(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    # The symmetric root is the same on every machine, which the axes alone are not.
    root = axes * np.sqrt(np.where(variances > 1e-12 * variances.max(), variances, 0)) @ axes.T
    draws: Floats = _standard_draws() @ root
    return draws


@cache
def _standard_draws() -> Floats:
    # NumPy promises that this generator's stream never changes, so a release can be recomputed.
    return np.random.RandomState(0).standard_normal((DRAWS, BINS))
