"""The long form of test_board_life.py: python -m tests.tools.lives FIRST-SEED LIVES STEPS"""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.api import ScriptedApi
from tests.support.boards.board_life import BoardLife


def main(first, lives, steps):
    totals = Counter()
    for seed in range(first, first + lives):
        with TemporaryDirectory() as folder, closing(ScriptedApi()) as api:
            try:
                totals += BoardLife(Path(folder), api, seed).live(steps)
                totals["lives that held"] += 1
            except AssertionError as failure:
                totals["lives that failed"] += 1
                print(f"Seed {seed}:\n{failure}\n", flush=True)
    for name, count in sorted(totals.items()):
        print(f"{count:>7,} {name}")
    return bool(totals["lives that failed"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
