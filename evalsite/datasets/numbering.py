"""Matching questions across versions of a file, after rows have moved or typos were fixed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from evalsite.core.question import Question, context_of, identity_hash
from evalsite.datasets.cells import wording_of
from evalsite.util.grouping import grouped

_TOKEN = re.compile(r"[a-z0-9]+|\S")
_NUMBER = re.compile(r"\d+")
_TYPO_LENGTH, _TYPO_LIKENESS = 60, 0.6  # of the words that differ
# How much of a text may differ in a question that is perhaps the same: in its row, and elsewhere.
_IN_PLACE, _ELSEWHERE = 0.6, 0.3
_MOST_COMPARED = 200


class Numbered(NamedTuple):
    """A question's id, content hash, wording and answer key in one version of a benchmark."""

    id: str
    content: str  # its `identity_hash`
    wording: str  # empty if it is known only from a release without texts
    reference: str | None  # None if unknown
    twins: Sequence[str] = ()  # the ids of all with this content, if there are several


def numbered(
    id: str,
    content: str,
    text: str,
    options: Sequence[str] | None,
    reference: str | None,
    context: str | None = None,
) -> Numbered:
    # A blank line sets the context apart, for `without_context`.
    parts = ("\n".join(wording_of(text, options)), *wording_of(context or "", ()))
    return Numbered(id, content, "\n\n".join(parts) if context else parts[0], reference)


def without_context(wording: str) -> str:
    """A `Numbered` wording as published transcripts give it: only the text and options."""
    return wording.partition("\n\n")[0]


class Numbering:
    """One version of a benchmark's questions, indexed to match those of another version."""

    def __init__(self, questions: Iterable[Numbered] = ()) -> None:
        self.by_id = {question.id: question for question in questions}
        self._by_content = self._grouped(lambda question: question.content)
        for twins in (each for each in self._by_content.values() if len(each) > 1):
            ids = [twin.id for twin in twins]
            self.by_id |= {twin.id: twin._replace(twins=ids) for twin in twins}

    @classmethod
    def of(cls, questions: Iterable[Question]) -> "Numbering":
        return cls(
            numbered(q.id, identity_hash(q), q.text, q.options, q.reference, context_of(q))
            for q in questions
        )

    @cached_property
    def by_wording(self) -> dict[str, list[Numbered]]:
        return self._grouped(lambda question: question.wording)

    def id_of(self, question: Numbered, source: "Numbering") -> str | None:
        """This version's id for a question of the version `source`. None if gone or ambiguous."""
        if exact := self.copies_of(question):
            twins = list(question.twins) or [question.id]
            if len(exact) == len(twins) and set(exact) != set(twins):
                return exact[twins.index(question.id)]
            return question.id if question.id in exact else None
        found = self._with_another_key(question, source) or [
            each.id for each in self._newcomers(question, source) if is_typo(question, each)
        ]
        if question.id in found:
            return question.id
        return found[0] if len(found) == 1 else None

    def copies_of(self, question: Numbered) -> list[str]:
        """The ids of this version's questions that have the same content hash as `question`."""
        return [each.id for each in self._by_content.get(question.content, ())]

    def possible_ids(self, question: Numbered, source: "Numbering") -> list[str]:
        """All of this version's ids that might match a question from the version `source`."""
        if found := self.copies_of(question) or self._with_another_key(question, source):
            return found
        shares = {each.id: _share(question, each) for each in self._newcomers(question, source)}
        found = [question.id] if shares.get(question.id, 1) <= _IN_PLACE else []
        nearest = min(shares, key=shares.__getitem__, default=None)
        if nearest and nearest not in found and shares[nearest] <= _ELSEWHERE:
            found.append(nearest)
        return found

    def _with_another_key(self, question: Numbered, source: "Numbering") -> list[str]:
        alike = self.by_wording.get(question.wording, ()) if question.wording else ()
        ids = [each.id for each in alike if not source._has_beside(each, question)]
        return [question.id] if question.id in ids and len(ids) > 1 else ids

    def _has_beside(self, other: Numbered, question: Numbered) -> bool:
        return any(each.id != question.id for each in self._by_content.get(other.content, ()))

    def _newcomers(self, question: Numbered, source: "Numbering") -> list[Numbered]:
        """Possible edits of `question`: those new since `source` with its id or its numbers."""
        numbers = _numbers(question)
        kin = self._by_numbers.get(numbers, []) if question.wording else []
        found = [each for each in kin if each.wording and each.wording not in source.by_wording]
        # That many new questions are a new dataset, and not a few corrected rows.
        found = found if len(found) <= _MOST_COMPARED else []
        here = self.by_id.get(question.id)
        if here and here.id not in {each.id for each in found}:
            is_known = here.wording and here.wording in source.by_wording
            found += [] if is_known or source._has_beside(here, question) else [here]
        return found

    @cached_property
    def _by_numbers(self) -> dict[str, list[Numbered]]:
        return self._grouped(_numbers)

    def _grouped(self, key: Callable[[Numbered], str]) -> dict[str, list[Numbered]]:
        return grouped((key(question), question) for question in self.by_id.values())


def is_typo(old: Numbered, new: Numbered) -> bool:
    """Whether two questions differ only by a typo, and have the same answer key and numbers."""
    if old.reference not in (None, new.reference) or _numbers(old) != _numbers(new):
        return False
    went, came = ("".join(filter(str.isalnum, each)) for each in _differing(old, new))
    is_short = len(went) + len(came) <= _TYPO_LENGTH
    return is_short and SequenceMatcher(None, went, came).ratio() >= _TYPO_LIKENESS


def _share(old: Numbered, new: Numbered) -> float:
    """The share of two questions' text that differs. It is 0 if either text is unknown."""
    if not (old.wording and new.wording):
        return 0
    whole = len("".join((old.wording + new.wording).split()))
    return 0 if is_typo(old, new) else sum(map(len, _differing(old, new))) / whole


def _differing(old: Numbered, new: Numbered) -> tuple[str, str]:
    before, after = (Counter(_TOKEN.findall(each.wording)) for each in (old, new))
    return "".join((before - after).elements()), "".join((after - before).elements())


def _numbers(question: Numbered) -> str:
    return " ".join(_NUMBER.findall(question.wording))
