"""All that a table needs of one result's answers. It depends on no setting, so it can be kept."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from evalsite.board.results.health import ReplyHealth
from evalsite.board.types import Frozen, Usage
from evalsite.store.results.records import Outcome, known_total


class AnswerSlot(NamedTuple):
    """One question and repeat."""

    position: int  # of the question, in the sheet's list
    repeat: int
    status: str
    outcome: Outcome | None
    error: str | None


class Ending(NamedTuple):
    status: str
    score: float | None  # None if it is ungraded
    label: str | None
    measures: tuple[tuple[str, float], ...]


class ResultGrades(Frozen):
    endings: list[Ending]  # each distinct one
    numbers: list[int]  # positions among them: a question's repeats, then the next one's
    statuses: dict[str, int]  # the number of answers that have each
    graded: int
    usage: Usage  # without the cost
    first_reply: str | None
    last_reply: str | None
    last_grade: str | None
    health: ReplyHealth


def tally_of(cells: Sequence[AnswerSlot], health: ReplyHealth) -> ResultGrades:
    known: dict[tuple[object, ...], int] = {}
    numbers = [known.setdefault(_ending(cell), len(known)) for cell in cells]
    outcomes = [cell.outcome for cell in cells if cell.outcome]
    graded = [outcome.graded_at for outcome in outcomes if outcome.graded_at]
    dates = [outcome.replied_at for outcome in outcomes]
    return ResultGrades(
        endings=list(map(Ending._make, known)),
        numbers=numbers,
        statuses=Counter(cell.status for cell in cells),
        graded=len(graded),
        usage=_usage(outcomes),
        first_reply=min(dates, default=None),
        last_reply=max(dates, default=None),
        last_grade=max(graded, default=None),
        health=health,
    )


def _ending(cell: AnswerSlot) -> tuple[object, ...]:
    if (outcome := cell.outcome) is None:
        return cell.status, None, None, ()
    measures = tuple(outcome.measures.items()) if outcome.measures else ()
    return cell.status, outcome.score, outcome.label, measures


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
