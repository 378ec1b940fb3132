"""Regrades the stored replies of retired models: those on the board that cannot be asked.

They have `evaluate = false` or no entry, or their weights or replay file are gone.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

from evalsite.board.results.stored import AnswerSlot, StoredResult
from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.config.checkpoint_names import place
from evalsite.config.models import ModelConfig, read_model
from evalsite.config.schema import ModelEntry, SamplingSettings
from evalsite.datasets.numbering import Numbering
from evalsite.errors import EvalsiteError
from evalsite.evaluate.jobs.job import AnswerTask, Job
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.plan.screening import as_last_screened
from evalsite.plugins.runner import make_runner
from evalsite.store.database import Database, open_database
from evalsite.store.results import queries, stored_texts
from evalsite.store.results.recorder import Recorder
from evalsite.store.results.records import Run
from evalsite.util.text import counted
from runners import RUNNERS, Reply, Request, Runner, RunnerSettings, Sampling
from runners.errors import ReplyMissing, RequestFailed, Unsupported

# The recorded settings that a runner needs, or that go into its replies' cache keys.
_KEYED = ("provider", "base_url", "reasoning", "file")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetiredResult:
    """One benchmark's result of a retired model: one that is on the board but cannot be asked."""

    run: Run
    listed: ModelConfig | None
    why: str  # the reason that it is not asked
    is_finished: bool
    # By question id and repeat: the failures that count as wrong, and what is unsupported.
    failed: Mapping[tuple[str, int], AnswerSlot]

    @property
    def names(self) -> list[str]:
        """The names by which -m selects it: the model's id, and its sweep's."""
        member = self.listed.member if self.listed else None
        return [self.run.model, member.sweep] if member else [self.run.model]


@dataclass(frozen=True)
class _StoredConfig(ModelConfig):
    """A model's configuration that reports the settings hash of a stored run."""

    digest: str = ""

    @property
    def settings_digest(self) -> str:
        return self.digest


class _RetiredRunner(Runner[RunnerSettings]):
    """A runner that reports a stored run's identity and settings, and never gives a reply."""

    takes_tools = True

    def __init__(self, retired: RetiredResult, original: Runner[Any] | None) -> None:
        # It needs no workspace, since it reads no files.
        super().__init__(retired.run.model, RunnerSettings(), None)  # type: ignore[arg-type]
        self.retired = retired
        self._original = original
        # By current id, where rows have moved: the id in the last run, and the reply's id.
        self._last_ids: dict[str, str | None] = {}
        self._reply_ids: dict[str, str] = {}
        row = retired.run.row
        vars(self).update(access=row.access, submitted=row.origin == "submitted")

    def identity(self) -> dict[str, Any]:
        return self.retired.run.identity

    def recorded_settings(self) -> dict[str, Any]:
        return self.retired.run.row.runner_settings

    def adapt_sampling(self, benchmark_sampling: Sampling) -> Sampling:
        if self._original:
            return self._original.adapt_sampling(benchmark_sampling)
        row = self.retired.run.row
        if benchmark_sampling not in row.description["methodology"]["sampling"]:
            return benchmark_sampling
        # The run does not say which of its settings stood for which of the benchmark's.
        wanted = benchmark_sampling.items()
        return max(row.sampling, key=lambda sent: sum(each in sent.items() for each in wanted))

    def reply_scope(self, request: Request) -> Any:
        id = self._reply_ids.get(request.question_id, request.question_id)
        return self._original and self._original.reply_scope(replace(request, question_id=id))

    def _failure(self, id: str, repeat: int) -> AnswerSlot | None:
        return self.retired.failed.get((self._last_ids.get(id, id) or "", repeat))

    async def ask(self, request: Request) -> Reply:
        if slot := self._failure(request.question_id, request.repeat):
            raise (Unsupported if slot.status == "unsupported" else RequestFailed)(slot.error or "")
        raise ReplyMissing(f"the model is not asked, since {self.retired.why}")

    score_continuations = ask

    def follow_moved_rows(self, database: Database, job: Job, runs: Sequence[Run]) -> None:
        """Learn the earlier ids of the job's questions whose rows have moved."""
        last = self.retired.run
        if last.row.runner != "replay" and not self.retired.failed:
            return
        own = [r for r in runs if (r.row.model, r.benchmark) == (last.row.model, last.benchmark)]
        protocols = dict.fromkeys(run.row.protocol for run in [last, *reversed(own)])
        earlier = [stored_texts.numbering(database, protocol) for protocol in protocols]
        today = Numbering.of(prepared.question for prepared in job.protocol.questions)
        for prepared in job.protocol.questions:
            id = prepared.question.id
            ids = [numbering.id_of(today.by_id[id], today) for numbering in earlier]
            self._last_ids[id] = ids[0]
            # A replayed reply is stored under the id that its question had when the file was read.
            for old in filter(None, ids):
                self._reply_ids[id] = old
                if job.look_up(AnswerTask(prepared, 0)).reply:
                    break

    def can_do(self, job: Job, task: AnswerTask) -> bool:
        """Whether a task needs no request: it has a stored reply, or a failure that stands."""
        if self._failure(task.prepared.question.id, task.repeat) is not None:
            return True
        host = (self.retired.run.row.judge or {}).get("model")
        # Another host would say other things, to which the model has no stored replies.
        if job.judge and job.benchmark.judge_is_host and job.judge.hash != host:
            return False
        return job.look_up(task).reply is not None


def find_retired(config: Config, names: Sequence[str]) -> list[RetiredResult]:
    """The results of models that cannot be asked: those in `names`, or all if it is empty.

    All sweep members are included, since only the sweep can tell whose folder still exists.
    """
    if not config.database.exists():
        return []
    found = []
    with open_database(config.database) as database, database.snapshot():
        standings = Standings(database, config)
        models, named = standings.config.models, set(map(standings.config.current_id, names))
        for listing in standings.listings:
            for id, last in {run.model: run for run in listing.runs}.items():
                model = models.get(id)
                sweep = model.member.sweep if model and model.member else None
                if last.is_imported or (named and not named & {id, sweep}):
                    continue
                if why := _why_not_asked(standings, model, last, is_named=bool(named)):
                    for stored in standings.current_results(listing, [id]):
                        is_finished, failed = stored.is_finished, _standing_failures(stored)
                        found.append(RetiredResult(stored.run, model, why, is_finished, failed))
    for each in {each.run.model: each for each in found}.values():
        if each.listed and each.listed.entry.evaluate and not each.listed.member:
            log.warning("%s is asked nothing, since %s.", each.run.model, each.why)
    return found


def _why_not_asked(
    standings: Standings, model: ModelConfig | None, last: Run, *, is_named: bool
) -> str | None:
    root, is_submitted = standings.config.root, last.row.origin == "submitted"
    if model is None:
        is_on_board = is_named or last.model not in standings.visibility.unlisted_models
        return "it has no entry" if is_on_board and (is_submitted or not is_named) else None
    if model.is_stand_in and not is_named:
        return None
    if model.entry.runner == "replay":
        file = model.runner_settings.model_dump(mode="json")["file"]
        if file == last.row.runner_settings.get("file") and not place(root, file).exists():
            return f"{file} is gone"
    elif is_submitted and model.is_only_described:
        return "its replies were submitted"
    if not model.entry.evaluate and not is_named:
        return "it has `evaluate = false`"
    if model.member:
        return "its checkpoint is gone"  # or else the sweep finds it, and it is asked after all
    is_as_listed = "fingerprint" in last.identity and last.row.model_digest == model.settings_digest
    if is_as_listed and not place(root, model.name).exists():
        return f"{model.name} is gone"
    return None


def _standing_failures(stored: StoredResult) -> dict[tuple[str, int], AnswerSlot]:
    statuses = {"unsupported", "model_error"} if stored.counted_wrong else {"unsupported"}
    return {
        (stored.questions[slot.position].id, slot.repeat): slot
        for slot in (stored.slots() if statuses & stored.grades.statuses.keys() else ())
        if slot.status in statuses
    }


def stored_model(retired: RetiredResult, config: Config) -> Model:
    """Rebuild a model from its stored run, whatever its entry says now."""
    run, listed = retired.run, retired.listed
    as_it_ran = {
        "runner": run.row.runner,
        "sampling": SamplingSettings(**run.identity.get("sampling", {})),
        "take": run.identity.get("take", 1),
        "price": None,
    }
    entry = listed.entry if listed else ModelEntry(model=run.identity.get("name"))
    member = listed.member if listed else None
    if member and run.row.sweep:
        member = member._replace(sweep=run.row.sweep["sweep"])  # as its stored id has it
    settings = _StoredConfig(
        run.model,
        entry.model_copy(update=as_it_ran),
        RunnerSettings(),
        keys={},
        member=member,
        digest=run.row.model_digest,
    )
    model = Model(settings, _RetiredRunner(retired, _original_runner(retired, config)))
    model.retire(run)
    return model


def _original_runner(retired: RetiredResult, config: Config) -> Runner[Any] | None:
    """Rebuild the runner that gave the stored replies, or return None if that fails."""
    row = retired.run.row
    # Making a runner needs no API key, weights or server, but a plugin's code may be gone.
    with suppress(EvalsiteError):
        if row.runner in RUNNERS:
            keys = {key: value for key, value in row.runner_settings.items() if key in _KEYED}
            return make_runner(read_model("stored", {"runner": row.runner, **keys}, ""), config)
        if retired.listed and retired.listed.has_plugin:
            return make_runner(retired.listed, config)
    return None


def worth_running(
    database: Database, config: Config, runs: Sequence[Run], jobs: list[Job], up_to_date_too: bool
) -> list[Job]:
    """The jobs of retired models that stored replies can complete. Warns of the others.

    A result that is complete and current gets no job, unless `up_to_date_too`.
    """
    recorder, found = Recorder(database), []
    protocols = {job.benchmark: job.protocol for job in jobs}
    screened = {b: as_last_screened(database, b, protocol) for b, protocol in protocols.items()}
    for job in jobs:
        runner = cast(_RetiredRunner, job.model.runner)
        retired, row, protocol = runner.retired, runner.retired.run.row, screened[job.benchmark]
        today = config.settings_digests(job.benchmark.name).items()
        is_current = row.protocol == protocol.hash and row.settings_digests.items() <= today
        if is_current and retired.is_finished and not up_to_date_too:
            continue
        job.model.attach(database, recorder, runs)
        answered = queries.outcomes(database, row.model, job.benchmark.name, protocol.grader)
        tasks = [AnswerTask(q, n) for q in protocol.questions for n in range(row.repeats)]
        runner.follow_moved_rows(database, job, runs)
        unanswered = (t for t in tasks if not (t.prepared.not_evaluable or t.slot in answered))
        missing = sum(not runner.can_do(job, task) for task in unanswered)
        is_asked_anyway = job.baseline and job.is_baseline and not job.baseline.model.retired
        if not missing:
            found.append(job)
        elif not is_asked_anyway:
            log.warning(
                "%s lacks %s and is not asked, since %s. Its result stays as it is, %s.",
                *(job, counted(missing, "answer"), retired.why),
                "and is incomplete" if is_current else "and is outdated",
            )
    return found
