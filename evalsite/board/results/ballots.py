"""A result's repeated answers as votes, and whether a majority vote over them has a meaning."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from evalsite.board.types import Frozen
from evalsite.core.description import Scoring
from evalsite.grading.votes import are_free_text, numbered_votes, votes_of
from evalsite.store.results.records import Outcome, Run

Item = TypeVar("Item")


class Ballots(Frozen):
    """Which of a result's answers agree, by their text alone."""

    votes: list[int]  # as in `ModelMarks`, but in the protocol's order
    are_free_text: bool

    def counted(self, scoring: Scoring, are_right: Sequence[bool], repeats: int) -> list[int]:
        """The votes under a benchmark's rule for comparing answers. Empty if it allows no vote."""
        if scoring.vote == "by_key":
            pairs = zip(self.votes, are_right, strict=True)
            answers = ["right" if vote and is_right else vote or None for vote, is_right in pairs]
            return [vote for row in _by_question(answers, repeats) for vote in numbered_votes(row)]
        return [] if scoring.vote == "none" or self.are_free_text else self.votes


def ballots_of(run: Run, outcomes: Sequence[Outcome | None]) -> Ballots | None:
    """The votes of a result's answers, given by question and then by repeat.

    Returns None if any answer cannot be compared: a vote over the other questions would be no
    figure of the whole benchmark.
    """
    if run.row.repeats == 1:
        return None
    answered = [each for each in outcomes if each and each.status == "ok"]
    # Other tools have no status for a reply without an answer. It just has none, and is wrong.
    unread = [o for o in answered if o.extracted is None and (o.score or not run.is_imported)]
    texts = [each.extracted for each in answered if each.extracted]
    if unread or not texts or any(each.judged_by for each in answered):
        return None
    rows = _by_question(list(map(_answer, outcomes)), run.row.repeats)
    votes = [vote for row in rows for vote in votes_of(row)]
    return Ballots(votes=votes, are_free_text=are_free_text(texts))


def _answer(outcome: Outcome | None) -> tuple[str, float] | None:
    if outcome and outcome.status == "ok" and outcome.extracted:
        return outcome.extracted, outcome.score or 0
    return None


def _by_question(items: Sequence[Item], repeats: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + repeats] for start in range(0, len(items), repeats))
