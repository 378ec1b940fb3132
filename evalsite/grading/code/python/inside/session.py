"""Code that all runners share: loading the solution, and reporting how the tests ended."""

import io
import posix
import sys
from posix import _exit, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, ModuleType
    from typing import Any, NoReturn

    Job = dict[str, Any]

REPORT = int(posix.environ[b"REPORT_FD"])
OUTPUT = posix.dup(1)  # which tests may redirect
OUT_OF_MEMORY = 112  # the status of a solution's process that cannot send its result
_SET_DUMPABLE = 4

solution: "Job" = {}  # its name, code and input
sources: dict[str, str] = {}  # for tracebacks, by file name


def begin(given: "Job") -> None:
    solution.update(given, file=f"{given['name']}.py")
    sources[solution["file"]] = solution["code"]
    sys.stdin = io.StringIO(solution["input"])
    sys.argv = [solution["file"]]


def hide_memory() -> None:
    """Make this process's memory and descriptors unreadable through /proc, even to itself."""
    calls: Any = __import__("_ctypes")  # `ctypes` itself takes far longer to import
    if calls.call_function(calls.dlsym(calls.dlopen(None), "prctl"), (_SET_DUMPABLE, 0, 0, 0, 0)):
        raise OSError("The process could not be made undumpable.")


def compile_solution() -> "CodeType":
    write(REPORT, b"started ")  # what fails from here on is the solution's fault
    try:
        code: CodeType = compile(solution["code"], solution["file"], "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        import traceback

        fail("compile_error", "".join(traceback.format_exception_only(error)))
    return code


def load_solution(code: "CodeType", **preloaded: object) -> "ModuleType":
    import builtins

    folder = posix.getcwd()
    sys.path.append(folder)
    module = sys.modules[solution["name"]] = type(sys)(solution["name"])
    vars(module).update(preloaded, __file__=f"{folder}/{solution['file']}", __builtins__=builtins)
    exec(code, vars(module))
    return module


def attempt(run: "Callable[[Job], None]", job: "Job") -> None:
    """Run the tests, and return only if they pass. Otherwise report the failure and exit."""
    try:
        run(job)
    except BaseException as error:
        try:
            write(REPORT, ending_of(error).encode())  # first, as memory may be too short to explain
            _explain(error)
        finally:
            _exit(0)


def succeed(secret: bytes, _: None) -> "NoReturn":
    write(REPORT, secret)
    _exit(0)  # without waiting for the solution's threads


def fail(ending: str, reason: str = "") -> "NoReturn":
    """Report a failure and exit at once, so that neither the solution nor a test can catch it."""
    try:
        write(REPORT, ending.encode())
        _say(reason)
    finally:
        _exit(0)


def ending_of(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "memory_limit"
    return "failed_test" if isinstance(error, AssertionError) else "exception"


def frames_of(error: BaseException) -> list[tuple[str, int, str]]:
    """The file, line and function of each frame in the tests or the solution."""
    frames, trace = [], error.__traceback__
    while trace:
        code = trace.tb_frame.f_code
        if code.co_filename in sources:
            frames.append((code.co_filename, trace.tb_lineno or 0, code.co_name))
        trace = trace.tb_next
    frames += vars(error).get("frames in the other process", [])
    return frames


def _explain(error: BaseException) -> None:
    import traceback

    frames = [
        (file, line, function, "".join(sources[file].split("\n")[line - 1 : line]))
        for file, line, function in frames_of(error)
    ]
    lines = traceback.format_list(frames) + traceback.format_exception_only(error)
    if isinstance(error, SystemExit):
        lines.append("The program exited before its tests had finished.\n")
    _say("".join(lines))


def _say(text: str) -> None:
    write(OUTPUT, b"\n" + text.encode(errors="replace"))
