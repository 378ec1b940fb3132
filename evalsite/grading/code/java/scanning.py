"""Cutting Java source into its imports and top-level types, without parsing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

NAME = r"(?:[^\W\d]|\$)[\w$]*+"

# A comment or text block left open runs to the end, and a string to the end of its line.
_NOT_CODE = re.compile(
    r"//[^\n]*+"
    r"|/\*.*?(?:\*/|\Z)"
    r'|"""(?:\\.?|[^\\])*?(?:"""|\Z)'
    r'|"(?:\\[^\n]|[^"\\\n])*+"?'
    r"|'(?:\\[^\n]\w{0,8}|[^'\\\n])'",
    re.DOTALL,
)
_TOKEN = re.compile(rf"non-sealed\b|{NAME}|\S")
_IMPORT = re.compile(rf"import\s++(static\s++)?({NAME}(?:\s*+\.\s*+(?:{NAME}|\*))*+)\s*+;")
_ANNOTATION = re.compile(rf"@\s*+(?!interface\b){NAME}(?:\.{NAME})*+\s*+")
_DECLARATION = re.compile(
    rf"(?:class|(?:@\s*+)?interface|enum)\s++({NAME})\s*+(?:[{{<]|(?:extends|implements|permits)\b)"
    rf"|record\s++({NAME})\s*+[(<]"
)
_MODIFIERS = {
    *("public", "protected", "private", "abstract", "static", "final", "strictfp"),
    *("sealed", "non-sealed"),
}
_BRACKET = re.compile(r"[(){}]")


@dataclass(frozen=True, slots=True)
class TopLevelType:
    name: str
    text: str  # with its annotations and modifiers
    start: int
    closed: bool
    line: int  # counted from 0


@dataclass(frozen=True, slots=True)
class JavaOutline:
    imports: tuple[str, ...]  # such as "java.util.*" and "static java.lang.Math.abs"
    types: tuple[TopLevelType, ...]


def outline(source: str) -> JavaOutline:
    """Find a source's imports and top-level types. Prose and package lines are skipped."""
    code = bare(source)
    imports: dict[str, None] = {}
    types: list[TopLevelType] = []
    position = line = 0
    start = None  # of the annotations and modifiers that lead up to here
    while token := _TOKEN.search(code, position):
        here, position = token.span()
        lead, start = here if start is None else start, None
        if declared := _DECLARATION.match(code, here):
            end = _end_of_braces(code, here)
            name = declared[1] or declared[2]
            line += code.count("\n", types[-1].start if types else 0, lead)
            types.append(TopLevelType(name, source[lead:end], lead, end is not None, line))
            position = end or len(code)
        elif imported := _IMPORT.match(code, here):
            imports[("static " if imported[1] else "") + "".join(imported[2].split())] = None
            position = imported.end()
        elif annotation := _ANNOTATION.match(code, here):
            start, position = lead, _after_arguments(code, annotation.end())
        elif token[0] in _MODIFIERS:
            start = lead
        elif token[0] == "{":
            position = _end_of_braces(code, here) or len(code)
    return JavaOutline(tuple(imports), tuple(types))


def bare(source: str) -> str:
    """Replace a source's comments and literals with spaces, so that all positions stay the same."""
    return _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), source)


def names_in(source: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<![\w$]){NAME}", bare(source))


def _end_of_braces(code: str, start: int) -> int | None:
    """The position after the braced body that follows `start`, or None if it is never closed."""
    braces = parentheses = 0
    for bracket in _BRACKET.finditer(code, start):
        if bracket[0] in "()":
            if not braces:
                parentheses += 1 if bracket[0] == "(" else -1
        elif parentheses <= 0:  # braces in parentheses, as in an annotation, are not the body
            braces += 1 if bracket[0] == "{" else -1
            if braces <= 0:
                return bracket.end()
    return None


def _after_arguments(code: str, start: int) -> int:
    if not code.startswith("(", start):
        return start
    depth = 0
    for bracket in _BRACKET.finditer(code, start):
        depth += {"(": 1, ")": -1}.get(bracket[0], 0)
        if not depth:
            return bracket.end()
    return len(code)
