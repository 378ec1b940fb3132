"""Verifying a whole site: first all its hashes, then everything that can be recomputed."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from evalsite.board.releases.view import ReleaseManifest
from evalsite.errors import EvalsiteError, suggest
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.root.top_files import VERSIONS
from evalsite.verify import hashes
from evalsite.verify.hashes import ListedRelease, listed_release
from evalsite.verify.report import TOP, Report
from evalsite.verify.source import Folder, SiteSource

# With these, a folder is a site's top even if its contents.json is damaged or gone.
_SIGNS_OF_A_TOP = (VERSIONS, "older.css")


def verify(
    source: SiteSource, release: str | None, scratch: Path, *, transcripts: bool
) -> Iterator[Report]:
    """Yield a report for each release (or only `release`), oldest first, then for the site's root.

    A wrong file hash ends the check before any rendering, unless only one release is checked.
    """
    top, given = _find(source)
    top_report = Report(TOP)
    contents, sources = None, {given or "": source}
    if top:
        if not (contents := hashes.site_contents(top, top_report)):
            yield top_report
            return
        sources = {name: top.within(name) for name in contents.releases}
    if (only := release or given) is not None and only not in sources:
        raise EvalsiteError(f"the site has no release {only!r}. {suggest(only, sources)}")

    reports = {name: Report(name) for name in ([only] if only else sources)}
    shas = contents.releases if contents else {}
    found = [listed_release(sources[name], shas.get(name), reports[name]) for name in reports]
    listed = [each for each in found if each]
    if top and contents:
        used = {path for each in listed for path in each.contents.transcripts}
        wanted = [path for path in contents.files if (transcripts if path in used else not only)]
        hashes.check_hashes(top, {path: contents.files[path] for path in wanted}, top_report)
        if not only:
            hashes.check_unlisted(top, contents, top_report)
    is_damaged = top_report.differences or None in found or any(each.damaged for each in listed)
    if is_damaged and not only:
        yield from _damage(listed, reports, top_report)
        return

    # These take longer to import than a small site's hashes take to check.
    from evalsite.verify.release import ReleaseChecker
    from evalsite.verify.top import check_retracted, check_takedowns, check_top

    releases = ReleaseChecker(top, contents, sources, scratch, with_transcripts=transcripts)
    for report, one in zip(reports.values(), found, strict=True):
        if one and (summary := one.contents.summary) and summary.retraction:
            check_retracted(top, one, summary)
        elif one:
            releases.check(one)
        yield report
    if top and contents and not only:
        check_top(top, contents, listed, top_report)
        check_takedowns(contents, releases.boards, top_report)
    elif top:
        top_report.notes.append("The list of releases, the feed and the redirects were skipped.")
    if top:
        yield top_report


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


def _find(source: SiteSource) -> tuple[SiteSource | None, str | None]:
    """Locate the site's root (None for a lone release), and name the release if `source` is one."""
    if _is_top(source):
        return source, None
    if name := _release_name(source):
        top = source.parent()
        contents = SiteContents.parse(top.read(CONTENTS))
        is_within = contents and name in contents.releases and top.within(name) == source
        return top if is_within else None, name
    if isinstance(source, Folder):
        built = Folder((source.path / "site/public").resolve())
        if _is_top(built):
            return built, None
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
