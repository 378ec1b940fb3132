"""The runner for the OpenAI chat API."""

import re
from functools import cached_property
from typing import Any

from runners.api.chat_completions import read_completion, written_turn
from runners.api.echo import EchoScorer
from runners.api.runner import RemoteRunner
from runners.api.settings import RemoteSettings
from runners.conversation import Reply, Request
from runners.http.tool_errors import Repair


class OpenAIRunner(RemoteRunner[RemoteSettings]):
    """Asks any server that speaks the OpenAI chat API."""

    Settings = RemoteSettings
    path = "chat/completions"

    async def score_continuations(self, request: Request) -> Reply:
        return await self._echo_scorer.score(request)

    @cached_property
    def _echo_scorer(self) -> EchoScorer:
        fields = {"model": self.model, **(self.settings.body or {})}
        return EchoScorer(fields, self.settings.timeout, lambda c: self._connect().post_as_is(c))

    async def _may_be_served(self, names: list[str], listing: dict[str, Any]) -> bool:
        return _bare(self.model) in map(_bare, names)

    def _payload(self, request: Request, repairs: frozenset[Repair]) -> dict[str, Any]:
        settings, preset = self.settings, self.settings.preset
        thinks = settings.thinking_budget or request.spare_tokens
        messages = [written_turn(message, repairs) for message in request.messages]
        payload = {"model": self.model, "messages": messages, **request.sampling}
        if request.tools:
            payload["tools"] = list(request.tools)
        # OpenAI's reasoning models refuse the old name, and many imitators ignore the new one.
        name = preset.thinking_limit if thinks and preset.thinking_limit else preset.output_limit
        payload[name] = payload.pop("max_tokens")
        if preset.streams if settings.stream is None else settings.stream:
            payload |= {"stream": True, "stream_options": {"include_usage": True}}
        return payload

    def _read(self, response: str, *, uses_tools: bool) -> Reply | None:
        return read_completion(response, uses_tools=uses_tools)


def _bare(name: str) -> str:
    return re.split(r"[:@]", name.removeprefix("models/"))[0].lower()
