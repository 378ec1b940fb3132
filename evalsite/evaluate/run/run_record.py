"""Writes the rows that describe a run: its model, protocol, settings and times."""

import logging
from collections.abc import Sequence

from evalsite.config.board import Config
from evalsite.config.models import ModelConfig
from evalsite.evaluate.jobs.job import Job, models_of
from evalsite.evaluate.jobs.judging import judges_role
from evalsite.evaluate.plan.protocol import distinct
from evalsite.grading.judge import JUDGE_SAMPLING
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import FACTS, Run
from evalsite.store.schema.tables import CommandRow, RunRow, now
from evalsite.util.text import last_name
from evalsite.version import __version__

# The columns that the board reads from a result's last run.
_DECIDING = (
    *("model", "protocol", "repeats", "origin", "description"),
    *("settings_digests", "model_digest", "model_configured", "benchmark_configured"),
)

log = logging.getLogger(__name__)


def record_start(
    recorder: Recorder,
    config: Config,
    jobs: Sequence[Job],
    command: CommandRow,
    runs: Sequence[Run],
) -> None:
    """Store each job's model, protocol and run, and discard the answers that it replaces.

    `runs` are the stored runs that count so far.
    """
    for model in models_of(jobs):
        recorder.add_model(model.hash, model.id, model.identity)
    for job in {job.protocol.hash: job for job in jobs}.values():
        recorder.add_protocol(job.protocol, closed=job.benchmark.entry.closed)
    of_model = {(run.model, run.benchmark): run.row for run in runs}
    of_table = {(run.benchmark, run.limit): run.row for run in runs}
    # Replies that came from outside stay so, whoever runs their model next.
    submitted = {(run.row.model, run.benchmark) for run in runs if run.row.origin == "submitted"}
    facts = {model: model.runner.recorded_facts() for model in {job.model for job in jobs}}
    for job in jobs:
        row, name = run_row(config, job), job.benchmark.name
        if facts[job.model]:
            row.runner_settings = row.runner_settings | {FACTS: facts[job.model]}
        if (row.model, name) in submitted:
            row.origin = "submitted"
        last, leading = of_model.get((job.model.id, name)), of_table.get((name, job.protocol.limit))
        # A job that changes nothing joins the command that made its result, and is undone with it.
        if last and leading and leading.protocol == row.protocol and _only_repeats(job, row, last):
            row.command = last.command
        else:
            row.command = command.id
            recorder.add_command(command)
        recorder.add_run(row)
        recorder.discard(job.replaced, job.run)
        is_own_judge = job.judge and job.judge.weights == job.model.weights
        if is_own_judge and job.is_baseline:
            log.warning(
                "%s: the baseline is the judge too, which may lower every other model's win rate. "
                "The results will say so.",
                job,
            )
        elif is_own_judge:
            role = judges_role(job.benchmark)
            log.warning("%s: the model is its own %s, and its result will say so.", job, role)
    recorder.commit()


def _only_repeats(job: Job, row: RunRow, last: RunRow) -> bool:
    is_alike = all(getattr(row, name) == getattr(last, name) for name in _DECIDING)
    return is_alike and not job.has_grading_to_do


def record_end(recorder: Recorder, jobs: Sequence[Job]) -> None:
    """Complete each job's run with its end time, its engine and the sampling in effect."""
    for job in jobs:
        model, judge = job.model, _judge_record(job)
        sampling = distinct(map(model.effective_sampling, job.description.methodology.sampling))
        recorder.update_run(
            job.run, finished_at=now(), engine=model.engine, sampling=sampling, judge=judge
        )


def planned_run(config: Config, job: Job) -> Run:
    """A job's run as the store would give it, before it is stored."""
    model, protocol = job.model, job.protocol
    of_protocol = protocol.benchmark, protocol.grader, protocol.limit, protocol.parts
    return Run(run_row(config, job), model.id, model.identity, *of_protocol)


def run_row(config: Config, job: Job) -> RunRow:
    """The row that describes a job in the table of runs."""
    model, name = job.model, job.benchmark.name
    digests = config.settings_digests(name, job.judge.config if job.judge else None)
    if not job.benchmark.wants_judge():
        del digests["judge"]
    return RunRow(
        id=job.run,
        model=model.hash,
        protocol=job.protocol.hash,
        repeats=job.repeats,
        origin="submitted" if model.runner.submitted else "measured",
        access=model.runner.access,
        started_at=now(),
        finished_at=None,
        evalsite_version=__version__,
        runner=last_name(model.config.entry.runner),
        engine=None,
        runner_settings=model.runner.recorded_settings(),
        sampling=distinct(map(model.sampling, job.description.methodology.sampling)),
        judge=_judge_record(job),
        settings_digests=digests,
        model_digest=model.config.settings_digest,
        model_configured=config.has_entry_for(model.config),
        benchmark_configured=name in config.benchmarks,
        sweep=_sweep_record(model.config),
        description=job.description.model_dump(mode="json"),
    )


def _sweep_record(model: ModelConfig) -> dict[str, object] | None:
    if model.member is None:
        return None
    sweep, label, had_entry, pattern = model.member
    return {
        "sweep": sweep,
        "label": label,
        "folder": model.name,
        "pattern": pattern,
        "had_entry": had_entry,
    }


def _judge_record(job: Job) -> dict[str, object] | None:
    judge = job.judge
    if judge is None:
        return None
    return {
        "id": judge.id,
        "private": judge.config.entry.private,
        "model": judge.hash,
        "weights": judge.weights,
        "is_the_candidate": judge.weights == job.model.weights,
        "runner": last_name(judge.config.entry.runner),
        "engine": judge.engine,
        "runner_settings": judge.runner.recorded_settings(),
        "sampling": judge.effective_sampling(JUDGE_SAMPLING),
        # They tell the leak check that a plugin's `url` is a home page, and no private address.
        **({FACTS: judge.runner.recorded_facts()} if judge.config.has_plugin else {}),
    }
