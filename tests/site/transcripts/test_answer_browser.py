"""The browser of all answers: exact links, reasons, questions, and the reader's place."""

import json
import re
import shutil
from collections import defaultdict
from statistics import fmean, pvariance
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from lxml import html
from playwright.sync_api import expect

from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import Board
from evalsite.site.i18n.words import Words
from evalsite.site.pages.outline import Outline
from evalsite.util.text import rounded
from tests.site.conftest import opened
from tests.support.boards.answers_board import WEIGHTS, answers_board
from tests.support.boards.hostile_board import HOSTILE
from tests.support.browser import PHONE, pages, serious_findings
from tests.support.cli import BoardFolder

pytestmark = pytest.mark.xdist_group("site")

QUIZ = "v2/transcripts/quiz/all/"
# Follows each query as a link within the page would, which is quicker than loading it.
LISTED = """async (queries) => {
  const { answers } = await import("../../../assets/browser/page.js");
  const text = (selector) => document.querySelector(selector)?.textContent;
  return queries.map((query) => {
    history.replaceState({}, "", location.pathname + query);
    dispatchEvent(new PopStateEvent("popstate"));
    return {
      heading: text(".answer-count h2"),
      score: text(".answer-summary .weighted b") ?? text(".answer-summary .mean b"),
      answers: answers.find(Object.fromEntries(new URLSearchParams(query))).answers,
    };
  });
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    with opened(answers_board(tmp_path_factory.mktemp("answers")), browser) as built:
        yield built


@pytest.fixture
def page(site):
    with site.open() as tab:
        yield tab


def settled(page):
    expect(page.locator(".answer-views a")).to_have_count(3)
    expect(page.locator(".answer-list")).not_to_have_attribute("aria-busy", "true")


def visit(page, address):
    page.goto(address)
    settled(page)


def check_links(page, claims):
    """Each claim is an address, and the score or count that leads there as a page writes it."""
    by_page = defaultdict(list)
    for address, shown in sorted(claims):
        by_page[urlsplit(address).path].append((f"?{urlsplit(address).query}", shown))
    for path, links in by_page.items():
        visit(page, path)
        seen = page.evaluate(LISTED, [query for query, _ in links])
        for (query, shown), found in zip(links, seen, strict=True):
            total = len(found["answers"])
            headings = {0: "No answer matches these filters.", 1: "1 answer"}
            assert found["heading"].endswith(headings.get(total, f" of {total}")), path + query
            if "." in shown and re.search("&(label|outcome)=", query):  # a share of those graded
                (graded,) = page.evaluate(LISTED, [query.split("&")[0] + "&outcome=graded"])
                assert rounded(100 * total / len(graded["answers"]), 1) == shown, path + query
            elif "." in shown:
                scores = score_of(path, query, found["answers"]), found["score"]
                assert scores == (shown, shown), path + query
            else:
                assert total == int(shown), path + query


def score_of(path, query, answers):
    by_question, by_category = defaultdict(list), defaultdict(list)
    for answer in answers:
        if answer["mark"]["score"] is not None:
            by_question[answer["category"], answer["id"]].append(answer["mark"]["score"])
    for (category, _), scores in by_question.items():
        by_category[category].append(fmean(scores))
    filters = dict(parse_qsl(query[1:]))
    if "/quiz/" in path and filters.keys() <= {"model", "group"}:
        weights = WEIGHTS[filters.get("group")]
        mean = fmean([fmean(by_category[name]) for name in weights], list(weights.values()))
    else:
        mean = fmean(map(fmean, by_question.values()))
    return rounded(round(mean, 11), 2) if "/essay/" in path else rounded(round(100 * mean, 11), 1)


def test_each_score_and_count_of_the_board_has_a_link_to_exactly_its_answers(site, page):
    board = Board.model_validate_json((site.public / "v2/data/board.json").read_bytes())
    outline, claims, counted = (
        Outline(ReleaseView(name="v2", board=board, examples={}), Words()),
        set(),
        set(),
    )
    for result in board.results():
        scores = [(result.score, {})]
        scores += [(score, {"category": name}) for name, score in result.categories.items()]
        scores += [(score, {"group": name}) for name, score in result.groups.items()]
        for tag, values in result.breakdowns.items():
            scores += [(score, {"tag": (tag, value)}) for value, score in values.items()]
        counts = dict(result.counts) | {"counted_wrong": result.counted_wrong}
        del counts["questions"]
        counted |= {name for name, count in counts.items() if count}
        for shown, filters in [
            *((rounded(score, result.scale.decimals), filters) for score, filters in scores),
            *((str(count), {"outcome": name}) for name, count in counts.items()),
            *((str(count), {"label": name}) for name, count in result.outcomes.items()),
        ]:
            link = outline.transcripts_link(result.benchmark, result.model, **filters)
            claims.add((f"v2/{link}", shown))
    assert counted >= {
        "truncated",
        "model_error",
        "harness_error",
        "not_evaluable",
        "counted_wrong",
    }
    names = {name for address, _ in claims for name, _ in parse_qsl(urlsplit(address).query)}
    assert names >= {"group", "tag.source", "tag.kind", "outcome", "status", "label"}
    check_links(page, claims)


def test_each_number_that_links_to_answers_is_theirs(site, page):
    claims = set()
    for path in pages(site.public):
        file = site.public / path / "index.html"
        if path.startswith(("v1/", "v2/")) and "/zh/" not in path and file.is_file():
            for link in html.parse(file).xpath("//a[contains(@href, '/all/?')]"):
                if number := re.search(r"(?<![\w.])\d+(\.\d+)?(?![\w.%])", link.text_content()):
                    claims.add((urljoin(path, link.get("href")), number[0]))
    assert len(claims) > 50
    check_links(page, claims)


def test_filters_are_shown_and_can_be_removed_one_by_one(page):
    visit(page, f"{QUIZ}?model=birch&group=ab&tag.source=old+%26+new&status=truncated&repeat=1")
    chips, count = page.locator(".active-filters .chip"), page.locator(".answer-count h2")
    assert chips.locator("bdi").all_inner_texts() == ["birch", "ab", "old & new", "cut off", "2"]
    expect(page.get_by_label("Outcome", exact=True)).to_have_value("truncated")
    expect(count).to_have_text("1 answer")
    page.get_by_title("Remove the filter Attempt").click()
    expect(count).to_have_text("Answers 1–2 of 2")
    page.get_by_label("Outcome", exact=True).select_option("right")
    page.get_by_label("source", exact=True).select_option("news")
    assert dict(parse_qsl(urlsplit(page.url).query)) == {
        "model": "birch",
        "group": "ab",
        "tag.source": "news",
        "outcome": "right",
    }
    page.get_by_role("link", name="Clear filters").click()
    expect(chips).to_have_count(0)
    assert page.url.endswith(QUIZ)


def test_grades_without_text_are_listed_with_the_reason(site, page):
    visit(page, "v2/transcripts/few/all/?model=cedar")
    expect(page.locator(".answer-reason")).to_contain_text("allow only examples")
    assert sorted(page.locator(".grade-table .verdict").all_inner_texts()) == [
        *["right"] * 4,
        "wrong",
    ]
    page.get_by_role("link", name="Read it among the examples").first.click()
    expect(page.locator(".answer:target h4")).to_have_text("cedar")
    # The second was open when its release was frozen.
    for closed in ("v2/transcripts/exam/all/", "v1/transcripts/later/all/"):
        visit(page, f"{closed}?outcome=right")
        expect(page.locator(".answer-reason")).to_contain_text("are closed")
        assert all(map(str.isdigit, page.locator(".grade-table th a").all_inner_texts()))
        page.locator(".grade-table th a").first.click()
        expect(page.locator(".answer-others .tally")).to_contain_text("models right")
        setup = (site.public / closed / "setup.json").read_text()
        assert not re.search(r'"q\d+"|\+ 1000', setup + page.content())


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        (f"{QUIZ}?model=aster&id=q3&repeat=0", "removed transcripts: Private data."),
        ("v2/transcripts/essay/all/?model=cedar&id=e1&repeat=0", "removed transcripts: Its terms."),
        (f"{QUIZ}?model=aster&id=q7&repeat=0", "asks that this question stay off the web"),
        (f"{QUIZ}?model=aster&id=q1&repeat=1", "left out for every model: It is ambiguous."),
        (f"{QUIZ}?model=elm&id=q9&repeat=0", "has no grade"),
        (f"{QUIZ}?model=cedar&id=q9&repeat=0", "count it as wrong"),
        (f"{QUIZ}?model=alder&id=q2&repeat=0", "“alder” was renamed. In this release it is aster."),
        (f"{QUIZ}?model=fir&id=q2", "fir has no result on this benchmark"),
        (f"{QUIZ}?model=__proto__", "has no model “__proto__”"),
        (f"{QUIZ}?model=aster&id=q99", "has no question “q99”"),
        (f"{QUIZ}?model=aster&id=q2&repeat=2", "asked up to 2 times"),
        (f"{QUIZ}?category=d", "nothing under “Category: d”"),
        (f"{QUIZ}?tag.constructor=d", "nothing under “constructor: d”"),
        (f"{QUIZ}?questions=easiest", "no list of questions called “easiest”"),
        ("v2/transcripts/few/all/?model=aster&id=q5", "aster was not asked question q5"),
        ("v1/transcripts/later/all/?model=alder&id=q12&repeat=0", "go by number here"),
        ("v1/transcripts/quiz/all/?model=hidden&id=q2", "does not publish the text of this model"),
        ("v2/zh/transcripts/quiz/all/?model=x", "本版本没有模型“x”"),
    ],
)
def test_a_link_to_an_answer_that_is_not_there_says_why(page, address, reason):
    visit(page, address)
    expect(page.locator("#answer-browser")).to_contain_text(reason)
    expect(page.locator("#answer-browser")).not_to_contain_text("No answer matches")


def test_a_private_model_reads_as_one_that_never_was(site, page):
    said = set()
    for model in ("hidden", "absent"):
        visit(page, f"{QUIZ}?model={model}&id=q2")
        said.add(page.locator("#answer-browser").inner_text().replace(model, "M"))
    assert len(said) == 1
    assert not any('"hidden"' in file.read_text() for file in setups(site, "v2"))
    page.get_by_role("link", name="See the other releases").click()
    assert page.url == f"{site.address}versions.html"


def setups(site, release):
    found = list((site.public / release).rglob("setup.json"))
    assert len(found) == 10
    return found


def test_a_link_outlasts_the_text_that_was_dropped_for_size(site, browser, tmp_path):
    shutil.copytree(site.board.path.parent, tmp_path / "copy", symlinks=True)
    board = BoardFolder(tmp_path / "copy/board")
    files = sum(file.is_file() for file in site.public.rglob("*"))
    with (board.path / "evalsite.toml").open("a") as settings:
        settings.write(f"publish = {{ max_files = {files - 1} }}\n")
    board("build")
    with opened(board, browser) as limited, limited.open() as page:
        visit(page, "v1/transcripts/essay/all/?model=alder&id=e1&repeat=0")
        expect(page.locator(".answer-reason")).to_contain_text("To fit its host's limits")
        expect(page.locator(".grade-table .verdict")).to_have_text("2 / 10")


def test_back_forward_and_reload_restore_what_was_seen(page):
    def seen():
        settled(page)
        return page.evaluate("""() => ({
          query: location.search,
          top: Math.round(scrollY),
          heading: document.querySelector(".answer-count h2").textContent,
          outcome: document.querySelector("#filter-outcome").value,
          open: [...document.querySelectorAll("#answer-browser details")].map((each) => each.open),
          within: [...document.querySelectorAll(".verbatim")].map((each) => each.scrollTop),
        })""")

    visit(page, f"{QUIZ}?model=aster")
    page.get_by_label("Outcome", exact=True).select_option("right")
    page.get_by_role("link", name="Next").first.click()
    page.locator(".content-note > summary").click()
    card = page.locator(".answer").nth(6)
    card.get_by_text("Raw reply").click()
    card.locator("[open] .verbatim").evaluate("(box) => box.scrollTop = 90")
    card.locator(".permalink").scroll_into_view_if_needed()
    listed = seen()
    assert listed["top"] > 500
    assert (sum(listed["open"]), max(listed["within"]), listed["outcome"]) == (2, 90, "right")

    card.locator(".permalink").click()
    settled(page)
    page.get_by_text("The prompt").click()
    expect(page.locator(".turns .verbatim").first).to_be_visible()  # made after the click
    single = seen()
    page.go_back()
    expect(page.locator(".answer")).to_have_count(10)
    assert seen() == listed
    page.reload()
    assert seen() == listed
    page.go_forward()
    expect(page.locator(".answer")).to_have_count(1)
    assert seen() == single
    page.goto("v2/")
    page.go_back()
    assert seen() == single
    visit(page, f"{QUIZ}?model=birch")
    expect(page.locator(".answer:visible")).to_have_count(0)  # a new visit asks again


def test_a_questions_page_has_it_once_with_every_models_answers(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, f"{QUIZ}?model=birch&id=q5&repeat=0")
    assert sum(url.endswith(".gz") for url in requests) == 1
    page.locator(".content-note > summary").click()
    page.locator(".answer-others [aria-current]").click()
    expect(page.locator(".answer")).to_have_count(2 * 5)
    expect(page.locator(".asked")).to_have_text(["Quiz 5."])
    expect(page.locator("dd.reference")).to_have_text(["key 5"])
    # Each is right at most once in two attempts.
    expect(page.locator(".tally b")).to_have_text("0 of 3 models right")
    expect(page.locator(".tally small")).to_have_text("2 more in part · mean score 33.3 of 100")
    expect(page.locator(".answer-others li:has(small) span:first-child")).to_contain_text(
        ["dogwood", "elm"]
    )
    assert page.title().startswith("Question q5")
    page.get_by_role("link", name="Next question").first.click()
    expect(page.locator(".asked")).to_have_text(["Quiz 10."])  # the next of its category

    visit(page, f"{QUIZ}?model=birch&outcome=truncated&id=q11")
    expect(page.locator(".answer-count .pager b")).to_have_text("1 / 2")
    page.get_by_role("link", name="Next question").first.click()
    assert page.url.endswith("?model=birch&outcome=truncated&id=q12")


def test_the_lists_of_questions_follow_the_ranked_models_scores(site, page):
    scores = defaultdict(lambda: defaultdict(list))
    for answer in site.board.answers("-b", "quiz", "-m", "aster", "-m", "birch", "-m", "cedar"):
        if answer["status"] != "not_evaluable":
            scores[answer["id"]][answer["model"]].append(answer["score"] or 0)
    ids = sorted(scores, key=lambda id: ("abbcc"[int(id[1:]) % 5], int(id[1:])))
    means = {id: [fmean(each) for each in scores[id].values()] for id in ids}
    orders = {
        "hardest": sorted((id for id in ids if min(means[id]) < 1), key=lambda id: sum(means[id])),
        "divisive": sorted(
            (id for id in ids if pvariance(means[id])), key=lambda id: -pvariance(means[id])
        ),
    }
    captions = page.locator(".question-ranks .caption a")
    for order, listed in orders.items():
        visit(page, f"{QUIZ}?questions={order}")
        expect(page.locator(".question-excerpt:visible")).to_have_count(0)
        page.locator(".content-note > summary").click()
        expect(captions).to_have_text([f"Question {id}" for id in listed[:20]])
        expect(page.locator(".answer-note")).to_contain_text("It counts the 3 ranked models.")
        expect(page.locator(".answer-note")).to_contain_text("2 other results are unranked")
        expect(page.locator(".question-excerpt").first).to_have_text(f"Quiz {listed[0][1:]}.")
        expect(page.locator("li", has_text="Question q7")).to_contain_text("stay off the web")
        page.get_by_label("Category", exact=True).select_option("c")
        within = [id for id in listed if int(id[1:]) % 5 > 2]
        expect(captions).to_have_text([f"Question {id}" for id in within])
        captions.first.click()
        page.get_by_role("link", name="Next question").first.click()
        assert page.url.endswith(f"?questions={order}&category=c&id={within[1]}")


def test_ratings_are_ordered_by_their_mean_and_spread(page):
    captions = page.locator(".question-ranks .caption a")
    visit(page, "v2/transcripts/essay/all/?questions=hardest")
    expect(captions).to_have_text(["Question e1", "Question e2", "Question e3"])
    expect(page.locator(".tally b").first).to_have_text("Mean rating 2.00 (1 to 10)")
    page.get_by_role("link", name="Most divisive questions").click()
    expect(captions).to_have_text(["Question e2", "Question e1", "Question e3"])
    expect(page.locator(".tally small").first).to_have_text("3 models · standard deviation 2.94")


def test_one_model_divides_nothing_and_an_outdated_one_is_not_counted(site, page):
    visit(page, "v2/transcripts/few/all/?id=q4")
    expect(page.locator(".tally b")).to_have_text("2 of 3 models right")
    expect(page.locator(".answer-others li", has_text="fir")).to_contain_text("not counted")

    setup = json.loads((site.public / QUIZ / "setup.json").read_text())
    page.route("**/setup.json", lambda route: route.fulfill(json=setup | {"ranked": ["aster"]}))
    visit(page, f"{QUIZ}?questions=divisive")
    expect(page.locator(".answer-count h2")).to_contain_text("Only one model is counted")
    page.route("**/setup.json", lambda route: route.fulfill(json=setup | {"ranked": []}))
    visit(page, f"{QUIZ}?questions=hardest")
    expect(page.locator(".answer-note")).to_contain_text("graded answers of the 4 models")


def test_a_setup_that_cannot_be_loaded_is_named(page):
    page.route("**/setup.json", lambda route: route.fulfill(body="<h1>Not found</h1>"))
    page.goto(QUIZ)
    expect(page.get_by_role("alert")).to_contain_text("Could not load setup.json")


@pytest.mark.parametrize(
    "view", ["quiz/all/?model=birch&group=ab", "quiz/all/?id=q5", "essay/all/?questions=divisive"]
)
def test_each_view_fits_a_phone_and_is_accessible(site, view):
    with site.open(viewport=PHONE) as page:
        visit(page, f"v2/transcripts/{view}")
        page.evaluate("document.querySelector('.content-note')?.setAttribute('open', '')")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert serious_findings(page) == []


def test_hostile_names_stay_text_in_every_view(hostile):
    with hostile.open() as page:
        page.goto(f"{hostile.newest}/transcripts/")
        page.locator(".published li", has_text=HOSTILE).get_by_text("Browse all answers").click()
        page.get_by_label("Model", exact=True).select_option(HOSTILE)
        expect(page.locator(".chip bdi")).to_have_text(HOSTILE)
        page.get_by_text("All models on this question").first.click()
        expect(page.locator(".answer-others")).to_contain_text(HOSTILE)
        page.get_by_role("link", name="Hardest questions").click()
        settled(page)
        page.get_by_label("Question ID", exact=True).fill(f"{HOSTILE}?")
        page.keyboard.press("Enter")
        expect(page.locator(".answer-reason")).to_contain_text(f"{HOSTILE}?")
        expect(page.locator("#answer-browser :is(img, script)")).to_have_count(0)
