"""Knowing the price beforehand, and never spending more than was allowed."""

import os
import pty
import re
import subprocess

import pytest

import evalsite
from tests.support.api import adds, completion, sums
from tests.support.cli import COMMAND

# A scripted reply has 11 tokens in and 7 out, and so costs 0.081.
PRICE = {"input": 1000, "output": 10_000}
REPLY_COST = 0.081
SHORT = {"price": PRICE, "sampling": {"max_tokens": 20}}


@pytest.fixture
def judged(board, api):
    """Forty factual questions for two candidates and a judge."""
    api.models |= {"a": adds, "b": adds, "grader": lambda call: "CORRECT"}
    board.write_rows("facts.jsonl", sums(40))

    def set_up(candidate=SHORT, judge=SHORT):
        models = {name: api.entry(**candidate) for name in "ab"}
        board.configure(
            site={"currency": "EUR"},
            models=models | {"grader": api.entry(evaluate=False, **judge)},
            judge={"model": "grader"},
            benchmarks={"facts": {"kind": "factual", "file": "facts.jsonl"}},
        )
        return board

    return set_up


def rows_of(output):
    rows = (re.split(r"\s{2,}", line) for line in output.splitlines())
    return {row[0]: row[1:] for row in rows}


def test_a_dry_run_counts_the_judge_and_needs_no_key_and_stores_nothing(judged, api):
    board = judged(candidate=SHORT | {"api_key_env": "UNSET_API_KEY"}, judge={})
    before = sorted(board.path.iterdir())
    output = board("run", "--dry-run", "--repeats", 2).stdout
    rows = rows_of(output)
    assert (rows["a"][1], rows["a"][3], rows["a"][5]) == ("80", "1,600", "guessed")
    assert (rows["grader (judge)"][1], rows["grader (judge)"][4]) == ("160", "no price")
    assert rows["Total"][0] == "320"
    assert "EUR" in output
    assert "No `price` is set for grader" in output
    assert (api.calls, sorted(board.path.iterdir())) == ([], before)


def test_after_a_trial_the_estimate_is_what_the_rest_then_costs(judged, api):
    api.models["b"] = lambda call: adds(call) + ", I think."
    board = judged()
    board("run", "--limit", 10)
    estimate = evalsite.run(dry_run=True, directory=board.path).estimate
    assert [(d.model, d.requests, d.measured_on) for d in estimate.demands] == [
        *[("a", 30, 10), ("b", 30, 10), ("grader", 60, 20)]
    ]
    assert estimate.cost == pytest.approx(120 * REPLY_COST)
    assert "Spent on the models that have a price: 9.72 EUR." in board("run").stdout
    assert board("run", "--dry-run").stdout == "No reply is missing.\n"


def test_an_episode_counts_for_all_its_turns(board, api):
    api.models["a"] = lambda call: "4"
    board.configure(models={"a": api.entry()}, benchmarks={"starter-guess": {}})
    (guessed,) = evalsite.run(dry_run=True, directory=board.path).estimate.demands
    board("run")
    (measured,) = evalsite.run(dry_run=True, repeats=2, directory=board.path).estimate.demands
    # Seven games of up to three guesses, of which one is won at the first.
    assert (guessed.requests, measured.requests, measured.completion_tokens) == (21, 19, 19 * 7)


def test_the_limit_is_never_passed_and_the_next_run_goes_on(judged, api):
    api.models["b"] = lambda call: adds(call) + ", I think."
    api.delay = 0.01
    board = judged()
    assert "Stopped by --max-cost" in board("run", "--max-cost", 8, status=1).stdout
    # It stops when the longest that a request can be no longer fits, which is 1.5 for the judge.
    assert 6.5 < len(api.calls) * REPLY_COST <= 8
    assert len(api.calls_to("grader")) > 10
    assert {answer["status"] for answer in board.answers()} == {"ok", "pending"}
    board("run", "--max-cost", 100)
    assert len(api.calls) == 160
    board("run", "--max-cost", 0)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 30, "completion_tokens": 20},
        {"prompt_tokens": 0, "completion_tokens": 0},
        None,
    ],
)
def test_replies_at_full_length_stay_within_the_limit_counted_or_not(sums_board, api, usage):
    api.delay = 0.05
    settings = SHORT | {"concurrency": 64}
    board = sums_board(
        100, a=lambda call: completion(adds(call)) | {"usage": usage}, model=settings
    )
    assert ("at most" in board("run", "--max-cost", 5, status=1).stdout) != bool(
        usage and usage["prompt_tokens"]
    )
    assert 3 < len(api.calls) * 0.23 <= 5


def test_tries_that_were_billed_without_a_reply_count_against_the_limit(sums_board, api):
    board = sums_board(40, a=lambda call: completion("Ans", "error"), model=SHORT | {"retries": 6})
    assert "at most 1.7" in board("run", "--max-cost", 2, status=1).stdout
    assert len(api.calls) == 5
    assert "Raise the limit" in board("run", "--max-cost", 0.1, status=1).stdout


def test_a_limit_needs_the_price_of_every_api_model(judged, api):
    board = judged(judge={})
    assert "no price is set for grader" in board("run", "--max-cost", 5, status=2).stderr
    assert "Give 0 or more" in board("run", "--max-cost", "nan", status=2).stderr
    assert api.calls == []
    free = ["--judge", "grader", "--judge-set", "price={ input = 0, output = 0 }"]
    board("run", "--max-cost", 50, *free)


def at_a_terminal(board, typed, *arguments):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=board.path, env=board.env, stdin=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # a terminal's end
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    return process.returncode, shown.decode()


def test_at_a_terminal_a_large_spend_asks_first(sums_board, api):
    board = sums_board(100, a=adds, model=SHORT)
    status, shown = at_a_terminal(board, "\n", "run")
    assert (status, api.calls, "Go on? [y/N]" in shown) == (1, [], True)
    assert re.search(r"About 2\d\.\d\d USD", shown)
    status, shown = at_a_terminal(board, "", "run", "--limit", "3")
    assert (status, "Go on?" in shown) == (0, False)
    assert at_a_terminal(board, "y\n", "run")[0] == 0
    assert len(api.calls) == 100
