"""The pool of worker processes that math-verify and the agent environments share."""

import asyncio
import sys

import pytest

from evalsite.util import workers
from evalsite.util.workers import CannotStart, Worker, WorkerEnded, WorkerError, WorkerPool
from tests.support.processes import survivors

SCRIPT = """
import json, os, sys, time
for line in sys.stdin:
    print(json.dumps(eval(json.loads(line))), flush=True)
"""
PID = "os.getpid()"


def using(work, size=1, kind=Worker, timeout=None):
    async def run():
        pool = WorkerPool(size, lambda: kind("It", [sys.executable, "-c", SCRIPT], timeout=timeout))

        async def ask(expression, fresh=False):
            async with pool.borrow(fresh=fresh) as worker:
                return await worker.ask(expression)

        try:
            return await work(ask)
        finally:
            await pool.close()

    return asyncio.run(run())


def test_workers_are_few_reused_and_gone_after_closing():
    pids = set(using(lambda ask: asyncio.gather(*(ask(PID) for _ in range(9))), size=2))
    assert len(pids) == 2
    assert not survivors(pids)


def test_a_fresh_worker_takes_an_idle_ones_place():
    async def work(ask):
        first = await ask(PID)
        assert await ask(PID, fresh=True) != first
        assert not survivors([first])

    using(work)


@pytest.mark.parametrize(
    ("expression", "raised", "said"),
    [
        ("os._exit(3)", WorkerEnded, "It ended with status 3"),
        ("time.sleep(60)", WorkerError, "It was silent for 3 s"),
        ("'x' * 2**20", workers.ReplyTooLong, "too long"),
    ],
)
def test_a_failed_worker_is_killed_and_replaced(expression, raised, said, monkeypatch):
    monkeypatch.setattr(workers, "LONGEST_REPLY", 1000)

    async def work(ask):
        first = await ask(PID)
        with pytest.raises(raised, match=said):
            await ask(expression)
        assert not survivors([first])
        assert await ask("1 + 1") == 2

    using(work, timeout=3)


def test_a_cancelled_request_leaves_no_reply_for_the_next():
    async def work(ask):
        await ask(PID)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(ask("time.sleep(1) or 'late'"), 0.1)
        return await ask("'own'")

    assert using(work) == "own"


def test_a_start_that_cannot_work_is_tried_once():
    starts = []

    class Broken(Worker):
        async def start(self):
            await super().start()
            starts.append(self)
            try:
                await self.ask("1 / 0")
            except WorkerEnded as ended:
                raise CannotStart(ended.last_error_line) from None

    async def work(ask):
        for _ in range(2):
            with pytest.raises(CannotStart, match=r"^ZeroDivisionError"):
                await ask(PID)

    using(work, kind=Broken)
    assert len(starts) == 1
