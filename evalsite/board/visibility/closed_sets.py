"""Removing from a closed set's description whatever could reveal one of its questions."""

from typing import TypeVar

from evalsite.board.types import BenchmarkTable, replaced
from evalsite.core.description import Amendment, Description

_Described = TypeVar("_Described", Description, BenchmarkTable)
_REVEALING_KEYS = ("exclude", "corrections", "url")


def without_questions(described: _Described) -> _Described:
    """A benchmark's description or table, without the details that could reveal a question."""
    amendments = [
        Amendment(kind=kind, question=None, reason=None)
        for kind in sorted(each.kind for each in described.methodology.amendments)
    ]
    settings = described.settings
    settings = settings | {"plugin": {}} if "plugin" in settings else settings  # may hold questions
    settings = {key: value for key, value in settings.items() if key not in _REVEALING_KEYS}
    methodology = replaced(described.methodology, amendments=amendments)
    return replaced(described, methodology=methodology, settings=settings)
