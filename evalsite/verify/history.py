"""Checking what a release says of earlier releases against their recomputed scores."""

from collections.abc import Callable, Mapping, Sequence

from evalsite.board.models.names import counterparts, former_ids, titles
from evalsite.board.releases.history import CHANGES_FILE, Changes, Milestone, Move
from evalsite.board.types import Board
from evalsite.site.build.page_inputs import PAGE_INPUTS
from evalsite.verify.report import Report, is_same

# A release's recomputed board by its name, or None after saying why it cannot be had.
Boards = Callable[[str], Board | None]
_Key = tuple[str, str, str]  # level, table, model


def check_changes(
    changes: Changes, shown: Changes | None, new: Board, boards: Boards, report: Report
) -> None:
    """Check a release's changes.json against both boards, and against what its pages `shown`."""
    if shown:
        # The pages leave out a model that went, once it is private.
        gone = set(changes.models_went) - set(shown.models_went)
        _compare_fields(f"{PAGE_INPUTS}, changes", shown, dict(changes.without(gone)), report)
    listed, old = {_key(move): move for move in changes.moves}, boards(changes.old)
    sides = {"new": _scores(new, {})}
    if old:
        later = {was: now for now, was in counterparts(former_ids(new), former_ids(old)).items()}
        sides["old"] = _scores(old, later)
        before, after = ({t.name: t.title for t in each.benchmarks} for each in (old, new))
        expected = {
            "new": report.release,
            "models_came": [model for model in new.models if model not in later.values()],
            "models_went": [m for m in old.models if m not in later and m in changes.models_went],
            "models_renamed": {now: was for was, now in later.items() if now != was},
            "benchmarks_came": {name: after[name] for name in after if name not in before},
            "benchmarks_went": {name: before[name] for name in before if name not in after},
        }
        _compare_fields(CHANGES_FILE, changes, expected, report)
    for move in changes.moves:
        for side, scores in sides.items():
            report.checked["score in the history"] += 1
            if not is_same(getattr(move, side), scores.get(_key(move))):
                place = f"{CHANGES_FILE}, {move.name}, {move.model}, {side}"
                report.differs(place, getattr(move, side), scores.get(_key(move)))
    if not old:
        return
    # A model that left may have become private, and is then not named.
    for key in sorted((sides["old"].keys() | sides["new"].keys()) - listed.keys()):
        was, now = sides["old"].get(key), sides["new"].get(key)
        if key[2] in new.models and not is_same(was, now):
            report.fault(f"{CHANGES_FILE}, {key[1]}, {key[2]}", f"lacks the move {was} to {now}")


def check_history(history: Sequence[Milestone], boards: Boards, report: Report) -> None:
    for milestone in history:
        if not (board := boards(milestone.release)):
            continue
        named = {id: title for id, title in titles(board).items() if id in milestone.models}
        place = f"{PAGE_INPUTS}, history, {milestone.release}"
        _compare_fields(place, milestone, {"date": board.date, "titles": named}, report)
        scores = {(t.data_path, s.model): s.score for t in board.tables() for s in t.standings}
        for path, by_model in milestone.scores.items():
            for model, score in by_model.items():
                report.checked["score in the history"] += 1
                if not is_same(score, scores.get((path, model))):
                    report.differs(f"{place}, {path}, {model}", score, scores.get((path, model)))


def _compare_fields(
    place: str, found: Changes | Milestone, expected: Mapping[str, object], report: Report
) -> None:
    for name, value in expected.items():
        if getattr(found, name) != value:
            report.differs(f"{place}, {name}", getattr(found, name), value)


def _key(move: Move) -> _Key:
    return move.level, move.name, move.model


def _scores(board: Board, ids: Mapping[str, str]) -> dict[_Key, float | None]:
    """A board's scores by level, table and model. `ids` has the new id of each renamed model."""
    return {
        (table.level, table.name, ids.get(each.model, each.model)): each.score
        for table in board.tables()
        for each in table.standings
    }
