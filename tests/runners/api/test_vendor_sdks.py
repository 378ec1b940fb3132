"""Our requests, beside those that the vendors' own SDKs send to the same server."""

import json

import pytest

from runners import Request
from runners.api.anthropic import LONGEST_WITHOUT_STREAM
from tests.support.api import (
    adds,
    calling,
    completion,
    completion_events,
    message,
    message_events,
    stream,
    sums,
)
from tests.support.remote import with_runner
from tests.support.tool_calls import of_blocks, playing, thinking, tool_use, with_stock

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


# What the plugin guide's benchmark with a tool asks, offers and answers.
STOCK_QUESTION = {"role": "user", "content": "How many bolts and nuts are there?"}
COUNT = {"name": "count", "description": "Count an item in stock."}
ITEM = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}


def stock_of(item):
    return {"bolts": "41", "nuts": "17"}.get(item, "Error: invalid call.")


def our_episodes(board, api, model, **keys):
    """Plays the episode without streaming and with it, and gives the requests of each."""
    api.models |= {"whole": model, "streamed": model}
    board.env["KEY"] = KEY
    entry = api.entry(api_key_env="KEY", **keys)
    with_stock(board, whole=entry, streamed=entry | {"stream": True})
    board("run")
    assert board.query("SELECT score FROM grade") == [(1,), (1,)]
    sent = {name: list(map(as_sent, api.calls_to(name))) for name in api.models}
    api.calls.clear()
    return sent


def test_an_episode_with_tools_is_sent_as_openais_sdk_sends_it(board, api):
    import openai

    model = playing(
        calling(("count", {"item": "螺栓"}), reasoning_content="I need the tool."),
        calling(("count", {"item": "bolts"}), ("count", {"item": "nuts"}), text="Both, then."),
        completion("There are 58.", reasoning_content="41 + 17"),
    )
    ours = our_episodes(board, api, model, provider="openai", reasoning="low")
    tools = [{"type": "function", "function": COUNT | {"parameters": ITEM}}]
    asked = {"tools": tools, "reasoning_effort": "low", "max_completion_tokens": 10_048}

    def whole(**arguments):
        return client.chat.completions.create(**arguments).choices[0].message

    def streamed(**arguments):
        usage = {"include_usage": True}
        with client.chat.completions.stream(stream_options=usage, **arguments) as events:
            said = events.get_final_completion().choices[0].message
        # The SDK's helper adds these for its caller. They are no part of the API's message.
        added = {"__all__": {"index": True, "function": {"parsed_arguments"}}}
        kept = said.model_dump(exclude={"parsed": True, "tool_calls": added}, exclude_none=True)
        return openai.types.chat.ChatCompletionMessage.construct(**{"content": None} | kept)

    with openai.OpenAI(base_url=api.url, api_key=KEY) as client:
        for ask in (whole, streamed):
            messages = [STOCK_QUESTION]
            for _ in range(3):
                messages.append(said := ask(model=ask.__name__, messages=messages, **asked))
                for call in said.tool_calls or ():
                    result = stock_of(json.loads(call.function.arguments)["item"])
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            assert list(map(as_sent, api.calls_to(ask.__name__))) == ours[ask.__name__]


def test_an_episode_with_tools_is_sent_as_anthropics_sdk_sends_it(board, api):
    import anthropic

    model = playing(
        of_blocks(thinking("", "sig-0"), tool_use("toolu_0", "count")),
        of_blocks(
            thinking("It needs an item. 两个。", "sig-1"),
            {"type": "redacted_thinking", "data": "secret"},
            "Bolts first.",
            tool_use("toolu_1", "count", item="bolts") | {"caller": {"type": "direct"}},
            thinking("And the nuts.", "sig-2"),
            tool_use("toolu_2", "count", item="nuts"),
        ),
        of_blocks(thinking("41 + 17", "sig-3"), "There are 58."),
    )
    ours = our_episodes(board, api, model, provider="anthropic", reasoning=2000)
    asked = {
        "tools": [COUNT | {"input_schema": ITEM}],
        "thinking": {"type": "enabled", "budget_tokens": 2000},
        "max_tokens": 4048,
    }

    def whole(**arguments):
        return client.messages.create(**arguments).content

    def streamed(**arguments):
        with client.messages.stream(**arguments) as events:
            return events.get_final_message().content

    with anthropic.Anthropic(base_url=api.url.removesuffix("/v1"), api_key=KEY) as client:
        for ask in (whole, streamed):
            messages = [STOCK_QUESTION]
            for _ in range(3):
                blocks = ask(model=ask.__name__, messages=messages, **asked)
                results = [
                    {"type": "tool_result", "tool_use_id": block.id}
                    | {"content": stock_of(block.input.get("item"))}
                    for block in blocks
                    if block.type == "tool_use"
                ]
                messages.append({"role": "assistant", "content": blocks})
                messages.append({"role": "user", "content": results})
            assert list(map(as_sent, api.calls_to(ask.__name__))) == ours[ask.__name__]
