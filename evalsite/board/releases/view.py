"""A release as the renderer gets it: a board, its data files, and texts to show."""

from pydantic import ConfigDict, Field, TypeAdapter

from evalsite.board.releases.history import Changes, Milestone
from evalsite.board.types import Board, Frozen
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from runners.conversation import Role

ANSWERS_PER_FILE = 100
CATEGORIES_SHOWN = 100  # with examples, of each benchmark


class ShownMessage(Frozen):
    """A `Message` as transcripts publish it, with the reasoning behind it if it is a reply."""

    role: Role
    content: str
    reasoning: str | None = None


class Transcript(Frozen):
    """One answer, with all that is needed to check its grade."""

    model: str
    benchmark: str
    id: str
    repeat: int
    category: str
    status: str  # ok, or one of the names in Counts
    score: float | None  # 0 to 1, or the judge's rating
    label: str | None = None  # the benchmark's own word for the outcome, such as not_attempted
    extracted: str | None = None
    rule: str | None = None  # how `extracted` or the label was found
    reasons: str | None = None  # the judge's words
    measures: dict[str, float] = {}
    error: str | None = None  # why it is ungraded
    question: str
    options: list[str] = []
    reference: str
    sources: list[str] = []
    reply: str | None = None
    reasoning: str | None = None
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency: float | None = None
    transcript: list[ShownMessage]
    given_turns: int = 1  # the first ones are the prompt, whoever they are ascribed to

    @property
    def anchor(self) -> str:
        """Its place on an examples page, where answers to one question differ in score.

        It outlasts the example, so it tells nothing of the model or the text.
        """
        return f"answer-{digest([self.category, self.id, self.repeat, self.score])[:10]}"


class MissingExample(Frozen):
    """What is left of an example that may not be shown."""

    anchor: str
    category: str
    # By which to find the notice that removed it. Without one, its model's answers are not public.
    model: str | None = None
    id: str | None = None


# A file of transcripts has a null for each answer that is not shown.
TRANSCRIPT_FILE = TypeAdapter(list[Transcript | None], config={"defer_build": True})


class ReleaseManifest(Frozen):
    """A release's manifest.json."""

    release: str
    files: dict[str, str]  # SHA-256, by path


class SampleQuestion(Frozen):
    id: str
    prompt: str
    reference: str


class SweepStep(Frozen):
    model: str
    label: str
    step: int | None


class Sweep(Frozen):
    """The checkpoints of one training run, in order."""

    name: str
    steps: list[SweepStep]


class BenchmarkNotes(Frozen):
    """What the site says about a built-in benchmark or suite beside its published scores."""

    summary: str
    column_titles: dict[str, str] = {}  # by a reported table's own column names
    # These two are set only where the score is not on the scale of the other columns.
    scale: str | None = None
    score_unit: str | None = None


class ReleaseView(Frozen):
    """A release, or the draft that will become the next one."""

    model_config = ConfigDict(serialize_by_alias=True)

    name: str
    board: Board
    files: dict[str, bytes] = Field({}, exclude=True)  # by path; a release's never change
    manifest: str = Field("", exclude=True)  # the SHA-256 of the one among them
    # By benchmark. Closed benchmarks, and those that publish no transcripts, have none.
    examples: dict[str, list[Transcript]]
    missing_examples: dict[str, list[MissingExample]] = {}  # likewise
    samples: dict[str, SampleQuestion] = {}  # likewise; for the methodology
    # By benchmark and category, the ids of questions whose publishers keep them off the web.
    withheld: dict[str, dict[str, list[str]]] = {}
    # By benchmark and model, the names of the files that hold all its transcripts. Each file is a
    # list of ANSWERS_PER_FILE of them, or of nulls, in the order of the gradebook's marks.
    transcripts: dict[str, dict[str, list[str]]] = {}
    # By benchmark, if the host's limits cost it text: how many models keep all their transcripts.
    trimmed: dict[str, int] = Field({}, alias="shed")  # the alias is its published key
    closed_since: list[
        str
    ] = []  # benchmarks that its data files have as open, and are closed today
    changes: Changes | None = None  # since the release before it
    history: list[Milestone] = []  # up to and with itself, oldest first
    notices: list[Notice] = []
    benchmark_notes: dict[str, BenchmarkNotes] = {}  # by benchmark, for the reported tables
    sweeps: list[Sweep] = []  # only in the private preview
