"""Skipping a build when neither its inputs nor the built site have changed since the last one."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from evalsite.config.board import Config
from evalsite.core.hashing import digest
from evalsite.publishing.build.record import (
    BuildRecord,
    public_folder,
    record_path,
    scratch_folder,
    visibility_hash,
)
from evalsite.publishing.news.edited import question_files
from evalsite.publishing.news.types import News
from evalsite.site.build.cache import BuildCache, file_hashes, package_hash
from evalsite.site.pages.own_pages import read_own_files
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.files import file_hash, files_in

_SECOND = 10**9

log = logging.getLogger(__name__)


class LastBuild(BaseModel):
    """The cached outcome of the last build, with hashes of its inputs and outputs."""

    inputs: str | None
    outputs: str
    newest: str
    is_draft: bool
    warnings: list[str]
    news: News


def unless_unchanged(config: Config, build: Callable[[], tuple[BuildRecord, News]]) -> LastBuild:
    """Call `build`, unless nothing has changed. Then repeat the last build's warnings instead."""
    cache, inputs = BuildCache.in_scratch(scratch_folder(config), package_hash()), _inputs(config)
    last = cache.load("last-build", LastBuild)
    if inputs and last and (last.inputs, last.outputs) == (inputs, _outputs(config)):
        for warning in last.warnings:
            log.warning("%s", warning)
        return last
    with _noting_warnings() as warnings:
        record, news = build()
    last = LastBuild(
        inputs=inputs,
        outputs=_outputs(config),
        newest=record.newest,
        is_draft=record.draft is not None,
        warnings=warnings,
        news=news,
    )
    cache.save("last-build", last)
    return last


def _inputs(config: Config) -> str | None:
    """Hash of a build's inputs, or None if the database's timestamp could be hiding a change."""
    database = config.database.resolve()
    if not database.is_file() or Path(f"{database}-wal").exists():
        return None
    changed = database.stat().st_mtime_ns
    # A second write within one tick of the file system's clock leaves the same time.
    if time.time_ns() - changed < (_SECOND // 20 if changed % _SECOND else 2 * _SECOND):
        return None
    return digest(
        [
            _stamp(database),
            [repr(config), file_hash(config.root / CONFIG_NAME), visibility_hash(config)],
            file_hashes(read_own_files(config.site_folder / "pages", config.site.logo)),
            {name: list(map(file_hash, files)) for name, files in question_files(config).items()},
        ]
    )


def _outputs(config: Config) -> str:
    folder, record = public_folder(config), record_path(config)
    stamps = {name: _stamp(folder / name) for name in files_in(folder)}
    return digest([stamps, record.exists() and _stamp(record)])


def _stamp(file: Path) -> list[int]:
    status = file.lstat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    warnings: list[str] = []

    class Noting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())
            if logging.lastResort and not is_shown:
                logging.lastResort.handle(record)

    logger, handler = logging.getLogger("evalsite"), Noting(logging.WARNING)
    is_shown = logger.hasHandlers()
    logger.addHandler(handler)
    try:
        yield warnings
    finally:
        logger.removeHandler(handler)
