"""The boundary between evalsite and a benchmark or runner, where each returned value is checked.

A mistake in a plugin is reported with the plugin's file and line. An exception in a built-in is
evalsite's own, and passes unchanged.
"""

import asyncio
import inspect
import logging
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from traceback import walk_tb
from typing import Any, ClassVar, NamedTuple

from evalsite.errors import EvalsiteError
from evalsite.plugins.returns import InvalidReturn
from evalsite.util.text import encodable, excerpt

# An exception that reached a plugin from this package is a model's or the store's failure.
_LOOP = "evalsite.evaluate."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SourceCode:
    """Where a plugin's code lies, so that errors can name a file and line in it."""

    name: str
    place: Path  # a file, or a package's folder

    @contextmanager
    def explaining(
        self, kind: type[Exception], passing: tuple[type[Exception], ...] = ()
    ) -> Iterator[None]:
        """Re-raise the plugin's exceptions as `kind`, with file and line, except for `passing`."""
        try:
            yield
        except (kind, *passing):
            raise
        except (Exception, SystemExit) as error:
            frames = list(walk_tb(error.__traceback__))
            if any(frame.f_globals.get("__name__", "").startswith(_LOOP) for frame, _ in frames):
                raise
            lines = [(frame.f_code.co_filename, line) for frame, line in frames]
            problem = str(error)
            if isinstance(error, SyntaxError) and self._holds(error.filename or ""):
                lines.append((error.filename or "", error.lineno or 1))
                problem = error.msg
            where = self._last_of(lines)
            problem = excerpt(encodable(problem), 500)
            raise kind(f"{where}: {type(error).__name__}: {problem}".rstrip(": ")) from error

    def place_of(self, method: Callable[..., Any]) -> str:
        """The file and line where a method is defined, or the plugin's name if it is inherited."""
        code = getattr(inspect.unwrap(method), "__code__", None)
        return self._last_of([(code.co_filename, code.co_firstlineno)] if code else [])

    def _holds(self, file: str) -> bool:
        return Path(file).is_relative_to(self.place)

    def _last_of(self, lines: list[tuple[str, int]]) -> str:
        for file, line in reversed(lines):
            if self._holds(file):
                # The message may be stored, so it names no folder of this machine.
                return f"{Path(file).relative_to(self.place.parent).as_posix()}, line {line}"
        return self.name


class MethodRule(NamedTuple):
    """What one method of a benchmark or runner must return, and how its mistakes are reported."""

    check: Callable[[Any], Any] = lambda result: result  # a function of `returns`
    error: type[Exception] = EvalsiteError  # raised for a mistake in the method
    passing: tuple[type[Exception], ...] = ()  # other exceptions that it may raise on purpose
    is_cleanup: bool = False  # a plugin's failure here is only a warning, so the run is reported
    prints_aside: bool = False  # a plugin's prints go to stderr, since stdout may be data


_NO_RULE = MethodRule()


class Boundary:
    """A proxy for a benchmark or runner, which applies `contract` to each call of its methods.

    The target is left as it is, so its calls of its own methods are not checked again. All other
    attributes are read from and written to the target.
    """

    interface: ClassVar[type]
    contract: ClassVar[Mapping[str, MethodRule]]
    target: Any
    plugin_code: SourceCode | None

    def __init__(self, target: Any, plugin_code: SourceCode | None = None) -> None:
        vars(self).update(target=target, plugin_code=plugin_code)
        for name, declared in _methods_of(self.interface).items():
            if plugin_code:
                self._check_signature(name, declared)
            if hasattr(type(self), name):
                continue
            if plugin_code or name in self.contract:
                is_async = inspect.iscoroutinefunction(declared)
                vars(self)[name] = partial(self.call_async if is_async else self.call, name)
            else:
                vars(self)[name] = getattr(target, name)  # quicker than through `__getattr__`

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        """The target's class, so that `isinstance` sees through the proxy."""
        return type(self.target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.target, name)

    @staticmethod
    def forwarded(name: str) -> Any:
        """A property for an attribute that each request reads. It is quicker than `__getattr__`."""
        return property(attrgetter(f"target.{name}"))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.target, name, value)

    def call(self, name: str, *arguments: Any, **named: Any) -> Any:
        """Call the target's method `name`, and return its checked result."""
        rule, method = self.contract.get(name, _NO_RULE), getattr(self.target, name)
        if not self.plugin_code:
            return self.checked(name, rule.check, method(*arguments, **named))
        aside = redirect_stdout(sys.stderr) if rule.prints_aside else nullcontext()
        with self.plugin_code.explaining(rule.error, rule.passing), aside:
            return self.checked(name, rule.check, method(*arguments, **named))

    async def call_async(self, name: str, *arguments: Any) -> Any:
        """Like `call`, but awaited. A plugin's method that is a plain `def` runs in a thread."""
        rule, method = self.contract.get(name, _NO_RULE), getattr(self.target, name)
        if not self.plugin_code:
            return self.checked(name, rule.check, await method(*arguments))
        try:
            with self.plugin_code.explaining(rule.error, rule.passing):
                is_async = inspect.iscoroutinefunction(method)
                result = await (method(*arguments) if is_async else _in_thread(method, arguments))
                result = await result if inspect.isawaitable(result) else result
                return self.checked(name, rule.check, result)
        except rule.error as error:
            if not rule.is_cleanup:
                raise
            log.warning("%s", error)

    def checked(self, name: str, check: Callable[[Any], Any], result: Any) -> Any:
        """Apply `check` to the result of the method `name`. An error names its file and line."""
        try:
            return check(result)
        except InvalidReturn as problem:
            raise self.mistake(name, str(problem)) from None

    def mistake(self, name: str, problem: str) -> Exception:
        """The error for a mistake in the method `name`. `problem` is the rest of the sentence."""
        error = self.contract.get(name, _NO_RULE).error
        return error(f"{self.place_of(name)}: `{name}` {problem}.")

    def place_of(self, name: str) -> str:
        """The file and line where the target defines the method `name`."""
        code = self.plugin_code or SourceCode(type(self.target).__name__, Path(__file__).parents[1])
        return code.place_of(getattr(self.target, name))

    def _check_signature(self, name: str, declared: Callable[..., Any]) -> None:
        """Raise if a plugin's method has the wrong signature, before any request is paid for."""
        method = getattr(self.target, name)
        parameters = list(inspect.signature(declared).parameters)
        try:
            inspect.signature(method).bind(*parameters[1:])
        except TypeError:
            raise EvalsiteError(
                f"{self.place_of(name)}: `{name}` must be a method {name}({', '.join(parameters)})."
            ) from None
        if inspect.iscoroutinefunction(method) and not inspect.iscoroutinefunction(declared):
            raise EvalsiteError(f"{self.place_of(name)}: `{name}` is not awaited. Remove `async`.")


@cache
def _methods_of(interface: type) -> dict[str, Callable[..., Any]]:
    functions = inspect.getmembers(interface, inspect.isfunction)
    return {name: function for name, function in functions if not name.startswith("_")}


async def _in_thread(method: Any, arguments: tuple[Any, ...]) -> Any:
    future: Future[tuple[Any, BaseException | None]] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result((method(*arguments), None))
        except StopIteration as error:  # which cannot pass through a coroutine
            future.set_result((None, RuntimeError(repr(error)).with_traceback(error.__traceback__)))
        except BaseException as error:
            future.set_result((None, error))

    # A pool would cap the concurrency, and make Ctrl-C wait for a stuck call.
    threading.Thread(target=work, daemon=True).start()
    result, raised = await asyncio.wrap_future(future)
    if raised:
        raise raised
    return result
