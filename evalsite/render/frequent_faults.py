"""The results in which many replies were cut off, empty, refused, unreadable or too long."""

from typing import NamedTuple

from evalsite.board.types import BenchmarkTable
from evalsite.grading.grade import FAULTS, Fault
from evalsite.render.outline import Outline, Ranking

LEAST_PERCENT = 10
LEAST_ANSWERS = 3  # so that one answer of a short trial run is not many


class FrequentFault(NamedTuple):
    model: str
    ranking: Ranking
    status: Fault
    answers: int
    graded: int
    link: str | None  # to those answers

    @property
    def percent(self) -> float:
        return 100 * self.answers / self.graded


def frequent_faults(outline: Outline) -> dict[str, list[FrequentFault]]:
    """By model. The largest share comes first, among the models and within each."""
    found = []
    for ranking in outline.benchmarks:
        table = ranking.table
        assert isinstance(table, BenchmarkTable)
        if table.is_composite:  # its parts have the answers
            continue
        for result in table.results:
            model, graded = result.model, result.counts.graded
            for status in FAULTS:
                answers = getattr(result.counts, status)
                if answers >= LEAST_ANSWERS and 100 * answers >= LEAST_PERCENT * graded:
                    link = outline.transcripts_link(table.name, model, outcome=status)
                    found.append(FrequentFault(model, ranking, status, answers, graded, link))
    by_model: dict[str, list[FrequentFault]] = {}
    for fault in sorted(found, key=lambda fault: -fault.percent):
        by_model.setdefault(fault.model, []).append(fault)
    return by_model
