"""Our requests, beside those that the vendors' own SDKs send to the same server."""

import pytest

from runners import Request
from runners.api.anthropic import LONGEST_WITHOUT_STREAM
from tests.support.api import (
    adds,
    completion_events,
    message,
    message_events,
    stream,
    sums,
)
from tests.support.remote import with_runner

KEY = "parity-key-7f3a9c1e"
LIMIT = 100
MEANINGFUL = (
    "authorization",
    "api-key",
    "x-api-key",
    "anthropic-version",
    "content-type",
    "x-team",
)


def as_sent(call):
    headers = {name.lower(): value for name, value in call.headers.items()}
    return call.path, {name: headers.get(name) for name in MEANINGFUL}, call.body


def answers(call):
    is_anthropic = call.path.endswith("/messages")
    if call.body.get("stream"):
        return stream((message_events if is_anthropic else completion_events)(adds(call), "Hm."))
    return message(adds(call)) if is_anthropic else adds(call)


@pytest.fixture
def ours(board, api):
    """Runs the entries, and gives the request of each."""

    def run(**entries):
        api.models |= dict.fromkeys(entries, answers)
        board.env["KEY"] = KEY
        board.write_rows("sums.jsonl", sums(1))
        benchmark = {"kind": "number", "file": "sums.jsonl"}
        board.configure(
            models={name: api.entry(api_key_env="KEY", **keys) for name, keys in entries.items()},
            benchmarks={"sums": benchmark | {"sampling": {"max_tokens": LIMIT}}},
        )
        board("run")
        assert board.query("SELECT DISTINCT score FROM grade") == [(1,)]
        return {call.model: as_sent(call) for call in api.calls}

    return run


def test_openai_and_azure(ours, api):
    import openai

    root = api.url.removesuffix("/v1")
    sent = ours(
        plain={"provider": "openai", "headers": {"X-Team": "a"}, "body": {"verbosity": "low"}},
        thinks={"provider": "openai", "reasoning": "low", "stream": True},
        dated={"provider": "azure", "base_url": f"{root}/?api-version=2024-10-21"},
        current={"provider": "azure", "base_url": root},
        qwen={"provider": "alibaba", "reasoning": 500},
    )
    conversation = [{"role": "user", "content": api.calls[0].prompt}]

    def theirs(client, model, **arguments):
        with client:
            reply = client.chat.completions.create(model=model, messages=conversation, **arguments)
            chunks = list(reply) if arguments.get("stream") else []
        assert not chunks or chunks[-1].usage.completion_tokens == 7
        assert as_sent(api.calls[-1]) == sent[model]

    def usual():
        return openai.OpenAI(base_url=api.url, api_key=KEY)

    greedy = {"temperature": 0, "max_completion_tokens": LIMIT}
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    theirs(usual(), "plain", verbosity="low", extra_headers={"X-Team": "a"}, **greedy)
    theirs(usual(), "thinks", reasoning_effort="low", max_completion_tokens=8100, **streamed)
    budget = {"enable_thinking": True, "thinking_budget": 500}
    theirs(usual(), "qwen", max_completion_tokens=LIMIT + 500, extra_body=budget, **streamed)
    dated = openai.AzureOpenAI(azure_endpoint=root, api_version="2024-10-21", api_key=KEY)
    theirs(dated, "dated", **greedy)
    _, headers, body = sent["dated"]
    assert sent["current"] == ("/openai/v1/chat/completions", headers, body | {"model": "current"})


def test_anthropic(ours, api, board):
    import anthropic

    root = api.url.removesuffix("/v1")
    claude = {"provider": "anthropic", "base_url": root}
    sent = ours(
        plain=claude | {"sampling": {"stop": ["END"]}},
        budget=claude | {"reasoning": 2000},
        effort=claude | {"reasoning": "high", "base_url": f"{api.url}/messages"},
    )
    asked = {"messages": [{"role": "user", "content": api.calls[0].prompt}]}
    with anthropic.Anthropic(base_url=root, api_key=KEY) as client:
        create = client.messages.create
        create(model="plain", max_tokens=LIMIT, stop_sequences=["END"], **asked)
        thinking = {"type": "enabled", "budget_tokens": 2000}
        create(model="budget", max_tokens=2100, thinking=thinking, **asked)
        with client.messages.stream(
            model="effort",
            max_tokens=32_100,
            thinking={"type": "adaptive", "display": "summarized"},
            output_config={"effort": "high"},
            **asked,
        ) as events:
            final = events.get_final_message()
        assert {call.model: as_sent(call) for call in api.calls[3:]} == sent

        create(model="plain", max_tokens=LONGEST_WITHOUT_STREAM, **asked)
        with pytest.raises(ValueError, match="Streaming is required"):
            create(model="plain", max_tokens=LONGEST_WITHOUT_STREAM + 1, **asked)

    (thought, text), usage = final.content, final.usage
    assert board.query(
        "SELECT reasoning, text, prompt_tokens, completion_tokens FROM reply WHERE reasoning > ''"
    ) == [(thought.thinking, text.text, usage.input_tokens, usage.output_tokens)]


def test_anthropic_takes_the_system_message_apart(board, api, monkeypatch):
    import anthropic

    api.models["m"] = answers
    monkeypatch.setenv("KEY", KEY)
    turns = [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")]
    request = Request([{"role": "system", "content": "Be brief."}, *turns], {"max_tokens": LIMIT})
    entry = api.entry(provider="anthropic", api_key_env="KEY")
    with_runner(board, entry, lambda runner: runner.ask(request))
    with anthropic.Anthropic(base_url=api.url.removesuffix("/v1"), api_key=KEY) as client:
        client.messages.create(model="m", max_tokens=LIMIT, system="Be brief.", messages=turns)
    assert as_sent(api.calls[0]) == as_sent(api.calls[1])
