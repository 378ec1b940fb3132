"""The pipes between the tests' process, which sends requests, and the solution's, which answers."""

import posix
import sys

from evalsite.grading.code.python.inside import session
from evalsite.grading.code.python.inside.wire import Loans, RoundTrip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any, NoReturn

_CHUNK = 2**16
_DEEPEST = 200_000  # calls, for data that is nested deeply


class Channel:
    """One end of the pipes between tests and solution. Messages are streamed, to save memory."""

    def __init__(self, reading: int, writing: int, is_tests: bool) -> None:
        self._writing = writing
        self._unsent = bytearray()
        self._words = self._receive(reading)
        self._loans = Loans(self.ask, is_tests)

    def broken(self, error: BaseException) -> "NoReturn":
        """Exit, because the other process has gone or has sent an invalid message."""
        posix._exit(session.OUT_OF_MEMORY if isinstance(error, MemoryError) else 1)

    def crossed(self, size: int) -> None:
        """Hook that is called when `size` bytes have been sent or received."""

    def ask(self, operation: str, *operands: object) -> "Any":
        exchange = RoundTrip(self._loans, self._put, self._words)
        self._carefully(self._send, exchange, (operation, operands))
        value, error = self._carefully(self._outcome, exchange)
        if error is not None:
            raise error
        return value

    def answer(self, operations: "Mapping[str, Callable[..., Any]]") -> None:
        exchange = RoundTrip(self._loans, self._put, self._words)
        operation, operands = self._carefully(exchange.read)
        outcome: tuple[Any, Any]
        try:
            outcome = operations[operation](*operands), None
        except BaseException as error:
            outcome = None, _described(error)
        self._carefully(self._send, exchange, outcome)

    def _carefully(self, step: "Callable[..., Any]", *arguments: object) -> "Any":
        """Run a step of the transfer, so that no failure looks like an error a test expects."""
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _DEEPEST))
        try:
            return step(*arguments)
        except BaseException as error:
            self.broken(error)
        finally:
            sys.setrecursionlimit(limit)

    def _send(self, exchange: RoundTrip, value: object) -> None:
        exchange.write(value)
        self._flush()

    def _put(self, word: str) -> None:
        self._unsent += f"{word} ".encode()
        if len(self._unsent) > _CHUNK:
            self._flush()

    def _flush(self) -> None:
        self.crossed(len(self._unsent))
        while self._unsent:
            del self._unsent[: posix.write(self._writing, self._unsent)]

    def _receive(self, reading: int) -> "Iterator[str]":
        unfinished: list[str] = []
        while chunk := posix.read(reading, _CHUNK):
            self.crossed(len(chunk))
            *words, rest = chunk.decode("ascii").split(" ")
            if words:
                words[0], unfinished = "".join([*unfinished, words[0]]), []
            unfinished.append(rest)
            yield from words
        raise EOFError

    def _outcome(self, exchange: RoundTrip) -> "tuple[Any, BaseException | None]":
        value, error = exchange.read()
        return value, None if error is None else _rebuilt(*error)


def _described(error: BaseException) -> "tuple[Any, ...]":
    kinds = [(kind.__module__, kind.__name__) for kind in type(error).__mro__]
    try:
        text = str(error)
    except Exception:
        text = ""
    return kinds, error.args, text, session.frames_of(error)


def _rebuilt(
    kinds: list[tuple[str, str]],
    arguments: "tuple[Any, ...]",
    text: str,
    frames: list[tuple[str, int, str]],
) -> BaseException:
    """Recreate the solution's exception, with its name, text and the bases that are known here."""
    known = tuple(filter(None, (_known_exception(*kind) for kind in kinds)))
    error = _made_again(known[0], arguments) if _known_exception(*kinds[0]) else None
    if error is None or str(error) != text:
        members = {"__module__": "builtins", "__str__": lambda _: str(text)}
        kind: Any = type(kinds[0][1], known, members)
        error = kind.__new__(kind)
        assert error is not None
        error.args = arguments
    vars(error)["frames in the other process"] = [
        (file, int(line), str(function))
        for file, line, function in frames
        if file in session.sources
    ]
    return error


def _known_exception(module: str, name: str) -> "type[BaseException] | None":
    kind = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        return None
    # With its own exceptions, unittest would end a test as if it had passed.
    is_barred = kind.__module__.startswith("unittest") or issubclass(kind, BaseExceptionGroup)
    return None if is_barred else kind


def _made_again(kind: type[BaseException], arguments: "tuple[Any, ...]") -> BaseException | None:
    try:
        return kind(*arguments)
    except Exception:
        return None
