"""A throw-away machine: a sandbox with its own root file system, writable through an overlay.

Its program is its first process, and root there. No other process can signal, trace or see it.
Under root, a machine gets 65,536 user ids that belong to nobody outside. Any other user has only
one to give it.
"""

import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from evalsite.sandbox.entry import check_sandbox, working_bubblewrap_soon
from evalsite.sandbox.launch import Sandbox, launch
from evalsite.sandbox.limits import Watchdog, kernel_limits, make_expendable
from evalsite.sandbox.running import Running
from evalsite.sandbox.seccomp import pretence_filter
from evalsite.sandbox.types import MIB, Exceeded, Limits, SandboxError, SandboxJob
from evalsite.sandbox.user import is_real_root

_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "KILL")
_SHARED_MEMORY = 16 * MIB
_BYTES_FOR_EACH_FILE = 4096

# Bubblewrap's own overlay has no size limit, and needs a newer version. These mounts are private.
_OVERLAY = """
set -e
export PATH=/usr/bin:/bin:/usr/sbin:/sbin
cd -- "$0"
mount -n -t tmpfs -o size={disk},nr_inodes={files},mode=755 tmpfs /tmp
mkdir /tmp/changes /tmp/work /tmp/root
chown --reference=. /tmp/changes
mount -n -t overlay -o lowerdir=.,upperdir=/tmp/changes,workdir=/tmp/work,{flag} overlay /tmp/root
cd /
exec "$@"
"""
_LAUNCHER = """
exec {report}>&- {gate}<&- && export {variables} || exit
echo >&{control} && read -r _ <&{control} || exit
exec "$@" {control}<&-
"""


@asynccontextmanager
async def start_machine(
    tree: Path, command: Sequence[str], *, limits: Limits, environment: Mapping[str, str]
) -> AsyncIterator[Running]:
    """Start `command` as root in a throw-away machine whose `/` is a copy-on-write `tree`.

    `tree` needs bash and prlimit, belongs to `owner()` and never changes. The program must reap
    orphans, and must not rely on files that other processes can change.
    """
    bubblewrap = await working_bubblewrap_soon()
    if not shutil.which("unshare"):
        raise SandboxError("A throw-away machine needs the program unshare: install util-linux.")
    job = SandboxJob(command, limits, readable={"/": tree}, environment=environment)
    async with launch(bubblewrap, job, _MachineSandbox) as running:
        yield running


class _MachineSandbox(Sandbox):
    def _prefix(self) -> list[str]:
        job = self._job
        assert isinstance(job.readable, Mapping)
        script = _OVERLAY.format(
            disk=job.limits.disk,
            files=job.limits.disk // _BYTES_FOR_EACH_FILE,
            flag="redirect_dir=on" if is_real_root() else "userxattr",
        )
        mounting = ["--mount", "/bin/sh", "-c", script, str(job.readable["/"])]
        if not is_real_root():
            return ["unshare", "--map-root-user", *mounting]
        ids = [f"--reuid={owner()}", f"--regid={owner()}", "--clear-groups"]
        return ["unshare", *mounting, "setpriv", *ids]

    def _inside(self, report: int, control: int, gate: int) -> list[str]:
        job = self._job
        options = ["--uid", "0", "--gid", "0", "--cap-drop", "ALL"]
        options += [word for name in _CAPABILITIES for word in ("--cap-add", f"CAP_{name}")]
        options += ["--userns-block-fd" if is_real_root() else "--block-fd", str(gate)]
        options += ["--bind", "/tmp/root", "/", "--proc", "/proc"]
        # The second is closed to all but the real root, and `find /` would fail on it.
        for hidden in ("/proc/1", *filter(os.path.isdir, ["/proc/tty/driver"])):
            options += ["--tmpfs", hidden, "--remount-ro", hidden]
        options += ["--remount-ro", "/proc", "--dev", "/dev"]
        options += ["--perms", "1777", "--size", str(_SHARED_MEMORY), "--tmpfs", "/dev/shm"]
        options += ["--remount-ro", "/dev", "--chdir", "/", "--clearenv"]
        variables = shlex.join(f"{name}={value}" for name, value in job.environment.items())
        script = _LAUNCHER.format(report=report, control=control, gate=gate, variables=variables)
        # The kernel counts each user's processes apart. The watchdog holds their sum to the limit.
        limits = kernel_limits(replace(job.limits, processes=2 * job.limits.processes))
        # Set from within, because even root may lack the right to limit another user's process.
        options += ["--", "/usr/bin/prlimit", *(f"--{name}={value}" for name, value in limits)]
        return [*options, "/bin/bash", "--norc", "-c", script, "sandbox", *job.command]

    def _confine(self, pid: int) -> None:
        if is_real_root():
            for kind in ("uid", "gid"):
                Path(f"/proc/{pid}/{kind}_map").write_bytes(b"0 %d %d\n" % (IDS.start, len(IDS)))
        make_expendable(pid)

    async def _furnish(self, first_process: int, root: Path) -> Watchdog:
        # Opened now, because the machine's root can close its `/` to us.
        proc, shared = (os.open(root / name, os.O_PATH) for name in ("proc", "dev/shm"))
        for descriptor in (proc, shared):
            self._ours.callback(os.close, descriptor)
        return _MachineWatchdog(first_process, root, self._job.limits, proc, shared)


class _MachineWatchdog(Watchdog):
    _seconds_between_looks = 0.2  # a machine lives long, and mostly waits

    def __init__(self, first: int, root: Path, limits: Limits, proc: int, shared: int) -> None:
        super().__init__(first, root, limits)
        self._proc = Path(f"/proc/self/fd/{proc}")
        self._writable = [root, Path(f"/proc/self/fd/{shared}")]

    def _judge(self, processes: list[Path], in_files: int) -> Exceeded | None:
        threads = 0
        for process in processes:
            with suppress(FileNotFoundError, ProcessLookupError):
                threads += (process / "task").stat().st_nlink - 2
        if threads > self._limits.processes:
            return "processes"
        return super()._judge(processes, in_files)


# Above the ranges that useradd and systemd give to containers.
IDS = range(1_900_000_000, 1_900_000_000 + 2**16)


def owner() -> int:
    """The host user id that a throw-away machine's root user maps to."""
    return IDS.start if is_real_root() else os.getuid()


def shift_owners(tree: Path) -> None:
    """Move the file owners in a root-built file tree into the throw-away machines' id range."""
    for path in [tree, *tree.rglob("*")]:
        status = path.lstat()
        if status.st_uid not in IDS:  # a hard link comes twice
            os.lchown(path, IDS[status.st_uid], IDS[status.st_gid])
            if not path.is_symlink():
                path.chmod(status.st_mode)  # a new owner clears the set-id bits


def run_installer(
    command: Sequence[str], environment: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    """Run a trusted installer that expects to be root, such as debootstrap, to build a tree.

    This confines nothing. It keeps the installer's mounts and processes from outliving it.
    """
    bubblewrap = check_sandbox()
    options = ["--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent", "--cap-add", "ALL"]
    options += ["--proc", "/proc"]
    with tempfile.TemporaryFile(buffering=0) as call_filter:
        if not is_real_root():
            # With a single id there is nobody to give a file to, and dpkg would stop at that.
            call_filter.write(pretence_filter(platform.machine()))
            call_filter.seek(0)
            options += ["--unshare-user", "--uid", "0", "--gid", "0"]
            options += ["--seccomp", str(call_filter.fileno())]
        return subprocess.run(
            [bubblewrap, *options, "--", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[call_filter.fileno()],
            env=environment,
            text=True,
            errors="replace",
            umask=0o022,
        )
