"""What goes into a runner and what comes out: messages, requests and replies."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from typing_extensions import TypedDict

# Sampling settings, under the keys of the OpenAI chat API. `max_tokens` is always there.
Sampling = dict[str, Any]

# `length` is a truncated reply, `refused` a provider's content filter, and `too_long` a prompt
# that exceeds the context window.
FinishReason = Literal["stop", "length", "refused", "too_long"]

Role = Literal["system", "user", "assistant"]


class Message(TypedDict):
    """One message of a conversation, as a plain dict.

    Attributes:
        role: Who speaks: "system", "user" or "assistant".
        content: The text.
    """

    role: Role
    content: str


class ToolCall(TypedDict):
    """A model's call of a tool.

    Attributes:
        id: The server's id for the call, or "" if it gave none.
        name: The tool's name.
        arguments: The arguments as the model wrote them, which need not be valid JSON.
    """

    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Request:
    """A request for the model's next reply in a conversation.

    Attributes:
        messages: The conversation so far.
        sampling: The sampling settings, under the keys of the OpenAI chat API, such as
            `temperature` and `stop`. `max_tokens` is always there.
        benchmark: The name of the benchmark that asks.
        question_id: The question's id in that benchmark.
        repeat: Which repeat of the question this is, from 0.
        on_lost_try: Await this after a try that gave no reply but may have been billed, so that
            the spending limit counts it. It raises if another try cannot be afforded.
        spare_tokens: How much of `max_tokens` evalsite added because the model thinks. If the
            server refuses so high a limit, the runner may lower it by up to this much.
        turn: How many replies the model has already given in this attempt at the question.
        unabridged: The whole conversation, if the benchmark chose other `messages` to send.
    """

    messages: list[Message]
    sampling: Sampling
    benchmark: str = ""
    question_id: str = ""
    repeat: int = 0
    on_lost_try: Callable[[], Awaitable[None]] | None = None
    spare_tokens: int = 0
    turn: int = 0
    unabridged: list[Message] | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's reply to one request. Leave out whatever the runner cannot know.

    Attributes:
        text: What the model wrote. It may start with thinking inside think tags.
        finish_reason: "stop" if the model finished, "length" if it was truncated, "refused" if a
            content filter blocked it, or "too_long" if the prompt exceeds the context window.
        reasoning: The model's thinking, if the server gives it apart from the text.
        prompt_tokens: The number of tokens read.
        completion_tokens: The number of tokens written, thinking included.
        latency: Seconds from sending the request to having the reply.
        served_model: The model's name as the server gave it, which shows a swapped model.
        reasoning_tokens: How many of the completion tokens were thinking.
        tool_calls: The tools that the model called.
        is_end_stated: False if the server gave no finish reason. A reply that fills its limit
            then counts as truncated.
    """

    text: str
    finish_reason: FinishReason = "stop"
    reasoning: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    latency: float | None = None
    served_model: str | None = None
    reasoning_tokens: int | None = None
    tool_calls: list[ToolCall] | None = None
    is_end_stated: bool = field(default=True, kw_only=True)


# A turn of a recorded conversation: a message that the model was given, or its own reply.
Turn = Message | Reply


def as_message(turn: Turn) -> Message:
    """Convert a turn to a message for later requests. A reply loses its reasoning."""
    return {"role": "assistant", "content": turn.text} if isinstance(turn, Reply) else turn


def user_message(text: str) -> Message:
    return {"role": "user", "content": text}
