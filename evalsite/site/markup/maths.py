"""LaTeX formulas: telling them from prices, and typesetting them as MathML with math-core."""

import re
from html import escape

from math_core import LatexError, LatexToMathML

_GROUP = r"\{(?:[^{}$]|\{(?:[^{}$]|\{[^{}$]*+\})*+\})++\}"  # in braces, three deep at most
_ENVIRONMENTS = r"(?:align|equation|gather|multline)"
FORMULA = (
    r"\\\((?P<inline>(?:[^\\]++|\\[^()])++)\\\)"
    r"|\\\[(?P<display>(?:[^\\]++|\\[^\[\]])++)\\\]"
    rf"|\\(?P<environment>begin\{{(?P<name>{_ENVIRONMENTS}\*?)\}}[^$]{{1,2000}}?\\end\{{(?P=name)\}})"
    rf"|\\(?P<boxed>boxed{_GROUP})"
    r"|\$(?<![\\$]\$)\$(?P<dollars>(?:[^$\\]++|\\[\s\S]|\$(?!\$))++)\$\$(?![$\d])"
    r"|\$(?<![\\0-9]\$)(?P<dollar>\\begin[^$]++|(?:[^$\\\n]++|\\.)++)\$(?!\.?\d|<<)"
)

_TEX = re.compile(r"\\[A-Za-z]|[\^_][{\w\\+-]")
_WORDS = re.compile(r"[A-Za-z]{3} +[A-Za-z]{3}|\n\s*\n")
_BARE = re.compile(
    r"(?=.*\\(?:d?frac|sqrt|pi|infty|circ)(?![a-z]))"
    r"(?:\\[A-Za-z]++|[A-Za-z](?![A-Za-z]{2})|[-+=<>\d ,.^_{}()\[\]/|!]){1,200}+"
)
# What stands between two prices, or between two variables of a shell.
_BETWEEN_PRICES = re.compile(r"^\s|[\s=+*/(,:;~–—-]$|^[\d.].*[A-Za-z]{2}|[^\0-\u2e7f]|\*\*|[`\"]")

# math-core recurses for each of these, and some hundreds would overflow a small stack.
_MOST_NESTING_MARKS = 300
_LONGEST = 2000
# These define macros, or need the rest of a document.
_REFUSED = re.compile(r"\\(?:[gex]?def|let|[a-z]*command|Declare|label|(?:eq)?ref)\b")
_TEXT_WITH_MATHS = re.compile(r"(\\text\{[^{}$]*?)(?:\$([^$]+)\$|\\\((.+?)\\\))")
# What models write, and math-core would refuse or misread.
_RESPELLINGS = [
    (hint, re.compile(pattern), replacement)
    for hint, pattern, replacement in [
        ("%", r"(?<!\\)%", r"\\%"),  # a percentage, and not a comment
        ("#", r"(?<!\\)#", r"\\#"),
        ("\\\\[", r"\\\\\[[\d.]+[a-z]{2}\]", r"\\\\"),
        ("\\begin", rf"(\\(?:begin|end)\{{{_ENVIRONMENTS})\}}", r"\1*}"),  # no made-up numbers
        ("\\tag", r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
        ("box", r"\\[mh]box\b", r"\\text"),
        ("\\fbox", r"\\fbox\b", r"\\boxed"),
        ("\\substack", r"\\substack\{([^{}]*)\}", r"{\\begin{subarray}{c}\1\\end{subarray}}"),
    ]
]
_COLOUR = re.compile(r' style="color:#\w+;"')  # which may be the page's own
# A tag that is not MathML's, or an attribute that could link, cover or stretch the page.
_UNSAFE = re.compile(
    r"<(?!/?m[a-z]+(?: (?!id|href|on)[a-z]+="
    r'"(?:[a-z :;-]|(?:0|(?<!-)\d)(?:\.\d+)?(?!\d)|(?:50|100)%)*+")*+/?>)'
)

# Chromium draws the combining arrow beside its letter.
_VECTOR_ARROW = ('stretchy="false">\u20d7<', 'stretchy="false" mathsize="70%">→<')

_converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def formula_html(match: re.Match[str]) -> str | None:
    """HTML for a match of `FORMULA`: MathML, or its source if invalid. None if it is not maths."""
    kind = str(match.lastgroup)
    latex = match[0] if kind in ("environment", "boxed") else match[kind]
    if _TEX.search(latex):
        if kind == "dollar" and latex[0].isspace() != latex[-1].isspace():
            return None
    elif _WORDS.search(latex) or (kind == "dollar" and _BETWEEN_PRICES.search(latex)):
        return None
    is_display = kind in ("display", "dollars", "environment")
    return _mathml(latex, is_display) or escape(match[0], quote=False)


def bare_formula_html(text: str) -> str | None:
    """MathML for a text that is all LaTeX without delimiters, as references often are, or None."""
    return _mathml(text, False) if "\\" in text and _BARE.fullmatch(text) else None


def _mathml(latex: str, is_display: bool) -> str | None:
    if len(latex) > _MOST_NESTING_MARKS and (
        len(latex) > _LONGEST or sum(map(latex.count, "\\{^_")) > _MOST_NESTING_MARKS
    ):
        return None
    if _REFUSED.search(latex) or latex.isspace():
        return None
    try:
        mathml = _converter.convert_with_local_state(_respelled(latex), displaystyle=is_display)
    except LatexError:
        return None
    if "color:" in mathml:
        mathml = _COLOUR.sub("", mathml)
    return None if _UNSAFE.search(mathml) else mathml.replace(*_VECTOR_ARROW)


def _respelled(latex: str) -> str:
    for hint, pattern, replacement in _RESPELLINGS:
        if hint in latex:
            latex = pattern.sub(replacement, latex)
    while "\\text" in latex and (found := _TEXT_WITH_MATHS.search(latex)):
        latex = latex.replace(found[0], rf"{found[1]}}}{found[2] or found[3]}\text{{", 1)
    if "\\\\" in latex and "\\begin" not in latex:  # or else its lines would run together
        rows = "aligned" if "&" in latex else "gathered"
        return rf"\begin{{{rows}}}{latex}\end{{{rows}}}"
    return latex
