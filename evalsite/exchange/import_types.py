"""The options of the `import` command, and its report of what it did with each result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from evalsite.board.types import ReportedTable, Result

if TYPE_CHECKING:
    from evalsite.evaluate.run.report import RunReport

# "older": it is left out, as a newer one of its model counts. Only submissions are "regraded".
ImportStatus = Literal["new", "unchanged", "regraded", "replacing", "older"]


@dataclass(frozen=True)
class ImportOptions:
    """The options of the `import` command, apart from those that cite a table's source."""

    tasks: Sequence[str] = ()
    metrics: Sequence[str] = ()
    model: str | None = None
    name: str | None = None
    dry_run: bool = False
    max_cost: float | None = None


class ImportedResult(NamedTuple):
    """The result that one run in another tool's log gave."""

    result: Result
    metric: str  # the tool's name for the score
    status: ImportStatus
    tool_score: float | None = None  # the tool's own score of an incomplete run, on the same scale
    has_other_protocol: bool = False  # than the one that its table ranks
    is_superseded: bool = False  # another run of its model counts in its place
    is_set_aside: bool = False  # it is incomplete, and has another reason not to be ranked


class SubmittedResult(NamedTuple):
    """The result that a submission gave on one benchmark."""

    model: str
    benchmark: str
    status: ImportStatus
    answers: int
    result: Result | None = None  # None in a dry run, or if it is left out
    is_private: bool = False


@dataclass
class ImportReport:
    """Everything that one `import` stored or left out."""

    results: list[ImportedResult] = field(default_factory=list)
    # Each table of scores, with the earlier table of its name if there was one.
    tables: list[tuple[ReportedTable, ReportedTable | None]] = field(default_factory=list)
    submitted: list[SubmittedResult] = field(default_factory=list)
    grading: list["RunReport"] = field(default_factory=list)  # one for each graded submission
    problems: list[str] = field(default_factory=list)  # why files or runs were left out

    @property
    def new_results(self) -> list[ImportedResult]:
        """The results from logs that this import added or replaced."""
        return [each for each in self.results if each.status in ("new", "replacing")]
