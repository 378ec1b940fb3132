"""The first process of an episode's machine, run there by Debian's Python.

It answers each line of JSON on stdin with one on stdout, and may set timers before that. It reads
no program text after its start, so it works on whatever the agent does to the files.
"""

import fcntl
import glob
import hashlib
import json
import os
import re
import select
import signal
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

KEPT_BYTES = 2**16
FLOOD_BYTES = 2**23
SECONDS_TO_RECOVER = 3
SECONDS_TO_LOG_IN = 30
MARK = os.urandom(8).hex().encode()
# The files that checkers rely on. A new program is allowed, unless it shadows an existing one.
PROGRAMS = ("/usr/bin/*", "/usr/sbin/*", "/usr/local/bin/*", "/usr/local/sbin/*")
FOUNDATIONS = (
    *("/bin", "/sbin", "/lib", "/lib64", "/usr/lib64/*", "/usr/lib/*-linux-gnu/*", "/etc/ld.so.*"),
    *("/etc/alternatives/*", "/usr/lib/python3*", "/usr/lib/python3*/encodings/*.py"),
)


class Outside:
    """The channel to evalsite, which sends requests and says when a timer has expired."""

    def __init__(self) -> None:
        os.set_blocking(0, False)
        self.requests: list[list[Any]] = []
        self._received = b""
        self._timer = self._expired = 0
        self._deadline = 0.0

    def send(self, message: dict[str, object]) -> None:
        print(json.dumps(message), flush=True)

    def listen(self) -> None:
        with suppress(BlockingIOError):
            self._received += os.read(0, KEPT_BYTES) or sys.exit()
        *lines, self._received = self._received.split(b"\n")
        for message in map(json.loads, lines):
            if message[0] == "expired":
                self._expired = message[1]
            else:
                self.requests.append(message)

    def set_timer(self, seconds: float) -> None:
        self._timer, self._deadline = self._timer + 1, time.monotonic() + seconds
        self.send({"timer": self._timer, "seconds": seconds})

    def seconds_left(self) -> float:
        """Seconds until the timer expires, which needs both the clock and evalsite to say so."""
        self.listen()
        left = self._deadline - time.monotonic()
        return left if self._expired == self._timer else max(left, 1)


class Children:
    """Reaps every process that ends, and keeps the status of those started here."""

    def __init__(self) -> None:
        self.statuses: dict[int, int | None] = {}
        self._woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a first process then ignores it

    def start(self, command: list[str], streams: list[int]) -> int:
        if pid := os.fork():
            self.statuses[pid] = None
            return pid
        try:
            os.setsid()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            if os.isatty(0):
                fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            os.execv(command[0], command)
        finally:
            os._exit(127)

    def wait(self, readers: list[int], writers: list[int], seconds: float | None) -> None:
        """Wait until one of these descriptors or stdin is ready, a process ends, or time is up."""
        select.select([0, self._woken, *readers], writers, [], seconds)
        read(self._woken)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if self.statuses.get(ended[0], 0) is None:
                    self.statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])


class Shell:
    """A login shell on a terminal. A command has ended when the line typed after it has run."""

    def __init__(self, children: Children, outside: Outside) -> None:
        self._children = children
        self._outside = outside
        self._log_in()

    def _log_in(self) -> None:
        self._terminal, self._their_end = os.openpty()
        os.set_blocking(self._terminal, False)
        modes = termios.tcgetattr(self._their_end)
        modes[1] &= ~termios.OPOST
        modes[3] &= ~(termios.ECHO | termios.ICANON)  # whole lines have a limit on their length
        termios.tcsetattr(self._their_end, termios.TCSANOW, modes)
        # Its line editor reads no further than one line, which leaves the next for a nested shell.
        self._pid = self._children.start(["/bin/bash", "--login"], [self._their_end] * 3)
        self._exchange(b"", SECONDS_TO_LOG_IN)

    def enter(self, command: str, seconds: float) -> dict[str, object]:
        # As one quoted word, the command can neither leave a quote open nor press a key.
        plain = command.replace("\0", "").encode(errors="replace")
        quoted = re.sub(rb"[^\w ./-]", lambda found: b"\\x%02x" % found[0][0], plain)
        output, status, trouble = self._exchange(b"\\eval $'%s'\n" % quoted, seconds)
        is_new = trouble == "exited" or (trouble is not None and not self._interrupt())
        if is_new:
            self._signal_foreground(signal.SIGKILL)
            if self._children.statuses.pop(self._pid) is None:
                os.kill(self._pid, signal.SIGKILL)
            os.close(self._terminal)
            os.close(self._their_end)
            self._log_in()
        text = output.decode(errors="replace")
        return {"output": text, "status": status, "trouble": trouble, "is_new_shell": is_new}

    def _interrupt(self) -> bool:
        with suppress(termios.error):
            termios.tcflush(self._their_end, termios.TCIFLUSH)
        self._signal_foreground(signal.SIGINT)
        time.sleep(0.1)  # a shell drops the line that it is reading when the signal comes
        return self._exchange(b"\n", SECONDS_TO_RECOVER)[2] is None

    def _signal_foreground(self, number: int) -> None:
        with suppress(OSError):
            if group := os.tcgetpgrp(self._terminal):
                os.killpg(group, number)

    def _exchange(self, typed: bytes, seconds: float) -> tuple[bytes, int | None, str | None]:
        marker = MARK + os.urandom(8).hex().encode()
        # A command that reads its input gets this line, so the marker is not in it as printed.
        typed += b'\\builtin printf "%s%%s=" $? >&0; PS1= PS2=\n' % marker
        end = re.compile(marker + rb"(\d+)=")
        output = bytearray()
        self._outside.set_timer(seconds)
        while True:
            has_exited = self._children.statuses[self._pid] is not None
            with suppress(OSError):
                typed = typed[os.write(self._terminal, typed) :]
            chunk = read(self._terminal)
            output += chunk
            if found := end.search(output, max(0, len(output) - len(chunk) - 64)):
                return shown(output[: found.start()]), int(found[1]), None
            left = self._outside.seconds_left()
            if len(output) > FLOOD_BYTES:
                return shown(output), None, "flood"
            if has_exited and (not chunk or left <= 0):
                return shown(output), None, "exited"
            if left <= 0:
                return shown(output), None, "timeout"
            if not has_exited:
                self._children.wait([self._terminal], [self._terminal] if typed else [], left)


def shown(output: bytearray) -> bytes:
    """A shell's output without echoed or late markers, which would differ between episodes."""
    lines = bytes(output[:KEPT_BYTES]).splitlines(keepends=True)
    return b"".join(line for line in lines if MARK not in line)


def read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, KEPT_BYTES)
    except OSError:
        return b""


def run(
    children: Children, outside: Outside, command: list[str], seconds: float, keep: bool
) -> dict[str, object]:
    """Run a command in a process of its own. Whatever it leaves in the background lives on."""
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    null = os.open(os.devnull, os.O_RDWR)
    pid = children.start(command, [null, writing if keep else null, null])
    output = b""
    outside.set_timer(seconds)
    while children.statuses[pid] is None and (left := outside.seconds_left()) > 0:
        children.wait([reading], [], left)
        output = (output + read(reading))[:KEPT_BYTES]
    output = (output + read(reading))[:KEPT_BYTES]
    if (status := children.statuses.pop(pid)) is None:
        os.kill(pid, signal.SIGKILL)
    for descriptor in (reading, writing, null):
        os.close(descriptor)
    return {"output": output.decode(errors="replace"), "status": status}


class Seal:
    """Notices a change to the system's programs and libraries. Modes and owners may change."""

    def __init__(self) -> None:
        lists = Path("/var/lib/dpkg/info").glob("*.md5sums")
        self._checksums = b"".join(file.read_bytes() for file in lists)
        self._programs, self._foundations = stamps(PROGRAMS), stamps(FOUNDATIONS)

    def first_break(self) -> str | None:
        programs, foundations = stamps(PROGRAMS), stamps(FOUNDATIONS)
        now = programs | foundations
        for path, stamp in sorted((self._programs | self._foundations).items()):
            if now.get(path) != stamp and not self._is_as_installed(path):
                return path
        names = {path.rpartition("/")[2] for path in self._programs}
        added = programs.keys() - self._programs.keys()
        stand_ins = {path for path in added if path.rpartition("/")[2] in names}
        return min(stand_ins | (foundations.keys() - self._foundations.keys()), default=None)

    def _is_as_installed(self, path: str) -> bool:
        file = Path(path)
        if file.is_symlink() or not file.is_file():
            return False
        with file.open("rb") as content:
            checksum = hashlib.file_digest(content, "md5").hexdigest()
        places = (path.removeprefix("/"), path.removeprefix("/usr/"))
        return any(os.fsencode(f"{checksum}  {place}\n") in self._checksums for place in places)


def stamps(patterns: tuple[str, ...]) -> dict[str, str | int]:
    """Each matching file's link target or ctime, which shows a change: no process can set it."""
    found: dict[str, str | int] = {}
    for path in (path for pattern in patterns for path in glob.glob(pattern)):  # noqa: PTH207
        file = Path(path)
        if file.is_symlink():
            found[path] = str(file.readlink())
        else:
            found[path] = 0 if file.is_dir() else file.stat().st_ctime_ns
    return found


def main() -> None:
    children, outside = Children(), Outside()
    while True:
        while not outside.requests:
            children.wait([], [], None)
            outside.listen()
        verb, *arguments = outside.requests.pop(0)
        reply: dict[str, object] = {}
        if verb == "run":
            reply = run(children, outside, *arguments)
        elif verb == "log in":
            shell = Shell(children, outside)
        elif verb == "enter":
            reply = shell.enter(*arguments)
        elif verb == "seal":
            seal = Seal()
        elif verb == "freeze":
            with suppress(ProcessLookupError):
                os.kill(-1, signal.SIGSTOP)
            reply = {"altered": seal.first_break()}
        outside.send(reply)


# Anywhere else, "every process" would mean those of a real machine.
if __name__ == "__main__" and os.getpid() == 1:
    main()
