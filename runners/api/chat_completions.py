"""Reads responses of the OpenAI chat API, with the variations of compatible servers."""

from typing import Any

from runners.conversation import FinishReason, Reply
from runners.http.api_errors import NoReply, error_in, parse_json
from runners.http.event_stream import event_data
from runners.openai_form import tool_calls_in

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


def read_completion(response: str) -> Reply | None:
    """The reply in a response's text, streamed or not, or None if it holds none."""
    body = parse_json(response)
    try:
        if body is None:
            body = _assembled(event_data(response))
        choice = body["choices"][0]
        stated_reason = choice.get("finish_reason")
        finish_reason = read_finish_reason(str(stated_reason or "stop"))
        # A filtered reply may come with no message at all.
        message = (choice.get("message") or {}) if finish_reason == "refused" else choice["message"]
        content = message.get("content")
        text = _text(content)
        if refusal := _text(message.get("refusal")):
            text, finish_reason = text or refusal, "refused"
        reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
        reasoning = reasoning or _thinking_parts(content)
        tool_calls = tool_calls_in(message)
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
        is_end_stated=bool(stated_reason),
    )
    return checked(reply, str(stated_reason or ""))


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
        message["reasoning"] = thinking
    message["tool_calls"] = _assembled_calls(deltas)
    return {
        "choices": [{"message": message, "finish_reason": reason}],
        "usage": usage,
        "model": _last(chunks, "model"),
    }


def _assembled_calls(deltas: list[dict[str, Any]]) -> list[dict[str, str]]:
    calls: dict[Any, dict[str, str]] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or []):
        call = calls.setdefault(piece.get("index"), {"id": "", "name": "", "arguments": ""})
        function = piece.get("function") or {}
        call["id"] = piece.get("id") or call["id"]
        call["name"] = function.get("name") or call["name"]
        call["arguments"] += function.get("arguments") or ""
    return list(calls.values())


def _has_text(chunk: dict[str, Any]) -> bool:
    deltas = [choice.get("delta") or {} for choice in chunk.get("choices") or []]
    return any(delta.get(key) for delta in deltas for key in _STREAMED_TEXTS)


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
