"""Corrections, exclusions, editions and files of replies keep their questions when rows move."""

import json
import shutil

import pytest

from evalsite.evaluate.id_tracking.moves import edits
from tests.support.api import adds, number_of
from tests.support.boards.moving_board import MovingBoard
from tests.support.needs import REPOSITORY

FIX = {"answer": "7", "reason": "A slip."}
KEYS = {n: str(n + 1000) for n in (5, 10, 20, 30, 40, 50)}
MOVES = {
    "inserted": (5, 10, 20, 30, 40, 50),
    "deleted": (20, 30, 40, 50),
    "sorted": (50, 40, 10, 20, 30),
}


@pytest.fixture
def site(board, api):
    site = MovingBoard(board, api)
    del site.models["birch"]
    return site


def corrected(site):
    return {n for n, key in site.answers("aster", "reference").items() if key != KEYS[n]}


def excluded(site, numbers):
    return set(numbers) - {
        n for n, each in site.answers("aster", "score").items() if each is not None
    }


@pytest.mark.parametrize("numbers", MOVES.values(), ids=MOVES)
def test_amendments_follow_their_questions_at_no_cost(site, numbers):
    site.sums |= {"corrections": {"3": FIX}, "exclude": {"4": "Unclear."}}
    site("run")
    site.rows(*numbers)
    asked = len(site.api.calls)
    assert f"change 3 to {numbers.index(30) + 1}" in site("run").stderr
    site("run")
    assert (corrected(site), excluded(site, numbers)) == ({30}, {40})
    assert len(site.api.calls) - asked == (5 in numbers)


def test_an_id_that_is_brought_up_to_date_is_free_for_another_question(site):
    site.sums |= {"corrections": {"3": FIX, "4": FIX}}
    site("run")
    site.rows(*MOVES["inserted"])
    site("run")
    site.sums["corrections"]["1"] = FIX
    asked = len(site.api.calls)
    assert "change 3 to 4, 4 to 5" in site("run", status=2).stderr
    assert len(site.api.calls) == asked
    site.sums["corrections"] = {"4": FIX, "5": FIX, "3": FIX}
    assert "moved" not in site("run").stderr
    assert corrected(site) == {20, 30, 40}


def test_a_mended_typo_keeps_its_correction_and_another_question_does_not_get_it(site):
    site.sums["corrections"] = {"3": FIX}
    site.rows(10, 20, 30, 40, texts={30: "Waht is 30 + 1000"})
    site("run")
    site.rows(10, 20, 30, 40)
    site("run")
    assert corrected(site) == {30}
    site.rows(10, 20, 50, 40)
    said = site("run", status=2).stderr
    assert "has gone" in said and "remove 3" in said and "reword its reason" in said
    site.sums["corrections"] = {"3": FIX | {"reason": "Another slip."}}
    site("run")
    assert corrected(site) == {50}


def test_an_exclusion_of_a_repeated_row_never_passes_to_the_row_that_it_repeats(site):
    site.sums["exclude"] = {"3": "It repeats 1."}
    site.rows(10, 20, 10, 40)
    site("run")
    site.rows(5, 10, 20, 10, 40)
    assert "change 3 to 4" in site("run").stderr
    site.rows(5, 10, 20, 40)
    assert "remove 3" in site("run", status=2).stderr


def test_an_amendment_that_was_written_before_a_move_and_never_run_stops(site):
    site("run")
    site.sums["exclude"] = {"3": "Unclear."}
    site.save()
    site.board("scores")
    site.rows(*MOVES["inserted"])
    assert "change 3 to 4" in site.board("run", status=2).stderr
    site.sums["exclude"] = {"4": "Unclear."}
    site("run")
    assert excluded(site, KEYS) == {30}


def test_an_edition_follows_its_questions(site):
    site.board.write("edition.csv", "id\n2\n3\n")
    site.sums["edition"] = "edition.csv"
    site("run")
    site.rows(*MOVES["inserted"])
    site("run")
    assert site.answers("aster", "id") == {20: "3", 30: "4"}
    site.rows(5, 10, 30, 40, 50)
    assert "In edition.csv, remove 2" in site("run", status=2).stderr


def test_the_hardest_questions_are_chosen_and_kept_across_moves(site):
    def write(*numbers):
        rows = "".join(f"What is {n} + 1000?,{n + 1000}\n" for n in numbers)
        site.board.write("sums.csv", "question,answer\n" + rows)

    site.api.models["aster"] = lambda call: "Answer: 0" if number_of(call) == 30 else adds(call)
    write(10, 20, 30)
    site("run")
    write(30, 10, 20)
    site("refresh", "sums", "--hardest", "1", "-o", "next.jsonl")
    write(10, 30, 20)
    site.sums["edition"] = "next.jsonl"
    site("run")
    assert site.answers("aster", "id") == {30: "2"}


def test_a_shard_follows_as_its_board_does(site):
    site.sums["corrections"] = {"3": FIX}
    site("run")
    site.rows(*MOVES["inserted"])
    site("run")
    site.models["birch"] = site.api.entry()
    site("split", "1", "shards", "-m", "birch")
    site("run", "-m", "birch", "--db", "shards/0.db")
    site("merge", "shards/0.db")
    assert site.answers("birch", "reference") == KEYS | {30: "7"}


def test_a_copy_with_a_new_exclusion_is_merged(site):
    site("run")
    shutil.copy(site.path / "results.db", site.path / "copy.db")
    site.sums["exclude"] = {"4": "Unclear."}
    site("run", "--db", "copy.db")
    site("merge", "copy.db", "--dry-run")
    site("merge", "copy.db")
    assert excluded(site, KEYS) == {5, 40}


def test_reading_the_questions_stores_no_pin(site):
    pinned = "SELECT * FROM pin WHERE benchmark = 'sums'"
    site("run")
    site.sums["exclude"] = {"4": "Unclear."}
    site("preview", "sums")
    site("doctor")
    site("run", "--dry-run")
    assert not site.board.query(pinned)
    site("run")
    assert site.board.query(pinned)


def test_reading_the_questions_neither_creates_nor_migrates_a_database(site):
    site.sums |= {"exclude": {"4": "Unclear."}, "sample": 2}
    site.board.write("sums.csv", "question,answer\n" + "".join(f"{n} + 0?,{n}\n" for n in KEYS))
    site("prompts")
    site("refresh", "sums")
    database = site.path / "results.db"
    assert not database.exists()
    old = REPOSITORY / "tests/released/format_1/board/results.db"
    shutil.copy(old, database)
    site("prompts")
    site("preview", "sums")
    assert database.read_bytes() == old.read_bytes()


@pytest.mark.parametrize(
    ("moved", "expected"),
    [
        ({n: n + 1 for n in range(1, 1320)}, "add 1 to the ids 1 to 1319"),
        (
            {7: None} | {n: n - 1 for n in range(8, 1320)},
            "remove 7, then subtract 1 from the ids 8 to 1319",
        ),
        ({1: 3, 3: 5, 5: 7, 7: 9, 9: 1}, "change 1 to 3, 3 to 5, 5 to 7, 7 to 9, 9 to 1"),
        ({n: 1320 - n for n in range(1, 660)}, ", 8 to 1312, and 651 more"),
    ],
)
def test_a_list_of_edits_is_short(moved, expected):
    said = edits({str(n): to and str(to) for n, to in moved.items()}, map(str, range(1, 1320)))
    assert said.endswith(expected) and len(said) < 150


@pytest.mark.parametrize("runner", ["api", "replay"])
def test_a_model_that_is_no_longer_asked_keeps_its_replies_across_moves(site, runner):
    site.models["birch"] = site.api.entry()
    if runner == "replay":
        rows = [{"id": n // 10, "reply": KEYS[n]} for n in (10, 20, 30, 40, 50)]
        site.board.write_rows("replies.jsonl", rows)
        site.models["aster"] = {"runner": "replay", "file": "replies.jsonl"}
    site("run")
    site.models["aster"]["evaluate"] = False
    asked = len(site.api.calls)
    for numbers in (MOVES["sorted"], MOVES["deleted"]):
        site.rows(*numbers)
        assert "lacks" not in site("run").stderr
        assert site.answers("aster", "id") == {n: str(id) for id, n in enumerate(numbers, 1)}
        assert set(site.answers("aster", "score").values()) == {1}
    assert len(site.api.calls) == asked
    site.rows(*MOVES["inserted"])
    assert "lacks 1 answer " in site("run").stderr


class TestFilesOfReplies:
    @pytest.fixture
    def site(self, site):
        site.models = {
            "aster": {"runner": "replay", "file": "replies.jsonl"},
            "birch": site.api.entry() | {"evaluate": False},
        }
        return site

    def reply(self, site, *numbers):
        rows = [{"id": id, "reply": KEYS[n]} for id, n in enumerate(numbers, 1) if n]
        site.board.write_rows("replies.jsonl", rows)

    def assert_each_has_its_own(self, site, numbers):
        found = site.answers("aster", "reply")
        assert {n: text for n, text in found.items() if text} == {n: KEYS[n] for n in numbers}

    @pytest.mark.parametrize("numbers", MOVES.values(), ids=MOVES)
    def test_replies_follow_their_questions(self, site, numbers):
        self.reply(site, 10, 20, 30, 40, 50)
        site("run")
        site.rows(*numbers)
        for _ in range(2):
            site("run", status=int(5 in numbers))
            self.assert_each_has_its_own(site, set(numbers) - {5})
        self.reply(site, *numbers)
        site("run")
        self.assert_each_has_its_own(site, numbers)

    def test_a_row_that_was_never_asked_for_follows_too(self, site):
        site.sums["exclude"] = {"4": "Unclear."}
        self.reply(site, 10, 20, 30, 40, 50)
        site("run")
        site.rows(*MOVES["sorted"])
        del site.sums["exclude"]
        site("run")
        self.assert_each_has_its_own(site, MOVES["sorted"])

    def test_rows_that_keep_their_prompts_follow_by_them(self, site):
        rows = [json.loads(line) for line in site("prompts").stdout.splitlines()]
        assert not (site.path / "results.db").exists()
        filled = [row | {"reply": KEYS[10 * int(row["id"])]} for row in rows]
        site.board.write_rows("replies.jsonl", filled)
        site.rows(*MOVES["sorted"])
        site("run")
        self.assert_each_has_its_own(site, MOVES["sorted"])

    def test_a_file_that_was_never_run_follows_where_its_rows_tell_its_age(self, site):
        site("run", "-m", "birch")
        site("prompts")
        site.rows(*MOVES["inserted"])
        self.reply(site, 10, 20, 30, 40, 50)
        site("run", status=1)
        self.assert_each_has_its_own(site, (10, 20, 30, 40, 50))

    def test_a_file_that_was_never_run_stops_where_they_do_not(self, site):
        site("run", "-m", "birch")
        site("prompts")
        self.reply(site, 10, 20, 30, 40, 50)
        site.rows(*MOVES["sorted"])
        for _ in range(2):
            assert "change 1 to 3, 2 to 4, 3 to 5, 4 to 2, 5 to 1" in site("run", status=2).stderr
        self.reply(site, *MOVES["sorted"])
        site("run")
        self.assert_each_has_its_own(site, MOVES["sorted"])

    def test_rows_that_are_added_after_a_move_stop_the_run(self, site):
        self.reply(site, 10, 20)
        site("run", status=1)
        site.rows(*MOVES["inserted"])
        self.reply(site, 10, 20, 30)
        assert "change 1 to 2, 2 to 3" in site("run", status=2).stderr
        self.reply(site, None, 10, 20, 30)
        site("run", status=1)
        self.assert_each_has_its_own(site, (10, 20, 30))

    def add(self, site, *rows, on_top=False):
        path = site.path / "replies.jsonl"
        parts = [path.read_text(), "".join(json.dumps(row) + "\n" for row in rows)]
        path.write_text("".join(parts[::-1] if on_top else parts))

    @pytest.mark.parametrize("move", ["inserted", "deleted"])
    def test_a_file_that_is_older_than_another_models_run_follows(self, site, move):
        self.reply(site, 10, 20, 30, 40, 50)
        site("run", "-m", "birch")
        site.rows(*MOVES[move])
        site("run", "-m", "aster", status=int(move == "inserted"))
        self.assert_each_has_its_own(site, set(MOVES[move]) - {5})

    @pytest.mark.parametrize("move", ["inserted", "sorted"])
    def test_such_a_file_stops_if_it_may_have_todays_ids(self, site, move):
        self.reply(site, 10, 20, 30, 40, 50)
        site("run", "-m", "birch")
        site.rows(*MOVES[move])
        if move == "inserted":
            self.add(site, {"id": 6, "reply": KEYS[5]})
        assert "If they are from before" in site("run", "-m", "aster", status=2).stderr
        self.reply(site, *MOVES[move])
        site("run", "-m", "aster")
        self.assert_each_has_its_own(site, MOVES[move])

    @pytest.mark.parametrize("on_top", [False, True])
    def test_a_new_questions_reply_is_added_under_todays_id(self, site, on_top):
        self.reply(site, 20, 30, 40)
        site.rows(20, 30, 40)
        site("run")
        site.rows(10, 20, 30, 40)
        if not on_top:
            assert "leave the other rows as they are" in site("run", status=1).stderr
        self.add(site, {"id": 1, "reply": KEYS[10]}, on_top=on_top)
        for _ in range(2):
            site("run")
            self.assert_each_has_its_own(site, (10, 20, 30, 40))
        site.rows(*KEYS)
        self.add(site, {"id": 1, "reply": KEYS[5]}, {"id": 6, "reply": KEYS[50]}, on_top=on_top)
        site("run")
        self.assert_each_has_its_own(site, KEYS)

    @pytest.mark.parametrize("keeps_prompt", [False, True])
    def test_a_row_is_added_to_those_that_have_their_prompts(self, site, keeps_prompt):
        rows = [json.loads(line) for line in site("prompts").stdout.splitlines()]
        filled = [row | {"reply": KEYS[10 * int(row["id"])]} for row in rows]
        site.board.write_rows("replies.jsonl", filled)
        site("run")
        site.rows(*MOVES["inserted"])
        row = json.loads(site("prompts").stdout.splitlines()[0]) | {"reply": KEYS[5]}
        self.add(site, row if keeps_prompt else row | {"prompt": None})
        site("run")
        self.assert_each_has_its_own(site, KEYS)

    def test_a_second_reply_to_a_question_that_has_one_is_refused_after_a_move(self, site):
        self.reply(site, 10, 20, 30, 40, 50)
        site("run")
        site.rows(*MOVES["inserted"])
        self.add(site, {"id": 2, "reply": KEYS[5]})
        assert "a second, different reply" in site("run", status=2).stderr

    def test_a_row_that_was_always_there_twice_answers_no_new_question(self, site):
        self.reply(site, 10, 20, 30, 40, 50)
        self.add(site, {"id": 1, "reply": KEYS[10]})
        site("run")
        site.rows(*MOVES["inserted"])
        for _ in range(2):
            site("run", status=1)
            self.assert_each_has_its_own(site, (10, 20, 30, 40, 50))
