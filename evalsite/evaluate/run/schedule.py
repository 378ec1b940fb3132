"""Schedules jobs: API models side by side, local ones as they fit, grading as answers arrive."""

import asyncio
from collections.abc import Iterator, Sequence

from evalsite.evaluate.jobs.job import AnswerTask, Job
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.plan.placement import Phase, Placement
from evalsite.evaluate.run.recheck import recheck_answers
from evalsite.util.cores import usable_cores

# Grades between yields to the event loop. With fewer, rule graders fall behind a fast model.
GRADES_IN_A_ROW = 32
# A grader that has run dry waits this long, since answers cost less CPU when graded in a batch.
SECONDS_TO_GATHER = 0.05


async def run_jobs(jobs: Sequence[Job], placement: Placement, stopping: asyncio.Event) -> None:
    """Ask and grade until all jobs are done. Once `stopping` is set, nothing new is begun."""
    async with asyncio.TaskGroup() as tasks:
        for job in jobs:
            if not job.waits_for_local_judge:
                tasks.create_task(_grade(job, stopping))
        running: dict[asyncio.Task[None], Phase] = {}
        while placement.waiting or running:
            for phase in await _next_phases(placement):
                for model in phase.engines:
                    model.runner.gpus = placement.assignments[model].gpus
                running[tasks.create_task(_run_phase(phase, stopping))] = phase
            ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in ended:
                placement.running.remove(running.pop(task))
        # Rule graders and API judges may have a long way to go yet.
        await _unload(placement, wanted_too=True)


async def _next_phases(placement: Placement) -> list[Phase]:
    await _unload(placement, wanted_too=False)
    begun = placement.begin_what_fits()
    # With no engine answering, only engines kept loaded for later can block a phase.
    if all(phase.is_judging or not phase.engines for phase in placement.running):
        await _unload(placement, wanted_too=True)
        begun += placement.begin_what_fits()
    return begun


async def _unload(placement: Placement, *, wanted_too: bool) -> None:
    idle = placement.idle_engines(wanted_too=wanted_too)
    await asyncio.gather(*(model.stop() for model in idle))
    for model in idle:
        del placement.assignments[model]


async def _run_phase(phase: Phase, stopping: asyncio.Event) -> None:
    if not phase.is_judging:
        await _answer(phase.model, phase.jobs, stopping)
        return
    async with asyncio.TaskGroup() as tasks:
        for job in phase.jobs:
            tasks.create_task(_grade(job, stopping))


async def _answer(model: Model, jobs: Sequence[Job], stopping: asyncio.Event) -> None:
    for job in jobs:
        if job.recheck and not (stopping.is_set() or model.problem):
            await recheck_answers(job, job.recheck)
    # One line of work across all benchmarks, so that the model's batch never runs dry between them.
    line: Iterator[tuple[Job, AnswerTask]] = (
        (job, task) for job in jobs for task in job.unanswered
    )

    async def work() -> None:
        for job, task in line:
            if stopping.is_set() or model.problem:
                return
            if not (job.asking.is_over_max_cost or job.is_stopped):
                await job.attempt(task)
                await _let_others_run()

    async with asyncio.TaskGroup() as workers:
        for _ in range(model.concurrency):
            workers.create_task(work())
    for job in jobs:
        job.ungraded.put_nowait(None)
        if job.baseline and job.is_baseline:
            job.baseline.answered.set()


async def _grade(job: Job, stopping: asyncio.Event) -> None:
    async def work() -> None:
        while not stopping.is_set() and (item := await job.ungraded.get()):
            await job.grade(item)
            if job.grading.done % GRADES_IN_A_ROW == 0:
                await _let_others_run()
            if job.ungraded.empty():
                await asyncio.sleep(SECONDS_TO_GATHER)
        job.ungraded.put_nowait(None)

    if job.baseline:
        await job.baseline.answered.wait()
    async with asyncio.TaskGroup() as workers:
        for _ in range(job.judge.concurrency if job.judge else 2 * usable_cores()):
            workers.create_task(work())


async def _let_others_run() -> None:
    # Stored replies and rule graders never await, so they would starve Ctrl-C and the progress bar.
    await asyncio.sleep(0)
