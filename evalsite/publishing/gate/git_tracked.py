"""Finding closed questions in files that git tracks, and that a push would therefore publish."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.core.description import FILE_KEYS
from evalsite.datasets.file_patterns import matching
from evalsite.publishing.gate.closed_questions import Questions, sort_questions
from evalsite.publishing.gate.quotations import Quotations
from evalsite.publishing.gate.reading import unescaped, unpacked
from evalsite.store.database import Database

_BYTES_READ = 1_000_000  # of each file, which keeps `doctor` quick
_SHORTEST_CELL = 10


def tracked_closed_text(config: Config, database: Database) -> str | None:
    """A warning naming the git-tracked files that hold closed benchmarks' text, or None."""
    tracked = _tracked(config.root)
    if not tracked:
        return None
    visibility = Visibility(database, config)
    questions = sort_questions(visibility, database)
    known = [Path(os.path.realpath(path)) for path in _closed_files(visibility, questions)]
    named = {
        name
        for name in tracked
        if any(map(Path(os.path.realpath(config.root / name)).is_relative_to, known))
    }
    others = [name for name in tracked if name not in named and name != config.database.name]
    found = sorted([*named, *_quoting(config.root, others, questions)])
    if not found:
        return None
    return (
        f"git tracks closed text. Run `git rm --cached -- {shlex.join(found)}`, and list the same "
        "in .gitignore. Earlier commits still hold it, so keep the repository private or rewrite "
        "its history."
    )


def _tracked(root: Path) -> list[str]:
    if not shutil.which("git"):
        return []
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True)
    return [os.fsdecode(name) for name in listed.stdout.split(b"\0") if name]


def _closed_files(visibility: Visibility, questions: Questions) -> Iterator[Path]:
    """Paths that are secret without a scan: closed sets' data and replay files, and results.db."""
    config = visibility.config
    for name, entry in config.benchmarks.items():
        for key in FILE_KEYS if visibility.stated_closed(name) else ():
            if isinstance(path := getattr(entry, key, None), Path):
                yield from matching(config.root, path)
    if questions.stored_closed:
        yield config.database
    for run in visibility.all_runs:
        if run.benchmark in questions.stored_closed and "file" in run.row.runner_settings:
            yield config.root / run.row.runner_settings["file"]


def _quoting(root: Path, names: list[str], questions: Questions) -> Iterator[str]:
    if not questions.closed:
        return
    quotations = Quotations(questions.closed.values(), questions.public_texts)
    # A question that is too short to count in prose does count as a cell of a table.
    texts = {question.text for question in questions.closed.values()} - questions.public_texts
    cells = {unescaped(text) for text in texts if len(text) >= _SHORTEST_CELL}
    for name in names:
        try:
            with (root / name).open("rb") as file:
                head = file.read(_BYTES_READ)
                is_archive = head.startswith((b"PK", b"\x1f\x8b"))
                content = head + file.read() if is_archive else head
        except OSError:  # deleted, or a submodule
            continue
        for text in (unescaped(text[:_BYTES_READ]) for text in unpacked(content)):
            pieces = [*text.split('"'), *re.split(r"[,\t\r\n<>]", text)]
            if not cells.isdisjoint(pieces) or any(quotations.quoted_in(text)):
                yield name
                break
