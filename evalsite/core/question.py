from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evalsite.core.hashing import digest


@dataclass(frozen=True, slots=True)
class Question:
    """One item of a benchmark."""

    id: str
    text: str
    reference: str  # the right answer; for a choice, its letter
    category: str = "all"
    language: str = "en"
    options: tuple[str, ...] = ()
    # Questions that share a cluster, such as a passage, count as one draw in the intervals.
    cluster: str | None = None
    # Further ways to break scores down, such as {"answer_type": "Date"}.
    tags: Mapping[str, str] = field(default_factory=dict)
    sources: tuple[str, ...] = ()  # addresses that support the reference
    # Its publisher asks that it stay off the web, so no page shows it or a reply to it.
    withheld: bool = False
    # Whatever else the benchmark needs, as JSON.
    details: Mapping[str, Any] = field(default_factory=dict)


def content_hash(question: Question) -> str:
    return digest({field: getattr(question, field) or None for field in Question.__match_args__})


def identity_hash(question: Question) -> str:
    """Renumbered or regrouped, it is still the same question to a later edition."""
    return digest([question.text, question.options, question.reference, question.details])
