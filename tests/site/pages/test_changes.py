"""What releases add to the pages: changes, history, notices, validation gaps and amendments."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.site.conftest import opened
from tests.support.boards.hostile_board import HOSTILE
from tests.support.boards.released_board import released_board
from tests.support.browser import PHONE, broken_links, pages, rows, serious_findings

SUMS, EXAM = (f"section:has(#benchmark-{name})" for name in ("sums", "exam"))


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    with opened(released_board(tmp_path_factory.mktemp("released")), browser) as built:
        yield built


@pytest.fixture(scope="module")
def page(site):
    with site.open() as tab:
        yield tab


def test_the_changes_page_says_what_moved_and_why(site, page):
    assert not (site.public / "spring/changes").exists()
    assert broken_links(site.public) == []
    page.goto("autumn/")
    page.get_by_role("link", name="See what changed").click()
    expect(page.locator(".tabs [aria-current]")).to_have_text("Changes")
    assert page.locator(".models_came li").all_inner_texts() == [HOSTILE]
    assert page.locator(".models_went li").all_inner_texts() == ["gone"]
    assert page.locator(".benchmarks_came li").all_inner_texts() == ["Exam"]
    assert rows(page, "#moved-benchmarks-more") == [
        ["birch", "70.0", "75.0", "+5.0", "New replies"]
    ]
    aster, birch = sorted(rows(page, "#moved-benchmarks-sums"))
    assert aster[1:5] == ["90.0", "100.0 withdrawn", "+10.0", "Questions changed"]
    assert birch[4] == "Questions changed New replies"
    moves = json.loads((site.public / "autumn/data/changes.json").read_text())["moves"]
    (shared,) = [m["shared"] for m in moves if (m["model"], m["name"]) == ("birch", "sums")]
    assert birch[5] == (
        f"+6.7 ({shared['low']:+.1f} to {shared['high']:+.1f}) 86.7 → 93.3 on 15 shared questions"
    )
    assert serious_findings(page) == []
    page.get_by_role("link", name="Open release summer").click()
    assert page.url == f"{site.address}summer/"


def test_the_list_of_releases_dates_those_with_names_of_their_own(site):
    listed = (site.public / "versions.html").read_text()
    assert len(re.findall(r"Results up to \d{4}-\d\d-\d\d", listed)) == 3


def test_a_history_is_dotted_only_where_the_protocol_changed(page):
    page.goto("autumn/changes/")
    overall, semantics, code = page.locator(".history-chart").all()
    for chart, lines, bridges in ((overall, 1, 1), (semantics, 1, 1), (code, 2, 0)):
        birch = chart.locator('.wide g[data-model="birch"]')
        assert [birch.locator(kind).count() for kind in (".line", ".bridge")] == [lines, bridges]
        assert chart.locator(".wide .band").count() == bridges
    heights = [dot.bounding_box()["y"] for dot in birch.locator(".dot").all()]
    assert (heights[0] - heights[1]) / (heights[1] - heights[2]) == pytest.approx(4, abs=0.2)
    expect(code.locator("figcaption")).to_contain_text(
        "Withdrawn in spring, whole or in part: birch"
    )
    code.locator("summary").click()
    assert ["birch", "50.0 withdrawn", "70.0", "75.0"] in rows(page, ".history-chart >> nth=2 >>")


def test_notices_stand_on_every_page_of_their_release_as_text(site, page):
    for release, is_there in (("autumn", True), ("summer", False)):
        for path in pages(site.public / release):
            html = (site.public / release / path / "index.html").read_text()
            assert ("A smaller model was served." in html) == is_there, path
    page.goto("autumn/zh/pages/about/")
    page.locator(".errata summary").click()
    texts = page.locator(".errata li span").all_inner_texts()
    assert texts == [HOSTILE, "A smaller model was served.", "涉及个人信息。"]
    listed = json.loads((site.public / "autumn/notices.json").read_text())
    assert [(each["model"], each["withdrawn"]) for each in listed][:2] == [
        (None, False),
        ("aster", True),
    ]
    assert (listed[0]["text"], listed[0]["date"]) == (HOSTILE, "2027-01-08")


def test_a_withdrawn_result_keeps_its_number_and_is_marked_wherever_it_counts(page):
    page.goto("autumn/")
    expect(page.locator("h1")).to_contain_text("(includes a withdrawn result)")
    expect(page.locator(".interval-chart figcaption")).to_contain_text("as released: aster.")
    page.goto("autumn/dimensions/semantics/")
    row = page.locator(f'{SUMS} .main [data-model="aster"]')
    expect(row.locator(".withdrawn")).to_have_text("withdrawn")
    expect(row.locator(".score")).to_have_text("100.0")
    expect(page.locator(f"{SUMS} .notices")).to_contain_text("A smaller model was served.")
    assert page.locator(f"{EXAM} :is(.withdrawn, .notices, figure .withdrawals)").count() == 0
    expect(page.locator(f"{EXAM} .view-note")).to_contain_text("is withdrawn for: aster.")
    page.goto("autumn/compare/?a=birch&b=aster")
    expect(page.locator(".upshot h2")).to_contain_text("aster (includes a withdrawn result)")
    marks = page.locator(".forest .withdrawn").all_inner_texts()
    assert marks == ["partly withdrawn"] * 2 + ["withdrawn"]
    page.goto("autumn/models/aster/")
    expect(page.locator(".scorecard .withdrawn")).to_be_visible()
    expect(page.locator(".model-page > .notices")).to_contain_text("A smaller model was served.")
    page.goto("autumn/report/")
    expect(page.locator(".key-findings dd").first).to_contain_text("includes a withdrawn result")


def test_a_removed_transcript_says_why_it_is_gone(page):
    page.goto("autumn/transcripts/sums/all/?model=birch&id=q3")
    expect(page.locator(".answer-list")).to_contain_text("removed transcripts: Private data.")
    page.goto("autumn/transcripts/")
    expect(page.locator(".published")).to_contain_text("removed transcripts: Private data.")


def test_a_closed_set_shows_its_gaps_and_only_counts_its_amendments(site, page):
    page.goto("autumn/dimensions/semantics/")
    page.get_by_role("link", name="See each model's gap to Exam").click()
    gap = site.board.score("-m", "aster", "-b", "exam")["validation_gap"]
    ends = [f"{gap[end]:.1f}" for end in ("low", "high")]
    view = f'{EXAM} [data-view="validation"]'
    expect(page.locator(view)).to_contain_text("does not prove it", use_inner_text=True)
    assert rows(page, view)[0] == ["aster", "85.0", "100.0", "15.0", *ends]
    expect(page.locator(f"{SUMS} .main")).to_contain_text("1 failed request counted wrong")
    page.locator(SUMS).get_by_role("link", name="one question amended").click()
    expect(page.locator(":target + dd li")).to_have_text(f"q1 {HOSTILE}")
    expect(page.locator(SUMS)).to_contain_text(f"{HOSTILE} 1 failed request counted wrong")
    expect(page.locator("#amendments-exam + dd")).to_contain_text("corrected one key")
    assert [
        f for f in site.board.files_containing("A closed reason") if site.public in f.parents
    ] == []
    page.goto("autumn/models/aster/")
    expect(page.locator(".validation")).to_contain_text("Validation gap on Exam: +15.0")


def test_the_changes_fit_a_dark_phone_in_chinese_without_scripts(site):
    with site.open(viewport=PHONE, color_scheme="dark", java_script_enabled=False) as phone:
        phone.goto("autumn/zh/changes/")
        expect(phone.locator("h1")).to_have_text("自 summer 以来的变化")
        expect(phone.locator(".history-chart .narrow").first).to_be_visible()
        assert phone.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_verify_accepts_these_pages(site):
    site.board("verify", site.public)
