"""Suggesting evalsite.toml entries for models and benchmarks that were run but are not listed."""

from collections.abc import Iterator
from glob import escape
from itertools import product
from pathlib import Path
from typing import Any

import tomli_w

from evalsite.benchmarks.registry import TAKEN_NAMES
from evalsite.board.visibility.rules import Visibility
from evalsite.config.models import ModelConfig, read_model
from evalsite.config.plugins import plugin_file
from evalsite.errors import EvalsiteError
from evalsite.store.results.records import Run
from evalsite.util.text import visible_toml
from runners import RUNNERS
from runners.secrets import without_secrets

_Keys = dict[str, Any]


def entries_to_add(visibility: Visibility) -> str:
    """TOML entries, without secrets, for unlisted models and benchmarks as they last ran."""
    runs = [run for run in visibility.runs if not run.is_imported]
    # A trial's settings count only where there is no full run.
    runs.sort(key=lambda run: run.limit is None)
    by_model, by_benchmark = {r.model: r for r in runs}, {r.benchmark: r for r in runs}
    root = visibility.config.root
    entries = [_model_entry(by_model[id], root) for id in visibility.unlisted_models]
    entries += [_benchmark_entry(by_benchmark[n], root) for n in visibility.unlisted_benchmarks]
    return "\n".join(entries)


def _model_entry(run: Run, root: Path) -> str:
    identity, runner = run.identity, run.row.runner
    if run.row.origin == "submitted" and runner != "replay":  # its address is someone else's
        return _as_toml("models", run.model, {"evaluate": False}, [])
    given = stored = run.row.runner_settings
    if runner not in RUNNERS:
        given = {"api_key_env": given.get("api_key_env"), **identity.get("settings", {})}
    given = {key: value for key, value in given.items() if value is not None}
    given |= {key: identity[key] for key in ("sampling", "take") if key in identity}
    secret = [key for key in given if key != "api_key_env" and _is_secret(key, given[key])]
    given = {key: value for key, value in given.items() if key not in secret}
    notes = [f"Add its `{key}`, which may hold a key." for key in secret if stored.get(key)]
    if any("/..." in address for address in stored.get("base_url", [])):
        notes.append("Complete `base_url`, where a part that looks like a key was left out.")

    # A run stores no path of a checkpoint or a plugin, but its digest tells the right guess.
    names = [identity["name"]] if "name" in identity else _places(run.model, root)
    for place, name in product(_plugin_places(runner, root), names):
        keys = {"runner": place, "model": name, **given}
        if (model := _read(run.model, keys)) and model.settings_digest == run.row.model_digest:
            return _as_toml("models", run.model, _shortest(model), notes)
    keys = {"runner": runner, "model": names[0], **given, "evaluate": False}
    if not (model := _read(run.model, keys)):
        model = read_model(run.model, {"evaluate": False}, run.model)
    notes.append("To run it again, give its paths and settings as it ran, and remove `evaluate`.")
    return _as_toml("models", run.model, _shortest(model), notes)


def _benchmark_entry(run: Run, root: Path) -> str:
    kind, keys, notes = run.row.description["settings"].get("kind"), {}, []
    if kind and kind not in TAKEN_NAMES:
        keys["kind"] = _plugin_places(kind, root)[0]
        notes.append("Check `kind`. `evalsite run` then ranks the stored replies.")
    if run.row.judge and not run.row.settings_digests.get("judge"):
        notes.append("To run it again, name its judge with --judge or under [judge].")
    return _as_toml("benchmarks", run.benchmark, keys, notes)


def _is_secret(name: str, value: object) -> bool:
    return bool(without_secrets({name: value}) != {name: value})


def _plugin_places(reference: str, root: Path) -> list[str]:
    if not (file := plugin_file(reference)):
        return [reference]
    return [place + reference.removeprefix(file.path) for place in _places(file.path, root)]


def _places(name: str, root: Path) -> list[str]:
    """The ways to write each path to `name` up to two folders below `root`. If none, `name`."""

    def spellings(path: Path) -> Iterator[str]:
        relative = path.relative_to(root).as_posix()
        for written in (relative, f"./{relative}", str(path.absolute())):
            yield from (written, f"{written}/") if path.is_dir() else (written,)

    paths = (path for depth in range(3) for path in sorted(root.glob("*/" * depth + escape(name))))
    return [written for path in paths for written in spellings(path)] or [name]


def _read(id: str, keys: _Keys) -> ModelConfig | None:
    try:
        return read_model(id, keys, id)
    except EvalsiteError:
        return None


def _shortest(model: ModelConfig) -> _Keys:
    """A model's settings without those that only repeat a default."""

    def meaning(each: ModelConfig) -> list[object]:
        entry = each.entry.model_dump(exclude={"model"})
        return [each.name, entry, each.runner_settings.model_dump()]

    keys = dict(model.keys)
    for key in reversed(list(keys)):
        fewer = {name: value for name, value in keys.items() if name != key}
        other = key != "model" and _read(model.id, fewer)
        if other and meaning(other) == meaning(model):
            keys = fewer
    if isinstance(addresses := keys.get("base_url"), list) and len(addresses) == 1:
        keys["base_url"] = addresses[0]
    return keys


def _as_toml(table: str, name: str, keys: _Keys, notes: list[str]) -> str:
    # The header is written apart, as an entry that has only tables would get none.
    header = tomli_w.dumps({table: {name: {}}})
    body = tomli_w.dumps({table: {name: keys}}).removeprefix(header)
    return visible_toml(header + "".join(f"# {note}\n" for note in notes) + body)
