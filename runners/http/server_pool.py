"""Sends a model's requests to its servers, with retries, rate limits and failover."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from time import monotonic

from runners.conversation import Reply
from runners.errors import RequestFailed
from runners.http import ChatCall
from runners.http.api_errors import ApiError, Cause, classify
from runners.http.client import HttpClient, TryOutcome, Unreachable, final_outcome
from runners.http.health import HealthCheck
from runners.http.output_limit import OutputLimitFinder
from runners.http.pacing import RateLimits, StopSignal, Throttle, backoff
from runners.http.replicas import Replica, Replicas
from runners.secrets import Redaction

# A service that has throttled every request for this long has a limit by the hour or the day.
LONGEST_THROTTLING = 60.0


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
        classify: Callable[[int, str], ApiError] = classify,
    ) -> None:
        self._replicas = Replicas(base_urls)
        self._retries = retries
        self._client = HttpClient(headers, Redaction(secrets), classify)
        self.health = HealthCheck(self._replicas, self._client)
        self._throttle = Throttle(concurrency)
        self._rates = RateLimits(*per_minute) if any(per_minute) else None
        self._last_reply = 0.0
        self._output_limit = OutputLimitFinder()
        self.stop_signal = StopSignal()

    async def close(self) -> None:
        await self._client.close()

    async def post(self, call: ChatCall) -> Reply:
        """Send a chat request until there is a reply, or the retries are used up."""
        replica = self._replicas.all[0]

        async def send(limited: ChatCall) -> Reply | ApiError:
            nonlocal replica
            replica, outcome = await self._post(limited)
            return outcome

        outcome = await self._output_limit.ask_within(call, send)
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
                outcome = await self.health.failure_of(replica) or await self._client.post(
                    replica, call
                )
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
    """The tokens that a try counts against the rate limit: `most` if it ran but gave no count."""
    if isinstance(outcome, Reply):
        read, written = outcome.prompt_tokens, outcome.completion_tokens
        return most if read is None or written is None else read + written
    return most if isinstance(outcome, ApiError) and outcome.may_be_billed else 0
