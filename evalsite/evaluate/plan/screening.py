"""Finds the questions that cannot be graded fairly, before any model is asked."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.core.grade import HarnessError
from evalsite.core.hashing import digest
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.evaluate.jobs.job import Job
from evalsite.evaluate.plan.protocol import define_protocol, leaving_out
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.evaluate.run.interrupts import run_interruptibly
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Protocol
from evalsite.util.text import counted, excerpt

log = logging.getLogger(__name__)


async def screen_questions(database: Database, jobs: Sequence[Job]) -> None:
    """Find each benchmark's ungradable questions, and mark them in its jobs' protocol."""
    for benchmark, protocol in {job.benchmark: job.protocol for job in jobs}.items():
        try:
            screened = leaving_out(protocol, await _screen(benchmark, protocol))
        except HarnessError as error:
            log.warning("%s cannot be finished here. %s", benchmark.name, error)
            screened = as_last_screened(database, benchmark, protocol)
        for job in jobs:
            if job.benchmark is benchmark:
                job.protocol = screened


def as_last_screened(database: Database, benchmark: Benchmark[Any], protocol: Protocol) -> Protocol:
    """The protocol with excluded and previously ungradable questions marked not evaluable."""
    # Leaving out what the last run did keeps its results current on a machine that cannot screen.
    reasons = _left_out_before(database, protocol) | _excluded(benchmark, protocol)
    return leaving_out(protocol, reasons)


def screen_if_quick(benchmark: Benchmark[Any], protocol: Protocol) -> None:
    """Look for ungradable questions if that is quick, so `doctor` and dry runs fail early."""
    try:
        if benchmark.screens_quickly:
            _screen_and_close(benchmark, protocol)
    except HarnessError as error:
        log.warning("%s cannot be finished here. %s", benchmark.name, error)


def prepare_benchmark(question_set: QuestionSet) -> str:
    """Download and screen a benchmark. Returns a line on how many questions can be graded."""
    benchmark = question_set.benchmark
    protocol, _ = define_protocol(question_set, limit=None, judge=None)
    try:
        benchmark.prepare()
        left_out = _screen_and_close(benchmark, protocol)
    except HarnessError as error:
        raise CheckFailed(f"{benchmark.name}: {error}") from None
    for question, reason in left_out.items():
        log.info("  %s: %s", question, reason)
    questions = counted(len(protocol.questions), "question")
    return f"{len(protocol.questions) - len(left_out):,} of {questions} can be graded"


def _screen_and_close(benchmark: Benchmark[Any], protocol: Protocol) -> dict[str, str]:
    left_out: dict[str, str] = {}

    async def screen(_stopping: asyncio.Event) -> None:
        try:
            left_out.update(await _screen(benchmark, protocol))
        finally:
            await benchmark.close()

    run_interruptibly(screen)
    return left_out


async def _screen(benchmark: Benchmark[Any], protocol: Protocol) -> Mapping[str, str]:
    benchmark.check_ready()
    excluded = _excluded(benchmark, protocol)
    questions = [each.question for each in protocol.questions if each.question.id not in excluded]
    reasons = {**await benchmark.screen(questions), **excluded}
    if len(reasons) == len(protocol.questions):
        question, reason = next(iter(reasons.items()))
        raise EvalsiteError(
            f"no question of {benchmark.name} can be graded. Of question {question}: {reason}\n"
            "Fix that, or draw a larger sample."
        )
    if reasons:
        left_out = counted(len(reasons), "question")
        log.info("%s leaves out %s: %s", benchmark.name, left_out, excerpt(", ".join(reasons), 80))
    return reasons


def _excluded(benchmark: Benchmark[Any], protocol: Protocol) -> dict[str, str]:
    ids = {prepared.question.id for prepared in protocol.questions}
    return {id: reason for id, reason in benchmark.entry.exclude.items() if id in ids}


def _left_out_before(database: Database, protocol: Protocol) -> dict[str, str]:
    """By id, why the last run of this protocol found a question ungradable."""
    for run in reversed(queries.runs(database)):
        parts = {name: part for name, part in run.parts.items() if name != "left_out"}
        if digest([parts, run.limit]) == protocol.hash:
            questions = queries.protocol_questions(database, run.row.protocol)
            # Today's entry says what is excluded.
            amendments = run.row.description["methodology"].get("amendments", ())
            excluded = {each["question"] for each in amendments if each["kind"] == "excluded"}
            return {
                q.id: q.not_evaluable for q in questions if q.not_evaluable and q.id not in excluded
            }
    return {}
