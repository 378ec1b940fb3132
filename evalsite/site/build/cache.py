"""Hashes of the renderer's code and libraries, used as cache keys and by `verify`."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from jinja2 import BytecodeCache
from jinja2.bccache import Bucket

from evalsite.core.hashing import digest, sha256
from evalsite.util.cache import cache_folder
from evalsite.util.files import write_whole
from evalsite.version import __version__

_PACKAGE = Path(__file__).parents[1]
_MARKUP_LIBRARIES = ("pyromark", "math-core", "pygments")
_LIBRARIES = (
    *("jinja2", "altair", "vl-convert-python", "mkdocs", "mkdocs-material"),
    *("markdown-it-py", *_MARKUP_LIBRARIES),
)


@cache
def renderer_digest() -> str:
    return digest([_source_hashes("**/*"), library_versions()])


@cache
def markup_digest() -> str:
    """Hash of only the code and libraries that render the text in transcript files."""
    versions = list(map(metadata.version, _MARKUP_LIBRARIES))
    return digest([_source_hashes("markup/*.py"), _source_hashes("text.py"), versions])


def _source_hashes(pattern: str) -> dict[str, str]:
    return {
        file.relative_to(_PACKAGE).as_posix(): sha256(file.read_bytes())
        for file in _PACKAGE.glob(pattern)
        if file.is_file() and "__pycache__" not in file.parts
    }


def library_versions() -> dict[str, str]:
    return {"evalsite": __version__} | {name: metadata.version(name) for name in _LIBRARIES}


def hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: sha256(content) for path, content in files.items()}


def read(name: str) -> bytes | None:
    try:
        return _entry(name).read_bytes() or None
    except OSError:
        return None


def keep(name: str, content: bytes) -> None:
    with suppress(OSError):  # a build works without a cache
        write_whole(_entry(name), content)


class TemplateCache(BytecodeCache):
    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        """By folder name and not by path, since each release is built with a copy of the theme."""
        return super().get_cache_key(name, filename and Path(filename).parent.name)

    def load_bytecode(self, bucket: Bucket) -> None:
        if content := read(bucket.key):
            bucket.bytecode_from_string(content)

    def dump_bytecode(self, bucket: Bucket) -> None:
        keep(bucket.key, bucket.bytecode_to_string())


def _entry(name: str) -> Path:
    return (
        cache_folder() / "compiled" / f"{sys.implementation.cache_tag}-{renderer_digest()}" / name
    )
