"""Batched generation that reads a shared prompt prefix once, and drops rows as they finish.

Both edit the attention cache between calls of `generate`, so they need a plain `DynamicCache`.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import torch
import transformers
from transformers.generation import GenerateDecoderOnlyOutput

from runners.local.transformers.worker.reply import GrowingReply

# Dropping rows copies the cache, so it waits until this share of them has finished.
SHARE_TO_DROP = 1 / 8
# A shorter shared prefix, summed over the rows, saves less than its own step costs.
TOKENS_WORTH_SHARING = 64
# Early releases of transformers 5 know only the second name, and later ones warn of it.
CACHE = "cache" if hasattr(GenerateDecoderOnlyOutput, "cache") else "past_key_values"

# Called after each step. It gives the rows that go on, or none to end the batch.
AfterStep = Callable[[], Sequence[GrowingReply]]


class PaddedGeneration:
    """Generates tokens for a left-padded batch of replies."""

    def __init__(self, network: Any, context: int, padding: int) -> None:
        self._network = network
        self._context = context
        self._padding = padding
        self.edits_cache = self._has_plain_cache()

    def run(self, batch: Sequence[GrowingReply], after_step: AfterStep) -> None:
        """Generate until `after_step` returns no replies to continue, or the context is full."""
        width = max(map(len, batch))
        with torch.inference_mode():
            cache = self._common_opening(batch, width) if self.edits_cache else None
            while True:
                going_on, cache, width = self._generate(batch, width, cache, after_step)
                if not going_on or width == self._context:
                    return
                cache.batch_select_indices(self._tensor([batch.index(row) for row in going_on]))
                batch = going_on

    def _generate(
        self, batch: Sequence[GrowingReply], width: int, cache: Any, after_step: AfterStep
    ) -> tuple[Sequence[GrowingReply], Any, int]:
        # On MPS, `generate` runs one step more after it is told to stop, and then undoes it.
        going_on, has_stopped = batch, False

        def steer(_: Any, scores: Any) -> Any:
            for index, row in enumerate(batch):
                if row.is_steered and not (row.finish_reason or has_stopped):
                    row.steer(scores[index])
            return scores

        def record(tokens: Any, *_: Any, **__: Any) -> Any:
            nonlocal going_on, has_stopped
            if not has_stopped:
                for row, token in zip(batch, tokens[:, -1].tolist(), strict=True):
                    if not row.finish_reason:
                        row.append(token)
                going_on = after_step()
                drops = self.edits_cache and len(going_on) <= len(batch) * (1 - SHARE_TO_DROP)
                has_stopped = drops or not going_on
            return torch.full((len(batch),), has_stopped, device=tokens.device)

        tokens = [[self._padding] * (width - len(row)) + row.prompt + row.written for row in batch]
        mask = [[0] * (width - len(row)) + [1] * len(row) for row in batch]
        output = self._network.generate(
            input_ids=self._tensor(tokens),
            attention_mask=self._tensor(mask),
            logits_processor=transformers.LogitsProcessorList([steer]),
            stopping_criteria=transformers.StoppingCriteriaList([record]),
            max_length=self._context,
            return_dict_in_generate=True,
            **({} if cache is None else {CACHE: cache}),
        )
        return going_on, output.get(CACHE), output.sequences.shape[1]

    def _common_opening(self, batch: Sequence[GrowingReply], width: int) -> Any:
        """The attention cache of the prefix that all prompts share, or None if it is too short."""
        columns = zip(*(row.prompt[:-1] for row in batch), strict=False)
        opening = [same[0] for same in takewhile(lambda column: len(set(column)) == 1, columns)]
        if len(opening) * (len(batch) - 1) < TOKENS_WORTH_SHARING:
            return None
        cache = self._cache_of(opening)
        # Each row is shifted by its padding. The mask hides whatever stands in the padding.
        shifts = self._tensor([[width - len(row)] for row in batch])
        places = (self._tensor(range(len(opening))) - shifts).clamp(min=0)
        for layer in cache.layers:
            layer.keys = layer.keys[0][:, places].transpose(0, 1)
            layer.values = layer.values[0][:, places].transpose(0, 1)
        return cache

    def _cache_of(self, tokens: list[int]) -> Any:
        return self._network.generate(
            input_ids=self._tensor([tokens]),
            attention_mask=self._tensor([[1] * len(tokens)]),
            max_new_tokens=1,
            return_dict_in_generate=True,
        ).get(CACHE)

    def _has_plain_cache(self) -> bool:
        """Whether the model's cache is just keys and values for every token of every layer."""
        config = self._network.config
        rope = getattr(config, "rope_parameters", None) or {}
        # These positions depend on the prompt's whole length, and those of images on more.
        if rope.get("rope_type") in ("dynamic", "longrope") or config.sub_configs:
            return False
        with torch.inference_mode():
            cache = self._cache_of([self._padding])
        return type(cache) is transformers.DynamicCache and all(
            type(layer) is transformers.DynamicLayer and layer.get_seq_length() == 1
            for layer in cache.layers
        )

    def _tensor(self, values: Any) -> Any:
        return torch.tensor(values, device=self._network.device)
