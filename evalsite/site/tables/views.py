"""Splitting a table's columns into views (tabs), so that none is too wide to read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

from evalsite.board.compute.gradebook import Gradebook, gradebook_path
from evalsite.board.types import BenchmarkTable, Result, Standing
from evalsite.core.description import CalibrationError, Mean, MeasureRatio, Metric, Ratio, Scale
from evalsite.site.i18n.words import Words
from evalsite.site.pages.outline import DisplayedRanking, Outline
from evalsite.site.tables.columns import Column, find, names_under, scale_unit
from evalsite.util.text import slug

MAX_COLUMNS = 10  # beside the score and its interval
FEW_METRICS = 3  # up to this many metrics are always in the main view
_USAGE_DECIMALS = {
    "prompt_tokens": 0,
    "completion_tokens": 0,
    "median_seconds": 2,
    "tokens_per_second": 1,
}


@dataclass(frozen=True)
class TableView:
    name: str  # in the address
    title: str
    columns: list[Column]


@dataclass(frozen=True)
class TableViews:
    """A table's sets of columns: the main one with its scores, and further ones with details."""

    outline: Outline
    ranking: DisplayedRanking

    @property
    def main(self) -> TableView:
        return self._all[0]

    @property
    def further(self) -> list[TableView]:
        return [view for view in self._all[1:] if view.columns]

    @cached_property
    def unit(self) -> str:
        """The unit shown under a score column's heading, such as percent or a range."""
        words = self.outline.words
        if isinstance(self.ranking.table, BenchmarkTable):
            return scale_unit(self.ranking.scale, words)
        return words("unit.range", low=0, high=100)

    @property
    def cost_meaning(self) -> str | None:
        return self.outline.words("note.cost") if self._cost() else None

    @property
    def unranked(self) -> list[Column]:
        """The columns of the table of results that have no rank."""
        rows, words = self.ranking.unranked, self.outline.words
        bounds = [
            self._column((field,), words(f"table.{field}"), self.unit)
            for field in ("worst_possible", "best_possible")
        ]
        scores = [column for column in self.main.columns if column.keys[0] != "usage"]
        return _known(bounds, rows) + self.failures(rows) + _known(scores, rows)

    @property
    def has_intervals(self) -> bool:
        return any(column.has_intervals for view in self._all for column in view.columns)

    @property
    def is_shaded(self) -> bool:
        return any(column.is_shaded for view in self._all for column in view.columns)

    def failures(self, rows: Sequence[Standing]) -> list[Column]:
        words = self.outline.words
        return [
            Column(
                ("counts", status),
                words(f"status.{status}"),
                self.ranking.standings,
                decimals=0,
                note=words("unit.answers"),
                link=partial(self._answers_link, outcome=status),
                is_count=True,
            )
            for status in words.section("status")
            if status != "not_evaluable" and any(find(row, ("counts", status)) for row in rows)
        ]

    def score_link(self, model: str) -> str | None:
        return self._link(self.ranking, model)

    def subscores(self, result: Result) -> list[TableView]:
        """A result's scores by group, category or part, and tag, for its model's page.

        Views are named by kind, such as "tag". One with a single score is left out, except "part".
        """
        kind = "part" if self.ranking.benchmark.is_composite else "category"
        views = [
            TableView("group", "", self._groups(result.groups)),
            TableView(kind, "", self._categories(result.categories)),
        ]
        for tag, values in result.breakdowns.items():
            views.append(TableView("tag", self.outline.title(tag), self._tagged(tag, values)))
        return [view for view in views if len(view.columns) > 1 or view.name == "part"]

    @cached_property
    def _all(self) -> list[TableView]:
        words, table, ranked = self.outline.words, self.ranking.table, self.ranking.ranked
        if isinstance(table, BenchmarkTable):
            views = self._of_benchmark(table)
        else:
            views = [TableView("scores", words("view.scores"), self._parts() + self._cost())]
        totals = dict.fromkeys(("prompt_tokens", "completion_tokens"), words("unit.total"))
        usage = [
            Column(("usage", name), words(f"usage.{name}"), ranked, decimals, totals.get(name))
            for name, decimals in _USAGE_DECIMALS.items()
        ]
        usage = _known(usage, ranked)
        has_speed = any(column.keys[1] == "median_seconds" for column in usage)
        title = words("view.usage" if has_speed else "view.spending")
        return [
            *views,
            TableView("failures", words("table.failures"), self.failures(ranked)),
            TableView("usage", title, self._cost() + usage),
        ]

    def _of_benchmark(self, table: BenchmarkTable) -> list[TableView]:
        words = self.outline.words
        measured = [self._metric(table, name) for name in table.metric_names]
        metrics = [column for column in measured if column.keys[1] not in table.detail_metrics]
        groups = self._groups(names_under(table.results, "groups"))
        names = names_under(table.results, "categories")
        categories = self._categories(names) if len(names) > 1 else []
        beside = metrics if len(metrics) <= FEW_METRICS else []
        shaded = next(
            each for each in (groups + categories, groups, []) if len(each) <= MAX_COLUMNS
        )
        if len(metrics + shaded) <= MAX_COLUMNS:
            beside = metrics
        views = [TableView("scores", words("view.scores"), beside + shaded)]
        if len(shaded) < len(groups + categories):
            rest = (groups + categories)[len(shaded) :]
            views.append(TableView("categories", words("dimension.by_category"), rest))
        shown = {column.keys for column in beside}
        details = [column for column in measured if column.keys not in shown]
        views.append(TableView("details", words("dimension.details"), details))
        for tag in names_under(self.ranking.ranked, "breakdowns"):
            title = words("dimension.by_tag", tag=self.outline.title(tag))
            columns = self._tagged(tag, names_under(table.results, "breakdowns", tag))
            views.append(TableView(f"by-{slug(tag)}", title, columns))
        return [*views, self._validation()]

    def _metric(self, table: BenchmarkTable, name: str) -> Column:
        gradebook = self.outline.release.files.get(gradebook_path(table.name))
        metric = _metrics(gradebook).get(name) if gradebook else None
        label = _counted_label(metric, table)
        title = self.outline.title(table.metric_titles.get(name, name))
        unit = _metric_unit(metric, table.scale, self.outline.words)
        if kind := table.kind_of_repeats(name):
            unit += f" · {self.outline.words(f'unit.{kind}', count=int(name.partition('@')[2]))}"
        link = partial(self._answers_link, label=label) if label else None
        rows, decimals = self.ranking.standings, table.metric_decimals(name)
        return Column(("metrics", name), title, rows, decimals, unit, link=link, is_count=True)

    def _validation(self) -> TableView:
        words, ranked = self.outline.words, self.ranking.ranked
        interval = words("table.interval")
        gap = words("validation.gap_note")
        notes = {"public": self.unit, "gap": gap, "low": interval, "high": interval}
        decimals = self.ranking.scale.decimals
        columns = [
            Column(("validation_gap", name), words(f"validation.{name}"), ranked, decimals, note)
            for name, note in notes.items()
        ]
        return TableView("validation", words("validation.view"), _known(columns, ranked))

    def _parts(self) -> list[Column]:
        return [
            self._column(
                ("parts", part.table.name),
                part.title,
                note=self.unit if part.scale.is_percent else self.outline.words("table.rescaled"),
                page=part.link,
                link=partial(self._link, part),
                is_shaded=True,
            )
            for part in self.outline.parts(self.ranking)
        ]

    def _categories(self, names: Iterable[str]) -> list[Column]:
        table, words = self.ranking.benchmark, self.outline.words
        parts = {each.table.name: each for each in self.outline.benchmarks if table.is_composite}

        def note(name: str) -> str:
            unit = scale_unit(parts[name].scale, words) if name in parts else self.unit
            count = table.categories.get(name)
            return f"{unit} · {words('count.questions', count=count)}" if count else unit

        return [
            self._column(
                ("categories", name),
                self.outline.category_title(table, name),
                note=note(name),
                page=parts[name].link if name in parts else None,
                link=partial(self.outline.transcripts_link, name)
                if table.is_composite
                else partial(self.outline.transcripts_link, table.name, category=name),
                is_shaded=True,
            )
            for name in names
        ]

    def _groups(self, names: Iterable[str]) -> list[Column]:
        return [self._shaded(("groups", name), group=name) for name in names]

    def _tagged(self, tag: str, values: Iterable[str]) -> list[Column]:
        return [self._shaded(("breakdowns", tag, value), tag=(tag, value)) for value in values]

    def _shaded(self, keys: tuple[str, ...], **selection: Any) -> Column:
        title, link = self.outline.title(keys[-1]), partial(self._answers_link, **selection)
        return self._column(keys, title, self.unit, link=link, is_shaded=True)

    def _cost(self) -> list[Column]:
        keys, ranked = ("usage", "cost"), self.ranking.ranked
        least = min(filter(None, (find(standing, keys) for standing in ranked)), default=1)
        decimals = next((count for count in range(2, 6) if least >= 10**-count), 6)
        title = self.outline.words("usage.cost")
        note = self.outline.words("unit.cost", currency=self.outline.release.board.currency)
        return _known([Column(keys, title, ranked, decimals, note=note)], ranked)

    def _column(self, keys: tuple[str, ...], title: str, note: str, **more: Any) -> Column:
        ranking = self.ranking
        return Column(keys, title, ranking.standings, ranking.scale.decimals, note, **more)

    def _answers_link(self, model: str, **selection: Any) -> str | None:
        """A link to the answers behind a number. A composite has none, so it links to its parts."""
        link = self.outline.transcripts_link(self.ranking.table.name, model, **selection)
        return link or self.score_link(model)

    def _link(self, ranking: DisplayedRanking, model: str) -> str | None:
        """A link to the transcripts behind a score, or else to the scores that make it up."""
        table, page = ranking.table, self.outline.model_page(model)
        if isinstance(table, BenchmarkTable) and not table.is_composite:
            return self.outline.transcripts_link(table.name, model)
        if ranking is self.outline.overall:
            return page
        dimension = table.dimension if isinstance(table, BenchmarkTable) else table.name
        return f"{page}#dimension-{slug(dimension)}" if dimension else page


def _counted_label(metric: Metric | None, table: BenchmarkTable) -> str | None:
    """The label that a metric counts, if it is that label's share of all answers, else None."""
    if not isinstance(metric, Ratio) or list(metric.numerator.values()) != [1]:
        return None
    is_of_all = all(metric.denominator.get(label) == 1 for label in table.outcomes)
    return next(iter(metric.numerator)) if table.outcomes and is_of_all else None


def _known(columns: list[Column], rows: Sequence[Standing]) -> list[Column]:
    return [each for each in columns if any(each.value(row) is not None for row in rows)]


def _metric_unit(metric: Metric | None, scale: Scale, words: Words) -> str:
    """The unit under a metric's heading. `metric` is None for pass@k and maj@n."""
    if isinstance(metric, CalibrationError):
        return words("unit.points")
    if not isinstance(metric, Mean | MeasureRatio) or metric.factor == 100:
        return words("unit.percent")
    if isinstance(metric, MeasureRatio):
        return words("unit.ratio")
    is_criterion = metric.is_detail and not scale.is_percent  # a judge rates it as the whole
    return scale_unit(scale, words) if is_criterion else words("unit.mean")


@lru_cache(maxsize=32)
def _metrics(gradebook: bytes) -> dict[str, Metric]:
    """A benchmark's metrics by name, from its gradebook, which says what kind each is."""
    protocols = Gradebook.model_validate_json(gradebook).protocols.values()
    return {metric.name: metric for each in protocols for metric in each.scoring.named_metrics}
