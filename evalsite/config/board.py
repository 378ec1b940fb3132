"""`Config`: a board's whole configuration, after it has been loaded and checked."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from evalsite.benchmarks.registry import expanded
from evalsite.config import schema
from evalsite.config.benchmarks import ImportedEntry
from evalsite.config.models import ModelConfig
from evalsite.config.schema import BenchmarkEntry


@dataclass(frozen=True)
class Config:
    root: Path
    database: Path
    site: schema.SiteSettings
    models: dict[str, ModelConfig]
    judge: str | None
    benchmarks: dict[str, BenchmarkEntry]
    imported: dict[str, ImportedEntry]
    dimensions: dict[str, schema.DimensionSettings]
    reported: schema.ReportedSettings
    notices: list[schema.Notice]
    publish: schema.PublishSettings
    for_team: bool = False  # in the private preview, where nothing is private, unlisted or closed

    @property
    def site_folder(self) -> Path:
        return self.root / "site"

    @cached_property
    def all_benchmarks(self) -> dict[str, BenchmarkEntry]:
        """The entries of all benchmarks, both those that are run here and imported ones."""
        return {**self.benchmarks, **self.imported}

    def current_id(self, model_id: str) -> str:
        """The current id of a model that may have been renamed."""
        return self._renamed.get(model_id, model_id)

    def model_digests(self, model_id: str) -> set[str]:
        """Hashes of a model's settings, one for its current id and one for each former id."""
        model = self.models[model_id]
        ids = [model_id, *model.entry.formerly]
        return {replace(model, id=id).settings_digest for id in ids}

    def renamed_digests(self) -> dict[str, str]:
        """Today's hash of each model's or benchmark's settings, by its hash under a former id."""
        today = {
            former: model.settings_digest
            for id, model in self.models.items()
            if model.entry.formerly
            for former in self.model_digests(id)
        }
        for name, entry in self.benchmarks.items():
            if baseline := self.baseline_of(name):
                for id in self.models[baseline].entry.formerly:
                    former = entry.model_copy(update={"baseline": id}).settings_digest
                    today[former] = entry.settings_digest
        return today

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {old: id for id, model in self.models.items() for old in model.entry.formerly}

    def is_sweep(self, model_id: str) -> bool:
        return model_id in self.models and self.models[model_id].pattern(self.root) is not None

    def has_entry_for(self, model: ModelConfig) -> bool:
        """Whether a model is a sweep's checkpoint or has an entry, whose removal unlists it."""
        return model.id in self.models or model.member is not None

    def counts_failures_wrong(self, model_id: str, benchmark: str) -> bool:
        model = self.models.get(model_id)
        return model is not None and names_benchmark(model.entry.count_failures_wrong, benchmark)

    def accepts_replies(self, model_id: str, benchmark: str) -> bool:
        model = self.models.get(model_id)
        return model is not None and names_benchmark(model.entry.accept_replies, benchmark)

    def benchmark_entry(self, name: str) -> BenchmarkEntry:
        """A benchmark's entry, or the defaults if it has none."""
        return self.benchmarks.get(name) or self.imported.get(name) or BenchmarkEntry()

    def judge_of(self, benchmark: str) -> str | None:
        return self.benchmark_entry(benchmark).judge or self.judge

    def baseline_of(self, benchmark: str) -> str | None:
        """The id of the model that a pairwise benchmark compares all others with, or None."""
        entry = self.benchmark_entry(benchmark)
        return vars(entry)["baseline"] if entry.kind == "pairwise" else None

    def settings_digests(self, benchmark: str, used: ModelConfig | None = None) -> dict[str, str]:
        """Hashes of a benchmark's settings and of its judge's and baseline's, to detect changes.

        If the benchmark has a judge, `used` (a run's actual judge) is hashed in its place.
        """
        judge_id = self.judge_of(benchmark)
        judge = (used or self.models[judge_id]) if judge_id else None
        baseline = self.baseline_of(benchmark)
        return {
            "benchmark": self.benchmark_entry(benchmark).settings_digest,
            "judge": judge.settings_digest if judge else "",
            **({"baseline": self.models[baseline].settings_digest} if baseline else {}),
        }


def names_benchmark(chosen: bool | list[str], benchmark: str) -> bool:
    """Whether a setting (true for all, or a list of benchmarks and suites) covers a benchmark."""
    return chosen if isinstance(chosen, bool) else benchmark in expanded(chosen, [benchmark])
