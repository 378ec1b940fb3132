"""`run --again` asks afresh for just what it selects, and the earlier rows stay stored."""

import pytest

import evalsite
from tests.support.api import adds, completion, error, number_of, sums


def wrong(call):
    return completion("Answer: 1", "length") if number_of(call) < 2 else "Answer: 1"


@pytest.mark.parametrize(
    ("flags", "asked"),
    [
        (["-b", "sums"], range(10)),
        (["--id", "q3", "--id", "q4"], [3, 4]),
        (["--status", "truncated"], [0, 1]),
        (["-m", "a", "--status", "truncated", "--id", "q1", "--id", "q2"], [1]),
    ],
)
def test_it_replaces_what_it_selects(sums_board, api, flags, asked):
    board = sums_board(a=wrong)
    board("run")
    api.models["a"] = adds
    planned = board("run", "--again", "--dry-run", *flags).stdout
    assert (planned.splitlines()[1].split()[2], board.score()["score"]) == (str(len(asked)), 0)
    board("run", "--again", *flags)
    board("run")
    assert sorted(map(number_of, api.calls[10:])) == list(asked)
    assert board.score()["score"] == 10 * len(asked)
    assert board.query("SELECT mean FROM results") == [(len(asked) / 10,)]
    assert board.query("SELECT count(*) FROM reply") == [(10 + len(asked),)]


def test_other_models_benchmarks_and_releases_stay_as_they_are(board, api):
    api.models = {"a": wrong, "b": wrong}
    board.write_rows("x.jsonl", sums(3))
    board.write_rows("y.jsonl", sums(6)[3:])
    board.configure(
        models={name: api.entry() for name in "ab"},
        benchmarks={name: {"kind": "number", "file": f"{name}.jsonl"} for name in "xy"},
    )
    board("run")
    board("release", "first")
    api.models = {"a": adds, "b": adds}
    board("run", "--again", "-m", "a", "-b", "y")
    right = [(each["model"], each["benchmark"]) for each in board.scores() if each["score"]]
    assert (right, len(api.calls)) == ([("a", "y")], 15)
    assert {each["score"] for each in board.scores("--release", "first")} == {0}


def test_the_same_reply_again_counts_and_a_failed_try_is_resumed(sums_board, api):
    board = sums_board(a=adds, model={"retries": 0})
    board("run")
    board("run", "--again", "-m", "a")
    api.models["a"] = lambda call: error(500) if number_of(call) == 3 else adds(call)
    assert "without --again" in board("run", "--again", "-m", "a", status=1).stdout
    api.models["a"] = adds
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, 31)


def test_every_turn_of_an_episode_is_asked_afresh(board, api):
    api.models["a"] = lambda call: "4"
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": {}})
    board("run")
    first = len(api.calls)
    board("run", "--again", "-b", "starter-guess")
    assert (len(api.calls), board.score()["complete"]) == (2 * first, True)


def test_a_merge_of_an_older_copy_does_not_bring_the_old_replies_back(sums_board, api):
    board = sums_board(a=wrong)
    board("run")
    board.write("old.db", (board.path / "results.db").read_bytes())
    api.models["a"] = adds
    board("run", "--again", "-m", "a")
    board("merge", "old.db")
    assert board.score()["score"] == 100


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--again"], "whole board"),
        (["--id", "q1"], "Add --again"),
        (["--again", "--id", "q11"], "Did you mean 'q1'"),
    ],
)
def test_a_slip_asks_and_discards_nothing(sums_board, api, flags, said):
    board = sums_board(a=adds)
    board("run")
    assert said in board("run", *flags, status=2).stderr
    assert (board.score()["score"], len(api.calls)) == (100, 10)


def test_nothing_is_discarded_while_the_server_is_down(sums_board, api):
    board = sums_board(a=adds)
    board("run")
    api.close()
    board("run", "--again", "-m", "a", status=2)
    assert board.score()["score"] == 100


def test_from_python(sums_board, api):
    board = sums_board(a=adds)
    board("run")
    assert evalsite.run(again=True, ids="q1", directory=board.path).replies.new == 1


@pytest.mark.parametrize("between", [[], ["--limit", 2, "--repeats", 1], ["--limit", 2]])
def test_a_new_model_gets_the_boards_repeats(sums_board, between):
    board = sums_board(3, a=adds, b=adds)
    board("run", "-m", "a", "--repeats", 8)
    board("run", "-m", "a", *between)
    board("run")
    assert [result["repeats"] for result in board.scores()] == [8, 8]


def test_repeats_outlast_a_new_protocol(sums_board):
    sums_board(3, a=adds)("run", "--repeats", 4)
    board = sums_board(4, a=adds)
    board("run")
    assert board.score()["repeats"] == 4
