"""A model's score on each question, and the questions' grouping by category, group and tag."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalsite.board.compute.category_tree import category_weights, subgroups
from evalsite.board.compute.gradebook import QuestionList
from evalsite.core.description import Group, Scale
from evalsite.stats.design import Design, Floats, Integers
from evalsite.stats.interval import ScoreEstimate, estimate
from evalsite.util.grouping import grouped


class QuestionSubset(NamedTuple):
    """Some of a `QuestionFrame`'s questions, such as one category, with their own weights."""

    indexes: Integers
    design: Design


@dataclass(frozen=True)
class QuestionScores:
    """One model's mean score, from 0 to 1, on each question that has a graded answer."""

    design: Design
    values: Floats
    answers: Floats
    pass_fail: bool
    is_exact: bool = False  # any other questions would give the same score

    def estimate(self, scale: Scale) -> ScoreEstimate:
        shares = estimate(self.design, self.values, self.answers, pass_fail=self.pass_fail)
        found = ScoreEstimate(*(on_scale(share, scale) for share in shares))
        return as_point(found) if self.is_exact else found

    def estimates(
        self, subsets: Mapping[str, QuestionSubset], scale: Scale
    ) -> dict[str, ScoreEstimate]:
        return {name: self.within(subset).estimate(scale) for name, subset in subsets.items()}

    def within(self, part: QuestionSubset) -> "QuestionScores":
        values, answers = self.values[part.indexes], self.answers[part.indexes]
        return QuestionScores(part.design, values, answers, self.pass_fail, self.is_exact)


def as_point(found: ScoreEstimate) -> ScoreEstimate:
    """An estimate whose confidence interval is only the score itself."""
    return ScoreEstimate(found.score, found.score, found.score)


# The question scores of a table's ranked models, by model. They share one design.
RankedScores = Mapping[str, QuestionScores]


def joined(parts: Sequence[RankedScores], weights: Sequence[float]) -> dict[str, QuestionScores]:
    """Combine several tables' question scores by weight, for the models that all of them rank."""
    models = [model for model in parts[0] if all(model in part for part in parts)] if parts else []
    if not models:
        return {}
    design = Design.joined([part[models[0]].design for part in parts], weights)
    return {
        model: QuestionScores(
            design,
            np.concatenate([part[model].values for part in parts]),
            np.concatenate([part[model].answers for part in parts]),
            all(part[model].pass_fail for part in parts),
            all(part[model].is_exact for part in parts),
        )
        for model in models
    }


def on_scale(share: float, scale: Scale) -> float:
    """Convert a share from 0 to 1 into a score on the benchmark's scale."""
    # Rounded only as far as floating-point noise, so that 29 of 100 is 29, not 28.999999999999996.
    return round((scale.low + share * (scale.high - scale.low)) * scale.factor, 11)


class QuestionFrame:
    """The questions that a score is computed over, with their weights, clusters and subsets.

    A protocol's complete results share one. An incomplete result's has only its graded questions.
    """

    def __init__(self, questions: QuestionList, positions: Sequence[int]) -> None:
        self._questions = questions
        self.scoring = questions.scoring
        self.positions = list(positions)
        self.categories = [questions.categories[position] for position in positions]
        # The tuple keeps a question without a cluster apart from every other cluster.
        self._clusters = [
            (position,) if questions.clusters[position] is None else questions.clusters[position]
            for position in positions
        ]

    @cached_property
    def design(self) -> Design:
        return self._part(range(len(self.positions)), self.scoring.tree).design

    @cached_property
    def pooled(self) -> Design:
        """The statistical design in which every question weighs the same."""
        return self._part(range(len(self.positions))).design

    @cached_property
    def by_category(self) -> dict[str, QuestionSubset]:
        return self._split(self.categories)

    @cached_property
    def by_group(self) -> dict[str, QuestionSubset]:
        parts = {}
        for group in subgroups(self.scoring.tree, self.by_category):
            members = set(group.categories())
            indexes = [at for at, category in enumerate(self.categories) if category in members]
            parts[group.name] = self._part(indexes, group)
        return parts

    @cached_property
    def by_tag(self) -> dict[str, dict[str, QuestionSubset]]:
        split = {
            tag: self._split(values[position] for position in self.positions)
            for tag, values in self._questions.tags.items()
        }
        return {tag: parts for tag, parts in split.items() if parts}

    def _split(self, labels: Iterable[str | None]) -> dict[str, QuestionSubset]:
        groups = grouped((label, at) for at, label in enumerate(labels) if label is not None)
        return {label: self._part(indexes) for label, indexes in groups.items()}

    def _part(self, indexes: Sequence[int], tree: Group | None = None) -> QuestionSubset:
        categories = [self.categories[at] for at in indexes]
        weights = category_weights(tree, set(categories)) if tree else None
        design = Design.of(categories, [self._clusters[at] for at in indexes], weights)
        return QuestionSubset(np.array(indexes, np.intp), design)
