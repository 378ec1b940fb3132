"""Grading one mathematical answer, and checking that answer keys can be graded."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from evalsite.core.bilingual import bilingual
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.grading import rules
from evalsite.grading.extraction.numerals import Numeral
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.math import notation, pool
from evalsite.grading.math.finding import find_expression
from evalsite.grading.math.keys import MathKey, is_same_moment

# Part of a protocol. Raise it with any change that can alter a grade.
EXPRESSIONS_VERSION = 2

METHOD = bilingual(
    "Fractions and other exact expressions are compared exactly, by math-verify where that takes "
    "algebra, within {seconds:number} seconds of CPU time.",
    "分数等精确表达式按精确值比对；需要代数运算时由 math-verify 判定，限用 {seconds} 秒 CPU 时间。",
    seconds=pool.CPU_SECONDS,
)

_IN_A_BASE = pattern(r"(-?\d[\dA-Z.]*)_\{?(\d+)\}?")
_INTERCHANGEABLE = pattern(r"[1-9]\d*|(?<![A-Za-z\\])[a-cf-hj-z](?![A-Za-z])|-")
_UNREADABLE = (
    r"is no expression that math-verify can read. Write it in plain LaTeX, and words as \text{...}"
)
_PROSE = "is a formula among words. Keep only the formula"


def versions() -> dict[str, Any]:
    """The versions and limits that can change a grade, for the grader's hash."""
    from importlib.metadata import version

    return {
        "expressions": EXPRESSIONS_VERSION,
        "math-verify": version("math-verify"),
        "cpu_seconds": pool.CPU_SECONDS,
    }


async def faulty_keys(questions: Sequence[Question]) -> dict[str, str]:
    """Find the answer keys that cannot be graded, and give cause and remedy by question id.

    The caller must end the workers with `pool.close`.
    """
    keys = {question.id: MathKey.read(question.reference, question.text) for question in questions}
    # Keys that differ only in numbers, signs and variables are read alike, so one stands for all.
    shapes = {
        id: _INTERCHANGEABLE.sub(_stand_in, key.latex)
        for id, key in keys.items()
        if key.kind == "formula" and not key.number and not _IN_A_BASE.fullmatch(key.latex)
    }
    samples = {shape: keys[id].latex for id, shape in shapes.items()}
    readings = (pool.compare(latex, None) for latex in samples.values())
    # All are awaited, so that none starts a worker after the pool has closed.
    outcomes = await asyncio.gather(*readings, return_exceptions=True)
    for failure in (each for each in outcomes if isinstance(each, BaseException)):
        raise failure
    verdicts = dict(zip(samples, outcomes, strict=True))
    return {
        id: _PROSE if key.kind == "prose" else _UNREADABLE
        for id, key in keys.items()
        if key.kind == "prose" or (id in shapes and verdicts[shapes[id]] != "same")
    }


async def grade_expression(reply: str, reference: str, question: str = "") -> Grade:
    """Grade a reply as right if its expression equals the key `reference`.

    The caller must end the workers with `pool.close`.
    """
    key = MathKey.read(reference, question)
    if key.kind != "formula":
        return _grade_text(reply, key, question)
    answer, rule = find_expression(reply, key, question)
    if answer is None:
        return Grade(0, "unparsed", rule=rule)
    verdict = _evident(key, answer, question)
    if verdict is None:
        wanted = key.latex if "matrix" in answer else notation.as_tuple(key.latex)
        verdict = await pool.compare(wanted, answer)
    if verdict == "bad_key":  # an import's keys are unchecked, and an error would be permanent
        verdict = "same" if answer.replace(" ", "") == key.latex.replace(" ", "") else "different"
    if verdict not in ("same", "different"):
        return Grade(0, "unparsed", extracted=answer, rule=verdict)
    return Grade(int(verdict == "same"), extracted=answer, rule=rule)


def _stand_in(part: re.Match[str]) -> str:
    return "11"[: len(part[0])] if part[0].isdigit() else "+" if part[0] == "-" else "x"


def _grade_text(reply: str, key: MathKey, question: str) -> Grade:
    grade = rules.grade_exact(reply, key.latex, question)
    if key.kind == "moment" and is_same_moment(key.latex, grade.extracted or ""):
        return replace(grade, score=1)
    return grade


def _evident(key: MathKey, answer: str, question: str) -> str | None:
    """`same` or `different` if answer and key can be compared without algebra, otherwise None."""
    if key.number and (number := notation.plain_number(answer)):
        given, wanted = notation.spelled(number), notation.spelled(key.number)
        is_same = rules.grade_number(f"Answer: {given}", wanted, question).score == 1
        # The tolerance is for rounded decimals. 1/2211 is no rounding of 1/2210.
        if not (notation.has_decimals(answer) or notation.has_decimals(key.latex)):
            is_same = is_same and not _is_only_near(number, key.number)
    elif based := _IN_A_BASE.fullmatch(key.latex):  # math-verify overlooks the base
        other = _IN_A_BASE.fullmatch(answer)
        is_same = other.groups() == based.groups() if other else answer == based[1]
    elif answer == key.latex:
        is_same = True
    else:
        return None
    return "same" if is_same else "different"


def _is_only_near(number: Numeral, key: Numeral) -> bool:
    pairs = [(number.value, key.value), (number.written, key.written)]
    return all(ours != theirs for ours, theirs in pairs) and any(
        rules.within_tolerance(ours or Fraction(), theirs or Fraction()) for ours, theirs in pairs
    )
