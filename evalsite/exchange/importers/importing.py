"""`import`: checks the options, and sends logs, tables and submissions to their importers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

from evalsite.board.reported.catalog import store_tables
from evalsite.board.reported.figures import Citation, read_figures
from evalsite.board.results.stored import cache_grades
from evalsite.board.standings import Standings
from evalsite.board.visibility.restrictions import remember
from evalsite.config.board import Config
from evalsite.config.validation import check_name
from evalsite.errors import EvalsiteError
from evalsite.exchange import EXPORTS
from evalsite.exchange.import_types import ImportOptions, ImportReport
from evalsite.exchange.importers.answers import describe_runs, store_runs
from evalsite.exchange.importers.names import RunNamer, store_aliases, warn_of_private_models
from evalsite.exchange.importers.score_only import ScoreOnlyTables
from evalsite.exchange.importers.search import PathSearch
from evalsite.exchange.importers.staging import stage_runs
from evalsite.store.database import open_database
from evalsite.store.history import command_log
from evalsite.store.results import reported
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.files import shown_path


def import_paths(
    config: Config, paths: Sequence[Path], options: ImportOptions, citation: Citation
) -> ImportReport:
    """Import the logs, score tables and submissions at `paths`, and report what was left out.

    `citation` has the options for tables of published scores, such as their source and benchmark.
    """
    found = PathSearch(paths, skipped_folder=(config.root / EXPORTS).resolve())
    others = [*(log.file for log in found.logs), *found.tables]
    _check_mix(options, others, found)
    only_submissions = options.dry_run or (found.submissions and not others)
    if only_submissions and (options.name or options.metrics or any(vars(citation).values())):
        raise EvalsiteError("a submission takes only -m, -b, --dry-run, --max-cost and --db.")
    found.warn()
    for flag, name in (("-m", options.model), ("--name", options.name)):
        if name is not None:
            check_name(name, flag)
    report = ImportReport(problems=found.problems)
    if only_submissions:
        report.problems += [
            f"{shown_path(file)} is not a submission, and --dry-run checks only those."
            if file.exists()
            else f"there is no file {shown_path(file)}. Correct the path."
            for file in others
        ]
    else:
        _import_scores(config, found, options, citation, report)
    if found.submissions:
        # Imported late, since it loads the evaluation loop, which logs and tables do not need.
        from evalsite.exchange.submissions.importing import import_submissions

        import_submissions(config, found.submissions, options, report)
    return report


def _import_scores(
    config: Config, found: PathSearch, options: ImportOptions, cited: Citation, report: ImportReport
) -> None:
    """Read and check every log and score table, and only then store the valid ones."""
    problems = report.problems
    if found.logs or not problems:
        _check_options(options, cited, found)
    citation = replace(cited, benchmark=next(iter(options.tasks), None), name=options.name)
    tables = []
    for path in found.tables:
        try:
            tables += read_figures(path, citation)
        except EvalsiteError as problem:
            problems.append(str(problem))
    # Beside the database, since the system's temporary folder is often small, or in memory.
    with TemporaryFile(dir=config.database.parent) as spool:
        staged = stage_runs(found.logs, options, spool, problems) if found.logs else []
        if not (tables or staged):
            return
        with open_database(config.database) as database:
            remember(database, config)
            command = command_log.new_command(database, "import")
            with database.writing():
                report.tables = store_tables(database, tables, is_named=bool(citation.name))
                figures = ScoreOnlyTables(database)
                staged = RunNamer(database, config, options, figures).named(staged, problems)
                store_aliases(database, staged)
                score_only = list(figures.store(staged))
                if reported.claim_new(database, command.id):
                    command_log.add(database, command)
            stored = list(store_runs(database, config, staged, command))
            cache_grades(database)
            with database.snapshot():
                standings = Standings(database, config)
                report.results = [*describe_runs(standings, stored), *score_only]
                warn_of_private_models(standings.visibility, (s.outline.model for s in staged))


def _check_mix(options: ImportOptions, others: list[Path], found: PathSearch) -> None:
    """Refuse options that do not fit the mix of submissions and `others` (logs and tables)."""
    if options.max_cost is not None and not options.max_cost >= 0:
        raise EvalsiteError(f"--max-cost is {options.max_cost}. Give 0 or more.")
    if options.max_cost is not None and not found.submissions and any(map(Path.exists, others)):
        raise EvalsiteError(
            "--max-cost bounds the grading of submissions, and logs and tables cost nothing to "
            "import. Leave it out."
        )
    if found.submissions and others and (options.model or options.tasks) and not options.dry_run:
        raise EvalsiteError("with -m or -b, import submissions apart from logs and tables.")


def _check_options(options: ImportOptions, citation: Citation, found: PathSearch) -> None:
    """Refuse options that do not apply to the logs or tables that were found."""
    if not found.tables and (given := [key for key, value in vars(citation).items() if value]):
        raise EvalsiteError(
            f"--{given[0].replace('_', '-')} is for tables of scores. A log's benchmark gets its "
            f'title, description and dimension in {CONFIG_NAME}, under [benchmarks."TOOL/TASK"].'
        )
    if not found.logs and (options.model or options.metrics):
        raise EvalsiteError("-m and --metric are for other tools' logs, and no path is one.")
    if found.tables and len(options.tasks) > 1:
        raise EvalsiteError("a table has scores for one benchmark. Give -b once.")
