"""Reading and validating the entries under [benchmarks] in evalsite.toml."""

from collections.abc import Mapping
from typing import Any

from pydantic import model_validator

from evalsite.benchmarks import registry
from evalsite.benchmarks.registry import BUILT_IN, MIXED, ROW_KINDS, SUITES, TAKEN_NAMES, expanded
from evalsite.config.plugins import names_a_plugin, read_plugin_entry
from evalsite.config.schema import BenchmarkEntry
from evalsite.config.validation import check_name, place_of, validate
from evalsite.errors import EvalsiteError

_IMPORTED_KEYS = "title", "description", "dimension", "closed", "transcripts", "private", "protocol"


class ImportedEntry(BenchmarkEntry):
    """`[benchmarks."tool/task"]`: how results that another tool made are shown."""

    description: str | None = None
    """What the site says about it."""
    protocol: str | None = None
    """[The protocol to rank](guides/importing.md#what-is-ranked-with-what). `scores --format json`
    lists them."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_key_of_a_run(cls, keys: dict[str, Any]) -> dict[str, Any]:
        for key in keys:
            if key not in _IMPORTED_KEYS:
                raise ValueError(
                    f"a name with a slash and no `kind` is an imported benchmark's, which has no "
                    f"key {key!r}. Remove it: the keys are {', '.join(_IMPORTED_KEYS)}"
                )
        return keys


def _is_imported(name: str, keys: Mapping[str, Any]) -> bool:
    return "/" in name and "kind" not in keys


def read_imported(entries: Mapping[str, dict[str, Any]]) -> dict[str, ImportedEntry]:
    """The entries of the benchmarks whose results are imported from another tool, by name."""
    imported = {}
    for name, keys in entries.items():
        if _is_imported(name, keys):
            where = place_of("benchmarks", f'"{name}"')
            check_name(name, where)
            imported[name] = validate(ImportedEntry, keys, where)
    return imported


def read_benchmarks(entries: Mapping[str, dict[str, Any]]) -> dict[str, BenchmarkEntry]:
    """The entries of the benchmarks that evalsite runs, by name, with suites expanded."""
    own: dict[str, dict[str, Any]] = {}
    for name, keys in entries.items():
        if _is_imported(name, keys):
            continue
        if own.setdefault(registry.canonical_name(name), keys) is not keys:
            raise EvalsiteError(f"{place_of('benchmarks', name)}: listed twice. Remove one entry.")
    # A suite's keys go to each of its members, and a member's own keys override them.
    members = {suite: expanded([suite], own) for suite in SUITES if suite in own}
    inherited = {
        member: (suite, own[suite])
        for suite in sorted(members, key=lambda suite: -len(members[suite]))  # the smallest wins
        for member in members[suite]
    }
    for name, keys in own.items():
        if name in SUITES and "title" in keys:
            raise EvalsiteError(
                f"{place_of('benchmarks', name)}: give each member its own `title`."
            )
        if "dimension" in keys and (suite := registry.suite_of(name)):
            raise EvalsiteError(
                f"{place_of('benchmarks', name)}: it counts as a part of {suite}. "
                f"Put `dimension` under [benchmarks.{suite}]."
            )
    benchmarks = {}
    for name in expanded(own, own):
        where, shared = inherited.get(name, (name, {}))
        place = place_of("benchmarks", name if name in own else where)
        benchmarks[name] = read_benchmark(name, shared | own.get(name, {}), place)
    return benchmarks


def read_benchmark(name: str, keys: Mapping[str, Any], where: str) -> BenchmarkEntry:
    """Validate one benchmark's keys. `where` names the entry in error messages."""
    check_name(name, where)
    if "kind" not in keys and keys.keys() & {"file", "dataset"} and name not in BUILT_IN:
        keys = {**keys, "kind": MIXED}
    is_plugin = names_a_plugin(keys.get("kind"), TAKEN_NAMES)
    try:
        if is_plugin:
            registry.check_not_built_in(name)
        else:
            entry_table = registry.benchmark_class(name, keys.get("kind")).Entry
            if keys.get("kind") in ROW_KINDS and keys.keys() - entry_table.model_fields.keys():
                # The key may be for rows of another kind, which only the file can tell.
                entry_table = registry.benchmark_class(name, MIXED).Entry
    except EvalsiteError as error:
        raise EvalsiteError(f"{where}: {error}") from None
    return read_plugin_entry(keys, where) if is_plugin else validate(entry_table, keys, where)
