"""Translating stored English, by finding the declaration that it was written from.

theme/assets/transcripts/explanations.js reads the notes of grades in the same way.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from evalsite.core.bilingual import ARGUMENT_KINDS, PLACEHOLDER, Scope
from evalsite.site.cache import cached_declarations
from evalsite.site.i18n.declarations import BETWEEN_SENTENCES
from evalsite.util.text import fill

# What an argument of each kind may be. Python and JavaScript read these alike.
_CLAUSE = "(?!.*[.;:] ).+"
FORMS = {"": _CLAUSE, "text": _CLAUSE, "quote": ".+", "note": ".+", "number": "-?[0-9][0-9.,]*"}
# Texts nest no deeper than this, which keeps the time linear whatever they hold.
DEPTH = 6
_CHINESE_MARKS = {"; ": "；", ": ": "：", ", ": "、"}


class Template(NamedTuple):
    """A translatable text with placeholders: the fixed words around them, and its translation."""

    literals: list[str]
    kinds: dict[str, str]  # a key of FORMS for each argument, in the order of the text
    translation: str

    def arguments(self, text: str) -> dict[str, str] | None:
        """The placeholders' values with which this template gives exactly `text`, or None."""
        if not self.kinds:
            return {} if text == self.literals[0] else None
        opening, *inner, ending = self.literals
        if not (text.startswith(opening) and text[len(opening) :].endswith(ending)):
            return None
        rest, values = text[len(opening) : len(text) - len(ending)], []
        for literal in inner:
            value, _, rest = rest.partition(literal)
            values.append(value)
        found = dict(zip(self.kinds, [*values, rest], strict=True))
        fits = all(re.fullmatch(FORMS[self.kinds[n]], v, re.DOTALL) for n, v in found.items())
        return found if fits else None


@cache
def templates(language: str, scope: Scope) -> list[Template]:
    """The translation templates of `scope` for `language`, those with most literal text first."""
    found = []
    for each in cached_declarations():
        if each.scope == scope and (shown := each.chinese if language == "zh" else each.readable):
            kinds = {
                name: kind if kind in ARGUMENT_KINDS else "number"
                for name, kind in PLACEHOLDER.findall(each.english)
            }
            found.append(Template(PLACEHOLDER.split(each.english)[::3], kinds, shown))
    return sorted(found, key=lambda template: -sum(map(len, template.literals)))


def _match(text: str, among: Sequence[Template]) -> tuple[Template, dict[str, str]] | None:
    """The template that matches `text`, with its placeholders' values. None if none matches."""
    matches = ((each, found) for each in among if (found := each.arguments(text)) is not None)
    # The one whose fixed words start earliest wins: the others match only a part of the text.
    return min(matches, key=lambda m: text.find(next(filter(None, m[0].literals))), default=None)


def translate_note(line: str, language: str, scope: Scope, depth: int = 0) -> str:
    """Translate a line of a grade's reasons if it matches a template of `scope`, else keep it."""
    causes = templates(language, "cause") if depth else []
    if depth == DEPTH or not (match := _match(line, causes + templates(language, scope))):
        return line
    template, values = match
    for name, kind in template.kinds.items():
        if kind == "note":
            values[name] = translate_note(values[name], language, scope, depth + 1)
    return fill(template.translation, **values)


class Translator:
    """Translates a board's texts. A text that nothing declares stays as it is.

    Stored texts are joined from sentences, and from parts between semicolons or beside a colon.
    Each of those must match a declaration, or one of the maintainer's translations, as a whole.
    """

    def __init__(self, language: str, own: Mapping[str, str]) -> None:
        """`own` has the maintainer's translations by exact text. They override built-in ones."""
        self._marks = _CHINESE_MARKS if language == "zh" else {}
        declared = templates(language, "board")
        self._templates = [each for each in declared if each.kinds]
        texts = {each.literals[0]: each.translation for each in declared if not each.kinds}
        self._own, self._declared = _lookup(own), _lookup(texts)
        self.translate = lru_cache(maxsize=8192)(self._text)

    def _whole(self, text: str) -> str | None:
        return self._own(text) or self._declared(text)

    def _text(self, text: str, depth: int = 0) -> str:
        if (whole := self._whole(text)) or depth == DEPTH:
            return whole or text
        if match := _match(text, self._templates):
            template, values = match
            for name, kind in template.kinds.items():
                if not kind:  # a name, which only the maintainer may translate
                    values[name] = self._own(values[name]) or values[name]
                elif kind == "text":
                    listed = values[name]
                    values[name] = self._whole(listed) or self._marks.get(", ", ", ").join(
                        self._text(item, depth + 1) for item in listed.split(", ")
                    )
            return fill(template.translation, **values)
        for mark, parts in (
            (" ", BETWEEN_SENTENCES.split(text)),
            ("; ", text.split("; ")),
            (": ", text.split(": ", 1)),
        ):
            if len(parts) > 1:
                shown = [self._text(part, depth + 1) for part in parts]
                joined = self._marks.get(mark, mark).join(shown).replace("。 ", "。")
                return text if shown == parts else joined
        return text


def _lookup(texts: Mapping[str, str]) -> Callable[[str], str | None]:
    loose = {_loose(text): translation for text, translation in texts.items()}
    return lambda text: texts.get(text) or loose.get(_loose(text))


def _loose(text: str) -> str:
    """Normalise a text so that a label matches its title, as not_attempted and "Not attempted"."""
    return (text[:1].lower() + text[1:]).replace("_", " ")
