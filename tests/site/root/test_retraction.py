"""A release that is retracted whole, and the site around it."""

import gzip
import json
import shutil
from xml.etree import ElementTree

import pytest

from evalsite.util.files import files_in
from tests.support.api import ScriptedApi, adds, sums
from tests.support.boards.hostile_board import HOSTILE
from tests.support.boards.released_board import solving
from tests.support.browser import PHONE, broken_links, reader, serious_findings, served
from tests.support.cli import BoardFolder

TEXT = "It named a model under embargo."
ONLY_THE_NOTICE = ["contents.json", "index.html", "notices.json", "zh/index.html"]


class Seasons(BoardFolder):
    """Of its three releases, only summer has the model heron-v7 and the benchmark riddles."""

    def set_up(self, url, models=("aster",), benchmarks=("sums",), take=3, **tables):
        self.url = url
        self.configure(
            models={name: {"base_url": url, "take": take} for name in models},
            benchmarks={name: {"kind": "number", "file": f"{name}.jsonl"} for name in benchmarks},
            publish={"target": "directory", "path": "../host"},
            **tables,
        )

    def retract(self, *names, text=TEXT, **tables):
        notices = [
            {"release": name, "retracted": True, "text": text, "date": "2099-01-08"}
            for name in names
        ]
        self.set_up(self.url, notices=notices, **tables)
        return self("build")

    @property
    def site(self):
        return self.path / "site/public"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    api, board = ScriptedApi(), Seasons(tmp_path_factory.mktemp("seasons") / "board")
    board.write_rows("sums.jsonl", sums(20))
    board.write_rows("riddles.jsonl", sums(24)[20:])
    api.models["heron-v7"] = lambda call: f"A heron's reply. {adds(call)}"
    for take, name in enumerate(["spring", "summer", "autumn"], 1):
        api.models["aster"] = solving(5 * take)
        more = (["aster", "heron-v7"], ["sums", "riddles"]) if name == "summer" else ()
        board.set_up(api.url, *more, take=take)
        board("run")
        board("release", name)
    api.close()
    board("build")
    board("publish")
    return board


@pytest.fixture
def seasons(published, tmp_path):
    for folder in ("board", "host"):
        shutil.copytree(published.path.parent / folder, tmp_path / folder)
    board = Seasons(tmp_path / "board")
    board.url = published.url
    return board


def contents(folder):
    return {file: (folder / file).read_bytes() for file in files_in(folder)}


def holding(folder, text):
    return [
        file
        for file, content in contents(folder).items()
        if text.encode() in (gzip.decompress(content) if file.endswith(".gz") else content)
    ]


def selector(folder):
    return {e["version"]: e["aliases"] for e in json.loads((folder / "versions.json").read_text())}


def feed(folder):
    entries = ElementTree.parse(folder / "feed.xml").findall("{*}entry")
    return [[e.findtext(f"{{*}}{tag}") for tag in ("id", "title", "summary")] for e in entries]


def test_its_files_leave_site_and_target_and_return_with_the_same_bytes(seasons):
    host = seasons.path.parent / "host"
    before, entries = contents(seasons.site), feed(host)
    assert holding(host, "A heron's reply")

    seasons.retract("summer")
    seasons("publish")
    for folder in (seasons.site, host):
        assert files_in(folder / "summer") == ONLY_THE_NOTICE
        assert holding(folder, "A heron's reply") == []
        assert holding(folder, "heron-v7") == ["autumn/data/changes.json"]
        assert holding(folder, "riddles") == ["autumn/data/changes.json"]
    assert holding(host / "autumn", "summer") == ["data/changes.json"]
    assert selector(host) == {"autumn": ["latest"], "spring": []}
    assert feed(host)[1] == [entries[1][0], "Release summer was retracted", TEXT]
    (notice,) = json.loads((host / "summer/notices.json").read_text())
    assert (notice["retracted"], notice["text"]) == (True, TEXT)
    frozen = [path for path in before if path.startswith(("spring/data/", "autumn/data/"))]
    assert frozen
    assert all((host / path).read_bytes() == before[path] for path in frozen)
    assert len(seasons.scores("--release", "summer")) == 4

    seasons.retract()
    assert contents(seasons.site) == before


def test_the_ways_to_the_newest_pass_over_it_and_its_name_stays_taken(seasons):
    assert "autumn is retracted" in seasons.retract("autumn").stdout
    assert selector(seasons.site) == {"summer": ["latest"], "spring": []}
    for page in ("index.html", "latest/index.html", "latest/zh/index.html"):
        assert "summer/" in (seasons.site / page).read_text()
    assert "summer" not in (seasons.site / "older.css").read_text()
    assert broken_links(seasons.site) == []

    seasons.retract("autumn", models=["aster", "heron-v7"], take=2)
    assert "is retracted" in seasons("release", "autumn", status=2).stderr
    draft = next(iter(selector(seasons.site)))
    assert json.loads((seasons.site / draft / "data/changes.json").read_text())["old"] == "summer"
    history = (seasons.site / draft / "changes/index.html").read_text()
    assert "spring" in history
    assert "autumn" not in history


def test_with_all_retracted_a_reader_arrives_at_the_notice_in_either_language(seasons, browser):
    site = {"translations": {"zh": {HOSTILE: "涉及未公开的模型。"}}}
    seasons.retract("spring", "summer", "autumn", text=HOSTILE, site=site)
    seasons("publish")
    host = seasons.path.parent / "host"
    assert holding(host, "aster") == holding(host, "Answer:") == []
    assert selector(host) == {}
    with served(host) as url, reader(browser, url, viewport=PHONE) as page:
        page.goto(url)
        page.wait_for_url(f"{url}autumn/")
        assert page.inner_text("h1") == "Release autumn was retracted"
        assert page.locator(".lede *").count() == 0
        assert serious_findings(page) == []
        page.click("a[hreflang=zh]")
        assert page.inner_text(".lede") == "涉及未公开的模型。"
        page.click("text=全部版本")
        assert page.locator(".card .tag").all_inner_texts() == ["已撤销"] * 3


def test_the_later_releases_that_mention_what_it_held_are_named(seasons):
    mention = (
        "autumn: of the retracted summer, its scores, in data/changes.json; its model heron-v7; "
        "its benchmark riddles\n"
    )
    assert mention in seasons.retract("summer").stderr
    assert mention in seasons("publish", "--dry-run").stderr
    assert seasons.retract("summer", "autumn").stderr == ""


def test_a_mistyped_name_is_pointed_out(seasons):
    assert "takes nothing down. Did you mean 'summer'?" in seasons.retract("sumer").stderr


def test_the_public_database_leaves_a_retracted_release_out(published, tmp_path):
    shutil.copytree(published.path.parent, tmp_path / "copy", symlinks=True)
    board = Seasons(tmp_path / "copy/board")
    board.url = published.url
    board.retract("summer")
    assert "is retracted" in board("scores", "--release", "summer").stderr
    board("export", "--public")
    assert board.query("SELECT name FROM release ORDER BY position", "public.db") == [
        ("spring",),
        ("autumn",),
    ]

    (board.path / "public.db").replace(board.path / "results.db")
    shutil.rmtree(board.path / "site")
    board("build")
    board("publish")
    assert sorted(files_in(tmp_path / "copy/host/summer")) == ONLY_THE_NOTICE
    board("verify", "../host")
