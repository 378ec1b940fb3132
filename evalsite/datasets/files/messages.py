"""Cells that hold chat messages, such as [{"role": "user", "content": "..."}], in place of text."""

import re
from typing import Any

from evalsite.datasets.files.cells import BadRow, parsed_cell

_ROLE_KEYS = ("role", "from")
_CONTENT_KEYS = ("content", "value", "parts", "text")
_USERS = ("user", "human")
_OBJECTS = re.compile(r"[\[\s]*+\{.*[}\]]", re.DOTALL)
_ROLE = re.compile(
    r"""(?i)["'](?:role|from)["']\s*:\s*["'](?:user|human|system|developer|assistant|gpt)["']"""
)
_CONTENT = re.compile(rf"""["'](?:{"|".join(_CONTENT_KEYS)})["']\s*:""")
_ONE_TEXT = "Write the question as plain text. A system message goes in the entry's `system`."


def without_envelope(cell: Any) -> Any:
    """The text of a cell's one user message. A cell that holds no messages comes back as it is."""
    written = cell.strip() if isinstance(cell, str) else repr(cell)
    if not (_OBJECTS.fullmatch(written) and _ROLE.search(written) and _CONTENT.search(written)):
        return cell
    messages = _messages(parsed_cell(written) if isinstance(cell, str) else cell)
    if not messages:
        raise BadRow(f"the question holds chat messages in a form that cannot be read. {_ONE_TEXT}")
    roles = [str(_first(message, _ROLE_KEYS)).lower()[:20] for message in messages]
    if len(roles) > 1 or roles[0] not in _USERS:
        raise BadRow(
            f"the question is a list of chat messages ({', '.join(roles[:6])}), but only one user "
            f"message can be asked. {_ONE_TEXT}"
        )
    content = _first(messages[0], _CONTENT_KEYS)
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise BadRow(f"the question's message holds more than text, such as an image. {_ONE_TEXT}")
    return "\n".join(map(str, texts))


def _messages(value: Any) -> list[dict[str, Any]]:
    """Also those inside {"messages": [...]} or a second list. Empty for anything else."""
    if isinstance(value, dict) and _first(value, _ROLE_KEYS):
        return [value]
    items = list(value.values()) if isinstance(value, dict) else value
    inner = [_messages(item) for item in items] if isinstance(items, list) else []
    return [message for messages in inner for message in messages] if all(inner) else []


def _first(message: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((message[key] for key in keys if key in message), None)
