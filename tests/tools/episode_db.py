"""The CPU that a database episode costs, and scripted agents' scores on the whole test split.

Run `python -m tests.tools.episode_db`. The CPU is all that `evalsite run` and its sandboxes use,
start-up and MariaDB included. The model is a scripted server in this process, and is not counted.
"""

import os
import resource
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.agents.database import idle, official_tasks, solver
from tests.support.api import ScriptedApi
from tests.support.cli import BoardFolder
from tests.support.needs import shared
from tests.support.processes import descendants

BUDGET = 0.2


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_of_run(board, model):
    """The kernel adds a killed sandbox's time to no one's, so that is read while it runs."""
    before, ticks = cpu_of_children(), {}
    with board.start("run", "-m", model) as process:
        while process.poll() is None:
            for pid in descendants(process.pid):
                with suppress(OSError):
                    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                    ticks[pid] = int(fields[11]) + int(fields[12])
            time.sleep(0.2)
        assert process.returncode == 0, process.stderr.read()
    return cpu_of_children() - before + sum(ticks.values()) / os.sysconf("SC_CLK_TCK")


def main():
    tasks = official_tasks()
    with closing(ScriptedApi()) as api, TemporaryDirectory() as folder:
        api.models = {"idle": idle, "solver": solver(tasks), "thorough": solver(tasks, looks=4)}
        board = BoardFolder(Path(folder, "board"))
        board.env["EVALSITE_DATA"] = str(shared("data"))
        board.configure(
            models={name: api.entry() for name in api.models}, benchmarks={"agentbench-db": {}}
        )
        board("prepare")
        print("| Agent | Episodes | Score | Mean turns | CPU an episode | Of the budget |")
        print("|---|---:|---:|---:|---:|---:|")
        for model in api.models:
            seconds = cpu_of_run(board, model)
            result = board.score("-m", model, "-b", "agentbench-db")
            episodes = result["counts"]["graded"]
            each, turns = seconds / episodes, result["metrics"]["turns"]
            print(
                f"| {model} | {episodes} | {result['score']:.1f} | {turns:.1f} "
                f"| {each:.3f} s | {each / BUDGET:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
