"""What all pages share: header, languages, releases, search, and soundness."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.boards.hostile_board import HOSTILE
from tests.support.browser import PHONE, broken_links, pages, reader, serious_findings, served

pytestmark = pytest.mark.xdist_group("site")


def one_of_each_kind(folder):
    """Of pages that differ only in the dimension, model or benchmark, the longest."""
    addresses = [address for address in pages(folder) if not address.startswith("zh/")]
    addresses.sort(key=lambda address: (folder / address / "index.html").stat().st_size)
    return list({re.sub(r"/[^/]+", "/*", each, count=1): each for each in addresses}.values())


@pytest.mark.parametrize(
    ("name", "language", "scheme", "with_axe"),
    [
        ("hostile", "en", "light", False),
        ("hostile", "zh", "dark", True),
        ("sample", "en", "light", True),
        ("sample", "zh", "dark", False),
    ],
)
def test_each_kind_of_page_is_sound_on_a_phone(request, name, language, scheme, with_axe):
    site, faults = request.getfixturevalue(name), []
    is_first = language == "en"
    home = f"{site.newest}/" if is_first else f"{site.newest}/zh/"
    kinds = one_of_each_kind(site.public / site.newest)
    assert {"./", "methodology/", "transcripts/"} < set(kinds)
    releases = "versions.html" if is_first else "latest/zh/versions.html"
    with site.open(viewport=PHONE, color_scheme=scheme) as page:
        for address in [*(home + kind for kind in kinds), releases]:
            page.goto(address)
            assert page.locator("html").get_attribute("lang") == language
            assert name != "hostile" or page.title().endswith(HOSTILE)
            assert (
                page.locator(".board :is(script:not([src]), img), [href^=javascript]").all() == []
            )
            if with_axe:
                faults += [f"{address}: {finding}" for finding in serious_findings(page)]
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
                faults.append(f"{address} scrolls sideways")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("name", ["hostile", "sample"])
def test_no_link_is_broken_and_data_exists_once(request, name):
    site = request.getfixturevalue(name)
    assert broken_links(site.public) == []
    release = site.public / site.newest
    assert pages(release / "zh") == [each for each in pages(release) if not each.startswith("zh/")]
    assert len(list(release.rglob("board.json"))) == len(list(release.rglob("main.*.css"))) == 1
    for folder in (release, release / "zh"):
        entries = json.loads((folder / "search-index.json").read_text())
        assert {link.partition("#")[0] or "./" for _, _, link, _ in entries} <= set(pages(folder))


def test_the_switch_keeps_page_query_and_anchor(hostile):
    place = "methodology/?a=1#content"
    with hostile.open() as page:
        page.goto(f"{hostile.newest}/methodology/")
        page.evaluate("history.replaceState(null, '', '?a=1#content')")
        page.get_by_role("link", name="中文", exact=True).click()
        expect(page).to_have_url(f"{hostile.address}{hostile.newest}/zh/{place}")
        expect(page.locator(".tabs [aria-current]")).to_have_text("评测方法")
        page.wait_for_load_state()
        page.get_by_role("link", name="EN", exact=True).click()
        expect(page).to_have_url(f"{hostile.address}{hostile.newest}/{place}")


def search(page, query):
    if not page.locator(".site-search").is_visible():
        page.locator(".open-search").click()
    page.locator(".site-search input").fill(query)
    return page.locator(".site-search li")


def test_search_finds_each_kind_of_thing_in_both_languages(sample):
    with sample.open() as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{sample.newest}/")
        assert not any("search-index" in address for address in requested)
        expect(search(page, "ASTER 70").first).to_contain_text("aster-70bModel")
        expect(search(page, "erewhon").first).to_contain_text("Facts of ErewhonBenchmark")
        expect(search(page, "holm").first).to_contain_text("Methodology")
        assert serious_findings(page) == []

        page.goto(f"{sample.newest}/zh/")
        expect(search(page, "置信区间").first).to_contain_text("评测方法")
        expect(search(page, "隐私").first).to_contain_text("类别")
        expect(search(page, "ａｓｔｅｒ").first).to_contain_text("aster-70b模型")
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"{sample.address}{sample.newest}/zh/models/aster-70b/")


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("安全性", "dimensions/safety/"),
        ("模型对比", "compare/"),
        ("模型對比", "compare/"),
        ("代码能力", "dimensions/code/"),
        ("哪个模型编程最强", "dimensions/code/"),
    ],
)
def test_chinese_search_finds_a_page_by_a_readers_own_words(sample, query, path):
    with sample.open() as page:
        page.goto(f"{sample.newest}/zh/")
        search(page, query).first.click()
        expect(page).to_have_url(f"{sample.address}{sample.newest}/zh/{path}")


def test_search_says_when_it_has_only_some_of_the_words(sample):
    with sample.open() as page:
        page.goto(f"{sample.newest}/")
        expect(search(page, "erewhon zebra").first).to_contain_text("Facts of Erewhon")
        expect(page.locator(".site-search p")).to_contain_text("Nothing has all of these words")


def test_search_shows_names_as_text_and_holds_no_reply(hostile):
    with hostile.open() as page:
        page.goto(f"{hostile.newest}/")
        page.keyboard.press("/")
        results = search(page, "<img src=x onerror=alert(2)>")
        expect(results.first).to_contain_text(HOSTILE)
        assert results.locator("img, script").count() == 0
        expect(search(page, "w" * 300)).to_have_count(0)
        expect(page.locator(".site-search p")).to_contain_text("Nothing matches")


def test_the_selector_moves_between_releases_and_keeps_language_and_page(hostile):
    def choose(release):
        page.locator(".releases summary").click()
        page.locator(f".releases a[href$='/{release}/zh/']").click()

    with hostile.open() as page:
        page.goto("./")
        expect(page).to_have_url(f"{hostile.address}{hostile.newest}/")
        expect(page.locator(".older")).to_be_hidden()
        page.goto(f"{hostile.newest}/zh/dimensions/semantics/#content")
        choose(hostile.older)
        expect(page).to_have_url(
            f"{hostile.address}{hostile.older}/zh/dimensions/semantics/#content"
        )
        expect(page.locator(".older")).to_be_visible()
        choose(hostile.newest)
        expect(page.locator(".older")).to_be_hidden()
        page.goto(f"{hostile.newest}/zh/dimensions/code/")
        choose(hostile.older)
        expect(page).to_have_url(f"{hostile.address}{hostile.older}/zh/")


def test_languages_releases_and_pages_are_reached_without_a_script(hostile):
    with hostile.open(java_script_enabled=False, viewport=PHONE) as page:
        page.goto(f"{hostile.newest}/")
        page.locator(".page-menu summary").click()
        page.locator(".page-menu").get_by_text("About us").click()
        page.locator(".other-language").click()
        expect(page).to_have_url(f"{hostile.address}{hostile.newest}/zh/pages/about/")
        page.locator(".releases summary").click()
        page.get_by_text("全部版本").click()
        page.locator(f"a[href$='/{hostile.older}/zh/']").click()
        page.locator(".older a").click()
        expect(page).to_have_url(f"{hostile.address}{hostile.newest}/zh/")


def test_zensical_builds_the_same_sources(hostile, browser, tmp_path):
    def body(file):
        return re.search(r"<header.*</footer>", file.read_text(), re.DOTALL)[0].split()

    project = tmp_path / "project"
    shutil.copytree(hostile.board.path / "site/.build/projects" / hostile.newest, project)
    subprocess.run([sys.executable, "-m", "zensical", "build"], cwd=project, check=True)
    public = shutil.copytree(hostile.public, tmp_path / "public")
    shutil.rmtree(public / hostile.newest)
    release = (project / "site").rename(public / hostile.newest)

    assert broken_links(public) == []
    for address in pages(hostile.public / hostile.newest):
        file = f"{address}index.html"
        built, expected = body(release / file), body(hostile.public / hostile.newest / file)
        if "pages/" not in address:  # the builders write a Markdown image differently
            assert built[: built.index("<main")] == expected[: expected.index("<main")], address
            assert " ".join(expected).split('id="content">')[1].split("<script>")[0] in " ".join(
                built
            )
    with served(public) as address, reader(browser, address, viewport=PHONE) as page:
        page.goto(f"{hostile.newest}/zh/")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        search(page, "about us").first.click()
        expect(page.locator("h1")).to_have_text("About us")
