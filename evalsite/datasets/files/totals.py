"""The rows of totals that people add to a spreadsheet of questions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import fsum, isclose

from evalsite.datasets.files.cells import Cells, folded
from evalsite.tabular import Row

_WORD = r"(?:grand |sub-? ?)?totals?|sum|average|avg|mean|count"
_LABEL = re.compile(
    rf"(?:(?:overall )?(?:{_WORD})(?: of)?(?: all)?(?: (?:answers|questions|rows|points|score))?"
    r"|[合总總小共][计計]|[总總](?:和|数|數|分|题数)|求和|汇总|平均[值分数]?)"
    r" ?(?:\([^()]*\))? ?:?"
)
_NUMBER = re.compile(r"\W{0,2}[0-9][0-9.,' ]*(?:e[-+]?[0-9]+)?%?|=\w+\(.*\)")
_FEW_WORDS = re.compile(r"(?:[^\W\d]{1,12}[ :-]*){1,2}")
_FEWEST_SUMMED = 3


def total_rows(rows: Sequence[Row]) -> set[int]:
    """Their positions: rows that are labelled as totals, and a last one that adds up the rest."""
    found = {position for position, (_, cells) in enumerate(rows) if _is_labelled(cells, len(rows))}
    return found | ({len(rows) - 1} if _ends_in_its_sum(rows) else set())


def _is_labelled(cells: Cells, rows: int) -> bool:
    """A vocabulary test may ask for "total", and a passage may be followed by "Sum"."""
    question = str(cells.get("question"))
    if len(question) > 60 or cells.get("passage"):
        return False
    # Beside a label in another column, the question's cell counts the questions.
    is_count = question.isdecimal() and int(question) < rows
    labels = [cells.get("id"), cells.get("category")] if is_count else [question]
    return any(_LABEL.fullmatch(folded(str(label)).strip("*")) for label in labels) and bool(
        _NUMBER.fullmatch(folded(str(cells.get("answer"))))
    )


def _ends_in_its_sum(rows: Sequence[Row]) -> bool:
    """Whatever the language of its label, unless the questions look like labels too."""
    labels = (_FEW_WORDS.fullmatch(str(cells.get("question"))) for _, cells in reversed(rows))
    if next(labels) and not all(labels):
        with suppress(ValueError, OverflowError):
            *above, last = (float(str(cells.get("answer"))) for _, cells in rows)
            return sum(map(bool, above)) >= _FEWEST_SUMMED and isclose(fsum(above), last)
    return False
