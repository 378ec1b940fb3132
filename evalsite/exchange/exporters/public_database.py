"""`export --public`: the frozen releases, with only the texts that may be published today."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalsite.board.releases import releases
from evalsite.board.releases.drafts import draft_of
from evalsite.board.releases.releases import Release, in_memory
from evalsite.board.visibility.filtering import shown_excerpts, shown_results
from evalsite.board.visibility.restrictions import remember
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.core.hashing import sha256
from evalsite.errors import EvalsiteError
from evalsite.publishing.gate.checks import check_contents
from evalsite.publishing.takedowns.notice_names import check_notices
from evalsite.store.database import PUBLIC_NAME, Database, open_results
from evalsite.store.releases import releases as stored
from evalsite.store.releases import restrictions
from evalsite.store.releases.restrictions import Restriction
from evalsite.store.transfer import public
from evalsite.util.files import write_whole
from evalsite.util.text import as_json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PublicExport:
    path: Path
    releases: list[str]
    size: int
    changed: bool


def export_public(config: Config, output: Path | None) -> PublicExport:
    """Write the releases that are not retracted to a public database file."""
    path = (output or config.root / PUBLIC_NAME).resolve()
    with open_results(config.database) as database:
        remember(database, config)
    with open_results(config.database) as database, database.snapshot():
        visibility, frozen = Visibility(database, config), releases.frozen(database)
        standing = visibility.not_retracted(frozen)
        if not standing:
            raise EvalsiteError(
                "there is no release to export. `evalsite release` freezes today's results."
            )
        _check_may_replace(path, config, frozen)
        draft = draft_of(database, config, frozen)
        check_notices(database, config, [*frozen, draft] if draft else frozen)
        stripped = list(map(_ReleaseStripper(visibility).strip, standing))
        check_contents(config, database, _contents(stripped))
        places = {row.name: (row.position, row.created_at) for row in stored.releases(database)}
        content = public.as_file(
            ((release.as_row(*places[release.name]), release.blobs()) for release in stripped),
            visibility.notices.as_pins(standing),
            _restrictions_on(database, visibility, standing),
        )
    changed = not path.exists() or path.read_bytes() != content
    if changed:
        write_whole(path, content)
    if draft:
        log.warning(
            "today's results are not frozen yet, so %s does not hold them. To add them: "
            "`evalsite release`, then export again.",
            path.name,
        )
    return PublicExport(path, [release.name for release in standing], len(content), changed)


def _restrictions_on(
    database: Database, visibility: Visibility, held: Sequence[Release]
) -> Iterator[Restriction]:
    """Privacy restrictions on these releases' models and benchmarks. Others would leak names."""
    results = [result for release in held for result in release.results]
    for model in visibility.private_models.intersection(result.model for result in results):
        yield Restriction("model", model, "private")
    benchmarks = {result.benchmark for result in results}
    for each in restrictions.stored(database):
        if each.kind == "benchmark" and each.name in benchmarks and each.rule != "unlisted":
            yield each


class _ReleaseStripper:
    """Removes grades and unpublished texts from releases. Give it the oldest release first."""

    def __init__(self, visibility: Visibility) -> None:
        self._visibility = visibility
        # A content hash would confirm a guess at a closed question, and `diff` needs only to know
        # which questions are the same. A closed edition's are never tied to an open one's.
        self._numbers: dict[tuple[str, bool], dict[str, int]] = defaultdict(dict)

    def strip(self, release: Release) -> Release:
        blobs = release.read(release.files.values())

        def hold(value: object) -> str:
            content = as_json(value)
            blobs[key := sha256(content)] = content
            return key

        excerpts = {
            benchmark: hold(found.model_dump(mode="json"))
            for benchmark, found in shown_excerpts(release, self._visibility).items()
        }
        shown = [each.result for each in shown_results(release, self._visibility)]
        is_closed = {table.name: table.closed for table in release.board.benchmarks}
        results = []
        for result in release.results:
            numbers = self._numbers[result.benchmark, is_closed[result.benchmark]]
            contents = json.loads(release.blob(result.questions)) if result.questions else []
            update: dict[str, object] = {
                "transcripts": "examples" if result in shown else "none",
                "grades": [],
                "questions": hold([numbers.setdefault(key, len(numbers)) for key in contents]),
            }
            results.append(result.model_copy(update=update))
        return Release(release.name, release.files, excerpts, results, in_memory(blobs))


def _contents(stripped: Sequence[Release]) -> Iterator[tuple[str, bytes]]:
    """Yield a label and the uncompressed bytes of each text in the releases, to scan for leaks."""
    for release in stripped:
        for path, content in release.file_contents().items():
            yield f"{release.name}/{path}", content
        for benchmark, key in release.excerpts.items():
            yield f"the examples of {benchmark} in {release.name}", release.blob(key)
        pointers = [result.model_dump() for result in release.results]
        yield f"the list of results in {release.name}", as_json(pointers)


def _check_may_replace(path: Path, config: Config, frozen: Sequence[Release]) -> None:
    """Refuse an existing `path`, unless it is a public database with only `frozen` releases."""
    working = config.database.resolve()
    # SQLite keeps its journal beside the database, under a longer name.
    if working in (path, path.parent / path.name.rpartition("-")[0]):
        raise EvalsiteError(f"{path} belongs to the working database. Name another file with -o.")
    if not path.exists():
        return
    there = public.releases_in(path) if path.is_file() else None
    if there is None:
        raise EvalsiteError(
            f"{path} already exists, and is not a public database. Name another file with -o."
        )
    known_files = {release.name: release.files for release in frozen}
    for release in there:
        if known_files.get(release.name) != release.files:
            raise EvalsiteError(
                f"{path} has a release {release.name} that this results.db does not hold, and it "
                "would be lost. Export from the database that made it, or name another file."
            )
