"""Comparing two releases: which scores changed, and why."""

import json
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple, get_args

import numpy as np

from evalsite.board.compute.gradebook import Gradebook
from evalsite.board.compute.question_scores import QuestionFrame, on_scale
from evalsite.board.models.names import counterparts, former_ids, titles
from evalsite.board.releases.history import (
    Cause,
    Changes,
    Move,
    SharedQuestions,
    Snapshot,
    Withdrawal,
)
from evalsite.board.releases.releases import Release
from evalsite.board.types import AnyTable, BenchmarkTable, Board, Result, Standing
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from evalsite.stats.paired import Pairs

_NOISE = 1e-9
_CAUSES: tuple[Cause, ...] = get_args(Cause)


def changes(old: Release, new: Release, unnamed: Container[str] = ()) -> Changes:
    """Everything that changed from one release to another, except for the models in `unnamed`."""
    before, after = ({t.name: t.title for t in each.board.benchmarks} for each in (old, new))
    earlier = counterparts(former_ids(new.board), former_ids(old.board))
    went = [model for model in old.board.models if model not in earlier.values()]
    moves = _Comparison(old, new, earlier).moves()
    return Changes(
        old=old.name,
        new=new.name,
        models_came=[model for model in new.board.models if model not in earlier],
        models_went=[model for model in went if model not in unnamed],
        models_renamed={now: was for now, was in earlier.items() if now != was},
        benchmarks_came={name: title for name, title in after.items() if name not in before},
        benchmarks_went={name: title for name, title in before.items() if name not in after},
        moves=[move for move in moves if move.model not in unnamed],
    )


def snapshot_of(release: Release, unnamed: Container[str], notices: Sequence[Notice]) -> Snapshot:
    """A release's entry in the history of scores, without the models in `unnamed`."""
    board = release.board
    withdrawals = [n for n in notices if n.withdrawn and n.release in (None, release.name)]
    whole = Snapshot(
        release=release.name,
        date=board.date,
        scores={
            table.data_path: {
                s.model: s.score for s in table.standings if s.rank_best and s.score is not None
            }
            for table in board.tables()
        },
        protocols={table.data_path: _comparability_key(board, table) for table in board.tables()},
        withdrawn={
            table.data_path: found
            for table in board.tables()
            if withdrawals and (found := _withdrawn(board, table, withdrawals))
        },
        titles=titles(board),
        formerly={id: former for id, former in former_ids(board).items() if former},
    )
    return whole.with_ids({id: id for id in board.models if id not in unnamed})


def _withdrawn(board: Board, table: AnyTable, notices: list[Notice]) -> dict[str, Withdrawal]:
    scored = [standing.model for standing in table.standings if standing.score is not None]
    if isinstance(table, BenchmarkTable) and not table.is_composite:
        named = {n.model for n in notices if n.covers(table.name, table.part_of)}
        return {model: "whole" for model in scored if named & {None, model}}
    parts = [_withdrawn(board, part, notices) for part in board.parts(table)]
    return {
        model: "whole" if extents == {"whole"} else "part"
        for model in scored
        if any(extents := {part.get(model) for part in parts})
    }


def _comparability_key(board: Board, table: AnyTable) -> str:
    if isinstance(table, BenchmarkTable):
        return table.protocol
    parts = [[table.weights[p.name], _comparability_key(board, p)] for p in board.parts(table)]
    return digest(parts)[:8]


class _Explanation(NamedTuple):
    causes: list[Cause]
    shared: SharedQuestions | None = None
    rescaled: bool = False


class _Comparison:
    """Explains the score changes between two releases. `earlier` maps new model ids to old."""

    def __init__(self, old: Release, new: Release, earlier: Mapping[str, str]) -> None:
        self._releases = old, new
        self._earlier = earlier
        self._tables = [{t.data_path: t for t in each.board.tables()} for each in (old, new)]
        later = {was: now for now, was in earlier.items()}
        self._standings: list[dict[str, dict[str, Standing]]] = [
            {
                path: {ids.get(s.model, s.model): s for s in t.standings}
                for path, t in tables.items()
            }
            for tables, ids in zip(self._tables, (later, {}), strict=True)
        ]
        self._gradebooks = cache(lambda name: (old.gradebook(name), new.gradebook(name)))
        self._explain = cache(self._explanation)

    def moves(self) -> Iterator[Move]:
        before, after = self._tables
        for path, table in (after | before).items():
            old, new = (standings.get(path, {}) for standings in self._standings)
            for model in new | old:
                if move := self._move(table, model, old.get(model), new.get(model)):
                    yield move

    def _move(
        self, table: AnyTable, model: str, old: Standing | None, new: Standing | None
    ) -> Move | None:
        move = Move(
            model=model,
            level=table.level,
            name=table.name,
            old=old.score if old else None,
            new=new.score if new else None,
            old_unranked_reason=old.unranked_reason if old else None,
            new_unranked_reason=new.unranked_reason if new else None,
        )
        if move.old is None or move.new is None:
            return move if move.old != move.new else None
        causes, shared, rescaled = self._explain(table.data_path, model)
        if abs(move.new - move.old) > _NOISE or _has_moved(shared):
            return partial(Move, **dict(move))(causes=causes, shared=shared, rescaled=rescaled)
        return move if bool(move.old_unranked_reason) != bool(move.new_unranked_reason) else None

    def _explanation(self, path: str, model: str) -> _Explanation:
        """The causes of a change in a score that both releases have."""
        old, new = (tables[path] for tables in self._tables)
        before, after = (
            {part.data_path: table.weights[part.name] for part in release.board.parts(table)}
            for release, table in zip(self._releases, (old, new), strict=True)
        )
        if not (before or after):
            first, second = (standings[path][model] for standings in self._standings)
            assert isinstance(first, Result) and isinstance(second, Result)
            return self._of_results(first, second)
        causes: set[Cause] = set()
        if before != after:
            causes.add("questions" if isinstance(new, BenchmarkTable) else "weights")
        for part in before.keys() & after.keys():
            was, now = (standings[part][model].score or 0 for standings in self._standings)
            if abs(now - was) > _NOISE:
                causes.update(self._explain(part, model).causes)
        return _Explanation(sorted(causes, key=_CAUSES.index))

    def _of_results(self, old: Result, new: Result) -> _Explanation:
        causes = {c for c in _CAUSES if old.fingerprints.get(c) != new.fingerprints.get(c)}
        if any(
            a.counted_wrong and b.counts.model_error > b.counted_wrong
            for a, b in ((old, new), (new, old))
        ):
            causes.add("settings")
        if old.protocol != new.protocol and causes <= {"rerun", "weights"}:
            causes.add("prompt")  # it changed without its template saying so
        rescaled = old.scale != new.scale
        has_shared = "questions" in causes and not rescaled
        shared = self._shared(new.benchmark, new.model) if has_shared else None
        # No setting explains a change on the same questions: answers were added or replaced.
        if not causes or (causes == {"questions"} and _has_moved(shared)):
            causes.add("rerun")
        return _Explanation(sorted(causes, key=_CAUSES.index), shared, rescaled)

    def _shared(self, benchmark: str, model: str) -> SharedQuestions | None:
        gradebooks = self._gradebooks(benchmark)
        old, new = map(_by_content, self._releases, gradebooks, (self._earlier[model], model))
        common = [key for key in new if key in old]
        if not common:
            return None
        questions = gradebooks[1].protocols[gradebooks[1].results[model].protocol]
        design = QuestionFrame(questions, [new[key][0] for key in common]).design
        pairs = Pairs(design, np.array([[each[key][1] for key in common] for each in (new, old)]))
        scale = questions.scoring.scale
        return SharedQuestions(
            questions=len(common),
            old=on_scale(float(pairs.scores[1]), scale),
            new=on_scale(float(pairs.scores[0]), scale),
            low=round(float(pairs.low[0, 1]) * scale.points, 11),
            high=round(float(pairs.high[0, 1]) * scale.points, 11),
        )


def _has_moved(shared: SharedQuestions | None) -> bool:
    return shared is not None and abs(shared.new - shared.old) > _NOISE


def _by_content(release: Release, gradebook: Gradebook, model: str) -> dict[str, tuple[int, float]]:
    """By question content hash: the question's position, and the model's mean score (0 to 1)."""
    own = (each for each in release.results if each.benchmark == gradebook.benchmark)
    blob = next(each.questions for each in own if each.model == model)
    graded = gradebook.results[model]
    scale = gradebook.protocols[graded.protocol].scoring.scale
    found = {}
    for at, key in enumerate(json.loads(release.blob(blob)) if blob else []):
        numbers = graded.marks[at * graded.repeats : (at + 1) * graded.repeats]
        scores = [score for n in numbers if (score := gradebook.marks[n].score) is not None]
        if scores:
            found[key] = at, (sum(scores) / len(scores) - scale.low) / (scale.high - scale.low)
    return found
