"""Remembering which releases a publish command has sent, so that it never deletes one.

They are listed in a file beside evalsite.toml, which git carries to a fresh clone.
"""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from evalsite.board.releases import releases
from evalsite.config.board import Config
from evalsite.errors import CheckFailed
from evalsite.publishing.build.record import public_folder, record_path, scratch_folder
from evalsite.publishing.targets.command import FORMER, SENT
from evalsite.site.build.public_folder import PublicFolder
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.util.files import write_whole

LIST_FILE = "published-releases.json"
_MANIFESTS = TypeAdapter(dict[str, str])  # their SHA-256, by release


def check_list(config: Config, manifests: Mapping[str, str]) -> None:
    """Raise if a release once sent by `command` is not in `manifests`, and so would be deleted."""
    file = config.root / LIST_FILE
    if not (config.publish.command and file.exists()):
        return
    try:
        sent = _MANIFESTS.validate_json(file.read_bytes())
    except ValidationError:
        raise CheckFailed(
            f"{file} is no list of releases and their hashes. Restore it, or delete it."
        ) from None
    if lost := [name for name, manifest in sent.items() if manifests.get(name) != manifest]:
        raise CheckFailed(
            f"{LIST_FILE} says that the host has {', '.join(lost)}, which this folder lacks and "
            "the command would delete, so nothing was frozen or sent. Set `url` under [site], or "
            "copy the host's files to site/.build/sent/. If the host has none of it, "
            f"delete {LIST_FILE}."
        )


def write_list(config: Config, manifests: Mapping[str, str]) -> None:
    if config.publish.command:
        listed = _MANIFESTS.dump_json(dict(sorted(manifests.items())), indent=1)
        write_whole(config.root / LIST_FILE, listed + b"\n")


def save_former_site(database: Database, config: Config) -> None:
    """Before a build, back up a built site that has releases which the database has lost."""
    scratch, folder = scratch_folder(config), public_folder(config)
    if not config.publish.command or (scratch / SENT).exists() or (scratch / FORMER).exists():
        return
    contents = PublicFolder(folder).contents()
    # A site with this field needs no backup: its builder keeps a copy of what a command sends.
    if "takedowns" in contents.model_fields_set:
        return
    lacked = contents.releases.keys() - {each.name for each in releases.frozen(database)}
    with suppress(FileNotFoundError):
        draft = json.loads(record_path(config).read_bytes())["draft"]
        runs = {run.row.id for run in queries.runs(database)}
        if draft and all(result["run"] in runs for result in draft["results"]):
            lacked.discard(draft["name"])  # this database's own, and never frozen
    if lacked:
        shutil.copytree(folder, scratch / FORMER, symlinks=True)
