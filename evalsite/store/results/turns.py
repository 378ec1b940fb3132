"""The turns of an answer, to and from the column `answer.turns`.

A message is stored as {role: text} beside any further keys that it has, and a reply as {"reply":
its hash}. An answer that is just one reply has no list: the column `answer.reply` names it. An
imported answer starts with {"tools": definitions} if its log says that tools were offered.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast, get_args

from evalsite.store.results.records import StoredReply
from evalsite.store.schema.tables import AnswerRow
from runners.conversation import Message, Role, Tool

# A `Turn` whose reply has been stored.
StoredTurn = Message | StoredReply
ReplyT = TypeVar("ReplyT")
_ROLES = get_args(Role)
# SQL for the hashes of the replies in the answers that meet the condition {0}.
REPLIES_OF_ANSWERS = """
    SELECT reply FROM answer WHERE {0} AND reply IS NOT NULL UNION
    SELECT json_extract(turn.value, '$.reply') FROM answer, json_each(answer.turns) AS turn
    WHERE {0} AND json_extract(turn.value, '$.reply') IS NOT NULL
"""


def encode_turns(turns: Sequence[StoredTurn], tools: Sequence[Tool]) -> list[dict[str, Any]]:
    """An answer's turns in stored form. The answer's hash covers that, so it must not change."""
    encoded = [
        {"reply": turn.hash} if isinstance(turn, StoredReply) else _encoded_message(turn)
        for turn in turns
    ]
    return [{"tools": list(tools)}, *encoded] if tools else encoded


def imported_tools(answer: AnswerRow) -> list[Tool]:
    """The tools that an imported answer's model was offered. Others' are with the question."""
    return cast(list[Tool], answer.turns[0].get("tools", [])) if answer.turns else []


def decode_turns(answer: AnswerRow, replies: Mapping[str, ReplyT]) -> list[Message | ReplyT]:
    """The turns of a row of `answer`, with each reply looked up by its hash in `replies`."""
    return [
        replies[turn["reply"]] if "reply" in turn else _decoded_message(turn)
        for turn in _encoded(answer)
    ]


def messages_in(answer: AnswerRow) -> list[Message]:
    """The turns of a row of `answer` that are not the model's replies."""
    return [_decoded_message(turn) for turn in _encoded(answer) if "reply" not in turn]


def reply_hashes(answer: AnswerRow) -> list[str]:
    """The hashes of the replies in a row of `answer`, in order."""
    return [turn["reply"] for turn in _encoded(answer) if "reply" in turn]


def _encoded_message(message: Message) -> dict[str, Any]:
    further = {key: value for key, value in message.items() if key not in ("role", "content")}
    return {message["role"]: message["content"], **further}


def _decoded_message(turn: Mapping[str, Any]) -> Message:
    role = next(key for key in turn if key in _ROLES)
    further = {key: value for key, value in turn.items() if key != role}
    return cast(Message, {"role": role, "content": turn[role], **further})


def _encoded(answer: AnswerRow) -> list[dict[str, Any]]:
    if answer.turns and "tools" in answer.turns[0]:
        return answer.turns[1:]
    return answer.turns or ([{"reply": answer.reply}] if answer.reply else [])
