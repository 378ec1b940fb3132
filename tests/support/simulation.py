"""Simulated benchmarks whose true scores are known, for checking intervals and tests."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from evalsite.board.compute.question_scores import QuestionScores
from evalsite.board.compute.ranking import leaders
from evalsite.stats import ranks
from evalsite.stats.calibration import calibration_interval
from evalsite.stats.design import Design
from evalsite.stats.interval import estimate
from evalsite.stats.metrics import majority_vote, mean_interval, pass_at_k, ratio_interval
from evalsite.stats.paired import Pairs

TRUE_SCORES = np.linspace(0.1, 0.9, 17)
EQUAL_MODELS = 20


@dataclass
class Part:
    questions: int
    per_cluster: int = 1
    repeats: int = 1
    is_rated: bool = False  # a rating is the mean of nine related passes

    def design(self):
        return Design.pooled(np.arange(self.questions) // self.per_cluster)

    def draw(self, random, truths):
        """A row for each model. Fresh questions are drawn, and all models get the same."""
        shape = (len(truths), self.questions)
        clusters = np.arange(self.questions) // self.per_cluster
        # The variances add up to 1, so an answer passes with just the true chance.
        difficulty = (
            0.3**0.5 * random.normal(size=self.questions)[clusters]
            + 0.2**0.5 * random.normal(size=self.questions)
            + 0.1**0.5 * random.normal(size=shape)[:, clusters]
            + 0.15**0.5 * random.normal(size=shape)
        )
        luck = 0.5 * random.normal(size=(9 if self.is_rated else self.repeats, *shape))
        return (difficulty + luck < ndtri(truths)[:, None]).mean(axis=0)


@dataclass
class Simulated:
    """Parts of equal weight, from harder to easier."""

    parts: list[Part]

    @cached_property
    def design(self):
        return Design.joined([part.design() for part in self.parts], [1] * len(self.parts))

    def draw(self, random, truths):
        truths = np.array(truths)
        tilts = np.linspace(-0.5, 0.5, len(self.parts)) * (len(self.parts) > 1)
        room = np.minimum(truths, 1 - truths)
        pairs = zip(self.parts, tilts, strict=True)
        return np.hstack([part.draw(random, truths + tilt * room) for part, tilt in pairs])

    def score_covers(self, random, truth):
        answers = np.concatenate([np.full(part.questions, part.repeats) for part in self.parts])
        pass_fail = not any(part.is_rated for part in self.parts)
        found = estimate(self.design, self.draw(random, [truth])[0], answers, pass_fail=pass_fail)
        return found.low <= truth <= found.high

    def difference_covers(self, random, truth):
        other = np.clip(truth + random.uniform(-0.2, 0.2), 0.05, 0.95)
        pairs = Pairs(self.design, self.draw(random, [truth, other]))
        return pairs.low[0, 1] <= truth - other <= pairs.high[0, 1]

    def shows_a_false_difference(self, random, truth):
        return ranks.wins(Pairs(self.design, self.draw(random, [truth] * EQUAL_MODELS))).any()

    def shows_a_false_lead(self, random, truth):
        """In any of six categories that each have this design."""
        categories = {
            str(category): {
                str(model): QuestionScores(self.design, row, np.ones(len(row)), pass_fail=True)
                for model, row in enumerate(self.draw(random, [truth] * EQUAL_MODELS))
            }
            for category in range(6)
        }
        return any(len(unbeaten) < EQUAL_MODELS for unbeaten in leaders(categories).values())


DESIGNS = {
    "30 questions": Simulated([Part(30)]),
    "300 questions": Simulated([Part(300)]),
    "30 questions, 4 repeats": Simulated([Part(30, repeats=4)]),
    "50 clusters of 2": Simulated([Part(100, per_cluster=2)]),
    "15 clusters of 8": Simulated([Part(120, per_cluster=8)]),
    "categories of 15, 40 and 150": Simulated([Part(15), Part(40), Part(150)]),
    "40 ratings": Simulated([Part(40, is_rated=True)]),
    "8 categories of 12 ratings": Simulated([Part(12, is_rated=True)] * 8),
    "parts of 10 and 300": Simulated([Part(10), Part(300)]),
    "overall, of four mixed parts": Simulated(
        [Part(200, per_cluster=2), Part(20), Part(60, is_rated=True), Part(50, repeats=3)]
    ),
}


def _ratio_covers(design, cost_of_abstaining, repeats=1):
    """A third of the answers abstain. They count in the denominator for this much."""

    def covers(random, truth):
        count = len(design.weights)
        attempted = Part(count, repeats=repeats).draw(random, np.array([2 / 3]))[0]
        right = attempted * Part(count).draw(random, np.array([truth]))[0]
        below = attempted + cost_of_abstaining * (1 - attempted)
        answers = repeats * (np.ones(count) if cost_of_abstaining else attempted)
        low, high = ratio_interval(design, right, below, answers)
        return low <= 2 * truth / (2 + cost_of_abstaining) <= high

    return covers


def _instructions_cover(design):
    """Each question has one to five instructions, which are alike in difficulty."""

    def covers(random, truth):
        given = random.integers(1, 6, len(design.weights))
        chances = random.beta(3 * truth, 3 * (1 - truth), design.cluster_count)[design.clusters]
        low, high = ratio_interval(design, 1.0 * random.binomial(given, chances), given, given)
        return low <= truth <= high

    return covers


def _repeats_cover(design, repeats, k=None):
    """Whether the interval of pass@k covers it, or without `k` that of the majority vote."""

    def draw(random, truth, clusters):
        chances = random.beta(truth, 1 - truth, clusters.max() + 1)[clusters, None]
        shape = len(clusters), repeats
        right = random.random(shape) < chances
        if k:
            return pass_at_k(np.full(len(clusters), repeats), right.sum(axis=1), k)
        # One wrong answer is tempting, and some replies have none.
        return majority_vote(np.where(right, 1, random.choice([0, 2, 2, 2, 3, 4], shape)), right)

    @cache
    def true_value(truth):
        return draw(np.random.default_rng(1), truth, np.arange(30_000)).mean()

    def covers(random, truth):
        values = draw(random, truth, design.clusters)
        answers = np.full(len(values), repeats / (k or repeats))
        found = estimate(design, values, answers, pass_fail=True)
        return found.low <= true_value(truth) <= found.high

    return covers


def _count_covers(random, truth):
    low, high = mean_interval(np.arange(50), random.geometric(truth, 50).astype(float))
    return low <= 1 / truth <= high


def _calibration_covers(count, overconfidence):
    def covers(random, truth):
        accuracy = random.beta(4 * truth, 4 * (1 - truth), count)
        confidence = accuracy + overconfidence * (1 - accuracy)
        correct = (random.random(count) < accuracy).astype(float)
        low, high = calibration_interval(np.arange(count), confidence, correct)
        return low <= overconfidence * (1 - truth) <= high

    return covers


_PLAIN = Part(60).design()
_CLUSTERED = Part(60, per_cluster=3).design()
METRICS = {
    "correct given attempted, 60 questions": _ratio_covers(_PLAIN, 0),
    "the same, 3 repeats": _ratio_covers(_PLAIN, 0, repeats=3),
    "the same, 4 categories of 60": _ratio_covers(Design.joined([_PLAIN] * 4, [1] * 4), 0),
    "F-score, 60 questions": _ratio_covers(_PLAIN, 0.5),
    "instructions followed, 60 questions": _instructions_cover(_PLAIN),
    "the same, 20 clusters of 3": _instructions_cover(_CLUSTERED),
    "pass@2 of 8 repeats, 30 questions": _repeats_cover(Part(30).design(), 8, k=2),
    "pass@8 of 8 repeats, 30 questions": _repeats_cover(Part(30).design(), 8, k=8),
    "maj@4, 30 questions": _repeats_cover(Part(30).design(), 4),
    "maj@8, 20 clusters of 3": _repeats_cover(_CLUSTERED, 8),
    "mean turns, 50 episodes": _count_covers,
    "calibration error, 500 overconfident answers": _calibration_covers(500, 0.6),
    "calibration error, 100 calibrated answers": _calibration_covers(100, 0),
    "calibration error, 500 calibrated answers": _calibration_covers(500, 0),
}


def share(happens, trials, seed=0):
    """How often, over trials that go through the true scores in turn."""
    random = np.random.default_rng(seed)
    return np.mean([happens(random, truth) for truth in np.resize(TRUE_SCORES, trials)])
