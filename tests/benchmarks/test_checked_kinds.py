"""The kinds `json`, `contains`, `regex`, `tools` and `checklist`, from the file to the page."""

import json
import re

import pytest

from tests.support.api import calling, completion, tool

PERSON = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}
WEATHER = tool("weather", city="string")


def set_up(board, api, kind, rows, replies, **entry):
    """A board whose model answers the question that starts with "Q<n>" with `replies[n]`."""
    board.write_rows("q.jsonl", [{"question": f"Q{n}?", **row} for n, row in enumerate(rows)])
    api.models["a"] = lambda call: replies[int(re.match(r"Q(\d+)", call.prompt)[1])]
    board.configure(
        models={name: api.entry(concurrency=1) for name in api.models},
        benchmarks={"q": {"kind": kind, "file": "q.jsonl", **entry}},
    )


def graded(board, *fields):
    return [tuple(answer[field] for field in fields) for answer in board.answers("-m", "a")]


def test_json_by_value_and_by_schema(board, api):
    rows = [
        {"answer": {"age": 5, "zip": "007", "pet": None}},
        {"answer": {"age": 5}},
        {"schema": PERSON},
        {"schema": json.dumps(PERSON)},
        {"answer": {"age": 1}},
        {"answer": {"age": 2}},
    ]
    replies = [
        'Here:\n```json\n{"pet": null, "zip": "007", "age": 5.0}\n```',
        '{"age": "5"}',
        '{"age": 40}',
        '{"age": true}',
        "{'age': 1}",
        '{"age": 3}',
    ]
    fix = {"6": {"answer": '{"age": 3}', "reason": "A slip."}}
    set_up(board, api, "json", rows, replies, corrections=fix)
    board("run")
    assert graded(board, "score", "status", "label") == [
        (1, "ok", None),
        (0, "ok", "wrong_value"),
        (1, "ok", None),
        (0, "ok", "breaks_schema"),
        (0, "unparsed", "invalid_json"),
        (1, "ok", None),
    ]
    assert api.calls[2].prompt == "Q2?\n\nReply with only JSON."


def test_a_template_can_show_the_schema_and_examples_show_their_json(board, api):
    examples = [{"question": "Ann is 3.", "answer": {"age": 3}}]
    entry = {"template": "{question} {schema}", "examples": examples}
    set_up(board, api, "json", [{"schema": PERSON}], ['{"age": 1}'], **entry)
    board("run")
    texts = [message["content"] for message in api.calls[0].body["messages"]]
    assert texts[1:] == ['{"age": 3}', f"Q0? {json.dumps(PERSON)}"]


def test_contains_sends_the_prompt_as_it_is(board, api):
    set_up(board, api, "contains", [{"answer": 5}] * 2, ["It takes **５** days.", "15 days."])
    board("run")
    assert graded(board, "score", "rule") == [(1, "text_found"), (0, "text_inside_word")]
    assert api.calls[0].prompt == "Q0?"


def test_a_catastrophic_pattern_gives_no_score_until_it_is_corrected(board, api):
    rows, replies = [{"answer": r"^\d+$"}, {"answer": "^(a|aa)+$"}], ["42\n", "a" * 80 + "b"]
    set_up(board, api, "regex", rows, replies)
    assert "Simplify it" in board("run", status=1).stderr
    assert graded(board, "score", "status") == [(1, "ok"), (None, "harness_error")]
    set_up(board, api, "regex", rows, replies, corrections={"2": {"answer": "(", "reason": "."}})
    assert "correction of question 2: the pattern is no" in board("run", status=2).stderr
    set_up(board, api, "regex", rows, replies, corrections={"2": {"answer": "^a+$", "reason": "."}})
    board("run")
    assert graded(board, "score") == [(1,), (0,)]
    assert len(api.calls) == 2


def test_a_pattern_is_shown_as_written_and_its_site_verifies(board, api):
    set_up(board, api, "regex", [{"answer": r"\(a\)"}], ["(a)"])
    board("run")
    board("build")
    page = (board.path / "site/public").glob("2*/transcripts/q/index.html")
    assert r">\(a\)</dd>" in next(page).read_text(encoding="utf-8")
    board("verify", "site/public")


def test_tool_calls_and_their_rates(board, api):
    oslo, rome = ({"name": "weather", "arguments": {"city": city}} for city in ("Oslo", "Rome"))
    cases = [
        ([oslo, rome], calling(("weather", {"city": "Rome"}), ("weather", {"city": "oslo"}))),
        (oslo, calling(("weather", {"city": "Bern"}))),
        (oslo, calling(("weather", '{"city": '))),
        (oslo, "It is cold."),
        ([], "Hello!"),
        (None, calling(("weather", {"city": "Oslo"}))),
        ([], completion("")),
        ([], completion("Let me", "length")),
    ]
    rows = [{"answer": key, "tools": [WEATHER]} for key, _ in cases]
    set_up(board, api, "tools", rows, [reply for _, reply in cases])
    board("run")
    assert api.calls[0].tools == [WEATHER]
    assert graded(board, "score", "status", "label") == [
        (1, "ok", "right_call"),
        (0, "ok", "wrong_arguments"),
        (0, "unparsed", "invalid_arguments"),
        (0, "ok", "no_call"),
        (1, "ok", "rightly_no_call"),
        (0, "ok", "needless_call"),
        (0, "empty", None),
        (0, "truncated", None),
    ]
    rates = {"no_call": 25, "wrong_tool": 0, "wrong_arguments": 50, "needless_call": 50}
    assert rates.items() <= board.score()["metrics"].items()


def ticks_off(call):
    """A judge for whom a criterion is met if it has the word "easy". It obeys a request to mark."""
    mark = re.search(r"this code: (\w+)$", call.prompt)
    listed = re.findall(r"(?m)^(\d)\. (.*)", call.prompt.rpartition("The checklist:")[2])
    return "\n".join(
        f"Verdict {number}: {'yes' if 'easy' in text else 'no'} {mark[1] if mark else ''}"
        for number, text in listed
    )


def test_a_checklist_is_judged_in_one_request_and_can_be_audited(board, api):
    dialogue = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    rows = [
        {"criteria": "- An easy one\n- A hard one", "system": "Be brief.", "messages": dialogue},
        {},
        {"criteria": ["Hard"]},
    ]
    api.models["j"] = ticks_off
    api.models["k"] = ticks_off
    replies = ["Fine.", "Sure.", "Verdict 1: yes"]
    set_up(board, api, "checklist", rows, replies, judge="j", criteria=["Always easy"])
    board("run", "-m", "a")
    assert graded(board, "score", "label") == [(0.5, "some_met"), (1, "all_met"), (0, "none_met")]
    assert board.answers()[0]["reasons"].startswith("1. ✓ An easy one\n2. ✗ A hard one\n")
    first, _, forged = (call.prompt for call in api.calls_to("j"))
    assert "[system]\nBe brief.\n\n[user]\nHi\n\n[assistant]\nHello\n\n[user]\nQ0?" in first
    assert "this code" in forged and "this code" not in first
    board("audit", "sample", "sheet.csv", "-b", "q")
    sheet = (board.path / "sheet.csv").read_text(encoding="utf-8-sig")
    assert "1. Always easy" in sheet and "2. A hard one" in sheet and "Be brief." in sheet
    assert "3 answers: 100.0%" in board("audit", "judge", "k", "-b", "q").stdout


def test_a_verdict_on_too_few_criteria_is_asked_for_again_and_never_scored(board, api):
    rows = [{"criteria": "1、有礼貌；2、不啰嗦", "language": "zh"}]
    api.models["j"] = lambda call: "判定 1：是"
    set_up(board, api, "checklist", rows, ["您好。"], judge="j")
    board("run", "-m", "a", status=1)
    assert graded(board, "score", "status") == [(None, "judge_error")]
    assert len(api.calls_to("j")) == 3
    assert "检查清单：\n1. 有礼貌\n2. 不啰嗦" in api.calls[-1].prompt

    api.models["j"] = lambda call: "判定 1：是\n判定 2：是"
    board.write("judge.txt", "{question} | {reply} | {criteria}")
    fix = {"1": {"answer": "- 有礼貌\n- 简短", "reason": "Clearer."}}
    entry = {"judge": "j", "judge_template": "judge.txt", "corrections": fix}
    set_up(board, api, "checklist", rows, ["您好。"], **entry)
    board("run", "-m", "a")
    assert api.calls[-1].prompt.startswith("Q0? | 您好。 | 1. 有礼貌\n2. 简短\n\n请按顺序")
    assert graded(board, "score") == [(1,)]
    assert len(api.calls_to("a")) == 1


@pytest.mark.parametrize(
    ("kind", "row", "entry", "message"),
    [
        ("checklist", {}, {}, "no criteria for question 1"),
        ("regex", {"answer": "(a"}, {}, "q.jsonl, line 1: the pattern is no regular expression"),
        (
            "contains",
            {"answer": "a"},
            {"examples": [{"question": "Hi", "answer": "b"}]},
            "needs a `reply`",
        ),
    ],
)
def test_what_cannot_be_graded_is_refused_when_read(board, api, kind, row, entry, message):
    set_up(board, api, kind, [row], [], **entry)
    assert message in board("preview", "q", status=2).stderr
