"""The metrics of an Inspect log, the choice of one as the score, and the samples' grades."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import count
from typing import Any, Literal

from evalsite.core.bilingual import bilingual
from evalsite.core.grade import Failure, Fault, Grade
from evalsite.exchange.logs.fields import Json, as_number
from evalsite.exchange.logs.inspect.samples import InspectSample
from evalsite.util.text import numbered_names
from runners import Reply

_MEANS = ("accuracy", "mean")
_SPREAD = re.compile(r"std|^var$")
_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_FAULTS: dict[str | None, Fault] = {
    "invalid_response_format": "unparsed",
    "no_response": "empty",
    "refusal": "refused",
}
_FAILURES: dict[str | None, Failure] = {
    "grader_failed": "judge_error",
    "scoring_failed": "harness_error",
}
# How older versions explain the 0 that they give when the judge's reply has no verdict.
_NO_VERDICT = "Grade not found in model output"

# Inspect's limits, as a grade's rule names them.
CAUSE_TRANSLATIONS = {
    "time": "时间",
    "message": "消息数",
    "context": "上下文长度",
    "token": " token 数",
    "working": "工作时间",
    "cost": "费用",
}


@dataclass(frozen=True)
class ScorerMetric:
    """One metric of one Inspect scorer, under one way of reducing epochs."""

    scorer: str
    options: Json  # the scorer's arguments
    part: str  # the key to take where a score is a dict, else the scorer's name again
    reducer: str | None  # None for the mean
    function: str  # such as `accuracy`
    key: str  # as Inspect lists it, such as `all` for a grouped accuracy
    params: Json  # the metric's arguments
    tool_score: float | None
    is_mean: bool = False

    @property
    def name(self) -> str:
        """The full name: `match/accuracy`, or with part and reducer `rubric/style/mean/max`."""
        part = None if self.part == self.scorer else self.part
        return "/".join(filter(None, (self.scorer, part, self.function, self.reducer)))

    @property
    def weighs_groups_equally(self) -> bool:
        return self.is_mean and self.params.get("all") == "groups"


def score_value(value: object) -> float | None:
    """An Inspect score (such as 0.5, "C" or "yes") as a number, or None if it is not recognised."""
    if isinstance(value, int | float):
        return float(value)
    if not isinstance(value, str):
        return None
    if (known := _LETTERS.get(value, _WORDS.get(value.lower()))) is not None:
        return known
    try:
        return as_number(float(value))
    except ValueError:
        return None


def reducer_of(entry: Json) -> str | None:
    """The name of the epoch reducer in a log's entry, or None for the mean."""
    reducer: str | None = entry.get("reducer")
    return None if reducer == "mean" else reducer


def metrics_of(header: Json, parts: Mapping[str, Sequence[str]]) -> list[ScorerMetric]:
    """The metrics in a log's results, or else those that its task declares.

    `parts` has the keys of each scorer whose scores are dicts.
    """
    declared = list(_declared(header["eval"], parts))
    scores = (header.get("results") or {}).get("scores") or declared
    metrics = [metric for score in scores for metric in _metrics_of_score(score, declared)]
    # Where Inspect gives groups and no total, the total is still the mean of the samples.
    totals = {
        (each.scorer, each.part, each.reducer): replace(
            each, function=inner, key=inner, tool_score=None, is_mean=True
        )
        for each in metrics
        if each.params.get("all") is False and (inner := _name(each.params.get("metric"))) in _MEANS
    }
    return [*metrics, *totals.values()]


def choose_metric(
    header: Json, metrics: Sequence[ScorerMetric], wanted: Sequence[str]
) -> ScorerMetric | None:
    """The first `wanted` metric, else a mean, preferably Inspect's headline. None if no metrics."""
    if not metrics:
        return None
    headline = _headline(header, metrics)
    # A mean over samples wins over a headline metric that is not one.
    ranked = sorted(
        metrics,
        key=lambda each: (
            not each.is_mean,
            each is not headline,
            each.scorer != headline.scorer,
            each.part != headline.part,
            each.reducer != headline.reducer,
        ),
    )
    for name in wanted:
        exact = [each for each in ranked if each.name == name]
        if found := exact or [each for each in ranked if f"/{name}/" in f"/{each.name}/"]:
            return found[0]
    return ranked[0]


def _headline(header: Json, metrics: Sequence[ScorerMetric]) -> ScorerMetric:
    named = (header.get("results") or {}).get("headline") or header["eval"].get("headline_metric")
    wanted = {field: value for field, value in (named or {}).items() if value is not None}
    for each in metrics:
        own = {"scorer": each.scorer, "score": each.part, "metric": each.key}
        if wanted.items() <= (own | {"reducer": each.reducer or "mean"}).items():
            return each
    return metrics[0]


def _metrics_of_score(score: Json, declared: Sequence[Json]) -> Iterator[ScorerMetric]:
    """A score's metrics in the order that its task declares, not that of the log's keys."""
    listed = [key for each in declared if each["name"] == score["name"] for key in each["metrics"]]
    logged = score.get("metrics") or {}
    order = sorted(logged, key=lambda k: ([*listed, k].index(k), bool(_SPREAD.search(k)), k))
    for key in order:
        entry = logged[key]
        name, params, value = entry["name"], entry.get("params") or {}, entry.get("value")
        metric = ScorerMetric(
            scorer=score.get("scorer") or score["name"],
            options=score.get("params") or {},
            part=score["name"],
            reducer=reducer_of(score),
            function=key,
            key=key,
            params=params,
            tool_score=as_number(value),
        )
        if "group_key" in params:
            is_total = params.get("all", "samples") and name == params.get("all_label", "all")
            if is_total and (inner := _name(params.get("metric"))) in _MEANS:
                metric = replace(metric, function=inner, is_mean=True)
        elif name == "aggregate":
            is_plain = params.get("on_missing", "error") == "error" and not params.get("to_float")
            if is_plain and (inner := _name(params.get("agg"))) in _MEANS:
                metric = replace(metric, part=params["key"], function=inner, is_mean=True)
        elif name in _MEANS and not entry.get("group"):
            # The mean of epochs turns scores into numbers before a task's own converter sees them.
            is_mean = not (params.get("to_float") and metric.reducer)
            metric = replace(metric, function=name, is_mean=is_mean)
        yield metric


def _name(metric: Any) -> str:
    name = metric.get("name") if isinstance(metric, dict) else metric
    return str(name).removeprefix("inspect_ai/")


def _declared(spec: Json, parts: Mapping[str, Sequence[str]]) -> Iterator[Json]:
    """The entries that `results.scores` would have, without values, had the run finished."""
    taken: set[str] = set()
    for scorer in spec.get("scorers") or ():
        stem = scorer.get("score_name") or scorer["name"].rpartition("/")[2]
        names = (f"{stem}{number or ''}" for number in count())
        taken.add(name := next(each for each in names if each not in taken))
        metrics = scorer.get("metrics") or []
        for reducer in spec["config"].get("epochs_reducer") or [None]:
            for part, definitions in _by_part(name, metrics, parts.get(name, ())):
                yield {
                    "scorer": name,
                    "name": part,
                    "reducer": reducer,
                    "params": scorer.get("options"),
                    "metrics": _listed(definitions),
                }


def _by_part(scorer: str, metrics: Any, parts: Sequence[str]) -> Iterator[tuple[str, list[Json]]]:
    entries = metrics if isinstance(metrics, list) else [metrics]
    plain = [entry for entry in entries if isinstance(entry.get("name"), str)]
    yield scorer, plain
    for entry in entries:
        for pattern, definitions in () if entry in plain else entry.items():
            for part in [each for each in parts if fnmatchcase(each, pattern)] or [pattern]:
                yield part, definitions


def _listed(definitions: Sequence[Json]) -> Json:
    listed: dict[str, Json] = {}
    for definition in definitions:
        params = definition.get("options") or {}
        name = params.get("all_label", "all") if "group_key" in params else _name(definition)
        key = next(each for each in numbered_names(name, "") if each not in listed)
        listed[key] = {"name": name, "params": params}
    return listed


class SampleGrader:
    """Turns the scores of Inspect's samples into grades, by one metric and secondary ones."""

    def __init__(
        self, metric: ScorerMetric, measures: Sequence[ScorerMetric], reductions: Sequence[Json]
    ):
        self._metric = metric
        self._measures = measures
        self._reduced: Mapping[tuple[str, str | None, str], Any] = {
            (each["scorer"], reducer_of(each), str(sample["sample_id"])): sample["value"]
            for each in reductions
            for sample in each["samples"]
        }

    def outcome(self, sample: InspectSample) -> tuple[Grade | None, tuple[Failure, str] | None]:
        """A sample's grade or its failure. Both are None if the run ended before scoring it."""
        metric = self._metric
        score = sample.scores.get(metric.scorer)
        if sample.failure or sample.was_cancelled or score is None:
            return None, sample.failure
        if failure := _failure(score, metric):
            return None, failure
        value = self._value(sample, metric)
        if value is None:
            return None, None
        number = _number(value)
        if number is None:
            return None, ("harness_error", f"{metric.reducer} of its epochs gave no score")
        reply = next((each for each in reversed(sample.turns) if isinstance(each, Reply)), None)
        answer, explanation = score["answer"], score["explanation"]
        measures = {each.name: _number(self._value(sample, each)) for each in self._measures}
        grade = Grade(
            score=number,
            status=_status(sample, score, reply) if number == 0 else "ok",
            extracted=sample.spelled_out(answer) if answer else None,
            rule=_rule(sample, metric, _part(score["value"], metric)),
            # Many scorers give the reply itself as their explanation.
            reasons=None if reply and explanation == reply.text else explanation,
            measures={name: each for name, each in measures.items() if each is not None},
        )
        return grade, None

    def _value(self, sample: InspectSample, metric: ScorerMetric) -> Any:
        score = sample.scores.get(metric.scorer)
        if score is None or _failure(score, metric):
            return None
        if metric.reducer:
            return _part(self._reduced.get((metric.scorer, metric.reducer, sample.id)), metric)
        return _part(score["value"], metric)


def _part(value: Any, metric: ScorerMetric) -> Any:
    return value.get(metric.part, value) if isinstance(value, dict) else value


def _number(value: Any) -> float | None:
    number = score_value(value)
    if number is None:
        return 0.0 if isinstance(value, str) else None
    return as_number(number)


def _failure(score: Json, metric: ScorerMetric) -> tuple[Failure, str] | None:
    value, reason = _part(score["value"], metric), score["reason"]
    if (score["explanation"] or "").startswith(_NO_VERDICT):
        return "judge_error", "the judge's reply has no verdict"
    if isinstance(value, list | dict):
        return "harness_error", f"{metric.scorer} gave several values where one is needed"
    if reason in _FAILURES or _number(value) is None:
        why = f": {reason}" if reason else ""
        return _FAILURES.get(reason, "harness_error"), f"{metric.scorer} left it unscored{why}"
    return None


def _status(sample: InspectSample, score: Json, reply: Reply | None) -> Literal["ok"] | Fault:
    if sample.limit:
        return "too_long" if sample.limit == "context" else "truncated"
    # A finish reason says more than the scorer's reason, and validation sets the status from it.
    if reply and reply.finish_reason != "stop":
        return "ok"
    return _FAULTS.get(score["reason"], "ok")


def _rule(sample: InspectSample, metric: ScorerMetric, value: Any) -> str:
    """A sentence for the transcript that says which scorer gave which value."""
    is_zero, given = score_value(value) is None, {"scorer": metric.scorer, "value": value}
    if is_zero and sample.limit:
        rule = bilingual(
            "{scorer} gave {value:quote}, which Inspect counts as 0 after the {limit:note} limit",
            "{scorer} 在达到{limit}上限后给出 {value}，Inspect 将其计为 0",
            "imported",
            limit=sample.limit,
            **given,
        )
    elif is_zero:
        rule = bilingual(
            "{scorer} gave {value:quote}, which Inspect counts as 0",
            "{scorer} 给出 {value}，Inspect 将其计为 0",
            "imported",
            **given,
        )
    elif sample.limit:
        rule = bilingual(
            "{scorer} gave {value:quote} after the {limit:note} limit",
            "{scorer} 在达到{limit}上限后给出 {value}",
            "imported",
            limit=sample.limit,
            **given,
        )
    else:
        rule = bilingual(
            "{scorer} gave {value:quote}", "{scorer} 给出 {value}", "imported", **given
        )
    if metric.reducer:
        rule = bilingual(
            "{reducer} of all epochs; in this one {rule:note}",
            "对各次作答取 {reducer}；本次 {rule}",
            "imported",
            reducer=metric.reducer,
            rule=rule,
        )
    return rule
