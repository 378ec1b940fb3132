"""The entry points of a run: `evaluate` carries jobs out, and `dry_run_report` previews them."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from evalsite.board.results.current import stored_runs
from evalsite.board.results.stored import cache_grades
from evalsite.board.standings import Standings
from evalsite.board.types import Result
from evalsite.board.visibility.restrictions import remember, remember_unlisted
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.evaluate.jobs.job import Job, models_of
from evalsite.evaluate.jobs.locks import lock_models
from evalsite.evaluate.jobs.spending import Spending
from evalsite.evaluate.plan import planning
from evalsite.evaluate.plan.estimate import estimate
from evalsite.evaluate.plan.options import RunOptions
from evalsite.evaluate.plan.placement import Placement
from evalsite.evaluate.plan.screening import as_last_screened, screen_if_quick, screen_questions
from evalsite.evaluate.plan.work import find_work
from evalsite.evaluate.run.interrupts import run_interruptibly
from evalsite.evaluate.run.progress import show_progress
from evalsite.evaluate.run.report import RunReport, report_health, report_of, report_problems
from evalsite.evaluate.run.run_record import record_end, record_start
from evalsite.evaluate.run.schedule import run_jobs
from evalsite.store.database import Database, open_database, open_or_empty
from evalsite.store.history.command_log import new_command, settling_undos_meanwhile
from evalsite.store.results.recorder import Recorder
from evalsite.util.board_files import CONFIG_NAME

SECONDS_BETWEEN_COMMITS = 0.25

log = logging.getLogger(__name__)


def dry_run_report(config: Config, jobs: Sequence[Job], options: RunOptions) -> RunReport:
    """Report what a run would ask and cost. It stores nothing, and leaves the jobs as they are."""
    with open_or_empty(config.database) as database, database.snapshot():
        protocols = {job.benchmark: job.protocol for job in jobs}
        for benchmark, protocol in protocols.items():
            screen_if_quick(benchmark, protocol)
        protocols = {b: as_last_screened(database, b, p) for b, p in protocols.items()}
        jobs = [job.copy_to_plan(protocols[job.benchmark]) for job in jobs]
        find_work(database, Recorder(database), config, jobs, options)
        planning.limit_spending(jobs, Spending(options.max_cost))
        found = estimate(database, jobs, options.gpus, config.site.currency)
    return replace(report_of(jobs, config.site.currency, [], []), estimate=found)


def evaluate(config: Config, jobs: Sequence[Job], options: RunOptions) -> RunReport:
    """Carry the jobs out: ask for the missing replies, grade and store them, and report."""
    results, composites = [], []
    candidates = [job.model.config for job in jobs]
    with lock_models(config.database, candidates), open_database(config.database) as database:
        paid = [model for model in models_of(jobs) if model.is_paid]
        with settling_undos_meanwhile(database):
            run_interruptibly(
                partial(_run, config, database, jobs, options),
                lambda: sum(model.awaited_replies for model in paid),
            )
        for job in jobs:
            job.forget_questions()
        cache_grades(database)
        with database.snapshot():
            standings = Standings(database, config)
            runs = {run.row.id: run for run in standings.runs}
            _log_unlisted(standings.visibility, jobs)
            for job in jobs:
                stored = standings.reader.read(runs[job.run])
                job.suspects = len(stored.grades.health.suspects)
                report_health(job, stored, standings.checks)
            if options.shard.count == 1:
                results = [standings.result_of(runs[job.run]) for job in jobs]
                composites = _composites(standings, jobs)
    for job in jobs:
        report_problems(job)
    return report_of(jobs, config.site.currency, results, composites)


async def _run(
    config: Config,
    database: Database,
    jobs: Sequence[Job],
    options: RunOptions,
    stopping: asyncio.Event,
) -> None:
    recorder = Recorder(database)
    try:
        await screen_questions(database, jobs)
        with database.snapshot():
            find_work(database, recorder, config, jobs, options)
        planning.warn_of_greedy_repeats(jobs)
        planning.limit_spending(jobs, Spending(options.max_cost))
        placement = Placement(jobs, options.gpus)
        await planning.check_before_spending(jobs)
        remember(database, config)
        if options.kind == "run":
            asked = (job.model for job in jobs if not job.model.retired)
            models = [model.id for model in asked if not config.has_entry_for(model.config)]
            remember_unlisted(database, config, models, [job.benchmark.name for job in jobs])
        command = new_command(database, options.kind, is_shard=options.shard.count > 1)
        record_start(recorder, config, jobs, command, stored_runs(database, config))
        try:
            with show_progress(jobs) as refresh:
                async with asyncio.TaskGroup() as tasks:
                    heartbeat = tasks.create_task(_heartbeat(recorder, refresh))
                    watch = tasks.create_task(_wind_down_once(stopping, jobs))
                    await run_jobs(jobs, placement, stopping)
                    heartbeat.cancel()
                    watch.cancel()
        finally:
            record_end(recorder, jobs)
    finally:
        # A late Ctrl-C must not leave an engine half stopped.
        stops = asyncio.gather(
            *(model.stop() for model in models_of(jobs)),
            *(benchmark.close() for benchmark in {job.benchmark for job in jobs}),
        )
        while not stops.done():
            try:
                await asyncio.shield(stops)
            except asyncio.CancelledError:
                continue


async def _wind_down_once(stopping: asyncio.Event, jobs: Sequence[Job]) -> None:
    await stopping.wait()
    for model in models_of(jobs):
        model.wind_down()


async def _heartbeat(recorder: Recorder, refresh_progress: Callable[[], None]) -> None:
    while True:
        refresh_progress()
        await asyncio.sleep(SECONDS_BETWEEN_COMMITS)
        recorder.commit()


def _log_unlisted(visibility: Visibility, jobs: Sequence[Job]) -> None:
    models = (job.model.id for job in jobs if job.model.id in visibility.unlisted_models)
    benchmarks = (job.benchmark.name for job in jobs)
    names = [*models, *(name for name in benchmarks if name in visibility.unlisted_benchmarks)]
    if names:
        listed = ", ".join(dict.fromkeys(names))
        log.info("Kept off the site for lack of an entry in %s: %s.", CONFIG_NAME, listed)


def _composites(standings: Standings, jobs: Sequence[Job]) -> list[Result]:
    wanted = {(job.model.id, of.name) for job in jobs if (of := job.description.part_of)}
    tables = standings.compute_board().board.benchmarks if wanted else []
    return [r for table in tables for r in table.results if (r.model, table.name) in wanted]
