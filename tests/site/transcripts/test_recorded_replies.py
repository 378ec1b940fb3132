"""Recorded replies on a built site: the examples, the browser, `verify` and the gate."""

import gzip
import json
import shutil
import sys
from functools import partial

import pytest
from playwright.sync_api import expect

from evalsite.site.markup import render
from evalsite.site.transcripts import packing
from tests.site.conftest import opened
from tests.support.browser import PHONE
from tests.support.cli import BoardFolder
from tests.support.data.recordings import recordings
from tests.support.faults.forgery import hashes_of
from tests.support.renderings import (
    AS_WRITTEN,
    LEFT_AS_SOURCE,
    TYPESET,
    UNFENCED_CODE,
    change_renderer,
)

RECORDED = ["gsm8k", "gaokao", "math", "ifeval"]
WIDE = [
    "$$" + "x+" * 400 + "x$$",
    "So $" + "x" * 900 + "$.",
    "|" + "heading|" * 60 + "\n|" + "-|" * 60 + "\n|" + "cell|" * 60,
    "```\n" + "x" * 2000 + "\n```",
    "**a** " + "x" * 2000,
]
AWKWARD = [
    "\n\n".join(AS_WRITTEN),
    "\n  plain\r\n\tand \x00 \ufffe",
    *(*UNFENCED_CODE, *LEFT_AS_SOURCE, *WIDE, *(reply for reply, _, _ in TYPESET)),
]
# The DOM that each view makes of a text. The examples' filters are given as `wanted`.
DIFFERING = """async ([files, wanted]) => {
  const { markup } = await import("../../../assets/transcripts/markup.js");
  const differing = [];
  for (const file of files) {
    const unpacked = (await fetch(file)).body.pipeThrough(new DecompressionStream("gzip"));
    for (const transcript of await new Response(unpacked).json()) {
      for (const field of ["question", "reply"]) {
        const [browser, examples] = [0, 1].map(() => document.createElement("div"));
        browser.append(markup(transcript, field));
        browser.normalize();
        examples.innerHTML = wanted[transcript.id][field];
        if (!browser.isEqualNode(examples)) differing.push([transcript.id, field]);
      }
      delete wanted[transcript.id];
    }
  }
  return [...differing, ...Object.keys(wanted)];
}"""


def write_board(board, texts, **tables):
    """`texts` has each benchmark's pairs of question and reply. One model gives all the replies."""
    replies, benchmarks = [], {}
    for name, pairs in texts.items():
        rows, key = [], "$" + "1+" * 70 + "1$" if name == "awkward" else "$1$"
        for number, (question, reply) in enumerate(pairs):
            id, category = f"{name}-{number}", f"c{number % (100 if name == 'awkward' else 8)}"
            rows.append({"id": id, "question": question, "answer": key, "category": category})
            replies.append({"benchmark": name, "id": id, "reply": reply})
        board.write_rows(f"{name}.jsonl", rows)
        benchmarks[name] = {"kind": "exact", "file": f"{name}.jsonl"}
    board.write_rows("replies.jsonl", replies)
    model = {"runner": "replay", "file": "replies.jsonl"}
    board.configure(
        site={"languages": ["en"]}, models={"recorded": model}, benchmarks=benchmarks, **tables
    )
    return board


def answers_in(public):
    files = sorted(public.glob("transcripts/*.json.gz"))
    return [each for file in files for each in json.loads(gzip.decompress(file.read_bytes()))]


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    texts = {name: recordings(name) for name in RECORDED}
    texts["awkward"] = [(text, text) for text in AWKWARD]
    # A file of questions may not have one twice.
    texts = {
        name: [(f"{question}\n({number})", reply) for number, (question, reply) in enumerate(pairs)]
        for name, pairs in texts.items()
    }
    board = write_board(BoardFolder(tmp_path_factory.mktemp("replies") / "board"), texts)
    board("run")
    board("build")
    with opened(board, browser) as built:
        yield built


@pytest.fixture
def small(tmp_path):
    texts = {"sums": [("What is $8 \\cdot 5$?", "**40**"), ("And 2*3?", "2*3 = 6")]}
    board = write_board(BoardFolder(tmp_path / "board"), texts)
    board("run")
    board("release", "v1")
    board("build")
    return board


def test_both_views_make_the_same_of_every_recorded_text(site):
    answers = answers_in(site.public)
    assert len(answers) == len(AWKWARD) + sum(len(recordings(name)) for name in RECORDED)
    wanted = {
        each["id"]: {
            "question": str(render.typeset(each["question"])),
            "reply": str(render.markdown(each["reply"])),
        }
        for each in answers
    }
    files = [f"{site.address}transcripts/{file.name}" for file in site.public.glob("transcripts/*")]
    with site.open() as page:
        page.goto(f"{site.newest}/transcripts/math/all/")
        # As one string, which Playwright hands over far sooner.
        script = f"(given) => ({DIFFERING})(JSON.parse(given))"
        assert page.evaluate(script, json.dumps([files, wanted])) == []


@pytest.mark.parametrize("name", [*RECORDED, "awkward"])
def test_an_example_reads_the_same_in_the_browser_and_fits_a_phone(site, name):
    read = """(card) => ({
      link: card.querySelector("a[href*='all/?'][href*='id=']")?.href,
      shown: [".asked", ".reply", "dd.reference"].map((s) => card.querySelector(s)?.innerText),
    })"""
    with site.open(viewport=PHONE) as page:
        page.goto(f"{site.newest}/transcripts/{name}/")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        examples = [card.evaluate(read) for card in page.locator(".example").all()[:3]]
        assert len(examples) == 3
        for example in examples:
            page.goto(example["link"])
            expect(page.locator(".example .reply")).to_have_count(1)
            assert page.locator(".answer-list").evaluate(read)["shown"] == example["shown"]


def test_arithmetic_prices_and_indentation_are_seen_as_written(site):
    with site.open() as page:
        for number, tag in ((0, ".reply"), (2, ".reply pre")):
            page.goto(f"{site.newest}/transcripts/awkward/all/?id=awkward-{number}")
            assert page.locator(tag).inner_text() == AWKWARD[number]


def test_only_text_that_is_not_plain_has_html(small):
    marked, plain = answers_in(small.path / "site/public")
    assert marked["html"].keys() == {"question", "reference", "reply"}
    assert (marked["reply"], marked["html"]["reply"]) == ("**40**", "<p><strong>40</strong></p>")
    assert plain["html"].keys() == {"reference"}
    options = render.html_of({"options": ["a", "`b`"], "reasons": "*c*"})
    assert options == {"options": [None, "<code>b</code>"], "reasons": "<p><em>c</em></p>"}


@pytest.mark.parametrize("python", [sys.executable, "false", "/no/such/python"])
def test_a_worker_packs_the_same_file_and_a_broken_one_is_done_without(
    python, tmp_path, monkeypatch
):
    content = json.dumps([{"question": "$x$", "reply": "**北京**"}, None]).encode()
    here = packing.Packer().pack(content, tmp_path / "here")
    monkeypatch.setattr(packing, "WORKERS", 2)
    monkeypatch.setattr(packing, "_FILES_BEFORE_WORKERS", 0)
    if python == sys.executable:
        monkeypatch.delattr(packing, "with_html")
    monkeypatch.setattr(sys, "executable", python)
    assert packing.Packer().pack(content, tmp_path / "there") == here
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()


def with_another_renderer(board, reply_html):
    libraries = ["_LIBRARIES", "_MARKUP_LIBRARIES"]
    board.prepare = partial(change_renderer, reply_html, libraries=libraries)


def test_verify_finds_html_that_says_something_else_than_the_text(small):
    public = small.path / "site/public"
    small("verify", public)
    shutil.rmtree(small.path / "site")
    small.prepare = partial(change_renderer, "<p>41</p>")
    small("build")
    small.prepare = None
    found = small("verify", public, status=1).stdout
    for id in ("sums-0", "sums-1"):
        assert f"recorded, question {id}, reply: has other HTML than its text gives" in found


def test_another_renderer_makes_new_files_and_verify_says_what_it_cannot_check(small):
    public = small.path / "site/public"
    with_another_renderer(small, "<p>new</p>")
    small("build")
    assert [each["html"]["reply"] for each in answers_in(public)] == ["<p>new</p>"] * 2
    small.prepare = None
    assert "made the HTML in its transcripts" in small("verify", public, status=2).stdout


def test_another_template_leaves_the_transcript_files_alone(small):
    prepare = partial(change_renderer, "<p>rendered again</p>", libraries=["_LIBRARIES"])
    public = small.path / "site/public"
    before, small.prepare = hashes_of(public), prepare
    small("build")
    changed = {path for path, hash in hashes_of(public).items() if before.get(path) != hash}
    assert "v1/page-inputs.json" in changed
    assert not any(path.startswith("transcripts/") for path in changed)


def test_the_gate_reads_what_markup_joins(tmp_path):
    board = BoardFolder(tmp_path / "board")
    key = "Zq8Wm2Xr5Tn1Vb7Kc4Ld9Fs3"
    board.env["OPENAI_API_KEY"] = key
    texts = {"sums": [(f"Key {n}?", f"{key[:9]}`{key[9:]}`") for n in range(20)]}
    write_board(board, texts, publish={"target": "directory", "path": str(tmp_path / "www")})
    board("run")
    board("build")
    assert ".json.gz: benchmark sums, model recorded" in board("publish", status=1).stderr


def test_a_release_that_only_the_target_has_gets_todays_html_with_a_takedown(small, tmp_path):
    texts = {"former": [("One?", "**1**"), ("Two?", "**2**")], "more": [("Three?", "**3**")]}
    publish = {"target": "directory", "path": str(www := tmp_path / "www")}
    former = write_board(BoardFolder(tmp_path / "former"), texts, publish=publish)
    with_another_renderer(former, "<p>old</p>")
    for command in (["run"], ["release", "v0"], ["build"], ["publish"]):
        former(*command)
    notice = {"text": "Gone.", "benchmark": "former", "questions": ["former-1"], "release": "v0"}
    notices = [notice | {"remove_transcripts": True}]
    ours = {"sums": [("What is $8 \\cdot 5$?", "**40**"), ("And 2*3?", "2*3 = 6")]}
    write_board(small, ours, publish=publish, notices=notices)
    small("build")
    small("publish", "--keep-published")
    shown = {each["html"].get("reply") for each in answers_in(www) if each}
    assert shown == {None, *(f"<p><strong>{number}</strong></p>" for number in (1, 3, 40))}
    small("verify", www, "--release", "v0")
