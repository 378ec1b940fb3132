"""Lays out token sequences as a tree, in which a prefix that several share appears once."""

from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple


class ScoredSequence(NamedTuple):
    """A prompt with one continuation, which begins at the index `start`."""

    tokens: list[int]
    start: int


class PrefixTree:
    """The tokens that a network must read to score some sequences, in depth-first order.

    Each token is a node. Node `a` is node `b` or comes before it in a sequence exactly if
    `a <= b < ends[a]`, which is the attention mask.

    Attributes:
        tokens: Each node's token.
        positions: Each node's place in its sequences.
        ends: For each node, the first later node that does not descend from it.
        predictors: For each sequence, the node that predicts each token of its continuation.
    """

    def __init__(self, sequences: Sequence[ScoredSequence]) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.ends: list[int] = []
        self.predictors: list[list[int]] = [[] for _ in sequences]
        path: list[int] = []
        previous: list[int] = []
        for index in sorted(range(len(sequences)), key=lambda index: sequences[index].tokens):
            read = sequences[index].tokens[:-1]  # nothing is predicted from the last token
            shared, first = shared_length(previous, read), len(self.tokens)
            for node in path[shared:]:
                self.ends[node] = first
            self.tokens += read[shared:]
            self.positions += range(shared, len(read))
            self.ends += [0] * (len(read) - shared)
            path[shared:] = range(first, len(self.tokens))
            self.predictors[index] = path[sequences[index].start - 1 :]
            previous = read
        for node in path:
            self.ends[node] = len(self.tokens) + 1  # so that the last path outlasts the tree


def shared_length(one: list[int], other: list[int]) -> int:
    """How many tokens two sequences have in common at their start."""
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))
