"""Reading a row's criteria: what a judge is to look for in the reply."""

import re
from typing import Any

from evalsite.datasets.answer_keys import AnswerKey
from evalsite.datasets.cells import BadRow, as_text, required_text
from evalsite.datasets.json_cells import json_value
from evalsite.tabular.row import Cells
from evalsite.util.text import numbered_lines

CRITERIA_COLUMN: dict[str, tuple[str, ...]] = {"criteria": ("评分标准", "评分要点")}
MOST_CRITERIA = 30  # so that a reason for each fits the judge's token limit

_MARKER = re.compile(
    r"(?:[-*+–]\s+(?:\[[ xX]?\])?|-(?=[^\W\d])|\[[ xX]?\]|[•·●▪◦☐①-⑳]"
    r"|[(（]?\d{1,2}(?:[)）、]|[.．](?!\d)))\s*"
)
_NEXT_NUMBER = re.compile(r"(?:(?<=[\s;；。])|^)[(（]?(\d{1,2})(?:[)）、]|[.．](?!\d))")
_JSON_LIST = re.compile(r"""\[\s*(?:["'“{]|\]$)""")


def criteria_key(cells: Cells) -> AnswerKey:
    """The key of a row that has no reference answer: only its criteria, if any."""
    criteria = read_criteria(cells.get("criteria"))
    return AnswerKey("", details={"criteria": criteria} if criteria else None)


def checklist_key(cells: Cells) -> AnswerKey:
    """A row's criteria, which also stand in for its reference: pages and audits show that."""
    key = criteria_key(cells)
    return key._replace(reference=numbered_lines(key.details["criteria"])) if key.details else key


def rubric_key(cells: Cells) -> AnswerKey:
    return criteria_key(cells)._replace(reference=required_text(cells, "answer"))


def read_criteria(cell: Any) -> list[str]:
    """The criteria in a cell: a list, or text with one on each line or after each bullet."""
    if not isinstance(cell, list):
        text = as_text(cell, "cell `criteria`")
        cell = json_value(text, "criteria") if _JSON_LIST.match(text) else _items(text)
    criteria = list(dict.fromkeys(filter(None, (as_text(item, "criterion") for item in cell))))
    if len(criteria) > MOST_CRITERIA:
        raise BadRow(
            f"there are {len(criteria):,} criteria, and a judge takes up to {MOST_CRITERIA}. "
            "Join some, or remove some."
        )
    return criteria


def _items(text: str) -> list[str]:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) == 1:
        lines = _numbered_parts(lines[0])
    if not any(map(_MARKER.match, lines)):
        return lines
    if lines[0].endswith((":", "：")) and not _MARKER.match(lines[0]):
        # A heading such as "The reply must not:" belongs to each item.
        return [f"{lines[0]} {item}" for item in _marked_items(lines[1:])]
    return _marked_items(lines)


def _marked_items(lines: list[str]) -> list[str]:
    """A list's items without their markers. A line without one continues the item above."""
    items: list[str] = []
    for line in lines:
        if (marker := _MARKER.match(line)) or not items:
            items.append(line[marker.end() :] if marker else line)
        else:
            items[-1] += f" {line}"
    return items


def _numbered_parts(line: str) -> list[str]:
    """Split a line such as "1. Is polite; 2. Is short" before each number of the sequence."""
    starts: list[int] = []
    for found in _NEXT_NUMBER.finditer(line):
        if int(found[1]) == len(starts) + 1:
            starts.append(found.start())
    if starts[:1] != [0]:
        return [line]
    ends = [*starts[1:], len(line)]
    return [line[start:end].strip(" ;；") for start, end in zip(starts, ends, strict=True)]
