"""The figures of an Inspect log, and which of them is the score."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from evalsite.core.grade import Failure, Fault, Grade
from evalsite.exchange.logs.fields import Json, as_number
from evalsite.exchange.logs.inspect.samples import Sample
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
_BROKEN: dict[str | None, Failure] = {
    "grader_failed": "judge_error",
    "scoring_failed": "harness_error",
}
# How older versions explain the 0 that they give when the judge's reply has no verdict.
_NO_VERDICT = "Grade not found in model output"


@dataclass(frozen=True)
class Figure:
    """One metric of one scorer, under one way of reducing epochs."""

    scorer: str
    options: Json  # the scorer's
    part: str  # the key to take where a score is a dict, else the scorer's name again
    reducer: str | None  # None for the mean
    metric: str
    key: str  # as Inspect lists it, such as `all` for a grouped accuracy
    params: Json  # the metric's
    printed: float | None
    is_mean: bool = False

    @property
    def name(self) -> str:
        """Such as `match/accuracy`, or `rubric/style/mean/max` with a part and a reducer."""
        part = None if self.part == self.scorer else self.part
        return "/".join(filter(None, (self.scorer, part, self.metric, self.reducer)))

    @property
    def weighs_groups_equally(self) -> bool:
        return self.is_mean and self.params.get("all") == "groups"


def score_value(value: object) -> float | None:
    """As Inspect's `value_to_float`, but None where that warns and gives 0."""
    if isinstance(value, int | float):
        return float(value)
    if not isinstance(value, str):
        return None
    known = _LETTERS.get(value, _WORDS.get(value.lower()))
    if known is not None:
        return known
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def reducer_of(entry: Json) -> str | None:
    reducer: str | None = entry.get("reducer")
    return None if reducer == "mean" else reducer


def figures_of(header: Json, parts: Mapping[str, Sequence[str]]) -> list[Figure]:
    """`parts` has the keys of the scorers whose scores are dicts."""
    declared = list(_declared(header["eval"], parts))
    scores = (header.get("results") or {}).get("scores") or declared
    figures = [figure for score in scores for figure in _figures(score, declared)]
    # Where Inspect gives groups and no total, the total is still the mean of the samples.
    totals = {
        (each.scorer, each.part, each.reducer): replace(
            each, metric=inner, key=inner, printed=None, is_mean=True
        )
        for each in figures
        if each.params.get("all") is False and (inner := _name(each.params.get("metric"))) in _MEANS
    }
    return [*figures, *totals.values()]


def choose(header: Json, figures: Sequence[Figure], wanted: Sequence[str]) -> Figure | None:
    """The first that is asked for, else the headline, unless only another has a score for each."""
    if not figures:
        return None
    headline = _headline(header, figures)
    ranked = sorted(
        figures,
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


def metadata_key(figures: Sequence[Figure], chosen: Figure | None, param: str) -> str | None:
    """The key of the samples' metadata that a metric names in `param`."""
    ordered = [chosen, *figures] if chosen else figures
    return next((each.params[param] for each in ordered if each.params.get(param)), None)


def _headline(header: Json, figures: Sequence[Figure]) -> Figure:
    named = (header.get("results") or {}).get("headline") or header["eval"].get("headline_metric")
    wanted = {field: value for field, value in (named or {}).items() if value is not None}
    for each in figures:
        own = {"scorer": each.scorer, "score": each.part, "metric": each.key}
        if wanted.items() <= (own | {"reducer": each.reducer or "mean"}).items():
            return each
    return figures[0]


def _figures(score: Json, declared: Sequence[Json]) -> Iterator[Figure]:
    """A score's metrics in the order that its task declares, whatever that of the log's keys."""
    listed = [key for each in declared if each["name"] == score["name"] for key in each["metrics"]]
    metrics = score.get("metrics") or {}
    order = sorted(metrics, key=lambda k: ([*listed, k].index(k), bool(_SPREAD.search(k)), k))
    for key in order:
        metric = metrics[key]
        name, params, value = metric["name"], metric.get("params") or {}, metric.get("value")
        figure = Figure(
            scorer=score.get("scorer") or score["name"],
            options=score.get("params") or {},
            part=score["name"],
            reducer=reducer_of(score),
            metric=key,
            key=key,
            params=params,
            printed=as_number(value),
        )
        if "group_key" in params:
            is_total = params.get("all", "samples") and name == params.get("all_label", "all")
            if is_total and (inner := _name(params.get("metric"))) in _MEANS:
                figure = replace(figure, metric=inner, is_mean=True)
        elif name == "aggregate":
            is_plain = params.get("on_missing", "error") == "error" and not params.get("to_float")
            if is_plain and (inner := _name(params.get("agg"))) in _MEANS:
                figure = replace(figure, part=params["key"], metric=inner, is_mean=True)
        elif name in _MEANS and not metric.get("group"):
            # The mean of epochs turns scores into numbers before a task's own converter sees them.
            is_mean = not (params.get("to_float") and figure.reducer)
            figure = replace(figure, metric=name, is_mean=is_mean)
        yield figure


def _name(metric: Any) -> str:
    """Of a metric that is another's argument."""
    name = metric.get("name") if isinstance(metric, dict) else metric
    return str(name).removeprefix("inspect_ai/")


def _declared(spec: Json, parts: Mapping[str, Sequence[str]]) -> Iterator[Json]:
    """What `results.scores` would hold, but for the values, had the run got that far."""
    taken: set[str] = set()
    for scorer in spec.get("scorers") or ():
        name = stem = scorer.get("score_name") or scorer["name"].rpartition("/")[2]
        copies = 0
        while name in taken:
            copies += 1
            name = f"{stem}{copies}"
        taken.add(name)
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


class Grader:
    def __init__(self, score: Figure, measures: Sequence[Figure], reductions: Sequence[Json]):
        self._score = score
        self._measures = measures
        self._reduced: Mapping[tuple[str, str | None, str], Any] = {
            (each["scorer"], reducer_of(each), str(sample["sample_id"])): sample["value"]
            for each in reductions
            for sample in each["samples"]
        }

    def outcome(self, sample: Sample) -> tuple[Grade | None, tuple[Failure, str] | None]:
        """Neither, if the run ended before it scored the sample."""
        figure = self._score
        score = sample.scores.get(figure.scorer)
        if sample.failure or sample.was_cancelled or score is None:
            return None, sample.failure
        if failure := _failure(score, figure):
            return None, failure
        value = self._value(sample, figure)
        if value is None:
            return None, None
        number = _number(value)
        if number is None:
            return None, ("harness_error", f"{figure.reducer} of its epochs gave no score")
        reply = next((each for each in reversed(sample.turns) if isinstance(each, Reply)), None)
        answer, explanation = score["answer"], score["explanation"]
        measures = {each.name: _number(self._value(sample, each)) for each in self._measures}
        grade = Grade(
            score=number,
            status=_status(sample, score, reply) if number == 0 else "ok",
            extracted=sample.spelled_out(answer) if answer else None,
            rule=_rule(sample, figure, _part(score["value"], figure)),
            # Many scorers give the reply itself as their explanation.
            reasons=None if reply and explanation == reply.text else explanation,
            measures={name: each for name, each in measures.items() if each is not None},
        )
        return grade, None

    def _value(self, sample: Sample, figure: Figure) -> Any:
        score = sample.scores.get(figure.scorer)
        if score is None or _failure(score, figure):
            return None
        if figure.reducer:
            return _part(self._reduced.get((figure.scorer, figure.reducer, sample.id)), figure)
        return _part(score["value"], figure)


def _part(value: Any, figure: Figure) -> Any:
    return value.get(figure.part, value) if isinstance(value, dict) else value


def _number(value: Any) -> float | None:
    number = score_value(value)
    if number is None:
        return 0.0 if isinstance(value, str) else None
    return number if math.isfinite(number) else None


def _failure(score: Json, figure: Figure) -> tuple[Failure, str] | None:
    value, reason = _part(score["value"], figure), score["reason"]
    if (score["explanation"] or "").startswith(_NO_VERDICT):
        return "judge_error", "the judge's reply has no verdict"
    if isinstance(value, list | dict):
        return "harness_error", f"{figure.scorer} gave several values where one is needed"
    if reason in _BROKEN or _number(value) is None:
        why = f": {reason}" if reason else ""
        return _BROKEN.get(reason, "harness_error"), f"{figure.scorer} left it unscored{why}"
    return None


def _status(sample: Sample, score: Json, reply: Reply | None) -> Literal["ok"] | Fault:
    if sample.limit:
        return "too_long" if sample.limit == "context" else "truncated"
    # Why a reply ended says more than what the scorer made of it, and is filled in for any tool.
    if reply and reply.finish_reason != "stop":
        return "ok"
    return _FAULTS.get(score["reason"], "ok")


def _rule(sample: Sample, figure: Figure, value: Any) -> str:
    rule = f"{figure.scorer} gave {value}"
    if score_value(value) is None:
        rule += ", which Inspect counts as 0"
    if sample.limit:
        rule += f" after the {sample.limit} limit"
    if figure.reducer:
        rule = f"{figure.reducer} of all epochs; in this one {rule}"
    return rule
