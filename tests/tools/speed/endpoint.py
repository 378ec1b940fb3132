"""An OpenAI-style server on loopback, in a process of its own, which counts what it is asked.

To profile against it by hand: python -m tests.tools.speed.endpoint [LATENCY] prints its address.
"""

import asyncio
import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from aiohttp import web

from tests.tools.speed.sums import reply_to


class Tally:
    def __init__(self, latency):
        self.latency = latency
        self.prompts = []
        self.first_arrival = self.last_reply = 0
        self.in_flight = self.most_at_once = 0

    async def chat(self, request):
        arrival = time.perf_counter()
        self.first_arrival = self.first_arrival or arrival
        self.in_flight += 1
        self.most_at_once = max(self.most_at_once, self.in_flight)
        asked = await request.json()
        prompt = asked["messages"][-1]["content"]
        self.prompts.append(prompt)
        message = {"role": "assistant", "content": reply_to(prompt)}
        response = web.json_response(
            {
                "id": f"chatcmpl-{len(self.prompts)}",
                "object": "chat.completion",
                "created": int(time.time()),
                "model": asked["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 12, "completion_tokens": 2, "total_tokens": 14},
            }
        )
        if self.latency:
            await asyncio.sleep(arrival + self.latency - time.perf_counter())
        self.in_flight -= 1
        self.last_reply = time.perf_counter()
        return response

    async def restart(self, request):
        """Report what was seen, and begin anew with the latency that the request gives."""
        seen = {
            "requests": len(self.prompts),
            "questions": len(set(self.prompts)),
            "most_at_once": self.most_at_once,
            "span": self.last_reply - self.first_arrival,
        }
        self.__init__(await request.json())
        return web.json_response(seen)


class Endpoint:
    def __init__(self, url):
        self.url = url

    def restart(self, latency=0):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/restart", json.dumps(latency).encode(), 60) as response:
            return json.load(response)


@contextmanager
def running_endpoint():
    command = [sys.executable, "-m", __spec__.name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Endpoint(server.stdout.readline().strip())
        finally:
            server.kill()


def serve(latency):
    tally, app = Tally(latency), web.Application()
    app.router.add_post("/v1/chat/completions", tally.chat)
    app.router.add_post("/v1/restart", tally.restart)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    web.run_app(app, sock=listener, access_log=None, print=None, backlog=1024)


if __name__ == "__main__":
    serve(float(sys.argv[1]) if sys.argv[1:] else 0)
