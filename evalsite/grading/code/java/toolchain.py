"""Java under JUnit 5 and its vintage engine, compiled and tested in one JVM for each program."""

import re
from functools import cached_property
from typing import Any

from evalsite import sandbox
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError
from evalsite.errors import EvalsiteError
from evalsite.grading.code.java.environment import HEAP_MIB, LOCALE, RELEASE, JavaEnvironment
from evalsite.grading.code.java.extraction import extract
from evalsite.grading.code.java.protocol import LauncherCall, has_started, without_warning
from evalsite.grading.code.java.scanning import bare
from evalsite.grading.code.java.sources import sources
from evalsite.grading.code.toolchain import Ending, Problem, Toolchain, Trial, trimmed

_THREADS = 256
_OUT_OF_MEMORY = "Terminating due to java.lang.OutOfMemoryError"
_OUT_OF_MEMORY_STATUS = 3
# A stack trace that the program prints ends in some seventy frames that are not its own.
_FOREIGN_FRAMES = re.compile(r"^\tat (?:org\.junit\.|evalsite\.|java\.base/).*\n", re.MULTILINE)


class Java(Toolchain):
    def declared(self) -> dict[str, Any]:
        libraries = ["junit5", "junit4", "hamcrest", "jsoup", "lombok"]
        return {"java": RELEASE, "libraries": libraries, "heap_mib": HEAP_MIB}

    def installed(self) -> dict[str, Any]:
        return self._built().versions()

    def prepare(self) -> None:
        try:
            self._environment.build()
        except HarnessError as error:
            raise EvalsiteError(str(error)) from error

    def check_tests(self, problem: Problem) -> None:
        code = bare(problem.tests)
        if code.count("{") != code.count("}"):
            raise HarnessError("The tests' braces do not match. Correct them.")
        if not re.search(r"@[\w.]*Test|extends\s+TestCase", code):
            raise HarnessError("The tests hold no method marked @Test. Mark each test so.")

    def extract(self, reply: str, problem: Problem) -> str | None:
        return extract(reply)

    async def run(self, code: str, problem: Problem, seconds: float) -> Trial:
        environment = self._built()
        call = LauncherCall(sources(code, problem.tests, environment.junit_classes))
        try:
            finished = await sandbox.run(
                environment.command(),
                limits=sandbox.Limits(seconds, processes=_THREADS, limit_address_space=False),
                files=problem.fixture_files(),
                readable=[environment.jdk.home, environment.folder],
                environment=LOCALE,
                stdin=call.request,
            )
        except (sandbox.SandboxError, OSError) as error:
            raise HarnessError(str(error)) from error
        if not has_started(finished.report):
            silence = f"it was still silent after {finished.seconds:.1f} s"
            raise HarnessError(f"The JVM did not start: {trimmed(finished.output) or silence}")
        ending, details = _outcome(finished, call, seconds)
        printed = _FOREIGN_FRAMES.sub("", without_warning(finished.output))
        output = f"{details.rstrip()}\n\nOutput:\n{printed}" if printed.strip() else details
        output = output.replace(str(environment.folder), "<libraries>")
        output = output.replace(str(environment.jdk.home), "<jdk>")
        return Trial(ending, trimmed(output), finished.seconds)

    @cached_property
    def _environment(self) -> JavaEnvironment:
        try:
            return JavaEnvironment()
        except OSError as error:
            raise HarnessError(f"Cannot read the JDK or its libraries: {error}") from error

    def _built(self) -> JavaEnvironment:
        if not self._environment.is_built():
            raise HarnessError("The Java environment is not built yet. Run `evalsite prepare`.")
        return self._environment


def _outcome(finished: sandbox.Finished, call: LauncherCall, seconds: float) -> tuple[Ending, str]:
    if finished.exceeded == "time":
        return "time_limit", bilingual(
            "The program ran for more than {seconds:.3g} s.",
            "程序运行超过了 {seconds} 秒。",
            "code",
            seconds=seconds,
        )
    if finished.exceeded == "output":
        return "output_limit", bilingual(
            "The program wrote too much output.", "程序输出过多。", "code"
        )
    status = finished.exit_status
    heap_is_full = status == _OUT_OF_MEMORY_STATUS and _OUT_OF_MEMORY in finished.output
    if finished.exceeded == "memory" or heap_is_full:
        return "memory_limit", bilingual("The program ran out of memory.", "程序内存耗尽。", "code")
    early_exit = bilingual(
        "The program exited with status {status:number} before its tests had ended.",
        "程序在测试完成前退出，退出状态为 {status}。",
        "code",
        status=status,
    )
    return call.verdict(finished.report) or ("exception", early_exit)
