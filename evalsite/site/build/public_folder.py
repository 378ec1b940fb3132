"""Changing the built site's folder safely: atomically, and never touching other people's files."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from evalsite.errors import EvalsiteError
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.root.not_found import NOT_FOUND, has_own_404
from evalsite.util.files import file_hash, files_in, put_back, remove_file, swap_in


class PublicFolder:
    """The folder of a built site, such as site/public."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Inside the site, as a rename cannot cross file systems.
        self._transit = path / ".evalsite-transit"
        self._end_transit()

    def read(self, path: str) -> bytes | None:
        file = self.path / path
        return file.read_bytes() if file.is_file() else None

    def contents(self) -> SiteContents:
        """Read the site's contents.json, omitting its 404.html entry if that page was replaced."""
        contents = SiteContents.parse(self.read(CONTENTS)) or SiteContents(releases={}, files={})
        return contents.without(NOT_FOUND) if self.has_own_404() else contents

    def has_own_404(self) -> bool:
        return has_own_404(self.read)

    def release_contents(self, name: str) -> ReleaseContents | None:
        contents = ReleaseContents.parse(self.read(f"{name}/{CONTENTS}"))
        # Under another name, it is a copy that someone made.
        return contents if contents and contents.release == name else None

    def foreign_files(self) -> list[str]:
        """The files in the folder that no build wrote, such as a maintainer's CNAME."""
        contents = self.contents()
        ours = {CONTENTS, *contents.files}
        for name in contents.releases:
            if release := self.release_contents(name):
                ours.update(f"{name}/{file}" for file in (CONTENTS, *release.files))
        return [file for file in files_in(self.path) if file not in ours]

    def is_current(self, name: str, inputs: str) -> bool:
        """Whether the release `name` is built here, undamaged, from inputs with this hash."""
        contents = self.release_contents(name)
        if contents is None or contents.inputs != inputs:
            return False
        return all(file_hash(self.path / name / f) == sha for f, sha in contents.files.items())

    @contextmanager
    def updating_to(self, new: SiteContents) -> Iterator[None]:
        """Context in which the caller writes `new`'s files. On exit, obsolete ones are removed.

        Meanwhile contents.json lists both the old and the new files, so the next build can finish
        one that was killed.
        """
        old = self.contents()
        if self.read(CONTENTS) is not None and not old.releases:
            raise self._in_the_way(CONTENTS)
        for path in sorted(new.files.keys() - old.files.keys()):
            if (self.path / path).exists() and file_hash(self.path / path) != new.files[path]:
                raise self._in_the_way(path)
        both = SiteContents(releases=old.releases | new.releases, files=old.files | new.files)
        self.write(CONTENTS, both.as_bytes())
        yield
        for name in old.releases.keys() - new.releases.keys():
            self._remove_release(name)
        self._remove("", old.files.keys() - new.files.keys())
        self.write(CONTENTS, new.as_bytes())

    def install(self, name: str, built: Path) -> None:
        """Swap the folder `built`, which has its contents.json, in as the release `name`."""
        target, contents = self.path / name, self.release_contents(name)
        ours = {CONTENTS, *contents.files} if contents else set()
        for file in files_in(target):
            if file not in ours:
                if (built / file).exists():
                    raise self._in_the_way(f"{name}/{file}")
                (built / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(target / file, built / file, follow_symlinks=False)
        (self._transit / "former").mkdir(parents=True)
        shutil.move(built, self._transit / "incoming")
        swap_in(self._transit / "incoming", target, aside=self._transit / "former" / name)
        self._end_transit()

    def write(self, path: str, content: bytes) -> None:
        if self.read(path) == content:
            return
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        self._transit.mkdir()
        (self._transit / "file").write_bytes(content)
        (self._transit / "file").replace(self.path / path)
        self._transit.rmdir()

    def move_in(self, path: str, file: Path) -> None:
        (self.path / path).parent.mkdir(exist_ok=True)
        try:
            file.replace(self.path / path)
        except OSError:  # the site is on another file system
            self.write(path, file.read_bytes())
            file.unlink()

    def _remove_release(self, name: str) -> None:
        if contents := self.release_contents(name):
            self._remove(name, contents.files)
            # Last, so that an interrupted removal is taken up again.
            remove_file(self.path, f"{name}/{CONTENTS}")

    def _remove(self, folder: str, files: Collection[str]) -> None:
        # Only what a walk finds, so that no record can lead out of the site.
        for file in files_in(self.path / folder) if files else ():
            if file in files:
                remove_file(self.path, str(Path(folder, file)))

    def _in_the_way(self, path: str) -> EvalsiteError:
        return EvalsiteError(
            f"{self.path / path} is in the way, and `evalsite build` has no record of writing it. "
            f"Move it or {self.path} elsewhere, then build again."
        )

    def _end_transit(self) -> None:
        for former in self._transit.glob("former/*"):
            put_back(former, self.path / former.name)
        if self._transit.exists():
            shutil.rmtree(self._transit)
