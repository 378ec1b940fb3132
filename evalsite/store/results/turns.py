"""The turns of an answer, to and from the column `answer.turns`.

A message is stored as {role: text}, and a reply as {"reply": its hash}. An answer that is just one
reply has no list: the column `answer.reply` names it.
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar, cast

from evalsite.store.results.records import StoredReply
from evalsite.store.schema.tables import AnswerRow
from runners.conversation import Message, Role

# A `Turn` whose reply has been stored.
StoredTurn = Message | StoredReply
ReplyT = TypeVar("ReplyT")
# SQL for the hashes of the replies in the answers that meet the condition {0}.
REPLIES_OF_ANSWERS = """
    SELECT reply FROM answer WHERE {0} AND reply IS NOT NULL UNION
    SELECT json_extract(turn.value, '$.reply') FROM answer, json_each(answer.turns) AS turn
    WHERE {0} AND json_extract(turn.value, '$.reply') IS NOT NULL
"""


def encode_turns(turns: Sequence[StoredTurn]) -> list[dict[str, str]]:
    """An answer's turns in stored form. The answer's hash covers that, so it must not change."""
    return [
        {"reply": turn.hash} if isinstance(turn, StoredReply) else {turn["role"]: turn["content"]}
        for turn in turns
    ]


def decode_turns(answer: AnswerRow, replies: Mapping[str, ReplyT]) -> list[Message | ReplyT]:
    """The turns of a row of `answer`, with each reply looked up by its hash in `replies`."""
    return [
        replies[value] if key == "reply" else Message(role=cast(Role, key), content=value)
        for turn in _encoded(answer)
        for key, value in turn.items()
    ]


def reply_hashes(answer: AnswerRow) -> list[str]:
    """The hashes of the replies in a row of `answer`, in order."""
    return [turn["reply"] for turn in _encoded(answer) if "reply" in turn]


def _encoded(answer: AnswerRow) -> list[dict[str, str]]:
    return answer.turns or ([{"reply": answer.reply}] if answer.reply else [])
