"""The worker's requests for log-probabilities, which are scored together as they gather."""

from collections.abc import Callable
from typing import Any

from runners.continuations import ScoredTokens, split_tokens
from runners.errors import RequestFailed
from runners.local.transformers.worker.model import ChatModel, is_out_of_memory
from runners.local.transformers.worker.prefix_tree import ScoredSequence
from runners.local.transformers.worker.scoring import Scorer


class ScoringQueue:
    """Scores the waiting requests, and sends each result as soon as it is whole.

    Attributes:
        waiting: The `texts_to_tokenize` of each request, by its id.
    """

    def __init__(self, model: ChatModel, send: Callable[[dict[str, Any]], None]) -> None:
        self._model = model
        self._scorer = Scorer(model.network)
        self._send = send
        self.waiting: dict[int, list[str]] = {}

    def run(self) -> None:
        """Answer every request that is waiting."""
        unscored = self._tokenized()
        while unscored:
            try:
                self._score(unscored)
                return
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback keeps the pass's tensors alive.
            self._model.release_memory()
            if not self._scorer.halve():
                longest = max(unscored, key=lambda id: unscored[id].longest)
                length = unscored.pop(longest).longest
                problem = f"out of memory at {length} tokens; use a device with more memory"
                self._send({"id": longest, "failed": problem})

    def forget(self) -> None:
        """Free the memory that is kept for later requests."""
        self._scorer.forget()

    def _tokenized(self) -> dict[int, ScoredTokens]:
        """Take the waiting requests, and answer those that cannot be scored."""
        waiting, self.waiting, tokenized = self.waiting, {}, {}
        encoded = iter(self._model.encode([text for texts in waiting.values() for text in texts]))
        for id, texts in waiting.items():
            try:
                tokens = split_tokens([next(encoded) for _ in texts], self._model.opening)
            except RequestFailed as error:
                self._send({"id": id, "failed": str(error)})
                continue
            if tokens.longest > self._model.context:
                self._send({"id": id, "result": {"finish_reason": "too_long"}})
            else:
                tokenized[id] = tokens
        return tokenized

    def _score(self, unscored: dict[int, ScoredTokens]) -> None:
        """Score these requests, and remove each from `unscored` as it is answered."""
        owners, sequences = [], []
        for id, (prompt, continuations) in unscored.items():
            owners += [id] * len(continuations)
            sequences += [ScoredSequence(prompt + each, len(prompt)) for each in continuations]
        found: dict[int, dict[int, float]] = {id: {} for id in unscored}
        for index, logprob in self._scorer.scores(sequences):
            id = owners[index]
            found[id][index] = logprob
            if len(found[id]) == len(unscored[id].continuations):
                tokens = unscored.pop(id)
                logprobs = [found[id][index] for index in sorted(found[id])]
                self._send(
                    {"id": id, "result": {"logprobs": logprobs, "prompt_tokens": tokens.size}}
                )
