"""The starter question files that come with evalsite, which settings name as "starter:NAME"."""

from pathlib import Path

from evalsite.errors import suggest

PREFIX = "starter:"
_FOLDER = Path(__file__).parents[1] / "demo" / "questions"


def starter_path(name: str) -> Path:
    """The path of the starter file "starter:NAME". Raises `ValueError` if there is none."""
    files = _files()
    if name not in files:
        raise ValueError(f"evalsite has no starter file {name!r}. {suggest(name, files)}")
    return files[name]


def starter_at(path: Path) -> str | None:
    """The "starter:NAME" of this path, if it is one of evalsite's own starter files."""
    return PREFIX + path.name if path.parent == _FOLDER else None


def starter_copied_to(path: Path) -> str | None:
    """The "starter:NAME" of the starter file that this file is an exact copy of, if any."""
    size = path.stat().st_size if path.is_file() else None
    for name, file in _files().items():
        is_alike = (file.suffix, file.stat().st_size) == (path.suffix, size)
        if is_alike and file.read_bytes() == path.read_bytes():
            return name
    return None


def _files() -> dict[str, Path]:
    return {PREFIX + file.name: file for file in sorted(_FOLDER.iterdir())}
