"""Turning an Altair design and its data into compact SVG, which charts.css then colours."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from evalsite.board.types import Standing
from evalsite.core.description import Scale
from evalsite.core.hashing import digest
from evalsite.site.cache import BuildCache
from evalsite.site.templating import number, span
from evalsite.site.text import visible
from evalsite.util.text import as_json

Row = dict[str, Any]
# Gives a chart's Altair layers, the lowest first. A layer's name becomes the class of its marks.
Design = Callable[[str], dict[str, Any]]

_GEOMETRY = ("transform", "d", "x2", "y2", "text-anchor", "font-size")
_AXIS_PARTS = {"role-axis-grid": "grid", "role-axis-label": "tick"}
_FRACTION = re.compile(r"-?\d+\.\d+(e-\d+)?")
_CONFIG = {
    "axis": {
        "aria": False,
        "domain": False,
        "ticks": False,
        "title": None,
        "labelFlush": False,
        "labelOverlap": False,  # Vega would measure the labels with this machine's fonts
        "labelFontSize": 12,
        "labelPadding": 8,
    }
}


class Padding(NamedTuple):
    """The space around a plot, in pixels. It is fixed, so that no chart depends on local fonts."""

    left: int
    right: int
    top: int
    bottom: int


class Layout(NamedTuple):
    """The sizes, in pixels, of a plot whose marks are labelled with models' names."""

    width: int
    height: int
    name_width: int
    font: int


class Owner(NamedTuple):
    """The model that some of a chart's marks belong to, with their tooltip and highlighting."""

    model: str
    tooltip: str
    stands_out: bool
    colour: int | None = None  # of one that stands out, where they must be told apart


@dataclass(frozen=True)
class Drawing:
    """Everything needed to draw one chart: its Vega-Lite template (`design`), size and data."""

    design: Design
    variant: str  # the design's argument
    width: int  # of the plot, without the padding
    height: int
    padding: Padding
    signals: dict[str, Any]  # by the names that the design's expressions use
    datasets: dict[str, list[Row]]  # text reaches Vega only here, never inside an expression
    owners: list[Owner]  # a mark's `description` is an index into this list

    @property
    def cache_key(self) -> str:
        return digest(vars(self) | {"design": self.design.__module__})

    def svg(self) -> str:
        import vl_convert

        vega = _compiled(self.design, self.variant)
        data = [
            each | {"values": self.datasets[each["name"]]} if "source" not in each else each
            for each in vega["data"]
        ]
        filled = vega | {
            "width": self.width,
            "height": self.height,
            "padding": self.padding._asdict(),
            "signals": [{"name": name, "value": value} for name, value in self.signals.items()],
            "data": data,
        }
        return _lean(vl_convert.vega_to_svg(filled, allowed_base_urls=[]), self.owners)


class ScoreInterval(NamedTuple):
    low: float
    score: float
    high: float


def interval(standing: Standing) -> ScoreInterval:
    """A scored row's (low, score, high). A missing end of the interval is set to the score."""
    score, low, high = standing.score, standing.low, standing.high
    assert score is not None
    return ScoreInterval(score if low is None else low, score, score if high is None else high)


def owner(standing: Standing, name: str, scale: Scale, stands_out: bool, *details: str) -> Owner:
    score = f"{number(standing.score, scale)} ({span(standing.low, standing.high, scale)})"
    return Owner(visible(standing.model), " · ".join([visible(name), score, *details]), stands_out)


def on_scores(field: str) -> Row:
    """The Vega-Lite encoding that puts `field` on the score axis, which `score_signals` sets."""
    scale = {"domain": {"expr": "scores"}, "nice": False, "zero": False}
    axis = {"values": {"expr": "score_ticks"}, "format": ".6~f"}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}


def score_signals(domain: tuple[float, float], ticks: int) -> dict[str, Any]:
    """The Vega signals of the score axis: its domain, and about `ticks` tick values, at least 2."""
    low, high = domain
    power = math.floor(math.log10(high - low))
    choices = [
        [round(n * step, 12) for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        for step in (each * 10.0**p for p in range(power, power - 3, -1) for each in (5, 2, 1))
    ]
    nearest = min((c for c in choices if len(c) > 1), key=lambda c: abs(math.log(len(c) / ticks)))
    return {"scores": domain, "score_ticks": nearest}


def in_pixels(field: str) -> Row:
    return {"field": field, "type": "quantitative", "scale": None, "axis": None}


def score_domain(standings: list[Standing]) -> tuple[float, float]:
    """The range of a score axis that holds all the standings' intervals, with a small margin."""
    ends = [end for standing in standings for end in interval(standing)]
    margin = (max(ends) - min(ends)) * 0.04 or 1
    return min(ends) - margin, max(ends) + margin


@cache
def _compiled(design: Design, variant: str) -> dict[str, Any]:
    """Compile a design to a Vega specification. Cached, as it takes twice as long as drawing."""

    def compile_design() -> bytes:
        import altair as alt
        import vl_convert

        layers = (layer.properties(name=kind) for kind, layer in design(variant).items())
        chart = alt.layer(*layers).properties(width=1, height=1, autosize="none", config=_CONFIG)
        return as_json(vl_convert.vegalite_to_vega(chart.to_dict(validate=False)))

    content = BuildCache.compiled().get(f"{design.__module__}-{variant}", compile_design)
    vega: dict[str, Any] = json.loads(content)
    return vega


def _lean(svg: str, owners: list[Owner]) -> str:
    """Reduce Vega's SVG to its geometry, with each model's marks in a group of their own."""
    source = ElementTree.fromstring(svg)
    root = Element("svg", {name: source.attrib[name] for name in ("width", "height", "viewBox")})
    plot = SubElement(root, "g", transform=source[-1].attrib["transform"])
    groups = []
    for each in owners:
        group = Element("g", {"data-model": each.model})
        if each.stands_out:
            group.set("class", "first" if each.colour is None else f"first colour-{each.colour}")
        SubElement(group, "title").text = each.tooltip
        groups.append(group)
    for kind, shift, marks in _layers(source[-1], ""):
        shared = SubElement(plot, "g", transform=shift) if shift else plot
        for mark in marks:
            place = mark.get("aria-label", "")
            geometry = {
                name: _rounded(mark.attrib[name]) for name in _GEOMETRY if name in mark.attrib
            }
            parent = groups[int(place)] if place.isdigit() else shared
            tag = mark.tag.rpartition("}")[2]
            SubElement(parent, tag, {"class": kind} | geometry).text = mark.text
    plot.extend(reversed(groups))  # the best lie on top
    return ElementTree.tostring(root, encoding="unicode")


def _layers(element: Element, shift: str) -> Iterator[tuple[str, str, Element]]:
    """Yield each SVG mark group's name, transform (added to `shift`) and element, in order."""
    for child in element:
        classes = child.get("class", "").split()
        if "role-mark" in classes:
            yield classes[-1].removesuffix("_marks"), shift, child
        elif classes and classes[-1] in _AXIS_PARTS:
            yield _AXIS_PARTS[classes[-1]], shift, child
        else:
            own = child.get("transform", "").replace("translate(0,0)", "")
            yield from _layers(child, shift + own)


def _rounded(geometry: str) -> str:
    return _FRACTION.sub(lambda found: f"{round(float(found[0]), 1):zg}", geometry)
