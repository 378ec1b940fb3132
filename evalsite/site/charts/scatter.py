"""Scatter plots of scores against cost, tokens or release date, with their Pareto frontier."""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from decimal import Decimal
from itertools import chain, count, pairwise
from typing import Any, NamedTuple, Protocol

from evalsite.board.types import ModelDetails, Standing, Usage
from evalsite.core.description import Scale
from evalsite.site.charts import drawing as draw
from evalsite.site.charts import labels
from evalsite.site.charts.drawing import Drawing, Layout, Padding, Row, on_scores
from evalsite.site.pages.outline import DisplayedRanking

_TICKS = 6  # of the scores
_LAYOUTS = {
    "wide": Layout(1090, 400, 230, 12),
    "page": Layout(644, 300, 190, 10),
    "narrow": Layout(278, 340, 126, 10),
}
_PADDING = Padding(36, 10, 8, 28)
_FEW = 12  # up to this many models, all are labelled, if need be from further away
_SPARSE, _SPARSE_HEIGHT = 6, 220  # so few models leave most of a tall chart empty
_LOG_MARGIN = 0.12  # of the axis, at each end, and as much again for a place for 0
_TICK_WIDTH = 62
_TICK_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_CALENDAR_MARGIN = 0.1  # of the axis, at each end
_FEWEST_DAYS = 70  # so that two months begin on the axis
_HALF_A_TICK = 16  # pixels that a label needs beyond the padding
_DAYS_IN_A_MONTH = 30.4


class Dot(NamedTuple):
    standing: Standing
    name: str
    amount: float
    shown: str  # the amount, for readers
    on_frontier: bool  # no other model does as well with less, or better with the same


class Scatter(NamedTuple):
    measure: str  # what the amounts are; it chooses the wording
    dots: list[Dot]  # in the order of the ranking
    unknown: int  # ranked models that are left out
    scale: Scale


class Axis(Protocol):
    """The horizontal axis of a scatter plot. Positions are in pixels from its left end."""

    def pixel(self, amount: float) -> float: ...

    def ticks(self) -> dict[float, str]:
        """The tick labels, at least two, by their positions."""

    def breaks(self) -> list[float]:
        """The positions at which the axis is not continuous."""


def scatter(
    ranking: DisplayedRanking,
    measure: str,
    amounts: Mapping[str, float],
    shown: Callable[[float], str],
) -> Scatter:
    """Plot scores against `amounts` of a `measure`, such as "cost". `shown` formats an amount."""
    known = [(each, amounts[each.model]) for each in ranking.ranked if each.model in amounts]
    merits = [(draw.interval(standing).score, -amount) for standing, amount in known]
    dots = []
    for (standing, amount), merit in zip(known, merits, strict=True):
        name = ranking.names[standing.model]
        on_frontier = not any(_outdoes(other, merit) for other in merits)
        dots.append(Dot(standing, name, amount, shown(amount), on_frontier))
    return Scatter(measure, dots, len(ranking.ranked) - len(known), ranking.scale)


def _outdoes(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return one != other and one[0] >= other[0] and one[1] >= other[1]


def drawing(plot: Scatter, make_axis: Callable[[list[float], int], Axis], form: str) -> Drawing:
    """Lay out a scatter plot. `make_axis` is called with the amounts and the width in pixels."""
    layout = _LAYOUTS[form]
    if len(plot.dots) <= _SPARSE:
        layout = layout._replace(height=_SPARSE_HEIGHT)
    dots = sorted(plot.dots, key=lambda dot: not dot.on_frontier)
    axis = make_axis([dot.amount for dot in dots], layout.width)
    bottom, top = draw.score_domain([dot.standing for dot in dots])
    rows: list[Row] = [
        draw.interval(dot.standing)._asdict()
        | {"owner": str(place), "amount": axis.pixel(dot.amount)}
        for place, dot in enumerate(dots)
    ]
    centres = [
        (row["amount"], layout.height * (top - row["score"]) / (top - bottom)) for row in rows
    ]
    frontier = [row for row, dot in zip(rows, dots, strict=True) if dot.on_frontier]
    names = labels.shortened((dot.name for dot in dots), layout.name_width, layout.font)
    frame = labels.Box(0, -_PADDING.top, layout.width + _PADDING.right, layout.height)
    urgent = len(centres) if len(centres) <= _FEW else len(frontier)
    wanted = names[:urgent] if form == "narrow" else names
    # The frontier holds its last level up to the last model.
    last = max(row["amount"] for row in rows)
    corners = sorted(centres[: len(frontier)])
    lines = _steps([*corners, (last, corners[-1][1])])
    frontier.append(max(frontier, key=lambda row: row["score"]) | {"amount": last})
    placed = labels.place(centres, wanted, urgent, layout.font, frame, lines)
    written = {
        place: rows[place] | _label_row(names[place], label) for place, label in placed.items()
    }
    ticks = {round(pixel, 1): label for pixel, label in axis.ticks().items()}
    signals = draw.score_signals((bottom, top), _TICKS)
    signals |= {"amounts": (0, layout.width), "ticks": [*ticks], "tick_labels": [*ticks.values()]}
    data = {
        "models": rows,
        "frontier": frontier,
        "breaks": [{"amount": pixel} for pixel in axis.breaks()],
        "labels": list(written.values()),
        "leaders": [row for place, row in written.items() if placed[place].has_leader],
    }
    owners = [draw.owner(s.standing, s.name, plot.scale, s.on_frontier, s.shown) for s in dots]
    return Drawing(_design, form, layout.width, layout.height, _PADDING, signals, data, owners)


def _steps(frontier: list[labels.Point]) -> list[labels.Box]:
    return [
        line
        for (left, low), (right, high) in pairwise(frontier)
        for line in (labels.Box(left, low, right, low), labels.Box(right, high, right, low))
    ]


def _label_row(name: str, label: labels.Label) -> Row:
    x, y = label.anchor
    middle = (label.box.top + label.box.bottom) / 2
    return {"name": name, "x": x, "y": y, "middle": middle, "align": label.align}


def _design(form: str) -> dict[str, Any]:
    import altair as alt

    amount = alt.X(
        "amount:Q",
        scale={"domain": {"expr": "amounts"}, "nice": False, "zero": False},
        axis={"values": {"expr": "ticks"}, "labelExpr": "tick_labels[indexof(ticks, datum.value)]"},
    )

    def owned(dataset: str) -> Any:
        return alt.Chart({"name": dataset}).encode(description="owner:N")

    def pixels(field: str) -> Any:
        return alt.value({"expr": f"datum.{field}"})

    at_score = {"x": amount, "y": on_scores("score")}
    frontier = alt.Chart({"name": "frontier"}).mark_line(interpolate="step-after")
    names = owned("labels").mark_text(fontSize=_LAYOUTS[form].font, align={"expr": "datum.align"})
    return {
        "gap": alt.Chart({"name": "breaks"}).mark_rule().encode(x=amount),
        "frontier": frontier.encode(**at_score),
        "whisker": owned("models").mark_rule().encode(x=amount, y=on_scores("low"), y2="high:Q"),
        "leader": owned("leaders").mark_rule().encode(**at_score, x2=pixels("x"), y2=pixels("y")),
        "dot": owned("models").mark_circle(size=_LAYOUTS[form].font ** 2 * 0.7).encode(**at_score),
        "label": names.encode(x=pixels("x"), y=pixels("middle"), text="name:N"),
    }


def spending(ranking: DisplayedRanking) -> Scatter | None:
    """Plot scores against cost, else reply tokens. None if neither is known for two models."""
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
        margin = extent * _LOG_MARGIN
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
        extent = max(max(days) - min(days), _FEWEST_DAYS) * (1 + 2 * _CALENDAR_MARGIN)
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
