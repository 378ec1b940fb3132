"""Normalising an expression written in LaTeX, Unicode or plain text to one LaTeX spelling."""

from evalsite.grading.extraction.cleaning import clean
from evalsite.grading.extraction.numerals import Numeral, canonical, sole_numeral
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.wording import OR, without_filler

FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|ln|log|exp|sqrt|pi|theta|alpha|beta|lambda"
_PYTHON_POWER = pattern(r"(?<=[A-Za-z)])(?<![A-Za-z]{2})\*\*(?=[-(]?\d)")
_DISPLAYED = pattern(
    r"\\\[(?:[^\\]|\\[^\[\]])*+\\\]|\$\$[^$]*+\$\$|\\begin\{(?:[^\\]|\\(?!begin|end)[\s\S])*+\\end"
)
_DECORATION = pattern(
    r"(\\\\)|\\?\$|\\[()\[\]!]|\\(?:left|right|[Bb]igg?[lr]?|displaystyle)\b\.?"
    r"|</?(?:b|strong|em|code)>"
)
_SPACING = pattern(r"(\\\\)|\\[,;: ]|\\q?quad\b|~")
# These only group digits, whereas the ",\," of (1,\,234) ends a member.
_DIGIT_GROUP = pattern(
    r"(?<=\d)(?<!\b0)(?:, ?\\!|\{,\}|\\[,;: ]|\\thinspace|~) *(?=\d{3}(?!\d))|(?<=\d{3})\\,(?=\d)"
)
_DECIMAL_COMMA = pattern(r"(?<=\d)\{,\}(?=\d)")
TEXT = r"\\(?:text(?:bf|it|rm|normal)?|mbox|mathrm) *\{((?:[^{}]|(?<=\^)\{-?\d\})*+)\}"
_IN_TEXT = pattern(TEXT)
_TEXT_SUBSCRIPT = pattern(rf"_(\{{ *)?{TEXT}(?(1) *\}})")
# Few products have four letters, and few words have fewer.
_WORD = pattern(
    rf"(?<![\\\w{{])(?!(?:{FUNCTIONS}|inf(?:inity|ty)?)(?![A-Za-z]))"
    r"(?:[A-Za-z]{4,}|(?i:not?|the|is|are|it|of|to|an|has|for|all|yes|odd|one|two|six|ten)\b)|[一-鿿]"
)
_DEGREES = pattern(r" *(?:°|\^ *\{ *\\circ *\}|\^ *\\circ|\\degree)")
_BARE_FUNCTION = pattern(rf"(?<![\\A-Za-z])(?:{FUNCTIONS})(?![A-Za-z])")
_ROOT = pattern(r"\\sqrt *(?:(\d+(?:\.\d+)?)|\(((?:[^()]|\([^()]*\))*+)\))")
_UNION = pattern(r"(?<=[)\]]) *U *(?=[(\[])")
_SIGNS = {
    "√": r"\sqrt ", "∛": r"\sqrt[3]", "π": r"\pi ", "θ": r"\theta ", "∞": r"\infty ",
    "×": r"\times ", "·": r"\cdot ", "⋅": r"\cdot ", "÷": r"\div ", "±": r"\pm ", "∪": r"\cup ",
    "∈": r"\in ", "≤": r"\le ", "<=": r"\le ", "≥": r"\ge ", ">=": r"\ge ", "≠": r"\ne ",
    r"\leqslant": r"\le ", r"\geqslant": r"\ge ", "⩽": r"\le ", "⩾": r"\ge ",
    "–": "-", "、": ",", "**": "^", "{,}": ",", r"\dfrac": r"\frac", r"\tfrac": r"\frac",
}  # fmt: skip
_TIMES = pattern(r"(?<=\d) ?[xX] ?(?=10\^)")
_BARE_POINT = pattern(r"(?<=\d)\.(?=/)")
# A repeating decimal is exact, and a power of ten marks a measured value.
_DECIMAL = pattern(r"\.\d++(?! ?\\(?:overline|bar|dot)|\()|\d[eE][-+]?\d|(?:times|cdot|\*) *10 *\^")
_APPROXIMATELY = r"(?:≈|\\approx|approximately|about|约)"
_ROUNDED = pattern(rf"(?i)[ ,(]*(?:or |which is )?{_APPROXIMATELY} *-?\d[\d.,]*%?\)?$")
_ONLY_A_NAME = pattern(r"[A-Za-z]{1,2}|.*\b(?:is|are)")
_TIMES_K = pattern(r"\dk")
_SEPARATOR = pattern(r"[(\[{]|[)\]}]|;|,(?!(?<=\d,)\d{3}\b)")
JOINING = pattern(rf"(?i),? *(?:{OR}|\band\b|和)")
_COLUMN = pattern(r"\\begin\{[pb]matrix\}([^&]*)\\end\{[pb]matrix\}")


def cleaned(text: str) -> str:
    """Clean text like `clean`, but read x**2 as a power and a displayed formula as one line."""
    text = clean(_PYTHON_POWER.sub("^", text))
    return _DISPLAYED.sub(lambda formula: formula[0].replace("\n", " "), text)


def undecorated(text: str) -> str:
    """Remove the LaTeX that only delimits maths, sizes a bracket or adds space."""
    text = _DECIMAL_COMMA.sub(".", _DIGIT_GROUP.sub("", text))
    text = _TEXT_SUBSCRIPT.sub(lambda found: f"_{{{found[2].replace(' ', '')}}}", text)
    text = _SPACING.sub(lambda found: found[1] or " ", _DECORATION.sub(r"\1", text))
    return " ".join(text.split())


def unwrapped(text: str) -> str:
    r"""Replace LaTeX text commands with their content, so `\text{ and }` becomes `and`."""
    return " ".join(_IN_TEXT.sub(r" \1 ", text).split())


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def as_latex(text: str) -> str:
    for sign, latex in _SIGNS.items():
        text = text.replace(sign, latex)
    text = _TIMES.sub(r" \\times ", _BARE_POINT.sub("", text))
    text = _BARE_FUNCTION.sub(r"\\\g<0>", _UNION.sub(r" \\cup ", _DEGREES.sub(r"^\\circ", text)))
    while (rooted := _ROOT.sub(r"\\sqrt{\1\2}", text)) != text:
        text = rooted
    return " ".join(text.split())


def plain_number(text: str) -> Numeral | None:
    """Parse a text that is exactly one number, else None. "2k" gives None: k is a variable."""
    if _TIMES_K.search(text):
        return None
    number = sole_numeral(_DEGREES.sub("", text))
    return number if number and number.written is not None else None


def has_decimals(latex: str) -> bool:
    """Whether a formula contains a decimal that may have been rounded."""
    return _DECIMAL.search(latex) is not None


def spelled(number: Numeral) -> str:
    assert number.written is not None
    return canonical(number.written) + r"\%" * number.is_percent


def unrounded(text: str) -> str:
    """Drop a trailing approximation of an exact value. Of "x ≈ 3.46", keep the 3.46."""
    rounded = _ROUNDED.search(text)
    if not rounded:
        return text
    earlier, comma, exact = text[: rounded.start()].rpartition(", ")
    if exact and not _ONLY_A_NAME.fullmatch(exact):
        return text[: rounded.start()]
    value = without_filler(rounded[0].replace(r"\approx", ""))
    return earlier + comma + value if _ROUNDED.search(earlier) else value


def listed(text: str) -> list[str]:
    """Split a list at commas and semicolons that are outside brackets and group no thousands."""
    if plain_number(text):
        return [text]
    parts, depth, start = [], 0, 0
    for sign in _SEPARATOR.finditer(text):
        depth += (sign[0] in "([{") - (sign[0] in ")]}")
        if sign[0] in ",;" and depth == 0:
            parts.append(text[start : sign.start()])
            start = sign.end()
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


def as_tuple(latex: str) -> str:
    """Rewrite a column vector as a tuple, and leave anything else unchanged."""
    column = _COLUMN.fullmatch(latex)
    return "({})".format(column[1].replace("\\\\", ",")) if column else latex
