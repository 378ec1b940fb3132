"""Detects that a model thinks, and decides which replies to ask again with a thinking budget."""

import asyncio

from evalsite.grading.replies.thinking_budget import (
    closes_an_unopened_block,
    lacked_budget,
    shows_thinking,
)
from evalsite.store.results.records import StoredReply
from runners import Reply


class _InFlight:
    """A context manager that counts the requests in flight, with an event for when none is."""

    def __init__(self) -> None:
        self._count = 0
        self.are_done = asyncio.Event()

    def __enter__(self) -> None:
        self._count += 1
        self.are_done.clear()

    def __exit__(self, *_: object) -> None:
        self._count -= 1
        if not self._count:
            self.are_done.set()


class ThinkingState:
    """What a run has learned about whether one model thinks before it answers."""

    def __init__(self) -> None:
        self.is_detected = False  # once true, each request gets the thinking budget at once
        self.is_opened_by_template = False
        self.in_flight = _InFlight()  # the requests without a thinking budget
        self._cut_a_sampled_one = False

    def note(self, reply: Reply) -> None:
        if shows_thinking(reply):
            self.is_detected = True
            self.is_opened_by_template |= closes_an_unopened_block(reply)

    def ran_out_of_budget(self, stored: StoredReply) -> bool:
        """Whether a reply was truncated while thinking, with less than the full thinking budget."""
        if stored.reply.finish_reason != "length":
            return False
        self.note(stored.reply)  # it may be from an earlier run
        self.is_detected |= bool(stored.thinking_budget)
        is_opened = self.is_opened_by_template
        return lacked_budget(
            stored.reply, stored.thinking_budget, template_opens_thinking=is_opened
        )

    async def must_be_asked_again(self, stored: StoredReply, *, is_greedy: bool) -> bool:
        """Whether a reply that has just arrived must be asked for again with a thinking budget."""
        if self.ran_out_of_budget(stored):
            self._cut_a_sampled_one |= not is_greedy
            return True
        if stored.thinking_budget or not self.is_detected or is_greedy:
            return False
        # Sampled replies that were in flight together are kept or redrawn together, since keeping
        # only those that finished would favour short replies.
        await self.in_flight.are_done.wait()
        return self._cut_a_sampled_one
