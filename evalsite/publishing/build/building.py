"""Building the site and the private preview. A build that would change nothing is skipped."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from evalsite.board.models.sweeps import sweeps_on, with_members
from evalsite.board.releases import releases
from evalsite.board.releases.drafts import NOTHING_TO_SHOW, draft_of
from evalsite.board.releases.view import ReleaseView
from evalsite.board.visibility.filtering import ReleaseViews
from evalsite.board.visibility.restrictions import remember
from evalsite.board.visibility.rules import retractions
from evalsite.config.board import Config
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError, suggest
from evalsite.publishing.build import record
from evalsite.publishing.news.edited import question_files
from evalsite.publishing.news.gather import gather
from evalsite.publishing.news.messages import advice_on_entries, log_news, log_warnings
from evalsite.publishing.news.types import News
from evalsite.publishing.takedowns.notice_names import check_notices
from evalsite.publishing.targets.sent_releases import save_former_site
from evalsite.site.build.size_budget import Size
from evalsite.site.cache import BuildCache, file_hashes, package_hash
from evalsite.site.pages.own_pages import read_own_files
from evalsite.site.root.release_summary import ReleaseSummary
from evalsite.site.root.retraction import retracted_summary
from evalsite.store.database import open_results
from evalsite.store.history import command_log
from evalsite.store.results import queries
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.files import file_hash, files_in, locked, write_whole

_SECOND = 10**9

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Build:
    """The outcome of a build: the site's folder, its newest release or draft, and the news."""

    folder: Path
    release: str  # the newest release or draft in it
    is_draft: bool
    news: News


class _LastBuild(NamedTuple):
    """The cached outcome of the last build, with hashes of its inputs and outputs."""

    inputs: str | None
    outputs: str
    warnings: list[str]
    newest: str
    is_draft: bool
    news: News


def build_site(config: Config) -> Build:
    """Build the public site. If nothing has changed, only repeat the last build's warnings."""
    folder, scratch = record.public_folder(config), record.scratch_folder(config)
    with site_lock(scratch):
        cache, inputs = BuildCache.in_scratch(scratch, package_hash()), _inputs(config)
        last = cache.load("last-build", _LastBuild)
        if inputs and last and (last.inputs, last.outputs) == (inputs, _outputs(config)):
            build = Build(folder, last.newest, last.is_draft, last.news)
            for warning in last.warnings:
                log.warning("%s", warning)
        else:
            with _noting_warnings() as noted:
                build = _render(config, folder, scratch, is_preview=False)
            outcome = build.release, build.is_draft, build.news
            cache.save("last-build", _LastBuild(inputs, _outputs(config), noted, *outcome))
    log_news(build.news)
    return build


def build_preview(config: Config) -> Build:
    """Build the team's preview, which includes private results. `publish` never sends it."""
    folder, scratch = record.preview_folder(config), record.scratch_folder(config) / "preview"
    with site_lock(scratch):
        if folder.resolve().is_relative_to(record.public_folder(config).resolve()):
            raise EvalsiteError(f"{folder} leads into the public site. Remove that link.")
        build = _render(config, folder, scratch, is_preview=True)
        write_whole(folder / ".gitignore", b"*\n")
    return build


@contextmanager
def site_lock(scratch: Path) -> Iterator[None]:
    """Hold the lock that keeps other builds and publishes out of a site's scratch folder."""
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        with locked(scratch / "lock", "another build or publish of this site"):
            yield
    except OSError as error:
        raise EvalsiteError(
            f"cannot read or write the site: {error}. Check the folder's permissions and free "
            "space, then try again."
        ) from error


def _render(stated: Config, folder: Path, scratch: Path, is_preview: bool) -> Build:
    from evalsite.site.build.site import SitePlan, render_site  # a skipped build does without it

    files, megabytes = stated.publish.max_files, stated.publish.max_megabytes
    limit = None if is_preview else Size(files, int(megabytes * 10**6))
    with open_results(stated.database) as database:
        remember(database, stated)
    with open_results(stated.database) as database, database.snapshot():
        queries.expect_much_reading(database)
        config = replace(with_members(stated, database), for_team=is_preview)
        save_former_site(database, config)
        frozen = releases.frozen(database)
        draft = draft_of(database, config, frozen)
        shown = [*frozen, draft] if draft else frozen
        news = News() if is_preview else gather(database, config, frozen, draft)
        if not shown:
            log_news(news)
            raise EvalsiteError(f"{NOTHING_TO_SHOW}\n{advice_on_entries(news)}".rstrip())
        check_notices(database, config, shown)
        site = ReleaseViews(database, config, shown)
        log_warnings(config, shown)
        _warn_of_unknown_retractions(config, frozen)
        pages, unnamed = config.site_folder / "pages", site.visibility.private_models
        is_private = site.visibility.is_private_benchmark
        plan = SitePlan(config.site, folder, scratch, pages, unnamed, limit, is_preview, is_private)
        render_site(list(_as_shown(shown, site, config)), site.transcript_files, plan)
        newest_grade, undone = queries.newest_grade(database), sorted(command_log.undone(database))
    if not is_preview:
        record.write_record(stated, [each.name for each in frozen], draft, newest_grade, undone)
    return Build(folder, shown[-1].name, draft is not None, news)


def _as_shown(
    shown: Sequence[releases.Release], site: ReleaseViews, config: Config
) -> Iterator[ReleaseView | ReleaseSummary]:
    """Yield each release's view for rendering, or only its summary if it is retracted."""
    retracted = site.visibility.retracted
    views = {each.name: each for each in site.release_views}
    for release in shown:
        if notice := retracted.get(release.name):
            date, manifest = release.board.date, release.files[releases.MANIFEST]
            yield retracted_summary(release.name, date, manifest, notice, config.site)
            continue
        view = views[release.name]
        if config.for_team and release is shown[-1]:
            view = view.model_copy(update={"sweeps": sweeps_on(view.board, config)})
        yield view


def _warn_of_unknown_retractions(config: Config, frozen: Sequence[releases.Release]) -> None:
    """Warn of notices that retract a release which results.db lacks."""
    # No error, since only `publish` can tell whether the target has that release.
    names = [release.name for release in frozen]
    for name in sorted(retractions(config).keys() - names):
        log.warning(
            "a notice retracts %r, but results.db has no such release, so this build takes nothing "
            "down. %s",
            name,
            suggest(name, names) or "Correct the notice, unless only the target has that release.",
        )


def _inputs(config: Config) -> str | None:
    """Hash of a build's inputs, or None if the database's timestamp could be hiding a change."""
    database = config.database.resolve()
    if not database.is_file() or Path(f"{database}-wal").exists():
        return None
    changed = database.stat().st_mtime_ns
    # A second write within one tick of the file system's clock leaves the same time.
    if time.time_ns() - changed < (_SECOND // 20 if changed % _SECOND else 2 * _SECOND):
        return None
    return digest(
        [
            _stamp(database),
            [repr(config), file_hash(config.root / CONFIG_NAME), record.visibility_hash(config)],
            file_hashes(read_own_files(config.site_folder / "pages", config.site.logo)),
            {name: list(map(file_hash, files)) for name, files in question_files(config).items()},
        ]
    )


def _outputs(config: Config) -> str:
    folder, file = record.public_folder(config), record.record_path(config)
    stamps = {name: _stamp(folder / name) for name in files_in(folder)}
    return digest([stamps, file.exists() and _stamp(file)])


def _stamp(file: Path) -> list[int]:
    status = file.lstat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    warnings: list[str] = []

    class Noting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())
            if logging.lastResort and not is_shown:
                logging.lastResort.handle(record)

    logger, handler = logging.getLogger("evalsite"), Noting(logging.WARNING)
    is_shown = logger.hasHandlers()
    logger.addHandler(handler)
    try:
        yield warnings
    finally:
        logger.removeHandler(handler)
