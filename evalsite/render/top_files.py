"""The files above the renditions: the ways to the newest, the list of releases, and the feed."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from evalsite.render.bulletins import Bulletin
from evalsite.render.feed import FEED, feed
from evalsite.render.frame import branding, releases_page
from evalsite.render.page_inputs import PAGE_INPUTS, top_inputs
from evalsite.render.templating import Templates
from evalsite.render.words import Words, wordings
from evalsite.settings import SiteSettings

VERSIONS = "versions.json"
_THEME = Path(__file__).parent / "theme"
_SHEETS = ("assets/frame.css", "assets/board.css")


def top_files(
    bulletins: Sequence[Bulletin], settings: SiteSettings, styled_as: str, is_preview: bool = False
) -> dict[str, bytes]:
    """`bulletins` are oldest first. Styles and logo come from the rendition `styled_as`.

    A retracted release is in the list of releases and in the feed, but not in the selector.
    """
    standing = [each for each in bulletins if not each.retraction]
    is_styled = styled_as in (each.name for each in standing)
    versions = [
        {"version": each.name, "title": each.name, "aliases": [] if place else ["latest"]}
        for place, each in enumerate(reversed(standing))
    ]
    languages = wordings(settings)
    files = {
        ".nojekyll": b"",
        PAGE_INPUTS: top_inputs(bulletins, settings, styled_as).as_bytes(),
        VERSIONS: json.dumps(versions, indent=1).encode() + b"\n",
        "older.css": _older(standing[:-1]),
        FEED: feed(bulletins, settings, languages[0]),
    }
    for words in languages:
        folder = settings.folder(words.language)
        templates = plain_templates(words, settings, is_preview)
        pages = {releases_page(folder): "versions", f"latest/{folder}index.html": "redirect"}
        if not folder:
            pages["index.html"] = "redirect"
        for path, template in pages.items():
            top = "../" * path.count("/") or "./"
            files[path] = templates.render(
                template,
                releases=bulletins[::-1],
                latest=(standing or bulletins)[-1],
                top=top,
                files=f"{top}{styled_as}/" if is_styled else None,
            ).encode()
    return files


def plain_templates(words: Words, settings: SiteSettings, is_preview: bool) -> Templates:
    """The templates of the pages that lie outside the renditions, and so lack their frame."""
    return Templates(
        words,
        site=settings,
        is_preview=is_preview,
        sheets={sheet: Markup((_THEME / sheet).read_text(encoding="utf-8")) for sheet in _SHEETS},
        releases_page=releases_page,
        **branding(settings),
    )


def _older(bulletins: Sequence[Bulletin]) -> bytes:
    """Shows their notice that there is a newer release, so their pages need not change."""
    names = (re.sub(r"[^\w.-]", "", each.name) for each in bulletins)
    return "".join(f'.older[data-rendition="{n}"] {{ display: block; }}\n' for n in names).encode()
