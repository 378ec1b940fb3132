"""What a results file of lm-evaluation-harness says about its model, tasks, groups and metrics."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from evalsite.core.description import Group, Scale, Scoring
from evalsite.exchange.logs.fields import Json, as_number, at_revision, given, short_hash
from runners import Access

_MEANS = ("mean", "nanmean")
# Metrics that are averaged when a task names no aggregation.
_AVERAGED = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match")
_PROMPT_KEYS = (
    *("description", "doc_to_text", "doc_to_target", "doc_to_choice", "gen_prefix"),
    *("target_delimiter", "fewshot_delimiter", "fewshot_split", "fewshot_config"),
)
_SHOWN_GENERATION_KEYS = ("do_sample", "temperature", "top_p", "top_k", "max_gen_toks")
_API_BACK_END = re.compile("completions|chat|anthropic|litellm|textsynth|watsonx|gpt3")
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)-(\d\d)-(\d\d)(\.\d+)?")
# TruthfulQA's `bleu_acc` and `rouge1_acc` are proportions, and its `_max` and `_diff` are points.
_IN_POINTS = re.compile(r"(bleu|chrf)(?!\w*_acc)|ter\b|rouge\w+_(max|diff)")
_LOWER_IS_BETTER = re.compile(
    r"(ppl|\w*perplexity|bits_per_byte|ter|brier_score|likelihood_diff\w*|pct_stereotype)\b"
)


def agree(computed: float, tool_score: float | None) -> bool:
    """Whether a score computed here equals the tool's, apart from floating-point error."""
    return tool_score is not None and math.isclose(computed, tool_score, abs_tol=1e-9)


@dataclass(frozen=True, eq=False)
class HarnessTask:
    """One task in an lm-eval results file: its configuration, scores and sample counts."""

    name: str
    config: Json
    scores: Mapping[str, float | None]  # by "metric,filter"
    asked: int
    size: int
    higher_is_better: Mapping[str, bool | None]

    @property
    def generation(self) -> Json:
        """The task's generation settings. Empty unless the model generates text."""
        is_generated = self.config.get("output_type") == "generate_until"
        return (is_generated and self.config.get("generation_kwargs")) or {}

    @property
    def metrics(self) -> list[str]:
        return sorted(self.scores, key=self.place_of)

    def is_lower_better(self, metric: str) -> bool:
        name = metric.rpartition(",")[0]
        # Before 0.4.3 only the task's own list says so.
        said = [self.higher_is_better.get(name)]
        said += [entry.get("higher_is_better") for entry in self._entries(name)]
        is_higher = next((each for each in said if each is not None), None)
        return is_usually_lower_better(name) if is_higher is None else is_higher is False

    def place_of(self, metric: str) -> tuple[int, int, str]:
        """Sort key that puts a task's metrics in the order in which lm-eval reports them."""
        name, _, filter_name = metric.rpartition(",")
        filters = [each["name"] for each in self.config.get("filter_list") or ()]
        names = [entry["metric"] for entry in self.config.get("metric_list") or ()]
        is_built_in = not (self.generation or self.config.get("process_results"))
        names = [*_AVERAGED, *names] if is_built_in else [*names, *_AVERAGED]
        return [*filters, filter_name].index(filter_name), [*names, name].index(name), metric

    def _entries(self, name: str) -> list[Json]:
        return [entry for entry in self.config.get("metric_list") or () if entry["metric"] == name]

    def declares_mean(self, metric: str) -> bool | None:
        """Whether the task aggregates a metric by its mean. None if unstated or custom."""
        name, entries = metric.rpartition(",")[0], self.config.get("metric_list") or []
        # A metric that is a function may give its values under any names.
        own = self._entries(name) or entries
        ways = {entry.get("aggregation") for entry in own}
        if ways <= {None} or len(ways) > 1:
            return name in _AVERAGED or (False if "perplexity" in name else None)
        way = str(ways.pop())
        return way in _MEANS if way.isidentifier() else None

    def setup(self) -> dict[str, Any]:
        """The task's published settings. `metadata` and dataset paths are private, so omitted."""
        config, generation = self.config, self.generation
        setup = {
            "n_shot": config.get("num_fewshot") or 0,
            "output_type": config.get("output_type"),
            "split": config.get("test_split") or config.get("validation_split"),
            "prompt": short_hash(given(config, _PROMPT_KEYS)),
            "filters": short_hash(config.get("filter_list")),
            "metrics": short_hash(given(config, ("metric_list", "process_results"))),
        }
        if config.get("repeats", 1) > 1:
            setup["repeats"] = config["repeats"]
        if generation:
            setup |= given(generation, _SHOWN_GENERATION_KEYS)
            setup["generation"] = short_hash(generation)
        return setup


def _groups_by_configs(content: Json) -> dict[str, list[str]]:
    """Each group's members in a file before lm-eval 0.4.2, by task configs and name prefixes."""
    groups: dict[str, list[str]] = {name: [] for name in sorted(content.get("groups") or ())}
    for task, config in sorted(content.get("configs", {}).items()):
        named = config.get("group") or []
        for name in groups.keys() & ([named] if isinstance(named, str) else named):
            groups[name].append(task)
    return {
        name: members or [inner for inner in groups if inner.startswith(f"{name}_")]
        for name, members in groups.items()
    }


class ResultsFile:
    """The parsed content of an lm-eval results file, with its tasks and groups."""

    def __init__(self, content: Json) -> None:
        self.content = content
        # The run's settings. Some forks put the model's arguments at the top.
        self.config: Json = content.get("config") or {"model_args": content.get("model_args")}
        listed = content.get("group_subtasks") or _groups_by_configs(content)
        # Earlier versions also list each lone task, with no members.
        self.groups: dict[str, list[str]] = {name: each for name, each in listed.items() if each}

    @property
    def uncounted_limit(self) -> float | None:
        """The run's --limit. None if it had none, or if the file has the tasks' sample counts."""
        return None if "n-samples" in self.content else self.config.get("limit")

    def scores(self, name: str) -> dict[str, float | None]:
        """The scores of a task or group by "metric,filter", without standard errors."""
        return {
            key: as_number(value)
            for key, value in self.content["results"].get(name, {}).items()
            # `bypass` is what a run with --predict_only has in place of a score.
            if "," in key and "_stderr," not in key and not key.startswith("bypass,")
        }

    def version(self, name: str) -> str | None:
        version = self.content.get("versions", {}).get(name)
        return None if version in (None, "N/A", "Yaml") else str(version)

    def benchmarks(self, wanted: Sequence[str]) -> list[str]:
        """The names to import as benchmarks: outermost groups with a score, and tasks outside them.

        If one of such a group's tasks lacks the group's metric, all its tasks are listed too.
        """
        members = {member for group in self.groups.values() for member in group}
        roots = [name for name in [*self.groups, *self.content["results"]] if name not in members]
        found = (each for root in roots for each in self._benchmarks_in(root, wanted))
        return list(dict.fromkeys(found))

    def _benchmarks_in(self, name: str, wanted: Sequence[str]) -> Iterator[str]:
        if name not in self.groups:
            yield name
        elif metric := self.score_metric(name, wanted):
            yield name
            tasks = self.tasks(name)
            if any(metric not in task.scores for task in tasks):
                yield from (task.name for task in tasks)
        else:
            for member in self.groups[name]:
                yield from self._benchmarks_in(member, wanted)

    def tasks(self, name: str, metric: str | None = None) -> list[HarnessTask]:
        """A group's tasks at any depth, or the named task, if they have the given metric."""
        if name in self.groups:
            inner = (task for member in self.groups[name] for task in self.tasks(member, metric))
            return sorted({task.name: task for task in inner}.values(), key=lambda task: task.name)
        counts = self.content.get("n-samples", {}).get(name, {})
        task = HarnessTask(
            name,
            config=self.content.get("configs", {}).get(name)
            or {"num_fewshot": self.content.get("n-shot", {}).get(name)},
            scores=self.scores(name),
            asked=int(counts.get("effective", 0)),
            size=int(counts.get("original", 0)),
            higher_is_better=self.content.get("higher_is_better", {}).get(name, {}),
        )
        return [task] if metric is None or metric in task.scores else []

    def score_metric(self, name: str, wanted: Sequence[str]) -> str | None:
        """The first `wanted` metric of a task or group, else the best to rank by, or None."""

        # lm-eval names no main metric, and a group's keys differ in order from run to run.
        def preference(metric: str) -> tuple[bool, bool, int, tuple[int, int, str]]:
            tasks = self.tasks(name, metric)
            is_lower = any(task.is_lower_better(metric) for task in tasks)
            is_mean = all(task.declares_mean(metric) for task in tasks)
            return is_lower, not is_mean, -len(tasks), tasks[0].place_of(metric)

        metrics = sorted((m for m in self.scores(name) if self.tasks(name, m)), key=preference)
        asked = (m for choice in wanted for m in metrics if choice in (m, m.rpartition(",")[0]))
        return next(asked, metrics[0] if metrics else None)

    def weighs_by_size(self, group: str, metric: str) -> bool | None:
        """Whether a group weights its tasks by size (True), equally (False) or neither (None)."""
        tasks, tool_score = self.tasks(group, metric), self.scores(group).get(metric)
        means = [task.scores[metric] or 0 for task in tasks]
        sizes = [task.asked for task in tasks]
        if not sum(sizes):
            return None
        # The file does not say, so this is inferred from the scores.
        by_size, evenly = agree(fmean(means, sizes), tool_score), agree(fmean(means), tool_score)
        if by_size and evenly and len(set(sizes)) > 1:
            # Equal scores fit either way. The standard error does not.
            key = "_stderr,".join(metric.rsplit(",", 1))
            names = [group, *(task.name for task in tasks)]
            whole, *parts = (as_number(self.content["results"][n].get(key)) or 0 for n in names)
            return not (whole and agree(math.hypot(*parts) / len(parts), whole))
        return by_size if by_size or evenly else None

    def tree(self, group: str, metric: str) -> Group | None:
        """A group's tasks with their weights, as a tree. None if all questions weigh the same."""
        by_size = bool(self.weighs_by_size(group, metric))
        # lm-eval averages a group's tasks directly, whatever groups lie between.
        weights = {task.name: task.asked if by_size else 1 for task in self.tasks(group, metric)}
        placed: set[str] = set()

        def members_of(name: str) -> Iterator[str | Group]:
            for member in self.groups[name]:
                if member not in self.groups:
                    if member in weights and member not in placed:
                        placed.add(member)
                        yield member
                elif is_shown(member):
                    yield branch(member)
                else:
                    yield from members_of(member)

        def is_shown(name: str) -> bool:
            """Whether to keep an inner group: only if the outer weights give its own score."""
            tasks = self.tasks(name, metric)
            shares = [weights[task.name] for task in tasks]
            if not sum(shares) or any(task.name in placed for task in tasks):
                return False
            score = fmean([task.scores[metric] or 0 for task in tasks], shares)
            return agree(score, self.scores(name).get(metric))

        def branch(name: str) -> Group:
            members = list(members_of(name))
            below = {m.name: m.categories() for m in members if isinstance(m, Group)}
            below |= {member: [member] for member in members if isinstance(member, str)}
            totals = {key: float(sum(weights[t] for t in tasks)) for key, tasks in below.items()}
            return Group(name=name, members=members, weights=totals)

        root = branch(group)
        return None if by_size and all(isinstance(m, str) for m in root.members) else root

    @property
    def model(self) -> str:
        """The model's name, with its revision. Empty if the file names none."""
        config = self.config
        arguments = config.get("model_args") or {}
        if isinstance(arguments, str):
            arguments = dict(re.findall(r"(\w+)=([^,]*)", arguments))
        # The last two are of OpenAI's first API, and of GPT-NeoX, which also gives an iteration.
        keys = ("peft", "delta", "pretrained", "model", "engine", "load")
        names = [self.content.get("model_name"), *map(arguments.get, keys), config.get("model")]
        revision = config.get("model_revision") or arguments.get("revision")
        name = str(next(filter(None, names), ""))
        return name and at_revision(name, revision or arguments.get("iteration"))

    @property
    def access(self) -> Access:
        return "api" if _API_BACK_END.search(str(self.config.get("model"))) else "weights"


def timestamp_of(file: Path) -> str | None:
    """The timestamp in a file's name, which a run's results and samples files share."""
    return found[0] if (found := _STAMP.search(file.name)) else None


def date_of(content: Json, file: Path) -> str | None:
    """When a run started, from its results file's content or name. None if neither says."""
    if (date := content.get("date")) is not None:
        return date if isinstance(date, str) else datetime.fromtimestamp(date, UTC).isoformat()
    return found.expand(r"\1T\2:\3:\4") if (found := _STAMP.search(file.name)) else None


def is_in_points(task: str, metric: str) -> bool:
    """Whether a metric is already on a scale of 0 to 100, so that 0.4 does not mean 40%."""
    return bool(_IN_POINTS.match(metric)) or task in ("squad2", "squadv2")


def scoring_of(task: str, metric: str) -> Scoring:
    return Scoring(scale=Scale(high=100, factor=1)) if is_in_points(task, metric) else Scoring()


def is_usually_lower_better(metric: str) -> bool:
    """Whether a metric's name, such as `perplexity`, suggests that lower is better."""
    return bool(_LOWER_IS_BETTER.match(metric))
