"""Templates for the pages outside the releases' folders, which MkDocs does not build."""

from pathlib import Path

from markupsafe import Markup

from evalsite.config.schema import SiteSettings
from evalsite.site.i18n.words import wordings
from evalsite.site.pages.frame import branding, releases_page
from evalsite.site.templating import Templates

_SHEETS = ("assets/frame.css", "assets/board.css")


def plain_templates(settings: SiteSettings, is_preview: bool) -> list[Templates]:
    """The templates in each of the site's languages, the first language first."""
    shared = {
        "site": settings,
        "is_preview": is_preview,
        "sheets": {sheet: inline(f"theme/{sheet}") for sheet in _SHEETS},
        "releases_page": releases_page,
        "inline": inline,
    }
    return [Templates(words, **shared, **branding(settings)) for words in wordings(settings)]


def inline(path: str) -> Markup:
    """Read a stylesheet or script, by its path in evalsite/site, to embed it in a page."""
    return Markup((Path(__file__).parents[1] / path).read_text(encoding="utf-8"))
