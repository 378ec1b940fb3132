"""From the chosen models and benchmarks to jobs. What can be found wrong early is found here."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evalsite.board.results.current import stored_runs
from evalsite.board.results.health import ReplyHealth, examine
from evalsite.board.results.stored import cached_grades
from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.config.models import ModelConfig
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.id_tracking.reply_files import follow_reply_files
from evalsite.evaluate.plan.options import Shard
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.question_set import store_pins
from evalsite.evaluate.plan.retired import Retired, stored_model, worth_running
from evalsite.evaluate.plan.selection import ChosenBenchmark
from evalsite.evaluate.plan.work import Again, Recheck, WorkFinder
from evalsite.evaluate.reuse.renames import warn_of_new_names, warn_of_renames
from evalsite.evaluate.run.job import Job, Task, models_of
from evalsite.evaluate.run.model import Model, make_runner
from evalsite.evaluate.run.run_record import run_row
from evalsite.evaluate.run.spending import Spending
from evalsite.plugins.runner import SOURCE_KEY
from evalsite.store.database import Database, open_or_empty
from evalsite.store.results import queries, replies, reuse
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import Outcome, Run, Slot
from runners import ModelUnusable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunOptions:
    repeats: int | None = None
    shard: Shard = field(default_factory=Shard)
    gpus: str | None = None
    max_cost: float | None = None
    again: Again | None = None
    kind: Literal["run", "import"] = "run"  # a submission comes through the loop as an import


def plan_jobs(
    config: Config,
    candidates: Sequence[ModelConfig],
    benchmarks: Sequence[ChosenBenchmark],
    limit: int | None,
    retired: Sequence[Retired] = (),
    *,
    dry_run: bool = False,
) -> list[Job]:
    """`retired` has results that are brought up to date too, where their stored replies suffice."""
    for chosen in benchmarks:
        chosen.check_judge()
    asked = [Model(wanted, make_runner(wanted, config)) for wanted in candidates]
    judges = {
        judge.id: Model(judge, make_runner(judge, config))
        for judge in {each.judge.id: each.judge for each in benchmarks if each.judge}.values()
    }
    with open_or_empty(config.database) as database, database.snapshot():
        runs = stored_runs(database, config)
        for model in asked:
            model.go_on_as_stored(database, runs, judges=False)
        for id, model in judges.items():
            model.go_on_as_stored(database, runs, judges=True)
            # A candidate that also judges is one model, with one engine.
            same = (m for m in asked if (m.hash, m.config.keys) == (model.hash, model.config.keys))
            judges[id] = next(same, model)
        jobs, regrading = [], []
        for chosen in benchmarks:
            judge = judges[chosen.judge.id] if chosen.judge else None
            protocol, description = define_protocol(
                chosen.benchmark, limit, judge.hash if judge else None
            )
            task = chosen.benchmark, protocol, description, judge
            jobs += [Job(model, *task) for model in asked]
            regrading += [
                (Job(stored_model(each, config), *task), each)
                for each in retired
                if (each.run.benchmark, each.run.limit) == (chosen.benchmark.name, protocol.limit)
            ]
        if regrading:
            jobs += worth_running(database, config, runs, regrading, up_to_date_too=not asked)
    for chosen in () if dry_run else benchmarks:
        store_pins(chosen.benchmark)
    follow_reply_files(config, jobs, dry_run=dry_run)
    return jobs


def find_work(
    database: Database, recorder: Recorder, config: Config, jobs: Sequence[Job], options: RunOptions
) -> None:
    standings = Standings(database, config)
    for model in models_of(jobs):
        model.attach(database, recorder, standings.runs)
    _warn_of_edited_runners(standings.runs, jobs)
    selected = 0
    for job in jobs:
        chosen = options.repeats or job.benchmark.entry.repeats
        retired = job.model.retired
        job.repeats = retired.row.repeats if retired else chosen or _as_before(job, standings)
        selected += _find_work_of(database, standings, job, options)
        recorder.discarded.update(job.replaced)
        if options.max_cost is not None and job.model.thinking.is_shown:
            job.put_costly_ones_last()
    if options.again:
        _check_selection(jobs, options.again, selected)
    for model in dict.fromkeys(job.model for job in jobs if job.replies.reused):
        _say_whose_replies(database, standings.runs, model)
    warn_of_new_names(jobs)
    warn_of_renames(database, standings.config, standings.runs, jobs)


def _as_before(job: Job, standings: Standings) -> int:
    """The repeats of the model's last run on the benchmark, or else those of any model's."""
    runs = [run for run in standings.runs if run.benchmark == job.benchmark.name]
    earlier = [run for run in runs if run.model == job.model.id]
    # A file of replies has the repeats that it has.
    if not earlier and not job.model.runner.submitted:
        earlier = [run for run in runs if run.row.origin == "measured"]
    # A trial must not cut a full result's repeats down.
    earlier = [run for run in earlier if run.limit == job.protocol.limit] or earlier
    return earlier[-1].row.repeats if earlier else 1


def _find_work_of(database: Database, standings: Standings, job: Job, options: RunOptions) -> int:
    """Returns how many of its tasks `--again` selects."""
    model, name, protocol = job.model, job.benchmark.name, job.protocol
    share = [q for q in options.shard.share_of(protocol.questions) if not q.not_evaluable]
    tasks = [Task(posed, repeat) for repeat in range(job.repeats) for posed in share]
    failures = queries.failures(database, model.hash, protocol.hash)
    outcomes = queries.outcomes(database, model.hash, name, protocol.grader)
    if model.recorder.discarded and not model.retired:
        outcomes = _without_superseded(database, standings, job, tasks, outcomes)
    job.size, job.failed_before = len(tasks), failures.keys()
    row = run_row(standings.config, job)
    run = Run(row, model.id, model.identity, name, protocol.grader, protocol.limit)
    if grades := cached_grades(database, run):
        health = grades.health
    else:
        found = filter(None, (outcomes.get(task.slot) for task in tasks))
        health = examine(database, run, found)
    if health.thinks:
        model.thinking.is_shown = True
        model.runner.expect_thinking()
    model.thinking.is_opened_by_template |= health.template_opens_thinking
    recheck = Recheck(
        usual_source=standings.checks.usual_source(run, health.sources),
        usual_judge=standings.checks.usual_judge(run, health.judges),
    )
    if model.retired:  # its answers stand as they are, and only their grades can be replaced
        health = ReplyHealth(judges=health.judges)
        recheck = Recheck(usual_judge=None if job.benchmark.judge_is_host else recheck.usual_judge)
    finder = WorkFinder(database, job, health, recheck)
    return finder.hand_out(tasks, outcomes, failures, options.again)


def _without_superseded(
    database: Database,
    standings: Standings,
    job: Job,
    tasks: Sequence[Task],
    outcomes: dict[Slot, Outcome],
) -> dict[Slot, Outcome]:
    """An answer goes with its reply, also if that was asked for afresh under other settings."""
    model, result = job.model, (job.model.hash, job.protocol.hash)
    own = [run.row.id for run in standings.runs if (run.row.model, run.row.protocol) == result]
    superseded = set(
        reuse.answers_on_discarded_replies(
            database, model.hash, job.benchmark.name, model.lineage.hashes, but_by=own
        )
    )
    slots = {task.slot for task in tasks}
    gone = {
        slot: o.answer for slot, o in outcomes.items() if o.answer in superseded and slot in slots
    }
    job.replaced += gone.values()
    return {slot: outcome for slot, outcome in outcomes.items() if slot not in gone}


def _check_selection(jobs: Sequence[Job], again: Again, selected: int) -> None:
    ids = {posed.question.id for job in jobs for posed in job.protocol.questions}
    for id in sorted(set(again.ids) - ids):
        raise EvalsiteError(f"no question of this run has the id {id!r}. {suggest(id, ids)}")
    if not selected:
        log.warning("--again selects no answer. `evalsite answers` lists them with their statuses.")


def _warn_of_edited_runners(runs: Sequence[Run], jobs: Sequence[Job]) -> None:
    last = {run.row.model: run.row.runner_settings for run in runs if run.row.engine}
    for model in dict.fromkeys(job.model for job in jobs):
        if last.get(model.hash, {}).get(SOURCE_KEY) not in (None, model.runner_code):
            log.warning(
                "%s: its runner has been edited since it gave the stored replies, and new ones "
                "will not be ranked with them. Raise the model's `take` to ask everything afresh, "
                "or set `accept_replies = true` if it gives the same replies as before.",
                model.id,
            )


def _say_whose_replies(database: Database, runs: Sequence[Run], model: Model) -> None:
    """An address is no part of a model's identity, so another server's replies are reused."""
    now = model.runner.recorded_settings().get("base_url") or []

    def is_elsewhere(settings: Mapping[str, Any]) -> bool:
        return bool(now) and set(now).isdisjoint(settings.get("base_url") or now)

    # Finding the runs behind the replies reads all of them, so only where there is a doubt.
    if not any(is_elsewhere(r.row.runner_settings) for r in runs if r.row.model == model.hash):
        return
    used = list(replies.settings_behind(database, model.hash))
    if used and all(map(is_elsewhere, used)):
        log.warning(
            "%s: reusing the stored replies of %s. If %s serves another model, give it another "
            "name with -m, or raise its `take` (--set take=%d) to ask everything afresh.",
            model.id,
            ", ".join(used[-1]["base_url"]),
            ", ".join(now),
            model.config.entry.take + 1,
        )


def warn_of_idle_repeats(jobs: Sequence[Job]) -> None:
    for job in (job for job in jobs if not job.model.retired):
        sent = map(job.model.sampling, job.description.methodology.sampling)
        if (
            job.repeats > 1
            and not job.model.runner.submitted
            and not any(s.get("temperature", 1) for s in sent)
        ):
            log.warning(
                "%s: at temperature 0 repeats will hardly differ. Raise `sampling.temperature`.",
                job,
            )


def limit_spending(jobs: Sequence[Job], spending: Spending) -> None:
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
    """Check the models that will be asked. A candidate whose service fails stops only itself."""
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
    for model, problem in failed.items():
        model.give_up(problem)


async def _service_problem(model: Model) -> ModelUnusable | None:
    try:
        await model.check()
    except ModelUnusable as error:
        return error
    return None


def _one_message(failed: dict[Model, ModelUnusable]) -> str:
    ids_by_problem: dict[str, list[str]] = {}
    for model, problem in failed.items():
        ids_by_problem.setdefault(str(problem), []).append(model.id)
    return "\n".join(f"{', '.join(ids)}: {problem}" for problem, ids in ids_by_problem.items())
