"""Takedowns stay down, and reach every release, whichever copy of a board publishes."""

import json
import shutil
import socket
from unittest.mock import Mock

import pytest

import evalsite
from evalsite.board.visibility import filtering
from evalsite.errors import CheckFailed
from tests.support.hosts import TARGETS, Place, lose_database, release, serving, with_sums

ERRATUM = {"release": "v1", "text": "A key was wrong."}
WITHDRAWAL = {"model": "birch", "withdrawn": True, "text": "Another model answered."}
REMOVAL = {"benchmark": "sums", "questions": ["q1"], "remove_transcripts": True, "text": "Private."}
RETRACTION = {"release": "v1", "retracted": True, "text": "It came too early."}
# The settings, what the refusal says, and a text that leaves the host.
TAKEDOWNS = {
    "closed": ({"sums": {"closed": True}}, "benchmark sums is closed", "Riddle-"),
    "private set": ({"sums": {"private": True}}, "benchmark sums is private", "Riddle-"),
    "no text": ({"sums": {"transcripts": "none"}}, "sums shows no text", "Riddle-"),
    "examples": ({"sums": {"transcripts": "examples"}}, "shows only examples", "birch-says-0"),
    "private": ({"birch": {"private": True}}, "model birch is private", "birch-says"),
    "removal": ({"notices": [REMOVAL]}, "removes transcripts (every release, sums, q1)", "says-1"),
    "withdrawal": ({"notices": [WITHDRAWAL]}, "withdraws results (every release, birch)", None),
    "erratum": ({"notices": [ERRATUM]}, 'an erratum (v1), "A key was wrong."', None),
    "retraction": ({"notices": [RETRACTION]}, "release v1 is retracted", "Riddle-"),
}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """`board` has published v1, and `stale` is a copy of it."""
    place = Place(tmp_path_factory.mktemp("takedowns"))
    release(place.configure(with_sums(place.board())), "v1")("publish")
    place.board("stale", copy_of="board")
    return place


def publish(place, board, *options, status=0, **settings):
    place.configure(board, **settings)("build")
    return board("publish", *options, status=status).stderr


def frozen_files(files, name):
    listed = json.loads(files[f"{name}/manifest.json"])["files"]
    return {path: files[f"{name}/{path}"] for path in ("manifest.json", *listed)}


def versions(place):
    return [each["version"] for each in json.loads(place.files()["versions.json"])]


def without_record(site):
    """As a site that was published before contents.json had takedowns."""
    contents = json.loads((site / "contents.json").read_text())
    contents = {key: contents[key] for key in ("renditions", "files")}
    (site / "contents.json").write_text(json.dumps(contents))


@pytest.mark.parametrize("takedown", TAKEDOWNS)
def test_a_stale_copy_lifts_a_takedown_only_on_purpose(stage, tmp_path, takedown):
    settings, named, text = TAKEDOWNS[takedown]
    place = Place.like(stage, tmp_path / "p", "git" if takedown == "closed" else "directory")
    board, stale = place.board(), place.configure(place.board("stale"))
    original = place.files()
    assert not text or place.holding(text)
    publish(place, board, **settings)
    assert not text or not place.holding(text)
    before = place.files()
    said = stale("publish", *["--dry-run"] * (takedown == "erratum"), status=1).stderr
    assert named in said and "--lift-takedowns" in said
    assert place.files() == before
    assert "this lifts a takedown" in stale("publish", "--lift-takedowns").stderr
    assert all(place.files()[path] == original[path] for path in original if "v1/" in path)
    assert not text or place.holding(text)
    assert "Nothing to do" in stale("publish").stdout


@pytest.mark.parametrize("takedown", ["closed", "examples", "private", "removal"])
def test_a_site_without_the_record_keeps_its_takedowns(stage, tmp_path, takedown):
    settings, _, text = TAKEDOWNS[takedown]
    place = Place.like(stage, tmp_path / "p")
    board, stale = place.board(), place.board("stale")
    publish(place, board, **settings)
    without_record(place.www)
    assert "lacks takedowns" in stale("publish", status=1).stderr
    board("publish")
    assert "lacks takedowns" in stale("publish", status=1).stderr
    assert not place.holding(text)


def test_a_site_from_the_public_database_can_get_its_transcripts_back(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board, clone = place.board(), place.board("clone")
    board("export", "--public")
    shutil.copy(board.path / "public.db", clone.path / "results.db")
    publish(place, clone)
    assert not place.holding("birch-says-0")
    without_record(place.www)
    board("publish")
    assert place.holding("birch-says-0")


@pytest.mark.parametrize("takedown", ["closed", "private", "removal", "withdrawal"])
def test_a_copy_that_shares_no_release_cannot_show_it_in_its_own(stage, tmp_path, takedown):
    settings, named, text = TAKEDOWNS[takedown]
    place = Place.like(stage, tmp_path / "p")
    publish(place, place.board(), **settings)
    stale = place.board("stale")
    lose_database(stale)
    stale("run")
    assert named in publish(place, stale, status=1)
    assert stale.query("SELECT * FROM release") == []
    release(place.configure(stale, **settings), "own")("publish")
    assert {"v1", "own"} <= set(versions(place))
    assert not text or not place.holding(text)

    release(place.configure(stale, sums={"closed": False}), "open")("publish", "--lift-takedowns")
    assert not text or place.holding(text)
    assert not place.holding("Another model answered.")
    assert "Nothing to do" in stale("publish").stdout


def test_the_record_outlasts_a_publisher_who_knows_nothing_of_it(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board, stale, other = place.board(), place.board("stale"), with_sums(place.board("other"))
    place.configure(board, ["aster", "birch", "cedar"])
    release(board, "v2")("publish")
    publish(place, board, models=["aster", "birch", "cedar"], cedar={"private": True})
    release(place.configure(other, ["aster"]), "v3")("publish")
    assert b"cedar" not in place.files()["contents.json"]
    release(place.configure(stale, ["aster", "birch", "cedar"]), "v4")
    assert "model cedar is private" in stale("publish", status=1).stderr
    assert not place.holding("cedar-says")


def test_a_renamed_model_stays_private(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    renamed = {"file": "birch.jsonl", "formerly": ["birch"]}
    publish(place, place.board(), models=["aster", "beech"], beech=renamed | {"private": True})
    said = publish(place, place.board("stale"), models=["aster", "beech"], beech=renamed, status=1)
    assert "model beech is private" in said


def test_rewording_widening_trimming_and_a_launch_lift_nothing(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board, models = place.board(), ["aster", "birch", "cedar"]
    place.configure(board, models, cedar={"private": True})("run")
    narrow = [ERRATUM, REMOVAL | {"model": "aster", "release": "v1"}]
    publish(place, board, models=models, cedar={"private": True}, notices=narrow)
    assert json.loads(place.files()["contents.json"])["takedowns"] == []
    wide = [{"text": "One key was wrong."}, REMOVAL | {"questions": ["q1", "q2"], "text": "Gone."}]
    place.configure(board, models, notices=wide)
    toml = (board.path / "evalsite.toml").read_text()
    board("build")
    limit = sum(file.is_file() for file in (board.path / "site/public").rglob("*")) - 2
    board.write("evalsite.toml", toml.replace("publish = {", f"publish = {{max_files = {limit}, "))
    assert "leaves out" in board("build").stderr
    board("publish")
    publish(place, board, models=models, notices=wide)
    assert place.holding("cedar-says-0") and not place.holding("says-2")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ([ERRATUM, ERRATUM | {"text": "So was another."}], [ERRATUM]),
        ([REMOVAL | {"questions": ["q1", "q2"]}], [REMOVAL]),
        ([WITHDRAWAL], [WITHDRAWAL | {"release": "v1"}]),
        ([REMOVAL], [REMOVAL | {"remove_transcripts": False}]),
    ],
    ids=["one of two errata", "fewer questions", "one release", "only its words"],
)
def test_a_part_of_a_notice_is_not_enough(stage, tmp_path, theirs, ours):
    place = Place.like(stage, tmp_path / "p")
    publish(place, place.board(), notices=theirs)
    stale = place.board("stale")
    assert theirs[-1]["text"] in publish(place, stale, notices=ours, status=1)
    # What counts is the site as it was built.
    place.configure(stale, notices=theirs)
    with pytest.raises(evalsite.EvalsiteError, match="evalsite build"):
        evalsite.publish(directory=stale.path)


def test_python_lifts_takedowns_by_the_same_word(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    publish(place, place.board(), notices=[ERRATUM])
    with pytest.raises(CheckFailed, match="an erratum"):
        evalsite.publish(directory=place.path / "stale")
    assert evalsite.publish(lift_takedowns=True, directory=place.path / "stale").uploaded


@pytest.mark.parametrize("takedown", TAKEDOWNS)
def test_a_takedown_reaches_a_release_whose_database_is_lost(stage, tmp_path, takedown):
    settings, named, text = TAKEDOWNS[takedown]
    place = Place.like(stage, tmp_path / "p", "git" if takedown == "removal" else "directory")
    board, before = place.board(), place.files()
    lose_database(board)
    place.configure(board, **settings)
    if takedown in ("closed", "retraction"):
        board("publish", "--dry-run")
        assert place.files() == before
    board("publish")
    after = place.files()
    assert not text or not place.holding(text)
    for notice in settings.get("notices", []):
        assert notice["text"].encode() in after["v1/notices.json"]
    if takedown == "retraction":
        assert "v1/manifest.json" not in after
    else:
        assert frozen_files(after, "v1") == frozen_files(before, "v1")
    if takedown in ("private set", "private", "removal", "retraction"):
        board("verify", place.www)
    assert bool(place.holding("aster-says-0")) == (text not in ("Riddle-", "birch-says-0"))
    assert "Nothing to do" in board("publish").stdout
    assert named in place.configure(place.board("stale"))("publish", status=1).stderr


def test_a_board_that_has_run_again_closes_the_lost_release_too(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board, before = place.board(), place.files()
    lose_database(board)
    place.configure(board, sums={"closed": True}, birch={"private": True})
    release(board, "v2")("publish")
    assert versions(place) == ["v2", "v1"]
    assert not place.holding("Riddle-") and not place.holding("-says-")
    assert frozen_files(place.files(), "v1") == frozen_files(before, "v1")
    board("verify", place.www)


def test_a_removal_stops_where_the_lost_release_has_its_question_in_another_row(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board = place.board()
    lose_database(board)
    board.write_rows("sums.jsonl", [{"id": "q1", "question": "Riddle-3: 3 + 0?", "answer": 3}])
    said = place.configure(board, notices=[REMOVAL])("publish", status=1).stderr
    assert '`release = "v1"` and `questions = ["q3"]`' in said
    in_v1 = REMOVAL | {"release": "v1", "questions": ["q3"]}
    place.configure(board, notices=[REMOVAL, in_v1])("publish")
    assert not place.holding("Riddle-3") and place.holding("Riddle-2")


def test_a_private_judges_words_leave_a_lost_release_and_stay_away(board, api, tmp_path):
    place = Place(tmp_path)
    api.models = {"aster": lambda call: "Oslo", "grader": lambda call: "Judge-says so.\nGRADE: A"}
    board.write_rows("facts.jsonl", [{"question": "Norway's capital?", "answer": "Oslo"}])

    def configure(board, **grader):
        board.configure(
            site={"languages": ["en"]},
            models={"aster": api.entry(), "grader": api.entry(evaluate=False, **grader)},
            judge={"model": "grader"},
            benchmarks={"facts": {"kind": "factual", "file": "facts.jsonl"}},
            publish=TARGETS["directory"],
        )
        return board

    release(configure(board), "v1")("publish")
    assert place.holding("Judge-says")
    stale = place.board("stale", copy_of="board")
    lose_database(board)
    configure(board, private=True)("publish")
    assert not place.holding("Judge-says") and place.holding("Oslo")
    assert "model grader is private" in stale("publish", status=1).stderr


def test_a_board_that_has_run_again_builds_with_notices_on_the_lost_release(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board, notices = place.board(), [ERRATUM, WITHDRAWAL, REMOVAL | {"release": "v1"}]
    lose_database(board)
    release(place.configure(board, ["cedar"], notices=notices), "v2")("publish")
    assert len(json.loads(place.files()["v1/notices.json"])) == 3
    assert not place.holding("birch-says-1") and place.holding("birch-says-2")
    place.configure(board, ["cedar"], notices=[ERRATUM | {"release": "v11"}])
    assert "Did you mean 'v1'" in board("build", status=2).stderr


def test_a_mistyped_notice_is_refused_without_the_database_too(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board = place.board()
    lose_database(board)
    for notice in (RETRACTION | {"release": "v11"}, WITHDRAWAL | {"model": "brich"}):
        assert (
            "Did you mean" in place.configure(board, notices=[notice])("publish", status=2).stderr
        )


def test_an_amended_release_passes_the_gate(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p")
    board, before = place.board(), place.files()
    lose_database(board)
    key = board.env["OPENAI_API_KEY"] = "f3a9c1d27be84056a1c9e7d3b5f20864"
    place.configure(board, notices=[ERRATUM | {"text": f"We used {key}."}])
    assert "OPENAI_API_KEY" in board("publish", status=1).stderr
    assert place.files() == before


def test_a_command_keeps_what_this_folder_sent_when_the_database_is_lost(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p", "command")
    board = place.board()
    board.write("site/public/CNAME", "example.org")
    place.configure(board)("publish")
    before = place.files()
    lose_database(board)
    release(place.configure(board, ["cedar"]), "v1")
    assert "other numbers under the name v1" in board("publish", status=1).stderr
    assert place.files() == before
    lose_database(board)
    assert "taken to be empty" not in release(board, "v2")("publish").stderr
    assert versions(place) == ["v2", "v1"]
    assert all(place.files()[p] == before[p] for p in before if p.startswith(("v1", "transcripts")))

    lose_database(board)
    place.configure(board, sums={"closed": True})("publish")
    assert not place.holding("Riddle-") and "CNAME" in place.files()
    assert frozen_files(place.files(), "v1") == frozen_files(before, "v1")
    assert "sums is closed" in release(place.configure(board), "v3")("publish", status=1).stderr


def test_a_command_stops_where_only_an_earlier_build_tells_of_lost_releases(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p", "command")
    board = place.configure(place.board(), sums={"closed": True})
    without_record(board.path / "site/public")
    lose_database(board)
    assert "rename that folder to sent" in board("publish", status=1).stderr
    (board.path / "site/.build/former-site").rename(board.path / "site/.build/sent")
    release(board, "v2")("publish")
    assert versions(place) == ["v2", "v1"] and not place.holding("Riddle-")


def test_a_command_stops_where_only_the_list_of_sent_releases_is_left(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p", "command")
    board = place.configure(place.board())
    assert "host is taken to be empty" in board("publish").stderr
    shutil.rmtree(board.path / "site")
    publish(place, board)  # as a fresh clone that has the database
    before = place.files()
    shutil.rmtree(board.path / "site")
    lose_database(board)
    said = release(place.configure(board, ["cedar"]), "v2")("publish", status=1).stderr
    assert "published-releases.json says that the host has v1," in said
    assert place.files() == before
    shutil.copytree(place.www, board.path / "site/.build/sent")
    board("publish")
    assert versions(place) == ["v2", "v1"]
    board.write("published-releases.json", "<<<<<<< HEAD")
    assert "Restore it, or delete it" in board("publish", status=1).stderr


def test_a_command_keeps_what_the_sites_address_shows(stage, tmp_path):
    with serving(tmp_path / "p/www") as url:
        place = Place.like(stage, tmp_path / "p", "command", url)
        shutil.rmtree(place.www)
        publish(place, place.board(), birch={"private": True})  # the first, to an empty host
        assert "birch is private" in publish(place, place.board("stale"), status=1)

        before, older = place.files(), versions(place)
        fresh = release(place.configure(with_sums(place.board("fresh")), ["cedar"]), "v2")
        page = place.www / "v1/index.html"
        page.write_text("A host's own idea of the page")
        assert "v1/index.html: it is not the file" in fresh("publish", status=1).stderr
        page.write_bytes(before["v1/index.html"])
        fresh("publish")
        assert versions(place) == ["v2", *older]
        assert all(place.files()[p] == before[p] for p in before if p.startswith(("v1", "tran")))

        place.board()("publish")
        assert versions(place) == ["v2", *older] and place.holding("cedar-says")
    before = place.files()
    said = place.board()("publish", status=1).stderr
    assert f"cannot read {url}contents.json" in said and "--offline" in said
    place.board()("publish", "--offline")
    assert place.files() == before


def know_no_hosts():
    socket.getaddrinfo = Mock(side_effect=socket.gaierror(socket.EAI_NONAME, "Name not known"))


def test_a_host_that_has_no_name_yet_does_not_stop_the_first_publish(stage, tmp_path):
    place = Place.like(stage, tmp_path / "p", "command", "http://localhost/")
    shutil.rmtree(place.www)
    board = place.configure(place.board())
    board("build")
    board.prepare = know_no_hosts
    assert "is unknown" in board("publish").stderr
    assert versions(place) == ["v1"]


def without_benchmark_notes():
    """Build as an evalsite did whose page inputs had no notes on reported benchmarks."""
    filtering.built_in_fields = lambda board: {}


def test_notes_on_reported_benchmarks_come_from_evalsite_and_not_from_the_site(tmp_path):
    place, summary = Place(tmp_path), "SimpleQA asks short questions"
    board = place.configure(with_sums(place.board()))
    with (board.path / "evalsite.toml").open("a") as file:
        file.write('[reported]\nshow = ["simpleqa"]\n')
    board("run")
    board("release", "v1")
    board.prepare = without_benchmark_notes
    board("build")
    board("publish")
    board.prepare = None
    assert not place.holding(summary)
    assert "v1/reported/index.html" in board("verify", place.www, status=1).stdout

    lose_database(board)
    publish(place, release(place.configure(board), "v2"), notices=[ERRATUM])
    assert "v1/reported/index.html" in place.holding(summary)
    board("verify", place.www)
