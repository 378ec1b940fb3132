"""Combining benchmark scores into dimension scores, and those into the overall score."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

from evalsite.board.compute.composites import RankedTable, combined_standing
from evalsite.board.compute.question_scores import joined
from evalsite.board.compute.ranking import Ranking, best_first
from evalsite.board.types import (
    AnyTable,
    Dimension,
    SummaryStanding,
    SummaryTable,
)
from evalsite.core.description import PERCENT

Summarized = tuple[SummaryTable, Ranking]
_Parts = Sequence[tuple[AnyTable, Ranking]]


def summarize(
    tables: Sequence[RankedTable], dimensions: Mapping[str, Dimension]
) -> tuple[list[Summarized], Summarized]:
    """Make each dimension's table and the overall table from the benchmarks' tables."""
    # A trial run would weigh as much as a full one, so it counts only on a board of trials.
    counted = [(table, ranking) for table, ranking in tables if table.limit is None] or tables
    found = []
    for name, dimension in dimensions.items():
        if parts := [
            (t, ranking) for t, ranking in counted if t.dimension == name and not t.part_of
        ]:
            found.append(_summary("dimension", name, dimension.title, parts, [1] * len(parts)))
    weighted = [(table, ranking) for table, ranking in found if dimensions[table.name].weight]
    weights = [dimensions[table.name].weight for table, _ in weighted]
    return found, _summary("overall", "overall", "Overall", weighted, weights)


def _summary(
    level: Literal["dimension", "overall"],
    name: str,
    title: str,
    parts: _Parts,
    weights: list[float],
) -> Summarized:
    tables = [table for table, _ in parts]
    ranking = Ranking(joined([each.scores for _, each in parts], weights), PERCENT)
    models = dict.fromkeys(standing.model for part in tables for standing in part.standings)
    table = SummaryTable(
        level=level,
        name=name,
        title=title,
        weights={t.name: weight / sum(weights) for t, weight in zip(tables, weights, strict=True)},
        labels=[
            f"{part.title}: {label}" if level == "dimension" else label
            for part in tables
            for label in part.labels
        ],
        standings=best_first(_summary_standing(model, parts, ranking) for model in models),
        **ranking.sensitivity(),
    )
    return table, ranking


def _summary_standing(model: str, parts: _Parts, ranking: Ranking) -> SummaryStanding:
    names = [table.name for table, _ in parts]
    own = {
        t.name: each.scores[model].estimate(PERCENT) for t, each in parts if model in each.scores
    }
    usages = [s.usage for table, _ in parts for s in table.standings if s.model == model]
    standing = combined_standing(model, ranking, [n for n in names if n not in own], usages)
    return partial(SummaryStanding, **dict(standing))(
        parts=dict.fromkeys(names) | {name: found.score for name, found in own.items()},
        part_intervals={name: (found.low, found.high) for name, found in own.items()},
    )
