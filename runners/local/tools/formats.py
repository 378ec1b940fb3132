"""The formats in which the well-known model families write tool calls, each with its reader."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from runners.conversation import Tool, ToolCall
from runners.openai_form import tool_call

# Takes a text that begins with a call, and the offered tools. Yields each name with its arguments.
_Reader = Callable[[str, Sequence[Tool]], Iterator[tuple[str, Any]]]

# Python's parser raises MemoryError for code that is nested too deeply.
_MALFORMED = (ValueError, LookupError, TypeError, SyntaxError, RecursionError, MemoryError)
_JSON = json.JSONDecoder()
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_SCHEMA_TYPES = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
}


@dataclass(frozen=True)
class CallFormat:
    """One way to write tool calls.

    Attributes:
        name: The name of vLLM's parser for it.
        start: The pattern with which a reply's calls begin.
        reader: Reads the calls from there on.
        instruction: A pattern in the prompt that shows the format, if the template writes no calls.
        call_id: The form of id, with `name` and `number`, if the family's templates need their own.
    """

    name: str
    start: str
    reader: _Reader
    instruction: str | None = None
    call_id: str | None = None

    def read(self, text: str, tools: Sequence[Tool]) -> tuple[str, list[ToolCall]]:
        """Split a text into what precedes its calls, and those. Malformed calls stay text."""
        if start := re.search(self.start, text):
            with suppress(*_MALFORMED):
                calls = [tool_call("", *each) for each in self.reader(text[start.start() :], tools)]
                if calls and all(call["name"] for call in calls):
                    return text[: start.start()], calls
        return text, []

    def is_asked_for_in(self, prompt: str) -> bool:
        return bool(self.instruction and re.search(self.instruction, prompt))


def _blocks(text: str, opening: str, closing: str) -> list[str]:
    """The text between each `opening` and its `closing`, which an end token may have replaced."""
    return re.findall(f"(?s){opening}(.*?)(?:{closing}|\\Z)", text)


def _named(call: Any) -> tuple[str, str]:
    """The name and arguments of a call that is written as one JSON object."""
    arguments = call["arguments"] if "arguments" in call else call["parameters"]
    if not isinstance(call["name"], str):
        raise TypeError(call["name"])
    return call["name"], json.dumps(arguments, ensure_ascii=False)


def _json_in_tags(text: str, _: Sequence[Tool]) -> Iterator[tuple[str, Any]]:
    return (_named(json.loads(each)) for each in _blocks(text, "<tool_call>", "</tool_call>"))


def _json_objects(text: str, _: Sequence[Tool]) -> Iterator[tuple[str, Any]]:
    end = 0
    while (start := text.find("{", end)) >= 0 and "<|" not in text[end:start]:
        call, end = _JSON.raw_decode(text, start)
        yield _named(call)


def _json_list(text: str, _: Sequence[Tool]) -> Iterator[tuple[str, Any]]:
    return map(_named, _JSON.raw_decode(text, text.index("[", 1))[0])


def _name_and_json(pattern: str, text: str, _: Sequence[Tool]) -> Iterator[tuple[str, Any]]:
    """Calls whose name stands apart, so that they count even if the arguments are invalid."""
    return ((name, written.strip()) for name, written in re.findall(f"(?s){pattern}", text))


def _mistral(text: str, tools: Sequence[Tool]) -> Iterator[tuple[str, Any]]:
    if re.match(r"\[TOOL_CALLS\]\s*\[", text):  # before version 11 of Mistral's tokenizer
        return _json_list(text, tools)
    call = r"\[TOOL_CALLS\]\s*([\w.-]+)(?:\[CALL_ID\]\w*)?(?:\[ARGS\]|(?=\{))"
    return _name_and_json(rf"{call}(.*?)(?=\[TOOL_CALLS\]|</s>|\Z)", text, tools)


def _gemma(text: str, _: Sequence[Tool]) -> Iterator[tuple[str, Any]]:
    for block in _blocks(text, r"<\|tool_call>call:", r"<tool_call\|>"):
        start = block.index("{")
        # Almost JSON: keys are bare, and a token stands for the quotes.
        parts = block[start:].split('<|"|>')
        parts[::2] = (re.sub(r'([{,])\s*([^\s{}\[\],:"]+)\s*:', r'\1"\2":', p) for p in parts[::2])
        parts[1::2] = (json.dumps(part, ensure_ascii=False) for part in parts[1::2])
        yield block[:start].strip(), "".join(parts)


def _python(text: str, _: Sequence[Tool]) -> Iterator[tuple[str, Any]]:
    """Calls in Python's syntax: a list of them, or one a line. Nothing is executed."""
    code = re.sub(r"\A(<[^>]*>)?\s*", "", text)
    code = re.split(r"<\||<end_of_turn>|</function_calls>", code, maxsplit=1)[0]
    for line in ast.parse(code).body:
        value = getattr(line, "value", None)
        for call in value.elts if isinstance(value, ast.List) else [value]:
            if not isinstance(call, ast.Call) or call.args:
                raise ValueError("not a call with named arguments")
            values = (ast.literal_eval(_JsonWords().visit(each.value)) for each in call.keywords)
            keys = (each.arg for each in call.keywords)
            yield ast.unparse(call.func), dict(zip(keys, values, strict=True))


class _JsonWords(ast.NodeTransformer):
    """Reads `true`, `false` and `null` in Python code as JSON does."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(json.loads(node.id))


def _tagged(
    call: str, argument: str, text: str, tools: Sequence[Tool]
) -> Iterator[tuple[str, Any]]:
    """Calls with a tag for each argument, whose type only the tool's schema tells."""
    schemas = {each["function"]["name"]: each["function"].get("parameters", {}) for each in tools}
    for name, body in re.findall(f"(?s){call}", text):
        properties = schemas.get(name, {}).get("properties") or {}
        arguments = {}
        for found in re.finditer(f"(?s){argument}", body):
            key, is_text = found["key"].strip(), found.groupdict().get("is_text")
            stated = {"true": {"type": "string"}, "false": {"type": "any"}}.get(is_text or "")
            arguments[key] = _typed(found["value"], stated or properties.get(key))
        yield name, arguments


def _typed(written: str, schema: Any) -> Any:
    """An argument's text as the JSON value that it spells, unless its schema asks for text."""
    types = _types_in(schema) or {"string"}
    try:
        # Templates write earlier calls with Python's words, and models follow them.
        value = json.loads(_PYTHON_WORDS.get(written.strip(), written))
    except ValueError:
        return written
    fits = types & _SCHEMA_TYPES.get(type(value), set())
    return value if fits or "string" not in types else written


def _types_in(schema: Any) -> set[str]:
    """The types that a JSON Schema allows, as far as it names them."""
    if not isinstance(schema, Mapping):
        return set()
    stated = schema.get("type", "object" if "$ref" in schema else [])
    types = {stated} if isinstance(stated, str) else set(stated)
    for value in schema.get("enum") or ():
        types |= _SCHEMA_TYPES.get(type(value), {"string"})
    parts = (part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key) or ())
    return types.union(*map(_types_in, parts))


_QWEN_XML = partial(
    _tagged,
    r"<function=([^<>\s]+)>(.*?)(?:</function>|\Z)",
    r"<parameter=(?P<key>[^<>]+)>\n?(?P<value>.*?)\n?(?:</parameter>|(?=<parameter=)|\Z)",
)
_DSML = partial(
    _tagged,
    r'<｜DSML｜ ?invoke name="([^"]+)">(.*?)(?:</｜DSML｜ ?invoke>|\Z)',
    r'<｜DSML｜ ?parameter name="(?P<key>[^"]+)" string="(?P<is_text>true|false)">(?P<value>.*?)'
    r"(?:</｜DSML｜ ?parameter>|\Z)",
)
_DEEPSEEK_START, _DEEPSEEK_END = "<｜tool▁calls▁begin｜>", r"(?:<｜tool▁call▁end｜>|\Z)"
_HARMONY_HEADER = r"(?:<\|start\|>assistant)?(?:<\|channel\|>\w+)? ?to=functions\."

# A template has the first format that reads the call which it writes, so the loosest come last.
FORMATS = (
    CallFormat("hermes", "<tool_call>", _json_in_tags, r'<tool_call>\s*\{\s*"name"'),
    CallFormat("seed_oss", "<seed:tool_call>", _QWEN_XML),
    CallFormat("qwen3_xml", r"(<tool_call>\s*)?<function=", _QWEN_XML),
    CallFormat(
        "glm47",
        "<tool_call>",
        partial(
            _tagged,
            r"<tool_call>\s*([\w.-]+)\s*+(?=<|\Z)(.*?)(?:</tool_call>|\Z)",
            r"<arg_key>(?P<key>[^<]*)</arg_key>\s*<arg_value>(?P<value>.*?)(?:</arg_value>|\Z)",
        ),
    ),
    CallFormat(
        "minimax_m2",
        "<minimax:tool_call>",
        partial(
            _tagged,
            r"""<invoke name=["']?([^"'<>]+)["']?>(.*?)(?:</invoke>|\Z)""",
            r"""<parameter name=["']?(?P<key>[^"'<>]+)["']?>(?P<value>.*?)(?:</parameter>|\Z)""",
        ),
    ),
    CallFormat("deepseek_v32", "<｜DSML｜function_calls>", _DSML),
    CallFormat("deepseek_v4", "<｜DSML｜tool_calls>", _DSML),
    CallFormat("deepseek_v41", "<｜DSML｜ calls>", _DSML),
    CallFormat(
        "deepseek_v3",
        _DEEPSEEK_START,
        partial(
            _name_and_json, rf"<｜tool▁sep｜>([\w.-]+)\n```json\n(.*?)(?:\n```)?{_DEEPSEEK_END}"
        ),
    ),
    CallFormat(
        "deepseek_v31",
        _DEEPSEEK_START,
        partial(
            _name_and_json, rf"<｜tool▁call▁begin｜>([\w.-]+)<｜tool▁sep｜>(.*?){_DEEPSEEK_END}"
        ),
    ),
    CallFormat(
        "kimi_k2",
        r"<\|tool_calls_section_begin\|>",
        partial(
            _name_and_json,
            r"<\|tool_call_begin\|>\s*(?:functions\.)?([\w.-]+)(?::\d+)?\s*"
            r"<\|tool_call_argument_begin\|>(.*?)(?:<\|tool_call_end\|>|\Z)",
        ),
        call_id="functions.{name}:{number}",
    ),
    CallFormat(
        "openai",
        _HARMONY_HEADER,
        partial(
            _name_and_json,
            r"to=functions\.([\w.-]+).{0,80}?<\|message\|>(.*?)(?:<\|(?:call|end)\|>|\Z)",
        ),
    ),
    CallFormat("gemma4", r"<\|tool_call>", _gemma),
    CallFormat("mistral", r"\[TOOL_CALLS\]", _mistral, r"\[AVAILABLE_TOOLS\]"),
    CallFormat("granite", r"<\|tool_call\|>", _json_list, r"<\|tool_call\|>"),
    CallFormat("olmo3", "<function_calls>", _python),
    CallFormat("lfm2", r"<\|tool_call_start\|>", _python, r"<\|tool_list_start\|>"),
    CallFormat("pythonic", r"(?m)(<\|python_start\|>|^)\[(?=\s*\w+\()", _python),
    CallFormat("llama3_json", r"(\[\s*)?\{", _json_objects),
)
