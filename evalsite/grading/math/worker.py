"""The script that each math-verify worker process runs.

It writes "ready", then answers each JSON line `[key, answer, seconds]` with a verdict. The kernel
ends it when a comparison has used its CPU time, which no loop in C and no `except` can delay.
"""

import faulthandler
import json
import logging
import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

MEMORY = 2**30
_CLOCK_ALLOWANCE = 6  # where no timer counts CPU time, the clock may run this many times as long
_NUMBER_OR_NAME = re.compile(r"[-+0-9./eE]+|[A-Za-z]+")


def main() -> None:
    verdicts, sys.stdout = sys.stdout, sys.stderr
    _confine()
    prepare()
    from evalsite.grading.math.algebra import compare

    if compare("(x+1)^2", "x^2+2x+1") != "same":
        sys.exit("math-verify fails a simple comparison")
    # Only errors of the start are ever read.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    print(json.dumps("ready"), file=verdicts, flush=True)
    for line in sys.stdin:
        key, answer, seconds = json.loads(line)
        with _time_limit(seconds):
            verdict = compare(key, answer)
        print(json.dumps(verdict), file=verdicts, flush=True)


def prepare() -> None:
    """Restrict sympy's `eval`-based parser to a lone number or name, and silence warnings."""
    from sympy.parsing import sympy_parser  # type: ignore[import-untyped]

    evaluate = sympy_parser.parse_expr

    def guarded(text: str, *arguments: Any, **options: Any) -> Any:
        if not _NUMBER_OR_NAME.fullmatch(text):
            raise ValueError("text is not evaluated")
        return evaluate(text, *arguments, **options)

    sympy_parser.parse_expr = guarded
    logging.disable()
    warnings.simplefilter("ignore")


def _confine() -> None:
    """Limit this process's memory, and make it exit when its parent does."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS has no such limit
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        # An idle worker sees its input close. A busy one has to look.
        parent = os.getppid()
        signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or os._exit(1))
        signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds * _CLOCK_ALLOWANCE, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    main()
