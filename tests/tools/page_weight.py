"""What each leaderboard page transfers on a first visit. Exits with 1 if one is too heavy.

    python -m tests.tools.page_weight [MODELS]

It builds the sample board, and adds up every file that Chromium requests, gzipped at level 6.
"""

import gzip
import sys
import tempfile
from pathlib import Path

from tests.support.boards.sample_board import sample_board
from tests.support.browser import chromium, reader, served

MOST_BYTES = 150_000


def leaderboard_pages(public):
    """The addresses of the pages that rank models, in every language."""
    files = sorted(file for file in public.rglob("index.html") if "data-key=" in file.read_text())
    return [f"{file.parent.relative_to(public).as_posix()}/" for file in files]


def transferred(browser, address, path):
    """The gzipped size of each file that the page requests, its HTML first."""
    responses = []
    with reader(browser, address) as page:
        page.on("response", lambda response: responses.append(response))
        page.goto(path, wait_until="networkidle")
        return [len(gzip.compress(response.body(), 6)) for response in responses]


def report(public):
    with served(public) as address, chromium() as browser:
        sizes = {path: transferred(browser, address, path) for path in leaderboard_pages(public)}
    for path, files in sorted(sizes.items(), key=lambda each: -sum(each[1])):
        print(f"{sum(files) / 1000:4.0f} KB, {files[0] / 1000:3.0f} of them HTML  {path}")
    # The printable report is every leaderboard at once, so it is listed but has no limit.
    return max(sum(files) for path, files in sizes.items() if not path.endswith("/report/"))


def main(models=60):
    with tempfile.TemporaryDirectory() as folder:
        board = sample_board(Path(folder), models)
        board("build")
        return int(report(board.path / "site/public") >= MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
