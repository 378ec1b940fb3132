"""Finding the stored reply that serves a request, so that none is paid for twice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from evalsite.core.hashing import digest
from evalsite.evaluate.reuse.identities import Place
from evalsite.grading.replies.thinking import ROOM, shows_thinking
from evalsite.store.database import Database
from evalsite.store.results import reuse, rows
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import StoredReply
from runners import Message, Sampling


@dataclass
class Asked:
    """All that decides a reply."""

    model: str
    messages: list[Message]
    sampling: Sampling  # without room for thinking
    repeat: int
    try_number: int
    scope: Any
    is_greedy: bool  # as the server treats it, which is no part of the key
    is_shared: bool = False  # another run may be storing the same reply

    def __post_init__(self) -> None:
        self.first_key = self.key(0)

    def key(self, again: int) -> str:
        return digest(
            {
                "model": self.model,
                "messages": self.messages,
                "sampling": self.sampling,
                "repeat": self.repeat,
                "try": self.try_number or None,
                "scope": self.scope,
                "again": again or None,
            }
        )


class Lookup(NamedTuple):
    key: str  # where the reply is, or where a new one goes
    reply: StoredReply | None
    is_under_key: bool = True  # otherwise it was given under another id or other settings
    cut_off_at: int = 0  # the highest limit that has proved too low for its thinking


class StoredReplies:
    """One model's. A request has a series of keys: each reply that is passed over takes one."""

    def __init__(
        self,
        database: Database,
        recorder: Recorder,
        places: Callable[[Sampling], Sequence[Place]],
    ) -> None:
        """`places` gives those of the requests that were the same, but perhaps for their limit."""
        self._database = database
        self._recorder = recorder
        self._places = places

    def find(self, asked: Asked, room: int, lacked_room: Callable[[StoredReply], bool]) -> Lookup:
        """`room` is what this request may get on top of its limit."""
        limit, cut_off_at, gone = asked.sampling["max_tokens"], 0, self._discarded(asked)
        for key, stored in self._series(asked):
            if stored is None:
                break
            if _origin(stored) in gone:
                continue
            if room and lacked_room(stored):
                cut_off_at = max(cut_off_at, limit + (stored.room or 0))
            elif room or not stored.room or _would_end_within(stored, limit):
                return Lookup(key, stored)
        lent = (
            stored
            for place, stored in self._last_elsewhere(asked, gone)
            if _serves(stored, place, asked, room, lacked_room)
        )
        return Lookup(key, next(lent, None), is_under_key=False, cut_off_at=cut_off_at)

    def candidates(self, asked: Asked) -> list[StoredReply]:
        """Every reply that might serve the request, with or without room."""
        limit = asked.sampling["max_tokens"]
        found = self._replies(asked)
        for place, earlier in self._elsewhere(asked):
            is_alike = asked.is_greedy or place.sampling["max_tokens"] == limit
            found += [
                stored
                for stored in self._replies(earlier)
                if is_alike or _limit_of(stored, place) in (limit, limit + ROOM)
            ]
        return [stored for stored in found if stored.hash not in self._recorder.discarded]

    def taken(self, model: str, found: Lookup, run: str | None) -> StoredReply:
        """The reply that was found. A borrowed one is copied, so that an identity stands by itself.

        A copy keeps its original's time, by which the two are discarded or undone together.
        """
        stored = found.reply
        assert stored
        if found.is_under_key:
            return stored
        copy = rows.stored_reply(
            found.key, stored.reply, stored.created_at, stored.room, stored.runner_code
        )
        self._recorder.add_reply(found.key, model, run, copy)
        return copy

    def _elsewhere(self, asked: Asked) -> Iterator[tuple[Place, Asked]]:
        for place in self._places(asked.sampling):
            if (place.model, place.sampling) != (asked.model, asked.sampling):
                yield place, replace(asked, model=place.model, sampling=place.sampling)

    def _last_elsewhere(
        self, asked: Asked, gone: set[tuple[str, str]]
    ) -> Iterator[tuple[Place, StoredReply]]:
        for place, earlier in self._elsewhere(asked):
            if live := [each for each in self._replies(earlier) if _origin(each) not in gone]:
                yield place, live[-1]

    def _discarded(self, asked: Asked) -> set[tuple[str, str]]:
        """The origins of the replies of which the original or any copy has been discarded."""
        if not (discarded := self._recorder.discarded):
            return set()
        everywhere = [asked, *(earlier for _, earlier in self._elsewhere(asked))]
        found = (stored for each in everywhere for stored in self._replies(each))
        return {_origin(stored) for stored in found if stored.hash in discarded}

    def _replies(self, asked: Asked) -> list[StoredReply]:
        return [stored for _, stored in self._series(asked) if stored]

    def _series(self, asked: Asked) -> Iterator[tuple[str, StoredReply | None]]:
        """The replies, with the discarded ones, and last the first free key."""
        for again in count():
            key = asked.key(again) if again else asked.first_key
            stored = self._recorder.find_reply(asked.model, key)
            if stored is None and asked.is_shared:
                stored = reuse.committed_reply(self._database, key)
            yield key, stored
            if stored is None:
                return


def _origin(stored: StoredReply) -> tuple[str, str]:
    """What a reply has in common with its copies, and with no other reply to its request."""
    return stored.created_at, stored.reply.text


def _limit_of(stored: StoredReply, place: Place) -> int:
    return int(place.sampling["max_tokens"] + (stored.room or 0))


def _serves(
    stored: StoredReply,
    place: Place,
    asked: Asked,
    room: int,
    lacked_room: Callable[[StoredReply], bool],
) -> bool:
    """Whether a reply from another place is one that this request could have had.

    A greedy reply that ended is the same under any limit. Sampled ones that ended are the short
    ones, so keeping just those would skew the score: they serve only under the limit that they had.
    """
    limit, had = asked.sampling["max_tokens"], _limit_of(stored, place)
    if asked.is_greedy and _would_end_within(stored, limit + room, had):
        return True
    if not room:
        return bool(had == limit)
    if place.sampling["max_tokens"] != limit:
        return had == limit + room and shows_thinking(stored.reply)
    if asked.is_greedy or stored.room:
        return not lacked_room(stored)
    return not (place.is_limit_chosen and shows_thinking(stored.reply))


def _would_end_within(stored: StoredReply, limit: int, had: int | None = None) -> bool:
    """`had` is the limit under which it was given, if that is known."""
    reply = stored.reply
    if reply.finish_reason not in ("stop", "refused"):
        return False
    is_short = reply.completion_tokens is not None and reply.completion_tokens <= limit
    return is_short or (had is not None and had <= limit)
