"""The site's `404.html`, and the reasons that it gives for a release's missing pages."""

from collections.abc import Iterator, Sequence

from evalsite.board.rendition import Rendition
from evalsite.board.types import BenchmarkTable
from evalsite.hashing import sha256
from evalsite.render.bulletins import Bulletin
from evalsite.render.notices import NoticeMarks
from evalsite.render.outline import Outline
from evalsite.render.plain_pages import inline, plain_templates
from evalsite.render.words import wordings
from evalsite.settings import SiteSettings
from evalsite.text import as_json, slug

NOT_FOUND = "404.html"
REMOVED_PAGES = "removed-pages.json"
_SIGNATURE = b"\n<!-- Written by evalsite: "


def not_found_page(
    bulletins: Sequence[Bulletin], settings: SiteSettings, is_preview: bool
) -> bytes:
    """It names only releases. Its script reads all else from their files."""
    languages = wordings(settings)
    page = plain_templates(languages[0], settings, is_preview).render(
        "not_found",
        languages=languages,
        releases=[
            {"name": each.name, "folders": each.folders, "isRetracted": bool(each.retraction)}
            for each in reversed(bulletins)
        ],
        inline=inline,
    )
    return _signed(page.encode())


def is_own_page(content: bytes | None) -> bool:
    """Whether a 404.html is the maintainer's: any but one that a build wrote and no one edited."""
    return content is not None and content != _signed(content.rpartition(_SIGNATURE)[0])


def _signed(page: bytes) -> bytes:
    return page + _SIGNATURE + f"{sha256(page)} -->\n".encode()


def removed_pages(rendition: Rendition, settings: SiteSettings) -> dict[str, bytes]:
    """In each language's folder, the reasons for the pages of transcripts that are gone."""
    files = {}
    for words in wordings(settings):
        outline = Outline(rendition, words)
        tables = outline.rendition.board.benchmarks
        if reasons := dict(pair for table in tables for pair in _reasons(outline, table)):
            files[settings.folder(words.language) + REMOVED_PAGES] = as_json(reasons)
    return files


def _reasons(outline: Outline, table: BenchmarkTable) -> Iterator[tuple[str, list[str]]]:
    name, words, notices = table.name, outline.words, NoticeMarks(outline)
    reasons = [notices.worded(notice)["text"] for notice in notices.removals(table)]
    if name in outline.rendition.shed:
        reasons.append(words("shed.examples" if outline.examples_page(name) else "shed.none"))
    if reasons and not outline.examples_page(name):
        yield f"transcripts/{slug(name)}/", reasons
    if reasons and not outline.browser_page(name):
        yield f"transcripts/{slug(name)}/all/", reasons
