"""WebShop's three files, read into a search index with the goals in their official order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any

from evalsite.benchmarks.agents.large_json import entries, text_of
from evalsite.benchmarks.agents.shop.search_index import new_index, open_index
from evalsite.errors import EvalsiteError

INDEX_FORM = "shop1"
SEED = 233
RESULTS = 50
QUERY_CHARACTERS = 400
QUERY_WORDS = 32
UNPRICED = 100.0
CAPS = range(10, 1000, 10)
LONGEST_ASIN = 10
# Lucene's English stop words.
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be but by for if in into is it no not of on or such that the their "
        "then there these they this to was will with",
    )
)

_GOALS = "the goals in order"  # a note's key, too long to be a product's
_AMOUNT = re.compile(r"\$\s*(\d[\d,]*(?:\.\d+)?)")
_WORD = re.compile(r"[^\W_]+(?:[.'][^\W_]+)*")


@dataclass(frozen=True)
class Product:
    asin: str
    title: str
    prices: Sequence[float]  # one, or the ends of a range
    description: str = ""
    bullets: Sequence[str] = ()
    options: dict[str, list[str]] = field(default_factory=dict)
    attributes: Sequence[str] = ()
    query: str = ""  # the search under which it was collected
    categories: Sequence[str] = ()

    @property
    def price(self) -> float:
        return Random(f"{SEED} price {self.asin}").uniform(self.prices[0], self.prices[-1])


@dataclass(frozen=True)
class Goal:
    instruction: str
    attributes: Sequence[str]
    options: Sequence[str]
    cap: int | None = None
    # Of the product that the instruction was written for:
    asin: str = ""
    title: str = ""
    query: str = ""
    categories: Sequence[str] = ()


def build_index(files: Sequence[Path], target: Path) -> None:
    products_file, attributes_file, goals_file = files
    wishes = dict(entries(goals_file, _read_wishes, keyed=True))
    goals: list[Goal] = []
    with new_index(target) as index:
        index.add_notes(entries(attributes_file, _read_attributes, keyed=True))
        for product in filter(None, entries(products_file, _read_product)):
            record = vars(product) | {"attributes": index.note(product.asin) or []}
            if index.add_document(product.asin, _searched_text(product), record):
                goals += [_goal(wish, product) for wish in wishes.get(product.asin, ())]
        if not goals:
            raise EvalsiteError(
                f"{goals_file} has no goal for any product of {products_file.name}. "
                "Use files of the same download."
            )
        Random(SEED).shuffle(goals)
        index.add_notes([(_GOALS, list(map(vars, goals)))])


def read_goals(file: Path) -> list[Goal]:
    with open_index(file) as index:
        return [Goal(**goal) for goal in index.note(_GOALS)]


def search(file: Path, query: str) -> list[Product]:
    found = (word.removesuffix("'s") for word in _WORD.findall(query[:QUERY_CHARACTERS].lower()))
    words = [word for word in dict.fromkeys(found) if word not in STOP_WORDS]
    with open_index(file) as index:
        return [Product(**record) for record in index.search(words[:QUERY_WORDS], RESULTS)]


def _read_product(raw: Any) -> Product | None:
    asin = text_of(raw["asin"])
    if asin == "nan" or not 0 < len(asin) <= LONGEST_ASIN:
        return None
    bullets = raw["small_description"]
    amounts = _AMOUNT.findall(text_of(raw.get("pricing")))[:2]
    return Product(
        asin=asin,
        title=text_of(raw["name"]),
        prices=[float(amount.replace(",", "")) for amount in amounts] or [UNPRICED],
        description=text_of(raw["full_description"]),
        bullets=list(map(text_of, bullets if isinstance(bullets, list) else [bullets])),
        options={
            text_of(name).lower(): [
                text_of(choice["value"]).strip().replace("/", " | ").lower() for choice in choices
            ]
            for name, choices in (raw["customization_options"] or {}).items()
            if choices
        },
        query=text_of(raw["query"]).lower().strip(),
        categories=[level.strip() for level in text_of(raw["product_category"]).split("›")],
    )


def _read_attributes(entry: tuple[str, Any]) -> tuple[str, list[str]]:
    asin, raw = entry
    return text_of(asin), list(map(text_of, raw.get("attributes") or ()))


def _read_wishes(entry: tuple[str, Any]) -> tuple[str, list[Goal]]:
    asin, wishes = entry
    return asin, [
        Goal(
            instruction=text_of(wish["instruction"]).strip("."),
            attributes=list(map(text_of, wish["instruction_attributes"])),
            options=list(map(text_of, wish["instruction_options"])),
        )
        for wish in wishes
        if wish["instruction_attributes"]
    ]


def _searched_text(product: Product) -> str:
    options = (f"{name} {' '.join(values)}" for name, values in product.options.items())
    return " ".join([product.title, product.description, *product.bullets[:1], *options])


def _goal(wish: Goal, product: Product) -> Goal:
    price = product.price
    above = [cap for cap in CAPS if cap > price][:4]
    if len(above) >= 2:
        cap = max(Random(f"{SEED} cap {product.asin} {wish.instruction}").sample(above, 2))
        wish = replace(wish, cap=cap, instruction=f"{wish.instruction}, for under {cap} dollars")
    return replace(
        wish,
        asin=product.asin,
        title=product.title,
        query=product.query,
        categories=product.categories,
    )
