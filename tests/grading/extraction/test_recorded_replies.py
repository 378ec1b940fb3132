"""Our verdicts against the official ones on real replies.

docs/explanation/extraction.md has the figures.
"""

import json
import re
import zipfile
from collections import Counter

import pytest

from evalsite.grading.rules import grade_choice, grade_number, grade_yes_no
from tests.support.needs import shared


def test_gsm8k():
    agreed = []
    for line in shared("recorded/gsm8k/example_model_solutions.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        key = row["ground_truth"].rpartition("A:")[2]
        for model in (value for value in row.values() if isinstance(value, dict)):
            agreed.append(grade_number(model["solution"], key).score == model["is_correct"])
    assert (sum(agreed), len(agreed)) == (5276, 5276)


def test_bbh():
    agreed = []
    for path in shared("recorded/bbh").glob("*.json"):
        grade = grade_number if "arithmetic" in path.name else grade_yes_no
        outputs = json.loads(path.read_bytes())["outputs"]
        official = [
            output["prediction"].rpartition("the answer is ")[2].strip().removesuffix(".")
            == output["target"]
            for output in outputs
        ]
        # Only the accuracy is published, so it vouches for the verdicts worked out above.
        metrics = json.loads(path.with_name(f"{path.stem}_eval_metrics.jsonl").read_bytes())
        assert sum(official) == round(metrics["accuracy"] * len(outputs) / 100)
        for output, verdict in zip(outputs, official, strict=True):
            agreed.append(grade(output["prediction"], output["target"]).score == verdict)
    assert (sum(agreed), len(agreed)) == (687, 687)


def test_every_disagreement_on_gaokao_is_of_a_documented_kind():
    kinds, verdicts = Counter(), Counter()
    for path in shared("recorded/gaokao").glob("*.json"):
        for example in json.loads(path.read_bytes())["example"]:
            official, key = "".join(example["model_answer"]), "".join(example["standard_answer"])
            grade = grade_choice(example["model_output"], key, [""] * 4)
            named = re.findall("[A-D]", example["model_output"].rpartition("【答案】")[2])
            if (grade.extracted or "") == official:
                kind = "same"
            elif grade.rule == "several_answers" and len(named) > 1:
                kind = "several, all kept" if len(official) > 1 else "several, one kept"
            elif grade.rule == "no_answer" and not named:
                kind = "none named"
            else:
                kind = example["model_output"][-60:]
            kinds[kind] += 1
            verdicts[kind] += grade.score != (official == key)
    assert kinds == {"same": 134, "several, one kept": 30, "several, all kept": 21, "none named": 3}
    assert +verdicts == {"several, one kept": 6, "several, all kept": 10, "none named": 1}


MISSED = "misses an option's text"
SEVERAL = "keeps one of several letters"
EARLIER = "takes an earlier answer"
UNNAMED = "gives a letter that is never named"


def official_mistake(row, reply, ours):
    """How MMLU-Pro's rule misreads a reply, judged from the text; None if that is not evident."""
    official, texts = row["pred"], dict(zip("ABCDEFGHIJ", row["options"], strict=False))
    stated = re.findall(r"(?:answer is |\\boxed\{)\(?([A-J])\b", reply)
    if official is None:
        return MISSED if ours and texts[ours] in reply else None
    if re.search(rf"answer is \(?{official}\)?(?:,| and| or) \(?[A-J]\b", reply):
        return SEVERAL
    if official in stated:
        return EARLIER if official != stated[-1] == ours else None
    # With no such sentence the rule takes some capital, or draws a letter.
    named = re.findall(r"\(([A-J])\)|\b([A-J])\. |ption ([A-J])\b", reply)
    return None if official in map("".join, named) else UNNAMED


@pytest.mark.parametrize(
    ("model", "replies", "differences"),
    [
        ("Meta-Llama-3_1-70B-Instruct", 12032, {UNNAMED: 28, SEVERAL: 3}),
        ("jamba-1.5-large", 12032, {UNNAMED: 8, SEVERAL: 5, MISSED: 5, "other": 8}),
        ("gemini-1.5-pro-002", 12020, {EARLIER: 325, SEVERAL: 2, UNNAMED: 1, "other": 3}),
    ],
)
def test_mmlu_pro(model, replies, differences):
    with zipfile.ZipFile(shared(f"recorded/mmlu-pro/{model}.zip")) as archive:
        names = [name for name in archive.namelist() if re.fullmatch(r"[^_].*\.json", name)]
        rows = [row for name in names for row in json.loads(archive.read(name))]
    found = Counter()
    for row in rows:
        reply, key = row.get("model_outputs") or row["generated_text"], row["answer"]
        grade = grade_choice(reply, key, row["options"], row["question"])
        if grade.score != (row["pred"] == key):
            found[official_mistake(row, reply, grade.extracted) or "other"] += 1
    assert (len(rows), found) == (replies, differences)
