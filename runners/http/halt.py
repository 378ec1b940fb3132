"""Waking all that waits to be sent, once it is no longer wanted."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from runners.errors import NotSent


class Halt:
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
    async def cuts_short(self) -> AsyncIterator[None]:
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
