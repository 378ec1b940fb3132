"""Numbers in English words: "twenty-one", "two hundred and five", "three quarters"."""

from fractions import Fraction

from evalsite.grading.extraction.patterns import pattern

_ONES = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PARTS = "half third fourth fifth sixth seventh eighth ninth tenth"
_SMALL = {word: value for value, word in enumerate(f"{_ONES} {_TEENS}".split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_DENOMINATORS = {word: value for value, word in enumerate(_PARTS.split(), 2)} | {
    "quarter": 4,
    "hundredth": 100,
    "thousandth": 1000,
}
SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9, "trillion": 10**12}

FIRST_WORD = rf"\b(?:{'|'.join(_SMALL)}|half|an?(?= (?:{'|'.join([*SCALES, *_DENOMINATORS])})))\b"
_WORD = pattern(r"(?i)(?:,? and |, |[ -])?([a-z]+)")
_DECIMALS = pattern(rf"(?i) point((?: (?:{_ONES.replace(' ', '|')})\b){{1,30}})")
_DENOMINATOR = pattern(rf"(?i)[ -]({'|'.join(_DENOMINATORS)})s?\b")
_AND_A_PART = pattern(
    rf"(?i) and (an?|{_ONES.replace(' ', '|')})[ -]({'|'.join(_DENOMINATORS)})s?\b"
)


def read_words(text: str, start: int) -> tuple[Fraction, int]:
    """Parse the English number that starts at `start` into its value and end position."""
    if text[start : start + 4].lower() == "half":
        return Fraction(1, 2), start + 4
    whole, end = _whole_number(text, start)
    if decimals := _DECIMALS.match(text, end):
        digits = "".join(str(_SMALL[word]) for word in decimals[1].lower().split())
        return Fraction(f"{whole}.{digits}"), decimals.end()
    part = _DENOMINATOR.match(text, end)
    if part and whole < _DENOMINATORS[part[1].lower()]:  # "six quarters" are coins
        return Fraction(whole, _DENOMINATORS[part[1].lower()]), part.end()
    return Fraction(whole), end


def added_part(text: str, position: int) -> tuple[Fraction, int] | None:
    """Parse the "and a half" of "2 and a half" into its value and end, if it is there."""
    if part := _AND_A_PART.match(text, position):
        return Fraction(_SMALL.get(part[1].lower(), 1), _DENOMINATORS[part[2].lower()]), part.end()
    return None


def _whole_number(text: str, start: int) -> tuple[int, int]:
    total = group = 0
    last_scale = 10**15
    room = 100  # the next small word must be below this: "twenty" leaves room for "one" only
    end = start
    while (found := _WORD.match(text, end)) and not added_part(text, end):
        word = found[1].lower()
        small = 1 if end == start and word in ("a", "an") else _SMALL.get(word)
        is_listed = len(found[0]) > len(word) + 1  # after a comma or "and"
        if small is not None and small < room and (room == 100 or not is_listed):
            group += small
            room = 10 if small >= 20 else 0
        elif word == "hundred" and 0 < group < 100 and not is_listed:
            group, room = group * 100, 100
        elif group and 100 < SCALES.get(word, 0) < last_scale and not is_listed:
            last_scale = SCALES[word]
            total, group, room = total + group * last_scale, 0, 100
        else:
            break
        end = found.end()
    return total + group, end
