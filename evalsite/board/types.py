"""A finished board: every number that a page or `evalsite scores` shows.

A release freezes a `Board` as JSON, so a field may be added with a default but never renamed.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from evalsite.core.description import Methodology, Scale, TranscriptPolicy
from evalsite.util.text import slug

# Reasons for having no rank.
REPORTED = "reported by others, not measured here"
SUBMISSION_RUNNER = "submission"  # of a result that `import` took from a submission
SUPERSEDED = "outdated: another result counts"

PROTOCOL_DIGITS = 8
BOARD_FILE = "data/board.json"

Origin = Literal["measured", "submitted", "imported", "reported"]
Interval = tuple[float, float]  # 95%


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Counts(Frozen):
    """How a result's answers ended. `questions` and `not_evaluable` count questions."""

    questions: int = 0
    graded: int = 0
    # Graded, and counted against the model.
    truncated: int = 0
    empty: int = 0
    unparsed: int = 0
    refused: int = 0
    too_long: int = 0
    # Not graded, which makes the result incomplete.
    model_error: int = 0
    judge_error: int = 0
    harness_error: int = 0
    pending: int = 0
    # Left out for every model.
    not_evaluable: int = 0


class Usage(Frozen):
    """What a model spent on a table's answers, without its judge. What is unknown is None."""

    answers: int
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None  # of answering each question once, in the board's currency
    median_seconds: float | None = None  # of an answer; only on a single benchmark
    tokens_per_second: float | None = None  # within one request; likewise

    @classmethod
    def total(cls, parts: Sequence["Usage | None"]) -> "Usage":
        """Add up several tables' usage. An amount that any of them lacks is unknown in the sum."""
        known = [part or cls(answers=0) for part in parts]

        def summed(field: str) -> Any:
            amounts = [getattr(part, field) for part in known]
            return sum(amounts) if amounts and None not in amounts else None

        return cls(
            answers=sum(part.answers for part in known),
            prompt_tokens=summed("prompt_tokens"),
            completion_tokens=summed("completion_tokens"),
            cost=(cost := summed("cost")) and round(cost, 11),
        )


class Standing(Frozen):
    """A model's score and place in one table. What is unknown is None."""

    model: str
    score: float | None = None
    low: float | None = None  # the 95% interval
    high: float | None = None
    complete: bool = False
    rank_best: int | None = None
    rank_worst: int | None = None
    tier: int | None = None  # from 1; no two models in one tier can be told apart
    unranked_reason: str | None = None
    usage: Usage | None = None


class Setup(Frozen):
    """How a result's replies came about. It holds no path, address or key."""

    runner: str
    identity: dict[str, Any]  # such as name, commit, fingerprint, the model's own sampling
    engine: str | None = None
    served_as: list[str] = []  # the names that the server gave the model
    departures: dict[str, Any] = {}  # what was sent, where it is not what the benchmark asks for
    first_reply: str | None = None  # ISO dates, UTC
    last_reply: str | None = None


class Intervals(Frozen):
    """Those of a result's further scores, under the same names."""

    categories: dict[str, Interval] = {}
    groups: dict[str, Interval] = {}
    breakdowns: dict[str, dict[str, Interval]] = {}
    metrics: dict[str, Interval] = {}


class CalibrationBin(Frozen):
    """The answers whose stated confidence lies in one tenth of its range. All in percent."""

    confidence: float  # their mean
    accuracy: float
    low: float
    high: float
    answers: int


class Gap(Frozen):
    """A model's score on a closed benchmark's public part, less that on the closed one."""

    public: float
    gap: float
    low: float
    high: float


class Result(Standing):
    """A model's standing on one benchmark."""

    benchmark: str
    dimension: str | None
    origin: Origin
    protocol: str
    limit: int | None = None  # set for a trial run with --limit
    labels: list[str] = []  # as of its table, which has another protocol's if this is outdated
    scale: Scale = Scale()
    repeats: int = 1
    # Of an incomplete result: its score if every missing answer earned the least, or the most.
    worst_possible: float | None = None
    best_possible: float | None = None
    categories: dict[str, float | None] = {}
    groups: dict[str, float | None] = {}
    breakdowns: dict[str, dict[str, float | None]] = {}  # by tag, then by the tag's value
    metrics: dict[str, float | None] = {}
    intervals: Intervals = Intervals()
    outcomes: dict[str, int] = {}  # graded answers by label, where the benchmark gives labels
    calibration: list[CalibrationBin] = []
    counts: Counts = Counts()
    counted_wrong: int = 0  # failed requests that the maintainers chose to count against it
    validation_gap: Gap | None = None
    fingerprints: dict[str, str] = {}  # by cause; one that differs between releases explains a move
    setup: Setup | None = None  # None for a figure from a table, and for a composite of benchmarks
    self_judged: bool = False
    differs_from_entry: bool = False  # in name, sampling or take; `setup` has what really ran
    source: str | None = None  # of a reported figure


class Agreement(Frozen):
    """How a benchmark's grades compare with second opinions on the same answers."""

    name: str  # who gave the opinions
    is_model: bool
    answers: int
    agreement: float  # in percent
    within_one: float | None = None  # of ratings, in percent
    kappa: float | None  # Cohen's, with quadratic weights for ratings
    kappa_low: float | None
    kappa_high: float | None
    verdicts: list[str]
    confusion: list[list[int]]  # a row for each of our verdicts, a column for each of theirs


class BoardTable(Frozen):
    name: str
    title: str
    # What a reader must know beside the numbers, such as "graded by rules, not by a judge".
    labels: list[str] = []
    draws: int | None = None  # independent ones: a cluster of related questions counts once
    # The true gap that a typical pair of its models would show 4 times in 5, on the table's scale:
    # if that pair were tested alone, and under the correction that the ranks have.
    detectable_gap: float | None = None
    separating_gap: float | None = None

    @property
    @abstractmethod
    def data_path(self) -> str:
        """Of its files in a rendition, without .csv or .json."""


class BenchmarkTable(BoardTable):
    """One benchmark's results, best first and the unranked last."""

    dimension: str | None
    protocol: str  # that of the ranked results
    limit: int | None = None
    scale: Scale
    metric_titles: dict[str, str] = {}  # a metric that has none goes by its name
    detail_metrics: list[str] = []
    categories: dict[str, int] = {}  # the number of questions in each
    category_titles: dict[str, str] = {}  # one that has none goes by its name
    left_out: int = 0  # further questions that are not evaluable
    # By category, the models that could be first in it, highest first. One alone has a lead that
    # holds under a correction for all pairs and all categories.
    leaders: dict[str, list[str]] = {}
    outcomes: list[str] = []  # the labels in its results' `outcomes`, best first
    part_of: str | None = None  # the table that stands for it in its dimension
    is_composite: bool = False  # its categories are other tables, and it has no answers of its own
    tool: str | None = None  # that made its results, if they were imported
    settings: dict[str, Any] = {}  # the keys of its entry that decide the protocol
    judge: str | None = None
    judge_setup: Setup | None = None  # None too for a private judge
    judge_is_host: bool = False
    agreements: list[Agreement] = []
    closed: bool = False
    validation: str | None = None  # the benchmark that is its public part
    transcripts: TranscriptPolicy = "none"
    content_note: str | None = None
    methodology: Methodology
    results: list[Result]

    @property
    def standings(self) -> list[Result]:
        return self.results

    @property
    def level(self) -> Literal["benchmark"]:
        return "benchmark"

    @property
    def data_path(self) -> str:
        return f"data/benchmarks/{slug(self.name)}"


class ModelDetails(Frozen):
    id: str
    title: str | None = None
    formerly: list[str] = []  # its ids in earlier releases
    organization: str | None = None
    region: str | None = None
    access: Literal["api", "web", "weights"] | None = None
    version: str | None = None
    price: dict[str, float] | None = None  # `input` and `output`, per million tokens
    url: str | None = None
    released: str | None = None  # an ISO date
    parameters: int | None = None
    context: int | None = None  # in tokens
    license: str | None = None


class ReportedTable(Frozen):
    """Figures that someone else published. They are never ranked, and enter no other score."""

    name: str
    title: str
    benchmark: str
    dimension: str | None
    source: str
    note: str | None = None
    scale: Scale
    decimals: int  # of the scores, as the source prints them
    models: dict[str, ModelDetails] = {}  # as far as the source describes them
    results: list[Result]  # highest first

    @property
    def data_path(self) -> str:
        return f"data/reported/{slug(self.name)}"


class SummaryStanding(Standing):
    """A model's standing over several benchmarks or dimensions, on 0 to 100."""

    parts: dict[str, float | None] = {}
    part_intervals: dict[str, Interval] = {}


class SummaryTable(BoardTable):
    """A dimension, whose parts are benchmarks, or `overall`, whose parts are dimensions."""

    level: Literal["dimension", "overall"]
    weights: dict[str, float]  # of the parts; they add up to 1
    standings: list[SummaryStanding]

    @property
    def data_path(self) -> str:
        return "data/overall" if self.level == "overall" else f"data/dimensions/{slug(self.name)}"


class Dimension(Frozen):
    title: str
    weight: float


class Weighting(Frozen):
    """How a board's benchmarks add up, as far as their gradebooks do not say."""

    dimensions: dict[str, Dimension]
    # Configured parts of a composite. While one has no full table, no model has that score.
    awaited: list[str] = []


class Board(Frozen):
    statistics_version: int
    date: str  # of the newest grade or import; ISO, UTC
    currency: str
    weighting: Weighting
    models: dict[str, ModelDetails]
    judge_titles: dict[str, str] = {}  # by id
    benchmarks: list[BenchmarkTable]
    dimensions: list[SummaryTable] = []
    overall: SummaryTable = SummaryTable(
        level="overall", name="overall", title="Overall", weights={}, standings=[]
    )
    reported: list[ReportedTable] = []

    def tables(self) -> list[BenchmarkTable | SummaryTable]:
        return [self.overall, *self.dimensions, *self.benchmarks]

    def results(self) -> list[Result]:
        """The measured ones, and then the reported."""
        measured = [result for table in self.benchmarks for result in table.results]
        return measured + [result for table in self.reported for result in table.results]


def comparisons_path(model: str) -> str:
    return f"data/comparisons/{slug(model)}.json"


def lead_table(board: Board) -> BenchmarkTable | SummaryTable:
    """The overall one, unless only a narrower one has ranks."""
    summarized = [dimension.name for dimension in board.dimensions]
    dimensions = [*summarized, *(t.dimension for t in board.benchmarks if t.dimension), None]
    benchmarks = sorted(board.benchmarks, key=lambda table: dimensions.index(table.dimension))
    widest: list[BenchmarkTable | SummaryTable] = [
        *board.dimensions,
        *(table for table in benchmarks if table.dimension not in summarized),
    ]
    candidates: list[BenchmarkTable | SummaryTable] = [
        board.overall,
        *sorted(widest, key=lambda table: -_ranked(table)),
        *benchmarks,
    ]
    with_rows = (table for table in candidates if table.standings)
    return next(filter(_ranked, candidates), None) or next(with_rows, board.overall)


def _ranked(table: BenchmarkTable | SummaryTable) -> int:
    return sum(standing.rank_best is not None for standing in table.standings)
