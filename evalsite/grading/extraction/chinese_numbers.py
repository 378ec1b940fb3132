"""Numbers in Chinese numerals, alone or mixed with digits: 三百零五, 一万五, 1.5万, 3亿2000万."""

from fractions import Fraction

from evalsite.grading.extraction.patterns import pattern

_DIGITS = "零〇一二两兩三四五六七八九壹贰叁肆伍陆柒捌玖"
_AS_DIGITS = str.maketrans(_DIGITS + "点點", "0012223456789123456789..")
UNITS = {
    **dict.fromkeys("十拾", 10),
    **dict.fromkeys("百佰", 100),
    **dict.fromkeys("千仟", 1000),
    **dict.fromkeys("万萬", 10**4),
    **dict.fromkeys("亿億", 10**8),
}

NUMERALS = _DIGITS + "".join(UNITS)

# Everyday words that only contain a numeral.
_IN_A_WORD = (
    "(?<=[唯统同第万之])一|一[共定样般些下起直致切旦边]|十分(?![之钟])|两者|三角|四[边舍]|(?<=舍)五入"
    "|零[件食花钱售下]"
)
FIRST_NUMERAL = rf"(?!{_IN_A_WORD})[{_DIGITS[:13]}壹贰叁肆伍柒捌玖十拾]|[百千万](?=分之)"
# The 千 of 千克 (kilogram) and the 百 of 百分点 (percentage point) belong to the unit of measure.
UNIT = rf"(?!千[克米瓦卡焦帕赫伏]|百分[点比])[{''.join(UNITS)}]"
_COUNT = rf"\d{{1,20}}(?:\.\d{{1,20}})?|[{_DIGITS}]{{1,20}}"
_TERM = pattern(rf"({_COUNT})?({UNIT})?")
_DECIMALS = pattern(rf"[点點][{_DIGITS}]{{1,20}}(?![十{_DIGITS}刻])")


def read_numerals(text: str, start: int) -> tuple[Fraction, int] | None:
    """The value and end of the Chinese number at `start`. None for a vague 三四 ("3 or 4")."""
    terms: list[Fraction] = []
    end, last_unit = start, 0
    for _ in range(24):
        term = _TERM.match(text, end)
        if not term or not term[0]:
            break
        digits = (term[1] or "").translate(_AS_DIGITS)
        if term[1] and not term[1].isascii() and len(digits.lstrip("0")) == 2:
            return None
        count, end = Fraction(digits or 0), term.end()
        if not term[2]:
            # 一万五 is 15,000, but 一万零五 is 10,005.
            is_clipped = last_unit and len(digits) == 1
            terms.append(count * last_unit / 10 if is_clipped else count)
            break
        last_unit = UNITS[term[2]]
        while last_unit >= 10**4 and terms and terms[-1] < last_unit:
            count += terms.pop()
        if not count and (terms or not digits):  # 十五, 一千零十
            count = Fraction(1)
        terms.append(count * last_unit)
    value = sum(terms, Fraction(0))
    if decimals := _DECIMALS.match(text, end):
        return value + Fraction(decimals[0].translate(_AS_DIGITS)), decimals.end()
    return value, end
