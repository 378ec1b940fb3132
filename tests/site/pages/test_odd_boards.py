"""What the overview, the dimensions, the report and the changes say of odd boards."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.site.conftest import opened
from tests.support.boards.odd_boards import CUT_OFF, EMPTY, planned, scoring
from tests.support.browser import PHONE, broken_links, serious_findings
from tests.support.cli import BoardFolder

pytestmark = pytest.mark.xdist_group("site")

THREE = {
    "aster": scoring(35),
    "birch": scoring(10, then=[CUT_OFF] * 29),
    "cedar": scoring(20, then=[EMPTY] * 4),
}
FIVE = ["aster", "birch", "cedar", "dahlia", "elm"]


def scoring_each(*right):
    return dict(zip(FIVE, map(scoring, right), strict=False))


@contextmanager
def built(board, browser):
    board("build")
    with opened(board, browser) as site:
        assert broken_links(site.public) == []
        yield site


@contextmanager
def reading(site, path="", **options):
    with site.open(**options) as page:
        page.goto(f"{site.newest}/{path}")
        yield page


def texts(page, selector):
    return [" ".join(each.split()) for each in page.locator(selector).all_inner_texts()]


def listed_answers(page):
    """The total that the browser of all answers gives for its filters."""
    return page.locator(".answer-count h2")


@pytest.fixture(scope="module")
def trials(tmp_path_factory, browser):
    """One full run, and four trial runs, one of them in the same dimension."""
    tried = ["more-code", "agent", "safety", "alignment"]
    board = planned(
        BoardFolder(tmp_path_factory.mktemp("trials") / "board"),
        dict.fromkeys(["code", *tried], THREE),
        entries={"more-code": {"dimension": "code"}},
    )
    board("run", "-b", "code")
    board("run", "--limit", 2, *(f"--benchmark={name}" for name in tried))
    with built(board, browser) as site:
        yield site


@pytest.fixture(scope="module")
def ties(tmp_path_factory, browser):
    results = {
        "code": scoring_each(21, 21, 20, 20, 20),
        "agent": scoring_each(0, 0, 0, 0, 0),
        "safety": scoring_each(38, 38, 38, 38, 2),
        "semantics": scoring_each(9, 9, 9, 9, 9),
        "factuality": scoring_each(30, 30, 2, 2, 2),
    }
    board = planned(
        BoardFolder(tmp_path_factory.mktemp("ties") / "board"),
        results,
        dimensions={"factuality": {"weight": 0}},
    )
    board("run")
    with built(board, browser) as site:
        yield site


@pytest.mark.parametrize("path", ["", "report/"])
def test_the_overall_score_is_said_to_rest_on_the_one_full_run(trials, path):
    with reading(trials, path) as page:
        assert texts(page, ".proviso")[0] == (
            "The overall score rests on 1 of the 5 benchmarks: “code”. "
            "Not counted: 4 trial runs. What counts"
        )
        page.get_by_role("link", name="What counts").click()
        account = page.locator(".account").first
        expect(account).to_be_in_viewport()
        assert texts(account, "dt") == ["Code 100.0%", "Not counted"]
        assert set(texts(account, "dd.left-out a")) == {"more-code", "agent", "safety", "alignment"}


def test_a_dimension_says_which_of_its_benchmarks_count(trials):
    with reading(trials) as page:
        assert texts(page, ".card:has-text('not in the overall score') .eyebrow") == [
            "AGENT",
            "SAFETY",
            "ALIGNMENT",
        ]
    with reading(trials, "dimensions/code/") as page:
        expect(page.locator(".hero")).to_contain_text("only on “code”. It leaves out “more-code”.")
    with reading(trials, "dimensions/agent/") as page:
        expect(page.locator(".hero")).to_contain_text("This dimension has only trial runs")


@pytest.mark.parametrize("path", ["", "dimensions/code/", "report/"])
def test_many_replies_that_were_cut_off_are_named_and_lead_to_those_replies(trials, path):
    with reading(trials, path) as page:
        page.get_by_role("link", name="1 more such case").click()
        expect(page.locator(".faults dt")).to_have_text(["birch", "cedar"])
        assert texts(page, ".faults dd") == ["72% cut off code 29 of 40", "10% empty code 4 of 40"]
        page.go_back()
        page.get_by_role("link", name="72% of birch’s replies in “code” were cut off.").click()
        expect(listed_answers(page)).to_have_text("Answers 1–10 of 29")


def test_a_score_in_the_opening_band_leads_to_its_answers(trials):
    with reading(trials, "dimensions/agent/") as page:
        page.locator(".podium b a").first.click()
        expect(listed_answers(page)).to_have_text("Answers 1–2 of 2")


@pytest.mark.parametrize("language", ["", "zh/"])
def test_the_provisos_fit_a_phone_and_are_accessible(trials, language):
    with reading(trials, language, viewport=PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert serious_findings(page) == []


TIES = {
    "code": "No model has a clear lead aster and birch share the highest score, "
    "but the tests place them only within ranks 1–5.",
    "agent": "All 5 ranked models have the lowest possible score They are aster, birch, cedar, "
    "dahlia and elm. None earned anything on these questions, so none leads.",
    "safety": "4 models share the highest score They are aster, birch, cedar and dahlia. "
    "Each is ahead of all the remaining ranked models by more than chance would explain.",
    "semantics": "All 5 ranked models have the same score "
    "These questions do not separate aster, birch, cedar, dahlia and elm.",
    "factuality": "aster and birch share the highest score "
    "Each is ahead of all the remaining ranked models by more than chance would explain.",
}


@pytest.mark.parametrize("dimension", TIES)
def test_a_tie_names_its_models_and_claims_only_what_the_tests_show(ties, dimension):
    with reading(ties, f"dimensions/{dimension}/") as page:
        assert texts(page, ".hero .lede") == [TIES[dimension]]
        # Any three of five equals would look like winners.
        is_level = dimension in ("agent", "semantics")
        expect(page.locator(".podium")).to_have_count(0 if is_level else 1)


def test_the_overview_names_those_who_tie_and_gives_each_score_its_scale(ties):
    with reading(ties) as page:
        assert texts(page, "h1, .hero .lede") == [
            "No model has a clear lead",
            "aster and birch share the highest score, "
            "but the tests place them only within ranks 1–4.",
        ]
        assert texts(page, ".podium li")[-1] == "1 more model also scores 41.9"
        assert "CODE 52.5 out of 100 aster and birch Tied, with no clear lead" in texts(
            page, ".card"
        )
        expect(page.locator(".hero")).to_contain_text("Not counted: 1 with weight 0.")
        expect(page.locator("#faults")).to_have_count(0)


def test_one_model_is_not_said_to_lead(board, browser):
    planned(board, {"code": scoring_each(20)})("run")
    with built(board, browser) as site, reading(site) as page:
        assert texts(page, "h1, .proviso") == ["aster is the only ranked model"]


def test_a_board_of_trial_runs_says_so(board, browser):
    planned(board, {"code": scoring_each(40, 0)})("run", "--limit", 20)
    with built(board, browser) as site, reading(site) as page:
        (proviso,) = texts(page, ".proviso")
        assert proviso.startswith("The overall score rests on trial runs alone")


def test_without_a_ranked_model_no_page_names_a_leader(board, browser):
    planned(board, {"code": {"aster": scoring(20)[:30]}})("run", status=1)
    with built(board, browser) as site:
        for path, verdict in {"": "h1", "dimensions/code/": ".lede strong"}.items():
            with reading(site, path) as page:
                assert texts(page, f"{verdict}, .podium") == ["No model is ranked yet"]
        with reading(site, "report/") as page:
            assert set(texts(page, ".key-findings strong")) == {"No model is ranked yet"}
            expect(page.locator("#basis ~ footer")).to_contain_text("none has an overall score")


def test_a_headline_about_one_dimension_says_that_nobody_has_an_overall_score(board, browser):
    planned(board, {"code": scoring_each(38, 2), "agent": {"cedar": scoring(9)}})
    board("run", "-b", "code", "-m", "aster", "-m", "birch")
    board("run", "-b", "agent", "-m", "cedar")
    with built(board, browser) as site, reading(site) as page:
        assert texts(page, "h1, .proviso") == [
            "aster leads",
            "No model has an overall score, so this is about “Code” alone. What counts",
        ]


def test_the_overview_charts_the_score_by_release_date(board, browser):
    dates = {"aster": {"released": "2025-01-10"}, "birch": {"released": "2026-02-01"}}
    planned(board, {"code": scoring_each(10, 30, 20)}, facts=dates)("run")
    with built(board, browser) as site, reading(site) as page:
        chart = page.locator(".release-chart")
        expect(chart.locator(".wide svg")).to_be_visible()
        assert chart.locator(".points b").all_text_contents() == ["25.0", "75.0"]
        expect(chart).to_contain_text("1 ranked model has no release date")


def test_the_changes_count_what_went_and_lead_to_both_releases(board, browser):
    planned(board, {"code": scoring_each(30, 20)})("run")
    board("release", "one")
    results = {"code": {"ash": scoring(30), "birch": scoring(20)}, "agent": {"ash": scoring(10)}}
    planned(board, results, facts={"ash": {"formerly": ["aster"]}})
    board("run", "-m", "ash")
    board("release", "two")
    with built(board, browser) as site, reading(site, "changes/") as page:
        assert texts(page, ".lede span")[:2] == ["One score moved.", "One score is gone."]
        expect(page.locator("#moved-overall header")).to_contain_text("Scores from 0 to 100")
        for score, address in {"75.0": "one/models/aster/", "50.0": "two/models/ash/"}.items():
            page.locator("#moved-overall [data-model=ash]").get_by_role("link", name=score).click()
            expect(page).to_have_url(site.address + address)
            page.go_back()
