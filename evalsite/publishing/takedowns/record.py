"""The takedowns of models and benchmarks, as a site's contents.json records them.

Only what a release has named is recorded, and only by a digest of that name.
"""

from collections.abc import Iterator, Sequence

from evalsite.board.notices.matching import removals_from
from evalsite.board.releases.releases import Release
from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import BenchmarkTable, Board
from evalsite.board.visibility.filtering import closed_since, shown_results
from evalsite.board.visibility.rules import Visibility
from evalsite.core.hashing import digest
from evalsite.site.build.contents import Takedown, TakedownKind


def takedown(kind: TakedownKind, name: str) -> Takedown:
    return Takedown(kind=kind, subject=digest(name))


def taken_down(release: Release, visibility: Visibility) -> Iterator[Takedown]:
    """Yield the takedowns that today's settings apply to a release's models and benchmarks."""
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
    """Yield each takedown that showing the release would undo, and its model or benchmark."""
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
    yield from ({id, *details.formerly} for id, details in board.models.items())
    yield from ({t.judge} for t in board.benchmarks if t.judge and t.judge_setup)
    # A figure with a setup is from a log, and not from a paper.
    yield from ({r.model} for table in board.reported for r in table.results if r.setup)


def _benchmarks(board: Board) -> set[str]:
    from_logs = (t.benchmark for t in board.reported if any(r.setup for r in t.results))
    return {*(table.name for table in board.benchmarks), *from_logs}


def inferred_takedowns(views: Sequence[ReleaseView], may_be_from_ci: bool) -> Iterator[Takedown]:
    """Infer the takedowns of a site whose contents.json records none, from what its releases lack.

    `views` are oldest first. With `may_be_from_ci`, having only examples is no sign of a takedown,
    since a site built from a public database never has more.
    """
    private = {model for each in views for model in _unnamed(each)}
    yield from (takedown("private model", model) for model in private)
    newest = {table.name: table for each in views for table in each.board.benchmarks}
    yield from (takedown("closed", t.name) for t in newest.values() if t.closed)
    for each in views:
        for table in each.board.benchmarks:
            if table.transcripts == "none" or not _with_text(each, table) - private:
                continue
            if table.name not in each.withheld:  # which has a key for each benchmark with text
                yield takedown("no transcripts", table.name)
            elif (
                table.transcripts == "all"
                and table.name not in {*each.transcripts, *each.trimmed}
                and (each.transcripts or not may_be_from_ci)
            ):
                yield takedown("only examples", table.name)


def _unnamed(view: ReleaseView) -> Iterator[str]:
    """Yield the models that look private: in a release's tables, but not history or transcripts."""
    for snapshot in view.history[-1:]:
        for table in view.board.tables():
            ranked = {s.model for s in table.standings if s.rank_best and s.score is not None}
            yield from ranked - snapshot.scores.get(table.data_path, {}).keys()
    for each in view.board.benchmarks:
        if each.name in view.transcripts and each.name not in view.trimmed:
            yield from _with_text(view, each) - view.transcripts[each.name].keys()


def _with_text(view: ReleaseView, table: BenchmarkTable) -> set[str]:
    """The table's models with graded answers, except those whose transcripts are all removed."""
    return {
        result.model
        for result in table.results
        if result.counts.graded
        and result.protocol == table.protocol
        and not table.is_composite
        and all(
            notice.questions
            for notice in removals_from(view.notices, table.name, table.part_of, result.model)
        )
    }
