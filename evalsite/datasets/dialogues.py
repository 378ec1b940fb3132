"""Reading what a row sends to the model: its question or dialogue, system prompt and tools.

They are kept in `Question.details` under "system", "messages" and "tools", each only if the row
has it. "messages" has no leading system message, and `Question.text` is its last user turn.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evalsite.core.question import Question
from evalsite.datasets.cells import BadRow, as_text, quoted, required_text, text_of
from evalsite.datasets.json_cells import is_blank, json_value
from evalsite.tabular.row import Cells
from runners import Message
from runners.conversation import arguments_of, made_up_call_id, user_message
from runners.openai_form import check_tool_results, from_openai, read_tools

_BESIDE_QUESTION = frozenset(("passage", "system", "messages", "tools"))
_ROLE_KEYS = ("role", "from")
_CONTENT_KEYS = ("content", "value", "parts", "text")
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "function": "tool"}
_OBJECTS = re.compile(r"[\[\s]*+\{.*[}\]]", re.DOTALL)
_ROLE = re.compile(
    r"""(?i)["'](?:role|from)["']\s*:\s*["'](?:user|human|system|developer|assistant|gpt)["']"""
)
_CONTENT = re.compile(rf"""["'](?:{"|".join(_CONTENT_KEYS)})["']\s*:""")
_EXAMPLE = 'Write a list such as [{"role": "user", "content": "Hi"}].'


class RowPrompt(NamedTuple):
    """What a row asks: the last user turn, and the details that go with it."""

    text: str
    details: dict[str, Any]
    reply: Message | None = None  # the assistant's turn that ended the dialogue, which is not sent


def read_prompt(cells: Cells) -> RowPrompt:
    """Read a row's `question`, `passage`, `messages`, `system` and `tools`."""
    details: dict[str, Any] = {}
    question = cells.get("question")
    if isinstance(question, str) and "{" not in question and _BESIDE_QUESTION.isdisjoint(cells):
        return RowPrompt(required_text(cells, "question"), details)  # the usual row, made quick
    system = text_of(cells, "system")
    dialogue, reply = _dialogue(cells)
    if dialogue:
        own = []
        while dialogue[0]["role"] == "system":
            own.append(dialogue.pop(0)["content"])
        system = "\n\n".join(dict.fromkeys(filter(None, [system, *own])))
        cells = {**cells, "question": dialogue[last_user_turn(dialogue)]["content"]}
    text = required_text(cells, "question")
    if passage := text_of(cells, "passage"):
        text = f"{passage}\n\n{text}"
    if system:
        details["system"] = system
    if len(dialogue) > 1:
        details["messages"] = _with_last_user_turn(dialogue, text)
    if tools := tools_in(cells):
        details["tools"] = tools
    return RowPrompt(text, details, reply)


def as_answer(reply: Message, *, are_calls: bool) -> str:
    """The cell `answer` that a dialogue's final reply stands for: its text, or its tool calls."""
    calls = reply.get("tool_calls", [])
    if not are_calls:
        return reply["content"]
    listed = [{"name": call["name"], "arguments": arguments_of(call)} for call in calls]
    if any(call["arguments"] is None for call in listed):
        raise BadRow("the last message's call has arguments that are no JSON object. Correct it.")
    return json.dumps(listed, ensure_ascii=False)


def dialogue_of(question: Question, last_turn: str) -> list[Message]:
    """A question's dialogue, without its system prompt, with `last_turn` as the last user turn."""
    dialogue = question.details.get("messages")
    return _with_last_user_turn(dialogue, last_turn) if dialogue else [user_message(last_turn)]


def last_user_turn(dialogue: Sequence[Message]) -> int:
    return max(index for index, message in enumerate(dialogue) if message["role"] == "user")


def _with_last_user_turn(dialogue: Sequence[Message], text: str) -> list[Message]:
    last = last_user_turn(dialogue)
    return [*dialogue[:last], user_message(text), *dialogue[last + 1 :]]


def _dialogue(cells: Cells) -> tuple[list[Message], Message | None]:
    """The messages to send, none for a plain question, and the reply that ended them, if any."""
    question, written = cells.get("question"), cells.get("messages")
    if _is_chat(question):
        dialogue, asked = _messages(question, "question"), ""
    elif is_blank(written) or written in ([], "[]"):
        return [], None
    else:
        dialogue, asked = _messages(written, "messages"), as_text(question, "question")
    turns = [message["content"] for message in dialogue if message["role"] == "user"]
    if asked and not (turns and turns[-1].strip() == asked):
        if dialogue[-1]["role"] != "user":
            dialogue.append(user_message(asked))
        elif asked not in turns[-1]:
            raise BadRow(
                f"`messages` ends with a user turn, and the question {quoted(asked)} is another. "
                "Leave the question blank, or end `messages` with the turn before it."
            )
    elif not turns:
        raise BadRow("the dialogue has no user message. Add one, or fill in the question.")
    reply = dialogue.pop() if dialogue[-1]["role"] == "assistant" else None
    if dialogue[-1]["role"] not in ("user", "tool"):
        raise BadRow(
            "the dialogue leaves the model nothing to reply to. End it with a user message or a "
            "tool's result."
        )
    _match_results_to_calls(dialogue)
    return dialogue, reply


def _is_chat(cell: Any) -> bool:
    if cell is None or (isinstance(cell, str) and "{" not in cell):
        return False
    written = cell.strip() if isinstance(cell, str) else repr(cell)
    return bool(_OBJECTS.fullmatch(written) and _ROLE.search(written) and _CONTENT.search(written))


def _messages(cell: Any, column: str) -> list[Message]:
    written = _found_in(json_value(cell, column))
    if not written:
        raise BadRow(f"`{column}` holds chat messages in a form that cannot be read. {_EXAMPLE}")
    messages = []
    for number, message in enumerate(written, 1):
        role = str(_first(message, _ROLE_KEYS)).strip().lower()
        role, content = _ROLES.get(role, role), _first(message, _CONTENT_KEYS)
        is_data = role == "tool" and not isinstance(content, str | None) and not _is_parts(content)
        if is_data or isinstance(content, int | float):
            content = json.dumps(content, ensure_ascii=False)
        elif isinstance(content, dict):
            content = [content]
        try:
            messages.append(from_openai(message | {"role": role, "content": content}))
        except ValueError as error:
            raise BadRow(f"message {number} in `{column}`: {error}. Correct it.") from None
    return messages


def _is_parts(content: Any) -> bool:
    parts = content if isinstance(content, list) and content else [None]
    return all(isinstance(part, dict) and part.get("type") == "text" for part in parts)


def _found_in(value: Any) -> list[dict[str, Any]]:
    """The chat messages in a value, also within {"messages": [...]} or a nested list."""
    if isinstance(value, dict) and _first(value, _ROLE_KEYS):
        return [value]
    items = list(value.values()) if isinstance(value, dict) else value
    inner = [_found_in(item) for item in items] if isinstance(items, list) else []
    return [message for messages in inner for message in messages] if all(inner) else []


def _first(message: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((message[key] for key in keys if message.get(key) is not None), None)


def _match_results_to_calls(dialogue: Sequence[Message]) -> None:
    """Fill in missing ids of tool calls and results, and check that each call has its result."""
    waiting: list[str] = []
    count = 0
    for number, message in enumerate(dialogue, 1):
        if message["role"] == "tool":
            id = message["tool_call_id"] = message["tool_call_id"] or next(iter(waiting), "")
            waiting = [each for each in waiting if each != id]
        for call in message.get("tool_calls", ()):
            count += 1
            call["id"] = call["id"] or made_up_call_id(count)
            waiting.append(call["id"])
            if not call["name"]:
                raise BadRow(f"message {number} has a faulty tool call. Give it a name.")
    try:
        check_tool_results(dialogue)
    except ValueError as error:
        raise BadRow(f"{error}.") from None


def tools_in(cells: Cells) -> list[dict[str, Any]]:
    """The tools that a row offers, in OpenAI's form."""
    if is_blank(cell := cells.get("tools")):
        return []
    value = json_value(cell, "tools")
    listed = value.get("tools", [value]) if isinstance(value, dict) else value
    if isinstance(listed, list):  # to suit Parquet, datasets often keep each tool as JSON text
        listed = [json_value(t, "tools") if str(t).startswith("{") else t for t in listed]
    try:
        return read_tools(_without_padding(listed))
    except ValueError as error:
        raise BadRow(f"in `tools`, {error}. Correct it.") from None


def _without_padding(value: Any) -> Any:
    """A definition without the nulls that Arrow adds for keys that only other rows have."""
    if isinstance(value, list):
        return list(map(_without_padding, value))
    if not isinstance(value, dict):
        return value
    # In these keywords of JSON Schema, null is a value.
    kept = (key for key in value if value[key] is not None or key in ("default", "const"))
    return {key: _without_padding(value[key]) for key in kept}
