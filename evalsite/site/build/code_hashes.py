"""Hashes of the renderer's code and libraries, used as cache keys and by `verify`."""

from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from evalsite.core.hashing import digest, sha256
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
