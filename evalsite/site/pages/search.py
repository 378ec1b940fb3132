"""Building a language's search index, which assets/search/main.js loads on demand."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalsite.site.pages.outline import Outline
from evalsite.site.text import one_line

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_SKIPPED = ("table", "svg", "script", "style", "nav", "pre")
_HEADINGS = ("h1", "h2", "h3")
_INLINE = ("a", "b", "code", "em", "i", "strong")


@dataclass(frozen=True)
class SearchEntry:
    kind: str  # a key of the wording's section `search_kind`
    title: str
    link: str  # from this language's overview
    text: str = ""


@dataclass
class TextSection:
    anchor: str = ""
    title: str = ""
    text: str = ""


def search_index(outline: Outline, pages: Sequence[SearchEntry]) -> bytes:
    kinds = outline.words.section("search_kind")
    rows = [
        [kinds[entry.kind], one_line(entry.title), entry.link, one_line(entry.text)]
        for entry in [*_board_entries(outline), *pages]
    ]
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":")).encode()


def _board_entries(outline: Outline) -> Iterator[SearchEntry]:
    """The search entries of models, benchmarks and categories."""
    # They include ids and English titles, since readers of either language know those.
    translate = outline.words.translate
    for name, model in outline.release.board.models.items():
        facts = name, *model.formerly, model.organization, model.version, model.region
        title = outline.name(name)
        yield SearchEntry("model", title, outline.model_page(name), _listed(*facts, without=title))
    for ranking in outline.benchmarks:
        table = ranking.benchmark
        names = _listed(table.title, table.name, without=ranking.title)
        yield SearchEntry("benchmark", ranking.title, ranking.link, names)
        for name in () if table.is_composite or len(table.categories) == 1 else table.categories:
            english = table.category_titles.get(name, name)
            title = translate(english)
            names = _listed(ranking.title, english, name, without=title)
            yield SearchEntry("category", title, ranking.link, names)


def _listed(*texts: str | None, without: str = "") -> str:
    distinct: dict[str, str] = {}
    for text in filter(None, texts):
        distinct.setdefault(text.lower(), text)
    return " · ".join(text for key, text in distinct.items() if key != without.lower())


def sections(page: str) -> list[TextSection]:
    """Split a page's prose, without tables, at its first heading and each heading with an id."""
    from lxml import etree, html

    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    tree = etree.fromstring(page.encode(errors="replace") + b"<p>", parser)  # never empty
    found, in_heading = [TextSection()], False
    for event, element in (walk := etree.iterwalk(tree, events=("start", "end"))):
        if event == "end":
            in_heading = in_heading and element.tag not in _HEADINGS
        elif _is_skipped(element):
            walk.skip_subtree()
            continue
        elif element.tag in _HEADINGS and (element.get("id") or len(found) == 1):
            found.append(TextSection(element.get("id", "")))
            in_heading = True
        text = (element.tail if event == "end" else element.text) or ""
        text = text if element.tag in _INLINE else f" {text}"
        if in_heading:
            found[-1].title += text
        else:
            found[-1].text += text
    return [section for section in found if section.title or section.text.strip()]


def _is_skipped(element: "HtmlElement") -> bool:
    # A search result would show what is behind a content note without that note.
    is_hidden = "content-note" in element.classes or "data-search-exclude" in element.attrib
    return is_hidden or element.tag in _SKIPPED
