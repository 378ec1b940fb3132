"""Building a usual board, and one with ten times the models.

docs/explanation/performance.md gives the method.

Run on an idle machine: python -m tests.tools.scale
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from evalsite.util.cache import cache_folder
from evalsite.util.files import file_hash
from tests.tools.scale import texts
from tests.tools.scale.boards import QUESTIONS, add_models, make_board
from tests.tools.speed.harnesses import THIS_CHECKOUT
from tests.tools.speed.machine import describe_machine
from tests.tools.speed.processes import bare_variables, measure
from tests.tools.speed.table import markdown, verdict

MODELS = 15
HEADER = ["Work", "Target", "Measured", "Result"]
HOST_MEGABYTES, HOST_FILES = 1000, 20_000


class Board:
    """A copy of a board that is made once, and kept in evalsite's cache."""

    def __init__(self, scratch, models, questions, is_kept):
        self.models, self.questions = models, questions
        self.folder = scratch / f"board-{models}"
        self.public = self.folder / "site/public"
        self._variables = bare_variables(scratch / f"home-{models}") | THIS_CHECKOUT
        made = (cache_folder() / "scale" if is_kept else scratch) / str(models)
        recipe = made / f"made-{file_hash(Path(texts.__file__))[:12]}"
        if not recipe.exists():
            click.echo(f"Making a board of {models} models.", err=True)
            make_board(made, models, questions)
            recipe.touch()
        shutil.copytree(made, self.folder)

    def __call__(self, *arguments):
        click.echo(f"{self.models} models: evalsite {' '.join(arguments)}", err=True)
        command = [sys.executable, "-m", "evalsite", *arguments]
        return measure(command, self.folder, self._variables)

    def files(self):
        found = (file for file in self.public.rglob("*") if file.is_file())
        return {file.relative_to(self.public): file.stat() for file in found}

    def size_line(self, work):
        sizes = [status.st_size for status in self.files().values()]
        megabytes = sum(sizes) / 1e6
        fits = megabytes <= HOST_MEGABYTES and len(sizes) <= HOST_FILES
        return work, "1 GB, 20,000 files", f"{megabytes:,.0f} MB, {len(sizes):,} files", fits


def shown(used):
    return f"{used.wall:.1f} s ({used.cpu:.1f} s of CPU), {used.megabytes:,.0f} MB"


def usual_lines(board, first):
    holds = first.wall < 60 and first.megabytes < 1000
    yield "first build", "under 60 s and 1 GB", shown(first), holds
    yield board.size_line("its site")
    for work, command in (("nothing changed", "build"), ("`scores`", "scores")):
        used = board(command)
        yield work, "under 3 s", shown(used), used.wall < 3


def release_line(board):
    before = board.files()
    add_models(board.folder, range(board.models, board.models + 1))
    board("release", "fourth")
    used = board("build")
    written = [
        path.parts[0]
        for path, status in board.files().items()
        if path not in before or before[path].st_mtime_ns != status.st_mtime_ns
    ]
    again = sum(folder in ("first", "second", "third") for folder in written)
    had = sum(path.parts[0] == "transcripts" for path in before)
    new = written.count("transcripts")
    return (
        "one more release, with one more model",
        "only it is rendered, and only that model's transcripts are stored",
        f"{shown(used)}; {again} files of older releases written; {new} transcript files "
        f"beside {had:,}",
        again == 0 and new * board.models == had,
    )


def large_lines(board, usual):
    used = board("build")
    ratio = used.wall / usual.wall
    holds = ratio <= 12 and used.megabytes < 2000
    target = "at most 12 times the time, under 2 GB"
    yield "ten times the models", target, f"{ratio:.1f} times: {shown(used)}", holds
    work, target, size, fits = board.size_line("its site")
    release = json.loads((board.public / "third/page-inputs.json").read_text())["rendition"]
    kept = min(map(len, release["transcripts"].values()))
    yield work, target, f"{size}; all transcripts of {kept} models in each benchmark", fits


@click.command(help=__doc__)
@click.option("--usual-only", is_flag=True, help="Leave out the large board.")
@click.option("--quick", is_flag=True, help="Check that it all works. This is no measurement.")
def main(usual_only, quick):
    machine = describe_machine([])
    models, questions = (3, 50) if quick else (MODELS, QUESTIONS)
    with TemporaryDirectory(prefix="scale-") as scratch:
        board = Board(Path(scratch), models, questions, is_kept=not quick)
        first = board("build")
        lines = [*usual_lines(board, first), release_line(board)]
        if not usual_only:
            lines += large_lines(Board(Path(scratch), 10 * models, questions, not quick), first)
    table = [(*line, "works" if quick else verdict(holds)) for *line, holds in lines]
    print(machine, markdown(HEADER, table), sep="\n\n")
    sys.exit(0 if quick or all(holds for *_, holds in lines) else 1)


if __name__ == "__main__":
    main()
