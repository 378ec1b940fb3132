"""A model during a run: its runner, behind the reply cache and the spending limit."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from evalsite.config.models import ModelConfig
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.evaluate.jobs.locks import RequestLocks
from evalsite.evaluate.jobs.spending import OverMaxCost, Spending
from evalsite.evaluate.jobs.thinking import ThinkingState
from evalsite.evaluate.reuse.identities import CacheLocation, IdentityHistory, sampling_to_request
from evalsite.evaluate.reuse.reply_cache import CacheKey, Lookup, ReplyCache
from evalsite.grading.replies.thinking_budget import THINKING_BUDGET, is_greedy, may_get_budget
from evalsite.plugins.runner import SOURCE_KEY
from evalsite.store.database import Database
from evalsite.store.results import replies, rows
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import Run, StoredReply
from evalsite.store.schema.tables import now
from evalsite.util.text import encodable
from runners import ModelUnusable, NotSent, Reply, Request, Runner, Sampling, ToolCall, Unsupported
from runners.continuations import check_logprobs
from runners.conversation import made_up_call_id
from runners.token_counts import cut_if_at_limit

FAILURES_BEFORE_GIVING_UP = 50

log = logging.getLogger(__name__)


class ModelStopped(Exception):
    """A request was not sent, because earlier failures stopped its model."""


@dataclass
class ReplyCounts:
    """How many replies were newly asked for, reused from the cache, or failed."""

    new: int = 0
    reused: int = 0
    failed: int = 0

    def count(self, is_new: bool) -> None:
        self.new += is_new
        self.reused += not is_new


class Model:
    """A candidate or judge in a run. Its runner is asked only for replies that are not stored.

    Call `attach` before asking. The runner starts with the first missing reply.
    """

    recorder: Recorder
    history: IdentityHistory
    _cache: ReplyCache
    _request_locks: RequestLocks

    def __init__(self, config: ModelConfig, runner: Runner[Any]) -> None:
        self.config = config
        self.id = config.id
        self.runner = runner
        self.price = config.entry.price
        self.is_paid = not (runner.local or runner.submitted)
        self.spending = Spending()
        self.concurrency = runner.settings.concurrency
        self._own_sampling = runner.own_sampling = config.entry.sampling.given()
        take = config.entry.take
        try:
            self.identity = runner.identity() | {
                "sampling": self._own_sampling or None,
                "take": take if take > 1 else None,
            }
        except ModelUnusable as error:
            raise EvalsiteError(f"{self.id}: {error}") from None
        self.identity = {key: value for key, value in self.identity.items() if value is not None}
        self.hash = digest({"id": self.id, **self.identity})
        self._as_written = self.identity  # `identity` may become a stored one
        self.retired: Run | None = None  # the result of a model that is never asked
        self.renamed_from: str | None = None  # a former id that seems to be missing from `formerly`
        # Identifies the underlying model, whatever its id and settings.
        self.weights = str(self.identity.get("fingerprint") or config.name).lower()
        self.engine: str | None = None
        self.problem: str | None = None  # why it was given up
        self.verdicts = ReplyCounts()  # its replies as a judge
        self.unreadable_in_a_row = 0  # verdicts that could not be parsed
        self.thinking = ThinkingState()
        self.runner_code = runner.recorded_settings().get(SOURCE_KEY)
        self._is_checked = False
        self._is_winding_down = False
        self._is_started = False
        self._has_begun = False
        self._first_is_over = asyncio.Event()
        self._starting = asyncio.Lock()
        self._slots = asyncio.Semaphore(self.concurrency)
        self._in_flight: dict[str, asyncio.Event] = {}
        self._since_commit = 0
        self._failed_in_a_row = 0

    def adopt_stored_identity(
        self, database: Database, runs: Sequence[Run], *, judges: bool
    ) -> None:
        """Use a matching stored identity, so its results are kept. Set `judges` for a judge."""
        history = self._read_history(database, runs)
        if stored := history.as_judge() if judges else history.as_candidate():
            self.hash, self.identity = stored.hash, stored.identity
            self._join_sweep_of(stored.id)

    def retire(self, result: Run) -> None:
        """Mark the model as only regraded, never asked, under the identity of the run `result`."""
        self.hash, self.retired, self.is_paid = result.row.model, result, False

    def attach(self, database: Database, recorder: Recorder, runs: Sequence[Run]) -> None:
        """Connect the model to the database, and learn from stored `runs` how it behaves."""
        self.recorder, self.history = recorder, self._read_history(database, runs)
        self.thinking.is_detected |= replies.has_had_budget(database, self.hash)
        ignored = self.runner.ignored_sampling
        for related in self.history.related_identities:
            for row in (run.row for run in related.runs if related.asks_alike):
                wanted = map(related.sampling, row.description["methodology"]["sampling"])
                was_applied = any("temperature" in each for each in row.sampling)
                if not was_applied and any("temperature" in each for each in wanted):
                    ignored.add("temperature")
        cache_locations = partial(self.history.cache_locations, ignored=ignored)
        self._cache = ReplyCache(database, recorder, cache_locations)
        self._request_locks = RequestLocks(database.path, self.weights)

    def sampling(self, benchmark_sampling: Sampling) -> Sampling:
        """The sampling to request: the benchmark's, adapted by the runner, then the entry's own."""
        return sampling_to_request(self.runner, benchmark_sampling, self._own_sampling)

    def effective_sampling(self, benchmark_sampling: Sampling) -> Sampling:
        """The sampling without what the server refuses or ignores. It is recorded, never hashed."""
        return self._without_ignored(self.sampling(benchmark_sampling))

    def is_greedy(self, benchmark_sampling: Sampling) -> bool:
        """Whether the server decodes greedily under this sampling, so that replies do not vary."""
        return is_greedy(self.effective_sampling(benchmark_sampling))

    def thinking_budget(self, benchmark_settings: Mapping[str, Any] | None = None) -> int:
        """The tokens added to the output limit if the model thinks. A judge passes no settings."""
        return THINKING_BUDGET if may_get_budget(self._as_written, benchmark_settings or {}) else 0

    def look_up(self, request: Request, budget: int) -> Lookup:
        """Look a request up in the reply cache, without asking."""
        return self._find(self._cache_key(request, 0), budget)

    def cache_locations(self, benchmark_sampling: Sampling) -> list[CacheLocation]:
        sampling = self.sampling(benchmark_sampling)
        return self.history.cache_locations(sampling, self.runner.ignored_sampling)

    def stored_replies(self, request: Request, try_number: int = 0) -> list[StoredReply]:
        return self._cache.candidates(self._cache_key(request, try_number))

    def ask(
        self, request: Request, run: str | None, budget: int
    ) -> Awaitable[tuple[StoredReply, bool]]:
        """The cached or newly requested reply, and whether it is new.

        A model that thinks gets `budget` more output tokens.
        """
        return self._reply(request, self._cache_key(request, 0), run, budget)

    async def _reply(
        self, request: Request, cache_key: CacheKey, run: str | None, budget: int
    ) -> tuple[StoredReply, bool]:
        while twin := self._in_flight.get(cache_key.first_key):
            await twin.wait()
        found = self._find(cache_key, budget)
        if found.reply:
            return self._cache.adopt(self.hash, found, run), False
        self._in_flight[cache_key.first_key] = asyncio.Event()
        try:
            stored = await self._obtain(request, cache_key, found, run, budget)
            greedy = is_greedy(self._without_ignored(cache_key.sampling))  # the reply may tell more
            if budget and await self.thinking.must_be_asked_again(stored, is_greedy=greedy):
                if stored.reply.finish_reason != "length":
                    self.recorder.discard([stored.hash], run or "")
                found = self._find(cache_key, budget)
                stored = await self._obtain(request, cache_key, found, run, budget)
            return stored, True
        finally:
            self._in_flight.pop(cache_key.first_key).set()

    async def ask_shared(
        self, request: Request, run: str | None, budget: int, try_number: int
    ) -> tuple[StoredReply, bool]:
        """Like `ask`, but under a lock, since another run may need the same paid reply at once.

        Each `try_number` is cached apart.
        """
        cache_key = self._cache_key(request, try_number, is_shared=self.is_paid)
        if not self.is_paid or self._find(cache_key, budget).reply:
            return await self._reply(request, cache_key, run, budget)
        async with self._request_locks.of(request.messages):
            try:
                return await self._reply(request, cache_key, run, budget)
            finally:
                self.recorder.commit_replies()

    def note_failure(self, problem: str, *, is_first_run: bool) -> None:
        """Count a failed request, and stop the model after too many in a row.

        It counts only if `is_first_run`, which says that its question failed in no earlier run.
        """
        self._failed_in_a_row += is_first_run and not self.retired
        if self._failed_in_a_row == FAILURES_BEFORE_GIVING_UP:
            self.give_up(
                f"{FAILURES_BEFORE_GIVING_UP} requests in a row have failed, the last with: "
                f"{problem.rstrip('.')}. Run again once that is fixed."
            )

    @property
    def awaited_replies(self) -> int:
        return len(self._in_flight)

    async def check(self) -> None:
        """Check the runner's setup and server, unless that has already succeeded."""
        if not self._is_checked:
            self.runner.check_setup()
            await self.runner.check_service()
            self._is_checked = True

    async def stop(self) -> None:
        self._is_started = False
        await self.runner.stop()

    def wind_down(self) -> None:
        """Send no more requests. Those in flight may still finish."""
        self._is_winding_down = True
        self.runner.wind_down()

    def give_up(self, problem: Exception | str) -> None:
        """Stop asking this model for the rest of the run, and log why."""
        if self.problem is None:
            self.problem = f"{self.id}: {problem}"
            log.error("%s", self.problem)
            self.wind_down()

    def _join_sweep_of(self, stored_id: str) -> None:
        """Give a checkpoint the sweep name in `stored_id`, in case its sweep has been renamed."""
        if (member := self.config.member) and stored_id.endswith(f"/{member.label}"):
            sweep = stored_id.removesuffix(f"/{member.label}")
            self.config = replace(self.config, member=member._replace(sweep=sweep))

    def _read_history(self, database: Database, runs: Sequence[Run]) -> IdentityHistory:
        return IdentityHistory(database, runs, self.config, self.runner, self._as_written)

    def _cache_key(self, request: Request, try_number: int, *, is_shared: bool = False) -> CacheKey:
        sampling, scope = self.sampling(request.sampling), self.runner.reply_scope(request)
        greedy = is_greedy(self._without_ignored(sampling))
        return CacheKey(
            self.hash,
            request.messages,
            sampling,
            request.repeat,
            try_number,
            scope,
            greedy,
            is_shared,
            request.tools,
            request.continuations,
        )

    def _without_ignored(self, sampling: Sampling) -> Sampling:
        ignored = self.runner.ignored_sampling
        return {k: v for k, v in sampling.items() if k not in ignored} if ignored else sampling

    def _find(self, cache_key: CacheKey, budget: int) -> Lookup:
        return self._cache.find(cache_key, budget, self.thinking.ran_out_of_budget)

    async def _obtain(
        self, request: Request, cache_key: CacheKey, found: Lookup, run: str | None, budget: int
    ) -> StoredReply:
        """Request a reply and store it, starting the runner if need be."""
        if request.uses_tools and not self.runner.takes_tools:
            raise Unsupported("its runner takes no tools")
        async with self._slots:
            # Under a spending limit the first request goes alone, to show the model's thinking.
            if self._has_begun and self.is_paid and self.spending.limit is not None:
                await self._first_is_over.wait()
            self._has_begun = True
            try:
                if not self._is_started:
                    await self._start()
                given = budget if self.thinking.is_detected else 0
                with self.thinking.in_flight if budget and not given else nullcontext():
                    reply, given = await self._send(request, cache_key, given, found.cut_off_at)
                    self.thinking.note(reply)
            finally:
                self._first_is_over.set()
            stored = self._keep(found.key, run, reply, given)
        if given and self.thinking.ran_out_of_budget(stored):
            raise OverMaxCost  # the spending limit cut it off, which is not the model's fault
        return stored

    async def _send(
        self, request: Request, cache_key: CacheKey, budget: int, cut_off_at: int
    ) -> tuple[Reply, int]:
        """Send one request. Returns the reply, and how much of the thinking budget it was given."""
        if self.problem:
            raise ModelStopped(self.problem)
        if self._is_winding_down:
            raise NotSent
        sampling = cache_key.sampling | {"max_tokens": cache_key.sampling["max_tokens"] + budget}
        if "seed" in sampling:
            # One seed for all repeats would make them one and the same reply.
            sampling["seed"] += cache_key.repeat + cache_key.try_number
        if sampling != request.sampling or budget:
            request = replace(request, sampling=sampling, spare_tokens=budget)
        try:
            if not (self.price and self.is_paid):
                return await self._ask_runner(request), budget
            # A greedy reply that ends within part of its budget is the same as with all of it.
            needed = max(cache_key.sampling["max_tokens"] + 1, 2 * cut_off_at)
            spare = max(sampling["max_tokens"] - needed, 0) if cache_key.is_greedy else 0
            reply, given_up = await self.spending.pay(
                self.id, self.price, request, self._ask_runner, spare
            )
            return reply, budget - given_up
        except ModelUnusable as error:
            self.give_up(error)
            raise

    async def _ask_runner(self, request: Request) -> Reply:
        if request.continuations:
            reply = await self.runner.score_continuations(request)
            check_logprobs(request, reply)
        else:
            reply = await self.runner.ask(request)
        if reply.tool_calls:
            reply = replace(reply, tool_calls=_storable(reply.tool_calls, request))
        if reply.provider_data:
            written = encodable(json.dumps(reply.provider_data, ensure_ascii=False))
            reply = replace(reply, provider_data=json.loads(written))
        # Replies that arrive together are then read together and stored together, for less CPU.
        await asyncio.sleep(0)
        return cut_if_at_limit(reply, request.sampling["max_tokens"])

    async def _start(self) -> None:
        async with self._starting:
            if self._is_started or self._is_winding_down:
                return
            try:
                await self.check()
                if self.runner.local:
                    gpus = ",".join(map(str, self.runner.gpus or ()))
                    log.info("Starting %s%s", self.id, gpus and f" on GPU {gpus}")
                self.engine = await self.runner.start()
                self._is_started = True
            except ModelUnusable as error:
                self.give_up(error)

    def _keep(self, key: str, run: str | None, reply: Reply, budget: int) -> StoredReply:
        self._failed_in_a_row = 0
        served = reply.served_model and encodable(reply.served_model)
        reasoning = reply.reasoning and encodable(reply.reasoning)
        text = encodable(reply.text)
        if (text, reasoning, served) != (reply.text, reply.reasoning, reply.served_model):
            reply = replace(reply, text=text, reasoning=reasoning, served_model=served)
        stored = rows.stored_reply(key, reply, now(), budget or None, self.runner_code)
        self.recorder.add_reply(key, self.hash, run, stored)
        # A crash then costs at most the requests in flight and as many uncommitted replies.
        self._since_commit += 1
        if self._since_commit >= self.concurrency:
            self._since_commit = 0
            self.recorder.commit_replies()
        return stored


def _storable(calls: list[ToolCall], request: Request) -> list[ToolCall]:
    """A reply's tool calls as valid Unicode, each with an id of its own for its result to name."""
    has_ids = len({call["id"] for call in calls} - {""}) == len(calls)
    earlier = sum(
        len(each.get("tool_calls", ())) for each in request.unabridged or request.messages
    )
    return [
        {
            "id": encodable(call["id"]) if has_ids else made_up_call_id(number),
            "name": encodable(call["name"]),
            "arguments": encodable(call["arguments"]),
        }
        for number, call in enumerate(calls, earlier + 1)
    ]
