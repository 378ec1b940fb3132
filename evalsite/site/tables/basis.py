"""Which benchmarks count towards a summary score, and which results have many faulty replies."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple, get_args

from evalsite.core.grade import FAULTS, Fault
from evalsite.site.pages.outline import DisplayedRanking, Outline, Section
from evalsite.site.tables.verdicts import listed_titles
from evalsite.util.grouping import grouped

Cause = Literal["trial", "no_dimension", "no_weight"]

MOST_NAMED = 3
LEAST_PERCENT = 10
LEAST_ANSWERS = 3  # so that one answer of a short trial run is not many


class Share(NamedTuple):
    """A dimension's weight in the overall score, with the benchmarks in it."""

    dimension: DisplayedRanking
    percent: float
    benchmarks: list[DisplayedRanking]


@dataclass(frozen=True)
class ScoreBasis:
    """The benchmarks behind the overall score or, given a `section`, behind that dimension's."""

    outline: Outline
    section: Section | None = None

    @cached_property
    def benchmarks(self) -> list[DisplayedRanking]:
        """The benchmarks that could count towards the score, whether or not they do."""
        return self.section.benchmarks if self.section else self.outline.benchmarks

    @cached_property
    def counted(self) -> list[DisplayedRanking]:
        return [ranking for ranking in self.benchmarks if not self._cause(ranking)]

    @cached_property
    def left_out(self) -> dict[Cause, list[DisplayedRanking]]:
        found = {
            cause: [ranking for ranking in self.benchmarks if self._cause(ranking) == cause]
            for cause in get_args(Cause)
        }
        return {cause: rankings for cause, rankings in found.items() if rankings}

    @property
    def shares(self) -> list[Share]:
        outline = self.outline
        weights = outline.release.board.overall.weights
        return [
            Share(dimension, 100 * weights[dimension.table.name], outline.parts(dimension))
            for dimension in outline.parts(outline.overall)
        ]

    @property
    def has_only_trials(self) -> bool:
        return bool(self.counted) and all(each.benchmark.limit is not None for each in self.counted)

    def counted_parts(self, whole: DisplayedRanking) -> list[DisplayedRanking]:
        """The parts of the composite benchmark `whole` that count towards the score."""
        return [each for each in self.counted if each.benchmark.part_of == whole.table.name]

    def titles(self, rankings: list[DisplayedRanking]) -> str:
        return listed_titles(self.outline.words, [each.title for each in rankings], MOST_NAMED)

    def _cause(self, ranking: DisplayedRanking) -> Cause | None:
        board, table = self.outline.release.board, ranking.benchmark
        if whole := next((each for each in board.benchmarks if each.name == table.part_of), None):
            if table.name not in whole.categories:
                return "trial"
            table = whole
        if table.dimension is None:
            return "no_dimension"
        if not any(table.name in summary.weights for summary in board.dimensions):
            return "trial"
        return None if self.section or table.dimension in board.overall.weights else "no_weight"


class FrequentFault(NamedTuple):
    """A result in which many replies were truncated, empty, refused, unreadable or too long."""

    model: str
    ranking: DisplayedRanking
    status: Fault
    answers: int
    graded: int
    link: str | None  # to those answers

    @property
    def percent(self) -> int:
        """The share of graded answers with this fault, rounded down so that 100 means all."""
        return 100 * self.answers // self.graded


@dataclass(frozen=True)
class FrequentFaults:
    all: list[FrequentFault]  # those that bear on the overall score first, then by share
    least_percent = LEAST_PERCENT
    least_answers = LEAST_ANSWERS

    def by_model(self, start: int = 0, stop: int | None = None) -> dict[str, list[FrequentFault]]:
        return grouped((fault.model, fault) for fault in self.all[start:stop])


def frequent_faults(outline: Outline, section: Section | None = None) -> FrequentFaults:
    """The results with many faulty replies, on the whole board or in one `section`."""
    found = []
    for ranking in section.benchmarks if section else outline.benchmarks:
        table = ranking.benchmark
        if table.is_composite:  # its parts have the answers
            continue
        for result, status in product(table.results, FAULTS):
            answers, graded = getattr(result.counts, status), result.counts.graded
            if answers >= LEAST_ANSWERS and 100 * answers >= LEAST_PERCENT * graded:
                link = outline.transcripts_link(table.name, result.model, outcome=status)
                found.append(FrequentFault(result.model, ranking, status, answers, graded, link))
    counted = {ranking.table.name for ranking in ScoreBasis(outline).counted}
    found.sort(key=lambda f: (f.ranking.table.name not in counted, -f.percent, f.model))
    return FrequentFaults(found)
