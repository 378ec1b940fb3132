"""The `contents.json` files that list what a build wrote: one per release, and one for the site.

They are published with the site, so at a target too they tell evalsite's files from other people's.
"""

from typing import Literal, Self

from pydantic import ConfigDict, Field, ValidationError

from evalsite.board.types import Frozen
from evalsite.core.hashing import digest
from evalsite.site.root.release_summary import ReleaseSummary

CONTENTS = "contents.json"

TakedownKind = Literal[
    "private model", "private benchmark", "closed", "no transcripts", "only examples"
]


class Aliased(Frozen):
    """Base of published JSON records. A field's alias is its key, which must not change."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class _ContentsFile(Aliased):
    @classmethod
    def parse(cls, content: bytes | None) -> Self | None:
        try:
            return cls.model_validate_json(content or b"")
        except ValidationError:
            return None

    def as_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


class ReleaseContents(_ContentsFile):
    """A release's contents.json: its files with their hashes, and what it was rendered from."""

    release: str = Field(alias="rendition")
    inputs: str  # hash of everything that it was rendered from
    is_preview: bool = False
    summary: ReleaseSummary | None = Field(None, alias="bulletin")
    files: dict[str, str] = {}  # SHA-256, by path
    transcripts: list[str] = []  # the shared files that it uses, by their paths from the site's top


class Takedown(Frozen):
    """A model or benchmark taken off the site, which no other copy of the board may put back."""

    kind: TakedownKind
    subject: str  # a digest of the name that a release gave the model or the benchmark


class Removal(Frozen):
    """A question whose transcripts a notice removes, hashed so other boards can recognise it."""

    benchmark: str  # a digest of its name
    models: tuple[str, ...]  # digests of their ids; empty if it is removed for every model
    id: str  # in that release
    question: tuple[str, ...] = ()  # digests of its content and its wording, as far as known


class SiteContents(_ContentsFile):
    """The site's top contents.json: its releases, its other files, and its takedowns."""

    # Oldest first, each with the SHA-256 of its contents.json.
    releases: dict[str, str] = Field(alias="renditions")
    files: dict[str, str]  # the files outside the releases' folders: SHA-256, by path
    takedowns: list[Takedown] = []  # filled in by `publish`, like `removals`
    removals: dict[str, list[Removal]] = {}  # by the SHA-256 of a release's manifest
    takedowns_hash: str = ""  # of `takedowns` and `removals`, which no other hash covers

    def without(self, path: str) -> Self:
        return self.model_copy(update={"files": {p: s for p, s in self.files.items() if p != path}})

    def with_takedowns_hash(self) -> Self:
        """A copy whose `takedowns_hash` matches its takedowns and removals."""
        record = self.model_dump(mode="json", include={"takedowns", "removals"})
        found = digest(record) if any(record.values()) else ""
        return self.model_copy(update={"takedowns_hash": found})
