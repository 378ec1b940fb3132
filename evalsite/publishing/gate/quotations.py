"""Finding closed questions in a text, in one pass however many there are.

Each run of a few words in a closed question is a seed, unless a public text has it too. Where a
text holds a seed, the two are compared in both directions to see how far they agree.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalsite.publishing.gate.closed_questions import ClosedQuestion
from evalsite.publishing.gate.reading import unescaped, words

_SEED_WORDS = 6
# In bytes of letters and digits, so that a Chinese character weighs about as much as a word.
_STRETCH = 80
_STRETCH_OF_KEY = 160  # solutions to different problems have much in common
_WHOLE = 20
_WHOLE_BEFORE_OPTIONS = 45  # "Which of these is true?" is nobody's secret
_FILTER_BITS = 25
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TEXTS_AT_ONCE = 2000

_Hashes = NDArray[np.uint64]


class _Passage(NamedTuple):
    question: ClosedQuestion
    text: str
    least_whole: float  # the weight from which all of it counts as a quotation
    least_stretch: int


class Quotations:
    """An index of closed questions, for finding those that a text quotes."""

    def __init__(self, closed: Iterable[ClosedQuestion], public_texts: Iterable[str]) -> None:
        self._passages = list(chain.from_iterable(map(_passages, closed)))
        listed = [words(unescaped(passage.text)) for passage in self._passages]
        self._starts = np.cumsum([0, *map(len, listed)])
        self._words = list(chain.from_iterable(listed))
        seeds = _seeds(self._words)
        passage_of = np.repeat(np.arange(len(listed)), np.diff(self._starts))
        is_inside = passage_of[: len(seeds)] == passage_of[_SEED_WORDS - 1 :]
        self._index(seeds, is_inside)

        is_public = np.zeros(len(self._seeds), bool)
        texts = list(public_texts) if len(self._seeds) else []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = unescaped("\n".join(texts[start : start + _TEXTS_AT_ONCE]))
            is_public[self._look_up(words(batch))[1]] = True
        is_shared = np.isin(seeds, self._seeds[is_public]) & is_inside
        self._index(seeds, is_inside & ~is_shared)

        weights = np.fromiter((len(word.encode()) for word in self._words), np.int64)
        self._weight = np.concatenate([[0], np.cumsum(weights)])
        for offset in range(_SEED_WORDS):
            weights[np.flatnonzero(is_shared) + offset] = 0
        self._own_weight = np.concatenate([[0], np.cumsum(weights)])

    def quoted_in(self, text: str) -> Iterator[ClosedQuestion]:
        """Yield the closed questions that `text` quotes. It must be unescaped already."""
        if not len(self._seeds):
            return
        said, own = words(text), self._words
        hits, seeds = self._look_up(said)
        origins = self._origins[seeds]
        passages = np.searchsorted(self._starts, origins, side="right") - 1
        compared: dict[tuple[int, int], int] = {}  # how far, by passage and alignment
        for hit, origin, number in np.column_stack([hits, origins, passages]).tolist():
            shift = hit - origin
            if origin < compared.get((number, shift), 0):
                continue
            first, last = self._starts[number : number + 2].tolist()
            start = end = origin
            while start > max(first, -shift) and own[start - 1] == said[start - 1 + shift]:
                start -= 1
            while end < last and end + shift < len(said) and own[end] == said[end + shift]:
                end += 1
            compared[number, shift] = end
            passage = self._passages[number]
            if self._own_weight[end] - self._own_weight[start] >= passage.least_stretch or (
                (start, end) == (first, last)
                and self._weight[end] - self._weight[start] >= passage.least_whole
            ):
                yield passage.question

    def _index(self, seeds: _Hashes, is_wanted: NDArray[np.bool_]) -> None:
        self._seeds, firsts = np.unique(seeds[is_wanted], return_index=True)
        self._origins = np.flatnonzero(is_wanted)[firsts]
        self._filter = np.zeros(2**_FILTER_BITS, bool)
        self._filter[_slots(self._seeds)] = True

    def _look_up(self, said: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Find indexed word n-grams in `said`. Returns their positions there and in the index."""
        seeds = _seeds(said)
        likely = np.flatnonzero(self._filter[_slots(seeds)])
        found = np.searchsorted(self._seeds, seeds[likely]) % len(self._seeds)
        is_seed = self._seeds[found] == seeds[likely]
        return likely[is_seed], found[is_seed]


def _passages(question: ClosedQuestion) -> Iterator[_Passage]:
    whole = _WHOLE_BEFORE_OPTIONS if question.options else _WHOLE
    yield _Passage(question, question.text, whole, _STRETCH)
    rest = [(text, _STRETCH) for text in (*question.options, *sorted(question.further_texts))]
    keys = (question.reference, *sorted(question.given_replies))
    for text, stretch in [*rest, *((key, _STRETCH_OF_KEY) for key in keys)]:
        if len(text.encode()) >= stretch:
            yield _Passage(question, text, np.inf, stretch)


def _seeds(said: Sequence[str]) -> _Hashes:
    hashes = np.fromiter(map(hash, said), np.int64, len(said)).view(np.uint64)
    count = max(len(said) - _SEED_WORDS + 1, 0)
    seeds = np.zeros(count, np.uint64)
    for offset in range(_SEED_WORDS):
        seeds += hashes[offset : offset + count]
        seeds *= _MIXER
    return seeds


def _slots(seeds: _Hashes) -> NDArray[np.int64]:
    return (seeds >> np.uint64(64 - _FILTER_BITS)).view(np.int64)
