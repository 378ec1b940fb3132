"""Checks a model's servers and sends them its requests, with retries, rate limits and failover."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from time import monotonic
from typing import Any

from runners.conversation import Reply
from runners.errors import ModelUnusable, RequestFailed
from runners.http import ChatCall
from runners.http.api_errors import ApiError, Cause, Classifier, classify
from runners.http.client import HttpClient, TryOutcome, Unreachable, final_outcome
from runners.http.output_limit import OutputLimitFinder
from runners.http.pacing import RateLimits, StopSignal, Throttle, backoff
from runners.http.replicas import Replica, Replicas
from runners.secrets import Redaction

# A service that has throttled every request for this long has a limit by the hour or the day.
LONGEST_THROTTLING = 60.0

# Given a server's address and its list of models, raises `ModelUnusable` if ours is not among them.
ListingCheck = Callable[[str, Any], Awaitable[None]]


class ServerPool:
    """The servers of one model, used as one. `secrets` are removed from their responses."""

    def __init__(
        self,
        base_urls: Sequence[str],
        *,
        concurrency: int,
        retries: int,
        per_minute: tuple[float | None, int | None] = (None, None),  # requests, and tokens
        headers: Mapping[str, str],
        secrets: Iterable[str],
        classify: Classifier = classify,
    ) -> None:
        self._replicas = Replicas(base_urls)
        self._retries = retries
        self._client = HttpClient(headers, Redaction(secrets), classify)
        self._check_listing: ListingCheck | None = None
        self._throttle = Throttle(concurrency)
        self._rates = RateLimits(*per_minute) if any(per_minute) else None
        self._last_reply = 0.0
        self._output_limit = OutputLimitFinder()
        self.stop_signal = StopSignal()

    async def close(self) -> None:
        await self._client.close()

    async def check(self, check_listing: ListingCheck | None) -> None:
        """Raise unless some replica answers, and pass each list of models to `check_listing`."""
        replicas, found = self._replicas.all, await self._get_from_all("models")
        if all(isinstance(each, Unreachable) for each in found):
            raise found[0]
        for replica, listing in zip(replicas, found, strict=True):
            if isinstance(listing, Unreachable):
                self._replicas.note_failure(replica, "no connection", is_lasting=True)
            elif isinstance(listing, ModelUnusable):
                raise listing
            elif check_listing and listing is not None:
                await check_listing(replica.address, listing)
                replica.is_checked = True
                self._check_listing = check_listing if len(replicas) > 1 else None

    async def documents(self, path: str, query: Any = None) -> list[dict[str, Any]]:
        """The JSON object at `path` from each replica that offers one."""
        return [each for each in await self._get_from_all(path, query) if isinstance(each, dict)]

    async def post(self, call: ChatCall) -> Reply:
        """Send a chat request until there is a reply, or the retries are used up."""
        replica = self._replicas.all[0]

        async def send(limited: ChatCall) -> Reply | ApiError:
            nonlocal replica
            replica, outcome = await self._post(limited)
            return outcome

        outcome = await self._output_limit.ask_within(call, send)
        return final_outcome(replica, outcome) if isinstance(outcome, ApiError) else outcome

    async def post_as_is(self, call: ChatCall) -> Reply:
        """Like `post`, but for a request that has no output limit to adjust."""
        replica, outcome = await self._post(call)
        return final_outcome(replica, outcome) if isinstance(outcome, ApiError) else outcome

    async def _post(self, call: ChatCall) -> tuple[Replica, Reply | ApiError]:
        failures, replica = 0, None
        began = last_try = monotonic()
        while True:
            replica, outcome = await self._try_in_turn(call, replica)
            if isinstance(outcome, Reply):
                return replica, outcome
            error = outcome if isinstance(outcome, ApiError) else None
            if error and error.may_be_billed and call.on_lost_try:
                await call.on_lost_try()
            if self._replicas.can_do_without(replica):
                continue
            if error and error.is_final:
                return replica, error
            throttled = _is_throttled(outcome)
            # While others get through, being throttled only means that it was not this one's turn.
            failures += not (throttled and self._last_reply > last_try)
            last_try = monotonic()
            if failures > self._retries:
                if isinstance(outcome, Unreachable):
                    raise outcome
                if throttled and last_try - max(began, self._last_reply) > LONGEST_THROTTLING:
                    return replica, outcome
                raise RequestFailed(outcome.message)
            async with self.stop_signal.interrupting():
                await asyncio.sleep(backoff(failures, throttled=throttled))

    async def _try_in_turn(
        self, call: ChatCall, avoided: Replica | None
    ) -> tuple[Replica, TryOutcome]:
        is_free = self._throttle.has_free_slot
        async with nullcontext() if is_free else self.stop_signal.interrupting():
            ticket = await self._throttle.enter()
        throttled, outcome = False, None
        try:
            replica = await self._wait_for_turn(call.tokens, avoided)
            replica.in_flight += 1
            try:
                outcome = await self._recheck(replica) or await self._client.post(replica, call)
            finally:
                replica.in_flight -= 1
                if self._rates:
                    self._rates.settle(call.tokens, _tokens_used(outcome, call.tokens))
            self._note(replica, outcome)
            # One replica that is overloaded is no reason to slow the others.
            throttled = _is_throttled(outcome) and not self._replicas.can_do_without(replica)
        finally:
            self._throttle.leave(ticket, throttled=throttled)
        return replica, outcome

    async def _recheck(self, replica: Replica) -> ApiError | Unreachable | None:
        """Check that a replica that was down still serves this model. Returns any error."""
        if replica.is_checked or not self._check_listing:
            return None
        listing = await self._client.get(replica, "models")
        if isinstance(listing, Unreachable):
            return listing
        if listing is None or isinstance(listing, ModelUnusable):
            return ApiError(Cause.TEMPORARY, "no list of models, which other replicas give")
        try:
            await self._check_listing(replica.address, listing)
        except ModelUnusable:
            return ApiError(Cause.NOT_FOUND, "a list of models without this one")
        replica.is_checked = True
        return None

    async def _get_from_all(self, path: str, query: Any = None) -> list[Any]:
        return await asyncio.gather(
            *(self._client.get(each, path, query) for each in self._replicas.all)
        )

    def _note(self, replica: Replica, outcome: TryOutcome) -> None:
        if isinstance(outcome, Reply):
            self._last_reply = monotonic()
            self._replicas.note_answer(replica)
        elif isinstance(outcome, Unreachable):
            self._replicas.note_failure(replica, "no connection", is_lasting=True)
        elif outcome.is_about_the_request:
            self._replicas.note_answer(replica)
        else:
            self._replicas.note_failure(replica, outcome.message, is_lasting=outcome.is_final)

    async def _wait_for_turn(self, tokens: int, avoided: Replica | None) -> Replica:
        while True:
            self.stop_signal.check()
            if self._rates:
                async with self.stop_signal.interrupting():
                    await self._rates.reserve(tokens)
            replica = self._replicas.choose(avoided)
            if replica.paused_until <= monotonic():
                return replica
            if self._rates:
                self._rates.settle(tokens, 0)
            async with self.stop_signal.interrupting():
                await asyncio.sleep(replica.seconds_to_wait())


def _is_throttled(outcome: TryOutcome) -> bool:
    return isinstance(outcome, ApiError) and outcome.cause is Cause.THROTTLED


def _tokens_used(outcome: TryOutcome | None, most: int) -> int:
    if isinstance(outcome, Reply):
        read, written = outcome.prompt_tokens, outcome.completion_tokens
        return most if read is None or written is None else read + written
    return most if isinstance(outcome, ApiError) and outcome.may_be_billed else 0
