"""The columns of a table of standings: their values, units, shading and links."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from evalsite.board.types import Interval, Standing
from evalsite.core.description import Scale
from evalsite.site.i18n.words import Words
from evalsite.site.templating import UNKNOWN, pointer
from evalsite.util.text import rounded

DEEPEST_SHADE = 10

# Widths in the printed report, in letters of a heading in a wide font.
_PAPER_WIDTH = 60  # on A4, beside the model, its rank, score and interval
_LEAST_WIDTH = 6
_PADDING = 1.3
_UNBREAKABLE = re.compile(r"[^\s\u2e80-\ud7ff]+")  # Chinese can break anywhere


class TableCell(NamedTuple):
    text: str
    interval: str | None = None
    shade: int | None = None
    link: str | None = None


@dataclass(frozen=True)
class Column:
    keys: tuple[str, ...]  # the path to its value in a standing
    title: str
    standings: Sequence[Standing]
    decimals: int
    note: str | None = None  # under the title
    page: str | None = None  # where the title leads
    link: Callable[[str], str | None] | None = None  # where a model's value leads
    is_shaded: bool = False
    is_count: bool = False  # whether it counts answers, so that a zero gets no link

    @property
    def field(self) -> str:
        return pointer(*self.keys)

    def value(self, standing: Standing) -> Any:
        return find(standing, self.keys)

    def cell(self, standing: Standing) -> TableCell:
        value, interval = self.value(standing), self.interval(standing)
        if value is None:
            return TableCell(UNKNOWN)
        return TableCell(
            f"{value:,}" if isinstance(value, int) else rounded(value, self.decimals),
            " – ".join(rounded(end, self.decimals) for end in interval) if interval else None,
            # Shading invites comparison, so only ranked results get it.
            self._shade(value) if self.is_shaded and standing.rank_best else None,
            self.link(standing.model) if self.link and (value or not self.is_count) else None,
        )

    @property
    def has_intervals(self) -> bool:
        return any(map(self.interval, self.standings))

    def interval(self, standing: Standing) -> Interval | None:
        field, *names = self.keys
        way = ("part_intervals", *names) if field == "parts" else ("intervals", field, *names)
        interval: Interval | None = find(standing, way)
        return interval

    @cached_property
    def _ends(self) -> tuple[float, float]:
        """The colour scale's range. It spans all intervals, so noise barely changes a shade."""
        ends: list[float] = []
        for standing in self.standings:
            if standing.rank_best and (value := self.value(standing)) is not None:
                ends += [value, *(self.interval(standing) or ())]
        return min(ends), max(ends)

    def _shade(self, value: float) -> int:
        low, high = self._ends
        return round(DEEPEST_SHADE * ((value - low) / (high - low) if high > low else 0.5))


def is_too_wide_to_print(columns: Iterable[Column]) -> bool:
    """Whether the headings fit a printed page only when rotated, since no word may be broken."""
    words = (_UNBREAKABLE.findall(column.title) for column in columns)
    return sum(max([_LEAST_WIDTH, *map(len, each)]) + _PADDING for each in words) > _PAPER_WIDTH


def find(standing: Standing, keys: Sequence[str]) -> Any:
    found: Any = standing
    for key in keys:
        found = found.get(key) if isinstance(found, Mapping) else getattr(found, key, None)
    return found


def names_under(standings: Sequence[Standing], *keys: str) -> list[str]:
    """The distinct keys of the rows' dicts at the field path `keys`, such as "categories"."""
    return list(dict.fromkeys(name for each in standings for name in find(each, keys) or ()))


def scale_unit(scale: Scale, words: Words) -> str:
    if scale.is_percent:
        return words("unit.percent")
    return words("unit.range", low=scale.worst, high=scale.best)
