"""Turns that are cut off, refused or empty: no environment acts on them, and each is counted."""

import asyncio
from pathlib import Path

import pytest

from evalsite.benchmarks.builtin.starter_guess import StarterGuess
from evalsite.core.answer import Answer
from tests.support.agents import cards, database, knowledge_graph, puzzles, shop, web
from tests.support.agents import os as shell
from tests.support.api import completion, error
from tests.support.needs import shared


def ending_with(reason, player):
    return lambda call: completion(player(call), reason)


def only_at_first(reason, player, text=None):
    """The first reply is lost. The others are those of a player who has not seen it."""

    def plays(call):
        messages = call.body["messages"]
        if any(not message["content"].strip() for message in messages):
            return error(400, "all messages must have non-empty content")
        lost = [n for n, m in enumerate(messages) if m["content"].endswith(("...", "(no reply)"))]
        if not lost:
            return completion(f"{player(call)}\n..." if text is None else text, reason)
        call.body["messages"] = messages[: lost[0]] + messages[lost[0] + 2 :]
        return player(call)

    return plays


@pytest.fixture
def play(board, api):
    def run(benchmark, players, **entry):
        api.models = {**players, "host": puzzles.literal_host}
        board.configure(
            models={name: api.entry(evaluate=name in players) for name in api.models},
            benchmarks={benchmark: entry},
        )
        board.skip_unless_ready()
        board("run")
        return {result["model"]: result for result in board.scores("-b", benchmark)}

    return run


@pytest.fixture
def official_data(board, monkeypatch):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    monkeypatch.setenv("EVALSITE_DATA", board.env["EVALSITE_DATA"])


def test_a_number_in_an_unfinished_reply_is_no_guess(play, board):
    results = play(
        "starter-guess",
        {
            "cut": ending_with("length", lambda call: "I have 3 guesses. My first guess is"),
            "late": lambda call: completion("6", "length") if "No," in call.prompt else "4",
            "filtered": ending_with("content_filter", lambda call: "4"),
        },
    )
    cut, late, filtered = (results[model] for model in ("cut", "late", "filtered"))
    assert (cut["score"], cut["counts"]["truncated"], cut["metrics"]["token_limit"]) == (0, 7, 100)
    assert (late["score"], late["counts"]["truncated"]) == (pytest.approx(100 / 7), 6)
    assert (filtered["score"], filtered["counts"]["refused"]) == (0, 7)
    counted = [answer["measures"]["cut_off_turns"] for answer in board.answers("-m", "late")]
    assert sorted(counted) == [0, 1, 1, 1, 1, 1, 1]
    assert "7 truncated" in board("scores", "-m", "cut").stdout
    board("build")
    pages = [file.read_text(encoding="utf-8") for file in board.path.glob("site/**/*.html")]
    assert any("<b>7</b> cut off" in page for page in pages)
    assert not any("no failures" in page.lower() for page in pages)


@pytest.mark.parametrize(
    ("benchmark", "winner", "entry"),
    [
        ("starter-shop", shop.solver, {}),
        ("starter-web", lambda: web.solver, {}),
        ("starter-graph", lambda: knowledge_graph.solver(knowledge_graph.starter_tasks()), {}),
        ("agentbench-cards", lambda: cards.plays_cards, {}),
        ("agentbench-db", lambda: database.solver(database.official_tasks()), {}),
        (
            "agentbench-os",
            lambda: lambda call: shell.bash("ls"),
            {"download_scripts": False, "categories": ["group-3"]},
        ),
        ("agentbench-household", lambda: lambda call: "ACTION: look", {}),
        (
            "agentbench-puzzles",
            lambda: puzzles.solver_of(puzzles.official_puzzles()),
            {"judge": "host"},
        ),
    ],
)
def test_no_environment_acts_on_an_unfinished_reply(
    play, board, api, official_data, benchmark, winner, entry
):
    if benchmark == "agentbench-os":
        board.use_prepared_environments()
    first = {}

    def opening_move(call):
        if "move" not in first:
            first["move"] = winner()(call)
        return first["move"]

    players = {
        "cut": ending_with("length", opening_move),
        "filtered": ending_with("content_filter", opening_move),
        "silent": lambda call: "",
    }
    play(benchmark, players, sample=1, **entry)
    cut, filtered, silent = (board.answers("-m", model)[0] for model in players)
    assert [each["status"] for each in (cut, filtered, silent)] == ["truncated", "refused", "empty"]
    assert (cut["label"], cut["measures"]["cut_off_turns"]) == ("token_limit", len(api.calls) / 3)
    for answer in (cut, filtered):
        assert answer["score"] == silent["score"] == 0
        assert said_to(answer) == said_to(silent)


def said_to(answer):
    return [turn["content"] for turn in answer["transcript"] if turn["role"] == "user"]


def test_a_lost_turn_is_counted_in_an_episode_that_is_won_all_the_same(play, board):
    solver = knowledge_graph.solver(knowledge_graph.starter_tasks())
    players = {
        "whole": solver,
        "truncated": only_at_first("length", solver),
        "refused": only_at_first("content_filter", solver),
        "empty": only_at_first("stop", solver, text=" "),
    }
    results = play("starter-graph", players, sample=2)
    turns = results.pop("whole")["metrics"]["turns"]
    for status, result in results.items():
        assert (result["score"], result["counts"][status]) == (100, 2)
        assert (result["metrics"]["completed"], result["metrics"]["turns"]) == (100, turns + 1)


def test_what_was_earned_before_a_cut_off_turn_still_counts(play, board, official_data):
    known = puzzles.official_puzzles()
    solver = puzzles.solver_of(known)

    def tires(call):
        return completion(solver(call), "length" if puzzles.round_of(call) else "stop")

    result = play("agentbench-puzzles", {"tires": tires}, judge="host", sample=1)["tires"]
    (puzzle,) = [each for each in known if each.id == board.answers()[0]["id"]]
    assert result["score"] == pytest.approx(100 / len(puzzle.details["truth_points"]))
    assert (result["counts"]["truncated"], result["metrics"]["token_limit"]) == (1, 100)


@pytest.mark.parametrize(
    ("ending", "last", "status", "label"),
    [
        ("completed", Answer("4"), "ok", "completed"),
        ("invalid_format", Answer("Hm."), "unparsed", "invalid_format"),
        ("invalid_format", Answer("Hm", "length"), "truncated", "token_limit"),
        ("round_limit", Answer(""), "empty", "round_limit"),
        ("context_limit", Answer("", "too_long"), "too_long", "context_limit"),
    ],
)
def test_a_stored_outcome_that_counts_no_lost_turns_is_graded(ending, last, status, label):
    game = StarterGuess("starter-guess", StarterGuess.Entry(), Path(), has_judge=False)
    outcome = {"score": 0, "ending": ending, "measures": {"turns": 2}}
    answer = Answer(last.text, last.finish_reason, outcome)
    grade = asyncio.run(game.grade(game.questions()[0], answer, None))
    assert (grade.status, grade.label) == (status, label)
