"""The folder of a retracted release, which holds only the maintainer's notice."""

from evalsite.config.schema import Notice, SiteSettings
from evalsite.core.hashing import digest
from evalsite.site.build.contents import CONTENTS, ReleaseContents
from evalsite.site.cache import file_hashes
from evalsite.site.i18n.words import wordings
from evalsite.site.pages.notices import NOTICES_FILE
from evalsite.site.root.plain_pages import plain_templates
from evalsite.site.root.release_summary import ReleaseSummary, Retraction
from evalsite.util.text import as_json


def retracted_summary(
    name: str, date: str, manifest: str, notice: Notice, settings: SiteSettings
) -> ReleaseSummary:
    """The summary of a retracted release. It keeps the manifest's hash, so the name stays taken."""
    return ReleaseSummary(
        name=name,
        date=date,
        manifest=manifest,
        folders={language: settings.folder(language) for language in settings.languages},
        models=0,
        benchmarks=0,
        table="",
        leaders=[],
        retraction=Retraction(
            texts={each.language: each.translate(notice.text) for each in wordings(settings)},
            date=notice.date,
        ),
    )


def retracted_files(
    summary: ReleaseSummary, settings: SiteSettings, is_preview: bool = False
) -> dict[str, bytes]:
    """All files of a retracted release's folder, by their paths in it, with its contents.json."""
    assert summary.retraction
    text, date = summary.retraction.text(settings.languages[0]), summary.retraction.date
    notice = Notice(text=text, date=date, release=summary.name, retracted=True)
    files = {NOTICES_FILE: as_json([notice.model_dump(mode="json", exclude={"release"})])}
    languages = plain_templates(settings, is_preview)
    for templates in languages:
        folder = settings.folder(templates.words.language)
        page = templates.render(
            "root/retracted",
            release=summary,
            top="../" * (1 + folder.count("/")),
            files=None,
            other_languages=[each.words for each in languages if each is not templates],
        )
        files[f"{folder}index.html"] = page.encode()
    listed = file_hashes(files)
    contents = ReleaseContents(
        release=summary.name,
        inputs=digest([listed, summary.model_dump(mode="json")]),
        is_preview=is_preview,
        summary=summary,
        files=listed,
    )
    return files | {CONTENTS: contents.as_bytes()}
