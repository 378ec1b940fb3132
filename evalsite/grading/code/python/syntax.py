"""Reading Python source without running it."""

import ast
import builtins
import re
import symtable
import warnings
from collections.abc import Iterable

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
# Python's parser takes quadratic time and memory for the parts of a module's name.
_IMPORTED = re.compile(r"\b(?:from|import)\b(?:[\w., \t]|\\\n)*+")
_MOST_DOTS = 1000


def parse(source: str) -> ast.Module:
    """Parse Python source, raising `SyntaxError` for any kind of failure."""
    if any(names.count(".") > _MOST_DOTS for names in _IMPORTED.findall(source)):
        raise SyntaxError("a module's name has too many parts")
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from error


def statements(source: str) -> list[ast.stmt]:
    """A source's top-level statements, or none if it is not valid Python."""
    try:
        return parse(source).body
    except SyntaxError:
        return []


def is_main_guard(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
    return False


def defined(statement: ast.stmt) -> set[str]:
    """The module-level names that a top-level statement defines."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    return set() if is_main_guard(statement) else _bound([statement])


def all_defined(code: Iterable[ast.stmt]) -> set[str]:
    return set().union(*map(defined, code))


def walk(trees: Iterable[ast.AST]) -> list[ast.AST]:
    """All nodes of these syntax trees."""
    return [node for tree in trees for node in ast.walk(tree)]


def used(trees: Iterable[ast.AST]) -> set[str]:
    return {n.id for n in walk(trees) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def needed(code: list[ast.stmt]) -> set[str]:
    """The names that code uses but does not define, apart from builtins."""
    return used(code) - _bound(code) - vars(builtins).keys()


def free(source: str) -> set[str]:
    """The global names that a module uses and never sets, builtins among them."""
    with warnings.catch_warnings(action="ignore"):
        scopes = [symtable.symtable(source, "<source>", "exec")]
    for scope in scopes:  # which grows meanwhile
        scopes += scope.get_children()
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    return {symbol.get_name() for symbol in symbols if symbol.is_referenced()} - bound


def _bound(code: list[ast.stmt]) -> set[str]:
    names = set()
    for node in walk(code):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                names.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name.partition(".")[0])
    return names
