"""Fingerprints of files and checkpoint folders, by content alone."""

import hashlib
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from runners.errors import ModelUnusable
from runners.local.checkpoints.files import shards_in

log = logging.getLogger(__name__)

# What trainers and people leave beside a model. Any other file counts, to be safe.
LEFTOVERS = (
    *("optimizer*", "*_optim_states.pt", "scheduler*", "scaler.pt", "rng_state*", "random_states*"),
    *("trainer_*", "training_*", "*_results.json", "latest", "zero_to_fp32.py", "events.out.*"),
    *(".*", "*.md", "LICENSE*", "*.log", "*.out", "*.png", "*.db", "*.db-*", "*.toml"),
)
# A file this fresh could change again within the same tick of the file system's clock.
SETTLED_SECONDS = 2.0
WORTH_A_NOTICE = 2**31
READERS = 8


def fingerprint(path: Path, cache: Path) -> str:
    """The SHA-256 of a file, or of the names and hashes of a folder's model files."""
    try:
        if not path.is_dir():
            return _file_hashes([path], cache)[0]
        names = _model_files(path)
        hashes = _file_hashes([path / name for name in names], cache)
    except OSError as error:
        raise ModelUnusable(
            f"cannot read {error.filename or path} ({error.strerror}). "
            "Restore the file, or correct its permissions."
        ) from None
    return text_hash(json.dumps(list(zip(names, hashes, strict=True))))


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _model_files(folder: Path) -> list[str]:
    """The names of the files that engines may load from a folder, without logs and subfolders."""
    names = {
        file.name
        for file in folder.iterdir()
        if not file.is_dir() and not any(fnmatch(file.name, pattern) for pattern in LEFTOVERS)
    }
    for index in folder.glob("*.index.json"):
        names |= {shard for shard in shards_in(index) or () if (folder / shard).exists()}
    return sorted(names)


def _file_hashes(files: list[Path], cache: Path) -> list[str]:
    memos = [_memo(file, cache) for file in files]
    unread = [file for file, memo in zip(files, memos, strict=True) if not _recall(memo)]
    if (size := sum(file.stat().st_size for file in unread)) > WORTH_A_NOTICE:
        log.info("Reading %.0f GB in %s once, to identify the weights", size / 1e9, files[0].parent)
    with ThreadPoolExecutor(READERS) as readers:
        return list(readers.map(_file_hash, files, memos))


def _memo(file: Path, cache: Path) -> Path:
    """The cache file that remembers a file's hash for as long as the file is unchanged."""
    # The change time is there because `cp -p` and rsync set the modification time back.
    status = file.stat()
    state = (str(file.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return cache / "file-hashes" / text_hash(repr(state))


def _recall(memo: Path) -> str | None:
    with suppress(OSError, ValueError):
        if len(digest := memo.read_text()) == 64:
            return digest
    return None


def _file_hash(file: Path, memo: Path) -> str:
    if digest := _recall(memo):
        return digest
    is_settled = time.time() - file.stat().st_ctime >= SETTLED_SECONDS
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    if is_settled:
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(digest)
    return digest
