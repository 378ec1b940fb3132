"""Collecting the news of the next release, and the warnings about its results."""

import logging
from collections.abc import Container, Iterator, Sequence

from evalsite.board.releases.releases import Release
from evalsite.board.standings import Standings
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.publishing.news.changes import changes_since
from evalsite.publishing.news.edited import edited_files
from evalsite.publishing.news.entries import entries_to_add
from evalsite.publishing.news.messages import log_news
from evalsite.publishing.news.still_published import still_published
from evalsite.publishing.news.types import LeftOut, News
from evalsite.store.database import Database
from evalsite.store.transfer.public import is_public
from evalsite.util.text import counted

log = logging.getLogger(__name__)


def announce(
    database: Database,
    config: Config,
    frozen: Sequence[Release],
    draft: Release | None,
    at_target: Container[str] | None = None,
) -> News:
    """Log the warnings about the next release and its news, and return the news.

    `frozen` are oldest first. `at_target` names the releases that readers have already, where that
    is known.
    """
    log_warnings(database, config, frozen, draft)
    news = gather(database, config, frozen, draft, at_target)
    log_news(news)
    return news


def log_warnings(
    database: Database, config: Config, frozen: Sequence[Release], draft: Release | None
) -> None:
    if standing := Visibility(database, config).not_retracted(filter(None, (*frozen, draft))):
        _warn_about_results(standing)


def gather(
    database: Database,
    config: Config,
    frozen: Sequence[Release],
    draft: Release | None,
    at_target: Container[str] | None = None,
) -> News:
    """Work out what the newest release or draft changes for readers, and what it leaves out."""
    standings = Standings(database, config, public=True)
    retracted = standings.visibility.retracted
    standing = standings.visibility.not_retracted(reversed(frozen))
    newest = draft or standings.visibility.newest(frozen)
    last = next((each for each in standing if at_target is None or each.name in at_target), None)
    news = changes_since(last, newest) if newest and newest is not last else News()
    if not last and (before := next((each for each in standing if each is not newest), None)):
        # All is new to readers, and they will see these too, between the releases that they get.
        between = changes_since(before, newest or before)
        news = news.model_copy(update={"moves": between.moves, "ranks_lost": between.ranks_lost})
    return news.model_copy(
        update={
            "left_out": [] if is_public(database) else list(left_out(standings, newest)),
            "edited": edited_files(database, standings),
            "retracted": [each.name for each in frozen if each.name in retracted],
            "held": still_published(standings, frozen),
            "entries": entries_to_add(standings.visibility),
        }
    )


def _warn_about_results(releases: Sequence[Release]) -> None:
    """Warn of trial, unranked, outdated and failed results in the newest release or draft."""
    for table in releases[-1].board.benchmarks:
        if table.limit:
            log.warning(
                "%s has only a trial run (--limit %s). A release keeps it for good.",
                table.name,
                table.limit,
            )
        for result in table.results:
            if reason := result.unranked_reason:
                log.warning("%s on %s is shown unranked (%s).", result.model, table.name, reason)
            elif result.differs_from_entry:
                log.warning(
                    "%s on %s was run with other settings than its entry has now. "
                    "`evalsite run` brings it up to date.",
                    result.model,
                    table.name,
                )
            if result.counted_wrong and not table.is_composite:
                failed = counted(result.counted_wrong, "failed request")
                log.warning("%s on %s has %s counted wrong.", result.model, table.name, failed)


def left_out(standings: Standings, newest: Release | None) -> Iterator[LeftOut]:
    """Yield the public models, benchmarks and results that the site lacks, with the reason.

    `standings` are the public ones, so nothing private is named.
    """
    visibility, config = standings.visibility, standings.config
    shown = {(result.model, result.benchmark) for result in newest.results} if newest else set()
    for listing in standings.listings:
        models = dict.fromkeys(run.model for run in listing.runs)
        for model in (model for model in models if (model, listing.name) not in shown):
            if not any(standings.current_results(listing, [model])):
                yield LeftOut(model=model, benchmark=listing.name, reason="no graded answer")
    yield from (LeftOut(model=id, reason="unlisted") for id in visibility.unlisted_models)
    yield from (LeftOut(benchmark=n, reason="unlisted") for n in visibility.unlisted_benchmarks)

    with_results = {run.model for run in standings.runs}
    with_results |= {result.model for table in standings.reported for result in table.results}
    for id, listed in config.models.items():
        is_expected = listed.entry.evaluate and id not in visibility.private_models
        if is_expected and id not in with_results and not config.is_sweep(id):
            yield LeftOut(model=id, reason="never run")
    taken = {run.benchmark for run in standings.runs}
    for name in config.benchmarks:
        if name not in taken and not visibility.is_private_benchmark(name):
            yield LeftOut(benchmark=name, reason="never run")
