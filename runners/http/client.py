"""Sends single HTTP requests to one server, and explains their failures to the user."""

import json
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from time import monotonic
from typing import Any

import aiohttp

from runners.conversation import Reply
from runners.errors import ModelUnusable
from runners.http import ChatCall
from runners.http.api_errors import (
    REMEDIES,
    ApiError,
    BadRequest,
    Cause,
    Classifier,
    NoReply,
    Rejected,
    parse_json,
)
from runners.http.pacing import retry_after
from runners.http.replicas import Replica
from runners.openai_form import tool_call
from runners.secrets import Redaction, public_address

CHECK_TIMEOUT = 20.0
CONNECT_TIMEOUT = 30.0
KEEP_ALIVE_SECONDS = 60
# TCP_KEEPALIVE is macOS's name for TCP_KEEPIDLE.
_KEEP_ALIVE_TIMES = ("TCP_KEEPALIVE", "TCP_KEEPIDLE", "TCP_KEEPINTVL")

# Statuses of tries that may be billed: an unusable reply, or a gateway's timeout.
_AFTER_THE_MODEL_RAN = (200, 504, 524)

_limits = cache(aiohttp.ClientTimeout)

NO_CONNECTION = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)


class Unreachable(ModelUnusable):
    """No connection to the server or its proxy could be made."""


TryOutcome = Reply | ApiError | Unreachable


class HttpClient:
    """An HTTP session that never retries, and removes secrets from every response."""

    def __init__(
        self,
        headers: Mapping[str, str],
        redact: Redaction,
        classify: Classifier,
    ) -> None:
        self._redact = redact
        self._classify = classify
        self._session = aiohttp.ClientSession(
            headers={"Content-Type": "application/json", **headers},
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_kept_alive),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    async def get(self, replica: Replica, path: str, query: Any = None) -> Any:
        """Fetch a JSON document, by POST if there is a `query`. None if the server has none.

        A failed connection or a bad API key is returned, not raised, as a `ModelUnusable`.
        """
        method = "GET" if query is None else "POST"
        limits = aiohttp.ClientTimeout(total=CHECK_TIMEOUT, sock_connect=CHECK_TIMEOUT / 2)
        try:
            response, body = await self._send(method, replica, path, json=query, timeout=limits)
        except NO_CONNECTION as error:
            return unreachable(replica, error)
        except (aiohttp.ClientError, TimeoutError):
            return None
        # A key that may chat but not list gets 401 too, so only the body can prove a bad key.
        if response.status == 401 and "scope" not in body and "permission" not in body:
            return unusable(replica, replace(self._classify(401, body), cause=Cause.BAD_KEY))
        return parse_json(body) if response.status == 200 else None

    async def post(self, replica: Replica, call: ChatCall) -> TryOutcome:
        """Make one try at a chat request. Returns the reply or the error."""
        data, started = json.dumps(call.payload).encode(), monotonic()
        limits = _limits(total=call.timeout, sock_connect=CONNECT_TIMEOUT)
        try:
            response, body = await self._send("POST", replica, call.path, data=data, timeout=limits)
        except NO_CONNECTION as error:
            return unreachable(replica, error)
        except TimeoutError:
            problem = f"no reply within {call.timeout:g} s; raise the model's `timeout`"
            return ApiError(Cause.TEMPORARY, problem, may_be_billed=True)
        except aiohttp.ClientError as error:
            problem = f"the connection broke ({type(error).__name__})"
            return ApiError(Cause.TEMPORARY, problem, may_be_billed=True)
        try:
            reply = call.read(body) if response.status == 200 else None
        except NoReply as cause:
            return ApiError(Cause.TEMPORARY, f"HTTP 200, but {cause}", may_be_billed=True)
        if reply:
            # Redact again, since a stream may have split a key between two events.
            return replace(
                reply,
                text=self._redact(reply.text),
                reasoning=reply.reasoning and self._redact(reply.reasoning),
                tool_calls=reply.tool_calls and self._redacted(reply.tool_calls),
                provider_data=reply.provider_data and self._redacted(reply.provider_data),
                latency=monotonic() - started,
            )
        if response.status == 407 and replica.proxy:
            raise proxy_refuses(replica.proxy, 407)
        problem_found = self._classify(response.status, body, uses_tools=call.request.uses_tools)
        if problem_found.malformed_call is not None:
            calls = [tool_call("", "", problem_found.malformed_call)]
            return Reply("", tool_calls=calls, latency=monotonic() - started)
        if problem_found.cause is Cause.CUT_OFF:
            return Reply("", "length", latency=monotonic() - started)
        if not problem_found.is_final:
            replica.pause(retry_after(response.headers), problem_found.message)
        if problem_found.cause is Cause.TEMPORARY and response.status in _AFTER_THE_MODEL_RAN:
            return replace(problem_found, may_be_billed=True)
        return problem_found

    def _redacted(self, value: Any) -> Any:
        """JSON data without secrets in its texts."""
        if isinstance(value, dict):
            return {key: self._redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._redacted, value))
        return self._redact(value) if isinstance(value, str) else value

    async def _send(
        self, method: str, replica: Replica, path: str, **options: Any
    ) -> tuple[aiohttp.ClientResponse, str]:
        async with self._session.request(
            method, replica.url(path), allow_redirects=False, proxy=replica.proxy, **options
        ) as response:
            return response, self._redact((await response.read()).decode("utf-8", "replace"))


def _kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """A socket with TCP keep-alive, since routers drop connections that are silent for long."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in _KEEP_ALIVE_TIMES:
        with suppress(AttributeError, OSError):  # not every system has each
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), KEEP_ALIVE_SECONDS)
    return made


def final_outcome(replica: Replica, error: ApiError) -> Reply:
    """Turn an error that retries cannot fix into a refused or too-long reply, or raise it."""
    if error.cause is Cause.FILTERED:
        return Reply("", "refused")
    if error.cause is Cause.TOO_LONG:
        return Reply("", "too_long")
    if error.cause in (Cause.BAD_REQUEST, Cause.NO_TOOLS):
        raise BadRequest(error)
    raise unusable(replica, error)


def unusable(replica: Replica, error: ApiError) -> ModelUnusable:
    said = error.message.rstrip(".")
    remedy = error.remedy or REMEDIES[error.cause]
    return Rejected(f"{replica.address} answered {said}. {remedy}", error)


def unreachable(replica: Replica, error: aiohttp.ClientError) -> Unreachable:
    if replica.proxy and isinstance(error, aiohttp.ClientHttpProxyError):
        return proxy_refuses(replica.proxy, error.status)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return Unreachable(
            f"cannot trust {replica.address} ({error.certificate_error}). If your organization "
            "signs its own certificates, name their file in SSL_CERT_FILE."
        )
    reason = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else "timed out"
    why = "connection refused" if isinstance(reason, ConnectionRefusedError) else reason
    if replica.proxy and not isinstance(error, aiohttp.ClientSSLError):
        return Unreachable(
            f"cannot reach the proxy {public_address(replica.proxy)} ({why}). Correct HTTPS_PROXY "
            "or HTTP_PROXY, or add the model's host to NO_PROXY."
        )
    return Unreachable(
        f"cannot reach {replica.address} ({why}). Start the server, or correct the address."
    )


def proxy_refuses(proxy: str, status: int) -> Unreachable:
    return Unreachable(
        f"the proxy {public_address(proxy)} answered HTTP {status}. Check the model's address, "
        "and the user and password in HTTPS_PROXY or HTTP_PROXY."
    )
