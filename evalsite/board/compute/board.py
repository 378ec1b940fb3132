"""From gradebooks to every number of a board. Building a site and verifying one both use this."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalsite.board.compute.composites import Scored, with_composites
from evalsite.board.compute.gradebook import Gradebook, category_sizes
from evalsite.board.compute.ranking import Ranking, leaders
from evalsite.board.compute.scoring import Scorer
from evalsite.board.compute.summaries import summarize
from evalsite.board.types import BenchmarkTable, Board, Gap, Result


@dataclass(frozen=True)
class ComputedBoard:
    """A board, with what its numbers come from."""

    board: Board
    gradebooks: Mapping[str, Gradebook]
    rankings: dict[str, Ranking]  # by the table's data path


def compute_board(listed: Board, gradebooks: Mapping[str, Gradebook]) -> ComputedBoard:
    """`listed` says who is on the board and how things are called. Its scores are ignored."""
    measured = [_measured(t, gradebooks[t.name]) for t in listed.benchmarks if not t.is_composite]
    parts = {name: book.part_of for name, book in gradebooks.items() if book.part_of}
    scored = with_composites(with_validation_gaps(measured), parts, listed.weighting.awaited)
    dimensions, overall = summarize(scored, listed.weighting.dimensions)
    tables = {
        "benchmarks": [table for table, _ in scored],
        "dimensions": [table for table, _ in dimensions],
        "overall": overall[0],
    }
    rankings = {table.data_path: ranking for table, ranking in (overall, *dimensions, *scored)}
    return ComputedBoard(listed.model_copy(update=tables), gradebooks, rankings)


def _measured(table: BenchmarkTable, gradebook: Gradebook) -> Scored:
    scorer = Scorer(gradebook)
    found = [scorer.measure(r) for r in sorted(table.results, key=lambda result: result.model)]
    frame = scorer.frames[table.protocol]
    ranking = Ranking({r.model: scores for r, scores in found if scores}, frame.scoring.scale)
    categories = category_sizes(frame.categories, frame.scoring)
    by_category = {
        name: {m: scores.within(frame.by_category[name]) for m, scores in ranking.scores.items()}
        for name in categories
    }
    numbers = {
        "results": ranking.ranked([result for result, _ in found]),
        "scale": frame.scoring.scale,
        "categories": categories,
        "left_out": len(gradebook.protocols[table.protocol].left_out),
        "leaders": leaders(by_category) if len(categories) > 1 else {},
        "outcomes": scorer.outcomes(),
        **ranking.sensitivity(),
    }
    return table.model_copy(update=numbers), ranking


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
