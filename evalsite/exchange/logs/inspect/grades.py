"""Inspect's scores as grades."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from evalsite.core.grade import Failure, Fault, Grade
from evalsite.exchange.logs.fields import Json
from evalsite.exchange.logs.inspect.samples import Sample
from evalsite.exchange.logs.inspect.scores import Figure, reducer_of, score_value
from runners import Reply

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
