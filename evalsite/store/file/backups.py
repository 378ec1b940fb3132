"""The copy that is made before a migration."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from evalsite.store.file.errors import StoreError
from evalsite.util.text import numbered_names


def back_up(path: Path, old_format: int) -> Path:
    """Call it while holding the lock for writing, so that the copy is what will be migrated."""
    stem = f"{path}.format-{old_format}"
    names = map(Path, numbered_names(f"{stem}.backup"))
    backup = next(name for name in names if not name.exists())
    partial = Path(f"{stem}.partial")
    try:
        partial.write_bytes(b"")
        shutil.copymode(path, partial)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(partial)) as copy:
            source.backup(copy)
        return partial.rename(backup)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"{path} has format {old_format} and must be migrated, but its backup cannot be made: "
            f"{error}. Nothing was changed. Make room beside it for a copy, then try again."
        ) from None
    finally:
        partial.unlink(missing_ok=True)
