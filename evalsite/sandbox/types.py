"""The sandbox's limits, job, result and error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evalsite.errors import EvalsiteError

MIB = 2**20

Exceeded = Literal["time", "memory", "output", "processes"]
Readable = Mapping[str, Path] | Sequence[Path]

# The limits, as the notes of grades name them.
CAUSE_TRANSLATIONS = {"time": "时间", "memory": "内存", "output": "输出量", "processes": "进程数"}


class SandboxError(EvalsiteError):
    """The sandbox failed. This is never the fault of the program in it."""


@dataclass(frozen=True)
class Limits:
    """The time, memory, process, disk and output limits of one sandbox."""

    seconds: float  # of the program's own time, as `clock` counts it
    cpu_seconds: float | None = None  # of all processes together
    memory: int = 2048 * MIB  # of all processes and their files together
    processes: int = 64  # threads count too
    file_size: int = 64 * MIB
    disk: int = 256 * MIB  # of each writable folder
    output: int = MIB  # and as much again for the report
    limit_address_space: bool = True  # a JVM reserves far more than it uses

    def __post_init__(self) -> None:
        # To the kernel, a size of 0 or -1 often means no limit at all.
        for name, value in vars(self).items():
            if name != "limit_address_space" and value is not None and not value > 0:
                raise SandboxError(f"The sandbox's limit `{name}` must be above 0, not {value}.")


@dataclass(frozen=True)
class Finished:
    """How a sandboxed program ended, and what it wrote."""

    exit_status: int | None  # 128 + N after signal N; None if a limit was exceeded
    output: str  # stdout and stderr together
    report: bytes  # what the program wrote to the descriptor REPORT_FD
    seconds: float  # of its own time
    exceeded: Exceeded | None


@dataclass(frozen=True)
class SandboxJob:
    """A command to run in a sandbox, with its limits, files and environment."""

    command: Sequence[str]
    limits: Limits
    files: Mapping[str, bytes] = field(default_factory=dict)
    readable: Readable = ()
    environment: Mapping[str, str] = field(default_factory=dict)
