"""Paired significance tests between every two models, on the questions that they share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import NORMAL_QUANTILE, UPPER_TAIL, t_quantile, unseen_share


@dataclass(frozen=True)
class Pairs:
    """Matrices of score differences (row's model minus column's), intervals and p-values."""

    design: Design
    values: Floats  # a row of question scores for each model

    @cached_property
    def scores(self) -> Floats:
        return np.array([self.design.mean(row) for row in self.values])

    @cached_property
    def differences(self) -> Floats:
        return self.scores[:, None] - self.scores

    @cached_property
    def errors(self) -> Floats:
        """The standard errors of the differences."""
        return np.sqrt(_distances(np.array([self.design.residuals(row) for row in self.values])))

    @cached_property
    def test(self) -> Literal["mcnemar", "t", "z"]:
        if self.design.strata.any():
            # A small part of great weight can show no spread by luck, which would fool a t test.
            return "z"
        is_plain = not self.design.is_clustered and np.ptp(self.design.weights) < 1e-15
        return "mcnemar" if is_plain and ((self.values == 0) | (self.values == 1)).all() else "t"

    @cached_property
    def p_values(self) -> Floats:
        """The two-sided p-value of each pair's difference, not corrected for multiple tests."""
        from scipy.special import bdtr, ndtr, stdtr

        gaps = abs(self.differences)
        match self.test:
            case "mcnemar":
                fewer = np.rint((self._differing - gaps * self.design.cluster_count) / 2)
                tails = bdtr(fewer, self._differing, 0.5)
            case "t":
                tails = stdtr(self.design.degrees_of_freedom, -gaps / self.errors)
            case "z":
                # The variance is taken around no difference, as McNemar's test takes it.
                sums = self._cluster_means * self.design.cluster_weights
                tails = ndtr(-gaps / np.sqrt(_distances(sums)))
        # A sign test's floor: k differences all go one given way once in 2^k times.
        p_values: Floats = np.minimum(1, 2 * np.maximum(tails, 0.5**self._differing))
        return p_values

    @cached_property
    def low(self) -> Floats:
        """The lower end of each difference's 95% interval, above 0 only if p is below 5%."""
        from scipy.special import ndtri

        # Differences that are rare may not have shown yet, so one more is added to the variance.
        size = float((self.design.cluster_weights**3).sum()) ** -0.5
        margins = t_quantile(self.design) * np.hypot(self.errors, self.steps / size)
        low = self.differences - np.maximum(margins, self.steps * unseen_share(size))
        is_shown = self.p_values < 2 * (1 - UPPER_TAIL)
        quantiles = np.maximum(-ndtri(self.p_values / 2), 1e-9)
        by_test = self.differences * (1 - NORMAL_QUANTILE / quantiles)
        disagrees = (self.differences > 0) & ((low > 0) != is_shown)
        ends: Floats = np.maximum(-1, np.where(disagrees, by_test, low))
        return ends

    @cached_property
    def high(self) -> Floats:
        return 0 - self.low.T

    @cached_property
    def steps(self) -> Floats:
        """For each pair of models, the typical score gap on a cluster where they differ."""
        # Shrunk towards 1, as if one more cluster had differed by the whole scale.
        steps: Floats = np.sqrt((1 + _distances(self._cluster_means)) / (1 + self._differing))
        return steps

    @cached_property
    def _cluster_means(self) -> Floats:
        sums = np.array([self.design.by_cluster(row) for row in self.values])
        means: Floats = sums / np.maximum(self.design.cluster_weights, 1e-300)
        return means

    @cached_property
    def _differing(self) -> Integers:
        """For each pair of models, the number of clusters on which their scores differ."""
        means = np.rint(self._cluster_means * 1e9).astype(np.int32)
        counts = np.zeros((len(means), len(means)), np.intp)
        for row in range(1, len(means)):
            counts[row, :row] = (means[:row] != means[row]).sum(axis=1)
        return counts + counts.T


def _distances(rows: Floats) -> Floats:
    """The squared Euclidean distance between every two rows, kept just above 0."""
    products = rows @ rows.T
    squares = np.diag(products)
    distances: Floats = np.maximum(squares[:, None] + squares - 2 * products, 1e-30)
    return distances
