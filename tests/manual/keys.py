"""The tables of evalsite.toml's keys, from the settings classes.

A key's meaning is the docstring under its field. Its links start from docs/. Where the field's own
default does not tell, it ends in a sentence "Default: ...".
"""

import ast
import inspect
import json
import re
from collections import defaultdict
from functools import cache
from itertools import pairwise
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from evalsite.benchmarks.registry import (
    KINDS,
    MIXED,
    SUITES,
    benchmark_class,
    built_ins_by_dimension,
)
from evalsite.config.benchmarks import _IMPORTED_KEYS, ImportedEntry
from evalsite.config.loading import _ConfigFile
from evalsite.config.schema import BenchmarkEntry, ModelEntry, SamplingSettings
from runners import RUNNERS, RunnerSettings, runner_class
from tests.manual.markdown import either, table

HEADER = ["Key", "Default", "Meaning"]


def key_parts():
    tables = {name: _table_in(field) for name, field in _ConfigFile.model_fields.items()}
    tables |= {"benchmarks": BenchmarkEntry, "models": ModelEntry, "sampling": SamplingSettings}
    rows = {name: _rows(settings) for name, settings in tables.items()}
    rows["models"] += _rows(RunnerSettings)
    rows["imported"] = _rows(ImportedEntry, _IMPORTED_KEYS)

    runners = {name: runner_class(name).Settings for name in RUNNERS}
    benchmarks = {
        name: benchmark_class(name, name).Entry for name in (*KINDS, *built_ins_by_dimension())
    }
    del benchmarks[MIXED]  # it takes the keys of the other kinds
    added = _added_rows(benchmarks, BenchmarkEntry)
    rows["own-questions"] = added.pop(tuple(kind for kind in KINDS if kind != MIXED))
    return {name: table(HEADER, found) for name, found in rows.items()} | {
        "runners": _tables_by_user(_added_rows(runners, RunnerSettings)),
        "built-ins": _tables_by_user(added),
    }


def _added_rows(classes, base):
    """The rows that `base` lacks, by the names of the classes that have them."""
    users, common = defaultdict(list), _rows(base)
    for name, settings in classes.items():
        for row in _rows(settings):
            if row not in common:
                users[row].append(name)
    rows = defaultdict(list)
    for row, names in users.items():
        rows[tuple(names)].append(row)
    return rows


def _tables_by_user(rows):
    """A heading and a table for each set of runners or benchmarks that share settings."""
    suites = {tuple(sorted(suite.choosable)): [f"{name}-*"] for name, suite in SUITES.items()}
    return "\n\n".join(
        f"#### {', '.join(f'`{name}`' for name in suites.get(names, names))}\n\n"
        + table(HEADER, found)
        for names, found in rows.items()
    )


def _rows(settings, keys=None, prefix=""):
    rows = []
    for key in keys or settings.model_fields:
        field = settings.model_fields[key]
        meaning, _, stated = _meaning(settings, key).partition(" Default: ")
        choices = [json.dumps(choice) for choice in _choices(field.annotation)]
        if not all(choice in meaning for choice in choices):
            meaning += f" {either(choices)}."
        rows.append((f"`{prefix}{key}`", stated.removesuffix(".") or _default(field), meaning))
        if (inner := _table_in(field)) not in (None, SamplingSettings):
            by_id = "ID." if get_origin(field.annotation) is dict else ""
            rows += _rows(inner, prefix=f"{prefix}{key}.{by_id}")
    return rows


def _default(field):
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, [], {}):
        return ""
    return f"`{json.dumps(field.default)}`"


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if type(None) in get_args(annotation):
        return _choices(get_args(annotation)[0])
    return ()


def _table_in(field):
    types = (field.annotation, *get_args(field.annotation))
    return next((t for t in types if inspect.isclass(t) and issubclass(t, BaseModel)), None)


def _meaning(settings, key):
    owner = next(cls for cls in settings.__mro__ if key in inspect.get_annotations(cls))
    meanings = _docstrings(inspect.getmodule(owner))
    assert (owner.__name__, key) in meanings, f"write a docstring under {owner.__name__}.{key}"
    meaning = " ".join(meanings[owner.__name__, key].split())
    return re.sub(r"\]\((?=[\w/-]+\.md)", "](../", meaning)  # the page lies in docs/reference/


@cache
def _docstrings(module):
    return {
        (node.name, field.target.id): text.value.value
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.ClassDef)
        for field, text in pairwise(node.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }
