"""What a build does to site/public: the same bytes, nothing lost, and whole at every moment."""

import itertools
import json
import multiprocessing
import os
import shutil
import sys

import pytest

from evalsite.errors import EvalsiteError
from evalsite.site.build.contents import ReleaseContents, SiteContents
from evalsite.site.build.public_folder import PublicFolder
from evalsite.util.files import files_in
from tests.support.cli import BoardFolder
from tests.support.folders import contents_of

KILLED = 9


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    board = BoardFolder(tmp_path_factory.mktemp("built") / "board")
    board.write("sums.csv", "id,question,answer\na,What is 1 + 1?,2\nb,What is 1 + 2?,3\n")
    board.write_rows("replies.jsonl", [{"id": id, "reply": "Answer: 2"} for id in "ab"])
    board.configure(
        site={"url": "https://example.org/board"},
        models={"only": {"runner": "replay", "file": "replies.jsonl"}},
        benchmarks={"sums": {"kind": "number", "file": "sums.csv"}},
    )
    board("run")
    board("build")
    return board.path


@pytest.fixture
def public(board, first_build):
    """The site of `board`, which has been built once, in another folder."""
    shutil.copytree(first_build, board.path, dirs_exist_ok=True)
    return board.path / "site/public"


def draft(public):
    (only,) = json.loads((public / "versions.json").read_text())
    return public / only["version"]


class TestThroughTheCommandLine:
    def test_a_build_elsewhere_on_another_day_gives_the_same_bytes(self, board, public):
        before = contents_of(public)
        shutil.rmtree(board.path / "site")
        board.env["SOURCE_DATE_EPOCH"] = "1000000000"  # MkDocs takes it for today
        board("build")
        assert contents_of(public) == before
        assert b"only is the only ranked model" in (draft(public) / "index.html").read_bytes()
        address = f"https://example.org/board/{draft(public).name}/methodology/"
        assert address in (draft(public) / "sitemap.xml").read_text()

    def test_a_release_is_rendered_again_only_if_changed_or_damaged(self, board, public):
        page = draft(public) / "index.html"
        before, written = contents_of(public), page.stat().st_mtime_ns
        board("build")
        assert page.stat().st_mtime_ns == written
        for file in (page, next(public.glob("transcripts/*"))):
            file.write_text("damaged")
        board("build")
        assert contents_of(public) == before

    def test_a_build_with_nothing_to_do_repeats_its_warnings_and_misses_no_change(
        self, board, public
    ):
        record = board.path / "site/.build/draft.json"
        board.query("DELETE FROM grade WHERE rowid = 2")
        os.utime(board.path / "results.db", (1e9, 1e9))
        warning, written = board("build").stderr, record.stat().st_mtime_ns
        assert "1 of 2 answers graded" in warning
        assert (board("build").stderr, record.stat().st_mtime_ns) == (warning, written)
        board("run")
        assert "Warning" not in board("build").stderr
        assert record.stat().st_mtime_ns != written

    def test_a_new_release_renders_only_itself(self, board, public):
        board("release", "v1")
        board("build")
        pages = sorted((public / "v1").rglob("*.html"))
        written = [file.stat().st_mtime_ns for file in (*pages, *public.glob("transcripts/*"))]
        settings = (board.path / "evalsite.toml").read_text()
        second = '"second" = {runner = "replay", file = "replies.jsonl"}, "only"'
        board.write("evalsite.toml", settings.replace('"only"', second))
        board("run")
        board("build")
        assert len(list(public.glob("transcripts/*"))) == 2
        now = {file.stat().st_mtime_ns for file in (*pages, *public.glob("transcripts/*"))}
        assert len(now - set(written)) == 1

    def test_a_new_page_appears_and_other_files_stay(self, board, public):
        kept = [public / "CNAME", public / "notes/a.txt", draft(public) / "data/mine.txt"]
        kept.append(public / f"transcripts/{'0' * 32}.json.gz")
        for file in kept:
            board.write(file, "mine")
        board.write("site/pages/about.md", "# About us")
        board.write("site/pages/.secret", "hidden")
        board("build")
        assert "About us" in (draft(public) / "index.html").read_text()
        assert [file.read_text() for file in kept] == ["mine"] * 4
        assert not list(public.rglob(".secret"))

    def test_a_bad_page_is_named_and_leaves_the_site_as_it_was(self, board, public):
        before = contents_of(public)
        board.write("site/pages/about.md", "关于".encode("gbk"))
        assert "about.md is not UTF-8" in " ".join(board("build", status=2).stderr.split())
        assert contents_of(public) == before


def test_a_release_leaves_no_draft_even_where_two_metrics_read_one_measure(sample, board):
    shutil.copytree(sample.board.path, board.path, dirs_exist_ok=True)
    board("release", "v1")
    assert "v1" in board("release").stdout
    assert len(board.query("SELECT * FROM release")) == 1


def install(path, name, text):
    built = path.parent / "built"
    shutil.rmtree(built, ignore_errors=True)
    (built / "deep").mkdir(parents=True)
    for file in ("index.html", "deep/index.html"):
        (built / file).write_text(text)
    files = dict.fromkeys(files_in(built), "")
    record = ReleaseContents(release=name, inputs=text, files=files)
    (built / "contents.json").write_bytes(record.as_bytes())
    PublicFolder(path).install(name, built)


def test_a_superseded_draft_goes_but_not_what_others_wrote(tmp_path):
    path = tmp_path / "public"
    names = dict.fromkeys(["clean", "annotated", "current"], "")
    with PublicFolder(path).updating_to(SiteContents(releases=names, files={})):
        for name in names:
            install(path, name, "page")
    (path / "annotated/note").write_text("mine")
    shutil.copytree(path / "clean", path / "copy")
    with PublicFolder(path).updating_to(SiteContents(releases={"current": ""}, files={})):
        pass
    assert {file.name for file in path.iterdir()} == {
        "annotated",
        "copy",
        "current",
        "contents.json",
    }
    assert contents_of(path / "annotated") == {"note": b"mine"}
    assert len(contents_of(path / "copy")) == 3


def test_a_file_of_someone_else_is_never_overwritten(tmp_path):
    page = tmp_path / "public/draft/index.html"
    page.parent.mkdir(parents=True)
    page.write_text("mine")
    with pytest.raises(EvalsiteError, match="is in the way"):
        install(tmp_path / "public", "draft", "page")
    plan = SiteContents(releases={"next": ""}, files={"draft/index.html": "another hash"})
    with pytest.raises(EvalsiteError, match="is in the way"):
        PublicFolder(tmp_path / "public").updating_to(plan).__enter__()
    assert page.read_text() == "mine"


def install_until_step(path, last_step):
    steps = itertools.count()

    def die_at_last_step(event, arguments):
        changes_files = event in ("open", "os.rename", "os.remove", "os.rmdir", "os.mkdir")
        if changes_files and next(steps) == last_step:
            os._exit(KILLED)

    sys.addaudithook(die_at_last_step)
    install(path, "draft", "new")


@pytest.mark.parametrize("swaps_at_once", [True, False])
def test_a_kill_at_any_step_leaves_a_whole_release(tmp_path, monkeypatch, swaps_at_once):
    if not swaps_at_once:
        monkeypatch.setattr("evalsite.util.files._exchange", lambda first, second: False)
    path, seen = tmp_path / "public", set()
    for step in range(200):
        install(path, "draft", "old")
        if step == 0:
            (path / "draft/note").write_text("mine")
        process = multiprocessing.get_context("fork").Process(
            target=install_until_step, args=(path, step)
        )
        process.start()
        process.join()
        if not swaps_at_once or sys.platform != "linux":
            PublicFolder(path)  # the next build puts back what was moved aside
        files = contents_of(path / "draft")
        assert files["index.html"] == files["deep/index.html"] and files["note"] == b"mine"
        if process.exitcode != KILLED:
            break
        seen.add(files["index.html"])
    assert process.exitcode == 0
    assert seen == {b"old", b"new"}
