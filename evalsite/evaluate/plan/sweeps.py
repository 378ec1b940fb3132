"""Finds the members of a sweep: the checkpoints on disk that match its pattern."""

import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalsite.config.board import Config
from evalsite.config.checkpoint_names import place, series_of
from evalsite.config.models import ModelConfig, SweepMember, read_model
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.database import open_results
from evalsite.store.results import queries
from evalsite.util.board_files import CONFIG_NAME, DATABASE_NAME
from runners.local.checkpoints.files import why_unready

log = logging.getLogger(__name__)


def members_on_disk(config: Config, sweep: ModelConfig) -> list[ModelConfig]:
    """A sweep's members in the order of their training steps, without incomplete checkpoints."""
    pattern = sweep.pattern(config.root)
    assert pattern
    if sweep.id == sweep.name:
        raise EvalsiteError(
            f'{CONFIG_NAME}: a sweep needs a name. Write [models.NAME] with model = "{sweep.name}".'
        )
    members, labels = [], pattern.labels(config.root)
    last_whole: dict[str, Path] = {}
    # A pattern on the command line may pick out some members of a sweep that has an entry.
    others = [] if config.is_sweep(sweep.id) else _sweeps(config)
    owners = {folder: (other, label) for other, label, folder in _folders(config, others)}
    for label in labels:
        owner = owners.get(_where(config, pattern.folder(label)), (sweep, label))
        member = _member(config, *owner)
        if sweep.entry.evaluate and not member.entry.evaluate:
            continue
        folder = place(config.root, member.name)
        if problem := why_unready(folder, last_whole.get(series_of(label))):
            log.warning("Skipping %s: %s.", member.id, problem)
        else:
            last_whole[series_of(label)] = folder
            members.append(member)
    if not members:
        found = "no whole checkpoint" if labels else "no folder"
        raise EvalsiteError(
            f"{sweep.id}: {found} matches {place(config.root, sweep.name)}. Correct the pattern, "
            "or wait for the trainer. With `evaluate = false`, an entry only keeps its results."
        )
    return members


def sweep_of_pattern(config: Config, given: ModelConfig) -> ModelConfig:
    """The listed sweep with the same folder pattern as `given`, or else a new sweep."""
    pattern = given.pattern(config.root)
    assert pattern
    for sweep in _sweeps(config):
        if _where(config, sweep.name) == _where(config, given.name):
            return sweep
    name = pattern.default_name(config.root)
    if config.is_sweep(name):
        raise EvalsiteError(
            f"{given.name} would be the sweep {name}, but in {CONFIG_NAME} that has another "
            "pattern. Give it an entry under a name of its own."
        )
    return replace(given, id=name)


def named_member(config: Config, name: str, settings: Mapping[str, Any]) -> ModelConfig | None:
    """The sweep member with this id or folder, or None."""
    sweeps = _sweeps(config) + (_sweeps_without_entry(config) if "runner" in settings else [])
    folder, ids = _where(config, name), []
    for sweep, label, place_of_it in _folders(config, sweeps):
        ids.append(f"{sweep.id}/{label}")
        if name == ids[-1] or place_of_it == folder:
            # It stays in its sweep, so that naming a checkpoint alone does not make it public.
            return _member(config, sweep, label)
    if "runner" not in settings and any(name.startswith(f"{sweep.id}/") for sweep in sweeps):
        raise EvalsiteError(f"the sweep has no folder for {name}. {suggest(name, ids)}".strip())
    return None


def _folders(config: Config, sweeps: list[ModelConfig]) -> Iterator[tuple[ModelConfig, str, str]]:
    for sweep in sweeps:
        if pattern := sweep.pattern(config.root):
            for label in pattern.labels(config.root):
                yield sweep, label, _where(config, pattern.folder(label))


def _sweeps_without_entry(config: Config) -> list[ModelConfig]:
    """The sweeps of stored runs, which may have no entry in evalsite.toml."""
    found: dict[tuple[str, str], str] = {}
    for path in filter(Path.exists, dict.fromkeys([config.root / DATABASE_NAME, config.database])):
        with open_results(path) as database, database.snapshot():
            members = queries.sweep_members(database).values()
        found |= {(each.sweep, each.pattern): each.runner for each in members}
    return [
        read_model(id, {"runner": runner, "model": pattern}, f"model {id}")
        for (id, pattern), runner in found.items()
    ]


def _member(config: Config, sweep: ModelConfig, label: str) -> ModelConfig:
    pattern, id = sweep.pattern(config.root), f"{sweep.id}/{label}"
    assert pattern
    keys = sweep.keys_of_member(label, pattern.folder(label))
    model = config.models.get(id) or read_model(id, keys, f"model {id}")
    member = SweepMember(sweep.id, label, config.is_sweep(sweep.id), sweep.name)
    return replace(model, member=member)


def _sweeps(config: Config) -> list[ModelConfig]:
    return [model for id, model in config.models.items() if config.is_sweep(id)]


def _where(config: Config, path: str) -> str:
    return os.path.realpath(place(config.root, path))
