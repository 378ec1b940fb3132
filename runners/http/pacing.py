"""Decides when a request may be sent: concurrency, rate limits, backoff, and stopping."""

import asyncio
import logging
import math
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from time import monotonic

from runners.errors import NotSent

# A little over a minute, since requests do not all take equally long to arrive.
WINDOW_SECONDS = 60.5
THROTTLED_SHARE_TO_BACK_OFF = 0.25
GROWTH_DIVISOR = 8

FIRST_WAIT = 0.25
LONGEST_WAIT = 30.0
# Limits are counted by the minute, so the default tries must outlast one.
FIRST_WAIT_IF_THROTTLED = 0.5
LONGEST_WAIT_IF_THROTTLED = 60.0


log = logging.getLogger(__name__)


class Throttle:
    """An adaptive limit on the number of requests in flight.

    After each round of that many requests, it is halved if the server throttled over a quarter of
    them, and otherwise grows back towards the most allowed.
    """

    def __init__(self, most: int) -> None:
        self._most = self.limit = most
        self._in_flight = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._cuts = 0
        self._ended = self._throttled = 0

    @property
    def has_free_slot(self) -> bool:
        return self._in_flight < self.limit and not self._queue.locked()

    async def enter(self) -> int:
        """Wait until another request may be in flight. Returns a ticket to pass to `leave`."""
        async with self._queue:
            while self._in_flight >= self.limit:
                self._freed.clear()
                await self._freed.wait()
            self._in_flight += 1
            return self._cuts

    def leave(self, ticket: int, *, throttled: bool) -> None:
        self._in_flight -= 1
        # What was sent before the last cut says nothing about the present limit.
        if ticket == self._cuts:
            self._count(throttled)
        self._freed.set()

    def _count(self, throttled: bool) -> None:
        self._ended += 1
        self._throttled += throttled
        if self._throttled > THROTTLED_SHARE_TO_BACK_OFF * self.limit:
            self.limit = max(1, self.limit // 2)
            self._cuts += 1
        elif self._ended >= self.limit:
            self.limit = min(self._most, self.limit + max(1, self.limit // GROWTH_DIVISOR))
        else:
            return
        self._ended = self._throttled = 0


class RateLimits:
    """Keeps requests and tokens per minute within the user's rate limits.

    Requests are spaced evenly, since providers check a minute's limit over shorter spans too. A
    request reserves the most tokens that it may use until it ends, and what it did use then counts
    for a minute.
    """

    def __init__(self, requests: float | None, tokens: int | None) -> None:
        self._spacing = WINDOW_SECONDS / requests if requests else 0
        self._most_tokens = tokens
        self._next_request = 0.0
        self._has_warned = False
        self._tokens = 0  # held or used
        self._used: deque[tuple[float, int]] = deque()  # until when, and how many
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    async def reserve(self, tokens: int) -> None:
        """Wait until a request that may use this many tokens is allowed."""
        if self._most_tokens and 2 * tokens > self._most_tokens and not self._has_warned:
            self._has_warned = True
            log.warning(
                "A request may use %s tokens, so `tokens_per_minute` = %s lets only one go at a "
                "time. Raise it, or lower `sampling.max_tokens`.",
                f"{tokens:,}",
                self._most_tokens,
            )
        async with self._queue:
            while not self._fits(tokens):
                self._freed.clear()
                until_expiry = self._used[0][0] - monotonic() if self._used else None
                with suppress(TimeoutError):
                    async with asyncio.timeout(until_expiry):
                        await self._freed.wait()
            if (wait := self._next_request - monotonic()) > 0:
                await asyncio.sleep(wait)
            self._next_request = monotonic() + self._spacing
            self._tokens += tokens

    def settle(self, reserved: int, used: int) -> None:
        """Replace a finished request's reservation by the tokens that it used."""
        self._tokens += used - reserved
        self._used.append((monotonic() + WINDOW_SECONDS, used))
        self._freed.set()

    def _fits(self, tokens: int) -> bool:
        while self._used and self._used[0][0] <= monotonic():
            self._tokens -= self._used.popleft()[1]
        if self._most_tokens is None:
            return True
        # One that is larger than the whole limit goes alone.
        return self._tokens + tokens <= self._most_tokens or self._tokens == 0


class StopSignal:
    """Once set, makes every request that waits to be sent raise `NotSent`."""

    def __init__(self) -> None:
        self._is_set = False
        self._waits: set[asyncio.Timeout] = set()

    def set(self) -> None:
        self._is_set = True
        while self._waits:
            self._waits.pop().reschedule(0)

    def check(self) -> None:
        if self._is_set:
            raise NotSent

    @asynccontextmanager
    async def interrupting(self) -> AsyncIterator[None]:
        """A context that raises `NotSent` out of any wait as soon as the signal is set."""
        self.check()
        try:
            async with asyncio.timeout(None) as wait:
                self._waits.add(wait)
                try:
                    yield
                finally:
                    self._waits.discard(wait)
        except TimeoutError:
            raise NotSent from None


def backoff(failures: int, *, throttled: bool) -> float:
    """Seconds to wait after this many failed tries, with jitter."""
    steps = min(max(failures - 1, 0), 16)
    if throttled:
        longest = min(LONGEST_WAIT_IF_THROTTLED, FIRST_WAIT_IF_THROTTLED * 3.0**steps)
    else:
        longest = min(LONGEST_WAIT, FIRST_WAIT * 2.0**steps)
    return longest * random.uniform(0.5, 1)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response's Retry-After header asks to wait, or 0."""
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif (value := headers.get("Retry-After", "0")).replace(".", "", 1).isdecimal():
            seconds = float(value)
        else:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return max(seconds, 0.0) if math.isfinite(seconds) else 0.0
