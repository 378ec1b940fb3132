"""Ranks, tiers and category leaders, from paired significance tests between a table's models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict, TypeVar

import numpy as np

from evalsite.board.compute.question_scores import RankedScores
from evalsite.board.types import Standing
from evalsite.core.description import Scale
from evalsite.stats import ranks
from evalsite.stats.paired import Pairs

StandingT = TypeVar("StandingT", bound=Standing)


class Rank(TypedDict):
    """The fields of a `Standing` that give its place in a table."""

    rank_best: int | None
    rank_worst: int | None
    tier: int | None


UNRANKED = Rank(rank_best=None, rank_worst=None, tier=None)


class Sensitivity(TypedDict):
    """The fields of a `BoardTable` that say how small a score difference it can detect."""

    draws: int | None
    detectable_gap: float | None
    separating_gap: float | None


@dataclass(frozen=True)
class Ranking:
    """The ranked models of one table, with a paired test between every two of them."""

    scores: RankedScores
    scale: Scale
    level: float = ranks.SIGNIFICANCE

    @cached_property
    def pairs(self) -> Pairs:
        design = next(iter(self.scores.values())).design
        return Pairs(design, np.array([found.values for found in self.scores.values()]))

    @cached_property
    def wins(self) -> ranks.Booleans:
        return ranks.wins(self.pairs, self.level)

    def rank_of(self, model: str) -> Rank:
        return self._ranks.get(model, UNRANKED)

    def sensitivity(self) -> Sensitivity:
        gaps = ranks.detectable_gaps(self.pairs) if len(self.scores) > 1 else None
        alone, among_all = (
            [round(gap * self.scale.points, 11) for gap in gaps] if gaps else (None, None)
        )
        draws = next((found.design.cluster_count for found in self.scores.values()), None)
        return Sensitivity(draws=draws, detectable_gap=alone, separating_gap=among_all)

    def unbeaten(self) -> list[str]:
        """The models that no other model beats significantly, highest score first."""
        entries = zip(-self.pairs.scores, self.scores, self.wins.sum(axis=0), strict=True)
        return [model for _, model, is_beaten in sorted(entries) if not is_beaten]

    @cached_property
    def _ranks(self) -> dict[str, Rank]:
        if len(self.scores) < 2:
            return {model: Rank(rank_best=1, rank_worst=1, tier=1) for model in self.scores}
        ranges, tiers = ranks.rank_ranges(self.wins), ranks.tiers(self.pairs.scores, self.wins)
        return {
            model: Rank(rank_best=best, rank_worst=worst, tier=tier)
            for model, (best, worst), tier in zip(self.scores, ranges, tiers, strict=True)
        }


def best_first(standings: Iterable[StandingT]) -> list[StandingT]:
    """Sort a table's rows by score, with the unranked ones last."""
    return sorted(
        standings, key=lambda s: (s.rank_best is None, s.score is None, -(s.score or 0), s.model)
    )


def leaders(categories: Mapping[str, RankedScores]) -> dict[str, list[str]]:
    """By category, the models that no other model beats significantly in it."""
    # Dividing the significance level keeps more categories from making a false lead likelier.
    return {
        name: Ranking(scores, Scale(), ranks.SIGNIFICANCE / len(categories)).unbeaten()
        for name, scores in categories.items()
        if len(scores) > 1
    }
