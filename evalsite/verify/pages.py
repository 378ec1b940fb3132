"""Checking a release's pages, styles and scripts, by rendering them again and comparing bytes.

That needs the renderer that wrote them, so pages from another version of evalsite get only the
check in `tables`, which also names the wrong number in a page whose bytes differ.
"""

import re
from pathlib import Path

from jinja2 import TemplateError

from evalsite.board.releases.built_ins import built_in_fields
from evalsite.board.releases.releases import MANIFEST
from evalsite.board.releases.view import ReleaseView
from evalsite.config.schema import SiteSettings
from evalsite.core.hashing import sha256
from evalsite.errors import EvalsiteError
from evalsite.site.addresses import PAGE_FILE
from evalsite.site.build.contents import CONTENTS
from evalsite.site.build.page_inputs import PAGE_INPUTS, Inputs, PageInputs, page_inputs
from evalsite.site.build.release_builder import RenderJob
from evalsite.site.cache import BuildCache, library_versions, renderer_hash
from evalsite.site.charts.charts import Charts
from evalsite.site.pages.own_pages import OWN_FOLDER, OwnFiles
from evalsite.site.root.release_summary import summarize
from evalsite.util.text import short_list
from evalsite.verify.data import BAD_DATA_ERRORS, CheckedData
from evalsite.verify.hashes import FILES_NAMED, ListedRelease
from evalsite.verify.report import Report
from evalsite.verify.tables import check_tables, required_pages

_OWN_TEXT = "<h1>own text</h1>"  # stands for an own page's Markdown, which is not published
_LINK_TO_FIRST_HEADING = re.compile(rb'(?<=<div data-md-component="skip">).*?(?=</div>)', re.DOTALL)


def check_pages(
    release: ListedRelease, data: CheckedData, inputs: PageInputs, scratch: Path, all_public: bool
) -> None:
    """Check a release's pages: byte for byte if their renderer is installed, else only the tables.

    With `all_public` (no model is private), a summary that omits a top model is an error.
    """
    board, report = data.recomputed.board, release.report
    if remedy := other_renderer(inputs):
        report.unchecked.append(
            f"Another renderer made its pages, so only their tables were compared. {remedy}"
        )
        paths = [*required_pages(board, inputs.languages), *release.contents.files]
    else:
        paths = _render_and_compare(release, data, inputs, scratch, all_public)
    check_tables(release.source, board, inputs.languages, paths, report)


def other_renderer(inputs: Inputs) -> str | None:
    """Advice on installing the renderer that wrote these pages, or None if it is installed."""
    if inputs.renderer == renderer_hash():
        return None
    ours = library_versions()
    # Only names that we know, since the reader may paste this.
    pins = [
        f"{name}=={version}"
        for name, version in inputs.versions.items()
        if name in ours and version != ours[name]
    ]
    if pins:
        return f"To compare the rest, install {' '.join(pins)}."
    return (
        f"It claims the versions that you have, so this or the site's evalsite {ours['evalsite']} "
        "differs from the released one, or the claim is false."
    )


def _render_and_compare(
    release: ListedRelease, data: CheckedData, inputs: PageInputs, scratch: Path, all_public: bool
) -> list[str]:
    """Render the release again and report every difference. Returns the files that differ."""
    charts, project = Charts(BuildCache.in_scratch(scratch, inputs.renderer)), scratch / "project"
    source, report, listed = release.source, release.report, release.contents.files
    try:
        settings = inputs.settings()
        job = _job(release, data, inputs, settings)
        own_pages = [
            (settings.folder(language), page)
            for language in settings.languages
            for page in inputs.own_pages.by_language.get(language, [])
        ]
        blank = OwnFiles({folder + page.source: _OWN_TEXT for folder, page in own_pages}, {})
        made = job.render(blank, charts, project)
    except (*BAD_DATA_ERRORS, EvalsiteError, OSError, TemplateError) as error:
        report.fault(PAGE_INPUTS, f"no pages can be rendered from it: {error!r}")
        return []
    _check_leaders(job, settings, report, all_public)

    framed = {f"{folder}{page.path}{PAGE_FILE}" for folder, page in own_pages}
    own_folders = tuple(settings.folder(language) + OWN_FOLDER for language in settings.languages)
    own = {path for path in listed if path.startswith(own_folders)}
    report.compare_lists(listed.keys() - (own - made.files.keys()), made.files)
    # The data files have been compared by value.
    generated = [path for path in made.files if path not in data.files]
    report.checked["generated file"] += len(set(generated) - framed)
    suspect = [p for p in generated if p in release.damaged or listed.get(p) != made.files[p]]
    wrong = []
    for path, content in report.present(source.read_each(suspect)):
        again = (project / "site" / path).read_bytes()
        if path in framed:
            _compare_frame(path, content, again, report)
        elif not report.compare(path, content, again):
            wrong.append(path)

    if not report.differences:  # any other would show here again
        files = made.files | {path: listed[path] for path in own}
        record = made.model_copy(update={"files": dict(sorted(files.items()))})
        report.compare(CONTENTS, release.record, record.as_bytes())
    if own:
        report.notes.append(
            "Of the maintainers' own text and files, only the hashes were checked: "
            f"{short_list(sorted(own), FILES_NAMED)}."
        )
    return wrong


def _job(
    release: ListedRelease, data: CheckedData, inputs: PageInputs, settings: SiteSettings
) -> RenderJob:
    # These come from the installed benchmarks, so the site's own copy is not trusted.
    shown = inputs.view | built_in_fields(data.published)
    view = ReleaseView(
        **shown,
        name=release.report.release,
        # Where they differ only by noise, the published one rounds as its pages did.
        board=data.published if data.agrees else data.recomputed.board,
        files=data.files,
        manifest=sha256(data.files[MANIFEST]),
    )
    # A release's summary leaves out the models that have become private since.
    claimed, whole = release.contents.summary, summarize(view, settings, ())
    unnamed = whole.named_models - claimed.named_models if claimed else set()
    return RenderJob(
        view,
        page_inputs(view, settings, inputs.own_pages, inputs.manifests),
        summarize(view, settings, unnamed),
        release.contents.is_preview,
    )


def _check_leaders(
    job: RenderJob, settings: SiteSettings, report: Report, all_public: bool
) -> None:
    """Check the top models named in a release's summary. Only a private one may be missing."""
    shown, leaders = (job.summary.leaders, summarize(job.release, settings, ()).leaders)
    if shown != leaders:
        if all_public:
            report.differs(f"{CONTENTS}, bulletin, leaders", shown, leaders)
        else:
            report.notes.append("The feed leaves out one of its leaders, as for a private model.")


def _compare_frame(path: str, content: bytes, again: bytes, report: Report) -> None:
    """Compare a custom page with its rendering `again`, but not its body, whose source we lack."""
    content, again = (_LINK_TO_FIRST_HEADING.sub(b"", each, 1) for each in (content, again))
    before, _, after = again.rpartition(_OWN_TEXT.encode())
    before, after = before.rstrip(), after.lstrip()
    if report.compare(path, content[: len(before)], before):
        report.compare(path, content[len(before) :][-len(after) :], after)
