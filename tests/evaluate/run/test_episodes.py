"""The loop and the store with a benchmark of several turns, a tree of categories and a bug."""

from contextlib import suppress
from pathlib import Path

import pytest

import evalsite
from evalsite.benchmarks import registry
from evalsite.benchmarks.base import Benchmark
from evalsite.core.description import Group, Methodology, Scoring
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from tests.support.api import error


class Countdown(Benchmark):
    """The model is told to go on until it has spoken three times."""

    played = 0
    broken_score = None

    def questions(self):
        categories = ["small", "large", "large", "large"]
        return [Question(str(n), f"Game {n}", "won", name) for n, name in enumerate(categories)]

    async def attempt(self, question, chat):
        Countdown.played += 1
        for turn in range(2):
            await chat.ask()
            chat.say(f"Go on {turn}")
        await chat.ask()
        return {"won": question.category == "small"}

    def grader(self):
        return {"version": 1}

    async def grade(self, question, answer, judge):
        if question.id == "3" and self.broken_score:
            return Grade(self.broken_score())
        return Grade(float(answer.outcome["won"]))

    def scoring(self):
        return Scoring(tree=Group(name="all", members=["small", "large"]))

    def methodology(self):
        return Methodology(measures="Patience.", grading="By the game.", formula="A mean.")


@pytest.fixture
def play(board, api, monkeypatch):
    monkeypatch.setitem(registry.BUILT_IN, "countdown", Path(__file__))
    monkeypatch.setattr(registry, "_class_in", lambda module: Countdown)
    monkeypatch.setattr(Countdown, "played", 0)
    api.models["a"] = lambda call: f"Turn {len(call.body['messages']) // 2}"
    return lambda: evalsite.run("a", "countdown", settings=api.entry(), directory=board.path)


def test_a_finished_episode_is_kept_whole_and_an_unfinished_one_restarts(play, board, api):
    plays = api.models["a"]

    def fails_late(call):
        messages = call.body["messages"]
        return (
            error(400) if (messages[0]["content"], len(messages)) == ("Game 2", 5) else plays(call)
        )

    api.models["a"] = fails_late
    assert not play().complete
    api.models["a"] = plays
    report = play()
    assert (Countdown.played, report.replies.new, len(api.calls)) == (5, 1, 13)
    assert report.results[0].score == 50
    (answer,) = board.answers("--id", "2")
    turns = [turn["content"] for turn in answer["transcript"]]
    assert turns == ["Game 2", "Turn 0", "Go on 0", "Turn 1", "Go on 1", "Turn 2"]
    assert answer["completion_tokens"] == 3 * 7


@pytest.mark.parametrize("broken_score", [lambda: float("nan"), lambda: 7, lambda: 1 / 0])
def test_a_graders_bug_is_no_score_and_spares_the_other_questions(play, monkeypatch, broken_score):
    monkeypatch.setattr(Countdown, "broken_score", staticmethod(broken_score))
    (result,) = play().results
    assert (result.counts.harness_error, result.counts.graded, result.complete) == (1, 3, False)
    monkeypatch.setattr(Countdown, "broken_score", None)
    assert play().complete
    assert Countdown.played == 4


@pytest.mark.parametrize(
    ("method", "returned", "expected"),
    [
        ("questions", [Question("1", "Game", "won")] * 2, "`questions` gave the id '1' twice"),
        ("prompt", "Hi", "`prompt` must return a list of messages"),
        ("sampling", {"temperature": 0}, "`sampling` gave no `max_tokens`"),
    ],
)
def test_a_built_in_obeys_the_contract_of_plugins(
    play, api, monkeypatch, method, returned, expected
):
    monkeypatch.setattr(Countdown, method, lambda *given: returned)
    with pytest.raises(evalsite.EvalsiteError, match=expected):
        play()
    assert api.calls == []


def test_a_failure_that_a_built_in_swallows_is_no_score(play, api, monkeypatch):
    async def attempt(self, question, chat):
        with suppress(Exception):
            await chat.ask()
        return {"won": False}

    monkeypatch.setattr(Countdown, "attempt", attempt)
    api.models["a"] = lambda call: error(400)
    (result,) = play().results
    assert (result.counts.model_error, result.counts.graded) == (4, 0)
