"""Applying today's takedowns and notices to the releases that only the target has.

Such a release is read from the target, loses what the settings forbid, and is rendered again. It
never gets text back, and its data files keep their bytes.
"""

import gzip
import json
import logging
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.board.releases.built_ins import built_in_fields
from evalsite.board.releases.changes import milestone
from evalsite.board.releases.history import CHANGES_FILE, Milestone, Withdrawal
from evalsite.board.releases.releases import Release
from evalsite.board.releases.view import TRANSCRIPT_FILE, ReleaseView, Transcript
from evalsite.board.types import BOARD_FILE
from evalsite.board.visibility import filtering
from evalsite.board.visibility.filtering import ShownResult, closed_since, missing_examples
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.core.hashing import sha256
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.publishing.gate.faults import Fault, refuse
from evalsite.publishing.gate.leak_scanner import LeakScanner
from evalsite.publishing.takedowns.notices import compare_notices
from evalsite.publishing.upload.published import Published, PublishedRelease
from evalsite.site.build.cache import markup_hash
from evalsite.site.build.contents import CONTENTS
from evalsite.site.build.page_inputs import PAGE_INPUTS
from evalsite.site.build.public_folder import PublicFolder
from evalsite.site.build.release_builder import ReleaseBuilder
from evalsite.site.markup.render import with_html
from evalsite.site.pages.own_pages import read_own_files
from evalsite.site.root.release_summary import ReleaseSummary, summarize
from evalsite.site.root.retraction import retracted_files, retracted_summary
from evalsite.site.transcripts.files import content_name, transcript_path
from evalsite.store.database import Database
from evalsite.util.files import files_in, write_whole
from evalsite.util.text import printable

_Marks = Mapping[str, dict[str, dict[str, Withdrawal]]]  # `Milestone.withdrawn`, by release
log = logging.getLogger(__name__)


@dataclass
class RerenderedReleases:
    """The target's releases that were rendered again, laid out in a folder as at the target."""

    folder: Path
    summaries: dict[str, ReleaseSummary] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        return files_in(self.folder)


class KeptReleases:
    """Applies takedowns to the releases `kept`, which only the target has. `ours` are sent."""

    def __init__(
        self,
        published: Published,
        ours: Sequence[Release],
        kept: Collection[str],
        visibility: Visibility,
        scratch: Path,
    ) -> None:
        self._published = published
        self._kept = [each for each in published.releases.values() if each.name in kept]
        self._standing = [each for each in published.standing if each.name in kept]
        self._ours = visibility.not_retracted(ours)
        self._visibility = visibility
        self._settings = visibility.config.site
        self._retracted = {*visibility.retracted, *(set(published.retracted) & set(kept))}
        self._scratch = scratch
        shutil.rmtree(scratch, ignore_errors=True)
        self._rerendered = RerenderedReleases(scratch / "site")

    def rerender(self, without: Mapping[str, Sequence[Notice]]) -> RerenderedReleases:
        """Render again each release that today's settings change.

        `without` has the notices that are lifted on purpose, by release.
        """
        if not self._kept:
            return self._rerendered
        notices = {each.name: self._visibility.notices.on(each) for each in self._ours}
        notices |= {each.name: self._notices(each, without[each.name]) for each in self._standing}
        releases = [*self._ours, *(each.release for each in self._standing)]
        marks = {each.name: milestone(each, (), notices[each.name]).withdrawn for each in releases}
        for each in self._kept:
            if notice := self._visibility.retracted.get(each.name):
                old = each.summary
                self._retract(
                    retracted_summary(old.name, old.date, old.manifest, notice, self._settings)
                )
            elif each.summary.retraction:
                self._retract(each.summary)
            elif each in self._standing and (
                view := self._amended(each, notices[each.name], marks)
            ):
                self._check_rows(view, each.view.notices)
                if each.markup != markup_hash():
                    view = self._with_todays_html(view)
                self._render(view, each.release)
        return self._rerendered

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
        new, summary = old.model_copy(update=update), published.summary
        named = {*summary.leaders, *summary.models_came, *summary.models_went}
        if new == old and not named & visibility.private_models:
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
        """Write a transcript file, and return its name."""
        name = content_name(content)
        file = self._rerendered.folder / transcript_path(name)
        write_whole(file, gzip.compress(content, mtime=0))
        return name

    def _json(self, name: str) -> bytes:
        """A transcript file's JSON, from the rewritten files or else from the target."""
        file = self._rerendered.folder / (path := transcript_path(name))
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

    def _now(self, old: Milestone, marks: _Marks) -> Milestone:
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
        self._rerendered.summaries[summary.name] = summary
        for path, content in files.items():
            write_whole(self._rerendered.folder / summary.name / path, content)


def _wordings(config: Config, notice: Notice) -> set[tuple[str, ...]]:
    """The text and options of each question that the notice names, from its benchmark's file."""
    entry = config.benchmark_entry(str(notice.benchmark))
    with suppress(EvalsiteError):
        if isinstance(entry, OwnEntry):
            questions = entry.read_questions(config.root, download=False)
            return {(q.text, *sorted(q.options)) for q in questions if q.id in notice.questions}
    return set()


def check_kept(
    config: Config,
    database: Database,
    published: Published,
    kept: Collection[str],
    rerendered: RerenderedReleases,
) -> None:
    """Scan the releases that only the target has for leaks: raise if re-rendered, else warn."""
    if not kept:
        return
    scanner, target = LeakScanner(config, database), published.target
    standing = {each.name: each for each in published.standing if each.name in kept}

    def faults(files: Iterable[tuple[str, bytes]], release: PublishedRelease | None) -> list[Fault]:
        found = scanner.faults_in(files)
        if not (found and release):
            return found
        # A release's data files never change, so a leak in them would block every publish.
        frozen = release.release.files
        keys = {frozen[path]: path for path in (BOARD_FILE, CHANGES_FILE) if path in frozen}
        data = ((keys[key], content) for key, content in release.release.read(keys).items())
        excused = {fault.leak for fault in scanner.faults_in(data)}
        places = {f"{release.name}/{path}" for path in frozen}
        return [f for f in found if f.in_transcript or not (f.leak in excused or f.place in places)]

    def made(folder: str) -> Iterator[tuple[str, bytes]]:
        paths = (path for path in rerendered.files if path.split("/")[0] == folder)
        return ((path, (rerendered.folder / path).read_bytes()) for path in paths)

    folders = sorted({path.split("/")[0] for path in rerendered.files})
    shown = {n: e for n, e in standing.items() if n not in scanner.visibility.retracted}
    leaks = [fault for folder in folders for fault in faults(made(folder), shown.get(folder))]
    refuse(leaks, "nothing was frozen or sent")
    for name in sorted(standing.keys() - rerendered.summaries.keys()):
        if found := faults(target.read_each([f"{name}/{PAGE_INPUTS}"]), standing[name]):
            log.warning(
                "the release %s on %s shows %s (%s). A notice can remove that transcript, or "
                "retract the release.",
                *(name, target.name, printable(found[0].leak.what), printable(found[0].place)),
            )
