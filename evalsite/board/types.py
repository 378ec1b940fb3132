"""The types of a finished board, with every number that a page or `evalsite scores` shows.

A release freezes a `Board` as JSON, so a field may be added with a default but never renamed.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from evalsite.core.bilingual import bilingual
from evalsite.core.description import MAJORITY_AT, PERCENT, Methodology, Scale, TranscriptPolicy
from evalsite.util.text import slug

# Reasons for having no rank.
REPORTED = bilingual("reported by others, not measured here", "他方公布，未经本站测量")
SUPERSEDED = bilingual("outdated: another result counts", "已过时：以另一项结果为准")

SUBMISSION_RUNNER = "submission"  # the runner of a result imported from a submission
PROTOCOL_DIGITS = 8
BOARD_FILE = "data/board.json"

Origin = Literal["measured", "submitted", "imported", "reported"]
Interval = tuple[float, float]  # 95%
ModelT = TypeVar("ModelT", bound=BaseModel)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


def replaced(original: ModelT, /, **fields: Any) -> ModelT:
    """A copy of a pydantic model with these fields changed. They are not validated."""
    return original.model_copy(update=fields)


class Counts(Frozen):
    """How many answers have each status. `questions` and `not_evaluable` count questions."""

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
    unsupported: int = 0
    pending: int = 0
    # Left out for every model.
    not_evaluable: int = 0


class Usage(Frozen):
    """Tokens, cost and speed of a model's answers, without its judge's. Unknown values are None."""

    answers: int
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None  # of answering each question once, in the board's currency
    median_seconds: float | None = None  # of an answer; only on a single benchmark
    tokens_per_second: float | None = None  # within one request; only on a single benchmark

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
    """A model's score and rank in one table. Unknown values are None."""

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
    """The runner and settings that produced a result's replies. It holds no path, URL or key."""

    runner: str
    identity: dict[str, Any]  # such as name, commit, fingerprint, the model's own sampling
    engine: str | None = None
    served_as: list[str] = []  # the names that the server gave the model
    departures: dict[str, Any] = {}  # what was sent, where it is not what the benchmark asks for
    first_reply: str | None = None  # ISO dates, UTC
    last_reply: str | None = None


class Intervals(Frozen):
    """The 95% confidence intervals of a result's categories, groups, breakdowns and metrics."""

    categories: dict[str, Interval] = {}
    groups: dict[str, Interval] = {}
    breakdowns: dict[str, dict[str, Interval]] = {}
    metrics: dict[str, Interval] = {}


class CalibrationBin(Frozen):
    """Accuracy, in percent, of the answers whose stated confidence is in one of ten bins."""

    confidence: float  # the mean stated confidence
    accuracy: float
    low: float
    high: float
    answers: int


class Gap(Frozen):
    """A model's score on a closed benchmark's public part, minus its score on the closed part."""

    public: float
    gap: float
    low: float
    high: float


class Result(Standing):
    """A model's score, rank and detailed scores on one benchmark."""

    benchmark: str
    dimension: str | None
    origin: Origin
    protocol: str
    limit: int | None = None  # set for a trial run with --limit
    labels: list[str] = []  # its table's, or its own if it is outdated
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
    fingerprints: dict[str, str] = {}  # hashes by cause, to explain a changed score
    setup: Setup | None = None  # None for a score from a paper, and for a composite
    self_judged: bool = False
    plain_template: bool = False  # asked as a base model, with no chat template of its own
    differs_from_entry: bool = False  # run with other settings than evalsite.toml has
    source: str | None = None  # where a reported score was published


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
    """The fields that a benchmark's table and a dimension's or the overall table share."""

    name: str
    title: str
    # What a reader must know beside the numbers, such as "graded by rules, not by a judge".
    labels: list[str] = []
    draws: int | None = None  # independent questions: a cluster of related ones counts once
    # The true score gap that a typical pair of its models would reveal with 80% power:
    # if that pair were tested alone, and under the correction that the ranks have.
    detectable_gap: float | None = None
    separating_gap: float | None = None

    @property
    @abstractmethod
    def data_path(self) -> str:
        """Path of this table's downloads within a release, without the extension."""


class BenchmarkTable(BoardTable):
    """One benchmark's description and results, best first and the unranked last."""

    dimension: str | None
    protocol: str  # the protocol of the ranked results
    limit: int | None = None
    scale: Scale
    metric_titles: dict[str, str] = {}  # a metric that has none goes by its name
    detail_metrics: list[str] = []
    categories: dict[str, int] = {}  # the number of questions in each
    category_titles: dict[str, str] = {}  # a category without one goes by its name
    left_out: int = 0  # questions that are not evaluable, and so not in `categories`
    # By category, the models that could be first in it, highest first. One alone has a lead that
    # holds under a correction for all pairs and all categories.
    leaders: dict[str, list[str]] = {}
    outcomes: list[str] = []  # the labels in its results' `outcomes`, best first
    part_of: str | None = None  # the composite that represents it in its dimension
    is_composite: bool = False  # its categories are other tables, and it has no answers of its own
    tool: str | None = None  # the tool that made its results, if they were imported
    settings: dict[str, Any] = {}  # the keys of its entry that decide the protocol
    judge: str | None = None
    judge_setup: Setup | None = None  # also None for a private judge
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
    def metric_names(self) -> list[str]:
        """The names of its results' metrics: the declared ones, then pass@k and maj@n, by size."""
        names = dict.fromkeys(name for result in self.results for name in result.metrics)

        def place(name: str) -> tuple[int, int]:
            kind = self.kind_of_repeats(name)
            return (1 + (kind == "majority"), int(name.partition("@")[2])) if kind else (0, 0)

        return sorted(names, key=place)

    def kind_of_repeats(self, metric: str) -> Literal["pass_at_k", "majority"] | None:
        """The kind of a metric that comes from repeats, such as pass@5. None for a declared one."""
        if metric in self.metric_titles or not metric.partition("@")[2].isdecimal():
            return None
        return "majority" if metric.startswith(MAJORITY_AT) else "pass_at_k"

    @property
    def kinds_of_repeats(self) -> list[str]:
        """The distinct `kind_of_repeats` of its metrics. Empty if no result has repeats."""
        kinds = dict.fromkeys(filter(None, map(self.kind_of_repeats, self.metric_names)))
        return list(kinds) if any(result.repeats > 1 for result in self.results) else []

    def metric_decimals(self, name: str) -> int:
        """The decimals to show of a metric: the score's, or more to give a small one two digits."""
        largest = max((abs(result.metrics.get(name) or 0) for result in self.results), default=0)
        enough = (count for count in range(self.scale.decimals, 9) if largest >= 10 ** (1 - count))
        return next(enough, self.scale.decimals)

    @property
    def weights(self) -> dict[str, float]:
        """A weight of 1 for each part of a composite, by name. Empty for other benchmarks."""
        return dict.fromkeys(self.categories, 1) if self.is_composite else {}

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
    """Scores that someone else published. They are never ranked, and count in no other score."""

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
    """A model's score (0 to 100) and rank in a dimension or overall."""

    parts: dict[str, float | None] = {}
    part_intervals: dict[str, Interval] = {}


class SummaryTable(BoardTable):
    """The table of a dimension, which combines benchmarks, or the overall one of all dimensions."""

    level: Literal["dimension", "overall"]
    weights: dict[str, float]  # of the parts; they add up to 1
    standings: list[SummaryStanding]

    @property
    def scale(self) -> Scale:
        return PERCENT

    @property
    def data_path(self) -> str:
        return "data/overall" if self.level == "overall" else f"data/dimensions/{slug(self.name)}"


AnyTable = BenchmarkTable | SummaryTable


class Dimension(Frozen):
    title: str
    weight: float


class Weighting(Frozen):
    """The dimensions' weights and the composites' missing parts, which no gradebook records."""

    dimensions: dict[str, Dimension]
    # Configured parts of a composite. While one has no full table, no model has that score.
    awaited: list[str] = []


class Board(Frozen):
    """A whole leaderboard: its models, and a table for each benchmark, dimension and overall."""

    statistics_version: int
    date: str  # of the newest grade or import; ISO, UTC
    currency: str
    weighting: Weighting
    models: dict[str, ModelDetails]
    judge_titles: dict[str, str] = {}  # by id
    benchmarks: list[BenchmarkTable]
    dimensions: list[SummaryTable] = []
    overall: SummaryTable = SummaryTable(
        level="overall",
        name="overall",
        title=bilingual("Overall", "总分"),
        weights={},
        standings=[],
    )
    reported: list[ReportedTable] = []

    def tables(self) -> list[AnyTable]:
        return [self.overall, *self.dimensions, *self.benchmarks]

    def parts(self, table: AnyTable) -> list[AnyTable]:
        """The tables that a table combines: dimensions, benchmarks, or a composite's parts."""
        among: Sequence[AnyTable] = self.dimensions if table.level == "overall" else self.benchmarks
        return [part for part in among if part.name in table.weights]

    def benchmarks_in(self, table: AnyTable) -> list[BenchmarkTable]:
        """The benchmarks behind a dimension or the overall table. A benchmark gives itself."""
        if isinstance(table, BenchmarkTable):
            return [table]
        return [each for part in self.parts(table) for each in self.benchmarks_in(part)]

    def results(self) -> list[Result]:
        """All results: the benchmarks' own, and then those reported by others."""
        measured = [result for table in self.benchmarks for result in table.results]
        return measured + [result for table in self.reported for result in table.results]


def results_by_model(tables: Iterable[BenchmarkTable]) -> defaultdict[str, list[Result]]:
    found = defaultdict(list)
    for result in (result for table in tables for result in table.results):
        found[result.model].append(result)
    return found


def comparisons_path(model: str) -> str:
    return f"data/comparisons/{slug(model)}.json"


def lead_table(board: Board) -> AnyTable:
    """The site's opening table: overall if it ranks a model, else a dimension or benchmark."""
    summarized = [dimension.name for dimension in board.dimensions]
    dimensions = [*summarized, *(t.dimension for t in board.benchmarks if t.dimension), None]
    benchmarks = sorted(board.benchmarks, key=lambda table: dimensions.index(table.dimension))
    outside = (table for table in benchmarks if table.dimension not in summarized)
    widest: list[AnyTable] = [*board.dimensions, *outside]
    widest.sort(key=_ranked, reverse=True)
    candidates = [board.overall, *widest, *benchmarks]
    with_rows = (table for table in candidates if table.standings)
    return next(filter(_ranked, candidates), None) or next(with_rows, board.overall)


def _ranked(table: AnyTable) -> int:
    return sum(standing.rank_best is not None for standing in table.standings)
