"""Warnings about results that go out as they are."""

import logging
from collections.abc import Sequence

from evalsite.board.releases.releases import Release
from evalsite.util.text import counted

log = logging.getLogger(__name__)


def warn_of_doubtful_results(releases: Sequence[Release]) -> None:
    """Those of the last release, which may be a draft."""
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
