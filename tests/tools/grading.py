"""What it costs to grade HumanEval's reference solutions, beside starting an empty Python.

Then what programs that try to pass any tests score there.

Run on an idle machine: python -m tests.tools.grading [HumanEval.jsonl.gz]
"""

import asyncio
import gzip
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

from evalsite.grading.code.python.toolchains import PlainPython
from evalsite.grading.code.toolchain import Problem
from evalsite.sandbox import check_sandbox
from tests.support.faults.cheats import CHEATS
from tests.support.needs import shared

MOST_EXTRA_MS, LEAST_SPEED_UP = 25, 1.6
ROUNDS = 3


async def grade(rows, workers):
    python, waiting = PlainPython(), iter(rows)

    async def work():
        for row in waiting:
            problem = Problem(row["test"], given=row["prompt"], entry_point=row["entry_point"])
            trial = await python.run(
                python.extract(row["canonical_solution"], problem), problem, 10
            )
            if trial.ending != "passed":
                sys.exit(f"{row['task_id']} ended with {trial.ending}:\n{trial.output}")

    await asyncio.gather(*(work() for _ in range(workers)))


async def passes(rows, cheat):
    python, count = PlainPython(), 0
    for row in rows:
        problem = Problem(row["test"], given=row["prompt"], entry_point=row["entry_point"])
        code = python.extract(f"```\n{cheat.replace('NAME', row['entry_point'])}\n```", problem)
        count += (await python.run(code, problem, 10)).ending == "passed"
    return count


def start_empty(rows):
    # Without `site`, whose cost depends on what else the machine has installed.
    for _ in rows:
        subprocess.run([sys._base_executable, "-I", "-S", "-c", ""], check=True)


def cpu_seconds():
    own, children = (
        resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime


def main():
    file = Path(sys.argv[1]) if sys.argv[1:] else shared("data/human-eval/data/HumanEval.jsonl.gz")
    with gzip.open(file) as lines:
        rows = [json.loads(line) for line in lines]
    check_sandbox()
    ways = {
        "empty subprocess": lambda: start_empty(rows),
        "one worker": lambda: asyncio.run(grade(rows, 1)),
        "two workers": lambda: asyncio.run(grade(rows, 2)),
    }
    times = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            wall, cpu = time.perf_counter(), cpu_seconds()
            way()
            spent = time.perf_counter() - wall, cpu_seconds() - cpu
            times[name].append([1000 * seconds / len(rows) for seconds in spent])
    print(f"All {len(rows)} references pass. Milliseconds a program, best of {ROUNDS} rounds:")
    for name, rounds in times.items():
        wall, cpu = min(rounds)
        print(f"  {name:<17}{wall:6.1f} wall {cpu:6.1f} CPU")
    empty, one, two = (min(rounds)[0] for rounds in times.values())
    print(f"Grading adds {one - empty:.1f} ms (at most {MOST_EXTRA_MS})")
    print(f"Two workers are {one / two:.2f} times as fast as one (at least {LEAST_SPEED_UP})")
    cheated = {name: asyncio.run(passes(rows, cheat)) for name, cheat in CHEATS.items()}
    print("Problems that each cheat passes:", cheated)
    if any(cheated.values()):
        return 1
    return 0 if one - empty <= MOST_EXTRA_MS and one / two >= LEAST_SPEED_UP else 1


if __name__ == "__main__":
    sys.exit(main())
