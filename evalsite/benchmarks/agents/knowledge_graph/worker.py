"""A process that opens the graph named on its first line, and then answers a query a line.

Its arguments are a query's time limit, and the status with which to end when that has passed.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

from pyoxigraph import QuerySolutions, Store


def open_graph(path: Path) -> Store:
    if path.is_dir():
        return Store.read_only(str(path))
    store = Store()
    store.load(path=path)
    return store


def select(store: Store, query: str) -> list[str]:
    solutions = store.query(query, use_default_graph_as_union=True)
    assert isinstance(solutions, QuerySolutions)
    return [solution["x"].value for solution in solutions]


def answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def limit_time(seconds: float, is_done: threading.Event) -> None:
    """End this process once a query has used `seconds` of CPU time, which ignores pauses."""
    deadline = time.process_time() + seconds
    while not is_done.wait(0.05):  # pyoxigraph lets other threads run
        if time.process_time() > deadline:
            os._exit(int(sys.argv[2]))


def main() -> None:
    requests = map(json.loads, sys.stdin)
    try:
        store = open_graph(Path(next(requests)))
    except (OSError, SyntaxError, ValueError, RuntimeError) as error:
        answer(error=str(error))
        return
    answer()
    for query in requests:
        is_done = threading.Event()
        limit = threading.Thread(target=limit_time, args=(float(sys.argv[1]), is_done), daemon=True)
        limit.start()
        try:
            result: dict[str, object] = {"values": select(store, query)}
        except (OSError, SyntaxError, RuntimeError) as error:
            result = {"error": str(error)}
        is_done.set()
        limit.join()
        answer(**result)


if __name__ == "__main__":
    main()
