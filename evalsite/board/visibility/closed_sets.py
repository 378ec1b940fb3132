"""Removing from a closed set's description whatever could reveal one of its questions."""

from typing import TypeVar

from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import BenchmarkTable, replaced
from evalsite.core.description import Amendment, Description

_Described = TypeVar("_Described", Description, BenchmarkTable)
_REVEALING_KEYS = ("exclude", "corrections", "url")


def without_questions(described: _Described) -> _Described:
    """A benchmark's description or table, without the details that could reveal a question."""
    amendments = [
        Amendment(kind=kind, question=None, reason=None)
        for kind in sorted(each.kind for each in described.methodology.amendments)
    ]
    settings = described.settings
    settings = settings | {"plugin": {}} if "plugin" in settings else settings  # may hold questions
    settings = {key: value for key, value in settings.items() if key not in _REVEALING_KEYS}
    methodology = replaced(described.methodology, amendments=amendments)
    return replaced(described, methodology=methodology, settings=settings)


def with_sets_closed(release: ReleaseView) -> ReleaseView:
    """A copy of a release that hides the question details of benchmarks that are now closed."""
    # Only the pages lose them. The data files stay as they were frozen.
    tables = [
        replaced(without_questions(table), closed=True, transcripts="none")
        if table.name in release.closed_since
        else table
        for table in release.board.benchmarks
    ]
    closed = {table.name for table in tables if table.closed}
    notices = [replaced(n, questions=[]) if n.benchmark in closed else n for n in release.notices]
    return replaced(release, board=replaced(release.board, benchmarks=tables), notices=notices)
