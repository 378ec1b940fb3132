"""Tool calls under transformers: the template's support for them, and reading them in a reply."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from runners.conversation import Message, Reply, Tool, arguments_of
from runners.errors import RequestFailed, Unsupported
from runners.local.think_tags import SpecialTokens
from runners.local.tools.reading import with_calls
from runners.local.tools.template import PROBE_TOOLS, PROBES, ToolSupport, check_shown
from runners.local.transformers.worker.reply import GrowingReply
from runners.openai_form import tool_calls_in


class ReplyWithCalls(GrowingReply):
    """A reply to a request with tools. `read` turns it into calls and text once it has ended."""

    read: Callable[[Reply], Reply]

    def result(self) -> dict[str, Any]:
        return asdict(self.read(Reply(**super().result())))


class ToolCalling:
    """Writes a model's prompts with tools, and reads the calls in its replies."""

    def __init__(
        self,
        tokenizer: Any,
        special: SpecialTokens,
        render: Callable[[Sequence[Any], Sequence[Tool]], str],
    ) -> None:
        """`render` applies the chat template to messages and tools."""
        self._tokenizer = tokenizer
        self._special = special
        self._render = render
        template = getattr(tokenizer, "response_template", None) or {}
        self._describes_its_calls = "tool_calls" in template.get("fields", ())

    @cached_property
    def _support(self) -> ToolSupport:
        def prompt(conversation: Sequence[Any]) -> str:
            try:
                return self._render(list(map(_for_jinja, conversation)), PROBE_TOOLS)
            except RequestFailed:
                return ""

        return ToolSupport.shown_by(*map(prompt, PROBES))

    def prompt(self, messages: Sequence[Message], tools: Sequence[Tool]) -> str:
        """The text of the prompt. Raises `Unsupported` if the model cannot take this request."""
        self._support.check(tools, messages)
        if tools and not (self._support.format or self._describes_its_calls):
            raise Unsupported(
                "evalsite does not know the format of its tool calls. Use the runner vllm, with "
                "the model's parser in `engine.tool_call_parser`"
            )
        prompt = self._render(list(map(_for_jinja, self._support.conversation(messages))), tools)
        check_shown(tools, prompt)
        return prompt

    def read(self, prompt: str, tools: Sequence[Tool], raw: Reply) -> Reply:
        """Take the calls out of a reply that still has its special tokens."""
        if self._describes_its_calls:
            called = self._as_described(raw, prompt, tools)
        else:
            assert self._support.format, "there is no prompt without one"
            called = with_calls(raw, prompt, self._support.format, tools, self._special)
        return called or replace(raw, text=self._special.without_others(raw.text, always=True))

    def _as_described(self, raw: Reply, prompt: str, tools: Sequence[Tool]) -> Reply | None:
        """Read calls by the checkpoint's own `response_template`. None if there is no call."""
        try:
            message = self._tokenizer.parse_response(raw.text, prefix=prompt, tools=list(tools))
            calls = tool_calls_in(message)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None  # a malformed call stays text
        if not calls or raw.finish_reason != "stop":
            return None
        text = self._special.without_others(message.get("content") or "", always=True)
        reasoning = message.get("reasoning_content") or message.get("thinking")
        return replace(raw, text=text.strip(), reasoning=reasoning or None, tool_calls=calls)


def _for_jinja(message: dict[str, Any]) -> dict[str, Any]:
    """A message in OpenAI's form as chat templates take it, with arguments as dicts."""
    if not (calls := tool_calls_in(message)):
        return message
    written = [
        each | {"function": {"name": call["name"], "arguments": arguments_of(call)}}
        for each, call in zip(message["tool_calls"], calls, strict=True)
    ]
    message = message | {"content": message["content"] or "", "tool_calls": written}
    # This is gpt-oss's name for it, and its template refuses it beside a text.
    if "reasoning" in message and not message["content"]:
        message["thinking"] = message["reasoning"]
    return message
