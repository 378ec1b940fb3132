"""A model that is on the board but cannot be asked is kept up to date from its stored replies."""

# ruff: noqa: F811 (imported fixtures)

import shutil

import pytest

from tests.evaluate.plan.test_sweeps import lab, scores  # noqa: F401
from tests.support.api import adds, error, number_of, sums, two_in_three
from tests.support.boards.facts_board import facts_board, ranks  # noqa: F401
from tests.support.cli import BoardFolder

EXCLUDED = {"exclude": {"q0": "Unclear."}}
CORRECTED = {"corrections": {"q1": {"answer": 7, "reason": "Wrong."}}}
SUMS = {"kind": "number", "file": "sums.jsonl"}
RETIRED = {"evaluate": False, "api_key_env": "UNSET_API_KEY"}


def rounded(board, *arguments):
    results = board.scores(*arguments)
    return {r["model"]: (round(r["score"]), r["rank_best"] is not None) for r in results}


@pytest.mark.parametrize(("amendment", "a", "b"), [(EXCLUDED, 100, 67), (CORRECTED, 90, 50)])
def test_it_is_graded_again_and_keeps_its_rank(sums_board, api, amendment, a, b):
    board = sums_board(a=adds, b=two_in_three, model={"reasoning": "low"})
    board("run")
    # Its entry no longer says how it was asked.
    models = {"a": api.entry(reasoning="low"), "b": RETIRED}
    board.configure(models=models, benchmarks={"sums": SUMS | amendment})
    api.close()
    assert "No reply is missing" in board("run", "--dry-run").stdout
    board("run")
    assert rounded(board) == {"a": (a, True), "b": (b, True)}
    assert board.score("-m", "b")["differs_from_entry"]


def test_a_new_judge_grades_it_and_only_the_judge_is_asked(facts_board, api):
    board = facts_board()
    board("run")
    api.calls.clear()
    api.models["strict"] = lambda call: "Grade: INCORRECT"
    facts_board({"a": RETIRED, "b": RETIRED}, "strict", {"model": "strict"})
    board("run")
    assert [call.model for call in api.calls] == ["strict"] * 6
    assert rounded(board) == {"a": (0, True), "b": (0, True)}


def test_missing_answers_are_named_and_not_asked_for(sums_board, api):
    board = sums_board(a=adds, b=two_in_three)
    board("run")
    board.write_rows("sums.jsonl", sums(12))
    board.configure(models={"a": api.entry(), "b": api.entry(**RETIRED)}, benchmarks={"sums": SUMS})
    assert "b on sums lacks 2 answers and is not asked" in board("run").stderr
    board("run", "--again", "-b", "sums")
    assert len(api.calls_to("b")) == 10
    assert rounded(board) == {"a": (100, True), "b": (60, False)}


def test_failures_that_count_as_wrong_still_do(sums_board, api):
    def fails_once(call):
        return error(400) if number_of(call) == 5 else adds(call)

    sums_board(a=fails_once, model={"count_failures_wrong": True})("run")
    retired = {"count_failures_wrong": True, "evaluate": False}
    board = sums_board(a=adds, model=retired, benchmark=EXCLUDED)
    board("run")
    assert (len(api.calls), rounded(board)) == (10, {"a": (89, True)})


def test_its_episodes_stand_after_an_exclusion(board, api):
    api.models["a"] = lambda call: "4"
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": {}})
    board("run")
    asked, excluded = len(api.calls), {board.answers()[0]["id"]: "Unclear."}
    board.configure(models={"a": RETIRED}, benchmarks={"starter-guess": {"exclude": excluded}})
    board("run")
    assert (len(api.calls), ranks(board), board.score()["counts"]["graded"]) == (asked, {"a": 1}, 6)


@pytest.mark.parametrize("gone", ["checkpoints/step-200", "checkpoints"])
def test_a_deleted_checkpoint_is_graded_again(lab, gone):
    alone = {"runner": "vllm", "model": "alone"}
    shutil.rmtree(lab.path / "checkpoints/step-3k")
    (lab.path / "checkpoints/step-1000").rename(lab.path / "alone")
    lab.list_models(alone=alone)
    lab("run")
    for folder in (gone, "alone"):
        shutil.rmtree(lab.path / folder)
    lab.write_rows("sums.jsonl", sums(10)[:5])
    assert "Starting" not in lab("run").stderr
    assert scores(lab) == {"open": 100, "alone": 100, "run7/step-200": 40}
    assert None not in ranks(lab).values()
    lab("run", "-m", "run7/step-200")


def test_a_deleted_file_of_replies_is_graded_again(sums_board, api):
    board = sums_board(a=adds)
    rows = [{"id": row["id"], "reply": f"Answer: {row['answer']}"} for row in sums(10)]
    file = board.write_rows("replies.jsonl", rows)
    models = {"a": api.entry(), "web": {"runner": "replay", "file": "replies.jsonl"}}
    board.configure(models=models, benchmarks={"sums": SUMS})
    board("run")
    file.unlink()
    board.configure(models=models, benchmarks={"sums": SUMS | CORRECTED})
    assert "replies.jsonl is gone" in board("run").stderr
    assert rounded(board) == {"a": (90, True), "web": (90, True)}
    assert board.score("-m", "web")["origin"] == "submitted"
    models["web"]["file"] = "misspelt.jsonl"
    board.configure(models=models, benchmarks={"sums": SUMS})
    assert "misspelt.jsonl" in board("run", status=2).stderr


@pytest.mark.parametrize("entry", [{}, {"guest": {"organization": "Them"}}], ids=["none", "entry"])
def test_a_submission_is_graded_again_and_stays_public(sums_board, api, tmp_path, entry):
    board, theirs = sums_board(a=adds), BoardFolder(tmp_path / "theirs")
    api.models["guest"] = two_in_three
    theirs.write_rows("sums.jsonl", sums(10))
    theirs.configure(models={"guest": api.entry()}, benchmarks={"sums": SUMS})
    theirs("run")
    theirs("export", "--submission", "-m", "guest", "-o", "guest.jsonl")
    board("run")
    board("import", theirs.path / "guest.jsonl")
    board.configure(models={"a": api.entry(), **entry}, benchmarks={"sums": SUMS | CORRECTED})
    board("run")
    board("release", "first")
    assert rounded(board, "--release", "first") == {"a": (90, True), "guest": (50, True)}
    assert (board.score("-m", "guest")["origin"], len(api.calls)) == ("submitted", 20)
