"""Middleware that adds two routes to vLLM, which score continuations with its prefix cache.

Through vLLM's own API, a request for prompt log-probabilities bypasses that cache, so few-shot
examples would be read again for every option. Like `evalsite_key`, this file stands alone.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from starlette.requests import Request
from starlette.responses import JSONResponse

Tokens = tuple[int, ...]

log = logging.getLogger(__name__)


class ScoringRoutes:
    def __init__(self, app: Any) -> None:
        self._app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        route = _ROUTES.get(scope.get("path"))
        if route is None:
            await self._app(scope, receive, send)
            return
        try:
            response = await route(scope["app"].state, **await Request(scope, receive).json())
        except Exception as error:  # the client reports it, and checks whether vLLM lives
            log.exception("Scoring failed")
            response = JSONResponse({"error": f"{type(error).__name__}: {error}"}, 500)
        await response(scope, receive, send)


async def _tokenize(state: Any, texts: list[str]) -> Any:
    tokenizer = state.engine_client.get_tokenizer()
    return JSONResponse([tokenizer.encode(text, add_special_tokens=False) for text in texts])


async def _score(state: Any, model: str, prompt: list[int], continuations: list[list[int]]) -> Any:
    # Not at the top, so that a vLLM which has moved these can still generate.
    from vllm import SamplingParams
    from vllm.inputs import tokens_input

    models = state.openai_serving_models
    adapter = None if models.is_base_model(model) else models.lora_requests[model]
    known: dict[Tokens, float] = {}  # of the last token of a continuation's beginning

    async def read(stem: Tokens, next_tokens: set[int], with_stem: bool) -> None:
        tokens = [*prompt, *stem]
        settings = SamplingParams(
            max_tokens=1,
            temperature=0,
            detokenize=False,
            logprob_token_ids=sorted(next_tokens),
            prompt_logprobs=0 if with_stem and stem else None,
            skip_reading_prefix_cache=False,
        )
        outputs = state.engine_client.generate(
            tokens_input(tokens), settings, f"score-{uuid4().hex}", lora_request=adapter
        )
        *_, output = [each async for each in outputs]
        for token in next_tokens:
            known.setdefault((*stem, token), output.outputs[0].logprobs[0][token].logprob)
        # What a cached token predicts is left out or undefined, so rows count from the end.
        usable = min(len(stem), len(tokens) - output.num_cached_tokens - 1)
        for length, row in zip(
            range(len(stem), len(stem) - usable, -1),
            reversed(output.prompt_logprobs or ()),
            strict=False,
        ):
            if row and stem[length - 1] in row:
                known.setdefault(stem[:length], row[stem[length - 1]].logprob)

    async def read_all(wanted: Iterable[Tokens], *, with_stem: bool) -> None:
        by_stem: dict[Tokens, set[int]] = defaultdict(set)
        for each in wanted:
            by_stem[each[:-1]].add(each[-1])
        await asyncio.gather(*(read(*each, with_stem) for each in by_stem.items()))

    steps = [[tuple(each[: end + 1]) for end in range(len(each))] for each in continuations]
    await read_all((each[-1] for each in steps), with_stem=True)
    # Where the cache reached into a continuation, those tokens are scored one at a time.
    await read_all([step for each in steps for step in each if step not in known], with_stem=False)
    # As text, since JSON has no NaN.
    return JSONResponse([str(sum(known[step] for step in each)) for each in steps])


_ROUTES: dict[str, Any] = {"/evalsite/tokenize": _tokenize, "/evalsite/score": _score}
