"""The comparison of two models."""

import json
import re
from types import SimpleNamespace
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from evalsite.util.text import rounded, slug
from tests.support.boards.hostile_board import HOSTILE
from tests.support.browser import PHONE, reader, rows, serious_findings, served
from tests.support.cli import BoardFolder

pytestmark = pytest.mark.xdist_group("site")

LINES = """rows => Object.fromEntries(rows.map((row) => [row.dataset.path,
    [...row.querySelectorAll("td > b, .difference small, .call")].map((e) => e.textContent)]))"""

ODD = "__proto__"
GRIM = """
from evalsite import Benchmark, Grade, Question


class Grim(Benchmark):
    "Whether a tale is one."

    content_note = "Grim tales."
    transcripts = "all"

    def questions(self):
        ids = ["__proto__", "constructor", "withheld", "removed", "half"]
        return [Question(id, f"Is {id} one?", "1", id, withheld=id == "withheld") for id in ids]

    async def grade(self, question, answer, judge):
        return Grade(float(answer.text[-1]))
"""


def signed(value, decimals):
    text = rounded(value, decimals).replace("-", "−")
    return f"+{text}" if value > 0 and float(text) else text


def listed_ids(fold, count):
    """Those on all pages of a list that says it has `count`."""
    expect(fold.locator(".parted > h3 small")).to_contain_text(f"{count} question")
    ids = fold.locator(".question-line bdi").all_inner_texts()
    while fold.get_by_role("link", name="Next").count():
        fold.get_by_role("link", name="Next").click()
        ids += fold.locator(".question-line bdi").all_inner_texts()
    return ids


def opened_question(fold):
    """Opens the first of a list."""
    fold.locator("summary.question-line").first.click()
    question = fold.locator(".question-list > [open]")
    expect(question.locator(".answer").first).to_be_visible()
    return question


def test_the_numbers_and_the_questions_are_those_of_the_command_line(sample):
    a, b = "clover-8b", "aster-70b"
    found = json.loads(sample.board("compare", a, b, "--format", "json").stdout)
    scores = {(each["benchmark"], each["model"]): each["score"] for each in sample.board.scores()}
    data = json.loads((sample.public / sample.newest / f"data/comparisons/{a}.json").read_text())
    benchmarks = {each["name"]: each for each in found if each["level"] == "benchmark"}
    with sample.open() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{sample.newest}/compare/?a={a}&b={b}")
        expect(page.locator(".upshot h2")).to_have_text(f"{b} is ahead of {a}")
        lines = page.locator(".forest tbody tr").evaluate_all(LINES)
        assert not [url for url in asked if "board.json" in url or "/grades/" in url]

        expect(page.locator(".upshot")).to_contain_text("points on a scale of 0 to 100")
        scales = page.locator('[data-path="data/benchmarks/writing"] .scale')
        expect(scales).to_have_text("1 to 10")

        for name in ("writing", "tracing", "held-out", "maths"):
            fold = page.locator(f"#benchmark-{name}")
            fold.locator("> summary").click()
            counts = fold.locator(".counts tbody tr").first.locator("td")
            for cell, side in ((counts.first, "a_better"), (counts.last, "b_better")):
                ids = benchmarks[name][side]
                expect(cell).to_have_text(str(len(ids)))
                if ids and name != "held-out":
                    cell.get_by_role("link").click()
                    assert sorted(listed_ids(fold, len(ids))) == sorted(ids)
        assert serious_findings(page) == []

    assert lines.keys() == data["tables"].keys()
    verdicts = set()
    for path, table in data["tables"].items():
        at, name = table["models"].index(b), path.removeprefix("data/benchmarks/")
        decimals = 2 if name == "writing" else 1
        difference, low, high = (table[key][at] for key in ("difference", "low", "high"))
        *own, shown, interval, verdict = lines[path]
        assert shown == signed(difference, decimals)
        assert interval == f"{signed(low, decimals)} to {signed(high, decimals)}"
        undecided = "Too close to call" if low <= 0 <= high else "Undecided *"
        assert verdict == ("B is ahead" if table["differs"][at] else undecided)
        verdicts.add(verdict)
        if name in benchmarks:
            assert own == [rounded(scores[name, model], decimals) for model in (a, b)]
    assert verdicts >= {"B is ahead", "Too close to call"}


def test_an_interval_that_excludes_0_is_no_verdict(sample):
    files = sorted((sample.public / sample.newest / "data/comparisons").iterdir())
    a, b, path = next(
        (data["model"], other, path)
        for data in (json.loads(file.read_text()) for file in files)
        for path, table in data["tables"].items()
        for other, low, differs in zip(table["models"], table["low"], table["differs"], strict=True)
        if low > 0 and not differs
    )
    with sample.open() as page:
        page.goto(f"{sample.newest}/compare/?{urlencode({'a': a, 'b': b})}")
        expect(page.locator(f'[data-path="{path}"] .call')).to_have_text("Undecided *")
        expect(page.get_by_text("This interval excludes 0")).to_be_visible()


def test_the_two_models_facts_stand_side_by_side(sample):
    with sample.open(viewport=PHONE) as page:
        page.goto(f"{sample.newest}/compare/?a=aster-70b&b=clover-8b")
        expect(page.locator(".pair-facts thead")).to_contain_text("clover-8b")
        assert ["Parameters", "not stated", "8.03B"] in rows(page, ".pair-facts")
        assert ["Context", "200,000 tokens", "32,768 tokens"] in rows(page, ".pair-facts")
        page.select_option("select[name=b]", label="dahlia-max")
        expect(page.locator(".pair-facts tr", has_text="Parameters")).to_be_hidden()


def test_the_address_holds_the_pair(hostile):
    def pair():
        return [values[0] for values in parse_qs(urlsplit(page.url).query).values()]

    with hostile.open(viewport=PHONE) as page:
        headline = page.locator(".upshot h2")
        sums = page.locator('.forest [data-path="data/benchmarks/sums"]')
        page.goto(f"{hostile.newest}/compare/")
        expect(headline).to_have_text("The tests cannot tell new and good apart")
        page.get_by_role("button", name="Swap").click()
        expect(sums.locator(".difference b")).to_have_text("−2.5")
        assert pair() == ["good", "new"]

        page.locator("[name=b]").select_option(label="partial")
        expect(sums).to_contain_text("partial is not ranked: incomplete")
        expect(sums.locator(".difference")).to_have_text("–")
        page.go_back()
        expect(headline).to_have_text("The tests cannot tell good and new apart")

        page.goto(f"{hostile.newest}/compare/?{urlencode({'a': 'good', 'b': HOSTILE})}")
        page.locator("#benchmark-sums > summary").click()
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".paging [role=status]")).to_have_text("11–20 of 20")
        page.get_by_role("link", name="hard", exact=True).click()
        expect(page.locator(".question-line bdi")).to_have_text([f"q{n}" for n in range(11, 30, 2)])
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        for query, message in (
            ("a=__proto__", "no model named “__proto__”"),
            ("a=good&b=good", "two different models"),
        ):
            page.goto(f"{hostile.newest}/compare/?{query}")
            expect(page.locator(".problem")).to_contain_text(message)
            expect(page.locator(".forest")).to_be_hidden()


def test_a_question_opens_on_both_answers_side_by_side_or_stacked(hostile):
    with hostile.open() as page:
        page.goto(f"{hostile.newest}/compare/?{urlencode({'a': 'good', 'b': HOSTILE})}")
        page.locator('[data-path="data/benchmarks/sums"] .difference a').click()
        fold = page.locator("#benchmark-sums")
        expect(fold.locator(".excerpt").first).to_have_text("What is 10 + 1?")
        question = opened_question(fold)
        assert question.inner_text().count("What is 10 + 1?") == 1
        expect(question.locator(".answer h4")).to_have_text(["Agood", f"B{HOSTILE}"])
        expect(question.locator(".answer > .reply")).to_have_text(["Answer: 11", "Answer: -1"])
        a, b = (card.bounding_box() for card in question.locator(".answer").all())
        assert a["y"] == b["y"] and a["x"] + a["width"] <= b["x"] + 1
        assert serious_findings(page) == []

        page.set_viewport_size(PHONE)
        a, b = (card.bounding_box() for card in question.locator(".answer").all())
        assert a["x"] == b["x"] and a["y"] + a["height"] <= b["y"] + 1
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        odd = page.locator(f'[id="benchmark-{slug(HOSTILE)}"]')
        odd.locator("> summary").click()
        expect(odd).to_contain_text("They have the same score on every question.")
        odd.locator(".counts .side-same a").first.click()
        expect(odd.locator(".excerpt").first).to_contain_text(HOSTILE)


def test_back_reload_and_a_copied_address_restore_the_lists_and_the_question(hostile):
    def expect_as_left():
        expect(question.locator(".asked")).to_have_text("What is 11 + 1?")
        expect(question.locator("> summary")).to_be_in_viewport()
        expect(fold.locator(".paging [role=status]")).to_have_text("11–20 of 20")
        expect(fold.locator(".parted > h3")).to_contain_text("good scored higher")
        expect(page.locator(".parting .panel > [open]")).to_have_count(2)

    with hostile.open() as page:
        page.goto(f"{hostile.newest}/compare/?{urlencode({'a': 'good', 'b': HOSTILE})}")
        fold = page.locator("#benchmark-sums")
        page.locator(f'[id="benchmark-{slug(HOSTILE)}"] > summary').click()
        fold.locator("> summary").click()
        fold.locator(".counts .side-a a").first.click()
        fold.get_by_role("link", name="Next").click()
        question = opened_question(fold)
        expect_as_left()
        address = page.url

        question.locator(".question .caption a").click()
        page.wait_for_url("**/transcripts/sums/all/?id=q11")
        page.go_back()
        expect_as_left()
        page.reload()
        expect_as_left()
        page.go_back()
        expect(question).to_have_count(0)
        page.go_back()
        expect(fold.locator(".paging [role=status]")).to_have_text("1–10 of 20")
        page.goto("about:blank")
        page.goto(address)
        expect_as_left()

        page.get_by_role("button", name="Swap").click()
        expect(question.locator(".answer h4").last).to_have_text("Bgood")
        page.goto(address.replace("id=q11", "id=q0"))
        expect(fold.locator(".problem")).to_contain_text("Question q0 is not in this list.")


def test_ratings_have_their_scale_and_text_that_is_not_published_has_its_reason(sample):
    with sample.open() as page:
        lists = "".join(f"&open={name}" for name in ("writing", "held-out", "hazards"))
        page.goto(f"{sample.newest}/compare/?a=clover-8b&b=aster-70b{lists}")
        rating = page.locator("#benchmark-writing .earned .verdict").first
        expect(rating).to_have_text(re.compile(r"\d+ (/|of) 10"))

        closed, hazards = (page.locator(f"#benchmark-{n}") for n in ("held-out", "hazards"))
        expect(closed.locator(".why-no-text")).to_contain_text("only numbered")
        expect(closed.locator("bdi").first).to_contain_text("No. ")
        expect(opened_question(closed).locator(".absent").first).to_contain_text("closed")
        expect(closed.locator(".excerpt:visible, .asked, .reply")).to_have_count(0)
        hazards.locator(".why-no-text").get_by_role("link", name="See examples").click()
        page.wait_for_url("**/transcripts/hazards/")


def test_without_a_script_it_shows_the_tiers_and_the_data(hostile):
    with hostile.open(java_script_enabled=False) as page:
        page.goto(f"{hostile.newest}/compare/")
        expect(page.locator(".particulars dd").first).to_contain_text("good")
        expect(page.locator("a[href$='data/comparisons/good.json']")).to_be_visible()
        expect(page.locator(".pickers")).to_be_hidden()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, browser):
    """Two repeats, a content note, a withheld question, removals, and names that objects have."""
    board = BoardFolder(tmp_path_factory.mktemp("guarded") / "board")
    board.write("grim.py", GRIM)
    ids = [ODD, "constructor", "withheld", "removed", "half"]
    answers = {ODD: ["11", "00", "11", "11", "11"], "constructor": ["10", "01", "00", "00", "00"]}
    for model, given in answers.items():
        replies = [
            {"id": id, "repeat": repeat, "reply": f"{model} says {answer}"}
            for id, repeats in zip(ids, given, strict=True)
            for repeat, answer in enumerate(repeats)
        ]
        board.write_rows(f"{model}.jsonl", replies)
    removal = {"benchmark": ODD, "remove_transcripts": True}
    board.configure(
        site={"languages": ["en"]},
        models={model: {"runner": "replay", "file": f"{model}.jsonl"} for model in answers},
        benchmarks={ODD: {"kind": "grim.py", "repeats": 2}},
        notices=[
            removal | {"questions": ["removed"], "text": "It named a person."},
            removal | {"questions": ["half"], "model": ODD, "text": "It was rude."},
        ],
    )
    board("run")
    board("build")
    public = board.path / "site/public"
    name = json.loads((public / "versions.json").read_text())[0]["version"]
    with served(public) as address:
        yield SimpleNamespace(
            open=lambda: reader(browser, address),
            page=f"{name}/compare/?a={ODD}&b=constructor#benchmark-{slug(ODD)}",
        )


def test_a_content_note_comes_before_any_text_also_for_a_copied_address(guarded):
    with guarded.open() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(guarded.page)
        note = page.locator(".content-note > summary")
        expect(note).to_contain_text("Grim tales.")
        assert not [url for url in asked if ".json.gz" in url]
        note.click()
        question = opened_question(page)
        page.reload()
        expect(question).to_be_visible()
        address = page.url
        page.goto("about:blank")
        page.goto(address)
        expect(note).to_be_in_viewport()
        expect(page.locator(".question-line, .answer")).to_have_count(0)
        note.click()
        expect(question.locator(".answer")).to_have_count(4)


def test_repeats_are_averaged_and_missing_text_says_why(guarded):
    def row(id):
        return page.locator(".question-list > details", has=page.locator(f"bdi:text-is('{id}')"))

    with guarded.open() as page:
        page.goto(guarded.page)
        page.locator(".content-note > summary").click()
        ids = ["withheld", "removed", "half", ODD, "constructor"]
        expect(page.locator(".question-line bdi")).to_have_text(ids)
        assert rows(page, ".counts")[:3] == [
            ["All categories", "4", "0", "1"],
            ["proto", "1", "0", "0"],
            ["constructor", "0", "0", "1"],
        ]
        expect(row(ODD).locator(".earned")).to_have_text(["A100%mean of 2", "B50%mean of 2"])
        expect(row("withheld").locator(".excerpt")).to_contain_text("stay off the web")
        expect(row("removed").locator(".excerpt")).to_contain_text("It named a person.")
        expect(row("half").locator(".excerpt")).to_have_text("Is half one?")

        row("half").locator("> summary").click()
        ours, theirs = (row("half").locator(f".answer.side-{side}") for side in "ab")
        expect(ours).to_contain_text(["It was rude."] * 2)
        expect(theirs).to_contain_text(["constructor says 0"] * 2)
        assert ours.last.bounding_box()["y"] == theirs.last.bounding_box()["y"]
