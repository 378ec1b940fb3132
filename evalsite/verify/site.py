"""Verifying a whole site: first all its hashes, then everything that can be recomputed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalsite.board.releases.view import ReleaseManifest
from evalsite.errors import EvalsiteError, suggest
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.top.top_files import VERSIONS
from evalsite.verify.hashes import (
    ListedRelease,
    check_hashes,
    check_unlisted,
    listed_release,
    site_contents,
)
from evalsite.verify.report import TOP, Report
from evalsite.verify.source import Folder, SiteSource

# With these, a folder is a site's top even if its contents.json is damaged or gone.
_SIGNS_OF_A_TOP = (VERSIONS, "older.css")


@dataclass(frozen=True)
class _Place:
    top: SiteSource | None  # None for a release's folder that stands alone
    release: str | None = None  # the one whose folder was given


def verify(
    source: SiteSource, release: str | None, scratch: Path, *, transcripts: bool
) -> Iterator[Report]:
    """Yield a report for each release, oldest first, and then one for the site's top.

    A whole site with a damaged file fails at once. A single `release` is rendered again in any
    case.
    """
    place, top_report = _find(source), Report(TOP)
    contents, sources = None, {place.release or "": source}
    if place.top:
        if not (contents := site_contents(place.top, top_report)):
            yield top_report
            return
        sources = {name: place.top.within(name) for name in contents.releases}
    if (only := release or place.release) is not None and only not in sources:
        raise EvalsiteError(f"the site has no release {only!r}. {suggest(only, sources)}")

    reports = {name: Report(name) for name in ([only] if only else sources)}
    listed_hashes = contents.releases if contents else {}
    found = [
        listed_release(sources[name], listed_hashes.get(name), reports[name]) for name in reports
    ]
    listed = [each for each in found if each]
    if place.top and contents:
        _check_top_hashes(
            place.top, contents, listed, top_report, whole=not only, transcripts=transcripts
        )
    is_damaged = top_report.differences or None in found or any(each.damaged for each in listed)
    if is_damaged and not only:
        yield from _damage(listed, reports, top_report)
        return

    # These take longer to import than a small site's hashes take to check.
    from evalsite.verify.release import ReleaseChecker
    from evalsite.verify.top import check_retracted, check_takedowns, check_top

    releases = ReleaseChecker(place.top, contents, sources, scratch, transcripts=transcripts)
    for report, one in zip(reports.values(), found, strict=True):
        if one and (summary := one.contents.summary) and summary.retraction:
            check_retracted(place.top, one, summary)
        elif one:
            releases.check(one)
        yield report
    if place.top and contents and not only:
        check_top(place.top, contents, listed, top_report)
        check_takedowns(contents, releases.boards, top_report)
    elif place.top:
        top_report.notes.append("The list of releases, the feed and the redirects were skipped.")
    if place.top:
        yield top_report


def _check_top_hashes(
    top: SiteSource,
    contents: SiteContents,
    listed: Sequence[ListedRelease],
    report: Report,
    *,
    whole: bool,
    transcripts: bool,
) -> None:
    """Check the hashes of the top files if `whole`, and of the releases' `transcripts` if asked."""
    used = {path for each in listed for path in each.contents.transcripts}
    hashes = {p: sha for p, sha in contents.files.items() if (transcripts if p in used else whole)}
    check_hashes(top, hashes, report)
    if whole:
        check_unlisted(top, contents, report)


def _damage(
    listed: Sequence[ListedRelease], reports: Mapping[str, Report], top_report: Report
) -> Iterator[Report]:
    for release in listed:
        if any(path.startswith("data/") or path.endswith(".html") for path in release.damaged):
            from evalsite.verify.release import explain_damage

            explain_damage(release)
    top_report.notes.append(
        "Files are damaged, so nothing was rendered again. --release NAME does so for one release."
    )
    yield from (report for report in reports.values() if report.differences)
    yield top_report


def _find(source: SiteSource) -> _Place:
    if _is_top(source):
        return _Place(source)
    if name := _release_name(source):
        top = source.parent()
        contents = SiteContents.parse(top.read(CONTENTS))
        is_within = contents and name in contents.releases and top.within(name) == source
        return _Place(top if is_within else None, name)
    if isinstance(source, Folder):
        built = Folder((source.path / "site/public").resolve())
        if _is_top(built):
            return _Place(built)
    raise EvalsiteError(
        f"this is no evalsite site: it has neither a site's {CONTENTS} nor a release's. "
        "Give the site's top, or the folder of one release."
    )


def _is_top(source: SiteSource) -> bool:
    if SiteContents.parse(source.read(CONTENTS)):
        return True
    return all(content is not None for _, content in source.read_each(_SIGNS_OF_A_TOP))


def _release_name(source: SiteSource) -> str | None:
    from evalsite.board.releases.releases import MANIFEST

    if contents := ReleaseContents.parse(source.read(CONTENTS)):
        return contents.release
    manifest = Report("").parsed(MANIFEST, source.read(MANIFEST), ReleaseManifest)
    return manifest.release if manifest else None
