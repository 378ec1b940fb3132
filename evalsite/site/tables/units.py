"""The scale or unit of a column's numbers, as it stands under the heading."""

from functools import lru_cache

from evalsite.board.compute.gradebook import Gradebook, gradebook_path
from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import BenchmarkTable
from evalsite.core.description import CalibrationError, Mean, Metric, PassAtK, Scale
from evalsite.site.i18n.words import Words


def scale_unit(scale: Scale, words: Words) -> str:
    if scale.is_percent:
        return words("unit.percent")
    return words("unit.range", low=scale.low * scale.factor, high=scale.high * scale.factor)


def metric_unit(metric: Metric | None, scale: Scale, words: Words) -> str:
    """`metric` is None for pass@k, whose names depend on the number of repeats."""
    if isinstance(metric, CalibrationError):
        return words("unit.points")
    if not isinstance(metric, Mean) or metric.factor == 100:
        return words("unit.percent")
    is_criterion = metric.is_detail and not scale.is_percent  # a judge rates it as the whole
    return scale_unit(scale, words) if is_criterion else words("unit.mean")


def declared_metrics(release_view: ReleaseView, table: BenchmarkTable) -> dict[str, Metric]:
    """A benchmark's metrics by name. Only its gradebook says what kind each is."""
    gradebook = release_view.files.get(gradebook_path(table.name))
    return _metrics(gradebook) if gradebook else {}


@lru_cache(maxsize=32)
def _metrics(gradebook: bytes) -> dict[str, Metric]:
    protocols = Gradebook.model_validate_json(gradebook).protocols.values()
    metrics = (metric for protocol in protocols for metric in protocol.scoring.metrics)
    return {metric.name: metric for metric in metrics if not isinstance(metric, PassAtK)}
