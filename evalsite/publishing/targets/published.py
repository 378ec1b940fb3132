"""Reading which releases a target holds, from the contents.json files published with them."""

import gzip
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationError

from evalsite.board.releases.releases import MANIFEST, Excerpts, Release, ResultPointer
from evalsite.board.releases.view import TRANSCRIPT_FILE, ReleaseManifest, ReleaseView, Transcript
from evalsite.board.types import BOARD_FILE, Board
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.core.hashing import sha256
from evalsite.errors import CheckFailed
from evalsite.publishing.build.checked_site import CheckedSite
from evalsite.publishing.targets.target import Target
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.build.page_inputs import PAGE_INPUTS, VIEW
from evalsite.site.root.not_found import has_own_404
from evalsite.site.root.release_summary import ReleaseSummary
from evalsite.site.transcripts.files import transcript_path
from evalsite.store.database import Database

log = logging.getLogger(__name__)


class PublishedRelease:
    """A release at a target. Its files there hold all that is needed to render it again."""

    def __init__(self, target: Target, contents: ReleaseContents, summary: ReleaseSummary) -> None:
        self._target = target
        self.name = contents.release
        self.contents = contents
        self.summary = summary

    @cached_property
    def view(self) -> ReleaseView:
        """The release as the target shows it, without its data files."""
        files = self.read([BOARD_FILE, PAGE_INPUTS])
        board = Board.model_validate_json(files[BOARD_FILE])
        known = {"name": self.name, "board": board, "manifest": self.summary.manifest}
        return ReleaseView.model_validate(json.loads(files[PAGE_INPUTS])[VIEW] | known)

    @property
    def markup(self) -> object:
        """Hash of the code that rendered the release's transcripts, or None if not recorded."""
        return json.loads(self.read([PAGE_INPUTS])[PAGE_INPUTS]).get("markup")

    @cached_property
    def release(self) -> Release:
        """The release as a database would hold it, without grades or unpublished texts."""
        shown, manifest = self.view, self.read([MANIFEST])[MANIFEST]
        files = ReleaseManifest.model_validate_json(manifest).files | {MANIFEST: sha256(manifest)}
        paths = {key: path for path, key in files.items()}
        excerpts = {
            name: Excerpts(
                examples=shown.examples.get(name, []),
                sample=shown.samples.get(name),
                withheld=withheld,
            ).model_dump_json()
            for name, withheld in shown.withheld.items()
        }
        held = {sha256(each.encode()): each.encode() for each in excerpts.values()}

        def read(keys: Iterable[str]) -> dict[str, bytes]:
            wanted = list(keys)
            found = self.read(paths[key] for key in wanted if key not in held)
            return {key: held[key] if key in held else found[paths[key]] for key in wanted}

        results = [
            ResultPointer(
                benchmark=table.name,
                model=result.model,
                run="",
                protocol=result.protocol,
                had_entry=False,
                transcripts=table.transcripts,
                grades=[],
                questions=None,
            )
            for table in shown.board.benchmarks
            if not table.is_composite
            for result in table.results
        ]
        keys = {name: sha256(each.encode()) for name, each in excerpts.items()}
        return Release(self.name, files, keys, results, read)

    def transcripts(self, benchmark: str) -> Iterator[Transcript]:
        """Yield every transcript of the benchmark that the release shows."""
        yield from self.view.examples.get(benchmark, [])
        names = self.view.transcripts.get(benchmark, {}).values()
        paths = {transcript_path(name) for each in names for name in each}
        for _, content in self._target.read_each([p for p in paths if p in self._target.files]):
            yield from filter(None, TRANSCRIPT_FILE.validate_json(gzip.decompress(content)))

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Read the release's files by path. Raises `Damaged` if one is missing or has changed."""
        places = {f"{self.name}/{path}": path for path in paths}
        there = [place for place in places if place in self._target.files]
        found = {places[place]: content for place, content in self._target.read_each(there)}
        for place, path in places.items():
            if path not in found or sha256(found[path]) != self.contents.files.get(path):
                raise Damaged(
                    f"{place} on {self._target.name} is not as it was published. Restore it, or "
                    "publish from a board that has this release."
                )
        return found


class Damaged(CheckFailed):
    """A file of a release at the target is missing, or has been changed."""


class Published:
    """The site that a target holds now: its releases, and their hashes."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.contents = SiteContents.parse(self._read(CONTENTS))
        listed = self.contents.releases if self.contents else {}
        found = {path.split("/")[0] for path in target.files if path.endswith(f"/{CONTENTS}")}
        found |= {path.split("/")[0] for path in target.files if path.endswith(f"/{MANIFEST}")}
        self.manifests: dict[str, str] = {}  # SHA-256, by release
        self.contents_hashes: dict[str, str] = {}  # of each release's contents.json
        self.releases: dict[str, PublishedRelease] = {}  # those with a record, oldest first
        for name in dict.fromkeys([*listed, *sorted(found)]):
            record = self._read(f"{name}/{CONTENTS}")
            contents = ReleaseContents.parse(record)
            if record and contents and contents.release == name and contents.summary:
                self.releases[name] = PublishedRelease(target, contents, contents.summary)
                self.contents_hashes[name] = sha256(record)
            if manifest := self._read(f"{name}/{MANIFEST}"):
                self.manifests[name] = sha256(manifest)
            elif name in self.retracted:
                self.manifests[name] = self.releases[name].summary.manifest

    @property
    def retracted(self) -> list[str]:
        return [name for name, each in self.releases.items() if each.summary.retraction]

    @cached_property
    def unretracted(self) -> list[PublishedRelease]:
        """The releases that are not retracted, as far as this evalsite can read them."""
        found = []
        for each in self.releases.values():
            try:
                if not each.summary.retraction and each.release:
                    found.append(each)
            except (Damaged, ValidationError):
                log.warning(
                    "the release %s on %s is damaged or from a later evalsite, so its notices "
                    "are not known, and only a board that has it can change it.",
                    *(each.name, self.target.name),
                )
        return found

    def has_own_404(self) -> bool:
        trusted = self.contents.files if self.contents and self.target.may_rewrite_html else ()
        return has_own_404(self._read, trusted)

    def _read(self, path: str) -> bytes | None:
        return self.target.read(path) if path in self.target.files else None


@dataclass(frozen=True)
class PublishContext:
    """The two sides of a publish: this board with its built site, and what the target holds."""

    config: Config
    database: Database
    site: CheckedSite
    built: Sequence[Release]  # the releases in `site`, oldest first
    published: Published
    clashes: Sequence[str] = ()  # the names under which the target's release stays instead

    @cached_property
    def visibility(self) -> Visibility:
        return Visibility(self.database, self.config)

    @property
    def ours(self) -> list[Release]:
        """The releases to be sent."""
        return [release for release in self.built if release.name not in self.clashes]

    @property
    def manifests(self) -> dict[str, str]:
        """The manifest hash of each release that the target will have once ours are sent."""
        return {each.name: each.files[MANIFEST] for each in self.built} | self.published.manifests

    @cached_property
    def kept(self) -> set[str]:
        """The names of the releases that only the target has."""
        return self.published.manifests.keys() - {release.name for release in self.ours}
