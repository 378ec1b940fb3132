"""The evalsite.toml, shell command and Python call that repeat what ran."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import tomli_w

from evalsite.board.types import BenchmarkTable, Board, Setup
from evalsite.description import ADDRESS_KEYS, FILE_KEYS
from evalsite.render.model_entries import (
    API_RUNNERS,
    Need,
    model_entry,
    model_needs,
    submission_file,
)
from evalsite.text import numbered_names, slug

_LINE = 76
_ANY_MODEL = "my-model"
_ANY_JUDGE = "my-judge"
_ANY_SETUP = Setup(runner="openai", identity={"name": "MODEL_NAME"})


class _Call(NamedTuple):
    """What needs the maintainers' data runs apart, so that the rest runs without it."""

    is_closed: bool
    lacks_data: bool
    limit: int | None


@dataclass
class Recipe:
    """One evalsite.toml, and the runs to make beside it."""

    model: str
    setup: Setup
    tables: list[BenchmarkTable] = field(default_factory=list)
    repeats: dict[str, int] = field(default_factory=dict)

    @property
    def toml(self) -> str:
        models = {self._candidate: model_entry(self._candidate, self.setup, "model")}
        if self._import:
            models = {}
        for number, (judge, setup) in enumerate(self._judges.items(), 1):
            role = "judge" if number == 1 else f"judge{number}"
            entry = model_entry(judge, setup, role) | {"evaluate": False}
            models.setdefault(judge, entry)
        benchmarks = {table.name: self._benchmark_entry(table) for table in self.tables}
        text = tomli_w.dumps(({"models": models} if models else {}) | {"benchmarks": benchmarks})
        text = text.strip()
        # A page shows a sign in place of an invisible character, and that would be copied.
        return "".join(c if c.isprintable() or c == "\n" else f"\\U{ord(c):08x}" for c in text)

    @property
    def shell(self) -> str:
        if self._import:
            return shlex.join(self._import)
        commands = []
        for call, names in self._calls.items():
            options = [_option("model", self._candidate)]
            options += [_option("benchmark", name) for name in names]
            options += [f"--limit {call.limit}"] if call.limit else []
            line = " ".join(["evalsite run", *options])
            commands.append(
                line if len(line) <= _LINE else " \\\n  ".join(["evalsite run", *options])
            )
        return "\n".join(commands)

    @property
    def python(self) -> str:
        lines = ["import evalsite", ""]
        if self._import:
            lines = ["import subprocess", "", *lines, f"subprocess.run({_literal(self._import)})"]
        for call, names in () if self._import else self._calls.items():
            arguments = [_literal(self._candidate), _literal(names)]
            arguments += [f"limit={call.limit}"] if call.limit else []
            line = f"evalsite.run({', '.join(arguments)})"
            if len(line) > _LINE:
                arguments[1] = _literal(names, indent=4)
                line = f"evalsite.run({', '.join(arguments)})"
            lines.append(line)
        lines += ["for result in evalsite.scores():", "    print(result.benchmark, result.score)"]
        return "\n".join(lines)

    @property
    def needs(self) -> list[Need]:
        setups = {self._candidate: self.setup} | self._judges
        needs = [need for model, setup in setups.items() for need in model_needs(model, setup)]
        if any(setup.runner in API_RUNNERS for setup in setups.values()):
            needs.insert(0, Need("endpoint", ""))
        for table in self.tables:
            needs += _data_needs(table, self._settings(table))
            if table.judge and not table.judge_setup:
                needs.append(Need("private_judge", table.title, _ANY_JUDGE))
        return needs

    def can_take(self, setup: Setup, table: BenchmarkTable) -> bool:
        """Whether one file can hold this too: it has one entry for each id."""
        judges = _judge_of(table).items()
        return _is_same(setup, self.setup) and all(
            _is_same(judge, self._judges.get(name, judge)) for name, judge in judges
        )

    @property
    def _import(self) -> list[str]:
        """The command that grades a submission again. A model that was asked has none."""
        file = submission_file(self.model, self.setup)
        options = [f"--benchmark={table.name}" for table in self.tables]
        return ["evalsite", "import", file, *options] if file else []

    @property
    def _judges(self) -> dict[str, Setup]:
        return {name: setup for table in self.tables for name, setup in _judge_of(table).items()}

    @property
    def _candidate(self) -> str:
        # A judge's id is part of the protocol, so it is the candidate that gives way.
        ids = numbered_names(self.model)
        return next(id for id in ids if _is_same(self._judges.get(id, self.setup), self.setup))

    @property
    def _calls(self) -> dict[_Call, list[str]]:
        calls: dict[_Call, list[str]] = {}
        for table in self.tables:
            call = _Call(table.closed, bool(_data_needs(table, table.settings)), table.limit)
            calls.setdefault(call, []).append(table.name)
        return dict(sorted(calls.items(), key=lambda item: (item[0].is_closed, item[0].lacks_data)))

    def _settings(self, table: BenchmarkTable) -> dict[str, Any]:
        # Files of one name may have come from different folders.
        names = Counter(each.settings.get(key) for each in self.tables for key in FILE_KEYS)
        return {
            key: f"{slug(table.name)}/{key}/{value}"
            if key in FILE_KEYS and names[value] > 1
            else value
            for key, value in table.settings.items()
        }

    def _benchmark_entry(self, table: BenchmarkTable) -> dict[str, Any]:
        entry = self._settings(table)
        entry |= entry.pop("plugin", {})
        for judge in _judge_of(table):
            entry["judge"] = judge
        if self.repeats[table.name] > 1:
            entry["repeats"] = self.repeats[table.name]
        return entry | ({"closed": True} if table.closed else {})


def model_recipes(board: Board, model: str) -> list[Recipe]:
    """Usually one. A result of an earlier protocol has none, as its settings are not at hand."""
    return _packed(
        model,
        (
            (result.setup, table, result.repeats)
            for table in board.benchmarks
            if not table.tool
            for result in table.results
            if result.model == model and result.setup and result.protocol == table.protocol
        ),
    )


def benchmark_recipes(board: Board, table: BenchmarkTable) -> list[Recipe]:
    """For a model of the reader's own. A composite stands for its parts."""
    parts = [part for part in board.benchmarks if part.part_of == table.name]
    return _packed(
        _ANY_MODEL,
        ((_ANY_SETUP, part, _usual_repeats(part)) for part in (parts or [table])),
    )


def _packed(model: str, runs: Iterable[tuple[Setup, BenchmarkTable, int]]) -> list[Recipe]:
    recipes: list[Recipe] = []
    for setup, table, repeats in runs:
        recipe = next((each for each in recipes if each.can_take(setup, table)), None)
        if recipe is None:
            recipes.append(recipe := Recipe(model, setup))
        recipe.tables.append(table)
        recipe.repeats[table.name] = repeats
    return recipes


def _usual_repeats(table: BenchmarkTable) -> int:
    seen = [result.repeats for result in table.results if result.protocol == table.protocol]
    return max(seen, key=seen.count, default=1)


def _judge_of(table: BenchmarkTable) -> dict[str, Setup]:
    if table.judge is None:
        return {}
    return {table.judge: table.judge_setup} if table.judge_setup else {_ANY_JUDGE: _ANY_SETUP}


def _is_same(one: Setup, other: Setup) -> bool:
    return (one.runner, one.identity) == (other.runner, other.identity)


def _data_needs(table: BenchmarkTable, settings: Mapping[str, Any]) -> list[Need]:
    needs = [
        Need(key if key in ("file", "judge_template") else "data", table.title, settings[key])
        for key in FILE_KEYS
        if key in settings and not (table.closed and key == "file")
    ]
    if "plugin" in settings:
        source = table.methodology.environment["source"]
        needs.append(Need("plugin", table.title, settings["kind"], source))
    needs += [Need("address", table.title, key) for key in ADDRESS_KEYS if key in settings]
    return [Need("closed", table.title), *needs] if table.closed else needs


def _option(name: str, value: str) -> str:
    if value.startswith("-"):
        return f"--{name}={shlex.quote(value)}"
    return f"-{name[0]} {shlex.quote(value)}"


def _literal(value: str | list[str], indent: int | None = None) -> str:
    # Names are printable, so their JSON is Python too.
    return json.dumps(value, ensure_ascii=False, indent=indent)
