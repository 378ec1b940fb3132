"""The options of a run, as the command line and the Python interface give them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from evalsite.core.grade import STATUSES
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.results.records import PreparedQuestion


@dataclass(frozen=True)
class Shard:
    """One machine's share of a run: every `count`th question, starting at `index`."""

    index: int = 0
    count: int = 1

    @classmethod
    def read(cls, text: str) -> "Shard":
        """Parse a shard written as I/N."""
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

    def share_of(self, questions: Sequence[PreparedQuestion]) -> Sequence[PreparedQuestion]:
        # Interleaving makes the shares alike in size and kind.
        return questions[self.index :: self.count]


@dataclass(frozen=True)
class Again:
    """The answers that `run --again` replaces, by question id and status. Empty means all."""

    ids: Collection[str] = ()
    statuses: Collection[str] = ()

    def selects(self, question_id: str, status: str) -> bool:
        has_id = not self.ids or question_id in self.ids
        return has_id and (not self.statuses or status in self.statuses)


def read_again(
    again: bool, ids: Collection[str], statuses: Collection[str], *, is_narrowed: bool
) -> Again | None:
    """Parse --again, --id and --status. None without --again. `is_narrowed`: -m or -b is given."""
    if not again:
        if ids or statuses:
            raise EvalsiteError("--id and --status choose what is asked again. Add --again.")
        return None
    if not (is_narrowed or ids or statuses):
        raise EvalsiteError(
            "--again alone would pay for the whole board again. Say what to ask again, with -m, "
            "-b, --id or --status."
        )
    for status in sorted(set(statuses) - set(STATUSES)):
        raise EvalsiteError(f"unknown status {status!r}. {suggest(status, STATUSES)}")
    return Again(frozenset(ids), frozenset(statuses))


@dataclass(frozen=True)
class RunOptions:
    """The options that apply to all jobs of a run."""

    repeats: int | None = None
    shard: Shard = field(default_factory=Shard)
    gpus: str | None = None
    max_cost: float | None = None
    again: Again | None = None
    kind: Literal["run", "import"] = "run"  # a submission comes through the loop as an import
