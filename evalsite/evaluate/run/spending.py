"""What a run has spent, and the limit that it never passes."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from evalsite.config.schema import Price
from runners import Reply, Request
from runners.token_counts import most_tokens


class OverBudget(Exception):
    """The request was not sent, since it might have taken the run past its limit."""


class Spending:
    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self.spent = 0.0
        self.is_exact = True  # until a try is lost, or a reply comes without its token counts
        self.turned_away: float | None = None  # the most that the first unsent request might cost
        self._held: list[float] = []  # for each request on its way
        # By model: how far a reply has passed its limit, where that does not bound thinking.
        self._excess: dict[str, int] = {}
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    async def pay(
        self,
        model: str,
        price: Price,
        request: Request,
        ask: Callable[[Request], Awaitable[Reply]],
        spare: int,
    ) -> tuple[Reply, int]:
        """Ask once the limit leaves room for the most that the request can cost.

        Up to `spare` of its tokens are given up if they cannot be paid for. Also returns how many.
        """
        read, written = most_tokens(request.messages), request.sampling["max_tokens"]
        excess = 2 * self._excess.get(model, 0)
        least = price.of(read, written - spare + excess)
        most = price.of(read, written + excess)
        held: float | None = None

        def release() -> None:
            nonlocal held
            if held is not None:
                self._held.remove(held)
                self._settled.set()
                held = None

        async def charge_lost_try() -> None:
            nonlocal held
            self.spent += price.of(read, written)
            self.is_exact = False
            release()
            needed = price.of(read, written + excess)
            held = await self._hold(needed, needed)

        held = await self._hold(least, most)
        given_up = 0
        if spare and held < most:
            given_up = max(spare - int((held - least) / price.of(0, 1)), 0)
            written -= given_up
            sampling = request.sampling | {"max_tokens": written}
            request = replace(
                request, sampling=sampling, spare_tokens=request.spare_tokens - given_up
            )
        try:
            reply = await ask(replace(request, on_lost_try=charge_lost_try))
        finally:
            release()
        beyond = (reply.completion_tokens or 0) - written
        self._excess[model] = max(self._excess.get(model, 0), beyond)
        if not reply.prompt_tokens or reply.completion_tokens is None:
            self.is_exact = False
            written = 0 if reply.finish_reason in ("refused", "too_long") else written
        else:
            read, written = reply.prompt_tokens, reply.completion_tokens
        self.spent += price.of(read, written)
        if given_up and reply.finish_reason == "length":
            self.turned_away = self.turned_away or most
        return reply, given_up

    async def _hold(self, least: float, most: float) -> float:
        """Hold the most, or else all that is left once nothing else is on its way."""
        if most and self.limit is not None:
            # In order of arrival, or a judge's long requests would wait until nothing is left.
            async with self._queue:
                most = await self._wait_for_room(least, most, self.limit)
        self._held.append(most)
        return most

    async def _wait_for_room(self, least: float, most: float, limit: float) -> float:
        while self.spent + sum(self._held) + most > limit:
            if self.spent + least > limit:
                self.turned_away = self.turned_away or least
                raise OverBudget
            if not any(self._held):
                return limit - self.spent
            self._settled.clear()
            await self._settled.wait()
        return most
