"""Proxies for what stays in the solution's process: functions, iterators and other objects.

A handle asks its object only for data. It never shows it a value to be compared with, so that an
object cannot decide for the tests whether it is right.
"""

import _operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


_BETWEEN_HANDLES = ("eq", "lt", "le", "gt", "ge", "add")
OPERATIONS: "dict[str, Callable[..., Any]]" = {
    "call": lambda function, arguments, keywords: function(*arguments, **dict(keywords)),
    **{function.__name__: function for function in (iter, next, reversed, len, getattr)},
    **{function.__name__: function for function in (repr, str, bool, hash, int, float, abs)},
    **{name: vars(_operator)[name] for name in ("getitem", *_BETWEEN_HANDLES)},
}
# Methods that answer a question such as `issubset`, to which an object could always say yes.
_BARRED = ("_", "is", "startswith", "endswith")


def abilities(kind: type) -> tuple[str, ...]:
    """The `OPERATIONS` that a class supports, so that a proxy for it offers only those."""
    members = {name for base in kind.__mro__ for name in vars(base)} | {"__bool__", "__getattr__"}
    return tuple(name for name in OPERATIONS if f"__{name}__" in members)


def handle_methods(ask: "Callable[..., Any]") -> "dict[str, Callable[..., Any]]":
    """The methods of a proxy, by operation name. Each forwards its call through `ask`."""

    def forwarded(operation: str) -> "Callable[..., Any]":
        return lambda *operands: ask(operation, *operands)

    def between_handles(operation: str) -> "Callable[..., Any]":
        return lambda one, other: (
            ask(operation, one, other) if isinstance(other, Handle) else NotImplemented
        )

    def attribute(handle: object, name: str) -> "Any":
        if name.startswith(_BARRED) and name != "__name__":
            raise AttributeError(f"This is not plain data, so its {name} cannot be used.")
        return ask("getattr", handle, name)

    def call(handle: object, /, *arguments: object, **keywords: object) -> "Any":
        return ask("call", handle, arguments, tuple(keywords.items()))

    methods = {name: forwarded(name) for name in OPERATIONS}
    methods |= {name: between_handles(name) for name in _BETWEEN_HANDLES}
    return methods | {"call": call, "getattr": attribute}


class Handle:
    """Base class of the tests' proxies for objects in the solution's process."""

    def __deepcopy__(self, _: object = None) -> "Handle":
        return self

    __copy__ = __deepcopy__
