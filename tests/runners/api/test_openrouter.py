"""OpenRouter, which spreads requests over hosts and compresses prompts unless it is told not to."""

from itertools import cycle

import pytest

from tests.support.api import adds, completion, completion_events, error, stream
from tests.support.remote import api_with_pages, asking, with_runner  # noqa: F401

ROUTER = {"provider": "openrouter", "model": "maker/m"}
WHOLE_PROMPT = {"id": "context-compression", "enabled": False}


def host(tag, quantization, price="1", **facts):
    return {
        "tag": tag,
        "quantization": quantization,
        "context_length": 131_072,
        "pricing": {"completion": price},
        "supported_parameters": ["temperature", "max_tokens"],
        **facts,
    }


HOSTS = [
    host("cheap/fp4", "fp4", "0.1"),
    host("short/bf16", "bf16", "0.2", context_length=8192),
    host("dear/bf16", "bf16", "3"),
    host("full/bf16", "bf16", "2"),
    host("full/flex", "bf16", "1", service_tier="flex"),
    host("half/fp8", "fp8"),
]


def serve(api, hosts, ruled_out=()):
    balanced = cycle(each["tag"] for each in hosts)

    def router(call):
        (tag,) = call.body.get("provider", {}).get("only") or [next(balanced)]
        if tag in ruled_out:
            return error(404, "No endpoints found matching your data policy.", code=404)
        return completion(adds(call)) | {"provider": tag}

    api.models["maker/m"] = router
    api.pages["/v1/models/maker/m/endpoints"] = {"data": {"endpoints": hosts}}


@pytest.mark.parametrize(
    ("hosts", "ruled_out", "routing", "chosen"),
    [
        (HOSTS, [], {}, "full/bf16"),
        ([*HOSTS, host("maker", "unknown")], [], {}, "maker"),
        ([*HOSTS, host("maker", "unknown")], ["maker", "full/bf16"], {}, "dear/bf16"),
        (HOSTS, [], {"quantizations": ["fp8", "fp4"]}, "half/fp8"),
        (HOSTS, [], {"only": ["cheap/fp4"]}, "cheap/fp4"),
    ],
)
def test_one_host_gives_every_reply(sums_board, api, hosts, ruled_out, routing, chosen):
    keys = ROUTER | ({"body": {"provider": routing}} if routing else {})
    board = sums_board(6, a=adds, model=keys)
    serve(api, hosts, ruled_out)
    board("run", "--limit", 3)
    serve(api, hosts[::-1], ruled_out)
    board("run")
    result = board.score()
    assert (result["score"], result["rank_best"]) == (100, 1)
    assert result["setup"]["served_as"] == [f"maker/m via {chosen}"]
    assert all(call.body["plugins"] == [WHOLE_PROMPT] for call in api.calls)


def test_with_every_host_ruled_out_the_model_stops(sums_board, api):
    board = sums_board(2, a=adds, model=ROUTER)
    serve(api, HOSTS[:2], ["cheap/fp4", "short/bf16"])
    assert "the account's privacy settings" in board("run", status=1).stderr


def test_a_stream_names_its_host_and_the_entrys_plugins_stay(board, api):
    events = [e if e == "[DONE]" else e | {"provider": "Full"} for e in completion_events("Yes")]
    api.models["maker/m"] = lambda call: stream(events)
    keys = api.entry(**ROUTER, stream=True, body={"plugins": [{"id": "web"}]})
    reply = with_runner(board, keys, lambda runner: runner.ask(asking("Hi", 9)))
    assert reply.served_model == "served via Full"
    assert api.calls[0].body["plugins"] == [{"id": "web"}, WHOLE_PROMPT]


def test_spare_tokens_are_held_to_what_the_host_writes(board, api):
    serve(api, [host("small", "fp8", max_completion_tokens=8192)])
    request = asking("1 + 1", 18_048, spare_tokens=16_000)
    with_runner(board, api.entry(**ROUTER), lambda runner: runner.ask(request))
    assert [call.body["max_tokens"] for call in api.calls] == [8192]
