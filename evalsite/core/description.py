"""What a benchmark says of itself. It is stored with each run, so pages need no benchmark code."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

TranscriptPolicy = Literal["all", "examples", "none"]

# Among `Description.settings`: the keys whose path is cut down to its last name, and those whose
# address gives way to a placeholder.
FILE_KEYS = ("file", "examples", "edition", "folder", "fixtures", "graph", "judge_template")
ADDRESS_KEYS = {"endpoint": "https://graph.example/sparql"}


class Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Scale(Declared):
    """The range of a question's score, and the factor by which means of it are shown."""

    low: float = 0
    high: float = 1
    factor: float = 100

    @property
    def is_percent(self) -> bool:
        return self.factor == 100

    @property
    def points(self) -> float:
        """What a difference of the whole range is shown as."""
        return (self.high - self.low) * self.factor

    @property
    def decimals(self) -> int:
        return 1 if self.is_percent else 2


PERCENT = Scale()


class Group(Declared):
    """The mean of categories and further groups. Members weigh 1 unless `weights` says more."""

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
    """A metric in percent: two weighted counts of grades' labels, one over the other."""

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
    """A metric in points: how far the measure `confidence` lies from the share that is right."""

    kind: Literal["calibration"] = "calibration"
    name: str = "calibration_error"
    title: str = "Calibration error"


class Mean(Declared):
    """A metric that averages one of the grades' measures, over the grades that have it."""

    kind: Literal["mean"] = "mean"
    name: str
    title: str
    measure: str
    factor: float = 1
    is_detail: bool = False


class PassAtK(Declared):
    """Metrics in percent, pass@1 and so on, as far as the repeats allow."""

    kind: Literal["pass_at_k"] = "pass_at_k"


Metric = Ratio | CalibrationError | Mean | PassAtK


class Scoring(Declared):
    """How grades add up. Without a tree, every question weighs the same."""

    scale: Scale = Scale()
    tree: Group | None = None
    metrics: list[Metric] = []
    verdicts: list[str] = []  # the labels that a judge chooses from, if it gives no ratings


class Source(Declared):
    title: str
    credit: str
    licence: str
    url: str | None = None


class Lengths(Declared):
    shortest: int
    longest: int
    mean: float


class Amendment(Declared):
    """The maintainers' change to one question, for every model."""

    kind: Literal["excluded", "corrected"]
    question: str | None  # its id; like the reason, None for a closed set
    reason: str | None


class Methodology(Declared):
    """The text of a methodology page. All of it is plain text, not Markdown."""

    measures: str
    sources: list[Source] = []
    grading: str
    formula: str
    departures: list[str] = []  # from the original benchmark
    environment: dict[str, Any] = {}  # the declared versions of what grades or is played in
    # The rest is filled in from what ran.
    prompt_templates: list[str] = []
    judge_template: str | None = None
    judge_wording: Literal["own", "file"] | None = None  # evalsite's, or the maintainer's
    sampling: list[dict[str, Any]] = []  # each distinct setting that the questions use
    prompt_lengths: Lengths | None = None  # in characters
    selection: str | None = None  # which questions were asked, if not all
    amendments: list[Amendment] = []


class Composite(Declared):
    """A score over several benchmarks: the mean of each one's score over its divisor."""

    name: str
    title: str
    divisor: float  # of the part that declares it
    parts: int  # in the whole
    parts_noun: str
    methodology: Methodology


class Imported(Declared):
    """Of results that another tool made."""

    tool: str
    # Of the task's questions. "unknown": the run broke off, and its log lacks some that it planned.
    coverage: Literal["unknown", "part", "whole"]
    complete: bool  # an imported run is never resumed, so this stays true or false


class Description(Declared):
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
