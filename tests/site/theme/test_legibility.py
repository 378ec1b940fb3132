"""What a narrow screen, a box that scrolls or a sheet of paper could take from a page."""

import pytest
from playwright.sync_api import expect

from tests.site.conftest import opened
from tests.site.pages.test_report import A4_WITHIN_MARGINS
from tests.support.boards.odd_boards import CUT_OFF, EMPTY, QUESTIONS, planned, scoring
from tests.support.browser import PHONE
from tests.support.cli import BoardFolder

pytestmark = pytest.mark.xdist_group("site")

BROKEN_WORDS = """(elements) => elements.flatMap((element) => {
    const found = [];
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/[A-Za-z]+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) found.push(word[0]);
        }
    }
    return found;
})"""
CLIPPED = """(boxes) => boxes
    .filter((box) => getComputedStyle(box).overflow !== "visible")
    .filter((box) => box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth)
    .map((box) => box.className)"""
LONG_NAME = "ginkgo-235b-a22b-instruct-thinking-preview-0928"


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    """Questions without a category, long replies, a closed set and one that does not count."""
    long = {"reply": "One more step.\n" * 80 + "Answer: 1"}
    models = {"aster": [long] * QUESTIONS, LONG_NAME: scoring(10, then=[CUT_OFF] * 20)}
    board = planned(
        BoardFolder(tmp_path_factory.mktemp("legibility") / "board"),
        {"code": models, "safety": models, "aside": {"aster": scoring(0, then=[EMPTY] * 30)}},
        entries={
            "code": {"dimension": "code", "file": "plain.jsonl", "transcripts": "all"},
            "safety": {"dimension": "safety", "closed": True},
            "aside": {"dimension": "agent"},
        },
        dimensions={"agent": {"weight": 0}},
        reported={"show": ["all"]},
        categories=("geometry", "word problems"),
    )
    rows = [{"id": n, "question": rf"Is $\overline{{{n}}}$ odd?", "answer": 1} for n in range(40)]
    board.write_rows("plain.jsonl", rows)
    board("run", "-b", "code", "-b", "safety")
    board("run", "-b", "aside", "-m", "aster")
    board("build")
    with opened(board, browser) as built:
        yield built


def test_a_phone_keeps_the_browsers_words_whole(site):
    with site.open(viewport=PHONE) as page:
        page.goto(f"{site.newest}/transcripts/safety/all/")
        expect(page.locator(".grade-table")).to_contain_text("geometry")
        assert page.locator(".answer-views, .grade-table").evaluate_all(BROKEN_WORDS) == []


def test_a_phone_gives_a_reported_tables_description_its_whole_width(site):
    with site.open(viewport=PHONE) as page:
        page.goto(f"{site.newest}/reported/")
        assert page.locator(".heading > div").first.bounding_box()["width"] > 0.9 * PHONE["width"]


def test_chinese_headings_of_the_models_do_not_stand_on_end(site):
    with site.open(viewport=PHONE) as page:
        page.goto(f"{site.newest}/zh/models/")
        assert page.locator(".roster thead").bounding_box()["height"] < 70


def test_a_formula_has_one_font_in_a_list_and_on_its_card(site):
    with site.open() as page:
        page.goto(f"{site.newest}/transcripts/code/all/")
        font = page.locator(".asked math").first.evaluate("(m) => getComputedStyle(m).fontFamily")
        page.get_by_role("link", name="Hardest questions").click()
        expect(page.locator(".question-excerpt math").first).to_have_css("font-family", font)


def test_questions_without_a_category_are_not_put_in_one_called_all(site):
    with site.open() as page:
        page.goto(f"{site.newest}/transcripts/code/")
        expect(page.locator(".transcripts h2")).to_have_text("From all questions")
        for view in ("", "?questions=hardest"):
            page.goto(f"{site.newest}/transcripts/code/all/{view}")
            expect(page.locator(".caption").first).to_be_visible()
            expect(page.locator(".caption .tag")).to_have_count(0)


def test_the_overview_first_warns_of_replies_that_bear_on_the_overall_score(site):
    with site.open() as page:
        page.goto(f"{site.newest}/")
        expect(page.locator(".faults dd")).to_contain_text(["50% cut off", "75% empty"])
        expect(page.locator(".proviso").last).to_contain_text(f"50% of {LONG_NAME}’s replies")


def test_a_shadow_shows_until_a_reply_is_scrolled_to_its_end(site):
    with site.open(viewport=PHONE) as page:
        page.goto(f"{site.newest}/transcripts/code/all/?model=aster")
        reply = page.locator(".reply").first
        reply.scroll_into_view_if_needed()
        box = reply.bounding_box()

        def is_shaded():
            """In the padding, where there is no text."""
            middle, bottom = (
                page.screenshot(clip={"x": box["x"] + 9, "y": y, "width": 2, "height": 2})
                for y in (box["y"] + 100, box["y"] + box["height"] - 6)
            )
            return middle != bottom

        assert is_shaded()
        reply.evaluate("(box) => box.scrollTop = box.scrollHeight")
        assert not is_shaded()


@pytest.mark.parametrize("path", ["transcripts/code/", "transcripts/code/all/?id=1"])
def test_on_paper_a_reply_is_whole(site, path):
    with site.open(viewport=A4_WITHIN_MARGINS) as page:
        page.goto(f"{site.newest}/{path}")
        expect(page.locator(".reply", has_text="One more step").first).to_be_visible()
        page.emulate_media(media="print")
        assert page.locator(".reply, .asked, .panel").evaluate_all(CLIPPED) == []


@pytest.mark.parametrize("path", ["", "models/", "models/aster-70b/", "zh/dimensions/semantics/"])
def test_on_paper_a_page_is_light_and_has_every_column(sample, path):
    with sample.open(viewport=A4_WITHIN_MARGINS, color_scheme="dark") as page:
        page.goto(f"{sample.newest}/{path}")
        page.emulate_media(media="print")
        expect(page.locator("h1")).to_have_css("color", "rgb(20, 32, 44)")
        assert page.locator(".scrolling, .panel").evaluate_all(CLIPPED) == []
        # Chromium scales a page down by a third at most.
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width < 1.5 * A4_WITHIN_MARGINS["width"]
