"""Deciding which of a table's columns `kind`, `system`, `messages` and `tools` are read.

Their names are common words. A medical quiz may have "renal" under `system`, and "recall" under
`kind`. Such a column is left unread, unless the entry's `columns` names it.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from evalsite.datasets.cells import folded
from evalsite.datasets.json_cells import is_blank
from evalsite.tabular.columns import plain_name
from evalsite.tabular.row import Rows

# The columns that evalsite 0.1 did not read.
SINCE_0_2 = ("kind", "system", "messages", "tools", "criteria")

_LABEL = re.compile(r"[A-Za-z/&-]+(?: [Ss]ystem)?|\w{1,6}系统")
_LIKENESS_OF_A_TYPO = 0.75
# Among words that are no kinds, these are taken for subjects too.
_ALSO_SUBJECTS = {"math", "maths", "code", "factual", "fact", "facts", "numbers"}


def leave_unread(
    rows: Rows, chosen: Mapping[str, str | bool], kinds: Collection[str] | None
) -> None:
    """Drop the columns that the setting `columns` turns off, and those that hold something else.

    `kinds` are those that a row may name, or None if the column `kind` must be read in any case.
    """
    named = {plain_name(ours): source for ours, source in chosen.items()}
    sources = {plain_name(str(source).partition(".")[0]) for source in named.values() if source}
    doubts: dict[str, Callable[[Sequence[Any]], str | None]] = {
        "kind": lambda cells: _unless_kinds(cells, kinds) if kinds else None,
        "system": _unless_prompts,
        "messages": lambda cells: None if _replaces_a_question(rows) else _unless_objects(cells),
        "tools": _unless_objects,
    }
    present = rows.reading.columns
    for name in [name for name in present if name in named or name in SINCE_0_2]:
        if name in named:
            if named[name] is False:
                drop_column(rows, name)
        elif name in sources:  # as in columns = { category = "kind" }
            drop_column(rows, name)
        elif name in doubts:
            filled = [cell for _, cells in rows if not is_blank(cell := cells.get(name))]
            if filled and (reason := doubts[name](filled)):
                rows.reading.doubts[name] = present[name], reason
                drop_column(rows, name)


def drop_column(rows: Rows, name: str) -> None:
    """Remove a column from a table, and record it as unread."""
    if (written := rows.reading.columns.pop(name, None)) is not None:
        rows.reading.unread.append(written)
        for _, cells in rows:
            cells.pop(name, None)


def _replaces_a_question(rows: Rows) -> bool:
    return any(cells.get("messages") and not cells.get("question") for _, cells in rows)


def _unless_kinds(cells: Sequence[Any], kinds: Collection[str]) -> str | None:
    words = {folded(str(cell)[:30]) for cell in cells}
    alike = [word for word in words if get_close_matches(word, kinds, 1, _LIKENESS_OF_A_TYPO)]
    is_subjects = set(alike) <= _ALSO_SUBJECTS and len(alike) < len(words)
    return "names no kinds of question" if is_subjects else None


def _unless_prompts(cells: Sequence[Any]) -> str | None:
    texts = {str(cell).strip() for cell in cells}
    labels = [text for text in texts if _LABEL.fullmatch(text)]
    return "holds single words, not system prompts" if 2 * len(labels) > len(texts) else None


def _unless_objects(cells: Sequence[Any]) -> str | None:
    texts = [text for cell in cells if (text := str(cell)) != "[]"]
    return "holds no JSON objects" if texts and not any("{" in text for text in texts) else None
