"""Each statistic against an independent oracle."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests

from evalsite.stats import ranks
from evalsite.stats.design import Design
from evalsite.stats.interval import estimate
from evalsite.stats.kappa import kappa
from evalsite.stats.metrics import pass_at_k
from evalsite.stats.paired import Pairs
from evalsite.stats.ranks import holm


def rank_ranges(design, values):
    return ranks.rank_ranges(ranks.wins(Pairs(design, values)))


def plain(count):
    return Design.of(["all"] * count, range(count))


def standard_error(design, values):
    return np.sqrt(design.variance(values))


@given(st.integers(1, 300), st.floats(0, 1))
def test_pass_fail_scores_get_wilsons_interval(count, share):
    right = round(share * count)
    values = (np.arange(count) < right).astype(float)
    expected = stats.binomtest(right, count).proportion_ci(method="wilson")
    found = estimate(plain(count), values, np.ones(count), pass_fail=True)
    assert found == pytest.approx((right / count, expected.low, expected.high))


def test_ratings_get_the_t_interval():
    values = np.random.default_rng(0).uniform(0.3, 0.9, 25)
    found = estimate(plain(25), values, np.ones(25), pass_fail=False)
    assert found[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_the_clustered_error_is_that_of_statsmodels():
    random = np.random.default_rng(1)
    clusters = random.integers(0, 12, 200)
    values = (random.random(200) < clusters / 12).astype(float)
    fit = sm.OLS(values, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    assert standard_error(Design.of(["all"] * 200, clusters), values) == pytest.approx(fit.bse[0])


def test_two_passages_are_two_draws():
    design = Design.of(["all"] * 100, [n // 50 for n in range(100)])
    assert standard_error(design, np.repeat([1.0, 0.0], 50)) == pytest.approx(0.5)


def test_a_mean_of_categories_adds_their_variances():
    random = np.random.default_rng(2)
    small, large = random.random(10), random.random(90)
    design = Design.of(["small"] * 10 + ["large"] * 90, range(100), {"small": 0.5, "large": 0.5})
    values = np.concatenate([small, large])
    assert design.mean(values) == pytest.approx((small.mean() + large.mean()) / 2)
    expected = np.hypot(stats.sem(small), stats.sem(large)) / 2
    assert standard_error(design, values) == pytest.approx(expected)
    joined = Design.joined([plain(10), plain(90)], [1, 1])
    assert standard_error(joined, values) == pytest.approx(expected)


def test_repeats_that_agree_add_no_certainty():
    values = (np.arange(30) < 18).astype(float)
    once, four_times = (estimate(plain(30), values, np.full(30, k), pass_fail=True) for k in (1, 4))
    assert four_times == pytest.approx(once)


def test_paired_tests_are_mcnemars_and_students():
    random = np.random.default_rng(3)
    a, b = (random.random((2, 80)) < [[0.7], [0.5]]).astype(float)
    table = [[((a == x) & (b == y)).sum() for y in (0, 1)] for x in (0, 1)]
    assert Pairs(plain(80), np.array([a, b])).p_values[0, 1] == pytest.approx(mcnemar(table).pvalue)
    ratings = random.random((2, 80))
    expected = stats.ttest_rel(*ratings).pvalue
    assert Pairs(plain(80), ratings).p_values[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_holm_is_that_of_statsmodels(seed):
    p_values = np.random.default_rng(seed).uniform(0, 0.35, 12) ** 3
    assert list(holm(p_values)) == list(multipletests(p_values, method="holm")[0])


def test_three_ratings_cannot_separate_two_models_however_alike_the_gaps():
    assert rank_ranges(plain(3), np.array([[0.9] * 3, [0.2] * 3])) == [(1, 2), (1, 2)]


def test_identical_models_share_their_ranks():
    assert rank_ranges(plain(50), np.ones((3, 50))) == [(1, 3)] * 3


def test_a_small_part_of_great_weight_shows_no_false_differences():
    random = np.random.default_rng(4)
    design = Design.joined([plain(10), plain(300)], [1, 1])
    boards = (rank_ranges(design, (random.random((20, 310)) < 0.5) * 1.0) for _ in range(100))
    assert sum(ranges != [(1, 20)] * 20 for ranges in boards) <= 5
    better = np.array([random.random(310) < 0.95, random.random(310) < 0.1]) * 1.0
    assert rank_ranges(design, better) == [(1, 1), (2, 2)]


@pytest.mark.parametrize("ordinal", [False, True])
def test_kappa_is_that_of_statsmodels(ordinal):
    confusion = np.array([[30.0, 4, 1, 0], [6, 22, 5, 1], [0, 7, 12, 2], [1, 0, 3, 6]])
    expected = cohens_kappa(confusion, wt="quadratic" if ordinal else None)
    found = kappa(confusion, ordinal=ordinal)
    assert found == pytest.approx((expected.kappa, expected.kappa_low, expected.kappa_upp))


def test_kappa_claims_nothing_that_the_sample_cannot_show():
    assert kappa(np.diag([9.0, 0]), ordinal=False) is None
    perfect = kappa(np.diag([5.0, 5]), ordinal=False)
    assert (perfect.score, perfect.high) == (1, 1)
    assert 0.3 < perfect.low < 0.6
    assert kappa(np.array([[195.0, 2], [3, 0]]), ordinal=False).high > 0.3


def test_a_small_part_that_shows_no_spread_still_widens_the_interval():
    design = Design.joined([plain(2), plain(2)], [1, 1])
    found = estimate(design, np.array([0, 0, 0, 0.04]), np.ones(4), pass_fail=False)
    assert found.high > 0.25


def test_clusters_named_alike_are_one_draw_across_joined_designs():
    names = [f"problem {n}" for n in range(30)]
    values = (np.arange(30) < 18).astype(float)
    named, unnamed = Design.of(["all"] * 30, names), plain(30)
    both = np.concatenate([values, values])
    assert standard_error(Design.joined([named, named], [1, 1]), both) == pytest.approx(
        stats.sem(values)
    )
    assert standard_error(Design.joined([unnamed, unnamed], [1, 1]), both) == pytest.approx(
        stats.sem(values) / np.sqrt(2)
    )
    twice = Design.joined([Design.joined([unnamed, named], [1, 1]), named], [1, 1])
    assert twice.cluster_count == 60


@given(st.integers(1, 120), st.floats(0, 1), st.floats(0, 1))
def test_pass_at_k_is_hypergeometric(answers, passing, drawing):
    passes, k = round(passing * answers), max(1, round(drawing * answers))
    (found,) = pass_at_k(np.array([answers], float), np.array([passes], float), k)
    assert found == pytest.approx(stats.hypergeom.sf(0, answers, passes, k))
