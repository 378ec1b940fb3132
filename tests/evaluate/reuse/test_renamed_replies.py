"""A renamed model, judge or host is asked for nothing again, and keeps its results."""

# ruff: noqa: F811 (imported fixtures)

import shutil

import pytest

import evalsite
from evalsite.errors import CheckFailed
from tests.benchmarks.agents.test_puzzles import NAME, set_up  # noqa: F401
from tests.evaluate.plan.test_sweeps import lab, scores  # noqa: F401
from tests.released.freeze import NOWHERE, birch
from tests.support.api import adds, sums, two_in_three
from tests.support.boards.facts_board import facts_board, ranks  # noqa: F401
from tests.support.needs import REPOSITORY

SUMS = {"sums": {"kind": "number", "file": "sums.jsonl"}}


def test_a_chain_of_renames_and_a_rename_back_ask_nothing(sums_board, api):
    board = sums_board(a=two_in_three, model={"sampling": {"temperature": 0.7}})
    board("run")
    for id, formerly in [("b", ["a"]), ("c", ["a", "b"]), ("a", ["c", "b"])]:
        entry = api.entry(model="a", formerly=formerly, title=id, sampling={"temperature": 0.7})
        board.configure(models={id: entry}, benchmarks=SUMS)
        assert "No reply is missing" in board("run", "--dry-run").stdout
        assert "0 new, 10 reused" in board("run").stdout
        result = board.score()
        assert (result["model"], result["score"], result["rank_best"]) == (id, 60, 1)
        assert not result["differs_from_entry"]
    assert len(api.calls) == 10
    assert board.query("SELECT count(*) FROM reply") == [(10,)]


def test_an_id_that_is_also_the_name_is_renamed_with_it(sums_board, api):
    board = sums_board(a=adds)
    board("run")
    board.configure(models={"b": api.entry(formerly=["a"])}, benchmarks=SUMS)
    board("run")
    assert (len(api.calls), ranks(board)) == (10, {"b": 1})
    board.write_rows("sums.jsonl", sums(11))
    assert 'add `model = "a"`' in board("run", "--dry-run").stderr


@pytest.mark.parametrize("change", [{"model": "other"}, {"model": "a", "take": 2}], ids=str)
def test_a_rename_does_not_hide_another_model(sums_board, api, change):
    board = sums_board(a=adds)
    board("run")
    api.models = dict.fromkeys(["a", "other"], two_in_three)
    board.configure(models={"b": api.entry(formerly=["a"], **change)}, benchmarks=SUMS)
    board("run")
    assert (len(api.calls), board.score()["score"]) == (20, 60)


def test_replies_under_both_ids_add_up(sums_board, api):
    board = sums_board(a=adds)
    board("run")
    board.write_rows("sums.jsonl", sums(14)[8:])
    board.configure(models={"b": api.entry(model="a")}, benchmarks=SUMS)
    board("run")
    board.write_rows("sums.jsonl", sums(15))
    board.configure(models={"b": api.entry(model="a", formerly=["a"])}, benchmarks=SUMS)
    said = board("run", "-m", "a")
    assert "a is now b" in said.stderr and "1 new, 14 reused" in said.stdout
    assert (len(api.calls), ranks(board)) == (17, {"b": 1})


def test_a_renamed_judge_makes_no_new_protocol(facts_board, api):
    board = facts_board()
    board("run")
    asked, before = len(api.calls), board.scores()
    facts_board(judge_id="referee", judge={"formerly": ["grader"]})
    assert ranks(board) == {"a": 1, "b": 1}
    board("run", "-m", "a", "--judge", "grader")
    assert [r["protocol"] for r in board.scores()] == [r["protocol"] for r in before]
    assert (len(api.calls), ranks(board)) == (asked, {"a": 1, "b": 1})


def test_a_renamed_host_and_player_play_nothing_again(set_up, board, api):
    set_up({"idle": lambda call: "Was it raining?"}, sample=1)
    board("run")
    asked, protocol = len(api.calls), board.scores()[0]["protocol"]
    models = {
        "player": api.entry(model="idle", formerly=["idle"], sampling={"temperature": 0}),
        "master": api.entry(model="host", formerly=["host"], evaluate=False),
    }
    board.configure(models=models, benchmarks={NAME: {"judge": "master", "sample": 1}})
    assert "No reply is missing" in board("run", "--dry-run").stdout
    board("run")
    assert (len(api.calls), board.scores()[0]["protocol"]) == (asked, protocol)


def test_a_renamed_sweep_starts_no_engine(lab):
    lab("run", "-m", "run7/step-200")
    sweep = {"runner": "vllm", "model": "checkpoints/step-*"}
    lab.list_models(None, run8=sweep)
    assert '`formerly = ["run7"]` to [models.run8]' in lab("run", "--dry-run").stderr
    lab.list_models(None, run8=sweep | {"formerly": ["run7"]})
    said = lab("run", "-m", "run7/step-200")
    assert "0 new, 10 reused" in said.stdout and "Starting" not in said.stderr
    assert scores(lab) == {"run8/step-200": 20}


def test_a_rename_without_formerly_is_noticed_before_anything_is_spent(facts_board, api):
    board = facts_board()
    board("run")
    asked = len(api.calls)
    facts_board({"c": {"model": "a"}, "b": {}, "d": {"model": "b"}}, judge_id="referee")
    said = board("run", "--dry-run").stderr
    assert '`formerly = ["a"]` to [models.c]' in said
    assert '`formerly = ["grader"]` to [models.referee]' in said
    assert "[models.d]" not in said  # b is still listed, so they are two models
    with pytest.raises(CheckFailed):
        evalsite.run(confirm=lambda estimate: False, directory=board.path)
    assert len(api.calls) == asked


def test_the_released_board_is_renamed_and_respelt_for_nothing(board, api):
    shutil.copytree(REPOSITORY / "tests/released/format_1/board", board.path, dirs_exist_ok=True)
    api.models = {"aster": None, "birch": birch, "grader": None}
    before = {(r["model"], r["benchmark"]): (r["score"], r["rank_best"]) for r in board.scores()}
    settings = (board.path / "evalsite.toml").read_text().replace(NOWHERE, api.url)
    for old, new in {"aster": "alder", "grader": "referee"}.items():
        entry = f'[models.{new}]\nmodel = "{old}"\nformerly = ["{old}"]\nbody = {{}}'
        settings = settings.replace(f"[models.{old}]", entry)
    settings = settings.replace('[judge]\nmodel = "grader"', '[judge]\nmodel = "referee"')
    settings = settings.replace("evaluate = false", "evaluate = false\nsampling.temperature = 0.0")
    board.write("evalsite.toml", settings)
    board("run")
    assert {call.model for call in api.calls} == {"birch"} and len(api.calls) == 2  # as they failed
    after = {
        (r["model"].replace("alder", "aster"), r["benchmark"]): (r["score"], r["rank_best"])
        for r in board.scores()
    }
    assert after == before


def test_a_submission_is_taken_after_the_judge_was_renamed(facts_board, api):
    board = facts_board({"guest": {"model": "b"}})
    board("run", "--db", "theirs.db")
    board("export", "--submission", "-m", "guest", "--db", "theirs.db", "-o", "guest.jsonl")
    facts_board({"a": {}})("run")
    facts_board({"a": {}}, judge_id="referee", judge={"formerly": ["grader"]})
    board("import", "guest.jsonl")
    assert ranks(board) == {"a": 1, "guest": 1}
