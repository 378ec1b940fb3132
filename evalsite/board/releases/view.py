"""What the site's renderer gets of a release: its board, data files and publishable texts."""

import json
from itertools import count, takewhile
from operator import not_
from string import ascii_uppercase
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, PlainSerializer, TypeAdapter

from evalsite.board.compute.gradebook import Gradebook, gradebook_path
from evalsite.board.releases.history import Changes, Snapshot
from evalsite.board.types import Board, Frozen, replaced
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from evalsite.util.text import numbered_lines
from runners.conversation import Message, Role, ToolCall

ANSWERS_PER_FILE = 100
CATEGORIES_SHOWN = 100  # with examples, of each benchmark


class ShownMessage(Frozen):
    """One message of a published transcript, with the model's reasoning if it is a reply."""

    role: Role
    content: str
    reasoning: str | None = None
    # Fields about tools are left out where they are empty, so plain transcripts keep their bytes.
    tool_calls: list[ToolCall] = Field(default_factory=list, exclude_if=not_)
    tool_call_id: str | None = Field(None, exclude_if=not_)

    def as_message(self) -> Message:
        """This message as a runner takes it, without the reasoning."""
        message = Message(role=self.role, content=self.content)
        if self.tool_calls:
            message["tool_calls"] = self.tool_calls
        if self.role == "tool":
            message["tool_call_id"] = self.tool_call_id or ""
        return message


class Transcript(Frozen):
    """One answer with its question, conversation and grade: enough to check that grade."""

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
    is_literal: bool = Field(False, exclude_if=not_)  # so no part of the reference is a formula
    baseline_reply: str | None = Field(None, exclude_if=not_)  # that a pairwise judge saw
    sources: list[str] = []
    criteria: list[str] = Field(default_factory=list, exclude_if=not_)  # for its judge
    json_schema: str | None = Field(None, exclude_if=not_)  # that the reply must fit, as text
    tools: list[Any] = Field(default_factory=list, exclude_if=not_)  # each a `Tool` on offer
    reply: str | None = None
    tool_calls: list[ToolCall] = Field(default_factory=list, exclude_if=not_)  # of the last reply
    logprobs: list[float] = Field(default_factory=list, exclude_if=not_)  # of the scored options
    reasoning: str | None = None
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency: float | None = None
    transcript: list[ShownMessage]
    given_turns: int = 1  # how many of the first messages are the prompt, whatever their roles
    # How many of the prompt's last messages are the question's own dialogue, if it is one.
    dialogue_turns: int = Field(0, exclude_if=not_)

    @property
    def dialogue(self) -> list[ShownMessage]:
        """The question's own dialogue, without system prompt and few-shot examples, or []."""
        return self.transcript[self.given_turns - self.dialogue_turns : self.given_turns]

    @property
    def shown_reference(self) -> str:
        """The reference, or "" if it is only a checklist's `criteria`, which are shown as such."""
        return "" if self.reference == numbered_lines(self.criteria) else self.reference

    @property
    def scored_options(self) -> list[tuple[str, float]]:
        """Each log-probability with its option, or its number if a plugin scored other texts."""
        are_options = len(self.options) == len(self.logprobs)
        lettered = map("{}. {}".format, ascii_uppercase, self.options)
        names = lettered if are_options else map(str, count(1))
        return list(zip(names, self.logprobs, strict=False))

    def call_behind(self, result: ShownMessage) -> ToolCall | None:
        """The call that a tool's message answers: the last one before it that has its id."""
        earlier = takewhile(lambda turn: turn is not result, self.transcript)
        calls = {call["id"]: call for turn in earlier for call in turn.tool_calls}
        return calls.get(result.tool_call_id or "")

    @property
    def anchor(self) -> str:
        """The HTML id of this answer on an examples page."""
        # It outlasts a takedown, so it must reveal neither model nor text. Examples of one
        # question differ in score, which keeps it unique.
        return f"answer-{digest([self.category, self.id, self.repeat, self.score])[:10]}"


class MissingExample(Frozen):
    """A placeholder for an example transcript that may no longer be shown."""

    anchor: str
    category: str
    # These two find the notice that removed it. They are None if its model is not public.
    model: str | None = None
    id: str | None = None


def _with_tools_numbered(transcripts: list[Transcript | None]) -> list[Transcript | None]:
    """The transcripts with a number for each tool that an earlier one defines, counting from 0."""
    numbers: dict[str, int] = {}

    def once(tool: Any) -> Any:
        if (written := json.dumps(tool)) in numbers:
            return numbers[written]
        numbers[written] = len(numbers)
        return tool

    return [replaced(t, tools=[*map(once, t.tools)]) if t and t.tools else t for t in transcripts]


def _with_tools_defined(transcripts: list[Transcript | None]) -> list[Transcript | None]:
    """The inverse of `_with_tools_numbered`."""
    defined: list[Any] = []

    def whole(tool: Any) -> Any:
        if isinstance(tool, dict):
            defined.append(tool)
            return tool
        if not isinstance(tool, int) or not 0 <= tool < len(defined):
            raise ValueError("a tool must be a definition, or the number of an earlier one")
        return defined[tool]

    return [replaced(t, tools=[*map(whole, t.tools)]) if t and t.tools else t for t in transcripts]


# Many questions offer the same tools, so the JSON of a list of transcripts defines each only once.
Examples = Annotated[
    list[Transcript],
    AfterValidator(_with_tools_defined),
    PlainSerializer(_with_tools_numbered, list[Transcript]),
]
# A file of transcripts has a null for each answer that is not shown.
TRANSCRIPT_FILE: TypeAdapter[list[Transcript | None]] = TypeAdapter(
    Annotated[
        list[Transcript | None],
        AfterValidator(_with_tools_defined),
        PlainSerializer(_with_tools_numbered, list[Transcript | None]),
    ],
    config={"defer_build": True},
)


class ReleaseManifest(Frozen):
    """A release's manifest.json: its name, and the hash of each of its data files."""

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
    """Text about a built-in benchmark or suite, shown with tables of others' published scores."""

    summary: str
    column_titles: dict[str, str] = {}  # by a reported table's own column names
    # These two are set only where the score is not on the scale of the other columns.
    scale: str | None = None
    score_unit: str | None = None


class ReleaseView(Frozen):
    """A release or draft as it may be shown today, after takedowns and privacy settings."""

    model_config = ConfigDict(serialize_by_alias=True)

    name: str
    board: Board
    files: dict[str, bytes] = Field({}, exclude=True)  # by path; a release's never change
    manifest: str = Field("", exclude=True)  # the SHA-256 of manifest.json
    # By benchmark. Closed benchmarks, and those that publish no transcripts, have none.
    examples: dict[str, Examples]
    missing_examples: dict[str, list[MissingExample]] = {}  # by benchmark
    samples: dict[str, SampleQuestion] = {}  # by benchmark, for the methodology
    # By benchmark and category, the ids of questions whose publishers keep them off the web.
    withheld: dict[str, dict[str, list[str]]] = {}
    # By benchmark and model, the names of the files that hold all its transcripts. Each file is a
    # list of ANSWERS_PER_FILE of them, or of nulls, in the order of the gradebook's marks.
    transcripts: dict[str, dict[str, list[str]]] = {}
    # For each benchmark cut to fit the host's limits: how many models keep all transcripts.
    trimmed: dict[str, int] = Field({}, alias="shed")  # the alias is its published key
    closed_since: list[str] = []  # benchmarks that were open when it was frozen, but not today
    changes: Changes | None = None  # since the release before it
    history: list[Snapshot] = []  # the releases up to this one, oldest first
    notices: list[Notice] = []
    benchmark_notes: dict[str, BenchmarkNotes] = {}  # by benchmark, for the reported tables
    suites: dict[str, str] = {}  # by benchmark, the suite whose entry sets its dimension
    need_a_folder: list[str] = []  # benchmarks whose entry names a data folder that no run records
    sweeps: list[Sweep] = []  # only in the private preview

    def gradebook(self, benchmark: str) -> Gradebook:
        return Gradebook.model_validate_json(self.files[gradebook_path(benchmark)])
