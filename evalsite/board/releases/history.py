"""The types that record what changed between releases. A release freezes `Changes` as JSON."""

from collections.abc import Container, Mapping
from itertools import chain
from typing import Literal

from evalsite.board.types import Frozen, replaced

CHANGES_FILE = "data/changes.json"

# `weights` is for the levels above a benchmark: their parts came, went or weigh differently.
Cause = Literal["questions", "prompt", "grader", "judge", "settings", "rerun", "weights"]
# How much of a score rests on results that a notice withdraws.
Withdrawal = Literal["whole", "part"]


class SharedQuestions(Frozen):
    """A model's scores on the questions that two editions of a question set have in common."""

    questions: int
    old: float
    new: float
    low: float  # the 95% interval of new less old
    high: float

    @property
    def change(self) -> float:
        return round(self.new - self.old, 11)


class Move(Frozen):
    """A score that changed, appeared (no `old`), vanished (no `new`), or won or lost its rank."""

    model: str  # its id in the new release, if it is there
    level: Literal["benchmark", "dimension", "overall"]
    name: str
    old: float | None
    new: float | None
    old_unranked_reason: str | None = None
    new_unranked_reason: str | None = None
    rescaled: bool = False  # the two lie on different scales, so their difference means nothing
    causes: list[Cause] = []
    shared: SharedQuestions | None = None

    @property
    def change(self) -> float | None:
        if self.old is None or self.new is None or self.rescaled:
            return None
        return round(self.new - self.old, 11)


class Changes(Frozen):
    old: str  # the releases' names
    new: str
    models_came: list[str]
    models_went: list[str]
    models_renamed: dict[str, str] = {}  # the old id, by the new one
    benchmarks_came: dict[str, str]  # titles, by name
    benchmarks_went: dict[str, str]
    moves: list[Move]

    def without(self, models: Container[str]) -> "Changes":
        """A copy that omits each model that is in `models` and has also left the board."""
        gone = {model for model in self.models_went if model in models}
        went = [model for model in self.models_went if model not in gone]
        moves = [move for move in self.moves if move.model not in gone]
        return replaced(self, models_went=went, moves=moves)


class Snapshot(Frozen):
    """One release's entry in the history of scores, under that release's model ids."""

    release: str
    date: str
    scores: dict[str, dict[str, float]]  # of the ranked models, by the table's data path
    # By data path. Where it differs from the previous release's, the scores are not comparable.
    protocols: dict[str, str]
    withdrawn: dict[str, dict[str, Withdrawal]] = {}  # by data path, then by model
    titles: dict[str, str] = {}  # by model, of those that have one
    formerly: dict[str, list[str]] = {}  # by model, its earlier ids

    @property
    def models(self) -> list[str]:
        """The ids of all models in this entry of the score history."""
        named = chain(*self.scores.values(), *self.withdrawn.values(), self.titles, self.formerly)
        return list(dict.fromkeys(named))

    def with_ids(self, ids: Mapping[str, str]) -> "Snapshot":
        """A copy with each model id mapped through `ids`. Models not in `ids` are dropped."""

        def keyed(table: Mapping[str, object]) -> dict[str, object]:
            return {ids[model]: value for model, value in table.items() if model in ids}

        withdrawn = {path: keyed(table) for path, table in self.withdrawn.items()}
        return replaced(
            self,
            scores={path: keyed(table) for path, table in self.scores.items()},
            withdrawn={path: table for path, table in withdrawn.items() if table},
            titles=keyed(self.titles),
            formerly=keyed(self.formerly),
        )
