"""CSV rows in which an unquoted comma, as in 1,000, has split one cell in two.

Such a row has no cell too many if its writer left out the last column, so only the other rows
can tell it from two cells that are both meant.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from evalsite.errors import EvalsiteError

# Elsewhere, as in ids and options, two numbers side by side are usual.
GUARDED = ("question", "answer", "reply", "score")

_BEFORE_GROUP = re.compile(r"(?<![0-9./a-z])[1-9][0-9]{0,2}\Z")
_GROUP = re.compile(r"[0-9]{3}(?![0-9])")
_NUMBER = re.compile(r"\W{0,2}[0-9]+,[0-9]+(?:\.[0-9]+)?\W?")
_DECIMALS = re.compile(r"[0-9]{1,2}%?")
_PADDED = re.compile(r"0[0-9]{2}")
_SHOWN = 20


@dataclass
class _Boundary:
    """What stands to the right of one column, in the rows where it is a cell of its own."""

    has_numbers: bool = False
    has_padded_numbers: bool = False
    has_text: bool = False
    # The rows that may be split: place, width, and the cells to the left and right.
    suspects: list[tuple[str, int, str, str]] = field(default_factory=list)


class SplitCells:
    """Collects signs of a split from a file's records, and refuses the first that is borne out."""

    def __init__(self, columns: Sequence[int], width: int) -> None:
        """`columns` are the positions of those in `GUARDED`, and `width` is the header's."""
        self._boundaries = {column: _Boundary() for column in columns if column + 1 < width}
        self._width = width
        self._widths = Counter[int]()

    def add(self, place: str, record: Sequence[str], written: str) -> None:
        if any(record):
            self._widths[len(record)] += 1
        for column, boundary in self._boundaries.items():
            if column >= len(record) or not record[column]:
                continue
            left, right = record[column], "".join(record[column + 1 : column + 2])
            # The two stand so in the file only if neither has quotes.
            if _could_join(left, right) and f"{left},{right}" in written:
                boundary.suspects.append((place, len(record), left, right))
                if not _DECIMALS.fullmatch(right):  # 3,5 is more often two numbers
                    continue
            if right[:1].isdecimal():
                boundary.has_numbers = True
                boundary.has_padded_numbers |= bool(_PADDED.match(right))
            elif right:
                boundary.has_text = True

    def check(self) -> None:
        for boundary in self._boundaries.values():
            for place, width, left, right in boundary.suspects:
                if self._is_split(boundary, width, left, right):
                    raise EvalsiteError(
                        f"{place}: the comma in {left[-_SHOWN:] + ',' + right[:_SHOWN]!r} parts "
                        "two cells. If they are one, put it in quotes. If they are two, put each "
                        "in quotes."
                    )

    def _is_split(self, others: _Boundary, width: int, left: str, right: str) -> bool:
        usual = max(sorted(self._widths), key=self._widths.__getitem__)
        if width > max(usual, self._width):
            return True
        is_number = _NUMBER.fullmatch(f"{left},{right}")
        if width > usual and not is_number:
            return True
        if right.startswith(" "):
            return False
        if right.startswith("000") and not others.has_padded_numbers:
            return True
        if others.has_numbers:
            return False
        if others.has_text and is_number:
            return True
        return bool(_GROUP.match(right)) and width > min(self._widths)


def _could_join(left: str, right: str) -> bool:
    """As 1,000 or 3,5 or "Paris, France" would."""
    if right.startswith(" "):
        return not (left.startswith(" ") or right.isspace() or left.endswith(("?", ".")))
    if _GROUP.match(right):
        return bool(_BEFORE_GROUP.search(left[-4:]))
    return bool(_DECIMALS.fullmatch(right) and _NUMBER.fullmatch(f"{left},{right}"))
