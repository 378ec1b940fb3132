"""The reply cache: finds the stored reply to a request, so that none is paid for twice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from evalsite.core.hashing import digest, verbatim
from evalsite.evaluate.reuse.identities import CacheLocation
from evalsite.grading.replies.thinking_budget import THINKING_BUDGET, shows_thinking
from evalsite.store.database import Database
from evalsite.store.results import replies, rows
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import StoredReply
from runners import Message, Sampling, Tool


@dataclass
class CacheKey:
    """The inputs that decide a reply. Their hash is its cache key."""

    model: str
    messages: list[Message]
    sampling: Sampling  # without the thinking budget
    repeat: int
    try_number: int
    scope: Any
    is_greedy: bool  # as the server treats it, which is no part of the key
    is_shared: bool = False  # another run may be storing the same reply
    tools: Sequence[Tool] = ()
    continuations: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.first_key = self.key(0)

    def key(self, again: int) -> str:
        """The hash to store a reply under. `again` counts the earlier replies that it replaces."""
        return digest(
            {
                "model": self.model,
                "messages": self.messages,
                "sampling": self.sampling,
                "repeat": self.repeat,
                "try": self.try_number or None,
                "scope": self.scope,
                "again": again or None,
                "tools": verbatim(self.tools),
                "continuations": self.continuations or None,
            }
        )


class Lookup(NamedTuple):
    """The outcome of looking a request up in the cache."""

    key: str  # where the reply is, or where a new one goes
    reply: StoredReply | None
    is_under_key: bool = True  # False if the reply is borrowed from another id or other settings
    cut_off_at: int = 0  # the highest output limit at which thinking was truncated


class ReplyCache:
    """One model's stored replies.

    A request has a series of keys. A reply that is discarded or truncated keeps its key, and its
    replacement takes the next.
    """

    def __init__(
        self,
        database: Database,
        recorder: Recorder,
        cache_locations: Callable[[Sampling], Sequence[CacheLocation]],
    ) -> None:
        """`cache_locations` says where equivalent requests are stored, at any output limit."""
        self._database = database
        self._recorder = recorder
        self._locations = cache_locations

    def find(
        self, cache_key: CacheKey, budget: int, ran_out_of_budget: Callable[[StoredReply], bool]
    ) -> Lookup:
        """Look a request up: under its own keys first, and then under related identities.

        `budget` is how many tokens it may get on top of its output limit. With a budget,
        replies that `ran_out_of_budget` are passed over.
        """
        limit, cut_off_at, gone = cache_key.sampling["max_tokens"], 0, self._discarded(cache_key)
        for key, stored in self._series(cache_key):
            if stored is None:
                break
            if _origin(stored) in gone:
                continue
            if budget and ran_out_of_budget(stored):
                cut_off_at = max(cut_off_at, limit + (stored.thinking_budget or 0))
            elif budget or not stored.thinking_budget or _would_end_within(stored, limit):
                return Lookup(key, stored)
        lent = (
            stored
            for location, stored in self._last_elsewhere(cache_key, gone)
            if _serves(stored, location, cache_key, budget, ran_out_of_budget)
        )
        return Lookup(key, next(lent, None), is_under_key=False, cut_off_at=cut_off_at)

    def candidates(self, cache_key: CacheKey) -> list[StoredReply]:
        """Every stored reply that might serve a request, with or without a thinking budget."""
        limit = cache_key.sampling["max_tokens"]
        found = self._replies(cache_key)
        for location, earlier in self._elsewhere(cache_key):
            is_alike = cache_key.is_greedy or location.sampling["max_tokens"] == limit
            found += [
                stored
                for stored in self._replies(earlier)
                if is_alike or _limit_of(stored, location) in (limit, limit + THINKING_BUDGET)
            ]
        return [stored for stored in found if stored.hash not in self._recorder.discarded]

    def adopt(self, model: str, found: Lookup, run: str | None) -> StoredReply:
        """Return a cached reply, first copying it to `model` if it was found under another key."""
        stored = found.reply
        assert stored
        if found.is_under_key:
            return stored
        # The copy keeps the timestamp, by which the two are discarded or undone together.
        copy = rows.stored_reply(
            found.key, stored.reply, stored.created_at, stored.thinking_budget, stored.runner_code
        )
        self._recorder.add_reply(found.key, model, run, copy)
        return copy

    def _elsewhere(self, cache_key: CacheKey) -> Iterator[tuple[CacheLocation, CacheKey]]:
        for location in self._locations(cache_key.sampling):
            if (location.model, location.sampling) != (cache_key.model, cache_key.sampling):
                yield location, replace(cache_key, model=location.model, sampling=location.sampling)

    def _last_elsewhere(
        self, cache_key: CacheKey, gone: set[tuple[str, str, str]]
    ) -> Iterator[tuple[CacheLocation, StoredReply]]:
        for location, earlier in self._elsewhere(cache_key):
            if live := [each for each in self._replies(earlier) if _origin(each) not in gone]:
                yield location, live[-1]

    def _discarded(self, cache_key: CacheKey) -> set[tuple[str, str, str]]:
        """Timestamp and text of each reply to a request that was discarded, or whose copy was."""
        if not (discarded := self._recorder.discarded):
            return set()
        everywhere = [cache_key, *(earlier for _, earlier in self._elsewhere(cache_key))]
        found = (stored for each in everywhere for stored in self._replies(each))
        return {_origin(stored) for stored in found if stored.hash in discarded}

    def _replies(self, cache_key: CacheKey) -> list[StoredReply]:
        return [stored for _, stored in self._series(cache_key) if stored]

    def _series(self, cache_key: CacheKey) -> Iterator[tuple[str, StoredReply | None]]:
        """A request's cache keys with their replies, discarded or not, up to the first free key."""
        for again in count():
            key = cache_key.key(again) if again else cache_key.first_key
            stored = self._recorder.find_reply(cache_key.model, key)
            if stored is None and cache_key.is_shared:
                stored = replies.committed_reply(self._database, key)
            yield key, stored
            if stored is None:
                return


def _origin(stored: StoredReply) -> tuple[str, str, str]:
    """A reply's timestamp and content, which it shares with its copies and no other reply."""
    reply = stored.reply
    return stored.created_at, reply.text, str(reply.tool_calls or reply.logprobs)


def _limit_of(stored: StoredReply, location: CacheLocation) -> int:
    return int(location.sampling["max_tokens"] + (stored.thinking_budget or 0))


def _serves(
    stored: StoredReply,
    location: CacheLocation,
    cache_key: CacheKey,
    budget: int,
    ran_out_of_budget: Callable[[StoredReply], bool],
) -> bool:
    """Whether a reply cached under another identity or output limit can answer this request.

    A greedy reply that finished is the same under any limit. Sampled replies that finished are the
    short ones, so keeping only those would skew the score: they serve only under the same limit.
    """
    limit, had = cache_key.sampling["max_tokens"], _limit_of(stored, location)
    if cache_key.is_greedy and _would_end_within(stored, limit + budget, had):
        return True
    if not budget:
        return bool(had == limit)
    if location.sampling["max_tokens"] != limit:
        return had == limit + budget and shows_thinking(stored.reply)
    if cache_key.is_greedy or stored.thinking_budget:
        return not ran_out_of_budget(stored)
    return not (location.is_limit_chosen and shows_thinking(stored.reply))


def _would_end_within(stored: StoredReply, limit: int, had: int | None = None) -> bool:
    """Whether a reply finished within `limit` tokens. `had` is the limit it was asked with."""
    reply = stored.reply
    if reply.finish_reason not in ("stop", "refused"):
        return False
    is_short = reply.completion_tokens is not None and reply.completion_tokens <= limit
    return is_short or (had is not None and had <= limit)
