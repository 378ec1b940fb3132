"""Reading a row's criteria: what a judge is to look for in the reply."""

import re
from textwrap import dedent
from typing import Any

from evalsite.datasets.answer_keys import AnswerKey
from evalsite.datasets.cells import BadRow, as_text, text_of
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
    if not (reference := text_of(cells, "answer")):
        raise BadRow(
            "the answer is empty. Fill it in, or use the kind `checklist`, which needs none."
        )
    return criteria_key(cells)._replace(reference=reference)


def read_criteria(cell: Any) -> list[str]:
    """The criteria in a cell: a list, or text with one on each line or after each bullet."""
    if not isinstance(cell, list):
        text = as_text(dedent(cell) if isinstance(cell, str) else cell, "cell `criteria`")
        cell = json_value(text, "criteria") if _JSON_LIST.match(text) else _items(text)
    criteria = list(dict.fromkeys(filter(None, (as_text(item, "criterion") for item in cell))))
    if len(criteria) > MOST_CRITERIA:
        raise BadRow(
            f"there are {len(criteria):,} criteria, and a judge takes up to {MOST_CRITERIA}. "
            "Join some, or remove some."
        )
    return criteria


def _items(text: str) -> list[str]:
    """A text's lines without their list markers. An indented line continues the item above."""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if len(lines) == 1:
        lines = _numbered_parts(lines[0])
    items: list[str] = []
    heading, margin = "", None  # the margin is the indent of the item above, if it has a marker
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        bare = line.lstrip()
        indent, marker = len(line) - len(bare), _MARKER.match(bare)
        if margin is not None and indent > margin + 1:
            items[-1] += f" {bare}"
        elif marker:
            items.append(heading + bare[marker.end() :])
            margin = indent
        elif bare.endswith((":", "：")) and _MARKER.match(following.lstrip()):
            heading, margin = f"{bare} ", None  # such as "It must not:", which each item needs
        else:
            items.append(bare)
            heading, margin = "", None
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
