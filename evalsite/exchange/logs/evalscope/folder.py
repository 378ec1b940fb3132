"""Finding the settings, reports, reviews and predictions in an EvalScope output folder."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from evalsite.errors import EvalsiteError
from evalsite.exchange.logs.fields import Json
from evalsite.exchange.logs.files import plain_name, plain_or_gzipped, read_bytes, read_json
from evalsite.util.files import shown_path

_MOST_VALUES = 1_000_000


class _Loader(yaml.SafeLoader):
    """A YAML loader that reads Python objects as null, and refuses alias bombs."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        node = super().compose_node(parent, index)
        inner = node.value if node and isinstance(node.value, list) else []
        children = [child for each in inner for child in (each if type(each) is tuple else [each])]
        size = 1 + sum(getattr(child, "size", _MOST_VALUES) for child in children)
        if size > _MOST_VALUES:
            raise yaml.YAMLError
        setattr(node, "size", size)  # noqa: B010
        return node


_Loader.add_multi_constructor("", lambda loader, tag, node: None)


@dataclass(frozen=True)
class RunFolder:
    root: Path | None  # None for a report that was taken out of its folder
    config: Json

    @classmethod
    def of_report(cls, file: Path) -> Self:
        reports = file.absolute().parent.parent
        if reports.name != "reports":
            return cls(None, {})
        # Earlier versions add a hash to the name.
        configs = sorted(reports.parent.glob("configs/task_config*.yaml*"))
        return cls(reports.parent, _read_config(configs[0]) if configs else {})

    @classmethod
    def of_config(cls, file: Path) -> Self:
        configs = file.absolute().parent
        is_first = file.name == min(configs.glob("task_config*.yaml*"), default=file).name
        return cls(configs.parent if is_first else None, _read_config(file))

    def spec(self, benchmark: str) -> Json:
        """The settings of one benchmark in the run."""
        specs = self.config.get("resolved_benchmarks") or self.config.get("dataset_args") or {}
        return specs.get(benchmark) or {}

    def version(self, benchmark: str) -> str | None:
        identities = (self.config.get("evaluation_identity") or {}).get("benchmarks", {})
        version = identities.get(benchmark, {}).get("evaluation_version")
        return version and str(version)

    def unreported(self) -> Iterator[tuple[str, str]]:
        """Yield each (model, benchmark) that was planned or begun but has no report."""
        if not self.root:
            return
        reported = set(self._reported())
        begun = {(model, self._benchmark_of(stem)) for model, stem in self._reviews()}
        planned = {(self.config["model_id"], name) for name in self.config["datasets"]}
        yield from sorted({(m, b) for m, b in begun | planned if b} - reported)

    def model_of(self, report: Path, logged: str) -> str:
        """The folder name of a report's reviews: the `logged` model name, unless renamed."""
        if not self.root:
            return logged
        own, reviews = report.absolute().parent, self.root / "reviews"
        has_old_name = (reviews / logged).is_dir() and not (own.parent / logged).exists()
        return logged if has_old_name and not (reviews / own.name).exists() else own.name

    def subset_files(
        self, model: str, benchmark: str, subsets: Collection[str]
    ) -> dict[str, tuple[Path, Path | None]]:
        """Each subset's reviews file, with its predictions file if that was kept."""
        found = {}
        for (owner, stem), file in self._reviews().items():
            subset = stem.removeprefix(f"{benchmark}_")
            if owner != model or subset == stem:
                continue
            if subset in subsets if subsets else self._benchmark_of(stem) == benchmark:
                predictions = file.parents[2] / "predictions" / model / f"{stem}.jsonl"
                found[subset] = file, plain_or_gzipped(predictions)
        return found

    def _reported(self) -> Iterator[tuple[str, str]]:
        """Yield (model, benchmark) twice per report: by its folder's name and by the logged one."""
        for file in self.root.glob("reports/*/*.json*") if self.root else ():
            benchmark = plain_name(file).removesuffix(".json")
            yield file.parent.name, benchmark
            # A damaged report is named when it is imported itself.
            with suppress(EvalsiteError, LookupError, TypeError):
                yield read_json(file)["model_name"], benchmark

    def _reviews(self) -> dict[tuple[str, str], Path]:
        """The reviews files by model and file stem, including a killed run's temporary ones."""
        if not self.root:
            return {}
        left = sorted(self.root.glob("reviews/*/*.jsonl.rerun-*"), key=lambda f: f.stat().st_size)
        files = [*left, *self.root.glob("reviews/*/*.jsonl.gz")]
        files += self.root.glob("reviews/*/*.jsonl")
        files.sort(key=lambda file: file.name.rpartition(".jsonl")[0])
        return {(file.parent.name, file.name.rpartition(".jsonl")[0]): file for file in files}

    def _benchmark_of(self, stem: str) -> str | None:
        """The benchmark of a reviews file. `a_b_c` may be `a` or `a_b`, so the settings decide."""
        names = {*(self.config.get("resolved_benchmarks") or ()), *self.config.get("datasets", ())}
        for name in sorted(names, key=len, reverse=True):
            subsets = self.spec(name).get("subset_list") or ()
            if any(stem == f"{name}_{subset}" for subset in subsets):
                return str(name)
        return None


def _read_config(file: Path) -> Json:
    try:
        return dict(yaml.load(read_bytes(file), _Loader))
    except yaml.YAMLError:
        raise EvalsiteError(
            f"{shown_path(file)} is cut off or damaged. Copy it again, or move it away."
        ) from None
