"""Choosing example transcripts by a rule, so that no one picks flattering ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalsite.board.releases.view import CATEGORIES_SHOWN
from evalsite.board.results.sheet import Sheet
from evalsite.board.results.tally import Cell


class _Answer(NamedTuple):
    grade: str  # a hash, so the order of answers is a lottery
    run: str


@dataclass
class _Extreme:
    """The highest value so far, and by question the first answer that has it."""

    value: float = float("-inf")
    answers: dict[str, _Answer] = field(default_factory=dict)

    def consider(self, value: float, question: str, answer: _Answer) -> None:
        if value > self.value:
            self.value, self.answers = value, {}
        if value == self.value:
            self.answers[question] = min(answer, self.answers.get(question, answer))


class ExampleChooser:
    """In each category, an answer with its highest score and one with its lowest.

    They answer one question if any has both. Questions count in the order of their hashes.
    """

    def __init__(self) -> None:
        # By benchmark, then by category.
        self._extremes: dict[str, dict[str, tuple[_Extreme, _Extreme]]] = defaultdict(dict)

    def consider(self, sheet: Sheet, cells: Sequence[Cell]) -> None:
        categories, run = self._extremes[sheet.run.benchmark], sheet.run.row.id
        for position, _, _, outcome, _ in cells:
            question = sheet.questions[position]
            if question.withheld or not outcome or outcome.score is None or outcome.grade is None:
                continue
            if question.category not in categories:
                if len(categories) == CATEGORIES_SHOWN:
                    continue
                categories[question.category] = (_Extreme(), _Extreme())
            best, worst = categories[question.category]
            answer = _Answer(outcome.grade, run)
            best.consider(outcome.score, question.hash, answer)
            worst.consider(-outcome.score, question.hash, answer)

    def chosen(self) -> dict[str, list[str]]:
        """Grades by run."""
        grades = defaultdict(list)
        for categories in self._extremes.values():
            for best, worst in categories.values():
                shared = best.answers.keys() & worst.answers.keys()
                pair = (each.answers[min(shared or each.answers)] for each in (best, worst))
                for answer in dict.fromkeys(pair):
                    grades[answer.run].append(answer.grade)
        return grades
