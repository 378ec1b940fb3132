"""Choices that are given as one right answer and several wrong ones, as GPQA's are."""

import re
from collections.abc import Sequence

from evalsite.datasets.files.cells import BadRow, Cells, Key, KeyReader, as_text, required_text
from evalsite.datasets.keys.choices import checked_options, listed_options, option_columns
from evalsite.tabular import Rows
from evalsite.tabular.columns import plain_name

DISTRACTOR_COLUMN = re.compile(
    r"(?:(?:incorrect|wrong|false)[_-]?(?:answer|option|choice)|distract[oe]r|错误答案|错误选项|干扰项)"
    r"(?P<plural>s)?(?:[_-]?(?:[0-9]{1,2}|[a-j]))?|(?:incorrect|wrong)[_-]?[0-9]{1,2}"
)


def distractor_columns(rows: Rows) -> list[str]:
    """The columns of wrong answers, in a table that has no options besides."""
    columns = [name for name in rows.reading.columns if DISTRACTOR_COLUMN.fullmatch(name)]
    if columns and ("options" in rows.reading.columns or sum(map(bool, option_columns(rows))) > 1):
        return []
    return columns


def place_gives_key_away(rows: Rows) -> bool:
    """Whether the right option has a column of its own, under any name that `columns` gives it."""
    source = {ours: plain_name(written) for ours, written in rows.reading.columns.items()}
    options = [source[column] for column in option_columns(rows) if column in source]
    return (
        bool(distractor_columns(rows))
        or source.get("answer") in options
        or any(map(DISTRACTOR_COLUMN.fullmatch, options))
    )


def distractor_keys(columns: Sequence[str]) -> KeyReader:
    """The right answer becomes option A, until the options are shuffled."""

    def read_key(cells: Cells) -> Key:
        right = required_text(cells, "answer")
        wrong = [text for column in columns for text in _wrong_answers(cells, column) if text]
        if not wrong:
            raise BadRow(f"there is no wrong answer to choose from. Fill in `{columns[0]}`.")
        return Key("A", checked_options([right, *wrong]))

    return read_key


def _wrong_answers(cells: Cells, column: str) -> list[str]:
    cell, name = cells.get(column), DISTRACTOR_COLUMN.fullmatch(column)
    # A name with no number may stand for a list, and Chinese names have no plural.
    looks_listed = str(cell).startswith('["') and not column[-1].isdecimal()
    is_list = cell and (isinstance(cell, list) or looks_listed or (name and name["plural"]))
    return [as_text(each, "wrong answer") for each in (listed_options(cell) if is_list else [cell])]
