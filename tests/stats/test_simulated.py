"""Short runs of the simulations in tests/tools/coverage.py."""

import pytest

from tests.support.simulation import DESIGNS, METRICS, share


def assert_covers(covers, trials):
    # The bounds are 92 and 98%, widened by the simulation's standard error.
    assert 0.905 <= share(covers, trials) <= 0.988


@pytest.mark.parametrize("name", DESIGNS)
def test_intervals_cover_scores_and_differences(name):
    assert_covers(DESIGNS[name].score_covers, 340)
    assert_covers(DESIGNS[name].difference_covers, 340)


@pytest.mark.parametrize("name", METRICS)
def test_intervals_cover_metrics(name):
    assert_covers(METRICS[name], 340)


@pytest.mark.parametrize("name", DESIGNS)
def test_equal_models_seldom_seem_to_differ(name):
    assert share(DESIGNS[name].shows_a_false_difference, 51) <= 0.1


def test_equal_models_seldom_seem_to_lead_a_category():
    assert share(DESIGNS["40 ratings"].shows_a_false_lead, 34) <= 0.1
