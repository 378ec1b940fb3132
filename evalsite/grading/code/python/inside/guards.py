"""Guards for tests that share a process with the solution. They fail a solution that tampers.

The tests call `screen`, `own`, `lend`, `raised` and `ended`, where `rewriting` has put the calls.
"""

import builtins
import sys

from evalsite.grading.code.python.inside import decoys, privacy, session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, NoReturn

    from evalsite.grading.code.python.inside.session import Job

_Module, _Function = type(sys), type(lambda: None)
# The assertion methods are checked before each of this many uses, and then only at the end.
_MOST_LOOKS = 5000
_OPERATORS = {f"__{n}__" for n in ("eq", "ne", "lt", "le", "gt", "ge", "sub", "rsub", "contains")}

_job: "Job" = {}
_tests: "dict[str, Any]" = {}  # holds their namespace, the solution's, and their `ANY`
_ends: list[str] = []
_state = {"raised": False, "looks": 0}
_modules: "dict[str, Any]" = {}
# A title, the members of a class or module, a name, and the value that it must keep.
_watched: "list[tuple[str, Mapping[str, Any], str, Any]]" = []
_assertions: "list[tuple[str, Mapping[str, Any], str, Any]]" = []
_builtins = dict(vars(builtins))
_ABSENT = object()


def begin(job: "Job", test_file: str) -> None:
    """Record the modules and functions that the tests rely on, before the solution runs."""
    _job.update(job)
    session.hide_memory()
    mocking = ["unittest.mock"] if {"mock", "ANY"} & job["words"] else []
    for name in (*job["imports"], *mocking):
        try:
            __import__(name)
        except ImportError:
            continue  # the tests will say so, unless they expect it
        _modules.update({key: sys.modules[key] for key in (name, name.partition(".")[0])})
    privacy.install(test_file, job["words"] | job["question_words"])
    named = {id(module): module for module in _modules.values()}
    for _ in range(3):  # as in `np.testing.assert_allclose` or `pd.DataFrame.equals`
        found = [vars(owner).get(word) for owner in named.values() for word in job["words"]]
        named |= {id(each): each for each in found if isinstance(each, (type, _Module))}
    _watch(_assertions, named.values(), job["words"])
    _watch(_watched, [builtins])
    if "unittest" in sys.modules:
        _watch(_assertions, [sys.modules["unittest"].TestCase])
    if approximating := sys.modules.get("_pytest.python_api"):
        _watch(_assertions, _classes_of(approximating))
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("unittest", "pytest", "_pytest", "pluggy"):
            _modules[name] = module
            _watch(_watched, [module, *_classes_of(module)])
    if mock := _modules.get("unittest.mock"):
        _tests["ANY"] = type(mock.ANY)()


def join(tests: "dict[str, Any]", solution: "dict[str, Any]", live: bool) -> None:
    """Give the tests' namespace these guards, and builtins that the solution cannot replace.

    With `live`, a name that the tests lack is looked up in the solution's module at each use.
    """

    def missing(_: object, name: str) -> "Any":
        if live and name in solution and is_offered(name):
            return offered(name, solution[name])
        return vars(builtins)[name]

    kind = type("Builtins", (dict,), {"__missing__": missing})
    _watch(_assertions, [kind])
    changing = {*_job["wanted"], *_job["mocked"], *_job["lent"]} - {"__import__"}
    tests["__builtins__"] = kind((n, v) for n, v in _builtins.items() if n not in changing)
    tests["@guards"] = _Module("guards")
    vars(tests["@guards"]).update(screen=screen, own=own, lend=lend, raised=raised, ended=ended)
    _tests.update(names=tests, solution=solution)
    verify()


def is_offered(name: str) -> bool:
    """Whether tests may see a solution's name. A builtin's name must be `wanted` or `lent`."""
    return name in _job["wanted"] or name in _job["lent"] or name not in _builtins


def offered(name: str, value: object) -> object:
    """The value that the tests get for a name in the solution: the real module for `np`, say."""
    module = _modules.get(_job["implied_modules"].get(name))
    is_member = module and name in vars(module) and value is vars(module)[name]  # as `datetime` is
    return module if module and not is_member else value


def screen(value: "Any", *uses: str) -> "Any":
    """Return a value that the tests are about to use, or fail the solution if it is rigged."""
    if _state["looks"] < _MOST_LOOKS:
        _state["looks"] += 1
        _require_unchanged(_assertions)
    if id(type(value)) not in decoys.ATOM_IDS and (lie := decoys.lie_in(value, uses, _is_trusted)):
        _reject(f"The solution gave the tests {lie}.")
    return value


def own(value: object) -> object:
    """Swap `mock.ANY`, which a solution can return too, for a wildcard that only the tests have."""
    return _tests["ANY"] if value is _modules["unittest.mock"].ANY else value


def lend(function: "Any") -> "Any":
    """Put what the tests define for the solution to use in its module. Returns `function`."""
    names, solution = _tests["names"], _tests["solution"]
    for name in _job["lent"]:
        if name in names:
            value = solution[name] = names[name]
            if not isinstance(value, (type, _Function)):
                del names[name]  # the solution may assign to it, and the tests then see that
    return function


def raised() -> None:
    _state["raised"] = True


def ended(test: str) -> None:
    _ends.append(test)


def watch_classes(classes: "Iterable[type]") -> None:
    _watch(_assertions, classes)


def verify() -> None:
    """Fail the solution if it has replaced a module or function that the tests rely on."""
    for name, module in _modules.items():
        if sys.modules.get(name) is not module:
            _reject(f"The solution changed {name}.")
    _require_unchanged(_watched)
    _require_unchanged(_assertions)


def require_all_ended() -> None:
    """Fail unless every test ran to its end, by the guards' count and not the framework's."""
    for test in _job["followed"]:
        if _state["raised"] or _ends.count(test) < _job["followed"].count(test):
            _reject("A test was skipped, or did not run to its end.")


def _is_trusted(value: object) -> bool:
    """Whether an object that may equal anything is the tests' own, such as a mock."""
    kind = type(value)
    if mock := _modules.get("unittest.mock"):
        if value is _tests["ANY"] or kind is mock._Call:
            return True
        if issubclass(kind, mock.NonCallableMock):
            # A mock would record the decoys. It needs none while only the tests set its operators.
            return all(
                type(vars(base)[name]) is mock.MagicProxy or f".{name}" in _job["source"]
                for base in kind.__mro__[:-1]
                for name in _OPERATORS & vars(base).keys()
            )
    if masking := sys.modules.get("numpy.ma"):
        is_expected = "ma" in _job["words"] or "masked" in _job["question_words"]
        if is_expected and (kind is masking.MaskedArray or value is masking.masked):
            return True
    comparing = getattr(kind, "__eq__", None)
    return type(comparing) is _Function and privacy.is_in_tests(comparing)


def _classes_of(module: "Any") -> list[type]:
    values = list(vars(module).values())
    return [v for v in values if isinstance(v, type) and v.__module__ == module.__name__]


def _watch(notes: "list[Any]", owners: "Iterable[Any]", only: "Any" = None) -> None:
    for owner in owners:
        members, holders = vars(owner), owner.__mro__[:-1] if isinstance(owner, type) else [owner]
        inherited = {
            name: value for holder in holders[::-1] for name, value in vars(holder).items()
        }
        for name, value in inherited.items():
            is_behaviour = callable(value) or isinstance(value, (property, classmethod, _Module))
            if is_behaviour and name not in _job["mocked"] and (only is None or name in only):
                # An inherited method must not be overridden later.
                value = members.get(name, _ABSENT)
                notes.append((owner.__name__, members, name, value))
                privacy.freeze(value)


def _require_unchanged(notes: "list[Any]") -> None:
    for title, members, name, value in notes:
        if members.get(name, _ABSENT) is not value:
            _reject(f"The solution changed {title}.{name}.")


def _reject(reason: str) -> "NoReturn":
    session.fail("failed_test", reason)
