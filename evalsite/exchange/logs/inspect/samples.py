"""Reading one sample of an Inspect log: its question, conversation and scores."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from evalsite.core.grade import Failure
from evalsite.exchange.logs import fields
from evalsite.exchange.logs.fields import Json, as_text, finish_reason, has_canary, read_message
from evalsite.exchange.logs.logged_run import Conversation
from runners import Message, Reply, Tool, ToolCall
from runners.conversation import Turn, user_message

_REFERENCE = re.compile(r"(?:attachment|tc)://(\w+)")
_DATA_URI = re.compile(r"data:([\w.+-]+)/[\w.+-]+;base64,[\w+/=-]*")
_SCORE_FIELDS = ("value", "answer", "explanation", "reason")
_LONGEST_ERROR = 300
_LONGEST_GROUP_NAME = 2000


@dataclass(frozen=True, slots=True)
class InspectSample:
    """One sample in one epoch of an Inspect log, cut down to what an import needs."""

    id: str
    epoch: int  # from 1
    text: str
    targets: Sequence[str]
    choices: Sequence[str]
    groups: Mapping[str, str]  # its metadata, as `grouped` would name it
    has_canary: bool
    prompt: Sequence[Message]
    turns: Sequence[Turn]
    tools: Sequence[Tool]
    flattened: Conversation | None  # as in `LoggedAnswer`
    scores: Mapping[str, Json]
    limit: str | None  # the kind of limit that ended it, such as `token`
    failure: tuple[Failure, str] | None
    was_cancelled: bool

    def spelled_out(self, letters: str) -> str:
        """The text of the options that `letters` name, since their order may differ by run."""
        by_letter = dict(zip(ascii_uppercase, self.choices, strict=False))
        by_letter |= {str(n): each for n, each in enumerate(self.choices[len(by_letter) :], 1)}
        named = re.findall(r"\d+|[^\s,]", letters)
        if not named or not all(each in by_letter for each in named):
            return letters
        return "; ".join(sorted(by_letter[each] for each in named))


def sample_of(logged: Json) -> InspectSample:
    conversation, flattened = _SampleConversation(logged, keeps_calls=False), None
    prompt, turns = conversation.prompt_and_turns()
    if conversation.has_met_calls:
        flattened = prompt, turns
        prompt, turns = _SampleConversation(logged, keeps_calls=True).prompt_and_turns()
    metadata, target = logged.get("metadata") or {}, logged.get("target", "")
    error = (logged.get("error") or {}).get("message")
    was_cancelled = str(error).startswith(("CancelledError", "Cancelled("))
    return InspectSample(
        id=str(logged["id"]),
        epoch=int(logged["epoch"]),
        text=conversation.question(),
        targets=[str(each) for each in (target if isinstance(target, list) else [target])],
        choices=[str(each) for each in logged.get("choices") or ()],
        groups={key: str(value)[:_LONGEST_GROUP_NAME] for key, value in metadata.items()},
        has_canary=has_canary(metadata),
        prompt=prompt,
        turns=turns,
        tools=conversation.tools(),
        flattened=flattened,
        scores={
            scorer: {field: score.get(field) for field in _SCORE_FIELDS}
            for scorer, score in (logged.get("scores") or {}).items()
        },
        limit=(logged.get("limit") or {}).get("type"),
        failure=None if was_cancelled else _failure(logged),
        was_cancelled=was_cancelled,
    )


def _failure(logged: Json) -> tuple[Failure, str] | None:
    if logged.get("error"):
        failed_call = _failed_call(logged.get("events") or ())
        kind, message = failed_call or ("harness_error", logged["error"]["message"])
        # After the first line may come the request and a traceback.
        line = re.split(r"\n|\\n", message.strip(), maxsplit=1)[0]
        return kind, textwrap.shorten(line, _LONGEST_ERROR)
    if invalidation := logged.get("invalidation"):
        reason = invalidation.get("reason") or "no reason"
        return "harness_error", f"invalidated in Inspect: {reason}"
    if (logged.get("limit") or {}).get("type") == "operator":
        return "harness_error", "stopped by the operator"
    return None


def _failed_call(events: Sequence[Json]) -> tuple[Failure, str] | None:
    """The failure kind (model or judge) and error of a sample's last model call, if it failed."""
    caller: Failure = "model_error"
    failed = None
    for event in events:
        if event["event"] == "error":
            break
        if event.get("type") in ("scorer", "scorers"):
            caller = "judge_error"
        if event["event"] == "model":
            failed = (caller, event["error"]) if event.get("error") else None
    return failed


class _SampleConversation:
    """Rebuilds the conversation of a logged sample.

    Its `messages` give the order of turns, but solvers rewrite them. Its events have what was
    really sent and received. Without `keeps_calls`, calls and their results are written as text.
    """

    def __init__(self, logged: Json, *, keeps_calls: bool) -> None:
        self._logged = logged
        self._keeps_calls = keeps_calls
        self.has_met_calls = False
        self._attachments: Mapping[str, str] = logged.get("attachments") or {}
        self._calls = {
            message["id"]: event
            for event in logged.get("events") or ()
            if event["event"] == "model"
            and (message := _first_choice(event.get("output") or {}).get("message", {})).get("id")
        }

    def question(self) -> str:
        given = self._logged["input"]
        if isinstance(given, str):
            return self._resolved(given)
        if len(given) == 1:
            return self._text(given[0])
        return "\n\n".join(f"{message['role']}: {self._text(message)}" for message in given)

    def prompt_and_turns(self) -> tuple[list[Message], list[Turn]]:
        messages: Sequence[Json] = self._logged.get("messages") or []
        start = next((at for at, m in enumerate(messages) if self._is_reply(m)), len(messages))
        call = self._calls.get(messages[start].get("id")) if messages[start:] else None
        prompt = (self._input_of(call) if call else None) or messages[:start]
        return list(map(self._message, prompt)), self._turns(messages[start:])

    def tools(self) -> list[Tool]:
        """The tools that were offered with any request of the conversation, so not a judge's."""
        final = _first_choice(self._logged.get("output") or {}).get("message") or {}
        ids = (message.get("id") for message in [*(self._logged.get("messages") or ()), final])
        offered = (self._calls[id].get("tools") or () for id in ids if id in self._calls)
        tools = fields.logged_tools([tool for each in offered for tool in each])
        return list(map(self._with_attachments, tools))

    def _message(self, message: Json) -> Message:
        result_of = fields.answered_call(message) if self._keeps_calls else None
        text = self._text(message)
        return read_message(message["role"], text, self._tool_calls(message), result_of)

    def _tool_calls(self, message: Json) -> list[ToolCall]:
        calls = self._with_attachments(message.get("tool_calls")) if self._keeps_calls else None
        read = [
            fields.read_call(c.get("id"), c["function"], c.get("arguments"), c.get("parse_error"))
            for c in calls or ()
        ]
        return [call | {"arguments": self._resolved(call["arguments"])} for call in read]

    def _is_reply(self, message: Json) -> bool:
        """Whether the model generated a message, as opposed to a few-shot example."""
        is_generated = message.get("source") == "generate" or message.get("id") in self._calls
        return message["role"] == "assistant" and is_generated

    def _input_of(self, call: Json) -> Sequence[Json]:
        pool = (self._logged.get("events_data") or {}).get("messages") or []
        ranges = call.get("input_refs") or []
        return call.get("input") or [each for start, end in ranges for each in pool[start:end]]

    def _turns(self, messages: Sequence[Json]) -> list[Turn]:
        final = self._logged.get("output") or {}
        replies = [each for each in messages if each["role"] == "assistant"]
        last = _first_choice(final).get("message")
        if not replies:
            # A solver may call the model itself, and keep only the output.
            return [self._reply(last, final)] if last else []
        turns: list[Turn] = []
        for message in messages:
            if call := self._calls.get(message.get("id")):
                turns.append(self._reply(_first_choice(call["output"])["message"], call["output"]))
            elif last and message is replies[-1]:
                # The react agent gives this one a new id, and takes out its reasoning.
                turns.append(self._reply(last, final))
            elif message["role"] == "assistant":
                turns.append(self._reply(message, {}))
            elif self._keeps_calls:
                turns.append(self._message(message))
            elif isinstance(before := turns[-1], dict):
                before["content"] += f"\n\n{self._text(message)}"
            else:
                turns.append(user_message(self._text(message)))
        return turns

    def _reply(self, message: Json, output: Json) -> Reply:
        usage = output.get("usage")
        inputs = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
        return Reply(
            text=self._text(message),
            finish_reason=finish_reason(_first_choice(output).get("stop_reason")),
            reasoning="\n\n".join(self._thoughts(message)) or None,
            prompt_tokens=sum(int(usage.get(name) or 0) for name in inputs) if usage else None,
            completion_tokens=int(usage.get("output_tokens") or 0) if usage else None,
            latency=output.get("time"),
            tool_calls=self._tool_calls(message) or None,
        )

    def _thoughts(self, message: Json) -> Iterator[str]:
        if message.get("reasoning"):  # where older logs have it
            yield self._resolved(message["reasoning"])
        for block in _blocks(message):
            # Redacted reasoning is ciphertext.
            field = "summary" if block.get("redacted") else "reasoning"
            if block["type"] == "reasoning" and (text := block.get(field) or block.get("summary")):
                yield self._resolved(text)

    def _text(self, message: Json) -> str:
        parts = [self._block_text(block) for block in _blocks(message)]
        if error := message["role"] == "tool" and message.get("error"):
            parts.append(self._resolved(error["message"]))
        if not self._keeps_calls and fields.has_calls([message]):
            self.has_met_calls = True
            for call in message.get("tool_calls") or ():
                parts.append(self._call_text(call["function"], call.get("arguments")))
            if message["role"] == "tool":
                tool = message.get("function") or "tool"
                parts.insert(0, f"[{tool} {'failed' if error else 'gave'}]")
        return "\n".join(filter(None, parts))

    def _block_text(self, block: Json) -> str:
        match block["type"]:
            case "text":
                return self._resolved(block["text"])
            case "reasoning" | "data":  # the latter is a provider's own bookkeeping
                return ""
            case "tool_use":
                outcome = self._resolved(block.get("error") or block.get("result"))
                return f"{self._call_text(block['name'], block.get('arguments'))}\n{outcome}"
            case kind:
                return f"[{kind}]"

    def _call_text(self, function: str, arguments: Any) -> str:
        if isinstance(arguments, dict):
            lines = [f"{name}: {self._resolved(value)}" for name, value in arguments.items()]
        else:
            lines = [self._resolved(arguments)]
        return "\n".join([f"[calls {function}]", *lines])

    def _resolved(self, value: Any) -> str:
        """A value as text, with attachments filled in and base64 data replaced by its type."""
        return _DATA_URI.sub(r"[\1]", as_text(self._with_attachments(value)))

    def _with_attachments(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._with_attachments(each) for each in value]
        if isinstance(value, dict):
            return {key: self._with_attachments(each) for key, each in value.items()}
        reference = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
        return self._attachments.get(reference[1], value) if reference else value


def _first_choice(output: Json) -> Json:
    choices: Sequence[Json] = output.get("choices") or [{}]
    return choices[0]


def _blocks(message: Json) -> Sequence[Json]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
