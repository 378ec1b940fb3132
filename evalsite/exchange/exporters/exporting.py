"""`export --format`: today's scores and answers, as files for other programs."""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from evalsite.config.board import Config
from evalsite.errors import EvalsiteError
from evalsite.exchange import EXPORTS
from evalsite.exchange.exporters.contents import Contents
from evalsite.exchange.exporters.every_eval_ever import write_records
from evalsite.exchange.exporters.tables import write_tables
from evalsite.store.database import open_results
from evalsite.store.transfer.public import is_public
from evalsite.util.files import file_hash, files_in, swap_in
from evalsite.version import __version__

MANIFEST = "evalsite-export.json"
_REMEDY = "Move it away, or name another folder with -o."

log = logging.getLogger(__name__)


class Manifest(BaseModel):
    evalsite_version: str
    format: str
    results: int
    answers: int
    files: dict[str, str]  # the SHA-256 of each


def export_results(
    config: Config,
    file_format: str,
    output: Path | None,
    models: Sequence[str],
    benchmarks: Sequence[str],
    *,
    include_withheld: bool,
) -> tuple[Path, Manifest]:
    folder = (output or config.root / EXPORTS / file_format).resolve()
    with open_results(config.database) as database, database.snapshot():
        if is_public(database):
            raise EvalsiteError(
                f"{config.database.name} is a public database, which holds no answers. Export from "
                "the board that made it, or use `evalsite scores --release NAME --format csv`."
            )
        contents = Contents(database, config, models, benchmarks, include_withheld=include_withheld)
        with NewFolder(folder) as new:
            if include_withheld:
                (new.path / ".gitignore").write_text("*\n")
            if file_format == "eee":
                results = write_records(contents, new.path)
            else:
                results = write_tables(contents, new.path, file_format)
            manifest = new.finish(file_format, results, contents.answers_given)
    for line in contents.withheld():
        log.info("%s", line)
    return folder, manifest


class NewFolder:
    """Files go into `path`. Unless `finish` is reached, the target stays as it was."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._scratch = target.parent / f".{target.name}.{os.getpid()}.partial"
        self.path = self._scratch / "new"

    def __enter__(self) -> Self:
        _check_may_replace(self._target)
        self.path.mkdir(parents=True)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def finish(self, file_format: str, results: int, answers: int) -> Manifest:
        manifest = Manifest(
            evalsite_version=__version__,
            format=file_format,
            results=results,
            answers=answers,
            files={name: file_hash(self.path / name) for name in files_in(self.path)},
        )
        (self.path / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
        _check_may_replace(self._target)  # again, since writing can take minutes
        swap_in(self.path, self._target, self._scratch / "old")
        return manifest


def _check_may_replace(target: Path) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise EvalsiteError(f"{target} is a file, and an export is a folder. {_REMEDY}")
    if Path.cwd().is_relative_to(target):
        raise EvalsiteError(
            f"an export replaces its whole folder, and you are in {target}. Name a new folder "
            "with -o."
        )
    ours: dict[str, str] = {}
    with suppress(OSError, ValidationError):
        ours = Manifest.model_validate_json((target / MANIFEST).read_bytes()).files
        ours[MANIFEST] = file_hash(target / MANIFEST)
    for file in target.rglob("*"):
        if file.is_dir() and not file.is_symlink():
            continue
        known = ours.get(file.relative_to(target).as_posix())
        if known is None or not file.is_file():
            raise EvalsiteError(f"{file} is not from an export, and would be lost. {_REMEDY}")
        if file_hash(file) != known:
            raise EvalsiteError(
                f"{file} was changed after its export, and would be lost. {_REMEDY}"
            )
