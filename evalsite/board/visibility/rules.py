"""The one place that decides what is public. Today's settings decide it for old releases too.

An entry in evalsite.toml has the last word. Without one, the restrictions that were stored while it
had one still hold.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache, cached_property, partial

from evalsite.board.models.sweeps import with_members
from evalsite.board.notices.matching import Notices
from evalsite.board.releases import releases
from evalsite.board.releases.releases import Release
from evalsite.board.results.current import on_board, stored_runs
from evalsite.board.types import ReportedTable
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.core.description import TranscriptPolicy
from evalsite.store.database import Database
from evalsite.store.releases import restrictions
from evalsite.store.releases.restrictions import Kind, Restriction
from evalsite.store.results import queries, reported
from evalsite.store.results.records import Run
from evalsite.util.text import last_name

STRICTEST_FIRST: list[TranscriptPolicy] = ["none", "examples", "all"]


def retractions(config: Config) -> dict[str, Notice]:
    """The notice that retracts each retracted release, by the release's name."""
    return {str(each.release): each for each in config.notices if each.retracted}


def baseline_named_in(run: Run) -> str | None:
    """The id that the baseline had when this run of a pairwise benchmark was made, or None."""
    return run.row.description["settings"]["baseline"] if "baseline" in run.parts else None


class Visibility:
    """Decides which models, benchmarks and texts are public. Use it in one database snapshot."""

    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self.config = with_members(config, database)
        self._stored = restrictions.stored(database)
        self.retracted = retractions(config)
        self._has_closed_questions = cache(partial(queries.has_closed_questions, database))

    @cached_property
    def runs(self) -> list[Run]:
        return stored_runs(self._database, self.config)

    @cached_property
    def all_runs(self) -> list[Run]:
        """All runs, including undone ones, which a frozen release may still show."""
        return stored_runs(self._database, self.config, with_undone=True)

    @cached_property
    def notices(self) -> Notices:
        return Notices(self._database, self.config, self.is_closed)

    def not_retracted(self, candidates: Iterable[Release]) -> list[Release]:
        """The releases that may still be shown, in the order given."""
        return [each for each in candidates if each.name not in self.retracted]

    def newest(self, candidates: Iterable[Release]) -> Release | None:
        """The last of these releases that is not retracted, which is the one that readers get."""
        return next(reversed(self.not_retracted(candidates)), None)

    def shows(self, run: Run) -> bool:
        """Whether a run that is on the board may go into a new release."""
        return not (
            run.model in self.private_models
            or self.is_private_benchmark(run.benchmark)
            or (run.model in self.unlisted_models and not run.is_imported)
            or run.benchmark in self.unlisted_benchmarks
        )

    @cached_property
    def private_models(self) -> set[str]:
        """All ids of private models and judges, with their former ids and unconfigured aliases."""
        if self.config.for_team:
            return set()
        entries = self.config.models
        private = {id for id, model in entries.items() if model.entry.private}
        private |= self._without_entry("model", "private")
        private |= {
            judge["id"]
            for run in self.all_runs
            if (judge := run.row.judge) and judge.get("private") and judge["id"] not in entries
        }
        if private:
            private |= self._same_as(private)
        return private.union(*(entries[id].entry.formerly for id in private if id in entries))

    @cached_property
    def unlisted_models(self) -> list[str]:
        """The models that a new release leaves out until they have an entry in evalsite.toml."""
        marked = self._unlisted("model", (run.model for run in self._runs_here))
        return [id for id in marked if id not in self.private_models]

    @cached_property
    def unlisted_benchmarks(self) -> list[str]:
        """Benchmarks left out of releases and dimensions until evalsite.toml lists them."""
        names = self._unlisted("benchmark", (run.benchmark for run in self._runs_here))
        return [name for name in names if not self.is_private_benchmark(name)]

    def is_private_benchmark(self, name: str) -> bool:
        if name in self.config.all_benchmarks:
            return self.config.all_benchmarks[name].private and not self.config.for_team
        return self._has(Restriction("benchmark", name, "private"))

    def stated_closed(self, benchmark: str) -> bool | None:
        """Whether settings, current or stored, keep a benchmark secret. None if they don't say."""
        # Once a benchmark has been closed, only an explicit `closed = false` opens it.
        entry = self.config.benchmark_entry(benchmark)
        if self.config.for_team or "closed" in entry.model_fields_set:
            return entry.closed and not self.config.for_team
        return self._has(Restriction("benchmark", benchmark, "closed")) or None

    def is_closed(self, benchmark: str, protocol: str) -> bool:
        stated = self.stated_closed(benchmark)
        return self._has_closed_questions(protocol) if stated is None else stated

    def has_private_judge(self, run: Run) -> bool:
        return run.row.judge is not None and run.row.judge["id"] in self.private_models

    def withholds_baseline(self, run: Run) -> bool:
        """Whether a run was compared with a model whose replies are private, or taken down."""
        if not (named := baseline_named_in(run)):
            return False
        model = self.config.current_id(named)
        own = (r for r in self.all_runs if (r.model, r.benchmark) == (model, run.benchmark))
        removals = (notice for each in own for notice in self.notices.removals_today(each))
        return model in self.private_models or any(notice.model for notice in removals)

    def policy_of(self, run: Run) -> TranscriptPolicy:
        chosen = self.config.benchmark_entry(run.benchmark).transcripts
        policy = "all" if self.config.for_team else chosen or run.row.description["transcripts"]
        return self.narrowed(policy, run.benchmark, run.row.protocol, run.row.benchmark_configured)

    def narrowed(
        self, policy: TranscriptPolicy, benchmark: str, protocol: str, had_entry: bool
    ) -> TranscriptPolicy:
        """The stricter of a result's transcript `policy` and what today's settings allow.

        `had_entry` says whether the benchmark was in evalsite.toml when the result was run.
        """
        if self.config.for_team:
            return policy
        if self.is_private_benchmark(benchmark) or self.is_closed(benchmark, protocol):
            return "none"
        if benchmark in self.config.all_benchmarks:
            today = [self.config.all_benchmarks[benchmark].transcripts or policy]
        elif had_entry:
            today = ["none"]  # its deleted entry may have said that it is closed
        else:
            said = (Restriction("benchmark", benchmark, "transcripts", p) for p in STRICTEST_FIRST)
            today = [p for p, each in zip(STRICTEST_FIRST, said, strict=True) if self._has(each)]
        return min([policy, *today], key=STRICTEST_FIRST.index)

    def _has(self, restriction: Restriction) -> bool:
        return restriction in self._stored and not self.config.for_team

    def _without_entry(self, kind: Kind, rule: str) -> set[str]:
        found = {each.name for each in self._stored if (each.kind, each.rule) == (kind, rule)}
        if kind == "benchmark":
            return found - self.config.all_benchmarks.keys()
        return {id for id in found if self.config.current_id(id) not in self.config.models}

    def _unlisted(self, kind: Kind, names: Iterable[str]) -> list[str]:
        marked = set() if self.config.for_team else self._without_entry(kind, "unlisted")
        found = [name for name in dict.fromkeys(names) if name in marked] if marked else []
        return [name for name in found if (kind, name) not in self._released_without_entry]

    @cached_property
    def _runs_here(self) -> list[Run]:
        return [run for run in on_board(self.runs, self.config) if not run.is_imported]

    @cached_property
    def _released_without_entry(self) -> set[tuple[str, str]]:
        """Models and benchmarks that format 1 released without an entry, which stay listed."""
        # Format 1 published them without an entry in evalsite.toml.
        with_entry = {run.row.id for run in self.all_runs if run.row.model_configured}
        frozen = releases.frozen(self._database)
        held = [result for release in frozen for result in release.results if result.format == 1]
        models = {("model", r.model) for r in held if r.run not in with_entry}
        return models | {("benchmark", r.benchmark) for r in held if not r.had_entry}

    def _same_as(self, private: Collection[str]) -> set[str]:
        """Unconfigured model ids that share a name, a log or weights with a `private` model."""
        database, config, runs = self._database, self.config, self.all_runs
        names: dict[str, set[str | None]] = defaultdict(set, {id: set() for id in private})
        for id, model in config.models.items():
            names[id] |= {model.name, *model.entry.formerly}
        for each in self._stored:
            if each.rule == "alias":
                names[config.current_id(each.name)].add(each.value)
        for run in runs:
            names[run.model] |= {run.identity.get("name"), run.identity.get("fingerprint")}
            if run.is_imported:
                names[run.model].add(run.row.runner_settings["log"])
            if judge := run.row.judge:
                names[judge["id"]].add(judge["weights"])
        for id, model_hash in {(run.model, run.row.model) for run in runs if run.model in private}:
            names[id].update(queries.served_names(database, model_hash))
        for row in reported.latest(database).values():
            for figure in ReportedTable.model_validate(row.content).results:
                if figure.setup:  # it is from a log, and not from a paper
                    names[config.current_id(figure.model)].add(figure.setup.identity.get("log"))

        def compared(id: str, name: str) -> str:
            # Tools prefix a provider or folder. A checkpoint keeps its path: `step-1` is ambiguous.
            is_member = id in config.models and config.models[id].member
            return (name if is_member else last_name(name)).casefold()

        known = {id: {compared(id, n) for n in (id, *found) if n} for id, found in names.items()}
        # Only an entry makes a name public: a log may have been imported under the wrong model.
        public = {
            compared(id, name)
            for id, model in config.models.items()
            if id not in private
            for name in (id, model.name, *model.entry.formerly)
        }
        secret = set().union(*(known[id] for id in private)) - public
        return {id for id in known if id not in config.models and known[id] & secret}
