"""Scores continuations through `/completions`, where it echoes a prompt's log-probabilities."""

import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from runners.continuations import texts_to_tokenize
from runners.conversation import Reply, Request
from runners.errors import NotSent, RequestFailed, Unsupported
from runners.http import ChatCall
from runners.http.api_errors import Cause, Rejected, error_in, parse_json
from runners.token_counts import likely_tokens

# Some servers refuse a `max_tokens` of 0, or take a `logprobs` of 0 for none.
_FIELDS = {"echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
_REFUSES_ECHO = re.compile(r"(?i)\becho\b|logprobs|chat model|not implemented")
# What OpenAI and vLLM write for minus infinity.
_IMPOSSIBLE = -9999


class EchoScorer:
    """Sends a prompt alone and with each continuation, and sums what each continuation adds."""

    def __init__(
        self, fields: dict[str, Any], timeout: float, post: Callable[[ChatCall], Awaitable[Reply]]
    ) -> None:
        """`fields` go into each request's body, and name the model."""
        self._fields = fields
        self._timeout = timeout
        self._post = post
        self._lack: str | None = None  # once known, nothing more is paid for

    async def score(self, request: Request) -> Reply:
        """The reply to a request that has `continuations`."""
        echoes: list[Reply] = []
        try:
            for text in texts_to_tokenize(request):
                echoes.append(await self._echo(text, request))
                if echoes[-1].logprobs is None:  # too long, or filtered
                    return _together(echoes)
            skipped, *wholes = (echo.logprobs or [] for echo in echoes)
            if not all(len(whole) > len(skipped) for whole in wholes):
                raise RequestFailed("the server echoed no token of a continuation")
        except (RequestFailed, NotSent, Unsupported):
            if echoes and request.on_lost_try:
                await request.on_lost_try()
            raise
        return replace(_together(echoes), logprobs=[sum(w[len(skipped) :]) for w in wholes])

    async def _echo(self, text: str, request: Request) -> Reply:
        """A reply whose `logprobs` has one for each token of the text."""
        if not self._lack:
            payload = self._fields | _FIELDS | {"prompt": text}
            tokens = likely_tokens([{"role": "user", "content": text}])
            read = partial(_read_echo, text)
            call = ChatCall(
                "completions", payload, read, self._timeout, tokens, request.on_lost_try
            )
            try:
                reply = await self._post(call)
            except (Rejected, RequestFailed) as failure:
                error = failure.error if isinstance(failure, Rejected) else None
                said = error.message if error else str(failure)
                if not (_REFUSES_ECHO.search(said) or (error and error.cause is Cause.NOT_FOUND)):
                    raise
                self._lack = f"its server gives no log-probabilities at /completions ({said})"
            else:
                if reply.logprobs or reply.finish_reason in ("too_long", "refused"):
                    return reply
                self._lack = "its server ignores `echo`, and gives no log-probabilities of a prompt"
        raise Unsupported(self._lack)


def _read_echo(prompt: str, response: str) -> Reply | None:
    """Read a response. The reply has no `logprobs` unless the server gave those of the prompt."""
    body = parse_json(response)
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        listed = list((choice.get("logprobs") or {}).get("token_logprobs") or ())
        counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
        read, written = (count if isinstance(count, int) else None for count in counts)
        text = choice.get("text") or ""
        generated = int(not text.endswith(prompt)) if written is None else written
        logprobs = list(map(_number, listed[: max(len(listed) - generated, 0)]))
        # A server may count a BOS token that it does not list.
        is_echoed = abs(len(logprobs) - read) <= 1 if read else prompt.strip() in text
    except (LookupError, TypeError, AttributeError):
        return None
    if error_in(body):
        return None
    served = body.get("model")
    return Reply(
        "",
        prompt_tokens=read,
        completion_tokens=written,
        served_model=served if isinstance(served, str) else None,
        logprobs=logprobs if is_echoed and logprobs else None,
    )


def _number(logprob: object) -> float:
    """A listed log-probability, or NaN. The first token has none."""
    return logprob if isinstance(logprob, int | float) and logprob > _IMPOSSIBLE else math.nan


def _together(echoes: list[Reply]) -> Reply:
    """The last of a question's replies, with the tokens and time of all."""

    def total(field: str) -> Any:
        values = [getattr(echo, field) for echo in echoes]
        return None if None in values else sum(values)

    fields = ("prompt_tokens", "completion_tokens", "latency")
    return replace(echoes[-1], **{field: total(field) for field in fields})
