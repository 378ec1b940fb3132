"""The gate's entry points: checking a built site, a draft, or any other content for leaks."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from evalsite.board.releases import releases
from evalsite.board.releases.releases import Release
from evalsite.board.results.current import on_board
from evalsite.board.visibility.filtering import shown_excerpts
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.config.schema import PublishSettings
from evalsite.core.hashing import digest, sha256
from evalsite.publishing.build.record import scratch_folder
from evalsite.publishing.gate.faults import Fault, GateProblem, refuse
from evalsite.publishing.gate.git_tracked import tracked_closed_text
from evalsite.publishing.gate.leak_scanner import LeakScanner
from evalsite.publishing.gate.links import broken_links
from evalsite.publishing.gate.secrets import private_leak
from evalsite.site.cache import BuildCache, package_hash
from evalsite.site.transcripts.files import transcript_path
from evalsite.store.database import Database
from evalsite.util.files import files_in

_MEGABYTE = 1_000_000
_INDEX = re.compile(r"[^/]+/transcripts/[^/]+/files\.json")

log = logging.getLogger(__name__)


def check_contents(
    config: Config, database: Database, contents: Iterable[tuple[str, bytes]]
) -> None:
    """Raise `CheckFailed` if any of the (place, bytes) pairs holds a leak.

    `database` is the working one, which knows the secrets. The bytes may be gzipped or zipped.
    """
    refuse(LeakScanner(config, database).faults_in(contents), "nothing was written")


def check_draft(config: Config, database: Database, draft: Release) -> None:
    """Raise `CheckFailed` if freezing the draft would make a leak permanent."""
    scanner = LeakScanner(config, database, draft.board)
    files = [(f"{draft.name}/{path}", content) for path, content in draft.file_contents().items()]
    faults = scanner.faults_in([*files, *_excerpts(scanner.visibility, draft)])
    refuse([*faults, *_results_kept_back(scanner.visibility, draft)], "nothing was frozen")


def check_site(
    config: Config,
    database: Database,
    folder: Path,
    draft: Release | None,
    elsewhere: Collection[str] = (),
) -> None:
    """Raise `CheckFailed` if a built site has a leak or a broken link, or is over its limits.

    `elsewhere` names the releases that only the target holds.
    """
    if warning := tracked_closed_text(config, database):
        log.warning("%s", warning)
    scanner = LeakScanner(config, database, draft.board if draft else None)
    names = files_in(folder)
    files = [name for name in names if (folder / name).is_file()]
    faults = list(_results_kept_back(scanner.visibility, draft)) if draft else []
    # The pages show these examples too, but only here can a leak be traced to its transcript.
    for release in [*releases.frozen(database), *filter(None, [draft])]:
        faults += scanner.faults_in(_excerpts(scanner.visibility, release))
    faults += _leaks(scanner, folder, files, scratch_folder(config))
    unsound = [
        *_links_out(folder, names),
        *_missing_transcripts(folder, files),
        *_over_limits(config.publish, folder, files),
    ]
    faults += [fault._replace(place=scanner.redacted(fault.place)) for fault in unsound]
    for page, link in broken_links(folder, config.site.url, elsewhere):
        problem = GateProblem("link", f"a broken link to {scanner.redacted(link)}")
        faults.append(Fault(problem, scanner.redacted(page)))
    refuse(faults, "nothing was frozen or sent")


def _excerpts(visibility: Visibility, release: Release) -> Iterator[tuple[str, bytes]]:
    for name, found in shown_excerpts(release, visibility).items():
        yield f"the examples of {name} in {release.name}", found.model_dump_json().encode()


def _results_kept_back(visibility: Visibility, draft: Release) -> Iterator[Fault]:
    """Find a draft's results that are no longer public, for example after an undone run."""
    config, place = visibility.config, f"the results of {draft.name}"
    private = visibility.private_models.intersection(draft.board.models)
    yield from (Fault(private_leak(config, model), place) for model in sorted(private))
    shown = {run.row.id for run in on_board(visibility.runs, config) if visibility.shows(run)}
    for result in draft.results:
        if result.run not in shown and result.model not in private:
            what = f"{result.model} on {result.benchmark}, which has left the public board"
            yield Fault(GateProblem("left", what), place)


def _leaks(scanner: LeakScanner, folder: Path, files: Sequence[str], scratch: Path) -> list[Fault]:
    """Scan files for leaks, skipping those that have passed before with the same secrets."""
    cache = BuildCache.in_scratch(scratch, package_hash())
    known = cache.load("passed-gate", set[str]) or set()
    secrets, passed, faults = scanner.fingerprint, [], []
    for file in files:
        content = (folder / file).read_bytes()
        key = digest([secrets, file, sha256(content)])
        if key not in known and (found := scanner.faults(file, content)):
            faults += found
        else:
            passed.append(key)
    cache.save("passed-gate", passed)
    return faults


def _links_out(folder: Path, names: Sequence[str]) -> Iterator[Fault]:
    """Find symbolic links that lead out of the site."""
    # git would publish such a link's local path, and other targets the file that is there.
    for name in names:
        path = folder / name
        if path.is_symlink() and (
            path.readlink().is_absolute()
            or not Path(os.path.realpath(path)).is_relative_to(folder.resolve())
        ):
            yield Fault(GateProblem("path", "a symbolic link to a local path"), name)


def _missing_transcripts(folder: Path, files: Sequence[str]) -> Iterator[Fault]:
    there = set(files)
    for file in files:
        if _INDEX.fullmatch(file):
            named = re.findall(r'"([0-9a-f]{64})"', (folder / file).read_text("utf-8", "replace"))
            if any(transcript_path(name) not in there for name in named):
                yield Fault(
                    GateProblem("missing", "an index of transcript files that are missing"), file
                )


def _over_limits(limits: PublishSettings, folder: Path, files: Sequence[str]) -> Iterator[Fault]:
    sizes = {file: (folder / file).stat().st_size / _MEGABYTE for file in files}
    if (total := sum(sizes.values())) > limits.max_megabytes:
        what = f"more than `max_megabytes` = {limits.max_megabytes:g}"
        yield Fault(GateProblem("limit", what), f"the site has {total:,.1f} MB")
    if len(files) > limits.max_files:
        what = f"more than `max_files` = {limits.max_files}"
        yield Fault(GateProblem("limit", what), f"the site has {len(files):,} files")
    for file, size in sizes.items():
        if size > limits.max_file_megabytes:
            what = f"more than `max_file_megabytes` = {limits.max_file_megabytes:g}"
            yield Fault(GateProblem("limit", what), f"{file} has {size:,.1f} MB")
