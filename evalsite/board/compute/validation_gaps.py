"""How much better a model does on a closed benchmark's public part than on the closed one."""

import math
from collections.abc import Sequence

from evalsite.board.compute.composites import Scored
from evalsite.board.types import BenchmarkTable, Gap, Result


def with_validation_gaps(tables: Sequence[Scored]) -> list[Scored]:
    by_name = {table.name: table for table, _ in tables}
    return [
        (
            _with_gaps(table, by_name[table.validation]) if table.validation in by_name else table,
            ranking,
        )
        for table, ranking in tables
    ]


def _with_gaps(closed: BenchmarkTable, public: BenchmarkTable) -> BenchmarkTable:
    if closed.scale != public.scale:
        return closed
    others = {result.model: result for result in public.results if result.rank_best}
    results = [
        result.model_copy(update={"validation_gap": _gap(others[result.model], result)})
        if result.rank_best and result.model in others
        else result
        for result in closed.results
    ]
    return closed.model_copy(update={"results": results})


def _gap(public: Result, closed: Result) -> Gap:
    """The questions differ, so nothing is paired: Newcombe's interval, from the two scores' own."""
    (a, a_low, a_high), (b, b_low, b_high) = (
        [value or 0 for value in (each.score, each.low, each.high)] for each in (public, closed)
    )
    return Gap(
        public=a,
        gap=round(a - b, 11),
        low=round(a - b - math.hypot(a - a_low, b_high - b), 11),
        high=round(a - b + math.hypot(a_high - a, b - b_low), 11),
    )
