"""Grading a reply's tool calls against the expected ones, in any order. No tool is run."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from evalsite.core.answer import Answer
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Metric, Ratio
from evalsite.core.grade import Grade
from evalsite.grading.conversation import call_text
from evalsite.grading.structured.schemas import Schema, read_schema
from evalsite.grading.structured.values import difference, read_json, shallow_arguments, written
from evalsite.util.text import encodable, excerpt, nfkc, short_list
from runners import Tool

Arguments = dict[str, Any]

_WRONG_TOOLS = ("wrong_tool", "missing_call", "extra_call")
_WRONG_ARGUMENTS = ("wrong_arguments", "invalid_arguments")
_NO_CALL = ("no_call", "call_as_text")
_CALL_NEEDED = dict.fromkeys(("right_call", *_NO_CALL, *_WRONG_TOOLS, *_WRONG_ARGUMENTS), 1.0)
_NONE_NEEDED = dict.fromkeys(("rightly_no_call", "needless_call"), 1.0)
METRICS: list[Metric] = [
    Ratio(name=labels[0], title=title, numerator=dict.fromkeys(labels, 1), denominator=among)
    for title, labels, among in (
        (bilingual("No call", "未调用"), _NO_CALL, _CALL_NEEDED),
        (bilingual("Wrong tool", "工具错误"), _WRONG_TOOLS, _CALL_NEEDED),
        (bilingual("Wrong arguments", "参数错误"), _WRONG_ARGUMENTS, _CALL_NEEDED),
        (bilingual("Needless call", "不必要的调用"), ("needless_call",), _NONE_NEEDED),
    )
]
TRANSLATIONS = {
    "right call": "调用正确",
    "rightly no call": "正确地未调用",
    "missing call": "漏掉调用",
    "extra call": "多余的调用",
    "invalid arguments": "参数不合法",
    "call as text": "调用写成了文本",
}

# How chat templates mark a call. In a reply's text, it is one that the server could not read.
_CALL_MARKUP = r"<tool_call>|\[TOOL_CALLS\]|<function=|<\|python_tag\|>|<｜tool▁call"


class ExpectedCall(NamedTuple):
    """A call that a right reply makes.

    Attributes:
        name: The tool's name.
        mismatch: Given a call's arguments, says what is wrong with them, or None if nothing is.
    """

    name: str
    mismatch: Callable[[Arguments], str | None]


def grade_calls(answer: Answer, expected: Sequence[ExpectedCall], offered: Iterable[str]) -> Grade:
    """Grade a reply as right if its calls pair off with `expected`. `offered` names the tools."""
    calls = answer.tool_calls
    if not calls:
        if _writes_a_call(answer.text, offered):
            return Grade(0, "unparsed", "call_as_text" if expected else "needless_call")
        return Grade(0, label="no_call") if expected else Grade(1, label="rightly_no_call")
    extracted = encodable("\n".join(map(call_text, calls)))
    grade = partial(Grade, extracted=extracted)
    given = [
        (call["name"], args) for call in calls if (args := shallow_arguments(call)) is not None
    ]
    if len(given) < len(calls):
        return grade(0, "unparsed", "invalid_arguments" if expected else "needless_call")
    if not expected:
        return grade(0, label="needless_call")
    made, due = Counter(name for name, _ in given), Counter(call.name for call in expected)
    if made != due:
        label = "missing_call" if made < due else "extra_call" if made > due else "wrong_tool"
        reasons = bilingual(
            "The reply calls {made:quote}, and should call {due:quote}.",
            "回复调用了 {made}，应调用 {due}。",
            "check",
            made=encodable(excerpt(short_list(list(made.elements())), 300)),
            due=short_list(list(due.elements())),
        )
        return grade(0, label=label, reasons=reasons)
    problems = [
        f"{name}(…)\n{problem}" if len(calls) > 1 else problem
        for name in due
        for problem in _mismatches(
            [arguments for called, arguments in given if called == name],
            [call for call in expected if call.name == name],
        )
    ]
    if problems:
        return grade(0, label="wrong_arguments", reasons="\n".join(problems))
    return grade(1, label="right_call")


def _writes_a_call(text: str, offered: Iterable[str]) -> bool:
    names = "|".join(map(re.escape, offered))
    as_json = rf'"name"\s*:\s*"(?:{names})"\s*,\s*"(?:arguments|parameters)"'
    return bool(re.search(f"{_CALL_MARKUP}|{as_json}", text))


def _mismatches(given: Sequence[Arguments], expected: Sequence[ExpectedCall]) -> list[str]:
    """What is wrong with the calls of one tool, when they are paired so that the fewest are."""
    table = [[call.mismatch(arguments) for call in expected] for arguments in given]
    in_order = [problem for at, row in enumerate(table) if (problem := row[at])]
    if not in_order or len(table) == 1:
        return in_order
    from scipy.optimize import linear_sum_assignment  # slow to import

    pairs = zip(*linear_sum_assignment([list(map(bool, row)) for row in table]), strict=True)
    return [problem for row, column in pairs if (problem := table[row][column])]


def parameter_schemas(tools: Iterable[Tool]) -> dict[str, Schema]:
    """The schema of each tool's arguments, by its name. Raises `ValueError` if one is invalid."""
    schemas = {}
    for function in (tool["function"] for tool in tools):
        try:
            schemas[function["name"]] = read_schema(written(function.get("parameters", {})))
        except ValueError as error:
            raise ValueError(f"the schema of the tool {function['name']} {error}") from None
    return schemas


def grade_by_key(answer: Answer, key: str, tools: Iterable[Tool]) -> Grade:
    """Grade a reply against a user's key: JSON text that lists each call's `name` and `arguments`.

    A call without `arguments` may have any that fit its tool's schema.
    """
    schemas = parameter_schemas(tools)
    expected = [
        ExpectedCall(call["name"], partial(_mismatch, call.get("arguments"), schemas[call["name"]]))
        for call in read_json(key)
    ]
    return grade_calls(answer, expected, schemas)


def _mismatch(key: Arguments | None, schema: Schema, given: Arguments) -> str | None:
    if key is not None:
        root = schema.contents
        ours, right = (_with_defaults(each, root, root) for each in (given, key))
        if problem := difference(ours, right, _same_text):
            return problem
    # Texts that count as the same may still differ to the tool, as in an `enum`.
    return arguments_violation(given, schema)


def arguments_violation(arguments: Arguments, schema: Schema) -> str | None:
    """How a call breaks its tool's schema, if it does. A default that is spelled out never does."""
    properties = schema.contents.get("properties", {})
    stated = {
        name: value
        for name, value in arguments.items()
        if name not in properties or difference(value, _default(properties[name]))
    }
    problem = schema.violation(arguments)
    return problem if problem and schema.violation(stated) else None


def _with_defaults(value: Any, schema: Any, root: Any) -> Any:
    """A value with the schema's defaults filled in. Where there is none, a null is dropped."""
    if not isinstance(schema, dict):
        return value
    if (reference := str(schema.get("$ref"))).startswith(("#/$defs/", "#/definitions/")):
        _, section, name = reference.split("/", 2)
        schema = root.get(section, {}).get(name)
        schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, list):
        return [_with_defaults(item, schema.get("items"), root) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    filled = {name: _with_defaults(v, properties.get(name), root) for name, v in value.items()}
    defaults = {name: _default(inner) for name, inner in properties.items()}
    return {
        name: item
        for name, item in (defaults | filled).items()
        if item is not None or name not in defaults or defaults[name] is not None
    }


def _default(schema: Any) -> Any:
    return schema.get("default") if isinstance(schema, dict) else None


def _same_text(one: str, other: str) -> bool:
    return nfkc(one).casefold().split() == nfkc(other).casefold().split()
