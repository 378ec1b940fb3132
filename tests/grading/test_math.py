"""Mathematical expressions: finding them, comparing them, and the processes that do it."""

import asyncio
import json
import os
import resource
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.benchmarks.kinds.math import OwnMath
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.core.grade import HarnessError
from evalsite.grading.math import grade_expression, pool
from tests.support.processes import children, survivors, wait_for

pytestmark = pytest.mark.xdist_group("expressions")

ENDLESS = r"Answer: 9^{9^{9^{9}}} + \sqrt{2}"


@pytest.fixture(scope="module")
def grade():
    with asyncio.Runner() as runner:
        yield lambda reply, key: runner.run(grade_expression(reply, key))
        runner.run(pool.close())


@pytest.fixture
def run():
    """An event loop that has no workers yet."""
    with asyncio.Runner() as runner:
        yield runner.run
        runner.run(pool.close())


def workers(parent):
    def is_worker(pid):
        return b"math/worker" in Path(f"/proc/{pid}/cmdline").read_bytes()

    return set(filter(is_worker, children(parent)))


# A key, answers that equal it, and answers that do not.
ANSWERS = [
    (r"2\sqrt{3}", [r"\sqrt{12}", "2√3", "2*sqrt(3)", r"$2\sqrt3 \approx 3.46$"], ["2", "3.46"]),
    (r"2\sqrt{3}", [r"The side is $2\sqrt{3}$ cm.", r"2\sqrt3 \text{ cm}^2"], [r"-2\sqrt3"]),
    (r"\frac{\pi}{3}", ["π/3", "pi/3", r"\theta = \dfrac{\pi}{3}", r"\frac13\pi"], [r"3\pi"]),
    (r"\frac{1}{3}", ["0.3333", "x = 2/6", "one third", r"\frac13 (or about 0.33)"], ["0.33"]),
    (r"\frac12", ["1/2 or 0.5", "50\\%", r"\sin(\pi/6)", r"x \approx 0.5", "<1/2>"], ["-1/2"]),
    ("2", ["2 apples", "2 m", "２", "2个"], ["2i", "2k", "2t", "2ab", r"2\pi", "2 million"]),
    (
        "120",
        ["5!", r"\binom{10}{3}", "120 ways, since order matters"],
        ["5", r"120\text{ million}"],
    ),
    ("9c+6", ["3(3c+2)", "6 + 9c"], ["15", "9x+6"]),
    ("(r+5)^2", ["r²+10r+25", "r**2 + 10*r + 25"], ["r^2+25"]),
    ("2i", ["(1+i)^2", r"\sqrt{-4}", "2 i"], ["2", "-2i"]),
    (r"\sin 3x", ["sin(3x)"], [r"3\sin x"]),
    ("-375 + 500i", ["500i - 375", r"-375 + 500\mathrm{i}"], ["-375 - 500i", "125"]),
    (r"17,\!280", ["17280", "17,280", "$17{,}280$"], ["280"]),
    (r"156^\circ", ["156", "156°", "156 degrees"], ["165°"]),
    (r"\$2.50", ["$2.50", "2.5 dollars"], ["250"]),
    (r"8\sqrt{3} \text { square inches}", [r"8\sqrt3", "8√3 square inches"], ["8"]),
    (r"1\frac{12}{13}", ["25/13", "1 12/13"], ["12/13"]),
    ("(3,4]", [r"\left(3, 4\right]", r"3 < x \le 4", r"x \in (3,4]"], ["[3,4]", "(3,4)"]),
    (r"(-\infty,-7) \cup (1,2)", ["(1, 2) ∪ (-∞, -7)", "(-inf, -7) U (1, 2)"], ["(1,2)"]),
    ("(9, 3)", ["(x, y) = (9, 3)", "(9.0,3)"], ["(3, 9)"]),
    ("-4, 4", ["4 and -4", "x = 4 or x = -4", "±4", r"\{4, -4\}"], ["4", "-4, 0, 4"]),
    ("0, 1, 2", [r"$\boxed{2}$, $\boxed{1}$ and $\boxed{0}$"], ["1, 2"]),
    (r"45^\circ, 135^\circ", ["135°, 45°"], ["45°"]),
    ("x - 3z = 0", ["x = 3z"], ["x + 3z = 0", "0"]),
    (r"x = \frac{3}{2}", ["1.5", "x=3/2"], ["y = 3/2"]),
    (
        r"\begin{pmatrix} 2/5 \\ -1 \end{pmatrix}",
        ["(0.4, -1)", "\n\\[\n\\begin{bmatrix}\n\\frac25 \\\\\n-1\n\\end{bmatrix}\n\\]"],
        ["(-1, 2/5)"],
    ),
    ("42_7", ["42", "42_{7}"], ["42_8", "30"]),
    ("3:1", ["3 : 1", "6:2"], ["1:3"]),
    (r"\text{ACF}", ["ACF", r"\boxed{\text{ACF}}"], ["CAF"]),
    (r"\text{(E)}", ["E", "(E)"], ["B"]),
    ("even", ["Even.", r"$\text{even}$"], ["odd", "neve"]),
]


@pytest.mark.parametrize(("key", "right", "wrong"), ANSWERS, ids=[row[0] for row in ANSWERS])
def test_equal_answers_are_right_and_others_wrong(grade, key, right, wrong):
    grades = {answer: grade(f"Some work.\nAnswer: {answer}", key) for answer in right + wrong}
    outcomes = {answer: (each.score, each.status) for answer, each in grades.items()}
    assert outcomes == dict.fromkeys(right, (1, "ok")) | dict.fromkeys(wrong, (0, "ok")), grades


@pytest.mark.parametrize(
    ("reply", "key", "extracted", "rule"),
    [
        (r"First \boxed{3}. No: $\boxed{\sqrt{2}}$", "x", r"\sqrt{2}", "boxed"),
        (r"\boxed{\text{Answer: } \sqrt{2}}", "x", r"\sqrt{2}", "label"),
        (r"\boxed{\{1, 2\}}", "1, 2", r"\{1, 2\}", "boxed"),
        ("**答案：** ２π。", "x", r"2\pi", "label"),
        ("ANS\u200bWER: $x^2$", "x", "x^2", "label"),
        ("So the answer is $x+1$. This answer is based on the graph.", "x", "x+1", "phrase"),
        ("### Answer\n$$\n3x\n$$", "x", "3x", "label"),
        ("$x + 1$", "x", "x + 1", "whole_reply"),
        ("Answer: she buys 18 eggs", "18", "18", "label"),
        # What other tools have got wrong.
        ("It costs $18.00.", "18", "18", "last_number"),
        ("The profit is $45,000.", "45000", "45,000", "whole_reply"),
        ("ANSWER: 312", "12", "312", "label"),
        ("8", "-8", "8", "whole_reply"),
        ("Out of 100 that is 35%", "35", "35%", "whole_reply"),
        ("The example ended #### 6. Mine: #### 14", "14", "14", "label"),
    ],
)
def test_what_is_taken_and_by_which_rule(grade, reply, key, extracted, rule):
    result = grade(reply, key)
    assert (result.extracted, result.rule) == (extracted, rule)


@pytest.mark.parametrize("key", ["2", r"\sqrt2"])
@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("Answer: KEY or 3", "several_answers"),
        ("Answer: 3, KEY", "several_answers"),
        (r"Answer: $KEY \text{ or } 3$", "several_answers"),
        ("Answer: KEY. Or maybe 3", "several_answers"),
        ("答案：KEY或3", "several_answers"),
        (r"Answer: \pm KEY", "several_answers"),
        (r"$\boxed{3}$ or $\boxed{KEY}$", "several_answers"),
        (r"$x = \boxed{3}$ or $x = \boxed{KEY}$", "several_answers"),
        (r"\boxed{3}, \boxed{KEY}, \boxed{KEY}", "several_answers"),
        ("Answer: not KEY", "no_answer"),
        ("I had \\boxed{KEY}.\nAnswer: cannot be determined", "no_answer"),
        ("I do not know.", "no_answer"),
        ("Answer: KEY +", "not_an_expression"),
        ("Answer: KEY ) 7", "not_an_expression"),
    ],
)
def test_without_one_answer_nothing_is_guessed(grade, key, reply, why):
    result = grade(reply.replace("KEY", key), key)
    assert (result.score, result.status, result.rule) == (0, "unparsed", why)


WRAPPINGS = st.sampled_from(
    ["Answer: @", "**Answer:** $@$", r"So $\boxed{@}$.", r"答案是 \(@\)。", "Answer:\n\\[\n@\n\\]"]
)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 2), WRAPPINGS)
def test_a_product_equals_its_expansion_and_no_other(grade, a, b, error, wrapping):
    reply = wrapping.replace("@", f"x^2 + {a + b}x + {a * b + error}")
    result = grade(reply, f"(x+{a})(x+{b})")
    assert (result.score, result.status) == (error == 0, "ok")


@given(st.integers(2, 30), st.sampled_from([2, 3, 5, 7]), st.integers(0, 1), WRAPPINGS)
def test_a_root_equals_its_simplest_form_and_no_other(grade, outer, inner, error, wrapping):
    reply = wrapping.replace("@", f"√{outer**2 * inner + error}")
    result = grade(reply, rf"{outer}\sqrt{{{inner}}}")
    assert (result.score, result.status) == (error == 0, "ok")


@given(st.integers(-9999, 9999).map(lambda n: n / 100), st.integers(-15, 15), WRAPPINGS)
def test_decimals_are_right_within_a_thousandth_and_one_percent(grade, key, error, wrapping):
    result = grade(wrapping.replace("@", f"{key + error / 10_000:.4f}"), f"{key:.4f}")
    assert (result.score, result.status) == (
        abs(error) < (min(round(abs(key) * 100), 10) or 10),
        "ok",
    )


PIECES = [*"{}()[]$^_,.=+-/\\ \n12x√%", r"\frac", r"\text{", r"\boxed{", " or ", "\ud800", "答案："]


@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(["777", r"7\pi", "7, 8"]))
def test_noise_gets_a_grade_and_is_never_right(grade, pieces, key):
    assert grade("Answer: " + "".join(pieces), key).score == 0


def test_text_never_reaches_eval(grade, tmp_path):
    mark = tmp_path / "mark"
    code = f"open({str(mark)!r}, 'w')"
    for answer in (code, rf"\text{{{code}}} + x", rf"\begin{{pmatrix}} {code} \end{{pmatrix}}"):
        assert grade(rf"\boxed{{{answer}}}", "x + 1").score == 0
    script = "from evalsite.grading.math.worker import prepare; prepare(); import sympy; "
    script += f"print(sympy.sympify('2.5e1')); sympy.sympify({code!r})"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (float(result.stdout), "text is not evaluated" in result.stderr) == (25, True)
    assert not mark.exists()


def test_workers_start_on_need_are_few_and_end(run):
    before = workers(os.getpid())
    assert run(grade_expression("Answer: 0.3333", r"\frac13")).score == 1
    assert run(grade_expression(r"Answer: $2\pi$", r"2\pi")).score == 1
    assert workers(os.getpid()) == before

    async def many():
        return await asyncio.gather(*(grade_expression(f"{n}x", "x+x") for n in range(12)))

    assert [each.score for each in run(many())] == [n == 2 for n in range(12)]
    started = workers(os.getpid()) - before
    assert 1 <= len(started) <= os.cpu_count()
    for worker in started:
        assert str(2**30) in Path(f"/proc/{worker}/limits").read_text()
    run(pool.close())
    assert not survivors(started)


def test_only_cpu_time_counts_against_the_model(run, monkeypatch):
    monkeypatch.setattr(pool, "CPU_SECONDS", 1)
    before = workers(os.getpid())
    late = run(grade_expression(ENDLESS, r"\pi"))
    assert (late.score, late.status, late.rule) == (0, "unparsed", "out_of_time")
    assert workers(os.getpid()) == before
    assert run(grade_expression("2x", "x+x")).score == 1
    (worker,) = workers(os.getpid()) - before

    async def interfering(first, then):
        os.kill(worker, first)
        grading = asyncio.create_task(grade_expression("3x", "x+x+x"))
        await asyncio.sleep(1.5)
        os.kill(worker, then)
        return await grading

    assert run(interfering(signal.SIGSTOP, signal.SIGCONT)).score == 1
    with pytest.raises(HarnessError, match="status -9"):
        run(interfering(signal.SIGSTOP, signal.SIGKILL))


def math_board(board, api, rows):
    board.write_rows("q.jsonl", [{"question": text, "answer": key} for text, key, _ in rows])
    replies = {text: reply for text, _, reply in rows}
    api.models["a"] = lambda call: replies[call.prompt.partition("\n")[0]]
    entry = {"kind": "math", "file": "q.jsonl"}
    board.configure(models={"a": api.entry()}, benchmarks={"q": entry})


def test_own_questions_are_graded_once_math_verify_can_start(board, api):
    rows = [
        ("Simplify the root of 8.", r"2\sqrt2", r"<think>\boxed{3}</think>$\boxed{\sqrt8}$"),
        ("把三的平方根写出来。", r"\sqrt3", "答案：3"),
        ("Halve 1.", "1/2", "Answer: 0.5"),
    ]
    math_board(board, api, rows)
    broken = board.write("broken/math_verify.py", "raise ImportError('half installed')")
    board.env["PYTHONPATH"] = str(broken.parent)
    failed = board("run", status=1)
    assert "math-verify cannot start (ImportError: half installed)" in failed.stdout + failed.stderr
    assert [each["status"] for each in board.answers()] == ["harness_error"] * 2 + ["ok"]

    del board.env["PYTHONPATH"]
    board("run")
    assert len(api.calls) == 3
    assert sum("答案：" in call.prompt for call in api.calls) == 1
    grades = [(each["score"], each["extracted"]) for each in board.answers()]
    assert grades == [(1, r"\sqrt{8}"), (0, "3"), (1, "0.5")]


def test_an_unreadable_key_that_was_not_screened_is_compared_as_text(grade):
    assert [grade(f"Answer: {answer}", "t(0,4]").score for answer in ("t(0, 4]", "2")] == [1, 0]


def test_an_answer_that_crashes_the_worker_is_graded(run):
    before = workers(os.getpid())
    assert run(grade_expression("2x", "x+x")).score == 1
    (worker,) = workers(os.getpid()) - before

    async def crashing():
        grading = asyncio.create_task(grade_expression(ENDLESS, r"\pi"))
        await asyncio.sleep(0)
        resource.prlimit(worker, resource.RLIMIT_CORE, (0, 0))
        os.kill(worker, signal.SIGSEGV)
        return await grading

    crashed = run(crashing())
    assert (crashed.status, crashed.rule) == ("unparsed", "not_an_expression")
    assert run(grade_expression("3x", "x+x+x")).score == 1


def test_without_unix_timers_a_worker_still_runs_out_of_time():
    script = (
        "import signal, sys; from evalsite.grading.math import algebra, worker; "
        "del signal.setitimer; sys.modules['resource'] = None; sys.platform = 'win32'; "
        "worker.main()"
    )
    requests = [["x+x", "2x", 10], [r"\pi", ENDLESS.removeprefix("Answer: "), 0.05]]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    ended = subprocess.run(
        [sys.executable, "-c", script], input=lines, capture_output=True, text=True
    )
    assert (ended.stdout.split(), ended.returncode) == (['"ready"', '"same"'], 1)


def test_where_the_clock_is_the_limit_one_late_comparison_is_no_grade(run, monkeypatch):
    monkeypatch.setattr(pool, "_TIMED_BY_THE_CLOCK", True)
    before = workers(os.getpid())
    assert run(pool.compare("x+x", "2x")) == "same"
    (worker,) = workers(os.getpid()) - before

    async def paused_past_the_limit():
        os.kill(worker, signal.SIGSTOP)
        comparing = asyncio.create_task(pool.compare("x+x+x", "3x"))
        await asyncio.sleep(0)
        os.kill(worker, signal.SIGPROF)
        os.kill(worker, signal.SIGCONT)
        return await comparing

    assert run(paused_past_the_limit()) == "same"
    monkeypatch.setattr(pool, "CPU_SECONDS", 0.05)
    assert run(pool.compare(r"\pi", ENDLESS.removeprefix("Answer: "))) == "out_of_time"


@pytest.mark.slow
def test_a_busy_worker_ends_when_evalsite_is_killed(board, api):
    math_board(board, api, [("Anything.", r"\pi", ENDLESS)])
    with board.start("run") as process:
        try:
            (worker,) = wait_for(lambda: workers(process.pid))
            wait_for(lambda: os.path.realpath(f"/proc/{worker}/fd/2") == os.devnull)  # it is ready
        finally:
            process.kill()
    wait_for(lambda: not survivors([worker]), pool.CPU_SECONDS / 2)


def test_the_grader_names_math_verify_without_importing_it(tmp_path):
    benchmark = OwnMath("q", OwnEntry(kind="math", file="q.csv"), tmp_path, has_judge=False)
    assert benchmark.grader()["math-verify"] == version("math-verify")
    script = "import sys, evalsite.benchmarks.builtin.semantics_open; print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(
    ("answer", "score"),
    [(r"\frac{1}{220}", 0), ("1/220", 0), ("0", 0), (r"\frac{2}{442}", 1), ("0.0045", 1)],
)
def test_only_a_decimal_may_be_rounded(answer, score):
    assert asyncio.run(grade_expression(f"Answer: ${answer}$", r"\frac{1}{221}")).score == score
