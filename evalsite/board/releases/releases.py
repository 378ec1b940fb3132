"""Releases, which are unchangeable snapshots of the board: reading, naming and freezing them."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from evalsite.board.compute.gradebook import Gradebook, gradebook_path
from evalsite.board.releases.view import Examples, SampleQuestion
from evalsite.board.types import BOARD_FILE, Board, Frozen
from evalsite.core.description import TranscriptPolicy
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.database import Database
from evalsite.store.releases import releases as stored
from evalsite.store.schema.tables import ReleaseRow, now

MANIFEST = "manifest.json"
STALE = "the site was built from another state of results.db. Run `evalsite build` again."
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,58}[A-Za-z0-9])?")
# Addresses at the top of a site, and names that a host or a later version may want there.
_RESERVED = re.compile(
    r"(?i)latest|draft|transcripts|assets|data|cname|.*\.(html|css|json|xml|txt|lock)"
    r"|(con|prn|aux|nul|com\d|lpt\d)(\..*)?"  # no folder can have these names on Windows
)


BlobReader = Callable[[Iterable[str]], dict[str, bytes]]


class ResultPointer(Frozen):
    """The run, questions and exact grades behind one result in a release."""

    benchmark: str
    model: str
    run: str
    protocol: str
    had_entry: bool  # whether the benchmark had an entry in evalsite.toml
    transcripts: TranscriptPolicy
    # Blobs, each a list of grades' hashes or nulls, in the order of the gradebook's marks.
    grades: list[str]
    questions: str | None  # a blob: the content hash of each question, in the gradebook's order
    format: int = 1  # of the database that froze it


class Excerpts(Frozen):
    """The example transcripts and sample question that a release shows for one benchmark."""

    examples: Examples
    sample: SampleQuestion | None
    withheld: dict[str, list[str]]  # by category, the ids of questions that stay off the web


@dataclass(frozen=True)
class Release:
    """A frozen release or a draft. Its contents are blobs, which `read` fetches by hash."""

    name: str
    files: dict[str, str]  # by path
    excerpts: dict[str, str]  # by benchmark
    results: list[ResultPointer]
    read: BlobReader

    @cached_property
    def board(self) -> Board:
        return Board.model_validate_json(self.blob(self.files[BOARD_FILE]))

    def gradebook(self, benchmark: str) -> Gradebook:
        return Gradebook.model_validate_json(self.blob(self.files[gradebook_path(benchmark)]))

    def gradebooks(self) -> dict[str, Gradebook]:
        tables = (table for table in self.board.benchmarks if not table.is_composite)
        return {table.name: self.gradebook(table.name) for table in tables}

    def question_contents(self, result: ResultPointer) -> list[tuple[str, str]]:
        """Each of a result's question ids, with its content hash, or the id again if unknown."""
        gradebook = self.gradebook(result.benchmark)
        ids = gradebook.protocols[gradebook.results[result.model].protocol].ids
        contents = json.loads(self.blob(result.questions)) if result.questions else ids
        return list(zip(ids, contents, strict=True))

    def shows(self, board: Board, gradebooks: Mapping[str, Gradebook]) -> bool:
        """Whether this release has exactly this board and these gradebooks."""
        return board == self.board and gradebooks == self.gradebooks()

    def file_contents(self) -> dict[str, bytes]:
        """The bytes of each data file, by path."""
        blobs = self.read(self.files.values())
        return {path: blobs[key] for path, key in self.files.items()}

    def blob(self, key: str) -> bytes:
        return self.read([key])[key]

    def blobs(self) -> dict[str, bytes]:
        return self.read(stored.blob_keys(self.files, self.excerpts, map(vars, self.results)))

    def as_row(self, position: int, created_at: str) -> ReleaseRow:
        return ReleaseRow(
            name=self.name,
            position=position,
            created_at=created_at,
            files=self.files,
            excerpts=self.excerpts,
            results=[result.model_dump() for result in self.results],
        )


def in_memory(blobs: Mapping[str, bytes]) -> BlobReader:
    return lambda keys: {key: blobs[key] for key in keys}


def frozen(database: Database) -> list[Release]:
    """All releases in the database, oldest first."""
    read = partial(stored.blobs, database)
    return [
        Release(row.name, row.files, row.excerpts, [ResultPointer(**r) for r in row.results], read)
        for row in stored.releases(database)
    ]


def named(releases: Iterable[Release], name: str) -> Release:
    by_name = {release.name: release for release in releases}
    if name not in by_name:
        remedy = suggest(name, by_name) or "`evalsite publish` makes the first."
        raise EvalsiteError(f"unknown release {name!r}. {remedy}")
    return by_name[name]


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name) or ".." in name:
        raise EvalsiteError(
            f"{name!r} cannot be part of an address. Name the release with up to 60 letters and "
            "digits, and `.`, `_` or `-` between them."
        )
    if _RESERVED.fullmatch(name):
        raise EvalsiteError(f"the site keeps the address {name!r} for itself. Choose another name.")


def check_can_freeze(database: Database, draft: Release, after: Sequence[str]) -> None:
    """Raise an error if the draft's name is taken or the database has changed since it was made.

    `after` names the releases that existed at that time.
    """
    if draft.name.lower() in map(str.lower, after):
        raise EvalsiteError(
            f"there is already a release {draft.name!r}, and a release never changes. "
            "Choose another name."
        )
    lists = draft.read(key for result in draft.results for key in result.grades).values()
    grades = {grade for listed in lists for grade in json.loads(listed) if grade}
    names = [release.name for release in stored.releases(database)]
    if names != list(after) or not stored.has_grades(database, list(grades)):
        raise EvalsiteError(STALE)


def freeze(database: Database, draft: Release, after: Sequence[str]) -> None:
    row = draft.as_row(position=len(after), created_at=now())
    with database.writing():
        check_can_freeze(database, draft, after)
        stored.add_release(database, row, draft.blobs())
