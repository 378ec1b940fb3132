"""Fits a conversation's earlier turns to what a server demands of them, and learns its demands."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from runners.conversation import (
    Message,
    Reply,
    Request,
    ToolCall,
    arguments_of,
    is_call_or_result,
    made_up_call_id,
)
from runners.http.tool_errors import Repair
from runners.openai_form import tool_call

# In a reply's `provider_data`: the model wrote it without seeing its earlier thinking.
_RESTARTED = "restarted"
_FOR_TOOLS = {Repair.REASONING_CONTENT, Repair.THOUGHT_SIGNATURE}
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")

log = logging.getLogger(__name__)


class HistoryRepairs:
    """The repairs that one server needs in earlier turns: its preset's, and those it asked for."""

    def __init__(self, model: str, known: Sequence[str]) -> None:
        self._model = model
        self._known = frozenset(map(Repair, known))
        self._learned: frozenset[Repair] = frozenset()
        self._has_warned = False

    def needed_by(self, request: Request) -> frozenset[Repair]:
        return self._known | self._learned if request.uses_tools else self._learned - _FOR_TOOLS

    def learn(self, repair: Repair) -> None:
        """Note that a server has refused a request for want of `repair`."""
        if repair is not Repair.RESTART_THINKING:  # which suits one conversation only
            self._learned |= {repair}
        if repair in (Repair.RESTART_THINKING, Repair.NO_REASONING) and not self._has_warned:
            self._has_warned = True
            log.warning("%s refuses its earlier thinking, so it goes on without it.", self._model)


def repaired(request: Request, repairs: frozenset[Repair]) -> Request:
    """A request whose turns have the repairs that are the same in every API's format."""
    if not repairs and not request.uses_tools:
        return request
    messages = request.messages
    kept_from = max((n for n, m in enumerate(messages) if _is_restarted(m)), default=0)
    if repairs & {Repair.RESTART_THINKING, Repair.NO_REASONING}:
        kept_from = len(messages)
    messages = [_acceptable(m, keeps_data=n >= kept_from) for n, m in enumerate(messages)]
    if Repair.NO_EMPTY_TURNS in repairs:
        messages = [message for message in messages if not is_empty(message)]
    if Repair.SHORT_IDS in repairs:
        messages = list(with_valid_ids(messages, re.compile(r"[A-Za-z0-9]{9}")))
    return replace(request, messages=messages)


def noting_restart(reply: Reply, repairs: frozenset[Repair]) -> Reply:
    """Mark a reply that was asked without earlier thinking, so later requests leave that out too.

    The reply's own thinking is valid only after the turns exactly as they were sent.
    """
    if Repair.RESTART_THINKING not in repairs:
        return reply
    return replace(reply, provider_data=(reply.provider_data or {}) | {_RESTARTED: True})


def is_empty(message: Message) -> bool:
    """Whether a message has no text, call or result, as after a reply that was all thinking."""
    return not (message["content"].strip() or is_call_or_result(message))


def with_valid_ids(messages: Sequence[Message], valid: re.Pattern[str]) -> Iterator[Message]:
    """The messages, with a new id for each tool call whose own is not `valid` or is taken."""
    taken: set[str] = set()
    renamed: dict[str, str] = {}
    for message in messages:
        if calls := message.get("tool_calls"):
            for call in calls:
                id, number = call["id"], len(taken)
                while id in taken or not valid.fullmatch(id):
                    id, number = made_up_call_id(number), number + 1
                taken.add(id)
                renamed[call["id"]] = id
            yield message | {"tool_calls": [c | {"id": renamed[c["id"]]} for c in calls]}
        elif (answered := message.get("tool_call_id")) in renamed:
            yield message | {"tool_call_id": renamed[answered]}
        else:
            yield message


def _is_restarted(message: Message) -> bool:
    return _RESTARTED in message.get("provider_data", ())


def _acceptable(message: Message, *, keeps_data: bool) -> Message:
    message = message.copy()
    if not keeps_data:
        message.pop("provider_data", None)
    if calls := message.pop("tool_calls", None):
        message["tool_calls"] = list(map(_well_formed, calls))
    return message


def _well_formed(call: ToolCall) -> ToolCall:
    """A call that a server can parse. Most refuse a conversation that holds a malformed one."""
    arguments: Any = call["arguments"].strip() and call["arguments"]
    if arguments_of(call) is None:
        arguments = {"INVALID_JSON": arguments}
    name = _NOT_IN_A_NAME.sub("_", call["name"])[:64] or "unknown"
    return tool_call(call["id"], name, arguments or {})
