"""The runner for Anthropic's Messages API, and that API's response format."""

from typing import Any
from urllib.parse import quote

from runners.api.anthropic_form import Block, to_anthropic, to_hand_back, tool_definition
from runners.api.chat_completions import checked, read_finish_reason, token_count
from runners.api.runner import RemoteRunner
from runners.api.settings import RemoteSettings
from runners.conversation import Reply, Request, Sampling
from runners.http.api_errors import error_in, parse_json
from runners.http.event_stream import event_data
from runners.http.tool_errors import Repair
from runners.openai_form import tool_call
from runners.token_counts import CHARACTERS_PER_TOKEN

# The output limit above which Anthropic's SDK streams, so that an idle connection is not dropped.
LONGEST_WITHOUT_STREAM = 21_333

CURRENT_VERSION = "2026-10-21"
# The last API version that takes a temperature, and the one that compatible servers implement.
OLD_VERSION = "2023-06-01"

ONLY_IN_OLD_VERSION = ("temperature", "top_p", "top_k")
_FIELDS = {key: key for key in ("max_tokens", *ONLY_IN_OLD_VERSION)}
_FIELDS["stop"] = "stop_sequences"
_STREAMED = ("text", "thinking", "signature", "partial_json")
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicSettings(RemoteSettings):
    """The keys of a model's entry for the Messages API."""

    runner = "anthropic"

    @property
    def version(self) -> Any:
        own = {name.lower(): value for name, value in (self.headers or {}).items()}
        return own.get("anthropic-version", CURRENT_VERSION if self.preset.name else OLD_VERSION)

    def check_sampling(self, own: Sampling) -> None:
        super().check_sampling(own)
        if unknown := sorted(own.keys() - _FIELDS.keys()):
            raise ValueError(f"the Messages API has no {unknown[0]}. Remove it from `sampling`.")
        if self.version == CURRENT_VERSION and (gone := sorted(own.keys() & ONLY_IN_OLD_VERSION)):
            raise ValueError(
                f"version {CURRENT_VERSION} of the Messages API has no {gone[0]}. Remove it from "
                "`sampling`, or for a model that still takes it set "
                f'headers = {{ anthropic-version = "{OLD_VERSION}" }}.'
            )

    @staticmethod
    def _base_path(path: str) -> str:
        # Anthropic's SDKs take the address without /v1, and so servers give it both ways.
        return path.rstrip("/").removesuffix("/messages").removesuffix("/v1") + "/v1"


class AnthropicRunner(RemoteRunner[AnthropicSettings]):
    """Asks any server that speaks Anthropic's Messages API."""

    Settings = AnthropicSettings
    path = "messages"

    def adapt_sampling(self, benchmark_sampling: Sampling) -> Sampling:
        return {k: v for k, v in super().adapt_sampling(benchmark_sampling).items() if k in _FIELDS}

    async def _may_be_served(self, names: list[str], listing: dict[str, Any]) -> bool:
        stem = self.model.removesuffix("-latest")
        is_listed = self.model in names or any(name.startswith(f"{stem}-") for name in names)
        # The list comes in pages and leaves aliases out, so absence from it proves little.
        if is_listed or listing.get("has_more"):
            return True
        return bool(await self._connect().documents(f"models/{quote(self.model, safe='')}"))

    def _usual_headers(self, key: str | None) -> dict[str, str]:
        headers = super()._usual_headers(key)
        if key and self.settings.version == OLD_VERSION:
            # The old version uses x-api-key, but some compatible servers want a bearer token.
            headers = ({} if self.settings.preset.name else headers) | {"x-api-key": key}
        return headers | {"anthropic-version": str(self.settings.version)}

    def _payload(self, request: Request, repairs: frozenset[Repair]) -> dict[str, Any]:
        payload = {
            "model": self.model,
            **to_anthropic(request.messages),
            **{_FIELDS[key]: value for key, value in request.sampling.items()},
        }
        if request.tools:
            payload["tools"] = list(map(tool_definition, request.tools))
        is_long = request.sampling["max_tokens"] > LONGEST_WITHOUT_STREAM
        if is_long if self.settings.stream is None else self.settings.stream:
            payload["stream"] = True
        return payload

    def _read(self, response: str, *, uses_tools: bool) -> Reply | None:
        return read_message(response, uses_tools=uses_tools)


def read_message(response: str, *, uses_tools: bool = False) -> Reply | None:
    """The reply in a response's text, streamed or not, or None if it holds none.

    With `uses_tools`, it keeps its blocks as its `provider_data`.
    """
    body = parse_json(response)
    try:
        if body is None:
            body = _assembled([parse_json(d) for d in event_data(response) if d != "[DONE]"])
        finish_reason = read_finish_reason(body["stop_reason"])
        if error_in(body):
            return None
        blocks = body["content"]
        text = "".join(block.get("text", "") for block in blocks if block["type"] == "text")
        thoughts = [block.get("thinking") for block in blocks if block["type"] == "thinking"]
        reasoning = "\n\n".join(filter(None, thoughts))
        tool_calls = [
            tool_call(b.get("id"), b.get("name"), b.get("partial_json") or b.get("input") or {})
            for b in blocks
            if b["type"] == "tool_use"
        ]
        has_thought = any(block["type"].endswith("thinking") for block in blocks)
        provider_data = to_hand_back(list(map(_finished, blocks))) if uses_tools else None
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
        provider_data=provider_data,
    )
    return checked(reply, body["stop_reason"])


def _finished(block: Block) -> Block:
    """A block as it would be without streaming, with its `input` parsed if that is an object."""
    finished = {key: value for key, value in block.items() if key != "partial_json"}
    if isinstance(arguments := parse_json(block.get("partial_json", "")), dict):
        finished["input"] = arguments
    return finished


def _assembled(events: list[Any]) -> dict[str, Any] | None:
    """Join a stream's events into one message. None if the stream failed or broke off."""
    message: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    usage: dict[str, Any] = {}
    for event in events:
        match event["type"]:
            case "message_start":
                message = event["message"]
                usage = message.get("usage") or {}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                block, delta = blocks[event["index"]], event["delta"]
                for key in delta.keys() & _STREAMED:
                    block[key] = (block.get(key) or "") + delta[key]
            case "message_delta":
                message |= event["delta"]
                # These counts are totals so far, and null where nothing changed.
                usage |= {k: n for k, n in (event.get("usage") or {}).items() if n is not None}
            case "message_stop":
                return message | {"content": list(blocks.values()), "usage": usage}
            case "error":
                break
    return None
