"""A short summary of a release, for the list of releases, the feed and the redirects."""

import datetime
from collections.abc import Container, Iterable, Sequence

from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import Frozen
from evalsite.config.schema import SiteSettings
from evalsite.site.i18n.words import Words
from evalsite.site.pages.changes import ChangesPage
from evalsite.site.pages.outline import Outline


class Retraction(Frozen):
    """The notice that retracts a release."""

    texts: dict[str, str]  # by language
    date: datetime.date | None = None

    def text(self, language: str) -> str:
        return self.texts.get(language) or next(iter(self.texts.values()), "")


class ReleaseSummary(Frozen):
    """A release's name, date, size, leaders and changes, as stored in its contents.json."""

    name: str
    date: str
    manifest: str  # the SHA-256 of its manifest.json
    folders: dict[str, str]  # by language
    models: int
    benchmarks: int
    table: str  # the title of its leading table
    leaders: list[str]  # the models that may be first there
    models_came: list[str] = []
    models_went: list[str] = []
    benchmarks_came: list[str] = []  # titles
    benchmarks_went: list[str] = []
    names: dict[str, str] = {}  # display names of those models, where they differ from the ids
    retraction: Retraction | None = None  # if set, the fields about its content are empty

    @property
    def named_models(self) -> set[str]:
        return {*self.leaders, *self.models_came, *self.models_went}

    def page(self, language: str) -> str:
        """The address of the release's overview in `language`, or else in its first language."""
        return f"{self.name}/{self.folders.get(language, '')}"


def newest_shown(summaries: Sequence[ReleaseSummary]) -> ReleaseSummary | None:
    """The last of a built site's releases that is not retracted, which `latest/` leads to."""
    return next((each for each in reversed(summaries) if not each.retraction), None)


def summarize(
    release: ReleaseView, settings: SiteSettings, unnamed: Container[str]
) -> ReleaseSummary:
    """Summarise a release, without naming the models in `unnamed`."""

    def named(models: Iterable[str]) -> list[str]:
        return [model for model in models if model not in unnamed]

    outline, changes = Outline(release, Words()), release.changes
    lead, names = outline.lead, ChangesPage(outline, changes).names if changes else outline.names
    leaders = named(lead.contenders)
    came, went = map(named, (changes.models_came, changes.models_went) if changes else ([], []))
    return ReleaseSummary(
        name=release.name,
        date=release.board.date,
        manifest=release.manifest,
        folders={language: settings.folder(language) for language in settings.languages},
        models=len(release.board.models),
        benchmarks=len(release.board.benchmarks),
        table=lead.table.title,
        leaders=leaders,
        models_came=came,
        models_went=went,
        names={id: names[id] for id in (*leaders, *came, *went) if names[id] != id},
        benchmarks_came=list(changes.benchmarks_came.values()) if changes else [],
        benchmarks_went=list(changes.benchmarks_went.values()) if changes else [],
    )
