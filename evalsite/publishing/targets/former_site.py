"""The last trace of what a command sent before evalsite kept a copy of that: the built site."""

import json
import shutil
from contextlib import suppress

from evalsite.board.releases import releases
from evalsite.config.board import Config
from evalsite.publishing.build.record import public_folder, record_path, scratch_folder
from evalsite.publishing.targets.command import FORMER, SENT
from evalsite.site.build.public_folder import PublicFolder
from evalsite.store.database import Database
from evalsite.store.results import queries


def save_former_site(database: Database, config: Config) -> None:
    """Copy such a site aside, before a build, if it has releases that the database has lost."""
    scratch, folder = scratch_folder(config), public_folder(config)
    if not config.publish.command or (scratch / SENT).exists() or (scratch / FORMER).exists():
        return
    contents = PublicFolder(folder).contents()
    if "takedowns" in contents.model_fields_set:  # its builder keeps a copy of what it sends
        return
    lacked = contents.releases.keys() - {each.name for each in releases.frozen(database)}
    with suppress(FileNotFoundError):
        draft = json.loads(record_path(config).read_bytes())["draft"]
        runs = {run.row.id for run in queries.runs(database)}
        if draft and all(result["run"] in runs for result in draft["results"]):
            lacked.discard(draft["name"])  # this database's own, and never frozen
    if lacked:
        shutil.copytree(folder, scratch / FORMER, symlinks=True)
