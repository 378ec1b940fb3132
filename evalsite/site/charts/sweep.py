"""The chart of a training run's score from checkpoint to checkpoint."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from evalsite.board.releases.view import SweepStep
from evalsite.site.charts import drawing as draw
from evalsite.site.charts.drawing import Drawing, Layout, Padding, Row, in_pixels, on_scores
from evalsite.site.charts.labels import shortened, width
from evalsite.site.pages.sweeps import Curve

_TICKS = 5  # of the scores
_LAYOUTS = {
    "wide": Layout(1060, 280, 110, 12),
    "half": Layout(470, 220, 90, 12),
    "narrow": Layout(280, 200, 70, 11),
}
_PADDING = Padding(38, 14, 8, 26)
_MARGIN = 24  # pixels between the plot's edge and the outermost checkpoints


def drawing(curve: Curve, form: str) -> Drawing:
    layout, scale = _LAYOUTS[form], curve.ranking.scale
    steps = curve.sweep.steps
    places = dict(zip((each.model for each in steps), _places(steps, layout), strict=True))
    data: dict[str, list[Row]] = {"dots": [], "lines": [], "bridges": []}
    owners, joined = [], []
    for at, point in enumerate(curve.scored):
        low, score, high = draw.interval(point.result)
        name = curve.ranking.names[point.result.model]
        owners.append(draw.owner(point.result, name, scale, point.is_full))
        x = places[point.step.model]
        data["dots"].append({"owner": str(at), "x": x, "score": score, "low": low, "high": high})
        # Only ranked results answer the same questions.
        joined += [data["dots"][-1]] if point.result.rank_best else []
    data["bridges" if curve.is_trial else "lines"] = [
        start | {"x2": end["x"], "end": end["score"]} for start, end in pairwise(joined)
    ]
    data["steps"] = list(_ticks(steps, list(places.values()), layout))
    signals = draw.score_signals(
        draw.score_domain([point.result for point in curve.scored]), _TICKS
    )
    return Drawing(_design, form, layout.width, layout.height, _PADDING, signals, data, owners)


def _numbers(steps: Sequence[SweepStep]) -> list[int]:
    numbers = [each.step for each in steps if each.step is not None]
    return numbers if len(set(numbers)) == len(numbers) > 1 else []


def _places(steps: Sequence[SweepStep], layout: Layout) -> list[float]:
    """Each checkpoint's x position, in proportion to its step. Any without a step follow evenly."""
    along: list[float] = [*_numbers(steps)] or [0]
    gap = (along[-1] - along[0]) / min(len(along) - 1, 5) if along[1:] else 1
    along += [along[-1] + gap * (at + 1) for at in range(len(steps) - len(along))]
    if len(along) == 1:
        return [layout.width / 2]
    pixels = (layout.width - 2 * _MARGIN) / (along[-1] - along[0])
    return [_MARGIN + (each - along[0]) * pixels for each in along]


def _ticks(steps: Sequence[SweepStep], places: Sequence[float], layout: Layout) -> Iterator[Row]:
    """The axis labels of the checkpoints that have room for one, from the last backwards."""
    numbers, free_until = _numbers(steps), math.inf
    names = [*(f"{number:,}" for number in numbers), *(s.label for s in steps[len(numbers) :])]
    for at, name in reversed(list(enumerate(shortened(names, layout.name_width, layout.font)))):
        half = width(name, layout.font) / 2 + 6
        x = min(places[at], layout.width + _PADDING.right - half + 6)
        if x + half <= free_until:
            free_until = x - half
            yield {"x": x, "y": layout.height + 16, "name": name}


def _design(form: str) -> dict[str, Any]:
    import altair as alt

    def marks(name: str, field: str) -> Any:
        return alt.Chart({"name": name}).encode(x=in_pixels("x"), y=on_scores(field))

    def segments(name: str) -> Any:
        return marks(name, "score").mark_rule().encode(x2="x2:Q", y2="end:Q")

    names = alt.Chart({"name": "steps"}).mark_text(fontSize=_LAYOUTS[form].font)
    return {
        "step": names.encode(x=in_pixels("x"), y=in_pixels("y"), text="name:N"),
        "line": segments("lines"),
        "bridge": segments("bridges"),
        "whisker": marks("dots", "low").mark_rule().encode(y2="high:Q", description="owner:N"),
        "dot": marks("dots", "score").mark_circle(size=64).encode(description="owner:N"),
    }
