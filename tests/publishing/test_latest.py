"""latest/ and 404.html at a target: releases that only it has, and a maintainer's own page."""

import json

import pytest

from evalsite.core.hashing import sha256
from tests.support.hosts import Place, lose_database, release, serving, with_sums

OWN = b"<h1>Our own page</h1>"


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """`board` has published v1 and v2, which adds cedar. `stale` is a copy that has only v1."""
    place = Place(tmp_path_factory.mktemp("latest") / "place")
    board = release(place.configure(with_sums(place.board())), "v1")
    place.board("stale", copy_of="board")
    release(place.configure(board, models=("aster", "birch", "cedar")), "v2")("publish")
    return place


def latest(files):
    return {path: content for path, content in files.items() if path.startswith("latest/")}


@pytest.mark.parametrize("kind", ["directory", "git"])
def test_latest_stands_for_a_newer_release_that_only_the_target_has(stage, tmp_path, kind):
    place = Place.like(stage, tmp_path / "place", kind)
    before = latest(place.files())
    assert before["latest/data/board.json"] == place.files()["v2/data/board.json"]
    assert {"latest/models/cedar/index.html", "latest/data/changes.json"} <= before.keys()
    stale = place.configure(place.board("stale"))
    stale("build")
    stale("publish")
    assert latest(place.files()) == before
    stale("verify", place.www)


@pytest.mark.parametrize("kind", ["directory", "git", "command"])
def test_latest_moves_on_with_each_publish(stage, tmp_path, kind):
    place = Place.like(stage, tmp_path / "place", kind)
    board = place.configure(place.board(), ("aster", "birch", "cedar"))
    board("build")
    board("publish")
    place.configure(board, ("aster", "birch", "cedar"), cedar={"private": True})
    release(board, "v3")("publish")
    files = place.files()
    assert files["latest/data/board.json"] == files["v3/data/board.json"]
    assert [path for path, text in latest(files).items() if b"cedar" in path.encode() + text] == []
    assert list(json.loads(files["contents.json"])["renditions"]) == ["v1", "v2", "v3"]
    board("verify", place.www)


@pytest.mark.parametrize("has_database", [True, False])
def test_latest_has_no_data_of_a_closed_set_that_became_private(tmp_path, has_database):
    place = Place(tmp_path / "place")
    board = release(place.configure(with_sums(place.board()), sums={"closed": True}), "v1")
    board("publish")
    assert "latest/data/board.json" in place.files()
    place.configure(board, sums={"closed": True, "private": True})
    if has_database:
        board("build")
    else:
        lose_database(board)
    board("publish")
    files = latest(place.files())
    assert [path for path, text in files.items() if b"sums" in path.encode() + text] == []
    assert "latest/ has no data" in board("verify", place.www).stdout


def test_latest_drops_a_kept_releases_private_model_and_then_the_retracted_release(stage, tmp_path):
    place = Place.like(stage, tmp_path / "place")
    board, models = place.board(), ("aster", "birch", "cedar")
    lose_database(board)
    place.configure(board, models, cedar={"private": True})("publish")
    files = latest(place.files())
    assert b"v2/models/aster/" in files["latest/models/aster/index.html"]
    assert [path for path in files if b"cedar" in path.encode() + files[path]] == []
    board("verify", place.www)

    notice = {"release": "v2", "retracted": True, "text": "Gone."}
    place.configure(board, models, [notice], cedar={"private": True})("publish")
    files = place.files()
    assert files["latest/data/board.json"] == files["v1/data/board.json"]
    assert [path for path, content in latest(files).items() if b"/v2/" in content] == []
    board("verify", place.www)


def test_latest_leaves_out_changes_that_quote_a_private_model(stage, tmp_path):
    place = Place.like(stage, tmp_path / "place")
    board = release(place.configure(place.board()), "v3")
    board("publish")
    assert b"cedar" in place.files()["latest/data/changes.json"]
    place.configure(board, ("aster", "birch", "cedar"), cedar={"private": True})("build")
    board("publish")
    files = place.files()
    assert files["latest/data/board.json"] == files["v3/data/board.json"]
    assert [path for path, text in latest(files).items() if b"cedar" in path.encode() + text] == []
    board("verify", place.www)


def test_verify_makes_latest_and_the_404_page_again(stage, tmp_path):
    place = Place.like(stage, tmp_path / "place")
    record = json.loads((place.www / "contents.json").read_text())
    forged = ("latest/data/overall.csv", "latest/models/aster/index.html", "404.html")
    for path in forged:
        (place.www / path).write_bytes(OWN)
        record["files"][path] = sha256(OWN)
    (place.www / "contents.json").write_text(json.dumps(record, indent=1) + "\n")
    said = place.board()("verify", place.www, status=1)
    assert [path for path in forged if path not in said.stdout + said.stderr] == []


def test_latest_counts_towards_the_limits(stage, tmp_path):
    place = Place.like(stage, tmp_path / "place")
    board, public = place.board(), place.path / "board/site/public"
    limit = sum(map(len, place.files().values())) - 1
    settings = (board.path / "evalsite.toml").read_text()
    limited = f'"max_megabytes" = {limit / 1e6}, "target"'
    board.write("evalsite.toml", settings.replace('"target"', limited))
    assert "v1 leaves out" in board("build").stderr
    assert sum(file.stat().st_size for file in public.rglob("*") if file.is_file()) <= limit


@pytest.mark.parametrize("then", [["build", "publish"], ["publish"], ["publish", "publish"]])
def test_a_404_page_in_the_built_site_takes_the_place_of_ours(stage, tmp_path, then):
    place = Place.like(stage, tmp_path / "place")
    board = place.board()
    page = board.write("site/public/404.html", OWN)
    for command in then:
        board(command)
    assert page.read_bytes() == place.files()["404.html"] == OWN
    assert "404.html" not in json.loads(place.files()["contents.json"])["files"]
    page.unlink()
    board("build")
    assert page.read_bytes() == stage.files()["404.html"]


@pytest.mark.parametrize("kind", ["directory", "git", "command"])
def test_a_404_page_at_the_target_stays(stage, tmp_path, kind):
    place = Place.like(stage, tmp_path / "first")
    (place.www / "404.html").write_bytes(OWN)
    if kind == "command":  # which can only go by the record
        record = json.loads((place.www / "contents.json").read_text())
        del record["files"]["404.html"]
        (place.www / "contents.json").write_text(json.dumps(record))
    with serving(tmp_path / "place/www") as url:
        place = Place.like(place, tmp_path / "place", kind, url if kind == "command" else None)
        board = place.configure(place.board(), models=("aster", "birch", "cedar"))
        board("build")
        for _ in range(2):
            board("publish")
            assert place.files()["404.html"] == OWN
    assert "not checked: 404.html" in " ".join(board("verify", place.www).stdout.split())
