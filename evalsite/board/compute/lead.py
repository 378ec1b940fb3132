"""The table that opens a site, and orders its list of models."""

from evalsite.board.types import BenchmarkTable, Board, SummaryTable


def lead_table(board: Board) -> BenchmarkTable | SummaryTable:
    """The overall one, unless only a narrower one has ranks."""
    summarized = [dimension.name for dimension in board.dimensions]
    dimensions = [*summarized, *(t.dimension for t in board.benchmarks if t.dimension), None]
    benchmarks = sorted(board.benchmarks, key=lambda table: dimensions.index(table.dimension))
    widest: list[BenchmarkTable | SummaryTable] = [
        *board.dimensions,
        *(table for table in benchmarks if table.dimension not in summarized),
    ]
    candidates: list[BenchmarkTable | SummaryTable] = [
        board.overall,
        *sorted(widest, key=lambda table: -_ranked(table)),
        *benchmarks,
    ]
    with_rows = (table for table in candidates if table.standings)
    return next(filter(_ranked, candidates), None) or next(with_rows, board.overall)


def _ranked(table: BenchmarkTable | SummaryTable) -> int:
    return sum(standing.rank_best is not None for standing in table.standings)
