"""A table of reported figures, with the descriptions and units that its source leaves out.

They are added while rendering, so frozen releases get them too.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from evalsite.board.releases.view import BenchmarkNotes
from evalsite.board.types import ModelDetails, ReportedTable, Result
from evalsite.core.bilingual import bilingual, paragraph
from evalsite.site.pages.outline import Outline
from evalsite.site.tables.columns import Column, names_under, scale_unit

# Sentences that explain a shipped table, by its name, where its title does not.
_ABOUT_TABLE = {
    "superbench-2024-03": bilingual(
        "SuperBench is a report from Tsinghua University that compares models on five abilities. "
        "This is its table of alignment, which it measures with AlignBench.",
        "SuperBench 是清华大学发布的大模型综合能力评测报告，从五个方面比较模型。"
        "本表是其中的对齐评测，使用 AlignBench。",
    )
}


@dataclass(frozen=True)
class ReportedView:
    outline: Outline
    table: ReportedTable

    @property
    def about(self) -> str:
        """A description of the table's benchmark, as far as evalsite or this board has one."""
        words, name = self.outline.words, self.table.benchmark
        if self._benchmark:
            about = _ABOUT_TABLE.get(self.table.name, "")
            return words.translate(paragraph(about, self._benchmark.summary))
        own = (each for each in self.outline.release.board.benchmarks if each.name == name)
        if measured := next(own, None):
            return words.translate(measured.methodology.measures)
        return words("reported.of_benchmark", benchmark=name)

    @property
    def scale(self) -> str:
        """The scale of the table's scores, as a phrase."""
        words, scale = self.outline.words, self.table.scale
        if self._benchmark and self._benchmark.scale:
            return words.translate(self._benchmark.scale)
        if not self._has_known_scale:
            return words("reported.source_scale")
        key = "table.percent" if scale.is_percent else "table.rating"
        return words(key, low=scale.worst, high=scale.best)

    @property
    def score_unit(self) -> str | None:
        if self._benchmark and self._benchmark.score_unit:
            return self.outline.words.translate(self._benchmark.score_unit)
        return self._unit

    @property
    def columns(self) -> list[Column]:
        """The columns beside the score. Only metrics that the benchmark defines get a unit."""
        table, titles = self.table, self._benchmark.column_titles if self._benchmark else {}
        return [
            Column(
                (field, name),
                self.outline.title(titles.get(name, name)),
                table.results,
                table.scale.decimals,
                note=self._unit if field != "metrics" or name in titles else None,
            )
            for field in ("groups", "categories", "metrics")
            for name in names_under(table.results, field)
        ]

    def details(self, result: Result) -> ModelDetails | None:
        """Facts about a result's model, from the board, the table or makers.toml, or None."""
        # A figure from a log, unlike one from a paper, is of the board's own model of that name.
        if result.setup and (own := self.outline.release.board.models.get(result.model)):
            return own
        stated = self.table.models.get(result.model)
        known = _well_known_models().get(result.model.casefold())
        if stated and known:
            return known.model_copy(update=stated.model_dump(exclude_none=True))
        return stated or known

    @property
    def _benchmark(self) -> BenchmarkNotes | None:
        """Notes on the table's benchmark. None if unknown, or if imported from a tool's logs."""
        notes = self.outline.release.benchmark_notes
        # Another tool's task may have a built-in's name but another scale.
        return None if self._is_from_logs else notes.get(self.table.benchmark)

    @property
    def _is_from_logs(self) -> bool:
        return any(result.setup for result in self.table.results)

    @property
    def _has_known_scale(self) -> bool:
        """Whether the table's scale is reliable. An import stores percent when it cannot tell."""
        return bool(self._benchmark) or (self._is_from_logs and self.table.scale.is_percent)

    @property
    def _unit(self) -> str | None:
        return scale_unit(self.table.scale, self.outline.words) if self._has_known_scale else None


@cache
def _well_known_models() -> dict[str, ModelDetails]:
    """The models in makers.toml, by name in lower case."""
    makers = tomllib.loads(Path(__file__).with_name("makers.toml").read_text(encoding="utf-8"))
    return {
        name.casefold(): ModelDetails(
            id=name, organization=maker, region=entry["region"], access=access
        )
        for maker, entry in makers.items()
        for access in ("api", "weights", None)
        for name in entry.get(access or "other", ())
    }
