"""Middleware that makes vLLM require the API key on every route, which its own check does not.

vLLM may have its own environment, so this file stands alone, in a folder for its PYTHONPATH.
"""

import os
import secrets
from typing import Any


class RequireKey:
    def __init__(self, app: Any) -> None:
        self._app = app
        self._expected = f"Bearer {os.environ['VLLM_API_KEY']}".encode()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        if scope["type"] == "lifespan" or secrets.compare_digest(given, self._expected):
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
