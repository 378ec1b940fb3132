"""Publishing to a directory. The new site is assembled beside it, and swapped in at once."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from evalsite.config.board import Config
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.publishing.targets.target import NOTHING_IS_LOST, Delivery, Target
from evalsite.site.build.contents import CONTENTS
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.files import file_hash, files_in, locked, put_back, remove_file, swap_in


def checked_folder(config: Config, setting: str) -> Path:
    """Resolve `path` under [publish], and raise if it is not safe to replace with a site."""
    path = Path(os.path.realpath(config.root / os.path.expanduser(setting)))  # noqa: PTH111
    if fault := _fault(path, config):
        raise EvalsiteError(
            f"[publish]: {path} {fault}. Give `path` a folder of the site's own, "
            "inside one that you can write to."
        )
    return path


class Directory(Target):
    forgets = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = f"the directory {path}"
        self._transit = self._path.with_name(f".{self._path.name}.evalsite-transit")
        put_back(self._transit / "former", self._path)
        self.files = set(files_in(self._path))
        self._state = file_hash(self._path / CONTENTS)

    def read(self, path: str) -> bytes:
        return (self._path / path).read_bytes()

    def upload(self, delivery: Delivery) -> bool:
        try:
            self._transit.mkdir(parents=True, exist_ok=True)
            with locked(self._transit / "lock", f"another publish to {self.name}"):
                try:
                    return self._swap(delivery)
                finally:
                    put_back(self._transit / "former", self._path)
                    shutil.rmtree(self._transit, ignore_errors=True)
        except OSError as error:
            raise CheckFailed(f"cannot write {self.name}: {error}.\n{NOTHING_IS_LOST}") from None
        finally:
            with suppress(OSError):  # Windows kept it while the lock was held
                self._transit.rmdir()

    def _swap(self, delivery: Delivery) -> bool:
        if file_hash(self._path / CONTENTS) != self._state:
            raise CheckFailed(f"another publish has just changed {self.name}. Publish again.")
        changed = {
            path: file
            for path, file in delivery.files.items()
            if file_hash(self._path / path) != file_hash(file)
        }
        if not changed and not delivery.removals:
            return False
        incoming, former = self._transit / "incoming", self._transit / "former"
        for leftover in (incoming, former):
            shutil.rmtree(leftover, ignore_errors=True)
        if self._path.exists():
            shutil.copytree(self._path, incoming, symlinks=True, copy_function=_link_or_copy)
        for path in delivery.removals:
            remove_file(incoming, path)
        for path, file in changed.items():
            (incoming / path).parent.mkdir(parents=True, exist_ok=True)
            (incoming / path).unlink(missing_ok=True)  # It is a link to the file being served.
            shutil.copyfile(file, incoming / path)
        swap_in(incoming, self._path, aside=former)
        return True


def _fault(path: Path, config: Config) -> str | None:
    site = config.site_folder
    if config.root.resolve().is_relative_to(path) or (path / CONFIG_NAME).exists():
        return "holds a board"
    if Path.home().resolve().is_relative_to(path):
        return "holds your home folder"
    for own in (site, site / "public", site / "preview", site / "pages"):
        if path.is_relative_to(own.resolve()) or own.resolve().is_relative_to(path):
            return "overlaps the folders that the site is built in"
    if ".git" in path.parts:
        return "belongs to git"
    if path.exists() and not path.is_dir():
        return "is not a folder"
    if os.path.ismount(path):
        return "is a mount point, which cannot be swapped"
    above = next(folder for folder in path.parents if folder.exists())
    if not above.is_dir() or not os.access(above, os.W_OK):
        return f"is swapped in whole, but nothing can be written in {above}"
    return None


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
