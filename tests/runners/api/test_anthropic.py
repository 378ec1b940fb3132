"""The Messages API: what its responses mean, and which names it accepts."""

import pytest
from aiohttp import web

from runners import ModelUnusable, Request
from tests.support.api import adds, error, message, number_of, sums
from tests.support.remote import with_runner

CLAUDE = {"provider": "anthropic"}


def test_every_stop_reason(sums_board):
    expected = {
        "end_turn": "ok",
        "stop_sequence": "ok",
        "tool_use": "ok",
        "max_tokens": "truncated",
        "model_context_window_exceeded": "truncated",
        "refusal": "refused",
        "pause_turn": "model_error",
        "schema_enforcement_failed": "model_error",
        None: "model_error",
    }
    cached = {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 1000}

    def claude(call):
        return message(adds(call), list(expected)[number_of(call)], "Answer: 7", **cached)

    board = sums_board(len(expected), a=claude, model=CLAUDE)
    board("run", status=1)
    assert [answer["status"] for answer in board.answers()] == list(expected.values())
    assert board.query(
        "SELECT DISTINCT reasoning, prompt_tokens, completion_tokens FROM reply"
    ) == [("Answer: 7", 1111, 7)]


def test_a_prompt_that_fits_is_answered_in_the_context_that_is_left(board, api):
    def nearly_full(call):
        limit = call.body["max_tokens"]
        said = f"input length and `max_tokens` exceed context limit: 199700 + {limit} > 200000"
        return error(400, said) if limit > 300 else message(str(limit))

    api.models["m"] = nearly_full
    request = Request([{"role": "user", "content": "Hi"}], {"max_tokens": 1000})
    assert with_runner(board, api.entry(**CLAUDE), lambda r: r.ask(request)).text == "300"


def test_an_episodes_empty_turn_is_left_out(board, api):
    api.models["m"] = lambda call: message("Yes")
    turns = [("user", "Go"), ("assistant", " "), ("user", "Again")]
    request = Request([{"role": role, "content": text} for role, text in turns], {"max_tokens": 9})
    with_runner(board, api.entry(**CLAUDE), lambda runner: runner.ask(request))
    assert [turn["content"] for turn in api.calls[0].body["messages"]] == ["Go", "Again"]


def test_only_a_whole_list_refuses_a_name_and_never_an_alias(board, api):
    def check(name, has_more):
        page = {"data": [{"id": "model-4-5-20250929"}], "has_more": has_more}
        api.listing = lambda: web.json_response(page)
        with_runner(board, api.entry(model=name, **CLAUDE), lambda runner: runner.check_service())

    for name in ("model-4-5-20250929", "model-4-5", "model-4-5-latest"):
        check(name, has_more=False)
    check("on-the-next-page", has_more=True)
    with pytest.raises(ModelUnusable, match="nearest that it lists: model-4-5-20250929"):
        check("modle-4-5", has_more=False)


def test_a_temperature_goes_with_the_version_that_takes_it(board, api):
    api.models |= dict.fromkeys(("older", "imitator"), lambda call: message(adds(call)))
    older = CLAUDE | {
        "headers": {"Anthropic-Version": "2023-06-01"},
        "sampling": {"temperature": 0},
    }
    entries = {"older": older, "imitator": {"runner": "anthropic"}}
    board.env["KEY"] = "k"
    board.write_rows("sums.jsonl", sums(1))
    board.configure(
        models={name: api.entry(api_key_env="KEY", **keys) for name, keys in entries.items()},
        benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
    )
    board("run")
    for name, bearer in (("older", None), ("imitator", "Bearer k")):
        (call,) = api.calls_to(name)
        sent = {header.lower(): value for header, value in call.headers.items()}
        assert (call.body["temperature"], sent["anthropic-version"]) == (0, "2023-06-01")
        assert (sent["x-api-key"], sent.get("authorization")) == ("k", bearer)
