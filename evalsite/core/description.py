"""A benchmark's description: its scoring and methodology.

It is stored with each run, so the site can be built without any benchmark's code.
"""

from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from evalsite.core.bilingual import bilingual
from runners.continuations import NO_GENERATION

TranscriptPolicy = Literal["all", "examples", "none"]

# Among `Description.settings`: the keys whose path is cut down to its last name, and those whose
# address gives way to a placeholder.
FILE_KEYS = ("file", "examples", "edition", "folder", "fixtures", "graph", "judge_template")
ADDRESS_KEYS = {"endpoint": "https://graph.example/sparql"}

# The usual forms of a credit, and the names that several benchmarks give to groups and tags.
TRANSLATIONS = {
    "{author} et al. {year:number}, {institution:text}": "{author} 等（{year}），{institution}",
    "{author} et al. {year:number}": "{author} 等（{year}）",
    "all": "全部",
    "total": "总分",
    "other": "其他",
    "source": "来源",
    "type": "题型",
}


def win_rate_label(baseline: str) -> str:
    return bilingual("win rate against {model}", "相对 {model} 的胜率", model=baseline)


class Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Scale(Declared):
    """The range of a question's score.

    Attributes:
        low: The worst score of a question.
        high: The best score of a question.
        factor: What means are multiplied by for display: 100 for percent, 1 for ratings.
    """

    low: float = 0
    high: float = 1
    factor: float = 100

    @property
    def is_percent(self) -> bool:
        return self.factor == 100

    @property
    def worst(self) -> float:
        """The lowest possible score, as displayed."""
        return self.low * self.factor

    @property
    def best(self) -> float:
        """The highest possible score, as displayed, such as 100 for percent."""
        return self.high * self.factor

    @property
    def points(self) -> float:
        """The width of the whole range in displayed points, such as 100 for percent."""
        return (self.high - self.low) * self.factor

    @property
    def decimals(self) -> int:
        return 1 if self.is_percent else 2


PERCENT = Scale()


class Group(Declared):
    """A node of a scoring tree: the weighted mean of categories and subgroups."""

    name: str
    members: list["str | Group"]
    weights: dict[str, float] = {}

    def categories(self) -> list[str]:
        return [
            name
            for member in self.members
            for name in (member.categories() if isinstance(member, Group) else [member])
        ]


class Ratio(Declared):
    """A percentage from weighted counts of grade labels, such as correct / attempted."""

    kind: Literal["ratio"] = "ratio"
    name: str
    title: str
    numerator: dict[str, float]
    denominator: dict[str, float]
    # True: taken within each category, and added up by the tree; undefined if one is.
    by_category: bool = False
    if_undefined: float | None = None
    is_detail: bool = False  # shown apart from the main table


class CalibrationError(Declared):
    """A metric in points: the gap between a model's stated confidence and its accuracy."""

    kind: Literal["calibration"] = "calibration"
    name: str = "calibration_error"
    title: str = bilingual("Calibration error", "校准误差")


class Mean(Declared):
    """A metric that averages one of the grades' measures, over the grades that have it.

    Attributes:
        name: The metric's key in results and data files.
        title: Its column's heading.
        measure: The key in `Grade.measures` to average.
        factor: What the mean is multiplied by for display: 100 for percent.
        bounds: The measure's lowest and highest possible value, which its interval stays within.
        by_category: Whether it is taken within each category, and then weighted as the score is.
        is_detail: Whether it is shown apart from the main table.
    """

    kind: Literal["mean"] = "mean"
    name: str
    title: str
    measure: str
    factor: float = 1
    bounds: tuple[float, float] | None = None
    by_category: bool = False
    is_detail: bool = False


class MeasureRatio(Declared):
    """A metric: one measure's sum over another's, such as instructions followed / instructions.

    Attributes:
        name: The metric's key in results and data files.
        title: Its column's heading.
        numerator: A key in `Grade.measures`. A grade without it adds 0.
        denominator: Another key, whose values are 0 or more. A grade without it is left out.
        factor: What the ratio is multiplied by for display: 100 for percent.
        by_category: Whether it is taken within each category, and then weighted as the score is.
        is_detail: Whether it is shown apart from the main table.
    """

    kind: Literal["measure_ratio"] = "measure_ratio"
    name: str
    title: str
    numerator: str
    denominator: str
    factor: float = 100
    by_category: bool = False
    is_detail: bool = False


class PassAtK(Declared):
    """The metrics pass@1, pass@5 and so on, in percent, as far as the number of repeats allows."""

    kind: Literal["pass_at_k"] = "pass_at_k"
    # The values of k, if the board added this metric. A declared one has the usual values.
    ks: list[PositiveInt] | None = None


NamedMetric = Ratio | CalibrationError | Mean | MeasureRatio
Metric = NamedMetric | PassAtK

# The prefixes of the metrics that come from repeats, as in pass@5 and maj@8.
PASS_AT, MAJORITY_AT = "pass@", "maj@"


class Scoring(Declared):
    """How a benchmark's grades add up to its score.

    Attributes:
        scale: The range of a question's score.
        tree: How categories are weighted. Without one, every question weighs the same.
        metrics: Further figures to show beside the score.
        verdicts: The labels that a judge chooses from, if it gives no ratings.
        vote: Which extracted answers agree in a majority vote. With "by_text", those that are the
            same number or text. With "by_key", all right answers too, since each equals the
            question's one key. With "none" there is no vote.
        is_reduced: Whether each repeat holds a score made from all of them, such as the best.
        is_mixed: Whether its questions have different graders, whose labels do not add up.
    """

    scale: Scale = Scale()
    tree: Group | None = None
    metrics: list[Metric] = []
    verdicts: list[str] = []
    vote: Literal["by_text", "by_key", "none"] = "by_text"
    is_reduced: bool = False
    is_mixed: bool = Field(False, exclude_if=not_)

    @property
    def named_metrics(self) -> list[NamedMetric]:
        """The metrics that are one figure each, which leaves out pass@k."""
        return [metric for metric in self.metrics if not isinstance(metric, PassAtK)]


class Source(Declared):
    """A dataset that a benchmark draws on: its name, authors, licence and home page."""

    title: str
    credit: str
    licence: str
    url: str | None = None


class Lengths(Declared):
    shortest: int
    longest: int
    mean: float


class Amendment(Declared):
    """A question that the maintainers excluded, or whose answer key they corrected."""

    kind: Literal["excluded", "corrected"]
    question: str | None  # its id; like the reason, None for a closed set
    reason: str | None


class Methodology(Declared):
    """A benchmark's section on the methodology page, in plain text.

    Attributes:
        measures: What the benchmark measures.
        sources: The datasets that it draws on.
        grading: How an answer is graded.
        formula: How the grades add up to the score.
        departures: How it differs from the original benchmark.
        environment: The versions of the programs that grade it or host its episodes.
    """

    measures: str
    sources: list[Source] = []
    grading: str
    formula: str
    departures: list[str] = []
    environment: dict[str, Any] = {}
    # The rest is filled in from what ran.
    prompt_templates: list[str] = []
    judge_template: str | None = None
    judge_wording: Literal["own", "file"] | None = None  # evalsite's, or the maintainer's
    sampling: list[dict[str, Any]] = []  # each distinct setting that the questions use
    prompt_lengths: Lengths | None = None  # in characters
    selection: str | None = None  # which questions were asked, if not all
    amendments: list[Amendment] = []

    @property
    def generates(self) -> bool:
        """Whether the model writes replies, and does not only score continuations."""
        return self.sampling != [NO_GENERATION]


class Composite(Declared):
    """Declares a benchmark part of a combined score: the mean of each part's score / `divisor`."""

    name: str
    title: str
    divisor: float  # of the part that declares it
    parts: int  # in the whole
    parts_noun: str
    methodology: Methodology


class Imported(Declared):
    """What is known about results that were imported from another tool's logs."""

    tool: str
    # Of the task's questions. "unknown": the run broke off, and its log lacks some that it planned.
    coverage: Literal["unknown", "part", "whole"]
    complete: bool  # an imported run is never resumed, so this stays true or false


class Description(Declared):
    """All that the board and the site need to know about a benchmark."""

    title: str
    dimension: str | None
    transcripts: TranscriptPolicy
    content_note: str | None = None
    labels: list[str]
    scoring: Scoring
    methodology: Methodology
    part_of: Composite | None = None
    imported: Imported | None = None
    judge_is_host: bool = False
    forfeit_label: str | None = None  # that of an answer which counts against the model
    # The keys of its entry that decide the protocol, as they may be published.
    settings: dict[str, Any] = {}
