"""Keeps a solution from looking into the tests and the runner with which it shares a process.

Their frames and functions show nothing of their variables, and the ways to list or trace all that
the interpreter holds are closed. The real accessors are left only to an audit hook, which cannot be
looked up or removed.
"""

import builtins
import gc
import sys
from sys import _getframe, audit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from types import CodeType
    from typing import Any

_Frame, _Function = type(_getframe()), type(lambda: None)
_GUARDED = {
    _Frame: ("f_code", "f_locals", "f_globals", "f_builtins"),
    _Function: ("__code__", "__globals__", "__builtins__"),
}
_CLOSED = (
    *("gc.get_objects", "gc.get_referrers", "gc.get_referents"),
    *("sys._current_frames", "sys.settrace", "sys.setprofile", "sys.monitoring.register_callback"),
    "sys.addaudithook",
)
_FRAMEWORKS = ("/_pytest/", "/pluggy/", "/unittest/case.py", "/unittest/suite.py")
# What tracebacks, warnings and `namedtuple` look for.
_HARMLESS = ("__name__", "__file__", "__tracebackhide__", "__unittest")
_ACCESS = "evalsite.access"

_real: "dict[str, Any]" = {}
_frozen: set[int] = set()
_closed: set[str] = set()
_test_files: set[str] = set()
_blanked: "dict[int, tuple[CodeType, CodeType]]" = {}


def install(test_file: str, words: "Collection[str]") -> None:
    """Block inspection of the tests' frames and functions, except by the means named in `words`.

    `words` are the names that the tests or the question contain.
    """
    _test_files.add(test_file)
    for kind, names in _GUARDED.items():
        (members,) = gc.get_referents(vars(kind))
        for name in names:
            _real[name], members[name] = members[name], _accessor(name)
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    sys.addaudithook(_hook)
    _closed.update(event for event in (*_CLOSED, "exec") if event.rpartition(".")[2] not in words)
    if "eval" in words:
        _closed.discard("exec")


def freeze(value: object) -> None:
    """Forbid replacing this function's `__code__` from now on."""
    _frozen.add(id(value))


def is_in_tests(function: object) -> bool:
    return _file_of(function) in _test_files


def _accessor(name: str) -> property:
    def get(owner: object) -> "Any":
        found: list[Any] = []
        audit(_ACCESS, owner, name, found)
        return found[0]

    return property(get, lambda owner, value: audit(_ACCESS, owner, name, (value,)))


def _hook(event: str, arguments: "tuple[Any, ...]") -> None:
    if event == _ACCESS:
        owner, name, box = arguments
        if type(name) is not str:
            raise TypeError(name)
        if type(box) is list:
            box.append(_shown(owner, name))
        elif name == "__code__" and id(owner) not in _frozen and not _is_private(_file_of(owner)):
            _real[name].__set__(owner, *box)
        else:
            raise AttributeError(f"{name} cannot be set.")
    # `exec` as a solution's function would run in the frame of the test that calls it.
    elif event in _closed and (event != "exec" or _file_of(_getframe(1)) in _test_files):
        raise PermissionError(f"{event} is closed while tests run.")


def _code_of(owner: object) -> "Any":
    return _real["f_code" if type(owner) is _Frame else "__code__"].__get__(owner)


def _file_of(owner: object) -> str:
    return str.__str__(_code_of(owner).co_filename)  # not a subclass, with methods of its own


def _is_private(file: str) -> bool:
    return file in _test_files or file.startswith("<evalsite.")


def _shown(owner: object, name: str) -> "Any":
    value, code, file = _real[name].__get__(owner), _code_of(owner), _file_of(owner)
    is_framework = type(owner) is _Frame and any(part in file for part in _FRAMEWORKS)
    if not (is_framework or _is_private(file)):
        return value
    if value is code:
        return _blank(code) if code.co_name.startswith(("test", "check", "<module>")) else code
    if name.strip("_").endswith("builtins"):
        return vars(builtins)
    return {key: value[key] for key in _HARMLESS if key in value}


def _blank(code: "CodeType") -> "CodeType":
    """A copy of a test's code object without its constants, which include the expected values."""
    if id(code) not in _blanked:
        _blanked[id(code)] = code, code.replace(co_consts=(None,) * len(code.co_consts))
    return _blanked[id(code)][1]
