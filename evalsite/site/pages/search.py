"""Building a language's search index, which assets/search/main.js loads on demand."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html.parser import HTMLParser

from evalsite.board.types import BenchmarkTable
from evalsite.site.pages.outline import Outline
from evalsite.site.text import one_line

_UNREAD = ("table", "svg", "script", "style", "nav", "pre")
_HEADINGS = ("h1", "h2", "h3")
_INLINE = ("a", "b", "code", "em", "i", "strong")


@dataclass(frozen=True)
class Entry:
    kind: str  # a key of the wording's section `search_kind`
    title: str
    link: str  # from this language's overview
    text: str = ""


@dataclass
class Section:
    anchor: str = ""
    title: str = ""
    text: str = ""


def search_index(outline: Outline, pages: Sequence[Entry]) -> bytes:
    kinds = outline.words.section("search_kind")
    rows = [
        [kinds[entry.kind], one_line(entry.title), entry.link, one_line(entry.text)]
        for entry in [*_board_entries(outline), *pages]
    ]
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":")).encode()


def _board_entries(outline: Outline) -> Iterator[Entry]:
    """With the names and English titles too, since readers of either language know those."""
    translate = outline.words.translate
    for name, model in outline.release_view.board.models.items():
        facts = name, *model.formerly, model.organization, model.version, model.region
        title = outline.name(name)
        yield Entry("model", title, outline.model_page(name), _listed(*facts, without=title))
    for ranking in outline.benchmarks:
        table = ranking.table
        assert isinstance(table, BenchmarkTable)
        names = _listed(table.title, table.name, without=ranking.title)
        yield Entry("benchmark", ranking.title, ranking.link, names)
        for name in () if table.is_composite or len(table.categories) == 1 else table.categories:
            english = table.category_titles.get(name, name)
            title = translate(english)
            names = _listed(ranking.title, english, name, without=title)
            yield Entry("category", title, ranking.link, names)


def _listed(*texts: str | None, without: str = "") -> str:
    distinct: dict[str, str] = {}
    for text in filter(None, texts):
        distinct.setdefault(text.lower(), text)
    return " · ".join(text for key, text in distinct.items() if key != without.lower())


def sections(html: str) -> list[Section]:
    """A page's prose, without its tables, cut at its first heading and at each that has an id."""
    parser = _Sections()
    parser.feed(html)
    parser.close()
    return [section for section in parser.found if section.title or section.text.strip()]


class _Sections(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found = [Section()]
        self._in_heading = False
        self._unread: list[str] = []  # the element being skipped, and those like it inside it

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        # An excerpt would show what is behind a content note without that note.
        is_behind_note = "content-note" in (attributes.get("class") or "").split()
        if self._unread:
            self._unread += [tag] if tag == self._unread[0] else []
        elif tag in _UNREAD or is_behind_note or "data-search-exclude" in attributes:
            self._unread = [tag]
        elif tag in _HEADINGS and (attributes.get("id") or len(self.found) == 1):
            self.found.append(Section(attributes.get("id") or ""))
            self._in_heading = True
        elif tag not in _INLINE:
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if self._unread[-1:] == [tag]:
            self._unread.pop()
        elif tag in _HEADINGS:
            self._in_heading = False
        if tag not in _INLINE:
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if self._unread:
            return
        if self._in_heading:
            self.found[-1].title += data
        else:
            self.found[-1].text += data
