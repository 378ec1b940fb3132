"""`export --format`: writes the current scores and answers to a folder, for other programs.

The folder appears whole or not at all, and replaces nothing but an unchanged earlier export.
"""

import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evalsite.config.board import Config
from evalsite.errors import EvalsiteError
from evalsite.exchange import EXPORTS
from evalsite.exchange.exporters.contents import ExportContents
from evalsite.exchange.exporters.every_eval_ever import write_records
from evalsite.exchange.exporters.tables import write_tables
from evalsite.store.database import open_results
from evalsite.store.transfer.public import is_public
from evalsite.util.files import file_hash, files_in, swap_in
from evalsite.version import __version__

MANIFEST = "evalsite-export.json"
_REMEDY = "Move it away, or name another folder with -o."

log = logging.getLogger(__name__)


class ExportManifest(BaseModel):
    """An export's counts and file hashes, which tell a later export what it may replace."""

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
) -> tuple[Path, ExportManifest]:
    """Export the results of these models and benchmarks, or of all if none are named.

    Returns the folder and its manifest. `include_withheld` adds what the site does not show.
    """
    folder = (output or config.root / EXPORTS / file_format).resolve()
    with open_results(config.database) as database, database.snapshot():
        if is_public(database):
            raise EvalsiteError(
                f"{config.database.name} is a public database, which holds no answers. Export from "
                "the board that made it, or use `evalsite scores --release NAME --format csv`."
            )
        contents = ExportContents(database, config, models, benchmarks, include_withheld)
        with _replacing(folder) as new:
            if include_withheld:
                (new / ".gitignore").write_text("*\n")
            if file_format == "eee":
                results = write_records(contents, new)
            else:
                results = write_tables(contents, new, file_format)
            manifest = ExportManifest(
                evalsite_version=__version__,
                format=file_format,
                results=results,
                answers=contents.answer_count,
                files={name: file_hash(new / name) for name in files_in(new)},
            )
            (new / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    for line in contents.withheld():
        log.info("%s", line)
    return folder, manifest


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """Yield an empty folder, which takes the target's place if the block ends without an error."""
    _check_may_replace(target)
    scratch = target.parent / f".{target.name}.{os.getpid()}.partial"
    (scratch / "new").mkdir(parents=True)
    try:
        yield scratch / "new"
        _check_may_replace(target)  # again, since writing can take minutes
        swap_in(scratch / "new", target, scratch / "old")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_may_replace(target: Path) -> None:
    """Refuse a target folder that holds anything but the unchanged files of an export."""
    if not target.exists():
        return
    if not target.is_dir():
        raise EvalsiteError(f"{target} is a file, and an export is a folder. {_REMEDY}")
    if Path.cwd().is_relative_to(target):
        raise EvalsiteError(
            f"an export replaces its whole folder, and you are in {target}. Name a new folder "
            "with -o."
        )
    known_files: dict[str, str] = {}
    with suppress(OSError, ValidationError):
        known_files = ExportManifest.model_validate_json((target / MANIFEST).read_bytes()).files
        known_files[MANIFEST] = file_hash(target / MANIFEST)
    for file in target.rglob("*"):
        if file.is_dir() and not file.is_symlink():
            continue
        known = known_files.get(file.relative_to(target).as_posix())
        if known is None or not file.is_file():
            raise EvalsiteError(f"{file} is not from an export, and would be lost. {_REMEDY}")
        if file_hash(file) != known:
            raise EvalsiteError(
                f"{file} was changed after its export, and would be lost. {_REMEDY}"
            )
