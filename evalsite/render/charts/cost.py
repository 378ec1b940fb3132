"""Scores against what a model spends for them, on a logarithmic axis."""

import math
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from evalsite.board.types import Standing, Usage
from evalsite.description import Scale
from evalsite.render.charts import labels
from evalsite.render.charts.drawing import (
    Drawing,
    Layout,
    Padding,
    Row,
    interval,
    on_scores,
    owner,
    score_domain,
)
from evalsite.render.outline import Ranking


class Spender(NamedTuple):
    standing: Standing
    name: str
    amount: float
    on_frontier: bool  # no other model does as well for less, or better for the same

    @property
    def shown(self) -> str:
        """To three digits, since costs differ by orders of magnitude."""
        digits = f"{self.amount:.0f}" if self.amount >= 100 else f"{self.amount:.3g}"
        return f"{Decimal(digits):,f}"


class Spending(NamedTuple):
    measure: str  # "cost", or "tokens" of a reply
    spenders: list[Spender]  # in the order of the ranking
    unknown: int  # ranked models that are left out
    scale: Scale


_TICKS = 6  # of the scores
_LAYOUTS = {
    "wide": Layout(1090, 400, 230, 12),
    "page": Layout(644, 300, 190, 10),
    "narrow": Layout(278, 340, 126, 10),
}
_PADDING = Padding(36, 10, 8, 28)
_MARGIN = 0.12  # of the axis, at each end, and as much again for a place for 0
_TICK_WIDTH = 62
_FEW = 12  # so many models are all labelled, if need be from further away
_SPARSE, _SPARSE_HEIGHT = 6, 220  # so few models leave most of a tall chart empty
_TICK_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


def spending(ranking: Ranking) -> Spending | None:
    """Costs, or else reply tokens. None unless two ranked models can be compared by either."""
    measures: dict[str, Callable[[Usage], float | None]] = {
        "cost": lambda usage: usage.cost,
        "tokens": _reply_tokens,
    }
    for measure, read in measures.items():
        known = [
            (standing, amount)
            for standing in ranking.ranked
            if standing.usage and (amount := read(standing.usage)) is not None
        ]
        if len(known) > 1 and any(amount for _, amount in known):
            merits = [(interval(standing).score, -amount) for standing, amount in known]
            spenders = [
                Spender(
                    standing,
                    ranking.names[standing.model],
                    amount,
                    on_frontier=not any(_outdoes(other, merit) for other in merits),
                )
                for (standing, amount), merit in zip(known, merits, strict=True)
            ]
            return Spending(measure, spenders, len(ranking.ranked) - len(known), ranking.scale)
    return None


def _reply_tokens(usage: Usage) -> float | None:
    tokens = usage.completion_tokens
    return tokens / usage.answers if tokens is not None and usage.answers else None


def _outdoes(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return one != other and one[0] >= other[0] and one[1] >= other[1]


class _Axis:
    """A logarithmic axis has no 0, so that gets a place of its own at the left."""

    def __init__(self, amounts: list[float], pixels: int) -> None:
        powers = [math.log10(amount) for amount in amounts if amount]
        middle, extent = (max(powers) + min(powers)) / 2, max(max(powers) - min(powers), 0.5)
        margin = extent * _MARGIN
        self._pixels = pixels
        self._has_zero = 0 in amounts
        self._start, self._end = middle - extent / 2 - margin, middle + extent / 2 + margin
        self._edge = self._start - margin * self._has_zero
        self._zero = 10 ** (self._start - margin / 2)

    def value(self, amount: float) -> float:
        return amount or self._zero

    def pixel(self, amount: float) -> float:
        along = math.log10(self.value(amount)) - self._edge
        return self._pixels * along / (self._end - self._edge)

    def breaks(self) -> list[Row]:
        return [{"amount": 10**self._start}] if self._has_zero else []

    def signals(self) -> dict[str, Any]:
        zero = [self._zero] if self._has_zero else []
        return {
            "amounts": (10**self._edge, 10**self._end),
            "ticks": zero + self._ticks(),
            "zero": self._zero,
        }

    def _ticks(self) -> list[float]:
        decades = range(math.floor(self._start), math.ceil(self._end) + 1)
        first = self.pixel(0) + _TICK_WIDTH * 0.7 if self._has_zero else 0
        first = max(first, self.pixel(10**self._start))
        choices = [(decades, steps) for steps in _TICK_STEPS]
        choices += [(decades[::every], (1,)) for every in range(2, len(decades) + 1)]
        for powers, steps in choices:
            ticks = [float(f"{step}e{power}") for power in powers for step in steps]
            ticks = [tick for tick in ticks if first <= self.pixel(tick) <= self._pixels - 16]
            pixels = [self.pixel(tick) for tick in ticks]
            if all(right - left >= _TICK_WIDTH for left, right in pairwise(pixels)):
                break
        return ticks


def drawing(spending: Spending, form: str) -> Drawing:
    layout = _LAYOUTS[form]
    if len(spending.spenders) <= _SPARSE:
        layout = layout._replace(height=_SPARSE_HEIGHT)
    spenders = sorted(spending.spenders, key=lambda spender: not spender.on_frontier)
    axis = _Axis([spender.amount for spender in spenders], layout.width)
    bottom, top = score_domain([spender.standing for spender in spenders])
    rows: list[Row] = [
        interval(spender.standing)._asdict()
        | {"owner": str(place), "amount": axis.value(spender.amount)}
        for place, spender in enumerate(spenders)
    ]
    dots = [
        (axis.pixel(spender.amount), layout.height * (top - row["score"]) / (top - bottom))
        for spender, row in zip(spenders, rows, strict=True)
    ]
    frontier = [row for row, spender in zip(rows, spenders, strict=True) if spender.on_frontier]
    names = [labels.shortened(s.name, layout.name_width, layout.font) for s in spenders]
    frame = labels.Box(0, -_PADDING.top, layout.width + _PADDING.right, layout.height)
    urgent = len(dots) if len(dots) <= _FEW else len(frontier)
    wanted = names[:urgent] if form == "narrow" else names
    lines = _steps(sorted(dots[: len(frontier)]))
    placed = labels.place(dots, wanted, urgent, layout.font, frame, lines)
    written = {
        place: rows[place] | _label_row(names[place], label) for place, label in placed.items()
    }
    return Drawing(
        _design,
        form,
        layout.width,
        layout.height,
        _PADDING,
        axis.signals() | {"scores": (bottom, top)},
        {
            "models": rows,
            "frontier": frontier,
            "breaks": axis.breaks(),
            "labels": list(written.values()),
            "leaders": [row for place, row in written.items() if placed[place].has_leader],
        },
        [owner(s.standing, s.name, spending.scale, s.on_frontier, s.shown) for s in spenders],
    )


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
        scale={"type": "log", "domain": {"expr": "amounts"}, "nice": False},
        axis={
            "values": {"expr": "ticks"},
            "labelExpr": "datum.value == zero ? '0' : format(datum.value, ',~r')",
        },
    )

    def owned(dataset: str) -> Any:
        return alt.Chart({"name": dataset}).encode(description="owner:N")

    def pixels(field: str) -> Any:
        return alt.value({"expr": f"datum.{field}"})

    at_score = {"x": amount, "y": on_scores("score", _TICKS)}
    frontier = alt.Chart({"name": "frontier"}).mark_line(interpolate="step-after")
    names = owned("labels").mark_text(fontSize=_LAYOUTS[form].font, align={"expr": "datum.align"})
    return {
        "gap": alt.Chart({"name": "breaks"}).mark_rule().encode(x=amount),
        "frontier": frontier.encode(**at_score),
        "whisker": owned("models")
        .mark_rule()
        .encode(x=amount, y=on_scores("low", _TICKS), y2="high:Q"),
        "leader": owned("leaders").mark_rule().encode(**at_score, x2=pixels("x"), y2=pixels("y")),
        "dot": owned("models").mark_circle(size=_LAYOUTS[form].font ** 2 * 0.7).encode(**at_score),
        "label": names.encode(x=pixels("x"), y=pixels("middle"), text="name:N"),
    }
