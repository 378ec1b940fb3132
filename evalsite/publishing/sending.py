"""Publishing exactly what was built."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from evalsite.board import releases
from evalsite.board.restrictions import remember
from evalsite.config import Config
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.publishing.build_record import (
    BuildRecord,
    public_folder,
    read_record,
    scratch_folder,
)
from evalsite.publishing.building import alone_in
from evalsite.publishing.checked_site import as_built
from evalsite.publishing.delivery import Published
from evalsite.publishing.gate import check_site, warn_of_kept_leaks
from evalsite.publishing.news import announce
from evalsite.publishing.targets import open_target
from evalsite.store import queries
from evalsite.store.database import open_results

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Publication:
    release: str
    target: str
    uploaded: bool  # False in a dry run, and when the target had it all already


def publish_site(
    config: Config, *, remote: str | None, branch: str | None, keep_published: bool, dry_run: bool
) -> Publication:
    scratch = scratch_folder(config)
    with alone_in(scratch):
        record = read_record(config)
        target = open_target(config, scratch, remote, branch)
        with open_results(config.database) as database:
            remember(database, config)
            frozen = releases.frozen(database)
            draft = _still_to_freeze(record, frozen)
            if draft:
                releases.check_can_freeze(database, draft, record.releases)
            announce(database, config, frozen, draft)
            published = Published(target)
            elsewhere = published.manifests.keys() - {*record.releases, record.newest}
            check_site(config, database, public_folder(config), draft, elsewhere)
            site = as_built(public_folder(config))
            clashes = published.clashes(site)
            if record.newest in clashes or (clashes and not keep_published):
                raise _clash(target.name, clashes, record.newest, draft)
            warn_of_kept_leaks(config, database, target, {*elsewhere, *clashes})
            shutil.rmtree(scratch / "top", ignore_errors=True)
            delivery = published.delivery(site, config.site, scratch / "top")
            if draft and not dry_run:
                releases.freeze(database, draft, record.releases)
            if queries.newest_grade(database) > record.newest_grade:
                log.warning(
                    "newer results exist than this site shows. `evalsite build` makes them the "
                    "next draft."
                )
        uploaded = not dry_run and target.upload(delivery)
    return Publication(record.newest, target.name, uploaded)


def _still_to_freeze(
    record: BuildRecord, frozen: Sequence[releases.Release]
) -> releases.Release | None:
    """The draft, unless a publish that was cut short has frozen it already."""
    draft, names = record.draft, [release.name for release in frozen]
    if names == record.releases:
        return draft
    if not draft or names != [*record.releases, draft.name] or frozen[-1].files != draft.files:
        raise EvalsiteError(releases.STALE)
    return None


def _clash(
    target: str, names: Sequence[str], newest: str, draft: releases.Release | None
) -> CheckFailed:
    renaming = "`evalsite release OTHER-NAME`, `evalsite build` and " if newest in names else ""
    option = "" if draft and list(names) == [draft.name] else " --keep-published"
    return CheckFailed(
        f"{target} has other numbers under the name {', '.join(names)}, and a release is never "
        f"replaced. To publish beside it, run {renaming}`evalsite publish{option}`."
    )
