"""The files above the releases, and those of retracted releases, against what a build writes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from jinja2 import TemplateError

from evalsite.board.types import Board
from evalsite.hashing import digest
from evalsite.render.bulletins import Bulletin
from evalsite.render.contents import CONTENTS, SiteContents
from evalsite.render.frame import releases_page
from evalsite.render.page_inputs import PAGE_INPUTS, PageInputs
from evalsite.render.retraction import retracted_files
from evalsite.render.top_files import top_files
from evalsite.settings import SiteSettings
from evalsite.text import counted
from evalsite.verify.data import MISFITS
from evalsite.verify.hashes import ListedRelease
from evalsite.verify.release import other_renderer
from evalsite.verify.report import Report
from evalsite.verify.source import Source

_STYLES_FROM = re.compile(r'href="\./([^/"]+)/assets/')


class TopFiles:
    """They were made with the settings of the release whose styles they load."""

    def __init__(self, top: Source, releases: Mapping[str, Source]) -> None:
        self._top = top
        self._releases = releases

    def check(
        self, contents: SiteContents, releases: Sequence[ListedRelease], report: Report
    ) -> None:
        if not (settings := self._settings(report)):
            return
        report.compare(CONTENTS, self._top.read(CONTENTS) or b"", contents.as_bytes())
        bulletins = [each.contents.bulletin for each in releases if each.contents.bulletin]
        is_preview = any(each.contents.is_preview for each in releases)
        try:
            made = top_files(bulletins, settings, self._styled_as or "", is_preview)
        except (*MISFITS, TemplateError) as error:
            report.fault(CONTENTS, f"no list of releases can be made from it: {error!r}")
            return
        transcripts = [path for each in releases for path in each.contents.transcripts]
        report.compare_lists(contents.files, [*made, *transcripts])
        _compare(self._top, made, report)

    def check_retracted(self, release: ListedRelease, bulletin: Bulletin) -> None:
        report = release.report
        if not (settings := self._settings(report)):
            return
        try:
            made = retracted_files(bulletin, settings, release.contents.is_preview)
        except (*MISFITS, TemplateError) as error:
            report.fault(CONTENTS, f"no notice can be made from it: {error!r}")
            return
        report.compare_lists([*release.contents.files, CONTENTS], made)
        _compare(release.source, made, report)
        report.notes.append("It is retracted, and holds only the notice.")

    @cached_property
    def _inputs(self) -> dict[str, PageInputs]:
        """By release, oldest first."""
        return {
            name: inputs
            for name, source in self._releases.items()
            if (inputs := Report(name).parsed(PAGE_INPUTS, source.read(PAGE_INPUTS), PageInputs))
        }

    @cached_property
    def _styled_as(self) -> str | None:
        """The newest, unless that was kept from another database."""
        page = self._top.read(releases_page("")) or b""
        found = _STYLES_FROM.search(page.decode(errors="replace"))
        if found and found[1] in self._inputs:
            return found[1]
        return next(reversed(self._inputs), None)

    def _settings(self, report: Report) -> SiteSettings | None:
        if not self._styled_as:
            report.unchecked.append(
                "No release has the site's settings, so only hashes were checked."
            )
            return None
        inputs = self._inputs[self._styled_as]
        if remedy := other_renderer(inputs):
            report.unchecked.append(
                f"Another renderer made these files, so only their hashes were checked. {remedy}"
            )
            return None
        # The feed has the titles of benchmarks that only older releases have.
        translations: dict[str, dict[str, str]] = {}
        try:
            for each in [*self._inputs.values(), inputs]:
                for language, texts in each.site.get("translations", {}).items():
                    translations.setdefault(language, {}).update(texts)
            return inputs.model_copy(
                update={"site": inputs.site | {"translations": translations}}
            ).settings()
        except (*MISFITS, AttributeError) as error:
            report.fault(f"{self._styled_as}/{PAGE_INPUTS}", f"has no usable settings: {error!r}")
            return None


def check_takedowns(
    contents: SiteContents, boards: Mapping[str, Board | None], report: Report
) -> None:
    """Each is of a name that a release has. `boards` lacks the retracted ones."""
    known = {digest(name) for board in boards.values() if board for name in _names(board)}
    unknown = [each for each in contents.takedowns if each.subject not in known]
    if all(map(boards.get, contents.renditions)):
        for each in unknown:
            report.fault(f"{CONTENTS}, takedowns", f"{each.subject} is of nothing on the site")
    elif unknown:
        report.notes.append(
            f"{CONTENTS} has {counted(len(unknown), 'takedown')} of names that only a retracted "
            "release can have had."
        )


def _names(board: Board) -> Iterator[str]:
    for id, model in board.models.items():
        yield from (id, *model.formerly)
    for table in board.benchmarks:
        yield from filter(None, (table.name, table.judge))
    for reported in board.reported:
        yield from (reported.benchmark, *(result.model for result in reported.results))


def _compare(source: Source, made: Mapping[str, bytes], report: Report) -> None:
    report.checked["generated file"] += len(made)
    for path, content in source.read_each(made):
        report.compare(path, content or b"", made[path])
