"""JSON Schemas: checking a user's schema, and a value against it. Nothing is ever fetched."""

import re
from collections.abc import Iterator
from datetime import datetime
from fractions import Fraction
from functools import cache, lru_cache
from math import inf
from typing import Any

from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError
from evalsite.grading.structured.values import json_path, read_json, shown
from evalsite.grading.text_match import compiled, search
from evalsite.util.text import encodable, excerpt

# The library checks further formats if other packages happen to be installed, so grades would vary.
_FORMATS = ("date", "email", "ipv4", "ipv6", "uuid")
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_ENDLESS = "refers to itself without end. Mend its `$ref`"


class Schema:
    """A usable JSON Schema. `read_schema` makes one."""

    def __init__(self, validator: Any) -> None:
        self._validator = validator
        self.contents: Any = validator.schema

    def violation(self, value: Any) -> str | None:
        """A sentence on how a value breaks the schema, or None if it is valid."""
        from jsonschema.exceptions import best_match

        try:
            error = best_match(self._validator.iter_errors(value))
        except RecursionError:
            raise HarnessError(f"its schema {_ENDLESS}") from None
        if error is None:
            return None
        # The library quotes the whole value, in Python's notation.
        cause = error.message.replace(repr(error.instance), shown(error.instance), 1)
        return bilingual(
            "The value of {path:quote} breaks the schema: {cause:quote}.",
            "{path} 的值不符合 Schema：{cause}。",
            "check",
            path=json_path(error.absolute_path),
            cause=encodable(excerpt(cause, 300)),
        )


@lru_cache(maxsize=1024)
def read_schema(text: str) -> Schema:
    """Read a JSON Schema of any draft from 4 on; by default 2020-12.

    Raises `ValueError`, whose message continues "the schema ...", with the cause and remedy.
    """
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.jsonschema import specification_with

    contents = read_json(text)
    if not isinstance(contents, dict | bool):
        raise ValueError('must be an object, such as {"type": "object", "required": ["name"]}.')
    draft = Draft202012Validator
    if isinstance(contents, dict) and isinstance(contents.get("$schema"), str):
        # Left in, it would make the library drop our keywords on following {"$ref": "#"}.
        draft = validators.validator_for({"$schema": contents.pop("$schema")}, draft)
    try:
        draft.check_schema(contents, format_checker=_format_checker())
    except SchemaError as error:
        cause = excerpt(str(error.cause or error.message), 200).rstrip(".")
        raise ValueError(
            f"is no valid JSON Schema at {json_path(error.absolute_path)}: {cause}. Mend it."
        ) from None
    resource = specification_with(draft.ID_OF(draft.META_SCHEMA)).create_resource(contents)
    # An empty registry retrieves nothing, whereas the default one downloads.
    registry: Any = Registry()
    _check_references(resource, registry.resolver_with_root(resource))
    validator = _with_our_keywords(draft)(
        contents, registry=registry, format_checker=_format_checker()
    )
    try:
        validator.is_valid({})
    except RecursionError:
        raise ValueError(f"{_ENDLESS}.") from None
    return Schema(validator)


def constrains_nothing(contents: Any) -> bool:
    """Whether an object has keys, but none that JSON Schema checks, like a sample value."""
    from jsonschema import Draft202012Validator

    is_filled = isinstance(contents, dict) and bool(contents)
    return is_filled and contents.keys().isdisjoint(Draft202012Validator.VALIDATORS)


def _check_references(resource: Any, resolver: Any) -> None:
    from referencing.exceptions import Unresolvable

    for keyword in ("$ref", "$dynamicRef") if isinstance(resource.contents, dict) else ():
        if (reference := resource.contents.get(keyword)) is None:
            continue
        try:
            target = resolver.lookup(str(reference)).contents
        except (Unresolvable, ValueError, TypeError):
            target = None
        if not isinstance(target, dict | bool):
            raise ValueError(
                f"refers to {shown(reference)}, which is not within it. Nothing is fetched, so "
                'put that schema under `$defs`, and write "$ref": "#/$defs/its_name".'
            )
    for inner in resource.subresources():
        _check_references(inner, resolver.in_subresource(inner))


@cache
def _format_checker() -> Any:
    from jsonschema import FormatChecker

    def is_date_time(value: object) -> object:
        if not isinstance(value, str):
            return True
        return _DATE_TIME.fullmatch(value.upper()) and datetime.fromisoformat(value.upper())

    checker = FormatChecker(_FORMATS)
    checker.checks("date-time", ValueError)(is_date_time)
    checker.checks("regex", ValueError)(lambda text: not isinstance(text, str) or compiled(text))
    return checker


@cache
def _with_our_keywords(draft: Any) -> Any:
    """A draft's validator class, with a time limit on patterns and with exact multiples."""
    from jsonschema import ValidationError, validators

    def pattern(_validator: Any, wanted: str, value: Any, _schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and search(wanted, value) is None:
            yield ValidationError(f"{value!r} does not match {wanted}")

    def pattern_properties(validator: Any, wanted: Any, value: Any, _schema: Any) -> Iterator[Any]:
        for each, inner in wanted.items():
            for name in _matching(each, value):
                yield from validator.descend(value[name], inner, path=name, schema_path=each)

    def additional_properties(validator: Any, wanted: Any, value: Any, schema: Any) -> Any:
        matched = [
            n for each in schema.get("patternProperties", ()) for n in _matching(each, value)
        ]
        named = {"properties": {*schema.get("properties", ()), *matched}}
        return draft.VALIDATORS["additionalProperties"](validator, wanted, value, named)

    def multiple_of(validator: Any, step: float, value: Any, _schema: Any) -> Iterator[Any]:
        # In floating point, 19.99 is no multiple of 0.01.
        is_number = validator.is_type(value, "number")
        if is_number and (abs(value) == inf or Fraction(str(value)) % Fraction(str(step))):
            yield ValidationError(f"{value!r} is not a multiple of {step}")

    keywords = {
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
        "multipleOf": multiple_of,
    }
    return validators.extend(draft, keywords)


def _matching(pattern: str, value: Any) -> list[str]:
    names = value if isinstance(value, dict) else ()
    return [name for name in names if search(pattern, name) is not None]
