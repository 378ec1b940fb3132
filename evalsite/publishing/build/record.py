"""The record that `build` leaves for `publish`, which may run while new results arrive."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from evalsite.board.releases.releases import Release, ResultPointer, in_memory
from evalsite.config.board import Config
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.site.build.contents import CONTENTS
from evalsite.util.files import file_hash, write_whole


class _Draft(BaseModel):
    name: str
    files: dict[str, str]
    excerpts: dict[str, str]
    results: list[ResultPointer]
    blobs: dict[str, bytes]

    @classmethod
    def of(cls, draft: Release) -> Self:
        fields = {name: getattr(draft, name) for name in ("name", "files", "excerpts", "results")}
        return cls(**fields, blobs=draft.blobs())

    def release(self) -> Release:
        return Release(self.name, self.files, self.excerpts, self.results, in_memory(self.blobs))


class BuildRecord(BaseModel):
    """Which releases and draft the built site shows, and the database's state at that time."""

    releases: list[str]  # those that were frozen already, oldest first
    newest_grade: int
    undone: list[str]  # the commands in the history that had been undone
    visibility_hash: str
    site: str  # the SHA-256 of its contents.json
    draft: _Draft | None

    @property
    def newest(self) -> str:
        return self.draft.name if self.draft else self.releases[-1]


def public_folder(config: Config) -> Path:
    return config.site_folder / "public"


def preview_folder(config: Config) -> Path:
    return config.site_folder / "preview"


def scratch_folder(config: Config) -> Path:
    return config.site_folder / ".build"


def record_path(config: Config) -> Path:
    return scratch_folder(config) / "draft.json"


def write_record(
    config: Config, releases: list[str], draft: Release | None, newest_grade: int, undone: list[str]
) -> None:
    record = BuildRecord(
        releases=releases,
        newest_grade=newest_grade,
        undone=undone,
        visibility_hash=visibility_hash(config),
        site=file_hash(public_folder(config) / CONTENTS),
        draft=_Draft.of(draft) if draft else None,
    )
    write_whole(record_path(config), record.model_dump_json().encode())


def read_record(config: Config) -> BuildRecord:
    no_site = EvalsiteError("there is no built site to publish. Run `evalsite build` first.")
    try:
        record = BuildRecord.model_validate_json(record_path(config).read_bytes())
    except (FileNotFoundError, ValidationError):
        raise no_site from None
    if file_hash(public_folder(config) / CONTENTS) != record.site:
        raise EvalsiteError(
            f"{public_folder(config)} is not what the last complete build left. "
            "Run `evalsite build` again."
        )
    if record.visibility_hash != visibility_hash(config):
        raise EvalsiteError(
            "what is private, closed or taken down has changed since the site was built. "
            "Run `evalsite build` again."
        )
    return record


def visibility_hash(config: Config) -> str:
    """Hash of the privacy and takedown settings. Adding a public entry does not change it."""
    # A sweep and its members are private unless they say otherwise.
    models = {
        id: model.keys.get("private")
        if model.member or config.is_sweep(id)
        else model.entry.private or None
        for id, model in config.models.items()
    }
    keys = {"private", "closed", "transcripts"}
    benchmarks = {
        name: entry.model_dump(include=keys, exclude_unset=True) or None
        for name, entry in config.all_benchmarks.items()
    }
    takedowns = [n for n in config.notices if n.remove_transcripts or n.withdrawn or n.retracted]
    stated = [{k: v for k, v in each.items() if v is not None} for each in (models, benchmarks)]
    return digest([stated, [notice.model_dump(mode="json") for notice in takedowns]])
