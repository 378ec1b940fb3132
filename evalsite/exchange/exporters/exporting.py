"""`export --format`: today's scores and answers, as files for other programs."""

import logging
from collections.abc import Sequence
from pathlib import Path

from evalsite.config.board import Config
from evalsite.errors import EvalsiteError
from evalsite.exchange import EXPORTS
from evalsite.exchange.exporters.contents import Contents
from evalsite.exchange.exporters.every_eval_ever import write_records
from evalsite.exchange.exporters.folder import Manifest, NewFolder
from evalsite.exchange.exporters.tables import write_tables
from evalsite.store.database import open_results
from evalsite.store.transfer.public import is_public

log = logging.getLogger(__name__)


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
