"""Tool calls through the API runners: reading them, handing turns back, and refusals of tools."""

import json

import pytest

from runners import Request, RequestFailed, Unsupported
from runners.api.anthropic_form import to_anthropic, tool_definition
from runners.api.chat_completions import read_completion, written_turn
from runners.conversation import as_message, user_message
from runners.token_counts import cut_if_at_limit, most_tokens
from tests.support.api import adds, calling, completion, error, event_text, stream, sums, tool
from tests.support.remote import api_with_pages, asking, with_runner  # noqa: F401
from tests.support.tool_calls import (
    STOCK,
    of_blocks,
    playing,
    thinking,
    tool_use,
    turn_of,
    with_stock,
)

TOOLS = [tool("weather", temperature="number")]
LIMIT = {"max_tokens": 2048, "temperature": 0}


def called(id, arguments="{}", name="weather", **keys):
    call = {"id": id, "name": name, "arguments": arguments}
    return {"role": "assistant", "content": "", "tool_calls": [call], **keys}


def result(id, text="Sunny"):
    return {"role": "tool", "content": text, "tool_call_id": id}


WRITTEN = [user_message("Go"), called("functions.weather:0"), result("functions.weather:0")]


def ask(board, api, *requests, **keys):
    """Each request's reply or failure, from one runner."""

    async def each(runner):
        outcomes = []
        for request in requests:
            try:
                outcomes.append(await runner.ask(request))
            except (RequestFailed, Unsupported) as failure:
                outcomes.append(failure)
        return outcomes

    return with_runner(board, api.entry(**keys), each)


def of_deltas(*deltas):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return [*chunks, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}, "[DONE]"]


def piece(index, id, name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": id, "function": function}]}


A, B = '{"a": 1}', '{"b": 2}'


@pytest.mark.parametrize(
    ("pieces", "calls"),
    [
        ([(0, "x", "f", ""), (1, "y", "g", ""), (0, "", "", A), (1, "", "", B)], f"f{A} g{B}"),
        ([(None, "x", "f", A), (None, "y", "f", A)], f"f{A} f{A}"),
        ([(0, "", "f", A), (0, "", "f", B)], f"f{A} f{B}"),
        ([(0, "x", "f", A[:3]), (0, "", "", A[3:]), (0, "y", "g", B)], f"f{A} g{B}"),
        ([(None, "", "f", ""), (None, "", "", A)] * 2, f"f{A} f{A}"),
        ([(None, "x", "f", ""), (None, "y", "g", ""), (None, "x", "", A)], f"f{A} g"),
        ([(0, "x", "f", A[:3]), (0, "x", "f", A[3:]), (0, "x", "f", "")], f"f{A}"),
        ([(0, "x", "f", A[:3]), (0, "", "", A[3:]), (0, "x", "f", A)], f"f{A}"),
        ([(0, "x", "f", A[:3]), (1, "", "", A[3:])], f"f{A}"),
        ([(0, "x", "get_", ""), (0, "", "time", ""), (0, "", "", A)], f"get_time{A}"),
        ([(0, "x", "f", {"a": 1})], f"f{A}"),
        ([(0, "x", "f", A), (0, "", "", B)], f"f{A}{B}"),
    ],
)  # fmt: skip
def test_the_pieces_of_a_stream_make_up_its_calls(pieces, calls):
    reply = read_completion(event_text(of_deltas(*(piece(*each) for each in pieces))))
    assert " ".join(call["name"] + call["arguments"] for call in reply.tool_calls) == calls


def test_a_call_that_fills_the_limit_unfinished_is_truncated():
    def ending(arguments, limit):
        reply = read_completion(json.dumps(calling(("f", arguments))))
        return cut_if_at_limit(reply, limit).finish_reason

    assert [ending(A[:3], 7), ending(A[:3], 8), ending(A, 7)] == ["length", "stop", "stop"]


SIGNED = {"extra_content": {"google": {"thought_signature": "abc"}}}
DETAIL = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
ENCRYPTED = {"type": "reasoning.encrypted", "data": "xyz", "index": 0}
PART = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}


@pytest.mark.parametrize(
    ("deltas", "sent"),
    [
        ([{"reasoning_content": "H"}, {"reasoning_content": "m"}], {"reasoning_content": "Hm"}),
        ([{"reasoning": "Hm"}], {"reasoning": "Hm"}),
        ([SIGNED], SIGNED),
        ([{"content": [PART]}], {"content": [PART]}),
        ([{"content": "<think>Hm</think>\n"}], {"content": "<think>Hm</think>\n"}),
        (
            [
                {"reasoning": "H", "reasoning_details": [DETAIL | {"text": "H", "signature": ""}]},
                {"reasoning": "m", "reasoning_details": [DETAIL | {"text": "m"}]},
                {"reasoning_details": [DETAIL | {"signature": "s"}, ENCRYPTED, ENCRYPTED]},
            ],
            {"reasoning_details": [DETAIL | {"text": "Hm", "signature": "s"}, *[ENCRYPTED] * 2]},
        ),
    ],
)
def test_reasoning_goes_back_as_it_came_and_only_with_tools(deltas, sent):
    signed = {"tool_calls": [piece(None, "x", "f", A)["tool_calls"][0] | SIGNED]}
    response = event_text(of_deltas(*deltas, signed, piece(None, "y", "g", B)))
    turn = written_turn(as_message(read_completion(response, uses_tools=True)), frozenset())
    first, second = turn.pop("tool_calls")
    assert (first["extra_content"], "extra_content" in second) == (SIGNED["extra_content"], False)
    assert turn == {"role": "assistant", "content": None} | sent
    assert read_completion(response).provider_data is None


def test_a_written_dialogue_in_anthropics_form():
    dialogue = [
        *WRITTEN,
        {"role": "system", "content": "Be brief."},
        called("same"),
        result("same", ""),
        called("same", A) | {"content": "Again."},
        result("same"),
        {"role": "assistant", "content": " "},
        user_message("Well?"),
    ]

    def answered(id, **content):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, **content}]}

    again = [{"type": "text", "text": "Again."}, tool_use("call00002", "weather", a=1)]
    assert to_anthropic(dialogue) == {
        "system": "Be brief.",
        "messages": [
            user_message("Go"),
            {"role": "assistant", "content": [tool_use("call00000", "weather")]},
            answered("call00000", content="Sunny"),
            {"role": "assistant", "content": [tool_use("same", "weather")]},
            answered("same"),
            {"role": "assistant", "content": again},
            answered("call00002", content="Sunny"),
            user_message("Well?"),
        ],
    }
    schema = {"type": "object", "properties": {}}
    assert tool_definition({"function": {"name": "f"}}) == {"name": "f", "input_schema": schema}


@pytest.mark.parametrize(
    ("refusal", "lacks", "preset"),
    [
        (
            "Missing `reasoning_content` field in the assistant message at message index 1.",
            lambda turns: not turns[1].get("reasoning_content"),
            "deepseek",
        ),
        (
            "thinking is enabled but reasoning_content is missing in assistant tool call message",
            lambda turns: not turns[1].get("reasoning_content"),
            "moonshot",
        ),
        (
            "Invalid request: the message at position 3 with role 'assistant' must not be empty",
            lambda turns: turns[3]["role"] == "assistant",
            "moonshot",
        ),
        (
            "Function call is missing a thought_signature in functionCall parts.",
            lambda turns: "extra_content" not in turns[1]["tool_calls"][0],
            "gemini",
        ),
        (
            "Tool call id was functions.weather:0 but must be a-z, A-Z, 0-9, with a length of 9.",
            lambda turns: json.dumps(turns).count('"call00000"') != 2,
            None,
        ),
        (
            "'messages.1' : for 'role:assistant' the following must be satisfied"
            "[('messages.1' : property 'reasoning' is unsupported)]",
            lambda turns: "reasoning" in turns[1],
            None,
        ),
    ],
)  # fmt: skip
def test_a_demand_on_earlier_turns_is_met_after_one_refusal(board, api, refusal, lacks, preset):
    api.models["m"] = lambda call: error(400, refusal) if lacks(call.body["messages"]) else "Yes"
    turns = [*WRITTEN, {"role": "assistant", "content": ""}, user_message("Well?")]
    turns[1] = turns[1] | {"provider_data": {"fields": {"reasoning": "Hm"}}}
    request = Request(turns, LIMIT, tools=TOOLS)
    assert [reply.text for reply in ask(board, api, request, request)] == ["Yes", "Yes"]
    assert len(api.calls) == 3
    if preset:
        ask(board, api, request, provider=preset)
        assert len(api.calls) == 4


def test_thinking_that_claude_refuses_is_left_out_and_later_thinking_is_kept(board, api):
    def signatures(call):
        turns = (each["content"] for each in call.body["messages"] if each["role"] == "assistant")
        return [block["signature"] for turn in turns for block in turn if "signature" in block]

    def claude(call):
        """A signature holds only under the tools that it was made with."""
        turn, offered = turn_of(call), len(call.tools)
        if any(not each.startswith(f"{offered}-") for each in signatures(call)):
            return error(400, "messages.1.content.0: Invalid `signature` in `thinking` block.")
        said = tool_use(f"t{turn}", "count", item="nuts") if turn < 3 else "58"
        return of_blocks(thinking("Hm", f"{offered}-{turn}"), said)

    api.models["m"] = claude
    with_stock(board, m=api.entry(provider="anthropic", reasoning=True))
    more = '            chat.tools[1:] = [{"name": "order"}]\n            for call in'
    board.write("plugins/stock.py", STOCK.replace("            for call in", more))
    assert "refuses its earlier thinking" in board("run").stderr
    assert list(map(signatures, api.calls)) == [[], ["1-0"], [], ["2-1"], ["2-1", "2-2"]]
    assert board.score()["score"] == 100


def test_signatures_outlast_a_kill_and_are_not_published(board, api):
    signature = "c2lnbmF0dXJlLW9mLWEtdGhvdWdodA"
    model = playing(
        of_blocks(thinking("Half a pair: \ud83d", signature), tool_use("t", "count", item="nuts")),
        of_blocks("58"),
    )

    def killing(call):
        if turn_of(call):
            running.kill()
        return model(call)

    api.models["m"] = killing
    with_stock(board, m=api.entry(provider="anthropic", concurrency=1))
    running = board.start("run")
    running.communicate(timeout=120)
    api.models["m"] = model
    board("run")
    _, before, after = (call.body["messages"] for call in api.calls)
    assert after == before
    assert after[1]["content"][0]["signature"] == signature
    board("build")
    board("release", "first")
    for options in (["--public"], ["--submission", "-m", "m"], ["--format", "jsonl"]):
        board("export", *options)
    assert signature not in json.dumps(board.answers())
    assert [file.name for file in board.files_containing(signature)] == ["results.db"]


def test_a_malformed_call_is_stored_as_written_and_the_episode_goes_on(board, api):
    def strict(call):
        for turn in call.body["messages"]:
            assert all(json.loads(c["function"]["arguments"]) for c in turn.get("tool_calls", ()))
        return completion("58") if call.results else calling(("my.count", '{"item": nuts'))

    api.models["m"] = strict
    with_stock(board, m=api.entry())
    board("run")
    [(stored,)] = board.query("SELECT tool_calls FROM reply WHERE tool_calls IS NOT NULL")
    assert json.loads(stored) == [
        {"id": "call_0", "name": "my.count", "arguments": '{"item": nuts'}
    ]
    sent = api.calls[1].body["messages"][1]["tool_calls"][0]["function"]
    assert sent == {"name": "my_count", "arguments": '{"INVALID_JSON": "{\\"item\\": nuts"}'}
    assert board.score()["score"] == 100


@pytest.mark.parametrize(
    ("response", "written"),
    [
        (lambda: error(500, "error parsing tool call: raw='rate limit', err=bad"), "rate limit"),
        (lambda: error(400, "Failed.", code="tool_use_failed", failed_generation="<f{"), "<f{"),
        (lambda: stream([{"error": "error parsing tool call: raw='1/2', err=bad"}]), "1/2"),
        (lambda: completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL"), ""),
    ],
)
def test_a_call_that_the_server_cannot_parse_is_the_models_mistake(board, api, response, written):
    api.models["m"] = lambda call: response()
    (reply,) = ask(board, api, asking("Go", 99, tools=TOOLS))
    assert (reply.tool_calls, len(api.calls)) == ([{"id": "", "name": "", "arguments": written}], 1)


@pytest.mark.parametrize(
    ("status", "said", "remedy"),
    [
        (400, "registry.ollama.ai/library/gemma:2b does not support tools", "chat template"),
        (404, "tools is not supported in this model.", "chat template"),
        (400, "Unsupported parameter: 'tools' is not supported with this model.", "chat template"),
        (400, "Unrecognized request argument supplied: tools", "chat template"),
        (400, "`tool calling` is not supported with this model", "chat template"),
        (400, "Function calling is not enabled for models/gemma-3-12b-it", "chat template"),
        (500, "Unsupported param: tools", "chat template"),
        (500, "tools param requires --jinja flag", "Start llama-server"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice to be set', "Start vLLM"),
        (404, "No endpoints found that support tool use.", "body.provider.only"),
        (400, "Function tools with reasoning_effort are not supported", "reasoning = false"),
        (400, "Thinking may not be enabled when tool_choice forces tool use.", "`body`"),
        (418, "Ask without functions.", "Ask without"),
    ],
)
def test_a_refusal_of_tools_is_asked_for_once(board, api, status, said, remedy):
    api.models["m"] = lambda call: error(status, said) if call.tools else "Yes"
    requests = [asking("Go", 2048, tools=TOOLS, spare_tokens=1000)] * 2 + [asking("Go", 9)]
    first, second, plain = ask(board, api, *requests, reasoning="low", errors={"no_tools": [418]})
    assert (type(first), str(first), plain.text) == (Unsupported, str(second), "Yes")
    assert said.rstrip(".") in str(first) and remedy in str(first)
    assert [call.tools for call in api.calls] == [TOOLS, []]


@pytest.mark.parametrize(
    ("said", "param"),
    [
        ("Invalid schema for function 'weather': 'temperature' is unsupported", "tools[0]"),
        ("Invalid schema for function 'get_credit_balance': 'x' is not valid", None),
        ("tools.0.custom.input_schema: JSON schema is invalid", None),
        ("Unknown name \"const\" at 'tools[0].function_declarations[0].parameters'", None),
        ("tools[0].function.strict: this tool is not supported", None),
        ("The tool's parameter `temperature` is invalid", None),
    ],
)  # fmt: skip
def test_a_refused_schema_fails_its_own_request_alone(board, api, said, param):
    api.models["m"] = lambda call: "Yes" if api.calls[1:] else error(400, said, param=param)
    request = Request([user_message("Go")], LIMIT, tools=TOOLS, spare_tokens=1000)
    failure, reply = ask(board, api, request, request)
    assert (isinstance(failure, RequestFailed), reply.text) == (True, "Yes")
    assert api.calls[0].body == api.calls[1].body


def test_a_model_without_tools_still_answers_other_questions(board, api):
    api.models["m"] = lambda call: (
        error(400, "m does not support tools") if call.tools else adds(call)
    )
    board.write("plugins/stock.py", STOCK)
    board.write_rows("sums.jsonl", sums(2))
    stock = {"kind": "plugins/stock.py", "repeats": 60, "sampling": {"temperature": 1}}
    benchmarks = {"stock": stock, "sums": {"kind": "number", "file": "sums.jsonl"}}
    board.configure(models={"m": api.entry(concurrency=2)}, benchmarks=benchmarks)
    assert "answered HTTP 400: m does not support tools. Serve" in board("run").stderr
    assert board.score("-b", "sums")["score"] == 100
    assert sum(bool(call.tools) for call in api.calls) <= 2


def test_a_refused_temperature_is_dropped_and_the_tools_are_not(board, api):
    refusal = "Unsupported value: 'temperature' does not support 0 with this model."
    api.models["m"] = lambda call: error(400, refusal) if "temperature" in call.body else "Yes"
    ask(board, api, Request(WRITTEN, LIMIT, tools=TOOLS))
    assert [call.tools for call in api.calls] == [TOOLS, TOOLS]


def test_the_output_limit_is_fitted_beside_the_tools(board, api):
    def nearly_full(call):
        limit = call.body["max_tokens"]
        said = f"maximum context length is 1000 tokens (300 in the messages, 200 in the functions, and {limit} in the completion)"  # noqa: E501
        return error(400, said, param="messages") if limit > 500 else str(limit)

    api.models["m"] = nearly_full
    assert ask(board, api, Request(WRITTEN, LIMIT, tools=TOOLS))[0].text == "500"


def test_a_body_never_replaces_a_questions_tools(board, api):
    api.models["m"] = lambda call: "Yes"
    own = [tool("weather"), {"type": "web_search"}]
    requests = asking("Go", 9, tools=TOOLS), asking("Go", 9)
    ask(board, api, requests[0], body={"tools": own})
    assert api.calls[0].tools == [*TOOLS, own[1]]
    ask(board, api, *requests, body={"tool_choice": "required"})
    assert [call.body.get("tool_choice") for call in api.calls[1:]] == ["required", None]
    refusal, reply = ask(board, api, *requests, body={"tool_choice": "none"})
    assert (type(refusal), reply.text) == (Unsupported, "Yes")


def test_a_key_that_a_stream_splits_is_removed_from_calls(board, api, monkeypatch):
    monkeypatch.setenv("KEY", key := "sk-Zq81mXw04LtPvb73")
    halves = [piece(0, "x", "f", half) | {"reasoning": half} for half in (key[:9], key[9:])]
    api.models["m"] = lambda call: stream(of_deltas(*halves))
    (reply,) = ask(board, api, asking("Go", 9, tools=TOOLS), api_key_env="KEY")
    assert reply.tool_calls and reply.provider_data and key not in repr(reply)


def test_openrouter_prefers_a_host_with_tools_and_sends_them_to_no_other(board, api):
    api.models["m"] = lambda call: call.body["provider"]["only"][0]
    hosts = [{"tag": tag, "supported_parameters": [tag]} for tag in ("temperature", "tools")]
    api.pages["/v1/models/m/endpoints"] = {"data": {"endpoints": hosts}}
    request = asking("Go", 9, tools=TOOLS)
    assert ask(board, api, request, provider="openrouter")[0].text == "tools"
    del hosts[1]
    assert isinstance(ask(board, api, request, provider="openrouter")[0], Unsupported)


def test_ollama_is_checked_for_a_prompt_that_its_tools_make_too_long(board, api):
    api.models["m"] = lambda call: calling(("weather", {}))
    request = asking("Go", 9, tools=[tool("weather", "word " * 3000)])
    (failure,) = ask(board, api, request, provider="ollama")
    assert "too small for the prompt" in str(failure)
    assert [call.tools for call in api.calls] == [request.tools] * 2


def test_tools_count_in_the_estimate_and_against_the_spending_limit(board, api):
    api.models["m"] = lambda call: "58"
    with_stock(board, m=api.entry(price={"input": 100, "output": 0}))
    board.write("plugins/stock.py", STOCK.replace('in stock."', 'in stock." * 2000'))
    assert "1.17" in board("run", "--dry-run").stdout
    board("run", "--max-cost", 4, status=1)
    assert api.calls == []
    long = called("x", "a" * 1000, provider_data={"fields": {"reasoning": "b" * 1000}})
    assert most_tokens([long]) > 2000
