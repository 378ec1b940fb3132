"""Paired comparisons of two models in every table that lists either, for `evalsite compare`."""

from functools import partial
from typing import Literal

import numpy as np

from evalsite.board.compute.board import ComputedBoard
from evalsite.board.types import AnyTable, BenchmarkTable, Frozen
from evalsite.core.description import Scale


class Difference(Frozen):
    """Model `a`'s score minus model `b`'s in one table, on its scale. Unknown values are None."""

    level: Literal["benchmark", "dimension", "overall"]
    name: str
    a: str
    b: str
    score_a: float | None
    score_b: float | None
    scale: Scale
    difference: float | None = None
    low: float | None = None  # the 95% interval
    high: float | None = None
    p_value: float | None = None  # of this pair alone
    differs: bool | None = None  # under the correction for all pairs that the ranks have
    incomparable_reason: str | None = None
    # On a benchmark, the ids of the questions on which each did better.
    a_better: list[str] | None = None
    b_better: list[str] | None = None


def differences(computed: ComputedBoard, a: str, b: str) -> list[Difference]:
    return [
        _difference(computed, table, a, b)
        for table in computed.board.tables()
        if any(standing.model in (a, b) for standing in table.standings)
    ]


def _difference(computed: ComputedBoard, table: AnyTable, a: str, b: str) -> Difference:
    ranking = computed.rankings[table.data_path]
    standings = {standing.model: standing for standing in table.standings}
    score_a, score_b = (standings[m].score if m in standings else None for m in (a, b))
    difference = partial(
        Difference,
        level=table.level,
        name=table.name,
        a=a,
        b=b,
        score_a=score_a,
        score_b=score_b,
        scale=ranking.scale,
    )
    if reasons := [
        f"{model}: {standings[model].unranked_reason if model in standings else 'no result'}"
        for model in (a, b)
        if model not in ranking.scores
    ]:
        return difference(incomparable_reason="; ".join(reasons))
    a_better = b_better = None
    if isinstance(table, BenchmarkTable) and not table.is_composite:
        questions = computed.gradebooks[table.name].protocols[table.protocol]
        ids = np.array([questions.ids[at] for at in questions.counted()], object)
        gaps = np.round(ranking.scores[a].values - ranking.scores[b].values, 12)
        a_better, b_better = ids[gaps > 0].tolist(), ids[gaps < 0].tolist()
    pairs, models = ranking.pairs, list(ranking.scores)
    at = models.index(a), models.index(b)
    gap, low, high = (
        round(float(each[at]) * ranking.scale.points, 11)
        for each in (pairs.differences, pairs.low, pairs.high)
    )
    return difference(
        difference=gap,
        low=low,
        high=high,
        p_value=float(pairs.p_values[at]),
        differs=bool(ranking.wins[at] or ranking.wins.T[at]),
        a_better=a_better,
        b_better=b_better,
    )
