"""Runs in the sandbox: starts MariaDB, and answers each line of JSON with another.

The client is here too, so that a flood of rows counts against the sandbox's limits.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

SOCKET = "/work/socket"
OPTIONS = [
    "--no-defaults",
    "--datadir=/work/data",
    f"--socket={SOCKET}",
    "--skip-networking",
    "--skip-symbolic-links",
    "--local-infile=0",
    "--event-scheduler=DISABLED",
    "--max-delayed-threads=0",
    "--max-allowed-packet=4M",
    "--character-set-server=utf8mb4",
    "--sql-mode=NO_ENGINE_SUBSTITUTION",
    "--log-warnings=0",
    # The tables are tiny, and nothing need outlive a crash.
    "--innodb-buffer-pool-size=16M",
    "--innodb-log-file-size=8M",
    "--innodb-log-buffer-size=2M",
    "--innodb-doublewrite=0",
    "--innodb-file-per-table=0",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=fsync",
    "--innodb-use-native-aio=0",
    "--innodb-stats-persistent=0",
    "--aria-pagecache-buffer-size=4M",
    "--key-buffer-size=1M",
]
PRIVILEGES = (
    "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, "
    "CREATE TEMPORARY TABLES, LOCK TABLES, CREATE VIEW, SHOW VIEW"
)


class Server:
    def __init__(self, program: str, system_tables: str, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._database = self._identifier = ""
        command = [program, *OPTIONS, f"--collation-server={settings['collation']}"]
        Path("data").mkdir()
        script = b"CREATE DATABASE mysql;\nUSE mysql;\n" + Path(system_tables).read_bytes()
        if status := subprocess.run([*command, "--bootstrap"], input=script).returncode:
            sys.exit(status)  # it has said why
        Path("admin.sql").write_text("GRANT ALL ON *.* TO admin@localhost WITH GRANT OPTION;\n")
        with Path("log").open("wb") as log:
            process = subprocess.Popen(
                [*command, "--init-file=/work/admin.sql", "--wait-timeout=31536000"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        while process.poll() is None:
            with suppress(pymysql.OperationalError):
                self._admin = self._connect("admin", "SET lock_wait_timeout = 2").cursor()
                return
            time.sleep(0.02)
        sys.exit(Path("log").read_text(errors="replace"))

    def _connect(self, user: str, first: str, database: str | None = None) -> Any:
        return pymysql.connect(
            unix_socket=SOCKET,
            user=user,
            database=database,
            collation=self._settings["collation"],
            init_command=first,
            autocommit=True,
            ssl_disabled=True,
        )

    def load(
        self, name: str, identifier: str, pattern: str, columns: list[str], rows: list[Any]
    ) -> str:
        """Reset the server to only this table and its user. Returns MariaDB's error, or ""."""
        run = self._admin.execute
        run("KILL USER agent")
        if run("XA RECOVER"):
            sys.exit("a prepared transaction outlived its connection")
        run("DROP USER IF EXISTS agent@localhost")
        if self._identifier:
            run(f"DROP DATABASE IF EXISTS {self._identifier}")
        self._database, self._identifier = name, identifier
        table = f"{identifier}.{identifier}"
        run(f"CREATE DATABASE {identifier}")
        try:
            run(f"CREATE TABLE {table} ({', '.join(f'{column} TEXT' for column in columns)})")
            values = ", ".join(self._admin.mogrify("%s", [row]) for row in rows)
            run(f"INSERT INTO {table} VALUES {values}")
        except pymysql.MySQLError as error:
            self._check_alive()
            return str(error.args[-1])
        run(f"GRANT {PRIVILEGES} ON {pattern}.* TO agent@localhost")
        return ""

    def execute(self, statement: str) -> str:
        """Run a statement as the agent, and return its rows or error as text."""
        try:
            # As in AgentBench, each statement has a connection of its own.
            connection = self._connect("agent", self._settings["session"], self._database)
            with closing(connection):
                output = self._rows(connection.cursor(SSCursor), statement)
        except pymysql.MySQLError as error:
            self._check_alive()
            output = ": ".join(map(str, error.args))
        except UnicodeError:
            output = "The output is not valid UTF-8."
        length = self._settings["characters"]
        return output if len(output) <= length else output[:length] + self._settings["cut_mark"]

    def _rows(self, cursor: SSCursor, statement: str) -> str:
        length, most = self._settings["characters"], self._settings["rows"]
        cursor.execute(statement)
        shown, count = "", 0
        for row in islice(iter(cursor.fetchone, None), most):
            count += 1
            if len(shown) <= length:
                shown += f"{', ' if shown else ''}{row!r}"
        if count == most:
            self._admin.execute("KILL USER agent")
            with suppress(pymysql.MySQLError):
                cursor.close()
        else:
            cursor.close()  # it waits for any further results of a compound statement
        return f"[{shown}]"

    def _check_alive(self) -> None:
        self._admin.execute("DO 0")


def main() -> None:
    def answer(text: str) -> None:
        os.write(int(os.environ["REPORT_FD"]), json.dumps(text).encode() + b"\n")

    requests = map(json.loads, sys.stdin)
    server = Server(sys.argv[1], sys.argv[2], next(requests))
    answer("")
    for request in requests:
        if "table" in request:
            answer(server.load(**request["table"]))
        else:
            answer([server.execute(statement) for statement in request["statements"]][-1])


if __name__ == "__main__":
    main()
