"""The chart of each model's score across releases, dotted where the protocol changed."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from evalsite.site.charts import drawing as draw
from evalsite.site.charts.drawing import Drawing, Layout, Owner, Padding, Row, in_pixels, on_scores
from evalsite.site.charts.labels import shortened, width
from evalsite.site.pages.changes import History
from evalsite.site.templating import number
from evalsite.site.text import visible

NAMED = 8  # as many as the stylesheet has colours
_TO_LABELS = 16  # pixels from the plot's edge
_RELEASE_WIDTH = 110


_TICKS = 5  # of the scores
_LAYOUTS = {
    "wide": Layout(850, 300, 220, 13),
    "half": Layout(310, 220, 150, 12),
    "narrow": Layout(150, 220, 104, 11),
}


def drawing(history: History, form: str) -> Drawing:
    layout, scale = _LAYOUTS[form], history.ranking.scale
    step = layout.width / (len(history.snapshots) - 0.6)
    places = [step * (at + 0.3) for at in range(len(history.snapshots))]
    known = [score for line in history.scores.values() for score in line if score is not None]
    margin = (max(known) - min(known)) * 0.07 or 1
    # Only a sliver lies below the lowest possible score, so that no tick stands there.
    floor = scale.worst - (max(known) - min(known) + margin) * 0.04
    domain = max(min(known) - margin, floor), max(known) + margin

    colours = _colours(history)
    owners = []
    data: dict[str, list[Row]] = {"dots": [], "lines": [], "bridges": []}
    for owner, (model, scores) in enumerate(history.scores.items()):
        course = " → ".join(number(score, scale) for score in scores)
        tooltip = f"{visible(history.names[model])} · {course}"
        owners.append(Owner(visible(model), tooltip, model in colours, colours.get(model)))
        points = [
            {"owner": str(owner), "x": x, "score": score}
            for x, score in zip(places, scores, strict=True)
        ]
        data["dots"] += [point for point in points if point["score"] is not None]
        for at, (start, end) in enumerate(pairwise(points), 1):
            if None not in (start["score"], end["score"]):
                line = start | {"x2": end["x"], "end": end["score"]}
                data["bridges" if at in history.breaks else "lines"].append(line)
    data["breaks"] = [
        {"x": places[at] - step * 0.62, "x2": places[at] - step * 0.38} for at in history.breaks
    ]
    data["releases"] = list(_releases(history, places, layout))
    data["labels"] = _labels(history, places[-1], domain, layout)
    right = _TO_LABELS + 3 * layout.font + layout.name_width
    padding = Padding(38, right, 8, 38)
    signals = draw.score_signals(domain, _TICKS)
    return Drawing(_design, form, layout.width, layout.height, padding, signals, data, owners)


def _named(history: History) -> list[tuple[str, float]]:
    """The newest release's best models with their scores. Only these get a label in the chart."""
    newest = ((model, line[-1]) for model, line in history.scores.items())
    return [(model, score) for model, score in newest if score is not None][:NAMED]


def _colours(history: History) -> dict[str, int]:
    models = [model for model, _ in _named(history)]
    kept = {model: at for at, model in enumerate(history.favourites[:NAMED]) if model in models}
    free = (colour for colour in range(NAMED) if colour not in kept.values())
    return {model: kept[model] if model in kept else next(free) for model in models}


def _releases(history: History, places: list[float], layout: Layout) -> Iterator[Row]:
    """The axis labels of the releases. Crowded ones alternate between two lines, or are skipped."""
    font = layout.font - 1
    names = shortened((each.release for each in history.snapshots), _RELEASE_WIDTH, font)
    needed = math.ceil((max(width(name, font) for name in names) + 6) / (places[1] - places[0]))
    for turn, at in enumerate(range(len(names) - 1, -1, -math.ceil(needed / 2))):
        line = turn % 2 if needed > 1 else 0
        yield {"x": places[at], "y": layout.height + 14 + 14 * line, "name": names[at]}


def _labels(history: History, x: float, domain: tuple[float, float], layout: Layout) -> list[Row]:
    """The models' labels, each as near to the end of its line as its neighbours allow."""
    named, (low, high) = _named(history), domain
    apart = (high - low) * (layout.font + 4) / layout.height
    levels: list[float] = []
    for at, (_, score) in enumerate(named):
        ceiling = levels[-1] - apart if levels else high
        levels.append(max(min(score, ceiling), low + apart * (len(named) - at - 0.5)))
    names = shortened((history.names[m] for m in history.scores), layout.name_width, layout.font)
    labels = dict(zip(history.scores, names, strict=True))
    return [
        {
            "owner": str(owner),
            "x": x + 5,
            "x2": layout.width + _TO_LABELS - 3,
            "score": score,
            "end": level,
            "shown": number(score, history.ranking.scale),
            "name": labels[model],
        }
        for owner, ((model, score), level) in enumerate(zip(named, levels, strict=True))
    ]


def _design(form: str) -> dict[str, Any]:
    import altair as alt

    layout = _LAYOUTS[form]

    def owned(name: str) -> Any:
        marks = alt.Chart({"name": name})
        return marks.encode(description="owner:N", x=in_pixels("x"), y=on_scores("score"))

    def segments(name: str) -> Any:
        return owned(name).mark_rule().encode(x2="x2:Q", y2="end:Q")

    def label(field: str, indent: int) -> Any:
        marks = owned("labels").mark_text(fontSize=layout.font, align="left")
        x = alt.value(layout.width + _TO_LABELS + indent)
        return marks.encode(x=x, y=on_scores("end"), text=f"{field}:N")

    bands = alt.Chart({"name": "breaks"}).mark_rect(cornerRadius=5)
    releases = alt.Chart({"name": "releases"}).mark_text(fontSize=layout.font - 1)
    return {
        "band": bands.encode(
            x=in_pixels("x"), x2="x2:Q", y=alt.value(0), y2=alt.value(layout.height)
        ),
        "release": releases.encode(x=in_pixels("x"), y=in_pixels("y"), text="name:N"),
        "line": segments("lines"),
        "bridge": segments("bridges"),
        "leader": segments("labels"),
        "dot": owned("dots").mark_circle(size=56),
        "value": label("shown", 0),
        "name": label("name", 3 * layout.font),
    }
