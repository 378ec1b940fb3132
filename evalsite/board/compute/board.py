"""Computing every number of a board from its gradebooks. `build` and `verify` both use this."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from evalsite.board.compute.combined import RankedTable, summarize, with_composites
from evalsite.board.compute.gradebook import Gradebook, category_sizes
from evalsite.board.compute.ranking import Ranking, best_first, leaders
from evalsite.board.compute.scoring import (
    ResultFacts,
    ResultScorer,
    facts_of,
    outcome_labels,
    question_frames,
)
from evalsite.board.types import BenchmarkTable, Board, Gap, replaced


@dataclass(frozen=True)
class ComputedBoard:
    """A board, with the gradebooks and paired tests that its numbers come from."""

    board: Board
    gradebooks: Mapping[str, Gradebook]
    rankings: dict[str, Ranking]  # by the table's data path


def compute_board(
    outline: Board,
    facts: Mapping[str, Sequence[ResultFacts]],
    gradebooks: Mapping[str, Gradebook],
) -> ComputedBoard:
    """Score and rank all results, and add up the composites, the dimensions and the overall score.

    `outline` gives the models and describes the benchmarks; any numbers in it are replaced.
    `facts` and `gradebooks` are keyed by benchmark.
    """
    scored = {
        table.name: _scored(table, facts[table.name], gradebooks[table.name])
        for table in outline.benchmarks
        if not table.is_composite
    }
    tables = [_with_validation_gaps(*each, scored) for each in scored.values()]
    parts = {name: book.part_of for name, book in gradebooks.items() if book.part_of}
    tables = with_composites(tables, parts, outline.weighting.awaited)
    dimensions, overall = summarize(tables, outline.weighting.dimensions)
    # Unlike `model_copy(update=...)`, a partial lets mypy check the fields that are replaced.
    board = partial(Board, **dict(outline))(
        benchmarks=[table for table, _ in tables],
        dimensions=[table for table, _ in dimensions],
        overall=overall[0],
    )
    by_path = {table.data_path: ranking for table, ranking in (overall, *dimensions, *tables)}
    return ComputedBoard(board, gradebooks, by_path)


def recompute_board(board: Board, gradebooks: Mapping[str, Gradebook]) -> ComputedBoard:
    """Compute a published board again from its gradebooks, ignoring the numbers that it states."""
    facts = {table.name: list(map(facts_of, table.results)) for table in board.benchmarks}
    return compute_board(board, facts, gradebooks)


def _scored(outline: BenchmarkTable, facts: Sequence[ResultFacts], book: Gradebook) -> RankedTable:
    """Score and rank one benchmark's results."""
    frames = question_frames(book)
    frame = frames[outline.protocol]
    in_order = sorted(facts, key=lambda each: each["model"])
    scorers = [(each["model"], ResultScorer(each, book, frames)) for each in in_order]
    ranked = {model: s.scores for model, s in scorers if s.scores and not s.unranked_reason}
    ranking = Ranking(ranked, frame.scoring.scale)
    categories = category_sizes(frame.categories, frame.scoring)
    by_category = {
        name: {model: each.within(frame.by_category[name]) for model, each in ranked.items()}
        for name in categories
    }
    table = partial(BenchmarkTable, **dict(outline))(
        results=best_first(scorer.result(ranking.rank_of(model)) for model, scorer in scorers),
        scale=frame.scoring.scale,
        categories=categories,
        left_out=len(book.protocols[outline.protocol].left_out),
        leaders=leaders(by_category) if len(categories) > 1 else {},
        outcomes=outcome_labels(book),
        **ranking.sensitivity(),
    )
    return table, ranking


def _with_validation_gaps(
    table: BenchmarkTable, ranking: Ranking, tables: Mapping[str, RankedTable]
) -> RankedTable:
    """Add to each result of a closed benchmark its score gap to that benchmark's public part."""
    _, public = tables.get(table.validation or "", (None, None))
    if public and public.scale == ranking.scale:
        rows = [replaced(r, validation_gap=_gap(r.model, public, ranking)) for r in table.results]
        table = replaced(table, results=rows)
    return table, ranking


def _gap(model: str, public: Ranking, closed: Ranking) -> Gap | None:
    """How much better a model does on a closed benchmark's public part than on the closed one."""
    if model not in public.scores or model not in closed.scores:
        return None
    a, b = (each.scores[model].estimate(each.scale) for each in (public, closed))
    gap = a.score - b.score
    # The questions differ, so nothing is paired: this is Newcombe's interval, from the two scores'.
    return Gap(
        public=a.score,
        gap=round(gap, 11),
        low=round(gap - math.hypot(a.score - a.low, b.high - b.score), 11),
        high=round(gap + math.hypot(a.high - a.score, b.score - b.low), 11),
    )
