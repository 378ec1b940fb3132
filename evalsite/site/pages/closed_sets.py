"""A rendition as its pages show it, where a benchmark has been closed since its release."""

from evalsite.board.releases.view import Rendition
from evalsite.board.results.amendments import without_questions
from evalsite.board.types import BenchmarkTable


def with_sets_closed(rendition: Rendition) -> Rendition:
    """Without a closed set's ids, keys and reasons. Its data files stay as they were frozen."""
    tables = [
        _closed(table) if table.name in rendition.closed_since else table
        for table in rendition.board.benchmarks
    ]
    closed = {table.name for table in tables if table.closed}
    notices = [
        notice.model_copy(update={"questions": []}) if notice.benchmark in closed else notice
        for notice in rendition.notices
    ]
    board = rendition.board.model_copy(update={"benchmarks": tables})
    return rendition.model_copy(update={"board": board, "notices": notices})


def _closed(table: BenchmarkTable) -> BenchmarkTable:
    return without_questions(table).model_copy(update={"closed": True, "transcripts": "none"})
