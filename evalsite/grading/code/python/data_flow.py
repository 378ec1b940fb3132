"""Data-flow analysis of tests, to see whether the solution could work on copies of their values."""

import ast
import builtins
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from evalsite.grading.code.python import syntax

_CALLING = {"map": 0, "assertRaises": 1, "assertRaisesRegex": 2}  # the place of their function
_MAKE_DATA = {
    *("all", "any", "bool", "bytes", "dict", "float", "frozenset", "int", "join", "len", "list"),
    *("max", "min", "repr", "set", "sorted", "str", "sum", "tuple", "Counter", "deque"),
}
_MAKE_IMMUTABLE = {"range", "randint", "randrange", "join", "len", "int", "str"}
_MAKE_OBJECTS = {
    *("enumerate", "filter", "iter", "map", "object", "reversed", "type", "zip", "merge"),
    *("finditer", "fullmatch", "match", "search", "cmp_to_key", "itemgetter", "from_iterable"),
    *("cache", "lru_cache", "partial", "singledispatch", "wraps", *dir(itertools)),
}
_DATA_ATTRIBUTES = {
    *("e", "inf", "nan", "pi", "tau", "utc", "digits", "punctuation", "printable"),
    *("ascii_letters", "ascii_lowercase", "ascii_uppercase"),
}
_NOT_ITERATING = {
    *("isclose", "isinstance", "len", "repr", "round", "str", "type", "assertAlmostEqual"),
    *("assertEqual", "assertFalse", "assertIsNone", "assertListEqual", "assertTrue"),
}
_CHANGING = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"),
    *("popleft", "remove", "reverse", "send", "setdefault", "sort", "update"),
}


def last_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    return None


class Flows:
    """Tracks which of the tests' values go to and come from the solution."""

    def __init__(self, code: list[ast.stmt], wanted: frozenset[str]) -> None:
        self._nodes = list(_in_running_order(ast.Module(code, [])))
        self._parents = {child: n for n in self._nodes for child in ast.iter_child_nodes(n)}
        # Variables are told apart by name alone, which errs towards running in one process.
        self._reads = defaultdict[str, list[ast.AST]](list)
        for node in self._nodes:
            for name in _read(node):
                self._reads[name].append(node)
        self._defined = {n.name: n for n in self._nodes if isinstance(n, syntax.FUNCTIONS)}
        self._bindings = [pair for node in self._nodes for pair in self._bound_by(node)]
        self._variables = {name for name, _ in self._bindings}
        self._variables |= {node.arg for node in self._nodes if isinstance(node, ast.arg)}
        candidate = self._defined["check"].args.args[:1] if "check" in self._defined else []
        is_called = "check" in syntax.used(code)
        self._solutions = self._spread(
            {*wanted, *(node.arg for node in candidate if not is_called)},
            lambda value, names: isinstance(value, ast.Name) and value.id in names,
        )
        self._results = self._spread(self._solutions, _holds_result)
        imported = {n.asname or n.name for n in self._nodes if isinstance(n, ast.alias)}
        functions = {*vars(builtins), *imported} - self._variables - _DATA_ATTRIBUTES
        functions |= {*self._defined, *self._solutions}
        self._objects = self._spread(functions, self._is_object)

    def are_plain(self) -> bool:
        """Whether all values that pass between tests and solution can safely be copied."""
        return not (any(map(self._needs_the_object, self._nodes)) or self._outlives_its_call())

    def _bound_by(self, node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
        """Yield each name that a node binds, with its value. `f()` stands for a result of `f`."""
        match node:
            case ast.Assign(targets, value):
                yield from ((name, value) for name in _names(targets))
            case (
                ast.For(target, value)
                | ast.comprehension(target, value)
                | ast.NamedExpr(target, value)
                | ast.AugAssign(target, _, value)
                | ast.AnnAssign(target, _, ast.expr() as value)
                | ast.withitem(value, ast.expr() as target)
            ):
                yield from ((name, value) for name in _names([target]))
            case ast.FunctionDef(name, parameters):
                for part in ast.walk(node):
                    if isinstance(part, ast.Return | ast.Yield | ast.YieldFrom):
                        yield f"{name}()", part
                defaults = zip(parameters.args[::-1], parameters.defaults[::-1], strict=False)
                yield from ((parameter.arg, value) for parameter, value in defaults)
            case ast.Call(ast.Attribute(owner, method), arguments) if method in _CHANGING:
                yield from itertools.product(_names([owner]), [ast.List(arguments)])
            case ast.Call(function, arguments, keywords) if last_name(function) in self._defined:
                parameters = self._defined[last_name(function) or ""].args
                names = [each.arg for each in parameters.args if each.arg != "self"]
                rest = itertools.repeat(parameters.vararg.arg if parameters.vararg else "")
                yield from zip(itertools.chain(names, rest), arguments, strict=False)
                yield from ((keyword.arg or "", keyword.value) for keyword in keywords)

    def _spread(self, start: set[str], passes_on: Callable[[ast.AST, set[str]], bool]) -> set[str]:
        names = set(start)
        while more := {
            n for n, value in self._bindings if n not in names and passes_on(value, names)
        }:
            names |= more
        return names

    def _is_object(self, node: ast.AST, objects: set[str]) -> bool:
        """Whether a value that the tests make may be, or hold, a function or an iterator."""
        parts: Iterable[ast.AST] = ast.iter_child_nodes(node)
        match node:
            case ast.Lambda() | ast.GeneratorExp() | ast.Yield() | ast.YieldFrom():
                return True
            case ast.Name(name):
                return name in objects
            case ast.Attribute(_, name):
                return name in objects or name not in self._variables | _DATA_ATTRIBUTES
            case ast.Call(function, arguments, keywords):
                called = last_name(function)
                if called in self._solutions:
                    return False
                if called in _MAKE_OBJECTS or f"{called}()" in objects:
                    return True
                parts = [keyword.value for keyword in keywords if keyword.arg != "key"]
                parts += [a for a in arguments if called not in _MAKE_DATA or not _is_made_here(a)]
                if isinstance(function, ast.Attribute):
                    owners = set(_names([function.value])) & self._variables
                    return bool(owners & objects) or any(self._is_object(p, objects) for p in parts)
        return any(self._is_object(part, objects) for part in parts)

    def _arguments(self, node: ast.AST) -> list[ast.expr] | None:
        """The arguments, if the node is a call of the solution. Otherwise None."""
        if not isinstance(node, ast.Call):
            return None
        place = _CALLING.get(last_name(node.func) or "", -1) + 1
        function, *arguments = [node.func, *node.args][place:] or [node.func]
        if last_name(function) not in self._solutions:
            return None
        return arguments + [keyword.value for keyword in node.keywords]

    def _needs_the_object(self, node: ast.AST) -> bool:
        if (arguments := self._arguments(node)) is not None:
            return any(self._is_object(argument, self._objects) for argument in arguments)
        match node:
            case ast.Call(ast.Name(name)):
                return name in self._variables
            case ast.Call(ast.Attribute(owner), given, keywords):
                passed = ast.List([*given, *(keyword.value for keyword in keywords)])
                is_result = _holds_result(owner, self._results)
                return is_result and self._is_object(passed, self._objects)
            case ast.Call():
                return True
            case ast.FunctionDef(decorator_list=operands) | ast.ClassDef(decorator_list=operands):
                pass
            case ast.BinOp(left, ast.Sub(), right) if self._is_argument_of(node, "abs", "fabs"):
                return _holds_result(left, self._results) and _holds_result(right, self._results)
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
                operands = [left, right]
            case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Invert(), operand):
                operands = [operand]
            case _:
                return False
        return any(_holds_result(operand, self._results) for operand in operands)

    def _outlives_its_call(self) -> bool:
        """Whether the solution may keep an argument or a result that the tests go on using."""
        changeable = {name for name, value in self._bindings if not _is_fixed(value)}
        changeable -= self._solutions
        unread = Counter({name: len(reads) for name, reads in self._reads.items()})
        shared: set[str] = set()  # variables that the solution has received
        stale: set[str] = set()  # shared ones that a later call did not pass again
        for node in self._nodes:
            unread.subtract(_read(node))
            if stale.intersection(_read(node)) or shared & _changed(node):
                return True
            if (arguments := self._arguments(node)) is not None:
                passed = changeable.intersection(_names(arguments))
                if any(unread[name] for name in passed) and not self._is_finished(node):
                    return True  # as a generator reads its arguments only later
                stale |= shared - passed
                shared |= passed
            elif isinstance(node, ast.Assign):
                names = set(_names(node.targets))
                stale -= names
                is_result = _holds_result(node.value, self._results)
                shared = shared | names if is_result else shared - names
            elif isinstance(node, syntax.FUNCTIONS):  # whose variables end here
                stale -= (names := syntax.all_defined(node.body))
                shared -= names
            elif isinstance(self._parents.get(node), ast.For | ast.comprehension | ast.Assign):
                stale -= (names := _set_by(node))
                shared -= names
        return False

    def _is_finished(self, node: ast.AST) -> bool:
        """Whether a call's result is dropped or used as data, and so is no lazy generator."""
        match self._parents[node]:
            case ast.Assign([ast.Name(name)]) if isinstance(node, ast.Call):
                return any(self._is_finished(n) for n in self._reads[name])
            case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
                return container is not node
            case ast.Expr() | ast.Assert() | ast.Compare() | ast.UnaryOp() | ast.BinOp():
                return True
        return self._is_argument_of(node, *_NOT_ITERATING)

    def _is_argument_of(self, node: ast.AST, *functions: str) -> bool:
        parent = self._parents[node]
        return isinstance(parent, ast.Call) and last_name(parent.func) in functions


def _in_running_order(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a syntax tree in evaluation order: children first, a value before its target."""
    parts = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Assign):
        parts.reverse()
    for part in parts:
        yield from _in_running_order(part)
    yield node


def _names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield the variable or attribute names in expressions: `a` and `b` for `(a[0], x.b)`."""
    for node in nodes:
        match node:
            case ast.Name(name) | ast.Attribute(_, name):
                yield name
            case ast.Tuple(parts) | ast.List(parts) | ast.Dict(_, parts):
                yield from _names(parts)
            case ast.Subscript(part) | ast.Starred(part):
                yield from _names([part])


def _set_by(node: ast.AST) -> set[str]:
    is_target = isinstance(getattr(node, "ctx", None), ast.Store)
    return set(_names([node])) if is_target and not isinstance(node, ast.Subscript) else set()


def _read(node: ast.AST) -> list[str]:
    if isinstance(node, ast.AugAssign):
        return list(_names([node.target]))
    is_read = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
    return list(_names([node])) if is_read else []


def _changed(node: ast.AST) -> set[str]:
    match node:
        case ast.Attribute(owner, method) if method in _CHANGING:
            return set(_names([owner]))
        case ast.Subscript(owner, _, ast.Store() | ast.Del()) | ast.AugAssign(owner):
            return set(_names([owner]))
    return set()


def _holds_result(node: ast.AST, results: set[str]) -> bool:
    """Whether an expression may hold a result of the solution, not yet converted to plain data."""
    if isinstance(node, ast.Call) and last_name(node.func) not in results:
        if last_name(node.func) in _MAKE_DATA - {"dict", "list", "max", "min", "sorted", "tuple"}:
            return False
        if f"{last_name(node.func)}()" in results:
            return True
    parts = ast.iter_child_nodes(node)
    return last_name(node) in results or any(_holds_result(part, results) for part in parts)


def _is_made_here(node: ast.AST) -> bool:
    return isinstance(node, ast.Call | ast.GeneratorExp)


def _is_fixed(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node.func) in _MAKE_IMMUTABLE
    return isinstance(node, ast.Constant)
