"""The takedowns of models and benchmarks, as a site's contents.json records them.

Only what a release has named is recorded, and only by a digest of that name.
"""

from collections.abc import Iterator

from evalsite.board.releases.releases import Release
from evalsite.board.types import Board
from evalsite.board.visibility.rules import Visibility
from evalsite.board.visibility.shown_text import closed_since, shown_results
from evalsite.core.hashing import digest
from evalsite.site.build.contents import Takedown, TakedownKind


def takedown(kind: TakedownKind, name: str) -> Takedown:
    return Takedown(kind=kind, subject=digest(name))


def taken_down(release: Release, visibility: Visibility) -> Iterator[Takedown]:
    """What today's settings keep back of the release's models and benchmarks."""
    for ids in _models(release.board):
        if ids & visibility.private_models:
            yield from (takedown("private model", id) for id in ids)
    for name in filter(visibility.is_private_benchmark, _benchmarks(release.board)):
        yield takedown("private benchmark", name)
    for name, protocol in {(result.benchmark, result.protocol) for result in release.results}:
        policy = visibility.narrowed("all", name, protocol, had_entry=False)
        if visibility.is_closed(name, protocol):
            yield takedown("closed", name)
        elif policy != "all" and not visibility.is_private_benchmark(name):
            yield takedown("no transcripts" if policy == "none" else "only examples", name)


def broken_by(release: Release, visibility: Visibility) -> Iterator[tuple[Takedown, str]]:
    """Each takedown that the release would break as it is shown today, with its subject's name."""
    config = visibility.config
    for ids in _models(release.board):
        if not ids & visibility.private_models:
            today = config.current_id(min(ids))
            former = config.models[today].entry.formerly if today in config.models else []
            yield from ((takedown("private model", id), today) for id in {*ids, today, *former})
    for name in _benchmarks(release.board):
        if not visibility.is_private_benchmark(name):
            yield takedown("private benchmark", name), name
    closed = closed_since(release, visibility)
    for table in release.board.benchmarks:
        if not table.closed and table.name not in closed:
            yield takedown("closed", table.name), table.name
    for shown in shown_results(release, visibility):
        name = shown.result.benchmark
        yield takedown("no transcripts", name), name
        if shown.policy == "all" and shown.result.grades:
            yield takedown("only examples", name), name


def _models(board: Board) -> Iterator[set[str]]:
    """The ids under which the board names each model and judge."""
    yield from ({id, *details.formerly} for id, details in board.models.items())
    yield from ({t.judge} for t in board.benchmarks if t.judge and t.judge_setup)
    # A figure with a setup is from a log, and not from a paper.
    yield from ({r.model} for table in board.reported for r in table.results if r.setup)


def _benchmarks(board: Board) -> set[str]:
    from_logs = (t.benchmark for t in board.reported if any(r.setup for r in t.results))
    return {*(table.name for table in board.benchmarks), *from_logs}
