"""Publishing exactly what was built, without undoing or losing anything at the target."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from evalsite.board.releases import releases
from evalsite.board.releases.drafts import draft_of
from evalsite.board.releases.releases import Release
from evalsite.board.visibility.restrictions import remember
from evalsite.board.visibility.rules import retractions
from evalsite.config.board import Config
from evalsite.errors import CheckFailed, EvalsiteError, suggest
from evalsite.publishing.build.building import site_lock
from evalsite.publishing.build.checked_site import as_built, nothing_built
from evalsite.publishing.build.record import BuildRecord, public_folder, read_record, scratch_folder
from evalsite.publishing.gate.checks import check_site
from evalsite.publishing.news.gather import gather
from evalsite.publishing.news.messages import log_news, log_warnings
from evalsite.publishing.news.types import News
from evalsite.publishing.takedowns.lifting import TakedownCheck
from evalsite.publishing.takedowns.notice_names import check_notices_with
from evalsite.publishing.takedowns.notices import remember_texts
from evalsite.publishing.targets import sent_releases
from evalsite.publishing.targets.published import PublishContext, Published
from evalsite.publishing.targets.target import Delivery, Target
from evalsite.publishing.upload.file_plan import plan_delivery
from evalsite.publishing.upload.kept_releases import KeptReleases
from evalsite.site.root.top_files import VERSIONS
from evalsite.store.database import Database, open_or_empty, open_results
from evalsite.store.history import command_log
from evalsite.store.results import queries
from evalsite.util.board_files import CONFIG_NAME

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Publication:
    """The outcome of a publish: which release went to which target, and what it changed."""

    release: str
    target: str
    uploaded: bool  # False in a dry run, and when the target had it all already
    news: News
    retracted: list[str]  # the releases that the target did not have as retracted before
    latest: str | None  # the release that readers land on; None if every one is retracted


def publish_site(
    config: Config, opened: Callable[[], Target], *, keep_published: bool, lift: bool, dry_run: bool
) -> Publication:
    """Freeze the built draft, and send the site to the target that `opened` returns.

    `lift` is the API's `lift_takedowns`. `api.functions.publish` explains all three flags.
    """
    with site_lock(scratch_folder(config)):
        if done := _publish_takedowns_alone(config, opened, dry_run):
            return done
        record = read_record(config)
        target = opened()
        with open_results(config.database) as database:
            remember(database, config)
            frozen = releases.frozen(database)
            draft = _still_to_freeze(record, frozen)
            if draft:
                releases.check_can_freeze(database, draft, record.releases)
                if command_log.undone(database) != set(record.undone):
                    raise EvalsiteError(releases.STALE)
            published = Published(target)
            built = [*frozen, draft] if draft else frozen
            log_warnings(config, built)
            log_news(news := gather(database, config, frozen, draft, published.manifests))
            elsewhere = published.manifests.keys() - {*record.releases, record.newest}
            check_site(config, database, public_folder(config), draft, elsewhere)
            site = as_built(public_folder(config))
            clashes = [
                each.name
                for each in site.summaries
                if published.manifests.get(each.name, each.manifest) != each.manifest
            ]
            context = PublishContext(config, database, site, built, published)
            if record.newest in clashes or (clashes and not keep_published):
                if not lift:  # first, since the remedy for a clash freezes a release
                    TakedownCheck(context).refuse()
                raise _clash(target.name, clashes, record.newest, draft)
            delivery = _delivery(replace(context, clashes=clashes), lift)
            if draft and not dry_run:
                releases.freeze(database, draft, record.releases)
            if queries.newest_grade(database) > record.newest_grade:
                log.warning(
                    "newer results exist than this site shows. `evalsite build` makes them the "
                    "next draft."
                )
        return _send(context, delivery, news, dry_run)


def _send(context: PublishContext, delivery: Delivery, news: News, dry_run: bool) -> Publication:
    config, published, built = context.config, context.published, context.built
    manifests, uploaded = context.manifests, False
    versions = json.loads(delivery.files[VERSIONS].read_bytes())
    unretracted = [each["version"] for each in versions]
    if not dry_run:
        sent_releases.write_list(config, manifests)  # first: a failed command may have sent a part
        uploaded = published.target.upload(delivery)
        remember_texts(config)
    asked = retractions(config)
    retracted = [name for name in manifests if name in asked and name not in published.retracted]
    latest = next(iter(unretracted), None)
    newest = built[-1].name if built else list(published.releases)[-1]
    release = newest if newest in unretracted else latest or newest
    return Publication(release, published.target.name, uploaded, news, retracted, latest)


def _publish_takedowns_alone(
    config: Config, opened: Callable[[], Target], dry_run: bool
) -> Publication | None:
    """Send only takedowns and notices. None if the board has results or the target no releases."""
    with open_or_empty(config.database) as database:
        with database.snapshot():
            sent_releases.save_former_site(database, config)
            if releases.frozen(database) or _has_a_draft(config, database):
                return None
        try:
            published = Published(opened())
        except CheckFailed:
            raise
        except EvalsiteError:  # it has no target either, and its lack of results comes first
            return None
        if not published.releases:
            return None
        log.info("This board has no public results, so only its takedowns and notices are sent.")
        site = nothing_built(public_folder(config))
        context = PublishContext(config, database, site, [], published)
        delivery = _delivery(context, lift=False)
    return _send(context, delivery, News(), dry_run)


def _has_a_draft(config: Config, database: Database) -> bool:
    with suppress(EvalsiteError):  # The build's record is quicker to ask.
        if 0 < read_record(config).newest_grade <= queries.newest_grade(database):
            return True
    return draft_of(database, config, []) is not None


def _delivery(context: PublishContext, lift: bool) -> Delivery:
    """Plan the delivery. Raises if it would undo a takedown, lose a release or leave a leak up."""
    config, published, built = context.config, context.published, context.built
    sent_releases.check_list(config, context.manifests)
    names = {*published.releases, *(release.name for release in built)}
    for name in sorted(retractions(config).keys() - names):
        raise EvalsiteError(
            f"{CONFIG_NAME}: a notice retracts {name!r}, but neither results.db nor "
            f"{published.target.name} has such a release. {suggest(name, names)}"
        )
    check_notices_with(published, context.database, config, built)
    takedown_check = TakedownCheck(context)
    if not lift:
        takedown_check.refuse()
    takedown_check.warn()
    kept = KeptReleases(context)
    kept.rerender(without=takedown_check.notices)
    delivery = plan_delivery(context, kept, takedown_check)
    published.target.prepare(delivery)
    return delivery


def _still_to_freeze(record: BuildRecord, frozen: Sequence[Release]) -> Release | None:
    """The built draft, or None if there is none or an interrupted publish has frozen it already."""
    draft = record.draft.release() if record.draft else None
    names = [release.name for release in frozen]
    if names == record.releases:
        return draft
    if not draft or names != [*record.releases, draft.name] or frozen[-1].files != draft.files:
        raise EvalsiteError(releases.STALE)
    return None


def _clash(target: str, names: Sequence[str], newest: str, draft: Release | None) -> CheckFailed:
    renaming = "`evalsite release OTHER-NAME`, `evalsite build` and " if newest in names else ""
    option = "" if draft and list(names) == [draft.name] else " --keep-published"
    return CheckFailed(
        f"{target} has other numbers under the name {', '.join(names)}, and a release is never "
        f"replaced. To publish beside it, run {renaming}`evalsite publish{option}`."
    )
