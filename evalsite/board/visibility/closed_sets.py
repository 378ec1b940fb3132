"""Removing from a closed set's description whatever could reveal one of its questions."""

from typing import TypeVar

from evalsite.board.types import BenchmarkTable, replaced
from evalsite.core.description import Amendment, Description

_Described = TypeVar("_Described", Description, BenchmarkTable)
_REVEALING_KEYS = ("exclude", "corrections", "url")


def without_questions(described: _Described) -> _Described:
    """A description or table without its corrections' and exclusions' ids, keys and reasons."""
    amendments = [
        Amendment(kind=kind, question=None, reason=None)
        for kind in sorted(each.kind for each in described.methodology.amendments)
    ]
    settings = described.settings
    settings = settings | {"plugin": {}} if "plugin" in settings else settings  # may hold questions
    settings = {key: value for key, value in settings.items() if key not in _REVEALING_KEYS}
    methodology = replaced(described.methodology, amendments=amendments)
    return replaced(described, methodology=methodology, settings=settings)
