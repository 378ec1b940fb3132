"""Reads what an API's error says about tools, or about the earlier turns of a conversation."""

import re
from enum import Enum
from typing import TypeVar

T = TypeVar("T")


class Repair(Enum):
    """A change to earlier turns that some servers demand. Presets name them under `repairs`."""

    REASONING_CONTENT = "reasoning_content"  # a blank one in each assistant's turn that has none
    THOUGHT_SIGNATURE = "thought_signature"  # Google's placeholder on calls that have none
    SHORT_IDS = "short_ids"
    NO_EMPTY_TURNS = "no_empty_turns"
    NO_REASONING = "no_reasoning"  # the server takes none of its reasoning back
    RESTART_THINKING = "restart_thinking"  # what precedes this conversation's thinking has changed


_UNKNOWN = r"(unsupported|unknown|unrecognized|extra inputs|not (permitted|allowed|supported))"
_REPAIRS = {
    Repair.RESTART_THINKING: r"invalid \W?(signature|data)\W? in \W?(redacted_)?thinking"
    r"|thinking\W? blocks .{0,60}cannot be modified|cannot be \W?thinking\b"
    r"|corrupted thought.signature|thought.signature is (not valid|invalid)",
    Repair.THOUGHT_SIGNATURE: r"missing a \W?thought_signature",
    Repair.REASONING_CONTENT: r"missing \W?reasoning_content"
    r"|reasoning_content\W? (is missing|.{0,30}must be passed back)",
    Repair.NO_REASONING: rf"^(?=.*{_UNKNOWN})"
    r".*(messages\W.{0,80}\breasoning\b|reasoning_(content|details)|extra_content)",
    Repair.SHORT_IDS: r"must be a-z, A-Z, 0-9, with a length of 9"
    r"|alphanumeric strings with length 9|\.id\W+string too long"
    r"|duplicate value for \W?tool_call_id",
    Repair.NO_EMPTY_TURNS: r"role \W?assistant\W? must not be empty"
    r"|assistant message must have either content or tool_calls"
    r"|contents\.parts must not be empty",
}

_TOOLS = r"(tools?( use| call(ing|s))?|function[ _]call(ing|s)?)"
_NO_TOOLS = {
    "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser.": (
        r"enable-auto-tool-choice|tool-call-parser"
    ),
    "Start llama-server with --jinja.": r"requires --jinja",
    "It takes tools in this API only with `reasoning = false`.": (
        r"tools with reasoning_effort are not supported"
    ),
    "Check which of its hosts take tools, and name one in `body.provider.only`.": (
        r"no endpoints found that support tool use"
    ),
    "Change or remove `tool_choice` or `parallel_tool_calls` in the model's `body`.": (
        r"tool_choice|parallel_tool_calls"
    ),
    "Serve a model and chat template that take tools, or leave this benchmark out for it.": (
        rf"(not|n't) support\w* (the )?\W?{_TOOLS}\b"
        rf"|\b{_TOOLS}\W? (is |are )?(currently )?(not (supported|enabled)|unsupported)"
        rf"|{_UNKNOWN} (param\w*|field|request arguments? supplied)\W+tools\b"
        r"|\btools\W+(msg\W+)?extra inputs|不支持.{0,4}(工具|函数)调用"
    ),
}

_ONE_DEFINITION = re.compile(
    r"(?i)\b(tools|functions)(\[|\.|\W, ?)\d|invalid schema for function|function_declarations"
    r"|input_schema|json schema conversion failed|invalid \W?tools\W"
)
_MALFORMED_CALL = re.compile(
    r"(?i)error parsing tool call|code=tool_use_failed|failed to parse tool call arguments"
)
_RAW_CALL = re.compile(r"(?s)raw='(.*)', err=")
_MENTION = re.compile(r"(?i)\btool|\bfunction")


def repair_for(error: str) -> Repair | None:
    """The repair of earlier turns that an error's text asks for, if any."""
    return _first_matching(_REPAIRS, error)


def remedy_for_no_tools(error: str) -> str | None:
    """What to tell the user, if an error's text refuses tools as such."""
    return _first_matching(_NO_TOOLS, error)


def blames_one_definition(error: str) -> bool:
    return bool(_ONE_DEFINITION.search(error))


def mentions_tools(error: str) -> bool:
    return bool(_MENTION.search(error))


def malformed_call_in(labels: str, message: str, generation: object) -> str | None:
    """What the model wrote, as far as is known, if the server could not parse its tool call.

    Groq gives that as `generation`, and Ollama within the error's `message`.
    """
    if not _MALFORMED_CALL.search(f"{labels} {message}"):
        return None
    if isinstance(generation, str):
        return generation
    return found[1] if (found := _RAW_CALL.search(message)) else ""


def _first_matching(patterns: dict[T, str], text: str) -> T | None:
    return next((key for key, each in patterns.items() if re.search(each, text, re.I)), None)
