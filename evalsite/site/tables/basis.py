"""Which benchmarks a dimension's or the overall score rests on, and why the others do not count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from evalsite.board.types import BenchmarkTable
from evalsite.site.pages.outline import Outline, RankingOnPage, Section
from evalsite.site.tables.verdicts import listed

Cause = Literal["trial", "no_dimension", "no_weight"]

MOST_NAMED = 3


class Share(NamedTuple):
    """A dimension's part in the overall score."""

    dimension: RankingOnPage
    percent: float
    benchmarks: list[RankingOnPage]


@dataclass(frozen=True)
class Basis:
    """Of the overall score, or with a `section`, of that dimension's."""

    outline: Outline
    section: Section | None = None

    @cached_property
    def benchmarks(self) -> list[RankingOnPage]:
        """Those that could count."""
        return self.section.benchmarks if self.section else self.outline.benchmarks

    @cached_property
    def counted(self) -> list[RankingOnPage]:
        return [ranking for ranking in self.benchmarks if not self._cause(ranking)]

    @cached_property
    def left_out(self) -> dict[Cause, list[RankingOnPage]]:
        found = {
            cause: [ranking for ranking in self.benchmarks if self._cause(ranking) == cause]
            for cause in get_args(Cause)
        }
        return {cause: rankings for cause, rankings in found.items() if rankings}

    @property
    def shares(self) -> list[Share]:
        outline = self.outline
        weights = outline.release_view.board.overall.weights
        return [
            Share(dimension, 100 * weights[dimension.table.name], outline.parts(dimension))
            for dimension in outline.parts(outline.overall)
        ]

    @property
    def has_only_trials(self) -> bool:
        return bool(self.counted) and all(_table(each).limit is not None for each in self.counted)

    def counted_parts(self, whole: RankingOnPage) -> list[RankingOnPage]:
        """The benchmarks that count through a composite."""
        return [each for each in self.counted if _table(each).part_of == whole.table.name]

    def titles(self, rankings: list[RankingOnPage]) -> str:
        words = self.outline.words
        quoted = [words("finding.quoted", title=ranking.title) for ranking in rankings]
        return listed(words, quoted, MOST_NAMED)

    def _cause(self, ranking: RankingOnPage) -> Cause | None:
        board, table = self.outline.release_view.board, _table(ranking)
        if whole := next((each for each in board.benchmarks if each.name == table.part_of), None):
            if table.name not in whole.categories:
                return "trial"
            table = whole
        if table.dimension is None:
            return "no_dimension"
        if not any(table.name in summary.weights for summary in board.dimensions):
            return "trial"
        return None if self.section or table.dimension in board.overall.weights else "no_weight"


def _table(ranking: RankingOnPage) -> BenchmarkTable:
    assert isinstance(ranking.table, BenchmarkTable)
    return ranking.table
