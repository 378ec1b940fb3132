"""Collecting the news of the next release: what it changes, and what it leaves out."""

from collections.abc import Container, Iterator, Sequence

from evalsite.board.releases.changes import changes
from evalsite.board.releases.releases import Release
from evalsite.board.standings import Standings
from evalsite.board.types import BenchmarkTable, Board
from evalsite.board.visibility.rules import STRICTEST_FIRST
from evalsite.config.board import Config
from evalsite.publishing.news.edited import edited_files
from evalsite.publishing.news.entries import entries_to_add
from evalsite.publishing.news.still_published import still_published
from evalsite.publishing.news.types import LeftOut, LostRank, News, ScoreMove
from evalsite.store.database import Database
from evalsite.store.transfer.public import is_public


def gather(
    database: Database,
    config: Config,
    frozen: Sequence[Release],
    draft: Release | None,
    at_target: Container[str] | None = None,
) -> News:
    """Work out what the newest release or draft changes for readers, and what it leaves out.

    `frozen` are oldest first. `at_target` names the releases already published, if known.
    """
    standings = Standings(database, config, public=True)
    retracted = standings.visibility.retracted
    unretracted = standings.visibility.not_retracted(reversed(frozen))
    newest = draft or standings.visibility.newest(frozen)
    last = next((each for each in unretracted if at_target is None or each.name in at_target), None)
    news = changes_since(last, newest) if newest and newest is not last else News()
    if not last and (before := next((each for each in unretracted if each is not newest), None)):
        # All is new to readers, and they will see these too, between the releases that they get.
        between = changes_since(before, newest or before)
        news = news.model_copy(update={"moves": between.moves, "ranks_lost": between.ranks_lost})
    return news.model_copy(
        update={
            "left_out": [] if is_public(database) else list(left_out(standings, newest)),
            "edited": edited_files(database, standings),
            "retracted": [each.name for each in frozen if each.name in retracted],
            "held": still_published(standings, frozen),
            "entries": entries_to_add(standings.visibility),
        }
    )


def left_out(standings: Standings, newest: Release | None) -> Iterator[LeftOut]:
    """Yield the public models, benchmarks and results that the site lacks, with the reason."""
    # `standings` are the public ones, so nothing private is named.
    visibility, config = standings.visibility, standings.config
    shown = {(result.model, result.benchmark) for result in newest.results} if newest else set()
    for listing in standings.listings:
        models = dict.fromkeys(run.model for run in listing.runs)
        for model in (model for model in models if (model, listing.name) not in shown):
            if not any(each.grades.graded for each in standings.current_results(listing, [model])):
                yield LeftOut(model=model, benchmark=listing.name, reason="no graded answer")
    yield from (LeftOut(model=id, reason="unlisted") for id in visibility.unlisted_models)
    yield from (LeftOut(benchmark=n, reason="unlisted") for n in visibility.unlisted_benchmarks)

    with_results = {run.model for run in standings.runs}
    with_results |= {result.model for table in standings.reported for result in table.results}
    for id, listed in config.models.items():
        is_expected = listed.entry.evaluate and id not in visibility.private_models
        if is_expected and id not in with_results and not config.is_sweep(id):
            yield LeftOut(model=id, reason="never run")
    taken = {run.benchmark for run in standings.runs}
    for name in config.benchmarks:
        if name not in taken and not visibility.is_private_benchmark(name):
            yield LeftOut(benchmark=name, reason="never run")


def changes_since(last: Release | None, draft: Release) -> News:
    """Compare a draft with the last release: additions, removals, moved scores and lost ranks."""
    board = draft.board
    models = _with_figures_only(draft)
    figures = [table.name for table in board.reported]
    scales = {table.name: table.scale for table in board.benchmarks}
    if last is None:
        came = [*board.models, *models]
        return News(draft=draft.name, models_came=came, benchmarks_came=[*scales, *figures])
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
    with_named_judge = [b for a, b in pairs if a.judge and not a.judge_setup and b.judge_setup]
    gone = [model for model in had_models if model not in {*models, *board.models}]
    return News(
        draft=draft.name,
        since=last.name,
        texts_came=[new.name for old, new in pairs if _openness(new) > _openness(old)],
        texts_went=[new.name for old, new in pairs if _openness(new) < _openness(old)],
        judges_named=sorted({str(table.judge) for table in with_named_judge}),
        models_came=[*found.models_came, *(m for m in models if m not in had_models)],
        models_went=[*found.models_went, *gone],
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
    """The models whose only scores come from imported logs without answers. Papers do not count."""
    logged = (r.model for table in release.board.reported for r in table.results if r.setup)
    return [model for model in dict.fromkeys(logged) if model not in release.board.models]
