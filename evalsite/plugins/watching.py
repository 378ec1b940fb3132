"""The `Chat` and `Judge` that a benchmark is given: they record failures, and check its calls."""

from collections.abc import Awaitable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, cast

from evalsite.benchmarks.base import Chat
from evalsite.plugins import returns
from evalsite.util.text import encodable
from runners import Message, Reply, ToolCall
from runners.openai_form import check_tool_results

_GIVE_RESULTS = (
    "Call chat.give_result(call, text) for each of a reply's `tool_calls`, before chat.say() or "
    "chat.ask()"
)


class Watched:
    """A `Chat` or `Judge` proxy that records failures, so that no benchmark scores a caught one."""

    _target: Any
    endings: list[Exception | None]  # a failure, or None for a success

    def __init__(self, target: Any) -> None:
        vars(self).update(_target=target, endings=[])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._target, name, value)

    def ask(self, *arguments: Any, **named: Any) -> Awaitable[Any]:
        return self._watch(self._target.ask(*arguments, **named))

    def verdict(self, *arguments: Any, **named: Any) -> Awaitable[Any]:
        return self._watch(self._target.verdict(*arguments, **named))

    def raise_first_failure(self) -> None:
        for failure in filter(None, self.endings):
            raise failure

    async def _watch(self, request: Awaitable[Any]) -> Any:
        try:
            result = await request
        except Exception as error:
            self.endings.append(error)
            raise
        self.endings.append(None)
        return result


class CheckedChat(Watched):
    """A plugin's `Chat`. A misuse of tools raises in the plugin's own line, before any request."""

    def __init__(self, chat: Chat) -> None:
        super().__init__(chat)
        chat.tools = deepcopy(chat.tools)  # the plugin may change them, and other models share them

    def give_result(self, call: ToolCall, text: str) -> None:
        if not (isinstance(call, Mapping) and isinstance(call.get("id"), str)):
            raise TypeError("chat.give_result(call, text) takes one of a reply's `tool_calls`")
        if not isinstance(text, str):
            raise TypeError(
                f"a tool's result must be text, not {type(text).__name__}. Use json.dumps()"
            )
        if call["id"] not in _without_result(self._target.messages):
            raise ValueError(
                "chat.give_result() takes each call of the last reply once, before any chat.say()"
            )
        self._target.give_result(call, encodable(text))

    async def ask(self, shown: list[Message] | None = None) -> Reply:
        chat = self._target
        try:
            chat.tools = returns.tools(chat.tools)
        except returns.InvalidReturn as problem:
            raise ValueError(f"`chat.tools` {problem}") from None
        check_tool_results(shown or chat.messages, _GIVE_RESULTS)
        reply = cast(Reply, await super().ask(shown))
        # A copy, so that the plugin cannot change the calls that are stored and graded.
        return replace(reply, tool_calls=deepcopy(reply.tool_calls)) if reply.tool_calls else reply


def _without_result(messages: list[Message]) -> set[str]:
    """The ids of the calls that end a conversation and have no result yet."""
    answered: set[str | None] = set()
    for message in reversed(messages):
        if message["role"] != "tool":
            return {call["id"] for call in message.get("tool_calls", ())} - answered
        answered.add(message.get("tool_call_id"))
    return set()
