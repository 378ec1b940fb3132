import asyncio
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import pytest

from evalsite.benchmarks.builtin.semantics_open import SemanticsOpen
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.answer import Answer
from tests.support.api import completion
from tests.support.needs import shared

BENCHMARK = SemanticsOpen("semantics-open", BenchmarkEntry(), Path(), has_judge=False)
COUNTS = {
    "commonsense-en": {"bbh-dates": 250, "bbh-sports": 250, "bbh-causes": 187},
    "commonsense-zh": {
        "charm-anachronisms": 150, "charm-time": 100, "charm-sequences": 100, "charm-sports": 200,
    },
    "science-en": {"arc-challenge": 1172},
    "science-zh": {"gaokao-biology": 210, "gaokao-chemistry": 207, "gaokao-physics": 165},
    "maths-en": {"gsm8k": 1319, "aqua-rat": 254, "math": 1000},
    "maths-zh": {"cmath": 600, "gaokao-maths": 344},
    "reading-en": {"lsat-reading": 269, "sat-reading": 206},
    "reading-zh": {"gaokao-chinese": 220},
}  # fmt: skip


@pytest.fixture(scope="module")
def questions():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALSITE_DATA", str(shared("data/semantics").parent))
        return {question.id: question for question in BENCHMARK.questions()}


@pytest.fixture
def run(board, api):
    board.env["EVALSITE_DATA"] = str(shared("data"))

    def run(model, *flags, **entry):
        api.models["a"] = model
        board.configure(
            models={"a": api.entry(concurrency=32)}, benchmarks={"semantics-open": entry}
        )
        return board("run", *flags)

    return run


def prompt_of(question):
    return BENCHMARK.prompt(question)[0]["content"]


def grades(pairs):
    async def grade_all():
        try:
            return [await BENCHMARK.grade(each, Answer(reply), None) for each, reply in pairs]
        finally:
            await BENCHMARK.close()

    return asyncio.run(grade_all())


def test_the_counts_by_source(questions):
    counts = defaultdict(Counter)
    for question in questions.values():
        counts[question.category][question.tags["source"]] += 1
    assert counts == COUNTS
    assert len(questions) == 7203


def test_questions_have_their_passages_and_bare_options(questions):
    lines = shared("data/semantics/agieval/gaokao-chinese.jsonl").read_bytes().splitlines()
    row, question = json.loads(lines[23]), questions["gaokao-chinese-23"]
    assert question.text == f"{row['passage'].strip()}\n\n{row['question'].strip()}"
    assert question.options[0] == row["options"][0].strip().removeprefix("A．")
    assert questions["aqua-rat-29"].options == ("59", "69", "79", "89", "99")
    for question in questions.values():
        assert not re.search("Options:|选项：|^Question:", question.text), question.id
        assert not any(re.match(r"\(?[A-F][)．]", each) for each in question.options), question.id
        assert bool(question.cluster) == question.category.startswith("reading")
        assert ("答案：" in prompt_of(question)[-30:]) == (question.language == "zh")
    clusters = {question.cluster for question in questions.values() if question.cluster}
    passages = Counter(cluster.rpartition("-")[0] for cluster in clusters)
    assert passages == {"lsat-reading": 40, "sat-reading": 44, "gaokao-chinese": 91}
    # The file has this poem twice, spaced differently.
    assert questions["gaokao-chinese-223"].cluster == questions["gaokao-chinese-27"].cluster


def test_every_key_is_right_when_it_is_given_back(questions):
    pairs = []
    for question in questions.values():
        key = question.reference
        label, phrase = (
            ("答案：", "答案是") if question.language == "zh" else ("Answer: ", "answer is ")
        )
        replies = [f"**{label}**{key}", f"{phrase}{key}.", rf"$\boxed{{{key}}}$"]
        if question.options:
            replies.append(f"{label}({key}) {question.options[ord(key) - ord('A')]}")
        pairs += [(question, f"3 + 4 = 7\n{reply}") for reply in replies]
    wrong = [pair for pair, grade in zip(pairs, grades(pairs), strict=True) if not grade.score]
    assert [(question.id, reply) for question, reply in wrong] == []


def test_the_worked_solutions_of_math_are_right_unless_they_give_alternatives(questions):
    lines = shared("data/semantics/agieval/math.jsonl").read_bytes().splitlines()
    rows = {f"math-{number}": json.loads(line) for number, line in enumerate(lines)}
    completed = [name for name in rows if questions[name].reference != rows[name]["answer"].strip()]
    assert completed == ["math-324", "math-772", "math-981"]
    results = grades([(questions[name], row["other"]["solution"]) for name, row in rows.items()])
    wrong = [name for name, grade in zip(rows, results, strict=True) if not grade.score]
    assert wrong == ["math-256", "math-859"]


def test_each_kind_reaches_its_grader(questions):
    cases = [
        ("gsm8k-0", "It costs $18.00.", 1),
        ("gsm8k-0", "ANSWER: 318", 0),
        ("gsm8k-0", "-18", 0),
        ("gsm8k-0", "The example ended #### 6. Mine: #### 18", 1),
        ("gsm8k-2", "The profit is $70,000.", 1),
        ("arc-challenge-0", "Answer: Let's work it out. The answer is (C).", 1),
        ("arc-challenge-0", "Answer: $C", 1),
        ("bbh-dates-0", f"Answer: {questions['bbh-dates-0'].options[1]}", 1),
        ("bbh-sports-0", "Answer: No.", 1),
        ("bbh-sports-0", "Answer: yes", 0),
        ("charm-sports-0", "答案：不可信", 1),
        ("charm-sports-0", "答案：可信", 0),
        ("math-0", r"Answer: $3 < \lambda \le 4$", 1),
        ("math-0", "Answer: [3, 4]", 0),
    ]
    in_myriads = next(each for each in questions.values() if "多少万千米" in each.text)
    cases.append((in_myriads.id, f"答案：{in_myriads.reference}万千米", 1))
    results = grades([(questions[name], reply) for name, reply, _ in cases])
    assert [(each.score, each.status) for each in results] == [(s, "ok") for *_, s in cases]


def test_the_total_is_the_mean_of_four_means_of_languages(board, api, run, questions):
    # Of every nine questions, the first category gets one right, the second two, and so on.
    replies = {}  # a few questions are in their files twice, and get one reply
    for number, question in enumerate(questions.values()):
        is_right = number % 9 <= list(COUNTS).index(question.category)
        replies.setdefault(prompt_of(question), (question.reference, is_right, number % 9 == 8))

    def model(call):
        key, is_right, is_cut_off = replies[call.prompt]
        if is_cut_off:
            return completion(f"Perhaps the answer is {key}", "length")
        return f"Step by step.\nAnswer: {key if is_right else 987654}"

    run(model, sample=900)
    assert {(call.body["temperature"], call.body["max_tokens"]) for call in api.calls} == {
        (0, 2048)
    }
    by_category, by_source, cut_off = defaultdict(list), defaultdict(list), 0
    for question in (questions[answer["id"]] for answer in board.answers()):
        key, is_right, is_cut_off = replies[prompt_of(question)]
        is_right = is_right and key == question.reference
        by_category[question.category].append(100 * is_right)
        by_source[question.tags["source"]].append(100 * is_right)
        cut_off += is_cut_off
    categories = {name: fmean(scores) for name, scores in by_category.items()}
    groups = {
        name: (categories[f"{name}-en"] + categories[f"{name}-zh"]) / 2
        for name in ("commonsense", "science", "maths", "reading")
    }
    result = board.score()
    assert (result["dimension"], result["complete"]) == ("semantics", True)
    assert (result["counts"]["graded"], result["counts"]["truncated"]) == (900, cut_off)
    assert result["categories"] == pytest.approx(categories)
    assert result["groups"] == pytest.approx(groups)
    assert result["score"] == pytest.approx(fmean(groups.values()))
    pooled = fmean(score for scores in by_category.values() for score in scores)
    assert abs(result["score"] - pooled) > 1
    sources = {name: fmean(scores) for name, scores in by_source.items()}
    assert result["breakdowns"]["source"] == pytest.approx(sources)


def test_no_page_shows_a_question_of_bbh_or_charm_or_a_reply_to_one(board, api, run, questions):
    for question in questions.values():
        assert question.withheld == question.id.startswith(("bbh", "charm"))
        assert question.withheld == ("canary GUID" in question.details.get("canary", ""))
    by_prompt = {prompt_of(question): question for question in questions.values()}

    def model(call):
        question = by_prompt[call.prompt]
        return f"{'Hidden' if question.withheld else 'Open'}Reply\nAnswer: {question.reference}"

    run(model, "--limit", 40)
    board("build")
    files = (file for file in (board.path / "site/public").rglob("*") if file.is_file())
    site = "".join(file.read_bytes().decode(errors="replace") for file in files)
    assert "OpenReply" in site
    assert "HiddenReply" not in site
    shown = defaultdict(set)
    for question in (by_prompt[call.prompt] for call in api.calls):
        longest_plain_run = max(re.findall(r"[\w ]+", question.text), key=len)
        shown[question.withheld].add(longest_plain_run in site)
    assert shown[True] == {False}
    assert True in shown[False]
    disclaimed = re.findall("ExtremeGLUE(, which was never released|（后者从未公开）)", site)
    assert site.count("ExtremeGLUE") == len(disclaimed) > 0


def test_a_corrected_key_that_cannot_be_graded_is_refused_before_any_request(board, api):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    fix = {"math-0": {"answer": "np.arcsin(10/13)", "reason": "A slip"}}
    entry = {"categories": ["maths-en"], "corrections": fix}
    board.configure(models={"a": api.entry()}, benchmarks={"semantics-open": entry})
    assert "the correction of question math-0: the answer is no" in board("run", status=2).stderr
    assert not api.calls
