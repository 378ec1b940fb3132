"""Releases as the site may show them today, without the texts that have been taken down."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from evalsite.board.notices.matching import removals_from, removed_questions
from evalsite.board.releases.built_ins import built_in_fields
from evalsite.board.releases.changes import snapshot_of
from evalsite.board.releases.history import CHANGES_FILE, Changes, Snapshot
from evalsite.board.releases.releases import MANIFEST, Excerpts, Release, ResultPointer
from evalsite.board.releases.view import TRANSCRIPT_FILE, MissingExample, ReleaseView, Transcript
from evalsite.board.results.transcripts import TranscriptReader
from evalsite.board.types import replaced
from evalsite.board.visibility.rules import Visibility, baseline_named_in
from evalsite.config.board import Config
from evalsite.core.description import TranscriptPolicy
from evalsite.core.hashing import digest
from evalsite.store.database import Database

# Part of each transcript file's key. Raise it when the same grades would give another file.
_FILE_FORMAT = 1


class ShownResult(NamedTuple):
    """A release's result whose transcripts may be shown, and which parts must be left out."""

    result: ResultPointer
    policy: TranscriptPolicy
    removed: frozenset[str]  # the ids of the questions that it may not show
    hides_judge: bool

    def as_shown(self, transcript: Transcript | None) -> Transcript | None:
        if transcript is None or transcript.id in self.removed:
            return None
        if self.hides_judge:
            return replaced(transcript, reasons=None, baseline_reply=None)
        return transcript


class ReleaseViews:
    """A `ReleaseView` of each release that is not retracted, and their transcript files.

    The files are made on demand, so use it while the database is open.
    """

    def __init__(self, database: Database, config: Config, releases: Sequence[Release]) -> None:
        self._transcripts = TranscriptReader(database)
        self.visibility = visibility = Visibility(database, config)
        self.transcript_files: dict[str, Callable[[], bytes]] = {}  # their JSON, by key
        standing = visibility.not_retracted(releases)
        history = [
            snapshot_of(each, visibility.private_models, visibility.notices.on(each))
            for each in standing[:-1]
        ]
        self.release_views = [
            self._release_view(each, history[:at]) for at, each in enumerate(standing)
        ]

    def _release_view(self, release: Release, earlier: list[Snapshot]) -> ReleaseView:
        transcripts: dict[str, dict[str, list[str]]] = {}
        for shown in shown_results(release, self.visibility):
            if shown.policy == "all" and (result := shown.result).grades:
                names = [self._offer(release, shown, key) for key in result.grades]
                transcripts.setdefault(result.benchmark, {})[result.model] = names
        excerpts = shown_excerpts(release, self.visibility)
        files = release.file_contents()
        recorded = files.get(CHANGES_FILE)
        changes = None if recorded is None else Changes.model_validate_json(recorded)
        if changes and changes.old in self.visibility.retracted:
            changes = None
        notices = self.visibility.notices.on(release)
        examples = {name: found.examples for name, found in excerpts.items()}
        return ReleaseView(
            name=release.name,
            board=release.board,
            files=files,
            manifest=release.files[MANIFEST],
            examples=examples,
            missing_examples=missing_examples(release, self.visibility, examples),
            samples={name: found.sample for name, found in excerpts.items() if found.sample},
            withheld={name: found.withheld for name, found in excerpts.items()},
            transcripts=transcripts,
            closed_since=closed_since(release, self.visibility),
            changes=changes and changes.without(self.visibility.private_models),
            # Its own pages show a model that has become private, so they keep its marks too.
            history=[*earlier, snapshot_of(release, (), notices)],
            notices=notices,
            **built_in_fields(release.board),
        )

    def _offer(self, release: Release, shown: ShownResult, grades: str) -> str:
        # A grade's hash covers its answer's, and that the question's and the replies' own.
        parts = [_FILE_FORMAT, grades, sorted(shown.removed)]
        name = digest([*parts, shown.result.model, shown.hides_judge])
        self.transcript_files[name] = partial(self._file, release, shown, grades)
        return name

    def _file(self, release: Release, shown: ShownResult, grades: str) -> bytes:
        found = self._transcripts.publishable(shown.result.model, json.loads(release.blob(grades)))
        kept = list(map(shown.as_shown, found))
        return TRANSCRIPT_FILE.dump_json(kept, exclude_defaults=True) + b"\n"


def closed_since(release: Release, visibility: Visibility) -> list[str]:
    """The benchmarks that were open when a release was frozen, and are closed or private today."""
    closed = {
        result.benchmark
        for result in release.results
        if visibility.is_closed(result.benchmark, result.protocol)
        or visibility.is_private_benchmark(result.benchmark)
    }
    return [t.name for t in release.board.benchmarks if t.name in closed and not t.closed]


def missing_examples(
    release: Release,
    visibility: Visibility,
    shown: Mapping[str, Sequence[Transcript]],
    earlier: Mapping[str, Sequence[MissingExample]] = {},
) -> dict[str, list[MissingExample]]:
    """By benchmark, placeholders for a release's example transcripts that are not in `shown`.

    They are appended to the `earlier` placeholders. A benchmark that may show no text gets none.
    """
    notices = visibility.notices.on(release)
    with_text = {each.benchmark for each in release.results if _policy(each, visibility) != "none"}
    found = {}
    for benchmark in sorted(with_text):
        missing = list(earlier.get(benchmark, ()))
        kept = {each.anchor for each in shown.get(benchmark, ())}
        key = release.excerpts.get(benchmark)
        for each in Excerpts.model_validate_json(release.blob(key)).examples if key else ():
            if each.anchor not in kept:
                removed = removed_questions(release, notices, benchmark, each.model)
                is_removed = removed is None or each.id in removed
                named = {"model": each.model, "id": each.id} if is_removed else {}
                missing.append(MissingExample(anchor=each.anchor, category=each.category, **named))
        if missing:
            found[benchmark] = missing
    return found


def _policy(result: ResultPointer, visibility: Visibility) -> TranscriptPolicy:
    return visibility.narrowed(
        result.transcripts, result.benchmark, result.protocol, result.had_entry
    )


def shown_results(release: Release, visibility: Visibility) -> Iterator[ShownResult]:
    if release.name in visibility.retracted:
        return
    notices = visibility.notices.on(release)
    judged_privately = {r.row.id: r for r in visibility.all_runs if visibility.has_private_judge(r)}
    pairwise = {run.row.id: run for run in visibility.all_runs if baseline_named_in(run)}
    for result in release.results:
        policy = _policy(result, visibility)
        removed = removed_questions(release, notices, result.benchmark, result.model)
        run = judged_privately.get(result.run)
        if run and run.row.description["judge_is_host"]:
            continue  # a host's words are the episode itself
        is_private = result.model in visibility.private_models
        if policy != "none" and removed is not None and not is_private:
            hides_judge = run is not None
            if of_pairwise := pairwise.get(result.run):
                named = baseline_named_in(of_pairwise)
                removals = removals_from(notices, result.benchmark, None, named)
                hides_judge |= any(notice.model for notice in removals)
                hides_judge |= visibility.withholds_baseline(of_pairwise)
            yield ShownResult(result, policy, removed, hides_judge)


def shown_excerpts(release: Release, visibility: Visibility) -> dict[str, Excerpts]:
    results: dict[str, dict[str, ShownResult]] = {}
    for each in shown_results(release, visibility):
        results.setdefault(each.result.benchmark, {})[each.result.model] = each
    shown = {}
    for benchmark, key in release.excerpts.items():
        if by_model := results.get(benchmark):
            found = Excerpts.model_validate_json(release.blob(key))
            kept = (by_model[e.model].as_shown(e) for e in found.examples if e.model in by_model)
            sample = found.sample
            if sample and all(sample.id in each.removed for each in by_model.values()):
                sample = None
            shown[benchmark] = replaced(found, examples=list(filter(None, kept)), sample=sample)
    return shown
