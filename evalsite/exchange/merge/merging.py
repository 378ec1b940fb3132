"""`merge`: adds other databases to the board's, and reports what is incomplete or in conflict."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from evalsite.board.models.sweeps import with_members
from evalsite.board.results.current import listings, stored_runs
from evalsite.board.results.stored import ResultReader, StoredResult, cache_grades
from evalsite.board.score_changes import ScoreChange, moved, scores_now
from evalsite.board.visibility.restrictions import remember
from evalsite.config.board import Config
from evalsite.errors import EvalsiteError
from evalsite.exchange.merge.conflicts import ResultGuard
from evalsite.exchange.merge.incoming_runs import differences, mark_unlisted
from evalsite.exchange.merge.releases import ReleaseFilter, is_empty
from evalsite.exchange.merge.restrictions import KnownNames, RestrictionFilter
from evalsite.store.database import PUBLIC_NAME, Database, open_database
from evalsite.store.history.voiding import KEYS
from evalsite.store.releases.releases import releases
from evalsite.store.results import opinions, queries
from evalsite.store.results.records import Run
from evalsite.store.transfer.arrivals import Arrivals
from evalsite.store.transfer.copies import distinct_sources, take_copy
from evalsite.store.transfer.merge import ReleaseConflict
from evalsite.util.grouping import grouped


@dataclass
class MergeSource:
    """What one database of a merge holds, and how many rows it added."""

    path: Path
    copy: Path  # the file that is read in its place
    runs: list[Run]
    releases: list[str]
    served_names: dict[str, list[str]]  # by the model's hash
    withdrawals: Sequence[tuple[str, str]]  # the audit grades that it withdrew
    added: Counter[str] = field(default_factory=Counter)  # new rows that count, by table


@dataclass(frozen=True)
class MergeReport:
    """What a merge added, which results are now complete, and what it had to set aside."""

    sources: list[MergeSource]
    complete: list[StoredResult]
    incomplete: list[StoredResult]
    disagreements: list[str]
    conflicts: list[str] = field(default_factory=list)
    id: str | None = None  # in the history, unless it changed no result
    moves: list[ScoreChange] = field(default_factory=list)  # only in a dry run


def merge(
    config: Config, paths: Sequence[Path], *, with_releases: bool = True, dry_run: bool = False
) -> MergeReport:
    """Merge the databases at `paths` into the board's. A dry run rolls everything back."""
    target = config.database
    if target.name == PUBLIC_NAME:
        raise EvalsiteError(
            f"{PUBLIC_NAME} is for publishing, and a merge would put unpublished text in it. "
            "Merge into results.db, then run `evalsite export --public`."
        )
    paths = distinct_sources(paths, target)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, since the system's temporary folder is often small, or in memory.
    with TemporaryDirectory(prefix=f"{target.name}.merging-", dir=target.parent) as scratch:
        sources = []
        for number, path in enumerate(paths):
            take_copy(path, copy := Path(scratch, f"{number}.db"), with_releases=with_releases)
            with open_database(copy) as other:
                sources.append(_read_source(other, config, path))
        if dry_run and not target.exists():
            target = Path(scratch, target.name)
        with open_database(target) as database:
            if not dry_run:
                if not is_empty(database):
                    remember(database, config)  # the notices mean the board's own questions
                mark_unlisted(database, config, [run for each in sources for run in each.runs])
            with database.rolled_back() if dry_run else database.writing():
                before = _read_source(database, config, config.database)
                scores = scores_now(database, config) if dry_run else {}
                id, conflicts = _take_in(database, config, before, sources)
                if dry_run:
                    moves = moved(scores, scores_now(database, config))
                    review = _review(database, config, before, sources)
                    return replace(review, conflicts=conflicts, moves=moves)
            remember(database, config)
            cache_grades(database)
            with database.snapshot():
                review = _review(database, config, before, sources)
            return replace(review, conflicts=conflicts, id=id)


def _read_source(database: Database, config: Config, path: Path) -> MergeSource:
    runs = stored_runs(database, config)
    served = {model: queries.served_names(database, model) for model in {r.row.model for r in runs}}
    names = [release.name.lower() for release in releases(database)]
    return MergeSource(path, database.path, runs, names, served, opinions.forgotten(database))


def _take_in(
    database: Database, config: Config, before: MergeSource, sources: Sequence[MergeSource]
) -> tuple[str | None, list[str]]:
    """Copy in the sources' rows and releases. Returns the history id, if any, and the conflicts."""
    arrivals = Arrivals(database)
    guard = ResultGuard(database, config, arrivals)
    known = KnownNames.on(database, config)
    restrictions = RestrictionFilter(database, config, known)
    frozen = ReleaseFilter(database, config, known)
    withdrawals = [each for source in sources for each in source.withdrawals]
    guard.note_withdrawals(withdrawals)
    # If two sources have a row with the same key, the source that ran first wins.
    in_order = sorted(sources, key=lambda source: [run.row.started_at for run in source.runs])
    for source in in_order:
        with open_database(source.copy) as other:
            opinions.forget_in_copy(other, [*withdrawals, *before.withdrawals])
            guard.note_undone(str(source.path), other)
            restrictions.note(str(source.path), other)
            source.added = arrivals.take_in(str(source.path), other)
    restrictions.take(arrivals)
    guard.protect({str(source.path): source.runs for source in sources})
    for done, source in enumerate(in_order):
        with open_database(source.copy) as other:
            try:
                source.added["release"] = frozen.take(str(source.path), other)
            except ReleaseConflict as conflict:
                name, earlier = conflict.release, [before, *in_order[:done]]
                holder = next(each.path for each in earlier if name.lower() in each.releases)
                raise EvalsiteError(
                    f"the release {name!r} has one content in {holder} and another in "
                    f"{source.path}, and a release never changes. Nothing was merged. Keep the "
                    "one that was published, and take only the results of the other database: "
                    "`evalsite merge --no-releases FILE`."
                ) from None
    counting = arrivals.counting()
    for source in sources:
        for table in KEYS:
            source.added[table] = counting[str(source.path), table]
    conflicts = [*guard.conflicts, *restrictions.conflicts, *frozen.conflicts]
    return arrivals.close(has_conflicts=bool(conflicts)), conflicts


def _review(
    database: Database, config: Config, before: MergeSource, sources: list[MergeSource]
) -> MergeReport:
    """Find which merged results are complete, and where the sources were run differently."""
    config = with_members(config, database)
    reader = ResultReader(database, config)
    stored_results: dict[object, StoredResult] = {}
    counting = stored_runs(database, config)
    ids = {run.row.id for run in counting}
    # What all sources share is the history that they were seeded with, and not their own work.
    copies = Counter(run.row.id for source in sources for run in source.runs)
    shared = {run for run, count in copies.items() if count == len(sources) > 1}
    work: dict[tuple[str, str], dict[Path, Run]] = defaultdict(dict)
    for source in sources:
        for run in source.runs:
            if run.row.id in ids and run.row.id not in shared:
                work[run.model, run.benchmark][source.path] = run
    earlier = {(run.model, run.benchmark): run for run in before.runs}
    listed = {run.row.id for each in listings(counting, config) for run in each.runs}
    disagreements: list[str] = []
    for pair, runs in sorted(work.items()):
        for run in runs.values():
            if run.result_key not in stored_results:
                stored_results[run.result_key] = reader.read(run)
        lacking = [run for run in runs.values() if not stored_results[run.result_key].is_finished]
        if lacking and pair in earlier and not reader.read(earlier[pair]).is_finished:
            runs[before.path] = earlier[pair]  # it may be another shard, merged before
        disagreements += _disagreements(runs)
    disagreements += _changes_of_name(database, before, sources)
    shown = [stored for stored in stored_results.values() if stored.run.row.id in listed]
    complete = [stored for stored in shown if stored.complete]
    incomplete = [stored for stored in shown if not stored.is_finished]
    return MergeReport(sources, complete, incomplete, disagreements)


def _disagreements(runs: Mapping[Path, Run]) -> Iterator[str]:
    """A warning if the sources ran one model and benchmark with different settings."""
    sides = grouped((run.result_key, str(path)) for path, run in runs.items())
    if len(sides) == 1:
        return
    run = next(iter(runs.values()))
    yield (
        f"{run.model} on {run.benchmark} was run with different settings in "
        f"{' and in '.join(', '.join(paths) for paths in sides.values())}. They differ in "
        f"{differences(list(runs.values()))}, so these are {len(sides)} results and not "
        "one. If they are shards of one run, make the machines alike and run the odd ones again."
    )


def _changes_of_name(
    database: Database, before: MergeSource, sources: Sequence[MergeSource]
) -> Iterator[str]:
    """Warnings about models whose servers gave different names in different databases."""
    ids = {run.row.model: run.model for source in sources for run in source.runs}
    for model, model_id in ids.items():
        known = set(before.served_names.get(model, ()))
        # Shards may start with different old names, so only the new ones are compared.
        new = {frozenset(source.served_names.get(model, ())) - known for source in sources}
        new = {names & set(queries.served_names(database, model)) for names in new if names}
        new.discard(frozenset())
        # An endpoint's weights cannot be seen, so its name is the only sign that they changed.
        if len(new) + bool(known) > 1:
            names = sorted(known.union(*new))
            yield (
                f"{model_id} answered under different names ({', '.join(names[:4])}), and its "
                "replies now count as one model's. If other weights were behind them, raise its "
                "`take` and run it again."
            )
