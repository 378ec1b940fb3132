"""Finds out what a chat template does with tools, and prepares conversations to suit it.

A fine-tuned model may have any template, so this goes by the prompts that the template writes for
some made-up conversations, and not by the model's architecture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runners.conversation import (
    Message,
    Tool,
    arguments_of,
    is_call_or_result,
    made_up_call_id,
    user_message,
)
from runners.errors import Unsupported
from runners.local.tools.formats import FORMATS, CallFormat
from runners.openai_form import to_openai, tool_call

# The key of `provider_data` for a reply's reasoning, which templates repeat while calls go on.
REASONING = "reasoning"

# Nine letters, to serve as an id too: Kimi's templates write a call's id in place of its name.
_NAME, _KEY = "probetool", "probekey"
_PURPOSE, _QUESTION, _RESULT = "Probe purpose", "Probe question", "Probe result"
_SET_TEMPLATE = "Set `chat_template` to a Jinja file that does, if the model is trained for tools"

PROBE_TOOLS: list[Tool] = [
    {
        "type": "function",
        "function": {
            "name": _NAME,
            "description": _PURPOSE,
            "parameters": {
                "type": "object",
                "properties": {_KEY: {"type": "integer", "description": "A number"}},
                "required": [_KEY],
            },
        },
    }
]


def _probe(*ids: str) -> list[dict[str, Any]]:
    """A question, one call for each id, and their results."""
    calls = [tool_call(id, _NAME, {_KEY: 1}) for id in ids]
    turns: list[Message] = [{"role": "assistant", "content": "", "tool_calls": calls}]
    turns += [{"role": "tool", "content": _RESULT, "tool_call_id": id} for id in ids]
    return list(map(to_openai, [user_message(_QUESTION), *(turns if ids else ())]))


PROBES = (_probe(), _probe(_NAME), _probe(_NAME, "probetwo2"))


@dataclass(frozen=True)
class ToolSupport:
    """What a chat template can do with tools.

    Attributes:
        shows_tools: Whether it writes the offered tools into the prompt.
        shows_calls: Whether it writes earlier calls and their results.
        shows_parallel_calls: Whether it writes several calls of one turn.
        format: The format of its calls, or None if that is unknown.
    """

    shows_tools: bool = True
    shows_calls: bool = True
    shows_parallel_calls: bool = True
    format: CallFormat | None = None

    @classmethod
    def shown_by(cls, asking: str, one_call: str, two_calls: str) -> "ToolSupport":
        """Judge a template by its prompts for `PROBES` with `PROBE_TOOLS`, "" where it fails."""
        call, result, _ = one_call.rpartition(_QUESTION)[2].partition(_RESULT)
        found = next((each for each in FORMATS if _reads_probe(each, call)), None)
        writes_calls = call.count(_KEY) > asking.rpartition(_QUESTION)[2].count(_KEY)
        if not writes_calls:
            found = next((each for each in FORMATS if each.is_asked_for_in(asking)), None)
        return cls(
            shows_tools=_PURPOSE in asking,
            shows_calls=bool(result) and writes_calls,
            shows_parallel_calls=two_calls.count(_KEY) > one_call.count(_KEY),
            format=found,
        )

    def check(self, tools: Sequence[Tool], messages: Sequence[Message]) -> None:
        """Raise `Unsupported` if the model would not see the tools, or the earlier calls."""
        if tools and not self.shows_tools:
            raise Unsupported(f"its chat template does not show it tools. {_SET_TEMPLATE}")
        if not self.shows_calls and any(map(is_call_or_result, messages)):
            raise Unsupported(
                f"its chat template does not show it earlier calls and results. {_SET_TEMPLATE}"
            )

    def conversation(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        """Messages in OpenAI's form, with their calls in a shape that the template takes."""
        id_form = self.format and self.format.call_id
        written: list[dict[str, Any]] = []
        ids: dict[str, str] = {}
        count = 0
        for message in messages if self.shows_parallel_calls else _one_call_a_turn(messages):
            message, calls = message.copy(), []
            for call in message.get("tool_calls", ()):
                own_id = id_form and id_form.format(name=call["name"], number=count)
                ids[call["id"]] = own_id or made_up_call_id(count)
                count += 1
                # Templates iterate over the arguments, so invalid ones are shown as none.
                calls.append(tool_call(ids[call["id"]], call["name"], arguments_of(call) or {}))
            if calls:
                message["tool_calls"] = calls
            if "tool_call_id" in message:
                message["tool_call_id"] = ids.get(message["tool_call_id"], message["tool_call_id"])
            written.append(to_openai(message) | {"content": message["content"]})
            if reasoning := message.get("provider_data", {}).get(REASONING):
                written[-1] |= {"reasoning": reasoning, "reasoning_content": reasoning}
        return written


def for_template(tools: Sequence[Tool]) -> list[Tool]:
    """Tools with exactly the fields that templates expect, so both engines write one prompt."""
    functions = (tool["function"] for tool in tools)
    return [
        {
            "type": "function",
            "function": {
                "name": each["name"],
                "description": each.get("description") or "",
                "parameters": each.get("parameters") or {"type": "object", "properties": {}},
            },
        }
        for each in functions
    ]


def check_shown(tools: Sequence[Tool], prompt: str) -> None:
    """Raise `Unsupported` if a prompt lacks a tool, as some templates' do after a system prompt."""
    if not all(tool["function"]["name"] in prompt for tool in tools):
        raise Unsupported(
            f"its chat template does not show it this question's tools. {_SET_TEMPLATE}"
        )


def _reads_probe(format: CallFormat, text: str) -> bool:
    calls = format.read(text, PROBE_TOOLS)[1]
    return any(call["name"] == _NAME and _KEY in (arguments_of(call) or ()) for call in calls)


def _one_call_a_turn(messages: Sequence[Message]) -> list[Message]:
    """Move each further call of a turn into a turn of its own, just before its result."""
    moved: dict[str, Message] = {}
    turns: list[Message] = []
    for message in messages:
        if len(calls := message.get("tool_calls", [])) > 1:
            for call in calls[1:]:
                moved[call["id"]] = {"role": "assistant", "content": "", "tool_calls": [call]}
            message = message.copy()
            message["tool_calls"] = calls[:1]
        elif turn := moved.pop(message.get("tool_call_id", ""), None):
            turns.append(turn)
        turns.append(message)
    return turns
