"""Importing submissions: each file is checked whole, then graded by the evaluation loop."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from evalsite.benchmarks.registry import BUILT_IN, expanded
from evalsite.board.releases import releases
from evalsite.board.results.current import listings, on_board
from evalsite.board.standings import Standings
from evalsite.board.types import SUBMISSION_RUNNER
from evalsite.config.board import Config
from evalsite.config.models import ModelConfig
from evalsite.core.grade import HarnessError
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.jobs.job import Job
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.loop import evaluate
from evalsite.evaluate.plan.baselines import find_baseline, hash_of
from evalsite.evaluate.plan.options import RunOptions
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.screening import as_last_screened, screen_questions
from evalsite.evaluate.plan.selection import choose_benchmarks
from evalsite.evaluate.run.interrupts import run_interruptibly
from evalsite.exchange.import_types import (
    ImportOptions,
    ImportReport,
    ImportStatus,
    SubmittedResult,
)
from evalsite.exchange.submissions import file_format
from evalsite.exchange.submissions.checks import AnswerMatching, sampling_problems, setup_problems
from evalsite.exchange.submissions.file_format import REEXPORT, Submission, SubmissionHeader
from evalsite.exchange.submissions.replay import replaying_model
from evalsite.plugins.runner import make_runner
from evalsite.store.database import Database, open_database, open_or_empty
from evalsite.store.results.records import Run
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.files import shown_path
from evalsite.util.text import counted, nfkc, starts_like_a_path
from runners.facts import Facts, facts_in

log = logging.getLogger(__name__)


class SubmissionRefused(EvalsiteError):
    """A submission cannot be imported, for one or more reasons."""

    def __init__(self, *problems: str) -> None:
        super().__init__(" ".join(problems))
        self.problems = problems


# What an import does with a submission's answers to one benchmark, and the job that grades them.
_Plan = tuple[ImportStatus, Job | None]


def import_submissions(
    config: Config, files: Sequence[Path], options: ImportOptions, report: ImportReport
) -> None:
    """Check and grade submission files, each whole or not at all, and add them to `report`."""
    model, dry_run, max_cost = options.model, options.dry_run, options.max_cost
    headers: dict[Path, SubmissionHeader] = {}
    for file in files:
        try:
            headers[file] = file_format.read_header(file)
        except EvalsiteError as problem:
            report.problems.append(str(problem))
    if model and len({header.model.id for header in headers.values()}) > 1:
        raise EvalsiteError("-m names one model, and these are several. Import each by itself.")
    offered = {name for header in headers.values() for name in header.benchmarks}
    wanted = expanded(options.tasks, offered)
    for name in (name for name in wanted if headers and name not in offered):
        raise EvalsiteError(f"no submission has a benchmark {name!r}. {suggest(name, offered)}")
    taken: dict[tuple[str, str], datetime] = {}  # the last reply of each result imported so far
    # Newest first, so that no judge is paid for what the next file would replace.
    for file in sorted(headers, key=lambda file: (_last_reply(headers[file]), file), reverse=True):
        names = [name for name in headers[file].benchmarks if not wanted or name in wanted]
        if not names:
            continue
        try:
            submission = file_format.read_submission(file)
            with open_or_empty(config.database) as database:
                checker = SubmissionChecker(database, config, submission, options)
                plans = checker.check(names, taken)
            if jobs := [job for _, job in plans.values() if job and not dry_run]:
                for job in jobs:
                    job.questions.store_pins()
                spent = sum(each.cost for each in report.grading)
                left = None if max_cost is None else max(max_cost - spent, 0)
                run_options = RunOptions(max_cost=left, kind="import")
                report.grading.append(evaluate(config, jobs, run_options))
        except SubmissionRefused as refusal:
            report.problems += [f"{shown_path(file)}: {each}" for each in refusal.problems]
        except EvalsiteError as problem:
            report.problems.append(str(problem))
        else:
            for name, (status, _) in plans.items():
                stated = headers[file].benchmarks[name]
                report.submitted.append(SubmittedResult(checker.id, name, status, stated.answers))
                if status != "older":
                    taken[checker.id, name] = stated.last_reply
    if report.submitted and not dry_run:
        report.submitted = list(_with_scores(config, report.submitted))
    report.submitted.sort(key=lambda each: (each.model, each.benchmark))


def _last_reply(header: SubmissionHeader) -> datetime:
    return max(stated.last_reply for stated in header.benchmarks.values())


def _with_scores(config: Config, results: Sequence[SubmittedResult]) -> Iterator[SubmittedResult]:
    with open_database(config.database) as database, database.snapshot():
        standings = Standings(database, config)
        listings = {listing.name: listing for listing in standings.listings}
        for each in results:
            if each.status != "older":
                listing = listings[each.benchmark]
                (stored,) = standings.current_results(listing, [each.model])
                result = standings.result_of(stored.run, listing.unranked_reason(stored.run))
                is_private = each.model in standings.visibility.private_models
                each = each._replace(result=result, is_private=is_private)
            yield each


class SubmissionChecker:
    """Checks a submission against the board, and makes its grading jobs. It writes nothing.

    In a dry run it creates a judge only if the benchmark already has a table.
    """

    def __init__(
        self, database: Database, config: Config, submission: Submission, options: ImportOptions
    ) -> None:
        self._database, self._submission, self._is_dry_run = database, submission, options.dry_run
        self._standings = Standings(database, config)
        self._config = self._standings.config
        self._listings = {listing.name: listing for listing in self._standings.listings}
        self._judges: dict[str, Model] = {}
        self._given_id = options.model or submission.header.model.id
        self.id = config.current_id(self._given_id)

    def check(self, names: list[str], taken: dict[tuple[str, str], datetime]) -> dict[str, _Plan]:
        """Plan the import of each named benchmark's answers, or raise `SubmissionRefused`.

        `taken` has the last reply's time for each (model, benchmark) that this import has taken.
        """
        header = self._submission.header
        # No later submission could replace one that is dated in the future.
        if _last_reply(header) > datetime.now(UTC) + timedelta(days=1):
            raise SubmissionRefused(
                "its replies are dated in the future. Set the clock, and rerun it."
            )
        self._check_id(self._given_id)
        plans, problems = {}, []
        for name in names:
            newest = taken.get((self.id, name))
            is_older = newest and newest >= header.benchmarks[name].last_reply
            try:
                plans[name] = ("older", None) if is_older else self._plan(name)
            except SubmissionRefused as refusal:
                problems += [f"{name}: {each}" for each in refusal.problems]
            except EvalsiteError as error:
                problems.append(f"{name}: {error}")
        if problems:
            raise SubmissionRefused(*problems)
        return plans

    def _check_id(self, id: str) -> None:
        """Refuse a model id that is a path, or that belongs to a model that was not submitted."""
        if starts_like_a_path(id):
            raise SubmissionRefused(f"the model's id {id!r} is a path. Import it with -m NAME.")
        for other in sorted(self._ids_from_elsewhere()):
            # Readers would not notice a difference of case or Unicode form.
            if nfkc(other).casefold() == nfkc(id).casefold():
                raise SubmissionRefused(
                    f"the board has a model {other!r} from elsewhere, which a submission may not "
                    "replace. Import it under another id, with -m NAME."
                )

    def _plan(self, name: str) -> _Plan:
        """Check the answers to one benchmark, and compare them with what is stored."""
        id, submission = self.id, self._submission
        # The name is the submitter's text, and must never be taken for a plugin's file.
        known = {*self._config.benchmarks, *(self._listings.keys() & BUILT_IN.keys())}
        if name not in known:
            raise SubmissionRefused(
                f"the board has no such benchmark. {suggest(name, known)} "
                "Choose among the submission's with -b."
            )
        stated = submission.header.benchmarks[name]
        runs = self._listings[name].runs if name in self._listings else []
        before = next((run for run in reversed(runs) if run.model == id), None)
        stored_time = before and before.row.runner_settings["last_reply"]
        if stored_time and stated.last_reply < datetime.fromisoformat(stored_time):
            return "older", None
        job = self._checked_job(name)
        if before is None or before.identity["replies"] != submission.hash:
            return "replacing" if before else "new", job
        is_as_before = (before.row.protocol, before.row.repeats) == (job.protocol.hash, job.repeats)
        has_its_facts = facts_in(Facts(**before.facts)) == facts_in(submission.header.model)
        if is_as_before and has_its_facts and self._is_finished(before, job):
            return "unchanged", None
        return "regraded", job

    def _checked_job(self, name: str) -> Job:
        config, id, submission = self._config, self.id, self._submission
        stated = submission.header.benchmarks[name]
        (chosen,) = choose_benchmarks(config, [name])
        chosen.check_judge()
        benchmark, judge = chosen.benchmark, None
        if benchmark.judge_is_host:
            raise SubmissionRefused(
                "a host takes part in its games, so they cannot be replayed. Leave it out with -b."
            )
        if chosen.judge and (name in self._listings or not self._is_dry_run):
            judge = self._judge(chosen.judge)
        baseline = find_baseline(config, self._database, self._standings.runs, name)
        protocol, description = define_protocol(
            chosen.questions, None, judge.hash if judge else None, hash_of(baseline)
        )
        repeats = (
            (benchmark.entry.repeats or stated.repeats) if description.methodology.generates else 1
        )
        accepted = config.models[id].entry.sampling.given() if id in config.models else {}
        problems = list(setup_problems(stated, protocol))
        problems = problems or list(sampling_problems(stated, accepted, submission.header.model))
        answers = submission.answers[name]
        if stated.repeats < repeats:
            problems.append(
                f"it has {counted(stated.repeats, 'repeat')}, and the board asks for {repeats}. "
                f"Run it with --repeats {repeats}, and export again."
            )
        if any(answer.repeat >= stated.repeats for answer in answers):
            problems.append(
                f"it has extra repeats, beyond its header's {stated.repeats}. {REEXPORT}"
            )
        if problems:
            raise SubmissionRefused(*problems)
        if stated.repeats > repeats:
            log.warning("%s on %s: taking the first %d of its repeats.", id, name, repeats)
        matching = AnswerMatching(protocol, answers, repeats)
        # So that the loop takes this file's repeats, and not an earlier submission's.
        benchmark.entry = benchmark.entry.model_copy(update={"repeats": repeats})
        model = replaying_model(config, id, submission, benchmark, matching.matched)
        job = Job(model, chosen.questions, protocol, description, judge, baseline, repeats=repeats)
        unanswered = self._unanswered(job, matching, stated.left_out)
        is_closed = self._standings.visibility.is_closed(name, job.protocol.hash)
        if problems := list(matching.problems(unanswered, is_closed=is_closed)):
            raise SubmissionRefused(*problems)
        self._check_protocol(job)
        if matching.extra:
            extra = counted(len(matching.extra), "extra answer")
            log.warning("%s: ignoring %s, to questions that the board does not ask.", job, extra)
        return job

    def _judge(self, wanted: ModelConfig) -> Model:
        if wanted.id not in self._judges:
            judge = self._judges[wanted.id] = Model(wanted, make_runner(wanted, self._config))
            judge.adopt_stored_identity(self._database, self._standings.runs, judges=True)
        return self._judges[wanted.id]

    def _unanswered(self, job: Job, matching: AnswerMatching, left_out: int) -> list[str]:
        """The ids of unanswered questions, apart from those that the board cannot grade."""

        async def screen(_stopping: asyncio.Event) -> None:
            try:
                await screen_questions(self._database, [job])
            finally:
                await job.benchmark.close()

        try:
            job.benchmark.check_ready()
        except HarnessError as error:
            if not self._is_dry_run:
                raise SubmissionRefused(f"it cannot be graded on this machine. {error}") from None
            job.protocol = as_last_screened(self._database, job.benchmark, job.protocol)
            unanswered = matching.unanswered(job.protocol)
            if not unanswered or len(unanswered) > left_out:
                return unanswered
            log.warning(
                "%s: the submitter left out %s as impossible to grade. Only a machine that can "
                "grade this benchmark can check that, as the import will.",
                *(job, counted(len(unanswered), "question")),
            )
            return []
        run_interruptibly(screen)
        return matching.unanswered(job.protocol)

    def _check_protocol(self, job: Job) -> None:
        """Refuse a job whose different protocol would make the board's own results outdated."""
        name, standings = job.benchmark.name, self._standings
        runs = [run for run in on_board(standings.runs, self._config) if run.benchmark == name]
        public = list(filter(standings.visibility.shows, runs))
        # The site's table may have another protocol than the one with private results.
        for listing in (*listings(runs, self._config), *listings(public, self._config)):
            has_own = any(run.row.runner != SUBMISSION_RUNNER for run in listing.runs)
            if has_own and listing.leading.row.protocol != job.protocol.hash:
                raise SubmissionRefused(
                    "the board's own results are from a trial run, or from other questions, "
                    f"settings or a judge than {CONFIG_NAME} has now. Bring them up to date first, "
                    f"with `evalsite run -b {listing.name}`."
                )

    def _is_finished(self, run: Run, job: Job) -> bool:
        is_described = run.row.model_digest == job.model.config.settings_digest
        listing = self._listings[run.benchmark]
        stored = self._standings.reader.read(run)
        return is_described and stored.complete and not listing.unranked_reason(run)

    def _ids_from_elsewhere(self) -> set[str]:
        """The current and former ids of all models and judges that were not submitted."""
        config, runs = self._config, self._standings.runs
        ids = {run.model for run in runs if run.row.runner != SUBMISSION_RUNNER}
        ids |= {run.row.judge["id"] for run in runs if run.row.judge}
        ids.update(filter(None, [config.judge, *map(config.judge_of, config.benchmarks)]))
        submitted = {run.model for run in runs if run.row.runner == SUBMISSION_RUNNER}
        ids |= {
            id
            for id, model in config.models.items()
            if not model.is_only_described or (model.entry.evaluate and id not in submitted)
        }
        # A public database has only releases. Otherwise runs decide, so an undone id is free.
        for release in [] if runs else releases.frozen(self._database)[-1:]:
            results = (result for table in release.board.benchmarks for result in table.results)
            ids |= {r.model for r in results if r.setup and r.setup.runner != SUBMISSION_RUNNER}
        ids = set(map(config.current_id, ids))
        return ids.union(*(config.models[id].entry.formerly for id in ids & config.models.keys()))
