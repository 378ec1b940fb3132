"""Keeping a site within its host's size limits, by dropping text step by step but never a score.

The steps, in order: older releases, oldest first, lose their browsable transcripts. Then the newest
keeps them for ever fewer models, the highest in each benchmark. Last, releases lose their examples,
oldest first.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalsite.board.releases.view import ReleaseView
from evalsite.site.transcripts.files import transcript_paths

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Size:
    """A number of files and their total bytes."""

    files: int = 0
    bytes: int = 0

    @classmethod
    def of(cls, files: Iterable[Path]) -> "Size":
        lengths = [file.lstat().st_size for file in files]
        return cls(len(lengths), sum(lengths))

    def __add__(self, other: "Size") -> "Size":
        return Size(self.files + other.files, self.bytes + other.bytes)

    def fits(self, limit: "Size") -> bool:
        return self.files <= limit.files and self.bytes <= limit.bytes


_Site = list[ReleaseView]
_Sizes = Callable[[Sequence[str]], Iterable[Size]]


def fit_to_limit(
    releases: Sequence[ReleaseView],
    limit: Size,
    size_of_pages: Callable[[Sequence[ReleaseView]], Size],
    sizes_of_transcripts: _Sizes,
) -> _Site:
    """The releases, oldest first, with as many transcripts and examples as fit in `limit`."""
    steps = list(_steps(list(releases)))
    first, last, pages, fits = 0, len(steps) - 1, Size(), False
    # Pages must be rendered to be measured, so the next step to try is guessed from those of
    # another. Once one fits, its pages are the least that any step before it can have.
    while first <= last:
        at = first + _first_that_fits(steps[first : last + 1], pages, limit, sizes_of_transcripts)
        if fits and at == last:
            break
        measured = size_of_pages(steps[at])
        if sum(sizes_of_transcripts(transcript_paths(steps[at])), measured).fits(limit):
            last, pages, fits = at, measured, True
        else:
            first, pages = at + 1, pages if fits else measured
    _warn(steps[last], fits)
    return steps[last]


def _steps(site: _Site) -> Iterator[_Site]:
    """Yield ever smaller versions of the site, starting with the whole."""

    def changes() -> Iterator[tuple[int, ReleaseView]]:
        for at, release in enumerate(site[:-1]):
            yield at, _with_fewer_transcripts(release, 0)
        for models in reversed(range(max(map(len, site[-1].transcripts.values()), default=0))):
            yield len(site) - 1, _with_fewer_transcripts(site[-1], models)
        for at, release in enumerate(site):
            lost = {name: 0 for name, examples in release.examples.items() if examples}
            update = {"examples": {}, "trimmed": release.trimmed | lost}
            yield at, release.model_copy(update=update)

    yield site.copy()
    for at, release in changes():
        if release.trimmed != site[at].trimmed or _has_examples(release) != _has_examples(site[at]):
            site[at] = release
            yield site.copy()


def _with_fewer_transcripts(release: ReleaseView, models: int) -> ReleaseView:
    """The release with browsable transcripts for only each benchmark's best `models` models."""
    transcripts, limits = dict(release.transcripts), dict(release.trimmed)
    for table in release.board.benchmarks:
        if len(files := transcripts.get(table.name, {})) > models:
            results = sorted(table.results, key=lambda result: result.rank_best is None)
            kept = [result.model for result in results if result.model in files][:models]
            transcripts[table.name] = {model: files[model] for model in kept}
            limits[table.name] = models
    left = {name: files for name, files in transcripts.items() if files}
    return release.model_copy(update={"transcripts": left, "trimmed": limits})


def _first_that_fits(steps: Sequence[_Site], pages: Size, limit: Size, sizes_of: _Sizes) -> int:
    """The first index in `steps` whose transcripts plus `pages` fit `limit`, else the last."""
    total, counted = pages, set[str]()
    # From the smallest up, so that few files are made only to be dropped.
    for at in reversed(range(len(steps) - 1)):
        added = [path for path in transcript_paths(steps[at]) if path not in counted]
        counted.update(added)
        if added and not (total + Size(files=len(added))).fits(limit):
            return at + 1
        for size in sizes_of(added):
            if not (total := total + size).fits(limit):
                return at + 1
    return 0


def _has_examples(release: ReleaseView) -> bool:
    return any(release.examples.values())


def _warn(site: _Site, fits: bool) -> None:
    for release in site:
        if not release.trimmed:
            continue
        if models := max(release.trimmed.values()):
            loss = f"the transcripts of the models below place {models} in each benchmark"
        else:
            loss = "its browsable transcripts" if _has_examples(release) else "all its transcripts"
        log.warning(
            "to keep within max_megabytes and max_files of [publish], %s leaves out %s.",
            release.name,
            loss,
        )
    if not fits:
        log.warning(
            "even without transcripts, the site is beyond max_megabytes or max_files of [publish], "
            "so `evalsite publish` will refuse it. Raise them if the host allows more."
        )
