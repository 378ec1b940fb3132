"""Checking that the built site is byte for byte what `build` wrote, before it is sent."""

import json
from dataclasses import dataclass
from pathlib import Path

from evalsite.config.schema import Notice
from evalsite.errors import CheckFailed
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.build.page_inputs import PAGE_INPUTS, VIEW
from evalsite.site.build.public_folder import PublicFolder
from evalsite.site.root.release_summary import ReleaseSummary
from evalsite.util.files import file_hash, files_in


@dataclass(frozen=True)
class CheckedSite:
    """A built site whose files all have the hashes that its contents.json lists."""

    folder: Path
    contents: SiteContents
    summaries: list[ReleaseSummary]  # oldest first
    files: set[str]  # all of them
    additions: set[str]  # the maintainer's own, such as CNAME

    def notices(self, release: str) -> list[Notice]:
        """The notices that a release's pages were built with."""
        inputs = json.loads((self.folder / release / PAGE_INPUTS).read_bytes())
        return [Notice.model_validate(each) for each in inputs[VIEW].get("notices", [])]


def as_built(folder: Path) -> CheckedSite:
    public = PublicFolder(folder)
    contents, summaries = public.contents(), []
    _check_hashes(folder, contents.files)
    for name, listed_hash in contents.releases.items():
        _check_hashes(folder / name, {CONTENTS: listed_hash})
        folder_contents = public.release_contents(name)
        assert folder_contents and folder_contents.summary
        _check_hashes(folder / name, folder_contents.files)
        summaries.append(folder_contents.summary)
    additions = public.foreign_files()
    for path in additions:
        if fault := _fault(public, path, contents):
            raise CheckFailed(f"{folder / path} {fault}. Move that elsewhere, then publish again.")
    return CheckedSite(folder, contents, summaries, set(files_in(folder)), set(additions))


def nothing_built(folder: Path) -> CheckedSite:
    """An empty site, for a board without results."""
    return CheckedSite(folder, SiteContents(releases={}, files={}), [], set(), set())


def _check_hashes(folder: Path, hashes: dict[str, str]) -> None:
    for path, sha in hashes.items():
        if file_hash(folder / path) != sha:
            raise CheckFailed(
                f"{folder / path} is not as it was built. Run `evalsite build` to restore it; "
                "pages of your own belong in site/pages."
            )


def _fault(public: PublicFolder, path: str, contents: SiteContents) -> str | None:
    file = public.path / path
    if path.split("/")[0] in contents.releases:
        return "lies in a release, but was not built with it"
    if file.is_symlink() or not file.is_file():
        return "is not a plain file"
    copied = ReleaseContents.parse(public.read(path)) if file.name == CONTENTS else None
    if copied and copied.is_preview:
        return "shows that its folder is a private preview, which is never published"
    return None
