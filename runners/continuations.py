"""Requests for log-probabilities: which tokens are scored, and which results can be believed.

The split into the prompt's tokens and a continuation's is lm-eval's, so that the numbers agree.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from runners.conversation import Message, Reply, Request, Sampling, user_message
from runners.errors import RequestFailed

# The sampling of every request that has continuations. Neither a benchmark nor a model changes it.
NO_GENERATION: Sampling = {"max_tokens": 0}
ROUNDING = 1e-3  # how far above 0 rounding may lift a log-probability


class ScoredTokens(NamedTuple):
    """The tokens of a prompt, and those of each continuation that is scored after it."""

    prompt: list[int]
    continuations: list[list[int]]

    @property
    def size(self) -> int:
        """The number of tokens, counting the prompt's once."""
        return len(self.prompt) + sum(map(len, self.continuations))

    @property
    def longest(self) -> int:
        """The length of the prompt with its longest continuation."""
        return len(self.prompt) + max(map(len, self.continuations))


def texts_to_tokenize(request: Request) -> list[str]:
    """The prompt alone, and then the prompt with each continuation.

    Whitespace at the prompt's end counts as the continuation's, since tokens start with theirs.
    """
    # JSON can carry half of a surrogate pair, which no tokenizer takes.
    prompt, *endings = (
        text.encode(errors="replace").decode()
        for text in (request.messages[0]["content"], *request.continuations)
    )
    return [prompt.rstrip(), *(prompt + ending for ending in endings)]


def separate_prompts(request: Request) -> list[Message]:
    """The texts that an API is sent for a request, each as a message, for estimating its cost."""
    return list(map(user_message, texts_to_tokenize(request)))


def opening_tokens(marked: list[int], bare: list[int]) -> list[int]:
    """The tokens that a tokenizer puts before any text, such as BOS.

    `marked` and `bare` are the tokens of one word, with and without special tokens.
    """
    return marked[: marked.index(bare[0])]


def split_tokens(encoded: Sequence[list[int]], opening: list[int]) -> ScoredTokens:
    """Split the tokens of `texts_to_tokenize`, which were encoded without special tokens."""
    prompt, *wholes = encoded
    continuations = [whole[len(prompt) :] for whole in wholes]
    if prompt[: len(opening)] != opening:
        prompt = opening + prompt
    if not (prompt and all(continuations)):
        raise RequestFailed("the tokenizer gives no token for the prompt, or for a continuation")
    return ScoredTokens(prompt, continuations)


def check_logprobs(request: Request, reply: Reply) -> None:
    """Raise `RequestFailed` unless a reply has a possible log-probability for each continuation."""
    if reply.finish_reason in ("too_long", "refused"):
        return
    logprobs, wanted = reply.logprobs or [], len(request.continuations)
    if len(logprobs) != wanted:
        raise RequestFailed(f"it gave {len(logprobs)} `logprobs` for {wanted} continuations")
    if not all(map(math.isfinite, logprobs)):
        raise RequestFailed(
            "a log-probability is NaN or infinite, as when float16 overflows or weights are "
            "damaged. Load the model in bfloat16 or float32, and check its weights"
        )
    if max(logprobs) > ROUNDING or (len(set(request.continuations)) > 1 and not any(logprobs)):
        raise RequestFailed("the log-probabilities are positive or all 0, which no model gives")
