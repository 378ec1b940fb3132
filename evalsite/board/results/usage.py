"""Tokens, cost and speed."""

from collections.abc import Sequence

from evalsite.board.results.stored import StoredResult
from evalsite.board.types import Usage
from evalsite.config.schema import Price
from evalsite.store.results.records import Amount, known_total


def usage_of(stored: StoredResult, price: Price | None) -> Usage:
    usage = stored.grades.usage
    read, written = usage.prompt_tokens, usage.completion_tokens
    # Part of the answers would look cheaper than all of them.
    if not price or read is None or written is None or not stored.complete:
        return usage
    cost = round(price.of(read, written) / stored.run.row.repeats, 11)
    return usage.model_copy(update={"cost": cost})


def added_up(parts: Sequence[Usage | None]) -> Usage:
    known = [part or Usage(answers=0) for part in parts]
    cost = _total([part.cost for part in known])
    return Usage(
        answers=sum(part.answers for part in known),
        prompt_tokens=_total([part.prompt_tokens for part in known]),
        completion_tokens=_total([part.completion_tokens for part in known]),
        cost=cost and round(cost, 11),
    )


def _total(amounts: Sequence[Amount | None]) -> Amount | None:
    return None if None in amounts else known_total(amounts)
