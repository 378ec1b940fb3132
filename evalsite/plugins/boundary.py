"""Calling a plugin's methods, so that a mistake in one is reported with its file and line."""

import asyncio
import inspect
import logging
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from traceback import walk_tb
from typing import Any, NamedTuple

from evalsite.errors import EvalsiteError
from evalsite.util.text import encodable, excerpt

# What passes through here on its way to a plugin is a model's or the store's failure.
_ASKING = ("evalsite.evaluate.run.job", "evalsite.evaluate.run.model")

log = logging.getLogger(__name__)


class InvalidReturn(Exception):
    """A method's result cannot be used. The message goes on from the method's name."""


@dataclass(frozen=True)
class Code:
    name: str
    place: Path  # a file, or a package's folder

    @contextmanager
    def explaining(
        self, kind: type[Exception], passing: tuple[type[Exception], ...] = ()
    ) -> Iterator[None]:
        """Turn what the plugin raises into `kind`."""
        try:
            yield
        except (kind, *passing):
            raise
        except (Exception, SystemExit) as error:
            frames = list(walk_tb(error.__traceback__))
            if any(frame.f_globals.get("__name__") in _ASKING for frame, _ in frames):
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


class Rule(NamedTuple):
    """How one method is called."""

    check: Callable[[Any], Any] = lambda result: result  # gives what to use, or raises Unfit
    error: type[Exception] = EvalsiteError  # what a mistake in it becomes
    passing: tuple[type[Exception], ...] = ()  # what else it may raise on purpose
    is_cleanup: bool = False  # whose failure must not cost a finished run its report
    prints_aside: bool = False  # to standard error, since a command's output may be data


def guard(instance: object, base: type[Any], code: Code, rules: Mapping[str, Rule]) -> None:
    """Put each of `base`'s methods that the plugin overrides under its rule."""
    for name, declared in inspect.getmembers(base, inspect.isfunction):
        if not name.startswith("_") and overrides(instance, base, name):
            method = getattr(instance, name)
            _check_shape(method, declared, code)
            rule = rules.get(name, Rule())
            wrap = _awaited if inspect.iscoroutinefunction(declared) else _called
            setattr(instance, name, wrap(method, _checker(method, name, code, rule), code, rule))


def overrides(instance: object, base: type[Any], name: str) -> bool:
    return name in vars(instance) or getattr(type(instance), name) is not getattr(base, name)


def _check_shape(method: Any, declared: Callable[..., Any], code: Code) -> None:
    """Before any request is paid for."""
    name, parameters = declared.__name__, list(inspect.signature(declared).parameters)
    try:
        inspect.signature(method).bind(*parameters[1:])
    except TypeError:
        raise EvalsiteError(
            f"{code.place_of(method)}: `{name}` must be a method {name}({', '.join(parameters)})."
        ) from None
    if inspect.iscoroutinefunction(method) and not inspect.iscoroutinefunction(declared):
        raise EvalsiteError(f"{code.place_of(method)}: `{name}` is not awaited. Remove `async`.")


def _checker(method: Any, name: str, code: Code, rule: Rule) -> Callable[[Any], Any]:
    def check(result: Any) -> Any:
        try:
            return rule.check(result)
        except InvalidReturn as problem:
            raise rule.error(f"{code.place_of(method)}: `{name}` {problem}.") from None

    return check


def _called(method: Any, check: Callable[[Any], Any], code: Code, rule: Rule) -> Any:
    def call(*arguments: Any, **named: Any) -> Any:
        aside = redirect_stdout(sys.stderr) if rule.prints_aside else nullcontext()
        with code.explaining(rule.error, rule.passing), aside:
            return check(method(*arguments, **named))

    return call


def _awaited(method: Any, check: Callable[[Any], Any], code: Code, rule: Rule) -> Any:
    async def call(*arguments: Any) -> Any:
        try:
            with code.explaining(rule.error, rule.passing):
                is_async = inspect.iscoroutinefunction(method)
                result = await (method(*arguments) if is_async else _in_thread(method, arguments))
                return check(await result if inspect.isawaitable(result) else result)
        except rule.error as error:
            if not rule.is_cleanup:
                raise
            log.warning("%s", error)

    return call


async def _in_thread(method: Any, arguments: tuple[Any, ...]) -> Any:
    """Not in a pool, which would cap the concurrency, and make Ctrl-C wait for a stuck call."""
    future: Future[tuple[Any, BaseException | None]] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result((method(*arguments), None))
        except StopIteration as error:  # which cannot pass through a coroutine
            future.set_result((None, RuntimeError(repr(error)).with_traceback(error.__traceback__)))
        except BaseException as error:
            future.set_result((None, error))

    threading.Thread(target=work, daemon=True).start()
    result, raised = await asyncio.wrap_future(future)
    if raised:
        raise raised
    return result
