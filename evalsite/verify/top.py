"""Checking the site's top files and retracted releases against what a build would write."""

from collections.abc import Iterator, Mapping, Sequence

from jinja2 import TemplateError

from evalsite.board.types import Board
from evalsite.core.hashing import digest
from evalsite.site.build.contents import CONTENTS, SiteContents
from evalsite.site.build.page_inputs import PAGE_INPUTS, TopInputs
from evalsite.site.root.latest import NewestRelease
from evalsite.site.root.not_found import NOT_FOUND
from evalsite.site.root.release_summary import ReleaseSummary, newest_shown
from evalsite.site.root.retraction import retracted_files
from evalsite.site.root.top_files import top_files
from evalsite.util.text import counted
from evalsite.verify.data import BAD_DATA_ERRORS
from evalsite.verify.hashes import ListedRelease
from evalsite.verify.pages import other_renderer
from evalsite.verify.report import Report
from evalsite.verify.source import SiteSource


def check_top(
    top: SiteSource, contents: SiteContents, releases: Sequence[ListedRelease], report: Report
) -> None:
    if not (inputs := _inputs(top, report)):
        return
    report.compare(CONTENTS, top.read(CONTENTS) or b"", contents.as_bytes())
    summaries = [each.contents.summary for each in releases if each.contents.summary]
    is_preview = any(each.contents.is_preview for each in releases)
    newest = _newest(releases, newest_shown(summaries))
    try:
        settings, with_404 = inputs.settings(), NOT_FOUND in contents.files
        made = top_files(
            summaries, settings, inputs.styled_as, newest, inputs.private, with_404, is_preview
        )
    except (*BAD_DATA_ERRORS, AttributeError, TemplateError) as error:
        report.fault(PAGE_INPUTS, f"no list of releases can be made from it: {error!r}")
        return
    if inputs.private:
        report.notes.append("latest/ has no data, as the newest release holds something private.")
    transcripts = [path for each in releases for path in each.contents.transcripts]
    report.compare_lists(contents.files, [*made, *transcripts])
    _compare(top, made, report)


def _newest(
    releases: Sequence[ListedRelease], summary: ReleaseSummary | None
) -> NewestRelease | None:
    if not summary:
        return None
    found = next(each for each in releases if each.contents.summary is summary)
    return NewestRelease(
        found.contents, lambda paths: {p: text or b"" for p, text in found.source.read_each(paths)}
    )


def check_retracted(
    top: SiteSource | None, release: ListedRelease, summary: ReleaseSummary
) -> None:
    report = release.report
    if not (inputs := _inputs(top, report)):
        return
    try:
        made = retracted_files(summary, inputs.settings(), release.contents.is_preview)
    except (*BAD_DATA_ERRORS, TemplateError) as error:
        report.fault(CONTENTS, f"no notice can be made from it: {error!r}")
        return
    report.compare_lists([*release.contents.files, CONTENTS], made)
    _compare(release.source, made, report)
    report.notes.append("It is retracted, and holds only the notice.")


def check_takedowns(
    contents: SiteContents, boards: Mapping[str, Board | None], report: Report
) -> None:
    """Check that each takedown is of a model or benchmark in one of the site's releases."""
    known = {digest(name) for board in boards.values() if board for name in _names(board)}
    unknown = [each for each in contents.takedowns if each.subject not in known]
    if all(map(boards.get, contents.releases)):  # `boards` lacks the retracted ones
        for each in unknown:
            report.fault(f"{CONTENTS}, takedowns", f"{each.subject} is of nothing on the site")
    elif unknown:
        report.notes.append(
            f"{CONTENTS} has {counted(len(unknown), 'takedown')} of names that only a retracted "
            "release can have had."
        )


def _inputs(top: SiteSource | None, report: Report) -> TopInputs | None:
    if not top or (content := top.read(PAGE_INPUTS)) is None:
        cause = f"the site's top has no {PAGE_INPUTS}, as with an older evalsite"
        report.unchecked.append(f"Only hashes were checked: {cause}.")
        return None
    inputs = report.parsed(
        f"../{PAGE_INPUTS}" if report.release else PAGE_INPUTS, content, TopInputs
    )
    if inputs and (remedy := other_renderer(inputs)):
        report.unchecked.append(
            f"Another renderer made these files, so only their hashes were checked. {remedy}"
        )
        return None
    return inputs


def _names(board: Board) -> Iterator[str]:
    for id, model in board.models.items():
        yield from (id, *model.formerly)
    for table in board.benchmarks:
        yield from filter(None, (table.name, table.judge))
    for reported in board.reported:
        yield from (reported.benchmark, *(result.model for result in reported.results))


def _compare(source: SiteSource, made: Mapping[str, bytes], report: Report) -> None:
    report.checked["generated file"] += len(made)
    for path, content in source.read_each(made):
        report.compare(path, content or b"", made[path])
