"""The submission file format: JSON Lines, with a header and then one line for each answer."""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any, BinaryIO, TypeVar, cast

import pydantic
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, JsonValue

from evalsite.core.hashing import digest, sha256, verbatim
from evalsite.errors import EvalsiteError
from evalsite.exchange.logs.files import is_larger, opened
from evalsite.grading.replies.thinking_budget import THINKING_BUDGET
from evalsite.util.files import shown_path
from evalsite.util.text import as_json, counted, excerpt
from runners import Access, FinishReason, Message, Tool
from runners.continuations import ROUNDING
from runners.facts import FACT_KEYS, Facts

FOLDER = "submissions"
VERSION = 1
VERSION_KEY = "evalsite_submission"  # the header's key for the format's version
REEXPORT = "Write it again with `evalsite export --submission`."
LARGEST_FILE = 500 * 1024**2
LONGEST_REPLY = 2_000_000
MOST_REPEATS = 1000
MOST_CALLS = 10_000  # in one reply

_HEADER = re.compile(rf'"{VERSION_KEY}"\s*:')
_ANSWER = re.compile(rb'"prompt"\s*:\s*"[0-9a-f]{32}"\s*,\s*"turns"')


def _one_line(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("it must be one line of visible text")
    return text.strip()


def _small(settings: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(settings, allow_nan=False, ensure_ascii=False).encode()) > 4000:
        raise ValueError("it must have at most 4,000 bytes")
    return settings


Name = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
Hash = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
Count = Annotated[int, Field(ge=0, le=100_000_000)]
Settings = Annotated[dict[str, JsonValue], AfterValidator(_small)]
Text = Annotated[str, Field(max_length=LONGEST_REPLY)]


class _SubmissionRecord(BaseModel):
    # Undeclared keys, such as a score, are never read.
    model_config = ConfigDict(frozen=True, defer_build=True)


class SubmittedModel(Facts, _SubmissionRecord):
    """The model that a submission's header describes."""

    id: Name
    name: Name  # the API's or the Hub's
    access: Access
    organization: Name | None = None
    region: Name | None = None
    version: Name | None = None
    settings: Settings = {}  # the runner, and what else decides its replies


class SubmittedBenchmark(_SubmissionRecord):
    """What a submission's header states about the run of one benchmark."""

    answers: Annotated[int, Field(ge=1)]  # how many lines it has
    repeats: Annotated[int, Field(ge=1, le=MOST_REPEATS)]
    last_reply: AwareDatetime
    sampling: list[Settings]  # what the benchmark asked for
    sent: Annotated[list[Settings], Field(min_length=1)]
    room: Annotated[int, Field(ge=0, le=THINKING_BUDGET)] = 0  # the thinking budget that it had
    environment: Hash | None = None
    left_out: Count = 0  # questions that the submitter's board excluded, or could not grade


class SubmissionHeader(_SubmissionRecord):
    """The first line of a submission: its model, and the benchmarks that it answers."""

    model: SubmittedModel
    benchmarks: Annotated[dict[Name, SubmittedBenchmark], Field(min_length=1)]


class SubmittedCall(_SubmissionRecord):
    """A tool call of a submitted reply. Its name and arguments may be the model's mistakes."""

    id: Annotated[Text, Field(min_length=1)]
    name: Text
    arguments: Text


def _with_own_ids(calls: list[SubmittedCall]) -> list[SubmittedCall]:
    if len({call.id for call in calls}) < len(calls):
        raise ValueError("each call must have an id of its own")
    return calls


Calls = Annotated[list[SubmittedCall], Field(max_length=MOST_CALLS), AfterValidator(_with_own_ids)]
LogProbability = Annotated[float, Field(strict=True, allow_inf_nan=False, le=ROUNDING)]


class SubmittedReply(_SubmissionRecord):
    """One reply of the model within a submitted answer."""

    conversation: Hash | None = None  # the messages before it, if these are more than the prompt
    text: Text
    reasoning: Text | None = None
    finish_reason: FinishReason
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    tool_calls: Calls | None = None
    logprobs: list[LogProbability] | None = None  # of the options, if they were scored so

    @property
    def calls_a_tool(self) -> bool:
        """Whether it ends in a call. A truncated reply may hold half of one by accident."""
        return bool(self.tool_calls) and self.finish_reason == "stop"


class SubmittedAnswer(_SubmissionRecord):
    """A line of a submission: the model's replies to one question in one repeat."""

    benchmark: Name
    id: Text  # for human readers; `prompt` is what identifies the question
    repeat: Annotated[int, Field(ge=0, lt=MOST_REPEATS)]
    prompt: Hash
    turns: list[SubmittedReply]


RecordT = TypeVar("RecordT", bound=_SubmissionRecord)


@dataclass(frozen=True)
class Submission:
    """A whole submission: its header, and its answers by benchmark."""

    header: SubmissionHeader
    answers: dict[str, list[SubmittedAnswer]]

    @cached_property
    def hash(self) -> str:
        """Hash of the header and answers, ignoring encoding, line order and model facts."""
        answers = (answer for each in self.answers.values() for answer in each)
        lines = sorted(sha256(_line(answer)) for answer in answers)
        header = self.header.model_dump(mode="json", exclude={"model": set(FACT_KEYS)})
        return digest([header, lines])

    def lines(self) -> Iterator[bytes]:
        header = self.header.model_dump(mode="json", exclude_none=True)
        yield as_json({VERSION_KEY: VERSION} | header)
        for answers in self.answers.values():
            yield from map(_line, answers)


def prompt_hash(
    prompt: Sequence[Message],
    text: str,
    is_episode: bool,
    tools: Sequence[Tool],
    scored_options: Sequence[str],
) -> str:
    """The hash by which a submitted answer names its question, independent of id and answer key.

    `scored_options` are the question's options if they are scored by likelihood, and else empty.
    """
    if scored_options:  # the prompt may not show them
        return digest([prompt, scored_options])
    # Agent episodes may all start with the same prompt, so their question's text counts too.
    asked = [prompt, text] if is_episode else prompt
    return digest({"asked": asked, "tools": verbatim(tools)} if tools else asked)


def conversation_hash(messages: Sequence[Message]) -> str:
    """Hash of the messages before a reply, to check that an episode is replayed alike."""
    # The calls are the file's own, and `provider_data` is never submitted.
    shared = ("role", "content", "tool_call_id")
    return digest([{key: message.get(key) for key in shared} for message in messages])


def read_header(file: Path) -> SubmissionHeader:
    with closing(_rows(file)) as rows:
        return _header(shown_path(file), rows)


def _header(name: str, rows: Iterator[tuple[str, Any]]) -> SubmissionHeader:
    place, first = next(rows, (name, None))
    if not isinstance(first, dict) or VERSION_KEY not in first:
        raise EvalsiteError(f"{name} does not start with a submission's header. {REEXPORT}")
    if first[VERSION_KEY] != VERSION:
        raise EvalsiteError(
            f"{name} has version {excerpt(repr(first[VERSION_KEY]), 20)} of the format, and this "
            f"evalsite reads version {VERSION}. Export it with the evalsite that the board uses."
        )
    return validated(SubmissionHeader, first, place)


def read_submission(file: Path) -> Submission:
    name, rows = shown_path(file), _rows(file)
    header = _header(name, rows)
    answers: dict[str, list[SubmittedAnswer]] = {each: [] for each in header.benchmarks}
    for place, row in rows:
        if isinstance(row, dict) and VERSION_KEY in row:
            raise EvalsiteError(
                f"{place} is a second header. Keep each submission in its own file."
            )
        answer = validated(SubmittedAnswer, row, place)
        if answer.benchmark not in answers:
            raise EvalsiteError(
                f"{place} answers {answer.benchmark!r}, which the header does not list. {REEXPORT}"
            )
        answers[answer.benchmark].append(answer)
    for benchmark, stated in header.benchmarks.items():
        if (found := len(answers[benchmark])) != stated.answers:
            cause = "has extra or repeated answers"
            if found < stated.answers:
                cause = "is cut off, or answers are missing"
            raise EvalsiteError(
                f"{name} {cause}: its header promises {counted(stated.answers, 'answer')} to "
                f"{benchmark}, and it holds {found:,}. {REEXPORT}"
            )
    return Submission(header, answers)


def validated(record: type[RecordT], values: Any, place: str, remedy: str = REEXPORT) -> RecordT:
    """Parse values as a record, or raise an error that names the place, the key and the remedy."""
    try:
        return record.model_validate(values)
    except pydantic.ValidationError as invalid:
        error = invalid.errors()[0]
        key = excerpt(".".join(map(str, error["loc"])), 80) or "the line"
        cause = error["msg"].removeprefix("Value error, ")
        raise EvalsiteError(f"{place}: {key} is not valid ({cause}). {remedy}") from None


def _line(answer: SubmittedAnswer) -> bytes:
    return as_json(answer.model_dump(exclude_none=True))


def _rows(file: Path) -> Generator[tuple[str, Any], None, None]:
    """Yield ("FILE, line N", parsed JSON) for each line of a submission file."""
    name = shown_path(file)
    with opened(file) as stream:
        if is_larger(stream, LARGEST_FILE):
            raise EvalsiteError(
                f"{name} holds more than {LARGEST_FILE // 1024**2} MB, which is the most for a "
                "submission. Export each benchmark to a file of its own, with -b and -o."
            )
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        try:
            for number, line in enumerate(TextIOWrapper(cast(BinaryIO, stream), encoding), 1):
                if line.strip():
                    yield f"{name}, line {number}", json.loads(line)
        except UnicodeError:
            raise EvalsiteError(f"{name} is cut off, or is not in UTF-8. {REEXPORT}") from None
        except (ValueError, RecursionError):
            raise EvalsiteError(
                f"{name}, line {number} is cut off or reformatted: each line must be one whole "
                f"JSON object. {REEXPORT}"
            ) from None


def is_submission(head: bytes) -> bool:
    """Whether a file's first bytes are those of a submission."""
    text = head.decode(json.detect_encoding(head), errors="ignore")
    return text.lstrip().startswith(("{", "[")) and bool(_HEADER.search(text))


def is_part_of_submission(head: bytes) -> bool:
    """Whether a file's first bytes have a submission's answer, as when its header is lost."""
    return bool(_ANSWER.search(head))
