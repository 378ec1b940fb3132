"""Notices keep their questions when rows move, and takedowns follow their replies."""

import json
import shutil

import pytest

from tests.support.api import adds, number_of
from tests.support.boards.moving_board import SUMS, MovingBoard
from tests.support.canaries import holding

REMOVAL = {"text": "Personal data.", "benchmark": "sums", "remove_transcripts": True}
OF_THIRD = REMOVAL | {"model": "aster", "questions": ["3"]}
WITHDRAWAL = {"text": "A stale cache.", "release": "one", "model": "aster", "withdrawn": True}


@pytest.fixture
def site(board, api):
    site = MovingBoard(board, api)
    site.release("one")
    return site


def missing(site, numbers=(10, 20, 30, 40, 50)):
    every = {f"{name}-said-{n}." for name in ("aster", "birch") for n in numbers}
    return every - site.built()


def forget_pins(site):
    """As in a database from before there were any."""
    site.board.query("DELETE FROM pin")


@pytest.mark.parametrize(
    ("numbers", "texts", "id"),
    [
        ((5, 10, 20, 30, 40, 50), {}, "4"),
        ((50, 30, 10, 40), {}, "2"),
        ((10, 20, 30, 40, 50), {30: "And what then is 30 + 1000?"}, "3"),
        ((30, 5, 10, 20, 40, 50), {30: "Waht is 30 + 1000?"}, "1"),
        ((10, 20, 30, 40, 50), {30: "Take 30 apples and a thousand pears. How much fruit?"}, "3"),
    ],
    ids=["inserted", "sorted and deleted", "reworded", "moved and mended", "rewritten"],
)
def test_a_removal_keeps_its_question(site, numbers, texts, id):
    site.notices = [OF_THIRD]
    site("build")
    site.rows(*numbers, texts=texts)
    site.release("two")
    assert missing(site, numbers) == {"aster-said-30."}
    assert site.notices_on("one", "questions") == [(["3"],)]
    assert site.notices_on("two", "questions") == [([id],)]
    site("export", "--format", "csv")
    assert {"aster-said-30.", "birch-said-30."} & site.replies_in("exports") == {"birch-said-30."}


def test_ids_may_be_brought_up_to_date_and_given_to_another_question(site):
    site.notices = [OF_THIRD | {"questions": ["3", "4"]}]
    site("build")
    site.rows(5, 10, 20, 30, 40, 50)
    site.notices = [OF_THIRD | {"questions": ["4", "5"]}]
    site.release("two")
    assert missing(site) == {"aster-said-30.", "aster-said-40."}
    site.notices.append(OF_THIRD)
    assert missing(site) == {"aster-said-20.", "aster-said-30.", "aster-said-40."}


@pytest.mark.parametrize("is_written_first", [True, False])
def test_a_removal_that_is_first_seen_with_a_move_takes_what_it_may_mean(site, is_written_first):
    site.notices = [OF_THIRD]
    site.save()
    site.rows(5, 10, 20, 30, 40, 50)
    (site.board if is_written_first else site)("run")
    assert missing(site) == {"aster-said-30.", *([] if is_written_first else ["aster-said-20."])}


def test_a_removal_that_is_reworded_or_put_back_after_a_move_still_holds(board, api):
    site = MovingBoard(board, api)
    site("run")
    site.notices = [OF_THIRD]
    site("build")
    site.notices = []
    site.rows(5, 10, 20, 30, 40, 50)
    site("run")
    for text in (OF_THIRD["text"], "It held an address."):
        site.notices = [OF_THIRD | {"text": text}]
        assert "aster-said-30." in missing(site)


def test_an_id_of_unknown_age_removes_every_candidate_and_stops_an_erratum(site):
    site.rows(5, 10, 20, 30, 40, 50)
    site.release("two")
    forget_pins(site)
    erratum = {"text": "It has two answers.", "benchmark": "sums", "questions": ["3"]}
    site.notices = [OF_THIRD, erratum]
    said = site("build", status=2).stderr
    assert "notice 1: more than one question of sums has had the id 3" in said
    assert "notice 2: the rows of sums have moved" in said and 'Add `release = "NAME"`' in said
    erratum["release"] = "one"
    assert missing(site) == {"aster-said-20.", "aster-said-30."}
    site.notices = [OF_THIRD | {"release": "one"}, erratum | {"text": "New."}]
    del site.notices[1]["release"]
    site("build", status=2)  # it could be the old one, reworded
    site.notices.pop()
    site("build")
    site.notices.append({"text": "New.", "benchmark": "sums", "questions": ["3"]})
    assert missing(site) == {"aster-said-30."}
    assert site.notices_on("one", "questions") == [(["3"],), (["2"],)]
    assert site.notices_on("two", "questions") == [(["4"],), (["3"],)]


def test_a_release_with_two_numberings_names_each_models_own_id(site):
    site.notices = [REMOVAL | {"questions": ["3"]}]
    site("build")
    site.rows(5, 10, 20, 30, 40, 50)
    site("run", "-m", "birch")
    site("release", "two")
    assert missing(site) == {"aster-said-30.", "birch-said-30."}
    assert set(map(str, site.notices_on("two", "model", "questions"))) == {
        "('aster', ['3'])",
        "('birch', ['4'])",
    }


@pytest.mark.parametrize("questions", [["3"], []])
def test_a_removal_in_one_release_follows_its_replies_and_no_others(site, questions):
    site.notices = [OF_THIRD | {"release": "one", "questions": questions}]
    site.sums["corrections"] = {"3": {"answer": "7", "reason": "A slip."}}
    site.benchmarks["again"] = SUMS
    site.models["aster-2"] = site.models.pop("aster") | {"model": "aster", "formerly": ["aster"]}
    site.release("two")
    removed = {f"aster-said-{n}." for n in ([30] if questions else [10, 20, 30, 40, 50])}
    assert missing(site) == removed
    assert sorted(site.notices_on("two", "benchmark", "model", "questions")) == [
        ("again", "aster-2", questions),
        ("sums", "aster-2", questions),
    ]
    site("export", "--format", "csv")
    assert not removed & site.replies_in("exports")

    site.api.models["aster"] = lambda call: f"aster-said-5.\n{adds(call)}"
    site.models["aster-2"]["take"] = 2
    site.release("three")
    assert missing(site, [5]) == {"birch-said-5."}
    assert site.notices_on("three") == []


def test_a_withdrawal_stays_on_its_replies_until_none_is_left(site):
    site.notices = [WITHDRAWAL]
    site.sums["exclude"] = {"1": "Unclear."}
    site.release("two")
    site("run", "-m", "aster", "--again", "--id", "2", "--id", "3", "--id", "4")
    site("release", "three")
    site("run", "-m", "aster", "--again")
    site("release", "four")
    site("build")
    marks = [site.notices_on(name, "model", "withdrawn") for name in ("two", "three", "four")]
    assert marks == [[("aster", True)], [("aster", True)], []]
    pages = [(site.path / f"site/public/{name}/index.html").read_text() for name in ("two", "four")]
    assert ["A stale cache." in page for page in pages] == [True, False]


@pytest.mark.slow
def test_a_withdrawn_file_of_replies_stays_withdrawn_when_one_row_is_mended(board, api):
    site = MovingBoard(board, api)
    site.rows(*range(1, 11))
    site.models = {"aster": {"runner": "replay", "file": "replies.jsonl"}}
    for name, wrong in (("one", 0), ("two", 1), ("three", 5)):
        rows = [{"id": n, "reply": str(n + 1000 * (n > wrong))} for n in range(1, 11)]
        board.write_rows("replies.jsonl", rows)
        site.release(name)
    site.notices = [WITHDRAWAL]
    site("build")
    assert [site.notices_on(name, "withdrawn") for name in ("two", "three")] == [[(True,)], []]


def test_a_notice_names_no_closed_question_and_a_private_model_only_where_it_stands(site):
    site.notices = [WITHDRAWAL, REMOVAL | {"model": "birch", "questions": ["3"]}]
    site.release("two")
    site.models["aster"]["private"] = True
    site.sums["closed"] = True
    site.release("three")
    site("build")
    assert site.notices_on("two", "model", "questions") == [("aster", []), ("birch", [])]
    assert site.notices_on("three", "model", "questions") == [("birch", [])]
    assert not holding(site.path / "site/public/three", "aster")


def test_notices_about_what_has_left_block_no_build_but_a_mistyped_name_does(site):
    site.api.models["cedar"] = adds
    site.models["cedar"] = site.api.entry()
    site("run", "-m", "cedar")
    site("undo", json.loads(site("history", "--format", "json").stdout)[-1]["id"])
    del site.models["cedar"]
    elsewhere = {"text": "Under embargo.", "release": "elsewhere", "retracted": True}
    site.notices = [OF_THIRD | {"model": "cedar"}, elsewhere, OF_THIRD | {"release": "elsewhere"}]
    site("build")
    for wrong in ({"model": "ceder"}, {"questions": ["9"]}, {"release": "onee"}):
        site.notices = [OF_THIRD | wrong]
        assert "notice 1: the site has no" in site("build", status=2).stderr


def test_a_site_from_the_public_database_has_the_same_notices(site):
    site.notices = [OF_THIRD, WITHDRAWAL]
    site("build")
    site.api.models["birch"] = lambda call: f"birch-said-{number_of(call)}.\nAnswer: 0"
    site.models["birch"]["take"] = 2
    site.rows(5, 10, 20, 30, 40, 50)
    site.release("two")
    site("build")
    keys = ("model", "questions", "withdrawn")
    expected = [site.notices_on(name, *keys) for name in ("one", "two")]
    assert expected[1] == [("aster", ["4"], False), ("aster", [], True)]
    site("export", "--public")
    shutil.rmtree(site.path / "site")
    (site.path / "sums.csv").unlink()
    (site.path / "public.db").replace(site.path / "results.db")
    assert {"aster-said-30.", "birch-said-30."} & site.built() == {"birch-said-30."}
    assert [site.notices_on(name, *keys) for name in ("one", "two")] == expected
    site.notices.append(OF_THIRD | {"model": "birch", "release": "one"})
    assert {"birch-said-30.", "birch-said-20."} & site.built() == {"birch-said-20."}
