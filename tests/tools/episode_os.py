"""The CPU time that the harness adds to an episode of `agentbench-os`.

Whole runs are timed, with all their processes. The tasks and commands cost next to nothing, and a
run of one repeat is subtracted for start-up. Run on an idle machine, after
`evalsite prepare agentbench-os`: python -m tests.tools.episode_os
"""

import resource
import sys
import tempfile
from pathlib import Path

from evalsite.benchmarks.builtin.agentbench_os import ROUNDS
from tests.support.agents.os import answer, bash, in_turn
from tests.support.api import ScriptedApi
from tests.support.cli import BoardFolder
from tests.support.needs import shared

MOST_SECONDS = 1
REPEATS = 4


def cpu_of_run(api, repeats):
    with tempfile.TemporaryDirectory() as folder:
        board = BoardFolder(Path(folder, "board"))
        board.use_prepared_environments()
        board.env["EVALSITE_DATA"] = str(shared("data"))
        entry = {"categories": ["group-3"], "download_scripts": False, "repeats": repeats}
        board.configure(models={"a": api.entry()}, benchmarks={"agentbench-os": entry})
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run = board.start("run")
        output = run.communicate()
        if run.returncode:
            sys.exit("".join(output))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        episodes = board.start("answers", "--format", "jsonl").communicate()[0].count("\n")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, episodes


def main():
    api = ScriptedApi()
    api.models = {"a": in_turn(*[bash("echo 1")] * (ROUNDS - 1), answer)}
    cpu_of_run(api, 1)  # the set-ups are tried out only once
    (short, few), (long, many) = cpu_of_run(api, 1), cpu_of_run(api, 1 + REPEATS)
    api.close()
    each = (long - short) / (many - few)
    print(f"{few} episodes of {ROUNDS} turns take {short:.2f} s of CPU, {many} {long:.2f} s")
    print(f"An episode costs {each:.3f} s (at most {MOST_SECONDS})")
    return 0 if each < MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
