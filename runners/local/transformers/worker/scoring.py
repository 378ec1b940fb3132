"""Computes the log-probabilities of continuations, reading each shared prefix once."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from inspect import signature
from typing import Any

import torch
from transformers import DynamicCache

from runners.local.transformers.worker.generation import CACHE
from runners.local.transformers.worker.prefix_tree import PrefixTree, ScoredSequence, shared_length
from runners.local.transformers.worker.sharing import Sharing, sharing_of

# Tokens in one pass through the network. Each is compared with all the others of its pass, so a
# pass is only as large as it must be to keep the device busy.
CPU_PASS_TOKENS = 384
GPU_PASS_TOKENS = 2048
FEWEST_PASS_TOKENS = 16

# A sequence's index, and the log-probability of its continuation.
Scores = Iterator[tuple[int, float]]


class Scorer:
    """Scores sequences with a network: as a tree where that is right, or else in padded batches.

    Attributes:
        tokens_read: How many tokens have gone through the network, padding included.
    """

    def __init__(self, network: Any) -> None:
        self._network = network
        self._sharing = sharing_of(network)
        self._selects_logits = "logits_to_keep" in signature(network.forward).parameters
        self._usual_pass = CPU_PASS_TOKENS if network.device.type == "cpu" else GPU_PASS_TOKENS
        self._pass_tokens = self._usual_pass
        # The last sequence that was read and its cache, since the next may have the same examples.
        self._kept: tuple[list[int], Any] | None = None
        self.tokens_read = 0

    def scores(self, sequences: Sequence[ScoredSequence]) -> Scores:
        """Each sequence's score, as soon as it is known."""
        longest = self._sharing.longest if self._sharing else 0
        short = [index for index, each in enumerate(sequences) if len(each.tokens) <= longest + 1]
        if self._sharing and short:
            scores = self._as_tree([sequences[index] for index in short], self._sharing)
            yield from ((short[index], score) for index, score in scores)
        yield from self._in_batches(sequences, set(range(len(sequences))).difference(short))

    def halve(self) -> bool:
        """Halve the size of a pass, after one ran out of memory.

        If no size has helped, it returns False and goes back to the usual one.
        """
        may_help = self._pass_tokens > FEWEST_PASS_TOKENS
        self._pass_tokens = self._pass_tokens // 2 if may_help else self._usual_pass
        return may_help

    def forget(self) -> None:
        """Free the cache that is kept for later sequences."""
        self._kept = None

    def _as_tree(self, sequences: Sequence[ScoredSequence], sharing: Sharing) -> Scores:
        tree = PrefixTree(sequences)
        wanted = sorted(
            (node, token, index)
            for index, (tokens, start) in enumerate(sequences)
            for node, token in zip(tree.predictors[index], tokens[start:], strict=True)
        )
        tokens, positions, ends = map(self._tensor, (tree.tokens, tree.positions, tree.ends))
        # A cache holds no logits, so it can stand in for no token that predicts a scored one.
        done, cache = self._resume(min(each.tokens for each in sequences)[: wanted[0][0]])
        cached = self._tensor(range(done))
        totals = [0.0] * len(sequences)
        while done < len(tree.tokens):
            stop = min(done + self._pass_tokens, len(tree.tokens))
            new = torch.arange(done, stop, device=tokens.device)
            seen = torch.cat([cached, new])
            visible = (seen <= new[:, None]) & (new[:, None] < ends[seen])
            due = wanted[bisect_left(wanted, (done,)) : bisect_left(wanted, (stop,))]
            logprobs = self._read(
                [(0, node - done, token) for node, token, _ in due],
                input_ids=tokens[None, done:stop],
                position_ids=positions[None, done:stop],
                attention_mask=self._mask(visible, positions[new], positions[seen], sharing),
                use_cache=True,
                **{CACHE: cache},
            )
            # Later nodes descend only from the path to this pass's last one.
            needed = (ends[seen] > stop).nonzero()[:, 0]
            _keep_in(cache, needed)
            cached, done = seen[needed], stop
            for (node, _, index), logprob in zip(due, logprobs, strict=True):
                totals[index] += logprob
                if node == tree.predictors[index][-1]:
                    yield index, totals[index]
        self._kept = tokens[cached].tolist(), cache

    def _resume(self, beginning: list[int]) -> tuple[int, Any]:
        """How many of these tokens have been read before, and a cache of exactly those."""
        (read, cache), self._kept = self._kept or ([], DynamicCache()), None
        count = shared_length(read, beginning)
        _keep_in(cache, self._tensor(range(count)))
        return count, cache

    def _mask(self, visible: Any, queries: Any, keys: Any, sharing: Sharing) -> Any:
        """The network's `attention_mask`, given the positions of the queries and of the keys."""

        def additive(allowed: Any) -> Any:
            mask = torch.zeros_like(allowed, dtype=self._network.dtype)
            return mask.masked_fill_(~allowed, torch.finfo(mask.dtype).min)[None, None]

        if not sharing.window:
            return additive(visible)
        near = additive(visible & (queries[:, None] - keys < sharing.window))
        if sharing.mixes_layers:
            return {"full_attention": additive(visible), "sliding_attention": near}
        return near

    def _in_batches(self, sequences: Sequence[ScoredSequence], chosen: Iterable[int]) -> Scores:
        # Continuations that differ only in their last token, such as letters, share a row.
        rows: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for index in sorted(chosen):
            rows[tuple(sequences[index].tokens[:-1])].append(index)
        waiting = sorted(rows, key=len, reverse=True)
        while waiting:
            width = len(waiting[0])
            count = max(1, self._pass_tokens // width)
            batch, waiting = waiting[:count], waiting[count:]
            members = [(row, index) for row, read in enumerate(batch) for index in rows[read]]
            wanted = [
                (row, place - 1, sequences[index].tokens[place])
                for row, index in members
                for place in range(sequences[index].start, len(sequences[index].tokens))
            ]
            # Padding on the right needs no mask, since no token depends on later ones.
            padded = self._tensor([read + read[-1:] * (width - len(read)) for read in batch])
            logprobs = iter(self._read(wanted, input_ids=padded, use_cache=False))
            for _, index in members:
                tokens, start = sequences[index]
                yield index, sum(next(logprobs) for _ in tokens[start:])

    def _read(self, wanted: Sequence[tuple[int, int, int]], **inputs: Any) -> list[float]:
        """Run the network once. Returns the log-probability of each (row, column, next token)."""
        self.tokens_read += inputs["input_ids"].numel()
        rows, columns, tokens = self._tensor(wanted).reshape(-1, 3).T
        if self._selects_logits:
            inputs["logits_to_keep"], columns = columns.unique(return_inverse=True)
        with torch.inference_mode():
            logits = self._network(**inputs).logits
        logprobs = logits.log_softmax(-1, dtype=torch.float32)[rows, columns, tokens]
        return list(logprobs.tolist())

    def _tensor(self, numbers: Sequence[Any]) -> Any:
        return torch.tensor(numbers, dtype=torch.long, device=self._network.device)


def _keep_in(cache: Any, places: Any) -> None:
    """Drop all tokens from a cache but those at these places."""
    for layer in cache.layers:
        layer.keys, layer.values = layer.keys[:, :, places], layer.values[:, :, places]
