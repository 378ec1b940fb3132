"""Normalising a text's spelling, splitting it into words, and comparing two words."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher

from evalsite.grading.extraction import clean, read_number
from evalsite.grading.factual.rules.languages import Language

CHINESE = "\u3040-\u30ff\u3400-\u9fff"

_ACCENT = re.compile("[\u0300-\u036f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_PLAIN = str.maketrans(
    dict(zip("øØłŁđĐðÐıħ–—“”ʻʼ、", "oOlLdDdDih--\"\"'',", strict=True))
    | {"æ": "ae", "Æ": "Ae", "œ": "oe", "þ": "th", "Þ": "Th", "ß": "ss", "&": " and ", "×": " x "}
)
_BLANKS = re.compile(r"[^\S\n]+")
_LIST_MARK = re.compile(r"(?m)^ ?(?:[-*•]|\d{1,2}[.)](?= [A-Z\u3400-\u9fff]| \d{4}\b)) ")
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:,\d{2,3}){0,5},\d{3}|(?: \d{3}){1,6})(?!\d)")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_ORDINAL_ENDING = re.compile(r"(?i)(?<=\d)(?:st|nd|rd|th)\b")

_TENS = "(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
_SMALL = (
    rf"(?:{_TENS}(?:[- ](?:one|two|three|four|five|six|seven|eight|nine))?|zero|one|two|three|five"
    r"|ten|eleven|twelve|(?:four|six|seven|nine)(?:teen)?|(?:thir|fif|eigh)teen|eight)\b"
)
_SCALE = "(?:hundred|thousand|million|billion)"
_NUMBER_WORDS = re.compile(
    rf"(?i)\b(?<!\bno )(?<!\bthe )(?!one of\b){_SMALL}(?: {_SCALE}(?: (?:and )?{_SMALL})?){{0,6}}"
)
_TENS_AND_ORDINAL = re.compile(
    rf"(?i)\b({_TENS})[- ](first|second|third|(?:four|fif|six|seven|eigh|nin)th)\b"
)
_LETTERS = re.compile(r"(?<![A-Za-z])(?!(?<=\d[ -])second\b)[A-Za-z]+")
_CHINESE_NUMBER = re.compile(
    r"(?<![\d.])(?:\d{1,12}(?:\.\d{1,6})?[百千万亿]{1,2}){2,4}"
    r"|(?!一[些般定直起共样种位名]|十分)(?<![之统唯])[零〇一二两三四五六七八九十]"
    r"(?:[零〇一二两三四五六七八九十百千万亿]|点(?=[零一二三四五六七八九])){0,24}"
)
_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_WORD = re.compile(
    rf"[0-9]+(?:\.[0-9]+)*|[{CHINESE}]|(?:[A-Z]\.){{2,6}}(?! ?[A-Z][a-z])"
    rf"|[^\W0-9_{CHINESE}]+(?:'(?!s\b)[^\W0-9_{CHINESE}]+)?(?:\+\+|#)?(?:'s\b)?"
)
_SENTENCE_END = re.compile(r"\n|[。!?]|(?<!\b[A-Z])(?<!\b[DJMS][rt])\.[\"')]? (?=[A-Z\"])")


@dataclass(frozen=True, slots=True)
class Word:
    """One word, number or Chinese character of a text, and its position."""

    text: str  # in lower case
    capital: bool
    gap: str  # what stands between it and the word before
    start: int
    end: int

    @property
    def is_number(self) -> bool:
        return self.text[0].isdigit()

    @property
    def is_chinese(self) -> bool:
        return "\u3040" <= self.text[0] <= "\u9fff"


def respell(text: str, language: Language) -> str:
    """The text without accents or markup, and with numbers in plain digits. Case is kept."""
    text = _NOT_ASCII.sub(_without_accent, clean(text).translate(_PLAIN))
    text = _LIST_MARK.sub("", _BLANKS.sub(" ", text))
    text = _GROUPED.sub(lambda number: _ungrouped(number[0], language), text)
    if language.decimal_comma:
        text = _DECIMAL_COMMA.sub(".", text)
    numerals = language.numerals
    text = _TENS_AND_ORDINAL.sub(
        lambda pair: str((read_number(pair[1]) or 0) + numerals.get(pair[2].lower(), 0)), text
    )
    text = _NUMBER_WORDS.sub(_in_digits, _ORDINAL_ENDING.sub("", text))
    return _LETTERS.sub(lambda word: str(numerals.get(word[0].lower(), word[0])), text).strip()


def with_chinese_digits(text: str) -> str:
    """Turn Chinese numerals into digits. `respell` does not, as many names contain one."""
    return _CHINESE_NUMBER.sub(_in_digits, text)


def words_of(text: str) -> list[Word]:
    words, end = [], 0
    for found in _WORD.finditer(text):
        bare = found[0].casefold().removesuffix("'s").replace("'", "")
        if not bare[0].isdigit():
            bare = bare.replace(".", "")
        elif bare.count(".") == 0:
            bare = bare.lstrip("0") or "0"
        words.append(Word(bare, found[0][0].isupper(), text[end : found.start()], *found.span()))
        end = found.end()
    return words


def word_set(text: str) -> set[str]:
    return {word.text for word in words_of(text)}


def sentences_of(text: str) -> list[str]:
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece]


def _without_accent(letter: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", letter[0])))


def _ungrouped(number: str, language: Language) -> str:
    if language.decimal_comma and number.startswith("0,"):
        return number
    return number.replace(",", "").replace(" ", "")


def _in_digits(number: re.Match[str]) -> str:
    digit_by_digit = number[0].translate(_DIGITS)
    if digit_by_digit.isascii() and digit_by_digit.isdigit():
        return digit_by_digit
    value = read_number(number[0])
    if value is None:
        return number[0]
    return str(value.numerator if value.denominator == 1 else float(value))


_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
ROMAN = {numeral: str(value) for value, numeral in enumerate(_ROMAN.split(), start=1)}


def same_word(ours: str, theirs: str, language: Language, misspelt: bool = False) -> bool:
    """Whether two words are equal up to inflection, Roman numerals and, if `misspelt`, typos."""
    if ROMAN.get(ours, ours) == ROMAN.get(theirs, theirs):
        return True
    if language.months.get(ours, 0) == language.months.get(theirs):
        return True
    if ours[0] != theirs[0] or ours[0].isdigit() or min(len(ours), len(theirs)) < 3:
        return False
    if _stems(ours, language) & _stems(theirs, language):
        return True
    if not misspelt or min(len(ours), len(theirs)) < 4 or abs(len(ours) - len(theirs)) > 3:
        return False
    return SequenceMatcher(None, ours[:40], theirs[:40]).ratio() >= 0.8


def _stems(word: str, language: Language) -> set[str]:
    cuts = range(max(len(word) - 4, 3), len(word))
    stems = {word, *(word[:cut] for cut in cuts if word[cut:] in language.endings)}
    return stems | {word[:-3] + "y"} if word.endswith("ies") else stems
