"""Tools, calls and JSON as text for people. theme/assets/transcripts/readable.js does the same."""

import json
import re
from collections.abc import Sequence

from evalsite.grading.conversation import conversation_text
from runners import Message, Tool, ToolCall
from runners.conversation import arguments_of

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{},:]|[^\s"\[\]{},:]+')
_HAS_OBJECT = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_LONGEST_LINE = 50
_DEEPEST_INDENT = 20


def readable_json(text: str) -> str | None:
    """A JSON object, or a list of them, laid out for reading. None for any other text."""
    try:
        return _laid_out(text) if _HAS_OBJECT.match(text) and json.loads(text) else None
    except (ValueError, RecursionError):
        return None


def readable_arguments(call: ToolCall) -> str | None:
    """A call's arguments, laid out for reading. None if they are not a valid JSON object."""
    return None if arguments_of(call) is None else _laid_out(call["arguments"]) or "{}"


def tool_names(tools: Sequence[Tool]) -> list[str]:
    return [str(tool.get("function", tool).get("name", "")) for tool in tools]


def tools_text(tools: Sequence[Tool]) -> str:
    """Each tool's name and description, and then the rest of its definition as JSON."""

    def text(tool: Tool) -> str:
        rest = dict(tool.get("function", tool))
        heading = ": ".join(str(v) for key in ("name", "description") if (v := rest.pop(key, "")))
        return f"{heading}\n{_laid_out(json.dumps(rest))}" if rest else heading

    return "\n\n".join(map(text, tools))


def prompt_text(messages: Sequence[Message], tools: Sequence[Tool]) -> str:
    """A conversation as one text, followed by the tools that it offers."""
    return conversation_text(messages) + (f"\n\n[tools]\n{tools_text(tools)}" if tools else "")


def _laid_out(valid: str) -> str:
    """JSON with each short object or list on one line, and with its Unicode escapes decoded.

    It is not parsed and written again, which would change numbers and drop repeated keys.
    """
    levels = [[""]]  # the items so far of each object or list that is open
    for token in _TOKEN.findall(valid):
        if token in ("{", "["):
            levels.append([""])
        elif token == ",":
            levels[-1].append("")
        elif token in ("}", "]"):
            items, margin = levels.pop(), "\n" + "  " * min(len(levels) - 1, _DEEPEST_INDENT)
            if len(inside := ", ".join(items)) > _LONGEST_LINE:
                inside = ",".join(f"{margin}  {item}" for item in items) + margin
            levels[-1][-1] += ("{" if token == "}" else "[") + inside + token
        elif token[0] == '"':
            levels[-1][-1] += json.dumps(json.loads(token), ensure_ascii=False)
        else:
            levels[-1][-1] += ": " if token == ":" else token
    return levels[0][0].encode(errors="backslashreplace").decode()  # a lone surrogate stays escaped
