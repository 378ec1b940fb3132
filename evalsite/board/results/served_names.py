"""Whether one model stood behind a name throughout, and one judge behind a table."""

from collections.abc import Collection, Iterable, Sequence

from evalsite.store.database import Database
from evalsite.store.results import replies

# A server with more names than this for one model makes one up for each reply.
MOST_NAMES = 8


def history(database: Database, model: str) -> list[str]:
    """A model's sources in the order of their first use, or none if they have never changed."""
    found = replies.sources(database, model)
    if len(found) > MOST_NAMES and 2 * len(found) > replies.count(database, model):
        return []
    return found if other_sources(found, found[0] if found else None) else []


def first_in_use(history: Sequence[str], in_use: Collection[str]) -> str | None:
    """The first of the sources that still stand behind a result."""
    return next((source for source in history if source in in_use), None)


def other_sources(sources: Iterable[str], usual: str | None) -> list[str]:
    """Those that are another model than the usual one, as far as a name can tell."""
    return [source for source in sources if usual and source and not _is_same(source, usual)]


def _is_same(a: str, b: str) -> bool:
    # Gateways differ in case, and in whether they put the maker in front.
    a, b = a.casefold(), b.casefold()
    if (" via " in a) != (" via " in b):  # only one of them names OpenRouter's host
        a, b = a.partition(" via ")[0], b.partition(" via ")[0]
    return a == b or a.endswith(f"/{b}") or b.endswith(f"/{a}")
