"""Which of a model's scores follow from its results on some of the benchmarks."""

from collections.abc import Collection
from typing import NamedTuple

from evalsite.board.types import BenchmarkTable, Board, SummaryTable


class ReproducedScores(NamedTuple):
    """The scores that running some benchmarks again reproduces."""

    benchmarks: list[BenchmarkTable]
    dimensions: list[SummaryTable]
    has_overall: bool
    lacking: list[BenchmarkTable]  # the others on which the overall score rests


NOTHING = ReproducedScores([], [], False, [])


def reproduced_scores(board: Board, model: str, repeated: Collection[str]) -> ReproducedScores:
    """The model's complete scores that follow from running the benchmarks `repeated` again."""
    scored = [
        table
        for table in board.benchmarks
        if _is_scored(table, model) and all(name in repeated for name in _sources(table))
    ]
    names = {table.name for table in scored}
    dimensions = [
        table
        for table in board.dimensions
        if _is_scored(table, model) and table.weights.keys() <= names
    ]
    behind = {name for table in board.benchmarks_in(board.overall) for name in _sources(table)}
    lacking = [t for t in board.benchmarks if t.name in behind and t.name not in names]
    return ReproducedScores(
        scored, dimensions, _is_scored(board.overall, model) and not lacking, lacking
    )


def _is_scored(table: BenchmarkTable | SummaryTable, model: str) -> bool:
    return any(standing.model == model and standing.complete for standing in table.standings)


def _sources(table: BenchmarkTable) -> list[str]:
    return list(table.weights or [table.name])
