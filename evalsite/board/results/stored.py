"""Reading one model's result on one benchmark from the database, through the cache of grades."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from statistics import median
from typing import NamedTuple, Self

from pydantic import ConfigDict, Field, ValidationError

from evalsite.board.compute.gradebook import Mark
from evalsite.board.results.ballots import Ballots, ballots_of
from evalsite.board.results.health import ReplyHealth, examine
from evalsite.board.results.imported import has_written_replies
from evalsite.board.results.unsupported import reason_in
from evalsite.board.types import Frozen, Usage, replaced
from evalsite.config.board import Config
from evalsite.config.schema import Price
from evalsite.grading.replies.thinking_budget import may_get_budget
from evalsite.store.database import Database
from evalsite.store.file.errors import STORE_ERRORS
from evalsite.store.results import grade_cache, queries, replies
from evalsite.store.results.records import ListedQuestion, Outcome, Run, known_total

FEW_FAILURES, FEW_FAILURES_SHARE = 3, 0.1


class AnswerSlot(NamedTuple):
    """One question and repeat of a result, with its stored answer or the reason it has no grade."""

    position: int  # of the question, in its protocol's list
    repeat: int
    status: str
    outcome: Outcome | None
    error: str | None


class ResultGrades(Frozen):
    """One result's grades, tokens and dates. It is cached, so no setting may affect it."""

    model_config = ConfigDict(populate_by_name=True)  # the aliases are the cache's keys

    marks: list[Mark] = Field(alias="endings")  # each distinct mark once
    indexes: list[int] = Field(alias="numbers")  # into `marks`, by question and then by repeat
    statuses: dict[str, int]  # how many answers have each status
    graded: int
    usage: Usage  # without the cost
    first_reply: str | None
    last_reply: str | None
    last_grade: str | None
    health: ReplyHealth
    ballots: Ballots | None
    unsupported_reason: str | None = None

    @classmethod
    def of(cls, run: Run, slots: Sequence[AnswerSlot], health: ReplyHealth) -> Self:
        known: dict[Mark, int] = {}
        indexes = [known.setdefault(_mark(slot), len(known)) for slot in slots]
        outcomes = [slot.outcome for slot in slots if slot.outcome]
        graded = [outcome.graded_at for outcome in outcomes if outcome.graded_at]
        dates = [outcome.replied_at for outcome in outcomes]
        reasons = (reason_in(slot.error) for slot in slots if slot.status == "unsupported")
        return cls(
            marks=list(known),
            indexes=indexes,
            statuses=Counter(slot.status for slot in slots),
            graded=len(graded),
            usage=_usage(outcomes),
            first_reply=min(dates, default=None),
            last_reply=max(dates, default=None),
            last_grade=max(graded, default=None),
            health=health,
            ballots=ballots_of(run, [slot.outcome for slot in slots]),
            unsupported_reason=next(filter(None, reasons), None),
        )


@dataclass(frozen=True)
class StoredResult:
    """One model's result on one benchmark as the database holds it, before it is scored."""

    run: Run  # the result's newest run
    questions: Sequence[ListedQuestion]
    grades: ResultGrades
    counted_wrong: int  # failed requests that the maintainers chose to count against it
    # By question and then by repeat. Each call reads them again, to keep memory small.
    slots: Callable[[], list[AnswerSlot]]

    def listed_slots(self) -> list[AnswerSlot]:
        """A slot for each question and repeat. A question that cannot be graded gets just one."""
        return [c for c in self.slots() if not (c.repeat and c.status == "not_evaluable")]

    def graded(self) -> list[tuple[int, Outcome]]:
        """Each graded answer, with the position of its question."""
        return [(s.position, s.outcome) for s in self.slots() if s.outcome and s.outcome.grade]

    @property
    def counted(self) -> int:
        """The number of answers that the result has when it is complete."""
        return len(self.grades.indexes) - self.grades.statuses.get("not_evaluable", 0)

    @property
    def lacked_budget(self) -> bool:
        """Whether replies were truncated while reasoning, at a token limit that no user set."""
        settings = self.run.row.description["settings"]
        is_cut = bool(self.grades.health.cut_while_thinking)
        return is_cut and may_get_budget(self.run.identity, settings)

    @property
    def complete(self) -> bool:
        return bool(self.grades.graded) and self.grades.graded + self.counted_wrong == self.counted

    @property
    def is_finished(self) -> bool:
        """Whether it lacks no answer but those to questions that the model does not take."""
        unsupported = self.grades.statuses.get("unsupported", 0)
        return 0 < self.grades.graded + self.counted_wrong + unsupported == self.counted

    def usage(self, price: Price | None) -> Usage:
        """The result's token usage, with the cost of answering each question once at this price."""
        usage = self.grades.usage
        read, written = usage.prompt_tokens, usage.completion_tokens
        # An incomplete result gets no cost, since it would look cheaper than it is.
        if not price or read is None or written is None or not self.complete:
            return usage
        cost = round(price.of(read, written) / self.run.row.repeats, 11)
        return partial(Usage, **dict(usage))(cost=cost)


class ResultReader:
    """Reads `StoredResult`s, and keeps each protocol's list of questions in memory."""

    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._config = config
        self.questions = cache(partial(queries.protocol_questions, database))

    def read(self, run: Run) -> StoredResult:
        questions = self.questions(run.row.protocol)
        grades = cached_grades(self._database, run) or _read_grades(self._database, run, questions)
        slots = partial(_slots, self._database, run, questions)
        if grades.health.suspects and self._config.accepts_replies(run.model, run.benchmark):
            grades = ResultGrades.of(run, slots(), replaced(grades.health, suspects={}))
        failed = grades.statuses.get("model_error", 0)
        # With more, or without one grade, it was the provider that failed, not a few requests.
        counts_wrong = (
            self._config.counts_failures_wrong(run.model, run.benchmark)
            and failed <= max(FEW_FAILURES, FEW_FAILURES_SHARE * len(grades.indexes))
            and grades.graded
        )

        def checked() -> list[AnswerSlot]:
            return _ungrade_suspects(slots(), grades.health.suspects)

        return StoredResult(run, questions, grades, failed if counts_wrong else 0, checked)

    def current(self, runs: Sequence[Run], protocol: str, model_digest: str | None) -> StoredResult:
        """The result to show from one model's runs: the newest complete one, else the newest.

        Runs under `protocol` come first, and among them those with the settings in evalsite.toml
        (`model_digest`) before those that flags overrode.
        """
        results = distinct_results(runs)
        under_protocol = [run for run in results if run.row.protocol == protocol]
        # With none under the protocol, prefer a full run to a trial run.
        candidates = under_protocol or [run for run in results if run.limit is None] or results
        candidates.sort(key=lambda run: run.row.model_digest == model_digest)
        newest = self.read(candidates[-1])
        # A file of replies is read anew, so what it no longer holds must not count.
        if newest.complete or newest.run.row.origin == "submitted":
            return newest
        older = map(self.read, reversed(candidates[:-1]))
        return next((stored for stored in older if stored.complete), newest)


def cache_grades(database: Database) -> None:
    """Cache each result's grades after a write, so that readers need not load every answer."""
    # The cache only saves time, so a full disk must not fail work that is already done.
    with suppress(*STORE_ERRORS):
        for run in distinct_results(queries.runs(database)):
            with database.writing():
                if grade_cache.find(database, run) is None:
                    questions = queries.protocol_questions(database, run.row.protocol)
                    grades = _read_grades(database, run, questions)
                    replies.add_suspects(database, run.row.protocol, grades.health.suspects)
                    grade_cache.keep(database, run, grades.model_dump_json(by_alias=True))


def cached_grades(database: Database, run: Run) -> ResultGrades | None:
    kept = grade_cache.find(database, run)
    try:
        return ResultGrades.model_validate_json(kept) if kept else None
    except ValidationError:
        return None


def _read_grades(database: Database, run: Run, questions: Sequence[ListedQuestion]) -> ResultGrades:
    slots, health = _slots(database, run, questions), ReplyHealth()
    outcomes = (slot.outcome for slot in slots if slot.outcome)
    if not run.is_imported:
        health = examine(database, run, outcomes)
    elif has_written_replies(run):
        # Token limits and served names were the other tool's concern, but errors are no scores.
        health = ReplyHealth(suspects=examine(database, run, outcomes).suspects)
    return ResultGrades.of(run, _ungrade_suspects(slots, health.suspects), health)


def _ungrade_suspects(slots: list[AnswerSlot], suspects: Mapping[str, str]) -> list[AnswerSlot]:
    """Remove the grades of answers that look like a broken server's, so they count as failures."""

    def checked(slot: AnswerSlot) -> AnswerSlot:
        if slot.outcome and (cause := suspects.get(slot.outcome.answer)):
            ungraded = slot.outcome.without_grade()
            return slot._replace(status="model_error", outcome=ungraded, error=cause)
        return slot

    return list(map(checked, slots)) if suspects else slots


def _slots(database: Database, run: Run, questions: Sequence[ListedQuestion]) -> list[AnswerSlot]:
    outcomes = queries.outcomes(
        database, run.row.model, run.benchmark, run.grader, with_extracted=run.row.repeats > 1
    )
    failures = queries.failures(database, run.row.model, run.row.protocol)

    def slot(position: int, question: ListedQuestion, repeat: int) -> AnswerSlot:
        if question.not_evaluable:
            return AnswerSlot(position, repeat, "not_evaluable", None, question.not_evaluable)
        outcome = outcomes.get((question.hash, repeat))
        if outcome and outcome.status:
            return AnswerSlot(position, repeat, outcome.status, outcome, None)
        status, error = failures.get((question.hash, repeat), ("pending", None))
        # An answer shows that the request has since been mended, and now awaits its grade.
        if outcome and status in ("model_error", "unsupported"):
            status, error = "pending", None
        return AnswerSlot(position, repeat, status, outcome, error)

    repeats = range(run.row.repeats)
    return [slot(*listed, repeat) for listed in enumerate(questions) for repeat in repeats]


def distinct_results(runs: Iterable[Run]) -> list[Run]:
    """The newest run for each model identity, protocol and number of repeats, oldest first."""
    newest = {run.result_key: run for run in runs}
    return sorted(newest.values(), key=lambda run: run.row.started_at)


def _mark(slot: AnswerSlot) -> Mark:
    if (outcome := slot.outcome) is None:
        return Mark(slot.status)
    measures = tuple(outcome.measures.items()) if outcome.measures else ()
    return Mark(slot.status, outcome.score, outcome.label, measures)


def _usage(outcomes: Sequence[Outcome]) -> Usage:
    timed = [(o.seconds, o.completion_tokens) for o in outcomes if o.seconds]
    rates = [tokens / seconds for seconds, tokens in timed if tokens]
    return Usage(
        answers=len(outcomes),
        prompt_tokens=known_total(outcome.prompt_tokens for outcome in outcomes),
        completion_tokens=known_total(outcome.completion_tokens for outcome in outcomes),
        median_seconds=round(median(seconds for seconds, _ in timed), 4) if timed else None,
        tokens_per_second=round(median(rates), 2) if rates else None,
    )
