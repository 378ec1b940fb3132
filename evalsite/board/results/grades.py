"""One result's grades in compact form, which the database caches."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple, Self

from pydantic import ConfigDict, Field

from evalsite.board.compute.gradebook import Mark
from evalsite.board.results.health import ReplyHealth
from evalsite.board.types import Frozen, Usage
from evalsite.store.results.records import Outcome, known_total


class AnswerSlot(NamedTuple):
    """One question and repeat of a result, with its stored answer or the reason it has no grade."""

    position: int  # of the question, in its protocol's list
    repeat: int
    status: str
    outcome: Outcome | None
    error: str | None


class ResultGrades(Frozen):
    """All that a board needs of one result's answers: their marks, token usage and dates.

    Nothing in it depends on evalsite.toml, so it can be cached in the database.
    """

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

    @classmethod
    def of(cls, slots: Sequence[AnswerSlot], health: ReplyHealth) -> Self:
        known: dict[Mark, int] = {}
        indexes = [known.setdefault(_mark(slot), len(known)) for slot in slots]
        outcomes = [slot.outcome for slot in slots if slot.outcome]
        graded = [outcome.graded_at for outcome in outcomes if outcome.graded_at]
        dates = [outcome.replied_at for outcome in outcomes]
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
        )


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
