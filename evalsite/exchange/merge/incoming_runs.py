"""How runs from another database compare with the board's, and how they are labelled here."""

from collections.abc import Collection, Sequence
from functools import cache

from evalsite.board.results.current import stored_runs
from evalsite.board.types import SUBMISSION_RUNNER
from evalsite.board.visibility.restrictions import remember_unlisted
from evalsite.config.board import Config
from evalsite.core.description import Description
from evalsite.errors import EvalsiteError
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.selection import choose_benchmarks
from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.results import queries
from evalsite.store.results.records import Protocol, Run
from evalsite.store.schema.tables import ProtocolRow
from evalsite.store.transfer.merge import relabel

_PROTOCOL_PARTS = {
    "questions": "the questions",
    "left_out": "the questions left out",
    "prompt": "the prompt",
    "sampling": "the sampling",
    "environment": "the environment",
    "grader": "the grader",
    "judge": "the judge",
}


def differences(runs: Sequence[Run]) -> str:
    """A phrase that lists the settings in which runs of one model and benchmark differ."""
    facts = [
        {f"the model's `{key}`": value for key, value in run.identity.items()}
        | {words: run.parts.get(p) for p, words in _PROTOCOL_PARTS.items()}
        | {"--limit": run.limit, "the repeats": run.row.repeats}
        for run in runs
    ]
    names = dict.fromkeys(name for each in facts for name in each)
    differing = [name for name in names if any(f.get(name) != facts[0].get(name) for f in facts)]
    return ", ".join(differing) or "the prompts"


class ReplacementRules:
    """Decides whether a merged run may replace the board's own: only if the board asked for it.

    The board asks through its current settings, or by making a shard with `split`.
    """

    def __init__(self, database: Database, config: Config, seeded: Collection[str]) -> None:
        """`seeded` has the ids of the runs in shards that `split` made from this database."""
        self._database = database
        self._config = config
        self._seeded = seeded
        self._defined = cache(self._define)

    def may_replace(self, new: Run, old: Run) -> bool:
        """Whether a new run may replace an old run of the same model and benchmark."""
        if new.result_key == old.result_key:
            return True
        is_seeded = new.row.id in self._seeded
        if new.row.protocol != old.row.protocol and not self.may_lead(new, old):
            return False
        if new.row.model != old.row.model:
            entry = self._config.models.get(new.model)
            wanted = entry and entry.settings_digest
            return is_seeded or new.row.model_digest == wanted != old.row.model_digest
        repeats = self._config.benchmark_entry(new.benchmark).repeats
        return is_seeded or new.row.protocol != old.row.protocol or new.row.repeats == repeats

    def may_lead(self, new: Run, old: Run) -> bool:
        """Whether a table may switch from the old run's protocol and scoring to the new run's."""
        if "imported" in (new.row.origin, old.row.origin):
            return False
        is_seeded, matches = new.row.id in self._seeded, self._matches_settings(new)
        if matches is None:
            return is_seeded
        is_larger = old.limit is not None and (new.limit is None or new.limit > old.limit)
        return matches and (is_seeded or is_larger or not self._matches_settings(old))

    def relabel_new_runs(self, new: Sequence[Run], known: Sequence[Run]) -> None:
        """Update merged runs' descriptions, origin and "configured" flags to fit this board.

        They must neither bring back a model or benchmark that has left the board, nor take one off.
        """
        if not known:
            return  # the board is being put together from its own parts
        database, config = self._database, self._config
        commands = command_log.commands(database)
        models = {(run.model, run.is_imported): run.row.model_configured for run in known}
        benchmarks = {run.benchmark: run.row.benchmark_configured for run in known}
        described = {run.row.protocol: run.row.description for run in _without_imports(known)}
        for run in new:
            # A table takes its title, weights and dimension from its newest run.
            local = described.get(run.row.protocol, run.row.description)
            if local != run.row.description and not self._has_current_description(run):
                relabel(database, run.row.id, description=local)
        for run in (run for run in new if not run.row.sweep):
            row, model = run.row, (run.model, run.is_imported)
            values: dict[str, object] = {}
            if run.model in config.models or model in models:
                values["model_configured"] = run.model in config.models or models[model]
            elif config.models and not run.is_imported:
                values["model_configured"] = False
                # Nothing but the other database says that this model gave these replies.
                if not (row.command in commands and commands[row.command].is_shard):
                    values["origin"] = "submitted"
            if run.benchmark in config.all_benchmarks or run.benchmark in benchmarks:
                has_entry = run.benchmark in config.all_benchmarks
                values["benchmark_configured"] = has_entry or benchmarks[run.benchmark]
            elif config.benchmarks and not run.is_imported:
                values["benchmark_configured"] = False
            if values:
                relabel(database, row.id, **values)

    def _has_current_description(self, run: Run) -> bool:
        today = self._current_definition(run)
        return today is not None and today[1].model_dump(mode="json") == run.row.description

    def _matches_settings(self, run: Run) -> bool | None:
        """Whether a run has the board's current protocol and scoring. None if unknown."""
        digests = self._config.settings_digests(run.benchmark)
        if not run.row.settings_digests.items() <= digests.items():
            return False
        if (today := self._current_definition(run)) is None:
            return None
        # Not `run.parts`, which may come from a source: the board's own row decides.
        (stored,) = queries.by_key(self._database, ProtocolRow, [run.row.protocol]).values()
        protocol, description = today
        described = run.description()
        is_alike = all(stored.parts.get(name) == part for name, part in protocol.parts.items())
        return is_alike and described.scoring == description.scoring

    def _current_definition(self, run: Run) -> tuple[Protocol, Description] | None:
        """The protocol and description that the run's benchmark has now. None if it cannot load."""
        judge = run.row.judge["model"] if run.row.judge else None
        return self._defined(run.benchmark, run.limit, judge, run.parts.get("baseline"))

    def _define(
        self, benchmark: str, limit: int | None, judge: str | None, baseline: str | None
    ) -> tuple[Protocol, Description] | None:
        try:
            (chosen,) = choose_benchmarks(self._config, [benchmark])
            return define_protocol(chosen.questions, limit, judge, baseline)
        except EvalsiteError:
            return None


def mark_unlisted(database: Database, config: Config, coming: Sequence[Run]) -> None:
    """Before a merge, mark incoming models and benchmarks that are not configured as unlisted."""
    known, coming = _without_imports(stored_runs(database, config)), _without_imports(coming)
    # A submission was imported, and so needs no entry.
    asked = (run for run in coming if not run.row.sweep and run.row.runner != SUBMISSION_RUNNER)
    models = {run.model for run in asked} - {run.model for run in known}
    benchmarks = {run.benchmark for run in coming} - {run.benchmark for run in known}
    remember_unlisted(database, config, models, benchmarks)


def _without_imports(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if not run.is_imported]
