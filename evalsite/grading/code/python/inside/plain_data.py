"""The types that count as plain data, and how their values are taken apart and made again.

A type is known by its name, so that its module is imported only once a value of it turns up.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _time_of_day(value: "Any") -> "list[Any]":
    offset = value.utcoffset()
    zone = None if offset is None else sys.modules["datetime"].timezone(offset)
    return [value.hour, value.minute, value.second, value.microsecond, zone]


# The arguments with which each type makes a value: empty, if it is one of the containers below.
ARGUMENTS: "dict[str, Callable[[Any], list[Any]]]" = {
    "builtins.bool": lambda value: [int(value)],
    "builtins.int": lambda value: [int.__int__(value)],
    "builtins.float": lambda value: [float.hex(value)],
    "builtins.complex": lambda value: [value.real, value.imag],
    "builtins.str": lambda value: [str.__str__(value)],
    "builtins.bytes": lambda value: [memoryview(value).tobytes()],
    "builtins.tuple": lambda value: [tuple(value)],
    "builtins.frozenset": lambda value: [tuple(value)],
    "builtins.range": lambda value: [value.start, value.stop, value.step],
    "builtins.slice": lambda value: [value.start, value.stop, value.step],
    "builtins.dict_keys": lambda value: [dict.fromkeys(value)],
    "builtins.dict_values": lambda value: [dict(enumerate(value))],
    "builtins.dict_items": lambda value: [dict(value)],
    "builtins.mappingproxy": lambda value: [dict(value)],
    "builtins.list": lambda value: [],
    "builtins.bytearray": lambda value: [],
    "builtins.set": lambda value: [],
    "builtins.dict": lambda value: [],
    "collections.Counter": lambda value: [],
    "collections.OrderedDict": lambda value: [],
    "collections.defaultdict": lambda value: [value.default_factory],
    "collections.deque": lambda value: [(), value.maxlen],
    "collections.ChainMap": lambda value: [dict(value)],
    "collections.UserDict": lambda value: [value.data],
    "collections.UserList": lambda value: [value.data],
    "collections.UserString": lambda value: [value.data],
    "decimal.Decimal": lambda value: [tuple(value.as_tuple())],
    "fractions.Fraction": lambda value: [value.numerator, value.denominator],
    "datetime.date": lambda value: [value.year, value.month, value.day],
    "datetime.time": _time_of_day,
    "datetime.datetime": lambda value: [value.year, value.month, value.day, *_time_of_day(value)],
    "datetime.timedelta": lambda value: [value.days, value.seconds, value.microseconds],
    "datetime.timezone": lambda value: [value.utcoffset(None)],
}
_MAKERS: "dict[str, Any]" = {
    "builtins.dict_keys": dict.keys,
    "builtins.dict_values": dict.values,
    "builtins.dict_items": dict.items,
    "builtins.mappingproxy": type(vars(type)),
}
_SEQUENCES = {"builtins.list", "builtins.bytearray", "collections.deque"}
_MAPPINGS = {
    "builtins.dict",
    *(f"collections.{n}" for n in ("Counter", "OrderedDict", "defaultdict")),
}
# What can be changed in place, and so hold itself.
CONTAINERS = {*_SEQUENCES, *_MAPPINGS, "builtins.set"}

_kinds: "dict[type, tuple[str | None, bool]]" = {}


def kind_of(kind: type) -> "tuple[str | None, bool]":
    """The name of the copyable type that `kind` is or extends (else None), and whether `kind` is to
    be copied as a subclass of that type.
    """
    if kind not in _kinds:
        names = (f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__)
        # The types with makers of their own cannot be subclassed.
        found = (
            (name, depth > 0 and name not in _MAKERS)
            for depth, name in enumerate(names)
            if name in ARGUMENTS
        )
        _kinds[kind] = next(found, (None, False))
    return _kinds[kind]


def maker(name: str) -> "Any":
    if name not in ARGUMENTS:
        raise ValueError(name)
    module, _, attribute = name.partition(".")
    return _MAKERS.get(name) or getattr(sys.modules.get(module) or __import__(module), attribute)


def make(name: str, kind: "Any", arguments: "list[Any]") -> "Any":
    """Rebuild a value of the plain type `name` as a `kind`, which is that type or a subclass."""
    return kind.fromhex(*arguments) if name == "builtins.float" else kind(*arguments)


def items_of(name: str, container: "Any") -> "list[Any]":
    """A container's items as a list. For a mapping, all keys and then all values."""
    return [*container.keys(), *container.values()] if name in _MAPPINGS else list(container)


def fill(name: str, container: "Any", items: "list[Any]") -> None:
    """Replace a container's items through its plain type's methods, bypassing any subclass's."""
    kind, half = maker(name), len(items) // 2
    kind.clear(container)
    if name in _MAPPINGS:
        for key, value in zip(items[:half], items[half:], strict=True):
            kind.__setitem__(container, key, value)
    else:
        (kind.extend if name in _SEQUENCES else kind.update)(container, items)
