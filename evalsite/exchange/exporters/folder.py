"""An export's folder. It appears whole, and takes the place of nothing but an earlier export."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from evalsite.errors import EvalsiteError
from evalsite.util.files import file_hash, files_in, swap_in
from evalsite.version import __version__

MANIFEST = "evalsite-export.json"

_REMEDY = "Move it away, or name another folder with -o."


class Manifest(BaseModel):
    evalsite_version: str
    format: str
    results: int
    answers: int
    files: dict[str, str]  # the SHA-256 of each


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
