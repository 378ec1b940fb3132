"""Estimates the requests, tokens and cost of a run before it asks anything."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from evalsite.benchmarks.base import LONGEST_HISTORY
from evalsite.core.question import context_of
from evalsite.datasets import starters
from evalsite.evaluate.jobs.job import AnswerTask, Job, models_of
from evalsite.evaluate.jobs.judging import judges_role
from evalsite.evaluate.jobs.model import Model
from evalsite.evaluate.plan.placement import Placement
from evalsite.evaluate.reuse.identities import RelatedIdentity
from evalsite.grading.judge import JUDGE_SAMPLING, TRIES_PER_RUN
from evalsite.store.database import Database
from evalsite.store.results import queries, replies
from evalsite.store.results.records import PreparedQuestion, Run
from evalsite.version import __version__
from runners import Request, Sampling
from runners.continuations import separate_prompts
from runners.token_counts import likely_tokens

FEWEST_TO_MEASURE = 5
# A model whose output limit exceeds the benchmark's is expected to use this share of the extra.
LIKELY_SHARE_OF_THINKING_BUDGET = 0.1
LARGE_COST = 10
LARGE_UNPRICED_TOKENS = 5_000_000

# Settings that change which questions are asked, or how, but not what a judge or environment says.
_IRRELEVANT_TO_GRADING = {"sampling", "exclude", "corrections", "sample", "url"}


ModelRole = Literal["candidate", "judge", "host"]


@dataclass(frozen=True)
class Demand:
    """The estimated requests, tokens and cost of one model on one benchmark."""

    model: str
    role: ModelRole
    benchmark: str
    requests: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None  # None without a price
    cost_at_full_length: float | None  # if every reply used its limit and thinking budget
    is_paid: bool  # it is behind an API
    measured_on: int  # how many stored answers or replies the lengths come from; 0 for a guess


@dataclass(frozen=True)
class EngineStart:
    """A local model that the run would load, with its GPUs."""

    model: str
    gpus_needed: int
    gpus: tuple[int, ...] | None  # None if they are not ours to choose, or not chosen yet
    at_once: bool  # otherwise it waits for others to end
    is_judge: bool


@dataclass(frozen=True)
class Estimate:
    """What a run would ask and cost, as a dry run reports it.

    Attributes:
        demands: The requests, tokens and cost of each model on each benchmark.
        engines: The local models that would be loaded.
        currency: The currency of the prices.
        renamed: The models that look renamed and would be paid for again, with their old ids.
    """

    demands: list[Demand]
    engines: list[EngineStart]
    currency: str
    renamed: dict[str, str] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        """The estimated total cost of the models that have a price."""
        return sum(demand.cost or 0 for demand in self.demands)

    @property
    def unpriced(self) -> list[Demand]:
        """The demands on API models that have no price, which `cost` leaves out."""
        return [demand for demand in self.demands if demand.is_paid and demand.cost is None]

    @property
    def is_large(self) -> bool:
        """Whether the run is costly enough to ask the user first."""
        tokens = sum(each.prompt_tokens + each.completion_tokens for each in self.unpriced)
        return self.cost > LARGE_COST or tokens > LARGE_UNPRICED_TOKENS


class _Load(NamedTuple):
    """Estimated requests, with their prompt (`read`) and completion (`written`) tokens."""

    requests: float
    read: float
    written: float
    # If every reply ran to its limit, and was asked for again wherever it can be.
    most_read: float
    most_written: float


def estimate(database: Database, jobs: Sequence[Job], gpus: str | None, currency: str) -> Estimate:
    """Estimate the jobs' remaining work. `gpus` is the value of --gpus."""
    loads: dict[tuple[Model, ModelRole, str], list[tuple[_Load, int]]] = {}
    verdicts: dict[tuple[Model, ModelRole, str], list[tuple[_Load, int]]] = {}
    for job in jobs:
        done = ReusableWork(database, job)
        tasks = [] if job.model.retired else done.tasks_to_ask()
        loads[job.model, "candidate", job.benchmark.name] = [_of_candidate(database, job, tasks)]
        if job.judge and not job.is_baseline:
            is_host = job.benchmark.judge_is_host
            answers = len(tasks) if is_host else done.answers_to_judge()
            key = job.judge, judges_role(job.benchmark), job.benchmark.name
            verdicts.setdefault(key, []).append(_of_judge(database, job, job.judge, answers))
    demands = [_demand(*key, parts) for key, parts in (loads | verdicts).items()]
    engines = list(_engine_starts(Placement(jobs, gpus)))
    renamed = {model.id: model.renamed_from for model in models_of(jobs) if model.renamed_from}
    return Estimate([demand for demand in demands if demand.requests], engines, currency, renamed)


def _of_candidate(database: Database, job: Job, tasks: Sequence[AnswerTask]) -> tuple[_Load, int]:
    """Estimated usage of a job's model, and how many stored answers it is based on, or 0."""
    workload, budget = job.benchmark.workload, job.thinking_budget
    tasks = [*tasks, *(job.recheck.tasks if job.recheck else ())]
    seen = replies.usage_of_answers(database, job.model.hash, job.benchmark.name)
    is_measured = seen.rows >= FEWEST_TO_MEASURE
    turns = seen.replies if is_measured else workload.turns
    loads = []
    for prepared in (task.prepared for task in tasks):
        if prepared.continuations:
            loads.append(_of_scoring(job.model, prepared))
            continue
        limit = job.model.sampling(prepared.sampling)["max_tokens"]
        if is_measured:
            read, written = seen.prompt_tokens, seen.completion_tokens
        else:
            read, usual = _read_in_all_turns(job, prepared), workload.reply_tokens
            written = turns * _likely_reply(job.model, prepared.sampling, usual, budget)
        asks, most = _at_full_length(job.model, limit, budget)
        loads.append(_Load(turns, read, written, asks * read, turns * most))
    return _added(loads), seen.rows * (is_measured and job.generates)


def _of_scoring(model: Model, prepared: PreparedQuestion) -> _Load:
    """Estimated usage for one question's continuations. An API gets the prompt with each."""
    if model.is_paid:
        prompts = separate_prompts(
            Request(prepared.prompt, {}, continuations=prepared.continuations)
        )
        requests, read, written = len(prompts), likely_tokens(prompts), len(prompts)
    else:
        texts = prepared.prompt[0]["content"], *prepared.continuations
        requests, read, written = 1, _tokens("".join(texts)), 0
    return _Load(requests, read, written, read, written)


def _read_in_all_turns(job: Job, prepared: PreparedQuestion) -> float:
    workload, prompt = job.benchmark.workload, likely_tokens(prepared.prompt, prepared.tools)
    histories = (prompt + turn * workload.tokens_added_by_turn for turn in range(workload.turns))
    return sum(min(history, max(prompt, LONGEST_HISTORY)) for history in histories)


def _of_judge(database: Database, job: Job, judge: Model, answers: int) -> tuple[_Load, int]:
    """Estimated usage of a job's judge, and how many stored replies it is based on, or 0."""
    workload, budget = job.benchmark.workload, judge.thinking_budget()
    answers += len(job.recheck.suspect_answers) if job.recheck else 0
    seen = replies.usage_of_judge(database, judge.hash, job.benchmark.name)
    is_measured = seen.rows >= FEWEST_TO_MEASURE
    if is_measured:
        read, written = seen.prompt_tokens, seen.completion_tokens
    else:
        read = _judges_prompt(job)
        written = _likely_reply(judge, JUDGE_SAMPLING, workload.verdict_tokens, budget)
    requests, limit = answers * workload.verdicts, judge.sampling(JUDGE_SAMPLING)["max_tokens"]
    asks, most = _at_full_length(judge, limit, budget, TRIES_PER_RUN)
    longest_reply = max(each["max_tokens"] for each in job.description.methodology.sampling)
    most_read = asks * (read + workload.replies_judged * longest_reply)
    load = _Load(*(requests * each for each in (1, read, written, most_read, most)))
    return load, seen.rows * is_measured


def _at_full_length(model: Model, limit: int, budget: int, tries: int = 1) -> tuple[int, int]:
    """The most requests and completion tokens that getting one reply can take."""
    # Any model may turn out to think, and is then asked again with a thinking budget.
    without_budget = bool(budget) and not model.thinking.is_detected
    return tries + without_budget, tries * (limit + budget) + without_budget * limit


def _judges_prompt(job: Job) -> float:
    questions = [prepared.question for prepared in job.protocol.questions]
    shown = _tokens("".join(q.text + q.reference + context_of(q) for q in questions))
    template = _tokens(job.description.methodology.judge_template or "")
    # A host's templates are listed together, and each request has just one of them.
    template = min(template, LONGEST_HISTORY // 10) if job.benchmark.judge_is_host else template
    workload = job.benchmark.workload
    return template + shown / len(questions) + workload.replies_judged * workload.reply_tokens


def _likely_reply(model: Model, benchmark_sampling: Sampling, usual: int, budget: int) -> float:
    limit = model.sampling(benchmark_sampling)["max_tokens"] + budget * model.thinking.is_detected
    extra_tokens = max(limit - benchmark_sampling["max_tokens"], 0)
    return float(min(limit, usual + LIKELY_SHARE_OF_THINKING_BUDGET * extra_tokens))


def _tokens(text: str) -> int:
    return likely_tokens([{"role": "user", "content": text}])


def _added(loads: Sequence[_Load]) -> _Load:
    return _Load(*map(sum, zip(_Load(0, 0, 0, 0, 0), *loads, strict=True)))


def _demand(
    model: Model, role: ModelRole, benchmark: str, parts: list[tuple[_Load, int]]
) -> Demand:
    load, price = _added([load for load, _ in parts]), model.price
    return Demand(
        model=model.id,
        role=role,
        benchmark=benchmark,
        requests=round(load.requests),
        prompt_tokens=round(load.read),
        completion_tokens=round(load.written),
        cost=price.of(load.read, load.written) if price else None,
        cost_at_full_length=price.of(load.most_read, load.most_written) if price else None,
        is_paid=model.is_paid,
        measured_on=parts[0][1],
    )


def _engine_starts(placement: Placement) -> Iterator[EngineStart]:
    placement.begin_what_fits()
    roles: dict[Model, bool] = {}
    for phase in (*placement.running, *placement.waiting):
        for model in phase.engines:
            roles.setdefault(model, phase.is_judging)
    for model, is_judge in roles.items():
        assignment = placement.assignments.get(model)
        gpus = assignment.gpus if assignment else model.runner.pinned_gpus() or None
        yield EngineStart(
            model.id, model.runner.gpus_needed(), gpus, assignment is not None, is_judge
        )


class ReusableWork:
    """Predicts which of a job's episodes and verdicts are cached, under any id or settings."""

    def __init__(self, database: Database, job: Job) -> None:
        self._database = database
        self._job = job
        # By the question's content and the repeat.
        self._played: set[tuple[str, int]] = set()
        self._judged_replies: dict[tuple[str, int], set[str]] = defaultdict(set)  # timestamps
        self._judged_answers: set[str] = set()
        self._is_upgrade = False
        if job.has_grading_to_do and (job.judge or job.benchmark.workload.turns > 1):
            for related in job.model.history.related_identities:
                runs = [run for run in related.runs if run.benchmark == job.benchmark.name]
                if runs and self._is_upgraded_since(related, runs[-1]):
                    self._is_upgrade = True
                for run in {run.row.protocol: run for run in runs}.values():
                    self._read(related, run)

    def tasks_to_ask(self) -> list[AnswerTask]:
        """The tasks that are expected to need new replies."""
        job = self._job
        without_reply = list(job.tasks_without_reply())
        if job.benchmark.workload.turns == 1:
            return without_reply
        if self._is_upgrade:  # an upgrade replays episodes from their stored replies
            unfinished = job.truncated_while_thinking
        else:  # one whose first reply is stored may have its later ones still to come
            unfinished = [t for t in job.unanswered if _question_of(t) not in self._played]
        return list({task.slot: task for task in (*without_reply, *unfinished)}.values())

    def answers_to_judge(self) -> int:
        """How many answers have no cached verdict for this judge, judge prompt and reply."""
        job = self._job

        def has_verdict(task: AnswerTask) -> bool:
            times = self._judged_replies.get(_question_of(task))
            found = job.look_up(task).reply if times else None
            return bool(times and found and found.created_at in times)

        unjudged = sum(not has_verdict(task) for task in job.unanswered)
        return unjudged + len(job.ungraded_before - self._judged_answers)

    def _read(self, related: RelatedIdentity, run: Run) -> None:
        database, job = self._database, self._job
        is_played_alike, is_judged_alike = self._plays_alike(related, run), self._judges_alike(run)
        if not (is_played_alike or is_judged_alike):
            return
        listed = queries.protocol_questions(database, run.row.protocol)
        contents = {question.hash: question.content for question in listed}
        for found in queries.outcomes(database, run.row.model, run.benchmark, run.grader).values():
            if found.question in contents and found.answer not in job.model.recorder.discarded:
                question = contents[found.question], found.repeat
                if is_played_alike:
                    self._played.add(question)
                if is_judged_alike and found.grade:
                    self._judged_replies[question].add(found.replied_at)
                    self._judged_answers.add(found.answer)

    def _is_upgraded_since(self, related: RelatedIdentity, run: Run) -> bool:
        is_older = run.row.evalsite_version != __version__
        return is_older and self._has_same_settings(run) and self._samples_alike(related, run)

    def _plays_alike(self, related: RelatedIdentity, run: Run) -> bool:
        if self._job.benchmark.workload.turns == 1 or not self._samples_alike(related, run):
            return False
        return bool(run.parts["environment"] == self._job.protocol.parts["environment"])

    def _samples_alike(self, related: RelatedIdentity, run: Run) -> bool:
        job = self._job
        theirs = list(map(related.sampling, run.row.description["methodology"]["sampling"]))
        return all(
            any(place.model == run.row.model and place.sampling in theirs for place in places)
            for places in map(job.model.cache_locations, job.description.methodology.sampling)
        )

    def _has_same_settings(self, run: Run) -> bool:
        then, now = run.row.description["settings"], self._job.description.settings
        if now.get("file") == f"{starters.PREFIX}{then.get('file')}":
            then = then | {"file": now["file"]}  # a run that did not know it for a starter file
        return all(then.get(key) == now.get(key) for key in {*then, *now} - _IRRELEVANT_TO_GRADING)

    def _judges_alike(self, run: Run) -> bool:
        job, described = self._job, run.row.description
        template = job.description.methodology.judge_template
        if not (job.judge and template and run.row.judge):
            return False
        judges = {place.model for place in job.judge.cache_locations(JUDGE_SAMPLING)}
        return (
            run.row.judge["model"] in judges
            and described["methodology"]["judge_template"] == template
            and self._has_same_settings(run)
        )


def _question_of(task: AnswerTask) -> tuple[str, int]:
    return task.prepared.content, task.repeat
