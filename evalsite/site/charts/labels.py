"""Measuring, shortening and placing models' names in a chart."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from evalsite.site.text import one_line

Point = tuple[float, float]

_BESIDE = 9  # pixels from a dot's centre to its label
_FURTHER = (22, 38, 56, 80, 110, 150)  # greater distances, with a line from the dot to the label
# In degrees, clockwise from the right. Nothing lies above and left of a frontier.
_DIRECTIONS = (225, 180, 0, 315, 45, 135, 270, 90, 200, 250, 340, 290, 20, 160, 70, 110)
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 20


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


class Label(NamedTuple):
    box: Box
    anchor: Point  # the place on its edge that faces its dot
    align: str
    has_leader: bool


def width(text: str, size: float) -> float:
    """Estimate a text's width in pixels, for the widest common font, as the reader's is unknown."""
    return size * sum(map(_ems, text))


def shortened(names: Iterable[str], pixels: float, size: float) -> list[str]:
    """Shorten model or release names to fit in `pixels` at font `size`, keeping them distinct."""
    names = [one_line(name) for name in names]
    distinct = list(dict.fromkeys(names))
    listed = "\n".join(distinct)

    def fits_one_name(label: str) -> bool:
        pattern = ".+".join(map(re.escape, label.split("…", 2)))
        return len(re.findall(f"(?m)^{pattern}$", listed)) == 1

    labels = {}
    for number, name in enumerate(distinct, 1):
        if width(name, size) <= pixels:
            labels[name] = name
        elif label := next(filter(fits_one_name, _cuts(name, pixels / size)), None):
            labels[name] = label
        else:
            mark = f" #{number}"
            labels[name] = next(_cuts(name, pixels / size - width(mark, 1))) + mark
    return [labels[name] for name in names]


def _cuts(name: str, ems: float) -> Iterator[str]:
    """Yield ways to shorten a name. The middle is cut first, as names often differ at the end."""

    def start(text: str, room: float) -> str:
        return text[: bisect_right(list(accumulate(map(_ems, text))), room)]

    def end(room: float) -> str:
        return start(name[::-1], room)[::-1]

    room = ems - _ems("…")
    head = start(name, room / 2)
    yield f"{head}…{end(room - width(head, 1))}"
    yield f"{start(name, room)}…"
    yield f"…{end(room)}"
    for head in (start(name, room / 3), ""):
        for word in islice(_WORD.finditer(name, len(head) + 1), _MOST_WORDS):
            rest = name[word.start() :]
            shown = start(rest, room - _ems("…") - width(head, 1))
            yield f"{head}…{shown}{'…' * (shown != rest)}"


def place(
    dots: Sequence[Point],
    names: Sequence[str],
    urgent: int,
    size: int,
    frame: Box,
    lines: list[Box],
) -> dict[int, Label]:
    """Place `names` at font `size` within `frame`, clear of dots, `lines` and each other.

    Returns the labels that fit, by dot index. Earlier dots choose first, and the first `urgent` of
    them may have a label further away. Dots beyond the last name get none.
    """
    placed: dict[int, Label] = {}
    taken = list(lines)
    for number, (dot, name) in enumerate(zip(dots, names, strict=False)):
        # An optional label must lie nearer to its own dot than to any other.
        clearance = _BESIDE + (-1 if number < urgent else 3)
        others = [_around(other, clearance) for other in dots if other != dot]
        distances = (_BESIDE, *_FURTHER) if number < urgent else (_BESIDE,)
        for label in _candidates(dot, width(name, size), size + 4, distances):
            if not frame.holds(label.box) or any(map(label.box.meets, [*taken, *others])):
                continue
            leader = _leader(dot, label.anchor) if label.has_leader else []
            if not any(step.meets(each.box) for step in leader for each in placed.values()):
                placed[number] = label
                taken += [label.box, *leader]
                break
    return placed


def _candidates(
    dot: Point, length: float, height: float, distances: Sequence[int]
) -> Iterator[Label]:
    for distance in distances:
        for degrees in _DIRECTIONS:
            angle = math.radians(degrees)
            across, down = round(math.cos(angle), 2), round(math.sin(angle), 2)
            x, y = dot[0] + distance * across, dot[1] + distance * down
            left, top = x - length * _behind(across), y - height * _behind(down)
            box = Box(left, top, left + length, top + height)
            align = {0: "left", 0.5: "center", 1: "right"}[_behind(across)]
            yield Label(box, (x, y), align, distance > _BESIDE)


def _behind(direction: float) -> float:
    """The fraction of a label left of or above its anchor, if it extends in `direction`."""
    return 0.5 if direction == 0 else float(direction < 0)


def _leader(start: Point, end: Point) -> list[Box]:
    steps = int(math.dist(start, end) / 4)
    across, down = (end[0] - start[0]) / steps, (end[1] - start[1]) / steps
    return [_around((start[0] + across * n, start[1] + down * n), 1) for n in range(1, steps)]


def _around(point: Point, radius: float) -> Box:
    return Box(point[0] - radius, point[1] - radius, point[0] + radius, point[1] + radius)


def _ems(letter: str) -> float:
    if letter in " !'(),-./:;I[\\]fijlrt|":
        return 0.42
    if letter in "#%+<=>@MW^mw~…" or unicodedata.east_asian_width(letter) in "WF":
        return 1
    if not letter.isascii():
        return 0.9
    return 0.79 if letter.isupper() else 0.64
