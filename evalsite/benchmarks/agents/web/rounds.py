"""One round of a browsing step: a multiple-choice question about a few page elements."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evalsite.benchmarks.agents.web.steps import Step
from evalsite.grading.extraction import clean
from evalsite.util.text import fill

PER_ROUND = 5
LETTERS = "ABCDEF"  # the first stands for none of the candidates
QUESTION = """\
'''
{page}
'''

That is a part of the web page on which you are working.
Task: {task}
Previous actions:
{earlier}
Which element do you use next? Reply with "Answer:" and its letter, then "Action:" and CLICK, TYPE \
or SELECT, then "Value:" if there is something to type or select. If it is not listed, answer A.

A. None of these
{choices}"""

# A small letter counts only where it cannot be the word "a".
_LETTER = re.compile(r"(?i:answer) *+:\s*+[(\[]?([A-F](?!\w)|[a-f](?=[.)\]]| *+$))", re.MULTILINE)
_OPERATION = re.compile(r"\baction *+:\s*+(click|select|type)\b", re.IGNORECASE)
_VALUE = re.compile(r"(?:\bValue|^ *+(?i:value)) *+:(.*)", re.MULTILINE)


class Round(NamedTuple):
    text: str
    choices: dict[str, str]  # by the candidates' ids, from B on


class Pick(NamedTuple):
    position: int  # 0 for A
    action: str


def pose(step: Step, candidates: Sequence[str]) -> Round:
    """The question that offers these candidate elements of a step."""
    from evalsite.benchmarks.agents.web.pages import view

    page, choices = view(step.page, candidates)
    lettered = zip(LETTERS[1:], choices.values(), strict=False)
    text = fill(
        QUESTION,
        page=page,
        task=step.task,
        earlier="\n".join(step.earlier) or "None",
        choices="\n".join(f"{letter}. {choice}" for letter, choice in lettered),
    )
    return Round(text, choices)


def read_pick(reply: str) -> Pick | None:
    """The letter and action that a reply chooses, or None if it gives no letter."""
    text = clean(reply)
    letter, operation, value = (part.search(text) for part in (_LETTER, _OPERATION, _VALUE))
    if not letter:
        return None
    words = [operation[1].upper() if operation else "", value[1].strip() if value else ""]
    return Pick(LETTERS.index(letter[1].upper()), " ".join(words).strip())


def action_f1(given: str, right: str) -> float:
    """The F1 score between the words of two actions. Letter case counts."""
    ours, theirs = set(clean(given).split()), set(clean(right).split())
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours else 0
