"""The data of a model's page: its facts, its place in each table, and how it was run."""

from dataclasses import dataclass
from functools import cached_property

from evalsite.board.models.names import models_in_order
from evalsite.board.types import ModelDetails, Result, Setup
from evalsite.site.pages.outline import DisplayedRanking, Outline
from evalsite.site.templating import position

_NEIGHBOURS_EACH_WAY = 2
_USAGE = ("cost", "prompt_tokens", "completion_tokens", "median_seconds", "tokens_per_second")
_SIZE_UNITS = {"T": 10**12, "B": 10**9, "M": 10**6, "K": 10**3}
# Makers call both 128,000 and 131,072 tokens 128K.
_CONTEXT_UNITS = (("M", 10**6), ("M", 2**20), ("K", 10**3), ("K", 2**10))


@dataclass(frozen=True)
class Variant:
    """One runner and configuration used under a model's id, with the benchmarks it answered."""

    setup: Setup
    benchmarks: list[DisplayedRanking]


def short_facts(model: ModelDetails) -> dict[str, str | None]:
    """A model's date, size, context window and licence, as short texts for any language."""
    return {
        "released": model.released,
        "parameters": _size(model.parameters) if model.parameters else None,
        "context": _context(model.context) if model.context else None,
        "license": model.license,
    }


class Profiles:
    """Looks up what the pages of models show, for any model of a release."""

    short_facts = staticmethod(short_facts)

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        board = outline.release.board
        self.models = [board.models[id] for id in models_in_order(board)]
        # By table, where its ranked scores lie, drawn behind one model's. In whole steps along the
        # scale, so that a page does not grow with the number of models.
        self.places = {
            each.data: sorted({round(position(s.score or 0, each.scale)) for s in each.ranked})
            for each in outline.rankings
        }

    @cached_property
    def price_decimals(self) -> int:
        """The decimal places for all prices: the same for each, as the column sorts as text."""
        prices = [price for model in self.models for price in (model.price or {}).values()]
        return next((n for n in range(2, 6) if all(round(p, n) == p for p in prices)), 6)

    @cached_property
    def known_facts(self) -> list[str]:
        """The fields of `short_facts` that at least one model has."""
        rows = [short_facts(model) for model in self.models]
        return [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]

    def labelled_facts(self, model: ModelDetails) -> dict[str, str | None]:
        """A model's maker, size, price and so on (None if unknown), by the heading's text key."""
        words, currency = self._outline.words, self._outline.release.board.currency
        price = words("profile.prices", currency=currency, **model.price) if model.price else None
        return {
            "profile.maker": model.organization,
            "profile.region": model.region and words.translate(model.region),
            "profile.access": model.access and words(f"access.{model.access}"),
            **{f"fact.{name}": text for name, text in short_facts(model).items()},
            "fact.context": words("fact.tokens", count=model.context) if model.context else None,
            "profile.price": price,
        }

    def results(
        self, model: str, benchmarks: list[DisplayedRanking] | None = None
    ) -> list[tuple[DisplayedRanking, Result]]:
        among = self._outline.benchmarks if benchmarks is None else benchmarks
        found = ((ranking, ranking.by_model.get(model)) for ranking in among)
        return [(ranking, result) for ranking, result in found if isinstance(result, Result)]

    def neighbours(self, model: str) -> list[str]:
        """Models next to this one in the first table that ranks it, else in the model list."""
        tables = (
            [standing.model for standing in ranking.ranked]
            for ranking in (self._outline.lead, *self._outline.benchmarks)
        )
        shared = (ranked for ranked in tables if model in ranked and len(ranked) > 1)
        names = next(shared, None) or [details.id for details in self.models]
        at = names.index(model) if model in names else 0
        near = names[max(at - _NEIGHBOURS_EACH_WAY, 0) : at + _NEIGHBOURS_EACH_WAY + 1]
        return [name for name in near if name != model]

    def variants(self, model: str) -> list[Variant]:
        found: dict[str, Variant] = {}
        for ranking, result in self.results(model):
            if setup := result.setup:
                key = setup.model_dump_json(include={"runner", "identity", "engine", "served_as"})
                found.setdefault(key, Variant(setup, [])).benchmarks.append(ranking)
        return list(found.values())

    def known_usage(self, model: str) -> list[str]:
        """The fields of `Usage` that at least one of the model's results has."""
        usages = [result.usage for _, result in self.results(model) if result.usage]
        return [name for name in _USAGE if any(getattr(u, name) is not None for u in usages)]

    def dates(self, model: str) -> list[str]:
        """The dates of a model's first and last reply, or an empty list if they are unknown."""
        setups = [result.setup for _, result in self.results(model) if result.setup]
        dates = [date for setup in setups for date in (setup.first_reply, setup.last_reply) if date]
        return [min(dates), max(dates)] if dates else []


def _size(count: int) -> str:
    near = float(f"{count:.3g}")
    units = (f"{near / size:g}{unit}" for unit, size in _SIZE_UNITS.items() if near >= size)
    return next(units, str(count))


def _context(tokens: int) -> str:
    exact = (f"{tokens // size}{unit}" for unit, size in _CONTEXT_UNITS if tokens % size == 0)
    return next(exact, f"{tokens:,}")
