"""Reading Every Eval Ever records that other tools or the format's own converters wrote."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from evalsite.core.description import PERCENT, Scale, Scoring
from evalsite.core.grade import Failure, Grade
from evalsite.exchange.logs import fields
from evalsite.exchange.logs.every_eval_ever import record as eee
from evalsite.exchange.logs.every_eval_ever.conventions import SAMPLING_KEYS
from evalsite.exchange.logs.fields import Json, are_proportions, mean_metric
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun
from runners import Reply, Tool

_Slot = tuple[str, int]  # an item's id, and the repeat
_FEWEST_DECIMALS, _MOST_DECIMALS = 3, 9

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _RecordMetric:
    """One of a record's evaluation results, with the scores of its items."""

    result: Json
    task: str
    scores: dict[_Slot, float] = field(default_factory=dict)
    unscored: set[_Slot] = field(default_factory=set)
    answers: dict[_Slot, LoggedAnswer] = field(default_factory=dict)

    @property
    def config(self) -> Json:
        return self.result.get("metric_config") or {}

    @cached_property
    def tools(self) -> list[Tool]:
        """The tools that were offered. Their `parameters` here are options, and no schema."""
        arguments = (self.result.get("generation_config") or {}).get("generation_args") or {}
        listed = (arguments.get("agentic_eval_config") or {}).get("available_tools") or ()
        return fields.logged_tools([fields.given(each, ("name", "description")) for each in listed])

    @property
    def names(self) -> list[str]:
        """The metric's names, the most specific first, since two scorers can share a name."""
        id, name = self.result.get("evaluation_result_id"), self.config.get("metric_name")
        in_order = (id, name) if id and name and name in id else (name, id)
        return list(filter(None, in_order)) or ["score"]

    @property
    def tool_score(self) -> float:
        """The score that the record states, on the scale of its items."""
        score = float(self.result["score_details"]["score"])
        return round(score / 100, 12) if self._is_percent_of_proportions else score

    @property
    def decimals(self) -> int:
        score, wanted = self.tool_score, range(_FEWEST_DECIMALS, _MOST_DECIMALS)
        return next((n for n in wanted if round(score, n) == score), _MOST_DECIMALS)

    @property
    def scale(self) -> Scale:
        low, high = (self.config.get(end) for end in ("min_score", "max_score"))
        if self._is_percent_of_proportions or (low, high) == (0, 1):
            return PERCENT
        if isinstance(low, int | float) and isinstance(high, int | float):
            return Scale(low=low, high=high, factor=1) if 0 < high - low < math.inf else PERCENT
        return PERCENT

    @property
    def planned(self) -> int | None:
        listed = len(_source(self.result).get("sample_ids") or ())
        counted = (self.result["score_details"].get("uncertainty") or {}).get("num_samples") or 0
        # With repeats, some tools count questions there and others answers.
        has_repeats = any(repeat for _, repeat in (*self.scores, *self.unscored))
        return max(listed, 0 if has_repeats else int(counted)) or None

    @property
    def is_mean(self) -> bool:
        """Whether the stated score equals the mean of the items' scores."""
        if not self.scores:
            return False
        # If items are missing, the rest cannot disprove it, so it is assumed.
        is_part = self.unscored or len({id for id, _ in self.scores}) < (self.planned or 0)
        gap = abs(fmean(self.scores.values()) - self.tool_score)
        return bool(is_part) or gap <= max(10**-self.decimals, 1e-6 * self.scale.high)

    @property
    def is_rankable(self) -> bool:
        return self.is_mean and not self.config.get("lower_is_better")

    @property
    def _is_percent_of_proportions(self) -> bool:
        is_percent = self.config.get("metric_unit") == "percent"
        return is_percent and are_proportions(self.scores.values())


def read_runs(record: Json, items: eee.ItemFile, wanted: Sequence[str]) -> Iterator[LoggedRun]:
    """A run for each task in a record, scored by a `wanted` metric or the first rankable one."""
    tool, _ = eee.tool_of(record)
    metrics = [_RecordMetric(each, _task(each, tool)) for each in record["evaluation_results"]]
    # The first pass keeps only scores, since an item comes again with its texts for each metric.
    for metric, slot, item, is_scored in _matched(metrics, items):
        if is_scored:
            metric.scores[slot] = float(item["evaluation"]["score"])
        else:
            metric.unscored.add(slot)
    by_task = defaultdict(list)
    for metric in metrics:
        metric.unscored -= metric.scores.keys()
        by_task[metric.task].append(metric)
    measures = {}
    for siblings in by_task.values():
        chosen = _chosen(siblings, wanted)
        measures[chosen] = {
            f.names[0]: f for f in siblings if f.names[0] != chosen.names[0] and f.is_mean
        }
    rankable = {metric for metric in measures if metric.is_rankable}
    for metric, slot, item, is_scored in _matched(metrics, items) if rankable else ():
        if metric in rankable and is_scored == (slot in metric.scores):
            metric.answers[slot] = _answer(item, slot, metric, measures[metric])
    for metric, others in measures.items():
        if metric.scores and not metric.is_mean:
            log.warning(
                "%s: %s of %s is not the mean of its items, so only the figure is read.",
                *(items.record_name, metric.names[0], metric.task),
            )
        yield _run(record, metric, others if metric.answers else {})


def _source(result: Json) -> Json:
    return source if isinstance(source := result.get("source_data"), dict) else {}


def _task(result: Json, tool: str) -> str:
    name, dataset = str(result["evaluation_name"]), _source(result).get("dataset_name")
    if tool == "inspect":  # without its package, as in an import of the log itself
        return name.rpartition("/")[2]
    # The converter adds lm-eval's filter to the task's name, and to the metric's too.
    return str(dataset) if tool == "lm-eval" and name.startswith(f"{dataset}/") else name


def _matched(
    metrics: Sequence[_RecordMetric], items: eee.ItemFile
) -> Iterator[tuple[_RecordMetric, _Slot, Json, bool]]:
    """Yield (metric, (item id, repeat), item, is_scored) for each item and each of its metrics."""
    by_name, by_id = defaultdict(list), defaultdict(list)
    for metric in metrics:
        by_name[metric.result["evaluation_name"]].append(metric)
        by_id[metric.result.get("evaluation_result_id")].append(metric)
    is_joined_by_id = any(item.get("evaluation_result_id") for item in items)
    seen: Counter[tuple[_RecordMetric, str]] = Counter()
    for item in items:
        result_id = item.get("evaluation_result_id")
        named = by_name.get(item["evaluation_name"], [])
        if result_id:
            found = [each for each in by_id[result_id] if each in named] or by_id[result_id][:1]
        else:
            found = named or (list(metrics) if len(by_name) == 1 else [])
        # If other items name their result, an item that names none has a placeholder score.
        is_scored = bool(result_id or not is_joined_by_id) and not item.get("error")
        is_scored = is_scored and math.isfinite(item["evaluation"]["score"])
        id, epoch = str(item["sample_id"]), eee.metadata_of(item).get("epoch", "")
        for metric in found:
            repeat = int(epoch) - 1 if epoch.isdecimal() and int(epoch) else seen[metric, id]
            seen[metric, id] += 1
            yield metric, (id, repeat), item, is_scored


def _chosen(metrics: Sequence[_RecordMetric], wanted: Sequence[str]) -> _RecordMetric:
    asked = (metric for name in wanted for metric in metrics if name in metric.names)
    rankable = (metric for metric in metrics if metric.is_rankable)
    return next(asked, None) or next(rankable, metrics[0])


def _answer(
    item: Json, slot: _Slot, metric: _RecordMetric, others: dict[str, _RecordMetric]
) -> LoggedAnswer:
    metadata = eee.metadata_of(item)
    said = eee.conversation_of(item)
    grade = failure = None
    if slot in metric.scores:
        measures = {name: each.scores[slot] for name, each in others.items() if slot in each.scores}
        grade = Grade(metric.scores[slot], measures=measures, **eee.extraction_of(item))
    elif error := str(item.get("error") or "").strip():
        has_reply = any(isinstance(t, Reply) and (t.text or t.tool_calls) for t in said["turns"])
        cause: Failure = "harness_error" if has_reply else "model_error"
        # A traceback follows the first line.
        failure = cause, error.split("\n")[0]
        if not has_reply:
            said |= {"turns": [], "flattened": said["flattened"] and (said["flattened"][0], [])}
    question = eee.question_of(
        item,
        category=metadata.get("category") or metadata.get("subject") or "all",
        withheld=fields.has_canary(metadata),
    )
    return LoggedAnswer(question, slot[1], grade=grade, failure=failure, tools=metric.tools, **said)


def _run(record: Json, metric: _RecordMetric, others: dict[str, _RecordMetric]) -> LoggedRun:
    tool, version = eee.tool_of(record)
    result, model = metric.result, record["model_info"]
    source = _source(result)
    generation = result.get("generation_config") or {}
    arguments = generation.get("generation_args") or {}
    judges = (metric.config.get("llm_scoring") or {}).get("judges") or ()
    setup = {
        "dataset": source.get("hf_repo"),
        "split": source.get("hf_split"),
        "examples": (generation.get("additional_details") or {}).get("num_fewshot"),
        "prompt_template": arguments.get("prompt_template"),
        "judges": [judge["model_info"]["id"] for judge in judges] or None,
    }
    size = source.get("samples_number")
    size = size or (source.get("additional_details") or {}).get("samples_number")
    secondary = [mean_metric(name, _factor(other)) for name, other in others.items()]
    is_own = (model.get("additional_details") or {}).get("deployment_type") == "self_deployed"
    return LoggedRun(
        tool=tool,
        tool_version=version,
        task=metric.task,
        task_version=None,
        model=_model(model, tool),
        started_at=eee.time_of(record, result),
        metric=metric.names[0],
        # A score without answers could not show that items failed.
        tool_score=metric.tool_score if metric.answers or not metric.unscored else None,
        answers=list(metric.answers.values()),
        repeats=1 + max((repeat for _, repeat in metric.answers), default=0),
        planned=metric.planned,
        task_size=int(str(size)) if str(size).isdecimal() else None,
        setup=fields.without_none(**setup),
        sampling=fields.given(arguments, SAMPLING_KEYS),
        access="weights" if is_own else "api",
        scoring=Scoring(scale=metric.scale, metrics=secondary),
        lower_is_better=bool(metric.config.get("lower_is_better")),
        tool_score_decimals=metric.decimals,
        source=eee.publisher_of(record),
    )


def _factor(metric: _RecordMetric) -> float:
    return metric.scale.factor if are_proportions(metric.scores.values()) else 1


def _model(model: Json, tool: str) -> str:
    """The model's name in a record, without the provider that Inspect puts first."""
    name = str(model.get("name") or "")
    return name.partition("/")[2] if tool == "inspect" and "/" in name else str(model["id"])
