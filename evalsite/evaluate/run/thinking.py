"""What a run knows of one model's thinking, and which of its replies must be asked with room."""

import asyncio

from evalsite.grading.replies.thinking import closes_an_unopened_block, lacked_room, shows_thinking
from evalsite.store.results.records import StoredReply
from runners import Reply


class _Requests:
    """Counts the requests that are within it."""

    def __init__(self) -> None:
        self._count = 0
        self.are_back = asyncio.Event()

    def __enter__(self) -> None:
        self._count += 1
        self.are_back.clear()

    def __exit__(self, *_: object) -> None:
        self._count -= 1
        if not self._count:
            self.are_back.set()


class Thinking:
    def __init__(self) -> None:
        self.is_shown = False  # from then on, each request gets room at once
        self.is_opened_by_template = False
        self.on_the_way = _Requests()  # those that have no room
        self._cut_a_sampled_one = False

    def note(self, reply: Reply) -> None:
        if shows_thinking(reply):
            self.is_shown = True
            self.is_opened_by_template |= closes_an_unopened_block(reply)

    def lacked_room(self, stored: StoredReply) -> bool:
        if stored.reply.finish_reason != "length":
            return False
        self.note(stored.reply)  # it may be from an earlier run
        self.is_shown |= bool(stored.room)
        is_opened = self.is_opened_by_template
        return lacked_room(stored.reply, stored.room, template_opens_thinking=is_opened)

    async def must_be_asked_again(self, stored: StoredReply, *, is_greedy: bool) -> bool:
        """Of a reply that has just come.

        Sampled replies that were on their way together stand or fall together, since keeping the
        ones that ended and drawing the others again would favour short replies.
        """
        if self.lacked_room(stored):
            self._cut_a_sampled_one |= not is_greedy
            return True
        if stored.room or not self.is_shown or is_greedy:
            return False
        await self.on_the_way.are_back.wait()
        return self._cut_a_sampled_one
