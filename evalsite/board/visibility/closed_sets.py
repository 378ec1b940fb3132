"""What may be said of a closed set's corrections and exclusions."""

from typing import TypeVar

from evalsite.board.types import BenchmarkTable
from evalsite.core.description import Amendment, Description

_Described = TypeVar("_Described", Description, BenchmarkTable)
_TELLING = ("exclude", "corrections", "url")


def without_questions(described: _Described) -> _Described:
    """As a closed set may be described. An amendment's id, key or reason could give one away."""
    amendments = [
        Amendment(kind=kind, question=None, reason=None)
        for kind in sorted(each.kind for each in described.methodology.amendments)
    ]
    settings = described.settings
    settings = settings | {"plugin": {}} if "plugin" in settings else settings  # may hold questions
    return described.model_copy(
        update={
            "methodology": described.methodology.model_copy(update={"amendments": amendments}),
            "settings": {k: v for k, v in settings.items() if k not in _TELLING},
        }
    )
