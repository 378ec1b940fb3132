"""Checking transcripts against the gradebooks, against each other, and against their HTML."""

import gzip
import io
import zlib
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from pydantic import PositiveInt, RootModel

from evalsite.board.compute.gradebook import Gradebook
from evalsite.board.types import Frozen
from evalsite.site.build.page_inputs import PAGE_INPUTS, PageInputs
from evalsite.site.cache import markup_hash
from evalsite.site.markup.render import html_of
from evalsite.site.transcripts.files import content_name, transcript_path
from evalsite.site.transcripts.pages import index_path
from evalsite.verify.report import Report
from evalsite.verify.source import LARGEST_FILE, SiteSource, too_large

_GZIP = b"\x1f\x8b"
_OLD_NAME_LENGTH = 32  # which a release that is kept at a target may still have
_OTHER_MARKUP = (
    "Another renderer made the HTML in its transcripts, so that was not compared with their text."
)


class GradedTranscript(Frozen):
    """The fields of a transcript that describe its question and its grade."""

    model: str
    benchmark: str
    id: str
    repeat: int
    category: str
    status: str
    score: float | None
    label: str | None = None
    measures: dict[str, float] = {}
    extracted: str | None = None
    question: str
    options: list[str] = []
    reference: str


class _FullTranscript(GradedTranscript):
    """A transcript from a gzipped file, with its reply and reasons as text and as HTML."""

    reply: str | None = None
    is_literal: bool = False
    baseline_reply: str | None = None
    reasons: str | None = None
    html: dict[str, Any] = {}


class _Index(Frozen):
    answers_per_file: PositiveInt
    files: dict[str, list[str]]  # by model


_TranscriptFile = RootModel[list[_FullTranscript | None]]


class TranscriptChecker:
    """Checks a release's transcripts against its gradebooks, each other and their own text."""

    def __init__(self, gradebooks: Mapping[str, Gradebook], report: Report) -> None:
        self._gradebooks = gradebooks
        self._report = report
        # By benchmark, protocol and id.
        self._first: dict[tuple[str, str, str], GradedTranscript] = {}
        # By benchmark, model, id, extracted answer and score.
        self._votes: dict[tuple[object, ...], int] = {}

    def examples(self, examples: Mapping[str, list[GradedTranscript]]) -> None:
        for benchmark, answers in examples.items():
            gradebook = self._gradebooks.get(benchmark)
            place = f"{PAGE_INPUTS}, examples of {benchmark}"
            for answer in answers:
                if gradebook and (graded := gradebook.results.get(answer.model)):
                    ids = gradebook.protocols[graded.protocol].ids
                    if answer.id in ids:
                        at = ids.index(answer.id) * graded.repeats + answer.repeat % graded.repeats
                        self._compare(place, answer, gradebook, answer.model, at)
                        continue
                self._report.fault(
                    place, f"the gradebook lacks {answer.model}'s answer to {answer.id}"
                )

    def files(
        self, site: SiteSource, release: SiteSource, benchmarks: Iterable[str], inputs: PageInputs
    ) -> None:
        can_render = inputs.markup == markup_hash()
        for benchmark in benchmarks:
            path = index_path(benchmark)
            if not (index := self._report.parsed(path, release.read(path), _Index)):
                continue
            gradebook = self._gradebooks.get(benchmark)
            if not gradebook or not index.files.keys() <= gradebook.results.keys():
                self._report.fault(path, "lists results that the gradebooks lack")
                continue
            # Files are named by content, so one that holds only nulls can stand in many places.
            starts: dict[str, list[tuple[str, int]]] = {}
            for model, names in index.files.items():
                for number, name in enumerate(names):
                    start = number * index.answers_per_file
                    starts.setdefault(transcript_path(name), []).append((model, start))
            for file, content in site.read_each(starts):
                answers = _answers(f"../{file}", content, self._report)
                for each in filter(None, answers):
                    self._check_html(f"../{file}", each, can_render)
                for model, start in starts[file]:
                    for at, answer in enumerate(answers, start):
                        if answer:
                            self._compare(f"../{file}", answer, gradebook, model, at)

    def _check_html(self, place: str, answer: _FullTranscript, can_render: bool) -> None:
        """Check that a transcript's HTML, which the browser shows, is the rendering of its text."""
        if not can_render:
            if answer.html and _OTHER_MARKUP not in self._report.unchecked:
                self._report.unchecked.append(_OTHER_MARKUP)
            return
        ours = html_of(vars(answer))
        for field in sorted(ours.keys() | answer.html.keys()):
            if ours.get(field) != answer.html.get(field):
                where = f"{place}, {answer.model}, question {answer.id}, {field}"
                self._report.fault(where, "has other HTML than its text gives")

    def _compare(
        self, place: str, answer: GradedTranscript, gradebook: Gradebook, model: str, at: int
    ) -> None:
        place = f"{place}, {model}, question {answer.id}"
        _compare_grade(place, answer, gradebook, model, at, self._report)
        key = gradebook.benchmark, gradebook.results[model].protocol, answer.id
        first = self._first.setdefault(key, answer)
        expected = {name: getattr(first, name) for name in ("question", "options", "reference")}
        self._report.expect_fields(place, vars(answer), expected, f"beside {first.model}'s answer")
        if at < len(votes := gradebook.results[model].votes or []):
            # Which different texts agree depends on the version, but the same text always does.
            same = gradebook.benchmark, model, answer.id, answer.extracted, answer.score
            if answer.status == "ok" and answer.extracted:
                if not votes[at] or self._votes.setdefault(same, votes[at]) != votes[at]:
                    self._report.fault(place, "has another vote in the gradebook than its answer")
            elif votes[at]:
                self._report.fault(place, "has a vote in the gradebook, but no answer")


def _answers(path: str, content: bytes | None, report: Report) -> list[_FullTranscript | None]:
    if content and content.startswith(_GZIP):  # some hosts have it unpacked on the way
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_FILE + 1)
        except (OSError, EOFError, zlib.error) as error:
            report.fault(path, f"cannot be read: {error}")
            return []
    if content and len(content) > LARGEST_FILE:
        raise too_large(path)
    name = PurePosixPath(path).name.partition(".")[0]
    if len(name) == _OLD_NAME_LENGTH:
        report.notes.append("Transcript files from an older evalsite have no hash for a name.")
    elif content is not None and content_name(content) != name:
        report.fault(path, f"holds JSON whose hash is {content_name(content)}, and not its name")
    found = report.parsed(path, content, _TranscriptFile)
    return found.root if found else []


def _compare_grade(
    place: str, answer: GradedTranscript, gradebook: Gradebook, model: str, at: int, report: Report
) -> None:
    report.checked["transcript"] += 1
    graded = gradebook.results[model]
    questions, (position, repeat) = gradebook.protocols[graded.protocol], divmod(at, graded.repeats)
    if at >= len(graded.marks):
        report.fault(place, "is an answer that the gradebook lacks")
        return
    mark = gradebook.marks[graded.marks[at]]
    expected: dict[str, Any] = {
        "model": model,
        "benchmark": gradebook.benchmark,
        "id": questions.ids[position],
        "repeat": repeat,
        "category": questions.categories[position],
        "status": mark.status,
        "score": mark.score,
        "label": mark.label,
        **{f"measure {name}": value for name, value in mark.measures},
    }
    found = dict(answer) | {f"measure {name}": value for name, value in answer.measures.items()}
    report.expect_fields(place, found, expected, "in the gradebook")
