"""How merged runs stand on this board. The entries that they had elsewhere count for nothing."""

from collections.abc import Sequence

from evalsite.board.results.current import stored_runs
from evalsite.board.types import SUBMISSION_RUNNER
from evalsite.board.visibility.restrictions import remember_unlisted
from evalsite.config.board import Config
from evalsite.exchange.merge.incoming_runs import Wishes
from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.results.records import Run
from evalsite.store.transfer.merge import relabel


def mark_unlisted(database: Database, config: Config, coming: Sequence[Run]) -> None:
    """The models and benchmarks that are new here. Call it before the merge's transaction."""
    known, coming = _without_imports(stored_runs(database, config)), _without_imports(coming)
    # A submission was imported, and so needs no entry.
    asked = (run for run in coming if not run.row.sweep and run.row.runner != SUBMISSION_RUNNER)
    models = {run.model for run in asked} - {run.model for run in known}
    benchmarks = {run.benchmark for run in coming} - {run.benchmark for run in known}
    remember_unlisted(database, config, models, benchmarks)


def adopt(
    database: Database, config: Config, new: Sequence[Run], known: Sequence[Run], wishes: Wishes
) -> None:
    """Have the new runs neither bring back what has left the board, nor take off what is on it."""
    if not known:
        return  # the board is being put together from its own parts
    commands = command_log.commands(database)
    models = {(run.model, _is_import(run)): run.row.model_configured for run in known}
    benchmarks = {run.benchmark: run.row.benchmark_configured for run in known}
    described = {run.row.protocol: run.row.description for run in _without_imports(known)}
    for run in new:
        # A table takes its title, weights and dimension from its newest run.
        ours = described.get(run.row.protocol, run.row.description)
        if ours != run.row.description and not wishes.is_described_as_today(run):
            relabel(database, run.row.id, description=ours)
    for run in (run for run in new if not run.row.sweep):
        row, model = run.row, (run.model, _is_import(run))
        values: dict[str, object] = {}
        if run.model in config.models or model in models:
            values["model_configured"] = run.model in config.models or models[model]
        elif config.models and not _is_import(run):
            values["model_configured"] = False
            # Nothing but the other database says that this model gave these replies.
            if not (row.command in commands and commands[row.command].is_shard):
                values["origin"] = "submitted"
        if run.benchmark in config.all_benchmarks or run.benchmark in benchmarks:
            has_entry = run.benchmark in config.all_benchmarks
            values["benchmark_configured"] = has_entry or benchmarks[run.benchmark]
        elif config.benchmarks and not _is_import(run):
            values["benchmark_configured"] = False
        if values:
            relabel(database, row.id, **values)


def _is_import(run: Run) -> bool:
    return run.row.origin == "imported"


def _without_imports(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if not _is_import(run)]
