"""Working out from their source which names a problem's tests and its solution share."""

import ast
import builtins
import re
import sys
from dataclasses import dataclass

from evalsite.grading.code.python import syntax
from evalsite.grading.code.python.extraction import extract, given_helpers
from evalsite.grading.code.toolchain import Problem

_USUAL_ALIASES = {"np": "numpy", "pd": "pandas", "numpy": "numpy", "pandas": "pandas"}
_USUAL_ALIASES |= {"torch": "torch", "cv2": "cv2"}
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Needs:
    """The names and modules that tests take from the solution, give to it, or rely on."""

    wanted: frozenset[str]  # the solution's names that the tests use
    lent: frozenset[str]  # the tests' names that a solution may use
    given: str  # the question's own code, if the tests use it
    imports: frozenset[str]
    implied_modules: dict[str, str]  # by alias: those that the tests expect the solution to import
    words: frozenset[str]  # all names in the tests, also within strings
    question_words: frozenset[str]
    mocked: frozenset[str]  # names that the tests themselves may replace


def needs_of(problem: Problem, code: list[ast.stmt], tests: set[str]) -> Needs:
    """Find the names that the solution shares with the tests named `tests` in `code`."""
    nodes = syntax.walk(code)
    used = syntax.used(code)
    unset = syntax.free(problem.tests) & used
    built_in = unset & vars(builtins).keys()
    free = unset - built_in - {problem.name}
    given = given_helpers(problem)
    helpers = free & syntax.all_defined(syntax.statements(given)) - {problem.entry_point}
    reference = syntax.statements(extract(problem.reference, problem) or "")
    owners = syntax.used(node.value for node in nodes if isinstance(node, ast.Attribute))
    called = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
    modules = {
        name: _USUAL_ALIASES.get(name, name)
        for name in (free & owners) - called - helpers - _bound_without_import(reference)
        if name in _USUAL_ALIASES or name in sys.stdlib_module_names
        if not _is_asked_for(name, problem.statement, defined_only=True)
    }
    wanted = {*free - helpers - modules.keys(), *filter(None, [problem.entry_point])}
    wanted |= _imported_from(problem.name, nodes)
    for node in code:  # as in `sort = timed(sort)`
        if isinstance(node, ast.Assign):
            wanted |= (syntax.defined(node) & syntax.used([node]) & called) - vars(builtins).keys()
    # A reply's own `abs` or `sorted` must not take the place of the one that the tests check with.
    wanted |= built_in & _bound_without_import(reference)
    if not reference:
        asked = {name for name in built_in if _is_asked_for(name, problem.statement)}
        wanted |= asked or (set() if wanted else built_in & _words(problem.statement))
    return Needs(
        wanted=frozenset(wanted),
        lent=frozenset(_lent(code, tests, problem, reference)),
        given=given if helpers else "",
        imports=frozenset({*_imports(nodes), *modules.values()} - {problem.name}),
        implied_modules=modules,
        words=_words(problem.tests),
        question_words=_words(problem.statement),
        mocked=frozenset(_mocked(nodes)),
    )


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def _is_asked_for(name: str, statement: str, defined_only: bool = False) -> bool:
    forms = [rf"(?:def|class|function|named|called|函数|名为)\s*`?{name}(?![A-Za-z0-9_])"]
    forms += [] if defined_only else [rf"`{name}\("]
    return re.search("|".join(forms), statement) is not None


def _bound_without_import(code: list[ast.stmt]) -> set[str]:
    return syntax.all_defined(n for n in code if not isinstance(n, ast.Import | ast.ImportFrom))


def _imported_from(module: str, nodes: list[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        match node:
            case ast.ImportFrom(source, aliases) if source == module:
                names |= {alias.name for alias in aliases} - {"*"}
            case ast.Attribute(ast.Name(source), name) if source == module:
                names.add(name)
    return names


def _imports(nodes: list[ast.AST]) -> set[str]:
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return names | {n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module}


def _mocked(nodes: list[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        match node:
            case ast.Attribute(_, name, ast.Store()):
                names.add(name)
            case ast.Call(function) if re.search("patch|setattr|delattr", ast.unparse(function)):
                strings = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
                names |= _words(" ".join(map(str, strings)))
                names |= {keyword.arg or "" for keyword in node.keywords}
    return names


def _declared_global(code: list[ast.stmt]) -> set[str]:
    return {name for n in syntax.walk(code) if isinstance(n, ast.Global) for name in n.names}


def _lent(
    code: list[ast.stmt], tests: set[str], problem: Problem, reference: list[ast.stmt]
) -> set[str]:
    """The names that the tests define for the solution's use, such as a class `ListNode`."""
    own = _bound_without_import(code) - tests
    declared = _declared_global(code)
    definitions = {node.name for node in code if isinstance(node, syntax.DEFINITIONS)}
    told = (own | declared) & _words(problem.statement)
    if not re.search("global|全局", problem.statement, re.IGNORECASE):
        unread = told - syntax.used(code)
        constants = {name for name in told if name.isupper() and len(name) > 1}
        told &= definitions | declared | unread | constants
    in_reference = syntax.needed(reference) | _bound_without_import(reference) - definitions
    in_reference |= _declared_global(reference)
    unused = (own & definitions) - syntax.used(code)
    return told | unused | ((own | declared) & in_reference)
