"""Comparing two formulas with math-verify. Only a worker imports this: sympy may never return."""

import re
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy  # type: ignore[import-untyped]
from latex2sympy2_extended import latex2sympy2, math_normalization  # type: ignore[import-untyped]
from math_verify import grader  # type: ignore[import-untyped]

from evalsite.grading.math import notation
from evalsite.grading.rules import within_tolerance

_DIGITS = 200  # to which two irrational values must agree
# math-verify's removal of units would make 2ab into 2.
_TIDYING = math_normalization.NormalizationConfig(
    basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="all"
)
# The parser takes i for a variable, and I for the imaginary unit.
_IMAGINARY = re.compile(r"(?<![A-Za-z\\_])(?<!_\{)i(?![A-Za-z])")
_COMMAND = re.compile(r"\\(?:(?:begin|end)\{\w+\}|[A-Za-z]+)")
_EXPONENT = re.compile(r"(?<=\d)e(?=[-+]?\d)")
_ANGLE = r"(\d+(?:\.\d+)?)\^\\circ"
_CIRCULAR = r"(\\(?:sin|cos|tan|cot|sec|csc)(?: ?\^\{?\d\}?)?)"
# What the parser cannot read or misreads, and a spelling that it can read.
_RESPELLINGS = [
    (re.compile(old), new)
    for old, new in {
        rf"{_CIRCULAR} *(?:{_ANGLE}|[({{] *{_ANGLE} *[)}}])": r"\1(\\frac{\2\3 \\pi}{180})",
        r"\\frac *(\\[a-z]+|\w) *(\\[a-z]+|\w)": r"\\frac{\1}{\2}",
        r"_\{? *\\(max|min|odot|oplus)\b *\}?": r"_{\1}",
        r"\\hbar\b": "h_{bar}",
        r"(?<![A-Za-z\\])E(?=_)": r"\\Xi",
        r"\A\\\{ *([a-z]) *(?:\||\\mid|:) *([^,]*\1[^,]*)\\\}\Z": r"\2",  # the set of a condition
    }.items()
]


def compare(key: str, answer: str | None) -> str:
    """Compare two LaTeX formulas in this process. `pool.compare` lists the possible results."""
    verdict = _compare(key, answer)
    # The parser reads 2e-1 as twice Euler's number less one, and only 2E-1 as a fifth.
    if verdict != "same" and answer and _EXPONENT.search(f"{key} {answer}"):
        return _compare(_EXPONENT.sub("E", key), _EXPONENT.sub("E", answer))
    return verdict


def _compare(key: str, answer: str | None) -> str:
    # A constant may be c or C, but in M/m they are two variables.
    keeps_case = any(_has_both_cases(latex) for latex in (key, answer or ""))
    if (wanted := _parsed(key, keeps_case)) is None:
        return "bad_key"
    if answer is None:
        return "same"
    if (given := _parsed(answer, keeps_case)) is None:
        return "not_an_expression"
    is_same = grader.verify(wanted, given, allow_set_relation_comp=True, timeout_seconds=None)
    return "same" if is_same else "different"


def _has_both_cases(latex: str) -> bool:
    letters = set(_COMMAND.sub("", latex)) - set("EI")
    return any(letter.isupper() and letter.lower() in letters for letter in letters)


@lru_cache(maxsize=256)
def _parsed(latex: str, keeps_case: bool) -> Any:
    if r"\sum" not in latex and r"\prod" not in latex:
        latex = _IMAGINARY.sub("I", latex)
    for old, new in _RESPELLINGS:
        latex = old.sub(new, latex)
    if r"\pm" in latex and len(members := notation.listed(latex)) > 1:
        latex = ", ".join(
            dict.fromkeys(member.replace(r"\pm", sign) for member in members for sign in "+-")
        )
    try:
        return latex2sympy2.latex2sympy(
            math_normalization.normalize_latex(latex, _TIDYING),
            is_real=not grader.should_treat_as_complex(latex),
            normalization_config=None,
            conversion_config=latex2sympy2.ConversionConfig(lowercase_symbols=not keeps_case),
        )
    except Exception:  # the parser raises nothing more specific
        # Of a chain of equations, or one whose left side only names the value, the end will do.
        _, sign, value = latex.rpartition("=")
        is_one_equation = sign and len(notation.listed(latex)) == 1
        return _parsed(value, keeps_case) if is_one_equation else None


def _same_value(key: Any, answer: Any, *_precision: int) -> bool:
    """Whether two sympy values are numerically equal. If not, math-verify tries to simplify."""
    if isinstance(key, sympy.MatrixBase | sympy.MatrixExpr):
        key, answer = key.doit(), answer.doit()
        return key.shape == answer.shape and all(map(_same_value, key.flat(), answer.flat()))
    pairs = [(key, answer)]
    if (grader.get_pct_val(key) is None) != (grader.get_pct_val(answer) is None):  # 9 for 9%
        pairs.append((grader.get_pct_val(key, key), grader.get_pct_val(answer, answer)))
    for wanted, given in pairs:
        with suppress(TypeError, ValueError, AttributeError):  # they are no two numbers
            if _agree(wanted, given):
                return True
    return False


def _agree(key: Any, answer: Any) -> bool:
    is_rounded = key.has(sympy.Float) or answer.has(sympy.Float)
    key, answer = _exact(key), _exact(answer)
    difference = key - answer
    if key == answer or difference == 0:
        return True
    if not difference.is_number:
        return False
    if is_rounded:
        parts = zip(*(each.evalf(_DIGITS).as_real_imag() for each in (answer, key)), strict=True)
        return all(within_tolerance(_fraction(ours), _fraction(theirs)) for ours, theirs in parts)
    # Against its own terms, so that a difference between tiny values is not taken for zero.
    terms = [term.evalf(_DIGITS + 20) for term in sympy.Add.make_args(difference)]
    return bool(abs(sum(terms)) * 10**_DIGITS < max(map(abs, terms)))


def _exact(formula: Any) -> Any:
    decimals = {each: sympy.Rational(_fraction(each)) for each in formula.atoms(sympy.Float)}
    return formula.xreplace(decimals).doit()


def _fraction(number: Any) -> Fraction:
    return Fraction(str(number))


# math-verify's own check rounds to six places, and takes all values below 1e-15 for equal.
grader.sympy_numeric_eq = _same_value
# In floating point, 10^30 + 0.5 would simplify to 10^30.
_simplifies_alike = grader.sympy_symbolic_eq
grader.sympy_symbolic_eq = lambda key, answer: _simplifies_alike(_exact(key), _exact(answer))
