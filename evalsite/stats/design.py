"""The sampling design of a score: how its questions are weighted, stratified and clustered."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


@dataclass(frozen=True)
class Design:
    """A sampling design: each question's weight, and stratum and cluster numbered 0, 1, 2..."""

    weights: Floats  # they add up to 1
    strata: Integers  # parts whose weight is fixed in advance, such as equal categories
    clusters: Integers  # questions that were drawn together
    # The clusters that have a name. They stay one cluster across the parts of a joined design.
    named: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        categories: Sequence[str],
        clusters: Sequence[Hashable],
        category_weights: Mapping[str, float] | None = None,
    ) -> "Design":
        """The design for questions with these categories and cluster labels.

        Without `category_weights`, every question weighs the same. A cluster whose label is a
        string stays one cluster when designs are joined.
        """
        if category_weights is None:
            weights, strata = np.ones(len(categories)), np.zeros(len(categories), np.intp)
        else:
            strata = numbered(categories)
            weights = np.array([category_weights.get(name, 0.0) for name in categories])
            weights /= np.bincount(strata)[strata]
        return cls(weights / weights.sum(), strata, *_numbered_clusters(clusters))

    @classmethod
    def pooled(cls, clusters: Integers) -> "Design":
        """A design in which all entries weigh the same. `clusters` may be numbered with gaps."""
        count = len(clusters)
        numbers = np.unique(clusters, return_inverse=True)[1]
        return cls(np.full(count, 1 / count), np.zeros(count, np.intp), numbers)

    @classmethod
    def joined(cls, parts: Sequence["Design"], weights: Sequence[float]) -> "Design":
        """The design of a weighted mean of several scores, with their questions concatenated."""
        clusters: list[Hashable] = []
        for position, part in enumerate(parts):
            names = {number: name for name, number in part.named.items()}
            clusters += [names.get(number, (position, number)) for number in part.clusters.tolist()]
        return cls(
            np.concatenate([p.weights * w for p, w in zip(parts, weights, strict=True)])
            / sum(weights),
            _chained([part.strata for part in parts]),
            *_numbered_clusters(clusters),
        )

    def reweighted(self, sizes: Floats) -> "Design":
        """A copy that splits each stratum's weight by `sizes`, without questions of size 0."""
        per_size = np.bincount(self.strata, self.weights) / np.bincount(self.strata, sizes)
        kept = sizes > 0
        clusters = np.unique(self.clusters[kept], return_inverse=True)[1]
        return Design((sizes * per_size[self.strata])[kept], self.strata[kept], clusters)

    @cached_property
    def cluster_weights(self) -> Floats:
        return self.by_cluster(np.ones(len(self.weights)))

    @cached_property
    def effective_clusters(self) -> float:
        """The effective sample size: how many equally weighted clusters are as informative."""
        return 1 / float((self.cluster_weights**2).sum())

    @cached_property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1

    @property
    def is_clustered(self) -> bool:
        return self.cluster_count < len(self.clusters)

    @property
    def degrees_of_freedom(self) -> int:
        return max(1, self.cluster_count - int((self._draws > 1).sum()))

    def mean(self, values: Floats) -> float:
        # Rounding in the weights must not turn a perfect 1 into 0.9999999999999999.
        return round(float((self.weights * values).sum()), 14)

    def by_cluster(self, values: Floats) -> Floats:
        return np.bincount(self.clusters, self.weights * values).astype(np.float64)

    def residuals(self, values: Floats) -> Floats:
        """Each cluster's weighted residual. Their squares add up to the variance of the mean."""
        shares = np.maximum(np.bincount(self.strata, self.weights), 1e-300)
        stratum_means = np.bincount(self.strata, self.weights * values) / shares
        # A stratum with one cluster has no variance of its own, so use the overall mean.
        is_lone = self._draws == 1
        centres = np.where(is_lone, self.mean(values), stratum_means)
        corrections = np.sqrt(self._draws / np.where(is_lone, 1, self._draws - 1))
        return self.by_cluster((values - centres[self.strata]) * corrections[self.strata])

    def variance(self, values: Floats) -> float:
        return float((self.residuals(values) ** 2).sum())

    def unseen_variance(self, values: Floats) -> float:
        """Variance to add to the mean's, for the strata whose scores are all equal.

        It is Agresti and Coull's: as if each had two more scores of 0 and two more of 1.
        """
        means = np.bincount(self.strata, values) / np.bincount(self.strata)
        is_flat = np.bincount(self.strata, abs(values - means[self.strata])) < 1e-12
        shrunk = (means * self._draws + 2) / (self._draws + 4)
        variances = shrunk * (1 - shrunk) / (self._draws + 4)
        return float((np.bincount(self.strata, self.weights) ** 2 * variances)[is_flat].sum())

    @cached_property
    def _draws(self) -> Integers:
        """The number of clusters in each stratum."""
        pairs = np.unique(self.strata * self.cluster_count + self.clusters)
        return np.bincount(pairs // self.cluster_count)


def numbered(labels: Sequence[Hashable]) -> Integers:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.intp)


def _numbered_clusters(labels: Sequence[Hashable]) -> tuple[Integers, dict[str, int]]:
    numbers = numbered(labels)
    pairs = zip(labels, numbers.tolist(), strict=True)
    return numbers, {label: number for label, number in pairs if isinstance(label, str)}


def _chained(numberings: Sequence[Integers]) -> Integers:
    offsets = np.cumsum([0, *(numbers.max() + 1 for numbers in numberings[:-1])])
    return np.concatenate([n + offset for n, offset in zip(numberings, offsets, strict=True)])
