"""Detects that Ollama has silently truncated a conversation to fit its context window."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runners.conversation import Reply, Request
from runners.errors import RequestFailed
from runners.token_counts import most_tokens

if TYPE_CHECKING:
    from runners.http.server_pool import ServerPool

OLLAMA_PORT = 11434
# Ollama signs each reply with this, on whatever port or behind whatever proxy.
FINGERPRINT = '"fp_ollama"'
# Assumed where the server does not say. No version of Ollama has had a smaller default.
SMALLEST_CONTEXT = 2048
_MORE_WORDS = "\nOne two three four five six seven eight."


class OllamaContext:
    """The context window that Ollama loaded a model with, often far less than the model's own."""

    def __init__(self, model: str, servers: "ServerPool") -> None:
        self._model = model
        self._servers = servers
        self._loaded: int | None = None
        self._trained: int | None = None
        self._asking = asyncio.Lock()

    async def checked(
        self, request: Request, reply: Reply, ask: Callable[[Request], Awaitable[Reply]]
    ) -> Reply:
        """Return the reply, marked too long or truncated if it overran the context window.

        An overrun raises `RequestFailed` instead, if Ollama loaded a smaller window than the
        model's own. `ask` sends the extra request that detects a truncated prompt.
        """
        if self._model.endswith((":cloud", "-cloud")):  # passed on, and never loaded
            return reply
        await self._learn()
        loaded, trained = self._loaded, self._trained
        if reply.finish_reason == "too_long":
            if loaded and trained and loaded < trained:
                raise self._too_small("the prompt")
            return reply
        is_models_own = bool(loaded and trained and loaded >= trained)
        if await self._was_prompt_cut(request, reply, ask):
            if not is_models_own:
                raise self._too_small("the prompt")
            return replace(
                reply,
                text="",
                reasoning=None,
                tool_calls=None,
                provider_data=None,
                finish_reason="too_long",
            )
        # When the context is full, Ollama stops, or forgets the older half and goes on.
        if loaded and (reply.prompt_tokens or 0) + (reply.completion_tokens or 0) >= loaded:
            if not is_models_own:
                raise self._too_small("the prompt and the reply")
            return replace(reply, finish_reason="length")
        return reply

    async def _was_prompt_cut(
        self, request: Request, reply: Reply, ask: Callable[[Request], Awaitable[Reply]]
    ) -> bool:
        """Whether Ollama truncated the prompt, found by asking again with a longer first turn."""
        messages = list(request.messages)
        must_fit = most_tokens(messages, request.tools) < (self._loaded or SMALLEST_CONTEXT)
        if not reply.prompt_tokens or must_fit:
            return False
        first = next((n for n, turn in enumerate(messages) if turn["role"] != "system"), 0)
        turn = messages[first]
        messages[first] = turn | {"content": turn["content"] + _MORE_WORDS}
        longer = await ask(
            Request(messages, request.sampling | {"max_tokens": 1}, tools=request.tools)
        )
        # Ollama drops the oldest turns and then cuts to a fixed length. Either way, the added words
        # do not change its count of prompt tokens.
        return longer.prompt_tokens == reply.prompt_tokens

    async def _learn(self) -> None:
        """Fetch the loaded and the trained context length. Ollama lists only a loaded model."""
        async with self._asking:
            if self._loaded:
                return
            names = {self._model.lower(), f"{self._model.lower()}:latest"}
            loaded = [
                entry.get("context_length")
                for listing in await self._servers.documents("../api/ps")
                for entry in listing.get("models") or []
                if isinstance(entry, dict) and str(entry.get("name")).lower() in names
            ]
            if not (context := _smallest(loaded)):
                return
            shown = await self._servers.documents("../api/show", {"model": self._model})
            facts = [page["model_info"] for page in shown if page.get("model_info")]
            lengths = [f.get(f"{f.get('general.architecture')}.context_length") for f in facts]
            self._loaded, self._trained = context, _smallest(lengths)

    def _too_small(self, what: str) -> RequestFailed:
        size = f" of {self._loaded:,} tokens" if self._loaded else ""
        most = f" (the model takes {self._trained})" if self._trained else ""
        return RequestFailed(
            f"Ollama's context{size} is too small for {what}. Start Ollama with a higher "
            f"OLLAMA_CONTEXT_LENGTH{most}, or raise the model's num_ctx, and run again"
        )


def _smallest(counts: list[Any]) -> int | None:
    return min((count for count in counts if isinstance(count, int) and count > 0), default=None)
