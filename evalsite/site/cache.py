"""The cache for everything that a build can reuse, and the hashes of code that key it.

There is one rule. Each entry is tied to a hash of the source files and libraries that made it, and
is read back only while that hash is the same. The three hashes cover nested parts of evalsite, so
that a change throws away no more than it must: `markup_hash`, `renderer_hash` and `package_hash`.

A rendered release is not stored here, since the site itself holds it. Its contents.json has its
key, which includes `renderer_hash`.
"""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TypeVar

from jinja2 import BytecodeCache
from jinja2.bccache import Bucket
from pydantic import TypeAdapter
from pydantic_core import to_json

from evalsite.core.hashing import digest, sha256
from evalsite.site.i18n.declarations import Declaration, declarations
from evalsite.util.cache import cache_folder
from evalsite.util.files import write_whole
from evalsite.version import __version__

_PACKAGE = str(Path(__file__).parents[1]) + os.sep
_MARKUP_LIBRARIES = ("pyromark", "math-core", "pygments")
_LIBRARIES = (
    *("jinja2", "altair", "vl-convert-python", "mkdocs", "mkdocs-material"),
    *("markdown-it-py", "lxml", *_MARKUP_LIBRARIES),
)

_Value = TypeVar("_Value")


@cache
def markup_hash() -> str:
    """Hash of the code and libraries that render the text in transcript files."""
    versions = {name: metadata.version(name) for name in _MARKUP_LIBRARIES}
    return _code_hash(["site/markup/", "site/text.py"], versions)


@cache
def renderer_hash() -> str:
    """Hash of the code, templates, translations and libraries that render a site's pages."""
    return digest([_code_hash(["site/"], library_versions()), cached_declarations()])


@cache
def package_hash() -> str:
    """Hash of all of evalsite's code and of the libraries that render pages."""
    return _code_hash([""], library_versions())


@cache
def cached_declarations() -> list[Declaration]:
    """The bilingual texts declared in evalsite's source, cached until that source changes."""
    stored = BuildCache(cache_folder() / "compiled", package_hash())
    content = stored.get("declarations", lambda: to_json(declarations()))
    return [Declaration(*each) for each in json.loads(content)]


@cache
def library_versions() -> dict[str, str]:
    """The installed versions of evalsite and of the libraries that render pages, by name."""
    return {"evalsite": __version__} | {name: metadata.version(name) for name in _LIBRARIES}


def file_hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: sha256(content) for path, content in files.items()}


def _code_hash(prefixes: Sequence[str], versions: Mapping[str, str]) -> str:
    files = {path: sha for path, sha in _source_hashes().items() if path.startswith((*prefixes,))}
    return digest([files, versions])


@cache
def _source_hashes() -> dict[str, str]:
    found = {}
    # Without pathlib, which would take longer than the hashing.
    for folder, inner, names in os.walk(_PACKAGE):
        inner[:] = [name for name in inner if name != "__pycache__"]
        for path in (os.path.join(folder, name) for name in names):  # noqa: PTH118
            with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
                found[path.removeprefix(_PACKAGE).replace(os.sep, "/")] = sha256(file.read())
    return found


@dataclass(frozen=True)
class BuildCache:
    """A folder of cached build results, valid for the code whose hash is `code_hash`.

    An entry is written atomically and starts with a checksum of its content and `code_hash`. One
    that is missing, damaged or made by other code is a miss. A failed write is ignored, since a
    build works without its cache.
    """

    folder: Path
    code_hash: str

    @classmethod
    def in_scratch(cls, scratch: Path, code_hash: str) -> "BuildCache":
        """The cache of one site, inside that site's scratch folder."""
        return cls(scratch / "build-cache", code_hash)

    @classmethod
    def compiled(cls) -> "BuildCache":
        """The cache of compiled templates and chart designs, which all of a user's boards share."""
        # A folder for each installation, so that two of them do not overwrite each other's.
        name = f"{sys.implementation.cache_tag}-{renderer_hash()}"
        return cls(cache_folder() / "compiled" / name, renderer_hash())

    def read(self, name: str) -> bytes | None:
        try:
            checksum, _, content = (self.folder / name).read_bytes().partition(b"\n")
        except OSError:
            return None
        return content if checksum == self._checksum(content) else None

    def write(self, name: str, content: bytes) -> None:
        with suppress(OSError):
            write_whole(self.folder / name, self._checksum(content) + b"\n" + content)

    def get(self, name: str, make: Callable[[], bytes]) -> bytes:
        """Read an entry, or on a miss call `make` and store what it returns."""
        if (content := self.read(name)) is None:
            self.write(name, content := make())
        return content

    def load(self, name: str, shape: type[_Value]) -> _Value | None:
        """Read an entry that `save` stored, as a value of the type `shape`. None on a miss."""
        content = self.read(name)
        return None if content is None else TypeAdapter(shape).validate_json(content)

    def save(self, name: str, value: object) -> None:
        """Store a value as JSON, for `load` to read."""
        self.write(name, to_json(value))

    def _checksum(self, content: bytes) -> bytes:
        return sha256(self.code_hash.encode() + content).encode()


class TemplateCache(BytecodeCache):
    """Stores Jinja's compiled templates in the build cache. Compiling is most of a small build."""

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        # By folder name and not by path, since each release is built with a copy of the theme.
        return super().get_cache_key(name, filename and Path(filename).parent.name)

    def load_bytecode(self, bucket: Bucket) -> None:
        if content := BuildCache.compiled().read(bucket.key):
            bucket.bytecode_from_string(content)

    def dump_bytecode(self, bucket: Bucket) -> None:
        BuildCache.compiled().write(bucket.key, bucket.bytecode_to_string())
