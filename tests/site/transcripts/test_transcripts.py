"""Examples, and the browser over all answers."""

import gzip
import json
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from evalsite.config.schema import SiteSettings
from evalsite.site.transcripts.pages import report_form
from tests.support.api import ScriptedApi, adds, completion, number_of, sums
from tests.support.boards.hostile_board import HOSTILE, ODD, REPLY
from tests.support.browser import PHONE, reader, served
from tests.support.cli import BoardFolder
from tests.support.needs import shared

pytestmark = pytest.mark.xdist_group("site")


HUGE = 5_000_000


def adder(name):
    """Both miss every fourth hard sum. Only `b` misses easy ones, and it runs on in q0."""

    def reply(call):
        if "canary" in call.prompt:
            return "canary\nAnswer: 1"
        if "+ 1000?" not in call.prompt:
            return "Answer: A"
        number = number_of(call)
        if name == "b" and number == 0:
            return completion("**on** $x$ " * (HUGE // 11), "length")
        is_wrong = number % 8 == 1 or (name == "b" and number % 8 == 2)
        return "Answer: -1" if is_wrong else adds(call)

    return reply


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    board = BoardFolder(tmp_path_factory.mktemp("transcripts") / "board")
    board.env["EVALSITE_DATA"] = str(shared("data"))
    board.write_rows("sums.jsonl", sums(120))
    board.write_rows("closed.jsonl", [{"id": "canary", "question": "canary 1", "answer": 1}])
    # Playwright keeps a loop running in this thread.
    with closing(ScriptedApi()) as api:
        api.models |= {name: adder(name) for name in "ab"}
        board.configure(
            site={"url": "https://example.org/board/", "report_url": "mailto:grades@example.org"},
            models={name: api.entry() for name in "ab"},
            benchmarks={
                "sums": {"kind": "number", "file": "sums.jsonl", "dimension": "semantics"},
                "closed": {"kind": "number", "file": "closed.jsonl", "closed": True},
                "semantics-open": {"sample": 24},
                "safetybench": {"sample": 7},
            },
        )
        board("run")
    board("build")
    public = board.path / "site/public"
    name = json.loads((public / "versions.json").read_text())[0]["version"]
    with served(public) as address:
        yield SimpleNamespace(
            board=board,
            public=public,
            name=name,
            open=lambda **options: reader(browser, address, **options),
        )


def test_examples_pair_a_right_and_a_wrong_answer_without_a_script(site):
    with site.open(java_script_enabled=False) as page:
        page.goto(f"{site.name}/transcripts/sums/all/")
        page.locator(".without-script a").click()
        easy, hard = page.locator(".transcripts section").all()
        expect(easy.locator(".question")).to_have_count(1)
        expect(easy.locator(".answer h4")).to_have_text(["a", "b"])
        expect(easy.locator(".verdict")).to_have_text(["right", "wrong"])
        # The models never disagree on these, so the two answers are to two questions.
        expect(hard.locator(".question")).to_have_count(2)
        expect(hard.locator(".verdict")).to_have_text(["right", "wrong"])
        link = urlsplit(easy.locator("a.report-grade").last.get_attribute("href"))
        assert (link.scheme, link.path) == ("mailto", "grades@example.org")
        page_line = f"Page: https://example.org/board/{site.name}/transcripts/sums/#answer-"
        assert f"Grade: wrong\n{page_line}" in parse_qs(link.query)["body"][0]

        page.goto(f"{site.name}/transcripts/safetybench/")
        page.locator(".jumps a").last.click()
        expect(page.locator(".asked:visible")).to_have_count(0)
        page.locator(".content-note > summary").last.click()
        expect(page.locator(".asked").last).to_be_visible()


def test_a_score_leads_to_its_answers_and_only_their_files_are_fetched(site):
    index = json.loads((site.public / site.name / "transcripts/sums/files.json").read_text())
    files = {model: [f"{name}.json.gz" for name in index["files"][model]] for model in "ab"}
    with site.open() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url.rpartition("/")[2]))
        count, captions = page.locator(".answer-count h2"), page.locator(".question h3")

        page.goto(f"{site.name}/dimensions/semantics/")
        page.locator("a[href$='sums/all/?model=a']:visible").first.click()
        expect(count).to_have_text("Answers 1–10 of 120")
        expect(page.locator(".asked").first).to_have_text("What is 0 + 1000?")
        page.get_by_label("Category").select_option("hard")
        page.get_by_label("Outcome").select_option("wrong")
        expect(count).to_have_text("Answers 1–10 of 15")
        expect(captions).to_have_text([f"Question q{n}" for n in range(1, 80, 8)])
        assert [name for name in requests if name.endswith(".gz")] == files["a"][:1]

        page.get_by_role("link", name="Next").last.click()
        expect(page.locator(".asked")).to_have_text(
            [f"What is {n} + 1000?" for n in range(81, 120, 8)]
        )
        assert [name for name in requests if name.endswith(".gz")] == files["a"]
        page.locator(".permalink").last.click()
        assert page.url.endswith("?model=a&id=q113&repeat=0")
        expect(page.locator("dd.extracted")).to_have_text(["-1"])
        report = parse_qs(urlsplit(page.locator(".report-grade").get_attribute("href")).query)
        assert report["subject"] == ["Wrong grade: sums, question q113, a"]
        assert f"Page: {page.url}\n" in report["body"][0]
        page.go_back()
        expect(count).to_have_text("Answers 11–15 of 15")
        expect(page.get_by_label("Outcome")).to_have_value("wrong")

        page.goto(f"{site.name}/transcripts/sums/all/?model=a&id=q2")
        expect(page.locator(".answer-others .verdict")).to_have_text(["right", "wrong"])
        page.locator(".answer-others a").last.click()
        expect(page.locator(".answer h4")).to_have_text(["b"])
        page.goto(f"{site.name}/transcripts/sums/all/?model=constructor&page=-3")
        expect(page.locator(".answer-reason")).to_contain_text("has no model “constructor”")

        page.goto(f"{site.name}/zh/transcripts/sums/all/?model=a&id=q2")
        expect(page.locator("dd.rule")).to_have_text("答案取自“答案：”等标记之后。")
        expect(page.locator(".answer .facts")).to_contain_text("结束原因：正常结束")


def test_a_huge_reply_is_shown_in_steps(site):
    with site.open(viewport=PHONE) as page:
        page.goto(f"{site.name}/transcripts/sums/all/?outcome=truncated")
        expect(page.locator(".answer")).to_contain_text("This is the start of a long text.")
        page.get_by_text("Raw reply").click()
        page.get_by_role("button", name="Show more").click()
        expect(page.locator(".folds .verbatim > div")).to_have_count(2)
        assert len(page.locator(".answer").text_content()) < HUGE / 20
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_file_may_come_unzipped_and_a_missing_one_is_named(site):
    def unzipped(route):
        file = site.public / "transcripts" / route.request.url.rpartition("/")[2]
        route.fulfill(body=gzip.decompress(file.read_bytes()))

    with site.open() as page:
        # As hosts do that answer for a missing file with a page of their own.
        page.route("**/*.json.gz", lambda route: route.fulfill(body="<h1>Not found</h1>"))
        page.goto(f"{site.name}/transcripts/sums/all/?model=a&id=q2")
        expect(page.get_by_role("alert")).to_contain_text("Could not load transcripts/")
        page.route("**/*.json.gz", unzipped)
        page.locator(".permalink").click()
        expect(page.locator("dd.extracted")).to_have_text("1002")


def test_closed_and_withheld_text_is_in_no_file_and_the_pages_say_why(site):
    zipped = [gzip.decompress(file.read_bytes()) for file in site.public.rglob("*.json.gz")]
    plain = [file.read_bytes() for file in site.public.rglob("*") if file.is_file()]
    everything = b"".join(zipped + plain)
    assert b"canary" not in everything
    published = {each["benchmark"] for file in zipped for each in json.loads(file) if each}
    assert published == {"sums", "semantics-open"}
    answers = site.board.answers("-b", "semantics-open", "-m", "a")
    withheld = [each["id"] for each in answers if each["id"].startswith(("bbh", "charm"))]
    assert 0 < len(withheld) < len(answers)
    for answer in answers:
        text = json.dumps(answer["question"], ensure_ascii=False).encode()
        assert (text in everything) == (answer["id"] not in withheld)

    with site.open() as page:
        page.goto(f"{site.name}/transcripts/")
        reasons = " ".join(page.locator(".published small").all_text_contents())
        for reason in ("are closed", "allow only examples", f"{len(withheld)} questions stay off"):
            assert reason in reasons
        page.goto(f"{site.name}/transcripts/semantics-open/all/?model=a")
        expect(page.locator(".answer-count")).to_contain_text(f"of {len(answers)}")
        page.get_by_label("Question ID").fill(withheld[0])
        page.keyboard.press("Enter")
        expect(page.locator(".answer")).to_contain_text("asks that this question stay off the web")


def test_hostile_text_stays_text_in_examples_and_browser(hostile):
    def check(page):
        assert page.locator(".asked").first.text_content() == ODD[0]["question"]
        answer = page.locator(".answer").first
        expect(answer.locator(".reply strong")).to_have_text("Bold")
        expect(answer.locator(".reply")).to_contain_text("<script>alert(1)</script>")
        expect(answer.locator(".reply pre")).to_contain_text('--8<-- "evalsite.toml"')
        expect(answer.locator("dd.extracted")).to_have_text("1")
        expect(answer.locator("img, script, .reply a:not([href^='http://'])")).to_have_count(0)
        answer.get_by_text("Raw reply").click()
        raw = answer.locator("[open] .verbatim")
        assert raw.text_content() == REPLY.replace("\x00", "␀") + "1"
        answer.get_by_text("Report a wrong grade").click()
        expect(answer.locator(".report-grade .verbatim")).to_contain_text(f"Benchmark: {HOSTILE}")

    with hostile.open() as page:
        page.goto(f"{hostile.newest}/transcripts/")
        page.locator(".published li", has_text=HOSTILE).get_by_text("Examples").click()
        expect(page.locator(".transcripts h2")).to_have_text([HOSTILE, "a b", "a/b"])
        check(page)
        page.get_by_text("All answers in this category").first.click()
        page.get_by_label("Model").select_option(HOSTILE)
        expect(page.locator(".answer h4")).to_have_text([HOSTILE])
        check(page)
    names = [file.name for file in hostile.public.rglob("*")]
    assert all(name.isascii() and " " not in name for name in names)
    paths = [str(file).lower() for file in hostile.public.rglob("*")]
    assert len(set(paths)) == len(paths)


@pytest.mark.parametrize(
    ("settings", "link"),
    [
        (
            {"url": "https://lab.github.io/board/"},
            "https://github.com/lab/board/issues/new?title=a%26b&body=c%0A",
        ),
        (
            {"url": "https://lab.github.io"},
            "https://github.com/lab/lab.github.io/issues/new?title=a%26b&body=c%0A",
        ),
        (
            {"report_url": "https://example.org/lab/-/issues/new?a=1"},
            "https://example.org/lab/-/issues/new?a=1"
            "&issue%5Btitle%5D=a%26b&issue%5Bdescription%5D=c%0A",
        ),
        ({"url": "https://lab.github.io.example.org/"}, None),
    ],
)
def test_where_reports_go(settings, link):
    form = report_form(SiteSettings(**settings))
    assert (form and form.link("a&b", "c\n")) == link


def test_another_kind_of_report_url_is_refused(board):
    board.configure(site={"report_url": "javascript:alert(1)"})
    message = board("build", status=2).stderr
    assert "report_url" in message
    assert "mailto:" in message
