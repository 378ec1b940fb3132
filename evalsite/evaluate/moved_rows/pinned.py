"""A list of ids as it was last seen, and where its questions are today."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from evalsite.benchmarks.base import Benchmark
from evalsite.questions.numbering import Numbered, Numbering
from evalsite.store import pins, queries
from evalsite.store.database import Database
from evalsite.store.records import Run

# Where each id's question is today, or None if it has gone.
Moves = dict[str, str | None]


class Pinned(NamedTuple):
    label: str  # a hash of what was said of the question: a reason, a key or a reply
    question: Numbered


def as_pinned(stored: pins.Pins) -> dict[str, Pinned]:
    return {id: Pinned(label, Numbered(*question)) for id, (label, question) in stored.items()}


def runs_of(database: Database, benchmark: str) -> list[Run]:
    """Oldest first, with those that are undone."""
    runs = queries.runs(database, with_undone=True)
    return [run for run in runs if run.benchmark == benchmark and run.row.origin != "imported"]


def moves(before: Mapping[str, Pinned], source: Numbering, today: Numbering) -> Moves:
    """Of the ids that no longer have their question. `source` has those that they stood among."""
    found = ((id, today.id_of(each.question, source)) for id, each in before.items())
    return {id: to for id, to in found if to != id}


def edits(moved: Moves, most: int | None = None) -> str:
    """What brings a list up to date, in words."""
    ids = sorted(moved, key=lambda id: (len(id), id))
    changed = [f"{id} to {moved[id]}" for id in ids if moved[id]]
    gone = [id for id in ids if not moved[id]]
    parts = [
        f"{verb} {', '.join(listed[:most])}{', and so on' if most and listed[most:] else ''}"
        for verb, listed in (("remove", gone), ("change", changed))
        if listed
    ]
    return ", then ".join(parts)


def saved_at(path: Path, later_by: float = 0) -> str:
    """In the form of the database's times."""
    saved = datetime.fromtimestamp(path.stat().st_mtime + later_by, UTC)
    return saved.isoformat(timespec="microseconds")


def predates_questions(path: Path, benchmark: Benchmark[Any]) -> bool:
    """Whether a file was last saved before the benchmark's file of questions was."""
    name = getattr(benchmark.entry, "file", None)
    questions = benchmark.root / name.expanduser() if isinstance(name, Path) else path
    return path.is_file() and questions.is_file() and saved_at(path) < saved_at(questions)
