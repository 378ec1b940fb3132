"""The runner for the OpenAI chat API."""

import re
from typing import Any

from runners.api.chat_completions import read_completion
from runners.api.runner import RemoteRunner, listed_names
from runners.api.settings import RemoteSettings
from runners.conversation import Reply, Request


class OpenAISettings(RemoteSettings):
    """The keys of a model's entry for the OpenAI chat API."""

    runner = "openai"

    @staticmethod
    def _base_path(path: str) -> str:
        return path.removesuffix("/chat/completions")


class OpenAIRunner(RemoteRunner[OpenAISettings]):
    """Asks any server that speaks the OpenAI chat API."""

    Settings = OpenAISettings
    path = "chat/completions"

    async def _check_listing(self, address: str, listing: Any) -> None:
        names = listed_names(listing)
        if names and _bare(self.model) not in map(_bare, names):
            raise self._not_listed(address, names)

    def _payload(self, request: Request) -> dict[str, Any]:
        settings, preset = self.settings, self.settings.preset
        thinks = settings.thinking_budget or request.spare_tokens
        payload = {"model": self.model, "messages": request.messages, **request.sampling}
        # OpenAI's reasoning models refuse the old name, and many imitators ignore the new one.
        name = preset.thinking_limit if thinks and preset.thinking_limit else preset.output_limit
        payload[name] = payload.pop("max_tokens")
        if preset.streams if settings.stream is None else settings.stream:
            payload |= {"stream": True, "stream_options": {"include_usage": True}}
        return payload

    def _read(self, response: str) -> Reply | None:
        return read_completion(response)


def _bare(name: str) -> str:
    """A model's name in lower case, without a listing's "models/", ":tag" or "@version"."""
    return re.split(r"[:@]", name.removeprefix("models/"))[0].lower()
