"""A model behind its runner. It is asked only for replies that the store does not have."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from evalsite.benchmarks.base import Benchmark
from evalsite.board.results.reply_checks import other_sources
from evalsite.config.board import Config
from evalsite.config.models import ModelConfig
from evalsite.core.grade import JudgeError
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.evaluate.reuse.identities import Lineage, Place
from evalsite.evaluate.reuse.reply_cache import Asked, Lookup, StoredReplies
from evalsite.evaluate.run.locks import VerdictClaims
from evalsite.evaluate.run.spending import OverBudget, Spending
from evalsite.evaluate.run.thinking import Thinking
from evalsite.grading.judge import JUDGE_SAMPLING, Judge
from evalsite.grading.replies.reasoning import judges_reasoning_apart
from evalsite.grading.replies.thinking import ROOM, is_greedy, may_get_room
from evalsite.plugins.runner import SOURCE_KEY, checked_runner
from evalsite.store.database import Database
from evalsite.store.results import replies, rows
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import Run, StoredReply
from evalsite.store.schema.tables import now
from evalsite.tabular import read_table
from evalsite.util.cache import cache_folder
from evalsite.util.text import encodable
from runners import (
    Message,
    ModelUnusable,
    NotSent,
    Reply,
    ReplyMissing,
    Request,
    RequestFailed,
    Runner,
    Sampling,
    Workspace,
)
from runners.token_counts import cut_if_at_limit

UNREADABLE_BEFORE_GIVING_UP = 50
FAILURES_BEFORE_GIVING_UP = 50

log = logging.getLogger(__name__)


class ModelStopped(Exception):
    """The model was given up before this request was sent."""


@dataclass
class ReplyCounts:
    new: int = 0
    reused: int = 0
    failed: int = 0

    def count(self, is_new: bool) -> None:
        self.new += is_new
        self.reused += not is_new


def judges_role(benchmark: Benchmark[Any]) -> Literal["judge", "host"]:
    """What messages call the benchmark's second model."""
    return "host" if benchmark.judge_is_host else "judge"


def make_runner(model: ModelConfig, config: Config) -> Runner[Any]:
    return checked_runner(model, Workspace(config.root, cache_folder(), read_table))


class Model:
    recorder: Recorder
    lineage: Lineage
    _stored: StoredReplies
    _claims: VerdictClaims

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
        self.renamed_from: str | None = None  # an id that its entry's `formerly` seems to lack
        # Equal for one model under whatever ids and settings.
        self.weights = str(self.identity.get("fingerprint") or config.name).lower()
        self.engine: str | None = None
        self.problem: str | None = None  # why it was given up
        self.verdicts = ReplyCounts()  # its replies as a judge
        self.thinking = Thinking()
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
        self._unreadable_in_a_row = 0
        self._failed_in_a_row = 0

    def go_on_as_stored(self, database: Database, runs: Sequence[Run], *, judges: bool) -> None:
        """Take the stored identity that fits, with the results and protocols that hold its hash."""
        lineage = self._trace(database, runs)
        if stored := lineage.as_judge() if judges else lineage.as_candidate():
            self.hash, self.identity = stored.hash, stored.identity
            self._join_sweep_of(stored.id)

    def retire(self, result: Run) -> None:
        self.hash, self.retired, self.is_paid = result.row.model, result, False

    def attach(self, database: Database, recorder: Recorder, runs: Sequence[Run]) -> None:
        self.recorder, self.lineage = recorder, self._trace(database, runs)
        self.thinking.is_shown |= replies.has_had_room(database, self.hash)
        unheeded = self.runner.unheeded_sampling
        for relative in self.lineage.relatives:
            for row in (run.row for run in relative.runs if relative.asks_alike):
                wanted = map(relative.sampling, row.description["methodology"]["sampling"])
                is_heeded = any("temperature" in each for each in row.sampling)
                if not is_heeded and any("temperature" in each for each in wanted):
                    unheeded.add("temperature")
        places = partial(self.lineage.places, unheeded=unheeded)
        self._stored = StoredReplies(database, recorder, places)
        self._claims = VerdictClaims(database.path, self.weights)

    def sampling(self, of_benchmark: Sampling) -> Sampling:
        return self.runner.adapt_sampling(of_benchmark) | self._own_sampling

    def heeded_sampling(self, of_benchmark: Sampling) -> Sampling:
        """Without what the server refuses or ignores. It is recorded, and never hashed."""
        unheeded = self.runner.unheeded_sampling
        return {k: v for k, v in self.sampling(of_benchmark).items() if k not in unheeded}

    def is_greedy(self, of_benchmark: Sampling) -> bool:
        return self._is_heeded_as_greedy(self.sampling(of_benchmark))

    def room(self, benchmark_settings: Mapping[str, Any] | None = None) -> int:
        """The tokens that its limit may be raised by, if it thinks. A judge has no settings."""
        return ROOM if may_get_room(self._as_written, benchmark_settings or {}) else 0

    def has_reply(self, request: Request, room: int) -> bool:
        return self.stored_reply(request, room) is not None

    def stored_reply(self, request: Request, room: int) -> StoredReply | None:
        return self._find(self._asked(request, 0), room).reply

    def places(self, of_benchmark: Sampling) -> list[Place]:
        return self.lineage.places(self.sampling(of_benchmark), self.runner.unheeded_sampling)

    def cut_off_at(self, request: Request, room: int) -> int:
        """The highest limit that has proved too low for its thinking on this request, or 0."""
        return self._find(self._asked(request, 0), room).cut_off_at

    def stored_replies(self, request: Request, try_number: int = 0) -> list[StoredReply]:
        return self._stored.candidates(self._asked(request, try_number))

    async def ask(
        self, request: Request, run: str | None, room: int, try_number: int = 0
    ) -> tuple[StoredReply, bool]:
        """The reply, and whether it is new. It gets `room` more tokens if the model thinks."""
        return await self._reply(request, self._asked(request, try_number), run, room)

    async def _reply(
        self, request: Request, asked: Asked, run: str | None, room: int
    ) -> tuple[StoredReply, bool]:
        while twin := self._in_flight.get(asked.first_key):
            await twin.wait()
        found = self._find(asked, room)
        if found.reply:
            return self._stored.taken(self.hash, found, run), False
        self._in_flight[asked.first_key] = asyncio.Event()
        try:
            stored = await self._obtain(request, asked, found, run, room)
            greedy = self.is_greedy(request.sampling)
            if room and await self.thinking.must_be_asked_again(stored, is_greedy=greedy):
                if stored.reply.finish_reason != "length":
                    self.recorder.discard([stored.hash], run or "")
                stored = await self._obtain(request, asked, self._find(asked, room), run, room)
            return stored, True
        finally:
            self._in_flight.pop(asked.first_key).set()

    async def _verdict(
        self, request: Request, run: str | None, room: int, try_number: int
    ) -> tuple[StoredReply, bool]:
        """As `ask`, but a run of another model may need the same verdict at the same time."""
        asked = self._asked(request, try_number, is_shared=self.is_paid)
        if not self.is_paid or self._find(asked, room).reply:
            return await self._reply(request, asked, run, room)
        async with self._claims.of(request.messages):
            try:
                return await self._reply(request, asked, run, room)
            finally:
                self.recorder.commit_replies()

    def as_judge(
        self,
        benchmark: Benchmark[Any],
        question_id: str,
        run: str | None,
        only_from: str | None = None,
    ) -> Judge:
        """Stored verdicts of another source than `only_from` are asked for again."""
        role, room = judges_role(benchmark), self.room()

        async def ask(messages: list[Message], try_number: int) -> tuple[Reply, bool]:
            request = Request(messages, JUDGE_SAMPLING, benchmark.name, question_id)
            for old in self.stored_replies(request, try_number) if only_from else ():
                if other_sources([old.source], only_from):
                    self.recorder.discard([old.hash], run or "")
            if room and (passed_over := self._passed_over(request, try_number)):
                return passed_over.reply, False
            try:
                stored, is_new = await self._verdict(request, run, room, try_number)
            except (ModelUnusable, ModelStopped) as error:
                self.verdicts.failed += isinstance(error, ModelUnusable)
                raise JudgeError(f"the {role} {self.id} had to be stopped") from None
            except (RequestFailed, ReplyMissing) as error:
                self.verdicts.failed += 1
                raise JudgeError(f"the {role} {self.id} failed: {error}") from None
            self.verdicts.count(is_new)
            judge.last_source = stored.source
            return judges_reasoning_apart(stored.reply, messages[-1]["content"]), is_new

        judge = Judge(ask, partial(self._note_verdict, role), role)
        return judge

    def _passed_over(self, request: Request, try_number: int) -> StoredReply | None:
        """A try that lacked room, but is not worth asking again since a later one is stored."""
        tried = self.stored_replies(request, try_number)
        if tried and all(map(self.thinking.lacked_room, tried)):
            return tried[0] if self.stored_replies(request, try_number + 1) else None
        return None

    def _note_verdict(self, role: str, is_readable: bool, is_first_run: bool) -> None:
        self.verdicts.failed += not is_readable
        # What failed in earlier runs is expected to fail again, and says nothing new of the judge.
        self._unreadable_in_a_row = 0 if is_readable else self._unreadable_in_a_row + is_first_run
        if self._unreadable_in_a_row == UNREADABLE_BEFORE_GIVING_UP:
            self.give_up(
                f"no readable verdict on {UNREADABLE_BEFORE_GIVING_UP} answers in a row. See them "
                f"with `evalsite answers --status judge_error`, or choose another {role}."
            )

    def note_failure(self, problem: str, *, is_first_run: bool) -> None:
        self._failed_in_a_row += is_first_run and not self.retired
        if self._failed_in_a_row == FAILURES_BEFORE_GIVING_UP:
            self.give_up(
                f"{FAILURES_BEFORE_GIVING_UP} requests in a row have failed, the last with: "
                f"{problem.rstrip('.')}. Run again once that is mended."
            )

    @property
    def awaited_replies(self) -> int:
        return len(self._in_flight)

    async def check(self) -> None:
        if not self._is_checked:
            self.runner.check_setup()
            await self.runner.check_service()
            self._is_checked = True

    async def stop(self) -> None:
        self._is_started = False
        await self.runner.stop()

    def wind_down(self) -> None:
        """Send nothing more. What is on its way may still arrive."""
        self._is_winding_down = True
        self.runner.wind_down()

    def give_up(self, problem: Exception | str) -> None:
        if self.problem is None:
            self.problem = f"{self.id}: {problem}"
            log.error("%s", self.problem)
            self.wind_down()

    def _join_sweep_of(self, stored_id: str) -> None:
        """A member's run names the sweep that its stored id does, though that has been renamed."""
        if (member := self.config.member) and stored_id.endswith(f"/{member.label}"):
            sweep = stored_id.removesuffix(f"/{member.label}")
            self.config = replace(self.config, member=member._replace(sweep=sweep))

    def _trace(self, database: Database, runs: Sequence[Run]) -> Lineage:
        return Lineage(database, runs, self.config, self.runner, self._as_written)

    def _asked(self, request: Request, try_number: int, *, is_shared: bool = False) -> Asked:
        sampling, scope = self.sampling(request.sampling), self.runner.reply_scope(request)
        greedy = self._is_heeded_as_greedy(sampling)
        return Asked(
            self.hash,
            request.messages,
            sampling,
            request.repeat,
            try_number,
            scope,
            greedy,
            is_shared,
        )

    def _is_heeded_as_greedy(self, sampling: Sampling) -> bool:
        return is_greedy(sampling) and "temperature" not in self.runner.unheeded_sampling

    def _find(self, asked: Asked, room: int) -> Lookup:
        return self._stored.find(asked, room, self.thinking.lacked_room)

    async def _obtain(
        self, request: Request, asked: Asked, found: Lookup, run: str | None, room: int
    ) -> StoredReply:
        async with self._slots:
            # Under a spending limit the first goes alone, to tell how much the model thinks.
            if self._has_begun and self.is_paid and self.spending.limit is not None:
                await self._first_is_over.wait()
            self._has_begun = True
            try:
                if not self._is_started:
                    await self._start()
                given = room if self.thinking.is_shown else 0
                with self.thinking.on_the_way if room and not given else nullcontext():
                    reply, given = await self._send(request, asked, given, found.cut_off_at)
                    self.thinking.note(reply)
            finally:
                self._first_is_over.set()
            stored = self._keep(found.key, run, reply, given)
        if given and self.thinking.lacked_room(stored):
            raise OverBudget  # it was the money that ran out, and not the model's room
        return stored

    async def _send(
        self, request: Request, asked: Asked, room: int, cut_off_at: int
    ) -> tuple[Reply, int]:
        """The reply, and as much of `room` as could be paid for."""
        if self.problem:
            raise ModelStopped(self.problem)
        if self._is_winding_down:
            raise NotSent
        sampling = asked.sampling | {"max_tokens": asked.sampling["max_tokens"] + room}
        if "seed" in sampling:
            # One seed for all repeats would make them one and the same reply.
            sampling["seed"] += asked.repeat + asked.try_number
        if sampling != request.sampling or room:
            request = replace(request, sampling=sampling, spare_tokens=room)
        try:
            if not (self.price and self.is_paid):
                return await self._ask_runner(request), room
            # A greedy reply that ends in a part of its room is the one that it would be in all.
            needed = max(asked.sampling["max_tokens"] + 1, 2 * cut_off_at)
            spare = max(sampling["max_tokens"] - needed, 0) if asked.is_greedy else 0
            reply, given_up = await self.spending.pay(
                self.id, self.price, request, self._ask_runner, spare
            )
            return reply, room - given_up
        except ModelUnusable as error:
            self.give_up(error)
            raise

    async def _ask_runner(self, request: Request) -> Reply:
        return cut_if_at_limit(await self.runner.ask(request), request.sampling["max_tokens"])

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

    def _keep(self, key: str, run: str | None, reply: Reply, room: int) -> StoredReply:
        self._failed_in_a_row = 0
        served = reply.served_model and encodable(reply.served_model)
        reasoning = reply.reasoning and encodable(reply.reasoning)
        text = encodable(reply.text)
        if (text, reasoning, served) != (reply.text, reply.reasoning, reply.served_model):
            reply = replace(reply, text=text, reasoning=reasoning, served_model=served)
        if reply.tool_calls:
            calls = [{name: encodable(str(v)) for name, v in c.items()} for c in reply.tool_calls]
            reply = replace(reply, tool_calls=calls)  # type: ignore[arg-type]
        stored = rows.stored_reply(key, reply, now(), room or None, self.runner_code)
        self.recorder.add_reply(key, self.hash, run, stored)
        # A crash then costs at most the requests in flight and as many uncommitted replies.
        self._since_commit += 1
        if self._since_commit >= self.concurrency:
            self._since_commit = 0
            self.recorder.commit_replies()
        return stored
