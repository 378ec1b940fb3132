"""Reading the cells of a question file's row, for every kind of question."""

import ast
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evalsite.core.question import Question, context_of
from evalsite.tabular.row import Cells, DamagedCell, json_in_cell, without_surrogates
from evalsite.util.text import nfkc

_INVISIBLE = " \0\u200b\ufeff"


class BadRow(Exception):
    """A row is invalid. The message gives cause and remedy, and the caller adds the row's place."""


def text_of(cells: Cells, column: str) -> str:
    return "" if (cell := cells.get(column)) is None else as_text(cell, column)


def required_text(cells: Cells, column: str) -> str:
    text = text_of(cells, column)
    if not text:
        raise BadRow(f"the {column} is empty. Fill it in, or remove the row.")
    return text


def as_text(cell: Any, what: str) -> str:
    """A cell's trimmed text, or "" if it is blank. `what` names the cell in a `BadRow` error."""
    if isinstance(cell, DamagedCell):
        raise BadRow(f"the {what} {cell.problem}")
    if isinstance(cell, str):
        return cell.strip().strip(_INVISIBLE)
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, list) and len(cell) == 1:
        return as_text(cell[0], what)
    shape = "a list" if isinstance(cell, list) else "an object"
    raise BadRow(f"the {what} is {shape}. Write it as one text.")


def parsed_cell(text: str) -> Any:
    """Parse a cell as JSON, or as a Python literal as pandas writes it. None if it is neither."""
    with suppress(ValueError):
        return json_in_cell(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return without_surrogates(ast.literal_eval(text))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, AttributeError):
        return None


def folded(text: str) -> str:
    """Normalise a word for comparison, ignoring case, width, spacing and a final full stop."""
    return " ".join(nfkc(text).casefold().split()).rstrip(".。")


def wording_of(
    text: str, options: Sequence[str] | None, context: str | None = None
) -> tuple[str, ...]:
    """Normalise a question for comparison, ignoring case, spacing and the order of its options.

    `context` is what `context_of` gives for it.
    """
    parts = (text, *sorted(options or ()), *([context] if context else ()))
    return tuple(" ".join(part.casefold().split()) for part in parts)


def question_wording(question: Question) -> tuple[str, ...]:
    return wording_of(question.text, question.options, context_of(question))


def quoted(text: str) -> str:
    """Quote a value for an error message, on one line and cut to 60 characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
