"""Tests whether a broken or swapped server is back to normal, and then replaces its answers."""

import logging

from evalsite.board.results.reply_checks import other_sources
from evalsite.evaluate.jobs.job import (
    ODD_REPLIES_BEFORE_STOPPING,
    Job,
    Recheck,
    SuspectAnswer,
    Ungraded,
)
from evalsite.store.results.records import Outcome, StoredReply

# How many answers are asked for again to see whether a server is fixed.
PROBES = 3

log = logging.getLogger(__name__)


async def recheck_answers(job: Job, recheck: Recheck) -> None:
    """Ask again for a few answers from a broken server. If it is fixed, queue the rest."""
    kinds: dict[tuple[bool, bool], list[SuspectAnswer]] = {}
    for each in sorted(recheck.suspect_answers, key=lambda each: each.outcome.replied_at):
        kinds.setdefault((bool(each.cause), each.needs_only_a_grade), []).append(each)
    for (are_suspects, _), waiting in kinds.items():
        total, is_fixed = len(waiting), False
        job.judges_source = recheck.usual_judge
        # One reply shows the served model's name, but a sound server may give one odd reply.
        for _ in range(min(PROBES if are_suspects else 1, total)):
            if is_fixed := await _probe(job, recheck, waiting.pop(0)):
                break
        if is_fixed and waiting:
            log.info("%s: the server is fixed. Asking again for %d.", job, len(waiting))
        for each in waiting:
            if is_fixed:
                job.model.recorder.discard(each.rows, job.run)
            if is_fixed or not are_suspects:
                job.add_task(each.task, _what_is_left(each) if is_fixed else each.outcome)
        if not is_fixed:
            job.judges_source = None
        is_most = 2 * total > job.size - len(job.unanswered)
        if are_suspects and not is_fixed and is_most and total >= ODD_REPLIES_BEFORE_STOPPING:
            job.is_stopped = True


async def _probe(job: Job, recheck: Recheck, suspect: SuspectAnswer) -> bool:
    """Replace one suspect answer or its grade. Returns whether the new one is sound."""
    job.model.recorder.discard(suspect.rows, job.run)
    if suspect.needs_only_a_grade:
        job.replies.reused += 1
        judge = await job.grade(Ungraded(suspect.task, suspect.outcome.answer, None))
        judges = judge.sources if judge else set()
        return bool(judges) and not other_sources(judges, recheck.usual_judge)
    job.probes += 1
    attempt = await job.attempt(suspect.task)
    if attempt is None:
        return False
    if suspect.cause:
        found = attempt.symptom()
        return found is None or (found.needs_company and found.text not in recheck.suspect_texts)
    sources = (turn.source for turn in attempt.turns if isinstance(turn, StoredReply))
    hosts = (attempt.hosted_by or "").split("\n")
    return not (
        other_sources(sources, recheck.usual_source) or other_sources(hosts, recheck.usual_judge)
    )


def _what_is_left(suspect: SuspectAnswer) -> Outcome | None:
    return suspect.outcome._replace(grade=None) if suspect.needs_only_a_grade else None
