"""The data of the changes page: which scores moved, and the score histories to chart."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import get_args

from evalsite.board.models.names import counterparts, distinct_names
from evalsite.board.releases.history import Cause, Changes, Move, Snapshot
from evalsite.site.pages.outline import DisplayedRanking, Outline


@dataclass(frozen=True)
class History:
    """One table's scores across releases, from the first release that ranked anyone in it."""

    ranking: DisplayedRanking
    snapshots: list[Snapshot]
    favourites: list[str]  # the models that keep their colour from chart to chart
    names: Mapping[str, str]  # display names, by model id

    @cached_property
    def scores(self) -> dict[str, list[float | None]]:
        """Each model's score in each release (None if it had none), today's best model first."""
        tables = [each.scores.get(self.ranking.data, {}) for each in self.snapshots]
        models = dict.fromkeys(
            model for table in tables[::-1] for model in sorted(table, key=lambda m: -table[m])
        )
        return {model: [table.get(model) for table in tables] for model in models}

    @cached_property
    def breaks(self) -> list[int]:
        """The indexes of the releases whose protocol differs from that of the release before."""
        protocols = [each.protocols.get(self.ranking.data) for each in self.snapshots]
        return [at for at, (old, new) in enumerate(pairwise(protocols), 1) if old != new]

    @property
    def withdrawn(self) -> dict[str, list[str]]:
        """By release, the charted models whose score is withdrawn, whole or in part."""
        path = self.ranking.data
        found = {
            each.release: [m for m in each.withdrawn.get(path, {}) if m in each.scores[path]]
            for each in self.snapshots
        }
        return {release: models for release, models in found.items() if models}


@dataclass(frozen=True)
class ChangesPage:
    """What changed between the previous release and this one, arranged for the changes page."""

    outline: Outline
    changes: Changes

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """The history of releases, oldest first, with each model under its most recent id."""
        history = self.outline.release.history
        return [each.with_ids(self._last_ids[each.release]) for each in history]

    def id_in(self, release: str, model: str) -> str:
        """The id that a model had in an earlier release."""
        renamed = self.changes.models_renamed if release == self.changes.old else {}
        ids = (id for id, last in self._last_ids[release].items() if last == model)
        return renamed.get(model) or next(ids, model)

    @cached_property
    def _last_ids(self) -> dict[str, dict[str, str]]:
        """Each model's most recent id, by release and then by its id in that release."""
        board = self.outline.release.board
        known = {id: set(model.formerly) for id, model in board.models.items()}
        found = {}
        for snapshot in reversed(self.outline.release.history):
            own = {id: snapshot.formerly.get(id, []) for id in snapshot.models}
            last = {id: id for id in own} | counterparts(own, known)
            for id, former in own.items():
                known.setdefault(last[id], set()).update([id, *former])
            found[snapshot.release] = last
        return found

    @cached_property
    def names(self) -> dict[str, str]:
        """Display names by model id. A model that has left keeps the title that it last had."""
        titles = {id: each.titles.get(id) for each in self.snapshots for id in each.models}
        titles |= {id: model.title for id, model in self.outline.release.board.models.items()}
        left = dict.fromkeys(self.changes.models_went)
        return distinct_names(left | titles) | self.outline.names

    @property
    def before(self) -> Snapshot | None:
        return next((each for each in self.snapshots if each.release == self.changes.old), None)

    @cached_property
    def tables(self) -> list[tuple[DisplayedRanking, list[Move]]]:
        """The tables in which a score or rank changed, with those changes, in the site's order."""
        rankings = [self.outline.overall]
        for section in self.outline.sections:
            # A dimension of one benchmark would only repeat it.
            if section.summary and (
                len(section.benchmarks) > 1
                or any("weights" in move.causes for move in self._moves(section.summary))
            ):
                rankings.append(section.summary)
            rankings += section.benchmarks
        return [(ranking, moves) for ranking in rankings if (moves := self._moves(ranking))]

    @cached_property
    def counts(self) -> Counter[str]:
        """How many scores had each kind of change, of the models that are in both releases."""
        return Counter(_kind(move) for _, moves in self.tables for move in moves)

    @property
    def causes(self) -> list[Cause]:
        named = {cause for _, moves in self.tables for move in moves for cause in move.causes}
        return [cause for cause in get_args(Cause) if cause in named]

    @cached_property
    def histories(self) -> list[History]:
        outline, history = self.outline, self.snapshots
        favourites = [standing.model for standing in outline.lead.ranked]
        # The overall score of a single dimension is that dimension's.
        overall = [outline.overall] if len(outline.dimensions) > 1 else []
        found = []
        for ranking in [*overall, *outline.headliners]:
            ranked_in = [at for at, each in enumerate(history) if each.scores.get(ranking.data)]
            if len(ranked_in) > 1:
                found.append(History(ranking, history[ranked_in[0] :], favourites, self.names))
        return found

    def _moves(self, ranking: DisplayedRanking) -> list[Move]:
        """A table's score changes, largest first, except for added or removed models and tables."""
        table, before = ranking.table, self.before
        if before and ranking.data not in before.protocols:
            return []
        named = {*self.changes.models_came, *self.changes.models_went}
        moves = [
            move
            for move in self.changes.moves
            if (move.level, move.name) == (table.level, table.name) and move.model not in named
        ]
        return sorted(moves, key=lambda move: (move.change is None, -abs(move.change or 0)))


def _kind(move: Move) -> str:
    if move.old is None or move.new is None:
        return "gained" if move.old is None else "lost"
    return "moved" if move.causes else "reranked"  # the same score became ranked or unranked
