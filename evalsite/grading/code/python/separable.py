"""Deciding whether tests can run in another process than the solution.

They can if they only call functions on plain data. This is read from the problem alone, and in
doubt the answer is no, which fails no right solution.
"""

import ast
import collections
import datetime
import importlib
import re
from decimal import Decimal
from fractions import Fraction
from functools import cache

from evalsite.grading.code.python import syntax
from evalsite.grading.code.python.data_flow import Flows, last_name
from evalsite.grading.code.python.shared_names import Needs
from evalsite.grading.code.toolchain import Problem

# Modules with which tests make and compare values, and change nothing that the solution sees.
_MODULES = {
    *("__future__", "bisect", "cmath", "collections", "copy", "datetime", "decimal", "fractions"),
    *("functools", "heapq", "itertools", "json", "math", "operator", "random", "re", "statistics"),
    *("string", "textwrap", "typing", "unittest"),
}
_PLAIN_TYPES = (
    *(int, float, complex, str, bytes, list, tuple, set, dict, range, Decimal, Fraction),
    *(collections.Counter, collections.OrderedDict, collections.deque),
    *(datetime.datetime, datetime.timedelta, datetime.timezone),
)
_PLAIN_ATTRIBUTES = {name for kind in _PLAIN_TYPES for name in dir(kind) if name[0] != "_"}
_PLAIN_ATTRIBUTES |= {"args", "exception", "send", "close"}
# These look at objects, or set what the solution would have to see.
_SHARING = {
    *("getattr", "setattr", "hasattr", "delattr", "vars", "dir", "globals", "locals", "id"),
    *("eval", "exec", "__import__", "callable", "issubclass", "input", "memoryview", "mock"),
    *("seed", "getcontext", "localcontext", "namedtuple", "attrgetter", "methodcaller"),
    *("assertWarns", "assertWarnsRegex", "assertLogs", "assertNoLogs"),
}
_MAKES_AN_OBJECT = re.compile(r"open|compile|(?!(Counter|OrderedDict|Decimal|Fraction)$)[A-Z]\w*")
_SIZED, _LARGE = ("range", "choices", "sample", "repeat", "bytes", "bytearray"), 10**5
_CLASS_NAME = re.compile(r"_*[A-Z][A-Za-z0-9]*")


def is_separable(problem: Problem, code: list[ast.stmt], needs: Needs, tests: set[str]) -> bool:
    """Whether the tests named `tests` in `code` can run in another process than the solution."""
    nodes = syntax.walk(code)
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    names = {last_name(node.func) for node in nodes if isinstance(node, ast.Call)}
    names |= {node.attr for node in attributes}
    names |= {node.name for node in nodes if isinstance(node, ast.alias)}
    if needs.lent or not needs.imports <= _MODULES or names & _SHARING - needs.wanted:
        return False
    if "typing" in needs.imports and names & {"isinstance", "assertIsInstance"}:
        return False
    for node in attributes:  # `datetime.now` shows that the solution's `datetime` is the class
        module = needs.implied_modules.get(getattr(node.value, "id", ""))
        if module and node.attr not in _attributes_of(module):
            return False
    known = _PLAIN_ATTRIBUTES.union(needs.wanted, *map(_attributes_of, needs.imports))
    used = needs.wanted.intersection(map(last_name, nodes)) - {problem.entry_point}
    return (
        all(_is_plain_attribute(node, known) for node in attributes)
        and _only_calls(nodes, used)
        and not any(_is_class(name, problem) for name in used)
        and not any(_shares(node, tests) for node in nodes)
        and not _handles_objects(nodes, needs.wanted)
        and not _builds_much(nodes)
        and _flows_are_plain(code, needs.wanted)
    )


def _flows_are_plain(code: list[ast.stmt], wanted: frozenset[str]) -> bool:
    try:
        return Flows(code, wanted).are_plain()
    except RecursionError:  # a sum of hundreds of terms, to which no guards could be added either
        return True


@cache
def _attributes_of(module: str) -> frozenset[str]:
    imported = importlib.import_module(module)
    owners = [imported, *(vars(imported).get(name) for name in ("Random", "Pattern"))]
    return frozenset(name for owner in owners for name in dir(owner) if name[0] != "_") - {"abc"}


def _is_plain_attribute(node: ast.Attribute, known: set[str]) -> bool:
    if isinstance(node.value, ast.Name) and node.value.id in ("self", "cls"):
        return True
    return isinstance(node.ctx, ast.Load) and node.attr in known


def _only_calls(nodes: list[ast.AST], used: frozenset[str]) -> bool:
    """Whether the tests call each name in `used`, or pass it to a function that may call it."""
    callers = {node.name for node in nodes if isinstance(node, syntax.FUNCTIONS)}
    callers |= {"map", "assertRaises", "assertRaisesRegex"}
    functions = set()
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        functions.add(last_name(call.func))
        if last_name(call.func) in callers:
            functions |= set(map(last_name, call.args))
    return used <= functions


def _is_class(name: str, problem: Problem) -> bool:
    is_function = f"def {name}(" in problem.reference + problem.statement
    return not is_function and _CLASS_NAME.fullmatch(name) is not None


def _shares(node: ast.AST, tests: set[str]) -> bool:
    match node:
        case ast.ClassDef(name):
            return name not in tests
        case ast.Await() | ast.AsyncFor() | ast.AsyncWith() | ast.MatchClass():
            return True
        case ast.withitem(context):
            return not ast.unparse(context).startswith(("self.", "open("))
        case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]):
            return not (_is_singular(left) or _is_singular(right))
        case ast.Call(ast.Attribute(_, "assertIs" | "assertIsNot"), [left, right, *_]):
            return not (_is_singular(left) or _is_singular(right))
    return False


def _is_singular(node: ast.expr) -> bool:
    """Whether an expression is a constant or a `type()` call, for which `is` works on copies."""
    is_type = isinstance(node, ast.Call) and last_name(node.func) == "type"
    return is_type or isinstance(node, ast.Constant)


def _handles_objects(nodes: list[ast.AST], wanted: frozenset[str]) -> bool:
    """Whether tests may pass the solution, or get from it, what cannot cross between processes.

    That is an object such as a file or an exception. `wanted` are the solution's names.
    """
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    kept = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    kept |= {node.exc for node in nodes if isinstance(node, ast.Raise) and node.exc}
    loads = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    passed = {node.id for node in loads if node not in kept}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], made) | ast.withitem(made, ast.Name(name)):
                kept |= {made} if name not in passed else set()
            case ast.Attribute(_, "count" | "index") if not any(c.func is node for c in calls):
                return True  # a field of a namedtuple
    for call in calls:
        name = last_name(call.func) or ""
        if name in ("isinstance", "assertIsInstance"):
            if re.search("Error|Exception", " ".join(map(ast.unparse, call.args[1:2]))):
                return True
        elif _MAKES_AN_OBJECT.fullmatch(name) and name not in wanted and call not in kept:
            return True
    return False


def _builds_much(nodes: list[ast.AST]) -> bool:
    """Whether the tests may make data so large that copying it for each call would take long."""
    sizes: list[ast.AST] = []
    for node in nodes:
        match node:
            case ast.Call(function, arguments, keywords) if last_name(function) in _SIZED:
                sizes += [*arguments, *keywords]
            case ast.BinOp(ast.List() | ast.Tuple() | ast.Constant(str()), ast.Mult(), size):
                sizes.append(size)
    parts = nodes if syntax.used(sizes) else syntax.walk(sizes)
    return any(map(_is_large, parts))


def _is_large(node: ast.AST) -> bool:
    match node:
        case ast.Constant(int(number) | float(number)):
            return number >= _LARGE
        case ast.BinOp(ast.Constant(int(base)), ast.Pow(), ast.Constant(int(power))):
            return bool(base ** min(power, 64) >= _LARGE)
    return isinstance(node, ast.LShift)
