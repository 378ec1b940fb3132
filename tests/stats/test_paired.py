"""Paired differences, tiers and detectable gaps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.power import TTestPower

from evalsite.stats import ranks
from evalsite.stats.paired import Pairs
from tests.support.simulation import DESIGNS, Part, Simulated

TINY = [Simulated([Part(1)]), Simulated([Part(6)]), Simulated([Part(1), Part(3, is_rated=True)])]


@st.composite
def tables(draw):
    simulated = draw(st.sampled_from([*TINY, *DESIGNS.values()]))
    truths = draw(st.lists(st.integers(0, 20), min_size=2, max_size=12))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    return Pairs(simulated.design, simulated.draw(random, np.array(truths) / 20))


def of_outcomes(wins, losses, count):
    """Two models that part on so many of `count` questions."""
    places = np.arange(count)
    values = np.array([places < wins, (places >= wins) & (places < wins + losses)], float)
    return Pairs(Part(count).design(), values)


@given(tables())
def test_an_interval_holds_its_difference_and_agrees_with_its_test(pairs):
    assert ((pairs.low >= -1) & (pairs.low <= pairs.differences)).all()
    assert ((pairs.differences <= pairs.high) & (pairs.high <= 1)).all()
    assert (pairs.low < pairs.high).all()
    assert (((pairs.low > 0) | (pairs.high < 0)) == (pairs.p_values < 0.05)).all()


def test_an_interval_agrees_with_mcnemars_test_on_every_outcome():
    for wins in range(1, 16):
        for losses in range(wins):
            differs = stats.binomtest(wins, wins + losses).pvalue < 0.05
            assert (of_outcomes(wins, losses, 40).low[0, 1] > 0) == differs


def test_the_interval_of_many_ratings_is_close_to_students():
    ratings = np.random.default_rng(0).random((2, 200))
    pairs, expected = Pairs(Part(200).design(), ratings), stats.ttest_rel(*ratings)
    assert pairs.errors[0, 1] == pytest.approx(stats.sem(ratings[0] - ratings[1]))
    found = pairs.low[0, 1], pairs.high[0, 1]
    assert found == pytest.approx(tuple(expected.confidence_interval()), abs=0.0003)


def test_models_that_never_differ_may_still_differ_rarely():
    pairs = of_outcomes(0, 0, 100)
    most = stats.binomtest(0, 100).proportion_ci(method="wilson").high
    assert (pairs.low[0, 1], pairs.high[0, 1]) == pytest.approx((-most, most))
    assert pairs.p_values[0, 1] == 1


@given(tables())
def test_tiers_follow_the_scores_and_hold_no_two_models_that_differ(pairs):
    ahead = ranks.wins(pairs)
    tiers = np.array(ranks.tiers(pairs.scores, ahead))
    assert not (ahead & (tiers[:, None] >= tiers)).any()
    assert not ((pairs.differences >= 0) & (tiers[:, None] > tiers)).any()
    for tier in range(1, tiers.max()):
        assert ahead[np.ix_(tiers == tier, tiers == tier + 1)].any()
    for score, (best, worst) in zip(pairs.scores, ranks.rank_ranges(ahead), strict=True):
        assert best <= 1 + (pairs.scores > score).sum() <= worst


def test_the_detectable_gap_of_ratings_is_that_of_statsmodels():
    ratings = np.random.default_rng(1).random((5, 100))
    spread = np.median([(a - b).std(ddof=1) for n, a in enumerate(ratings) for b in ratings[:n]])
    expected = [
        spread * TTestPower().solve_power(nobs=100, alpha=level, power=0.8)
        for level in (0.05, 0.005)
    ]
    found = ranks.detectable_gaps(Pairs(Part(100).design(), ratings))
    assert found == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(("each_way", "count"), [(0, 10), (0, 100), (10, 100), (50, 500)])
def test_mcnemars_test_shows_the_detectable_gap_four_times_in_five(each_way, count):
    gap, _ = ranks.detectable_gaps(of_outcomes(each_way, each_way, count))
    # The share of questions on which they differ, at that gap and the spread that was seen.
    parting = max(gap, 2 * each_way / count + gap**2)
    differing = np.arange(count + 1)
    most_losses = stats.binom.ppf(0.025, differing, 0.5) - 1
    shown = stats.binom.cdf(most_losses, differing, (parting - gap) / 2 / parting)
    assert 0.79 < stats.binom.pmf(differing, count, parting) @ shown < 0.85


def test_a_table_too_small_to_part_its_ranks_has_no_detectable_gap():
    assert ranks.detectable_gaps(of_outcomes(5, 0, 5)) is None
    assert ranks.detectable_gaps(Pairs(Part(12).design(), np.ones((20, 12)))) is None


@given(tables())
def test_detectable_gaps_lie_within_the_scale(pairs):
    if gaps := ranks.detectable_gaps(pairs):
        assert 0 < gaps[0] <= gaps[1] <= 1
