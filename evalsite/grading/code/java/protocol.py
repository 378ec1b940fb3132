"""The request that launcher/Launcher.java reads, and the report that it writes."""

import re
import secrets
import struct
from collections.abc import Sequence
from typing import cast

from evalsite.grading.code.java.sources import JavaSource
from evalsite.grading.code.toolchain import REPORTED_FAILURES, Ending

_STARTED = b"started\n"
_MANAGER_WARNING = re.compile(r"^WARNING: A terminally deprecated .*\n(?:WARNING: .*\n){3}", re.M)

# The notes in the launcher's report.
CODE_TRANSLATIONS = {
    "Output:": "输出：",
    "{count:number} of {total:number} tests passed.": "{total} 项测试中有 {count} 项通过。",
    "No test was found.": "没有找到测试。",
    "{name:quote} was skipped: {reason:quote}": "{name} 被跳过：{reason}",
    "{name:quote} was aborted.": "{name} 被中止。",
    "  caused by {error:quote}": "  起因：{error}",
    "Objects of the class {name:quote} equal different values.": (
        "{name} 类的对象同时等于多个不同的值。"
    ),
    "The compiler gave up: {error:quote}": "编译器异常终止：{error}",
    "{name:quote}: error: more than one top-level type": "{name}: 错误：顶层类型不止一个",
}


class LauncherCall:
    """A request to the Java test launcher, with the secret that its report must show to pass."""

    def __init__(self, sources: Sequence[JavaSource]) -> None:
        self._secret = secrets.token_hex(16)
        files = (
            bytes([source.of_tests]) + _text(source.type.name) + _text(source.text())
            for source in sources
        )
        count = struct.pack(">i", len(sources))
        self.request = b"".join([bytes.fromhex(self._secret), count, *files])

    def verdict(self, report: bytes) -> tuple[Ending, str] | None:
        """How the tests ended, and the details. None if the report has no valid verdict."""
        text = report.decode(errors="replace")
        # The tested program can forge a failure, but not a pass: only the report's first words can
        # pass, so it has a single guess at the secret.
        before, passed, details = text.partition(f"verdict {self._secret}\n")
        if passed and before.encode() == _STARTED:
            return "passed", details
        if failed := re.search(rf"\nverdict ({'|'.join(REPORTED_FAILURES)})\n", text):
            return cast("Ending", failed[1]), text[failed.end() :]
        return None


def has_started(report: bytes) -> bool:
    return report.startswith(_STARTED)


def without_warning(output: str) -> str:
    """Remove the JVM's deprecation warning about the launcher's security manager."""
    return _MANAGER_WARNING.sub("", output)


def _text(text: str) -> bytes:
    content = text.encode(errors="replace")
    return struct.pack(">i", len(content)) + content
