"""The takedowns of a site whose contents.json records none, told from what its releases lack."""

from collections.abc import Iterator, Sequence

from evalsite.board.notices import removals_from
from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import BenchmarkTable
from evalsite.publishing.takedowns.record import takedown
from evalsite.site.build.contents import Takedown


def evident_takedowns(
    release_views: Sequence[ReleaseView], may_be_from_ci: bool
) -> Iterator[Takedown]:
    """The renditions are oldest first. A site from a public database has only examples anyway."""
    private = {model for each in release_views for model in _unnamed(each)}
    yield from (takedown("private model", model) for model in private)
    newest = {table.name: table for each in release_views for table in each.board.benchmarks}
    yield from (takedown("closed", t.name) for t in newest.values() if t.closed)
    for each in release_views:
        for table in each.board.benchmarks:
            if table.transcripts == "none" or not _with_text(each, table) - private:
                continue
            if table.name not in each.withheld:  # which has a key for each benchmark with text
                yield takedown("no transcripts", table.name)
            elif (
                table.transcripts == "all"
                and table.name not in {*each.transcripts, *each.shed}
                and (each.transcripts or not may_be_from_ci)
            ):
                yield takedown("only examples", table.name)


def _unnamed(release_view: ReleaseView) -> Iterator[str]:
    """The models that it leaves out of its history, or whose transcripts alone it lacks."""
    for milestone in release_view.history[-1:]:
        for table in release_view.board.tables():
            ranked = {s.model for s in table.standings if s.rank_best and s.score is not None}
            yield from ranked - milestone.scores.get(table.data_path, {}).keys()
    for each in release_view.board.benchmarks:
        if each.name in release_view.transcripts and each.name not in release_view.shed:
            yield from _with_text(release_view, each) - release_view.transcripts[each.name].keys()


def _with_text(release_view: ReleaseView, table: BenchmarkTable) -> set[str]:
    """The models with graded answers in the table, unless a notice removes them all."""
    return {
        result.model
        for result in table.results
        if result.counts.graded
        and result.protocol == table.protocol
        and not table.is_composite
        and all(
            notice.questions
            for notice in removals_from(
                release_view.notices, table.name, table.part_of, result.model
            )
        )
    }
