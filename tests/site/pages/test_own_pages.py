"""What a maintainer makes their own: pages, language order, title, logo and colours."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import broken_links, reader, serious_findings, served

pytestmark = pytest.mark.xdist_group("site")


@pytest.fixture
def configure(board):
    board("init")
    board.write("sums.csv", "id,question,answer\na,What is 1 + 1?,2\nb,What is 1 + 2?,3\n")
    board.write_rows("replies.jsonl", [{"id": id, "reply": "Answer: 2"} for id in "ab"])
    return lambda **site: board.configure(
        site=site,
        models={"only": {"runner": "replay", "file": "replies.jsonl"}},
        benchmarks={"sums": {"kind": "number", "file": "sums.csv"}},
    )


def test_a_new_board_in_its_own_colours_with_chinese_first(board, configure, browser):
    board.write("site/pages/our logo.svg", '<svg xmlns="http://www.w3.org/2000/svg"/>')
    board.write("site/pages/notes #1.md", "# Notes\n\n[Numbers](../data/board.json)\n")
    configure(
        title="Our Board",
        url="https://example.org/b",
        languages=["zh", "en"],
        translations={"zh": {"Our Board": "我们的榜单"}},
        logo="our logo.svg",
        colours={"accent": "#ff0", "header": "#400"},
    )
    board("run")
    assert "WARNING" not in board("build").stderr
    public = board.path / "site/public"
    name = json.loads((public / "versions.json").read_text())[0]["version"]
    assert broken_links(public) == []

    with served(public) as address, reader(browser, address) as page:
        page.goto(f"{name}/")
        expect(page.locator(".brand")).to_have_text("我们的榜单")
        expect(page.locator(".brand img")).to_have_attribute("src", "./pages/our%20logo.svg")
        expect(page.locator(".md-header")).to_have_css("background-color", "rgb(68, 0, 0)")
        current = page.locator(".tabs [aria-current]")
        expect(current).to_have_css("border-bottom-color", "rgb(255, 255, 0)")
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert serious_findings(page) == []

        page.keyboard.press("/")
        page.locator(".site-search input").fill("模型版本 密钥")
        page.locator(".site-search a").first.click()
        expect(page.locator("h1")).to_have_text("申请上榜")
        english = f"https://example.org/b/{name}/en/pages/get-listed/"
        expect(page.locator("link[hreflang=en]")).to_have_attribute("href", english)
        page.locator(".other-language").click()
        expect(page).to_have_title("Get a model listed - Our Board")
        page.locator(".tabs").get_by_text("Notes").click()
        expect(page.locator("h1")).to_have_text("Notes")

    configure(languages=["en"])
    board("build")
    assert not any((public / path).exists() for path in ("latest/en", f"{name}/en", f"{name}/zh"))
    assert "other-language" not in (public / name / "index.html").read_text()


def test_bad_settings_are_named_with_a_remedy(board, configure):
    configure()
    board("run")
    for site, message in [
        ({"logo": "../../evalsite.toml"}, "has no such image"),
        ({"colours": {"accent": "red}"}}, 'a colour such as "#1d4ed8"'),
        ({"colours": {"header": "#ffffff"}}, 'too light for the text on it. Try "#363636"'),
        ({"languages": ["zh", "zh"]}, "each language once"),
    ]:
        configure(**site)
        assert message in " ".join(board("build", status=2).stderr.split())
    assert not (board.path / "site/public").exists()
