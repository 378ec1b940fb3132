"""Applying today's takedowns and notices to the releases that only the target has.

Such a release is read from the target, loses what the settings forbid, and is rendered again. It
never gets text back, and its data files keep their bytes.
"""

import gzip
import json
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.board.releases.built_ins import built_in_fields
from evalsite.board.releases.changes import snapshot_of
from evalsite.board.releases.history import CHANGES_FILE, Snapshot, Withdrawal
from evalsite.board.releases.releases import Release
from evalsite.board.releases.view import TRANSCRIPT_FILE, ReleaseView, Transcript
from evalsite.board.types import BOARD_FILE
from evalsite.board.visibility import filtering
from evalsite.board.visibility.filtering import ShownResult, closed_since, missing_examples
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.core.hashing import sha256
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.publishing.build.record import scratch_folder
from evalsite.publishing.gate.faults import Fault, refuse
from evalsite.publishing.gate.leak_scanner import LeakScanner
from evalsite.publishing.takedowns.notices import compare_notices
from evalsite.publishing.targets.published import PublishContext, PublishedRelease
from evalsite.site.build.contents import CONTENTS
from evalsite.site.build.page_inputs import PAGE_INPUTS
from evalsite.site.build.public_folder import PublicFolder
from evalsite.site.build.release_builder import ReleaseBuilder
from evalsite.site.cache import markup_hash
from evalsite.site.markup.render import with_html
from evalsite.site.pages.own_pages import read_own_files
from evalsite.site.root.release_summary import ReleaseSummary, summarize
from evalsite.site.root.retraction import retracted_files, retracted_summary
from evalsite.site.transcripts.files import content_name, transcript_path
from evalsite.util.files import files_in, write_whole
from evalsite.util.text import printable

_Marks = Mapping[str, dict[str, dict[str, Withdrawal]]]  # `Snapshot.withdrawn`, by release
log = logging.getLogger(__name__)


class KeptReleases:
    """The releases that only the target has, and new files for those that takedowns change."""

    def __init__(self, context: PublishContext) -> None:
        self._context = context
        self._published = published = context.published
        self._visibility = visibility = context.visibility
        self._kept = [each for each in published.releases.values() if each.name in context.kept]
        self._unretracted = [each for each in published.unretracted if each.name in context.kept]
        self._ours = visibility.not_retracted(context.ours)
        self._settings = visibility.config.site
        self._retracted = {*visibility.retracted, *context.kept.intersection(published.retracted)}
        self._scratch = scratch_folder(visibility.config) / "rerendered"
        shutil.rmtree(self._scratch, ignore_errors=True)
        self.folder = self._scratch / "site"  # the new files, laid out as at the target
        self.rerendered: dict[str, ReleaseSummary] = {}

    def rerender(self, without: Mapping[str, Sequence[Notice]]) -> None:
        """Render again each release that today's settings change, and scan them all for leaks.

        `without` has the notices that are lifted on purpose, by release.
        """
        if not self._kept:
            return
        notices = {each.name: self._visibility.notices.on(each) for each in self._ours}
        for each in self._unretracted:
            notices[each.name] = self._notices(each, without[each.name])
        releases = [*self._ours, *(each.release for each in self._unretracted)]
        marks = {
            each.name: snapshot_of(each, (), notices[each.name]).withdrawn for each in releases
        }
        for each in self._kept:
            if notice := self._visibility.retracted.get(each.name):
                old = each.summary
                self._retract(
                    retracted_summary(old.name, old.date, old.manifest, notice, self._settings)
                )
            elif each.summary.retraction:
                self._retract(each.summary)
            elif each in self._unretracted and (
                view := self._amended(each, notices[each.name], marks)
            ):
                self._check_rows(view, each.view.notices)
                if each.markup != markup_hash():
                    view = self._with_todays_html(view)
                self._render(view, each.release)
        self._scan(LeakScanner(self._context.config, self._context.database))

    def _scan(self, scanner: LeakScanner) -> None:
        """Raise if a re-rendered release has a leak, and warn if an unchanged one has."""
        unretracted = {each.name: each for each in self._unretracted}
        shown = {n: each for n, each in unretracted.items() if n not in self._visibility.retracted}
        paths, target, leaks = files_in(self.folder), self._published.target, []
        for folder in sorted({path.split("/")[0] for path in paths}):
            inside = (path for path in paths if path.split("/")[0] == folder)
            files = ((path, (self.folder / path).read_bytes()) for path in inside)
            leaks += _leaks(scanner, files, shown.get(folder))
        refuse(leaks, "nothing was frozen or sent")
        for name in sorted(unretracted.keys() - self.rerendered.keys()):
            inputs = target.read_each([f"{name}/{PAGE_INPUTS}"])
            if found := _leaks(scanner, inputs, unretracted[name]):
                what, place = printable(found[0].problem.what), printable(found[0].place)
                log.warning(
                    "the release %s on %s shows %s (%s). A notice can remove that transcript, or "
                    "retract the release.",
                    *(name, target.name, what, place),
                )

    def _notices(self, published: PublishedRelease, lifted: Sequence[Notice]) -> list[Notice]:
        """A kept release's notices: this board's and the target's, without those in `lifted`."""
        found, ours = published.view.notices, self._visibility.notices.on(published.release)
        if any(notice not in found for notice in ours):
            lacked, _ = compare_notices(published, ours, self._visibility)
            found = [*lacked, *ours]
        return [notice for notice in found if notice not in lifted]

    def _amended(
        self, published: PublishedRelease, notices: list[Notice], marks: _Marks
    ) -> ReleaseView | None:
        """The release's view under today's settings and notices, or None if they change nothing."""
        old, release, visibility = published.view, published.release, self._visibility
        results = {(e.result.benchmark, e.result.model): e for e in self._results(release)}
        excerpts = filtering.shown_excerpts(release, visibility)
        transcripts = {
            benchmark: {
                model: self._transcripts(names, shown)
                for model, names in files.items()
                if (shown := results.get((benchmark, model))) and shown.policy == "all"
            }
            for benchmark, files in old.transcripts.items()
        }
        examples = {
            name: [
                example
                for each in found.examples
                if (shown := results.get((name, each.model))) and (example := shown.as_shown(each))
            ]
            for name, found in excerpts.items()
            if name in old.examples  # or else they were dropped to fit the host's limits
        }
        closed = [*old.closed_since, *closed_since(release, visibility)]
        missing = missing_examples(release, visibility, examples, old.missing_examples)
        history = [each for each in old.history if each.release not in self._retracted]
        update = {
            "examples": examples,
            "missing_examples": missing,
            "samples": {name: found.sample for name, found in excerpts.items() if found.sample},
            "withheld": {name: found.withheld for name, found in excerpts.items()},
            "transcripts": {name: files for name, files in transcripts.items() if files},
            "trimmed": {name: models for name, models in old.trimmed.items() if name in excerpts},
            "closed_since": list(dict.fromkeys(closed)),
            "changes": None if old.changes and old.changes.old in self._retracted else old.changes,
            "history": [self._now(each, marks) for each in history],
            "notices": notices,
        }
        new = old.model_copy(update=update)
        if new == old and not published.summary.named_models & visibility.private_models:
            return None
        # An older evalsite did not publish these fields, and its renderer had them built in.
        return new.model_copy(update=built_in_fields(release.board))

    def _results(self, release: Release) -> Iterator[ShownResult]:
        """Yield the results of a kept release that may be shown, hiding a private judge's text."""
        # Their runs are not in the database, so only the release's board says who judged them.
        tables = {table.name: table for table in release.board.benchmarks}
        for shown in filtering.shown_results(release, self._visibility):
            table = tables[shown.result.benchmark]
            is_private = table.judge in self._visibility.private_models or not table.judge_setup
            if not (table.judge and is_private):
                yield shown
            elif not table.judge_is_host:
                yield shown._replace(hides_judge=True)

    def _transcripts(self, names: list[str], shown: ShownResult) -> list[str]:
        """Rewrite a result's transcript files without taken-down text, and return their names."""
        if not (shown.removed or shown.hides_judge):
            return names
        files = dict(self._published.target.read_each([transcript_path(name) for name in names]))
        amended = []
        for name in names:
            found = TRANSCRIPT_FILE.validate_json(gzip.decompress(files[transcript_path(name)]))
            if (kept := list(map(shown.as_shown, found))) != found:
                name = self._add(with_html(TRANSCRIPT_FILE.dump_json(kept, exclude_defaults=True)))
            amended.append(name)
        return amended

    def _with_todays_html(self, view: ReleaseView) -> ReleaseView:
        """The release with its transcripts' text rendered to HTML again, as `verify` expects."""

        def renewed(name: str) -> str:
            if transcript_path(name) not in self._published.target.files:
                return name  # it is new, or lost
            content = with_html(self._json(name))
            return name if content_name(content) == name else self._add(content)

        transcripts = {
            benchmark: {model: list(map(renewed, names)) for model, names in files.items()}
            for benchmark, files in view.transcripts.items()
        }
        return view.model_copy(update={"transcripts": transcripts})

    def _add(self, content: bytes) -> str:
        name = content_name(content)
        file = self.folder / transcript_path(name)
        write_whole(file, gzip.compress(content, mtime=0))
        return name

    def _json(self, name: str) -> bytes:
        file = self.folder / (path := transcript_path(name))
        packed = file.read_bytes() if file.exists() else self._published.target.read(path)
        return gzip.decompress(packed)

    def _check_rows(self, view: ReleaseView, before: Sequence[Notice]) -> None:
        """Raise if the release still shows a newly removed question under an earlier id."""
        config = self._visibility.config
        for notice in config.notices:
            is_new = all(notice.text != each.text for each in before)
            if not (is_new and notice.remove_transcripts and notice.questions) or notice.release:
                continue
            benchmark, meant = str(notice.benchmark), _wordings(config, notice)
            model = notice.model and config.current_id(notice.model)
            ids = {
                each.id
                for each in (self._shown(view, benchmark) if meant else ())
                if (each.question, *sorted(each.options)) in meant
                and (not model or config.current_id(each.model) == model)
            }
            if ids:
                name = view.name
                raise CheckFailed(
                    f"the rows of {benchmark} have moved since the release {name}, which "
                    f"only {self._published.target.name} has. It shows a question that a notice "
                    f"removes, so nothing was frozen or sent. Add another such notice, with "
                    f'`release = "{name}"` and `questions = {json.dumps(sorted(ids))}`.'
                )

    def _shown(self, view: ReleaseView, benchmark: str) -> Iterator[Transcript]:
        yield from view.examples.get(benchmark, [])
        for names in view.transcripts.get(benchmark, {}).values():
            for name in names:
                yield from filter(None, TRANSCRIPT_FILE.validate_json(self._json(name)))

    def _now(self, old: Snapshot, marks: _Marks) -> Snapshot:
        """A history entry without today's private models, and with today's withdrawals."""
        private = self._visibility.private_models
        marked = old.model_copy(update={"withdrawn": marks.get(old.release, old.withdrawn)})
        return marked.with_ids({id: id for id in marked.models if id not in private})

    def _render(self, view: ReleaseView, release: Release) -> None:
        settings, config = self._settings, self._visibility.config
        whole = view.model_copy(update={"files": release.file_contents()})
        summary = summarize(whole, settings, self._visibility.private_models)
        others = [e.summary for e in self._published.releases.values() if e.name != whole.name]
        own_files = read_own_files(config.site_folder / "pages", settings.logo)
        nowhere = PublicFolder(self._scratch / "nowhere")
        builder = ReleaseBuilder(
            [*others, summary], settings, own_files, False, nowhere, self._scratch
        )
        built = builder.folder(whole)
        self._write(summary, {path: (built / path).read_bytes() for path in files_in(built)})

    def _retract(self, summary: ReleaseSummary) -> None:
        """Write a retracted release's notice page, in today's languages, unless it is unchanged."""
        settings = self._settings
        folders = {language: settings.folder(language) for language in settings.languages}
        summary = summary.model_copy(update={"folders": folders})
        files = retracted_files(summary, settings)
        if sha256(files[CONTENTS]) != self._published.contents_hashes.get(summary.name):
            self._write(summary, files)

    def _write(self, summary: ReleaseSummary, files: Mapping[str, bytes]) -> None:
        self.rerendered[summary.name] = summary
        for path, content in files.items():
            write_whole(self.folder / summary.name / path, content)


def _wordings(config: Config, notice: Notice) -> set[tuple[str, ...]]:
    """The text and options of each question that the notice names, from its benchmark's file."""
    entry = config.benchmark_entry(str(notice.benchmark))
    with suppress(EvalsiteError):
        if isinstance(entry, OwnEntry):
            questions = entry.read_questions(config.root, download=False)
            return {(q.text, *sorted(q.options)) for q in questions if q.id in notice.questions}
    return set()


def _leaks(
    scanner: LeakScanner, files: Iterable[tuple[str, bytes]], release: PublishedRelease | None
) -> list[Fault]:
    """The leaks in a release's files, except those that its frozen data files have too."""
    found = scanner.faults_in(files)
    if not (found and release):
        return found
    # A release's data files never change, so a leak in them would block every publish.
    frozen = release.release.files
    keys = {frozen[path]: path for path in (BOARD_FILE, CHANGES_FILE) if path in frozen}
    data = ((keys[key], content) for key, content in release.release.read(keys).items())
    excused = {fault.problem for fault in scanner.faults_in(data)}
    places = {f"{release.name}/{path}" for path in frozen}
    return [f for f in found if f.in_transcript or not (f.problem in excused or f.place in places)]
