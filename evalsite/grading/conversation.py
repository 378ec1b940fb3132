"""Conversations and tool calls as plain text, for a judge or a person to read."""

from collections.abc import Sequence

from runners import Message, ToolCall


def conversation_text(messages: Sequence[Message]) -> str:
    """A conversation with each message under its role. A lone user message is just its text."""
    if len(messages) == 1 and messages[0]["role"] == "user":
        return messages[0]["content"]
    return "\n\n".join(
        f"[{message['role']}]\n{reply_text(message['content'], message.get('tool_calls', ()))}"
        for message in messages
    )


def reply_text(text: str, calls: Sequence[ToolCall]) -> str:
    """A reply's text, followed by a line for each tool that it calls."""
    lines = [f"[tool call] {call_text(call)}" for call in calls]
    return "\n".join(filter(None, [text, *lines]))


def call_text(call: ToolCall) -> str:
    """A tool call as `name(arguments)`, with the arguments as the model wrote them."""
    return f"{call['name']}({call['arguments']})"
