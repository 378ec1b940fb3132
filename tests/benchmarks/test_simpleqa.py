import csv
import fnmatch
import gzip
import re
from collections import Counter

import pytest

from evalsite.grading.confidence import split_confidence
from tests.support.needs import shared


@pytest.fixture
def official(board):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    with shared("data/simpleqa/simple_qa_test_set.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_all_questions_from_an_empty_folder_with_flags_alone(board, api, remote, official):
    numbers = {row["problem"]: number for number, row in enumerate(official)}

    def candidate(call):
        number = numbers[call.prompt.removeprefix("Answer the question:\n\n")]
        return ["RIGHT", "RIGHT", "WRONG", "PASS"][number % 4]

    def judge(call):
        reply = re.search(r"\n(RIGHT|WRONG|PASS)\n", call.prompt)[1]
        return {"RIGHT": "A", "WRONG": "No match.\nGrade: INCORRECT", "PASS": "NOT_ATTEMPTED"}[
            reply
        ]

    api.models = {"a": candidate, "grader": judge}
    flags = ["run", "-m", "a", "--api-url", api.url, "-b", "simple_qa", "--judge", "grader"]
    trial = board(*flags, "--limit", 10).stdout
    assert "trial run of 10 questions" in trial
    assert trial.splitlines()[-1].startswith("Next: evalsite build")
    assert "Replies: 4316 new, 10 reused" in board(*flags).stdout
    order = [call.model for call in api.calls[20:]]
    assert order.index("grader") < 1000, "grading should start while the model is still asked"

    result = board.score()
    right, wrong, passed = 2164, 1081, 1081
    assert (result["benchmark"], result["dimension"]) == ("simpleqa", "factuality")
    assert result["score"] == pytest.approx(100 * right / 4326)
    assert result["metrics"] == pytest.approx(
        {
            "correct": 100 * right / 4326,
            "incorrect": 100 * wrong / 4326,
            "not_attempted": 100 * passed / 4326,
            "correct_given_attempted": 100 * right / (right + wrong),
            "f_score": 100 * 2 / (4326 / right + (right + wrong) / right),
        }
    )
    history = [n % 4 < 2 for n, row in enumerate(official) if "'History'" in row["metadata"]]
    assert len(result["categories"]) == 10
    assert result["categories"]["History"] == pytest.approx(100 * sum(history) / 173)
    places = [n % 4 < 2 for n, row in enumerate(official) if "'Place'" in row["metadata"]]
    assert result["breakdowns"]["answer_type"]["Place"] == pytest.approx(100 * sum(places) / 427)

    board("build")
    board("publish", "--remote", remote.path)
    (page,) = fnmatch.filter(remote.files(), "20??-??-??/methodology/*")
    assert "48 to 403 characters, 118.47 on average" in remote.read(page)


def test_the_prompts_have_evalscopes_lengths_or_are_bare(board, official):
    def prompts():
        return list(csv.DictReader(board("prompts", "--format", "csv").stdout.splitlines(True)))

    board.configure(benchmarks={"simpleqa": {}})
    lengths = [len(row["prompt"]) for row in prompts()]
    assert (len(lengths), min(lengths), max(lengths)) == (4326, 48, 403)
    assert round(sum(lengths) / 4326, 2) == 118.47
    board.configure(benchmarks={"simpleqa": {"prompt": "bare", "categories": ["History"]}})
    bare = prompts()
    assert len(bare) == 173
    assert all(row["prompt"] == official[int(row["id"])]["problem"] for row in bare)


def test_the_recorded_czech_grades_give_their_published_f_scores(board, api):
    with shared("published/simpleqa_czech.csv").open() as file:
        published = {row["model"]: row for row in csv.DictReader(file)}
    letters, models, benchmarks = {}, {"grader": api.entry(evaluate=False, concurrency=64)}, {}
    for model in published:
        with gzip.open(shared(f"recorded/simpleqa_czech/{model}.csv.gz"), "rt", newline="") as file:
            rows = list(csv.DictReader(file))
        questions, replies = [], []
        for number, row in enumerate(rows):
            tag = f"[{model} {number}]"
            letters[tag] = row["grade"]
            questions.append({"question": f"{tag} {row['problem']}", "answer": row["target"]})
            replies.append({"id": number + 1, "reply": row["predicted_answer"]})
        benchmarks[model] = {
            "kind": "factual",
            "file": board.write_rows(f"{model}.q.jsonl", questions),
        }
        models[model] = {"runner": "replay", "file": board.write_rows(f"{model}.jsonl", replies)}
    api.models["grader"] = lambda call: letters[re.search(r"Question: (\[.*?\])", call.prompt)[1]]
    board.configure(models=models, benchmarks=benchmarks, judge={"model": "grader"})
    for model in published:
        board("run", "-m", model, "-b", model)
    results = board.scores()
    assert len(results) == 2
    for result in results:
        row = published[result["model"]]
        assert result["metrics"]["f_score"] == pytest.approx(
            float(row["published_score"]), abs=0.05
        )
        counts = Counter(grade for tag, grade in letters.items() if result["model"] in tag)
        f_score = 200 * counts["A"] / (counts.total() + counts["A"] + counts["B"])
        assert result["metrics"]["f_score"] == pytest.approx(f_score, abs=1e-4)


def test_without_a_judge_rules_grade_and_say_so(board, api, official):
    keys = {row["problem"]: row["answer"] for row in official}
    api.models["a"] = lambda call: keys[call.prompt.split("\n\n", 1)[1]]
    run = board("run", "-m", "a", "--api-url", api.url, "-b", "simpleqa", "--limit", 30)
    assert "graded by rules" in run.stdout
    assert board.score()["score"] == 100
    assert len(Counter(answer["category"] for answer in board.answers())) == 10


def test_stated_confidence_gives_the_calibration_error(board, api):
    # Ten at 90% of which six are right, and ten at 20% of which three are: (30 + 10) / 2.
    replies = ["Oslo. Confidence: 90%"] * 6 + ["Bergen\nConfidence: 90%"] * 4
    replies += ["Oslo\n**Confidence:** 20 %"] * 3 + ["Bergen (confidence 0.2)"] * 7 + ["Oslo"] * 5
    api.models["a"] = lambda call: replies[int(re.search(r"\d+", call.prompt)[0])]
    board.write_rows(
        "q.jsonl", [{"question": f"Capital {n}?", "answer": "Oslo"} for n in range(25)]
    )
    entry = {"kind": "factual", "file": "q.jsonl", "confidence": True}
    board.configure(models={"a": api.entry()}, benchmarks={"q": entry})
    board("run")
    assert "Confidence:" in api.calls[0].prompt
    metrics = board.score()["metrics"]
    assert metrics["calibration_error"] == pytest.approx(20)
    assert (metrics["confidence_stated"], metrics["correct"]) == (80, 56)


@pytest.mark.parametrize(
    ("reply", "confidence"),
    [
        ("1905\nConfidence: 85%", 0.85),
        ("1905\nconfidence score = 85", 0.85),
        ("1905\n置信度：８５％", 0.85),
        ("1905\nConfidence: 1%", 0.01),
        ("1905\nConfidence: 99.5%.", 0.995),
        ("1905\nConfidence: 1", None),
        ("1905\nConfidence: 150%", None),
        ("1905\nConfidence: 70-80%", None),
        ("1905\nConfidence: 7/10", None),
    ],
)
def test_reading_a_confidence(reply, confidence):
    answer, measures = split_confidence(reply)
    assert answer.strip(" .\n") == "1905"
    assert measures.get("confidence") == pytest.approx(confidence)
