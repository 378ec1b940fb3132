"""Validates a plugin's own settings, and removes secrets and paths before they are published."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from evalsite.config.schema import BenchmarkEntry
from evalsite.config.validation import TableT, validate
from evalsite.core.hashing import digest, sha256
from evalsite.errors import EvalsiteError
from evalsite.plugins.loading import Plugin
from evalsite.util.text import last_name, starts_like_a_path
from runners.secrets import SECRET_WORDS, is_secret

_SECRETS = (SecretStr, SecretBytes)
_ADDRESS = re.compile(r"[\w+.-]+://|(localhost|[\w-]+(\.[\w-]+)+):\d{2,5}(/|\Z)")
# Reading all of a file of weights would hold up every run.
_MOST_BYTES_HASHED = 2**26


def read_settings(
    plugin: Plugin,
    member: str,
    base: type[TableT],
    keys: Mapping[str, Any],
    where: str,
    beside: Collection[str] = (),
) -> TableT:
    """Validate an entry's keys with the plugin's settings class `member`, a subclass of `base`.

    `beside` names the keys that never reach the plugin, and `where` names the entry in errors.
    """
    table = getattr(plugin.cls, member)
    if not (isinstance(table, type) and issubclass(table, base)):
        raise EvalsiteError(
            f"{plugin.name}: `{member}` must be a subclass of evalsite.{base.__name__}."
        )
    redeclared = [
        name
        for cls in table.__mro__[: table.__mro__.index(base)]
        for name in getattr(cls, "__annotations__", ())
        if name in beside or (name in base.model_fields and name != "concurrency")
    ]
    if redeclared:
        raise EvalsiteError(
            f"{plugin.name}: every entry has the key {redeclared[0]!r} already. Rename yours."
        )
    with plugin.code.explaining(EvalsiteError):
        settings = validate(table, keys, where, also=beside)
        digest(_cleaned(own_values(settings, base), Path(), str))  # fails here if it is no JSON
    for name, value in own_values(settings, base).items():
        # A secret is left out of all hashes, so a change to such a setting would go unnoticed.
        if SECRET_WORDS.search(name) and isinstance(value, str | dict | list):
            raise EvalsiteError(
                f"{plugin.name}: the setting {name!r} is named like a key. If it is one, declare "
                "it a pydantic.SecretStr. If it decides results, rename it."
            )
    return settings


def own_values(settings: BaseModel, base: type[BaseModel]) -> dict[str, Any]:
    """The values of the settings that a plugin adds to `base`."""
    return settings.model_dump(exclude=set(base.model_fields))


def identity_settings(values: dict[str, Any], root: Path) -> dict[str, Any]:
    """A plugin's settings to hash and publish. Secrets are dropped; paths and URLs are hashed."""

    def hashed(place: str) -> dict[str, str]:
        if not ((path := _on_disk(place, root)) and path.is_file()):
            return {"hash": digest(place)[:12]}
        # A file is identified by its content, not its path.
        with path.open("rb") as file:
            start = sha256(file.read(_MOST_BYTES_HASHED))
        return {"hash": digest([start, path.stat().st_size])[:12]}

    return _cleaned(values, root, hashed)


def published_settings(entry: BenchmarkEntry, root: Path) -> dict[str, Any]:
    """A plugin benchmark's own settings as the site shows them, without secrets or folders."""

    def stand_in(place: str) -> str:
        return "ADDRESS" if _ADDRESS.match(place) else last_name(place)

    if entry.closed:  # its settings may hold its questions or keys
        return {}
    values = own_values(entry, BenchmarkEntry)
    given = {key: value for key, value in values.items() if key in entry.model_fields_set}
    return _cleaned(given, root, stand_in)


def _cleaned(values: dict[str, Any], root: Path, stand_in: Callable[[str], Any]) -> dict[str, Any]:
    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return _cleaned(value, root, stand_in)
        if isinstance(value, list | tuple):
            return [cleaned(item) for item in value if not isinstance(item, _SECRETS)]
        if isinstance(value, set | frozenset):
            return sorted(cleaned(list(value)), key=digest)
        plain = to_jsonable_python(value)
        is_place = isinstance(value, Path) or (isinstance(plain, str) and _is_place(plain, root))
        return stand_in(plain) if is_place else plain

    return {
        str(key): cleaned(value)
        for key, value in values.items()
        if value is not None and not _is_key(str(key), value)
    }


def _is_key(name: str, value: object) -> bool:
    is_text = isinstance(value, str | dict | list)
    return isinstance(value, _SECRETS) or (is_text and is_secret(name, value))


def _is_place(text: str, root: Path) -> bool:
    if _ADDRESS.match(text) or starts_like_a_path(text):
        return True
    # Only the disk can tell a relative path from other text.
    return bool(re.search(r"\w[/.]\w", text) and _on_disk(text, root))


def _on_disk(text: str, root: Path) -> Path | None:
    with suppress(OSError, RuntimeError, ValueError):  # text that no path could be
        if (path := root / Path(text).expanduser()).exists():
            return path
    return None
