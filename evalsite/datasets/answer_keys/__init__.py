"""Reading and checking the answer keys in a question file, for each kind of question."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from evalsite.datasets.cells import BadRow, text_of
from evalsite.tabular.row import Cells, TableRow


class AnswerKey(NamedTuple):
    """A row's right answer, with its options or other details that grading needs."""

    reference: str
    options: tuple[str, ...] = ()
    details: Mapping[str, Any] | None = None


KeyReader = Callable[[Cells], AnswerKey]


def written_answers(rows: Iterable[TableRow]) -> list[str]:
    """All non-empty text answers of a file, for decisions that depend on the whole file."""
    answers = []
    for _, cells in rows:
        with suppress(BadRow):
            answers.append(text_of(cells, "answer"))
    return [answer for answer in answers if answer]
