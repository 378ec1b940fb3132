"""A job is one model on one benchmark. It asks and grades single questions, and keeps count."""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4

from evalsite.benchmarks.base import Benchmark
from evalsite.config.board import names_benchmark
from evalsite.core.answer import Answer
from evalsite.core.description import Description
from evalsite.core.grade import Failure, HarnessError, JudgeError
from evalsite.evaluate.jobs.attempt import Attempt
from evalsite.evaluate.jobs.baseline import Baseline
from evalsite.evaluate.jobs.judging import make_judge
from evalsite.evaluate.jobs.model import Model, ModelStopped, ReplyCounts
from evalsite.evaluate.jobs.spending import OverMaxCost
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.evaluate.reuse.reply_cache import Lookup
from evalsite.grading.extraction.invented_questions import without_invented_questions
from evalsite.grading.judge import Judge
from evalsite.grading.replies.symptoms import Symptom
from evalsite.store.file.errors import STORE_ERRORS
from evalsite.store.results import rows
from evalsite.store.results.recorder import noting_replies
from evalsite.store.results.records import Outcome, PreparedQuestion, Protocol, Slot
from runners import (
    Message,
    ModelUnusable,
    NotSent,
    ReplyMissing,
    Request,
    RequestFailed,
    Unsupported,
)

WARNING_SHARE = 0.05
ODD_REPLIES_BEFORE_STOPPING = 50
REPLIES_BEFORE_WARNING = 20
# Answers that wait beyond this many for a grade are read back from the store when their turn comes.
ANSWERS_KEPT_IN_MEMORY = 1000

_WARNINGS = {
    "length": "replies were cut off, and count against the model. To avoid that, raise its "
    "`sampling.max_tokens` (--max-tokens), and see that its server and context allow as much.",
    "too_long": "prompts exceed the model's context, and count against it. If the server limits "
    "the context more than the model does, lift that limit and raise the model's `take`.",
}

log = logging.getLogger(__name__)


@dataclass
class StageCounts:
    """Progress of a job's asking or grading. `done` includes failures and uncollected replies."""

    done: int = 0
    succeeded: int = 0
    failed: int = 0
    unsupported: int = 0
    is_over_max_cost: bool = False


class AnswerTask(NamedTuple):
    """One answer that a job needs: a question, and which repeat of it."""

    prepared: PreparedQuestion
    repeat: int

    @property
    def slot(self) -> Slot:
        return self.prepared.hash, self.repeat


class Ungraded(NamedTuple):
    """A stored answer that waits for its grade. Without `answer`, it is read from the database."""

    task: AnswerTask
    answer_hash: str
    answer: Answer | None


@dataclass(frozen=True)
class SuspectAnswer:
    """A stored answer from a broken or swapped server, to be replaced once that is fixed."""

    task: AnswerTask
    outcome: Outcome
    rows: list[str]  # the hashes to discard when it is replaced
    cause: str | None = None  # how the reply looks broken; None if from another model or judge
    needs_only_a_grade: bool = False


@dataclass
class Recheck:
    """A job's suspect answers, and how to tell that their server is back to normal."""

    suspect_answers: list[SuspectAnswer] = field(default_factory=list)
    usual_source: str | None = None
    usual_judge: str | None = None
    suspect_texts: set[str] = field(default_factory=set)

    @property
    def tasks(self) -> list[AnswerTask]:
        return [each.task for each in self.suspect_answers if not each.needs_only_a_grade]


@dataclass
class Job:
    """One model on one benchmark: its remaining work, its progress and its failures."""

    model: Model
    questions: QuestionSet
    protocol: Protocol
    description: Description
    judge: Model | None
    baseline: Baseline | None = None
    is_unchosen: bool = False  # a baseline's job, added because other jobs need its answers
    repeats: int = 1
    size: int = 0  # how many answers it needs, in this shard
    run: str = field(default_factory=lambda: uuid4().hex)
    unanswered: list[AnswerTask] = field(default_factory=list)
    # Tasks that failed in earlier runs. Their failing again must not stop the model.
    failed_before: Collection[Slot] = ()
    # None says that no more answers will come.
    ungraded: asyncio.Queue[Ungraded | None] = field(default_factory=asyncio.Queue)
    replies: ReplyCounts = field(default_factory=ReplyCounts)
    problems: Counter[tuple[str, str]] = field(default_factory=Counter)  # by status and message
    asking: StageCounts = field(default_factory=StageCounts)
    grading: StageCounts = field(default_factory=StageCounts)
    # The replies and answers that this run replaces. They are discarded when it starts.
    replaced: list[str] = field(default_factory=list)
    recheck: Recheck | None = None
    is_stopped: bool = False  # its server seems broken, so that more requests would be wasted
    # If set, stored verdicts from any other served model are asked for again.
    judges_source: str | None = None
    graded_before: int = 0
    ungraded_before: set[str] = field(default_factory=set)  # hashes of stored answers without grade
    truncated_while_thinking: list[AnswerTask] = field(default_factory=list)  # among `unanswered`
    suspects: int = 0  # answers that looked like a broken server's when the run was over
    probes: int = 0  # attempts made to recheck a server, besides `unanswered`
    _odd_in_a_row: int = 0
    _last_symptom: Symptom | None = None
    _finish_reasons: Counter[str] = field(default_factory=Counter)
    _warned_of: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        return f"{self.model.id} on {self.benchmark.name}"

    @cached_property
    def benchmark(self) -> Benchmark[Any]:
        return self.questions.benchmark

    @cached_property
    def thinking_budget(self) -> int:
        """The tokens added to the output limit if the model thinks, or 0."""
        return self.model.thinking_budget(self.description.settings) if self.generates else 0

    @property
    def generates(self) -> bool:
        return self.description.methodology.generates

    @cached_property
    def accepts_replies(self) -> bool:
        """Whether `accept_replies` turns the checks for a broken or swapped server off."""
        return names_benchmark(self.model.config.entry.accept_replies, self.benchmark.name)

    @property
    def is_baseline(self) -> bool:
        return self.baseline is not None and self.baseline.model.hash == self.model.hash

    def copy_to_plan(self, protocol: Protocol) -> "Job":
        """A copy under `protocol` that has no work yet, for a dry run."""
        roles = self.judge, self.baseline, self.is_unchosen
        return Job(self.model, self.questions, protocol, self.description, *roles)

    def add_task(self, task: AnswerTask, outcome: Outcome | None) -> None:
        """Queue a task for asking or grading, or count it as done, by its stored `outcome`."""
        if outcome is None:
            self.unanswered.append(task)
            return
        self.replies.reused += 1
        if outcome.grade is None:
            self.ungraded.put_nowait(Ungraded(task, outcome.answer, None))
            self.ungraded_before.add(outcome.answer)
        else:
            self.graded_before += 1

    @property
    def may_ask(self) -> bool:
        return bool(self.unanswered or self.recheck)

    @property
    def has_grading_to_do(self) -> bool:
        return self.graded_before < self.size or self.recheck is not None

    @property
    def waits_for_local_judge(self) -> bool:
        is_local = self.judge is not None and self.judge.runner.local
        return self.has_grading_to_do and is_local and not self.benchmark.judge_is_host

    @property
    def graded(self) -> int:
        return self.graded_before + self.grading.succeeded

    def forget_questions(self) -> None:
        """Free the questions' texts once the work is over. They are most of a run's memory."""
        self.protocol, self.unanswered = replace(self.protocol, questions=[]), []

    def lacks_replies(self) -> bool:
        """Whether the model is sure to be asked for something that the cache does not have."""
        return self.recheck is not None or any(self.tasks_without_reply())

    def tasks_without_reply(self) -> Iterator[AnswerTask]:
        return (task for task in self.unanswered if not self.look_up(task).reply)

    def put_costly_ones_last(self) -> None:
        """Put last the questions whose thinking was truncated before, so others fit --max-cost."""
        self.unanswered.sort(key=lambda task: self.look_up(task).cut_off_at)

    def look_up(self, task: AnswerTask) -> Lookup:
        """Look a task's first request up in the reply cache."""
        return self.model.look_up(self.request(task, task.prepared.prompt), self.thinking_budget)

    def request(self, task: AnswerTask, messages: list[Message]) -> Request:
        prepared = task.prepared
        return Request(
            messages,
            prepared.sampling,
            self.benchmark.name,
            prepared.question.id,
            task.repeat,
            tools=prepared.tools,
            continuations=prepared.continuations,
        )

    async def attempt(self, task: AnswerTask) -> Attempt | None:
        """Get one answer, store it and queue it for grading. Returns None if that failed."""
        chat = Attempt(self, task)
        with self._recording_failures(self.asking, task), self._noting_replies() as used:
            outcome = await self.benchmark.attempt(task.prepared.question, chat)
            answer = Answer.ending_in(chat.last, outcome)
            row = rows.answer_row(
                self.model.hash,
                self.benchmark.name,
                task.slot,
                chat.turns,
                self.run,
                outcome,
                chat.hosted_by,
                used if self.benchmark.judge_is_host else (),
            )
            chat.answer = self.model.recorder.add_answer(row)
            kept = answer if self.ungraded.qsize() < ANSWERS_KEPT_IN_MEMORY else None
            self.ungraded.put_nowait(Ungraded(task, chat.answer, kept))
            self._finish_reasons[answer.finish_reason] += 1
            self._stop_if_server_is_broken(chat)
        self._warn_of_frequent_faults()
        return chat if chat.answer else None

    async def grade(self, item: Ungraded) -> Judge | None:
        """Grade one answer and store the grade. Returns the judge that was used, if any."""
        recorder, question = self.model.recorder, item.task.prepared.question
        judge = self.as_judge(item.task) if self.judge else None
        with self._recording_failures(self.grading, item.task), self._noting_replies() as used:
            answer = item.answer or recorder.load_answer(item.answer_hash)
            if answer.fault == "truncated" and self.benchmark.grades_truncated(question):
                own = without_invented_questions(answer.text, question.text)
                answer = answer if own == answer.text else Answer(own)
            against = None
            if self.is_baseline:
                answer = replace(answer, baseline=answer)
            elif self.baseline:
                against = self.baseline.answer_to(item.task.prepared.hash)
                answer = replace(answer, baseline=recorder.load_answer(against))
            if (fault := answer.fault) and not answer.baseline:
                grade = self.benchmark.forfeit(fault)
                if measures := self.benchmark.forfeit_measures(question):
                    grade = replace(grade, measures={**grade.measures, **measures})
            else:
                grade = await self.benchmark.grade(question, answer, judge)
            grader, sources = self.protocol.grader, judge.stored_sources if judge else None
            row = rows.grade_row(item.answer_hash, grader, grade, self.run, sources, used, against)
            recorder.add_grade(row)
        return judge

    def as_judge(self, task: AnswerTask) -> Judge:
        assert self.judge, "a run without its judge or host is refused before it starts"
        question = task.prepared.question.id
        return make_judge(self.judge, self.benchmark, question, self.run, self.judges_source)

    def _noting_replies(self) -> AbstractContextManager[Collection[str]]:
        return noting_replies() if self.judge else nullcontext(())

    def _stop_if_server_is_broken(self, chat: Attempt) -> None:
        """Stop the job after many replies in a row that look like a broken server's."""
        # A long run of broken replies is found soon enough by checking every tenth.
        if self.accepts_replies or (not self._odd_in_a_row and self.asking.done % 10):
            return
        symptom = chat.symptom()
        if symptom and symptom.needs_company and symptom != self._last_symptom:
            self._odd_in_a_row = 0
        self._odd_in_a_row = self._odd_in_a_row + 1 if symptom else 0
        self._last_symptom = symptom
        if symptom and self._odd_in_a_row == ODD_REPLIES_BEFORE_STOPPING:
            self.is_stopped = True
            count = ODD_REPLIES_BEFORE_STOPPING
            log.warning("%s: stopped after %d in a row: %s.", self, count, symptom.cause)

    @contextmanager
    def _recording_failures(self, stage: StageCounts, task: AnswerTask) -> Iterator[None]:
        """Count a task's success or failure in `stage`, and store an exception as a failure."""

        def fail(status: Failure, message: str, summary: str | None = None) -> None:
            stage.failed += 1
            self.model.recorder.add_failure(self.run, task.slot, status, message)
            self.problems[status, summary or message] += 1

        try:
            yield
            stage.succeeded += 1
        except (ModelStopped, NotSent):
            return
        except OverMaxCost:
            stage.is_over_max_cost = True
            return
        except ReplyMissing as error:
            self.problems["pending", str(error)] += 1
        except Unsupported as error:
            stage.unsupported += 1
            self.model.recorder.add_failure(self.run, task.slot, "unsupported", str(error))
            self.problems["unsupported", str(error)] += 1
        except RequestFailed as error:
            self.replies.failed += 1
            fail("model_error", str(error))
            self.model.note_failure(str(error), is_first_run=task.slot not in self.failed_before)
        except ModelUnusable as error:
            self.replies.failed += 1
            fail("model_error", str(error), "the model had to be stopped")
        except JudgeError as error:
            fail("judge_error", str(error))
        except HarnessError as error:
            fail("harness_error", str(error))
        except STORE_ERRORS:
            raise
        except Exception as error:
            # A bug that one question sets off must not cost the others.
            log.debug("%s, question %s", self, task.prepared.question.id, exc_info=True)
            fail("harness_error", f"{type(error).__name__}: {error}")
        stage.done += 1

    def _warn_of_frequent_faults(self) -> None:
        answered = self.asking.succeeded
        if answered < REPLIES_BEFORE_WARNING and self.asking.done < len(self.unanswered):
            return
        for reason, warning in _WARNINGS.items():
            count = self._finish_reasons[reason]
            if count > WARNING_SHARE * answered and reason not in self._warned_of:
                self._warned_of.add(reason)
                log.warning("%s: %d of the first %d %s", self, count, answered, warning)


def models_of(jobs: Sequence[Job]) -> list[Model]:
    """The jobs' candidates and judges, each once."""
    judges = [job.judge for job in jobs if job.judge]
    return list(dict.fromkeys([*(job.model for job in jobs), *judges]))
