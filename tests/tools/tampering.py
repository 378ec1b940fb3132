"""Count how many random one-character changes to a built site `verify` catches.

python -m tests.tools.tampering [--changes 1000] [--mended]

Each change is made to a clean site, and judged by one run of the command. Half choose their file
uniformly, and half by its size. It ends with status 1 if one is missed.
"""

import random
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.support.boards.sample_board import sample_board
from tests.support.faults.forgery import hashes_of, mend_hashes, one_character_change
from tests.support.forking.forked import run_forked


def built_site(folder):
    """Two releases and a retracted one, in two languages, with a page and an image of its own."""
    board = sample_board(folder, models=4)
    board.write("site/pages/about.md", "# About\n\n![A dot](dot.svg)\n")
    board.write("site/pages/dot.svg", '<svg xmlns="http://www.w3.org/2000/svg"/>\n')
    settings = (board.path / "evalsite.toml").read_text()
    for name in ("v1", "v2", "v3"):
        board("release", name)
    notices = 'notices = [{release = "v1", retracted = true, text = "A mistake."}]\n'
    board.write("evalsite.toml", settings + notices)
    board("build")
    board("verify", ".")
    return board


@click.command(help=__doc__)
@click.option("--changes", default=1000)
@click.option("--mended", is_flag=True, help="Mend the hashes too, and leave own files alone.")
@click.option("--seed", default=0)
def main(changes, mended, seed):
    chance, statuses = random.Random(seed), Counter()
    with TemporaryDirectory() as folder:
        board = built_site(Path(folder))
        top = board.path / "site/public"
        hashes = hashes_of(top)
        clean = {path: (top / path).read_bytes() for path in hashes}
        paths = [path for path in clean if not (mended and "/pages/" in path)]
        sizes = [len(clean[path]) for path in paths]
        print(f"{len(paths):,} files, {sum(sizes):,} bytes")
        start = time.monotonic()
        for number in range(changes):
            (path,) = chance.choices(paths, sizes if number % 2 else None)
            change = one_character_change(top, path, chance, unpacked=mended)
            if mended:
                mend_hashes(top, hashes)
            status, _, errors = run_forked(["verify", "."], board.path, board.env, 120)
            outcome = "traceback" if "Traceback" in errors else f"status {status}"
            statuses[outcome] += 1
            if outcome != "status 1":
                print(outcome, change, errors[-500:], flush=True)
            for each, content in clean.items():
                if each == path or each.endswith(("contents.json", "manifest.json")):
                    (top / each).write_bytes(content)
        seconds = time.monotonic() - start
        board("verify", ".")
    caught = statuses["status 1"] + statuses["status 2"]
    print(f"{caught:,} of {changes:,} caught in {seconds:.0f} s: {dict(statuses)}")
    sys.exit(caught < changes)


if __name__ == "__main__":
    main()
