"""Finding a benchmark by its name.

Each Python file in builtin/ is a benchmark, and each TOML file there is a suite. The file's name,
with hyphens for underscores, is the name that users give. Listing the names imports no benchmark,
so shell completion stays quick.
"""

import ast
import re
import tomllib
from collections.abc import Collection, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from evalsite.benchmarks import builtin
from evalsite.core.bilingual import in_english
from evalsite.errors import EvalsiteError, suggest

if TYPE_CHECKING:
    from evalsite.benchmarks.base import Benchmark

_ALIASES_LINE = re.compile(rb"\nALIASES = (\[[^]]*\])")


class Suite(NamedTuple):
    """A name for several benchmarks: those of `choosable` that a board lists, or else `default`."""

    default: list[str]
    choosable: list[str] = []
    reported: dict[str, Any] = {}  # what the site says beside the suite's published scores


def _files(suffix: str) -> dict[str, Path]:
    files = (file for folder in builtin.__path__ for file in Path(folder).glob(f"[a-z]*{suffix}"))
    return dict(sorted((file.stem.replace("_", "-"), file) for file in files))


BUILT_IN = _files(".py")
SUITES = {
    name: Suite(**in_english(tomllib.loads(file.read_text("utf-8"))))
    for name, file in _files(".toml").items()
}
# The kinds that a single row of a user's file can name.
ROW_KINDS = (
    *("number", "math", "choice", "exact", "contains", "regex", "json", "tools"),
    *("factual", "rubric", "checklist", "code"),
)
MIXED = "mixed"  # the kind of an entry that leaves it to the rows
# What an entry for a user's own questions can name as its `kind`.
KINDS = (*ROW_KINDS, "pairwise", MIXED)
# The modules in kinds/ that are not named after their kind.
_MODULES = {
    **dict.fromkeys(("number", "choice", "exact"), "short_answer"),
    **dict.fromkeys(("contains", "regex", "json", "tools"), "checks"),
}
TAKEN_NAMES = (*KINDS, *BUILT_IN, *SUITES)


def canonical_name(name: str) -> str:
    """The name of the built-in that has `name` as an alias, or else `name` itself."""
    return name if name in TAKEN_NAMES else _aliases().get(name, name)


@cache
def _aliases() -> dict[str, str]:
    """Map each alias to its built-in's name, from the files' `ALIASES`, without importing them."""
    return {
        alias: name
        for name, file in BUILT_IN.items()
        if (line := _ALIASES_LINE.search(file.read_bytes()))
        for alias in ast.literal_eval(line[1].decode())
    }


def expanded(
    names: Iterable[str], listed: Collection[str] = (), *, with_suites: bool = False
) -> list[str]:
    """Benchmark names with aliases resolved and each suite replaced by its members.

    `listed` names the benchmarks that the board configures. `with_suites` keeps a suite's own name
    after its members.
    """
    found = []
    for name in map(canonical_name, names):
        if suite := SUITES.get(name):
            members = [member for member in suite.choosable if member in listed] or suite.default
            found += expanded(members, listed, with_suites=with_suites)
        if with_suites or not suite:
            found.append(name)
    return list(dict.fromkeys(found))


def suite_of(name: str) -> str | None:
    """The suite whose `choosable` has this benchmark, and gives it its dimension, or None."""
    return next((suite for suite in SUITES if name in SUITES[suite].choosable), None)


def built_ins_by_dimension() -> list[str]:
    """The built-ins' names, sorted by dimension and then by name. This imports all of them."""
    from evalsite.config.schema import DIMENSION_TITLES

    places = {dimension: place for place, dimension in enumerate(DIMENSION_TITLES)}
    return sorted(
        BUILT_IN, key=lambda n: places.get(benchmark_class(n).dimension or "", len(places))
    )


def check_not_built_in(name: str) -> None:
    if canonical_name(name) in (*BUILT_IN, *SUITES):
        raise EvalsiteError(f"{name!r} is the name of a built-in. Give your benchmark another.")


def benchmark_class(name: str, kind: object = None) -> "type[Benchmark[Any]]":
    """The class for the entry `name`: the built-in of that name, or whatever `kind` names.

    `kind` is a kind of question, or a built-in that is listed under another name.
    """
    name = canonical_name(name)
    if kind is None:
        if name not in BUILT_IN:
            raise EvalsiteError(
                f"no built-in benchmark is called {name!r}. "
                f"{suggest(name, [*BUILT_IN, *SUITES])} For your own questions, "
                f"give `file` and a `kind`: {', '.join(ROW_KINDS)}. For a plugin, give its file or "
                "entry point as the `kind`."
            )
        kind = name
    elif kind != name:
        check_not_built_in(name)
    if kind in KINDS:
        module = import_module(f"{__package__}.kinds.{_MODULES.get(str(kind), kind)}")
        return cast("type[Benchmark[Any]]", getattr(module, f"Own{str(kind).title()}"))
    if str(kind) not in BUILT_IN:
        raise EvalsiteError(
            f"unknown kind {kind!r}. {suggest(str(kind), KINDS)} A plugin's file ends in .py."
        )
    return _class_in(f"{builtin.__name__}.{BUILT_IN[str(kind)].stem}")


@cache
def _class_in(module: str) -> "type[Benchmark[Any]]":
    """The one benchmark class that a module defines, leaving aside its base classes."""
    from evalsite.benchmarks.base import Benchmark

    members = vars(import_module(module)).values()
    defined = [
        cls
        for cls in members
        if isinstance(cls, type) and cls.__module__ == module and issubclass(cls, Benchmark)
    ]
    leaves = set(defined) - {base for cls in defined for base in cls.__mro__[1:]}
    if len(leaves) != 1:
        raise EvalsiteError(f"{module} must define exactly one benchmark, and has {len(leaves)}.")
    return leaves.pop()
