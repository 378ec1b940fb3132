"""The steps of a recipe, as shell commands and as Python, and the scores that they reproduce."""

import json
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from evalsite.board.types import BenchmarkTable, Board, SummaryTable

_LINE = 76


class ReproducedScores(NamedTuple):
    """The scores that running some benchmarks again reproduces."""

    benchmarks: list[BenchmarkTable]
    dimensions: list[SummaryTable]
    has_overall: bool
    lacking: list[BenchmarkTable]  # the others on which the overall score rests


NOTHING = ReproducedScores([], [], False, [])


def reproduced_scores(board: Board, model: str, repeated: Collection[str]) -> ReproducedScores:
    """The model's complete scores that follow from running the benchmarks `repeated` again."""
    scored = [
        table
        for table in board.benchmarks
        if _is_scored(table, model) and all(name in repeated for name in _sources(table))
    ]
    names = {table.name for table in scored}
    dimensions = [
        table
        for table in board.dimensions
        if _is_scored(table, model) and table.weights.keys() <= names
    ]
    behind = {name for table in board.benchmarks_in(board.overall) for name in _sources(table)}
    lacking = [t for t in board.benchmarks if t.name in behind and t.name not in names]
    return ReproducedScores(
        scored, dimensions, _is_scored(board.overall, model) and not lacking, lacking
    )


def _is_scored(table: BenchmarkTable | SummaryTable, model: str) -> bool:
    return any(standing.model == model and standing.complete for standing in table.standings)


def _sources(table: BenchmarkTable) -> list[str]:
    return list(table.weights or [table.name])


@dataclass(frozen=True)
class Commands:
    """The steps that reproduce results: download the data, run the model, print the scores."""

    model: str
    downloads: Mapping[str, str]  # addresses by file
    runs: list[tuple[list[str], int | None]]  # benchmarks, and their --limit
    submission: str | None  # the file that is imported in the place of a run
    reproduced: ReproducedScores

    @property
    def shell(self) -> str:
        lines = []
        for file, url in self.downloads.items():
            folders = " --create-dirs" if "/" in file else ""
            output = f"-o {shlex.quote('./' + file)}"
            lines.append(_command(f"curl -fgL{folders}", [output, shlex.quote(url)]))
        for names, limit in self.runs:
            options = [_option("model", self.model), *(_option("benchmark", n) for n in names)]
            if self.submission:
                lines.append(_command(f"evalsite import {self.submission}", options))
            else:
                lines.append(_command("evalsite run", options + [f"--limit {limit}"] * bool(limit)))
        lines.append("evalsite scores")
        for level, names in self._levels():
            options = [_option("benchmark", name) for name in names]
            lines.append(_command(f"evalsite scores --level {level}", options))
        return "\n".join(lines)

    @property
    def python(self) -> str:
        modules = {
            "os": any("/" in file for file in self.downloads),
            "subprocess": self.submission,
            "urllib.request": self.downloads,
        }
        lines = [f"import {name}" for name, is_used in modules.items() if is_used]
        lines += [""] * bool(lines) + ["import evalsite", ""]
        for file, url in self.downloads.items():
            if folder := file.rpartition("/")[0]:
                lines.append(_call("os.makedirs", folder, exist_ok=True))
            lines.append(_call("urllib.request.urlretrieve", url, file))
        for names, limit in self.runs:
            if self.submission:
                options = [f"--model={self.model}", *(f"--benchmark={name}" for name in names)]
                command = ["evalsite", "import", self.submission, *options]
                lines.append(_call("subprocess.run", command, check=True))
            else:
                lines.append(_call("evalsite.run", self.model, names, limit=limit))
        lines += ["for result in evalsite.scores():", "    print(result.benchmark, result.score)"]
        for level, names in self._levels():
            call = _call("evalsite.scores", benchmarks=names, level=level)
            lines += [f"for result in {call}:", "    print(result.dimension, result.score)"]
        return "\n".join(lines)

    def _levels(self) -> Iterator[tuple[str, list[str]]]:
        if self.reproduced.has_overall:
            yield "overall", []
        elif self.reproduced.dimensions:
            yield "dimension", [next(iter(table.weights)) for table in self.reproduced.dimensions]


def _command(start: str, options: list[str]) -> str:
    line = " ".join([start, *options])
    return line if len(line) <= _LINE else " \\\n  ".join([start, *options])


def _option(name: str, value: str) -> str:
    if value.startswith("-"):
        return f"--{name}={shlex.quote(value)}"
    return f"-{name[0]} {shlex.quote(value)}"


def _call(function: str, *arguments: object, **keywords: object) -> str:
    """The source of a Python call, without the keyword arguments that have no value."""

    def written(indent: int | None) -> str:
        named = (f"{key}={_literal(value, indent)}" for key, value in keywords.items() if value)
        return f"{function}({', '.join([*(_literal(a, indent) for a in arguments), *named])})"

    return line if len(line := written(None)) <= _LINE else written(4)


def _literal(value: object, indent: int | None) -> str:
    # Names are printable, so their JSON is Python too.
    return "True" if value is True else json.dumps(value, ensure_ascii=False, indent=indent)
