"""Types that say what the next release changes. The manual lists their public attributes."""

from typing import Literal

from evalsite.board.types import Frozen
from evalsite.core.description import Scale

Reason = Literal["no graded answer", "unlisted", "never run"]


class ScoreMove(Frozen):
    """A score that changed between two releases."""

    model: str
    benchmark: str
    old: float
    new: float
    causes: list[str]
    scale: Scale

    @property
    def share(self) -> float:
        """The score's change as a fraction of its scale, so that benchmarks can be compared."""
        return (self.new - self.old) / self.scale.points


class LostRank(Frozen):
    """A result that was ranked in the last release, and is not in the next."""

    model: str
    benchmark: str | None  # None for the overall score
    reason: str


class LeftOut(Frozen):
    """A result, or all of a model's or benchmark's results, that the site does not show."""

    model: str | None = None
    benchmark: str | None = None
    reason: Reason


class StillPublished(Frozen):
    """Something that is no longer public, but that frozen releases on the site still contain."""

    kind: Literal["model", "benchmark", "release"]
    name: str  # as those releases give it
    state: Literal["private", "closed", "retracted"]
    releases: list[str]
    # For a retracted release: what the later releases mention of it.
    models: list[str] = []
    benchmarks: list[str] = []
    scores: bool = False


class News(Frozen):
    """What the next release changes for readers, and what it leaves out."""

    draft: str | None = None
    since: str | None = None  # the last release that is not retracted
    models_came: list[str] = []
    models_went: list[str] = []
    models_renamed: dict[str, str] = {}  # the old id, by the new one
    benchmarks_came: list[str] = []
    benchmarks_went: list[str] = []
    texts_came: list[str] = []  # the benchmarks that show more of their questions or replies
    texts_went: list[str] = []
    judges_named: list[str] = []  # judges that were private, and are now named
    results_came: int = 0  # new results of models and benchmarks that were both there already
    moves: list[ScoreMove] = []  # the largest first
    reweighted: list[str] = []  # the dimensions, and `overall`, whose parts or weights changed
    ranks_lost: list[LostRank] = []
    left_out: list[LeftOut] = []
    edited: dict[str, str] = {}  # question files, by benchmark
    retracted: list[str] = []
    held: list[StillPublished] = []
    entries: str = ""  # TOML that lists what is unlisted
