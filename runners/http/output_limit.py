"""Finds the highest output limit that a server accepts, when it refuses the requested one.

A refusal is free and a reply is paid for, so the search comes from above. A reply at a lower limit
stands if it finishes, or if no higher limit would have been accepted.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from runners.conversation import Reply, Request
from runners.http import ChatCall
from runners.http.api_errors import OUTPUT_LIMITS, ApiError, Cause, SizeError
from runners.token_counts import cut_if_at_limit, fewest_tokens, likely_tokens, most_tokens

# Steps between a limit that truncated the reply and one that is refused.
STEPS = 8
# Below this limit the search takes larger steps, since most such prompts do not fit at all.
SMALL_LIMIT = 512
# A server whose figures lead to this many refusals is not believed any more.
MISLEADING_FIGURES = 2

Sender = Callable[[ChatCall], Awaitable[Reply | ApiError]]


class OutputLimitFinder:
    """Lowers one model's output limits to what its server accepts, and remembers that."""

    def __init__(self) -> None:
        self._cap = math.inf  # no higher limit is taken, whatever the prompt
        self._limit_taken = 0  # the highest since a limit was refused
        self._context_taken = 0  # the most of prompt and limit, where the context had to be guessed
        self._searching_upwards = asyncio.Lock()

    async def ask_within(self, call: ChatCall, send: Sender) -> Reply | ApiError:
        """Get a reply through `send`, at the highest output limit that the server accepts."""
        async with AsyncExitStack() as held:
            return await self._search(call, send, held)

    async def _search(self, call: ChatCall, send: Sender, held: AsyncExitStack) -> Reply | ApiError:
        name = next(name for name in OUTPUT_LIMITS if name in call.payload)
        asked = call.payload[name]
        least = max(1, asked - call.spare_tokens)
        search = _Search(call.request, least, int(min(asked, max(least, self._cap))))
        limit, cut_off = self._first_limit(search), None
        while True:
            outcome = await send(call._replace(payload=call.payload | {name: limit}))
            if isinstance(outcome, Reply):
                self._remember(search, limit)
                outcome = cut_if_at_limit(outcome, limit)
                if outcome.finish_reason != "length" or limit >= search.most:
                    self._settle_on(search, limit if outcome.finish_reason == "length" else 0)
                    return outcome
                if not cut_off and not search.overflow:
                    # Each step upwards is paid for, so one request finds the cap for all.
                    await held.enter_async_context(self._searching_upwards)
                    search.most = int(min(search.most, max(search.least, self._cap)))
                    if limit >= search.most:
                        return outcome
                if call.on_lost_try:
                    await call.on_lost_try()
                limit, cut_off = search.after_cut(limit), outcome
            elif not search.may_be_the_limit(outcome):
                return outcome
            elif lower := search.after_refusal(limit, outcome):
                limit = lower
            else:
                self._remember(search, search.cut_at)
                self._settle_on(search, search.cut_at)
                return cut_off or search.overflow or outcome

    def _first_limit(self, search: "_Search") -> int:
        guess = self._limit_taken or search.most
        if self._context_taken:
            guess = min(guess, self._context_taken - search.likely_prompt)
        return guess if search.least <= guess < search.most else search.most

    def _settle_on(self, search: "_Search", highest: int) -> None:
        """Save `highest` as the server's output cap, if finding it cost truncated replies."""
        if highest and search.cut_at and not search.overflow:
            self._cap = min(self._cap, highest)

    def _remember(self, search: "_Search", limit: int) -> None:
        if not limit:
            return
        self._cap = min(self._cap, search.cap)
        if self._limit_taken or (search.is_refused and not search.overflow):
            self._limit_taken = max(self._limit_taken, limit)
        if self._context_taken or (search.overflow and search.is_guess):
            taken = search.likely_prompt + limit
            self._context_taken = max(self._context_taken, taken)


@dataclass
class _Search:
    """The state of the search for an output limit that the server accepts with one prompt."""

    request: Request
    least: int  # only the context may force a lower limit
    most: int  # a higher one is refused, or not wanted
    cap: float = math.inf  # the server's highest limit, whatever the prompt
    cut_at: int = 0  # the highest limit that has cut the reply off
    overflow: ApiError | None = None  # the server's error that the context window is exceeded
    is_refused: bool = False
    is_guess: bool = True  # the last limit did not come from the server's figures
    _step: int = 1
    _figures_followed: int = 0

    @property
    def likely_prompt(self) -> int:
        return likely_tokens(self.request.messages, self.request.tools)

    def may_be_the_limit(self, error: ApiError) -> bool:
        """Whether the output limit may have caused an error. A refusal without a reason counts."""
        if error.size_error:
            return error.size_error.of != "prompt"
        is_refusal = error.cause in (Cause.BAD_REQUEST, Cause.BAD_SETTING)
        return is_refusal and not (error.param or error.blames_conversation or self.overflow)

    def after_cut(self, limit: int) -> int:
        """The next limit to try, after `limit` has truncated the reply."""
        self.cut_at, self._step = limit, math.ceil((self.most - limit) / STEPS)
        return self.most

    def after_refusal(self, limit: int, error: ApiError) -> int | None:
        """The next limit to try after `limit` was refused, or None if none is left."""
        self.is_refused, self.most = True, limit - 1
        size_error = error.size_error
        context = size_error.context if size_error else None
        if size_error and size_error.of == "context":
            self.overflow, self.least = error, 1
        if context:
            self.most = min(self.most, context - fewest_tokens(self.request.messages))
        stated = self._stated_limit(limit, size_error) if size_error else None
        self.is_guess = stated is None
        if stated is not None:
            self._figures_followed += 1
            self.most = stated
        if size_error and size_error.of == "limit" and not self.overflow:
            self.cap = self.most
        lowest = max(self.least, self.cut_at + 1)
        if self.most < lowest:
            return None
        return stated or min(self.most, max(lowest, self._guess(limit, context or 0)))

    def _stated_limit(self, limit: int, size_error: SizeError) -> int | None:
        if self._figures_followed == MISLEADING_FIGURES:
            return None
        if size_error.context and size_error.prompt_tokens:
            left = size_error.context - size_error.prompt_tokens
            return left if left < limit else None
        return max(
            (bound for bound in size_error.bounds if self.least <= bound < limit), default=None
        )

    def _guess(self, limit: int, context: int) -> int:
        if self.cut_at:
            return limit - self._step
        lower = limit // (2 if limit > SMALL_LIMIT else STEPS)
        surely_left = context - most_tokens(self.request.messages, self.request.tools)
        return surely_left if lower < surely_left < limit else lower
