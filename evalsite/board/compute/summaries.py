"""Combining benchmark scores into dimension scores, and those into the overall score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from evalsite.board.compute.composites import RankedTable
from evalsite.board.compute.question_scores import RankedScores, joined
from evalsite.board.compute.ranking import Ranking, best_first
from evalsite.board.types import (
    Dimension,
    Standing,
    SummaryStanding,
    SummaryTable,
    Usage,
    lacking_results,
)
from evalsite.core.description import PERCENT

Summarized = tuple[SummaryTable, Ranking]


@dataclass(frozen=True)
class _Part:
    """A benchmark's table as a part of its dimension, or a dimension's as a part of overall."""

    name: str
    weight: float
    standings: Sequence[Standing]
    scores: RankedScores
    labels: list[str]


def summarize(
    tables: Sequence[RankedTable], dimensions: Mapping[str, Dimension]
) -> tuple[list[Summarized], Summarized]:
    """Make each dimension's table and the overall table from the benchmarks' tables."""
    # A trial run would weigh as much as a full one, so it counts only on a board of trials.
    counted = [(table, ranking) for table, ranking in tables if table.limit is None] or tables
    found, wholes = [], []
    for name, dimension in dimensions.items():
        parts = [
            _Part(t.name, 1, t.results, ranking.scores, [f"{t.title}: {text}" for text in t.labels])
            for t, ranking in counted
            if t.dimension == name and not t.part_of
        ]
        if parts:
            table, ranking = _combine("dimension", name, dimension.title, parts)
            found.append((table, ranking))
            wholes.append(
                _Part(name, dimension.weight, table.standings, ranking.scores, table.labels)
            )
    return found, _combine("overall", "overall", "Overall", [p for p in wholes if p.weight])


def _combine(
    level: Literal["dimension", "overall"], name: str, title: str, parts: list[_Part]
) -> Summarized:
    weights = [part.weight for part in parts]
    ranking = Ranking(joined([part.scores for part in parts], weights), PERCENT)
    models = dict.fromkeys(standing.model for part in parts for standing in part.standings)
    table = SummaryTable(
        level=level,
        name=name,
        title=title,
        weights={part.name: part.weight / sum(weights) for part in parts},
        labels=[label for part in parts for label in part.labels],
        standings=best_first(_summary(model, parts, ranking) for model in models),
        **ranking.sensitivity(),
    )
    return table, ranking


def _summary(model: str, parts: list[_Part], ranking: Ranking) -> SummaryStanding:
    own = {p.name: p.scores[model].estimate(PERCENT) for p in parts if model in p.scores}
    lacking = ", ".join(part.name for part in parts if part.name not in own)
    score, low, high = (None, None, None) if lacking else ranking.scores[model].estimate(PERCENT)
    usages = [each.usage for part in parts for each in part.standings if each.model == model]
    return SummaryStanding(
        model=model,
        score=score,
        low=low,
        high=high,
        **ranking.rank_of(model),
        complete=not lacking,
        unranked_reason=lacking_results(lacking) if lacking else None,
        usage=None if lacking else Usage.total(usages),
        parts={part.name: own[part.name].score if part.name in own else None for part in parts},
        part_intervals={name: (found.low, found.high) for name, found in own.items()},
    )
