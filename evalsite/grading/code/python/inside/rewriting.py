"""Inserting calls to `guards` into tests that share a process with the solution."""

import ast
from collections.abc import Collection

# No Python source can spell this name, under which the tests find the module `guards`.
GUARDS = "@guards"
_PLAIN_DECORATORS = ("pytest.mark.", "patch", "mock.patch", "unittest.mock.patch", "staticmethod")


def followed(code: list[ast.stmt], tests: Collection[str]) -> list[str]:
    """The tests that must run to their end: all but those whose decorator may expect an error."""
    functions = [function for function in _functions(code) if function.name in tests]
    wrapped = {
        function.name
        for function in functions
        for decorator in function.decorator_list
        if not ast.unparse(decorator).startswith(_PLAIN_DECORATORS)
    }
    return [name for name in tests if name not in wrapped]


def rewrite(module: ast.Module, tests: Collection[str], lends: bool) -> None:
    _Operands(lends).visit(module)
    for function in _functions(module.body):
        if function.name in tests:
            start = 0 if ast.get_docstring(function) is None else 1
            handler = ast.ExceptHandler(None, None, [ast.Expr(_guard("raised")), ast.Raise()])
            ended = ast.Expr(_guard("ended", ast.Constant(function.name)))
            body = ast.Try(function.body[start:] or [ast.Pass()], [handler], [], [ended])
            function.body[start:] = [ast.copy_location(body, function)]
    ast.fix_missing_locations(module)


def _functions(code: list[ast.stmt]) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    members = [part for node in code if isinstance(node, ast.ClassDef) for part in node.body]
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
    return [node for node in code + members if isinstance(node, kinds)]


def _guard(name: str, *arguments: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name(GUARDS, ast.Load()), name, ast.Load())
    return ast.Call(function, list(arguments), [])


def _screened(operand: ast.expr, *uses: str) -> ast.expr:
    if isinstance(operand, (ast.Constant, ast.Starred, ast.Lambda)):
        return operand
    return ast.copy_location(_guard("screen", operand, *map(ast.Constant, uses)), operand)


def _owned(node: ast.Name | ast.Attribute, name: str) -> ast.expr:
    is_wildcard = name == "ANY" and isinstance(node.ctx, ast.Load)
    return ast.copy_location(_guard("own", node), node) if is_wildcard else node


class _Operands(ast.NodeTransformer):
    """Wraps each value in `guards.screen` before it is compared, subtracted or passed on."""

    def __init__(self, lends: bool) -> None:
        self._lends = lends

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        node.left = _screened(node.left)
        node.comparators = [
            _screened(right, *["in"] * isinstance(operator, (ast.In, ast.NotIn)))
            for operator, right in zip(node.ops, node.comparators, strict=True)
        ]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Sub):
            node.left, node.right = _screened(node.left, "-"), _screened(node.right, "-")
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        uses = ["in"] if name.endswith("In") else ["-"] if "Almost" in name else []
        node.args = [_screened(argument, *uses) for argument in node.args]
        if self._lends:
            node.func = ast.copy_location(_guard("lend", node.func), node.func)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr in ("equals", "startswith", "endswith"):
            node.value = _screened(node.value, node.attr)
        return _owned(node, node.attr)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _owned(node, node.id)

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.pattern:
        return node  # a pattern can hold no call
