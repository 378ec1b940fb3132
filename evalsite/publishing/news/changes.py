"""Comparing a draft with the last release: what comes, goes, moves and loses its rank."""

from evalsite.board.releases.changes import changes
from evalsite.board.releases.releases import Release
from evalsite.board.types import BenchmarkTable, Board
from evalsite.board.visibility.rules import STRICTEST_FIRST
from evalsite.publishing.news.types import LostRank, News, ScoreMove


def changes_since(last: Release | None, draft: Release) -> News:
    board = draft.board
    models = _with_figures_only(draft)
    figures = [table.name for table in board.reported]
    scales = {table.name: table.scale for table in board.benchmarks}
    if last is None:
        return News(
            draft=draft.name,
            models_came=[*board.models, *models],
            benchmarks_came=[*scales, *figures],
        )
    found = changes(last, draft)
    had_models, had_figures = _with_figures_only(last), [t.name for t in last.board.reported]
    staying = [
        move
        for move in found.moves
        if move.model in board.models
        and move.model not in found.models_came
        and (
            (move.name in scales and move.name not in found.benchmarks_came)
            if move.level == "benchmark"
            else move.level == "overall" and len(scales) > 1
        )
    ]
    results = [move for move in staying if move.level == "benchmark"]
    moves = [
        ScoreMove(
            model=move.model,
            benchmark=move.name,
            old=move.old,
            new=move.new,
            causes=list(move.causes),
            scale=scales[move.name],
        )
        for move in results
        if move.change and move.old is not None and move.new is not None
    ]
    before = {table.name: table for table in last.board.benchmarks}
    pairs = [(before[table.name], table) for table in board.benchmarks if table.name in before]
    return News(
        draft=draft.name,
        since=last.name,
        texts_came=[new.name for old, new in pairs if _openness(new) > _openness(old)],
        texts_went=[new.name for old, new in pairs if _openness(new) < _openness(old)],
        judges_named=sorted(
            {
                str(new.judge)
                for old, new in pairs
                if old.judge and not old.judge_setup and new.judge_setup
            }
        ),
        models_came=[*found.models_came, *(m for m in models if m not in had_models)],
        models_went=[
            *found.models_went,
            *(m for m in had_models if m not in {*models, *board.models}),
        ],
        models_renamed=found.models_renamed,
        benchmarks_came=[*found.benchmarks_came, *(n for n in figures if n not in had_figures)],
        benchmarks_went=[*found.benchmarks_went, *(n for n in had_figures if n not in figures)],
        results_came=sum(move.old is None for move in results),
        moves=sorted(moves, key=lambda move: -abs(move.share)),
        reweighted=_reweighted(last.board, board),
        ranks_lost=[
            LostRank(
                model=move.model,
                benchmark=move.name if move.level == "benchmark" else None,
                reason=move.new_unranked_reason or "no result",
            )
            for move in staying
            if move.old is not None
            and not move.old_unranked_reason
            and (move.new is None or move.new_unranked_reason)
        ],
    )


def _reweighted(old: Board, new: Board) -> list[str]:
    before, after = ({t.name: t.weights for t in (b.overall, *b.dimensions)} for b in (old, new))
    return [name for name in after | before if before.get(name) != after.get(name)]


def _openness(table: BenchmarkTable) -> int:
    return -1 if table.closed else STRICTEST_FIRST.index(table.transcripts)


def _with_figures_only(release: Release) -> list[str]:
    """The models that a release has only from logs without replies. Papers' models do not count."""
    logged = (r.model for table in release.board.reported for r in table.results if r.setup)
    return [model for model in dict.fromkeys(logged) if model not in release.board.models]
