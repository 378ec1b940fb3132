"""Scatter plots of scores against another amount, such as cost, with their Pareto frontier."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from evalsite.board.types import Standing
from evalsite.core.description import Scale
from evalsite.site.charts import labels
from evalsite.site.charts.drawing import (
    Drawing,
    Layout,
    Padding,
    Row,
    interval,
    on_scores,
    owner,
    score_domain,
    score_signals,
)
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
    """The scatter plot of the ranked models that have an amount. `shown` formats an amount."""
    known = [(each, amounts[each.model]) for each in ranking.ranked if each.model in amounts]
    merits = [(interval(standing).score, -amount) for standing, amount in known]
    dots = [
        Dot(
            standing,
            ranking.names[standing.model],
            amount,
            shown(amount),
            on_frontier=not any(_outdoes(other, merit) for other in merits),
        )
        for (standing, amount), merit in zip(known, merits, strict=True)
    ]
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
    bottom, top = score_domain([dot.standing for dot in dots])
    rows: list[Row] = [
        interval(dot.standing)._asdict() | {"owner": str(place), "amount": axis.pixel(dot.amount)}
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
    return Drawing(
        _design,
        form,
        layout.width,
        layout.height,
        _PADDING,
        {"amounts": (0, layout.width), "ticks": list(ticks), "tick_labels": list(ticks.values())}
        | score_signals((bottom, top), _TICKS),
        {
            "models": rows,
            "frontier": frontier,
            "breaks": [{"amount": pixel} for pixel in axis.breaks()],
            "labels": list(written.values()),
            "leaders": [row for place, row in written.items() if placed[place].has_leader],
        },
        [owner(s.standing, s.name, plot.scale, s.on_frontier, s.shown) for s in dots],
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
