"""Checking that the releases, models, benchmarks and questions that notices name exist."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from evalsite.board.releases.releases import Release
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.publishing.build.record import scratch_folder
from evalsite.publishing.takedowns.notices import ids_in
from evalsite.publishing.targets.choosing import open_target
from evalsite.publishing.targets.published import Published
from evalsite.store.database import Database
from evalsite.util.files import write_whole

_MEMORY = "notices-elsewhere.txt"


def check_notices(database: Database, config: Config, ours: Sequence[Release]) -> None:
    """Raise if a notice names a release, model, benchmark or question that does not exist."""
    scratch, known = scratch_folder(config), []
    with suppress(FileNotFoundError):
        known = (scratch / _MEMORY).read_text("ascii", errors="replace").split()
    try:
        _check(database, config, ours, [n for n in config.notices if _key(n) in known])
    except EvalsiteError as unknown:
        # The target may have the unknown name. Its answer is remembered for later builds.
        try:
            scratch.mkdir(parents=True, exist_ok=True)
            published = Published(open_target(config))
        except EvalsiteError:
            raise unknown from None
        check_notices_with(published, database, config, ours)


def check_notices_with(
    published: Published, database: Database, config: Config, ours: Sequence[Release]
) -> None:
    """Raise if a notice names something that neither our releases nor the target's have."""
    names = [release.name for release in ours]
    theirs = [each.release for each in published.unretracted if each.name not in names]
    gone = [name for name in published.retracted if name not in names]
    found = [
        notice
        for notice in config.notices
        if notice.release in gone or any(_is_on(notice, each, config) for each in theirs)
    ]
    _check(database, config, [*theirs, *ours], found)
    write_whole(scratch_folder(config) / _MEMORY, "\n".join(map(_key, found)).encode())


def _check(
    database: Database, config: Config, releases: Sequence[Release], known: Sequence[Notice]
) -> None:
    # Each keeps its place, since errors give a notice's number.
    notices = [Notice(text=each.text) if each in known else each for each in config.notices]
    Visibility(database, replace(config, notices=notices)).notices.check(releases)


def _is_on(notice: Notice, release: Release, config: Config) -> bool:
    """Whether the release has the model, benchmark and questions that the notice names."""
    models = {None, *map(config.current_id, release.board.models)}
    return (
        notice.release in (None, release.name)
        and (notice.model and config.current_id(notice.model)) in models
        and notice.benchmark in {None, *(table.name for table in release.board.benchmarks)}
        and ids_in(release, notice) == set(notice.questions)
    )


def _key(notice: Notice) -> str:
    return digest(notice.model_dump(mode="json", exclude={"text", "date"}))
