"""The list of models, and each model's page."""

import gzip
import json
import re
from functools import reduce
from operator import getitem

import pytest
from lxml import html
from playwright.sync_api import expect

from evalsite.util.text import rounded, slug
from tests.support.api import adds, completion
from tests.support.boards.hostile_board import HOSTILE
from tests.support.browser import PHONE, reader, served
from tests.support.data.peer_logs import LOGS

pytestmark = pytest.mark.xdist_group("site")

ANY_ORDER = re.compile("ascending|descending")
CELLS = """cells => cells.map((cell) => [
    cell.closest("[data-table]").dataset.table, cell.closest("[data-model]").dataset.model,
    cell.dataset.field, cell.textContent])"""


def expected_text(standing, field, shown):
    if field == "rank":
        return "–".join(dict.fromkeys(str(standing[end]) for end in ("rank_best", "rank_worst")))
    values = [standing["low"], standing["high"]]
    if field != "interval":
        keys = field[1:].split("/")
        values = [reduce(getitem, keys, standing)]
        if keys[0] in standing.get("intervals", ()):
            values += reduce(getitem, keys, standing["intervals"])
    decimals = len(shown.split()[0].partition(".")[2])
    return " ".join(rounded(value, decimals) for value in values)


def test_a_model_s_page_shows_its_numbers_and_its_setup_without_a_script(sample):
    with sample.open(java_script_enabled=False) as page:
        page.goto(f"{sample.newest}/models/")
        page.get_by_role("link", name="bamboo-32b", exact=True).click()
        cells = page.locator("td[data-field]").evaluate_all(CELLS)
        expect(page.locator("section:has(#version)")).to_contain_text("bamboo-32b-2026-01")
        expect(page.locator("section:has(#version)")).to_contain_text("Bamboo Grove AI")
        settings = page.locator(".sampling tr", has_text="School maths")
        expect(settings.locator("td").first).to_contain_text("max_tokens = 2048")
        expect(settings.locator(".departs")).to_contain_text("max_tokens = 8192")
        expect(page.locator("section:has(#reproduce)")).to_contain_text("-m bamboo-32b")
        semantics = page.locator("section:has(#dimension-semantics)")
        link = semantics.locator('[data-field="/categories/algebra"] a').first
        assert link.get_attribute("href").endswith("maths/all/?model=bamboo-32b&category=algebra")

    fields = {field for _, _, field, _ in cells}
    assert {"rank", "interval", "/score", "/usage/cost", "/categories/algebra"} <= fields
    for path, model, field, text in cells:
        table = json.loads((sample.public / sample.newest / f"{path}.json").read_text())
        standings = {each["model"]: each for each in table.get("results") or table["standings"]}
        shown = text.replace(" – ", " ").replace(",", "")
        assert shown == expected_text(standings[model], field, shown), (path, field)


def test_facts_stand_on_a_model_s_page_and_sort_by_their_amount(sample):
    def column(name):
        return page.locator(f".roster td.{name}").all_text_contents()

    with sample.open() as page:
        page.goto(f"{sample.newest}/models/")
        for name, known in (
            ("parameters", ["135M", "8.03B", "32.5B"]),
            ("context", ["8K", "32K", "128K", "200K"]),
        ):
            page.locator(f".roster th.{name} button").click()
            expect(page.locator(f".roster th.{name}")).to_have_attribute("aria-sort", ANY_ORDER)
            assert column(name)[: len(known)] in (known, known[::-1])
        page.get_by_role("link", name="clover-8b", exact=True).click()
        for text in ("2025-03-13", "8.03B", "32,768 tokens", "Apache-2.0"):
            expect(page.locator("section:has(#version)")).to_contain_text(text)
        expect(page.locator(".model-facts a")).to_have_attribute(
            "href", "https://example.org/models/clover-8b"
        )
        page.goto(f"{sample.newest}/zh/models/dahlia-max/")
        expect(page.locator(".particulars div", has_text="参数量")).to_contain_text("未注明")
        expect(page.locator(".model-facts")).to_have_count(0)


SORTED = """
from evalsite import Benchmark, Grade, Question
from evalsite.core.description import Group, Scoring

class Sorted(Benchmark):
    'Twelve questions in three categories, two groups and two sources.'

    def questions(self):
        return [
            Question(f"q{n}", f"{n}?", "a", category="xyz"[n % 3], tags={"source": str(n < 5)})
            for n in range(12)
        ]

    def grade(self, question, answer, judge):
        return Grade(answer.text == "a")

    def scoring(self):
        groups = [Group(name="first", members=["x", "y"]), Group(name="last", members=["z"])]
        return Scoring(tree=Group(name="all", members=groups))
"""


def test_each_score_and_count_leads_to_exactly_its_answers(board, api, browser):
    api.models["m"] = lambda call: completion("b", "length") if "7" in call.prompt else "a"
    board.write("sorted.py", SORTED)
    benchmarks = {"sorted": {"kind": "sorted.py", "transcripts": "all"}}
    board.configure(site={"languages": ["en"]}, models={"m": api.entry()}, benchmarks=benchmarks)
    board("run")
    board("build")
    (file,) = board.built("models/m/index.html")
    counts = {
        ".scorecard > p > b a": 12,
        ".results .score a": 12,
        ".failures a": 1,
        '[data-field="/categories/x"] a': 4,
        '[data-field="/groups/first"] a': 8,
        '[data-field="/breakdowns/source/True"] a': 5,
    }
    with served(file.parents[3]) as address, reader(browser, address) as page:
        for link, count in counts.items():
            page.goto(f"{file.parents[2].name}/models/m/")
            page.locator(link).dispatch_event("click")
            expect(page.locator(".answer-count h2")).to_contain_text(
                re.compile(rf"(^|of ){count}\b")
            )


def test_each_score_has_its_scale(sample):
    page = html.parse(sample.public / sample.newest / "models/clover-8b/index.html").getroot()
    cells = page.xpath("//table[not(contains(@class, 'profile'))]//td[@data-field][b]")
    assert len(cells) > 20
    for cell in cells:
        path = cell.xpath("ancestor::*[@data-table]/@data-table")[-1]
        scale = json.loads((sample.public / sample.newest / f"{path}.json").read_text())["scale"]
        low, high = (scale[end] * scale["factor"] for end in ("low", "high"))
        beside = cell.xpath("ancestor::details/summary | ancestor::tr[not(ancestor::details)]/th")
        assert f"{low:g} to {high:g}" in beside[0].text_content()
    for link in page.xpath("//a[starts-with(@href, '#')]/@href"):
        assert page.xpath("//*[@id = $id]", id=link[1:]), link


def test_an_incomplete_submitted_result_says_so(hostile):
    with hostile.open() as page:
        page.goto(f"{hostile.newest}/models/partial/")
        expect(page.locator(".scorecard")).to_contain_text("Not ranked")
        row = page.locator('tr[data-table="data/benchmarks/sums"]')
        for text in ("incomplete", "possible: 75.0 – 100.0", "submitted", "10 pending"):
            expect(row).to_contain_text(text)
        expect(row.locator(".rank")).to_have_text("–")


def test_the_list_filters_and_a_hostile_name_stays_text_up_to_the_comparison(hostile):
    with hostile.open(viewport=PHONE) as page:
        page.goto(f"{hostile.newest}/models/?name=onerror")
        expect(page.locator(".roster tbody tr:visible")).to_have_count(1)
        page.get_by_role("link", name=HOSTILE).last.click()
        expect(page.locator("h1")).to_have_text(HOSTILE)
        assert page.url.endswith(f"/models/{slug(HOSTILE)}/")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        page.locator(".rivals").get_by_text("good").click()
        expect(page.locator(".upshot h2")).to_have_text(f"good is ahead of {HOSTILE}")


def test_an_imported_model_is_set_beside_those_that_took_its_task(sums_board):
    board = sums_board(4, a=adds, b=adds, benchmark={"sample": 2})
    board("run")
    weak = board.path / "weak.json"
    weak.write_bytes(gzip.decompress((LOGS / "inspect/sums-weak.json.gz").read_bytes()))
    board("import", LOGS / "inspect/sums-good.eval", weak)
    board("build")
    for model, rival, is_sampled in (("good", "weak", False), ("a", "b", True)):
        (file,) = board.built(f"models/{model}/index.html")
        (hero,) = html.parse(file).getroot().find_class("hero")
        assert [link.text for link in hero.find_class("rivals")[0].iter("a")] == [rival]
        assert ("a sample of 2" in hero.text_content()) == is_sampled
