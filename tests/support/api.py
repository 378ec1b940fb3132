"""A scripted OpenAI-style server on loopback. It stands in for paid APIs and judges."""

import asyncio
import json
import re
import threading
import time
from dataclasses import dataclass

from aiohttp import web


@dataclass
class Call:
    body: dict
    headers: dict
    path: str = ""  # with its query

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def tools(self):
        return self.body.get("tools", [])

    @property
    def results(self):
        """The texts of the tool messages so far."""
        return [each["content"] for each in self.body["messages"] if each["role"] == "tool"]


def completion(content, finish_reason="stop", model=None, **message):
    return {
        "model": model,
        "choices": [
            {
                "message": {"role": "assistant", "content": content, **message},
                "finish_reason": finish_reason,
            }
        ],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7},
    }


def calling(*calls, text=None, finish_reason="tool_calls", **message):
    """A completion that calls tools: `calling(("add", {"a": 1}), ("add", "{not JSON"))`."""
    made = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for number, (name, a) in enumerate(calls)
    ]
    return completion(text, finish_reason, tool_calls=made, **message)


def tool(name, description="", **types):
    """A tool's definition, with required parameters: `tool("add", a="integer", b="integer")`."""
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    function = {"name": name, "description": description or name, "parameters": parameters}
    return {"type": "function", "function": function}


def error(status, message="It broke.", headers=None, **fields):
    body = {"error": {"message": message, **fields}}
    return web.json_response(body, status=status, headers=headers)


def message(text, stop_reason="end_turn", thinking=None, **usage):
    """A response of Anthropic's Messages API."""
    thought = [{"type": "thinking", "thinking": thinking, "signature": "s"}] if thinking else []
    return {
        "type": "message",
        "role": "assistant",
        "content": [*thought, {"type": "text", "text": text}],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 11, "output_tokens": 7, **usage},
    }


def event_text(events):
    """Server-sent events. One that has a type is named by it, as Anthropic's are."""
    text = ": keep-alive\r\n\r\n"
    for event in events:
        if isinstance(event, dict) and "type" in event:
            text += f"event: {event['type']}\n"
        data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
        text += f"data: {data}\n\n"
    return text


def stream(events):
    return web.Response(text=event_text(events), content_type="text/event-stream")


def completion_events(text, thinking=""):
    deltas = [{"reasoning_content": c} for c in thinking] + [{"content": c} for c in text]
    return [
        {"choices": [], "prompt_filter_results": [{"content_filter_results": {}}]},
        *({"model": "served", "choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}},
        "[DONE]",
    ]


def message_events(text, thinking=""):
    start = message("", None, output_tokens=1) | {"model": "served", "content": []}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, (kind, whole) in enumerate({"thinking": thinking, "text": text}.items()):
        block = {"type": kind, kind: ""}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        for delta in ({"type": f"{kind}_delta", kind: c} for c in whole):
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    usage = {"input_tokens": None, "output_tokens": 7}
    end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    return [*events, end, {"type": "message_stop"}]


def adds(call):
    """A model that gets every question of `sums` right."""
    return f"Answer: {sum(map(int, re.findall(r'[0-9]+', call.prompt)))}"


def number_of(call):
    """Which question of `sums` this is."""
    return int(re.search(r"[0-9]+", call.prompt)[0])


def sums(count, categories=("easy", "hard")):
    return [
        {
            "id": f"q{n}",
            "question": f"What is {n} + 1000?",
            "answer": str(n + 1000),
            "category": categories[n % len(categories)],
        }
        for n in range(count)
    ]


class ScriptedApi:
    """`models` maps a name to a function of the call: text, a body, or an aiohttp response."""

    def __init__(self):
        self.models = {}
        self.calls = []
        self.replied = 0
        self.delay = 0
        self.listing = None  # a function that answers /models in place of the true list
        self.most_at_once = self._at_once = 0
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**26)
        app.add_routes(
            [web.get("/v1/models", self._list), web.post("/v1/chat/completions", self._chat)]
        )
        app.add_routes([web.post("/v1/completions", self._chat)])
        app.add_routes(
            [web.post("/v1/messages", self._chat), web.post("/openai/{azure:.*}", self._chat)]
        )
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        # Not in this thread, which Playwright's own loop may hold.
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    def entry(self, **keys):
        return {"base_url": self.url, "retries": 1, **keys}

    def calls_to(self, model):
        return [call for call in self.calls if call.model == model]

    def wait_for_replies(self, count):
        deadline = time.monotonic() + 120
        while self.replied < count:
            assert time.monotonic() < deadline, f"only {self.replied} requests came"
            time.sleep(0.005)

    def close(self):
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _shut_down(self):
        await self._runner.cleanup()
        stalled = asyncio.all_tasks() - {asyncio.current_task()}
        for task in stalled:
            task.cancel()
        await asyncio.gather(*stalled, return_exceptions=True)

    async def _listen(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()

    async def _list(self, _request):
        if self.listing:
            return self.listing()
        return web.json_response({"data": [{"id": name} for name in self.models]})

    async def _chat(self, request):
        call = Call(await request.json(), dict(request.headers), request.path_qs)
        self.calls.append(call)
        if call.model not in self.models:
            return error(404, f"The model {call.model} does not exist.", code="model_not_found")
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        await asyncio.sleep(self.delay)
        answer = self.models[call.model](call)
        if asyncio.iscoroutine(answer):
            answer = await answer
        self._at_once -= 1
        self.replied += 1
        if isinstance(answer, str):
            answer = completion(answer)
        if isinstance(answer, dict):
            return web.json_response(answer | {"model": answer.get("model") or call.model})
        return answer


def two_in_three(call):
    return adds(call) if number_of(call) % 3 else "Answer: -1"
