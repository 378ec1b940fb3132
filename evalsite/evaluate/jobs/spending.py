"""Counts what a run spends, and keeps it within --max-cost."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from evalsite.config.schema import Price
from runners import Reply, Request
from runners.continuations import separate_prompts
from runners.token_counts import most_tokens


class OverMaxCost(Exception):
    """A request was not sent, since it might have taken the run past its spending limit."""


class Spending:
    """The money that a run has spent, and what is reserved for its requests in flight."""

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self.spent = 0.0
        self.is_exact = True  # until a try is lost, or a reply comes without its token counts
        self.unaffordable: float | None = None  # the most that the first unsent request might cost
        self._reserved: list[float] = []  # for each request on its way
        # By model, the most tokens by which a reply has exceeded its limit, as thinking can.
        self._overshoot: dict[str, int] = {}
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
        """Call `ask` once the request's highest possible cost fits the limit, and count its cost.

        The output limit is lowered by up to `spare` tokens if they cannot be paid for. Returns the
        reply and the number of tokens taken off.
        """
        read = most_tokens(request.messages, request.tools)
        written = request.sampling["max_tokens"]
        if request.continuations:
            prompts = separate_prompts(request)
            read, written = most_tokens(prompts), len(prompts)
        overshoot = 2 * self._overshoot.get(model, 0)
        least = price.of(read, written - spare + overshoot)
        most = price.of(read, written + overshoot)
        reserved: float | None = None

        def release() -> None:
            nonlocal reserved
            if reserved is not None:
                self._reserved.remove(reserved)
                self._settled.set()
                reserved = None

        async def charge_lost_try() -> None:
            nonlocal reserved
            self.spent += price.of(read, written)
            self.is_exact = False
            release()
            needed = price.of(read, written + overshoot)
            reserved = await self._reserve(needed, needed)

        reserved = await self._reserve(least, most)
        given_up = 0
        if spare and reserved < most:
            given_up = max(spare - int((reserved - least) / price.of(0, 1)), 0)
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
        self._overshoot[model] = max(self._overshoot.get(model, 0), beyond)
        if not reply.prompt_tokens or reply.completion_tokens is None:
            self.is_exact = False
            written = 0 if reply.finish_reason in ("refused", "too_long") else written
        else:
            read, written = reply.prompt_tokens, reply.completion_tokens
        self.spent += price.of(read, written)
        if given_up and reply.finish_reason == "length":
            self.unaffordable = self.unaffordable or most
        return reply, given_up

    async def _reserve(self, least: float, most: float) -> float:
        """Reserve an amount between `least` and `most` within the spending limit, and return it."""
        if most and self.limit is not None:
            # Reserve in order of arrival, or a judge's long requests would starve.
            async with self._queue:
                most = await self._wait_until_affordable(least, most, self.limit)
        self._reserved.append(most)
        return most

    async def _wait_until_affordable(self, least: float, most: float, limit: float) -> float:
        while self.spent + sum(self._reserved) + most > limit:
            if self.spent + least > limit:
                self.unaffordable = self.unaffordable or least
                raise OverMaxCost
            if not any(self._reserved):
                # Settle for less than `most` only once no other request is in flight.
                return limit - self.spent
            self._settled.clear()
            await self._settled.wait()
        return most
