"""Finds each job's work: the answers that are missing, ungraded, or to be replaced.

An answer is replaced on request (--again), if it was truncated while thinking, or if it came from a
broken or swapped server.
"""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from evalsite.board.results.health import ReplyHealth, examine, symptom_of_turns
from evalsite.board.results.reply_checks import other_sources
from evalsite.board.results.stored import cached_grades
from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.jobs.job import AnswerTask, Job, Recheck, SuspectAnswer, models_of
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.plan.baselines import attach_baselines
from evalsite.evaluate.plan.options import Again, RunOptions, Shard
from evalsite.evaluate.reuse.renames import warn_of_new_names, warn_of_renames
from evalsite.evaluate.run.run_record import planned_run
from evalsite.grading.replies.reasoning import reasoning_apart
from evalsite.grading.replies.symptoms import symptom_of
from evalsite.plugins.runner import SOURCE_KEY
from evalsite.store.database import Database
from evalsite.store.results import queries, replies
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import Outcome, Run, Slot, StoredReply
from evalsite.util.text import counted

log = logging.getLogger(__name__)


def find_work(
    database: Database, recorder: Recorder, config: Config, jobs: Sequence[Job], options: RunOptions
) -> None:
    """Compare the jobs with the database, and fill in what each must ask and grade."""
    standings = Standings(database, config)
    for model in models_of(jobs):
        model.attach(database, recorder, standings.runs)
    _warn_of_edited_runners(standings.runs, jobs)
    selected = 0
    attach_baselines(database, standings.config, jobs)
    # A baseline first, since other jobs lose the grades that rest on answers that it replaces.
    for job in sorted(jobs, key=lambda job: not job.is_baseline):
        chosen = 1 if job.is_baseline else options.repeats or job.benchmark.entry.repeats
        if retired := job.model.retired:
            chosen = retired.row.repeats
        job.repeats = (chosen or _previous_repeats(job, standings)) if job.generates else 1
        again = None if job.is_unchosen else options.again
        selected += WorkFinder(database, standings, job, options.shard).assign(again)
        recorder.discarded.update(job.replaced, recorder.grades_against(job.replaced))
        if options.max_cost is not None and job.model.thinking.is_detected:
            job.put_costly_ones_last()
    if options.again:
        _check_selection(jobs, options.again, selected)
    for model in dict.fromkeys(job.model for job in jobs if job.replies.reused):
        _warn_of_other_server(database, standings.runs, model)
    warn_of_new_names(jobs)
    warn_of_renames(database, standings.config, standings.runs, jobs)


def _previous_repeats(job: Job, standings: Standings) -> int:
    """The repeat count of the model's last run on the benchmark, or else of any model's."""
    runs = [run for run in standings.runs if run.benchmark == job.benchmark.name]
    earlier = [run for run in runs if run.model == job.model.id]
    # A replay file does not take other models' repeats, since it may lack them.
    if not earlier and not job.model.runner.submitted:
        earlier = [run for run in runs if run.row.origin == "measured"]
    # A trial run must not lower the repeats of a full result.
    earlier = [run for run in earlier if run.limit == job.protocol.limit] or earlier
    return earlier[-1].row.repeats if earlier else 1


def _check_selection(jobs: Sequence[Job], again: Again, selected: int) -> None:
    ids = {prepared.question.id for job in jobs for prepared in job.protocol.questions}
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
                "will not be ranked with them. Raise the model's `take` to ask everything again, "
                "or set `accept_replies = true` if it gives the same replies as before.",
                model.id,
            )


def _warn_of_other_server(database: Database, runs: Sequence[Run], model: Model) -> None:
    """Warn if the reused replies came from another address, which is no part of an identity."""
    now = model.runner.recorded_settings().get("base_url") or []

    def is_elsewhere(settings: Mapping[str, Any]) -> bool:
        return bool(now) and set(now).isdisjoint(settings.get("base_url") or now)

    # Tracing replies to their runs reads them all, so first check that any run was elsewhere.
    if not any(is_elsewhere(r.row.runner_settings) for r in runs if r.row.model == model.hash):
        return
    used = list(replies.settings_behind(database, model.hash))
    if used and all(map(is_elsewhere, used)):
        log.warning(
            "%s: reusing the stored replies of %s. If %s serves another model, give it another "
            "name with -m, or raise its `take` (--set take=%d) to ask everything again.",
            model.id,
            ", ".join(used[-1]["base_url"]),
            ", ".join(now),
            model.config.entry.take + 1,
        )


class WorkFinder:
    """Sorts one job's tasks into done, to be graded, to be asked and to be rechecked."""

    def __init__(self, database: Database, standings: Standings, job: Job, shard: Shard) -> None:
        self._database = database
        self._job = job
        model, name, protocol = job.model, job.benchmark.name, job.protocol
        share = [q for q in shard.share_of(protocol.questions) if not q.not_evaluable]
        self._tasks = [AnswerTask(q, repeat) for repeat in range(job.repeats) for q in share]
        self._failures = queries.failures(database, model.hash, protocol.hash)
        self._outcomes = queries.outcomes(database, model.hash, name, protocol.grader)
        if model.recorder.discarded and not model.retired:
            self._drop_superseded(standings.runs)
        for slot, outcome in self._outcomes.items() if job.baseline else ():
            if outcome.grade in model.recorder.discarded:
                self._outcomes[slot] = outcome.without_grade()._replace(judged_by=None)
        health, self._recheck = self._examine(standings)
        self._suspects = {} if job.accepts_replies else health.suspects
        truncated = health.cut_while_thinking if job.thinking_budget else ()
        self._truncated_while_thinking = set(truncated)
        self._acted_when_cut = set(health.acted_when_cut)
        self._has_other_sources = bool(other_sources(health.sources, self._recheck.usual_source))

    def assign(self, again: Again | None) -> int:
        """Add the tasks to the job. Returns how many of them `again` selects."""
        job, selected, sampled = self._job, set(), []
        job.size, job.failed_before = len(self._tasks), self._failures.keys()
        for task in self._tasks:
            outcome = self._outcomes.get(task.slot)
            was_truncated = outcome and outcome.answer in self._truncated_while_thinking
            id, failure = task.prepared.question.id, self._failures.get(task.slot)
            if again and again.selects(id, self._status(outcome, failure)):
                selected.add(task.slot)
                self._replace(task, self._all_behind(task))
            elif outcome is None:
                job.add_task(task, None)
            elif suspect := self._as_suspect(task, outcome):
                self._recheck.suspect_answers.append(suspect)
            elif self._is_to_be_continued(task, outcome):
                self._replace(task, self._answers_in(task))
                if was_truncated:
                    job.truncated_while_thinking.append(task)
            else:
                job.add_task(task, outcome)
            if was_truncated and not self._is_greedy(task):
                sampled.append(task.slot)
        if selected.intersection(sampled):
            self._check_unbiased(selected)
        job.recheck = self._recheck if self._recheck.suspect_answers else None
        # A reply that comes out the same would otherwise keep another judge's verdict.
        job.judges_source = self._recheck.usual_judge if again else None
        return len(selected)

    def _drop_superseded(self, runs: Sequence[Run]) -> None:
        """Drop the answers whose replies were discarded, also by a run under other settings."""
        job, model = self._job, self._job.model
        result = model.hash, job.protocol.hash
        own = [run.row.id for run in runs if (run.row.model, run.row.protocol) == result]
        stale = replies.answers_on_discarded(
            self._database, model.hash, job.benchmark.name, model.history.hashes, but_by=own
        )
        slots = {task.slot for task in self._tasks}
        gone = [slot for slot, o in self._outcomes.items() if o.answer in stale and slot in slots]
        job.replaced += [self._outcomes.pop(slot).answer for slot in gone]

    def _examine(self, standings: Standings) -> tuple[ReplyHealth, Recheck]:
        """Check the stored replies for signs of a bad server, and note whether the model thinks."""
        job, model = self._job, self._job.model
        run = planned_run(standings.config, job)
        found = filter(None, (self._outcomes.get(task.slot) for task in self._tasks))
        grades = cached_grades(self._database, run)
        health = grades.health if grades else examine(self._database, run, found)
        if health.thinks:
            model.thinking.is_detected = True
            model.runner.expect_thinking()
        model.thinking.is_opened_by_template |= health.template_opens_thinking
        source = standings.checks.usual_source(run, health.sources)
        judge = standings.checks.usual_judge(run, health.judges)
        if model.retired:  # its answers stand as they are, and only their grades can be replaced
            judge = None if job.benchmark.judge_is_host else judge
            return ReplyHealth(judges=health.judges), Recheck(usual_judge=judge)
        return health, Recheck(usual_source=source, usual_judge=judge)

    def _status(self, outcome: Outcome | None, failure: tuple[str, str] | None) -> str:
        if outcome and outcome.answer in self._suspects:
            return "model_error"
        return (outcome and outcome.status) or (failure[0] if failure else "pending")

    def _is_greedy(self, task: AnswerTask) -> bool:
        return self._job.model.is_greedy(task.prepared.sampling)

    def _is_to_be_continued(self, task: AnswerTask, outcome: Outcome) -> bool:
        """Whether to redo an answer that has a truncated reply, reusing its other replies."""
        if outcome.answer in self._truncated_while_thinking:
            return self._is_greedy(task)
        return outcome.answer in self._acted_when_cut

    def _as_suspect(self, task: AnswerTask, outcome: Outcome) -> SuspectAnswer | None:
        """The answer as a suspect if a broken server or a swapped model or judge had a part."""
        recheck, job = self._recheck, self._job
        if cause := self._suspects.get(outcome.answer):
            return SuspectAnswer(task, outcome, self._odd_replies_on(task, outcome), cause)
        is_same_code = (job.model.runner_code or "") in (recheck.usual_source or "")
        if self._has_other_sources and is_same_code:
            turns = self._replies.get(outcome.answer, [])
            if others := [t.hash for t in turns if other_sources([t.source], recheck.usual_source)]:
                return SuspectAnswer(task, outcome, [*self._answers_in(task), *others])
        if outcome.judged_by and other_sources(outcome.judged_by.split("\n"), recheck.usual_judge):
            if job.benchmark.judge_is_host:
                return SuspectAnswer(task, outcome, self._answers_in(task))
            return SuspectAnswer(task, outcome, [outcome.grade or ""], needs_only_a_grade=True)
        return None

    def _odd_replies_on(self, task: AnswerTask, outcome: Outcome) -> list[str]:
        """Hashes of a broken answer and of its replies from the first broken turn on."""
        turns = self._replies.get(outcome.answer, [])
        visible = [reasoning_apart(turn.reply) for turn in turns]
        found = symptom_of_turns(visible)
        self._recheck.suspect_texts.add(found.text if found else "")
        first = next((at for at, reply in enumerate(visible) if symptom_of(reply) == found), 0)
        return [*self._answers_in(task), *(turn.hash for turn in turns[first:])]

    def _answers_in(self, task: AnswerTask) -> list[str]:
        """The hashes of a task's answers, and of their replies that are already discarded."""
        answers, discarded = self._answers.get(task.slot, []), self._job.model.recorder.discarded
        turns = (turn.hash for answer in answers for turn in self._replies.get(answer, []))
        # Discarding those again keeps an undo of the earlier run from bringing them back.
        return [*answers, *(each for each in turns if each in discarded)]

    def _all_behind(self, task: AnswerTask) -> list[str]:
        """The hashes of all answers and replies that are stored for a task."""
        job, answers = self._job, self._answers.get(task.slot, [])
        turns = job.model.stored_replies(job.request(task, task.prepared.prompt))
        turns += [turn for answer in answers for turn in self._replies.get(answer, [])]
        return [*answers, *(turn.hash for turn in turns)]

    def _replace(self, task: AnswerTask, rows: Iterable[str]) -> None:
        self._job.replaced += rows
        self._job.add_task(task, None)

    def _check_unbiased(self, selected: Collection[Slot]) -> None:
        """Raise if --again would bias a score by giving some sampled answers a thinking budget."""
        kept = (self._outcomes.get(task.slot) for task in self._tasks if task.slot not in selected)
        turns = (self._replies.get(outcome.answer, []) for outcome in kept if outcome)
        if short := sum(any(not turn.thinking_budget for turn in each) for each in turns):
            raise EvalsiteError(
                f"{self._job}: its replies are sampled, and {counted(short, 'other answer')} "
                "ended without a thinking budget. Keeping those would favour short replies. Leave "
                "out --id and --status to ask all of them again."
            )

    @cached_property
    def _answers(self) -> dict[Slot, list[str]]:
        job = self._job
        return replies.answers_by_slot(self._database, job.model.hash, job.benchmark.name)

    @cached_property
    def _replies(self) -> dict[str, list[StoredReply]]:
        job = self._job
        return dict(replies.of_answers(self._database, job.model.hash, job.benchmark.name))
