"""The overview and the dimensions' pages: what they show and claim."""

import csv
import json
import re
from functools import reduce
from urllib.parse import parse_qs, parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from evalsite.board.releases.view import ReleaseView
from evalsite.site.i18n.words import Words
from evalsite.site.pages.outline import Outline
from evalsite.site.tables.views import TableViews
from tests.support.boards.hostile_board import HOSTILE
from tests.support.browser import PHONE, rows

pytestmark = pytest.mark.xdist_group("site")

CELLS = """() => [...document.querySelectorAll(".standings[data-table] tbody td")].map((cell) => {
    const table = cell.closest("table");
    const heading = table.tHead.rows[0].cells[cell.cellIndex];
    const model = cell.parentElement.dataset.model;
    const link = cell.querySelector("a")?.href ?? null;
    return [table.dataset.table, model, heading.dataset.field, cell.textContent, link];
})"""
UNITS = """() => [...document.querySelectorAll(".standings thead [data-field]")].map((heading) => [
    `${heading.closest("table").dataset.table.split("/").pop()} ${heading.dataset.field}`,
    heading.querySelector("small")?.textContent,
])"""
# By the kind of a cell's field, what its link asks the browser for.
SELECTIONS = {
    "score": dict,
    "categories": lambda name: {"category": name},
    "counts": lambda status: {"outcome": status},
}


def test_the_overview_claims_a_lead_only_where_the_tests_do(hostile):
    with hostile.open(viewport=PHONE) as page:
        page.goto(f"{hostile.older}/")
        expect(page.locator("h1")).to_have_text("good leads")
        page.goto(f"{hostile.newest}/")
        expect(page.locator("h1")).to_have_text("new has the highest score")
        expect(page.locator(".hero")).to_contain_text("cannot tell it apart from one other model")
        expect(page.locator(".hero .labels")).to_contain_text("model-written")
        expect(page.locator(".hero .labels")).not_to_contain_text("a trial run")
        page.goto(f"{hostile.newest}/dimensions/code/")
        expect(page.locator("section .labels")).to_have_text("a trial run of 2 questions (--limit)")
        few, ceiling = page.locator(".caution").all_inner_texts()
        assert "only 2 independent questions" in few and "passes 90%" in ceiling


def test_the_first_screen_of_a_phone_has_the_top_of_the_table(sample):
    with sample.open(viewport=PHONE) as page:
        page.goto(f"{sample.newest}/")
        expect(page.locator("h1")).to_be_in_viewport()
        expect(page.locator(".main td.score").first).to_be_in_viewport()


def test_without_scripts_every_number_can_be_read_and_no_control_is_dead(hostile):
    with hostile.open(java_script_enabled=False) as page:
        page.goto(f"{hostile.newest}/dimensions/semantics/")
        expect(page.locator(".table-filters")).to_be_hidden()
        expect(page.locator(".ranking button")).to_have_count(0)
        expect(page.locator(".caution")).to_have_count(0)
        ranked, (unranked,) = rows(page, ".main"), rows(page, ".unranked")
        page.get_by_label("All intervals").check()
        with_intervals = rows(page, ".main")
        page.locator(".view > summary", has_text="Failures").click()
        failures = rows(page, "[data-view=failures]")
        gap = page.locator(".gap strong").inner_text()
        sentences = page.locator(".findings li").all_inner_texts()
        shades = [cell.get_attribute("style") for cell in page.locator("td.heat").all()]
    assert [row[:2] for row in ranked] == [["1", "1–2"], ["1", "1–2"], ["2", "3"]]
    assert ranked[1][2].startswith("good") and ranked[1][2].endswith("submitted")
    # 30 of 40 right and 15 of 20, with their Wilson intervals.
    assert ranked[1][3:] == ["75.0", "59.8 – 85.8", "75.0", "75.0"]
    assert with_intervals[1][5:] == ["75.0 53.1 – 88.8"] * 2
    assert failures[2] == [HOSTILE, "25.0", "1"]
    assert unranked[0].startswith("partial") and "incomplete" in unranked[1]
    assert unranked[4:7] == ["75.0", "100.0", "10"]  # worst, best, pending
    assert shades[::2] == ["--heat:9", "--heat:8", "--heat:2", None]
    assert sentences == ["No model has a clear lead in any one category."]
    table = json.loads((hostile.public / hostile.newest / "data/benchmarks/sums.json").read_text())
    assert gap == f"Smallest detectable gap: {table['separating_gap']:.1f} points."


@pytest.mark.parametrize("fixture", ["hostile", "sample"])
def test_each_cell_shows_the_field_that_it_names_with_its_interval(fixture, request):
    site = request.getfixturevalue(fixture)
    release = site.public / site.newest
    board = json.loads((release / "data/board.json").read_text())
    tables = {t["name"]: t["results"] for t in board["benchmarks"]}
    cells = []
    with site.open() as page:
        for folder in [release, *release.glob("dimensions/*")]:
            page.goto(f"{folder.relative_to(site.public)}/")
            cells += [cell for cell in page.evaluate(CELLS) if cell[2]]
    kinds = {field.split("/")[1] for _, _, field, *_ in cells if "/" in field}
    assert kinds >= {"score", "tier", "parts", "categories", "counts", "worst_possible"}
    assert fixture == "hostile" or kinds >= {"metrics", "usage"}
    for path, model, field, text, _ in cells:
        name = json.loads((release / f"{path}.json").read_text())["name"]
        if "/benchmarks/" in path:
            standings = tables[name]
        else:
            summaries = [board["overall"], *board["dimensions"]]
            (standings,) = (each["standings"] for each in summaries if each["name"] == name)
        (standing,) = (each for each in standings if each["model"] == model)
        shown = re.findall(r"\d[\d.]*", text.replace(",", ""))
        expected = _numbers(standing, field)
        assert len(shown) == len(expected), (path, model, field)
        for digits, value in zip(shown, expected, strict=True):
            last_place = 10 ** -len(digits.partition(".")[2])
            assert float(digits) == pytest.approx(value, abs=0.501 * last_place), (path, field)


def _numbers(standing, field):
    def at(*keys):
        return reduce(lambda found, key: (found or {}).get(key), keys, standing)

    if field == "rank":
        return sorted({standing["rank_best"], standing["rank_worst"]})
    if field == "interval":
        return [standing[end] for end in ("low", "high") if standing[end] is not None]
    kind, *names = (key.replace("~1", "/").replace("~0", "~") for key in field.split("/")[1:])
    interval = at("part_intervals", *names) if kind == "parts" else at("intervals", kind, *names)
    return [] if at(kind, *names) is None else [at(kind, *names), *(interval or [])]


def test_scores_lead_towards_their_transcripts(sample):
    def target(selector):
        return urlsplit(page.locator(selector).first.get_attribute("href"))

    with sample.open() as page:
        page.goto(f"{sample.newest}/")
        model = page.locator(".main tbody tr").first.get_attribute("data-model")
        assert target(".main .model a").path == f"models/{model}/"
        assert target(".main td.heat a")[2:] == (f"models/{model}/", "", "dimension-semantics")
        page.goto(f"{sample.newest}/dimensions/semantics/")
        maths = "[data-key='benchmarks-maths.scores']"
        model = page.locator(f"{maths} tbody tr").first.get_attribute("data-model")
        link = target(f"{maths} td.heat a")
        assert link.path.endswith("transcripts/maths/all/")
        assert parse_qs(link.query) == {"model": [model], "category": ["algebra"]}


def test_each_score_and_count_links_to_the_answers_that_it_is_of(sample):
    kinds = set()
    with sample.open() as page:
        for folder in (sample.public / sample.newest).glob("dimensions/*"):
            page.goto(f"{folder.relative_to(sample.public)}/")
            for path, model, field, text, link in page.evaluate(CELLS):
                kind, *names = (field or "/").split("/")[1:] or [field]
                if "/benchmarks/" not in path or kind not in SELECTIONS:
                    continue
                if text.strip() == "–" or (kind, text) == ("counts", "0"):
                    assert link is None
                    continue
                kinds.add(kind)
                assert urlsplit(link).path.endswith(f"transcripts/{path.split('/')[-1]}/all/")
                query = dict(parse_qsl(urlsplit(link).query))
                assert query == {"model": model, **SELECTIONS[kind](*names)}
    assert kinds == SELECTIONS.keys()


def test_a_score_by_group_tag_or_label_links_to_that_selection(sample):
    release = sample.public / sample.newest
    board = json.loads((release / "data/board.json").read_text())
    (table,) = (each for each in board["benchmarks"] if each["name"] == "facts")
    for result in table["results"]:
        result |= {"groups": {"a & b": 50.0}, "breakdowns": {"answer_type": {"Date": 50.0}}}
    files = {"data/grades/facts.json": (release / "data/grades/facts.json").read_bytes()}
    outline = Outline(ReleaseView(name="r", board=board, files=files, examples={}), Words())
    (ranking,) = (each for each in outline.benchmarks if each.table.name == "facts")
    views, first = TableViews(outline, ranking), ranking.ranked[0]
    links = {
        column.field: column.link(first.model).partition(f"?model={first.model}&")[2]
        for view in (views.main, *views.further)
        for column in view.columns
        if column.link
    }
    assert links["/groups/a & b"] == "group=a+%26+b"
    assert links["/breakdowns/answer_type/Date"] == "tag.answer_type=Date"
    assert links["/metrics/not_attempted"] == "outcome=not_attempted"
    assert "/metrics/f_score" not in links


def test_every_column_of_numbers_has_its_unit_and_cost_says_what_it_is_of(sample):
    units = {}
    with sample.open() as page:
        for folder in [*(sample.public / sample.newest).glob("dimensions/*"), None]:
            page.goto(f"{folder.relative_to(sample.public) if folder else sample.newest}/")
            units |= dict(page.evaluate(UNITS))
        expect(page.locator(".ranked .notes")).to_contain_text("every question of this table once")
    # These name their unit in their title, or are on the scale of the score beside them.
    plain = {"/tier", "rank", "interval", "/usage/median_seconds", "/usage/tokens_per_second"}
    assert {key.split()[1] for key, unit in units.items() if not unit} <= plain
    assert units["overall /usage/cost"] == "USD, all questions once"
    assert units["overall /score"] == "0 to 100"
    assert units["writing /score"] == units["writing /metrics/clarity"] == "1 to 10"
    assert units["facts /metrics/calibration_error"] == "points"
    assert units["facts /metrics/mean_confidence"] == units["facts /score"] == "%"
    assert units["starter-guess /metrics/turns"] == "mean per answer"


def test_downloads_hold_the_numbers_of_the_command_line(hostile):
    data = hostile.public / hostile.newest / "data"
    expected = {each["model"]: each["score"] for each in hostile.board.scores("-b", "sums")}
    tables = json.loads((data / "board.json").read_text())["benchmarks"]
    (table,) = (table for table in tables if table["name"] == "sums")
    download = json.loads((data / "benchmarks/sums.json").read_text())
    assert (download.pop("currency"), set(download.pop("models"))) == ("USD", set(expected))
    assert download == table
    assert {each["model"]: each["score"] for each in table["results"]} == expected
    with (data / "benchmarks/sums.csv").open(encoding="utf-8-sig", newline="") as file:
        scores = {row["model"]: float(row["score"]) for row in csv.DictReader(file)}
    expected[f"'{HOSTILE}"] = expected.pop(HOSTILE)
    assert scores == expected
