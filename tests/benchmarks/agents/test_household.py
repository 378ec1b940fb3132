"""AgentBench's household, with ALFWorld's real engine."""

import os
import signal
import sys
from collections import Counter
from contextlib import closing

import pytest

from evalsite.benchmarks.agents.household.engine import PYTHON_VARIABLE
from evalsite.benchmarks.builtin.agentbench_household import Household, bleu, nearest, read_command
from tests.support.agents.household import Planner, episode_of
from tests.support.api import error
from tests.support.needs import shared
from tests.support.processes import children, survivors, wait_for

NAME = "agentbench-household"
ADMISSIBLE = ["go to shelf 1", "go to shelf 3", "inventory", "look", "put mug 1 in/on shelf 3"]


@pytest.fixture
def python():
    return os.environ.get(PYTHON_VARIABLE) or pytest.skip(f"needs {PYTHON_VARIABLE}")


@pytest.fixture
def house(board, api):
    def set_up(models, **entry):
        api.models = models
        board.env["EVALSITE_DATA"] = str(shared("data"))
        board.configure(models={name: api.entry() for name in models}, benchmarks={NAME: entry})
        return board

    return set_up


def household(monkeypatch, tmp_path, split="test"):
    monkeypatch.setenv("EVALSITE_DATA", str(shared("data")))
    return Household(NAME, Household.Entry(split=split), tmp_path, has_judge=False)


def turn_of(call):
    return len(episode_of(call)) // 2 + 1


@pytest.mark.parametrize(
    ("split", "sizes"), [("test", [9, 9, 8, 8, 8, 8]), ("dev", [4, 4, 3, 3, 3, 3])]
)
def test_every_listed_game_is_pinned_and_has_a_goal(monkeypatch, tmp_path, split, sizes):
    benchmark = household(monkeypatch, tmp_path, split)
    questions = benchmark.questions()
    assert list(Counter(question.category for question in questions).values()) == sizes
    assert len(benchmark.downloads()) == len({question.id for question in questions}) + 2
    for question in questions:
        target = question.id.split("-")[1]
        assert target.lower() in question.text and f"{target}Type" in question.reference
        assert question.reference.count("(") == question.reference.count(")")
        assert "succeeded" not in str(benchmark.prompt(question))


def test_the_planner_wins_and_idling_does_not(python, house, api, monkeypatch, tmp_path):
    files = [file.find() for file in household(monkeypatch, tmp_path).downloads()[2:]]
    with closing(Planner(python, files)) as planner:
        models = {"planner": planner, "idle": lambda call: "ACTION: look"}
        board = house(models, sample=2, categories=["place", "examine"])
        board("run")
    results = {result["model"]: result for result in board.scores("-b", NAME)}
    assert (results["planner"]["score"], results["planner"]["metrics"]["completed"]) == (100, 100)
    assert results["planner"]["metrics"]["substitutions"] == 0
    assert (results["idle"]["score"], results["idle"]["metrics"]["invalid_action"]) == (0, 100)
    assert results["idle"]["metrics"]["turns"] == 4
    for call in api.calls:
        messages = call.body["messages"]
        assert [m["role"] for m in messages] == ["user", "assistant"] * (len(messages) // 2) + [
            "user"
        ]
        assert ["AVAILABLE ACTIONS:" in m["content"] for m in messages].index(True) == len(
            messages
        ) - 1
        assert "Welcome" not in str(messages) and "arrive at loc" not in str(messages)
    for answer in board.answers("-m", "planner"):
        assert answer["transcript"][-1]["content"].startswith(
            ("You put", "You turn on", "You pick")
        )


def test_each_ending_with_near_and_hostile_commands(python, house):
    hostile = ["#intro#", "{o.name}", '"]\n[0,"end",""]', "\ud800\0x", "x" * 200_000, "{command}"]

    def sloppy(call):
        if turn_of(call) == 1:
            return "**Action:** please look"
        if turn_of(call) == 2:
            return error(400, code="context_length_exceeded")
        raise AssertionError("the episode went on")

    models = {
        "hostile": lambda call: f"ACTION: {hostile[turn_of(call) % len(hostile)]}",
        "chatty": lambda call: "I would rather not.",
        "sloppy": sloppy,
    }
    board = house(models, sample=1, categories=["examine"])
    board("run")
    answers = {answer["model"]: answer for answer in board.answers()}
    assert {model: (answer["score"], answer["label"]) for model, answer in answers.items()} == {
        "hostile": (0, "round_limit"),
        "chatty": (0, "invalid_format"),
        "sloppy": (0, "context_limit"),
    }
    seen = [turn["content"] for turn in answers["hostile"]["transcript"] if turn["role"] == "user"]
    assert sum(text.startswith("Nothing happens.") for text in seen) == 35
    assert 'taken as "look".\nYou are in the middle' in "".join(
        turn["content"] for turn in answers["sloppy"]["transcript"]
    )
    assert answers["sloppy"]["reasons"] == 'Turn 1: "please look" was taken as "look".'


def test_a_dead_worker_is_no_score_and_no_worker_outlives_the_run(python, house, api, tmp_path):
    def kills(call):
        for worker in children(run.pid):
            os.kill(worker, signal.SIGKILL)
        return "ACTION: look"

    board = house({"player": kills}, sample=1, categories=["examine"])
    board.env["TMPDIR"] = str(tmp_path)
    run = board.start("run")
    run.communicate(timeout=300)
    (answer,) = board.answers()
    assert (answer["status"], answer["score"]) == ("harness_error", None)

    workers = []

    def kills_the_run(call):
        workers.extend(children(run.pid))
        run.kill()
        return "ACTION: inventory"

    api.models["player"] = kills_the_run
    run = board.start("run")
    run.communicate(timeout=300)
    assert len(workers) == 1
    wait_for(lambda: not survivors(workers), seconds=20)
    assert not list(tmp_path.glob("evalsite-household-*"))


@pytest.mark.parametrize("is_python", [True, False])
def test_a_missing_engine_is_named_before_a_model_is_asked(house, api, tmp_path, is_python):
    board = house({"player": lambda call: "ACTION: look"}, sample=1)
    named = tmp_path / "python"
    if is_python:
        named.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
        named.chmod(0o755)
    board.env[PYTHON_VARIABLE] = str(named)
    remedy = "pip install 'alfworld" if is_python else "names no Python"
    assert remedy in " ".join(board("run", status=1).stderr.split())
    assert not api.calls


@pytest.mark.parametrize(
    ("reply", "command"),
    [
        ("THOUGHT: my next action: search.\n ACTION: Go To Shelf 3\nACTION: look", "go to shelf 3"),
        ("**ACTION**: `go to\u200b  shelf 3`.", "go to shelf 3"),
        ('action: "look"\r\n', "look"),
        ("ACTION: put mug 1 in shelf 3", "put mug 1 in/on shelf 3"),
        ("ACTION: go to the moon", "go to shelf 1"),
        ("ACTION: dance", "dance"),
        ("ACTION:\nlook", None),
        ("THOUGHT: the best action: look", None),
    ],
)
def test_a_reply_becomes_the_nearest_command(reply, command):
    said = read_command(reply)
    assert (said and nearest(said, ADMISSIBLE)) == command


@pytest.mark.parametrize(
    ("reference", "candidate", "by_nltk"),
    [
        ("go to shelf 1", "go to shelf 1", 1.0),
        ("go to shelf 1", "go", 0.049787),
        ("go to shelf 1", "to shelf", 0.081444),
        ("look", "please look", 0.067544),
        ("put mug 1 in/on shelf 3", "put the mug 1 in the shelf 3", 0.10651),
        ("look", "dance", 0),
    ],
)
def test_bleu_is_nltks(reference, candidate, by_nltk):
    assert bleu(reference, candidate) == pytest.approx(by_nltk, abs=1e-6)
