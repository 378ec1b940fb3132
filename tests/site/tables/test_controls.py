"""Sorting, filters and views, and their state in the address."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.site.conftest import opened
from tests.support.boards.hostile_board import HOSTILE
from tests.support.browser import PHONE, serious_findings
from tests.support.cli import BoardFolder

pytestmark = pytest.mark.xdist_group("site")


@pytest.fixture(scope="module")
def reported(tmp_path_factory, browser):
    """The tables that come with evalsite, and an imported one of 25 models."""
    board = BoardFolder(tmp_path_factory.mktemp("reported") / "board")
    board.configure(site={"languages": ["en", "zh"]}, reported={"show": ["all"]})
    board.write("t.csv", "model,score,source\n" + "".join(f"m{n},{n},Paper\n" for n in range(25)))
    board("import", "t.csv", "-b", "mine")
    board("build")
    with opened(board, browser) as site:
        yield site


def column(page, name, table=".main"):
    return page.locator(f"{table} tbody tr:visible .{name} > :first-child").all_inner_texts()


def test_a_table_sorts_by_keyboard_and_the_address_restores_it(hostile):
    with hostile.open() as page:
        page.goto(f"{hostile.newest}/dimensions/semantics/")
        heading = page.locator(".main th[data-field='/categories/easy']")
        heading.get_by_role("button").press("Enter")
        expect(heading).to_have_attribute("aria-sort", "descending")
        page.keyboard.press("Space")
        page.reload()
        expect(heading).to_have_attribute("aria-sort", "ascending")
        assert column(page, "model") == [HOSTILE, "good", "new"]
        assert column(page, "rank") == ["3", "1–2", "1–2"]
        heading.get_by_role("button").click()
        assert column(page, "model") == ["new", "good", HOSTILE]
        assert "?" not in page.url

        page.get_by_label("Maker").select_option(HOSTILE)
        page.get_by_label("Find a model").fill("</TITLE></script>")
        page.get_by_label("All intervals").check()
        page.get_by_role("button", name="Failures").click()
        page.reload()
        expect(page.locator(".main")).to_be_hidden()
        assert column(page, "model", "[data-view=failures]") == [HOSTILE]
        expect(page.get_by_label("All intervals")).to_be_checked()
        expect(page.locator(".unranked .nobody")).to_be_visible()


def test_filters_combine_leave_the_ranks_alone_and_reach_the_charts(sample):
    with sample.open() as page:
        page.goto(f"{sample.newest}/?maker=nobody&sort.overall.scores=__proto__&view.overall=x")
        ranks = dict(zip(column(page, "model"), column(page, "rank"), strict=True))
        assert len(ranks) == 4

        page.get_by_label("Access").select_option("weights")
        assert column(page, "model") == ["elm-mini", "clover-8b"]
        page.get_by_label("Region").select_option("Europe")
        page.reload()
        expect(page.locator(".table-filters")).to_contain_text("1 of 5. Filters never change ranks")
        assert column(page, "model") == ["clover-8b"]
        assert column(page, "rank") == [ranks["clover-8b"]]
        marks = page.locator(".chart [data-model]:not(.filtered-out)")
        assert set(marks.evaluate_all("all => all.map(e => e.dataset.model)")) == {"clover-8b"}
        page.get_by_role("button", name="Clear").click()
        assert column(page, "model") == list(ranks) and "region" not in page.url

        # A model without a price is last either way.
        cost = page.locator(".main th[data-field='/usage/cost'] button")
        for descending in (False, True):
            cost.click()
            texts = page.locator(".main tbody td:last-child").all_inner_texts()
            known = [text for text in texts if text != "–"]
            assert len(known) > 1 and texts[: len(known)] == known
            assert known == sorted(known, key=float, reverse=descending)


def test_a_wide_table_says_that_it_scrolls(sample):
    with sample.open(viewport=PHONE) as page:
        page.goto(f"{sample.newest}/dimensions/alignment/")
        arrow = page.locator("[data-view=scores] .more-columns button")
        arrow.click()
        page.wait_for_function("document.querySelector('.scrolling').scrollLeft > 100")
        page.set_viewport_size({"width": 1360, "height": 860})
        expect(arrow).to_be_hidden()


@pytest.mark.parametrize(
    ("query", "models", "facts", "unknown"),
    [
        ("size=30B", ["elm-mini", "clover-8b"], ["135M", "8.03B"], "its size"),
        ("size=8.03b", ["elm-mini"], ["135M"], "its size"),
        ("released=2025-07", ["aster-70b", "bamboo-32b"], ["2026-04-29", "2025-11-08"], None),
        ("context=200K", ["aster-70b"], ["context 200,000"], None),
        ("license=MIT", ["elm-mini"], ["MIT"], "2 are hidden because their licence"),
        ("price=0.67", ["clover-8b"], ["0.67 USD/M output"], "its price"),
    ],
)
def test_a_filter_shows_its_fact_and_counts_the_models_that_lack_it(
    sample, query, models, facts, unknown
):
    with sample.open() as page:
        page.goto(f"{sample.newest}/?{query}")
        shown = page.locator(".main .filtered-by").all_inner_texts()
        assert dict(zip(column(page, "model"), shown, strict=True)) == dict(
            zip(models, facts, strict=True)
        )
        summary = page.locator(".ranked .filter-summary").inner_text()
        assert f"{unknown} is unknown" in summary if unknown else "unknown" not in summary
        name, choice = query.split("=")
        expect(page.locator(f"select[name={name}]")).to_have_value(choice)


def test_the_best_open_model_under_30b_is_one_address(sample):
    with sample.open() as page:
        page.goto(f"{sample.newest}/")
        row = page.locator(".main tr[data-model=elm-mini]")
        rank, score = (row.locator(cell).inner_text() for cell in (".rank", ".score"))
        page.get_by_label("Access").select_option("weights")
        page.get_by_label("Size").select_option(label="Under 30B")
        assert page.url.endswith("/?access=weights&size=30B")
        page.get_by_role("button", name="Sort by Model").first.click()
        assert column(page, "model") == ["clover-8b", "elm-mini"]
        expect(page.locator(".ranked .filter-summary")).to_contain_text(
            f"those shown: elm-mini, with {score.strip()} (rank {rank} in the whole table)."
        )
        assert serious_findings(page) == []


def test_the_highest_shown_is_not_called_ahead_of_its_tier(hostile):
    with hostile.open() as page:
        page.goto(f"{hostile.newest}/dimensions/semantics/")
        offered = page.locator(".table-filters select").evaluate_all("all => all.map(s => s.name)")
        assert offered == ["maker", "access"]  # this board has no other facts
        page.get_by_label("Maker").select_option(HOSTILE)
        summary = page.locator(".ranked .filter-summary")
        expect(summary).to_contain_text(
            "new, with 77.5 (rank 1–2 in the whole table). One more is in the same"
        )


def test_a_limit_on_cost_keeps_the_same_models_in_every_table(sample):
    board = json.loads((sample.public / sample.newest / "data/board.json").read_text())
    costs = {
        each["model"]: (each["usage"] or {}).get("cost") for each in board["overall"]["standings"]
    }
    limit = sorted(filter(None, costs.values()))[1]
    cheap = {model for model, cost in costs.items() if cost and cost <= limit}
    with sample.open() as page:
        page.goto(f"{sample.newest}/dimensions/semantics/?cost={limit}")
        keys = page.locator(".main").evaluate_all("all => all.map(table => table.dataset.key)")
        assert [set(column(page, "model", f"[data-key='{key}']")) for key in keys] == [cheap] * 3
        expect(page.locator(".filter-summary").first).to_contain_text("questions of “Overall” once")


def test_the_tables_follow_the_address_through_back_and_forward(sample):
    table = "[data-key='benchmarks-maths.scores']"
    with sample.open() as page:
        page.goto(f"{sample.newest}/dimensions/semantics/")
        everyone = column(page, "model", table)
        page.locator(".sections").get_by_text("School maths").click()
        page.get_by_label("Region").select_option("Europe")
        page.locator(table).get_by_role("button", name="Sort by Score").click()
        page.locator("[data-views=benchmarks-maths]").get_by_role("button", name="Failures").click()
        page.go_back()
        assert "?" not in page.url
        expect(page.get_by_label("Region")).to_have_value("")
        assert column(page, "model", table) == everyone
        expect(page.locator("[aria-sort]")).to_have_count(0)
        page.go_forward()
        expect(page.get_by_label("Region")).to_have_value("Europe")
        assert column(page, "model", "[data-key='benchmarks-maths.failures']") == ["clover-8b"]


def test_filters_follow_the_reader_to_other_tabs(sample):
    with sample.open() as page:
        page.goto(f"{sample.newest}/?size=30B&sort.overall.scores=model")
        page.get_by_label("Region").select_option("Europe")
        page.locator(".tabs").get_by_text("Methodology").click()  # which has no toolbar
        page.wait_for_url("**/methodology/?region=Europe&size=30B")
        for tab in ("Code", "Models", "Overview"):
            page.locator(".tabs").get_by_text(tab, exact=True).click()
            expect(page.locator(".tabs [aria-current]")).to_have_text(tab)
            expect(page.get_by_label("Region", exact=True)).to_have_value("Europe")
            assert set(column(page, "model", ".standings")) == {"clover-8b"}
        assert page.url.endswith("/?region=Europe&size=30B")
        page.get_by_role("button", name="Clear").click()
        assert "?" not in page.locator(".tabs").get_by_text("Code").get_attribute("href")


def test_a_filter_that_a_page_has_no_facts_for_is_named_and_kept(reported):
    with reported.open() as page:
        page.goto(f"{reported.newest}/reported/?size=30B")
        assert len(column(page, "model", "[data-key=t]")) == 15
        assert page.locator(".tabs a").first.get_attribute("href").endswith("?size=30B")
        page.get_by_role("button", name="Not applied here: Under 30B").click()
        assert "?" not in page.url


def test_a_long_table_sorts_all_its_rows_and_stays_unfolded_in_its_place(reported):
    def expect_place():
        expect(last).to_be_in_viewport()
        assert last.bounding_box()["y"] == pytest.approx(place, abs=2)

    with reported.open() as page:
        page.goto(f"{reported.newest}/reported/#t")
        table = page.locator("section:has(#t)")
        assert column(page, "model", "[data-key=t]") == [f"m{n}" for n in range(24, 9, -1)]
        table.get_by_role("button", name="Sort by Model").click()
        assert column(page, "model", "[data-key=t]") == [f"m{n}" for n in range(15)]
        table.get_by_role("button", name="Show all 25 models").click()
        expect(table.locator("[data-model=m15]")).to_be_in_viewport()
        last = table.locator("[data-model=m24]")
        last.scroll_into_view_if_needed()
        place = last.bounding_box()["y"]
        page.reload()
        expect_place()
        # A real click would first scroll to the link.
        page.locator(".sections a").first.dispatch_event("click")
        expect(last).not_to_be_in_viewport()
        page.go_back()
        expect_place()
        page.locator(".tabs a").first.dispatch_event("click")
        page.wait_for_url(f"**/{reported.newest}/?all=1")
        page.go_back()
        expect_place()


def test_a_phone_shows_the_sorted_column_and_keeps_names_and_headings_in_view(sample):
    with sample.open(viewport=PHONE | {"height": 480}) as page:
        page.goto(f"{sample.newest}/?sort.overall.scores=/usage/cost")
        heading = page.locator(".main [aria-sort=ascending]")
        page.locator(".main tbody tr").nth(1).evaluate(
            "row => scrollBy(0, row.getBoundingClientRect().top - 100)"
        )
        for cell in (heading, page.locator(".main thead .model")):
            expect(cell).to_be_in_viewport(ratio=0.95)
        expect(page.locator(".main tbody .model").nth(2)).to_be_in_viewport(ratio=0.95)
        toolbar = page.locator(".toolbar").bounding_box()
        assert heading.bounding_box()["y"] == pytest.approx(toolbar["y"] + toolbar["height"], abs=2)


def test_a_phone_folds_the_filters_and_shows_the_chosen_ones_whole(sample):
    maker = "Elm Street Institute for Imaginary Machines"
    with sample.open(viewport=PHONE) as page:
        page.goto(f"{sample.newest}/")
        assert page.locator(".toolbar").bounding_box()["height"] < 50
        page.get_by_role("button", name="Filters").click()
        page.get_by_label("Maker").select_option(maker)
        page.get_by_role("button", name="Filters").click()
        chip = page.get_by_role("button", name=maker)
        expect(chip).to_be_in_viewport(ratio=1)
        assert chip.evaluate(
            "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        )
        assert serious_findings(page) == []
        chip.click()
        assert "?" not in page.url and len(column(page, "model")) == 4


def test_every_model_that_comes_with_evalsite_is_found_by_its_maker_and_region(reported):
    with reported.open() as page:
        page.goto(f"{reported.newest}/reported/?maker=OpenAI&all=1")
        tables = page.locator("section:not(:has(#t))")
        expect(tables).to_have_count(12)
        expect(tables.locator(".nobody:visible")).to_have_count(0)
        names = tables.locator("tr:visible .model > strong").all_inner_texts()
        assert [name for name in names if not re.search("(?i)gpt|davinci|o[134]", name)] == []
        expect(tables.locator("tbody tr:not([data-maker][data-region])")).to_have_count(0)
        vague = tables.locator("tbody tr:not([data-access]) strong").all_text_contents()
        assert set(vague) == {"ChatGLM2", "ChatGLM2-lite", "CodeGeeX3", "Qwen"}
        expect(page.locator("[data-key=t] [data-maker]")).to_have_count(0)


def test_a_reported_table_says_what_it_is_and_on_which_scale(reported):
    def section(title):
        return page.locator("section", has=page.locator("h2", has_text=title)).first

    with reported.open() as page:
        page.goto(f"{reported.newest}/reported/")
        expect(section("SuperBench")).to_contain_text("SuperBench is a report from Tsinghua")
        for title in ("SuperBench", "AlignBench v1.1"):
            expect(section(title).locator(".heading")).to_contain_text("scores from 1 to 10")
        expect(section("AgentBench").locator(".heading")).to_contain_text("has no fixed scale")
        headings = section("AgentBench").locator("th.figure").all_text_contents()
        assert headings[:3] == ["operating system%", "database%", "knowledge graph%"]
        expect(
            page.locator("section:not(:has(#t)) thead th:not(.model, :has(small))")
        ).to_have_count(0)
        # An import of an unknown benchmark is stored as percent, which it need not be.
        expect(page.locator("section:has(#t)")).to_contain_text("on the source's own scale")
        expect(page.locator("section:has(#t)")).not_to_contain_text("%")
        page.goto(f"{reported.newest}/zh/reported/")
        headings = " ".join(page.locator("thead th").all_text_contents())
        assert set(re.findall("[A-Za-z]{2,}", headings)) == {"Python", "Java"}
