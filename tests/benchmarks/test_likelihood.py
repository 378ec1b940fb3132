"""`method = "likelihood"` from the command line, with a server that echoes log-probabilities."""

import json
import math
import re

import pytest

from runners import Reply, Request, RequestFailed
from runners.api.echo import _read_echo
from runners.continuations import check_logprobs
from tests.support.api import error
from tests.support.cli import BoardFolder

# "deep sea blue" is less likely than "red", and likelier for each character.
WORDS = {"red": -4.0, "deep": -2.0, "sea": -2.0, "blue": -2.0, "B": -0.5, "绿色": -0.25}
ROWS = [
    {"id": "sky", "question": "Sky?", "options": ["red", "deep sea blue"], "answer": "B"},
    {"id": "tie", "question": "Sky?", "options": ["deep", "blue", "red"], "answer": "A"},
    {"id": "rose", "question": "Rose?", "options": ["deep red", "red"], "answer": "B"},
    {"id": "草", "question": "草是什么颜色？", "options": ["红色", "绿色"], "answer": "B"},
]
REQUESTS = sum(len(row["options"]) + 1 for row in ROWS)


def echo(call, words=WORDS):
    """A model whose tokens are words, each with its own log-probability."""
    tokens = re.findall(r"\s*\S+", call.body["prompt"])
    listed = [None, *(words.get(token.strip(), -1.0) for token in tokens[1:]), -50.0]
    return {
        "choices": [{"text": call.body["prompt"] + "!", "logprobs": {"token_logprobs": listed}}],
        "usage": {"prompt_tokens": len(tokens), "completion_tokens": 1},
    }


def configure(board, api, model=None, rows=ROWS, **keys):
    api.models.setdefault("base", echo)
    board.write_rows("colours.jsonl", rows)
    entry = {"kind": "choice", "file": "colours.jsonl", "method": "likelihood", **keys}
    board.configure(models={"base": api.entry(**model or {})}, benchmarks={"colours": entry})


def test_options_are_scored_plain_and_per_character_from_a_preview_to_a_verified_site(board, api):
    configure(board, api, repeats=3)

    assert '| " deep sea blue"' in board("preview", "colours").stdout
    assert re.search(rf"base +colours +{REQUESTS} ", board("run", "--dry-run").stdout)
    board("run")

    result = board.score()
    assert (result["score"], result["metrics"]) == (75, {"per_character": 75})
    assert (result["labels"], result["repeats"]) == (["by likelihood"], 1)
    low, high = result["intervals"]["metrics"]["per_character"]
    assert 0 < low < 75 < high < 100
    assert {a["id"]: (a["logprobs"], a["extracted"]) for a in board.answers()} == {
        "sky": ([-4, -6], "A"),
        "tie": ([-2, -2, -4], "A"),
        "rose": ([-6, -4], "B"),
        "草": ([-1, -0.25], "B"),
    }
    prompts = {call.body["prompt"] for call in api.calls}
    assert {"Question: Sky?\nAnswer: red", "问题：草是什么颜色？\n答案： 绿色"} < prompts

    own = {"sampling": {"temperature": 0.7, "max_tokens": 99, "seed": 1}, "reasoning": "high"}
    configure(board, api, own, sampling={"temperature": 1})
    board("run", "--repeats", 4)
    assert len(api.calls) == REQUESTS
    assert board.score()["setup"]["departures"] == {}

    assert "-6.000  B. deep sea blue" in board("answers", "--id", "sky").stdout
    board("export", "--format", "csv", "-o", "tables")
    assert "-0.25" in (board.path / "tables/answers.csv").read_text()
    board("release", "first")
    board("build")
    pages = "".join(page.read_text() for page in board.built("**/*.html"))
    for text in ("by likelihood", "按似然评分", "不套用对话模板", "-0.462"):
        assert text in pages
    board("verify", "site/public")


def test_letters_are_scored_after_plain_examples_if_the_template_lists_the_options(board, api):
    example = {"question": "Snow?", "options": ["black", "white"], "answer": "B"}
    keys = {
        "template": "{question}\n{options}\nAnswer:",
        "system": "Colours.",
        "examples": [example],
    }
    configure(board, api, rows=ROWS[:2], **keys)

    board("run")

    assert (board.score()["score"], board.score()["metrics"]) == (50, {})
    solved = "Colours.\n\nSnow?\nA. black\nB. white\nAnswer: B\n\n"
    prompts = [call.body["prompt"] for call in api.calls]
    assert f"{solved}Sky?\nA. red\nB. deep sea blue\nAnswer: A" in prompts


def test_both_figures_weigh_the_categories_and_count_a_prompt_that_is_too_long(board, api):
    too_long = error(400, "This model's maximum context length is 5 tokens.")
    api.models["base"] = lambda call: too_long if "草" in call.body["prompt"] else echo(call)
    rows = [row | {"category": "sky" if "Sky" in row["question"] else "plants"} for row in ROWS]
    configure(board, api, rows=rows, weights={"sky": 3, "plants": 1})

    board("run")

    result = board.score()
    assert (result["score"], result["metrics"]) == (50, {"per_character": 75})
    assert result["counts"]["too_long"] == 1


def without_echo(call):
    choice = {"text": " red", "logprobs": {"token_logprobs": [-0.1]}}
    return {"choices": [choice], "usage": {"prompt_tokens": 3, "completion_tokens": 1}}


def test_a_server_without_log_probabilities_gets_no_score_and_is_asked_no_further(board, api):
    api.models |= {
        "ignores": without_echo,
        "chat": lambda call: error(404, "This is a chat model."),
        "refuses": lambda call: error(400, "Setting 'echo' and 'logprobs' is not supported."),
        "overflows": lambda call: echo(call, {"red": math.nan, "绿色": -9999.0}),
    }
    configure(board, api)
    entry = {"kind": "choice", "file": "colours.jsonl", "method": "likelihood"}
    models = {name: api.entry(concurrency=1) for name in api.models if name != "base"}
    board.configure(models=models, benchmarks={"colours": entry})

    said = board("run", status=1)

    assert "NaN or infinite" in said.stdout + said.stderr
    assert {(a["model"], a["status"], a["score"]) for a in board.answers()} == {
        *((name, "unsupported", None) for name in ("ignores", "chat", "refuses")),
        ("overflows", "model_error", None),
    }
    assert [len(api.calls_to(name)) for name in ("ignores", "chat", "refuses")] == [1, 1, 1]


def test_the_spending_limit_covers_every_request_of_a_question(board, api):
    rows = [ROWS[0] | {"id": str(n), "question": f"{n} " + "a " * 300} for n in range(8)]
    configure(board, api, {"price": {"input": 1000, "output": 0}}, rows)

    board("run", "--max-cost", 4, status=1)

    assert 0 < sum(len(call.body["prompt"].split()) for call in api.calls) <= 4000


def test_a_submission_tells_questions_with_one_prompt_apart(board, api, tmp_path):
    configure(board, api)
    board("run")
    board("export", "--submission", "-m", "base", "-o", tmp_path / "base.jsonl")
    other = BoardFolder(tmp_path / "other")
    other.write_rows("colours.jsonl", [row | {"id": f"new-{row['id']}"} for row in ROWS])
    entry = {"kind": "choice", "file": "colours.jsonl", "method": "likelihood", "repeats": 2}
    other.configure(benchmarks={"colours": entry})

    other("import", tmp_path / "base.jsonl")

    assert (other.score()["score"], other.score()["metrics"]) == (75, {"per_character": 75})


@pytest.mark.parametrize(
    ("keys", "row", "message"),
    [
        ({"kind": "number"}, {}, 'is for kind = "choice"'),
        ({"method": "generate", "template": "{question}"}, {}, "must contain {options}"),
        ({}, {"kind": "exact", "answer": "blue", "options": None}, "tools or another kind"),
        ({}, {"tools": [{"name": "look"}]}, "question sky has a dialogue, tools or another kind"),
    ],
)
def test_what_cannot_be_scored_is_refused(board, api, keys, row, message):
    configure(board, api, rows=[ROWS[0] | row], **keys)

    assert message in board("run", status=2).stderr


@pytest.mark.parametrize(
    ("text", "listed", "usage", "expected"),
    [
        ("a b c!", [None, -1, -2, -9], (3, 1), [-1, -2]),
        ("a b c", [None, -1, -2], (3, 0), [-1, -2]),  # it ended at once
        ("a b c!", [None, -1, -2, -9], (4, 1), [-1, -2]),  # BOS is counted, and not listed
        ("a b c!", [None, -1, -2, -9], None, [-1, -2]),
        ("a b c!", [-9], (3, 1), None),  # it echoes only the text
        ("!", [-9], None, None),
        ("! ! !", [-9, -9, -9], None, None),  # it ignores `max_tokens` too
        ("a b c!", None, (3, 1), None),
    ],
)
def test_only_the_prompts_own_log_probabilities_are_read(text, listed, usage, expected):
    counts = usage and dict(zip(("prompt_tokens", "completion_tokens"), usage, strict=True))
    body = {"choices": [{"text": text, "logprobs": {"token_logprobs": listed}}], "usage": counts}

    logprobs = _read_echo("a b c", json.dumps(body)).logprobs

    assert (logprobs and logprobs[1:]) == expected


@pytest.mark.parametrize("logprobs", [None, [-1], [-1, -math.inf], [0, 0], [3.5, -1]])
def test_impossible_log_probabilities_are_a_failure(logprobs):
    with pytest.raises(RequestFailed):
        check_logprobs(Request([], {}, continuations=[" a", " b"]), Reply("", logprobs=logprobs))
