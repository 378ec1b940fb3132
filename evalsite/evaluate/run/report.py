"""The report that a run returns, and its closing warnings."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalsite.board.results import reply_checks
from evalsite.board.results.reply_checks import JUDGE_CHANGED, LACKED_BUDGET, ReplyChecks
from evalsite.board.results.stored import StoredResult
from evalsite.board.results.unsupported import REMEDIES, reason_in, remedy_for
from evalsite.board.types import Result
from evalsite.evaluate.jobs.job import Job, models_of
from evalsite.evaluate.jobs.model import ReplyCounts
from evalsite.evaluate.plan.estimate import Estimate
from evalsite.grading.replies.thinking_budget import is_greedy
from evalsite.util.text import counted

PROBLEMS_SHOWN = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunReport:
    """The outcome of a run.

    Attributes:
        complete: Whether every answer of the run, or of its shard, is graded or `unsupported`.
            A run with nothing but unsupported answers is not complete, unless it is a shard.
        results: The run's results, then the combined scores that they are parts of. A shard or a
            dry run has none.
        replies: How many of the candidates' replies were new, reused or failed.
        judge_replies: The same for judges and hosts.
        answers: How many answers the run, or its shard, needs.
        graded: How many of those are graded.
        unsupported: How many of those need tools or likelihood scoring that their model lacks.
        cost: The cost of this run's new replies, from the models that have a price.
        cost_is_exact: False if `cost` is only an upper bound.
        currency: The currency of the prices.
        unaffordable: The most that the first request held back by `max_cost` might cost.
        estimate: What a dry run expects to be asked. None after a real run.
    """

    complete: bool
    results: list[Result]
    replies: ReplyCounts
    judge_replies: ReplyCounts
    answers: int
    graded: int
    unsupported: int
    cost: float
    cost_is_exact: bool
    currency: str
    unaffordable: float | None
    estimate: Estimate | None = None

    @property
    def stopped_by_max_cost(self) -> bool:
        """Whether the spending limit held back a request."""
        return self.unaffordable is not None


def report_of(
    jobs: Sequence[Job], currency: str, results: list[Result], composites: list[Result]
) -> RunReport:
    spending = jobs[0].model.spending
    answers, graded = sum(job.size for job in jobs), sum(job.graded for job in jobs)
    unsupported = sum(job.asking.unsupported for job in jobs)
    complete = graded + unsupported == answers and not any(job.suspects for job in jobs)
    if results:
        graded = sum(result.counts.graded - result.counted_wrong for result in results)
        complete = graded > 0 and all(map(_is_finished, results))
    return RunReport(
        complete=complete,
        results=[*results, *composites],
        replies=_total([job.replies for job in jobs]),
        judge_replies=_total([model.verdicts for model in models_of(jobs)]),
        answers=answers,
        graded=graded,
        unsupported=unsupported,
        cost=spending.spent,
        cost_is_exact=spending.is_exact,
        currency=currency,
        unaffordable=spending.unaffordable,
    )


def report_problems(job: Job) -> None:
    """Warn of a job's ungraded answers, with the commonest causes of each status."""
    by_status: dict[str, Counter[str]] = {}
    for (status, message), count in job.problems.items():
        by_status.setdefault(status, Counter())[message] = count
    for status, messages in by_status.items():
        causes = [message.rstrip(".") for message, _ in messages.most_common(PROBLEMS_SHOWN)]
        if len(messages) > PROBLEMS_SHOWN:
            causes.append(f"see `evalsite answers --status {status}` for more")
        answers = counted(messages.total(), "answer")
        reasons = dict.fromkeys(filter(None, map(reason_in, messages)))
        is_local = job.model.runner.local  # such a runner's message has a remedy of its own
        remedy = "".join(f" {remedy_for(reason, is_explained=is_local)}" for reason in reasons)
        log.warning("%s: %s ungraded (%s): %s.%s", job, answers, status, "; ".join(causes), remedy)


def report_health(job: Job, stored: StoredResult, checks: ReplyChecks) -> None:
    """Warn if a job's replies keep its result from being ranked, and say what to do."""
    accept = f'`accept_replies = ["{job.benchmark.name}"]`'
    again = f"`evalsite run --again -m {job.model.id} -b {job.benchmark.name}`"
    health = stored.grades.health
    if health.suspects:
        for cause, count in Counter(health.suspects.values()).most_common():
            log.warning(
                "%s: %s ungraded (model_error): %s. See them with `evalsite answers --status "
                "model_error`. Fix the server and run again. If the model really writes this, add "
                "%s to its entry.",
                *(job, counted(count, "answer"), cause, accept),
            )
        return
    reason = checks.unranked_reason(stored)
    if reason in REMEDIES:
        return  # `report_problems` says it
    if reason == LACKED_BUDGET and all(map(is_greedy, stored.run.row.sampling)):
        remedy = "Run again to give them a thinking budget."
    elif reason == LACKED_BUDGET:
        remedy = (
            "They are sampled, so asking again for just those would favour short replies. "
            f"{again} asks for all of them again, with a thinking budget."
        )
    elif reason == JUDGE_CHANGED and job.judge:
        usual = checks.usual_judge(stored.run, health.judges)
        other = reply_checks.other_sources(health.judges, usual)[0]
        remedy = (
            f"It was {usual}, and then {other}. Once it is back, run "
            f"again. To keep the new one, raise the `take` of {job.judge.id}, which has it grade "
            f"everything again. If they are one model, add {accept} to its entry."
        )
    elif reason:
        remedy = (
            "Once the earlier one is back, run again. To keep the new one, raise the model's "
            f"`take`, which asks everything again. If they are one model, add {accept} to its "
            "entry."
        )
    else:
        return
    log.warning("%s is unranked: %s. %s", job, reason, remedy)


def _is_finished(result: Result) -> bool:
    """Whether a result lacks no answer but those to questions that the model does not take."""
    counts = result.counts
    needed = (counts.questions - counts.not_evaluable) * result.repeats
    return 0 < counts.graded + counts.unsupported == needed


def _total(counts: Sequence[ReplyCounts]) -> ReplyCounts:
    return ReplyCounts(
        new=sum(each.new for each in counts),
        reused=sum(each.reused for each in counts),
        failed=sum(each.failed for each in counts),
    )
