"""Tables that add several benchmarks up to one published score."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from evalsite.board.compute.question_scores import QuestionScores, joined
from evalsite.board.compute.ranking import Ranking, leaders
from evalsite.board.results.usage import added_up
from evalsite.board.types import PROTOCOL_DIGITS, BenchmarkTable, Counts, Intervals, Result
from evalsite.core.description import Composite, Scale
from evalsite.core.hashing import digest

Scored = tuple[BenchmarkTable, Ranking]


def with_composites(
    tables: Sequence[Scored], declared: Mapping[str, Composite], awaited: Collection[str] = ()
) -> list[Scored]:
    """Each composite stands before its first part. `declared` is by the name of the part.

    `awaited` names configured parts. While one has no full table, no model has the composite score.
    """
    found: list[Scored] = []
    for table, ranking in tables:
        if table.part_of and all(earlier.part_of != table.part_of for earlier, _ in found):
            parts = [part for part in tables if part[0].part_of == table.part_of]
            full = [part for part in parts if part[0].limit is None]
            counted = full or parts
            absent = sorted(set(awaited) - {part.name for part, _ in counted})
            found.append(_composite(counted, declared, absent))
        found.append((table, ranking))
    return found


def _composite(
    parts: Sequence[Scored], declared: Mapping[str, Composite], absent: list[str]
) -> Scored:
    tables = [table for table, _ in parts]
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
    columns = {name: f"{title} ÷ {declared[name].divisor:g}" for name, title in names.items()}
    formula = f"{whole.methodology.formula} Here: {', '.join(columns.values())}."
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
    results = [
        _result(model, table, parts, declared, absent, scores.get(model)) for model in models
    ]
    ranking = Ranking(scores, table.scale)
    numbers = {"results": ranking.ranked(results), **ranking.sensitivity()}
    return table.model_copy(update=numbers), ranking


def _result(
    model: str,
    table: BenchmarkTable,
    parts: Sequence[Scored],
    declared: Mapping[str, Composite],
    absent: list[str],
    scores: QuestionScores | None,
) -> Result:
    own = {r.benchmark: r for part, _ in parts for r in part.results if r.model == model}
    lacking = [part.name for part, ranking in parts if model not in ranking.scores] + absent
    counts: Counter[str] = Counter()
    for result in own.values():
        counts.update(result.counts.model_dump())
    relative = {
        name: [(value or 0) / declared[name].divisor for value in (r.score, r.low, r.high)]
        for name, r in own.items()
        if name not in lacking
    }
    origins = {result.origin for result in own.values()} - {"measured"}
    return Result(
        model=model,
        benchmark=table.name,
        dimension=table.dimension,
        origin=min(origins, default="measured"),
        protocol=table.protocol,
        limit=table.limit,
        labels=table.labels,
        scale=table.scale,
        complete=not lacking,
        unranked_reason=f"no ranked result in {', '.join(lacking)}" if lacking else None,
        categories=dict.fromkeys(table.categories) | {n: ends[0] for n, ends in relative.items()},
        intervals=Intervals(categories={n: (low, high) for n, (_, low, high) in relative.items()}),
        usage=None if lacking else added_up([result.usage for result in own.values()]),
        counts=Counts(**counts),
        counted_wrong=sum(result.counted_wrong for result in own.values()),
        self_judged=any(result.self_judged for result in own.values()),
        **scores.estimate(table.scale)._asdict() if scores else {},
    )
