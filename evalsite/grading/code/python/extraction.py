"""Finding the Python program in a reply."""

import ast
import re
from textwrap import dedent, indent
from typing import TypeGuard

from evalsite.grading.code.fences import fenced_blocks
from evalsite.grading.code.python import syntax
from evalsite.grading.code.toolchain import Problem

_LABEL = re.compile(r"(python|py)[23]?")
_DEFINITION = re.compile(r"^(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_START_OF_CODE = re.compile(
    r"^(?:import \w|from [\w.]+ import |(?:async +)?def +\w+ *\(|class +\w+ *[:(]|@\w)",
    re.MULTILINE,
)
_GOES_ON = re.compile(r"[\s@)\]}]|(?:import|from|def|class|async|if|for|while|try|with)\b|\w+ *=")
_RESULT = re.compile(r"^[ \t]*(?:return|yield)\b", re.MULTILINE)
_FUTURE = re.compile(r"^from __future__ import [\w, ]+\n", re.MULTILINE)
_MOST_BLOCKS = 40  # beyond that a reply is repeating itself


def extract(reply: str, problem: Problem) -> str | None:
    """A reply's Python program, with the problem's starter code if needed. None without code."""
    reply = reply.replace("\r\n", "\n")
    _, tag, tagged = reply.partition("[Python]")
    if tag and "[/Python]" in tagged:
        reply = tagged.partition("[/Python]")[0]
        code = _from_fences(reply, problem) or reply
    else:
        code = _from_fences(reply, problem) or _unfenced(reply, problem)
    if not code.strip():
        return None
    code = code.strip("\n").rstrip() + "\n"
    return _completed(code, problem) if problem.given else _at_the_margin(code)


def _from_fences(reply: str, problem: Problem) -> str:
    fenced = fenced_blocks(reply)
    blocks = [block.code for block in fenced if _LABEL.fullmatch(block.language)]
    blocks += [block.code for block in fenced if not block.language]
    if len(blocks) < 2:
        return "".join(blocks)
    blocks = blocks[:_MOST_BLOCKS]
    entry_point = _entry_point(problem)
    wanted = {entry_point} if entry_point else syntax.needed(syntax.statements(problem.tests))
    # Of equals the first wins, and so a labelled block comes before an unlabelled one.
    solution = max(blocks, key=lambda block: _promise(block, wanted))
    in_order = list(dict.fromkeys(block.code for block in fenced if block.code in blocks))
    return _with_its_helpers(solution, in_order, wanted)


def _promise(block: str, wanted: set[str]) -> tuple[bool, bool]:
    """Sort key for how much a code block looks like the solution, not an example or a command."""
    block = _at_the_margin(block)
    # By pattern, so that a solution with a syntax error is still taken for the solution.
    names = set(_DEFINITION.findall(block))
    names -= {node.name for node in syntax.statements(block) if _is_stub(node)}
    return bool(names & wanted), bool(names or _RESULT.search(block))


def _is_stub(node: ast.stmt) -> TypeGuard[ast.FunctionDef]:
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(part, ast.Pass)
        or (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
        for part in node.body
    )


def _with_its_helpers(solution: str, blocks: list[str], wanted: set[str]) -> str:
    """Join the solution with the other code blocks that define names it or the tests need."""
    parsed = [syntax.statements(block) for block in blocks]
    main = blocks.index(solution)
    if not parsed[main]:
        return solution
    defined = [[syntax.defined(statement) for statement in code] for code in parsed]
    taken = {main: len(parsed[main])}  # how many statements of which block
    for _ in range(_MOST_BLOCKS):
        missing = wanted.union(*(syntax.needed(parsed[at][:count]) for at, count in taken.items()))
        missing = missing.difference(
            *(names for at, count in taken.items() for names in defined[at][:count])
        )
        offers = [
            (at, position + 1)
            for at, block in enumerate(defined)
            for position, names in enumerate(block)
            if names & missing
        ]
        if not offers:
            break
        at = offers[0][0]
        # A later block often goes on to show how the solution is used.
        taken[at] = len(parsed[at]) if at < main else max(n for block, n in offers if block == at)
    return "\n\n".join(
        _first_lines(blocks[at], parsed[at][count - 1].end_lineno)
        for at, count in sorted(taken.items())
    )


def _unfenced(reply: str, problem: Problem) -> str:
    if problem.given and _RESULT.search(reply):
        body = _without_trailing_prose(f"def f():\n{reply}").partition("\n")[2]
        for code in (reply, body):
            if _as_body(code):
                return code
    start = _START_OF_CODE.search(reply)
    return _without_trailing_prose(reply[start.start() :]) if start else ""


def _without_trailing_prose(code: str) -> str:
    lines = code.split("\n")
    try:
        syntax.parse(code)
    except SyntaxError as error:
        prose = [at for at, line in enumerate(lines) if line and not _GOES_ON.match(line)]
        # Python may complain of a quotation mark before it sees the earlier line of prose.
        for at in [at for at in prose if at < (error.lineno or 0)][::-1][:_MOST_BLOCKS]:
            if syntax.statements(start := _first_lines(code, at)):
                return start
    return code


def _completed(code: str, problem: Problem) -> str:
    entry_point = _entry_point(problem)
    whole = _at_the_margin(code)
    parsed = syntax.statements(whole)
    provided = syntax.all_defined(parsed)
    # A body may well name a variable after its function.
    if any(map(_returns, parsed)) or entry_point not in provided.union(_DEFINITION.findall(whole)):
        return problem.given.rstrip() + "\n" + (_as_body(code, _depth(problem.given)) or code)
    preamble = given_helpers(problem)
    offered = syntax.all_defined(syntax.statements(preamble))
    if offered <= provided:
        return whole
    return "".join(_FUTURE.findall(whole)) + f"{preamble.strip()}\n\n\n{_FUTURE.sub('', whole)}"


def given_helpers(problem: Problem) -> str:
    """The part of the problem's starter code before the function that is to be completed."""
    helpers = problem.given
    for node in _given_statements(problem.given):
        if isinstance(node, syntax.DEFINITIONS) and node.name == _entry_point(problem):
            line = min(part.lineno for part in (node, *node.decorator_list))
            helpers = _first_lines(problem.given, line - 1)
    return helpers


def _returns(statement: ast.stmt) -> bool:
    return not isinstance(statement, syntax.DEFINITIONS) and any(
        isinstance(node, ast.Return) for node in ast.walk(statement)
    )


def _as_body(code: str, margin: str = "    ") -> str | None:
    """Indent code as a function's body, or return None if it does not parse as one."""
    bodies = [indent(dedent(code), margin), margin + code]  # servers strip a reply's first line
    for body in bodies:
        if len(syntax.statements(f"def f():\n{margin}pass\n{body}")) == 1:
            return body
    return None


def _depth(given: str) -> str:
    """The indentation of the function body that a problem's starter code leaves open."""
    match _given_statements(given):
        case [*_, ast.FunctionDef(body=[first, *_]) | ast.AsyncFunctionDef(body=[first, *_])]:
            return f"{given}\n    pass".split("\n")[first.lineno - 1][: first.col_offset] or "    "
    return "    "


def _entry_point(problem: Problem) -> str | None:
    return problem.entry_point or next(reversed(_DEFINITION.findall(problem.given)), None)


def _given_statements(given: str) -> list[ast.stmt]:
    return syntax.statements(given) or syntax.statements(f"{given}\n    pass")


def _at_the_margin(code: str) -> str:
    return dedent(code) if code[:1].isspace() else code


def _first_lines(code: str, count: int | None) -> str:
    return "\n".join(code.split("\n")[:count]).rstrip() + "\n"
