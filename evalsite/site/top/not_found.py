"""The site's `404.html`, and how it is told from a maintainer's own."""

from collections.abc import Sequence

from evalsite.config.schema import SiteSettings
from evalsite.core.hashing import sha256
from evalsite.site.i18n.words import wordings
from evalsite.site.top.plain_pages import inline, plain_templates
from evalsite.site.top.release_summary import ReleaseSummary

NOT_FOUND = "404.html"
_SIGNATURE = b"\n<!-- Written by evalsite: "


def not_found_page(
    summaries: Sequence[ReleaseSummary], settings: SiteSettings, is_preview: bool
) -> bytes:
    """It names only releases. Its script reads all else from their files."""
    languages = wordings(settings)
    page = plain_templates(languages[0], settings, is_preview).render(
        "top/not_found",
        languages=languages,
        releases=[
            {"name": each.name, "folders": each.folders, "isRetracted": bool(each.retraction)}
            for each in reversed(summaries)
        ],
        inline=inline,
    )
    return _signed(page.encode())


def is_own_page(content: bytes | None) -> bool:
    """Whether a 404.html is the maintainer's: any but one that a build wrote and no one edited."""
    return content is not None and content != _signed(content.rpartition(_SIGNATURE)[0])


def _signed(page: bytes) -> bytes:
    return page + _SIGNATURE + f"{sha256(page)} -->\n".encode()
