"""Freezing a release without building or uploading it."""

from evalsite.board.releases import releases
from evalsite.board.releases.drafts import NOTHING_TO_SHOW, draft_of
from evalsite.board.visibility.restrictions import remember
from evalsite.board.visibility.rules import retractions
from evalsite.config.board import Config
from evalsite.errors import EvalsiteError
from evalsite.publishing.gate.checks import check_draft
from evalsite.publishing.news.gather import gather
from evalsite.publishing.news.messages import log_news, log_warnings
from evalsite.publishing.takedowns.notice_names import check_notices
from evalsite.store.database import open_results


def freeze_release(config: Config, name: str | None) -> tuple[str, bool]:
    """Freeze today's results as a release. Returns its name, and whether it is new."""
    if name is not None:
        releases.check_name(name)
    with open_results(config.database) as database:
        remember(database, config)
        with database.snapshot():
            frozen = releases.frozen(database)
            draft = draft_of(database, config, frozen, name, even_unchanged=True)
        if name in retractions(config):
            raise EvalsiteError(f"the release {name!r} is retracted. Choose another name.")
        if draft is None:
            raise EvalsiteError(NOTHING_TO_SHOW)
        # Asked for under another name, the same numbers make a release of their own.
        last = frozen[-1] if frozen and name in (None, frozen[-1].name) else None
        if last and last.shows(draft.board, draft.gradebooks()):
            return last.name, False
        check_notices(database, config, [*frozen, draft])
        log_warnings(config, [*frozen, draft])
        log_news(gather(database, config, frozen, draft))
        check_draft(config, database, draft)
        releases.freeze(database, draft, after=[release.name for release in frozen])
    return draft.name, True
