"""Finding and reading the samples files that belong to a results file of lm-evaluation-harness."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.exchange.logs.fields import short_hash
from evalsite.exchange.logs.files import json_lines, plain_name, read_head, read_json
from evalsite.exchange.logs.lm_eval.origin import config_of, stamp_of
from evalsite.exchange.logs.lm_eval.results import Results, Task, agree
from evalsite.util.files import shown_path


@dataclass
class Sample:
    """One question. The file has a line for it under each filter."""

    line: dict[str, Any]
    values: dict[str, Any] = field(default_factory=dict)  # by "metric,filter"
    filtered: dict[str, Any] = field(default_factory=dict)  # by filter


class SampleFiles:
    def __init__(self, results_file: Path, results: Results) -> None:
        self._file, self._results = results_file, results
        self._stamp = stamp_of(results_file)

    def samples(self, task: Task) -> list[Sample]:
        """Empty if the run logged none, or their file is gone."""
        name = f"samples_{task.name}_{self._stamp}.jsonl"
        if name in self._beside:
            return _read(self._beside[name], task)
        # Before 0.4.3 it is named after the model's arguments, and each run overwrites it.
        arguments = re.sub("[/=]", "__", str(config_of(self._results.content).get("model_args")))
        if earlier := self._beside.get(f"{arguments}_{task.name}.jsonl"):
            samples = _read(earlier, task)
            return samples if _gives_figures(samples, task) else []
        recorded = self._results.content.get("task_hashes", {}).get(task.name)
        return self._renamed(task, recorded) if recorded else []

    def _renamed(self, task: Task, recorded: str) -> list[Sample]:
        """By content. The hash is of the prompts, so only the scores tell models apart."""
        files = [file for file, found in self._unclaimed.items() if found == recorded]
        read = {file: _read(file, task) for file in files}
        fitting = {file: each for file, each in read.items() if _gives_figures(each, task)}
        named = {
            f: each for f, each in fitting.items() if f.name.startswith(f"samples_{task.name}_")
        }
        fitting = named or fitting
        if len({short_hash([s.line["resps"] for s in each]) for each in fitting.values()}) > 1:
            raise EvalsiteError(
                f"{shown_path(self._file)}: the samples of {task.name} could be those in "
                f"{' or '.join(file.name for file in fitting)}. Give each run a folder of its own, "
                "or the names that lm-eval gave the files."
            )
        return next(iter(fitting.values()), [])

    @cached_property
    def _beside(self) -> dict[str, Path]:
        found = self._file.parent.glob("*.jsonl*")
        # A link that leads nowhere is kept, to be refused as such. A plain file wins over its gzip.
        files = sorted((f for f in found if f.is_file() or not f.exists()), reverse=True)
        return {plain_name(file): file for file in files if plain_name(file).endswith(".jsonl")}

    @cached_property
    def _unclaimed(self) -> dict[Path, str]:
        """The files that no time stamp ties to another run, each with its task's hash."""
        results = (f for f in self._file.parent.glob("*.json*") if plain_name(f).endswith(".json"))
        taken = set(map(stamp_of, results)) - {self._stamp, None}
        return {
            file: _task_hash(file)
            for file in sorted(self._beside.values())
            if stamp_of(file) in (None, self._stamp) or not (self._stamp or stamp_of(file) in taken)
            if b'"doc_id"' in read_head(file)[:20]
        }


def _lines(file: Path) -> Iterable[Any]:
    """Before 0.4.3 the file is one JSON list, whatever its suffix says."""
    lines: Iterable[Any] = read_json(file) if read_head(file)[:1] == b"[" else json_lines(file)
    return lines


def _task_hash(file: Path) -> str:
    whole = hashlib.sha256()
    for line in _lines(file):
        for key in ("doc_hash", "prompt_hash", "target_hash"):
            whole.update(line.get(key, "").encode())
    return whole.hexdigest()


def _gives_figures(samples: list[Sample], task: Task) -> bool:
    for metric, figure in task.figures.items():
        values = [sample.values[metric] for sample in samples if metric in sample.values]
        is_checked = task.declares_mean(metric) and all(isinstance(v, int | float) for v in values)
        if not values or (is_checked and not agree(fmean(values), figure)):
            return False
    return True


def _read(file: Path, task: Task) -> list[Sample]:
    pairs = [metric.rsplit(",", 1) for metric in task.metrics]
    filters = list(dict.fromkeys(filter_name for _, filter_name in pairs))
    samples: dict[int, Sample] = {}
    seen: Counter[int] = Counter()
    for line in _lines(file):
        number = line["doc_id"]
        sample = samples.setdefault(number, Sample(line))
        # Earlier versions name no filter, and write one after the other.
        filter_name = line.get("filter") or filters[seen[number] % len(filters)]
        seen[number] += 1
        sample.filtered[filter_name] = line["filtered_resps"]
        sample.values |= {
            f"{name},{of}": line[name] for name, of in pairs if of == filter_name and name in line
        }
    return list(samples.values())
