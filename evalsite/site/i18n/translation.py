"""Translating the English text that a board holds, by a catalogue of texts and patterns."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

# Text is taken apart no deeper than this, which keeps the time linear whatever it holds.
_DEPTH = 6
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NUMBER = re.compile(r"\d[\d,.]*")
_BETWEEN_SENTENCES = re.compile(r"(?<=\.)(?<!et al\.) ")
_BETWEEN_CLAUSES = re.compile("[;:] ")
_CHINESE_MARKS = {"; ": "；", ": ": "：", ", ": "、"}


class _Pattern(NamedTuple):
    """A placeholder of one letter stands for a number, and any other for text within a clause."""

    literals: list[str]
    names: list[str]
    translation: str

    def capture(self, text: str) -> dict[str, str] | None:
        opening, *inner, ending = self.literals
        if not (text.startswith(opening) and text[len(opening) :].endswith(ending)):
            return None
        rest, parts = text[len(opening) : len(text) - len(ending)], []
        for literal in inner:
            part, _, rest = rest.partition(literal)
            parts.append(part)
        captured = dict(zip(self.names, [*parts, rest], strict=True))
        fits = all(
            _NUMBER.fullmatch(part)
            if len(name) == 1
            else part and not _BETWEEN_CLAUSES.search(part)
            for name, part in captured.items()
        )
        return captured if fits else None


class Translator:
    """Tries the whole text, then its sentences, then their clauses. What is unknown stays."""

    def __init__(self, language: str, catalogue: Mapping[str, str], own: Mapping[str, str]) -> None:
        """`own` holds the maintainer's texts, which come first and have no placeholders."""
        self._marks = _CHINESE_MARKS if language == "zh" else {}
        self._patterns: list[_Pattern] = []
        texts = {}
        for english, translation in catalogue.items():
            pieces = _PLACEHOLDER.split(english)
            if len(pieces) > 1:
                self._patterns.append(_Pattern(pieces[::2], pieces[1::2], translation))
            else:
                texts[english] = translation
        self._patterns.sort(key=lambda pattern: -sum(map(len, pattern.literals)))
        self._texts = [(each, {_loose(k): v for k, v in each.items()}) for each in (own, texts)]
        self._cached = lru_cache(maxsize=8192)(self._text)

    def __call__(self, text: str) -> str:
        return self._cached(text, _DEPTH)

    def _whole(self, text: str) -> str | None:
        for exact, loose in self._texts:
            if found := exact.get(text) or loose.get(_loose(text)):
                return found
        return None

    def _text(self, text: str, depth: int) -> str:
        if (whole := self._whole(text)) or not depth:
            return whole or text
        if len(sentences := _BETWEEN_SENTENCES.split(text)) > 1:
            return " ".join(self._text(each, depth - 1) for each in sentences).replace("。 ", "。")
        for pattern in self._patterns:
            if captured := pattern.capture(text):
                parts = {name: self._list(part, depth - 1) for name, part in captured.items()}
                return pattern.translation.format_map(parts)
        if "; " in text:
            return self._joined(text.split("; "), "; ", depth - 1)
        if ": " in text:
            return self._joined(text.split(": ", 1), ": ", depth - 1)
        return text

    def _list(self, text: str, depth: int) -> str:
        items = [self._text(item, depth) for item in text.split(", ")]
        return self._whole(text) or self._marks.get(", ", ", ").join(items)

    def _joined(self, parts: list[str], mark: str, depth: int) -> str:
        translated = [self._text(part, depth) for part in parts]
        return (mark if translated == parts else self._marks.get(mark, mark)).join(translated)


def _loose(text: str) -> str:
    """The form that a label and its title share, such as not_attempted and "Not attempted"."""
    return (text[:1].lower() + text[1:]).replace("_", " ")
