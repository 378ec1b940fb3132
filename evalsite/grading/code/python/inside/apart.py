"""Runs a script of tests in a process in which the solution's code never runs.

The solution's process is forked before the tests are read. It cannot read this one's memory or open
its descriptors, since this one is not dumpable, and the sandbox refuses `ptrace`. It can end this
one with a signal, and so fails.
"""

import _signal  # type: ignore[import-not-found]
import builtins
import marshal
import posix
import sys
from time import process_time

from evalsite.grading.code.python.inside import session
from evalsite.grading.code.python.inside.channel import Channel
from evalsite.grading.code.python.inside.handles import OPERATIONS
from evalsite.grading.code.python.inside.script import run_tests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from evalsite.grading.code.python.inside.session import Job

_MUCH = 2**20  # bytes


class Solution(Channel):
    """The tests' end of the channel to the solution's process."""

    def __init__(self, reading: int, writing: int, process: int, job: "Job") -> None:
        super().__init__(reading, writing, is_tests=True)
        self._process = process
        self._job = job
        self._unreported = self._since = 0.0
        self._size = 0

    def ask(self, operation: str, *operands: object) -> "Any":
        self._since = process_time()
        try:
            return super().ask(operation, *operands)
        except StopIteration as error:
            if operation == "next" or "StopIteration" in self._job["words"]:
                raise
            # It would end a `map` over the cases, as if all had passed.
            raise RuntimeError("The solution raised StopIteration.") from error
        finally:
            self.crossed(0)

    def crossed(self, size: int) -> None:
        """Report data transfer costs to the host: `+` for each unit of CPU time, `=` at 1 MiB."""
        before, self._since = self._since, process_time()
        marks, self._unreported = divmod(
            self._unreported + self._since - before, self._job["seconds_of_a_mark"]
        )
        report = b"+" * int(marks) + b"=" * (self._size < _MUCH <= self._size + size)
        self._size += size
        if report:
            posix.write(session.REPORT, report)

    def broken(self, error: BaseException) -> "NoReturn":
        if isinstance(error, MemoryError):
            session.fail("memory_limit", "What the solution returned is too large.")
        if not isinstance(error, (EOFError, BrokenPipeError)):
            session.fail("exception", "The solution's process sent what is not plain data.")
        posix.kill(self._process, _signal.SIGKILL)
        status = posix.waitstatus_to_exitcode(posix.waitpid(self._process, 0)[1])
        if status == session.OUT_OF_MEMORY:
            session.fail("memory_limit", "What the solution returned is too large.")
        reason = f"The program ended with status {status} before its tests had finished."
        session.fail("exception", reason)


def prepare() -> "Callable[[Job], None]":
    session.hide_memory()
    from_tests, to_solution = posix.pipe()
    from_solution, to_tests = posix.pipe()
    if not (process := posix.fork()):
        try:
            for descriptor in (to_solution, from_solution, session.REPORT):
                posix.close(descriptor)
            posix.dup2(posix.open("/dev/null", posix.O_RDONLY), 0)
            channel = Channel(from_tests, to_tests, is_tests=False)
            operations = {**OPERATIONS, "load": _load}
            while True:
                channel.answer(operations)
        finally:
            posix._exit(1)
    posix.close(from_tests)
    posix.close(to_tests)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # a test could catch KeyboardInterrupt
    return lambda job: _run(job, Solution(from_solution, to_solution, process, job))


def _load(code: bytes, wanted: list[str]) -> "dict[str, Any]":
    """Run the compiled solution in its own process, and return the `wanted` names from it."""
    names = vars(session.load_solution(marshal.loads(code)))
    return {name: names[name] for name in wanted if name in names}


def _run(job: "Job", solution: Solution) -> None:
    session.sources[job["file"]] = job["source"]
    # The question's own helpers, and not the reply's copies of them.
    names: dict[str, Any] = {"__name__": session.solution["name"], "__builtins__": builtins}
    exec(job["given"], names)
    names |= {name: __import__(module) for name, module in job["implied_modules"].items()}
    loaded = solution.ask("load", marshal.dumps(session.compile_solution()), list(job["wanted"]))
    functions = {name: loaded[name] for name in job["wanted"] if name in loaded}
    module = sys.modules[names["__name__"]] = type(sys)(names["__name__"])
    vars(module).update(functions)
    names |= functions
    exec(job["script"], names)
    run_tests(job, names, functions)
