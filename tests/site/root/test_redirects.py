"""Addresses that last: latest/, the way to the latest results, and the 404 page."""

import json
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from evalsite.publishing.build.serve import preview_server
from evalsite.util.files import files_in
from tests.site.conftest import opened
from tests.support.browser import PHONE, pages, serious_findings
from tests.support.cli import BoardFolder
from tests.support.hosts import with_sums

REASON = "A reply held <b>personal</b> data."


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    """After `zero` is retracted and `one` frozen, birch is renamed and cedar becomes private."""
    board = with_sums(BoardFolder(tmp_path_factory.mktemp("addresses") / "board"))
    board.write_rows("more.jsonl", [{"id": "q0", "question": "Nought?", "answer": 0}])
    models = {id: {"runner": "replay", "file": f"{id}.jsonl"} for id in ("aster", "birch", "cedar")}
    benchmarks = {
        name: {"kind": "number", "file": f"{name}.jsonl", "dimension": "code"}
        for name in ("sums", "more")
    }
    board.configure(models=models, benchmarks=benchmarks)
    for command in (["run"], ["release", "zero"], ["release", "one"]):
        board(*command)
    models["birch-2"] = models.pop("birch") | {"formerly": ["birch", "never-released"]}
    models["cedar"] |= {"private": True}
    notices = [
        {"release": "zero", "retracted": True, "text": "Too early."},
        {"benchmark": "more", "remove_transcripts": True, "text": REASON},
    ]
    translations = {"zh": {REASON: "涉及个人信息。"}}
    board.configure(
        models=models, benchmarks=benchmarks, notices=notices, site={"translations": translations}
    )
    for command in (["run"], ["release", "two"], ["build"]):
        board(*command)
    with opened(board, browser) as built:
        yield built


@contextmanager
def serving(folder):
    with preview_server(folder, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@pytest.fixture
def lost(site, browser, tmp_path):
    """A tab on a host that has the site and its 404.html two folders down."""
    (tmp_path / "a").mkdir()
    (tmp_path / "a/b").symlink_to(site.public)
    (tmp_path / "404.html").symlink_to(site.public / "404.html")
    with serving(tmp_path) as host, browser.new_context(base_url=f"{host}a/b/") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


def test_latest_has_every_page_and_the_data_of_the_newest_release(site):
    latest, newest = site.public / "latest", site.public / "two"
    others = {"models/birch/", "zh/models/birch/", "zh/versions.html"}
    assert set(pages(latest)) == {*pages(newest), *others}
    data = {f"data/{path}" for path in files_in(newest / "data")}
    assert {path for path in files_in(latest) if path.startswith("data/")} == data
    with urllib.request.urlopen(f"{site.address}latest/data/board.json") as response:
        assert response.read() == (newest / "data/board.json").read_bytes()
    listed = json.loads((site.public / "contents.json").read_text())["files"]
    assert {"404.html", *(f"latest/{path}" for path in files_in(latest))} <= set(listed)


@pytest.mark.parametrize("secret", ["cedar", "never-released"])
def test_latest_and_the_404_page_name_nothing_that_is_kept_back(site, secret):
    files = [site.public / "404.html", *filter(Path.is_file, (site.public / "latest").rglob("*"))]
    assert [file for file in files if secret in file.read_text() + str(file)] == []


def test_the_new_files_are_verified(site):
    assert "The site's top: no difference" in site.board("verify", "site/public").stdout


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("./?access=weights", "two/?access=weights"),
        ("latest/dimensions/code?name=a#content", "two/dimensions/code/?name=a#content"),
        ("latest/zh/models/aster/", "two/zh/models/aster/"),
        ("latest/models/birch/#content", "two/models/birch-2/#content"),
        ("latest/compare/?a=aster&b=birch", "two/compare/?a=aster&b=birch-2"),
    ],
)
def test_a_deep_link_keeps_its_query_and_is_no_trap_for_back(site, asked, shown):
    with site.open() as page:
        page.goto("versions.html")
        page.goto(asked)
        expect(page).to_have_url(site.address + shown)
        page.wait_for_load_state()
        page.go_back()
        expect(page).to_have_url(f"{site.address}versions.html")


def test_a_deep_link_to_removed_transcripts_leads_to_the_reason(site):
    with site.open() as page:
        page.goto("latest/transcripts/more/all/?model=aster")
        expect(page.locator("#answer-browser")).to_contain_text(REASON)
        page.goto("latest/zh/transcripts/more/")
        expect(page.locator(".missing-example")).to_contain_text("涉及个人信息。")


def test_a_deep_link_works_without_a_script(site):
    with site.open(java_script_enabled=False) as page:
        page.goto("versions.html")
        page.goto("latest/zh/models/birch/")
        expect(page).to_have_url(f"{site.address}two/zh/models/birch-2/")
        page.wait_for_load_state()
        page.go_back()
        expect(page).to_have_url(f"{site.address}versions.html")


def test_the_way_to_the_latest_results_keeps_the_page_or_says_that_it_is_gone(site):
    with site.open() as page:
        link = page.locator(".older a")
        page.goto("one/zh/compare/?a=birch&b=aster")
        expect(link).to_have_attribute("href", f"{site.address}two/zh/compare/?a=birch-2&b=aster")
        expect(page.locator(".older span")).to_be_hidden()
        link.click()
        expect(page).to_have_url(f"{site.address}two/zh/compare/?a=birch-2&b=aster")
        expect(page.locator(".page-lacking")).to_be_hidden()

        page.goto("one/models/cedar/")
        expect(page.get_by_text("The latest release does not have this page.")).to_be_visible()
        link.click()
        expect(page).to_have_url(f"{site.address}two/models/")
        expect(page.locator(".page-lacking")).to_be_visible()


@pytest.mark.parametrize(
    ("asked", "said", "offered"),
    [
        ("2020-01-02.2/models/aster/?x=1#y", "a draft", ["two/models/aster/?x=1#y"]),
        ("2020-01-02/models/birch/", "a draft", ["one/models/birch/"]),
        ("2020-01-02/", "a draft", ["two/"]),
        ("two/zh/models/birch/", "其他版本中有", ["one/zh/models/birch/"]),
        ("one/models/birch-2/", "another one does", ["two/models/birch-2/"]),
        ("zero/zh/dimensions/code/", "已整体撤销", ["zero/zh/", "two/zh/dimensions/code/"]),
        ("zero/data/board.json", "was retracted", ["zero/", "two/data/board.json"]),
        ("latest/methodolgy/#ranks", "mistyped", ["latest/methodology/#ranks"]),
        ("latest/models/cedr/", "mistyped", ["latest/models/"]),
        ("lastest/dimensions/code/", "mistyped", ["two/dimensions/code/"]),
        ("models/aster", "mistyped", ["two/models/aster/"]),
        ("x/%E0/<img src=x>/y/z/deep/", "%E0/%3Cimg", []),
    ],
)
def test_the_404_page_says_why_and_leads_on(lost, asked, said, offered):
    assert lost.goto(asked).status == 404
    expect(lost.locator(".lede code:visible")).to_be_visible()
    expect(lost.locator(".hero:visible")).to_contain_text(said)
    top = lost.url.partition("a/b/")[0] + "a/b/"
    assert [card.get_attribute("href") for card in lost.locator(".card:visible").all()] == [
        top + each for each in offered
    ]
    lost.locator(".jumps a:visible").first.click()
    expect(lost).to_have_url(top + ("two/zh/" if "/zh/" in asked else "two/"))


def test_the_404_page_is_sound_on_a_phone_in_both_languages(lost):
    lost.set_viewport_size(PHONE)
    lost.goto(f"one/models/{'w' * 200}/")
    expect(lost.locator(".card")).to_have_count(1)
    assert serious_findings(lost) == []
    lost.get_by_role("button", name="中文").click()
    expect(lost).to_have_title("找不到此页面 - 大模型排行榜")
    assert lost.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_serve_answers_a_missing_file_or_a_bare_folder_with_the_404_page(site, browser):
    with serving(site.public) as address:
        for path in ("no/such/page/", "two/data/"):
            with pytest.raises(urllib.error.HTTPError) as raised:
                urllib.request.urlopen(address + path)
            with raised.value as response:
                assert response.status == 404
                assert response.read() == (site.public / "404.html").read_bytes()
        with browser.new_context(java_script_enabled=False) as context:
            page = context.new_page()
            page.goto(f"{address}no/such/page/")
            page.get_by_role("link", name="查看最新结果").click()
            expect(page).to_have_url(f"{address}two/zh/")
