"""Environments whose data comes as large files, which are converted once into the cache."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from evalsite.benchmarks.agents.agentbench import AgentBenchPart, SplitEntry
from evalsite.benchmarks.agents.environment import Environment
from evalsite.benchmarks.base import EntryT
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Composite
from evalsite.core.grade import HarnessError, as_harness_error
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.util.cache import build_once, cache_folder
from evalsite.util.files import file_hash, write_whole

QUICK_TO_HASH = 2**24  # bytes

TaskT = TypeVar("TaskT")

log = logging.getLogger(__name__)


class FolderEntry(SplitEntry):
    """The settings of an environment whose data the user downloads."""

    folder: Path | None = None
    """Where you put the download."""

    def protocol_settings(self) -> dict[str, Any]:
        """The settings without `folder`, since only the files' content is part of the protocol."""
        return {key: value for key, value in super().protocol_settings().items() if key != "folder"}


class DataEnvironment(Environment[EntryT]):
    """An environment whose tasks come from source files, which are converted before use."""

    form: ClassVar[str]
    """The name and version of the format that `convert` writes."""

    @staticmethod
    @abstractmethod
    def convert(files: Sequence[Path], target: Path) -> None:
        """Read the source files, and write the one file `target`."""

    @abstractmethod
    def source_files(self) -> list[Path]: ...

    @cached_property
    def checksums(self) -> list[str]:
        return [_checksum(file) for file in self.source_files()]

    @property
    def cache_file(self) -> Path:
        """The path of the converted file, which may not exist yet."""
        return cache_folder() / "worlds" / f"{self.form}-{digest(self.checksums)}"

    def converted(self) -> Path:
        """The path of the converted file, which is built first if need be."""
        self.prepare()
        return self.cache_file

    def prepare(self) -> None:
        files, target = self.source_files(), self.cache_file

        def build() -> None:
            partial = target.with_suffix(".partial")
            if sum(file.stat().st_size for file in files) > QUICK_TO_HASH:
                log.info("Reading %s into the cache, once. It can take long.", files[0].parent)
            partial.unlink(missing_ok=True)
            try:
                self.convert(files, partial)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

        build_once(target, f"the index of {files[0].parent}", target.exists, build)

    def in_split(self, tasks: Sequence[TaskT]) -> Sequence[TaskT]:
        """The tasks that belong to the configured split. By default, all of them."""
        return tasks


class UsersDownload(AgentBenchPart[FolderEntry], DataEnvironment[FolderEntry]):
    """An AgentBench environment whose data the user must download.

    It counts towards AgentBench's score only with the whole official download.
    """

    Entry = FolderEntry
    how_to_get: ClassVar[str]
    split_sizes: ClassVar[tuple[int, int]]  # test, then dev

    @abstractmethod
    def is_official(self) -> bool:
        """Whether the user's files are the whole official download."""

    def folder(self) -> Path:
        if self.entry.folder is None:
            raise self.lacking("no `folder` is set")
        folder = self.root / self.entry.folder.expanduser()
        if not folder.is_dir():
            raise self.lacking(f"{folder} is no folder")
        return folder

    def file(self, name: str) -> Path:
        if not (file := self.folder() / name).is_file():
            raise self.lacking(f"{file} is missing")
        return file

    def lacking(self, problem: str) -> EvalsiteError:
        """The error for missing files: it states `problem`, and says how to get them."""
        return EvalsiteError(
            f"{self.name} needs files that you download yourself, and {problem}. {self.how_to_get} "
            f'Then name their folder under [benchmarks.{self.name}], as in folder = "downloads".'
        )

    def check_ready(self) -> None:
        with as_harness_error():
            is_converted = self.cache_file.exists()
        if not is_converted:
            raise HarnessError(f"Its files are yet to be read. Run `evalsite prepare {self.name}`.")

    def in_split(self, tasks: Sequence[TaskT]) -> Sequence[TaskT]:
        test, dev = self.split_sizes
        if self.entry.split == "test":
            return tasks[:test]
        if len(tasks) <= test:
            raise EvalsiteError(
                f"{self.name}: the dev split starts after {test} tasks, and the folder has only "
                f"{len(tasks)}. Remove `split`, or use the whole download."
            )
        return tasks[test : test + dev]

    def part_of(self) -> Composite | None:
        return None if self._has_other_files() else super().part_of()

    def labels(self) -> list[str]:
        other = bilingual(
            "not the full official data, so no part of AgentBench's score",
            "并非完整的官方数据，不计入 AgentBench 得分",
        )
        return super().labels() + ([other] if self._has_other_files() else [])

    def _has_other_files(self) -> bool:
        return self.entry.folder is not None and not self.is_official()


def _checksum(file: Path) -> str:
    """A file's SHA-256 hash. For a large file it is cached until the file is touched."""
    try:
        status = file.stat()
        marks = [str(file.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        memo = cache_folder() / "worlds" / "checksums" / digest(marks)
        if memo.exists():
            return memo.read_text()
        checksum = file_hash(file)
        if status.st_size > QUICK_TO_HASH:
            write_whole(memo, checksum.encode())
    except OSError as error:
        raise EvalsiteError(f"cannot use {error.filename}: {error.strerror}.") from None
    return checksum
