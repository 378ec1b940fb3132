"""Auditing a judge against a second model. The board's grades do not change."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evalsite.audit.sample import AuditedBenchmark
from evalsite.board.results.agreement import as_verdict
from evalsite.board.types import Agreement
from evalsite.core.grade import HarnessError, JudgeError
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.evaluate.jobs.judging import make_judge
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.selection import choose_benchmarks, choose_model
from evalsite.evaluate.run.interrupts import run_interruptibly
from evalsite.evaluate.run.report import PROBLEMS_SHOWN
from evalsite.plugins.runner import make_runner
from evalsite.store.results import queries
from evalsite.store.results.recorder import Recorder
from evalsite.store.schema.tables import GradeRow
from evalsite.util.text import counted
from runners import NotSent

log = logging.getLogger(__name__)


def ask_second_judge(
    audited: AuditedBenchmark, name: str, settings: Mapping[str, Any], size: int, seed: int
) -> tuple[Agreement, bool]:
    """Have model `name` grade a sample. Returns the judges' agreement, and whether none failed."""
    config = audited.config
    second = choose_model(config, name, settings)
    (chosen,) = choose_benchmarks(config, [audited.run.benchmark], second)
    if chosen.judge is None:
        raise EvalsiteError(f'{audited.run.benchmark} is set to `grader = "rules"`. Remove that.')
    benchmark, recorder = chosen.benchmark, Recorder(audited.database)
    model = Model(second, make_runner(second, config))
    if audited.run.row.judge and audited.run.row.judge["weights"] == model.weights:
        raise EvalsiteError(f"{name} is the board's own judge. Name another model.")
    protocol, _ = define_protocol(chosen.questions, audited.run.limit, model.hash)
    questions = {posed.hash: posed.question for posed in protocol.questions}
    drawn = audited.draw(size, seed)
    if any(item.question not in questions for item in drawn):
        raise EvalsiteError("the questions have changed since the last run. Run it again first.")
    model.attach(audited.database, recorder, queries.runs(audited.database))
    recorder.add_model(model.hash, model.id, model.identity)
    grades = queries.by_key(audited.database, GradeRow, (item.grade for item in drawn))
    problems: Counter[str] = Counter()
    waiting, has_entry = iter(drawn), config.has_entry_for(model.config)

    async def work(stopping: asyncio.Event) -> None:
        while not stopping.is_set() and (item := next(waiting, None)):
            question = questions[item.question]
            judge = make_judge(model, benchmark, question.id, run=None)
            try:
                answer = recorder.load_answer(item.answer)
                if against := grades[item.grade].baseline_answer:
                    answer = replace(answer, baseline=recorder.load_answer(against))
                grade = await benchmark.grade(question, answer, judge)
            except (JudgeError, HarnessError) as error:
                problems[str(error)] += 1
            except NotSent:
                problems[f"the judge {model.id} had to be stopped"] += 1
            else:
                verdict = as_verdict(grade.label, grade.score, audited.scoring)
                recorder.add_opinion(item.answer, model.id, verdict, model.hash, has_entry)

    async def grade_all(stopping: asyncio.Event) -> None:
        try:
            await asyncio.gather(*(work(stopping) for _ in range(model.concurrency)))
        finally:
            try:
                recorder.commit()
            finally:
                await model.stop()

    log.info("Asking %s about %s", model.id, counted(len(drawn), "answer"))
    run_interruptibly(grade_all)
    for message, count in problems.most_common(PROBLEMS_SHOWN):
        log.warning("%s left out: %s.", counted(count, "answer"), message.rstrip("."))
    found = audited.agreement_with(model.id)
    if found is None:
        raise CheckFailed(f"{model.id} gave no verdict, so there is nothing to compare.")
    return found, not problems
