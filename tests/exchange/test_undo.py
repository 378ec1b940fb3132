"""`history` and `undo`."""

import json
import random
import shutil

import pytest

from tests.support.api import adds, completion, error, sums
from tests.support.data.peer_logs import LOGS
from tests.support.history import copy_database, history, ids, right_below, standing
from tests.support.needs import REPOSITORY

LOG = LOGS / "inspect/sums-good.eval"
A, B = ("a", "sums"), ("b", "sums")
NUMBERS = {"kind": "number", "file": "sums.jsonl"}
VIEWS = ("runs", "questions", "answers", "results")


def views(board):
    return [sorted(board.query(f"SELECT * FROM {view}"), key=repr) for view in VIEWS]


def asked(board, api, *arguments):
    """The model of each request that a run sends."""
    api.calls.clear()
    board("run", *arguments)
    return [call.model for call in api.calls]


def test_each_command_that_changes_a_result_is_one_entry(sums_board, api):
    board = sums_board(4, a=adds, b=adds)
    assert "no results" in board("history", status=2).stderr
    board("run", "--limit", 2)
    board("run")
    board("run")
    board.write("paper.csv", "model,score\nx,1\n")
    for _ in range(2):
        board("import", LOG, LOGS / "inspect/sums-weak.json.gz")
    board("import", "paper.csv", "-b", "sums", "--source", "a paper")
    board.configure(models={"c": api.entry(formerly=["a"])}, benchmarks={"sums": NUMBERS})
    trial, run, logs, table = entries = history(board)
    assert [(each["kind"], each["undone"]) for each in entries] == [
        *[("run", False)] * 2,
        *[("import", False)] * 2,
    ]
    assert (run["models"], run["benchmarks"], run["time"] > trial["time"]) == (
        ["c", "b"],
        ["sums"],
        True,
    )
    assert [run["counts"][each] for each in ("results", "replies", "grades")] == [2, 4, 4]
    assert (logs["counts"]["results"], table["counts"]["reported_tables"]) == (2, 1)
    assert [line.split()[0] for line in board("history").stdout.splitlines()[1:]] == ids(board)
    assert f"Did you mean '{run['id']}'" in board("undo", run["id"][:-1], status=2).stderr
    assert "is not undone" in board("undo", "--restore", run["id"]).stdout


def test_an_hour_of_garbage_costs_only_its_own_run(sums_board, api):
    board = sums_board(6, a=adds)
    board("run")
    board("release", "v1")
    before = board.scores(), board.answers()
    board.write_rows("more.jsonl", sums(10)[6:])
    more = NUMBERS | {"file": "more.jsonl"}
    board.configure(models={"a": api.entry()}, benchmarks={"sums": NUMBERS, "more": more})
    api.models["a"] = right_below(0)
    board("run")
    board("run")
    board("release", "v2")
    garbage, frozen = board.scores(), board.scores("--release", "v2")
    _, bad = history(board)
    assert bad["benchmarks"] == ["more"]

    said = board("undo", bad["id"]).stdout
    assert said.splitlines()[2].split() == ["a", "more", "0.0", "no", "result"]
    assert (board.scores(), board.answers()) == before
    for view in VIEWS:
        assert board.query(f"SELECT DISTINCT benchmark FROM {view}") == [("sums",)]
    assert board.scores("--release", "v2") == frozen
    assert "already undone" in board("undo", bad["id"]).stdout
    assert "more" in board("undo", "--restore", bad["id"]).stdout
    assert board.scores() == garbage

    board("undo", bad["id"])
    api.models["a"] = adds
    assert asked(board, api) == ["a"] * 4
    assert standing(board) == {A: 100, ("a", "more"): 100}
    assert board.query("SELECT count(*) FROM reply") == [(14,)]


def test_a_release_keeps_its_transcripts(sums_board, api):
    board = sums_board(3, a=lambda call: "Marker. " + adds(call), b=adds)
    board("run", "-m", "a")
    board("run", "-m", "b")
    board("release", "v1")
    board("build")
    transcripts = [f for f in board.files_containing("Marker.") if "public" in f.parts]
    board("undo", ids(board)[0])
    board("build")
    assert transcripts
    assert set(transcripts) <= set(board.files_containing("Marker."))
    boards = board.built("data/board.json")
    assert sorted(sorted(json.loads(f.read_text())["models"]) for f in boards) == [
        ["a", "b"],
        ["b"],
    ]


def test_runs_that_ask_afresh_are_undone_and_restored_in_any_order(sums_board, api):
    board = sums_board(4, a=right_below(1))
    board("run")
    for count in (2, 3):
        api.models["a"] = right_below(count)
        board("run", "--again", "-m", "a")
    commands, undone, draw = ids(board), set(), random.Random(1)
    for id in [commands[1], commands[2], commands[0], *draw.choices(commands, k=6)]:
        board("undo", *["--restore"] * (id in undone), id)
        undone ^= {id}
        scores = [25 * (n + 1) for n, each in enumerate(commands) if each not in undone]
        assert board.query("SELECT 100 * mean FROM results") == [(each,) for each in scores[-1:]]
        assert list(standing(board).values()) == scores[-1:]


def test_asking_afresh_after_undoing_that_replaces_the_answers_once_more(sums_board, api):
    board = sums_board(4, a=right_below(1))
    board("run")
    before = views(board)
    api.models["a"] = right_below(2)
    board("run", "--again", "-m", "a")
    board("undo", ids(board)[1])
    assert (views(board), asked(board, api)) == (before, [])
    api.models["a"] = adds
    assert len(asked(board, api, "--again", "-m", "a")) == 4
    assert standing(board) == {A: 100}


@pytest.mark.parametrize(
    "change",
    [
        {"benchmark": {"corrections": {"q0": {"answer": "7", "reason": "A slip."}}}},
        {"model": {"sampling": {"max_tokens": 4000}}},
    ],
)
def test_what_a_later_run_reused_goes_with_the_run_that_paid(sums_board, api, change):
    board = sums_board(4, a=adds)
    board("run")
    sums_board(4, a=adds, **change)
    assert asked(board, api) == []
    reused = standing(board)
    board("undo", ids(board)[1])
    assert (standing(board), asked(board, api), standing(board)) == ({A: 100}, [], reused)
    board("undo", ids(board)[0])
    assert standing(board) == {A: None}
    assert asked(board, api) == ["a"] * 4


def test_a_judges_replies_go_too_with_the_grades_of_other_runs_that_reused_them(board, api):
    api.models = {"a": lambda call: "Oslo", "b": lambda call: "Oslo", "judge": lambda call: "B"}
    board.write_rows("q.jsonl", [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(3)])
    board.configure(
        models={"a": api.entry(), "b": api.entry(), "judge": api.entry(evaluate=False)},
        judge={"model": "judge"},
        benchmarks={"q": {"kind": "factual", "file": "q.jsonl"}},
    )
    board("run", "-m", "a")
    assert asked(board, api, "-m", "b") == ["b"] * 3
    board("undo", ids(board)[0])
    assert standing(board) == {("b", "q"): None}
    api.models["judge"] = lambda call: "A"
    assert asked(board, api, "-m", "b") == ["judge"] * 3
    assert standing(board) == {("b", "q"): 100}


def test_failures_and_a_changed_served_name_go_with_their_run(sums_board, api):
    def unsteady(call):
        return error(400) if "3 +" in call.prompt else completion(adds(call), model="other")

    board = sums_board(2, a=adds)
    board("run")
    before = board.scores(), views(board)
    sums_board(4, a=unsteady)
    board("run", status=1)
    board("undo", ids(board)[1])
    assert (board.scores(), views(board)) == before
    sums_board(4, a=adds)
    assert (len(asked(board, api)), board.score()["unranked_reason"]) == (2, None)


def test_an_episode_goes_with_the_run_that_paid_for_any_turn(board, api):
    api.models["a"] = lambda call: "Guess: 1"
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": {}})
    paid = len(asked(board, api, "--limit", 1))
    assert asked(board, api, "--limit", 2) == []  # this model plays each game alike
    board("undo", ids(board)[0])
    assert board.score()["counts"]["pending"] == 2
    assert len(asked(board, api, "--limit", 2)) == paid


def test_a_log_under_the_wrong_model_is_taken_back_and_imported_again(board):
    board("import", LOG, "-m", "wrong")
    (((_, task), score),) = standing(board).items()
    board("undo", ids(board)[0])
    assert board.scores() == []
    assert "also on the board" not in board("import", LOG, "-m", "right").stderr
    assert standing(board) == {("right", task): score}
    assert "Imported" in board("import", LOG, "-m", "wrong").stdout
    assert "Unchanged" in board("import", LOG, "-m", "wrong").stdout
    first, _, again = ids(board)
    both = {("right", task): score, ("wrong", task): score}
    assert standing(board) == both
    board("undo", "--restore", first)
    board("undo", again)
    assert standing(board) == both


def test_an_undone_table_gives_way_to_the_one_that_it_replaced(board):
    for score in (10, 20):
        board.write("paper.csv", f"model,score\nx,{score}\n")
        board("import", "paper.csv", "-b", "sums", "--source", "a paper")
    assert board("undo", ids(board)[1]).stdout.splitlines()[2].split()[2:] == ["20.0", "10.0"]
    board("undo", ids(board)[0])
    assert board.scores() == []


def test_one_logs_figure_leaves_a_table_that_later_imports_added_to(board):
    def imported(model, score):
        config = {"model": "hf-causal", "model_args": f"pretrained={model}", "num_fewshot": 0}
        log = {"results": {"t": {"acc": score}}, "versions": {"t": 0}, "config": config}
        board("import", board.write(f"{model}.json", json.dumps(log)))

    def figures():
        return [(result["model"], result["score"]) for result in board.scores()]

    imported("x", 0.25)
    imported("y", 0.5)
    assert [entry["models"] for entry in history(board)] == [["x"], ["y"]]
    board("undo", ids(board)[0])
    assert figures() == [("y", 50)]
    imported("z", 0.125)
    board("undo", "--restore", ids(board)[0])
    assert figures() == [("y", 50), ("x", 25), ("z", 12.5)]


def test_an_undo_survives_an_older_copy_and_reaches_shards(sums_board, api):
    board = sums_board(4, a=right_below(0), b=adds)
    board("run", "-m", "b")
    board("run")
    copy_database(board, "old.db")
    board("undo", ids(board)[1])
    before = history(board)
    assert "nothing new" in board("merge", "--check", "old.db").stdout
    assert (history(board), standing(board)) == (before, {B: 100})
    api.models["a"] = adds
    board("split", 2, "s")
    for index in range(2):
        assert asked(board, api, "--shard", f"{index}/2", "--db", f"s/{index}.db") == ["a"] * 2
    board("merge", "--check", "s/1.db", "s/0.db")
    assert standing(board) == {A: 100, B: 100}


def test_a_merge_is_undone_whole_or_in_part_and_can_be_made_again(sums_board):
    board = sums_board(4, a=adds, b=right_below(2))
    board("run", "-m", "a")
    for index in range(2):
        board("run", "-m", "b", "--shard", f"{index}/2", "--db", f"{index}.db")
    before = views(board)
    board("merge", "0.db", "1.db")
    run, merge = history(board)
    parts = [each["id"] for each in merge["merged"]]
    assert (merge["kind"], merge["models"], merge["counts"]["replies"]) == ("merge", ["b"], 4)
    assert parts == ids(board, "--db", "0.db") + ids(board, "--db", "1.db")
    board("undo", parts[0])
    assert standing(board) == {A: 100, B: None}
    board("undo", "--restore", parts[0])
    copy_database(board, "old.db")
    board("undo", merge["id"])
    assert "Restore that first" in board("undo", "--restore", parts[0], status=2).stderr
    board("merge", "--check", "old.db")
    assert (views(board), ids(board)) == (before, [run["id"], merge["id"]])
    board("merge", "--check", "0.db", "1.db")
    assert (standing(board), len(ids(board))) == ({A: 100, B: 50}, 3)


def test_shards_reuse_a_renamed_models_replies_and_undoing_their_merge_costs_nothing(
    sums_board, api
):
    board = sums_board(4, a=adds)
    board("run")
    renamed = api.entry(model="a", formerly=["a"])
    board.configure(models={"b": renamed}, benchmarks={"sums": NUMBERS})
    board("split", 1, "s")
    assert asked(board, api, "--db", "s/0.db") == []
    board("merge", "--check", "s/0.db")
    board("undo", ids(board)[1])
    assert (asked(board, api), standing(board)) == ([], {B: 100})


def test_a_board_of_format_1_has_a_history_that_its_copies_share(board):
    shutil.copytree(REPOSITORY / "tests/released/format_1/board", board.path, dirs_exist_ok=True)
    copy_database(board, "old.db")
    entries, before = history(board), board.scores()
    assert [(entry["kind"], entry["models"]) for entry in entries] == [
        ("run", ["aster"]),
        ("run", ["birch", "parrot"]),
        ("import", ["good"]),
        ("import", []),
    ]
    ((replies, grades),) = board.query(
        "SELECT (SELECT count(*) FROM reply WHERE run NOT NULL), count(*) FROM grade"
    )
    assert sum(entry["counts"]["replies"] for entry in entries) == replies
    assert sum(entry["counts"]["grades"] for entry in entries) == grades
    for entry in entries:
        board("undo", entry["id"])
    assert "nothing new" in board("merge", "--check", "old.db").stdout
    assert board.query("SELECT count(*) FROM answers") == [(0,)]
    for entry in entries:
        board("undo", "--restore", entry["id"])
    assert board.scores() == before
