"""Loading an Inspect log: a `.json` file, or an `.eval` ZIP archive, read a member at a time."""

import re
import sys
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.exchange.logs import files
from evalsite.exchange.logs.fields import Json
from evalsite.exchange.logs.files import opened, parse_json, read_head, read_json
from evalsite.exchange.logs.inspect.samples import InspectSample, sample_of
from evalsite.util.files import shown_path

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_FORMAT_VERSION = 2
_ZIP = b"PK\x03\x04"
_FIRST_NAME_AT = 30
_MEMBER = re.compile(
    rb"_journal/|(header|summaries|reductions)\.json|samples/.{1,999}?_epoch_\d+[./]"
)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{(\s*"\w+"\s*:\s*[\w"]+\s*,)*\s*"eval"\s*:\s*\{')
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
# Small, since a member may unpack to far more than the size that it claims.
_STEP = 4096


@dataclass(frozen=True)
class InspectLog:
    """An Inspect log's header, its samples in dataset order, and its scores reduced over epochs."""

    header: Json
    samples: Sequence[InspectSample]
    reductions: Sequence[Json]


def recognises(file: Path, head: bytes) -> bool:
    if head.startswith(_ZIP):
        return bool(_MEMBER.match(head, _FIRST_NAME_AT))
    return bool(_JSON_START.match(head)) and b'"created"' in head


def owns(file: Path, other: Path) -> bool:
    """Always false, since an Inspect log is a single file."""
    return False


def read_log(file: Path) -> InspectLog:
    name = shown_path(file)
    if not read_head(file).startswith(_ZIP):
        whole = read_json(file)
        return _log(name, whole, whole.pop("samples", None) or (), whole.get("reductions"))
    with opened(file) as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                return _read_archive(archive, name)
        except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, OSError, NotImplementedError):
            raise EvalsiteError(
                f"{name} is cut off or damaged. Copy it again once its run has ended, or leave it "
                "out."
            ) from None


def _read_archive(archive: zipfile.ZipFile, name: str) -> InspectLog:
    # Inspect replaces a member by adding another of the same name.
    members = {member.filename: member for member in archive.infolist()}
    _check_members(members.values(), name)

    def load(member: str) -> Any:
        content = bytearray()
        with archive.open(members[member]) as stream:
            while piece := stream.read(_STEP):
                content += piece
        return parse_json(content, f"{member} in {name}")

    if "header.json" in members:
        header = load("header.json")
    else:  # the run was killed, or is still going
        header = load("_journal/start.json") | {"status": "started"}
    samples = (load(each) for each in members if re.fullmatch(r"(?s)samples/.*\.json", each))
    reductions = load("reductions.json") if "reductions.json" in members else None
    return _log(name, header, samples, reductions)


def _check_members(members: Iterable[zipfile.ZipInfo], name: str) -> None:
    unpacked = 0
    for member in members:
        files.check_size(member.file_size, name)
        unpacked += member.file_size
        files.check_unpacked_size(unpacked, name)
        if member.compress_type not in _METHODS or member.flag_bits & 1:
            raise EvalsiteError(
                f"{name} is encrypted, or packed in a way that Inspect does not use. "
                "Import the file as Inspect wrote it."
            )
        if re.search(r"_epoch_\d+/sample\.json$", member.filename):
            raise EvalsiteError(
                f"{name} has its samples in chunks, which evalsite cannot read. Import the log "
                "that `inspect log convert-chunked` made it from."
            )


def _log(
    name: str, header: Json, logged: Iterable[Json], reductions: Sequence[Json] | None
) -> InspectLog:
    if header["version"] != _FORMAT_VERSION:
        raise EvalsiteError(
            f"{name} is in version {header['version']} of Inspect's format, and evalsite reads "
            f"version {_FORMAT_VERSION}. Run the task again with a current release of Inspect, or "
            "put its scores in a table."
        )
    samples = {(each.id, each.epoch): each for each in map(sample_of, logged)}
    planned = header["eval"]["dataset"].get("sample_ids") or ()
    position = {str(each): at for at, each in enumerate(planned)}
    order = sorted(samples, key=lambda key: (position.get(key[0], len(position)), key))
    reductions = reductions or (header.get("results") or {}).get("sample_reductions") or ()
    return InspectLog(header, [samples[key] for key in order], reductions)
