"""Choosing the names of imported models and tasks, given what the board already has."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from evalsite.board.models.public_names import public_name
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.exchange.import_types import ImportOptions
from evalsite.exchange.importers.score_only import ScoreOnlyTables, table_name
from evalsite.exchange.importers.staging import StagedRun
from evalsite.store.database import Database
from evalsite.store.releases import restrictions
from evalsite.store.releases.restrictions import Restriction
from evalsite.store.results import queries
from evalsite.util.files import shown_path
from evalsite.util.grouping import grouped

log = logging.getLogger(__name__)


class RunNamer:
    """Gives staged runs their model and task names, and refuses names that would clash."""

    def __init__(
        self, database: Database, config: Config, options: ImportOptions, figures: ScoreOnlyTables
    ) -> None:
        self._options, self._figures = options, figures
        self._visibility = Visibility(database, config)
        self._config = self._visibility.config
        self._taken = set(self._config.benchmarks)  # the benchmarks that run here
        self._by_log: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._folders: dict[str, str] = {}  # the hash of each local model's path
        for run in queries.runs(database):
            if not run.is_imported:
                self._taken.add(run.benchmark)
                continue
            self._by_log[run.row.runner_settings["log"]].append((run.model, run.benchmark))
            if folder := run.row.runner_settings["folder"]:
                self._folders[run.model] = folder

    def named(self, staged: Sequence[StagedRun], problems: list[str]) -> list[StagedRun]:
        """The runs with their final model and task names. Those that clash go to `problems`."""
        named = {}  # by position in the spool
        for each in map(self._as_before, staged):
            if problem := self._problem_of(each):
                problems.append(problem)
            else:
                named[each.position] = each
        for each in self._rivals([each for each in named.values() if not each.has_answers]):
            del named[each.position]
            problems.append(
                f"{shown_path(each.file)} is one of several runs of a task by "
                f"{each.outline.model!r}, and their logs do not say which is the newest. Import "
                "each with its own -m NAME, or only the one that is to count."
            )
        return list(named.values())

    def _as_before(self, each: StagedRun) -> StagedRun:
        """The run with the model and task names from an earlier import of its log, if any."""
        outline, options = each.outline, self._options
        figures = self._figures.of_log(each.log_hash)
        earlier = [*self._by_log[each.log_hash], *((f.model, f.benchmark) for f in figures)]
        earlier.sort(key=lambda pair: (pair[0] != outline.model, pair[1] != outline.benchmark))
        for model, benchmark in earlier:
            has_task = not options.name or benchmark == outline.benchmark
            if has_task and options.model in (None, model):
                task = benchmark.removeprefix(f"{outline.tool}/")
                outline = replace(outline, model=model, task=task)
                return each._replace(outline=outline, folder_hash=None, is_named=True)
        # A score-only run moves to its model's new name, so it needs no warning.
        if earlier and not any(figure.benchmark == outline.benchmark for figure in figures):
            log.warning(
                "This log is also on the board as %s, %s. If that was a mistake, find it with "
                "`evalsite history`, and take it out with `evalsite undo ID`.",
                *(earlier[0][1], earlier[0][0]),
            )
        return each

    def _problem_of(self, each: StagedRun) -> str | None:
        run, folder = each.outline, each.folder_hash
        if not run.model:
            return f"{shown_path(each.file)} names no model. Import it with -m NAME."
        if run.benchmark in self._taken:
            return f"{run.benchmark} is a benchmark that runs here. Give the task another --name."
        if folder and self._folders.setdefault(run.model, folder) != folder:
            return (
                f"{shown_path(each.file)}: models from two folders would both be called "
                f"{run.model!r}. Import its logs with -m NAME; the same name, if they are one "
                "model."
            )
        # Imported under another name, a private model would not be hidden by its entry.
        if not each.is_named and (private := self._private_entry(run.model, run.renamed_from)):
            return (
                f"{run.renamed_from or run.model!r} is the name of the private model {private!r}. "
                f"Import its logs with `-m {private}`. If they may be published, first give "
                f"{run.model!r} an entry of its own, with `evaluate = false`."
            )
        return None

    def _private_entry(self, model: str, renamed_from: str | None) -> str | None:
        """The id of the private model that a log names by its server's name or folder, if any."""
        entries = [
            each
            for each in self._config.models.values()
            if public_name(each.name) in (model, renamed_from) or each.id == renamed_from
        ]
        if not entries or not all(each.id in self._visibility.private_models for each in entries):
            return None
        return None if model in self._config.models else entries[0].id

    def _rivals(self, figures: Sequence[StagedRun]) -> Iterator[StagedRun]:
        """Yield new score-only runs whose scores conflict, if dates cannot tell the newest."""
        by_place = grouped(((table_name(f.outline), f.outline.model), f) for f in figures)
        for alike in by_place.values():
            runs = [each.outline for each in alike]
            dates, scores = {run.started_at for run in runs}, {run.tool_score for run in runs}
            has_ties = len(dates) < len({(run.started_at, run.tool_score) for run in runs})
            if len(scores) > 1 and (has_ties or not all(run.is_dated for run in runs)):
                yield from (each for each in alike if not self._figures.holds(each.outline))


def store_aliases(database: Database, staged: Sequence[StagedRun]) -> None:
    """Store logs' model names as aliases, so private models stay hidden. Needs a transaction."""
    pairs = {(each.outline.model, each.own_name) for each in staged if each.own_name}
    aliases = (Restriction("model", id, "alias", name) for id, name in pairs if id != name)
    restrictions.change(database, aliases)


def warn_of_private_models(visibility: Visibility, models: Iterable[str]) -> None:
    """Warn about imported models that are kept private but have no entry in evalsite.toml."""
    private = visibility.private_models.intersection(models)
    for model in sorted(private.difference(visibility.config.models)):
        log.warning(
            "%s stays off the site, as it is a private model under another name, or was private "
            "itself. To publish it, give it an entry with `evaluate = false`.",
            model,
        )
