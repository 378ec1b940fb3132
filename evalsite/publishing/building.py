"""Building the site and the private preview."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from evalsite.board import releases
from evalsite.board.drafts import NOTHING_TO_SHOW, draft_of
from evalsite.board.restrictions import remember
from evalsite.board.shown_text import Renditions
from evalsite.board.sweeps import sweeps_on, with_members
from evalsite.config import Config
from evalsite.errors import EvalsiteError
from evalsite.files import locked, write_whole
from evalsite.publishing.build_record import (
    BuildRecord,
    preview_folder,
    public_folder,
    scratch_folder,
    write_record,
)
from evalsite.publishing.last_build import unless_unchanged
from evalsite.publishing.news import announce
from evalsite.render import SitePlan, render_site
from evalsite.render.sizes import Size
from evalsite.store import queries
from evalsite.store.database import open_results


@dataclass(frozen=True)
class Build:
    folder: Path
    release: str  # the newest version in it
    is_draft: bool


def build_site(config: Config) -> Build:
    limit = Size(config.publish.max_files, int(config.publish.max_megabytes * 10**6))
    folder, scratch = public_folder(config), scratch_folder(config)

    def build() -> BuildRecord:
        record = _render(config, folder, scratch, limit)
        write_record(config, record)
        return record

    with alone_in(scratch):
        built = unless_unchanged(config, build)
    return Build(folder, built.newest, built.is_draft)


def build_preview(config: Config) -> Build:
    """With all that the team may see. It leaves no record, so `publish` knows nothing of it."""
    folder, scratch = preview_folder(config), scratch_folder(config) / "preview"
    with alone_in(scratch):
        if folder.resolve().is_relative_to(public_folder(config).resolve()):
            raise EvalsiteError(f"{folder} leads into the public site. Remove that link.")
        record = _render(config, folder, scratch, is_preview=True)
        write_whole(folder / ".gitignore", b"*\n")
    return Build(folder, record.newest, is_draft=record.draft is not None)


@contextmanager
def alone_in(scratch: Path) -> Iterator[None]:
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        with locked(scratch / "lock", "another build or publish of this site"):
            yield
    except OSError as error:
        raise EvalsiteError(
            f"cannot read or write the site: {error}. Check the folder's permissions and free "
            "space, then try again."
        ) from error


def _render(
    config: Config, folder: Path, scratch: Path, limit: Size | None = None, is_preview: bool = False
) -> BuildRecord:
    with open_results(config.database) as database:
        remember(database, config)
    with open_results(config.database) as database, database.snapshot():
        queries.expect_much_reading(database)
        config = replace(with_members(config, database), for_team=is_preview)
        frozen = releases.frozen(database)
        draft = draft_of(database, config, frozen)
        shown = [*frozen, draft] if draft else frozen
        site = Renditions(database, config, shown)
        if not site.renditions:
            raise EvalsiteError(NOTHING_TO_SHOW)
        *older, newest = site.renditions
        announce(database, config, frozen, draft)
        pages, unnamed = config.site_folder / "pages", site.publicity.private_models
        plan = SitePlan(config.site, folder, scratch, pages, unnamed, limit, is_preview)
        if is_preview:
            newest = newest.model_copy(update={"sweeps": sweeps_on(newest.board, config)})
        render_site([*older, newest], site.transcript_files, plan)
        return BuildRecord([each.name for each in frozen], draft, queries.newest_grade(database))
