"""The data of every page's header and footer. It is escaped here, since MkDocs escapes nothing."""

from collections.abc import Mapping
from html import escape
from typing import Any
from urllib.parse import quote

from evalsite.config.schema import SiteSettings
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import Outline
from evalsite.site.text import one_line
from evalsite.util.colours import accent_variables

_MOST_TABS = 11  # as many as fit a desktop's one line; the rest are in its menu
_LAST_TABS = ("methodology/", "changes/", "reported/", "report/")


def branding(settings: SiteSettings) -> dict[str, str]:
    """The logo's address within a release, and the CSS of the maintainer's colours."""
    accent, header = settings.colours.accent, settings.colours.header
    variables = accent_variables(accent) if accent else {}
    rules = [f"--{name}:light-dark({light},{dark})" for name, (light, dark) in variables.items()]
    rules += [f"--band:{header}"] if header else []
    return {
        "logo": quote(f"pages/{settings.logo}") if settings.logo else "assets/icon.svg",
        "colours": f":root{{{';'.join(rules)}}}" if rules else "",
    }


def releases_page(folder: str) -> str:
    """The address, from the site's top, of the list of releases for a language's folder."""
    return f"latest/{folder}versions.html" if folder else "versions.html"


def language_frame(
    outline: Outline, settings: SiteSettings, tabs: Mapping[str, str], own_tabs: Mapping[str, str]
) -> dict[str, Any]:
    """The header's and footer's data in one language. `tabs` and `own_tabs` map path to title."""
    words, release = outline.words, outline.release
    folder = settings.folder(words.language)
    paths = [path for path in tabs if path not in _LAST_TABS]
    paths += [*(path for path in _LAST_TABS if path in tabs), *own_tabs]
    titles = {**tabs, **own_tabs}
    links = [{"path": quote(path), "title": escaped(titles[path])} for path in paths]
    notices = NoticeMarks(outline)
    return {
        "language": words.language,
        "folder": folder,
        "releases_page": releases_page(folder),
        "title": escaped(words.translate(settings.title)),
        "description": escaped(words.translate(settings.description or settings.title)),
        "tabs": links[:_MOST_TABS],
        "more": links[_MOST_TABS:],
        "notices_title": escaped(words("notice.title", count=len(notices.all))),
        "notices": [
            {key: text and escaped(text) for key, text in notices.texts_of(notice).items()}
            # The first shows without a click, so errata lead and removals come last.
            for notice in sorted(notices.all, key=lambda n: (n.remove_transcripts, n.withdrawn))
        ],
        "words": {
            key: escaped(words(f"frame.{key}", name=release.name, date=release.board.date))
            for key in words.section("frame")
        },
    }


def escaped(text: str) -> str:
    return escape(one_line(text)) or "&nbsp;"
