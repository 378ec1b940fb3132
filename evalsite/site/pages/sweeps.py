"""The data of the sweeps page: a training run's results, benchmark by benchmark."""

from dataclasses import dataclass

from evalsite.board.releases.view import Sweep, SweepStep
from evalsite.board.types import Standing
from evalsite.site.pages.outline import DisplayedRanking, Outline


@dataclass(frozen=True)
class Point:
    step: SweepStep
    result: Standing
    is_full: bool  # complete, current, and no trial


@dataclass(frozen=True)
class Curve:
    sweep: Sweep
    ranking: DisplayedRanking
    points: list[Point]

    @property
    def is_trial(self) -> bool:
        return _is_trial(self.ranking)

    @property
    def scored(self) -> list[Point]:
        return [point for point in self.points if point.result.score is not None]


def curves(outline: Outline, sweep: Sweep) -> list[Curve]:
    found = []
    for ranking in outline.benchmarks:
        results = {result.model: result for result in ranking.standings}
        points = [
            Point(step, result, result.rank_best is not None and not _is_trial(ranking))
            for step in sweep.steps
            if (result := results.get(step.model))
        ]
        found += [Curve(sweep, ranking, points)] if points else []
    return found


def _is_trial(ranking: DisplayedRanking) -> bool:
    return any(table.limit is not None for table in ranking.benchmarks)
