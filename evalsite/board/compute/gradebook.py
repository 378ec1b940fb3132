"""A gradebook: every model's grade on every question of one benchmark.

Each release publishes its gradebooks as JSON, and all its numbers are computed from them.
"""

from collections import Counter
from collections.abc import Iterable
from operator import not_
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field, PlainSerializer

from evalsite.board.types import Frozen
from evalsite.core.description import Composite, Scoring
from evalsite.util.text import slug

CONFIDENCE = "confidence"


class Mark(NamedTuple):
    """An answer's status, score, label and measures: the part of its grade that statistics use."""

    status: str
    score: float | None = None  # None if the answer is ungraded
    label: str | None = None
    measures: tuple[tuple[str, float], ...] = ()  # names and values, as pairs so that it hashes

    def measure(self, name: str) -> float | None:
        return dict(self.measures).get(name)


def _mark_from_json(value: object) -> object:
    if not isinstance(value, dict):
        return value
    # A newer evalsite may have published more fields.
    fields = {name: value[name] for name in Mark._fields if name in value}
    if isinstance(measures := fields.get("measures"), dict):
        fields["measures"] = tuple(measures.items())
    return fields


def _mark_as_json(mark: Mark) -> dict[str, object]:
    return mark._asdict() | {"measures": dict(mark.measures)}


class QuestionList(Frozen):
    """One protocol's questions, sorted by category. Each list has one entry for each question."""

    scoring: Scoring
    closed: bool = False
    ids: list[str]  # a closed set has ordinals in place of its ids
    categories: list[str]
    clusters: list[str | None]  # equal names are one cluster, across benchmarks too
    tags: dict[str, list[str | None]] = {}
    left_out: dict[int, str] = {}  # why a question is not evaluable, by its position

    def counted(self) -> list[int]:
        """Positions of the questions that count towards the score."""
        return [at for at in range(len(self.ids)) if at not in self.left_out]


class ModelMarks(Frozen):
    """One model's grades in a gradebook: for each answer, an index into `Gradebook.marks`."""

    protocol: str
    repeats: int
    set_aside: str | None = None  # why the result has no rank even when it is complete
    marks: list[int]  # indexes into `Gradebook.marks`, by question and then by repeat
    # For a majority vote, in the same order. Equal answers to a question share a number, counted
    # from 1 within that question so that it says nothing of the text. 0 casts no vote.
    votes: list[int] | None = None
    # A baseline ties with itself on every question, so its score has no sampling error.
    is_baseline: bool = Field(False, exclude_if=not_)


class Gradebook(Frozen):
    """Every model's grades (`Mark`s) on one benchmark, with the questions that they are for."""

    benchmark: str
    part_of: Composite | None = None
    # Each distinct mark once, with only the measures that a metric needs.
    marks: list[Annotated[Mark, BeforeValidator(_mark_from_json), PlainSerializer(_mark_as_json)]]
    protocols: dict[str, QuestionList]
    results: dict[str, ModelMarks]  # by model


def gradebook_path(benchmark: str) -> str:
    return f"data/grades/{slug(benchmark)}.json"


def category_sizes(categories: Iterable[str], scoring: Scoring) -> dict[str, int]:
    """The number of questions in each category, in the order of the benchmark's category tree."""
    sizes = Counter(categories)
    in_order = [*(scoring.tree.categories() if scoring.tree else ()), *sizes]
    return {name: sizes[name] for name in in_order if name in sizes}
