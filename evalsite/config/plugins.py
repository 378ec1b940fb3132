"""Entries that name a plugin. They are read without importing it, so `build` needs no plugin."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field

from evalsite.config.schema import BenchmarkEntry
from evalsite.config.validation import validate
from evalsite.errors import EvalsiteError
from runners import RunnerSettings
from runners.secrets import is_secret

_FILE = re.compile(r"(.+\.py)(?::(\w+))?")
_ENTRY_POINT = re.compile(r"\w[\w.-]*")
# Mistyped, these would pass for a plugin's own keys, and a build would show what they hide.
_SECRECY_KEYS = ("private", "closed", "transcripts")


class PluginFile(NamedTuple):
    """A reference to a plugin's file, written `path.py` or `path.py:Class`."""

    path: str
    class_name: str | None


class PluginEntry(BenchmarkEntry):
    """A plugin benchmark's entry as written, before the plugin's own class has validated it."""

    kind: str
    # The leak check guards the files that these two name.
    file: Path | None = None
    folder: Path | None = None
    written: dict[str, Any] = Field(default_factory=dict)  # the keys that only the plugin knows


class PluginSettings(RunnerSettings):
    """A plugin runner's unvalidated settings. The leak check reads the declared fields."""

    model_config = ConfigDict(extra="allow")

    base_url: str | list[str] = []
    api_key_env: str | None = None
    headers: dict[str, str] = {}
    file: str | None = None

    def identity_fields(self) -> dict[str, Any]:
        written = self.model_dump(mode="json", exclude_unset=True, exclude={"concurrency"})
        return {key: value for key, value in written.items() if not is_secret(key, value)}


def plugin_file(reference: str) -> PluginFile | None:
    """Parse a reference to a plugin's file, or return None if it is no such reference."""
    match = _FILE.fullmatch(reference)
    return PluginFile(match[1], match[2]) if match else None


def names_a_plugin(reference: object, built_in: Collection[str]) -> bool:
    """Whether a `kind` or `runner` value names a plugin's file or entry point."""
    if not isinstance(reference, str) or not reference.isprintable():
        return False
    if plugin_file(reference):
        return True
    # A name that is very close to a built-in's is taken for a typo.
    is_taken = get_close_matches(reference.lower(), built_in, n=1, cutoff=0.85)
    return bool(_ENTRY_POINT.fullmatch(reference)) and not is_taken


def read_plugin_entry(keys: Mapping[str, Any], where: str) -> PluginEntry:
    own = {key: value for key, value in keys.items() if key not in BenchmarkEntry.model_fields}
    _check_own_keys(own, where)
    known = {key: value for key, value in keys.items() if key in PluginEntry.model_fields}
    return validate(PluginEntry, known | {"written": own}, where)


def read_plugin_settings(own: Mapping[str, Any], where: str) -> PluginSettings:
    _check_own_keys(own, where)
    return validate(PluginSettings, own, where)


def _check_own_keys(keys: Collection[str], where: str) -> None:
    for key in keys:
        if near := get_close_matches(key.lower(), _SECRECY_KEYS, n=1, cutoff=0.8):
            remedy = "Remove it." if key in near else f"Did you mean {near[0]!r}?"
            raise EvalsiteError(f"{where}: unknown key {key!r}. {remedy}")
