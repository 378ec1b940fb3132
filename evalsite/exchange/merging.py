"""`merge`: other databases into the board's, and what then stands in the way of whole results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from evalsite.board.current import listings
from evalsite.board.restrictions import remember
from evalsite.board.sheet import Sheet, SheetReader, keep_tallies
from evalsite.board.sweeps import with_members
from evalsite.config import Config
from evalsite.errors import EvalsiteError
from evalsite.store import queries
from evalsite.store.database import PUBLIC_NAME, Database, open_database
from evalsite.store.merge import ReleaseConflict, merge_into
from evalsite.store.records import Run
from evalsite.store.releases import releases
from evalsite.store.sources import distinct_sources, take_copy
from evalsite.store.tables import ProtocolRow

_PROTOCOL_PARTS = {
    "questions": "the questions",
    "left_out": "the questions left out",
    "prompt": "the prompt",
    "sampling": "the sampling",
    "environment": "the environment",
    "grader": "the grader",
    "judge": "the judge",
}


@dataclass
class Source:
    path: Path
    runs: list[Run]
    releases: list[str]
    served_names: dict[str, list[str]]  # by the model's hash
    added: Counter[str] = field(default_factory=Counter)  # new rows, by table


@dataclass(frozen=True)
class Merge:
    sources: list[Source]
    complete: list[Sheet]
    incomplete: list[Sheet]
    disagreements: list[str]


def merge(config: Config, paths: Sequence[Path], *, with_releases: bool = True) -> Merge:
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
        copies = {path: Path(scratch, f"{number}.db") for number, path in enumerate(paths)}
        for path, copy in copies.items():
            take_copy(path, copy, with_releases=with_releases)
        with open_database(target) as database:
            with database.writing():
                before = _survey(database, target)
                sources: list[Source] = []
                for path, copy in copies.items():
                    sources.append(_take_in(database, path, copy, [before, *sources]))
            remember(database, config)
            keep_tallies(database)
            with database.snapshot():
                return _review(database, with_members(config, database), before, sources)


def _survey(database: Database, path: Path) -> Source:
    runs = queries.runs(database)
    served = {model: queries.served_names(database, model) for model in {r.row.model for r in runs}}
    return Source(path, runs, [release.name.lower() for release in releases(database)], served)


def _take_in(database: Database, path: Path, copy: Path, earlier: Sequence[Source]) -> Source:
    with open_database(copy) as other:
        source = _survey(other, path)
        try:
            source.added = merge_into(database, other)
        except ReleaseConflict as conflict:
            name = conflict.release
            holder = next(each.path for each in earlier if name.lower() in each.releases)
            raise EvalsiteError(
                f"the release {name!r} has one content in {holder} and another in {path}, and a "
                "release never changes. Nothing was merged. Keep the one that was published, and "
                "take only the results of the other database: `evalsite merge --no-releases FILE`."
            ) from None
    return source


def _review(database: Database, config: Config, before: Source, sources: list[Source]) -> Merge:
    reader = SheetReader(database, config)
    sheets: dict[object, Sheet] = {}

    def sheet_of(run: Run) -> Sheet:
        if _result(run) not in sheets:
            sheets[_result(run)] = reader.read(run)
        return sheets[_result(run)]

    # What all sources share is the history that they were seeded with, and not their own work.
    copies = Counter(run.row.id for source in sources for run in source.runs)
    shared = {run for run, count in copies.items() if count == len(sources) > 1}
    work: dict[tuple[str, str], dict[Path, Run]] = defaultdict(dict)
    for source in sources:
        for run in source.runs:
            if run.row.id not in shared:
                work[run.model, run.benchmark][source.path] = run
    earlier = {(run.model, run.benchmark): run for run in before.runs}
    listed = {run.row.id for each in listings(queries.runs(database), config) for run in each.runs}
    disagreements: list[str] = []
    for pair, runs in sorted(work.items()):
        lacking = [run for run in runs.values() if not sheet_of(run).complete]
        disagreements += _fewer_repeats(earlier.get(pair), runs)
        if lacking and pair in earlier and not reader.read(earlier[pair]).complete:
            runs[before.path] = earlier[pair]  # it may be another shard, merged before
        disagreements += _disagreements(database, runs)
    disagreements += _changes_of_name(before, sources)
    shown = [sheet for sheet in sheets.values() if sheet.run.row.id in listed]
    return Merge(
        sources,
        [sheet for sheet in shown if sheet.complete],
        [sheet for sheet in shown if not sheet.complete],
        disagreements,
    )


def _result(run: Run) -> tuple[str, str, int]:
    return run.row.model, run.row.protocol, run.row.repeats


def _disagreements(database: Database, runs: Mapping[Path, Run]) -> Iterator[str]:
    sides: dict[object, list[str]] = defaultdict(list)
    for path, run in runs.items():
        sides[_result(run)].append(str(path))
    if len(sides) == 1:
        return
    protocols = queries.by_key(database, ProtocolRow, [run.row.protocol for run in runs.values()])
    facts = [
        {f"the model's `{key}`": value for key, value in run.identity.items()}
        | {words: protocols[run.row.protocol].parts.get(p) for p, words in _PROTOCOL_PARTS.items()}
        | {"--limit": run.limit, "the repeats": run.row.repeats}
        for run in runs.values()
    ]
    names = dict.fromkeys(name for each in facts for name in each)
    differing = [name for name in names if any(f.get(name) != facts[0].get(name) for f in facts)]
    run = next(iter(runs.values()))
    yield (
        f"{run.model} on {run.benchmark} was not run alike in "
        f"{' and in '.join(', '.join(paths) for paths in sides.values())}. They differ in "
        f"{', '.join(differing) or 'the prompts'}, so these are {len(sides)} results and not one. "
        "If they are shards of one run, make the machines alike and run the odd ones again."
    )


def _fewer_repeats(earlier: Run | None, runs: Mapping[Path, Run]) -> Iterator[str]:
    """A shard that was not seeded cannot know how many the board's result has."""
    path, run = max(runs.items(), key=lambda each: each[1].row.started_at)
    if earlier is None or _result(earlier)[:2] != _result(run)[:2]:
        return
    if run.row.repeats < earlier.row.repeats and run.row.started_at > earlier.row.started_at:
        yield (
            f"{run.model} on {run.benchmark} had {earlier.row.repeats} repeats, and now has the "
            f"{run.row.repeats} of {path}. To go back, run it with --repeats {earlier.row.repeats}."
        )


def _changes_of_name(before: Source, sources: Sequence[Source]) -> Iterator[str]:
    """An endpoint's weights cannot be seen, but the name that it gives for them can."""
    ids = {run.row.model: run.model for source in sources for run in source.runs}
    for model, model_id in ids.items():
        known = set(before.served_names.get(model, ()))
        # Seeds may differ in the names of the past, so only the new ones are compared.
        new = {frozenset(source.served_names.get(model, ())) - known for source in sources}
        new.discard(frozenset())
        if len(new) + bool(known) > 1:
            names = sorted(known.union(*new))
            yield (
                f"{model_id} answered under different names ({', '.join(names[:4])}), and its "
                "replies now count as one model's. If other weights were behind them, raise its "
                "`take` and run it again."
            )
