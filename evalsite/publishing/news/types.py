"""The news of a site, as data. docs/reference/python.md says which attributes are public."""

from typing import Literal

from evalsite.board.types import Frozen
from evalsite.core.description import Scale

Reason = Literal["no graded answer", "unlisted", "never run"]


class ScoreMove(Frozen):
    model: str
    benchmark: str
    old: float
    new: float
    causes: list[str]
    scale: Scale

    @property
    def share(self) -> float:
        """The change as a part of the whole scale, by which benchmarks can be compared."""
        return (self.new - self.old) / self.scale.points


class LostRank(Frozen):
    model: str
    benchmark: str | None  # None for the overall score
    reason: str


class LeftOut(Frozen):
    """A result, or all those of a model or a benchmark."""

    model: str | None = None
    benchmark: str | None = None
    reason: Reason


class StillPublished(Frozen):
    """What releases on the site still hold of something that is no longer public."""

    kind: Literal["model", "benchmark", "release"]
    name: str  # as those releases give it
    state: Literal["private", "closed", "retracted"]
    releases: list[str]
    # Of a retracted release: what they mention of it.
    models: list[str] = []
    benchmarks: list[str] = []
    scores: bool = False


class News(Frozen):
    """What readers will see change, and what they will not see."""

    draft: str | None = None
    since: str | None = None  # the last release that is not retracted
    models_came: list[str] = []
    models_went: list[str] = []
    models_renamed: dict[str, str] = {}  # the old id, by the new one
    benchmarks_came: list[str] = []
    benchmarks_went: list[str] = []
    texts_came: list[str] = []  # the benchmarks that show more of their questions or replies
    texts_went: list[str] = []
    judges_named: list[str] = []  # that were private
    results_came: int = 0  # of models and benchmarks that were both there
    moves: list[ScoreMove] = []  # the largest first
    reweighted: list[str] = []  # the dimensions, and `overall`, whose parts or weights changed
    ranks_lost: list[LostRank] = []
    left_out: list[LeftOut] = []
    edited: dict[str, str] = {}  # question files, by benchmark
    retracted: list[str] = []
    held: list[StillPublished] = []
    entries: str = ""  # TOML that lists what is unlisted
