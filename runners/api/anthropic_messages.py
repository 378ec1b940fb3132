"""The response format of Anthropic's Messages API."""

from typing import Any

from runners.api.chat_completions import checked, read_finish_reason, token_count, tool_call
from runners.conversation import Reply
from runners.http.api_errors import error_in, parse_json
from runners.http.event_stream import event_data
from runners.token_counts import CHARACTERS_PER_TOKEN

_STREAMED = ("text", "thinking", "partial_json")
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def read_message(response: str) -> Reply | None:
    """The reply in a response's text, streamed or not, or None if it holds none."""
    body = parse_json(response)
    try:
        if body is None:
            body = _assembled([parse_json(d) for d in event_data(response) if d != "[DONE]"])
        finish_reason = read_finish_reason(body["stop_reason"])
        if error_in(body):
            return None
        blocks = body["content"]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        thoughts = [block["thinking"] for block in blocks if block["type"] == "thinking"]
        reasoning = "\n\n".join(filter(None, thoughts))
        tool_calls = [
            tool_call(b.get("id"), b.get("name"), b.get("partial_json") or b.get("input"))
            for b in blocks
            if b["type"] == "tool_use"
        ]
        has_thought = any(block["type"].endswith("thinking") for block in blocks)
    except (LookupError, TypeError, AttributeError):
        return None
    usage, served_model = body.get("usage"), body.get("model")
    read = [count for key in _PROMPT_COUNTS if (count := token_count(usage, key)) is not None]
    written = token_count(usage, "output_tokens")
    details = usage.get("output_tokens_details") if isinstance(usage, dict) else None
    thought = token_count(details, "thinking_tokens")
    if thought is None and has_thought and not reasoning and written:
        # The block's text is withheld, so its size is what the visible text does not account for.
        thought = max(written - len(text) // CHARACTERS_PER_TOKEN, 1)
    reply = Reply(
        text=text,
        finish_reason=finish_reason or "stop",
        reasoning=reasoning or None,
        prompt_tokens=sum(read) if read else None,
        completion_tokens=written,
        served_model=served_model if isinstance(served_model, str) else None,
        reasoning_tokens=thought or None,
        tool_calls=tool_calls or None,
    )
    return checked(reply, body["stop_reason"])


def _assembled(events: list[Any]) -> dict[str, Any] | None:
    """The message that a stream adds up to, or None if it failed or broke off."""
    message: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    usage: dict[str, Any] = {}
    for event in events:
        match event["type"]:
            case "message_start":
                message = event["message"]
                usage = message.get("usage") or {}
            case "content_block_start":
                blocks[event["index"]] = dict.fromkeys(_STREAMED, "") | event["content_block"]
            case "content_block_delta":
                for key in _STREAMED:
                    blocks[event["index"]][key] += event["delta"].get(key, "")
            case "message_delta":
                message |= event["delta"]
                # These counts are totals so far, and null where nothing changed.
                usage |= {k: n for k, n in (event.get("usage") or {}).items() if n is not None}
            case "message_stop":
                return message | {"content": list(blocks.values()), "usage": usage}
            case "error":
                break
    return None
