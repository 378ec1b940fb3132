"""Runs async work from synchronous code, so that Ctrl-C stops it gracefully."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from evalsite.util.text import counted

# How long requests in flight may take after Ctrl-C, and how long if they are paid for.
GRACE_SECONDS = 3
GRACE_SECONDS_IF_PAID = 60

log = logging.getLogger(__name__)


def run_interruptibly(
    work: Callable[[asyncio.Event], Awaitable[None]], paid_for: Callable[[], int] = lambda: 0
) -> None:
    """Run async `work`. Ctrl-C sets the event that it is given, and cancels it a little later.

    `paid_for` counts the paid requests in flight, which get longer to finish.
    """
    stopping = asyncio.Event()
    interrupts = 0
    raised: list[BaseException] = []
    finished = threading.Event()

    async def supervise() -> None:
        task = asyncio.ensure_future(work(stopping))
        while not task.done() and not interrupts:
            await asyncio.wait([task], timeout=0.05)
        stopping.set()

        async def wait(seconds: float, is_worth_it: Callable[[], object]) -> None:
            deadline = monotonic() + seconds
            while not task.done() and interrupts == 1 and monotonic() < deadline and is_worth_it():
                await asyncio.wait([task], timeout=0.05)

        await wait(GRACE_SECONDS, lambda: True)
        if interrupts == 1 and (count := paid_for()):
            replies = counted(count, "paid reply", "paid replies")
            log.info("Waiting up to a minute for %s. Ctrl-C again drops them.", replies)
            await wait(GRACE_SECONDS_IF_PAID, paid_for)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    def in_thread() -> None:
        try:
            asyncio.run(supervise())
        except BaseException as error:
            raised.append(error)
        finally:
            finished.set()

    # The work has its own thread, so that a notebook's running event loop is no obstacle, and
    # KeyboardInterrupt never strikes in the middle of a write.
    threading.Thread(target=in_thread, name="evalsite").start()
    while not finished.is_set():
        try:
            finished.wait(timeout=0.5)
        except KeyboardInterrupt:
            interrupts += 1
            if interrupts == 1:
                log.info("Stopping. Replies that are on their way get a moment to arrive.")
    if raised:
        error = raised[0]
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error
    if interrupts:
        raise KeyboardInterrupt
