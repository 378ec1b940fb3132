"""The scatter plot of scores against cost, on a logarithmic axis."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import pairwise

from evalsite.board.types import Usage
from evalsite.site.charts.scatter import Scatter, scatter
from evalsite.site.pages.outline import DisplayedRanking

_MARGIN = 0.12  # of the axis, at each end, and as much again for a place for 0
_TICK_WIDTH = 62
_TICK_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


def spending(ranking: DisplayedRanking) -> Scatter | None:
    """The ranked models' scores against their cost, or else against their reply tokens.

    None unless at least two models have one of those measures.
    """
    measures: dict[str, Callable[[Usage], float | None]] = {
        "cost": lambda usage: usage.cost,
        "tokens": _reply_tokens,
    }
    for measure, read in measures.items():
        amounts = {
            standing.model: amount
            for standing in ranking.ranked
            if standing.usage and (amount := read(standing.usage)) is not None
        }
        if len(amounts) > 1 and any(amounts.values()):
            return scatter(ranking, measure, amounts, _three_digits)
    return None


def _reply_tokens(usage: Usage) -> float | None:
    tokens = usage.completion_tokens
    return tokens / usage.answers if tokens is not None and usage.answers else None


def _three_digits(amount: float) -> str:
    """Format an amount to three significant digits, since costs differ by orders of magnitude."""
    digits = f"{amount:.0f}" if amount >= 100 else f"{amount:.3g}"
    return f"{Decimal(digits):,f}"


class LogarithmicAxis:
    """A logarithmic horizontal axis, with a separate place at the left for an amount of 0."""

    def __init__(self, amounts: list[float], pixels: int) -> None:
        powers = [math.log10(amount) for amount in amounts if amount]
        middle, extent = (max(powers) + min(powers)) / 2, max(max(powers) - min(powers), 0.5)
        margin = extent * _MARGIN
        self._pixels = pixels
        self._has_zero = 0 in amounts
        self._start, self._end = middle - extent / 2 - margin, middle + extent / 2 + margin
        self._edge = self._start - margin * self._has_zero
        self._zero = 10 ** (self._start - margin / 2)

    def pixel(self, amount: float) -> float:
        along = math.log10(amount or self._zero) - self._edge
        return self._pixels * along / (self._end - self._edge)

    def breaks(self) -> list[float]:
        return [self.pixel(10**self._start)] if self._has_zero else []

    def ticks(self) -> dict[float, str]:
        decades = range(math.floor(self._start), math.ceil(self._end) + 1)
        choices = [self._within(decades, steps) for steps in _TICK_STEPS]
        choices += [self._within(decades[::n], (1,)) for n in range(2, len(decades) + 1)]
        ends = [choices[0][0], choices[0][-1]]
        ticks = next((each for each in choices if self._are_readable(each)), ends)
        return {self.pixel(tick): _three_digits(tick) for tick in [0] * self._has_zero + ticks}

    def _within(self, powers: range, steps: Iterable[float]) -> list[float]:
        first = self.pixel(0) + _TICK_WIDTH * 0.7 if self._has_zero else 0
        first = max(first, self.pixel(10**self._start))
        ticks = sorted(float(f"{step}e{power}") for step in steps for power in powers)
        return [tick for tick in ticks if first <= self.pixel(tick) <= self._pixels - 16]

    def _are_readable(self, ticks: list[float]) -> bool:
        gaps = [right - left for left, right in pairwise(map(self.pixel, ticks))]
        return bool(gaps) and min(gaps) >= _TICK_WIDTH
