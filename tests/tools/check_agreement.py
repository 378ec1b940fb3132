"""Compare the kinds `tools` and `json` with BFCL's and IFEval's own verdicts.

Usage: python -m tests.tools.check_agreement FOLDER [--list]
FOLDER holds the recordings, in `bfcl/` and `ifeval/`. `--list` prints each disagreement.
"""

import gzip
import json
import re
import sys
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

from evalsite.core.answer import Answer
from evalsite.datasets.answer_keys.checks import calls_key
from evalsite.datasets.cells import BadRow
from evalsite.grading.structured.json_reply import grade_json
from evalsite.grading.structured.tool_calls import ExpectedCall, grade_by_key, grade_calls
from evalsite.grading.structured.values import difference
from runners.openai_form import tool_call

TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def lines(file):
    with gzip.open(file, "rt", encoding="utf-8") as stream:
        return list(map(json.loads, stream))


def as_schema(part):
    """A part of a BFCL function, with JSON Schema's names for Python's types."""
    if not isinstance(part, dict):
        return part
    named = {
        k: TYPES.get(v, v) if k == "type" and isinstance(v, str) else v for k, v in part.items()
    }
    return {k: as_schema(v) for k, v in named.items() if (k, v) != ("type", "any")}


def allowed_values(allowed):
    """Every value that a BFCL key allows. An object lists values by key, and "" leaves one out."""
    if isinstance(allowed, list):
        return list(map(list, product(*map(allowed_values, allowed))))
    if not isinstance(allowed, dict):
        return [allowed]
    listed = (each if isinstance(each, list) else [each] for each in allowed.values())
    choices = [[value for one in each for value in allowed_values(one)] for each in listed]
    return [
        {key: value for key, value in zip(allowed, values, strict=True) if value != ""}
        for values in product(*choices)
    ]


def same_to_bfcl(one, other):
    return len({re.sub(r"[ ,./\-_*^]", "", text).lower() for text in (one, other)}) == 1


def mismatch(allowed, given):
    problems = [difference(given, each, same_to_bfcl) for each in allowed]
    return problems[0] if all(problems) else None


def bfcl_verdicts(folder):
    """For each native reply: the grader's name, our grade, BFCL's verdict, and the reply's id."""
    for results in sorted(folder.glob("*-FC*/*.result.json.gz")):
        part = results.name.partition(".")[0]
        source = folder / "questions-2024-08-11"
        questions = lines(source / f"{part}.json.gz")
        keys = [{}] * len(questions)
        if part != "relevance":
            keys = [row["ground_truth"] for row in lines(source / f"{part}.answers.json.gz")]
        failed = {row["id"] for row in lines(results.with_name(f"{part}.score.json.gz"))[1:]}
        for number, (question, key, row) in enumerate(
            zip(questions, keys, lines(results), strict=True), 1
        ):
            functions = question["function"]
            tools = {
                (name := each["name"].replace(".", "_")): {
                    "function": as_schema(each) | {"name": name}
                }
                for each in (functions if isinstance(functions, list) else [functions])
            }
            due = []
            for name, allowed in key.items():
                name = name.replace(".", "_")
                name = name if name in tools else re.sub(r"[ _]\d+$", "", name)
                due.append((name, allowed_values(allowed)))
            if isinstance(said := row["result"], str):
                answer = Answer(said)
            else:
                calls = [tool_call("", *item) for call in said for item in call.items()]
                answer = Answer("", tool_calls=calls)
            rest = number not in failed, f"{results.parent.name} {question['id']}"
            expected = [ExpectedCall(name, partial(mismatch, allowed)) for name, allowed in due]
            yield "pairing of calls, BFCL's values", grade_calls(answer, expected, tools), *rest
            if all(len(allowed) == 1 for _, allowed in due):
                cell = [{"name": name, "arguments": only} for name, (only,) in due]
                try:
                    written = calls_key(cell, list(tools.values()))
                except BadRow as problem:
                    print(f"refused: {rest[1]}: {problem}", file=sys.stderr)
                    continue
                yield "tools, one right value", grade_by_key(answer, written, tools.values()), *rest


def ifeval_verdicts(folder):
    for file in sorted(folder.glob("*.strict.jsonl.gz")):
        for number, row in enumerate(lines(file), 1):
            ids, verdicts = row["instruction_id_list"], row["follow_instruction_list"]
            for id, is_followed in zip(ids, verdicts, strict=True):
                if id.endswith("json_format"):
                    grade = grade_json(row["response"] or "", "", "{}")
                    yield "json, any value", grade, is_followed, f"{file.name} {number}"


def main():
    folder, counts = Path(sys.argv[1]), Counter()
    verdicts = [*bfcl_verdicts(folder / "bfcl"), *ifeval_verdicts(folder / "ifeval")]
    for grader, grade, is_right, id in verdicts:
        agrees = grade.score == is_right
        counts[grader, "agree" if agrees else "only ours" if grade.score else "only theirs"] += 1
        if not agrees and "--list" in sys.argv:
            print(f"{grader} | {id} | {grade.label} {grade.rule} {grade.reasons!r}")
    for (grader, outcome), count in sorted(counts.items()):
        print(f"{grader}: {outcome} {count:,}")


if __name__ == "__main__":
    main()
