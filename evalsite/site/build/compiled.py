"""Compiled templates and chart designs, kept in the cache. They are most of a small build."""

import sys
from contextlib import suppress
from pathlib import Path

from jinja2 import BytecodeCache
from jinja2.bccache import Bucket

from evalsite.site.build.code_hashes import renderer_digest
from evalsite.util.cache import cache_folder
from evalsite.util.files import write_whole


def read(name: str) -> bytes | None:
    try:
        return _path(name).read_bytes() or None
    except OSError:
        return None


def keep(name: str, content: bytes) -> None:
    with suppress(OSError):  # a build works without a cache
        write_whole(_path(name), content)


class TemplateCache(BytecodeCache):
    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        """By folder name and not by path, since each release is built with a copy of the theme."""
        return super().get_cache_key(name, filename and Path(filename).parent.name)

    def load_bytecode(self, bucket: Bucket) -> None:
        if content := read(bucket.key):
            bucket.bytecode_from_string(content)

    def dump_bytecode(self, bucket: Bucket) -> None:
        keep(bucket.key, bucket.bytecode_to_string())


def _path(name: str) -> Path:
    return (
        cache_folder() / "compiled" / f"{sys.implementation.cache_tag}-{renderer_digest()}" / name
    )
