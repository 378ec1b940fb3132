"""The gate's look at the releases that only the target has."""

import logging
from collections.abc import Collection, Iterable, Iterator

from evalsite.board.releases.history import CHANGES_FILE
from evalsite.board.types import BOARD_FILE
from evalsite.config.board import Config
from evalsite.publishing.gate.faults import Fault, refuse
from evalsite.publishing.gate.inspector import Inspector
from evalsite.publishing.upload.kept_releases import Adopted
from evalsite.publishing.upload.published import Published, PublishedRelease
from evalsite.site.build.page_inputs import PAGE_INPUTS
from evalsite.store.database import Database
from evalsite.util.text import printable

log = logging.getLogger(__name__)


def check_kept(
    config: Config,
    database: Database,
    published: Published,
    kept: Collection[str],
    adopted: Adopted,
) -> None:
    """Refuse a leak in what was made again, and warn of one in a release that is left as it is."""
    if not kept:
        return
    inspector, target = Inspector(config, database), published.target
    standing = {each.name: each for each in published.standing if each.name in kept}

    def faults(files: Iterable[tuple[str, bytes]], release: PublishedRelease | None) -> list[Fault]:
        found = [fault for pair in files for fault in inspector.faults(*pair)]
        if not (found and release):
            return found
        # What its data files hold can never change, so refusing that would be for good.
        frozen = release.release.files
        keys = {frozen[path]: path for path in (BOARD_FILE, CHANGES_FILE) if path in frozen}
        data = ((keys[key], content) for key, content in release.release.read(keys).items())
        excused = {fault.leak for pair in data for fault in inspector.faults(*pair)}
        places = {f"{release.name}/{path}" for path in frozen}
        return [f for f in found if f.in_transcript or not (f.leak in excused or f.place in places)]

    def made(folder: str) -> Iterator[tuple[str, bytes]]:
        paths = (path for path in adopted.files if path.split("/")[0] == folder)
        return ((path, (adopted.folder / path).read_bytes()) for path in paths)

    folders = sorted({path.split("/")[0] for path in adopted.files})
    shown = {n: e for n, e in standing.items() if n not in inspector.visibility.retracted}
    refuse(
        [fault for folder in folders for fault in faults(made(folder), shown.get(folder))],
        "nothing was frozen or sent",
    )
    for name in sorted(standing.keys() - adopted.summaries.keys()):
        if found := faults(target.read_each([f"{name}/{PAGE_INPUTS}"]), standing[name]):
            log.warning(
                "the release %s on %s shows %s (%s). A notice can remove that transcript, or "
                "retract the release.",
                *(name, target.name, printable(found[0].leak.what), printable(found[0].place)),
            )
