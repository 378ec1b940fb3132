"""The chart of ranked scores: a dot on each 95% confidence interval, and a band for each tier."""

from itertools import groupby
from typing import Any, NamedTuple

from evalsite.board.types import Standing
from evalsite.site.charts import drawing as draw
from evalsite.site.charts.drawing import Drawing, Padding, Row, on_scores
from evalsite.site.charts.labels import shortened
from evalsite.site.pages.outline import DisplayedRanking
from evalsite.site.templating import number, span


class _Layout(NamedTuple):
    """The sizes of one variant of the interval chart, in pixels."""

    plot: int  # along the scores
    step: int  # from one model to the next
    padding: Padding
    name_width: int
    font: int
    dot: int


_LAYOUTS = {
    "rows": _Layout(620, 30, Padding(350, 170, 2, 26), 290, 13, 11),
    "columns": _Layout(300, 0, Padding(110, 6, 54, 150), 176, 11, 9),
    "page": _Layout(330, 15, Padding(235, 125, 2, 26), 190, 10, 7),
    "page_columns": _Layout(190, 0, Padding(76, 4, 44, 104), 124, 8, 6),
    "stacked": _Layout(276, 44, Padding(32, 12, 2, 26), 228, 13, 9),
    "packed": _Layout(122, 20, Padding(160, 38, 2, 26), 132, 11, 6),
}
_COLUMNS_WIDTHS = {"columns": 1024, "page_columns": 610}
_FIT_AS_COLUMNS = range(21, 73)  # fewer read better as rows, and more would overlap
_MOST_STACKED = 10


def drawing(ranking: DisplayedRanking, form: str) -> Drawing:
    ranked, scale = ranking.ranked, ranking.scale
    if form == "wide":
        variant = "columns" if len(ranked) in _FIT_AS_COLUMNS else "rows"
    elif form == "narrow":
        variant = "stacked" if len(ranked) <= _MOST_STACKED else "packed"
    else:  # many rows would fill a printed page, and leave the one before it nearly empty
        variant = "page_columns" if len(ranked) in _FIT_AS_COLUMNS else "page"
    layout = _LAYOUTS[variant]
    names = shortened((ranking.names[s.model] for s in ranked), layout.name_width, layout.font)
    rows = [
        draw.interval(standing)._asdict()
        | {
            "owner": str(place),
            "place": place + 0.5,
            "name": names[place],
            "shown": number(standing.score, scale),
            "span": span(standing.low, standing.high, scale),
        }
        for place, standing in enumerate(ranked)
    ]
    size = (layout.plot, layout.step * len(ranked))
    if variant in _COLUMNS_WIDTHS:
        size = (_COLUMNS_WIDTHS[variant], layout.plot)
    signals = draw.score_signals(draw.score_domain(ranked), max(layout.plot // 60, 3))
    signals["places"] = (0, len(ranked))
    data = {"models": rows, "tiers": _tiers(ranked)}
    owners = [draw.owner(s, ranking.names[s.model], scale, s.rank_best == 1) for s in ranked]
    return Drawing(_design, variant, *size, layout.padding, signals, data, owners)


def _tiers(ranked: list[Standing]) -> list[Row]:
    tiers, start = [], 0
    for tier, members in groupby(standing.tier for standing in ranked):
        end = start + len(list(members))
        if tier is not None:
            tiers.append({"tier": tier, "start": start + 0.08, "end": end - 0.08})
        start = end
    return tiers


def _design(variant: str) -> dict[str, Any]:
    import altair as alt

    layout = _LAYOUTS[variant]
    upright = variant in _COLUMNS_WIDTHS
    along, across = ("y", "x") if upright else ("x", "y")

    def on_places(field: str) -> Row:
        scale = {"domain": {"expr": "places"}, "nice": False, "reverse": not upright}
        return {"field": field, "type": "quantitative", "scale": scale, "axis": None}

    models = alt.Chart({"name": "models"}).encode(
        description="owner:N", **{across: on_places("place")}
    )
    tiers = alt.Chart({"name": "tiers"}).encode(**{across: on_places("start")})

    def text(field: str, at: object, **style: Any) -> Any:
        marks = models.mark_text(fontSize=layout.font, **style)
        return marks.encode(text=f"{field}:N", **{along: at})

    def band(start: int, end: int) -> Any:
        ends = {along: alt.value(start), f"{along}2": alt.value(end), f"{across}2": "end:Q"}
        return tiers.mark_rect(cornerRadius=5).encode(**ends)

    def tier_number(at: int, **style: Any) -> Any:
        marks = tiers.transform_calculate(start="(datum.start + datum.end) / 2")
        return marks.mark_text(fontSize=11, **style).encode(text="tier:N", **{along: alt.value(at)})

    left, right, top, _ = layout.padding
    end = layout.plot
    if upright:
        layers = {
            "band": band(-top, end),
            "tier": tier_number(12 - top),
            "name": text("name", alt.value(end + 10), align="right", angle=305),
            "value": text("shown", on_scores("high"), align="left", angle=270, dx=8),
        }
    else:
        layers = {"band": band(-left, end + right), "tier": tier_number(12 - left)}
    if variant in ("rows", "page"):
        layers["name"] = text("name", alt.value(-20), align="right")
        layers["value"] = text("shown", alt.value(end + 4 * layout.font), align="right")
        layers["span"] = text("span", alt.value(end + 5 * layout.font), align="left")
    elif variant == "stacked":
        layers["name"] = text("name", alt.value(0), align="left", dy=-8)
        layers["value"] = text("shown", alt.value(end), align="right", dy=-8)
    elif variant == "packed":
        layers["name"] = text("name", alt.value(-5), align="right")
        layers["value"] = text("shown", alt.value(end + right - 4), align="right")
    lower = 10 if variant == "stacked" else 0
    ends = {along: on_scores("low"), f"{along}2": "high:Q"}
    layers["range"] = models.mark_rule(yOffset=lower).encode(**ends)
    dots = models.mark_circle(size=layout.dot**2, yOffset=lower)
    layers["dot"] = dots.encode(**{along: on_scores("score")})
    return layers
