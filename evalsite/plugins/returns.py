"""Checks of what a plugin returns. Each gives the value to use, or raises `InvalidReturn`."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from evalsite.config.schema import SamplingSettings
from evalsite.core.description import Methodology, Scoring
from evalsite.core.grade import Grade
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.plugins.boundary import InvalidReturn
from runners import Message, Reply, Sampling

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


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
    for name in ("id", "category"):
        if not (text := getattr(question, name)).strip() or not text.isprintable():
            raise InvalidReturn(f"gave the {name} {text!r}, which must be one line of visible text")
    if not question.text.strip():
        raise InvalidReturn("gave a question without text")
    return question


def grade(result: object) -> Grade:
    if isinstance(result, Grade) and isinstance(result.score, str | bytes):
        raise InvalidReturn("gave text as the score, which must be a number")
    return _with_sound_fields(Grade, result)


def reply(result: object) -> Reply:
    found = _with_sound_fields(Reply, result, must_be_json=False)  # the loop mends its text
    for name in ("prompt_tokens", "completion_tokens", "latency"):
        if not 0 <= (getattr(found, name) or 0) < 2**53:
            raise InvalidReturn(f"gave {getattr(found, name)} as `{name}`. Give 0 or more, or None")
    return found


def prompt(result: object) -> list[Message]:
    is_sound = isinstance(result, list) and all(
        isinstance(message, dict)
        and message.keys() == {"role", "content"}
        and message["role"] in ("system", "user", "assistant")
        and isinstance(message["content"], str)
        for message in result
    )
    if not (is_sound and result):
        raise InvalidReturn(
            'must return a list of messages, such as [{"role": "user", "content": "Hi"}]'
        )
    messages: list[Message] = _as_json(result)
    return messages


def sampling(result: object) -> Sampling:
    given: Sampling = _validated(SamplingSettings, result, "sampling").given()
    if "max_tokens" not in given:
        raise InvalidReturn("gave no `max_tokens`. Add it")
    return given


def scoring(result: object) -> Scoring:
    found = _instance(Scoring, result)
    scale = found.scale
    if not (scale.low < scale.high and 0 < scale.points < math.inf):
        raise InvalidReturn("gave a scale that needs `low` below `high`, and a `factor` above 0")
    return found


def methodology(result: object) -> Methodology:
    return _instance(Methodology, result)


def table(result: object) -> dict[str, Any]:
    if not isinstance(result, Mapping):
        raise _not("a dict", result)
    found: dict[str, Any] = _as_json(dict(result))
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


def _with_sound_fields(cls: type[T], result: Any, *, must_be_json: bool = True) -> T:
    _instance(cls, result)
    names = [field.name for field in fields(cls)]  # type: ignore[arg-type]
    found: T = _validated(cls, {name: getattr(result, name) for name in names}, cls.__name__)
    for name in names if must_be_json else ():
        _as_json(getattr(found, name), f"a {cls.__name__} whose `{name}`")
    return found


def _instance(cls: type[T], result: object) -> T:
    if not isinstance(result, cls):
        raise _not(f"an evalsite.{cls.__name__}", result)
    return result


def _validated(kind: Any, value: object, noun: str) -> Any:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        field = "".join(f"`{part}`: " for part in error["loc"][:1])
        raise InvalidReturn(f"gave an unusable {noun}: {field}{error['msg'].lower()}") from None


def _as_json(value: Any, what: str = "a value that") -> Any:
    if value is None or (isinstance(value, str) and value.isascii()):
        return value
    try:
        digest(value)
        return json.loads(json.dumps(value, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidReturn(f"gave {what} cannot be stored as JSON: {error}") from None


def _not(wanted: str, result: object) -> InvalidReturn:
    return InvalidReturn(f"gave {type(result).__name__} in place of {wanted}")
