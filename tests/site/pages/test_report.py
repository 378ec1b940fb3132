"""The report, on the screen and on paper."""

import json

import pytest
from playwright.sync_api import expect

from evalsite.util.text import rounded
from tests.site.conftest import opened
from tests.support.boards.hostile_board import HOSTILE
from tests.support.boards.odd_boards import planned, scoring

pytestmark = pytest.mark.xdist_group("site")

A4_WITHIN_MARGINS = {"width": 703, "height": 1000}  # Letter is wider
OUTSIDE = """() => [...document.querySelectorAll(".report *")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth + 1)
    .map((each) => each.outerHTML.slice(0, 80))"""
# The words in tables that run over two lines, or out of their cell.
MISPRINTED = """() => {
    const found = [];
    for (const cell of document.querySelectorAll(".report :is(th, td)")) {
        const box = cell.getBoundingClientRect();
        const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) {
            for (const word of texts.currentNode.data.matchAll(/[A-Za-z]+/g)) {
                const range = new Range();
                range.setStart(texts.currentNode, word.index);
                range.setEnd(texts.currentNode, word.index + word[0].length);
                const lines = [...range.getClientRects()];
                const isOutside = (line) => line.left < box.left + 2 || line.right > box.right - 2
                    || line.top < box.top - 2 || line.bottom > box.bottom + 2;
                if (lines.length > 1 || lines.some(isOutside)) found.push(word[0]);
            }
        }
    }
    return found;
}"""
SUBJECTS = [
    *("Macroeconomics", "Microeconomics", "Jurisprudence", "Telecommunications", "Econometrics"),
    *("Law", "Thermodynamics", "Mathematics", "History", "Electromagnetism"),
]


def test_the_report_holds_every_table_protocol_and_model(sample):
    folder = sample.public / sample.newest
    board = json.loads((folder / "data/board.json").read_text())
    with sample.open() as page:
        page.goto(f"{sample.newest}/report/")
        for table in [board["overall"], *board["benchmarks"]]:
            path = "data/overall" if "level" in table else f"data/benchmarks/{table['name']}"
            shown = page.locator(f"[data-table='{path}'] tbody tr").evaluate_all(
                "rows => rows.map((r) => [r.dataset.model, r.querySelector('.score').innerText])"
            )
            decimals = 1 if table.get("scale", {"factor": 100})["factor"] == 100 else 2
            assert {model: score.strip() for model, score in shown} == {
                each["model"]: "–" if each["score"] is None else rounded(each["score"], decimals)
                for each in table.get("standings") or table["results"]
            }
        credits = page.locator("#sources + dl").text_content()
        assert all(table["protocol"] in credits for table in board["benchmarks"])
        expect(page.locator(".model-versions tbody th")).to_have_count(len(board["models"]))

        page.evaluate("addEventListener('beforeprint', () => document.title = 'printed')")
        page.get_by_role("button", name="Print or save as PDF").click()
        expect(page).to_have_title("printed")


def test_a_finding_claims_a_lead_only_where_the_tests_do(hostile):
    with hostile.open(java_script_enabled=False) as page:
        page.goto(f"{hostile.older}/report/")
        expect(page.locator(".key-findings strong").first).to_have_text("good leads")
        expect(page.locator(".report .print")).to_be_hidden()
        page.goto(f"{hostile.newest}/report/")
        first = page.locator(".key-findings dd").first
        expect(first).to_contain_text("new has the highest score")
        expect(first).to_contain_text("cannot tell it apart from one other model")
        assert HOSTILE in page.locator(".model-versions tbody th").all_text_contents()


@pytest.mark.parametrize("site", ["sample", "hostile"])
def test_on_paper_it_is_light_without_navigation_and_nothing_is_cut_off(site, request):
    site = request.getfixturevalue(site)
    with site.open(viewport=A4_WITHIN_MARGINS, color_scheme="dark") as page:
        page.goto(f"{site.newest}/report/")
        page.emulate_media(media="print")
        assert page.evaluate(OUTSIDE) == []
        expect(page.locator("nav:visible, button:visible, .colophon:visible")).to_have_count(0)
        expect(page.locator(".interval-chart .wide").first).to_be_visible()
        expect(page.locator("h1")).to_have_css("color", "rgb(20, 32, 44)")


@pytest.mark.parametrize("language", ["", "zh/"])
def test_on_paper_no_heading_runs_into_the_next(sample, language):
    with sample.open(viewport=A4_WITHIN_MARGINS) as page:
        page.goto(f"{sample.newest}/{language}report/")
        page.emulate_media(media="print")
        assert page.evaluate(MISPRINTED) == []


@pytest.mark.parametrize("columns", [3, 6, 10])
def test_on_paper_long_words_stay_whole(board, browser, columns):
    facts = {
        "access": "weights",
        "organization": "Intercontinental Laboratories of Make-Believe",
        "version": "the third preview of the spring, with longer answers",
    }
    results = {"code": {"aster": scoring(30), "birch": scoring(20)[:35]}}
    planned(board, results, facts={"aster": facts}, categories=SUBJECTS[:columns])
    board("run", status=1)
    board("build")
    with opened(board, browser) as site, site.open(viewport=A4_WITHIN_MARGINS) as page:
        page.goto(f"{site.newest}/report/")
        page.emulate_media(media="print")
        expect(page.locator(".main th:has-text('Macroeconomics')")).to_be_visible()
        assert page.evaluate(MISPRINTED) == page.evaluate(OUTSIDE) == []
