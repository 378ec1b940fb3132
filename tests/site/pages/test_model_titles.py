"""Models' titles and former ids, on the site and in the terminal."""

import json
import re

import pytest
from lxml import html
from playwright.sync_api import expect

from tests.site.conftest import opened
from tests.support.api import ScriptedApi, sums
from tests.support.boards.released_board import solving
from tests.support.browser import PHONE, rows
from tests.support.cli import BoardFolder

ORION = "Orion 2 (high)"
MARKUP = '<img src=x onerror=alert(1)> **"猎户座"** {model} & [a](b) \'' + "Long" * 30
TWINS = ["Twin (twin-a)", "Twin (twin-b)"]
IDS = re.compile(r"orion-[23]|marked-up|leaver|(?<!\()twin-[ab]")


@pytest.fixture(scope="module")
def named(tmp_path_factory, browser):
    """`orion` becomes `orion-2` in release two, and `orion-3` in release three."""
    api, board = ScriptedApi(), BoardFolder(tmp_path_factory.mktemp("named") / "board")
    api.models = {"star": solving(20), "weak": solving(4), "fair": solving(8)}
    price = {"input": 1, "output": 2}
    others = {
        "marked-up": api.entry(model="fair", title=MARKUP, price=price),
        "twin-a": api.entry(model="weak", title="Twin"),
        "twin-b": api.entry(model="weak", title="Twin"),
        "leaver": api.entry(model="weak", title="Old Timer"),
    }
    notices = [{"model": "twin-a", "text": "It is a copy."}]

    def release(name, questions, id, **entry):
        board.write_rows("sums.jsonl", questions)
        number = {"kind": "number", "file": "sums.jsonl", "dimension": "semantics"}
        board.configure(
            models={id: api.entry(model="star", price=price, **entry), **others},
            benchmarks={"sums": number},
            notices=notices,
        )
        board("run")
        board("release", name)

    try:
        release("one", sums(20), "orion")
        release("two", sums(20), "orion-2", formerly=["orion"], title="Orion 2")
        del others["leaver"]
        notices.append({"release": "one", "model": "orion", "withdrawn": True, "text": "Stale."})
        api.models["star"] = solving(0)
        release("three", sums(24)[2:], "orion-3", formerly=["orion", "orion-2"], title=ORION)
    finally:
        api.close()
    board("build")
    with opened(board, browser) as site:
        yield site


def prose(file):
    """What a reader sees of a page, but for its commands and the places that give an id."""
    page = html.fromstring(file.read_text())
    for hidden in page.xpath(
        "//pre | //details[@class='report-grade']"
        " | //*[@class='model-id'] | //table[contains(@class, 'model-versions')]//small"
        " | //dl[@class='particulars'] | //*[contains(@class, 'models_renamed')]"
    ):
        hidden.drop_tree()
    return " ".join([*page.itertext(), *page.xpath("//@aria-label | //@title")])


def test_no_page_calls_a_model_that_has_a_title_by_its_id(named):
    files = list((named.public / "three").rglob("index.html"))
    assert len(files) > 20
    assert {str(file): found for file in files if (found := IDS.findall(prose(file)))} == {}


@pytest.mark.parametrize("folder", ["", "zh/"])
def test_titles_stay_text_in_tables_headlines_and_charts(named, folder):
    with named.open(viewport=PHONE) as page:
        page.goto(f"three/{folder}")
        table = page.locator("table.main").first
        assert table.locator("th.model a").all_text_contents() == [ORION, MARKUP, *TWINS]
        expect(page.locator(".hero h1")).to_contain_text(ORION)
        expect(page.locator(".wide [data-model=orion-3] .name").first).to_have_text(ORION)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        page.goto(f"three/{folder}models/marked-up/")
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator(".model-id")).to_have_text("marked-up")
        assert page.title().startswith(MARKUP)
        assert "-m marked-up" in page.locator("[data-snippet=shell]").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_search_and_the_filter_find_a_title_or_an_id(named):
    with named.open() as page:
        page.goto("three/")
        for typed, id in {
            "(high)": "orion-3",
            "marked-up": "marked-up",
            "猎户": "marked-up",
        }.items():
            page.fill(".table-filters [name=name]", typed)
            expect(page.locator("table.main tbody tr:visible")).to_have_attribute("data-model", id)
        page.click(".open-search")
        for typed in ("Orion 2 (high)", "orion-3", "orion-2"):
            page.fill(".site-search input", typed)
            expect(page.locator(".site-search li b").first).to_have_text(ORION)


def test_pickers_show_titles_and_addresses_keep_ids(named):
    with named.open() as page:
        page.goto("three/compare/")
        page.select_option("select[name=b]", label=TWINS[1])
        expect(page.locator(".upshot h2")).to_contain_text(TWINS[1])
        assert page.url.endswith("?a=orion-3&b=twin-b")
        page.goto("three/transcripts/sums/all/")
        page.select_option("#filter-model", label=MARKUP)
        expect(page.locator(".answers h4").first).to_have_text(MARKUP)
        assert "model=marked-up" in page.url


def test_the_history_and_the_moves_join_across_renames(named):
    with named.open() as page:
        page.goto("three/changes/")
        expect(page.locator(".models_renamed li")).to_have_text(f"orion-2 → {ORION}")
        expect(page.locator(".models_went li")).to_have_text("Old Timer")
        expect(page.locator(".models_came")).to_have_count(0)
        expect(page.locator(".history-chart .withdrawals")).to_contain_text([ORION] * 3)
        page.click(".history-chart summary")
        history = rows(page, "table.past")
        assert history[0] == [ORION, "100.0 withdrawn", "100.0 withdrawn", "81.8 withdrawn"]
        assert [row[0] for row in history[1:]] == [MARKUP, *TWINS, "Old Timer"]
        (moved,) = (row for row in rows(page, "#moved-benchmarks-sums") if row[0] == ORION)
        assert moved[1:3] == ["100.0 withdrawn", "81.8 withdrawn"]
        assert "18" in moved[-1]


@pytest.mark.parametrize(
    ("start", "release", "end"),
    [
        ("three/zh/models/orion-3/", "one", "one/zh/models/orion/"),
        ("one/models/orion/#version", "three", "three/models/orion-3/#version"),
        ("two/compare/?a=twin-a&b=orion-2", "three", "three/compare/?a=twin-a&b=orion-3"),
    ],
)
def test_the_release_selector_follows_a_rename(named, start, release, end):
    with named.open() as page:
        page.goto(start)
        page.click(".releases summary")
        page.locator(".releases li a", has_text=release).click()
        expect(page).to_have_url(named.address + end)


def test_diff_says_that_a_model_was_renamed(named):
    assert named.board("diff", "one", "two").stdout.splitlines() == [
        "From one to two",
        "Renamed: orion to orion-2",
        "No score moved.",
    ]


@pytest.mark.parametrize(
    ("old", "new", "id"), [("one", "three", "orion-3"), ("three", "one", "orion")]
)
def test_diff_pairs_the_shared_questions_across_renames(named, old, new, id):
    moves = json.loads(named.board("diff", old, new, "--format", "json").stdout)
    (move,) = (move for move in moves if move["model"].startswith("orion"))
    assert (move["model"], move["causes"]) == (id, ["questions"])
    assert [move["shared"][key] for key in ("questions", "old", "new")] == [18, 100, 100]


@pytest.mark.parametrize("id", ["orion", "orion-3"])
def test_commands_take_any_of_a_models_ids(named, id):
    board = named.board
    assert board.score("-m", id)["model"] == "orion-3"
    assert board.score("-m", id, "--release", "two")["model"] == "orion-2"
    assert {answer["model"] for answer in board.answers("-m", id)} == {"orion-3"}
    compared = board("compare", id, "twin-a", "--release", "one", "-b", "sums", "--format", "json")
    assert [(d["a"], d["difference"]) for d in json.loads(compared.stdout)] == [("orion", 80)]
    assert "both models are 'orion-3'" in board("compare", id, "orion-2", status=2).stderr


def test_scores_gives_the_title_beside_the_id(named):
    assert f"orion-3: {ORION}" in named.board("scores").stdout
    assert (
        "orion-2: Orion 2" in named.board("scores", "--release", "two", "--level", "overall").stdout
    )


def test_the_feed_gives_titles(named):
    feed = (named.public / "feed.xml").read_text()
    assert ORION in feed
    assert "Old Timer" in feed
    assert IDS.findall(feed) == []


def test_a_site_with_titles_and_renames_is_verified(named):
    named.board("verify", "site/public")


def test_a_judge_goes_by_its_title(board, api):
    api.models = {"aster": solving(1), "referee": lambda call: "Grade: CORRECT"}
    board.write_rows("facts.jsonl", sums(2))
    board.configure(
        site={"languages": ["en"]},
        models={"aster": api.entry(), "referee": api.entry(title="The Umpire", evaluate=False)},
        benchmarks={"facts": {"kind": "factual", "file": "facts.jsonl", "judge": "referee"}},
    )
    board("run")
    board("release", "one")
    board("build")
    shown = prose(board.path / "site/public/one/dimensions/factuality/index.html")
    assert "The Umpire" in shown
    assert "referee" not in shown
