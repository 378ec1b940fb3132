"""Building the whole site: a folder for each release, shared transcripts, and the root files."""

import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalsite.board.releases.view import ReleaseView
from evalsite.config.schema import SiteSettings
from evalsite.core.hashing import digest, sha256
from evalsite.site.build.contents import CONTENTS, SiteContents
from evalsite.site.build.public_folder import PublicFolder
from evalsite.site.build.release_builder import ReleaseBuilder
from evalsite.site.build.size_budget import Size, fit_to_limit
from evalsite.site.cache import BuildCache, renderer_hash
from evalsite.site.pages.own_pages import read_own_files
from evalsite.site.root.latest import NewestRelease
from evalsite.site.root.release_summary import ReleaseSummary, summarize
from evalsite.site.root.retraction import retracted_files
from evalsite.site.root.top_files import top_files
from evalsite.site.transcripts.files import TranscriptFiles, Transcripts, transcript_paths
from evalsite.util.files import file_hash, write_whole

_LINE = Size(bytes=170)  # the most that a file or a release adds to the site's contents.json


@dataclass(frozen=True)
class SitePlan:
    """Where to build a site, with which settings, and within which size limit."""

    settings: SiteSettings
    folder: Path
    scratch: Path  # for this folder alone; the caller keeps other builds out of both
    own_pages: Path
    unnamed: Collection[str] = ()  # models that no top file may name
    limit: Size | None = None
    is_preview: bool = False
    is_private_benchmark: Callable[[str], bool] = lambda name: False


def render_site(
    releases: Sequence[ReleaseView | ReleaseSummary], files: TranscriptFiles, plan: SitePlan
) -> None:
    """Bring the site in `plan.folder` up to date.

    `releases` are oldest first, and a retracted one is given only by its summary. `files` has the
    functions that produce the transcript files.
    """
    settings, public = plan.settings, PublicFolder(plan.folder)
    own_files = read_own_files(plan.own_pages, settings.logo)
    views = [each for each in releases if isinstance(each, ReleaseView)]
    summaries = [
        each if isinstance(each, ReleaseSummary) else summarize(each, settings, plan.unnamed)
        for each in releases
    ]
    retracted = {
        each.name: retracted_files(each, settings, plan.is_preview)
        for each in summaries
        if each.retraction
    }
    builder = ReleaseBuilder(summaries, settings, own_files, plan.is_preview, public, plan.scratch)
    transcripts = Transcripts(files, public, plan.scratch)
    with_404 = not public.has_own_404()

    def top_above(shown: Sequence[ReleaseView]) -> dict[str, bytes]:
        newest = NewestRelease.in_folder(builder.folder(shown[-1])) if shown else None
        private = newest.private_digests(plan.unnamed, plan.is_private_benchmark) if newest else []
        styled_as = (shown or summaries)[-1].name
        return top_files(summaries, settings, styled_as, newest, private, with_404, plan.is_preview)

    # Sizes are cached by a hash of their inputs, so that what did not fit is not rendered again.
    cache = BuildCache.in_scratch(plan.scratch, renderer_hash())
    cached_sizes, sizes = cache.load("sizes", dict[str, Size]) or {}, dict[str, Size]()

    def size_of(key: str, measure: Callable[[], Size]) -> Size:
        sizes[key] = sizes.get(key) or cached_sizes.get(key) or measure()
        return sizes[key]

    def size_of_pages(tried: Sequence[ReleaseView]) -> Size:
        named = [transcripts.named(each) for each in tried]
        keys = [builder.digest(each) for each in named]
        pages = Size()
        for key, each in zip(keys, named, strict=True):
            pages += size_of(key, partial(builder.size, each)) + _LINE
        listed = [each.model_dump(mode="json") for each in summaries]
        inputs = [keys[-1], listed, settings.translations, sorted(plan.unnamed)]
        private = [plan.is_private_benchmark(table.name) for table in named[-1].board.benchmarks]
        key = digest([*inputs, private, with_404])
        return pages + size_of(key, lambda: _size(top_above(named)))

    if plan.limit and views:
        fixed = Size.of(public.path / file for file in public.foreign_files()) + Size(files=1)
        fixed = sum(map(_size, retracted.values()), fixed)
        views = fit_to_limit(
            views,
            plan.limit,
            lambda tried: fixed + size_of_pages(tried),
            lambda paths: (Size(1, size) + _LINE for size in transcripts.sizes(paths)),
        )
        cache.save("sizes", sizes)

    # Everything is made before anything is replaced, so a failure changes nothing.
    shared = transcripts.hashes(transcript_paths(views))
    folders = {each.name: builder.folder(transcripts.named(each)) for each in views}
    top = top_above([transcripts.named(each) for each in views[-1:]])
    folders |= _staged(retracted, plan.scratch / "retracted")
    contents = SiteContents(
        releases={each.name: file_hash(folders[each.name] / CONTENTS) for each in summaries},
        files={path: sha256(content) for path, content in top.items()} | shared,
    )
    # Each file arrives before those that link to it.
    with public.updating_to(contents):
        transcripts.install(shared)
        for name, folder in reversed(folders.items()):
            if folder.parent != public.path:
                public.install(name, folder)
        for path, content in top.items():
            public.write(path, content)


def _size(files: Mapping[str, bytes]) -> Size:
    lengths = (len(content) + len(path.encode()) for path, content in files.items())
    return sum((Size(1, length) + _LINE for length in lengths), Size())


def _staged(folders: Mapping[str, Mapping[str, bytes]], scratch: Path) -> dict[str, Path]:
    """Write each named folder's files under `scratch`, and return the folders' paths by name."""
    shutil.rmtree(scratch, ignore_errors=True)
    for name, files in folders.items():
        for path, content in files.items():
            write_whole(scratch / name / path, content)
    return {name: scratch / name for name in folders}
