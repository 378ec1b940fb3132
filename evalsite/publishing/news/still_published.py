"""Finding what frozen releases still contain of things that are private, closed or retracted.

A private model is named here only as a release on the site names it, since logs are often public.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evalsite.board.releases.history import CHANGES_FILE, Changes
from evalsite.board.releases.releases import Release
from evalsite.board.standings import Standings
from evalsite.board.visibility.filtering import closed_since
from evalsite.board.visibility.rules import Visibility
from evalsite.publishing.news.types import StillPublished


class _Mentions(NamedTuple):
    """The models and benchmarks that a release's frozen files name."""

    models: set[str]
    benchmarks: set[str]
    scores_of: str | None  # the release whose scores its changes start from


def still_published(standings: Standings, frozen: Sequence[Release]) -> list[StillPublished]:
    """List the private, closed or retracted things that frozen releases still contain."""
    visibility = standings.visibility
    mentions = {release.name: _mentions(release) for release in frozen}
    holders: dict[tuple[Any, str, Any], list[str]] = defaultdict(list)
    for release in visibility.not_retracted(frozen):
        for held in _restricted(release, mentions[release.name], visibility):
            holders[held].append(release.name)
    found = [
        StillPublished(kind=kind, name=name, state=state, releases=releases)
        for (kind, name, state), releases in holders.items()
    ]
    for at, release in enumerate(frozen):
        if release.name in visibility.retracted:
            models, benchmarks = _no_longer_public(release, standings)
            later = {r.name: mentions[r.name] for r in visibility.not_retracted(frozen[at:])}
            found += _mentions_of(release.name, models, benchmarks, later)
    return found


def _mentions(release: Release) -> _Mentions:
    board = release.board
    models = {*board.models, *(result.model for result in board.results())}
    models.update(id for details in board.models.values() for id in details.formerly)
    for table in board.benchmarks:
        models.update(filter(None, [table.judge]), (a.name for a in table.agreements if a.is_model))
    benchmarks = {table.name for table in board.benchmarks}
    benchmarks.update(table.benchmark for table in board.reported)
    if CHANGES_FILE not in release.files:
        return _Mentions(models, benchmarks, None)
    changes = Changes.model_validate_json(release.blob(release.files[CHANGES_FILE]))
    return _Mentions(
        models.union(changes.models_went),
        benchmarks.union(changes.benchmarks_went),
        changes.old if any(move.old is not None for move in changes.moves) else None,
    )


def _restricted(
    release: Release, mentions: _Mentions, visibility: Visibility
) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, name and state of each private or closed thing that a release mentions."""
    for id in sorted(mentions.models & visibility.private_models):
        yield "model", id, "private"
    closed = closed_since(release, visibility)
    for name in sorted(mentions.benchmarks):
        if visibility.is_private_benchmark(name):
            yield "benchmark", name, "private"
        elif name in closed:
            yield "benchmark", name, "closed"


def _no_longer_public(release: Release, standings: Standings) -> tuple[set[str], set[str]]:
    """A release's models and benchmarks that today's public board lacks."""
    today = {run.model for listing in standings.listings for run in listing.runs}
    models = {id for id in release.board.models if standings.config.current_id(id) not in today}
    models |= _mentions(release).models & standings.visibility.private_models
    benchmarks = {result.benchmark for result in release.results}
    return models, benchmarks - {listing.name for listing in standings.listings}


def _mentions_of(
    retracted: str, models: set[str], benchmarks: set[str], later: dict[str, _Mentions]
) -> Iterator[StillPublished]:
    """Yield which later releases still mention a retracted one's models, benchmarks or scores."""
    holders = defaultdict(list)
    for name, mentions in later.items():
        what = (
            frozenset(models & mentions.models),
            frozenset(benchmarks & mentions.benchmarks),
            mentions.scores_of == retracted,
        )
        if any(what):
            holders[what].append(name)
    for (its_models, its_benchmarks, scores), releases in holders.items():
        yield StillPublished(
            kind="release",
            name=retracted,
            state="retracted",
            releases=releases,
            models=sorted(its_models),
            benchmarks=sorted(its_benchmarks),
            scores=scores,
        )
