"""Checks of what a benchmark or runner returns.

Each function is named for the value that it checks. It returns the value in the form that evalsite
uses, or raises `InvalidReturn`.
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from evalsite.config.schema import SamplingSettings
from evalsite.core.description import MAJORITY_AT, PASS_AT, Mean, MeasureRatio, Scale, Scoring
from evalsite.core.grade import Grade
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from runners import Message, Reply, Sampling, Tool, ToolCall
from runners.openai_form import check_tool_results, read_tools

T = TypeVar("T")

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, sort_keys=True).encode
_NOT_JSON = (TypeError, ValueError, RecursionError)
# Any bound on a string's length makes pydantic refuse text that is not valid Unicode.
_STRICTER: dict[Any, ConfigDict] = {
    Question: ConfigDict(str_min_length=0),
    list[Message]: ConfigDict(strict=True, extra="forbid"),
}
_CALL = '{"id": ..., "name": ..., "arguments": ...}, each a text, with the arguments as JSON'
_samplings: dict[str, Sampling] = {}  # by repr: most benchmarks give one for all their questions


class InvalidReturn(Exception):
    """A method returned something unusable. The message is shown after the method's name."""


def questions(result: object) -> list[Question]:
    if not isinstance(result, Iterable) or isinstance(result, str | set | Mapping):
        raise _not("a list of evalsite.Question", result)
    found: dict[str, Question] = {}
    for number, item in enumerate(result, 1):
        try:
            question = _question(item)
        except InvalidReturn as problem:
            raise InvalidReturn(f"{problem} (question number {number})") from None
        if found.setdefault(question.id, question) is not question:
            raise InvalidReturn(f"gave the id {question.id!r} twice. Give each question its own")
    if not found:
        raise InvalidReturn("gave no questions. Return at least one")
    return list(found.values())


def _question(item: object) -> Question:
    question = _with_sound_fields(Question, item)
    for value in question.details.values():
        _check_json(value, "a Question whose `details`")
    for name, text in (("id", question.id), ("category", question.category)):
        if not text.strip() or not text.isprintable():
            raise InvalidReturn(f"gave the {name} {text!r}, which must be one line of visible text")
    if not question.text.strip():
        raise InvalidReturn("gave a question without text")
    return question


def grade(result: object) -> Grade:
    given = instance(Grade, result)
    if isinstance(given.score, str | bytes):
        raise InvalidReturn("gave text as the score, which must be a number")
    found = _with_sound_fields(Grade, given)
    if not math.isfinite(found.score):
        raise InvalidReturn(f"gave {found.score} as the `score`, which must be a number")
    _check_json(found.label, "a Grade whose `label`")
    _check_json(found.rule, "a Grade whose `rule`")
    if not found.measures:
        return found
    if not all(map(math.isfinite, found.measures.values())):
        raise InvalidReturn("gave one of its `measures` that is not a number")
    _check_json(found.measures, "a Grade whose `measures`")
    counts = {name: value for name, value in given.measures.items() if type(value) is int}
    return replace(found, measures={**found.measures, **counts})  # counts are stored as integers


def measures(result: object) -> Mapping[str, float]:
    if not isinstance(result, Mapping):
        raise InvalidReturn('must return a dict of numbers, such as {"instructions": 3}')
    return grade(Grade(0, measures=result)).measures


def on_scale(scale: Scale, result: Grade) -> Grade:
    if not scale.low <= result.score <= scale.high:
        raise InvalidReturn(f"gave the score {result.score:g}, outside the benchmark's scale")
    return result


def reply(result: object) -> Reply:
    if calls := instance(Reply, result).tool_calls:
        try:
            _validator(list[ToolCall])([calls])
        except ValidationError:
            raise InvalidReturn(f"gave `tool_calls` that are not a list of {_CALL}") from None
    found = _with_sound_fields(Reply, result)
    if found.provider_data:
        try:
            _encode(found.provider_data)
        except _NOT_JSON as error:
            raise InvalidReturn(f"gave `provider_data` that is not JSON: {error}") from None
    for name in ("prompt_tokens", "completion_tokens", "latency"):
        if not 0 <= (getattr(found, name) or 0) < 2**53:
            raise InvalidReturn(f"gave {getattr(found, name)} as `{name}`. Give 0 or more, or None")
    return found


def prompt(result: object) -> list[Message]:
    try:
        messages: list[Message] = _validator(list[Message])([result])[0]
    except ValidationError as invalid:
        if "tool_calls" in invalid.errors()[0]["loc"]:
            raise InvalidReturn(f"gave `tool_calls` that are not a list of {_CALL}") from None
        messages = []
    if not messages:
        raise InvalidReturn(
            'must return a list of messages, such as [{"role": "user", "content": "Hi"}]'
        )
    for message in messages:
        _check_json(message["content"], "a value that")
    if any(len(message) > 2 or message["role"] == "tool" for message in messages):
        _check_turns_with_tools(messages)
    return messages


def _check_turns_with_tools(messages: list[Message]) -> None:
    _check_json(messages, "a value that")
    for message in messages:
        if "provider_data" in message:
            raise InvalidReturn("gave `provider_data`, which only a model's reply has. Remove it")
        if "tool_call_id" in message and message["role"] != "tool":
            raise InvalidReturn('gave a `tool_call_id` to a message whose role is not "tool"')
        if message.get("tool_calls") == []:
            del message["tool_calls"]  # OpenAI refuses an empty list
    try:
        check_tool_results(messages)
    except ValueError as error:
        raise InvalidReturn(f"gave a conversation in which {error}") from None


def tools(result: object) -> list[Tool]:
    if result == []:
        return []
    try:
        found = read_tools(result)
    except ValueError as error:
        raise InvalidReturn(f"gave unusable tools: {error}") from None
    _check_json(found, "a tool that")
    copies: list[Tool] = json.loads(json.dumps(found))  # as they will be read from the store
    return copies


def continuations(result: object) -> list[str]:
    found = [] if result == [] else texts(result)
    if not all(found):
        raise InvalidReturn("gave an empty text, which has no probability")
    for text in found:
        _check_json(text, "a text that")
    return found


def sampling(result: object) -> Sampling:
    if (key := repr(result)) not in _samplings:
        _samplings[key] = _sampling(result)
    return _samplings[key].copy()


def _sampling(result: object) -> Sampling:
    given: Sampling = _validated(SamplingSettings, result, "sampling").given()
    if isinstance(result, dict) and given == result:
        # Validation reorders the keys and turns 0 into 0.0, which published settings would show.
        given = {key: value if type(value) is int else given[key] for key, value in result.items()}
    if "max_tokens" not in given:
        raise InvalidReturn("gave no `max_tokens`. Add it")
    return given


def scoring(result: object) -> Scoring:
    found = instance(Scoring, result)
    scale = found.scale
    if not (scale.low < scale.high and 0 < scale.points < math.inf):
        raise InvalidReturn("gave a scale that needs `low` below `high`, and a `factor` above 0")
    names = [metric.name for metric in found.named_metrics]
    for metric in found.named_metrics:
        name = metric.name
        if names.count(name) > 1 or name.startswith((PASS_AT, MAJORITY_AT)) or not name.strip():
            raise InvalidReturn(f"gave a metric the name {name!r}, which is taken. Choose another")
        if isinstance(metric, Mean | MeasureRatio) and not 0 < metric.factor < math.inf:
            raise InvalidReturn(f"gave the metric {name!r} a `factor` that is not above 0")
        bounds = metric.bounds if isinstance(metric, Mean) else None
        if bounds and not 0 < bounds[1] - bounds[0] < math.inf:
            raise InvalidReturn(f"gave the metric {name!r} `bounds` that are not (low, high)")
    return found


def table(result: object) -> dict[str, Any]:
    if not isinstance(result, Mapping):
        raise _not("a dict", result)
    try:
        digest(result := dict(result))
        found: dict[str, Any] = json.loads(json.dumps(result))  # as it will be read from the store
    except _NOT_JSON as error:
        raise InvalidReturn(f"gave a value that cannot be stored as JSON: {error}") from None
    return found


def optional_table(result: object) -> dict[str, Any] | None:
    return None if result is None else table(result)


def optional_text(result: object) -> str | None:
    if result is not None and not isinstance(result, str):
        raise _not("text or None", result)
    return result


def texts(result: object) -> list[str]:
    found: list[str] = _validated(list[str], result, "list")
    return found


def _with_sound_fields(cls: type[T], result: object) -> T:
    found: T = _validated(cls, instance(cls, result), cls.__name__)
    return found


def instance(cls: type[T], result: object) -> T:
    if not isinstance(result, cls):
        raise _not(f"an evalsite.{cls.__name__}", result)
    return result


def _validated(kind: Any, value: object, noun: str) -> Any:
    try:
        return _validator(kind)([value])[0]
    except ValidationError as invalid:
        error = invalid.errors()[0]
        field = "".join(f"`{part}`: " for part in error["loc"][1:2])
        raise InvalidReturn(f"gave an unusable {noun}: {field}{error['msg'].lower()}") from None


@cache
def _validator(kind: Any) -> Callable[[list[Any]], Any]:
    # Inside a list, since a dataclass takes a configuration only from a type around it.
    config = ConfigDict(revalidate_instances="always") | _STRICTER.get(kind, {})
    return TypeAdapter(list[kind], config=config).validator.validate_python


def _check_json(value: Any, what: str) -> None:
    """Refuse a value that is not JSON, or whose text is not valid Unicode."""
    if value is None or (isinstance(value, str) and value.isascii()):
        return
    try:
        (value if isinstance(value, str) else _encode(value)).encode()
    except _NOT_JSON as error:
        raise InvalidReturn(f"gave {what} cannot be stored as JSON: {error}") from None


def _not(wanted: str, result: object) -> InvalidReturn:
    return InvalidReturn(f"gave {type(result).__name__} in place of {wanted}")
