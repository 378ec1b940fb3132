"""Turns the chosen models and benchmarks into jobs, and checks them before anything is spent."""

import asyncio
import logging
from collections.abc import Sequence

from evalsite.board.results.current import stored_runs
from evalsite.config.board import Config
from evalsite.config.models import ModelConfig
from evalsite.errors import EvalsiteError
from evalsite.evaluate.id_tracking.reply_files import follow_reply_files
from evalsite.evaluate.jobs.job import Job, models_of
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.jobs.spending import Spending
from evalsite.evaluate.plan.baselines import find_baseline, hash_of, is_needed, is_replaced_by
from evalsite.evaluate.plan.new_columns import check_newly_read_columns
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.retired import RetiredResult, stored_model, worth_running
from evalsite.evaluate.plan.selection import ChosenBenchmark
from evalsite.plugins.runner import make_runner
from evalsite.store.database import open_or_empty
from evalsite.util.grouping import grouped
from runners import ModelUnusable

log = logging.getLogger(__name__)


def plan_jobs(
    config: Config,
    candidates: Sequence[ModelConfig],
    benchmarks: Sequence[ChosenBenchmark],
    limit: int | None,
    retired: Sequence[RetiredResult] = (),
    *,
    dry_run: bool = False,
) -> list[Job]:
    """Make a job for each candidate and benchmark.

    `limit` caps the questions of each benchmark. `retired` has results of models that cannot be
    asked: each gets a job too, if its stored replies suffice to bring it up to date.
    """
    for chosen in benchmarks:
        chosen.check_judge()
    asked = [Model(wanted, make_runner(wanted, config)) for wanted in candidates]
    entries = {chosen.judge.id: chosen.judge for chosen in benchmarks if chosen.judge}
    judges = {id: Model(judge, make_runner(judge, config)) for id, judge in entries.items()}
    with open_or_empty(config.database) as database, database.snapshot():
        runs = stored_runs(database, config)
        for chosen in benchmarks:
            check_newly_read_columns(chosen.benchmark, runs)
        for model in asked:
            model.adopt_stored_identity(database, runs, judges=False)
        for id, model in judges.items():
            model.adopt_stored_identity(database, runs, judges=True)
            # A candidate that also judges is one model, with one engine.
            same = (m for m in asked if (m.hash, m.config.keys) == (model.hash, model.config.keys))
            judges[id] = next(same, model)
        jobs, regrading = [], []
        of_baselines: list[Job] = []
        for chosen in benchmarks:
            judge = judges[chosen.judge.id] if chosen.judge else None
            known = [*asked, *judges.values(), *(job.model for job in of_baselines)]
            baseline = find_baseline(config, database, runs, chosen.benchmark.name, known)
            protocol, description = define_protocol(
                chosen.questions, limit, judge.hash if judge else None, hash_of(baseline)
            )
            task = chosen.questions, protocol, description, judge, baseline
            jobs += [Job(model, *task) for model in asked]
            of_baselines += [Job(baseline.model, *task, is_unchosen=True)] if baseline else []
            regrading += [
                Job(stored_model(each, config), *task)
                for each in retired
                if (each.run.benchmark, each.run.limit) == (chosen.benchmark.name, protocol.limit)
                and not is_replaced_by(baseline, each.run)
            ]
        if regrading:
            jobs += worth_running(database, config, runs, regrading, up_to_date_too=not asked)
        jobs = [job for job in of_baselines if is_needed(database, config, job, jobs)] + jobs
    for chosen in () if dry_run else benchmarks:
        chosen.questions.store_pins()
    follow_reply_files(config, jobs, dry_run=dry_run)
    return jobs


def warn_of_greedy_repeats(jobs: Sequence[Job]) -> None:
    for job in (job for job in jobs if not job.model.retired):
        sent = map(job.model.sampling, job.description.methodology.sampling)
        is_greedy = not any(sampling.get("temperature", 1) for sampling in sent)
        if job.repeats > 1 and is_greedy and not job.model.runner.submitted:
            log.warning(
                "%s: at temperature 0 repeats will hardly differ. Raise `sampling.temperature`.",
                job,
            )


def limit_spending(jobs: Sequence[Job], spending: Spending) -> None:
    """Make all models share one `Spending`. With a limit, each paid model needs a price."""
    asked = [job.model for job in jobs if job.may_ask]
    asked += [job.judge for job in jobs if job.judge and job.has_grading_to_do]
    unpriced = dict.fromkeys(model.id for model in asked if model.is_paid and not model.price)
    if unpriced and spending.limit is not None:
        # Submitted replies may come by `import`, which has no such flags.
        flags = ", or give --set price.input=2.5 --set price.output=10 (--judge-set for a judge)"
        are_submitted = all(job.model.runner.submitted for job in jobs)
        raise EvalsiteError(
            f"--max-cost cannot be kept: no price is set for {', '.join(unpriced)}. Add `price = "
            "{ input = 2.5, output = 10 }` (per million tokens) to each entry"
            f"{'' if are_submitted else flags}. For a server of your own, give 0."
        )
    for model in models_of(jobs):
        model.spending = spending


async def check_before_spending(jobs: Sequence[Job]) -> None:
    """Check the setup and server of each model to be asked. A failed judge stops the run."""
    costly = [job for job in jobs if job.lacks_replies()]
    needed = models_of(costly)
    for model in needed:
        try:
            model.runner.check_setup()
        except ModelUnusable as error:
            raise EvalsiteError(f"{model.id}: {error}") from None
    problems = await asyncio.gather(*map(_service_problem, needed))
    failed = {model: problem for model, problem in zip(needed, problems, strict=True) if problem}
    nothing_can_start = all(job.model in failed for job in jobs)
    if nothing_can_start or any(job.judge in failed for job in costly):
        raise EvalsiteError(_one_message(failed))
    # A candidate whose server fails stops only itself.
    for model, problem in failed.items():
        model.give_up(problem)


async def _service_problem(model: Model) -> ModelUnusable | None:
    try:
        await model.check()
    except ModelUnusable as error:
        return error
    return None


def _one_message(failed: dict[Model, ModelUnusable]) -> str:
    ids_by_problem = grouped((str(problem), model.id) for model, problem in failed.items())
    return "\n".join(f"{', '.join(ids)}: {problem}" for problem, ids in ids_by_problem.items())
