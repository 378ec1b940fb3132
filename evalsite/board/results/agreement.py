"""Measuring how well a benchmark's grades agree with second opinions from people or a judge."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from evalsite.board.results.stored import StoredResult
from evalsite.board.types import Agreement
from evalsite.config.board import Config
from evalsite.core.description import Scoring
from evalsite.stats.kappa import kappa
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Opinion, Run


def verdicts_of(scoring: Scoring) -> list[str]:
    """The verdicts that a grader can give: the benchmark's labels, or its scale's whole numbers."""
    ratings = range(int(scoring.scale.low), int(scoring.scale.high) + 1)
    return scoring.verdicts or list(map(str, ratings))


def as_verdict(label: str | None, score: float, scoring: Scoring) -> str:
    return str(label if scoring.verdicts else math.floor(score + 0.5))


class AgreementCounter:
    """Collects the second opinions on a table's answers, and compares them with its grades."""

    def __init__(self, database: Database, config: Config, leading: Run) -> None:
        self._leading = leading
        judge = leading.row.judge["model"] if leading.row.judge else ""
        # An opinion belongs to an answer, not to a grade, so it also serves to check a later judge.
        opinions = queries.opinions(database, leading.benchmark, leading.grader)
        # One name may have stood for several judges. The last counts, while it has an entry.
        latest = {opinion.name: opinion for opinion in opinions}
        self._waiting = [
            opinion
            for opinion in opinions
            if opinion.model == latest[opinion.name].model != judge
            and (config.current_id(opinion.name) in config.models or not opinion.model_configured)
        ]
        self._by_name: dict[str, list[Opinion]] = defaultdict(list)

    def consider(self, stored: StoredResult) -> None:
        if self._waiting and stored.run.row.protocol == self._leading.row.protocol:
            answers = {outcome.answer for _, outcome in stored.graded()}
            for opinion in self._waiting:
                if opinion.answer in answers:
                    self._by_name[opinion.name].append(opinion)

    def agreements(self) -> list[Agreement]:
        scoring = Scoring.model_validate(self._leading.row.description["scoring"])
        return [_agreement(opinions, scoring) for _, opinions in sorted(self._by_name.items())]


def _agreement(opinions: Sequence[Opinion], scoring: Scoring) -> Agreement:
    verdicts = verdicts_of(scoring)
    confusion = np.zeros((len(verdicts), len(verdicts)))
    for opinion in opinions:
        ours = as_verdict(opinion.label, opinion.score, scoring)
        confusion[verdicts.index(ours), verdicts.index(opinion.verdict)] += 1
    is_rating = not scoring.verdicts
    near = sum(float(np.trace(confusion, offset)) for offset in (-1, 0, 1))
    value, low, high = kappa(confusion, ordinal=is_rating) or (None, None, None)
    return Agreement(
        name=opinions[0].name,
        is_model=opinions[0].model is not None,
        answers=len(opinions),
        agreement=100 * float(np.trace(confusion)) / len(opinions),
        within_one=100 * near / len(opinions) if is_rating else None,
        kappa=value,
        kappa_low=low,
        kappa_high=high,
        verdicts=verdicts,
        confusion=confusion.astype(int).tolist(),
    )
