"""Computing every number of a board from its gradebooks. `build` and `verify` both use this."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from evalsite.board.compute.composites import RankedTable, with_composites
from evalsite.board.compute.gradebook import Gradebook, category_sizes
from evalsite.board.compute.ranking import Ranking, best_first, leaders
from evalsite.board.compute.scoring import (
    ResultFacts,
    ResultScorer,
    outcome_labels,
    question_frames,
)
from evalsite.board.compute.summaries import summarize
from evalsite.board.types import BenchmarkTable, Board, Gap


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
    scorers = [
        _TableScorer(table, facts[table.name], gradebooks[table.name])
        for table in outline.benchmarks
        if not table.is_composite
    ]
    rankings = {scorer.outline.name: scorer.ranking for scorer in scorers}
    tables = [each.table(rankings.get(each.outline.validation or "")) for each in scorers]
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
    facts = {table.name: list(map(ResultFacts.of, table.results)) for table in board.benchmarks}
    return compute_board(board, facts, gradebooks)


class _TableScorer:
    """Ranks one benchmark's results, and then makes its table."""

    def __init__(
        self, outline: BenchmarkTable, facts: Sequence[ResultFacts], gradebook: Gradebook
    ) -> None:
        self.outline, self._gradebook = outline, gradebook
        frames = question_frames(gradebook)
        self._frame = frames[outline.protocol]
        self._scorers = [
            (each.model, ResultScorer(each, gradebook, frames))
            for each in sorted(facts, key=lambda each: each.model)
        ]
        ranked = {m: s.scores for m, s in self._scorers if s.scores and not s.unranked_reason}
        self.ranking = Ranking(ranked, self._frame.scoring.scale)

    def table(self, validation: Ranking | None) -> RankedTable:
        """The finished table. `validation` is the ranking on a closed benchmark's public part."""
        frame, ranking = self._frame, self.ranking
        results = [
            scorer.result(ranking.rank_of(model), _validation_gap(model, validation, ranking))
            for model, scorer in self._scorers
        ]
        categories = category_sizes(frame.categories, frame.scoring)
        by_category = {
            name: {m: each.within(frame.by_category[name]) for m, each in ranking.scores.items()}
            for name in categories
        }
        table = partial(BenchmarkTable, **dict(self.outline))(
            results=best_first(results),
            scale=frame.scoring.scale,
            categories=categories,
            left_out=len(self._gradebook.protocols[self.outline.protocol].left_out),
            leaders=leaders(by_category) if len(categories) > 1 else {},
            outcomes=outcome_labels(self._gradebook),
            **ranking.sensitivity(),
        )
        return table, ranking


def _validation_gap(model: str, public: Ranking | None, closed: Ranking) -> Gap | None:
    """How much better a model does on a closed benchmark's public part than on the closed one."""
    if not public or public.scale != closed.scale:
        return None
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
