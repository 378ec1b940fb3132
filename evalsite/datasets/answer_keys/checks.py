"""Reading and checking the answer keys of the kinds `contains`, `json`, `regex` and `tools`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from evalsite.core.grade import HarnessError
from evalsite.datasets.answer_keys import AnswerKey
from evalsite.datasets.cells import BadRow, quoted, required_text
from evalsite.datasets.dialogues import tools_in
from evalsite.datasets.json_cells import is_blank, json_value
from evalsite.errors import suggest
from evalsite.grading.structured.schemas import Schema, constrains_nothing, read_schema
from evalsite.grading.structured.tool_calls import arguments_violation, parameter_schemas
from evalsite.grading.structured.values import read_json, written
from evalsite.grading.text_match import check_regex_key
from evalsite.tabular.row import Cells
from runners import Tool

SCHEMA_COLUMN: dict[str, tuple[str, ...]] = {"schema": ("json_schema",)}
_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
_LIST_OF_TEXTS = re.compile(r"""\[\s*["'“].*["'”]\s*\]""", re.DOTALL)
_CALL_AS_CODE = re.compile(r"\w+$|\[?[\w.-]+\(")  # a tool's bare name, or `track(order=17)`
_CALL_KEYS = {"name", "id", "call_id", "type", "index", *_ARGUMENT_KEYS}
_CALLS_EXAMPLE = (
    'Write a list such as [{"name": "get_time", "arguments": {"city": "Oslo"}}], or [] for no call.'
)


@contextmanager
def _as_bad_row(subject: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadRow(f"{subject} {error}".lstrip()) from None
    except HarnessError as error:
        raise BadRow(f"{error}.") from None


def contains_key(cells: Cells) -> AnswerKey:
    text = required_text(cells, "answer")
    # Whoever writes a list means its items, and no reply would have the list as it is written.
    if _LIST_OF_TEXTS.fullmatch(text):
        raise BadRow(
            "the answer is a list, but `contains` looks for one text. Use the kind `regex`, with "
            "(?i)one|two for either text, or (?is)(?=.*one)(?=.*two) for both."
        )
    return AnswerKey(text)


def regex_key(cells: Cells) -> AnswerKey:
    pattern = required_text(cells, "answer")
    with _as_bad_row():
        check_regex_key(pattern)
    return AnswerKey(pattern)


def json_key(cells: Cells) -> AnswerKey:
    """A row's JSON value and schema. Both stay text, since hashes drop an object's nulls."""
    answer, schema = cells.get("answer"), _schema_text(cells.get("schema"))
    details = {"schema": schema} if schema else None
    if is_blank(answer):
        if not schema:
            raise BadRow("the answer is empty. Write the JSON value, or fill in a column `schema`.")
        return AnswerKey("", details=details)
    value = json_value(answer, "answer")
    if not schema and _looks_like_a_schema(value):
        raise BadRow(
            "the answer is a JSON Schema. Move it to a column `schema`. If the reply must be this "
            "very schema, write {} in that column."
        )
    key = _strict_text(value, "answer")
    with _as_bad_row():
        if schema and (problem := read_schema(schema).violation(read_json(key))):
            raise BadRow(f"the answer does not fit the row's schema. {problem} Correct either.")
    return AnswerKey(key, details=details)


def _looks_like_a_schema(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return "$schema" in value or (
        value.get("type") == "object" and not value.keys().isdisjoint({"properties", "required"})
    )


def _strict_text(value: Any, column: str) -> str:
    try:
        read_json(text := written(value))
    except ValueError as error:
        raise BadRow(f"the {column} cannot be graded, as {error}. Simplify it.") from None
    return text


def _schema_text(cell: Any) -> str:
    if is_blank(cell):
        return ""
    schema = json_value(cell, "schema")
    # The wrappers of OpenAI's `response_format`.
    for wrapper in ("json_schema", "schema"):
        if isinstance(schema, dict) and isinstance(schema.get(wrapper), dict):
            schema = schema[wrapper]
    if constrains_nothing(schema):
        raise BadRow(
            "the schema has no keyword such as `type` or `required`, so any value would pass. "
            "Write a JSON Schema, or move a sample value to `answer`."
        )
    text = _strict_text(schema, "schema")
    with _as_bad_row("the schema"):
        read_schema(text)
    return text


def tools_key(cells: Cells) -> AnswerKey:
    return AnswerKey(calls_key(cells.get("answer"), tools_in(cells)))


def calls_key(cell: Any, tools: Sequence[Tool]) -> str:
    """The calls that a cell expects of these tools, as JSON text in evalsite's own form."""
    if not tools:
        raise BadRow("the row offers no tools. Put their definitions in the column `tools`.")
    if isinstance(cell, str) and _CALL_AS_CODE.match(cell.strip()):
        raise BadRow(f"the answer is not valid JSON. {_CALLS_EXAMPLE}")
    value = [] if is_blank(cell) else json_value(cell, "answer")
    if isinstance(value, dict):
        is_message = "role" in value or "tool_calls" in value or "function_call" in value
        value = value.get("tool_calls") or value.get("function_call") or [] if is_message else value
    calls = list(map(_call, value if isinstance(value, list) else [value]))
    key = _strict_text(calls, "answer")
    with _as_bad_row():
        schemas = parameter_schemas(tools)
        for call in calls:
            _check_call(call, schemas)
    return key


def _call(given: Any) -> dict[str, Any]:
    call = given.get("function", given) if isinstance(given, dict) else None
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise BadRow(f"the answer is no list of tool calls. {_CALLS_EXAMPLE}")
    # A misspelt `arguments` must not pass for a call that may have any.
    for unknown in (key for key in call if key not in _CALL_KEYS):
        raise BadRow(f"a call in the answer has the key {quoted(unknown)}. {_CALLS_EXAMPLE}")
    arguments = next((call[key] for key in _ARGUMENT_KEYS if call.get(key) is not None), None)
    if arguments is None:
        return {"name": call["name"]}
    if isinstance(arguments, str):
        arguments = json_value(arguments.strip() or "{}", "answer")
    if not isinstance(arguments, dict):
        raise BadRow(f"the arguments of a call in the answer are no object. {_CALLS_EXAMPLE}")
    return {"name": call["name"], "arguments": arguments}


def _check_call(call: Mapping[str, Any], schemas: Mapping[str, Schema]) -> None:
    name = call["name"]
    if name not in schemas:
        raise BadRow(
            f"the answer calls {quoted(name)}, which is not among the row's `tools`. "
            f"{suggest(name, schemas)}"
        )
    if "arguments" not in call:
        return
    contents = schemas[name].contents
    known = contents.get("properties", {})
    if known and not (contents.get("additionalProperties") or "patternProperties" in contents):
        for unknown in (each for each in call["arguments"] if each not in known):
            raise BadRow(
                f"the answer gives {name} the argument {quoted(unknown)}, which it does not take. "
                f"{suggest(unknown, known)}"
            )
    if problem := arguments_violation(call["arguments"], schemas[name]):
        raise BadRow(
            f"the answer's call of {name} does not fit the tool. {problem} Correct either."
        )
