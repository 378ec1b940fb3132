"""Ranks, tiers and leaders, from the paired tests of a table's models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from evalsite.board.compute.question_scores import RankedScores
from evalsite.board.types import Standing
from evalsite.core.description import Scale
from evalsite.stats import ranks
from evalsite.stats.paired import Pairs

StandingT = TypeVar("StandingT", bound=Standing)


@dataclass(frozen=True)
class Ranking:
    """The ranked models of one table, each against each."""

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

    def ranked(self, standings: Sequence[StandingT]) -> list[StandingT]:
        """Best first and the unranked last."""
        places = self._places()
        return sorted(
            (standing.model_copy(update=places.get(standing.model)) for standing in standings),
            key=lambda s: (s.rank_best is None, s.score is None, -(s.score or 0), s.model),
        )

    def sensitivity(self) -> dict[str, Any]:
        """The fields of a table that say how fine a difference it can show."""
        gaps = ranks.detectable_gaps(self.pairs) if len(self.scores) > 1 else None
        alone, among_all = (
            [round(gap * self.scale.points, 11) for gap in gaps] if gaps else (None, None)
        )
        draws = next((found.design.cluster_count for found in self.scores.values()), None)
        return {"draws": draws, "detectable_gap": alone, "separating_gap": among_all}

    def unbeaten(self) -> list[str]:
        """Highest first."""
        entries = zip(-self.pairs.scores, self.scores, self.wins.sum(axis=0), strict=True)
        return [model for _, model, is_beaten in sorted(entries) if not is_beaten]

    def _places(self) -> dict[str, dict[str, int]]:
        if len(self.scores) < 2:
            return {model: {"rank_best": 1, "rank_worst": 1, "tier": 1} for model in self.scores}
        ranges, tiers = ranks.rank_ranges(self.wins), ranks.tiers(self.pairs.scores, self.wins)
        return {
            model: {"rank_best": best, "rank_worst": worst, "tier": tier}
            for model, (best, worst), tier in zip(self.scores, ranges, tiers, strict=True)
        }


def leaders(categories: Mapping[str, RankedScores]) -> dict[str, list[str]]:
    """Who could be first in each. Many categories must not make a false lead likelier."""
    return {
        name: Ranking(scores, Scale(), ranks.SIGNIFICANCE / len(categories)).unbeaten()
        for name, scores in categories.items()
        if len(scores) > 1
    }
