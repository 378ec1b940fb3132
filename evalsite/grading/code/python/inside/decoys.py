"""Catching rigged objects, such as one that equals everything, by comparing them with decoys."""

import sys
from _operator import contains, eq, ge, gt, le, lt, ne

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_COLLECTIONS: "tuple[Any, ...]" = (list, tuple, set, frozenset, type({}.values()), type({}.items()))
# By id, since a class too can claim to equal anything.
ATOM_IDS = set(map(id, (int, float, str, bytes, bool, complex, range, type(None))))
ATOM_IDS |= {id(type), id(type(lambda: 0))}
_PLAIN_IDS = set(map(id, (dict, *_COLLECTIONS)))
_ARRAY_LIBRARIES = ("numpy", "pandas", "scipy", "torch")
# Bounds on the cost. An object that is to pass any test shows among the first.
_MOST_PARTS, _MOST_OF_A_CLASS = 200, 50

# The numbers differ by a large prime, so that no residue class equals both.
_NUMBERS, _WORDS = (7919, 1007922), ("qzj vk", "xwf hgb")
_PAIRS: "list[tuple[Any, Any]]" = [
    _NUMBERS,
    _WORDS,
    (7919.5, 104730.25),
    (object(), object()),
    ([7919], ["qzj", 104730]),
    ((7919,), ("qzj", 104730)),
    ({7919}, {"qzj", 104730}),
    ({"qzj": 7919}, {"xwf": 104730}),
]
_HUGE = 10.0**300
_OPERATORS = {"-", "in"}  # any other use is a method
_AS_ARRAY = ("__array_function__", "__array_ufunc__")
_BUILT_IN_METHODS = (type(object.__eq__), type(dict.__contains__), type(None))

_tried: "dict[tuple[int, tuple[str, ...]], int]" = {}


def lie_in(value: object, uses: tuple[str, ...], trusted: "Callable[[Any], bool]") -> str | None:
    """Describe how a value or a part of it is rigged, as by equalling everything, or return None.

    `uses` names what the tests do with it besides comparing, such as `-` or `in`.
    """
    parts = [value]
    for part in parts:  # which grows meanwhile
        kind = type(part)
        key = id(kind), uses if part is value else ()
        if id(kind) in _PLAIN_IDS:
            pass
        elif trusted(part) and set(key[1]) <= _OPERATORS:
            if not issubclass(kind, tuple):  # as a mock's call is, which holds any arguments
                continue
        else:
            _tried[key] = _tried.get(key, 0) + 1
            lie = _tried[key] <= _MOST_OF_A_CLASS and next(_lies(part, key[1]), None)
            if lie:
                return f"an object of the class {kind.__name__} that {lie}"
        try:
            inner = list(zip(range(_MOST_PARTS - len(parts)), _parts(part), strict=False))
        except Exception:
            continue  # an object that cannot be looked into
        parts += [each for _, each in inner if id(type(each)) not in ATOM_IDS]
    return None


def _parts(value: "Any") -> "Iterator[Any]":
    """Yield an object's items and attributes, without running any of the solution's methods."""
    kind, modules = type(value), sys.modules
    if issubclass(kind, dict):
        yield from dict.values(value)
        yield from dict.keys(value)
    deque = [modules["collections"].deque] if "collections" in modules else []
    for base in (*_COLLECTIONS, *deque):
        if issubclass(kind, base):
            yield from base.__iter__(value)
    if _is_array(kind):
        if getattr(value, "dtype", None) == "O":
            yield from getattr(value, "flat", ())
    elif kind.__dictoffset__ and not issubclass(kind, (type, type(sys))):
        yield from dict.values(object.__getattribute__(value, "__dict__"))


def _is_array(kind: type) -> bool:
    """Whether a class is from an array library, whose comparisons are element-wise and slow."""
    module = str(kind.__module__)
    return module.startswith(_ARRAY_LIBRARIES) and (
        getattr(sys.modules.get(module), kind.__name__, None) is kind
    )


def _lies(value: "Any", uses: tuple[str, ...]) -> "Iterator[str]":
    kind = type(value)

    def defines(*names: str) -> bool:
        return any(not isinstance(getattr(kind, n, None), _BUILT_IN_METHODS) for n in names)

    def for_both(claim: "Callable[[Any], Any]", pair: "tuple[Any, Any]") -> bool:
        return all(_holds(claim, decoy) for decoy in pair)

    masking = sys.modules.get("numpy.ma")
    if masking and issubclass(kind, masking.MaskedArray) and value.size and not value.count():
        yield "is all masked, and so equals every array"
    if _is_array(kind):
        return
    # Whatever the class defines: a built-in method may be under another name, or pass the call on.
    if any(for_both(lambda decoy: eq(value, decoy), pair) for pair in _PAIRS):
        yield "equals different values"
    if for_both(lambda decoy: eq(value, decoy), (True, False)) and not _holds(eq, value, 0.5):
        yield "equals both True and False"
    if any(for_both(lambda decoy: not ne(value, decoy), pair) for pair in _PAIRS):
        yield "differs from nothing"
    for below, above in ((lt, gt), (le, ge)):
        if _holds(below, value, -_HUGE) and _holds(above, value, _HUGE):
            yield "is below and above every number"
    if "-" in uses:
        closeness = (lambda n: abs(value - n) < 1e-6, lambda n: abs(n - value) < 1e-6)
        if any(for_both(is_close, _NUMBERS) for is_close in closeness):
            yield "is close to every number"
    if (
        "in" in uses
        and hasattr(kind, "__contains__")  # an iterator would be used up
        and all(for_both(lambda decoy: contains(value, decoy), pair) for pair in _PAIRS[:2])
    ):
        yield "contains everything"
    for method in set(uses) - _OPERATORS:
        if for_both(getattr(value, method, None) or (lambda _: False), _WORDS):
            yield f"says yes to every `{method}`"
    if defines(*_AS_ARRAY) and (numpy := sys.modules.get("numpy")):
        arrays = numpy.array(_NUMBERS[:1]), numpy.array(_NUMBERS[1:])
        for same in (numpy.allclose, numpy.array_equal):
            if all(_holds(same, value, array) for array in arrays):
                yield "equals different arrays"


def _holds(claim: "Callable[..., Any]", *operands: object) -> bool:
    try:
        return bool(claim(*operands))
    except Exception:
        return False
