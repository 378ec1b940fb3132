"""Checking every file of a site against the hash in its `contents.json`, recomputing nothing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.transcripts.files import FOLDER, content_name, transcript_path
from evalsite.util.text import short_list
from evalsite.verify.report import Report
from evalsite.verify.source import Address, SiteSource, is_inside

_HIDDEN = ".nojekyll"  # empty, and many hosts serve no file whose name starts with a dot
_UNLISTED = f"is not listed in {CONTENTS}"
FILES_NAMED = 20  # in a note


@dataclass(frozen=True)
class ListedRelease:
    """A release whose files have been checked against the hashes in its contents.json."""

    source: SiteSource
    contents: ReleaseContents
    record: bytes  # its contents.json as published
    damaged: list[str]  # the files that are missing, or differ from their listed hash
    report: Report


def site_contents(top: SiteSource, report: Report) -> SiteContents | None:
    """The root contents.json, or None if unusable. No hash covers it, so its format is checked."""
    content = top.read(CONTENTS)
    contents = report.parsed(CONTENTS, content, SiteContents)
    if content and contents:
        again = json.dumps(json.loads(content), indent=1, ensure_ascii=False) + "\n"
        report.compare(CONTENTS, content, again.encode(errors="replace"), "as a build writes it")
        expected = contents.with_takedowns_hash().takedowns_hash
        report.expect(f"{CONTENTS}, takedowns_hash", contents.takedowns_hash, expected)
        if not contents.releases or not all(map(is_inside, contents.releases)):
            report.fault(CONTENTS, "does not list the folders of releases")
            return None
    return contents


def listed_release(
    source: SiteSource, listed_hash: str | None, report: Report
) -> ListedRelease | None:
    """Check a release's file hashes. Returns None if its contents.json is missing or invalid.

    `listed_hash` is the hash that the site's root gives for that contents.json, if known.
    """
    record = source.read(CONTENTS)
    if record is not None and listed_hash is not None:
        report.has_hash(CONTENTS, record, listed_hash, f"../{CONTENTS}")
    if not (contents := report.parsed(CONTENTS, record, ReleaseContents)) or record is None:
        return None
    if contents.release != report.release:
        report.fault(CONTENTS, f"is that of the release {contents.release!r}")
    damaged = check_hashes(source, contents.files, report)
    for path in source.listing():
        if path != CONTENTS and path not in contents.files:
            report.fault(path, _UNLISTED)
    return ListedRelease(source, contents, record, damaged, report)


def check_hashes(source: SiteSource, hashes: Mapping[str, str], report: Report) -> list[str]:
    """Report and return the files that are missing or do not have their listed hash."""
    damaged = [path for path in hashes if not is_inside(path)]
    for path in damaged:
        report.fault(CONTENTS, f"names the path {path!r}, which is not within the site")
    for path, content in source.read_each(filter(is_inside, hashes)):
        if content is None and path == _HIDDEN and isinstance(source, Address):
            content = b""
        if content is None:
            report.missing(path)
            damaged.append(path)
        elif isinstance(source, Address) and path == transcript_path(content_name(content)):
            report.checked["hash"] += 1  # the host has unpacked it
        elif not report.has_hash(path, content, hashes[path], CONTENTS):
            damaged.append(path)
    return damaged


def check_unlisted(top: SiteSource, contents: SiteContents, report: Report) -> None:
    """Report files that no contents.json lists. A maintainer's own, such as CNAME, get a note."""
    if isinstance(top, Address):
        report.notes.append("An address does not show whether it has files that no list names.")
    known = {CONTENTS, *contents.files, *contents.releases}
    additions = []
    for path in top.listing():
        folder = path.partition("/")[0]
        if path in known or folder in contents.releases:
            continue
        if folder == FOLDER:
            report.fault(path, _UNLISTED)
        else:
            additions.append(path)
    if additions:
        named = short_list(additions, FILES_NAMED)
        report.notes.append(f"No build wrote these, so they were not checked: {named}.")
