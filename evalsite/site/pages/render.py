"""Rendering the generated pages of a release, in one language."""

from dataclasses import dataclass
from functools import partial

from evalsite.config.schema import SiteSettings
from evalsite.site.charts.charts import Charts
from evalsite.site.pages.changes import ChangesPage
from evalsite.site.pages.comparison import comparison_files, comparison_index
from evalsite.site.pages.methodology import quoted_files
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import Outline
from evalsite.site.pages.profiles import Profiles
from evalsite.site.pages.reported import ReportedView
from evalsite.site.pages.sweeps import curves
from evalsite.site.recipes.entries import offered_files
from evalsite.site.tables.basis import ScoreBasis, frequent_faults
from evalsite.site.tables.columns import is_too_wide_to_print
from evalsite.site.tables.verdicts import LeadVerdict, findings
from evalsite.site.tables.views import TableViews
from evalsite.site.templating import Templates
from evalsite.site.transcripts.long_texts import example_files
from evalsite.site.transcripts.pages import TranscriptPages, browser_indexes
from evalsite.util.text import as_json


@dataclass(frozen=True)
class RenderedPage:
    path: str  # a folder, such as "methodology/", or "" for the overview
    title: str
    html: str
    under: str | None = None  # the path of its tab, if it is no tab itself


def generated_pages(outline: Outline, settings: SiteSettings, charts: Charts) -> list[RenderedPage]:
    words = outline.words
    profiles = Profiles(outline)
    changes = outline.release.changes
    transcripts = TranscriptPages(outline, settings)
    templates = Templates(
        words,
        site=settings,
        release=outline.release,
        board=outline.release.board,
        outline=outline,
        charts=charts,
        profiles=profiles,
        notices=NoticeMarks(outline),
        since=changes and ChangesPage(outline, changes),
        transcripts=transcripts,
        views_of=partial(TableViews, outline),
        findings=partial(findings, outline),
        verdict_on=partial(LeadVerdict, outline),
        basis_of=partial(ScoreBasis, outline),
        frequent_faults=partial(frequent_faults, outline),
        is_too_wide_to_print=is_too_wide_to_print,
    )

    pages = []

    def add(
        template: str, path: str, title: str, under: str | None = None, **values: object
    ) -> None:
        # Relative paths to this language's overview, the release's folder and the site's top.
        root = "../" * path.count("/")
        files = root + "../" * settings.folder(words.language).count("/")
        ways = {"root": root, "files": files, "top": f"{files}../"}
        html = templates.render(template, title=title, **ways, **values)
        pages.append(RenderedPage(path, title, html, under))

    add("leaderboard/overview", "", words("navigation.overview"))
    if outline.release.sweeps:
        add("leaderboard/sweeps", "sweeps/", words("sweeps.title"), curves=partial(curves, outline))
    for section in outline.sections:
        add("leaderboard/dimension", section.page, section.title, section=section)
    if profiles.models:
        add("models/models", "models/", words("profile.title"))
        for model in profiles.models:
            title = outline.name(model.id)
            add("models/model", outline.model_page(model.id), title, "models/", model=model)
        index = comparison_index(outline, profiles)
        add("models/compare", "compare/", words("compare.title"), index=index)
    if outline.benchmarks:
        add("transcripts/examples_index", "transcripts/", words("examples.title"))
    for each in outline.benchmarks:
        examples = transcripts.examples_address(each.table.name)
        browser = outline.grades_page(each.table.name)
        for kind, path in (("examples", examples), ("browser", browser)):
            if path:
                title = words(f"{kind}.of", title=each.title)
                add(f"transcripts/{kind}", path, title, "transcripts/", ranking=each)
    if outline.release.board.reported:
        views = [ReportedView(outline, table) for table in outline.release.board.reported]
        add("leaderboard/reported", "reported/", words("navigation.reported"), views=views)
    add("methodology/methodology", "methodology/", words("navigation.methodology"))
    if changes:
        add("leaderboard/changes", "changes/", words("changes.tab"))
    add("leaderboard/report", "report/", words("report.tab"))
    return pages


def generated_files(outline: Outline) -> dict[str, bytes]:
    """The files that a release's pages load or link to, besides its data files, by path."""
    models = [
        {"id": id, "formerly": model.formerly, "page": outline.model_page(id)}
        for id, model in outline.release.board.models.items()
    ]
    return {
        **browser_indexes(outline),
        **example_files(outline.release.examples),
        **comparison_files(outline),
        **offered_files(outline.release),
        **quoted_files(outline.release),
        **NoticeMarks(outline).files(),
        "model-ids.json": as_json(models),  # by which the release selector follows a rename
    }
