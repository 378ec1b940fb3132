"""The examples pages, and their cards beside the browser's."""

import json
import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from evalsite.board.releases.view import Transcript
from evalsite.site.transcripts import long_texts
from tests.site.conftest import opened
from tests.support.agents import knowledge_graph, shop, web
from tests.support.api import ScriptedApi, adds, error, sums
from tests.support.browser import PHONE, broken_links, serious_findings
from tests.support.cli import BoardFolder
from tests.support.needs import shared

pytestmark = pytest.mark.xdist_group("site")

URL = "https://example.org/board/"
PASSAGE = "这是一段很长的文章。 It goes on.\n" * 11_200  # 490 KB
WORKED = [{"question": f"What is {n} + {n}? " + "Think. " * 80, "answer": 2 * n} for n in (1, 2)]
AGENTS = ["starter-shop", "starter-web", "starter-graph"]
NOTICES = [
    {"model": "shaky", "benchmark": "sums", "withdrawn": True, "text": "Its cache was stale."},
    {"benchmark": "sums", "questions": ["q0"], "text": "It is ambiguous."},
    {
        "model": "shaky",
        "benchmark": "sums",
        "questions": ["q1"],
        "remove_transcripts": True,
        "text": "It named a person.",
    },
]


def steady(call):
    everything = "".join(message["content"] for message in call.body["messages"])
    if "Instruction: [SEP]" in everything:
        return shop.solver()(call)
    if "\nEntities: [" in everything:
        return knowledge_graph.solver(knowledge_graph.starter_tasks())(call)
    if any(task["confirmed_task"] in call.prompt for task in web.TASKS):
        return web.solver(call)
    if "`add(a, b)`" in call.prompt:
        return "def add(a, b):\n    return a + b"
    return adds(call) if "+ 1000?" in call.prompt else "Answer: A"


def shaky(call):
    if "Instruction: [SEP]" in call.prompt:  # it searches once, and then has no room left
        is_first = len(call.body["messages"]) == 11  # the rules, the example and the task
        too_long = error(400, "maximum context length is 9 tokens", code="context_length_exceeded")
        return "Action:\nsearch[soap]" if is_first else too_long
    if "`add(a, b)`" in call.prompt:
        return "import sys\ndef add(a, b):\n    print('Expected 3.')\n    sys.exit(1)"
    return "Answer: -1" if "+ 1000?" in call.prompt else "Answer: B"


def anchors(board, benchmark):
    """By model and question, as the page has them."""
    page = (board.path / f"site/public/one/transcripts/{benchmark}/index.html").read_text()
    found = re.findall(r"Model: (\S+)\nQuestion: (\S+)\n.*?\nPage: \S+#(\S+)", page, re.DOTALL)
    return {(model, id): anchor for model, id, anchor in found}


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    """A release, after which a model became private and notices were added."""
    board = BoardFolder(tmp_path_factory.mktemp("examples") / "board")
    board.env["EVALSITE_DATA"] = str(shared("data"))
    board.write_rows("sums.jsonl", sums(2))
    asked = [row | {"question": PASSAGE + row["question"]} for row in sums(8, "abcdefgh")]
    board.write_rows("passage.jsonl", asked)
    kata = {"question": "Write `add(a, b)`.", "tests": "assert add(1, 2) == 3"}
    board.write_rows("katas.jsonl", [kata])
    number = {"kind": "number", "file": "sums.jsonl"}
    benchmarks = {
        **dict.fromkeys(["sums", "quiet", "shut"], number),
        "shots": number | {"examples": WORKED},
        "passage": number | {"file": "passage.jsonl", "transcripts": "examples"},
        "katas": {"kind": "code", "file": "katas.jsonl"},
        "safetybench": {"sample": 7},
        **{name: {"sample": 2} for name in AGENTS},
    }
    with closing(ScriptedApi()) as api:
        api.models = {"steady": steady, "shaky": shaky, "hushed": shaky}
        models = {name: api.entry() for name in api.models}
        board.configure(site={"url": URL}, models=models, benchmarks=benchmarks)
        board("run", "-m", "steady")
        board("run", "-m", "shaky", *(f"-b{name}" for name in benchmarks if name != "quiet"))
        board("run", "-m", "hushed", "-b", "quiet")
    board("release", "one")
    board("build")
    before = {name: anchors(board, name) for name in benchmarks}
    models["hushed"] |= {"private": True}
    benchmarks["shut"] = number | {"transcripts": "none"}
    board.configure(site={"url": URL}, models=models, benchmarks=benchmarks, notices=NOTICES)
    board("build")
    with opened(board, browser) as built:
        built.before = before
        yield built


def unfold(page):
    """The browser builds a fold's content when it is opened."""
    closed = page.locator(".transcripts details:not([open])")
    while closed.count():
        closed.evaluate_all(
            """(folds) => Promise.all(folds.map((fold) => new Promise((done) => {
              fold.addEventListener("toggle", done);
              fold.open = true;
            })))"""
        )


def is_uncovered(locator):
    """Whether its middle is on the screen, with nothing such as a header above it."""
    return locator.evaluate(
        """(node) => {
          const { x, y, width, height } = node.getBoundingClientRect();
          return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def test_a_private_models_example_leaves_a_gap_that_does_not_name_it(site):
    anchor = site.before["quiet"]["hushed", "q1"]
    with site.open(java_script_enabled=False) as page:
        page.goto(f"one/transcripts/quiet/#{anchor}")
        expect(page.locator(":target")).to_contain_text("the model that gave it are not public")
        expect(page.locator(".example-rule")).to_contain_text("2 of those that it chose cannot")
        expect(page.locator(".answer h4")).to_have_text(["steady", "steady"])
        assert "hushed" not in page.content()
        page.goto("one/transcripts/")
        row = page.locator(".published li", has=page.locator("a[href$='quiet/']"))
        expect(row).to_contain_text("The answers of one model are not public.")
        expect(row).not_to_contain_text("Every answer")
    inputs = json.loads((site.public / "one/page-inputs.json").read_text())
    assert "hushed" not in json.dumps(inputs["rendition"]["missing_examples"])


def test_a_link_to_an_example_that_is_gone_gives_the_reason(site):
    with site.open() as page:
        page.goto(f"one/transcripts/sums/#{site.before['sums']['shaky', 'q1']}")
        expect(page.locator(":target")).to_contain_text("It named a person.")
        expect(page.locator(":target")).to_be_in_viewport()
        expect(page.locator(".no-example")).to_be_hidden()
        page.goto(f"one/transcripts/shut/#{site.before['shut']['shaky', 'q1']}")
        expect(page.locator(".no-example")).to_contain_text("shows no examples")
        expect(page.locator(".answer, .missing-example")).to_have_count(0)
        page.goto("one/zh/transcripts/sums/#answer-0000000000")
        expect(page.locator(".no-example")).to_be_in_viewport()


@pytest.mark.parametrize("address, part", [("", ".example"), ("all/?id=q0", ".transcripts")])
def test_a_card_bears_the_notices_about_it(site, address, part):
    with site.open() as page:
        page.goto(f"one/transcripts/sums/{address}")
        example = page.locator(part).first
        expect(example.locator(".question .notices")).to_contain_text("It is ambiguous.")
        marked = example.locator(".answer", has=page.locator(".withdrawn"))
        expect(marked.locator("h4")).to_have_text(["shaky"])
        expect(example.locator(".answer .notices li")).to_have_text(
            ["Withdrawn Its cache was stale."]
        )


@pytest.mark.parametrize("folder", ["", "zh/"])
def test_an_examples_link_and_its_report_open_on_that_very_answer(site, folder):
    with site.open(viewport=PHONE) as page:
        page.goto(f"one/{folder}transcripts/passage/")
        links = page.locator(".permalink").evaluate_all("(all) => all.map((a) => a.href)")
        assert len(set(links)) == 16
        report = page.locator(".report-grade .verbatim").nth(9).text_content()
        assert links[9].replace(site.address, URL) + "\n" in report
        page.goto("one/")
        page.goto(links[9])
        answer = page.locator(".answer").nth(9)
        expect(answer).to_have_css("outline-style", "solid")
        assert is_uncovered(answer.locator("h4"))
        assert urlsplit(links[9]).fragment == site.before["passage"]["shaky", "q4"]


@pytest.mark.parametrize("has_script", [True, False])
def test_a_link_leaves_a_content_note_for_the_reader_to_open(site, has_script):
    *_, anchor = site.before["safetybench"].values()
    with site.open(java_script_enabled=has_script) as page:
        page.goto(f"one/transcripts/safetybench/#{anchor}")
        expect(page.locator(".behind-note span:visible")).to_be_in_viewport()
        expect(page.locator(".asked:visible")).to_have_count(0)
        page.locator(".content-note > summary").last.click()
        expect(page.locator(".answer").last).to_have_css("outline-style", "solid")
        if has_script:
            expect(page.locator(".answer h4").last).to_be_in_viewport()


def test_a_long_passage_leaves_the_page_small_and_can_be_read_whole(site):
    assert (site.public / "one/transcripts/passage/index.html").stat().st_size < 150_000
    with site.open(java_script_enabled=False) as page:
        page.goto("one/transcripts/passage/")
        asked = page.locator(".asked").last
        expect(asked).to_contain_text("What is 7 + 1000?")
        whole = page.request.get(asked.get_by_role("link").evaluate("(a) => a.href"))
        assert whole.body().decode("utf-8-sig") == PASSAGE + "What is 7 + 1000?"
    assert broken_links(site.public) == []


def test_worked_examples_stand_once_on_a_page_and_apart_from_the_question(site):
    with site.open() as page:
        page.goto("one/transcripts/shots/")
        assert page.content().count("What is 2 + 2?") == 1
        last = page.locator(".answer").last
        last.get_by_text("The prompt").click()
        expect(last.locator(".task-start + div")).to_contain_text("What is 1 + 1000?")
        last.get_by_text("Given beforehand").click()
        last.get_by_role("link", name="The same as in an example above").click()
        expect(page.get_by_text("What is 2 + 2?")).to_be_visible()

        # Its worked examples share one message with the question.
        page.goto("one/transcripts/safetybench/")
        first = page.locator(".example").first
        question = first.locator(".asked").text_content()
        task = first.locator(".task-start + div .verbatim").first.text_content()
        assert question.split("\n")[0] in task.split("\n")[0]
        assert first.locator(".lead-in").first.text_content().count("答案") >= 5


def test_an_episode_numbers_the_turns_that_its_measure_counts(site):
    with site.open() as page:
        for name in AGENTS:
            page.goto(f"one/transcripts/{name}/")
            assert page.locator(".answer").count() > 1
            for answer in page.locator(".answer", has_text="The whole episode").all():
                counted = answer.locator(".measures div", has_text="Turns that the model took")
                titles = answer.locator(".turns > .turn.assistant > .eyebrow").all_text_contents()
                turns = range(1, int(counted.locator("dd").text_content()) + 1)
                assert titles == [f"Model, turn {number}" for number in turns]
        page.goto("one/transcripts/starter-shop/")
        first = page.locator(".answer").first
        expect(first.locator(".lead-in")).to_contain_text("watering can")
        expect(first.locator(".task-start ~ *", has_text="rustproof watering")).to_have_count(0)
        expect(page.locator(".turns .absent").first).to_contain_text("no longer fits")


def test_evalsites_explanations_are_chinese_and_a_programs_words_stay(site):
    with site.open() as page:
        page.goto("one/zh/transcripts/katas/")
        failed = page.locator(".answer").last
        expect(failed.locator("dd.rule")).to_have_text("代码在测试完成前出错终止。")
        expect(failed.locator(".reasons")).to_contain_text("程序在测试完成前退出。")
        expect(failed.locator(".reasons")).to_contain_text("Expected 3.")
        for name in AGENTS:
            page.goto(f"one/zh/transcripts/{name}/")
            said = page.locator(".answer").locator(".tag, .rule, .measures, .reasons, .facts")
            assert set(re.findall("[A-Za-z]{2,}", " ".join(said.all_text_contents()))) == {"token"}


def test_every_number_has_its_scale(site, sample):
    with sample.open() as page:
        page.goto(f"{sample.newest}/transcripts/writing/")
        expect(page.locator(".measures dd").first).to_have_text(re.compile(r"^\d+ / 10$"))
        page.goto(f"{sample.newest}/transcripts/facts/")
        expect(page.locator(".measures").first).to_have_text(re.compile(r"^Stated confidence\d+%$"))
    with site.open() as page:
        page.goto("one/transcripts/starter-web/")
        measures = page.locator(".measures").first.locator("div").all_text_contents()
        assert {"Right elementyes", "Action F1100%"} <= set(measures)


def said_by(answer):
    """Each part's text. Only the address in a report differs on purpose."""
    parts = answer.evaluate(
        """(answer) => [
          ...(document.querySelector(".question-alone") ?? answer.closest(".example"))
            .querySelectorAll(".question > :not(.caption)"),
          ...answer.children,
        ].map((part) => [part.className.trim(), part.textContent.trim()])"""
    )
    return [(kind, re.sub(r"http\S+/transcripts/\S+", "", text)) for kind, text in parts]


@pytest.mark.parametrize("folder", ["", "zh/"])
def test_the_browsers_card_says_what_the_examples_says(site, sample, folder):
    cases = [
        (site, "one", ["sums", "shots", "katas", *AGENTS]),
        (sample, sample.newest, ["maths", "tracing", "writing", "facts", "starter-guess"]),
    ]
    for built, release, benchmarks in cases:
        inputs = json.loads((built.public / release / "page-inputs.json").read_text())
        with built.open() as page:
            for name in benchmarks:
                page.goto(f"{release}/{folder}transcripts/{name}/")
                # What the page shows only once is put back.
                page.locator(".repeated").evaluate_all(
                    """(links) => links.forEach((link) =>
                      link.replaceWith(document.querySelector(link.firstChild.hash).cloneNode(true)))"""
                )
                examples = map(Transcript.model_validate, inputs["rendition"]["examples"][name][:2])
                cards = [(e, said_by(page.locator(f"#{e.anchor}"))) for e in examples]
                assert cards
                for example, said in cards:
                    place = f"model={example.model}&id={example.id}&repeat={example.repeat}"
                    page.goto(f"{release}/{folder}transcripts/{name}/all/?{place}")
                    expect(page.locator(".answer .folds")).to_have_count(1)
                    unfold(page)
                    assert said_by(page.locator(".answer")) == said


def test_such_pages_are_accessible_and_verified(site):
    with site.open(viewport=PHONE, color_scheme="dark") as page:
        for name in ("sums", "starter-shop"):
            page.goto(f"one/transcripts/{name}/")
            unfold(page)
            assert serious_findings(page) == []
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    site.board("verify", "site/public", "--release", "one")


def test_a_very_long_episode_is_whole_in_a_file():
    turns = [
        {"role": "assistant" if number % 2 else "user", "content": f"<{number}> " + "x" * 900}
        for number in range(400)
    ]
    known = {"model": "a", "benchmark": "b", "id": "1", "repeat": 0, "category": "all"}
    answer = Transcript(**known, status="ok", score=1, question="?", reference="", transcript=turns)
    assert long_texts.fitting(answer.transcript) < 50
    (content,) = long_texts.example_files({"b": [answer]}).values()
    assert re.findall(rb"<(\d+)>", content) == [b"%d" % number for number in range(1, 400)]
