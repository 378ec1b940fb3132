"""The results in which many replies were cut off, empty, refused, unreadable or too long."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from evalsite.board.types import BenchmarkTable
from evalsite.core.grade import FAULTS, Fault
from evalsite.site.pages.outline import Outline, RankingOnPage, Section
from evalsite.site.tables.basis import Basis

LEAST_PERCENT = 10
LEAST_ANSWERS = 3  # so that one answer of a short trial run is not many


class FrequentFault(NamedTuple):
    model: str
    ranking: RankingOnPage
    status: Fault
    answers: int
    graded: int
    link: str | None  # to those answers

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means all."""
        return 100 * self.answers // self.graded


@dataclass(frozen=True)
class FrequentFaults:
    all: list[FrequentFault]  # those that bear on the overall score first, then by share
    least_percent = LEAST_PERCENT
    least_answers = LEAST_ANSWERS

    def by_model(self, start: int = 0, stop: int | None = None) -> dict[str, list[FrequentFault]]:
        found: dict[str, list[FrequentFault]] = {}
        for fault in self.all[start:stop]:
            found.setdefault(fault.model, []).append(fault)
        return found


def frequent_faults(outline: Outline, section: Section | None = None) -> FrequentFaults:
    """Of the whole board, or of one `section`."""
    found = []
    for ranking in section.benchmarks if section else outline.benchmarks:
        table = ranking.table
        assert isinstance(table, BenchmarkTable)
        if table.is_composite:  # its parts have the answers
            continue
        for result, status in product(table.results, FAULTS):
            answers, graded = getattr(result.counts, status), result.counts.graded
            if answers >= LEAST_ANSWERS and 100 * answers >= LEAST_PERCENT * graded:
                link = outline.transcripts_link(table.name, result.model, outcome=status)
                found.append(FrequentFault(result.model, ranking, status, answers, graded, link))
    counted = {ranking.table.name for ranking in Basis(outline).counted}
    found.sort(key=lambda f: (f.ranking.table.name not in counted, -f.percent, f.model))
    return FrequentFaults(found)
