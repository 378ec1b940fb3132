"""Tool calls under vLLM: whose parser reads them, and what a request with tools holds.

A parser that vLLM is started with acts on every request: it can strip or constrain plain replies,
and stops the start if the tokenizer lacks its tokens. So vLLM only writes the prompt, and evalsite
reads the calls, unless the user names a parser or the model is gpt-oss, which vLLM always parses.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runners.conversation import Reply, Request, Sampling, Tool
from runners.errors import Unsupported
from runners.local.think_tags import is_still_thinking
from runners.local.tools.reading import with_calls
from runners.local.tools.template import (
    PROBE_TOOLS,
    PROBES,
    ToolSupport,
    check_shown,
    for_template,
)

if TYPE_CHECKING:
    from runners.local.vllm.client import VllmClient


def parser_flags(engine: Mapping[str, Any], is_gpt_oss: bool) -> dict[str, Any]:
    """The flags that turn vLLM's own tool parser on, where it is to be used."""
    parser = engine.get("tool_call_parser", "openai" if is_gpt_oss else None)
    return {"enable_auto_tool_choice": True, "tool_call_parser": parser} if parser else {}


class VllmTools:
    """Sends the requests that offer tools, or hold earlier calls, to a running vLLM."""

    def __init__(
        self,
        client: "VllmClient",
        flags: Mapping[str, Any],
        *,
        is_gpt_oss: bool,
        has_mistral_tokenizer: bool,
    ) -> None:
        """`flags` are those that the engine was started with."""
        self._client = client
        self._vllm_parses = bool(flags.get("enable_auto_tool_choice"))
        self._hides_tools = bool(flags.get("exclude_tools_when_tool_choice_none"))
        self._has_mistral_tokenizer = has_mistral_tokenizer
        self._support = ToolSupport() if is_gpt_oss else None  # whose prompts use no template
        self._probing = asyncio.Lock()

    async def chat(self, request: Request, sampling: Sampling) -> Reply:
        support, tools = await self._template_support(), for_template(request.tools)
        support.check(tools, request.messages)
        messages = support.conversation(request.messages)
        if not tools:
            return await self._client.chat(messages, sampling)
        if self._vllm_parses:
            return await self._parsed_by_vllm(messages, sampling, tools)
        if not support.format:
            raise Unsupported(
                "evalsite does not know the format of its tool calls. Name vLLM's parser for it in "
                "`engine.tool_call_parser`, and if it thinks, in `engine.reasoning_parser` too"
            )
        if self._hides_tools:
            raise Unsupported("`engine.exclude_tools_when_tool_choice_none` hides them. Remove it")
        fields = {
            "tools": tools,
            "tool_choice": "none",  # the prompt has the tools, and the reply is left as it is
            # Mistral's tokenizer keeps the tokens of calls anyway, and otherwise breaks Chinese.
            "skip_special_tokens": self._has_mistral_tokenizer,
            "spaces_between_special_tokens": False,
        }
        raw, prompt = await self._client.complete(messages, sampling, fields)
        if prompt:
            check_shown(tools, prompt)
        # A reasoning parser has already taken out the thinking that the prompt may open.
        opening = "" if self._client.parses_reasoning else prompt
        called = with_calls(raw, opening, support.format, tools, self._client.special_tokens)
        return called or self._client.cleaned(raw, prompt, always=True)

    async def _parsed_by_vllm(
        self, messages: list[Any], sampling: Sampling, tools: Sequence[Tool]
    ) -> Reply:
        fields = {"tools": tools, "tool_choice": "auto"}
        raw, prompt = await self._client.complete(messages, sampling, fields)
        if prompt:
            check_shown(tools, prompt)
        # vLLM gives the finish reason "tool_calls" even to a truncated reply.
        if raw.tool_calls and (raw.completion_tokens or 0) >= sampling["max_tokens"]:
            raw = replace(raw, finish_reason="length")
        reply = self._client.cleaned(raw, prompt, always=True)
        is_split = self._client.parses_reasoning or reply.reasoning
        if reply.tool_calls and not is_split and is_still_thinking(reply.text, prompt):
            raise Unsupported(
                "vLLM's tool parser took its thinking for a call. Set `engine.reasoning_parser` too"
            )
        return reply

    async def _template_support(self) -> ToolSupport:
        async with self._probing:
            self._support = self._support or await self._probe()
        return self._support

    async def _probe(self) -> ToolSupport:
        if not self._has_mistral_tokenizer:
            prompts = [await self._client.prompt_of(each, PROBE_TOOLS) for each in PROBES]
            return ToolSupport.shown_by(*prompts)
        # With this tokenizer, vLLM takes earlier calls in a chat request but not in /tokenize.
        found = ToolSupport.shown_by(await self._client.prompt_of(PROBES[0], PROBE_TOOLS), "", "")
        return replace(found, shows_calls=found.shows_tools, shows_parallel_calls=True)
