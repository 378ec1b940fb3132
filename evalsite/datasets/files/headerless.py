"""Question files whose first line is already a question, as MMLU's are."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

_MMLU = ("question", "A", "B", "C", "D", "answer")
_KEY = re.compile(r"\s*[A-Da-d]\s*")
_PHRASE = re.compile(r"\S\s+\S|[?？=_]\W*$|[\u3400-\u9fff]{4}")


def mmlu_header(records: Sequence[Sequence[str]]) -> Sequence[str] | None:
    """The missing header, if the records are a question, four options and a letter."""
    fitting = [cells for cells in records if len(cells) == len(_MMLU) and _KEY.fullmatch(cells[-1])]
    if records[0] not in fitting:
        return None
    # An id or a subject, a question and three options would be as wide.
    questions = {cells[0] for cells in fitting if _PHRASE.search(cells[0])}
    return _MMLU if 2 * len(questions) > len(records) else None


def likely_header(width: int, kind: str) -> list[str]:
    """An example for a message, with a name for each column."""
    if kind == "choice":
        return ["question", *LETTERS[: max(width - 2, 2)], "answer"]
    return ["question", "answer", *(f"unused_{n}" for n in range(1, min(width, 20) - 1))]
