"""Tables that combine other tables: composites, dimensions and the overall table.

A composite is one published score over several benchmarks, its parts.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Literal

from evalsite.board.compute.question_scores import joined
from evalsite.board.compute.ranking import Ranking, best_first, leaders
from evalsite.board.types import (
    PROTOCOL_DIGITS,
    AnyTable,
    BenchmarkTable,
    Counts,
    Dimension,
    Intervals,
    Result,
    Standing,
    SummaryStanding,
    SummaryTable,
    Usage,
)
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.core.description import PERCENT, Composite, Scale
from evalsite.core.hashing import digest

RankedTable = tuple[BenchmarkTable, Ranking]
Summarized = tuple[SummaryTable, Ranking]
_Parts = Sequence[tuple[AnyTable, Ranking]]


def with_composites(
    tables: Sequence[RankedTable], declared: Mapping[str, Composite], awaited: Collection[str] = ()
) -> list[RankedTable]:
    """The tables, with each composite's table inserted before its first part.

    `declared` maps each part's name to its composite. `awaited` names the parts that are
    configured: while one of them lacks a full run, no model gets the composite score.
    """
    found: list[RankedTable] = []
    for table, ranking in tables:
        if table.part_of and all(earlier.part_of != table.part_of for earlier, _ in found):
            parts = [part for part in tables if part[0].part_of == table.part_of]
            full = [part for part in parts if part[0].limit is None]
            found.append(_composite(full or parts, declared, awaited))
        found.append((table, ranking))
    return found


def _composite(
    parts: Sequence[RankedTable], declared: Mapping[str, Composite], awaited: Collection[str]
) -> RankedTable:
    tables = [table for table, _ in parts]
    absent = sorted(set(awaited) - {table.name for table in tables})
    whole = declared[tables[0].name]
    weights = [table.scale.factor / declared[table.name].divisor for table in tables]
    names = {table.name: table.title.removeprefix(whole.title).strip(" :") for table in tables}
    labels = [
        label if all(label in other.labels for other in tables) else f"{names[table.name]}: {label}"
        for table in tables
        for label in table.labels
    ]
    if (count := len(parts) + len(absent)) < whole.parts:
        labels.insert(0, f"{count} of {whole.parts} {whole.parts_noun}")
    columns = {
        name: bilingual(
            "{title:text} ÷ {divisor:g}",
            "{title} ÷ {divisor}",
            title=title,
            divisor=declared[name].divisor,
        )
        for name, title in names.items()
    }
    formula = paragraph(
        whole.methodology.formula,
        bilingual("Here: {parts:text}.", "本榜计入：{parts}。", parts=", ".join(columns.values())),
    )
    hosted = next((table for table in tables if table.judge_is_host), None)
    table = BenchmarkTable(
        name=whole.name,
        title=whole.title,
        dimension=tables[0].dimension,
        protocol=digest(sorted(table.protocol for table in tables))[:PROTOCOL_DIGITS],
        limit=tables[0].limit,
        labels=list(dict.fromkeys(labels)),
        is_composite=True,
        leaders=leaders({part.name: ranking.scores for part, ranking in parts}),
        category_titles=columns,
        judge=hosted.judge if hosted else None,
        judge_is_host=hosted is not None,
        scale=Scale(factor=fmean(weights)),
        categories={table.name: sum(table.categories.values()) for table in tables},
        left_out=sum(table.left_out for table in tables),
        methodology=whole.methodology.model_copy(update={"formula": formula}),
        results=[],
    )
    models = dict.fromkeys(result.model for part in tables for result in part.results)
    scores = {} if absent else joined([ranking.scores for _, ranking in parts], weights)
    ranking = Ranking(scores, table.scale)
    results = best_first(_result(m, table, ranking, parts, declared, absent) for m in models)
    return partial(BenchmarkTable, **dict(table))(results=results, **ranking.sensitivity()), ranking


def _result(
    model: str,
    table: BenchmarkTable,
    ranking: Ranking,
    parts: Sequence[RankedTable],
    declared: Mapping[str, Composite],
    absent: list[str],
) -> Result:
    own = {r.benchmark: r for part, _ in parts for r in part.results if r.model == model}
    lacking = [part.name for part, ranked in parts if model not in ranked.scores] + absent
    counts: Counter[str] = Counter()
    for result in own.values():
        counts.update(result.counts.model_dump())
    relative = {
        name: [(value or 0) / declared[name].divisor for value in (r.score, r.low, r.high)]
        for name, r in own.items()
        if name not in lacking
    }
    origins = {result.origin for result in own.values()} - {"measured"}
    standing = _standing(model, ranking, lacking, [each.usage for each in own.values()])
    return partial(Result, **dict(standing))(
        benchmark=table.name,
        dimension=table.dimension,
        origin=min(origins, default="measured"),
        protocol=table.protocol,
        limit=table.limit,
        labels=table.labels,
        scale=table.scale,
        categories=dict.fromkeys(table.categories) | {n: ends[0] for n, ends in relative.items()},
        intervals=Intervals(categories={n: (ends[1], ends[2]) for n, ends in relative.items()}),
        counts=Counts(**counts),
        counted_wrong=sum(result.counted_wrong for result in own.values()),
        plain_template=any(result.plain_template for result in own.values()),
        self_judged=any(result.self_judged for result in own.values()),
    )


def _standing(
    model: str, ranking: Ranking, lacking: list[str], usages: list[Usage | None]
) -> Standing:
    """A model's row in a combined table; unranked if `lacking` names parts it has no rank in."""
    if lacking:
        reason = bilingual(
            "no ranked result in {tables:text}",
            "以下项目缺少可排名的结果：{tables}",
            tables=", ".join(lacking),
        )
        return Standing(model=model, unranked_reason=reason)
    score, low, high = ranking.scores[model].estimate(ranking.scale)
    rank, used = ranking.rank_of(model), Usage.total(usages)
    return Standing(model=model, score=score, low=low, high=high, **rank, complete=True, usage=used)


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
    standing = _standing(model, ranking, [n for n in names if n not in own], usages)
    return partial(SummaryStanding, **dict(standing))(
        parts=dict.fromkeys(names) | {name: found.score for name, found in own.items()},
        part_intervals={name: (found.low, found.high) for name, found in own.items()},
    )
