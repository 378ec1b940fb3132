"""Takedowns that have followed their replies to a second release, in a file without ids."""

import json
import re
import shutil

import pytest

from evalsite.core.hashing import digest
from tests.publishing.test_takedowns import publish, without_record
from tests.support.hosts import Place, lose_database, release

REMOVAL = {"benchmark": "sums", "questions": ["3"], "remove_transcripts": True, "text": "Private."}
IN_V1 = REMOVAL | {"release": "v1"}
WITHDRAWAL = {"release": "v1", "model": "birch", "withdrawn": True, "text": "A smaller model."}
ERRATUM = {"release": "v1", "text": "The key of question 2 was wrong in this release."}
NOTICES, MODELS = [IN_V1, WITHDRAWAL, ERRATUM], ["aster", "birch", "cedar"]


def rows(board, *numbers, texts=None):
    """Each model repeats its reply to a question, whatever row that has."""
    texts = {n: f"Riddle-{n}: {n} + 0?" for n in numbers} | (texts or {})
    board.write_rows("sums.jsonl", [{"question": texts[n], "answer": n} for n in numbers])
    for name in MODELS:
        replies = [f"{name}-says-{n}\nAnswer: {n}" for n in numbers]
        board.write_rows(f"{name}.jsonl", [{"id": n, "reply": r} for n, r in enumerate(replies, 1)])
    return board


def start_again(board, *numbers, texts=None):
    lose_database(board)
    shutil.rmtree(board.path / "site")
    return release(rows(board, *numbers, texts=texts), "fresh")


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """`board` has published v1, and v2 with `NOTICES`. `stale` is from before the notices."""
    place = Place(tmp_path_factory.mktemp("followed"))
    board = release(place.configure(rows(place.board(), 10, 20, 30, 40)), "v1")
    release(place.configure(board, MODELS), "v2")
    place.board("stale", copy_of="board")
    publish(place, board, models=MODELS, notices=NOTICES)
    return place


@pytest.fixture
def place(stage, tmp_path):
    return Place.like(stage, tmp_path / "p")


def advised(said):
    return [json.loads(ids) for ids in re.findall(r"questions = (\[.*?\])", said)]


@pytest.mark.parametrize(
    ("removal", "texts", "has_record", "ids"),
    [
        (IN_V1, {}, True, ["4"]),
        (REMOVAL, {}, True, ["4"]),
        (IN_V1, {30: "What do 30 and nothing make?"}, True, ["1", "4"]),
        (IN_V1, {}, False, ["1", "4"]),
    ],
    ids=["in one release", "in all", "reworded", "unrecorded"],
)
def test_a_removed_reply_stays_down_after_a_move_and_a_lost_database(
    place, removal, texts, has_record, ids
):
    board, notices = place.board(), [removal, WITHDRAWAL, ERRATUM]
    if removal is REMOVAL:
        publish(place, board, models=MODELS, notices=notices)
    if not has_record:
        without_record(place.www)
    start_again(place.configure(board, ["aster"], notices), 5, 10, 20, 30, 40, texts=texts)
    assert advised(board("publish", status=1).stderr) == [ids]
    notices.append(REMOVAL | {"release": "fresh", "model": "aster", "questions": ids})
    publish(place, board, models=["aster"], notices=notices)
    assert not place.holding("aster-says-30") and place.holding("aster-says-40")
    if texts:  # the guess is settled, so a later row is no candidate
        release(rows(board, 5, 10, 20, 30, 40, 50, texts=texts), "later")("publish")
        assert place.holding("aster-says-50") and not place.holding("aster-says-30")


def test_a_removal_that_is_written_after_the_loss_holds_for_the_new_release_too(place):
    board = place.board()
    whole = {"release": "v1", "model": "birch", "remove_transcripts": True, "text": "Licence."}
    notices = [*NOTICES, IN_V1 | {"questions": ["1"], "text": "An address."}, whole]
    start_again(place.configure(board, notices=notices), 40, 30, 20, 10)
    said = board("publish", status=1).stderr
    assert advised(said) == [["2", "4"]] and 'model = "aster"' in said
    assert "this lifts a takedown" in board("publish", "--lift-takedowns").stderr
    assert "Nothing to do" in board("publish").stdout
    assert not [path for path in place.holding("birch-says") if path.startswith("fresh/")]


def test_a_deleted_question_stops_no_board_that_starts_again(place):
    start_again(place.configure(place.board(), ["aster"], NOTICES), 10, 20, 40)("publish")
    assert not place.holding("aster-says-30")


@pytest.mark.parametrize(
    "step",
    [
        {"birch": {"private": True}},
        {"sums": {"private": True}},
        {"sums": {"closed": True}},
        {"sums": {"transcripts": "none"}},
        {"models": ["aster", "cedar"]},
    ],
    ids=["private model", "private set", "closed", "no text", "deleted entry"],
)
def test_a_step_towards_secrecy_lifts_no_notice_that_has_followed(place, step):
    publish(place, place.board(), **{"models": MODELS, "notices": NOTICES} | step)
    files = place.files()
    assert WITHDRAWAL["text"].encode() in files["v2/notices.json"]
    assert bool(place.holding("birch-says-10")) == ("models" in step)
    # No digest of a closed question stays.
    has_digest = digest("riddle-30: 30 + 0?").encode() in files["contents.json"]
    assert has_digest == (step.get("sums") in (None, {"transcripts": "none"}))


def test_nor_does_an_undo_or_a_rename_whose_entry_is_deleted(place):
    board, renamed = place.board(), {"file": "birch.jsonl", "formerly": ["birch"]}
    notices = [IN_V1, WITHDRAWAL | {"model": "beech"}, ERRATUM]
    release(place.configure(board, ["aster", "beech"], notices, beech=renamed), "v3")("publish")
    board("undo", json.loads(board("history", "--format", "json").stdout)[0]["id"])
    publish(place, board, models=["aster", "cedar"], notices=notices)
    for name in ("v1", "v2", "v3"):
        assert WITHDRAWAL["text"].encode() in place.files()[f"{name}/notices.json"]


def test_only_its_publisher_or_a_like_text_replaces_an_erratum(place):
    def replace(board, text, status=0):
        notices = [IN_V1, WITHDRAWAL, ERRATUM | {"text": text}]
        return publish(place, place.board(board), models=MODELS, notices=notices, status=status)

    for other in ("Costs are in euros.", ERRATUM["text"].replace("2", "4")):
        assert ERRATUM["text"] in replace("stale", other, status=1)
    assert f'"Mind row 2." replaces "{ERRATUM["text"]}"' in replace("board", "Mind row 2.")
    assert '"Mind row 2, please." replaces "Mind row 2."' in replace("stale", "Mind row 2, please.")


def test_a_refusal_names_the_questions_that_would_come_back_and_the_way(place):
    board, wide = place.board(), [IN_V1 | {"questions": ["3", "4"]}, WITHDRAWAL, ERRATUM]
    publish(place, place.board("stale"), models=MODELS, notices=wide)
    said = board("publish", status=1).stderr
    assert all(f"without it, {name} shows question 4 again" in said for name in ("v1", "v2"))
    assert "If the file is current" in said and "export --public" not in said
    board("publish", "--lift-takedowns")
    assert place.holding("aster-says-40") and not place.holding("aster-says-30")


def test_a_public_database_from_before_a_notice_is_to_be_exported_again(place):
    board, clone = place.board(), place.board("clone")
    settings = {"models": MODELS, "sums": {"exclude": {"1": "Unclear."}}}
    release(place.configure(board, notices=NOTICES, **settings), "v3")
    for status, notices in ((1, NOTICES), (0, [*NOTICES, WITHDRAWAL | {"model": "aster"}])):
        place.configure(board, notices=notices, **settings)("export", "--public")
        shutil.copy(board.path / "public.db", clone.path / "results.db")
        settings_now = settings | {"notices": [*NOTICES, WITHDRAWAL | {"model": "aster"}]}
        publish(place, board, **settings_now)
        said = publish(place, clone, status=status, **settings_now)
        assert ("run `evalsite export --public` again" in said) == bool(status)
    assert digest("riddle-30: 30 + 0?").encode() in place.files()["contents.json"]


def test_publish_says_what_it_retracts_and_where_readers_land(place):
    board = place.board()

    def retract(*names, options=()):
        retractions = [{"release": name, "retracted": True, "text": "Early."} for name in names]
        place.configure(board, MODELS, [*NOTICES, *retractions], cedar={"private": True})("build")
        return re.sub(r" (on|to) the directory .*", "", board("publish", *options).stdout)

    release(place.configure(board, MODELS, NOTICES, cedar={"private": True}), "v3")("publish")
    assert retract("v1", options=["--dry-run"]) == (
        "Would retract the release v1\nWould publish the release v3\n"
        "Readers would land on the release v3.\n"
    )
    assert retract("v3") == (
        "Retracted the release v3\nPublished the release v2\nReaders land on the release v2.\n"
    )
    # No standing release can vouch for a digest, so the record has a hash of its own.
    file = place.www / "contents.json"
    file.write_text(file.read_text().replace(digest("cedar"), digest("ceder")))
    assert "takedowns_hash" in board("verify", place.www, status=1).stdout
