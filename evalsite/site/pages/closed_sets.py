"""A rendition as its pages show it, where a benchmark has been closed since its release."""

from evalsite.board.releases.view import ReleaseView
from evalsite.board.results.amendments import without_questions
from evalsite.board.types import BenchmarkTable


def with_sets_closed(release_view: ReleaseView) -> ReleaseView:
    """Without a closed set's ids, keys and reasons. Its data files stay as they were frozen."""
    tables = [
        _closed(table) if table.name in release_view.closed_since else table
        for table in release_view.board.benchmarks
    ]
    closed = {table.name for table in tables if table.closed}
    notices = [
        notice.model_copy(update={"questions": []}) if notice.benchmark in closed else notice
        for notice in release_view.notices
    ]
    board = release_view.board.model_copy(update={"benchmarks": tables})
    return release_view.model_copy(update={"board": board, "notices": notices})


def _closed(table: BenchmarkTable) -> BenchmarkTable:
    return without_questions(table).model_copy(update={"closed": True, "transcripts": "none"})
