"""Stops a run that would pay again only because an upgrade reads more of a question file."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.datasets.optional_columns import SINCE_0_2
from evalsite.errors import EvalsiteError
from evalsite.store.results.records import Run
from evalsite.tabular.columns import plain_name


def check_newly_read_columns(benchmark: Benchmark[Any], runs: Sequence[Run]) -> None:
    """Raise an error if only version 0.1 has run this file, and it ignored a column that counts."""
    entry = benchmark.entry
    versions = [run.row.evalsite_version for run in runs if run.benchmark == benchmark.name]
    is_upgraded = versions and all(version.startswith("0.1.") for version in versions)
    if not (is_upgraded and isinstance(entry, OwnEntry)):
        return
    sources = entry.sources(benchmark.root, download=True)
    in_use = {key for q in entry.questions_from(sources) for key in (*q.details, *q.tags)}
    undecided = in_use.intersection(SINCE_0_2).difference(map(plain_name, entry.columns))
    names = {
        ours: written
        for rows in chain(*sources.values())
        for ours, written in rows.reading.columns.items()
        if ours in undecided
    }
    if names:
        unread = ", ".join(f"{ours} = false" for ours in names)
        read = ", ".join(f'{ours} = "{written}"' for ours, written in names.items())
        raise EvalsiteError(
            f"evalsite now reads {' and '.join(f'`{name}`' for name in names.values())} in the "
            f"questions of {benchmark.name}, so their replies or verdicts would be paid for again. "
            f"To keep the stored ones, add columns = {{ {unread} }} to its entry. To go ahead, add "
            f"columns = {{ {read} }}."
        )
