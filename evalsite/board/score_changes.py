"""Finding the scores that an undo or a merge changes, by computing the board before and after."""

from typing import NamedTuple

from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.store.database import Database


class ShownScore(NamedTuple):
    value: float | None
    decimals: int
    is_complete: bool
    is_ranked: bool


class ScoreChange(NamedTuple):
    model: str
    benchmark: str  # or the name of a reported table
    before: ShownScore | None  # None if there was no result
    after: ShownScore | None


Scores = dict[tuple[str, str], ShownScore]  # by benchmark and model


def scores_now(database: Database, config: Config) -> Scores:
    """Every score on the board, as `evalsite scores` shows it."""
    board = Standings(database, config).compute_board().board
    measured = ((table.name, result) for table in board.benchmarks for result in table.results)
    reported = ((table.name, result) for table in board.reported for result in table.results)
    return {
        (name, r.model): ShownScore(
            r.score, r.scale.decimals, r.complete, r.rank_best is not None or r.origin == "reported"
        )
        for name, r in (*measured, *reported)
    }


def moved(before: Scores, after: Scores) -> list[ScoreChange]:
    return [
        ScoreChange(key[1], key[0], before.get(key), after.get(key))
        for key in sorted({*before, *after})
        if before.get(key) != after.get(key)
    ]
