"""Reading the entries under [models] in evalsite.toml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from evalsite.config.checkpoint_names import FolderPattern
from evalsite.config.plugins import names_a_plugin, read_plugin_settings
from evalsite.config.schema import ModelEntry
from evalsite.config.validation import check_name, place_of, validate
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError, suggest
from runners import RUNNERS, RunnerSettings, is_local, runner_class
from runners.api.providers import providers
from runners.api.request_body import merged
from runners.facts import FACT_KEYS

# By runner, the hosts on which the maker of its default API describes its models.
_MAKERS_PAGES = {"openai": r"(^|\.)openai\.com$", "anthropic": r"(^|\.)(anthropic|claude)\.com$"}


class SweepMember(NamedTuple):
    """A checkpoint's place in a sweep, which is a series of checkpoints that match one pattern."""

    sweep: str
    label: str  # what the pattern's wildcards matched
    has_entry: bool  # the sweep is listed in evalsite.toml
    pattern: str


@dataclass(frozen=True)
class ModelConfig:
    """One model's validated settings: the common ones in `entry`, and those of its runner."""

    id: str
    entry: ModelEntry
    runner_settings: RunnerSettings
    keys: Mapping[str, Any]  # as written
    member: SweepMember | None = None
    is_stand_in: bool = False  # for a member that ran with flags, and that no entry describes

    @property
    def name(self) -> str:
        return self.entry.model or self.id

    @property
    def is_only_described(self) -> bool:
        """Whether the model's entry lacks `runner` and all runner settings."""
        return self.keys.keys() <= ModelEntry.model_fields.keys() - {"runner"}

    @property
    def has_plugin(self) -> bool:
        return self.entry.runner not in RUNNERS

    @property
    def settings_digest(self) -> str:
        """Hash of the settings that affect the model's replies. It does not read the weights."""
        chosen = [self.id, self.name, self.entry.sampling.given(), self.entry.take]
        chosen += [self.entry.runner] if self.has_plugin else []
        of_runner = self.runner_settings.identity_fields()
        return digest([*chosen, of_runner] if of_runner else chosen)

    def check_address(self) -> None:
        """Raise if `url` looks like a mistake for `base_url`: the default API would be asked."""
        default = getattr(self.runner_settings, "base_url", None)
        if not (self.entry.url and default) or {"base_url", "provider"} & self.keys.keys():
            return
        if not re.search(_MAKERS_PAGES[self.entry.runner], urlsplit(self.entry.url).hostname or ""):
            raise EvalsiteError(
                f"{self.id}: `url` is only its home page, so requests would go to {default[0]}. If "
                f"`url` is its server, rename that key to `base_url`. Otherwise add "
                f'base_url = "{default[0]}".'
            )

    def pattern(self, root: Path) -> FolderPattern | None:
        """The pattern of checkpoint folders if this entry is a sweep, and otherwise None."""
        if self.member or not is_local(self.entry.runner):
            return None
        return FolderPattern.read(self.name, root)

    def keys_of_member(self, label: str, folder: str) -> dict[str, Any]:
        """The settings of one checkpoint of this sweep. Checkpoints are private by default."""
        own: dict[str, Any] = {"formerly": [f"{old}/{label}" for old in self.entry.formerly]}
        if self.entry.title:
            own["title"] = f"{self.entry.title} {label}"
        return {"private": True, **self.keys, **own, "model": folder}


def read_models(entries: Mapping[str, dict[str, Any]], root: Path) -> dict[str, ModelConfig]:
    """Validate [models]. A checkpoint's entry without `model` inherits its sweep's settings."""
    models: dict[str, ModelConfig] = {}
    for id in sorted(entries, key=len):
        keys, member = entries[id], None
        for sweep in models.values() if "model" not in keys else ():
            label = id.removeprefix(f"{sweep.id}/")
            pattern = sweep.pattern(root) if label != id else None
            if pattern and pattern.matches(label):
                keys = merged(sweep.keys_of_member(label, pattern.folder(label)), keys)
                member = SweepMember(sweep.id, label, has_entry=True, pattern=sweep.name)
        models[id] = replace(read_model(id, keys, place_of("models", id)), member=member)
    return {id: models[id] for id in entries}


def read_model(model_id: str, keys: Mapping[str, Any], where: str) -> ModelConfig:
    check_name(model_id, where)
    has_plugin = names_a_plugin(keys.get("runner"), RUNNERS)
    common_keys = common_model_keys() if has_plugin else ModelEntry.model_fields.keys()
    common = {key: value for key, value in keys.items() if key in common_keys}
    entry = validate(ModelEntry, _implied_runner(keys, where) | common, where)
    own = {key: value for key, value in keys.items() if key not in common}
    if has_plugin:
        return ModelConfig(model_id, entry, read_plugin_settings(own, where), keys)
    if entry.runner not in RUNNERS:
        raise EvalsiteError(
            f"{where}: unknown runner {entry.runner!r}. {suggest(entry.runner, RUNNERS)} "
            "A plugin's file ends in .py."
        )
    settings = runner_class(entry.runner).Settings
    for key in own.keys() - settings.model_fields.keys():
        if users := [name for name in RUNNERS if key in runner_class(name).Settings.model_fields]:
            raise EvalsiteError(
                f"{where}: {key!r} is no setting of the runner {entry.runner}. "
                f"Remove it, or choose the runner {' or '.join(users)}."
            )
    runner_settings = validate(settings, own, where, also=ModelEntry.model_fields)
    try:
        runner_settings.check_sampling(entry.sampling.given())
    except ValueError as error:
        raise EvalsiteError(f"{where}: {error}") from None
    return ModelConfig(model_id, entry, runner_settings, keys)


def common_model_keys() -> set[str]:
    """The keys of a model's entry that are never passed to a plugin runner."""
    # A plugin may have a setting with the name of a fact, such as `url`.
    return ModelEntry.model_fields.keys() - FACT_KEYS


def _implied_runner(keys: Mapping[str, Any], where: str) -> dict[str, str]:
    if "provider" not in keys:
        return {}
    name = str(keys["provider"])
    if name not in providers():
        raise EvalsiteError(
            f"{where}: unknown provider {name!r}. {suggest(name.lower(), providers())} "
            "Any other needs only `base_url` and `api_key_env`."
        )
    runner = providers()[name].runner
    if keys.get("runner", runner) != runner:
        raise EvalsiteError(
            f"{where}: the provider {name} is reached with the runner {runner}. Remove `runner` "
            "or `provider`."
        )
    return {"runner": runner}
