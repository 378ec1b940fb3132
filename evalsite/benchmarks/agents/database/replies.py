"""Reading a move from a reply, and comparing an answer with its key."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from evalsite.grading.code.fences import fenced_blocks
from evalsite.grading.extraction.cleaning import clean

_LONGEST_LITERAL = 10_000
_ACTION = re.compile(r"\baction *+:\s*+(\w*+)", re.IGNORECASE)
_FINAL = re.compile(r"[\s#>-]*+final answer *+:", re.IGNORECASE)


@dataclass(frozen=True)
class Operation:
    statement: str


def read_reply(reply: str) -> Operation | str | None:
    """A statement to run, or the text of the final answer. Neither is itself cleaned."""
    action = _ACTION.search(clean(reply))
    if action and action[1].lower() == "operation":
        code = next((block.code for block in fenced_blocks(reply) if block.language == "sql"), None)
        return None if code is None else Operation(code.strip().replace("\n", " "))
    for line in reply.split("\n"):
        if _FINAL.match(clean(line[:200])):
            return re.split("[:：]", line, maxsplit=1)[-1].strip(" \t\r*`\u200b\ufeff")
    return None


def is_right(answer: str, key: Sequence[str]) -> bool:
    return set(map(_value, _items(answer))) == set(map(_value, key))


def _items(answer: str) -> list[str]:
    """The members of a JSON or Python list. Any other text is a single one."""
    if len(answer) <= _LONGEST_LITERAL and answer.startswith(("[", "(", '"', "'")):
        for parse in (json.loads, ast.literal_eval):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                found = parse(answer)
                return list(map(str, found if isinstance(found, list | tuple) else [found]))
    return [answer]


def _value(text: str) -> float | str:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return text
