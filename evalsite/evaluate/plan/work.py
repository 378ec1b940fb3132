"""Which stored answers a run replaces: on request, for lack of room, or from a broken server."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evalsite.board.results.health import ReplyHealth, symptom_of_turns
from evalsite.board.results.reply_checks import other_sources
from evalsite.core.grade import STATUSES
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.run.job import ODD_REPLIES_BEFORE_STOPPING, Job, Task, Ungraded
from evalsite.grading.replies.reasoning import reasoning_apart
from evalsite.grading.replies.symptoms import symptom_of
from evalsite.store.database import Database
from evalsite.store.results import replies
from evalsite.store.results.records import Outcome, Slot, StoredReply
from evalsite.util.text import counted

# How many answers are asked for again to see whether a server is mended.
PROBES = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Again:
    """What `run --again` selects within each model and benchmark. Nothing given means all."""

    ids: Collection[str] = ()
    statuses: Collection[str] = ()

    def selects(self, task: Task, status: str) -> bool:
        has_id = not self.ids or task.posed.question.id in self.ids
        return has_id and (not self.statuses or status in self.statuses)


def read_again(
    again: bool, ids: Collection[str], statuses: Collection[str], *, is_narrowed: bool
) -> Again | None:
    """`is_narrowed` says that the run names models or benchmarks."""
    if not again:
        if ids or statuses:
            raise EvalsiteError("--id and --status choose what is asked afresh. Add --again.")
        return None
    if not (is_narrowed or ids or statuses):
        raise EvalsiteError(
            "--again alone would pay for the whole board again. Say what to ask afresh, with -m, "
            "-b, --id or --status."
        )
    for status in sorted(set(statuses) - set(STATUSES)):
        raise EvalsiteError(f"unknown status {status!r}. {suggest(status, STATUSES)}")
    return Again(frozenset(ids), frozenset(statuses))


@dataclass(frozen=True)
class Doubtful:
    """A stored answer that is replaced if its server turns out to be mended."""

    task: Task
    outcome: Outcome
    rows: list[str]  # what is discarded then
    cause: str | None = None  # of a suspect. The others came from another model or judge
    needs_only_a_grade: bool = False


@dataclass
class Recheck:
    """Finds out with a few requests whether to replace a job's doubtful answers."""

    doubtful: list[Doubtful] = field(default_factory=list)
    usual_source: str | None = None
    usual_judge: str | None = None
    suspect_texts: set[str] = field(default_factory=set)

    @property
    def tasks(self) -> list[Task]:
        return [each.task for each in self.doubtful if not each.needs_only_a_grade]

    async def run(self, job: Job) -> None:
        kinds: dict[tuple[bool, bool], list[Doubtful]] = {}
        for each in sorted(self.doubtful, key=lambda each: each.outcome.replied_at):
            kinds.setdefault((bool(each.cause), each.needs_only_a_grade), []).append(each)
        for (are_suspects, _), waiting in kinds.items():
            total, is_mended = len(waiting), False
            job.judges_source = self.usual_judge
            # A name tells at once, but a mended server's model may well write one odd reply.
            for _ in range(min(PROBES if are_suspects else 1, total)):
                if is_mended := await self._probe(job, waiting.pop(0)):
                    break
            if is_mended and waiting:
                log.info("%s: the server is mended. Asking again for %d.", job, len(waiting))
            for each in waiting:
                if is_mended:
                    job.model.recorder.discard(each.rows, job.run)
                if is_mended or not are_suspects:
                    job.take_on(each.task, _what_is_left(each) if is_mended else each.outcome)
            if not is_mended:
                job.judges_source = None
            is_most = 2 * total > job.size - len(job.unanswered)
            if are_suspects and not is_mended and is_most and total >= ODD_REPLIES_BEFORE_STOPPING:
                job.is_halted = True

    async def _probe(self, job: Job, doubtful: Doubtful) -> bool:
        job.model.recorder.discard(doubtful.rows, job.run)
        if doubtful.needs_only_a_grade:
            job.replies.reused += 1
            judge = await job.grade(Ungraded(doubtful.task, doubtful.outcome.answer, None))
            return bool(
                judge and judge.sources and not other_sources(judge.sources, self.usual_judge)
            )
        job.probes += 1
        attempt = await job.attempt(doubtful.task)
        if attempt is None:
            return False
        if doubtful.cause:
            found = attempt.symptom()
            return found is None or (found.needs_company and found.text not in self.suspect_texts)
        sources = (turn.source for turn in attempt.turns if isinstance(turn, StoredReply))
        hosts = (attempt.hosted_by or "").split("\n")
        return not (
            other_sources(sources, self.usual_source) or other_sources(hosts, self.usual_judge)
        )


def _what_is_left(doubtful: Doubtful) -> Outcome | None:
    return doubtful.outcome._replace(grade=None) if doubtful.needs_only_a_grade else None


class WorkFinder:
    """Goes through one job's tasks, and gives it those that are to be done, or done again."""

    def __init__(self, database: Database, job: Job, health: ReplyHealth, recheck: Recheck) -> None:
        self._database = database
        self._job = job
        self._recheck = recheck
        self._suspects = {} if job.accepts_replies else health.suspects
        self._lacked_room = set(health.cut_while_thinking if job.room else ())
        self._acted_when_cut = set(health.acted_when_cut)
        self._has_other_sources = bool(other_sources(health.sources, recheck.usual_source))

    def hand_out(
        self,
        tasks: Sequence[Task],
        outcomes: Mapping[Slot, Outcome],
        failures: Mapping[Slot, tuple[str, str]],
        again: Again | None,
    ) -> int:
        """Returns how many tasks `again` selects."""
        job, selected, sampled = self._job, set(), []
        for task in tasks:
            outcome = outcomes.get(task.slot)
            if again and again.selects(task, self._status(outcome, failures.get(task.slot))):
                selected.add(task.slot)
                self._replace(task, self._all_behind(task))
            elif outcome is None:
                job.take_on(task, None)
            elif doubtful := self._doubt(task, outcome):
                self._recheck.doubtful.append(doubtful)
            elif self._is_to_be_continued(task, outcome):
                self._replace(task, self._answers_in(task))
                job.lacking_room += [task] if outcome.answer in self._lacked_room else []
            else:
                job.take_on(task, outcome)
            if outcome and outcome.answer in self._lacked_room and not self._is_greedy(task):
                sampled.append(task.slot)
        if selected.intersection(sampled):
            self._check_unbiased(tasks, outcomes, selected)
        job.recheck = self._recheck if self._recheck.doubtful else None
        # A reply that comes out the same would otherwise keep another judge's verdict.
        job.judges_source = self._recheck.usual_judge if again else None
        return len(selected)

    def _status(self, outcome: Outcome | None, failure: tuple[str, str] | None) -> str:
        if outcome and outcome.answer in self._suspects:
            return "model_error"
        return (outcome and outcome.status) or (failure[0] if failure else "pending")

    def _is_greedy(self, task: Task) -> bool:
        return self._job.model.is_greedy(task.posed.sampling)

    def _is_to_be_continued(self, task: Task, outcome: Outcome) -> bool:
        """Whether it is attempted again from its stored replies, as far as those serve."""
        if outcome.answer in self._lacked_room:
            return self._is_greedy(task)
        return outcome.answer in self._acted_when_cut

    def _doubt(self, task: Task, outcome: Outcome) -> Doubtful | None:
        recheck, job = self._recheck, self._job
        if cause := self._suspects.get(outcome.answer):
            return Doubtful(task, outcome, self._odd_replies_on(task, outcome), cause)
        if self._has_other_sources and (job.model.runner_code or "") in (
            recheck.usual_source or ""
        ):
            turns = self._replies.get(outcome.answer, [])
            if others := [t.hash for t in turns if other_sources([t.source], recheck.usual_source)]:
                return Doubtful(task, outcome, [*self._answers_in(task), *others])
        if outcome.judged_by and other_sources(outcome.judged_by.split("\n"), recheck.usual_judge):
            if job.benchmark.judge_is_host:
                return Doubtful(task, outcome, self._answers_in(task))
            return Doubtful(task, outcome, [outcome.grade or ""], needs_only_a_grade=True)
        return None

    def _odd_replies_on(self, task: Task, outcome: Outcome) -> list[str]:
        """An episode keeps the turns that came before the server broke."""
        turns = self._replies.get(outcome.answer, [])
        visible = [reasoning_apart(turn.reply) for turn in turns]
        found = symptom_of_turns(visible)
        self._recheck.suspect_texts.add(found.text if found else "")
        first = next((at for at, reply in enumerate(visible) if symptom_of(reply) == found), 0)
        return [*self._answers_in(task), *(turn.hash for turn in turns[first:])]

    def _answers_in(self, task: Task) -> list[str]:
        """With what earlier runs replaced there, which undoing those must not then bring back."""
        answers, discarded = self._answers[task.slot], self._job.model.recorder.discarded
        turns = (turn.hash for answer in answers for turn in self._replies.get(answer, []))
        return [*answers, *(each for each in turns if each in discarded)]

    def _all_behind(self, task: Task) -> list[str]:
        job, answers = self._job, self._answers.get(task.slot, [])
        turns = job.model.stored_replies(job.request(task, task.posed.prompt))
        turns += [turn for answer in answers for turn in self._replies.get(answer, [])]
        return [*answers, *(turn.hash for turn in turns)]

    def _replace(self, task: Task, rows: Iterable[str]) -> None:
        self._job.replaced += rows
        self._job.take_on(task, None)

    def _check_unbiased(
        self, tasks: Sequence[Task], outcomes: Mapping[Slot, Outcome], selected: Collection[Slot]
    ) -> None:
        kept = (outcomes.get(task.slot) for task in tasks if task.slot not in selected)
        turns = (self._replies.get(outcome.answer, []) for outcome in kept if outcome)
        if short := sum(any(not turn.room for turn in each) for each in turns):
            raise EvalsiteError(
                f"{self._job}: its replies are sampled, and {counted(short, 'other answer')} "
                "ended without room for thinking. Keeping those would favour short replies. Leave "
                "out --id and --status to ask all of them afresh."
            )

    @cached_property
    def _answers(self) -> dict[Slot, list[str]]:
        job = self._job
        return replies.answers_by_slot(self._database, job.model.hash, job.benchmark.name)

    @cached_property
    def _replies(self) -> dict[str, list[StoredReply]]:
        job = self._job
        return dict(replies.of_answers(self._database, job.model.hash, job.benchmark.name))
