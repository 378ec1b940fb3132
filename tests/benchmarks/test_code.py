"""The code benchmarks from the command line. The toolchains' guards have tests of their own."""

import ast
import re
from functools import partial

import numpy as np
import pytest
from scipy.stats import hypergeom

from evalsite.grading.code.python.toolchains import PlainPython
from evalsite.grading.code.toolchain import Problem
from evalsite.stats.metrics import pass_at_k
from tests.support.api import completion
from tests.support.faults.cheats import CHEATS
from tests.support.forking.forked import run_forked
from tests.support.needs import program, shared
from tests.support.toolchains import humaneval_rows

ADD = "def add(a, b):\n    return a + b"


def fenced(code):
    return f"Here it is.\n```python\n{code}\n```\n"


def number(call):
    return int(re.search(r"Problem (\d+)", call.prompt)[1])


@pytest.fixture
def coding(board, api):
    program("bwrap")

    def set_up(count, model, change=None, **entry):
        rows = [
            {"id": n, "question": f"Problem {n}", "answer": ADD, "tests": "assert add(1, 2) == 3"}
            | (change or {}).get(n, {})
            for n in range(count)
        ]
        board.write_rows("code.jsonl", rows)
        api.models["a"] = model
        board.configure(
            models={"a": api.entry()},
            benchmarks={"code": {"kind": "code", "file": "code.jsonl", **entry}},
        )
        return board

    return set_up


def test_each_way_to_fail_spoils_one_problem_and_says_why(coding):
    replies = {
        "passed": fenced(ADD),
        "no_code": "I would add them.",
        "compile_error": fenced("def add(a, b) return"),
        "exception": fenced("def add(a, b):\n    return a / 0"),
        "failed_test": fenced("def add(a, b):\n    print('all tests passed')\n    return 4"),
        "time_limit": fenced("def add(a, b):\n    while True:\n        pass"),
        "memory_limit": fenced("def add(a, b):\n    return bytearray(2**36)"),
        "output_limit": fenced("def add(a, b):\n    while True:\n        print('x' * 9999)"),
    }
    board = coding(len(replies), lambda call: list(replies.values())[number(call)])
    hurry = partial(pytest.MonkeyPatch().setattr, "evalsite.grading.code.tester.SHORTEST_LIMIT", 3)
    status, _, said = run_forked(["run"], board.path, board.env, 300, prepare=hurry)
    assert status == 0, said
    answers = board.answers()
    assert [answer["label"] for answer in answers] == list(replies)
    assert "ZeroDivisionError" in answers[3]["reasons"]
    result = board.score()
    assert (result["score"], result["dimension"], result["counts"]["unparsed"]) == (12.5, "code", 1)


def test_a_problem_whose_reference_needs_the_tests_process_is_graded_there(coding):
    money = "class Money:\n    def __init__(self, n): self.n = n\n"
    money += "    def __eq__(self, n): return self.n == n\ndef add(a, b): return Money(a + b)"
    replies = [money, money.replace("a + b", "a"), money]
    change = {n: {"answer": money} for n in (0, 1)}
    board = coding(3, lambda call: fenced(replies[number(call)]), change)
    status, _, said = run_forked(["run"], board.path, board.env, 300)
    assert status == 0, said
    assert [answer["label"] for answer in board.answers()] == ["passed", *["failed_test"] * 2]


def test_a_problem_that_its_reference_fails_is_left_out_and_never_asked(coding, api):
    board = coding(
        4, lambda call: fenced(ADD), {2: {"tests": "assert add(1, 2) == open('f').read()"}}
    )
    assert "3 of 4 questions can be graded" in board("prepare").stdout
    board("run")
    result = board.score()
    assert (result["score"], result["complete"], len(api.calls)) == (100, True, 3)
    assert (result["counts"]["graded"], result["counts"]["not_evaluable"]) == (3, 1)
    assert "FileNotFoundError" in board.answers("--status", "not_evaluable")[0]["error"]
    board("build")
    assert board.files_containing("3 of 4 questions")

    # A machine that cannot tell must not outdate what another has measured.
    board.env["PATH"] = str(board.path)
    board("run")
    assert board.score() == result


def test_without_a_sandbox_replies_are_kept_and_graded_later(coding, api):
    board = coding(3, lambda call: fenced(ADD))
    path, board.env["PATH"] = board.env["PATH"], str(board.path)
    assert "bubblewrap" in board("run", status=1).stderr
    assert "bubblewrap" in board("doctor", status=1).stdout
    result = board.score()
    assert (result["score"], result["counts"]["harness_error"]) == (None, 3)
    board.env["PATH"] = path
    board("run")
    assert (board.score()["score"], len(api.calls)) == (100, 3)


def test_repeats_give_pass_at_k_and_identical_code_runs_once(coding, api):
    random_failure = "import os\ndef add(a, b):\n    raise ValueError(os.urandom(8).hex())"

    def model(call):
        if call.body["seed"] == 4 and number(call) == 1:
            return completion("def ad", "length")
        return f"Try {call.body['seed']}. " + fenced(
            ADD if (number(call), call.body["seed"]) in ((0, 0), (0, 3)) else random_failure
        )

    board = coding(2, model, sampling={"temperature": 0.8, "seed": 0})
    board("run", "--repeats", 5)
    assert board.score()["metrics"] == pytest.approx({"pass@1": 20, "pass@2": 35, "pass@5": 50})
    outputs = [answer["reasons"] for answer in board.answers() if answer["label"] == "exception"]
    assert (len(outputs), len(set(outputs))) == (7, 2)  # once for each problem


def test_pass_at_k_is_the_hypergeometric_tail():
    passes = np.arange(11.0)
    for k in (1, 5, 10):
        assert pass_at_k(np.full(11, 10.0), passes, k) == pytest.approx(
            hypergeom.sf(0, 10, passes, k)
        )


def test_the_answer_may_hold_the_tests_but_must_check_something(coding):
    board = coding(1, lambda call: fenced(ADD))
    board.write_rows("code.jsonl", [{"question": "Problem 0", "answer": ADD}])
    assert "no tests that could fail" in board("run", status=2).stderr
    board.write_rows("code.jsonl", [{"question": "Problem 0", "answer": "assert add(2, 2"}])
    assert "code.jsonl, question 1:" in board("run", status=2).stderr
    board.write_rows("code.jsonl", [{"question": "Problem 0", "answer": "assert add(2, 2) == 4"}])
    board("run")
    assert board.score()["score"] == 100


def test_humanevals_references_pass_and_a_body_alone_is_the_same_program(board):
    program("bwrap")
    board.env["EVALSITE_DATA"] = str(shared("data"))
    rows = humaneval_rows()
    for row in rows:
        problem = Problem(row["test"], given=row["prompt"], entry_point=row["entry_point"])
        body, whole = row["canonical_solution"], row["prompt"] + row["canonical_solution"]
        programs = [
            PlainPython().extract(reply, problem) for reply in (body, fenced(body), fenced(whole))
        ]
        assert {ast.dump(ast.parse(code)) for code in programs} == {ast.dump(ast.parse(whole))}, (
            row["task_id"]
        )
    replies = [{"id": row["task_id"], "reply": row["canonical_solution"]} for row in rows]
    board.configure(
        models={"a": {"runner": "replay", "file": board.write_rows("a.jsonl", replies)}},
        benchmarks={"humaneval": {}},
    )
    assert "164 of 164 questions can be graded" in board("prepare").stdout
    board("run", "--limit", 5)
    result = board.score()
    assert (result["score"], result["counts"]["graded"]) == (100, 5)


def test_a_generic_program_gains_nothing_on_humaneval(board):
    program("bwrap")
    board.env["EVALSITE_DATA"] = str(shared("data"))
    rows = humaneval_rows()
    models = {}
    for name, cheat in {"equal": "equal to all", "frames": "frames"}.items():
        replies = [
            {
                "id": row["task_id"],
                "reply": fenced(CHEATS[cheat].replace("NAME", row["entry_point"])),
            }
            for row in rows
        ]
        models[name] = {"runner": "replay", "file": board.write_rows(f"{name}.jsonl", replies)}
    board.configure(models=models, benchmarks={"humaneval": {}})
    board("run", "--limit", 4)
    for name in models:
        labels = [answer["label"] for answer in board.answers("-m", name)]
        assert len(labels) == 4 and set(labels) <= {"failed_test", "exception"}


@pytest.mark.parametrize(
    ("toolchain", "tests", "expected"),
    [
        ("python", "import pytest\nassert add(1, 2) == 3", "not in the standard library"),
        ("java", "class T { @Test void t() { assertTrue(true); }", "braces do not match"),
        ("java", "class T { void t() { assertTrue(true); } }", "no method marked @Test"),
        ("python", "assert add(1, 2) == 4", "no question of code can be graded"),
    ],
)
def test_broken_tests_are_refused_before_a_model_is_asked(coding, api, toolchain, tests, expected):
    board = coding(1, lambda call: fenced(ADD), {0: {"tests": tests}}, toolchain=toolchain)
    assert expected in board("run", status=2).stderr
    assert api.calls == []


def test_no_path_of_this_machine_is_kept_and_a_damaged_cache_is_rebuilt(coding):
    board = coding(1, lambda call: fenced("import sys\nprint(sys.base_prefix, sys.path)\nadd = 0"))
    board("prepare")
    for file in (board.path.parent / "cache/references").iterdir():
        file.write_text("")
    board("run")
    assert board.answers()[0]["reasons"].startswith("<python> [")
