"""The metrics of an EvalScope report, and which of them are means of its reviews."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from evalsite.core.description import Group
from evalsite.exchange.logs.evalscope.reviews import Review, metric_key, without_mean
from evalsite.exchange.logs.fields import Json, as_number, factor_for
from evalsite.util.grouping import grouped

_ROUNDING = 1.6e-4  # subsets, categories and the whole are each rounded to four decimals
_IFEVAL_SCORE = "prompt_level_strict"


class Subset(NamedTuple):
    name: str
    category: str
    score: float
    samples: int


@dataclass(frozen=True)
class ReportMetric:
    """One metric in an EvalScope report, with its overall score and its subsets' scores."""

    base: str  # what is measured, such as accuracy
    aggregation: str = "mean"
    dimensions: Json = field(default_factory=dict)
    score: float | None = None
    subsets: Sequence[Subset] = ()
    is_primary: bool = False
    is_diagnostic: bool = False
    lower_is_better: bool = False
    factor: float | None = None  # by which the tool shows it, if its report says

    @property
    def name(self) -> str:
        name = self.base if self.aggregation == "mean" else f"{self.base}:{self.aggregation}"
        return name + _bracketed(self.dimensions)

    @property
    def key(self) -> str:
        """The name of the value in each review from which this metric is computed."""
        return self.base + _bracketed({k: v for k, v in self.dimensions.items() if k != "k"})

    @property
    def samples(self) -> int:
        return sum(subset.samples for subset in self.subsets)

    @property
    def decimals(self) -> int:
        """The score's reliable decimals: 4, or 3 if it combines several categories."""
        # Each category's score is rounded before they are added up.
        return 3 if len({subset.category for subset in self.subsets}) > 1 else 4

    def is_mean_of(self, reviews: Sequence[Review]) -> bool:
        """Whether the metric averages the reviews' values, so that it can be ranked."""
        values = grouped((r.subset, r.values[self.key]) for r in reviews if self.key in r.values)
        if not values:
            return any(review.failure for review in reviews) and self._is_declared_mean
        if self._is_declared_mean:
            return True
        return self.aggregation in ("identity", "clipped_mean", "macro_mean") and all(
            subset.name in values and abs(fmean(values[subset.name]) - subset.score) < _ROUNDING
            for subset in self.subsets
        )

    def factor_over(self, reviews: Sequence[Review]) -> float:
        return self.factor or factor_for(review.values.get(self.key, 0) for review in reviews)

    def is_plain_mean_of(self, reviews: Sequence[Review]) -> bool:
        """Whether the metric is an unweighted mean of a value that the reviews have."""
        is_given = any(self.key in review.values for review in reviews)
        return self.aggregation == "mean" and is_given and not self.tree(self.name)

    @property
    def _is_declared_mean(self) -> bool:
        is_first_try = self.dimensions.get("k") == 1
        return self.aggregation == "mean" or (
            is_first_try and self.aggregation in ("pass_at_k", "pass_hat_k")
        )

    def tree(self, name: str) -> Group | None:
        """Subset and category weights that reproduce the score. None if unneeded or not found."""
        if self.score is None or not self.samples:
            return None
        by_category = grouped((subset.category, subset) for subset in self.subsets)
        # Every sample weighs the same, unless the benchmark computes its own score.
        if abs(_by_size(self.subsets) - self.score) < _ROUNDING:
            return None
        if abs(fmean(subset.score for subset in self.subsets) - self.score) < _ROUNDING:
            return Group(name=name, members=list(dict.fromkeys(s.name for s in self.subsets)))
        if abs(fmean(map(_by_size, by_category.values())) - self.score) < _ROUNDING:
            sizes = {c: {s.name: float(s.samples) for s in each} for c, each in by_category.items()}
            groups = [Group(name=c, members=list(each), weights=each) for c, each in sizes.items()]
            return Group(name=name, members=list(groups))
        return None


def metrics_of(report: Json, spec: Json) -> list[ReportMetric]:
    """A report's metrics, or without a report those that the benchmark's settings declare."""
    if entries := list(report.get("metrics", ())):
        return [_metric(entry, report.get("primary_metric_identity")) for entry in entries]
    names = [m if isinstance(m, str) else next(iter(m)) for m in spec.get("metric_list") or ()]
    way = str(spec.get("aggregation") or "mean")
    way = "mean" if way.startswith("mean_and_") else way
    metrics = [ReportMetric(metric_key(name), way) for name in names]
    if primary := spec.get("primary_metric"):
        primary = {"name": primary} if isinstance(primary, str) else primary
        way, dimensions = primary.get("aggregation") or way, primary.get("dimensions") or {}
        metrics.append(ReportMetric(metric_key(primary["name"]), way, dimensions, is_primary=True))
    return list({metric.name: metric for metric in metrics}.values()) or [ReportMetric("accuracy")]


def choose_metric(metrics: Sequence[ReportMetric], wanted: Sequence[str]) -> ReportMetric:
    """The metric to use as the score: the first of `wanted`, or else the primary one."""
    # IFEval's usual metric is preferred, since some versions list its metrics alphabetically.
    ranked = sorted(
        metrics,
        key=lambda f: (not f.is_primary, f.is_diagnostic, not f.base.startswith(_IFEVAL_SCORE)),
    )
    for name in wanted:
        if matches := [f for f in ranked if name in (f.name, f.base)]:
            return min(matches, key=lambda metric: metric.name != name)
    return ranked[0]


def _metric(entry: Json, primary: Any) -> ReportMetric:
    identity = entry.get("identity") or _earlier_identity(entry["name"])
    semantics = entry.get("semantics") or {}
    subsets = [
        Subset(each["name"], "/".join(category["name"]), float(each["score"]), int(each["num"]))
        for category in entry.get("categories", ())
        for each in category["subsets"]
        if each["num"] and not each.get("is_aggregate")
    ]
    return ReportMetric(
        base=identity["name"],
        aggregation=identity["aggregation"],
        dimensions=identity.get("dimensions") or {},
        score=as_number(entry["score"]),
        subsets=subsets,
        is_primary=identity == primary,
        is_diagnostic=semantics.get("kind") == "diagnostic",
        lower_is_better=semantics.get("direction") == "lower_is_better",
        factor=semantics.get("display_multiplier"),
    )


def _earlier_identity(name: str) -> dict[str, Any]:
    """The name and aggregation of a metric in an old report, which has one name like `mean_acc`."""
    base = without_mean(name)
    is_mean = base != name or re.fullmatch(r"(prompt|inst)_level_\w+_acc", name)
    return {"name": metric_key(base), "aggregation": "mean" if is_mean else "identity"}


def _by_size(subsets: Sequence[Subset]) -> float:
    return fmean([subset.score for subset in subsets], [subset.samples for subset in subsets])


def _bracketed(dimensions: Json) -> str:
    pairs = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in sorted(dimensions.items()))
    return f"[{','.join(pairs)}]" if dimensions else ""
