"""Checking one release beyond its hashes: its data, pages, history and transcripts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from evalsite.board.models.names import counterparts, former_ids, titles
from evalsite.board.releases.history import CHANGES_FILE, Changes, Move, Snapshot
from evalsite.board.releases.releases import MANIFEST
from evalsite.board.types import Board, Frozen
from evalsite.core.hashing import sha256
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.build.page_inputs import PAGE_INPUTS, PageInputs
from evalsite.verify.data import check_data
from evalsite.verify.hashes import ListedRelease
from evalsite.verify.pages import check_pages
from evalsite.verify.report import Report, is_same
from evalsite.verify.source import SiteSource
from evalsite.verify.tables import check_tables
from evalsite.verify.transcripts import GradedTranscript, TranscriptChecker

# A release's recomputed board by its name, or None after saying why it cannot be had.
Boards = Callable[[str], Board | None]
_Key = tuple[str, str, str]  # level, table, model


class _Claims(Frozen):
    """The fields of page-inputs.json that state scores, readable whichever version wrote them."""

    examples: dict[str, list[GradedTranscript]] = {}
    transcripts: dict[str, Any] = {}
    changes: Changes | None = None
    history: list[Snapshot] = []


class _ClaimingInputs(Frozen):
    view: _Claims = Field(alias="rendition")


@dataclass
class ReleaseChecker:
    """Checks a site's releases, oldest first, each also against those before it."""

    top: SiteSource | None  # None for a release's folder outside its site
    contents: SiteContents | None
    sources: Mapping[str, SiteSource]  # by release
    scratch: Path
    with_transcripts: bool
    boards: dict[str, Board | None] = field(default_factory=dict)  # recomputed

    def check(self, release: ListedRelease) -> None:
        source, report = release.source, release.report
        data = check_data(source, release.contents.files, report)
        self.boards[report.release] = data.recomputed.board if data else None
        content = source.read(PAGE_INPUTS)
        inputs = report.parsed(PAGE_INPUTS, content, PageInputs)
        claiming = inputs and report.parsed(PAGE_INPUTS, content, _ClaimingInputs)
        if not (data and inputs and claiming):
            return
        all_public = self._has_no_private_model(report.release)
        check_pages(release, data, inputs, self.scratch, all_public)
        claims = claiming.view
        boards = partial(self._earlier, inputs.manifests, report)
        check_history(claims.history, boards, report)
        if CHANGES_FILE in data.files or claims.changes:
            changes = report.parsed(CHANGES_FILE, data.files.get(CHANGES_FILE), Changes)
            if changes:
                check_changes(changes, claims.changes, data.recomputed.board, boards, report)
        transcripts = TranscriptChecker(data.recomputed.gradebooks, report)
        transcripts.examples(claims.examples)
        if claims.transcripts and self.with_transcripts and self.top:
            transcripts.files(self.top, source, claims.transcripts, inputs)
        elif claims.transcripts:
            cause = "they lie outside this folder" if self.with_transcripts else "--no-transcripts"
            report.notes.append(f"The files of transcripts were skipped: {cause}.")

    def _has_no_private_model(self, name: str) -> bool:
        if not self.contents or name != list(self.sources)[-1]:
            return False
        return all(each.kind != "private model" for each in self.contents.takedowns)

    def _earlier(self, manifests: Mapping[str, str], report: Report, name: str) -> Board | None:
        """The recomputed board of the quoted release `name`, or None, with the reason reported."""
        quoted = f"The scores that it quotes from {name}"
        source = self.sources.get(name)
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
        elif not self.top:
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


def check_changes(
    changes: Changes, shown: Changes | None, new: Board, boards: Boards, report: Report
) -> None:
    """Check changes.json against the old and new boards, and the changes `shown` on the pages."""
    if shown:
        # The pages leave out a model that went, once it is private.
        gone = set(changes.models_went) - set(shown.models_went)
        report.expect_fields(f"{PAGE_INPUTS}, changes", dict(shown), dict(changes.without(gone)))
    listed, old = {_key(move): move for move in changes.moves}, boards(changes.old)
    sides = {"new": _scores(new, {})}
    if old:
        later = {was: now for now, was in counterparts(former_ids(new), former_ids(old)).items()}
        sides["old"] = _scores(old, later)
        before, after = ({t.name: t.title for t in each.benchmarks} for each in (old, new))
        expected = {
            "new": report.release,
            "models_came": [model for model in new.models if model not in later.values()],
            "models_went": [m for m in old.models if m not in later and m in changes.models_went],
            "models_renamed": {now: was for was, now in later.items() if now != was},
            "benchmarks_came": {name: after[name] for name in after if name not in before},
            "benchmarks_went": {name: before[name] for name in before if name not in after},
        }
        report.expect_fields(CHANGES_FILE, dict(changes), expected)
    for move in changes.moves:
        for side, scores in sides.items():
            report.checked["score in the history"] += 1
            place = f"{CHANGES_FILE}, {move.name}, {move.model}, {side}"
            report.expect(place, getattr(move, side), scores.get(_key(move)))
    if not old:
        return
    # A model that left may have become private, and is then not named.
    for key in sorted((sides["old"].keys() | sides["new"].keys()) - listed.keys()):
        was, now = sides["old"].get(key), sides["new"].get(key)
        if key[2] in new.models and not is_same(was, now):
            report.fault(f"{CHANGES_FILE}, {key[1]}, {key[2]}", f"lacks the move {was} to {now}")


def check_history(history: Sequence[Snapshot], boards: Boards, report: Report) -> None:
    for snapshot in history:
        if not (board := boards(snapshot.release)):
            continue
        named = {id: title for id, title in titles(board).items() if id in snapshot.models}
        place = f"{PAGE_INPUTS}, history, {snapshot.release}"
        report.expect_fields(place, dict(snapshot), {"date": board.date, "titles": named})
        scores = {(t.data_path, s.model): s.score for t in board.tables() for s in t.standings}
        for path, by_model in snapshot.scores.items():
            for model, score in by_model.items():
                report.checked["score in the history"] += 1
                report.expect(f"{place}, {path}, {model}", score, scores.get((path, model)))


def _key(move: Move) -> _Key:
    return move.level, move.name, move.model


def _scores(board: Board, ids: Mapping[str, str]) -> dict[_Key, float | None]:
    """A board's scores by level, table and model. `ids` has the new id of each renamed model."""
    return {
        (table.level, table.name, ids.get(each.model, each.model)): each.score
        for table in board.tables()
        for each in table.standings
    }
