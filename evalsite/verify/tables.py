"""Checking the numbers in a page's tables, by the data- attributes that say what each cell shows.

Unlike rendering a page again, this works whichever version of evalsite wrote it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from lxml import etree, html
from lxml.html import HtmlElement

from evalsite.board.models.names import display_names
from evalsite.board.types import Board
from evalsite.site.addresses import PAGE_FILE, dimension_page, model_page
from evalsite.site.templating import UNKNOWN
from evalsite.site.text import one_line, visible
from evalsite.util.grouping import grouped
from evalsite.verify.report import NOISE, Report
from evalsite.verify.source import SiteSource, is_inside

_NUMBER = r"[-+−]?\d(?:,?\d){0,20}(?:\.\d{1,20})?"
_ONE = re.compile(f"({_NUMBER})")
_RANGE = re.compile(rf"({_NUMBER}) ?– ?({_NUMBER})")
_MARKERS = ("data-table", "data-model", "data-field")
_ALWAYS_MARKED = {"score", "interval", "rank"}


class MarkedCell(NamedTuple):
    """The table, model and field whose value an HTML cell claims to show."""

    table: str
    model: str
    field: str


def required_pages(board: Board, languages: Sequence[str]) -> list[str]:
    """The paths of a release's pages that must hold tables of scores, in all its languages."""
    return [f"{f}{address}{PAGE_FILE}" for f in _folders(languages) for address in _required(board)]


def check_tables(
    source: SiteSource, board: Board, languages: Sequence[str], paths: Iterable[str], report: Report
) -> None:
    """Check the tables of every page among `paths` against the recomputed `board`."""
    checker = _TableChecker(board, report)
    pages = (path for path in paths if path.rpartition("/")[2] == PAGE_FILE and is_inside(path))
    for path, content in report.present(source.read_each(pages)):
        folder = next(folder for folder in _folders(languages) if path.startswith(folder))
        checker.check(path, path.removeprefix(folder).removesuffix(PAGE_FILE), _parsed(content))


def _folders(languages: Sequence[str]) -> list[str]:
    return [*(f"{language}/" for language in languages[1:]), ""]


def _parsed(content: bytes) -> HtmlElement:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    try:
        return html.document_fromstring(content, parser)
    except etree.ParserError:
        return html.Element("html")


class _TableChecker:
    def __init__(self, board: Board, report: Report) -> None:
        self._report = report
        rows: dict[str, Sequence[Any]] = {t.data_path: t.standings for t in board.tables()}
        rows |= {table.data_path: table.results for table in board.reported}
        self._standings = {
            path: {visible(each.model): each.model_dump(mode="json") for each in standings}
            for path, standings in rows.items()
        }
        self._names = {visible(id): name for id, name in display_names(board).items()}
        self.required = _required(board)

    def check(self, file: str, address: str, page: HtmlElement) -> None:
        """Check one page's tables. `address` is the page's folder within its language."""
        seen: set[MarkedCell] = set()
        for table in page.iter("table"):
            seen.update(self._table(file, address, table))
        required = self.required.get(address, ())
        lacking = grouped(((e.table, e.field), e.model) for e in required if e not in seen)
        for (path, field), models in lacking.items():
            self._report.fault(f"{file}, {path}", f"no cell shows {field} of {', '.join(models)}")

    def _table(self, file: str, address: str, table: HtmlElement) -> list[MarkedCell]:
        is_standings = "standings" in table.classes
        has_markers = table.xpath("descendant-or-self::*[@data-table or @data-field]")
        if not has_markers and not (is_standings and address in self.required):
            return []
        # These also show prices, dates and the like, which belong to no standing.
        is_mixed = is_standings and address.startswith("models/")
        headings = table.xpath("thead/tr[last()]/*")
        cells = []
        for row in table.xpath("tr | tbody/tr | tfoot/tr"):
            self._name(file, row)
            for at, cell in enumerate(row.xpath("td | th")):
                nearest = [cell, row, *headings[at : at + 1], table]
                path, model, field = (_first(nearest, marker) for marker in _MARKERS)
                if path and model and field:
                    cells.append(MarkedCell(path, model, field))
                    self._cell(f"{file}, {path}, {model}, {field}", cells[-1], cell)
                elif cell.tag == "td" and _ONE.match(text := _text(cell)):
                    is_free = "reason" in cell.classes or (
                        is_mixed and not _ALWAYS_MARKED.intersection(cell.classes)
                    )
                    if not is_free:
                        self._report.fault(file, f"the cell {text!r} does not say what it shows")
        if (path := table.get("data-table")) and not table.get("data-model") and cells:
            self._rows(f"{file}, {path}, rows", path, list(dict.fromkeys(c.model for c in cells)))
        return cells

    def _name(self, file: str, row: HtmlElement) -> None:
        model, names = row.get("data-model"), row.xpath("th[@scope='row']/*[1]")
        if not (model and names):
            return
        if (name := _text(names[0])) not in map(one_line, (model, self._names.get(model, model))):
            self._report.fault(file, f"the row named {name!r} has the numbers of {model!r}")

    def _rows(self, place: str, path: str, found: list[str]) -> None:
        """Check that the rows `found` are the ranked models, the unranked, or all, in order."""
        standings = self._standings.get(path, {})
        ranked = [model for model, each in standings.items() if each["rank_best"]]
        unranked = [model for model in standings if model not in ranked]
        if found not in (ranked, unranked, list(standings)):
            self._report.differs(place, found, ranked if found[0] in ranked else unranked)

    def _cell(self, place: str, marked: MarkedCell, cell: HtmlElement) -> None:
        self._report.checked["table cell"] += 1
        text, standing = _text(cell), self._standings.get(marked.table, {}).get(marked.model)
        if standing is None:
            self._report.fault(place, f"shows {text!r} for a result that the board lacks")
            return
        values, interval = _expected(standing, marked.field)
        is_range = len(values) == 2 and (marked.field == "interval" or values[0] != values[1])
        opening = (_RANGE if is_range else _ONE).match(text)
        if None in values:
            if not text.startswith(UNKNOWN) or _ONE.search(text):
                self._report.differs(place, text, None)
        elif not opening or not all(map(_shows, opening.groups(), values)):
            self._report.differs(place, text, values if is_range else values[0])
        elif marked.field == "rank" and text[opening.end() :].lstrip().startswith("–"):
            self._report.differs(place, text, values)
        else:
            for ends in _RANGE.findall(f"{text[opening.end() :]} | {cell.get('title', '')}"):
                if not interval or not all(map(_shows, ends, interval)):
                    self._report.differs(f"{place}, interval", " – ".join(ends), interval)


def _expected(standing: dict[str, Any], field: str) -> tuple[list[Any], Any]:
    """The values that a cell must start with, and the confidence interval that may follow."""
    if field == "rank":
        return [standing["rank_best"], standing["rank_worst"]], None
    if field == "interval":
        return [standing["low"], standing["high"]], None
    keys = [key.replace("~1", "/").replace("~0", "~") for key in field.split("/")[1:]]
    if keys in (["score"], ["validation_gap", "gap"]):
        interval = [_find(standing, [*keys[:-1], end]) for end in ("low", "high")]
    elif keys[:1] == ["parts"]:
        interval = _find(standing, ["part_intervals", *keys[1:]])
    else:
        interval = _find(standing, ["intervals", *keys])
    return [_find(standing, keys)], interval


def _find(value: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value[key] if key in value else {visible(k): v for k, v in value.items()}.get(key)
    return value


def _shows(text: str, value: object) -> bool:
    """Whether `text` is `value` rounded to as many decimals as `text` has. Halves round up."""
    if not isinstance(value, int | float):
        return False
    shown = Decimal(text.replace(",", "").replace("−", "-"))
    half, off = 10.0 ** -len(text.partition(".")[2]) / 2, abs(value) - abs(float(shown))
    is_half = abs(Decimal(repr(value))) - abs(shown) == Decimal(repr(half))
    return shown * Decimal(value) >= 0 and abs(off) <= half + NOISE / 100 and not is_half


def _required(board: Board) -> dict[str, list[MarkedCell]]:
    """The cells that each page must have, by the page's address."""
    required: dict[str, list[MarkedCell]] = {"": []}
    for address, path, standing in _homes(board):
        fields = ["/score", "interval"] if path.startswith("data/benchmarks/") else []
        if standing.rank_best:
            fields = ["/score", "interval", "rank"]
        elif address == "reported/":
            fields = ["/score"]
        cells = [MarkedCell(path, visible(standing.model), field) for field in fields]
        required.setdefault(address, []).extend(cells)
        if address != "reported/" and standing.score is not None:
            required.setdefault(model_page(standing.model), []).extend(cells)
    return required


def _homes(board: Board) -> Iterator[tuple[str, str, Any]]:
    homes = {board.overall.data_path: ""}
    # A dimension of one benchmark shows only that benchmark's table.
    homes |= {d.data_path: dimension_page(d.name) for d in board.dimensions if len(d.weights) > 1}
    homes |= {each.data_path: dimension_page(each.dimension) for each in board.benchmarks}
    for table in board.tables():
        if (path := table.data_path) in homes:
            yield from ((homes[path], path, each) for each in table.standings)
    for reported in board.reported:
        yield from (("reported/", reported.data_path, each) for each in reported.results)


def _first(elements: Sequence[HtmlElement], attribute: str) -> str | None:
    return next((value for each in elements if (value := each.get(attribute))), None)


def _text(element: HtmlElement) -> str:
    return " ".join(" ".join(map(str, element.itertext())).split())
