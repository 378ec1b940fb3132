"""A model's facts as its page, the list of models and the comparison write them."""

from evalsite.board.types import ModelDetails
from evalsite.site.i18n.words import Words

_SIZE_UNITS = {"T": 10**12, "B": 10**9, "M": 10**6, "K": 10**3}
# Makers call both 128,000 and 131,072 tokens 128K.
_CONTEXT_UNITS = (("M", 10**6), ("M", 2**20), ("K", 10**3), ("K", 2**10))


def short_facts(model: ModelDetails) -> dict[str, str | None]:
    """For a table's cells, by field. They are the same in every language."""
    return {
        "released": model.released,
        "parameters": _size(model.parameters) if model.parameters else None,
        "context": _context(model.context) if model.context else None,
        "license": model.license,
    }


def particulars(model: ModelDetails, words: Words, currency: str) -> dict[str, str | None]:
    """All that a reader chooses a model by, under the key of its label. None is unknown."""
    return {
        "profile.maker": model.organization,
        "profile.region": model.region and words.translate(model.region),
        "profile.access": model.access and words(f"access.{model.access}"),
        **{f"fact.{name}": text for name, text in short_facts(model).items()},
        "fact.context": words("fact.tokens", count=model.context) if model.context else None,
        "profile.price": words("profile.prices", currency=currency, **model.price)
        if model.price
        else None,
    }


def _size(count: int) -> str:
    near = float(f"{count:.3g}")
    units = (f"{near / size:g}{unit}" for unit, size in _SIZE_UNITS.items() if near >= size)
    return next(units, str(count))


def _context(tokens: int) -> str:
    exact = (f"{tokens // size}{unit}" for unit, size in _CONTEXT_UNITS if tokens % size == 0)
    return next(exact, f"{tokens:,}")
