"""The data of the sweeps page: a training run's results, benchmark by benchmark."""

from dataclasses import dataclass
from functools import cached_property

from evalsite.board.releases.view import Sweep, SweepStep
from evalsite.board.types import Standing
from evalsite.site.pages.outline import DisplayedRanking, Outline


@dataclass(frozen=True)
class CurvePoint:
    """One checkpoint's result on one benchmark."""

    step: SweepStep
    result: Standing
    is_full: bool  # complete, current, and no trial


@dataclass(frozen=True)
class Curve:
    """A training run's results on one benchmark, checkpoint by checkpoint."""

    sweep: Sweep
    ranking: DisplayedRanking

    @property
    def is_trial(self) -> bool:
        return self.ranking.benchmark.limit is not None

    @cached_property
    def points(self) -> list[CurvePoint]:
        return [
            CurvePoint(step, result, result.rank_best is not None and not self.is_trial)
            for step in self.sweep.steps
            if (result := self.ranking.by_model.get(step.model))
        ]

    @property
    def scored(self) -> list[CurvePoint]:
        return [point for point in self.points if point.result.score is not None]


def curves(outline: Outline, sweep: Sweep) -> list[Curve]:
    found = (Curve(sweep, ranking) for ranking in outline.benchmarks)
    return [curve for curve in found if curve.points]
