"""What goes into a runner and what comes out: messages, requests and replies."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, Literal, NoReturn, NotRequired

from typing_extensions import TypedDict

# Sampling settings, under the keys of the OpenAI chat API. `max_tokens` is always there.
Sampling = dict[str, Any]

# `length` is a truncated reply, `refused` a provider's content filter, and `too_long` a prompt
# that exceeds the context window.
FinishReason = Literal["stop", "length", "refused", "too_long"]

Role = Literal["system", "user", "assistant", "tool"]
_ROLE_OF = itemgetter("role")

# A function that the model may call, in OpenAI's form:
# {"type": "function", "function": {"name": ..., "description": ..., "parameters": ...}}.
Tool = dict[str, Any]

# The tags that open and close a model's thinking, in lower case.
THINK_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<reasoning>": "</reasoning>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "<longcat_think>": "</longcat_think>",
    "<ifm|think>": "</ifm|think>",
    "<|plamo:begin_think:plamo|>": "<|plamo:end_think:plamo|>",
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|channel>thought": "<channel|>",
}


class ToolCall(TypedDict):
    """A model's call of a tool.

    Attributes:
        id: The call's id, which its result names. A runner gives "" if the server gave none.
        name: The tool's name.
        arguments: The arguments as the model wrote them, which need not be valid JSON.
    """

    id: str
    name: str
    arguments: str


class Message(TypedDict):
    """One message of a conversation, as a plain dict. Plain text has only the first two keys.

    Attributes:
        role: Who speaks: "system", "user" or "assistant", or "tool" for a call's result.
        content: The text. It is "" if the assistant only calls tools.
        tool_calls: The calls that an assistant's message makes.
        tool_call_id: The id of the call that a tool's message answers.
        provider_data: The `provider_data` of the reply that an assistant's message was made from.
    """

    role: Role
    content: str
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]
    provider_data: NotRequired[dict[str, Any]]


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
        tools: The tools that the model may call, in OpenAI's form.
        continuations: For `score_continuations`: the texts to score after the prompt.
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
    tools: Sequence[Tool] = ()
    continuations: Sequence[str] = ()

    @property
    def uses_tools(self) -> bool:
        """Whether the request offers tools, or its conversation holds the result of a call."""
        return bool(self.tools) or "tool" in map(_ROLE_OF, self.messages)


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
        provider_data: JSON that the provider wants back with this reply in later turns, such as
            signed thinking blocks. It is stored, and never published.
        logprobs: From `score_continuations`: the log-probability of each continuation.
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
    provider_data: dict[str, Any] | None = None
    logprobs: list[float] | None = None
    is_end_stated: bool = field(default=True, kw_only=True)


# A turn of a recorded conversation: a message that the model was given, or its own reply.
Turn = Message | Reply


def as_message(turn: Turn) -> Message:
    """Convert a turn to a message for later requests. A reply loses its reasoning."""
    if not isinstance(turn, Reply):
        return turn
    message: Message = {"role": "assistant", "content": turn.text}
    if turn.tool_calls:
        message["tool_calls"] = turn.tool_calls
    if turn.provider_data:
        message["provider_data"] = turn.provider_data
    return message


def user_message(text: str) -> Message:
    return {"role": "user", "content": text}


def is_call_or_result(message: Message) -> bool:
    """Whether a message calls a tool, or is a tool's result."""
    return message["role"] == "tool" or bool(message.get("tool_calls"))


def made_up_call_id(number: int) -> str:
    """An id for a conversation's call that lacks a usable one, from the call's number."""
    return f"call{number:05}"  # nine letters and digits, the only form that Mistral takes


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """A tool call's arguments as a dict, or None if the model wrote no valid JSON object.

    Args:
        call: The call. Blank arguments count as none, which is how servers send those.
    """
    try:
        arguments = json.loads(call["arguments"].strip() or "{}", parse_constant=_not_json)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)
