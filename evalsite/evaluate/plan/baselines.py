"""Brings the baseline of a pairwise benchmark into a run, and finds its usable answers."""

from collections.abc import Sequence
from functools import partial

from evalsite.board.results.health import examine
from evalsite.config.board import Config
from evalsite.evaluate.jobs.baseline import Baseline
from evalsite.evaluate.jobs.job import Job
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.plan.retired import find_retired, stored_model
from evalsite.evaluate.run.run_record import planned_run
from evalsite.plugins.runner import make_runner
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Run


def find_baseline(
    config: Config,
    database: Database,
    runs: Sequence[Run],
    benchmark: str,
    known: Sequence[Model] = (),
) -> Baseline | None:
    """A benchmark's baseline, or None. If it is among the `known` models, they share one engine."""
    if (id := config.baseline_of(benchmark)) is None:
        return None
    for retired in find_retired(config, [id]):
        if retired.run.benchmark == benchmark:
            return Baseline(stored_model(retired, config))
    model = Model(config.models[id], make_runner(config.models[id], config))
    model.adopt_stored_identity(database, runs, judges=False)
    return Baseline(next((each for each in known if each.hash == model.hash), model))


def hash_of(baseline: Baseline | None) -> str | None:
    """The hash that stands for a baseline in a protocol, or None without one."""
    return baseline.model.hash if baseline else None


def is_replaced_by(baseline: Baseline | None, result: Run) -> bool:
    """Whether a stored result is the baseline's own, from settings that it no longer has."""
    return bool(
        baseline and baseline.model.id == result.model and baseline.model.hash != result.row.model
    )


def is_needed(database: Database, config: Config, job: Job, jobs: Sequence[Job]) -> bool:
    """Whether a baseline's job must join `jobs`, as they need answers that it has yet to give."""
    compared = [each for each in jobs if each.baseline is job.baseline]
    if not compared or any(each.is_baseline for each in compared):
        return False
    # A job with nothing to ask would still make other runs wait for the baseline's lock.
    excluded = job.benchmark.entry.exclude
    wanted = {each.hash for each in job.protocol.questions if each.question.id not in excluded}
    return not wanted <= _usable_answers(database, config, job).keys()


def attach_baselines(database: Database, config: Config, jobs: Sequence[Job]) -> None:
    """Connect each job's baseline to the database."""
    asked = {job.baseline for job in jobs if job.is_baseline}
    for job in jobs:
        if job.baseline:
            read_answers = partial(_committed_answers, database, config, job)
            job.baseline.attach(read_answers, is_asked=job.baseline in asked)


def _committed_answers(database: Database, config: Config, job: Job) -> dict[str, str]:
    job.model.recorder.commit()
    with database.snapshot():
        return _usable_answers(database, config, job)


def _usable_answers(database: Database, config: Config, job: Job) -> dict[str, str]:
    """Hashes of the baseline's answers by question, but for those that a run would replace."""
    assert job.baseline
    model, run, name = job.baseline.model, planned_run(config, job), job.benchmark.name
    run.row.model = model.hash
    listed = {each.hash for each in job.protocol.questions}
    stored = queries.outcomes(database, run.row.model, name, job.protocol.grader).values()
    outcomes = [each for each in stored if each.question in listed and each.repeat == 0]
    # Beating an error message, or thinking that evalsite cut short, would be no win.
    health = examine(database, run, outcomes)
    unusable = set() if config.accepts_replies(model.id, name) else set(health.suspects)
    if model.thinking_budget(job.description.settings):
        unusable.update(health.cut_while_thinking)
    return {each.question: each.answer for each in outcomes if each.answer not in unusable}
