"""The client of a vLLM server that evalsite has started."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any

import aiohttp

from runners.api.chat_completions import read_completion
from runners.continuations import opening_tokens, split_tokens, texts_to_tokenize
from runners.conversation import Reply, Request, Sampling, Tool
from runners.errors import ModelUnusable, RequestFailed
from runners.http import ChatCall
from runners.http.api_errors import classify, parse_json
from runners.http.client import Unreachable
from runners.http.server_pool import ServerPool
from runners.local.engine.process import EngineProcess
from runners.local.engine.remedies import VLLM_ANSWERING, VLLM_STARTING
from runners.local.runner import GREETING
from runners.local.think_tags import SpecialTokens, with_opening_tag

POLL_SECONDS = 0.2
CHECK_TIMEOUT = 30.0
EXIT_WAIT_SECONDS = 5.0
RETRIES = 2
# A request may wait in the engine's queue for hours, and sending it again would not help.
REQUEST_TIMEOUT = 7 * 24 * 3600.0


class VllmClient:
    """Sends requests to our own vLLM server, and reports its death with the cause from its log."""

    def __init__(
        self,
        process: EngineProcess,
        address: str,
        key: str,
        model: str,
        concurrency: int,
        fields: dict[str, Any],
        *,
        parses_reasoning: bool,
    ) -> None:
        """`fields` go into each request. Set `parses_reasoning` if vLLM removes think tags."""
        self._process = process
        self._model = model
        self._fields = fields
        self.parses_reasoning = parses_reasoning
        self.special_tokens = SpecialTokens(())
        headers = {"Authorization": f"Bearer {key}"}
        self._servers = ServerPool(
            [f"{address}/v1"],
            concurrency=concurrency,
            retries=RETRIES,
            headers=headers,
            secrets=[key],
        )
        self._control = aiohttp.ClientSession(
            address,
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=CHECK_TIMEOUT),
            connector=aiohttp.TCPConnector(limit=0),
        )
        self._context = 0
        self._add_bos = False
        self._opening: list[int] = []

    async def close(self) -> None:
        await self._servers.close()
        await self._control.close()

    async def wait_until_ready(self) -> str:
        """Wait until vLLM answers, and return its version."""
        remedy = "Check the model's `engine` settings, its files, and that vLLM suits this machine."
        while not await self._is_healthy():
            if await self._process.ends_within(POLL_SECONDS):
                raise self._process.failure("while starting", remedy, VLLM_STARTING)
        try:
            await self._learn_prompt_format()
            async with self._control.get("/version", raise_for_status=True) as response:
                return str((await response.json())["version"])
        except (aiohttp.ClientError, TimeoutError):
            await self._process.ends_within(EXIT_WAIT_SECONDS)
            raise self._process.failure("while starting", remedy, VLLM_STARTING) from None

    async def chat(self, messages: Sequence[Any], sampling: Sampling) -> Reply:
        return self.cleaned(*await self.complete(messages, sampling, {}))

    async def complete(
        self, messages: Sequence[Any], sampling: Sampling, fields: Mapping[str, Any]
    ) -> tuple[Reply, str]:
        """Send a chat request with extra `fields`. Returns vLLM's reply and its prompt, or ""."""
        prompt = ""

        def read(response: str) -> Reply | None:
            nonlocal prompt
            reply = read_completion(response)
            if reply and (fields or reply.finish_reason == "length"):
                prompt = parse_json(response).get("prompt_text") or ""
            return reply

        skips_special = not self.special_tokens.hold_think_tags
        payload = {
            "model": self._model,
            "messages": messages,
            "add_special_tokens": self._add_bos,
            "skip_special_tokens": skips_special,
            "spaces_between_special_tokens": skips_special,
            "return_prompt_text": True,
            **self._fields,
            **fields,
            **sampling,
            # vLLM lowers the limit to what fits, but refuses one above the whole context window.
            "max_tokens": min(sampling["max_tokens"], self._context),
        }
        call = ChatCall("chat/completions", payload, read, REQUEST_TIMEOUT)
        try:
            reply = await self._servers.post(call)
            return reply, prompt
        except (RequestFailed, Unreachable) as error:
            raise await self._explained(error) from None

    async def score(self, request: Request) -> Reply:
        """Score a request's continuations, through the routes of `evalsite_scoring`."""
        started = monotonic()
        encoded = await self._call("tokenize", texts=texts_to_tokenize(request))
        tokens = split_tokens(encoded, self._opening)
        reply = Reply("", "too_long", completion_tokens=0, served_model=self._model)
        if tokens.longest <= self._context:
            scored = await self._call("score", model=self._model, **tokens._asdict())
            logprobs = list(map(float, scored))
            reply = replace(
                reply, finish_reason="stop", logprobs=logprobs, prompt_tokens=tokens.size
            )
        return replace(reply, latency=monotonic() - started)

    async def _call(self, route: str, **arguments: Any) -> Any:
        patience = aiohttp.ClientTimeout(total=REQUEST_TIMEOUT)
        try:
            # aiohttp sends a PUT again if vLLM has closed the idle connection, but no POST.
            async with self._control.put(
                f"/evalsite/{route}", json=arguments, timeout=patience
            ) as response:
                if response.status != 200:
                    raise RequestFailed(classify(response.status, await response.text()).message)
                return await response.json()
        except (RequestFailed, aiohttp.ClientError) as error:
            raise await self._explained(error) from None

    async def _explained(self, error: Exception) -> Exception:
        """What to raise for a failed request: its own failure, or the engine's if that has died."""
        if await self._is_healthy():
            return RequestFailed(str(error))
        await self._process.ends_within(EXIT_WAIT_SECONDS)
        return self._process.failure("while answering", "Run again to resume.", VLLM_ANSWERING)

    def cleaned(self, reply: Reply, prompt: str, *, always: bool = False) -> Reply:
        """A reply with its think tags, and no other special tokens. See `without_others`."""
        text = self.special_tokens.without_others(reply.text, always=always)
        if reply.finish_reason == "length" and not (self.parses_reasoning or reply.reasoning):
            text = with_opening_tag(text, prompt)
        return replace(reply, text=text)

    async def prompt_of(self, messages: Sequence[Any], tools: Sequence[Tool]) -> str:
        """The text of the prompt that vLLM writes, or "" if its template refuses the messages."""
        request = {"messages": messages, "tools": tools, **self._fields}
        try:
            async with self._control.post("/tokenize", json=request) as response:
                if response.status != 200 and await self._is_healthy():
                    return ""
                request = {"tokens": (await response.json())["tokens"]}
            async with self._control.post("/detokenize", json=request) as response:
                return str((await response.json())["prompt"])
        except (aiohttp.ClientError, TimeoutError, KeyError) as error:
            raise await self._explained(error) from None

    async def _is_healthy(self) -> bool:
        try:
            async with self._control.get("/health") as response:
                return response.status == 200
        except (aiohttp.ClientError, TimeoutError):
            return False

    async def _learn_prompt_format(self) -> None:
        """Find the context length, and whether to add a BOS token that the template lacks."""
        chat = await self._tokenize(messages=GREETING, add_special_tokens=False, **self._fields)
        bare = (await self._tokenize(prompt="Hello", add_special_tokens=False))["tokens"]
        marked = (await self._tokenize(prompt="Hello", add_special_tokens=True))["tokens"]
        self._context = chat["max_model_len"]
        self._opening = opening_tokens(marked, bare)
        if marked[0] != bare[0] and marked[:1] != chat["tokens"][:1]:
            if marked[1:] != bare:
                raise ModelUnusable(
                    "the chat template writes no BOS token, and the tokenizer cannot add one "
                    "without ending the prompt. Set `chat_template` to a file that begins with "
                    "{{ bos_token }}."
                )
            self._add_bos = True

    async def _tokenize(self, **request: Any) -> Any:
        async with self._control.post("/tokenize", json=request) as response:
            if response.status == 200:
                return await response.json()
            said = classify(response.status, await response.text()).message.rstrip(".")
        raise ModelUnusable(
            f"vLLM cannot turn a conversation into a prompt ({said}). "
            "Set `chat_template` to a Jinja file that suits the model."
        )
