"""The shop's products and goals: WebShop's three files, converted into a search index."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any

from evalsite.benchmarks.agents.large_json import entries, text_of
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

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -65536;
CREATE TABLE note (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE document (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = 'porter unicode61');
"""
_SEARCH = """
SELECT record FROM (
    SELECT rowid, bm25(words) AS cost FROM words WHERE words MATCH ? ORDER BY cost, rowid LIMIT ?
) AS best JOIN document ON document.id = best.rowid ORDER BY cost, id
"""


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
    """One shopping task: the product that a customer wants to buy."""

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


class SearchIndex:
    """A SQLite file with documents for BM25 search (FTS5), and JSON "notes" stored by key."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add_notes(self, notes: Iterable[tuple[str, Any]]) -> None:
        rows = ((key, json.dumps(value)) for key, value in notes)
        self._connection.executemany("INSERT OR REPLACE INTO note VALUES (?, ?)", rows)

    def note(self, key: str) -> Any:
        row = self._connection.execute("SELECT value FROM note WHERE key = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def add_document(self, key: str, text: str, record: Any) -> bool:
        """Add a document, and return whether it was added. If its key is taken, the first stays."""
        added = self._connection.execute(
            "INSERT OR IGNORE INTO document (key, record) VALUES (?, ?)", [key, json.dumps(record)]
        )
        if added.rowcount:
            self._connection.execute(
                "INSERT INTO words (rowid, text) VALUES (?, ?)", [added.lastrowid, text]
            )
        return bool(added.rowcount)

    def search(self, words: Sequence[str], limit: int) -> list[Any]:
        """The best records that have any of the words. Ties go to the earlier document."""
        if not words:
            return []
        # Inside double quotes FTS5 sees no operator, column or prefix. A NUL would end the query.
        quoted = ('"' + word.replace('"', '""').replace("\0", " ") + '"' for word in words)
        rows = self._connection.execute(_SEARCH, [" OR ".join(quoted), limit])
        return [json.loads(record) for (record,) in rows]


@contextmanager
def new_index(file: Path) -> Iterator[SearchIndex]:
    try:
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(_SCHEMA)
            yield SearchIndex(connection)
            connection.commit()
    except sqlite3.Error as error:
        raise EvalsiteError(
            f"cannot write the index {file} ({error}). It needs free space, and a Python whose "
            "SQLite has FTS5."
        ) from None


@contextmanager
def open_index(file: Path) -> Iterator[SearchIndex]:
    """Open an index for reading, in the calling thread only."""
    try:
        address = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            yield SearchIndex(connection)
    except sqlite3.Error as error:
        raise EvalsiteError(
            f"cannot read the index {file} ({error}). Delete it, and it will be built again."
        ) from None
