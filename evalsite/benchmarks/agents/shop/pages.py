"""The shop's pages as text, and the actions that lead from one to the next."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from evalsite.benchmarks.agents.shop.catalogue import Product
from evalsite.grading.extraction import clean
from evalsite.util.text import fill

PER_PAGE = 10
OBSERVATION = "Observation:\n{page}\n\nAvailable Actions:\n{actions}"
START_OVER, NEXT, BACK, BUY = "Back to Search", "Next >", "< Prev", "Buy Now"
SUB_PAGES = ("Description", "Features", "Reviews")

_ACTION = re.compile(r"action *+:\s*+(search|click) *+\[(.*)", re.IGNORECASE)
_BRACKET = re.compile(r"[][]")


class ShopAction(NamedTuple):
    verb: str
    argument: str


class _Link(str):
    """A text on a page that can be clicked."""


def read_action(reply: str) -> ShopAction | None:
    found = _ACTION.search(clean(reply))
    if not found:
        return None
    # The argument may have brackets of its own. If they don't pair up, the line's last one ends it.
    depth, end = 1, 0
    for bracket in _BRACKET.finditer(found[2]):
        depth += 1 if bracket[0] == "[" else -1
        if bracket[0] == "]":
            end = bracket.start()
        if depth == 0:
            break
    argument = found[2][:end].strip()
    return ShopAction(found[1].lower(), argument) if argument else None


class Visit:
    """One customer's visit to the shop: the current page, the chosen options and the purchase."""

    def __init__(self, instruction: str) -> None:
        self._instruction = instruction
        self.bought: Product | None = None
        self.show_results(None)

    def show_results(self, results: Sequence[Product] | None, page: int = 0) -> None:
        """Go to a page of search results, or with None to the search page."""
        self._results = results
        self._page = page
        self._product: Product | None = None
        self._sub_page: str | None = None
        self.chosen: dict[str, str] = {}

    def click(self, label: str) -> None:
        """Follow the link with this label. A label that is not on the page changes nothing."""
        links = {_spelling(text): text for text in self._texts() if isinstance(text, _Link)}
        link = links.get(_spelling(label))
        if link is None:
            return
        if link == START_OVER:
            self.show_results(None)
        elif self._product:
            self._click_on_product(self._product, link)
        elif link in (NEXT, BACK):
            self._page += 1 if link == NEXT else -1
        else:
            self._product = next((p for p in self._listed() if p.asin == link), None)

    def observation(self) -> str:
        texts = self._texts()
        links = [text.lower() for text in texts if isinstance(text, _Link)]
        actions = {"has_search_bar": self._results is None, "clickables": [*dict.fromkeys(links)]}
        return fill(
            OBSERVATION,
            page=" [SEP] ".join(filter(None, map(str.strip, texts))),
            actions=json.dumps(actions, ensure_ascii=False),
        )

    def _click_on_product(self, product: Product, link: str) -> None:
        if link == BACK and self._sub_page:
            self._sub_page = None
        elif link == BACK:
            self.show_results(self._results, self._page)
        elif link == BUY:
            self.bought = product
        elif link in SUB_PAGES:
            self._sub_page = link
        else:
            names = {value: name for name, values in product.options.items() for value in values}
            self.chosen[names[link]] = link

    def _texts(self) -> list[str]:
        heading = ["Instruction:", self._instruction]
        if self._results is None:
            return ["WebShop", *heading, "Search"]
        if self._product:
            return [*heading, _Link(START_OVER), _Link(BACK), *self._about(self._product)]
        texts = [*heading, _Link(START_OVER)]
        texts.append(f"Page {self._page + 1} (Total results: {len(self._results)})")
        texts += map(_Link, [BACK, NEXT] if self._page else [NEXT])
        for product in self._listed():
            texts += [_Link(product.asin), product.title, _price_tag(product)]
        return texts

    def _about(self, product: Product) -> Sequence[str]:
        if self._sub_page:
            # The catalogue has no reviews.
            contents: list[Sequence[str]] = [[product.description], product.bullets, []]
            return contents[SUB_PAGES.index(self._sub_page)]
        texts: list[str] = []
        for name, values in product.options.items():
            texts += [name, *map(_Link, filter(None, values))]
        texts += [product.title, f"Price: {_price_tag(product)}", "Rating: N.A."]
        return [*texts, *map(_Link, [*SUB_PAGES, BUY])]

    def _listed(self) -> Sequence[Product]:
        return (self._results or [])[self._page * PER_PAGE :][:PER_PAGE]


def _spelling(label: str) -> str:
    return " ".join(clean(label).lower().split())


def _price_tag(product: Product) -> str:
    return " to ".join(f"${price:.2f}" for price in product.prices)
