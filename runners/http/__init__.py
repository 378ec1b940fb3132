"""The HTTP client of all runners: retries, rate limits, replicas and proxies."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from runners.conversation import Reply, Request


class ChatCall(NamedTuple):
    """A chat request in a server's format, and how to send it and read its response."""

    path: str  # the route after the base URL
    payload: dict[str, Any]  # the JSON body, with the messages and an output limit
    read: Callable[[str], Reply | None]  # finds the reply in a 200 response, or raises `NoReply`
    timeout: float  # seconds for one try
    tokens: int = 0  # the most that it may use, for the rate limit
    on_lost_try: Callable[[], Awaitable[None]] | None = None  # as in `Request`
    spare_tokens: int = 0  # as in `Request`
    request: Request = Request([], {})  # the messages and tools that the payload was made from
