"""The sandbox's entry points, and the one-time check that this machine can make a sandbox."""

import asyncio
import platform
import re
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache
from threading import Lock

from evalsite.sandbox.launch import launch
from evalsite.sandbox.running import Running
from evalsite.sandbox.seccomp import MACHINES
from evalsite.sandbox.types import Finished, Limits, Readable, SandboxError, SandboxJob


@asynccontextmanager
async def start(
    command: Sequence[str],
    *,
    limits: Limits,
    files: Mapping[str, bytes] = {},
    readable: Readable = (),
    environment: Mapping[str, str] = {},
    stdin: bytes = b"",
) -> AsyncIterator[Running]:
    """Start a program in a sandbox, to talk to. Its processes and files are gone after the block.

    `files` are written into its work folder. `readable` lists host paths to mount read-only, or
    maps places in the sandbox to them. `environment` adds variables, and `stdin` is the start of
    its input.
    """
    if not command:
        raise SandboxError("The sandbox was given no command to run.")
    job = SandboxJob(command, limits, files, readable, environment)
    async with launch(await working_bubblewrap_soon(), job) as running:
        running.stdin.write(stdin)
        yield running


async def run(
    command: Sequence[str],
    *,
    limits: Limits,
    files: Mapping[str, bytes] = {},
    readable: Readable = (),
    environment: Mapping[str, str] = {},
    stdin: bytes = b"",
) -> Finished:
    """Run a program in a sandbox until it ends or exceeds `limits`. See `start` for the rest."""
    async with start(
        command, limits=limits, files=files, readable=readable, environment=environment, stdin=stdin
    ) as running:
        return await running.finish()


_ELSEWHERE = (
    "Model-written code is not run without a sandbox, but any replies are kept. To finish "
    "elsewhere, copy the board with its results.db to a Linux machine, and there run "
    "`evalsite prepare` and `evalsite run`."
)
_INSTALL = (
    "Install bubblewrap 0.8 or newer: `apt install bubblewrap`, `dnf install bubblewrap` or "
    "`conda install -c conda-forge bubblewrap`."
)
_ALLOW = (
    "Bubblewrap needs user namespaces. On Ubuntu, give {bubblewrap} an AppArmor profile with the "
    "rule `userns,`, or set `sysctl kernel.apparmor_restrict_unprivileged_userns=0`. Elsewhere, "
    "`sysctl user.max_user_namespaces` must be above 0, and so must "
    "`kernel.unprivileged_userns_clone` if it exists. A Docker container needs `--security-opt` "
    "with each of seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
)
# Bash tries a refused fork again for many seconds, so this asks `timeout`, which forks once.
_ONE_FORK = ["timeout", "30", "true"]

_first_call = Lock()


def check_sandbox() -> str:
    """Return bubblewrap's path if sandboxes work, else raise `SandboxError`. Probes only once."""
    with _first_call:
        outcome = _outcome()
    return _result(outcome)


async def working_bubblewrap_soon() -> str:
    """The path of a working bubblewrap, found without blocking the event loop."""
    with _first_call:
        outcome = _outcome()
    if not outcome.done():
        await asyncio.to_thread(outcome.exception)
    return _result(outcome)


def _result(outcome: Future[str]) -> str:
    if isinstance(error := outcome.exception(), SandboxError):
        raise SandboxError(f"{error} {_ELSEWHERE}")
    return outcome.result()


@cache
def _outcome() -> Future[str]:
    # The probe needs a loop, and the caller's thread may be running one already.
    thread = ThreadPoolExecutor(1, "sandbox probe")
    outcome = thread.submit(lambda: asyncio.run(_probe()))
    thread.shutdown(wait=False)
    return outcome


async def _probe() -> str:
    if platform.system() != "Linux" or platform.machine() not in MACHINES:
        raise SandboxError(
            f"The sandbox needs Linux on {' or '.join(MACHINES)}, and this is "
            f"{platform.system()} on {platform.machine()}."
        )
    bubblewrap = shutil.which("bwrap")
    if not bubblewrap:
        raise SandboxError(f"The sandbox needs the program bwrap, which is missing. {_INSTALL}")
    jobs = [SandboxJob(_ONE_FORK, Limits(30, processes=count)) for count in (1, 2)]
    try:
        forked = [await _exit_status(bubblewrap, job) == 0 for job in jobs]
    except SandboxError as error:
        raise SandboxError(f"{str(error).rstrip('.')}. {_remedy(str(error), bubblewrap)}") from None
    if forked != [False, True]:
        raise SandboxError(
            "This kernel does not limit the processes of each sandbox by themselves. "
            "That takes Linux 5.14 or newer and, in a container, a user other than root."
        )
    try:
        await _exit_status(bubblewrap, SandboxJob(["/no/such/program"], Limits(30)))
    except SandboxError:
        return bubblewrap
    raise SandboxError("The sandbox cannot see a failed start. /bin/sh must be dash or bash.")


async def _exit_status(bubblewrap: str, job: SandboxJob) -> int | None:
    async with launch(bubblewrap, job) as running:
        return (await running.finish()).exit_status


def _remedy(cause: str, bubblewrap: str) -> str:
    if re.search("setpriv|/bin/bash|/bin/sh", cause):
        return "The sandbox needs bash and, for root, setpriv: install bash and util-linux."
    if re.search("namespace|not permitted|Permission denied|uid map", cause):
        return _ALLOW.format(bubblewrap=bubblewrap)
    return _INSTALL
