"""What `build`, `release` and `publish` tell the maintainer about the next release."""

from collections.abc import Sequence

from evalsite.board.releases import Release
from evalsite.config import Config
from evalsite.publishing.doubts import warn_of_doubtful_results
from evalsite.store.database import Database


def announce(
    database: Database, config: Config, frozen: Sequence[Release], draft: Release | None
) -> None:
    warn_of_doubtful_results([*frozen, draft] if draft else frozen, config.notices)
