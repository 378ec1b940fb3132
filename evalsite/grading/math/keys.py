"""What an answer key asks for: a number, a formula, or a text such as a word, a time or a date."""

from dataclasses import dataclass
from typing import Literal, Self

from evalsite.grading.extraction.numerals import Numeral
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.math import moments, notation, units

_SEVERAL_VALUES = pattern(r",|\\(?:pm|cup)\b")
_OPERATOR = pattern(r"[-+*/^=\\\d]")
_FORMULA = pattern(r"[+*/^=<>]|\\[A-Za-z]|\b[a-z] ?- ?\w\b")
_ALL_TEXT = pattern(rf"\(?{notation.TEXT}\)?")
_SENTENCE = pattern(
    r"(?<![\\\w])[A-Za-z]{2,} [A-Za-z]{2,}\b|\b(?:where|when|if|for|with)\b|[一-鿿]"
)


@dataclass(frozen=True)
class Key:
    latex: str
    # Prose is a formula among words, which no reply would word alike.
    kind: Literal["formula", "text", "moment", "prose"]
    number: Numeral | None = None
    unit: str = ""

    @classmethod
    def read(cls, reference: str, question: str = "") -> Self:
        """The question only tells whether 4:30 is a time or a ratio."""
        written = notation.undecorated(notation.cleaned(reference)).removesuffix(".")
        text = notation.unwrapped(written)
        if moments.is_moment(text, question):
            return cls(text, "moment")
        if not _OPERATOR.search(text) and (text != written or notation.words_in(text)):
            return cls(text, "text")  # such as \text{even}, which is no product of letters
        is_all_text = _ALL_TEXT.fullmatch(written)
        is_joined = notation.JOINING.search(text)
        joined = notation.JOINING.sub(",", text) if is_joined or is_all_text else written
        members = [
            units.split_unit(notation.unrounded(member)) for member in notation.listed(joined)
        ]
        latex = ", ".join(notation.as_latex(value) for value, _ in members)
        if number := notation.plain_number(latex):
            return cls(latex, "formula", number, members[0][1])
        if notation.words_in(latex) and not _FORMULA.search(latex):
            return cls(text, "text")
        are_numbers = all(notation.plain_number(value) for value, _ in members)
        if (
            is_all_text
            and not are_numbers
            and (notation.words_in(latex) or not _FORMULA.search(latex))
        ):
            return cls(text, "text")
        if notation.words_in(latex) and _SENTENCE.search(latex):
            return cls(text, "prose")
        return cls(latex, "formula", unit=members[0][1] if len(members) == 1 else "")

    @property
    def has_several_values(self) -> bool:
        return self.number is None and _SEVERAL_VALUES.search(self.latex) is not None

    def has_product(self, letters: str) -> bool:
        """Whether these letters are multiplied in the key too, as in x + abcd."""
        return sorted(letters) in map(sorted, notation.words_in(self.latex))
