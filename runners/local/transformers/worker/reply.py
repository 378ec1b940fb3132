"""A reply that is being generated: how its next token is chosen, and when it ends.

Each reply samples by itself, so neither its seed nor its penalties depend on the rest of the batch.
"""

from collections.abc import Callable, Set
from typing import Any

import torch
import transformers

from runners.conversation import FinishReason, Sampling
from runners.local.runner import NEUTRAL_SAMPLING
from runners.local.think_tags import with_opening_tag

# vLLM's threshold. Dividing by less would overflow.
GREEDY_BELOW = 1e-5


class GrowingReply:
    """A prompt's tokens and those generated so far, with the sampling that chooses the next."""

    def __init__(
        self,
        id: int,
        prompt: list[int],
        sampling: Sampling,
        *,
        context: int,
        end_tokens: Set[int],
        decode: Callable[[list[int]], str],
        prompt_end: str = "",
    ) -> None:
        self.id = id
        self.prompt = prompt
        self.written: list[int] = []
        self._sampling = sampling
        self._limit = min(sampling["max_tokens"], context - len(prompt))
        self._end_tokens = end_tokens
        self._decode = decode
        self._prompt_end = prompt_end
        self.is_steered = sampling["temperature"] >= GREEDY_BELOW or any(
            sampling[f"{kind}_penalty"] != NEUTRAL_SAMPLING[f"{kind}_penalty"]
            for kind in ("repetition", "presence", "frequency")
        )
        self._random: Any = None
        self.finish_reason: FinishReason | None = None if self._limit > 0 else "too_long"

    def __len__(self) -> int:
        return len(self.prompt) + len(self.written)

    def steer(self, scores: Any) -> None:
        """Apply penalties and sampling to the logits in place, so argmax gives the next token."""
        self._penalize(scores)
        if self._sampling["temperature"] >= GREEDY_BELOW:
            scores.scatter_(0, self._draw(scores), torch.inf)

    def append(self, token: int) -> None:
        self.written.append(token)
        if token in self._end_tokens or self._reached_stop_string():
            self.finish_reason = "stop"
        elif len(self.written) >= self._limit:
            self.finish_reason = "length"

    def result(self) -> dict[str, Any]:
        text = self._decode([token for token in self.written if token not in self._end_tokens])
        stops = [text.index(stop) for stop in self._sampling["stop"] if stop in text]
        text = text[: min(stops, default=None)]
        if self.finish_reason == "length":
            text = with_opening_tag(text, self._prompt_end)
        return {
            "text": text,
            "finish_reason": self.finish_reason,
            "prompt_tokens": len(self.prompt),
            "completion_tokens": len(self.written),
        }

    def _penalize(self, scores: Any) -> None:
        """Penalise the logits. As in vLLM, only `repetition_penalty` counts prompt tokens."""
        if (repetition := self._sampling["repetition_penalty"]) != 1:
            seen = torch.tensor(list({*self.prompt, *self.written}), device=scores.device)
            old = scores[seen]
            scores[seen] = torch.where(old > 0, old / repetition, old * repetition)
        presence = self._sampling["presence_penalty"]
        frequency = self._sampling["frequency_penalty"]
        if self.written and (presence or frequency):
            seen, counts = torch.tensor(self.written).unique(return_counts=True)
            scores[seen.to(scores.device)] -= (presence + frequency * counts).to(scores)

    def _draw(self, scores: Any) -> Any:
        sampling = self._sampling
        scores = scores[None] / sampling["temperature"]
        if sampling["min_p"] > 0:
            scores = transformers.MinPLogitsWarper(sampling["min_p"])(None, scores)
        if sampling["top_k"] > 0:
            scores = transformers.TopKLogitsWarper(sampling["top_k"])(None, scores)
        if sampling["top_p"] < 1:
            scores = transformers.TopPLogitsWarper(sampling["top_p"])(None, scores)
        if self._random is None:
            self._random = torch.Generator(scores.device)
            seed = sampling["seed"]
            self._random.manual_seed(self._random.seed() if seed is None else seed)
        return torch.multinomial(scores[0].softmax(-1), 1, generator=self._random)

    def _reached_stop_string(self) -> bool:
        stops = self._sampling["stop"]
        if not stops:
            return False
        # A token is at least a byte. One more, since decoding may drop the first token's space.
        window = max(len(stop.encode()) for stop in stops) + 1
        end = self._decode(self.written[-window:])
        return any(stop in end for stop in stops)
