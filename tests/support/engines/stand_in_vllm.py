"""A `vllm` program that starts at once, and records its command line and requests.

It adds numbers up to the `skill` in its model's config.json, and fails from `fails_from` on.
If that file has a `response`, it sends that instead, and its `prompt_text` as every prompt.
"""

import json
import os
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def stand_in_vllm(folder):
    """The program. It writes `vllm.jsonl` beside itself."""
    program = folder / "vllm"
    program.write_text(f"#!{sys.executable} -IS\n{Path(__file__).read_text()}")
    program.chmod(0o755)
    return program


def recorded(program):
    return [json.loads(line) for line in program.with_suffix(".jsonl").read_text().splitlines()]


def _record(entry):
    with Path(sys.argv[0]).with_suffix(".jsonl").open("a") as file:
        file.write(json.dumps(entry) + "\n")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send({"version": "stand-in"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        _record(body | {"path": self.path})
        if self.path == "/tokenize":
            return self._send({"tokens": [1], "max_model_len": 4096})
        config = json.loads(Path(sys.argv[2], "config.json").read_text())
        if response := config.get("response"):
            is_chat = self.path != "/detokenize"
            return self._send(response if is_chat else {"prompt": response["prompt_text"]})
        numbers = re.search(r"(\d+) \+ (\d+)", body["messages"][-1]["content"])
        a, b = map(int, numbers.groups() if numbers else (0, 0))
        if a >= config.get("fails_from", a + 1):
            return self._send({"error": {"message": "no"}}, 400)
        message = {"content": f"The answer is {a + b + (a >= config.get('skill', 0))}."}
        choice = {"message": message, "finish_reason": "stop"}
        return self._send({"model": body["model"], "choices": [choice]})

    def _send(self, answer, status=200):
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


if __name__ == "__main__":
    _record({"arguments": sys.argv[1:], "date": os.environ.get("VLLM_SYSTEM_START_DATE")})
    ThreadingHTTPServer.request_queue_size = 128
    port = int(sys.argv[sys.argv.index("--port") + 1])
    ThreadingHTTPServer(("127.0.0.1", port), _Handler).serve_forever()
