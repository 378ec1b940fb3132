"""Checking one release beyond its hashes: its data, pages, history and transcripts."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from evalsite.board.releases.history import CHANGES_FILE, Changes, Milestone
from evalsite.board.releases.releases import MANIFEST
from evalsite.board.types import Board, Frozen
from evalsite.core.hashing import sha256
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.build.page_inputs import PAGE_INPUTS, PageInputs
from evalsite.verify.data import CheckedData, check_data
from evalsite.verify.hashes import ListedRelease
from evalsite.verify.history import check_changes, check_history
from evalsite.verify.pages import check_pages
from evalsite.verify.report import Report
from evalsite.verify.source import SiteSource
from evalsite.verify.tables import check_tables
from evalsite.verify.transcripts import GradedTranscript, TranscriptChecker


class _Claims(Frozen):
    """The scores that a release's page inputs state, in a form that any evalsite's files fit."""

    examples: dict[str, list[GradedTranscript]] = {}
    transcripts: dict[str, Any] = {}
    changes: Changes | None = None
    history: list[Milestone] = []


class _ClaimingInputs(Frozen):
    view: _Claims = Field(alias="rendition")


class ReleaseChecker:
    """Checks a site's releases, oldest first, each also against those before it."""

    def __init__(
        self,
        top: SiteSource | None,
        contents: SiteContents | None,
        sources: Mapping[str, SiteSource],
        scratch: Path,
        *,
        transcripts: bool,
    ) -> None:
        self._top = top
        self._contents = contents
        self._sources = sources
        self._scratch = scratch
        self._transcripts = transcripts
        self.boards: dict[str, Board | None] = {}  # recomputed

    def check(self, release: ListedRelease) -> None:
        source, report = release.source, release.report
        data = check_data(source, release.contents.files, report)
        self.boards[report.release] = data.recomputed.board if data else None
        content = source.read(PAGE_INPUTS)
        inputs = report.parsed(PAGE_INPUTS, content, PageInputs)
        claiming = inputs and report.parsed(PAGE_INPUTS, content, _ClaimingInputs)
        if not (data and inputs and claiming):
            return
        is_all_public = self._has_no_private_model(report.release)
        check_pages(release, data, inputs, self._scratch, is_all_public=is_all_public)
        claims = claiming.view
        self._check_past(data, claims, inputs, report)
        transcripts = TranscriptChecker(data.recomputed.gradebooks, report)
        transcripts.examples(claims.examples)
        if claims.transcripts and self._transcripts and self._top:
            transcripts.files(self._top, source, claims.transcripts, inputs)
        elif claims.transcripts:
            cause = "they lie outside this folder" if self._transcripts else "--no-transcripts"
            report.notes.append(f"The files of transcripts were skipped: {cause}.")

    def _has_no_private_model(self, name: str) -> bool:
        """Whether a release surely names no private model.

        That holds for the newest release, unless the site records a takedown of a model.
        """
        if not self._contents or name != list(self._sources)[-1]:
            return False
        return all(each.kind != "private model" for each in self._contents.takedowns)

    def _check_past(
        self, data: CheckedData, claims: _Claims, inputs: PageInputs, report: Report
    ) -> None:
        boards = partial(self._earlier, inputs.manifests, report)
        check_history(claims.history, boards, report)
        if CHANGES_FILE in data.files or claims.changes:
            changes = report.parsed(CHANGES_FILE, data.files.get(CHANGES_FILE), Changes)
            if changes:
                check_changes(changes, claims.changes, data.recomputed.board, boards, report)

    def _earlier(self, manifests: Mapping[str, str], report: Report, name: str) -> Board | None:
        """The recomputed board of a release that this one quotes, if the site has it."""
        quoted = f"The scores that it quotes from {name}"
        source = self._sources.get(name)
        contents = source and ReleaseContents.parse(source.read(CONTENTS))
        if source and (manifest := source.read(MANIFEST)):
            if manifests.get(name, sha256(manifest)) == sha256(manifest):
                if name not in self.boards:
                    found = check_data(source, contents.files if contents else {}, Report(name))
                    self.boards[name] = found.recomputed.board if found else None
                if board := self.boards[name]:
                    return board
                cause = "its own cannot be computed"
            else:
                cause = "the site has other numbers under that name, as from another results.db"
        elif not self._top:
            report.notes.append(f"{quoted} were skipped: it lies outside this folder.")
            return None
        elif contents and contents.summary and contents.summary.retraction:
            report.notes.append(f"{quoted} were skipped: it is retracted.")
            return None
        else:
            cause = "the site lacks it"
        report.unchecked.append(f"{quoted} could not be checked: {cause}.")
        return None


def explain_damage(release: ListedRelease) -> None:
    """Report the wrong numbers in a damaged release's data files and tables, without rendering."""
    source, report = release.source, release.report
    inputs = Report("").parsed(PAGE_INPUTS, source.read(PAGE_INPUTS), PageInputs)
    if inputs and (data := check_data(source, release.contents.files, report)):
        check_tables(source, data.recomputed.board, inputs.languages, release.damaged, report)
