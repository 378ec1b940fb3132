"""Keys of the kind `math`: their many forms, the tiny ones, and those that cannot be graded."""

import asyncio
import gzip
import json

import pytest

from evalsite.core.question import Question
from evalsite.grading.math import faulty_keys, grade_expression, pool
from tests.support.needs import REPOSITORY, shared

pytestmark = pytest.mark.xdist_group("expressions")


@pytest.fixture(scope="module")
def run():
    with asyncio.Runner() as runner:
        yield runner.run
        runner.run(pool.close())


# A key, answers that equal it, and answers that do not.
ANSWERS = [
    (
        r"\frac{1}{2^{80}}",
        [r"2^{-80}", r"\frac{2}{2^{81}}", "8.27e-25", r"8.27\times10^{-25}"],
        [r"\frac{1}{2^{81}}", "0", "0.0", "2^{-79}"],
    ),
    (
        r"\frac{\pi}{10^{20}}",
        [r"\pi \cdot 10^{-20}"],
        [r"\frac{e}{10^{20}}", r"\frac{3}{10^{20}}", "0"],
    ),
    (
        r"1+\frac{\sqrt2}{3^{700}}",
        [r"\frac{\sqrt8}{2\cdot 3^{700}}+1"],
        ["1", r"1+\frac{\sqrt3}{3^{700}}"],
    ),
    (r"\frac{x}{2^{80}}", ["2^{-80}x"], [r"\frac{x}{2^{81}}", "0"]),
    (r"(10^{-20}, 1)", ["(1e-20, 1)"], ["(0, 1)", "(2e-20, 1)"]),
    (r"y = 6.6\times10^{-34} x", ["y = 6.6e-34 x"], ["y = 0", r"y = 1.6\times10^{-34} x"]),
    (
        r"\begin{pmatrix} 10^{-20} & 1 \\ 0 & 1/3 \end{pmatrix}",
        [r"\begin{bmatrix} 1e-20 & 1 \\ 0 & 0.3333 \end{bmatrix}"],
        [r"\begin{pmatrix} 0 & 1 \\ 0 & 1/3 \end{pmatrix}"],
    ),
    ("2", ["4/2", "2.0004"], [r"\frac{4001}{2000}", r"2+2^{-60}"]),
    (
        "0",
        ["0.0", r"\sin\pi", r"\cos\frac{2\pi}{7}+\cos\frac{4\pi}{7}+\cos\frac{6\pi}{7}+\frac12"],
        ["1/5000", "2^{-80}"],
    ),
    (r"\frac{1}{4097}", ["0.000244"], ["1/4096", "it comes to 1/4096 in the end"]),
    (r"\sqrt2", ["1.4142"], ["1.41", r"\frac{665857}{470832}"]),
    (r"\sqrt{3+2\sqrt2}", [r"1+\sqrt2"], [r"\sqrt2"]),
    (
        r"12,\! 345,\! 600",
        [
            "12345600",
            "12,345,600",
            r"12\,345\,600",
            "12{,}345{,}600",
            r"12,\! 345,\! 600",
            "12 345 600",
        ],
        ["12, 345, 600", "600"],
    ),
    (r"1\,234\,567", ["1234567"], ["1234"]),
    (r"\frac{12}{5,\!525}", ["12/5525"], ["12/5"]),
    (r"1,\!000\pi", [r"1000\pi"], ["0"]),
    (r"(1,\,234)", ["(1, 234)"], ["1234"]),
    ("1{,}5", ["1.5"], ["15"]),
    (
        r"\text{5:15 p.m.}",
        [
            r"\text{5:15 p.m.}",
            "5:15 PM",
            r"5:15\text{ pm}",
            "17:15",
            "5:15",
            r"5\!:\!15 \text{ p.m.}",
            "下午5点15分",
        ],
        ["6", "5:15 a.m.", "1:3", "5", "5:15 or 6:15"],
    ),
    (r"9\text{ a.m.}", ["9", "9:00 AM", "09:00"], ["9 p.m.", "21:00"]),
    (
        r"\text{July 12}",
        [
            r"\text{July 12}",
            "July 12th",
            "12 July",
            r"\text{July } 12",
            "Friday, Jul. 12",
            "7月12日",
            r"12^{\text{th}} \text{ of July}",
        ],
        ["12", "June 12", "July 21", "July 12 or July 13", "not July 12"],
    ),
    ("2024-07-12", ["July 12, 2024"], ["2005"]),
    (r"\text{Plane 3}", ["plane 3"], ["3", "Plane 4"]),
    (r"\text{no solution}", ["No solution."], ["0"]),
    (
        r"5\text{ cm}",
        ["5", "5 cm", r"0.05\text{ m}", "50 mm", "5 centimeters"],
        ["5 m", r"5\text{ km}", "5 inches"],
    ),
    (r"2\sqrt3\text{ m}", [r"200\sqrt3 \text{ cm}"], [r"2\sqrt3\text{ cm}"]),
    (
        r"20 \mathrm{~m} / \mathrm{s}",
        ["20", "72 km/h", "20 m/s", r"20\,\mathrm{m\,s^{-1}}"],
        ["20 km/h"],
    ),
    (
        r"6.626 \times 10^{-34}\,\mathrm{J}\cdot\mathrm{s}",
        [
            "6.626e-34",
            "6.63 x 10^-34 J s",
            "6.626×10⁻³⁴ J·s",
            r"6.626 \cdot 10^{-34} \text{ J s}",
            r"6.626 \times 10^{-34} \, \text{J} \cdot \text{s}",
        ],
        ["0", "6.626e-33", "6.7e-34"],
    ),
    ("1.6e-19 C", [r"1.6\times 10^{-19}", "1.6E-19 C"], ["0"]),
    (
        "4.5e33",
        [r"4.5 \times 10^{33}", r"45\times10^{32}", r"4.5 \times 10^{33} \text{ erg/s}"],
        ["4.5"],
    ),
    (
        "9.8",
        [
            "9.8 m/s^2",
            r"9.8\,\mathrm{m/s^{2}}",
            "9.8 N",
            r"9.8\ \Omega",
            r"9.8\,\mu\text{m}",
            r"9.8^\circ C",
            "9.8 °C",
            r"9.8^{\circ}\mathrm{C}",
        ],
        ["9.8 x"],
    ),
    (r"3\text{ kJ}", ["3000 J"], ["3 J"]),
    (r"2\text{ hours}", ["120 minutes", "2 h"], ["2 minutes"]),
    (r"1\text{ m}^2", [r"10000\text{ cm}^2", "1 square meter"], [r"100\text{ cm}^2"]),
    (r"\sin 32^\circ", [r"\cos 58^\circ", r"\cos(58°)"], [r"\cos 32^\circ"]),
    (r"\frac{M}{m}", ["M/m"], ["m/M", "1"]),
    ("x^2+C", ["c+x^2"], ["x^2"]),
    ("x + pqrs", ["srqp + x"], ["x"]),
    ("MR=SRMC", ["SRMC = MR"], ["MR=0"]),
    (r"\frac13 E_1+\frac23 E_{2}", [r"\frac{E_1+2E_2}{3}"], ["E_1"]),
    (r"\frac \pi4 + 2", [r"2+\pi/4"], ["2"]),
    ("-1./3", ["-1/3"], ["1/3"]),
    (r"\{x|-2\leq x < 1\}", ["[-2,1)"], ["(-2,1)"]),
    (
        r"0, \frac{5 \pm \sqrt{61}}{18}",
        [r"\frac{5+\sqrt{61}}{18}, \frac{5-\sqrt{61}}{18}, 0"],
        ["0"],
    ),
    (r"v_{\text{escape}}^2", [r"v_{escape} \cdot v_{\mathrm{escape}}"], ["v^2"]),
    (r"30 \mathrm{mph}, 40 \mathrm{mph}", ["40, 30"], ["30"]),
    (r"x \leqslant 2", [r"(-\infty, 2]"], ["x<2"]),
    (r"\infty", [r"+\infty"], [r"-\infty", "0", "1.5"]),
    ("x/2", ["0.5x"], ["0.4x"]),
    (r"\frac13+i", ["0.3333+i"], ["0.3333"]),
    ("2e - 1", ["2e-1", "-1+2e"], ["0.2"]),
    ("3e-5", [r"\frac{3}{10^{2+3}}"], ["0"]),
    (r"\text{5 cm}", ["5", "50 mm"], ["5 m"]),
    (r"\text{2 and 3}", ["3, 2"], ["2"]),
    (r"\text{4-5 years}", ["4-5 years"], ["-1"]),
    ("10^{30}", [r"0.1 \cdot 10^{31}"], ["10^{30} + 0.5"]),
    (r"2\sqrt3 \approx 3.46", [r"\sqrt{12}"], ["3.46"]),
    (r"x \approx 4.177, x \approx 5.5", [r"x \approx 5.5, x \approx 4.177"], ["5.5"]),
    (r"P(N=2 \mid M=2) = 5/8", ["0.625"], ["2"]),
    ("5am", ["5ma"], ["5"]),
]


@pytest.mark.parametrize("form", ["Work.\nAnswer: %s", "Work.\n\\boxed{%s}"])
@pytest.mark.parametrize(("key", "right", "wrong"), ANSWERS, ids=[row[0] for row in ANSWERS])
def test_a_key_accepts_its_own_value_and_no_other(run, key, right, wrong, form):
    scores = {answer: run(grade_expression(form % answer, key)).score for answer in right + wrong}
    assert scores == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)


def test_no_key_of_these_forms_is_refused(run):
    assert run(faulty_keys([Question(key, "", key) for key, _, _ in ANSWERS])) == {}


@pytest.mark.parametrize(
    ("question", "scores"), [("At what time is it?", [1, 0]), ("What is the ratio?", [0, 1])]
)
def test_the_question_tells_a_time_from_a_ratio(run, question, scores):
    grades = [run(grade_expression(f"Answer: {a}", "4:30", question)) for a in ("4:30 pm", "2:15")]
    assert [grade.score for grade in grades] == scores


@pytest.mark.parametrize(
    ("key", "answer", "score"),
    [
        ("432", "undefined", 0),
        ("432", None, 0),
        ("432", 431, 0),
        ("432", 432, 1),
        (r"\frac{\pi}{2}", r"\frac{\pi}{3}", 0),
        (r"\frac{\pi}{2}", r"$\frac{1}{2}\pi$", 1),
        (r"\text{July 12}", "July 13", 0),
        (r"\text{July 12}", "12 July", 1),
    ],
)
def test_of_a_json_reply_only_the_answer_counts(run, key, answer, score):
    reasoning = rf"At first the answer is \boxed{{{key}}}, or so I thought."
    for fields in (
        {"reasoning": reasoning, "answer": answer},
        {"answer": answer, "why": reasoning},
    ):
        assert run(grade_expression(json.dumps(fields, indent=2), key)).score == score


def test_a_question_that_the_model_invents_is_not_graded(run):
    reply = "Answer: $2\\sqrt2$\n\nQuestion: What is the root of 12?\nAnswer: $2\\sqrt3$"
    grades = [run(grade_expression(reply, key, "The root of 8?")) for key in ("√8", "√12")]
    assert [grade.score for grade in grades] == [1, 0]


def test_a_contest_key_matches_itself_and_not_zero(run):
    files = [*shared("data/aime").glob("*.jsonl"), *shared("data/hmmt").glob("*.jsonl")]
    keys = [json.loads(line)["answer"] for file in files for line in file.read_text().splitlines()]
    assert len(keys) == 60
    assert run(faulty_keys([Question(key, "", key) for key in keys])) == {}
    for key in keys:
        scores = [run(grade_expression(rf"\boxed{{{each}}}", key)).score for each in (key, 0)]
        assert scores == [1, 0], key


def test_the_doc_states_the_agreement_with_recorded_verdicts(run):
    with gzip.open(shared("recorded/math/qwen2.5-math_cot_100.jsonl.gz")) as file:
        differing = [
            (row["answer"], verdict)
            for row in map(json.loads, file)
            for reply, verdict in zip(row["code"], row["score"], strict=True)
            if run(grade_expression(reply, row["answer"], row["question"])).score != verdict
        ]
    assert set(differing) == {(r"\text{4:30 p.m.}", False), ("10{,}000", False)}
    documented = (REPOSITORY / "docs/explanation/maths.md").read_text(encoding="utf-8")
    assert f"{800 - len(differing)} of 800" in documented


def configure(board, api, **more):
    entry = {"kind": "math", "file": "q.jsonl", **more}
    board.configure(models={"a": api.entry()}, benchmarks={"q": entry})


@pytest.mark.slow
def test_a_key_that_cannot_be_graded_is_refused_before_any_request(board, api):
    keys = [r"\text{5:15 p.m.}", r"\frac{1}{", "np.arcsin(10/13)", "$x = 2k$, where $k$ is odd"]
    board.write_rows("q.jsonl", [{"question": f"Q{n}?", "answer": k} for n, k in enumerate(keys)])
    api.models["a"] = lambda call: r"\boxed{6}"
    configure(board, api)
    said = " ".join(board("run", status=2).stderr.split())
    assert [f"line {line}:" in said for line in (1, 2, 3, 4)] == [False, True, True, True]
    assert "Keep only the formula; or put question 4 under `exclude`" in said
    assert "line 2:" in board("run", "--dry-run", status=2).stderr
    assert "line 2:" in " ".join(board("doctor", status=1).stdout.split())
    assert api.calls == []

    amended = {"exclude": {"3": "Python", "4": "prose"}}
    configure(board, api, corrections={"2": {"answer": "6 +", "reason": "cut off"}}, **amended)
    assert "the correction of question 2" in board("run", status=2).stderr
    configure(board, api, corrections={"2": {"answer": "6", "reason": "cut off"}}, **amended)
    board("run")
    assert (board.score()["complete"], board.score()["score"]) == (True, 50)
