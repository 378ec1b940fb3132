"""One machine's share of a run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evalsite.errors import EvalsiteError
from evalsite.store.results.records import PosedQuestion


@dataclass(frozen=True)
class Shard:
    """Every `count`th question of each benchmark, so that the shares are alike in size and kind."""

    index: int = 0
    count: int = 1

    @classmethod
    def read(cls, text: str) -> "Shard":
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if not found or not int(found[2]):
            raise EvalsiteError(f"the shard {text!r} is not of the form I/N. Give one such as 0/4.")
        index, count = map(int, found.groups())
        if index >= count:
            raise EvalsiteError(
                f"there is no shard {index}/{count}: they count from 0. "
                f"Give one from 0/{count} to {count - 1}/{count}."
            )
        return cls(index, count)

    def share_of(self, questions: Sequence[PosedQuestion]) -> Sequence[PosedQuestion]:
        return questions[self.index :: self.count]
