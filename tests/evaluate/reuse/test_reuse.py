"""A reply is paid for once, and never served for anything else."""

import json
import signal

import pytest

from evalsite.core.hashing import digest
from tests.support.api import adds, number_of, sums
from tests.support.processes import wait_for


def test_a_finished_run_asks_nothing_and_needs_no_server_or_key(sums_board, api):
    board = sums_board(a=adds, model={"api_key_env": "A_API_KEY"})
    board.env["A_API_KEY"] = "sk-0123456789"
    assert "10 new, 0 reused, 0 failed" in board("run").stdout
    api.close()
    del board.env["A_API_KEY"]
    assert "0 new, 10 reused, 0 failed" in board("run").stdout
    assert len(api.calls) == 10


def test_another_model_is_not_served_the_first_ones_replies(board, api):
    api.models = {"a": lambda call: "1", "b": lambda call: "2"}
    board.write("q.csv", "question,answer\nWhat is 2 - 1?,1\n")
    entries = {name: api.entry() for name in "ab"}
    board.configure(models=entries, benchmarks={"q": {"kind": "number", "file": "q.csv"}})
    board("run", "-m", "a")
    board("run", "-m", "b")
    assert {row["model"]: row["score"] for row in board.scores()} == {"a": 100, "b": 0}
    assert [call.model for call in api.calls] == ["a", "b"]


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"sampling": {"temperature": 0.7}}},
        {"benchmark": {"sampling": {"temperature": 0.7}}},
        {"benchmark": {"template": "Solve: {question}"}},
        {"model": {"take": 2}},
        {"model": {"model": "other"}},
    ],
    ids=json.dumps,
)
def test_a_change_that_matters_asks_afresh(sums_board, api, change):
    sums_board(a=adds)("run")
    api.models["other"] = lambda call: "Answer: 0"
    board = sums_board(a=api.models["other"], **change)
    board("run")
    assert len(api.calls) == 20
    assert board.score()["score"] == 0


def test_address_price_and_concurrency_do_not_matter(sums_board, api):
    sums_board(a=adds)("run")
    elsewhere = {"base_url": api.url + "/moved", "concurrency": 2, "organization": "Us"}
    board = sums_board(a=adds, model=elsewhere | {"price": {"input": 1, "output": 2}, "take": 1})
    board("run")
    assert len(api.calls) == 10


def test_an_edited_question_is_asked_and_a_corrected_key_only_regraded(sums_board, api):
    board = sums_board(a=adds)
    rows = sums(10)
    rows[0]["answer"] = "5"
    board.write_rows("sums.jsonl", rows)
    board("run")
    assert board.score()["score"] == 90

    board.write_rows("sums.jsonl", sums(10))
    assert "0 new, 10 reused" in board("run").stdout
    assert board.score()["score"] == 100
    assert len(api.calls) == 10

    rows = sums(10)
    rows[3]["question"] = "What is 3 + 2000?"
    board.write_rows("sums.jsonl", rows)
    board("run")
    assert [call.prompt.split("?")[0] for call in api.calls[10:]] == ["What is 3 + 2000"]
    assert board.score()["score"] == 90


def test_two_questions_with_one_text_cost_one_request(sums_board, api):
    board = sums_board(a=adds)
    board.write_rows("sums.jsonl", [sums(1)[0] | {"id": name} for name in "xyz"])
    api.delay = 0.05
    board("run")
    assert len(api.calls) == 1
    assert board.score()["counts"]["graded"] == 3


def test_repeats_are_separate_replies_and_a_plain_run_keeps_them(sums_board, api):
    board = sums_board(a=adds, model={"sampling": {"seed": 5}})
    board("run")
    protocol = board.score()["protocol"]
    api.models["a"] = lambda call: adds(call) if call.body["seed"] == 6 else "Answer: 0"
    assert "30 new, 10 reused" in board("run", "--repeats", 4).stdout
    board("run")
    result = board.score()
    assert (result["protocol"], result["repeats"], result["score"]) == (protocol, 4, 50)
    assert (result["counts"]["questions"], result["counts"]["graded"]) == (10, 40)
    assert len(api.calls) == 40


def test_kill_9_costs_at_most_twice_the_concurrency(sums_board, api):
    board = sums_board(600, a=adds, model={"concurrency": 8})
    api.delay = 0.002
    process = board.start("run")
    api.wait_for_replies(300)
    process.kill()
    process.communicate()
    [(stored,)] = board.query("SELECT count(*) FROM reply")
    assert 300 - 2 * 8 <= stored < 600
    assert board.score()["counts"]["pending"] >= 600 - stored
    board("run")
    assert len(api.calls) <= 600 + 2 * 8
    result = board.score()
    assert (result["score"], result["counts"]["graded"]) == (100, 600)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_loses_no_reply(sums_board, api, sent):
    board = sums_board(400, a=adds, model={"concurrency": 8})
    api.delay = 0.05
    process = board.start("run")
    api.wait_for_replies(30)
    process.send_signal(sent)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert board.query("SELECT count(*) FROM reply") == [(len(api.calls),)]
    assert len(api.calls) < 400
    assert not list(board.path.glob("results.db-*"))
    api.delay = 0
    board("run")
    assert sorted(map(number_of, api.calls)) == list(range(400))


def test_a_second_interrupt_does_not_wait_for_a_stalled_server(sums_board, api):
    board = sums_board(40, a=adds, model={"concurrency": 1})

    def stalls_after_five(call):
        api.delay = 3600 if number_of(call) == 4 else 0
        return adds(call)

    api.models["a"] = stalls_after_five
    process = board.start("run")
    wait_for(lambda: len(api.calls) == 6)
    process.send_signal(signal.SIGINT)
    assert any("Ctrl-C again drops them" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=40)
    assert process.returncode == 130
    assert board.query("SELECT count(*) FROM reply") == [(5,)]


def test_hashes_never_change(sums_board):
    """If this fails, an upgrade would make every user pay for their replies again."""
    assert digest({"b": [1.0, "é"], "a": 0.5, "unset": None}) == digest({"a": 0.5, "b": (1, "é")})
    assert digest({"a": 0.5, "b": [1, "é"]}) == "d7f5db9c1e46b6bb4df8dbbf66562f65"
    board = sums_board(1, a=adds, model={"sampling": {"top_p": 0.9}, "take": 2})
    board("run")
    assert board.query("SELECT model, request FROM reply") == [
        ("22c5a953812e3cd4d0ebc48d39d3160b", "7bd006b938e1441d4883e0e78e56fb04")
    ]
    assert board.query("SELECT hash FROM question") == [("58aca2ae3e7199b442a44b13e1add737",)]


@pytest.mark.slow
def test_two_runs_of_one_model_at_once_pay_once(sums_board, api):
    board = sums_board(100, a=adds, model={"concurrency": 2})
    api.delay = 0.02
    processes = [board.start("run") for _ in range(2)]
    for process in processes:
        process.communicate(timeout=120)
    assert ([process.returncode for process in processes], len(api.calls)) == ([0, 0], 100)
