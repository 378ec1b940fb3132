"""Charts, read back from the page: where a mark lies must say what the board says."""

import json
import math
import random
import re
from datetime import date, timedelta
from itertools import combinations, pairwise, zip_longest
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import evalsite.site
from evalsite.board.types import Board, ModelDetails, SummaryStanding, SummaryTable, Usage
from evalsite.site.cache import BuildCache
from evalsite.site.charts import labels
from evalsite.site.charts.charts import Charts
from evalsite.site.charts.drawing import score_signals
from evalsite.site.charts.scatter import CalendarAxis, LogarithmicAxis
from evalsite.site.i18n.words import Words
from evalsite.site.pages.outline import DisplayedRanking
from evalsite.site.templating import Templates
from tests.support.boards.hostile_board import HOSTILE
from tests.support.browser import PHONE

pytestmark = pytest.mark.xdist_group("site")

ASSETS = Path(evalsite.site.__file__).parent / "theme/assets"
MARKS = """svg => {
    const marks = (parent, kind) => [...parent.querySelectorAll(kind)].map((mark) => {
        const { left, right, top, bottom } = mark.getBoundingClientRect();
        const [x, y] = [(left + right) / 2, (top + bottom) / 2];
        return { left, right, top, bottom, x, y, text: mark.textContent };
    });
    const models = [...svg.querySelectorAll("[data-model]")].map((group) => [group.dataset.model, {
        first: group.classList.contains("first"),
        dot: marks(group, ".dot")[0],
        interval: marks(group, ".range, .whisker")[0],
        label: marks(group, ".name, .label")[0],
    }]);
    return {
        models: Object.fromEntries(models),
        ticks: marks(svg, ".tick"),
        grid: marks(svg, ".grid"),
        bands: marks(svg, ".band"),
        frame: marks(svg.parentNode, "svg")[0],
    };
}"""


def board_of(site):
    return Board.model_validate_json((site.public / site.newest / "data/board.json").read_text())


def read(page, kind):
    marks = page.locator(f".{kind}-chart svg:visible").first.evaluate(MARKS)
    return json.loads(json.dumps(marks), object_hook=_as_namespace)


def _as_namespace(fields):
    return SimpleNamespace(**fields) if fields.keys() & {"x", "dot", "ticks"} else fields


def axis(chart, direction, transform=float):
    """The pixel of a value, by the outermost grid lines and the numbers written at them."""
    upright = direction == "x"
    lines = [line for line in chart.grid if (line.bottom - line.top > 5) == upright]
    foot = max(line.bottom for line in chart.grid)
    ticks = [tick for tick in chart.ticks if (tick.y > foot + 8) == upright or lines == chart.grid]
    known = [
        (transform(value), getattr(line, direction))
        for tick, line in zip(ticks, lines, strict=True)
        if (value := float(tick.text.replace(",", "").replace("−", "-")))
    ]
    (low, start), (high, end) = known[0], known[-1]
    return lambda value: pytest.approx(
        start + (transform(value) - low) * (end - start) / (high - low), abs=2.5
    )


def overlap(one, other):
    across = one.left < other.right and other.left < one.right
    return across and one.top < other.bottom and other.top < one.bottom


def check_intervals(chart, standings, direction):
    pixel = axis(chart, direction)
    assert chart.models.keys() == {standing.model for standing in standings}
    assert len(chart.bands) == standings[-1].tier
    for standing in standings:
        drawn = chart.models[standing.model]
        bar = drawn.interval
        ends = (bar.left, bar.right) if direction == "x" else (bar.bottom, bar.top)
        assert getattr(drawn.dot, direction) == pixel(standing.score)
        assert ends == (pixel(standing.low), pixel(standing.high))
        assert drawn.first == (standing.rank_best == 1)
        assert overlap(drawn.dot, chart.bands[standing.tier - 1])
        assert chart.frame.left <= drawn.label.left and drawn.label.bottom <= chart.frame.bottom


def standing(place, score, cost, tokens=900):
    return SummaryStanding(
        model=f"model-{place}" + "-WIDE-模型" * (place % 4),
        score=score,
        low=score - 3,
        high=score + 4,
        rank_best=1 + place // 20 * 20,
        rank_worst=60,
        tier=1 + place // 20,
        usage=Usage(answers=10, completion_tokens=tokens, cost=cost),
    )


def figures(folder, standings, released=()):
    """The interval, cost and release charts of made-up standings, as a page."""
    table = SummaryTable(name="all", title="All", level="overall", weights={}, standings=standings)
    ranking = DisplayedRanking(
        table, table.title, "", [], {each.model: each.model for each in standings}
    )
    dates = zip_longest(ranking.names, released)
    models = {id: ModelDetails(id=id, released=day and day.isoformat()) for id, day in dates}
    board = SimpleNamespace(currency="CNY", models=models)
    notices = SimpleNamespace(withdrawn=lambda ranking: {})
    templates = Templates(
        Words(), charts=Charts(BuildCache(folder, "")), board=board, notices=notices
    )
    macros = templates._environment.get_template("shared/_charts.html").module
    styles = "".join((ASSETS / f"{name}.css").read_text() for name in ("frame", "pages/charts"))
    drawn = (macro(ranking) for macro in (macros.intervals, macros.cost, macros.release_dates))
    return f"<style>{styles}</style>{''.join(drawn)}"


def test_a_built_site_draws_the_boards_numbers(sample):
    board = board_of(sample)
    (table,) = (table for table in board.benchmarks if table.dimension == "factuality")
    results = [result for result in table.results if result.rank_best]
    with sample.open(java_script_enabled=False) as page:
        page.goto(f"{sample.newest}/")
        ranked = [standing for standing in board.overall.standings if standing.rank_best]
        assert len(ranked) < len(board.overall.standings)
        for size in ({"width": 1280, "height": 800}, PHONE):
            page.set_viewport_size(size)
            check_intervals(read(page, "interval"), ranked, "x")

        page.goto(f"{sample.newest}/dimensions/factuality/")
        names = page.locator(".shares thead th").all_text_contents()[1:]
        assert names == [label.replace("_", " ") for label in table.outcomes]
        for result in results:
            counts = [result.outcomes.get(label, 0) for label in table.outcomes]
            shares = [100 * count / sum(counts) for count in counts]
            row = page.locator(f".shares [data-model='{result.model}']")
            written = row.locator("td[class]").all_text_contents()
            assert list(map(float, written)) == pytest.approx(shares, abs=0.051)
            widths = row.locator("i").evaluate_all("all => all.map((i) => i.offsetWidth)")
            drawn = [100 * width / sum(widths) for width in widths]
            assert drawn == pytest.approx([share for share in shares if share], abs=1)

            dots = page.locator(f".diagrams [data-model='{result.model}'] circle").evaluate_all(
                "all => all.flatMap((dot) => [dot.cx.baseVal.value, 100 - dot.cy.baseVal.value])"
            )
            bins = [end for each in result.calibration for end in (each.confidence, each.accuracy)]
            assert bins and dots == pytest.approx(bins, abs=0.051)


def test_sixty_models_with_free_and_unpriced_ones(browser, tmp_path):
    chance = random.Random(1)
    scores = sorted((round(chance.uniform(20, 90), 1) for _ in range(60)), reverse=True)
    costs = [10 ** (score / 25 - 3 + chance.uniform(-1, 1)) for score in scores]
    costs[5], costs[6], costs[40], costs[55] = None, None, 0, 0
    standings = [standing(n, *each) for n, each in enumerate(zip(scores, costs, strict=True))]
    priced = [each for each in standings if each.usage.cost is not None]
    frontier, best = set(), 0
    for each in sorted(priced, key=lambda each: each.usage.cost):
        if each.score > best:
            frontier, best = frontier | {each.model}, each.score

    html = figures(tmp_path / "first", standings)
    assert html == figures(tmp_path / "again", standings)
    with browser.new_page() as page:
        page.set_content(html)
        expect(page.locator(".cost-chart")).to_contain_text("2 ranked models have no price")
        expect(page.locator(".cost-chart .axis-title")).to_contain_text("in CNY")
        listed = page.locator(".points li > :nth-child(2)").all_text_contents()
        expected = sorted(each.usage.cost for each in priced)
        assert list(map(float, listed)) == pytest.approx(expected, rel=0.005)
        for size, direction in (({"width": 1200, "height": 800}, "y"), (PHONE, "x")):
            page.set_viewport_size(size)
            check_intervals(read(page, "interval"), standings, direction)
            chart = read(page, "cost")
            across, up = axis(chart, "x", math.log10), axis(chart, "y")
            (zero,) = (tick for tick in chart.ticks if tick.text == "0")
            assert len(chart.models) == len(priced)
            for each in priced:
                drawn, cost = chart.models[each.model], each.usage.cost
                assert drawn.dot.x == (across(cost) if cost else pytest.approx(zero.x, abs=2))
                assert (drawn.dot.y, drawn.interval.top) == (up(each.score), up(each.high))
                assert drawn.first == (each.model in frontier)
                assert drawn.label or not drawn.first
            names = [drawn.label for drawn in chart.models.values() if drawn.label]
            dots = [drawn.dot for drawn in chart.models.values()]
            assert not any(overlap(*pair) for pair in combinations(names, 2))
            assert not any(overlap(label, dot) for label in names for dot in dots)


def test_without_two_costs_reply_tokens_stand_in_and_without_those_nothing(browser, tmp_path):
    standings = [standing(0, 80, 2.5, tokens=20_000), standing(1, 60, None, tokens=300)]
    with browser.new_page() as page:
        page.set_content(figures(tmp_path, standings))
        expect(page.locator(".cost-chart .axis-title")).to_contain_text("Reply tokens per answer")
        chart = read(page, "cost")
    across = axis(chart, "x", math.log10)
    assert [chart.models[each.model].dot.x for each in standings] == [across(2000), across(30)]
    standings[1] = standing(1, 60, None, tokens=None)
    assert "<svg" in figures(tmp_path, standings)
    assert 'chart cost-chart"' not in figures(tmp_path, standings)
    assert "<figure" not in figures(tmp_path, [SummaryStanding(model="unranked", score=50)])


def test_scores_by_release_date_have_the_best_so_far_as_their_frontier(browser, tmp_path):
    standings = [standing(n, score, None, None) for n, score in enumerate((90, 80, 70, 60, 50, 40))]
    days = [date(2026, 3, 9), None, date(2025, 1, 20), date(2026, 7, 1), *[date(2024, 11, 2)] * 2]
    with browser.new_page() as page:
        page.set_content(figures(tmp_path, standings, days))
        expect(page.locator(".release-chart")).to_contain_text("1 ranked model has no release date")
        for size in ({"width": 1200, "height": 800}, PHONE):
            page.set_viewport_size(size)
            chart = read(page, "release")
            for tick in chart.ticks:
                if re.match(r"20\d\d", tick.text):
                    tick.text = str(date.fromisoformat(f"{tick.text}-01-01"[:10]).toordinal())
            across, up = axis(chart, "x"), axis(chart, "y")
            dated = [(each, day) for each, day in zip(standings, days, strict=True) if day]
            assert len(chart.models) == len(dated)
            for each, day in dated:
                drawn = chart.models[each.model]
                assert (drawn.dot.x, drawn.dot.y) == (across(day.toordinal()), up(each.score))
                assert (drawn.interval.bottom, drawn.interval.top) == (up(each.low), up(each.high))
                assert drawn.first == (each.score in (90, 70, 50))
    assert 'release-chart"' not in figures(tmp_path, standings, [None] * 4 + days[4:])


def test_on_a_phone_like_names_stay_apart_and_each_axis_has_two_ticks(browser, tmp_path):
    names = [f"SmolLM2-{size}-Instruct" for size in ("135M", "1.7B", "360M")]
    names += [f"an-organisation/a-long-family-{n}B-Instruct-Preview-2507" for n in range(8)]
    standings = [
        standing(0, 58 - n / 2, None, tokens=1100 + 600 * n).model_copy(update={"model": name})
        for n, name in enumerate(names)
    ]
    with browser.new_page(viewport=PHONE) as page:
        for count in (2, len(names)):
            days = [date(2025, 1, 2) + timedelta(n) for n in range(count)]
            page.set_content(figures(tmp_path, standings[:count], days))
            for kind in ("interval", "cost", "release"):
                chart = read(page, kind)
                shown = [each.label.text for each in chart.models.values() if each.label]
                assert len(set(shown)) == len(shown) > 1
                upright = sum(line.bottom - line.top > 5 for line in chart.grid)
                assert upright > 1 and (kind == "interval" or len(chart.grid) - upright > 1)


@given(st.lists(st.from_regex(r"(Orion-|x|-7B|模型|\.|…){1,14}", fullmatch=True), unique=True))
def test_shortened_names_fit_and_differ(names):
    short = labels.shortened(names, 104, 11)
    assert len(set(short)) == len(names)
    assert all(labels.width(each, 11) <= 104.01 for each in short)


def test_every_span_has_two_ticks_that_do_not_touch():
    chance = random.Random(1)
    for _ in range(2000):
        low, day = 10 ** chance.uniform(-4, 2), chance.randrange(736_000, 740_000)
        high = low * (1 + 10 ** chance.uniform(-2, 5))
        assert len(score_signals((low, high), 3)["score_ticks"]) > 1
        for line in (
            LogarithmicAxis([low, high, *[0] * chance.randrange(2)], 278),
            CalendarAxis([day, day + round(10 ** chance.uniform(0, 3.7))], 278),
        ):
            places = [place for place, label in line.ticks().items() if label != "0"]
            assert min(right - left for left, right in pairwise(places)) > 50


def test_a_hostile_name_stays_text_in_a_chart_that_follows_the_colours(hostile):
    def is_light():
        fill = page.locator(".wide .name").first.evaluate("e => getComputedStyle(e).fill")
        return int(fill.removeprefix("rgb(").split(",")[0]) < 128

    with hostile.open(color_scheme="dark") as page:
        page.goto(f"{hostile.newest}/dimensions/semantics/")
        chart = page.locator(".interval-chart .wide svg").first
        assert read(page, "interval").models[HOSTILE].label.text.startswith(HOSTILE[:10])
        assert any(text.startswith(HOSTILE) for text in chart.locator("title").all_text_contents())
        tags = chart.locator("*").evaluate_all("all => all.map((each) => each.tagName)")
        assert set(tags) == {"g", "title", "path", "line", "text"}
        assert not is_light()
        page.emulate_media(color_scheme="light")
        assert is_light()
