"""The selection of `pytest --quick`: a little of every test file, with nothing to fetch."""

import asyncio
import inspect
import subprocess
from collections import defaultdict
from functools import cache
from types import CodeType

from hypothesis import is_hypothesis_test

from tests.support import needs
from tests.support.cli import BoardFolder

_FETCHING = {needs.shared, needs.hub}
# A test that names one of these starts a command, a worker, a sandbox or a server.
_STARTING = {BoardFolder, subprocess, asyncio}


def quick_tests(items):
    """The first case of each small test and of each file's shortest large test, in their order.

    Left out are the tests that are marked `slow`, or need public data, a model, the browser or a
    fixture that their module shares. Those that are marked `quick` are always in.
    """
    groups = defaultdict(list)
    for item in items:
        if item.get_closest_marker("quick"):
            groups[item].append(item)
        elif not _is_left_out(item):
            groups[item.path if _is_large(item) else item.function].append(item)
    chosen = {min(group, key=_size) for group in groups.values()}
    return [item for item in items if item in chosen]


def shares_a_fixture(item):
    """Whether the test uses a fixture that is built once for its module."""
    return any(fixture.scope == "module" for fixture in _fixtures(item))


def _is_left_out(item):
    return (
        item.get_closest_marker("slow")
        or _named_by(item) & _FETCHING
        or "browser" in item.fixturenames
        or shares_a_fixture(item)
        # With `request`, a test asks for fixtures while it runs, so they cannot be known here.
        or "request" in inspect.signature(item.function).parameters
    )


def _is_large(item):
    return _named_by(item) & _STARTING or is_hypothesis_test(item.function)


def _size(item):
    return len(inspect.unwrap(item.function).__code__.co_code)


def _fixtures(item):
    return [overrides[-1] for overrides in item._fixtureinfo.name2fixturedefs.values()]


def _named_by(item):
    functions = [item.function, *(fixture.func for fixture in _fixtures(item))]
    return set().union(*map(_reachable_from, functions))


@cache
def _reachable_from(function):
    """The functions, classes and modules that it names, directly or through test helpers."""
    found, waiting = set(), [function]
    while waiting:
        current = inspect.unwrap(waiting.pop())
        if inspect.isfunction(current) and current.__module__.startswith("tests."):
            named = map(current.__globals__.get, _names_in(current.__code__))
            kinds = (inspect.isroutine, inspect.isclass, inspect.ismodule)
            new = {each for each in named if any(is_kind(each) for is_kind in kinds)}
            waiting += new - found
            found |= new
    return found


def _names_in(code):
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names_in, inner))
