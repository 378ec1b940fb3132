"""Recipes: the evalsite.toml and the commands that reproduce a model's or benchmark's results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import tomli_w

from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import BenchmarkTable, Setup
from evalsite.config.schema import DIMENSION_TITLES, SamplingSettings
from evalsite.core.description import FILE_KEYS
from evalsite.site.recipes.commands import NOTHING, Commands, ReproducedScores, reproduced_scores
from evalsite.site.recipes.entries import (
    API_RUNNERS,
    AVAILABLE_NEEDS,
    Need,
    data_needs,
    is_starter,
    model_entry,
    model_needs,
    recipe_settings,
    submission_file,
)
from evalsite.util.grouping import grouped
from evalsite.util.text import numbered_names, slug, visible_toml

_ANY_MODEL = "my-model"
_ANY_JUDGE = "my-judge"
_ANY_SETUP = Setup(runner="openai", identity={"name": "MODEL_NAME"})
# The needs that keep any reader from reproducing the board's protocol.
_UNREPEATABLE = {"private_judge", "amendments"}


class RecipeRun(NamedTuple):
    table: BenchmarkTable
    repeats: int
    counted_wrong: int = 0


@dataclass
class Recipe:
    """An evalsite.toml and the runs with which a reader reproduces some results."""

    release: ReleaseView
    model: str
    setup: Setup
    runs: list[RecipeRun] = field(default_factory=list)
    # The runs of earlier recipes in the same folder. They keep their entries, so they still count.
    earlier: list[RecipeRun] = field(default_factory=list)
    as_printed: ReproducedScores = NOTHING
    with_files: ReproducedScores = NOTHING

    @property
    def toml(self) -> str:
        tables = {
            "models": self._model_entries(),
            "dimensions": self._dimension_entries(),
            "benchmarks": self._benchmark_entries(),
        }
        text = tomli_w.dumps({name: table for name, table in tables.items() if table})
        return visible_toml(text.strip())

    @property
    def commands(self) -> Commands | None:
        """The commands for the benchmarks that anyone can run. None if there are none."""
        return self._commands(self.open_tables, self.as_printed)

    @property
    def further_commands(self) -> Commands | None:
        """The commands for the benchmarks that need unpublished files. None if there are none."""
        is_open = {table.name for table in self.open_tables}
        held = [run.table for run in self.runs if run.table.name not in is_open]
        return self._commands(held, self.with_files)

    @cached_property
    def needs(self) -> list[Need]:
        setups = {self.candidate: self.setup} | _judges(self.runs)
        needs = [need for model, setup in setups.items() for need in model_needs(model, setup)]
        if any(setup.runner in API_RUNNERS for setup in setups.values()):
            needs.insert(0, Need("endpoint", ""))
        for table, _, counted_wrong in self.runs:
            needs += self._needs_of(table)
            needs += [Need("failures", table.title)] * bool(counted_wrong)
        return needs

    @cached_property
    def open_tables(self) -> list[BenchmarkTable]:
        def is_open(table: BenchmarkTable) -> bool:
            setups = {self.candidate: self.setup} | _judge_of(table)
            lacks_model = any(model_needs(model, setup) for model, setup in setups.items())
            return not lacks_model and {n.kind for n in self._needs_of(table)} <= AVAILABLE_NEEDS

        return [run.table for run in self.runs if is_open(run.table)]

    @property
    def repeatable_tables(self) -> list[BenchmarkTable]:
        """The benchmarks whose exact protocol a reader with all the files can reproduce."""
        tables = (run.table for run in self.runs)
        return [t for t in tables if not {n.kind for n in self._needs_of(t)} & _UNREPEATABLE]

    @property
    def candidate(self) -> str:
        # A judge's id is part of the protocol, so on a clash the evaluated model is renamed.
        ids, judges = numbered_names(self.model), _judges(self._listed)
        return next(id for id in ids if _is_same(judges.get(id, self.setup), self.setup))

    def can_take(self, setup: Setup, table: BenchmarkTable) -> bool:
        """Whether a run can join this recipe: same model setup, and no conflict over a judge."""
        return _is_same(setup, self.setup) and _can_share_judges(self.runs, table)

    @property
    def _listed(self) -> list[RecipeRun]:
        return self.earlier + self.runs

    @property
    def _submission(self) -> str | None:
        return submission_file(self.model, self.setup)

    def _needs_of(self, table: BenchmarkTable) -> list[Need]:
        needs = data_needs(table, self._settings[table.name])
        is_private = bool(table.judge and not table.judge_setup)
        return needs + [Need("private_judge", table.title, _ANY_JUDGE)] * is_private

    def _commands(
        self, tables: list[BenchmarkTable], reproduced: ReproducedScores
    ) -> Commands | None:
        if not tables:
            return None
        # A closed set runs last and apart, since even fewer readers hold it.
        in_order = sorted(tables, key=lambda table: table.closed)
        calls = grouped(((table.closed, table.limit), table.name) for table in in_order)
        needs = [need for table in tables for need in self._needs_of(table)]
        downloads = {need.name: need.check for need in needs if need.kind == "url"}
        runs = [(names, limit) for (_, limit), names in calls.items()]
        return Commands(self.candidate, downloads, runs, self._submission, reproduced)

    @cached_property
    def _settings(self) -> dict[str, dict[str, Any]]:
        """Each benchmark's settings, with data files of the same name put in separate folders."""
        found = {run.table.name: recipe_settings(self.release, run.table) for run in self._listed}
        taken: Counter[str] = Counter()
        for name, settings in found.items():
            for key in (key for key in FILE_KEYS if key in settings):
                file = settings[key]
                if taken[file] and not is_starter(file):
                    settings[key] = f"{slug(name)}/{key}/{file}"
                taken[file] += 1
        return found

    def _model_entries(self) -> dict[str, Any]:
        if self._submission:
            # An import accepts a sampling of the model's own only if its entry has the same.
            own = _own_sampling(self.setup)
            models = {self.candidate: {"evaluate": False, "sampling": own}} if own else {}
        else:
            entry = model_entry(self.candidate, self.setup, "model")
            if forgiven := [run.table.name for run in self._listed if run.counted_wrong]:
                entry["count_failures_wrong"] = forgiven
            models = {self.candidate: entry}
        for number, (judge, setup) in enumerate(_judges(self._listed).items(), 1):
            role = "judge" if number == 1 else f"judge{number}"
            models.setdefault(judge, model_entry(judge, setup, role) | {"evaluate": False})
        return models

    def _dimension_entries(self) -> dict[str, Any]:
        used, entries = {run.table.dimension for run in self._listed}, {}
        for name, dimension in self.release.board.weighting.dimensions.items():
            entry: dict[str, Any] = {}
            if dimension.title != DIMENSION_TITLES.get(name):
                entry["title"] = dimension.title
            if dimension.weight != 1:
                entry["weight"] = dimension.weight
            if entry and name in used:
                entries[name] = entry
        return entries

    def _benchmark_entries(self) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for table, repeats, _ in self._listed:
            entry = dict(self._settings[table.name])
            entry |= entry.pop("plugin", {})
            is_built_in = entry.get("kind", table.name) == table.name
            if not is_built_in and table.title != table.name:
                entry["title"] = table.title
            if table.dimension and is_built_in and (suite := self.release.suites.get(table.name)):
                entries[suite] = {"dimension": table.dimension}
            elif table.dimension:
                entry["dimension"] = table.dimension
            if table.judge:
                entry["judge"] = table.judge if table.judge_setup else _ANY_JUDGE
            if repeats > 1:
                entry["repeats"] = repeats
            entries[table.name] = entry | ({"closed": True} if table.closed else {})
        return entries


def model_recipes(release: ReleaseView, model: str) -> list[Recipe]:
    """The recipes that reproduce a model's results, usually only one.

    The last recipe lists the scores that all of them reproduce together. A result of an earlier
    protocol has no recipe, as its settings are not at hand.
    """
    board = release.board
    runs = (
        (result.setup, RecipeRun(table, result.repeats, result.counted_wrong))
        for table in board.benchmarks
        if not table.tool
        for result in table.results
        if result.model == model and result.setup and result.protocol == table.protocol
    )
    if recipes := _packed(release, model, runs):
        last = recipes[-1]
        printed = [table.name for recipe in recipes for table in recipe.open_tables]
        held = [table.name for recipe in recipes for table in recipe.repeatable_tables]
        scores = [reproduced_scores(board, model, names) for names in (printed, held)]
        if len(recipes) > 1 and not last.earlier:  # no database holds all, so none adds them up
            scores = [each._replace(dimensions=[], has_overall=False) for each in scores]
        last.as_printed, last.with_files = scores
    return recipes


def benchmark_recipes(release: ReleaseView, table: BenchmarkTable) -> list[Recipe]:
    """The recipes that run a benchmark, or a composite's parts, on a reader's own model."""
    parts = [part for part in release.board.benchmarks if part.part_of == table.name]
    runs = ((_ANY_SETUP, RecipeRun(part, _usual_repeats(part))) for part in (parts or [table]))
    return _packed(release, _ANY_MODEL, runs)


def _packed(
    release: ReleaseView, model: str, runs: Iterable[tuple[Setup, RecipeRun]]
) -> list[Recipe]:
    recipes: list[Recipe] = []
    for setup, run in runs:
        recipe = next((each for each in recipes if each.can_take(setup, run.table)), None)
        if recipe is None:
            recipes.append(recipe := Recipe(release, model, setup))
        recipe.runs.append(run)
    every = [run for recipe in recipes for run in recipe.runs]
    # One folder can hold them all if each id means one model throughout.
    if model not in _judges(every) and all(_can_share_judges(every, run.table) for run in every):
        for before, recipe in pairwise(recipes):
            recipe.earlier = before.earlier + before.runs
    return recipes


def _own_sampling(setup: Setup) -> dict[str, Any]:
    """A model's sampling overrides that one entry can state: those equal for all questions."""
    return {
        key: value
        for key, value in setup.departures.items()
        if key in SamplingSettings.model_fields
        and isinstance(value, list if key == "stop" else int | float)
    }


def _usual_repeats(table: BenchmarkTable) -> int:
    seen = [result.repeats for result in table.results if result.protocol == table.protocol]
    return max(seen, key=seen.count, default=1)


def _judge_of(table: BenchmarkTable) -> dict[str, Setup]:
    """The further models that running a benchmark takes: its judge, and any baseline."""
    if table.judge is None:
        return {}
    found = {table.judge: table.judge_setup} if table.judge_setup else {_ANY_JUDGE: _ANY_SETUP}
    if baseline := table.settings.get("baseline"):
        setups = (result.setup for result in table.results if result.model == baseline)
        found.setdefault(baseline, next(setups, None) or _ANY_SETUP)
    return found


def _judges(runs: Iterable[RecipeRun]) -> dict[str, Setup]:
    return {name: setup for run in runs for name, setup in _judge_of(run.table).items()}


def _can_share_judges(runs: Iterable[RecipeRun], table: BenchmarkTable) -> bool:
    known = _judges(runs)
    return all(_is_same(judge, known.get(name, judge)) for name, judge in _judge_of(table).items())


def _is_same(one: Setup, other: Setup) -> bool:
    return (one.runner, one.identity) == (other.runner, other.identity)
