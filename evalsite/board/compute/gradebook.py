"""A benchmark's per-question scores. Every number is computed from these, which are published."""

from collections import Counter
from collections.abc import Iterable

from evalsite.board.types import Frozen
from evalsite.core.description import Composite, Scoring
from evalsite.util.text import slug

CONFIDENCE = "confidence"


class Mark(Frozen):
    """One way in which an answer can end."""

    status: str
    score: float | None = None  # None if it is ungraded
    label: str | None = None
    measures: dict[str, float] = {}  # only those that a metric needs


class QuestionList(Frozen):
    """A protocol's questions, by category. Each list has an entry for each question."""

    scoring: Scoring
    closed: bool = False
    ids: list[str]  # of a closed set: ordinals
    categories: list[str]
    clusters: list[str | None]  # those of one name are one, across benchmarks too
    tags: dict[str, list[str | None]] = {}
    left_out: dict[int, str] = {}  # the reason, by position

    def counted(self) -> list[int]:
        return [at for at in range(len(self.ids)) if at not in self.left_out]


class ModelMarks(Frozen):
    protocol: str
    repeats: int
    set_aside: str | None = None  # why it has no rank even when complete
    marks: list[int]  # positions in the gradebook's marks: a question's repeats, then the next's


class Gradebook(Frozen):
    benchmark: str
    part_of: Composite | None = None
    marks: list[Mark]
    protocols: dict[str, QuestionList]
    results: dict[str, ModelMarks]  # by model


def gradebook_path(benchmark: str) -> str:
    return f"data/grades/{slug(benchmark)}.json"


def category_sizes(categories: Iterable[str], scoring: Scoring) -> dict[str, int]:
    sizes = Counter(categories)
    in_order = [*(scoring.tree.categories() if scoring.tree else ()), *sizes]
    return {name: sizes[name] for name in in_order if name in sizes}
