"""The scatter plot of scores against the models' release dates."""

from collections.abc import Mapping
from datetime import date
from itertools import chain, count

from evalsite.board.types import ModelDetails
from evalsite.site.charts.scatter import Scatter, scatter
from evalsite.site.pages.outline import DisplayedRanking

_MARGIN = 0.1  # of the axis, at each end
_FEWEST_DAYS = 70  # so that two months begin on the axis
_TICK_WIDTH = 62
_HALF_A_TICK = 16  # pixels that a label needs beyond the padding
_DAYS_IN_A_MONTH = 30.4


def by_release(ranking: DisplayedRanking, models: Mapping[str, ModelDetails]) -> Scatter | None:
    """The ranked models' scores against their release dates. None without two different dates."""
    days = {
        standing.model: date.fromisoformat(released).toordinal()
        for standing in ranking.ranked
        if (released := models[standing.model].released)
    }
    if len(set(days.values())) < 2:
        return None
    return scatter(ranking, "released", days, lambda day: _date(day).isoformat())


def _date(day: float) -> date:
    return date.fromordinal(round(day))


class CalendarAxis:
    """A horizontal axis of dates, given as day ordinals, with ticks where months or years begin."""

    def __init__(self, days: list[float], pixels: int) -> None:
        extent = max(max(days) - min(days), _FEWEST_DAYS) * (1 + 2 * _MARGIN)
        self._start = (max(days) + min(days) - extent) / 2
        self._end = self._start + extent
        self._pixels = pixels

    def pixel(self, amount: float) -> float:
        return self._pixels * (amount - self._start) / (self._end - self._start)

    def breaks(self) -> list[float]:
        return []

    def ticks(self) -> dict[float, str]:
        month_width = self.pixel(self._start + _DAYS_IN_A_MONTH)
        steps = chain((1, 2, 3, 6), count(12, 12))  # in months
        step = next(n for n in steps if n * month_width >= _TICK_WIDTH)
        first, last = _date(self._start).year, _date(self._end).year
        months = [date(n // 12, n % 12 + 1, 1) for n in range(first * 12, last * 12 + 12, step)]
        form = "%Y" if step >= 12 else "%Y-%m"
        ticks = {self.pixel(month.toordinal()): month.strftime(form) for month in months}
        return {at: label for at, label in ticks.items() if 0 <= at <= self._pixels - _HALF_A_TICK}
