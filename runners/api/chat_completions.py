"""Reads responses of the OpenAI chat API and its variants, and hands their reasoning back."""

import re
from typing import Any

from runners.api.streamed_calls import joined_calls, joined_details
from runners.conversation import FinishReason, Message, Reply, ToolCall, arguments_of
from runners.http.api_errors import NoReply, error_in, parse_json
from runners.http.event_stream import event_data
from runners.http.tool_errors import Repair
from runners.openai_form import to_openai, tool_call, tool_calls_in

_FILTERED = (
    *("content_filter", "sensitive", "safety", "refusal", "prohibited_content", "blocklist"),
    *("recitation", "spii", "guardrail_intervened"),
)
# vLLM says "repetition" where it ends a loop before the limit does.
_CUT_OFF = (
    *("length", "max_tokens", "max_output_tokens", "token_limit", "model_length"),
    *("model_context_window_exceeded", "repetition"),
)
_CALLED = ("tool_calls", "tool_use", "function_call")
_FINISHED = (
    *("stop", "stop_sequence", "end_turn", "eos", "eos_token", "end", "normal"),
    *("complete", "completed", "finish", "finished", *_CALLED),
)
_STREAMED_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")
_HANDED_BACK = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")
_INLINE_THINKING = re.compile(r"(?s)\s*<think>.*?</think>\s*")
# Gemini takes this in place of the signature of a call that it did not make itself.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def read_completion(response: str, *, uses_tools: bool = False) -> Reply | None:
    """The reply in a response's text, streamed or not, or None if it holds none.

    With `uses_tools`, it keeps what the server wants back as its `provider_data`.
    """
    body = parse_json(response)
    try:
        if body is None:
            body = _assembled(event_data(response))
        choice = body["choices"][0]
        stated_reason = choice.get("finish_reason")
        # Gemini withholds a call that it cannot parse. OpenRouter passes its reason on.
        reasons = f"{stated_reason} {choice.get('native_finish_reason')}".lower()
        is_malformed = uses_tools and "malformed_function_call" in reasons
        stated_reason = "stop" if is_malformed else stated_reason
        finish_reason = read_finish_reason(str(stated_reason or "stop"))
        may_be_blank = is_malformed or finish_reason == "refused"
        message = (choice.get("message") or {}) if may_be_blank else choice["message"]
        content = message.get("content")
        text = _text(content)
        if refusal := _text(message.get("refusal")):
            text, finish_reason = text or refusal, "refused"
        reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
        reasoning = reasoning or _thinking_parts(content)
        tool_calls = tool_calls_in(message) + ([tool_call("", "", "")] if is_malformed else [])
        provider_data = _to_hand_back(message, text) if uses_tools else None
    except (LookupError, TypeError, AttributeError):
        return None
    if error_in(body):
        return None
    usage = body.get("usage")
    served_model = body.get("model")
    written, thought = _completion_tokens(usage)
    reply = Reply(
        text=text,
        finish_reason=finish_reason or "stop",
        reasoning=reasoning or None,
        prompt_tokens=token_count(usage, "prompt_tokens"),
        completion_tokens=written,
        served_model=served_model if isinstance(served_model, str) else None,
        reasoning_tokens=thought,
        tool_calls=tool_calls or None,
        provider_data=provider_data or None,
        # Some servers say `tool_calls` even where the output limit has cut the last call off.
        is_end_stated=bool(stated_reason) and not (tool_calls and _may_be_cut(tool_calls[-1])),
    )
    return checked(reply, str(stated_reason or ""))


def written_turn(message: Message, repairs: frozenset[Repair]) -> dict[str, Any]:
    """A message as it is sent: an assistant's has the reasoning that came with it."""
    written = to_openai(message)
    if message["role"] != "assistant":
        return written
    data, text = message.get("provider_data", {}), message["content"]
    written |= data.get("fields", {})
    if inline := data.get("inline"):
        written["content"] = inline + text.removeprefix(inline)
    elif parts := data.get("parts"):
        written["content"] = parts + ([{"type": "text", "text": text}] if text else [])
    calls = written.get("tool_calls", [])
    for call, fields in zip(calls, data.get("calls", ()), strict=False):
        call.update(fields)
    if Repair.REASONING_CONTENT in repairs:
        written.setdefault("reasoning_content", " ")  # Kimi takes "" for a missing one
    if Repair.THOUGHT_SIGNATURE in repairs and calls:
        calls[0].setdefault("extra_content", _NO_SIGNATURE)  # only the first call is ever signed
    return written


def _to_hand_back(message: dict[str, Any], text: str) -> dict[str, Any]:
    """A message's reasoning and signatures, each under the name that this server gave it."""
    fields = {key: message[key] for key in _HANDED_BACK if message.get(key)}
    if "reasoning_details" in fields:
        fields.pop("reasoning", None)  # the same text again
    extras = [call.get("extra_content") for call in message.get("tool_calls") or []]
    parts = message["content"] if isinstance(message.get("content"), list) else []
    inline = _INLINE_THINKING.match(text)
    found = {
        "fields": fields,
        "calls": any(extras) and [{"extra_content": each} if each else {} for each in extras],
        "parts": [part for part in parts if part.get("type") == "thinking"],
        "inline": inline and inline[0],
    }
    return {key: value for key, value in found.items() if value}


def _may_be_cut(call: ToolCall) -> bool:
    return not call["arguments"].strip() or arguments_of(call) is None


def checked(reply: Reply, stated_reason: str) -> Reply:
    """Return the reply. Raises `NoReply` for an unknown `stated_reason` or no output at all."""
    if stated_reason and read_finish_reason(stated_reason) is None:
        raise NoReply(f"the reply ended with the unknown finish reason {stated_reason[:40]!r}")
    if reply.finish_reason != "stop" or reply.text or reply.reasoning or reply.tool_calls:
        return reply
    # A model that chooses to say nothing still writes the token that ends its turn.
    if reply.completion_tokens == 0 or stated_reason in ("", *_CALLED):
        raise NoReply(f"the model wrote nothing (finish reason {stated_reason!r})")
    return reply


def read_finish_reason(stated: str) -> FinishReason | None:
    """Map a server's finish reason to ours. Unknown ones give None: most mean a failure."""
    stated = stated.lower()
    if stated.startswith(_FILTERED) and "error" not in stated:
        return "refused"
    return "length" if stated in _CUT_OFF else "stop" if stated in _FINISHED else None


def _thinking_parts(content: Any) -> str:
    """The reasoning among the parts of a message's content, where Mistral puts it."""
    parts = content if isinstance(content, list) else []
    return "".join(_text(part["thinking"]) for part in parts if part.get("type") == "thinking")


def _assembled(events: list[str]) -> dict[str, Any] | None:
    """Join a stream's events into one response body. None if the stream broke off."""
    is_done = "[DONE]" in events
    chunks = [parse_json(data) for data in events if data != "[DONE]"]
    if any(map(error_in, chunks)):
        return None
    choices = [choice for chunk in chunks for choice in (chunk.get("choices") or [])[:1]]
    reason = _last(choices, "finish_reason")
    # Moonshot puts the usage in the choice.
    usage = _last(chunks, "usage") or _last(choices, "usage")
    # Some servers give no reason. A gateway may add [DONE] to a stream that broke, and some
    # servers count along as they go, so the two are an end only if the count comes alone.
    is_counted_up = bool(chunks) and chunks[-1].get("usage") and not _has_text(chunks[-1])
    if not (reason or (is_done and is_counted_up)):
        return None
    deltas = [choice.get("delta") or {} for choice in choices]
    message: dict[str, Any] = {
        key: "".join(_text(delta.get(key)) for delta in deltas) for key in _STREAMED_TEXTS
    }
    if thinking := "".join(_thinking_parts(delta.get("content")) for delta in deltas):
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}
        message["content"] = [thought, {"type": "text", "text": message["content"]}]
    message["tool_calls"] = joined_calls(_pieces(deltas, "tool_calls"))
    details = _pieces(deltas, "reasoning_details")
    message["reasoning_details"] = joined_details(d for d in details if isinstance(d, dict))
    message["extra_content"] = _last(deltas, "extra_content")
    native_reason = _last(choices, "native_finish_reason")
    choice = {"message": message, "finish_reason": reason, "native_finish_reason": native_reason}
    return {"choices": [choice], "usage": usage, "model": _last(chunks, "model")}


def _pieces(deltas: list[dict[str, Any]], key: str) -> list[Any]:
    return [piece for delta in deltas for piece in delta.get(key) or []]


def _has_text(chunk: dict[str, Any]) -> bool:
    deltas = [choice.get("delta") or {} for choice in chunk.get("choices") or []]
    return any(delta.get(key) for delta in deltas for key in (*_STREAMED_TEXTS, "tool_calls"))


def _last(pieces: list[Any], key: str) -> Any:
    return next((piece[key] for piece in reversed(pieces) if piece.get(key)), None)


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise TypeError("content is neither text nor a list of parts")
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _completion_tokens(usage: Any) -> tuple[int | None, int | None]:
    """The number of completion tokens, thinking included, and of thinking tokens alone."""
    written = token_count(usage, "completion_tokens")
    if written is None:
        return None, None
    read, total = token_count(usage, "prompt_tokens"), token_count(usage, "total_tokens")
    thought = token_count(usage.get("completion_tokens_details"), "reasoning_tokens")
    thought = thought or token_count(usage, "reasoning_tokens") or 0
    # Some servers count thinking only in the total, or apart from the completion.
    if read and total and total - read > written:
        return total - read, thought or total - read - written
    return written + thought if thought > written else written, thought or None


def token_count(usage: Any, key: str) -> int | None:
    count = usage.get(key) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and 0 <= count < 2**31 else None
