"""What passes between us and launcher/Launcher.java."""

import re
import secrets
import struct
from collections.abc import Sequence
from typing import cast

from evalsite.grading.code.java.sources import JavaSource
from evalsite.grading.code.toolchain import REPORTED_FAILURES, Ending

_STARTED = b"started\n"
_MANAGER_WARNING = re.compile(r"^WARNING: A terminally deprecated .*\n(?:WARNING: .*\n){3}", re.M)


class LauncherCall:
    """One program's request, and the meaning of its report."""

    def __init__(self, sources: Sequence[JavaSource]) -> None:
        self._secret = secrets.token_hex(16)
        files = (
            bytes([source.of_tests]) + _text(source.type.name) + _text(source.text())
            for source in sources
        )
        self.request = b"".join(
            [bytes.fromhex(self._secret), struct.pack(">i", len(sources)), *files]
        )

    def verdict(self, report: bytes) -> tuple[Ending, str] | None:
        """The ending and its details. The program can forge a failure, and only that."""
        text = report.decode(errors="replace")
        # Only the report's first words can pass, so a program has a single guess at the secret.
        before, passed, details = text.partition(f"verdict {self._secret}\n")
        if passed and before.encode() == _STARTED:
            return "passed", details
        if failed := re.search(rf"\nverdict ({'|'.join(REPORTED_FAILURES)})\n", text):
            return cast("Ending", failed[1]), text[failed.end() :]
        return None


def has_started(report: bytes) -> bool:
    return report.startswith(_STARTED)


def without_warning(output: str) -> str:
    """Drop what the JVM says of setting a security manager, as the launcher does."""
    return _MANAGER_WARNING.sub("", output)


def _text(text: str) -> bytes:
    content = text.encode(errors="replace")
    return struct.pack(">i", len(content)) + content
