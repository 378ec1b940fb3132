"""ARC-Challenge by likelihood, for comparing the local runners with lm-eval."""

import json
import sqlite3
from contextlib import closing

import tomli_w

from tests.support.engines.checkpoints import small_model_folder
from tests.support.needs import shared

BASE_MODEL = "EleutherAI/pythia-160m"
LEAST_AGREEMENT = 0.995


def base_model_folder():
    return str(small_model_folder(BASE_MODEL))


def arc_rows():
    lines = shared("data/semantics/arc/arc_challenge.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


def write_arc_board(folder, models, rows, examples=()):
    entry = {
        "kind": "choice",
        "method": "likelihood",
        "template": "{question}\nAnswer:",
        "columns": {"question": "query", "answer": "gold"},
        "first_index": 0,
    }
    for key, table in {"file": rows, "examples": examples}.items():
        if table:
            numbered = (json.dumps(row | {"id": f"{n:04}"}) for n, row in enumerate(table))
            (folder / f"{key}.jsonl").write_text("\n".join(numbered))
            entry[key] = f"{key}.jsonl"
    board = {"models": models, "benchmarks": {"arc": entry}}
    (folder / "evalsite.toml").write_text(tomli_w.dumps(board))


def stored_logprobs(folder, model):
    """Each question's log-probabilities, in the order of the rows."""
    query = """
        SELECT reply.logprobs FROM answer
        JOIN reply ON reply.hash = answer.reply
        JOIN question ON question.hash = answer.question
        JOIN model ON model.hash = answer.model
        WHERE model.id = ? ORDER BY question.id
    """
    with closing(sqlite3.connect(folder / "results.db")) as database:
        return [json.loads(cell) for (cell,) in database.execute(query, [model])]


def choices(row, logprobs):
    """The index of the likeliest option: plain, and per character."""
    per_character = [x / len(text) for x, text in zip(logprobs, row["choices"], strict=True)]
    return [each.index(max(each)) for each in (logprobs, per_character)]


def agreement(rows, ours, theirs):
    """The share of questions with both choices alike, and the largest difference of two numbers."""
    questions = list(zip(rows, ours, theirs, strict=True))
    alike = sum(choices(row, one) == choices(row, other) for row, one, other in questions)
    pairs = (pair for _, one, other in questions for pair in zip(one, other, strict=True))
    return alike / len(rows), max(abs(one - other) for one, other in pairs)
