"""From a reply to one of the game's commands."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from evalsite.grading.extraction import clean

LEAST_BLEU = 0.01
_LONGEST_COMMAND = 500
_ORDERS = (1, 2, 3, 4)
_SMOOTHING = 5
# Capitals come first, since a thought can say "my next action: ...".
_MARKS = (re.compile(r"ACTION:(.*)"), re.compile(r"(?im)^[ \t]*action:(.*)"))


def read_command(reply: str) -> str | None:
    text = clean(reply)
    for mark in _MARKS:
        if found := mark.search(text):
            words = found[1][:_LONGEST_COMMAND].lower().split()
            return " ".join(words).strip("\"'. ") or None
    return None


def nearest(command: str, admissible: Sequence[str]) -> str:
    """The first of the admissible commands that are most like it, or itself if none is at all."""
    if command in admissible:
        return command
    best = max(admissible, key=lambda each: bleu(each, command), default="")
    return best if bleu(best, command) > LEAST_BLEU else command


def bleu(reference: str, candidate: str) -> float:
    """Over words, with smoothing method 4 of Chen and Cherry (2014), as NLTK computes it."""
    wanted, said = reference.split(), candidate.split()
    if set(wanted).isdisjoint(said):
        return 0
    logarithms = []
    misses = 0
    for order in _ORDERS:
        matches: float = (_runs(wanted, order) & _runs(said, order)).total()
        if not matches:
            misses += 1
            matches = math.log(len(said)) / (_SMOOTHING * 2**misses)
        if matches:
            logarithms.append(math.log(matches / max(1, len(said) - order + 1)))
    brevity = min(0, 1 - len(wanted) / len(said))
    return math.exp(brevity + math.fsum(logarithms) / len(_ORDERS))


def _runs(words: list[str], length: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[start : start + length]) for start in range(len(words) - length + 1))
