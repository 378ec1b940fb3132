"""`import`: other tools' logs become results, and tables of scores become reported figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from evalsite.board.reported.catalog import store_tables
from evalsite.board.reported.figures import Citation, read_figures
from evalsite.board.results.imported import metric_of
from evalsite.board.results.stored import cache_grades
from evalsite.board.standings import Standings
from evalsite.board.types import SUPERSEDED, ReportedTable, Result
from evalsite.board.visibility.restrictions import remember
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.config.file import check_name
from evalsite.errors import EvalsiteError
from evalsite.exchange import EXPORTS
from evalsite.exchange.importers.answers import first_id, is_misread, run_id, store_result
from evalsite.exchange.importers.names import Namer, keep_own_names, say_what_stays_private
from evalsite.exchange.importers.score_only import Fate, FigureTables
from evalsite.exchange.importers.search import Search
from evalsite.exchange.importers.staging import Choices, SpooledRun, read_runs
from evalsite.store.database import Database, open_database
from evalsite.store.history import command_log
from evalsite.store.history.voiding import settle
from evalsite.store.results import queries, reported
from evalsite.store.results.imports import replace_run
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import CommandRow
from evalsite.util.board_files import CONFIG_NAME


class ImportedResult(NamedTuple):
    result: Result
    metric: str
    fate: Fate
    printed: float | None = None  # what the tool gave for an incomplete run, on the result's scale


class _StoredRun(NamedTuple):
    run: Run
    fate: Fate
    printed: float | None


@dataclass
class Import:
    # Each beside the earlier one of its name, which it replaces.
    tables: list[tuple[ReportedTable, ReportedTable | None]] = field(default_factory=list)
    results: list[ImportedResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why files or runs were left out


def import_paths(
    config: Config, paths: Sequence[Path], choices: Choices, citation: Citation
) -> Import:
    """Everything is read and checked first. What is sound is stored, whatever else is not."""
    search = Search(paths, passed_over=(config.root / EXPORTS).resolve())
    done = Import(problems=search.problems)
    if search.logs or not done.problems:
        _check_options(
            choices, citation, has_logs=bool(search.logs), has_tables=bool(search.tables)
        )
    citation = replace(citation, benchmark=next(iter(choices.tasks), None), name=choices.name)
    tables = []
    for path in search.tables:
        try:
            tables += read_figures(path, citation)
        except EvalsiteError as problem:
            done.problems.append(str(problem))
    # Beside the database, since the system's temporary folder is often small, or in memory.
    with TemporaryFile(dir=config.database.parent) as spool:
        spooled = read_runs(search.logs, choices, spool, done.problems) if search.logs else []
        if not (tables or spooled):
            return done
        with open_database(config.database) as database:
            remember(database, config)
            command = command_log.new_command(database, "import")
            with database.writing():
                done.tables = store_tables(database, tables, is_named=bool(citation.name))
                figures = FigureTables(database)
                visibility = Visibility(database, config)
                namer = Namer(choices, visibility, queries.runs(database), figures, done.problems)
                spooled = namer.named(spooled)
                keep_own_names(database, spooled)
                figures.add(spooled)
                done.results += [ImportedResult(*each) for each in figures.save()]
                if reported.claim_new(database, command.id):
                    command_log.add(database, command)
            stored = list(_store_results(database, config, spooled, spool, command))
            cache_grades(database)
            with database.snapshot():
                standings = Standings(database, config)
                done.results[:0] = _review(standings, stored)
                say_what_stays_private(standings.visibility, (s.outline.model for s in spooled))
    return done


def _check_options(
    choices: Choices, citation: Citation, *, has_logs: bool, has_tables: bool
) -> None:
    for flag, name in (("-m", choices.model), ("--name", choices.name)):
        if name is not None:
            check_name(name, flag)
    if not has_tables and (given := [key for key, value in vars(citation).items() if value]):
        raise EvalsiteError(
            f"--{given[0].replace('_', '-')} is for tables of scores. A log's benchmark gets its "
            f'title, description and dimension in {CONFIG_NAME}, under [benchmarks."TOOL/TASK"].'
        )
    if not has_logs and (choices.model or choices.metrics):
        raise EvalsiteError("-m and --metric are for other tools' logs, and these are none.")
    if has_tables and len(choices.tasks) > 1:
        raise EvalsiteError("a table's scores are of one benchmark. Give -b once.")


def _store_results(
    database: Database,
    config: Config,
    spooled: Sequence[SpooledRun],
    spool: IO[bytes],
    command: CommandRow,
) -> Iterator[_StoredRun]:
    """Each in a transaction of its own, so that a run beside the import is not locked out."""
    runs = {first_id(run): run for run in queries.runs(database)}
    ever_stored = set(map(first_id, queries.runs(database, with_undone=True)))
    # One that broke off comes last, so that it can take its list of questions from the others.
    for each in sorted(spooled, key=lambda each: (each.broke_off, each.outline.started_at)):
        if not each.has_answers:
            continue
        key = run_id(each.outline, each.provenance)
        before, others = runs.get(key), [run for id, run in runs.items() if id != key]
        if not before or is_misread(before, each.outline, complete=each.is_complete):
            is_again = key in ever_stored
            with database.writing():
                command_log.add(database, command)
                runs[key] = store_result(
                    database,
                    config,
                    each.load(spool),
                    each.provenance,
                    others,
                    command.id,
                    is_again=is_again,
                )
                if before:
                    replace_run(database, before, runs[key])
                if is_again:
                    settle(database)
            ever_stored.add(key)
        fate: Fate = "new" if not before else "unchanged" if runs[key] == before else "replacing"
        yield _StoredRun(runs[key], fate, each.outline.printed)


def _review(standings: Standings, stored: Sequence[_StoredRun]) -> Iterator[ImportedResult]:
    listings = {listing.name: listing for listing in standings.listings}
    for run, fate, printed in sorted(stored, key=lambda each: (each.run.benchmark, each.run.model)):
        reason: str | None = f"not on the board until {CONFIG_NAME} has its entry again"
        if (listing := listings.get(run.benchmark)) and run in listing.runs:
            (current,) = standings.current_results(listing, [run.model])
            superseded = current.run.row.id != run.row.id
            reason = listing.unranked_reason(run) or (SUPERSEDED if superseded else None)
        result = standings.result_of(run, reason)
        is_shown = printed is not None and not result.complete
        figure = (printed or 0) * result.scale.factor if is_shown else None
        yield ImportedResult(result, metric_of(run), fate, figure)
