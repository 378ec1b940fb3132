"""Choosing which stored runs are on the board, and the protocol that ranks each benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalsite.board.results.imported import leading_import, why_not_ranked
from evalsite.config.board import Config
from evalsite.core.bilingual import bilingual
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Run


@dataclass(frozen=True)
class Listing:
    """One benchmark's runs that are on the board, and the run that defines its table."""

    name: str
    runs: list[Run]  # oldest first
    # The newest run under the protocol that is ranked. The table uses its description.
    leading: Run
    # False if nothing has been run under today's settings, so that all results are outdated.
    is_current: bool

    def unranked_reason(self, run: Run) -> str | None:
        if run.row.protocol == self.leading.row.protocol and self.is_current:
            return None
        if run.is_imported:
            return why_not_ranked(run, self.leading)
        if run.limit not in (None, self.leading.limit) and self.is_current:
            return bilingual(
                "a trial run with --limit {limit:number}",
                "试运行（--limit {limit}）",
                limit=run.limit,
            )
        return bilingual(
            "outdated: run with other questions, settings or judge",
            "已过时：所用题目、设置或裁判模型与当前不同",
        )


def stored_runs(database: Database, config: Config, *, with_undone: bool = False) -> list[Run]:
    """The database's runs, oldest first, with renamed models and judges under today's ids."""
    runs = queries.runs(database, with_undone=with_undone)
    today = config.renamed_digests()
    for row in (run.row for run in runs if today):
        row.model_digest = today.get(row.model_digest, row.model_digest)
        row.settings_digests = {k: today.get(v, v) for k, v in row.settings_digests.items()}
        if row.judge:
            row.judge = row.judge | {"id": config.current_id(row.judge["id"])}
    return [replace(run, model=config.current_id(run.model)) for run in runs] if today else runs


def on_board(runs: Sequence[Run], config: Config) -> list[Run]:
    """The runs, without those of a model or benchmark whose entry in evalsite.toml was deleted."""
    # An import must not bring back the runs that left with their model's entry.
    models = {(run.model, run.is_imported): run.row.model_configured for run in runs}
    benchmarks = {run.benchmark: run.row.benchmark_configured for run in runs}
    return [
        run
        for run in runs
        if (run.model in config.models or not models[run.model, run.is_imported])
        and (run.benchmark in config.all_benchmarks or not benchmarks[run.benchmark])
    ]


def listings(runs: Sequence[Run], config: Config) -> list[Listing]:
    runs = on_board(runs, config)
    names = sorted(dict.fromkeys(run.benchmark for run in runs), key=_imports_by_name)
    found = []
    for name in dict.fromkeys([*config.all_benchmarks, *names]):
        listed = [run for run in runs if run.benchmark == name]
        if listed and listed[-1].is_imported:
            found.append(Listing(name, listed, leading_import(listed, config), is_current=True))
        elif listed:
            today = config.settings_digests(name).items()
            under_today = [run for run in listed if run.row.settings_digests.items() <= today]
            candidates = under_today or listed
            leading = ([run for run in candidates if run.limit is None] or candidates)[-1]
            found.append(Listing(name, listed, leading, bool(under_today)))
    return found


def _imports_by_name(name: str) -> str:
    """A sort key that orders imported benchmarks by name, and leaves the others in run order."""
    return name if "/" in name else ""
