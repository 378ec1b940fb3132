"""Which worked examples come before each of an own benchmark's questions."""

from collections import defaultdict
from collections.abc import Sequence

from evalsite.benchmarks.kinds.entry import Example
from evalsite.core.question import Question
from evalsite.datasets.cells import folded, wording_of
from evalsite.errors import EvalsiteError
from evalsite.util.text import counted


class Examples:
    """All of them, or with `shots` the first few of the question's category."""

    def __init__(self, examples: Sequence[Example], shots: int | None) -> None:
        self.count = shots or len(examples)
        self._are_drawn = shots is not None
        self._by_category: dict[str | None, list[tuple[tuple[str, ...], Example]]] = defaultdict(
            list
        )
        for example in examples:
            self._by_category[self._group(example.question)].append(
                (_wording(example.question), example)
            )

    def before(self, question: Question) -> list[Example]:
        if not self.count:
            return []
        own = _wording(question)
        offered = self._by_category[self._group(question)]
        return [example for wording, example in offered if wording != own][: self.count]

    def check(self, questions: Sequence[Question], benchmark: str) -> None:
        for question in questions if self.count else ():
            offered = self._by_category[self._group(question)]
            if len(offered) < self.count:
                raise EvalsiteError(
                    f"{benchmark} has {counted(len(offered), 'example')} of the category "
                    f"{question.category!r}, but `shots` is {self.count}. Add some, or lower it."
                )
            # A data set cannot be mended, so there `before` leaves the one example out.
            if not self._are_drawn and (same := dict(offered).get(_wording(question))):
                raise EvalsiteError(
                    f"{same.place}: this example is also the question {question.id} of "
                    f"{benchmark}, and would give its answer away. Remove one of them."
                )

    def _group(self, question: Question) -> str | None:
        return folded(question.category) if self._are_drawn else None


def _wording(question: Question) -> tuple[str, ...]:
    return wording_of(question.text, question.options)
