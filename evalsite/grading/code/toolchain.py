"""The interface for testing code in one language, and the problems and results that it handles."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from evalsite.core.grade import HarnessError
from evalsite.util.text import encodable, printable

Ending = Literal[
    "passed",
    "no_code",
    "compile_error",
    "exception",
    "failed_test",
    "time_limit",
    "memory_limit",
    "output_limit",
]
# The endings that a test runner in the sandbox may report, besides a pass.
REPORTED_FAILURES: list[Ending] = ["compile_error", "exception", "failed_test", "memory_limit"]

# The endings, as labels.
TRANSLATIONS = {
    "passed": "通过",
    "no_code": "未给出代码",
    "compile_error": "编译错误",
    "exception": "运行异常",
    "failed_test": "测试未通过",
    "time_limit": "超时",
    "memory_limit": "内存超限",
    "output_limit": "输出超限",
}


@dataclass(frozen=True)
class Problem:
    """A programming problem: its tests, and what a toolchain must know to run them."""

    tests: str
    name: str = "solution"  # by which the tests may know the solution, as a Python module
    given: str = ""  # the start of the program, if the model was asked to complete one
    entry_point: str | None = None  # the function that the tests call, if that is known
    # The question and its reference solution, which show what the tests and a solution share.
    statement: str = ""
    reference: str = ""
    fixtures: Path | None = None  # a folder whose files the tests find in their own
    shares_objects: bool = False  # its reference passes only in the process of its tests

    def fixture_files(self) -> dict[str, bytes]:
        return read_fixtures(self.fixtures) if self.fixtures else {}


@dataclass(frozen=True)
class Trial:
    """The result of running one program against its tests."""

    ending: Ending
    output: str  # trimmed for a transcript; it holds no path of this machine
    seconds: float
    shares_objects: bool = False  # the reference passed only in the process of its tests


class Toolchain(ABC):
    """Extracts and tests code in one language. Creating one touches neither disk nor network."""

    @abstractmethod
    def declared(self) -> dict[str, Any]:
        """The language and library versions in the protocol, the same on every machine."""

    @abstractmethod
    def installed(self) -> dict[str, Any]:
        """The language and library versions on this machine. `HarnessError` if one is missing."""

    def prepare(self) -> None:
        """Build the test environment, or raise `EvalsiteError` if the user must install a part."""
        return

    @abstractmethod
    def check_tests(self, problem: Problem) -> None:
        """Raise `HarnessError` for tests that could not be run, or could not fail."""

    @abstractmethod
    def extract(self, reply: str, problem: Problem) -> str | None:
        """The program in a reply, or None if it has no code."""

    def runs_apart(self, problem: Problem) -> bool:
        """Whether the tests run in another process than the code."""
        return False

    @abstractmethod
    async def run(self, code: str, problem: Problem, seconds: float) -> Trial:
        """Test the code within `seconds`. A failure that is not its fault is a `HarnessError`."""


def read_fixtures(folder: Path) -> dict[str, bytes]:
    try:
        files = filter(Path.is_file, folder.rglob("*"))
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    except OSError as error:
        raise HarnessError(f"A fixture file cannot be read: {error.strerror}.") from None


_HEAD, _TAIL, _LINE = 2500, 1500, 400  # characters
_COLOUR = re.compile(r"\x1b\[[0-9;]*+[A-Za-z]")


def trimmed(output: str) -> str:
    """Shorten test output to its start and end, without long lines or control characters."""
    lines = printable(encodable(_COLOUR.sub("", output))).strip("\n").split("\n")
    text = "\n".join(_shortened(line.rstrip()) for line in lines).rstrip()
    if len(text) <= _HEAD + _TAIL:
        return text
    head = text[:_HEAD].rpartition("\n")[0]
    tail = text[-_TAIL:].partition("\n")[2]
    return f"{head}\n[…]\n{tail}"


def _shortened(line: str) -> str:
    return line if len(line) <= _LINE else line[: _LINE - 1] + "…"
