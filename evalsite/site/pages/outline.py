"""The structure of a release's pages: where each table appears, and at which address."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from evalsite.board import types
from evalsite.board.models.names import display_names
from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import (
    AnyTable,
    BenchmarkTable,
    ReportedTable,
    Result,
    Standing,
    SummaryTable,
)
from evalsite.board.visibility.closed_sets import with_sets_closed
from evalsite.core.description import Scale
from evalsite.site.addresses import dimension_page, model_page, transcripts_page
from evalsite.site.i18n.words import Words
from evalsite.util.grouping import grouped
from evalsite.util.text import slug

# What the browser's `outcome` takes, beside labels.
_COUNTED = {*types.Counts.model_fields, "ok", "counted_wrong"}
_VERDICTS = {"right", "wrong", "partly"}


@dataclass(frozen=True)
class DisplayedRanking:
    """A benchmark's, dimension's or overall table, with its title and the page that shows it."""

    table: AnyTable
    title: str
    page: str
    benchmarks: Sequence[BenchmarkTable]  # those that its scores come from
    names: Mapping[str, str]  # display names, by model id
    anchor: str = ""

    @property
    def data(self) -> str:
        """The path of the table's data files, without the extension. It identifies the table."""
        return self.table.data_path

    @property
    def key(self) -> str:
        """The table's name in a URL."""
        return self.data.removeprefix("data/").replace("/", "-")

    @property
    def benchmark(self) -> BenchmarkTable:
        """`table`, typed as a `BenchmarkTable`. Fails for a dimension or the overall table."""
        assert isinstance(self.table, BenchmarkTable)
        return self.table

    @property
    def scale(self) -> Scale:
        return self.table.scale

    @property
    def standings(self) -> Sequence[Standing]:
        return self.table.standings

    @cached_property
    def ranked(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.rank_best is not None]

    @property
    def unranked(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.rank_best is None]

    @property
    def highest(self) -> list[Standing]:
        """The ranked rows that share the highest score. Empty if no model is ranked."""
        ranked = self.ranked
        return [standing for standing in ranked if standing.score == ranked[0].score]

    @property
    def contenders(self) -> list[str]:
        """The models whose rank range includes first place."""
        return [standing.model for standing in self.ranked if standing.rank_best == 1]

    @property
    def link(self) -> str:
        return f"{self.page}#{self.anchor}" if self.anchor else self.page

    @property
    def labels(self) -> dict[str, list[str]]:
        """The table's caveat labels, each with its benchmarks' titles, or [] if it fits all."""
        bearers = grouped((label, t.title) for t in self.benchmarks for label in t.labels)
        # A summary repeats its benchmarks' labels as "title: label", and may add its own.
        repeated = {f"{title}: {label}" for label, titles in bearers.items() for title in titles}
        own: dict[str, list[str]] = {
            label: [] for label in self.table.labels if label not in repeated
        }
        return own | {
            label: titles if len(titles) < len(self.benchmarks) else []
            for label, titles in bearers.items()
        }

    def is_self_judged(self, model: str) -> bool:
        return any(result.self_judged for result in self._results_of[model])

    def has_plain_template(self, model: str) -> bool:
        return any(result.plain_template for result in self._results_of[model])

    def counted_wrong(self, model: str) -> int:
        return sum(result.counted_wrong for result in self._results_of[model])

    def origins(self, model: str) -> list[str]:
        """The distinct `origin` values of a model's results in this table, except "measured"."""
        return sorted({result.origin for result in self._results_of[model]} - {"measured"})

    @cached_property
    def _results_of(self) -> dict[str, list[Result]]:
        return types.results_by_model(self.benchmarks)

    @cached_property
    def by_model(self) -> dict[str, Standing]:
        return {standing.model: standing for standing in self.standings}


@dataclass(frozen=True)
class Section:
    """The tables on one dimension's page, or on the page of benchmarks without a dimension."""

    title: str
    page: str
    summary: DisplayedRanking | None
    benchmarks: list[DisplayedRanking]
    reported: list[ReportedTable]  # shown on a page of their own


class Outline:
    """A release's tables arranged into pages, in one language, with the links between them."""

    model_page = staticmethod(model_page)

    def __init__(self, release: ReleaseView, words: Words) -> None:
        self.release = with_sets_closed(release)
        self.words = words
        self.names = display_names(release.board)

    def name(self, model: str) -> str:
        """The display name of a model or a judge. One that is not on the board goes by its id."""
        return self.names.get(model, model)

    @cached_property
    def overall(self) -> DisplayedRanking:
        return self._displayed(self.release.board.overall, page="")

    @cached_property
    def sections(self) -> list[Section]:
        board = self.release.board
        summaries = {summary.name: summary for summary in board.dimensions}
        names = dict.fromkeys([*summaries, *(table.dimension for table in board.benchmarks)])
        ordered = sorted(names, key=lambda name: name is None)
        return [self._section(name, summaries.get(name or "")) for name in ordered]

    @property
    def dimensions(self) -> list[DisplayedRanking]:
        return [section.summary for section in self.sections if section.summary]

    @property
    def benchmarks(self) -> list[DisplayedRanking]:
        return [ranking for section in self.sections for ranking in section.benchmarks]

    @property
    def rankings(self) -> list[DisplayedRanking]:
        return [self.overall, *self.dimensions, *self.benchmarks]

    @property
    def headliners(self) -> list[DisplayedRanking]:
        """The table of each dimension, and of each benchmark that has no dimension table."""
        return [
            ranking
            for section in self.sections
            for ranking in ([section.summary] if section.summary else section.benchmarks)
        ]

    @cached_property
    def lead(self) -> DisplayedRanking:
        """The site's opening table: overall if it ranks a model, else a narrower one."""
        table = types.lead_table(self.release.board)
        return next(ranking for ranking in self.rankings if ranking.table is table)

    def parts(self, summary: DisplayedRanking) -> list[DisplayedRanking]:
        candidates = self.dimensions if summary is self.overall else self.benchmarks
        return [part for part in candidates if part.table.name in summary.table.weights]

    def title(self, name: str) -> str:
        """The name of a group, tag, category or metric, translated and without underscores."""
        return self.words.translate(name).replace("_", " ")

    def category_title(self, table: BenchmarkTable, name: str) -> str:
        return self.title(table.category_titles.get(name, name))

    def compare_link(self, first: str, second: str | None = None) -> str:
        return f"compare/?{_query(a=first, b=second)}"

    def examples_page(self, benchmark: str) -> str | None:
        return transcripts_page(benchmark) if self.release.examples.get(benchmark) else None

    def grades_page(self, benchmark: str) -> str | None:
        """The address of the page listing a benchmark's graded answers. None if it has none."""
        return f"{transcripts_page(benchmark)}all/" if benchmark in self._with_answers else None

    def browser_page(self, benchmark: str) -> str | None:
        """The address from `grades_page` if the benchmark has published transcripts, else None."""
        return self.grades_page(benchmark) if benchmark in self.release.transcripts else None

    def transcripts_link(
        self,
        benchmark: str,
        model: str | None = None,
        category: str | None = None,
        *,
        group: str | None = None,
        tag: tuple[str, str] | None = None,
        outcome: str | None = None,
        label: str | None = None,
    ) -> str | None:
        """A link to the answer browser, filtered to the answers behind a score or a count.

        None for a composite. `outcome` is a field of a result's `counts`, `counted_wrong`, or a
        label. `label` is a key of a result's `outcomes`, and is exact even where a status has the
        same name.
        """
        if not (page := self.grades_page(benchmark)):
            return None
        filters = {"model": model, "category": category, "group": group}
        if tag:
            filters[f"tag.{tag[0]}"] = tag[1]
        if outcome in _COUNTED:
            is_label_too = outcome in self._with_answers[benchmark].outcomes
            filters["status" if is_label_too else "outcome"] = outcome
        if name := label if outcome in _COUNTED else label or outcome:
            filters["label" if name in _COUNTED | _VERDICTS else "outcome"] = name
        query = _query(**filters)
        return f"{page}?{query}" if query else page

    @cached_property
    def _with_answers(self) -> dict[str, BenchmarkTable]:
        tables = self.release.board.benchmarks
        return {table.name: table for table in tables if not table.is_composite}

    def _section(self, dimension: str | None, summary: SummaryTable | None) -> Section:
        board, page = self.release.board, dimension_page(dimension)
        if dimension is None:
            has_others = any(table.dimension for table in board.benchmarks)
            key = "navigation.other_benchmarks" if has_others else "navigation.benchmarks"
            title = self.words(key)
        else:
            title = self.words.translate(board.weighting.dimensions[dimension].title)
        benchmarks = [
            self._displayed(table, page, f"benchmark-{slug(table.name)}")
            for table in board.benchmarks
            if table.dimension == dimension
        ]
        reported = [table for table in board.reported if table.dimension == dimension]
        ranking = self._displayed(summary, page) if summary else None
        return Section(title, page, ranking, benchmarks, reported)

    def _displayed(self, table: AnyTable, page: str, anchor: str = "") -> DisplayedRanking:
        title, sources = self.words.translate(table.title), self.release.board.benchmarks_in(table)
        return DisplayedRanking(table, title, page, sources, self.names, anchor)


def _query(**values: str | None) -> str:
    return urlencode({name: value for name, value in values.items() if value is not None})
