"""The intervals of ratios, means and the calibration error, and the majority vote."""

from statistics import fmean, multimode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalsite.stats.calibration import calibration_error, calibration_interval
from evalsite.stats.interval import estimate
from evalsite.stats.metrics import majority_vote, mean_interval, ratio_interval
from tests.support.api import number_of
from tests.support.simulation import DESIGNS, Part


def wilson(right, count):
    return tuple(stats.binomtest(right, count).proportion_ci(method="wilson"))


def bootstrapped(statistic, *columns):
    found = stats.bootstrap(
        columns, statistic, paired=True, n_resamples=2000, method="percentile", rng=0
    )
    return tuple(found.confidence_interval)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_ratio_with_a_constant_denominator_has_the_scores_interval(name):
    design = DESIGNS[name].design
    values = DESIGNS[name].draw(np.random.default_rng(0), [0.7])[0]
    answers = np.full(len(values), 4.0)
    expected = estimate(design, values, answers, pass_fail=True)[1:]
    assert ratio_interval(design, 8 * values, 2 * answers, answers) == pytest.approx(expected)


@pytest.mark.parametrize("right", [0, 13, 20])
def test_correct_given_attempted_has_wilsons_interval_on_the_attempted(right):
    above, below = ((np.arange(50) < count) * 1.0 for count in (right, 20))
    assert ratio_interval(Part(50).design(), above, below, below) == pytest.approx(
        wilson(right, 20)
    )


@pytest.mark.parametrize("costs", [(2, 2, 1), (0.5, 1, 1)], ids=["F-score", "no share"])
def test_the_interval_of_a_ratio_is_close_to_the_bootstraps(costs):
    grades = np.random.default_rng(1).integers(0, 3, 1500)
    above, below = 2.0 * (grades == 0), np.array(costs, float)[grades]
    expected = bootstrapped(lambda a, b, axis: a.sum(axis) / b.sum(axis), above, below)
    found = ratio_interval(Part(1500).design(), above, below, np.ones(1500))
    assert found == pytest.approx(expected, rel=0.015)


def test_a_mean_has_students_interval_or_wilsons():
    turns = np.random.default_rng(2).integers(1, 11, 40).astype(float)
    expected = tuple(stats.ttest_1samp(turns, 0).confidence_interval())
    assert mean_interval(np.arange(40), turns) == pytest.approx(expected)
    assert mean_interval(np.arange(40), turns, (1, 10)) == pytest.approx(expected)
    assert mean_interval(np.arange(40), np.ones(40), (0, 1)) == pytest.approx(wilson(40, 40))


def test_a_mean_without_spread_or_bounds_is_still_uncertain():
    low, high = mean_interval(np.arange(10), np.full(10, 3.0))
    assert 0 < low < 3 < high
    assert mean_interval(np.arange(10), np.zeros(10)) == pytest.approx(wilson(0, 10))


def test_the_interval_of_a_clear_calibration_error_is_close_to_the_bootstraps():
    random = np.random.default_rng(3)
    confidence = random.choice([0.15, 0.75, 0.95], 900)
    correct = (random.random(900) < 0.5) * 1.0
    expected = bootstrapped(calibration_error, confidence, correct)
    found = calibration_interval(np.arange(900), confidence, correct)
    assert found == pytest.approx(expected, abs=0.004)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 100), st.booleans()), min_size=1))
def test_the_calibration_interval_holds_its_estimate_in_any_order(answers):
    clusters, percent, correct = np.array(answers).T
    low, high = calibration_interval(clusters, percent / 100, correct * 1.0)
    assert 0 <= low <= calibration_error(percent / 100, correct * 1.0) <= high <= 1
    assert low < high
    backwards = calibration_interval(-clusters[::-1], percent[::-1] / 100, correct[::-1] * 1.0)
    assert backwards == pytest.approx((low, high), abs=1e-10)


@given(st.lists(st.lists(st.integers(0, 5), min_size=5, max_size=5), min_size=1))
def test_a_vote_scores_the_mean_of_the_most_frequent_answers(rows):
    votes = np.array(rows)
    expected = [fmean([mode == 1 for mode in multimode(filter(None, row))] or [0]) for row in rows]
    assert majority_vote(votes, votes == 1) == pytest.approx(expected)


def test_a_perfect_models_metrics_are_as_uncertain_as_its_score(sums_board):
    board = sums_board(
        benchmark={"kind": "factual", "confidence": True},
        sure=lambda call: f"{number_of(call) + 1000}\nConfidence: 100%",
    )
    board("run")
    result = board.score()
    intervals = result["intervals"]["metrics"]
    for name in ("correct", "f_score", "mean_confidence", "confidence_stated"):
        assert intervals[name] == pytest.approx([result["low"], 100])
    for name in ("incorrect", "calibration_error"):
        assert intervals[name] == pytest.approx([0, 100 - result["low"]])
