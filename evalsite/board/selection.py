"""Reading the models and benchmarks that `scores`, `compare`, `diff` and `answers` ask for."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from evalsite.benchmarks.registry import BUILT_IN, SUITES, expanded
from evalsite.board.compute.board import recompute_board
from evalsite.board.compute.comparison import Difference, differences
from evalsite.board.models.sweeps import members_of
from evalsite.board.releases import releases
from evalsite.board.releases.changes import changes
from evalsite.board.releases.drafts import draft_of
from evalsite.board.releases.history import Changes
from evalsite.board.releases.view import Transcript
from evalsite.board.results.transcripts import TranscriptReader
from evalsite.board.standings import Standings
from evalsite.board.types import Board, Result, Standing, SummaryStanding, replaced
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.core.description import Scale
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.database import Database, open_results
from evalsite.store.results.records import Run
from evalsite.store.transfer.public import is_public

log = logging.getLogger(__name__)


class Summary(SummaryStanding):
    """A model's score and rank in a dimension or overall, with the name of that table."""

    dimension: str


def summaries_at(board: Board, level: str) -> list[Summary]:
    tables = board.dimensions if level == "dimension" else [board.overall]
    return [Summary(**dict(s), dimension=t.name) for t in tables for s in t.standings]


def read_board(
    config: Config,
    models: Sequence[str],
    benchmarks: Sequence[str],
    *,
    release: str | None,
    outdated: bool,
) -> Board:
    """Today's board or a release's, narrowed to these models and benchmarks (all, if none).

    Ranks stay those of the whole board. `outdated` adds the results that newer ones have replaced.
    """
    if release and outdated:
        raise EvalsiteError("a release holds no outdated results. Leave out --all or --release.")
    superseded: list[Result] = []
    with open_results(config.database) as database, database.snapshot():
        standings = Standings(database, config)
        if release:
            board = _release_with_notices(database, standings, release).board
        else:
            _check_has_results(database)
            board = standings.compute_board().board
            superseded = list(standings.superseded()) if outdated else []
        models = _ids_on(board, standings, models)
        benchmarks = _check_names(standings, models, benchmarks, board)
    return _picked(board, superseded, models, benchmarks)


def read_differences(
    config: Config, a: str, b: str, benchmarks: Sequence[str], *, release: str | None
) -> list[Difference]:
    if (same := config.current_id(a)) == config.current_id(b):
        raise EvalsiteError(f"both models are {same!r}. Name two different ones.")
    with open_results(config.database) as database, database.snapshot():
        standings = Standings(database, config)
        if release:
            frozen = _release_with_notices(database, standings, release)
            computed = recompute_board(frozen.board, frozen.gradebooks())
        else:
            _check_has_results(database)
            computed = standings.compute_board()
        firsts, seconds = (_ids_on(computed.board, standings, [name]) for name in (a, b))
        benchmarks = _check_names(standings, [*firsts, *seconds], benchmarks, computed.board)
    return [
        found
        for first, second in product(firsts, seconds)
        if first != second
        for found in differences(computed, first, second)
        if not benchmarks or (found.level == "benchmark" and found.name in benchmarks)
    ]


def read_changes(
    config: Config, old: str | None, new: str | None
) -> tuple[Changes, dict[str, Scale]]:
    """The changes between two releases, and each benchmark's scale.

    `old` defaults to the newest release that is not retracted, and `new` to today's draft.
    """
    with open_results(config.database) as database, database.snapshot():
        frozen = releases.frozen(database)
        if not frozen:
            raise EvalsiteError(
                "there is no release to compare. `evalsite publish` makes the first."
            )
        known, visibility = list(frozen), Visibility(database, config)
        old = old or (visibility.newest(frozen) or frozen[-1]).name
        if not {old, new} <= {release.name for release in frozen}:
            known += filter(None, [draft_of(database, config, frozen)])
        first = releases.named(known, old)
        second = releases.named(known, new) if new else known[-1]
        for name in dict.fromkeys([first.name, second.name]):
            _warn_if_retracted(visibility, name)
        scales = {t.name: t.scale for each in (first, second) for t in each.board.benchmarks}
        return changes(first, second), scales


def read_answers(
    config: Config,
    models: Sequence[str],
    benchmarks: Sequence[str],
    *,
    statuses: Sequence[str],
    ids: Sequence[str],
) -> Iterator[Transcript]:
    with open_results(config.database) as database, database.snapshot():
        standings = Standings(database, config)
        models = with_sweep_members(standings, models)
        benchmarks = _check_names(standings, models, benchmarks, None)
        for listing in standings.listings:
            if not _is_picked(listing.name, benchmarks):
                continue
            for stored in standings.current_results(listing, models):
                slots = [
                    slot
                    for slot in stored.listed_slots()
                    if _is_picked(slot.status, statuses)
                    and _is_picked(stored.questions[slot.position].id, ids)
                ]
                yield from TranscriptReader(database).of_slots(stored, slots)


def _release_with_notices(database: Database, standings: Standings, name: str) -> releases.Release:
    release, visibility = releases.named(releases.frozen(database), name), standings.visibility
    _warn_if_retracted(visibility, name)
    for notice in visibility.notices.on(release):
        log.warning("the release %s has a notice: %s", name, notice.text)
    return release


def _warn_if_retracted(visibility: Visibility, name: str) -> None:
    if notice := visibility.retracted.get(name):
        log.warning("the release %s is retracted: %s", name, notice.text)


def _check_has_results(database: Database) -> None:
    if is_public(database):
        newest = releases.frozen(database)[-1].name
        raise EvalsiteError(
            f"results.db is a public database, which holds only releases. Add `--release {newest}`."
        )


def _picked(
    board: Board, superseded: list[Result], models: Sequence[str], benchmarks: Sequence[str]
) -> Board:
    def of_models(rows: Iterable[Standing]) -> list[Standing]:
        return [row for row in rows if _is_picked(row.model, models)]

    tables = []
    for table in board.benchmarks:
        if _is_picked(table.name, benchmarks):
            older = (result for result in superseded if result.benchmark == table.name)
            tables.append(replaced(table, results=of_models([*table.results, *older])))
    overall, *dimensions = (
        replaced(table, standings=of_models(table.standings))
        for table in (board.overall, *board.dimensions)
    )
    dimensions = [d for d in dimensions if any(_is_picked(part, benchmarks) for part in d.weights)]
    reported = [
        replaced(table, results=of_models(table.results))
        for table in board.reported
        if _is_picked(table.benchmark, benchmarks)
    ]
    return replaced(
        board, benchmarks=tables, dimensions=dimensions, overall=overall, reported=reported
    )


def _is_picked(name: str, picked: Sequence[str]) -> bool:
    return not picked or name in picked


def _ids_on(board: Board, standings: Standings, names: Sequence[str]) -> list[str]:
    """The ids that `board` uses for the models in `names`, which may be former ids or sweeps."""
    ids = {standings.config.current_id(id): id for id in board.models}
    ids |= {old: id for id, model in board.models.items() for old in model.formerly}
    ids |= {id: id for id in board.models}
    return [ids.get(id, id) for id in with_sweep_members(standings, names)]


def with_sweep_members(standings: Standings, names: Sequence[str]) -> list[str]:
    """Today's ids for these model names, with a sweep's name expanded to its checkpoints."""
    have_run = {run.model for run in standings.runs}
    found = []
    for name in map(standings.config.current_id, names):
        members = [id for id in members_of(standings.config, name) if id in have_run]
        # A model may have run under the sweep's own name too.
        found += [name, *members] if name in have_run or not members else members
    return found


def _check_names(
    standings: Standings, models: Sequence[str], benchmarks: Sequence[str], board: Board | None
) -> list[str]:
    """Reject unknown models and benchmarks. Returns the benchmarks, with suites expanded."""
    config = standings.config
    measured: list[Run | Result] = [*standings.runs, *(board.results() if board else ())]
    benchmarks = expanded(benchmarks, {each.benchmark for each in measured}, with_suites=True)
    results = [*measured, *(result for table in standings.reported for result in table.results)]
    known_models = {*config.models, *(result.model for result in results)}
    known_benchmarks = {*BUILT_IN, *SUITES, *config.benchmarks, *(r.benchmark for r in results)}
    _check("model", models, known_models)
    _check("benchmark", benchmarks, known_benchmarks)
    return benchmarks


def _check(noun: str, names: Sequence[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            raise EvalsiteError(f"the board has no {noun} {name!r}. {suggest(name, known)}")
