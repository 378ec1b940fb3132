"""A few sandboxed MariaDB servers, which keep nothing from one statement to the next.

Each statement gets a server to itself, on which its episode's table is made anew and its earlier
changes are run again. So an episode holds nothing while its model thinks, and whatever breaks a
server can be tried on a new one, to see who is to blame.
"""

import json
import math
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evalsite import sandbox
from evalsite.benchmarks.agents.environment import timeout_note
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError, as_harness_error
from evalsite.sandbox.types import MIB
from evalsite.util.text import encodable, excerpt, printable
from evalsite.util.workers import CannotStart, WorkerPool

SERVERS = 2
MEMORY = 512 * MIB
_SETTINGS = {
    "rows": 10_000,
    "characters": 800,
    "cut_mark": "[TRUNCATED]",
    # Of the collations that every MariaDB has, this is nearest to MySQL 8's default.
    "collation": "utf8mb4_unicode_520_nopad_ci",
    # A fixed clock (1 August 2023) and seeds make a change give the same table each time.
    "session": "SET timestamp = 1690848000, rand_seed1 = 271828182, rand_seed2 = 314159265",
}
# Files count as memory, and no other limit comes before that one. So a shortage always ends the
# server, and never shows as an SQL error to an episode that did not cause it.
_LIMITS = sandbox.Limits(
    math.inf, memory=MEMORY, disk=4 * MEMORY, file_size=4 * MEMORY, limit_address_space=False
)
_SECONDS_TO_START = 120
_SECONDS_TO_LOAD = 60
_INSIDE = Path(__file__).with_name("inside.py")
_INSTALL = "Install it, as with `apt install mariadb-server-core` or `dnf install mariadb-server`."
_MEMORY_NOTE = bilingual(
    "it took more than {size:number} MiB of memory and disk",
    "占用的内存和磁盘超过 {size} MiB",
    "cause",
    size=MEMORY // MIB,
)
# These statements change nothing, since the agent may define no function.
_ONLY_READS = re.compile(r"[\s(]*+(select|show|desc|describe|explain)\b", re.IGNORECASE)

Table = Mapping[str, Any]  # name, columns and rows


class BadTable(HarnessError):
    """MariaDB refuses the task's table."""


class Overrun(Exception):
    """An episode's statements broke even a fresh server, which counts as the model's fault."""


class _Broke(Exception):
    """A server failed. `args` are the cause, and whether the model's SQL may be to blame."""


class EpisodeDatabase:
    """One episode's database: its table, and the changes that the agent has made so far."""

    def __init__(self, servers: "MariaDBPool", table: Table) -> None:
        self._servers = servers
        self._table = {
            **table,
            "identifier": _quoted(table["name"]),
            "pattern": _quoted(re.sub(r"[_%\\]", r"\\\g<0>", table["name"])),  # as GRANT reads it
            "columns": list(map(_quoted, table["columns"])),
        }
        self._changes: list[str] = []

    async def run(self, statement: str) -> str:
        """Run an SQL statement, and return its rows or its error as the agent sees them."""
        statement = encodable(statement)
        output = await self._servers.run(self._table, [*self._changes, statement])
        if not _ONLY_READS.match(statement):
            self._changes.append(statement)
        return output

    async def fingerprint(self) -> str:
        """AgentBench's hash of the table's rows."""
        columns, table = ", ".join(self._table["columns"]), self._table["identifier"]
        # With the agent's rights, since the agent may have turned the table into a trap.
        return await self.run(
            "SELECT MD5(GROUP_CONCAT(piece ORDER BY piece)) FROM (SELECT "
            f"LEFT(MD5(CONCAT_WS(',', {columns})), 5) AS piece FROM {table}) AS pieces"
        )


class MariaDBPool:
    """The MariaDB servers that episodes share. Each starts when it is first needed."""

    def __init__(self, statement_seconds: float) -> None:
        self._seconds = statement_seconds
        self._pool = WorkerPool(SERVERS, _MariaDB)
        self._has_started = False

    async def check_starts(self) -> None:
        """Raise `HarnessError` unless a server can be started."""
        if not self._has_started:
            with as_harness_error():
                async with self._pool.borrow():
                    self._has_started = True

    async def run(self, table: Table, statements: Sequence[str]) -> str:
        """Run the statements on a new copy of the table, and return the last one's output."""
        # A first breakdown may come from what another episode left, or from a busy machine.
        with suppress(_Broke):
            return await self._run_once(table, statements, fresh=False)
        try:
            return await self._run_once(table, statements, fresh=True)
        except _Broke as broke:
            cause, is_agents = broke.args
            if is_agents:
                raise Overrun(cause) from None
            raise HarnessError(f"MariaDB failed: {cause}") from None

    async def close(self) -> None:
        await self._pool.close()

    async def _run_once(self, table: Table, statements: Sequence[str], *, fresh: bool) -> str:
        with as_harness_error():
            async with self._pool.borrow(fresh=fresh) as server:
                if not (refusal := await server.ask({"table": table}, _SECONDS_TO_LOAD)):
                    return await server.ask({"statements": statements}, self._seconds)
        raise BadTable(refusal)


class _MariaDB:
    def __init__(self) -> None:
        self._stack = AsyncExitStack()

    async def start(self) -> None:
        program, system_tables = _mariadb()
        python, client = Path(sys.executable).resolve(), _client_library()
        folders = {Path(sys.base_prefix).resolve(), program.parents[1]}
        try:
            self._running = await self._stack.enter_async_context(
                sandbox.start(
                    [str(python), "-S", "inside.py", str(program), str(system_tables)],
                    limits=_LIMITS,
                    files={"inside.py": _INSIDE.read_bytes()},
                    readable={
                        "pymysql": client,
                        **{str(path): path for path in folders if not path.is_relative_to("/usr")},
                    },
                )
            )
            await self.ask(_SETTINGS, _SECONDS_TO_START)
        except (_Broke, sandbox.SandboxError) as error:
            raise CannotStart(f"MariaDB did not start: {error.args[0]}") from None

    async def ask(self, request: Mapping[str, Any], seconds: float) -> str:
        is_agents = "statements" in request
        self._running.stdin.write(json.dumps(request).encode() + b"\n")
        try:
            async with self._running.timeout(seconds):
                if (line := await self._running.report.readline()).endswith(b"\n"):
                    return str(json.loads(line))
                finished = await self._running.finish()
        except TimeoutError:
            raise _Broke(timeout_note(seconds), is_agents) from None
        except sandbox.SandboxError as error:
            raise _Broke(str(error), False) from None
        if finished.exceeded == "memory":
            raise _Broke(_MEMORY_NOTE, is_agents)
        if is_agents:
            raise _Broke(bilingual("it brought the server down", "导致服务器崩溃", "cause"), True)
        raise _Broke(excerpt(printable(finished.output[-400:]), 400), False)

    async def end(self) -> None:
        await self._stack.aclose()


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def declared() -> dict[str, Any]:
    """The server's settings that are part of the benchmark's protocol."""
    return {"engine": "MariaDB", "memory": MEMORY, **_SETTINGS}


def installation() -> list[Any]:
    """The size and date of MariaDB's program, a cache key that changes with an upgrade."""
    status = _mariadb()[0].stat()
    return [status.st_size, status.st_mtime_ns]


def check_installed() -> None:
    with as_harness_error():
        sandbox.check_sandbox()
    _mariadb()
    _client_library()


def _mariadb() -> tuple[Path, Path]:
    """The paths of MariaDB's server and of the script that creates its system tables."""
    # An ordinary user's PATH lacks the folders in which distributions keep servers.
    folders = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/libexec"])
    if not (found := shutil.which("mariadbd", path=folders)):
        raise HarnessError(f"MariaDB's server, mariadbd, is missing. {_INSTALL}")
    program = Path(found).resolve()
    share = program.parents[1] / "share"
    for pattern in ("m*/m*_system_tables.sql", "m*_system_tables.sql"):
        for script in sorted(share.glob(pattern)):
            return program, script
    raise HarnessError(f"{share} lacks the script of MariaDB's system tables. {_INSTALL}")


def _client_library() -> Path:
    spec = find_spec("pymysql")
    if not spec or not spec.origin:
        raise HarnessError("PyMySQL is missing. Install it: pip install PyMySQL")
    return Path(spec.origin).parent
