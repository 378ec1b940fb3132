"""Starting bubblewrap, and cleaning up all of its processes and descriptors afterwards.

A sandbox pauses twice as it starts. At the gate, its first process gets its ids and limits. Then a
launcher inside reports that the mounts are ready, and waits while the work folder is filled. The
launcher execs the program, which closes the control socket, so the program cannot write to it.
"""

import asyncio
import os
import platform
import re
import shlex
import signal
import socket
import subprocess
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from evalsite.sandbox import kernel, user
from evalsite.sandbox.filesystem import HOSTNAME, WORK, mount_options, write_files
from evalsite.sandbox.limits import Watchdog, set_kernel_limits
from evalsite.sandbox.running import Running
from evalsite.sandbox.seccomp import call_filter
from evalsite.sandbox.types import MIB, SandboxError, SandboxJob
from evalsite.util.text import excerpt, printable

_SECONDS_TO_START = 60
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
_ENVIRONMENT = {"PATH": _PATH, "HOME": WORK, "LANG": "C.UTF-8", "TZ": "UTC"}

# The sandbox's first process reaps orphans, and its end is the end of all. Bubblewrap's own would
# be left as a zombie. Only bash knows descriptors above 9. Without `set -m`, the program would get
# no stdin and no SIGINT.
_FIRST_PROCESS = """
exec 3>&{report} 4<&{control} {report}>&- {control}<&- {gate}<&- || exit
set -m
"$@" &
set +m
exec <&- >&- 2>&- 3>&- 4<&-
wait $!
"""
# Within the braces, the shell keeps a copy of descriptor 4 that only a successful `exec` closes.
# After a failed one, dash runs the trap and bash goes on.
_LAUNCHER = """
export {variables} && echo >&4 && read -r _ <&4 || exit
trap 'echo >&4' EXIT
${{BASH_VERSION:+shopt -s execfail}}
{{ exec "$@"; }} 4<&-
echo >&4
"""
# A bubblewrap whose parent dies while it starts can leave a child that waits for ever.
_WARDEN = "read _; kill -s KILL 0"


class _NotStarted(Exception):
    """Bubblewrap or the launcher script inside it failed, and has printed why."""


@asynccontextmanager
async def launch(
    bubblewrap: str, job: SandboxJob, kind: type["Sandbox"] | None = None
) -> AsyncIterator[Running]:
    sandbox = (kind or Sandbox)(job)
    try:
        yield await sandbox.start(bubblewrap)
    finally:
        await sandbox.end()


class Sandbox:
    """One bubblewrap sandbox, from its start to its cleanup."""

    def __init__(self, job: SandboxJob) -> None:
        self._job = job
        self._ours = ExitStack()  # closed at the end
        self._theirs = ExitStack()  # closed once bubblewrap has inherited them
        self._inherited: list[int] = []
        self._children: list[subprocess.Popen[bytes]] = []
        self._processes: list[int] = []  # descriptors of all that must have ended at the end
        self._first_process: int | None = None
        self._past_gate = False
        self._watchdog: Watchdog | None = None

    async def start(self, bubblewrap: str) -> Running:
        try:
            async with asyncio.timeout(_SECONDS_TO_START):
                return await self._start(bubblewrap)
        except _NotStarted:
            self._kill()
            said = (await self._stdout.read(MIB)).decode(errors="replace")
            cause = excerpt(printable(said), 500) or "bubblewrap ended without a word"
            raise SandboxError(f"The sandbox did not start: {cause}") from None
        except TimeoutError:
            raise SandboxError(f"The sandbox did not start in {_SECONDS_TO_START} s.") from None
        except (OSError, ValueError) as error:
            raise SandboxError(f"The sandbox did not start: {error}") from error

    async def _start(self, bubblewrap: str) -> Running:
        job = self._job
        with self._theirs:
            their_stdin, stdin = await self._pipe_in()
            their_stdout, self._stdout = await self._pipe_out()
            their_report, report = await self._pipe_out()
            control, their_control = self._line()
            info, their_info = self._line()
            gate, their_gate = self._line()
            options = self._options(their_info)
            options += self._inside(self._pass(their_report), their_control, their_gate)
            command = [*self._prefix(), bubblewrap, *options]
            warden = self._spawn(["/bin/sh", "-c", _WARDEN], stdin=subprocess.PIPE)
            outer = self._spawn(command, their_stdin, their_stdout, warden.pid)
        outer_process = self._track(outer.pid)

        description = b""
        while not (found := re.search(rb'"child-pid": *(\d+)\D', description)):
            description += await _expect(info)
        pid = int(found[1])
        try:
            first_process = self._first_process = self._track(pid)
            self._confine(pid)
            gate.send(b"\n")
            self._past_gate = True
        except OSError as error:
            # An ordinary user's sandbox is already mounting, and may have failed at that.
            with suppress(TimeoutError):
                await asyncio.wait_for(kernel.until_ended(outer_process), 1)
                raise _NotStarted from error
            raise
        await _expect(control)
        # From here on, the sandbox dies with its parent.
        os.kill(warden.pid, signal.SIGKILL)

        watchdog = await self._furnish(first_process, Path(f"/proc/{pid}/root"))
        watchdog.start()
        self._watchdog = watchdog
        control.send(b"\n")
        if await _receive(control):
            raise _NotStarted
        return Running(stdin, self._stdout, report, job.limits, outer, outer_process, watchdog)

    def _prefix(self) -> list[str]:
        """The command that runs first and then execs bubblewrap, if one is needed."""
        return []

    def _confine(self, pid: int) -> None:
        user.map_ids(pid)
        set_kernel_limits(pid, self._job.limits)

    async def _furnish(self, first_process: int, root: Path) -> Watchdog:
        """Fill the work folder before the program starts, and make the sandbox's watchdog."""
        job = self._job
        if len(job.files) > 20 or sum(map(len, job.files.values())) > MIB:
            await asyncio.to_thread(write_files, root, job.files)
        else:
            write_files(root, job.files)
        return Watchdog(first_process, root, job.limits)

    def _options(self, info: int) -> list[str]:
        options = ["--unshare-all", "--unshare-user", "--as-pid-1", "--die-with-parent"]
        options += ["--new-session", "--hostname", HOSTNAME, "--info-fd", str(info)]
        return [*options, "--seccomp", str(self._pipe_of(call_filter(platform.machine())))]

    def _inside(self, report: int, control: int, gate: int) -> list[str]:
        job = self._job
        options = [*user.user_options(gate), *mount_options(job, self._pipe_of)]
        environment = {**_ENVIRONMENT, **job.environment, "REPORT_FD": "3"}
        variables = shlex.join(f"{name}={value}" for name, value in environment.items())
        script = _FIRST_PROCESS.format(report=report, control=control, gate=gate)
        first = [*user.command_prefix(), "/bin/bash", "--norc", "-p", "-c", script, "sandbox"]
        launcher = ["/bin/sh", "-c", _LAUNCHER.format(variables=variables), "sandbox"]
        return [*options, "--", *first, *launcher, *job.command]

    def _spawn(
        self, command: list[str], stdin: int, stdout: int = subprocess.DEVNULL, group: int = 0
    ) -> subprocess.Popen[bytes]:
        # This must be the loop's thread: bubblewrap dies with the thread that started it.
        child = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            pass_fds=self._inherited if group else (),
            env={},  # the program can read the environment of the sandbox's first process
            cwd="/",
            umask=0o022,
            process_group=group,
        )
        self._children.append(self._ours.enter_context(child))
        return child

    def _track(self, pid: int) -> int:
        process = kernel.open_process(pid)
        self._ours.callback(os.close, process)
        self._processes.append(process)
        return process

    def _pass(self, descriptor: int) -> int:
        """Duplicate a descriptor for bubblewrap to inherit, above the numbers that shells use."""
        import fcntl  # which Windows lacks

        copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 20)
        self._theirs.callback(os.close, copy)
        self._inherited.append(copy)
        return copy

    def _line(self) -> tuple[socket.socket, int]:
        """A socket pair to the sandbox. Unlike a pipe, it cannot be reopened through /proc."""
        ours, theirs = socket.socketpair()
        self._ours.enter_context(ours).setblocking(False)
        with theirs:
            return ours, self._pass(theirs.fileno())

    def _pipe_of(self, content: bytes) -> int:
        """A descriptor from which bubblewrap reads `content`, which must fit a pipe's buffer."""
        reading, writing = os.pipe()
        try:
            os.write(writing, content)
            return self._pass(reading)
        finally:
            os.close(reading)
            os.close(writing)

    async def _pipe_in(self) -> tuple[int, asyncio.StreamWriter]:
        theirs, ours = os.pipe()
        self._theirs.callback(os.close, theirs)
        file = self._ours.enter_context(os.fdopen(ours, "wb", buffering=0))
        user.hand_over(theirs)
        loop = asyncio.get_running_loop()
        protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: protocol, file)
        self._ours.callback(_discard, transport)
        return theirs, asyncio.StreamWriter(transport, protocol, None, loop)

    async def _pipe_out(self) -> tuple[int, asyncio.StreamReader]:
        ours, theirs = os.pipe()
        self._theirs.callback(os.close, theirs)
        file = self._ours.enter_context(os.fdopen(ours, "rb", buffering=0))
        user.hand_over(theirs)
        reader = asyncio.StreamReader(limit=self._job.limits.output)
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, file)
        self._ours.callback(transport.close)
        return theirs, reader

    def _kill(self) -> None:
        if self._first_process is not None:
            kernel.kill(self._first_process)  # the kernel ends the others, and bubblewrap follows
        if self._children and not self._past_gate:
            os.killpg(self._children[0].pid, signal.SIGKILL)

    async def end(self) -> None:
        with self._ours:
            self._kill()
            try:
                for process in self._processes:
                    await kernel.until_ended(process)
                if self._children and self._first_process is None:
                    # Killed before we learnt its id. It holds the output open until it is gone.
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._stdout.read(), 1)
            finally:
                if self._watchdog:
                    self._watchdog.join()  # it uses a descriptor that is about to be closed


def _discard(transport: asyncio.WriteTransport) -> None:
    if not transport.is_closing() or transport.get_write_buffer_size():
        transport.abort()


async def _receive(line: socket.socket) -> bytes:
    return await asyncio.get_running_loop().sock_recv(line, 4096)


async def _expect(line: socket.socket) -> bytes:
    if received := await _receive(line):
        return received
    raise _NotStarted
