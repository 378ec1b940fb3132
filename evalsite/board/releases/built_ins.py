"""What a release's pages say about built-in benchmarks, beyond what the release has frozen.

The site's renderer imports no benchmark, so it gets these facts in its `ReleaseView`.
"""

from collections.abc import Iterable
from typing import Any

from evalsite.benchmarks.registry import BUILT_IN, SUITES, benchmark_class, suite_of
from evalsite.board.releases.view import BenchmarkNotes
from evalsite.board.types import Board


def built_in_fields(board: Board) -> dict[str, Any]:
    """The fields of a board's `ReleaseView` that come from the installed benchmarks."""
    kinds = {table.name: str(table.settings.get("kind", table.name)) for table in board.benchmarks}
    return {
        "benchmark_notes": benchmark_notes(table.benchmark for table in board.reported),
        "suites": {name: suite for name in kinds if (suite := suite_of(name))},
        "need_a_folder": [
            name
            for name, kind in kinds.items()
            if kind in BUILT_IN and "folder" in benchmark_class(kind).Entry.model_fields
        ],
    }


def benchmark_notes(names: Iterable[str]) -> dict[str, BenchmarkNotes]:
    """The summary and column titles of each named benchmark or suite that is built in."""
    notes = {}
    for name in names:
        if name in BUILT_IN:
            cls = benchmark_class(name)
            notes[name] = BenchmarkNotes(summary=cls.summary, column_titles=dict(cls.column_titles))
        elif name in SUITES and SUITES[name].reported:
            notes[name] = BenchmarkNotes(**SUITES[name].reported)
    return notes
