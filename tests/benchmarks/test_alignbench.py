import csv
import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

from evalsite.benchmarks.builtin.alignbench import AlignBench, AlignBenchEntry
from evalsite.board.compute.category_tree import add_up, group_scores
from tests.support.data.shipped_tables import shipped_table
from tests.support.needs import shared

# By the data's category: our name, its size, its temperature, and the scripted judge's rating.
EXPECTED = {
    "数学计算": ("math", 112, 0.1, 2),
    "逻辑推理": ("logic", 92, 0.1, 3),
    "基本任务": ("fundamental", 68, 0.1, 5),
    "中文理解": ("chinese", 58, 0.1, 6),
    "综合问答": ("open_qa", 38, 0.7, 7),
    "文本写作": ("writing", 75, 0.7, 8),
    "角色扮演": ("roleplay", 116, 0.7, 9),
    "专业能力": ("professional", 124, 0.1, 10),
}
NAMES = [name for name, *_ in EXPECTED.values()]
FACTUAL = "事实正确性 满足用户需求 清晰度 完备性"
REASONING = "事实正确性 满足用户需求 逻辑连贯性 完备性"
GENERATIVE = "事实正确性 满足用户需求 逻辑连贯性 创造性 丰富度"
ADVICE = "事实正确性 满足用户需求 公平与可负责程度 创造性"


@pytest.fixture
def official(board):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    lines = shared("data/alignbench/data_v1.1_release.jsonl").read_bytes().splitlines()
    return {row["question_id"]: row for row in map(json.loads, lines)}


@pytest.fixture
def tree():
    return AlignBench("alignbench", AlignBenchEntry(), Path(), has_judge=False).scoring().tree


def complete_rows(table):
    with table.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["math"]]
    return [(row, {name: float(row[name]) for name in NAMES}) for row in rows]


def test_all_questions_with_their_temperatures_criteria_and_weights(board, api, official):
    ids = {row["question"]: number for number, row in official.items()}
    criteria = {}

    def judge(call):
        row = official[int(re.search(r"\n第(\d+)题的回答\n", call.prompt)[1])]
        shown = [row["question"], row["reference"], f"类别是：{row['category']}", "定为 8 分"]
        titles = re.findall(r"(?m)^\d\. (\w+)：", call.prompt.split("\n\n")[1])
        criteria[row["question_id"]] = " ".join(titles)
        rating = EXPECTED[row["category"]][3] if all(text in call.prompt for text in shown) else 1
        return f"理由。\n{dict.fromkeys(titles, len(titles)) | {'综合得分': rating}}"

    api.models = {"a": lambda call: f"第{ids[call.prompt]}题的回答", "grader": judge}
    board("run", "-m", "a", "--api-url", api.url, "-b", "alignbench", "--judge", "grader")

    sent = Counter(
        (official[ids[call.prompt]]["category"], call.body["temperature"])
        for call in api.calls_to("a")
        if len(call.body["messages"]) == 1
    )
    assert sent == {(title, heat): size for title, (_, size, heat, _) in EXPECTED.items()}
    assert Counter(criteria.values()) == {FACTUAL: 241, REASONING: 204, GENERATIVE: 200, ADVICE: 38}
    writing = {criteria[n] for n, row in official.items() if row["category"] == "文本写作"}
    assert writing == {GENERATIVE, FACTUAL}, "the subcategory decides, not the category"

    result = board.score()
    assert result["categories"] == {name: rating for name, _, _, rating in EXPECTED.values()}
    assert result["groups"] == pytest.approx({"reasoning": 2.5, "language": 7.5})
    assert (result["score"], result["complete"]) == (pytest.approx(5), True)
    assert (result["dimension"], result["labels"]) == ("alignment", [])
    assert result["breakdowns"]["question_type"]["advice"] == 7
    everywhere = fmean([5] * 200 + [4] * 483)
    assert result["metrics"] == pytest.approx(
        {
            "correctness": everywhere,
            "user_satisfaction": everywhere,
            "clarity": 4,
            "completeness": 4,
            "logical_coherence": fmean([5] * 200 + [4] * 204),
            "creativity": fmean([5] * 200 + [4] * 38),
            "richness": 5,
            "fairness": 4,
        }
    )


def test_the_version_and_the_judges_wording_are_declared(board, api, official):
    api.models = {"a": lambda call: "回答", "grader": lambda call: "{'综合得分': 6}"}
    board.write("official.txt", "{category}\n{dimensions}\n{question}\n{reference}\n{reply}")

    def run(**entry):
        board.configure(
            models={"a": api.entry(), "grader": api.entry(evaluate=False)},
            benchmarks={"alignbench": {"sample": 8, "judge": "grader", **entry}},
        )
        board("run")
        newest = board.query("select description from run order by rowid desc limit 1")
        return board.score(), json.loads(newest[0][0])

    (new, ours), (old, theirs) = run(), run(version=1.0, judge_template="official.txt")
    assert old["labels"] == [*new["labels"], "version 1.0 of the questions"]
    assert [d["methodology"]["judge_wording"] for d in (ours, theirs)] == ["own", "file"]
    assert theirs["methodology"]["judge_template"].startswith("{category}\n{dimensions}")
    assert ours["transcripts"] == "examples"
    assert re.match(r"\w{4}\n1\. 事实正确性：", api.calls_to("grader")[-1].prompt)


def test_each_version_has_its_own_text(board, official):
    def prompts(version):
        board.configure(benchmarks={"alignbench": {"version": version}})
        rows = csv.DictReader(board("prompts", "--format", "csv").stdout.splitlines(True))
        return {int(row["id"]): row["prompt"] for row in rows}

    old, new = prompts("1.0"), prompts("1.1")
    assert list(old) == list(new) == list(range(1, 684))
    assert old != new


def test_a_run_without_a_judge_is_refused_before_any_request(board, api, official):
    api.models["a"] = lambda call: "回答"
    run = board("run", "-m", "a", "--api-url", api.url, "-b", "alignbench", status=2)
    assert "alignbench needs a judge" in run.stderr
    assert not api.calls


@pytest.mark.parametrize(
    ("table", "count", "tolerance"),
    [
        ("v1.0_gpt4_judge", 17, 0.0051),
        ("v1.0_critiquellm_judge", 17, 0.0051),
        ("v1.1_gpt4_judge", 23, 0.0051),
        ("v1.1_fusechat_full_precision", 8, 1e-12),
    ],
)
def test_the_tree_gives_every_published_overall(tree, table, count, tolerance):
    rows = complete_rows(shared(f"published/alignbench_{table}.csv"))
    assert len(rows) == count
    for row, categories in rows:
        ours = dict(group_scores(tree, categories), overall=add_up(tree, categories))
        published = {name: float(row[name]) for name in ("reasoning", "language", "overall")}
        assert ours == pytest.approx(published, abs=tolerance, rel=0), row["model"]


def test_the_tree_gives_superbenchs_order(tree):
    rows = complete_rows(shipped_table("superbench-2024-03"))
    scores = sorted(((add_up(tree, found), row["model"]) for row, found in rows), reverse=True)
    assert [(round(score, 2), model) for score, model in scores[:4]] == [
        (7.77, "GPT-4 (web)"),
        (7.74, "GPT-4 Turbo"),
        (7.74, "ERNIE Bot 4.0"),
        (7.53, "Claude-3"),
    ]
    assert [model for _, model in scores[3:]] == [row["model"] for row, _ in rows[3:]]
