"""Running SPARQL queries, in pyoxigraph worker processes or at the user's endpoint."""

import asyncio
import json
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalsite.benchmarks.agents.environment import timeout_note
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError, as_harness_error
from evalsite.core.hashing import digest
from evalsite.util import workers
from evalsite.util.files import file_hash
from evalsite.util.workers import Worker, WorkerPool

if TYPE_CHECKING:
    import aiohttp

QUERY_SECONDS = 60
WORKERS = 2
REQUESTS_AT_ONCE = 4
_TOO_LONG = bilingual("its result is too long", "结果过长", "cause")
_VIRTUOSO_CUT = ("X-SQL-State", "X-SPARQL-MaxRows")  # its only signs of a partial result
_WORKER = Path(__file__).with_name("worker.py")
_OUT_OF_TIME = 124  # a worker's exit status


class TooCostly(Exception):
    """A query took too long or gave too many results, though the graph itself works."""


class Graph(ABC):
    """A knowledge graph that answers SPARQL queries within a time limit."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    @abstractmethod
    def declared(self) -> dict[str, Any]:
        """The graph's content hash and time limit for the protocol, without path or address."""

    def check(self) -> None:
        """Raise `HarnessError` for any problem that shows without running a query."""
        return

    @abstractmethod
    async def select(self, query: str) -> list[str]:
        """Run a SELECT query, and return the values of its variable ?x."""

    @abstractmethod
    async def close(self) -> None: ...


class EmbeddedGraph(Graph):
    """A graph in a local file or store, queried with pyoxigraph.

    A query cannot be stopped in a thread, so each has a process to itself while it runs.
    """

    def __init__(self, path: Path, seconds: float) -> None:
        super().__init__(seconds)
        self._path = path
        self._pool = WorkerPool(WORKERS, self._new_worker)

    def declared(self) -> dict[str, Any]:
        content = None
        with suppress(OSError):  # opening it says what is wrong
            if self._path.is_dir():
                # A store's data files only ever grow, and can be too large to read.
                files = [*self._path.glob("*.sst"), *self._path.glob("*.log")]
                content = digest(sorted([file.name, file.stat().st_size] for file in files))
            else:
                content = file_hash(self._path) or None
        return {"content": content, "seconds": self._seconds}

    def check(self) -> None:
        if not find_spec("pyoxigraph"):
            raise HarnessError("pyoxigraph is missing. Install it: pip install pyoxigraph")
        if not self._path.exists():
            raise HarnessError(f"The graph {self._path.name} does not exist. Correct `graph`.")

    async def select(self, query: str) -> list[str]:
        with as_harness_error():
            try:
                async with self._pool.borrow() as worker:
                    answer = await worker.ask(query)
            except workers.ReplyTooLong:
                raise TooCostly(_TOO_LONG) from None
            except workers.WorkerEnded as ended:
                if ended.status == _OUT_OF_TIME:
                    raise TooCostly(timeout_note(self._seconds)) from None
                raise HarnessError(f"{ended}.") from None
        if "error" in answer:
            raise HarnessError(f"The graph could not be queried: {answer['error']}")
        return list(answer["values"])

    async def close(self) -> None:
        await self._pool.close()

    def _new_worker(self) -> Worker:
        self.check()
        return _GraphWorker(self._path, self._seconds)


class _GraphWorker(Worker):
    def __init__(self, path: Path, seconds: float) -> None:
        command = [sys.executable, "-P", str(_WORKER), str(seconds), str(_OUT_OF_TIME)]
        super().__init__("The graph's process", command)
        self._path = path

    async def start(self) -> None:
        await super().start()
        path = self._path
        if "error" in (answer := await self.ask(str(path))):
            cause = answer["error"].replace(str(path), path.name)
            raise workers.CannotStart(
                f"The graph {path.name} cannot be opened: {cause}. `graph` must be an RDF file "
                "whose name ends in its format, such as .ttl or .nt, or an Oxigraph store."
            )


class SparqlEndpoint(Graph):
    """A graph behind the user's SPARQL server.

    Error messages never include the server's address, its responses or the HTTP library's errors.
    """

    def __init__(self, address: str, seconds: float) -> None:
        super().__init__(seconds)
        self._address = address
        self._places = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._session: aiohttp.ClientSession | None = None
        self._is_silent = False

    def declared(self) -> dict[str, Any]:
        return {"content": "an endpoint's", "seconds": self._seconds}

    async def select(self, query: str) -> list[str]:
        async with self._places:
            # The query is to blame only if the endpoint answers another, and it is slow again.
            for _ in range(2):
                if self._is_silent:
                    break
                with suppress(TimeoutError):
                    return await self._post(query)
                try:
                    await self._post("SELECT ?x WHERE { ?x ?p ?o } LIMIT 1")
                except TimeoutError:
                    self._is_silent = True
        if self._is_silent:
            raise _failed(f"answers no query within {self._seconds:g} s")
        raise TooCostly(timeout_note(self._seconds))

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _post(self, query: str) -> list[str]:
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            headers={"Accept": "application/sparql-results+json"},
            timeout=aiohttp.ClientTimeout(total=None),
            # A kept connection may have gone stale while a model thought, and POST is not retried.
            connector=aiohttp.TCPConnector(force_close=True),
        )
        body = bytearray()
        try:
            async with (
                asyncio.timeout(self._seconds),
                self._session.post(
                    self._address, data={"query": query}, allow_redirects=False
                ) as response,
            ):
                if response.status != 200:
                    raise _failed(f"answered with HTTP status {response.status}")
                if any(name in response.headers for name in _VIRTUOSO_CUT):
                    raise _failed("cut a result short at a limit of its own")
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > workers.LONGEST_REPLY:
                        raise TooCostly(_TOO_LONG)
        except (aiohttp.ClientError, ValueError) as error:
            raise _failed(f"could not be reached ({type(error).__name__})") from None
        try:
            return [str(row["x"]["value"]) for row in json.loads(body)["results"]["bindings"]]
        except (ValueError, LookupError, TypeError):
            raise _failed("did not answer with SPARQL results in JSON") from None


def _failed(how: str) -> HarnessError:
    return HarnessError(f"The SPARQL endpoint {how}. Check the server and `endpoint`.")
