"""Reads the history of question ids, finds those that moved, and says how to update a list."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from evalsite.benchmarks.base import Benchmark
from evalsite.datasets.numbering import Numbered, Numbering
from evalsite.store.database import Database
from evalsite.store.releases import pins
from evalsite.store.results import queries, stored_texts

# By old id: its question's current id, or None if the question is gone.
Moves = dict[str, str | None]

_EDITS_SHOWN, _SHORTEST_RANGE = 8, 4


class Pinned(NamedTuple):
    """The question that an id meant when it was last seen."""

    label: str  # a hash of what goes with the id: a reason, an answer key or a reply
    question: Numbered


class IdHistory:
    """The ids that a benchmark's questions have `today`, and had in stored runs and pins.

    Use it in a snapshot. It only reads: the pins to be stored are added to `found`, by subject.
    """

    def __init__(
        self, database: Database, benchmark: Benchmark[Any], today: Numbering, found: pins.BySubject
    ) -> None:
        self._database = database
        self._benchmark = benchmark
        self._name = benchmark.name
        self._today = today
        self._found = found
        self._numbering = cache(partial(stored_texts.numbering, database))  # by protocol
        self._versions = partial(pins.versions, database, benchmark.name)
        runs = queries.runs(database, with_undone=True)
        self._runs = [r for r in runs if r.benchmark == self._name and not r.is_imported]

    def _pinned(self, version: pins.Version) -> dict[str, Pinned]:
        stored = pins.read(self._database, self._name, version)
        return {id: Pinned(label, Numbered(*question)) for id, (label, question) in stored.items()}

    def _questions_saved_at(self) -> str:
        name = getattr(self._benchmark.entry, "file", None)
        path = self._benchmark.root / name.expanduser() if isinstance(name, Path) else None
        return saved_at(path) if path and path.is_file() else ""

    def _predates_questions(self, path: Path) -> bool:
        return path.is_file() and saved_at(path) < self._questions_saved_at()


def moves(before: Mapping[str, Pinned], source: Numbering, today: Numbering) -> Moves:
    """By old id, the current id of each question that has moved, or None if it is gone.

    `source` is the whole question set of that time, which tells duplicate questions apart.
    """
    found = ((id, today.id_of(each.question, source)) for id, each in before.items())
    return {id: to for id, to in found if to != id}


def edits(moved: Moves, among: Iterable[str]) -> str:
    """Instructions for updating a list of ids, such as "remove 3, then add 1 to the ids 5 to 9"."""
    ids = sorted({*among, *moved}, key=lambda id: (len(id), id))
    gone = [id for id in ids if id in moved and not moved[id]]
    shifts: list[tuple[str, int]] = []
    changes: list[tuple[str, int]] = []
    left = (id for id in ids if moved.get(id, id))
    for step, group in groupby(left, key=lambda id: _step(id, moved.get(id, id) or id)):
        run = [id for id in group if id in moved]
        if step and len(run) >= _SHORTEST_RANGE:
            shift = f"add {step} to" if step > 0 else f"subtract {-step} from"
            shifts.append((f"{shift} the ids {run[0]} to {run[-1]}", len(run)))
        else:
            changes += [(f"{id} to {moved[id]}", 1) for id in run]
    if changes:
        changes[0] = (f"change {changes[0][0]}", 1)
    parts = [f"remove {_few([(id, 1) for id in gone])}" if gone else "", _few(shifts + changes)]
    return ", then ".join(filter(None, parts))


def _step(id: str, to: str) -> int | None:
    are_numbers = all(re.fullmatch(r"0|[1-9][0-9]{0,17}", each) for each in (id, to))
    return int(to) - int(id) if are_numbers else None


def _few(items: Sequence[tuple[str, int]]) -> str:
    """Join the first few edits, and count the rest. Each item is a text and its number of ids."""
    shown = ", ".join(words for words, _ in items[:_EDITS_SHOWN])
    more = sum(count for _, count in items[_EDITS_SHOWN:])
    return f"{shown}, and {more:,} more" if more else shown


def saved_at(path: Path, later_by: float = 0) -> str:
    """A file's modification time plus `later_by` seconds, as a database timestamp."""
    saved = datetime.fromtimestamp(path.stat().st_mtime + later_by, UTC)
    return saved.isoformat(timespec="microseconds")
