"""What `build`, `release` and `publish` tell the maintainer that readers will see change."""

from collections.abc import Container, Sequence

from evalsite.board.releases.releases import Release
from evalsite.board.standings import Standings
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.publishing.news.edited import edited_files
from evalsite.publishing.news.entries import entries_to_add
from evalsite.publishing.news.facts import News
from evalsite.publishing.news.holdings import holdings
from evalsite.publishing.news.left_out import left_out
from evalsite.publishing.news.movement import movement
from evalsite.publishing.news.telling import tell
from evalsite.publishing.news.warnings import warn_of_doubtful_results
from evalsite.store.database import Database
from evalsite.store.transfer.public import is_public


def announce(
    database: Database,
    config: Config,
    frozen: Sequence[Release],
    draft: Release | None,
    at_target: Container[str] | None = None,
) -> News:
    """Log the warnings about the next release, and its news. `frozen` are oldest first.

    `at_target` names the releases that readers have already, where that is known.
    """
    log_warnings(database, config, frozen, draft)
    news = gather(database, config, frozen, draft, at_target)
    tell(news)
    return news


def log_warnings(
    database: Database, config: Config, frozen: Sequence[Release], draft: Release | None
) -> None:
    retracted = Visibility(database, config).retracted
    if standing := [each for each in (*frozen, draft) if each and each.name not in retracted]:
        warn_of_doubtful_results(standing)


def gather(
    database: Database,
    config: Config,
    frozen: Sequence[Release],
    draft: Release | None,
    at_target: Container[str] | None = None,
) -> News:
    standings = Standings(database, config, public=True)
    retracted = standings.visibility.retracted
    standing = [each for each in reversed(frozen) if each.name not in retracted]
    newest = draft or next(iter(standing), None)
    last = next((each for each in standing if at_target is None or each.name in at_target), None)
    news = movement(last, newest) if newest and newest is not last else News()
    if not last and (before := next((each for each in standing if each is not newest), None)):
        # All is new to readers, and they will see these too, between the releases that they get.
        between = movement(before, newest or before)
        news = news.model_copy(update={"moves": between.moves, "ranks_lost": between.ranks_lost})
    return news.model_copy(
        update={
            "left_out": [] if is_public(database) else list(left_out(standings, newest)),
            "edited": edited_files(database, standings),
            "retracted": [each.name for each in frozen if each.name in retracted],
            "held": holdings(standings, frozen),
            "entries": entries_to_add(standings.visibility),
        }
    )
