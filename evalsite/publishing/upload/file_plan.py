"""Planning which files to write and remove at a target, given what it holds already."""

import logging
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from evalsite.core.hashing import sha256
from evalsite.errors import CheckFailed
from evalsite.publishing.build.record import scratch_folder
from evalsite.publishing.takedowns.lifting import TakedownCheck
from evalsite.publishing.targets.published import Damaged, PublishContext, Published
from evalsite.publishing.targets.target import Delivery, Target
from evalsite.publishing.upload.kept_releases import KeptReleases
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.root.latest import LATEST, NewestRelease
from evalsite.site.root.not_found import NOT_FOUND
from evalsite.site.root.release_summary import ReleaseSummary, newest_shown
from evalsite.site.root.top_files import top_files
from evalsite.site.transcripts.files import FOLDER
from evalsite.util.files import file_hash, files_in, write_whole

log = logging.getLogger(__name__)


def plan_delivery(context: PublishContext, amended: KeptReleases, check: TakedownCheck) -> Delivery:
    """Plan a publish, merging the built site with the releases that only the target has."""
    site, published, visibility = context.site, context.published, context.visibility
    target, kept, rerendered = published.target, context.kept, amended.rerendered
    ours = [each for each in site.summaries if each.name not in kept]
    theirs = [
        rerendered.get(name, each.summary)
        for name, each in published.releases.items()
        if name in kept
    ]
    for name in (each.name for each in theirs):
        fate = "gets today's takedowns and notices" if name in rerendered else "stays"
        log.info("The release %s is only on %s, and %s.", name, target.name, fate)
    files = {path: site.folder / path for path in site.files if path.split("/")[0] not in kept}
    files |= {path: amended.folder / path for path in files_in(amended.folder)}
    transcripts = {path for name in kept for path in _transcripts_of(name, published, amended)}
    summaries = in_order_of_time(ours, theirs, list(published.releases))

    keeps_404 = NOT_FOUND not in site.additions and published.has_own_404()
    top: dict[str, bytes] = {}
    contents = site.contents
    if theirs:
        styled_as = (newest_shown([*theirs, *ours]) or summaries[-1]).name
        newest = _newest(summaries, files, published)
        models, is_private = visibility.private_models, visibility.is_private_benchmark
        private = newest.private_digests(models, is_private) if newest else []
        with_404 = not keeps_404 and NOT_FOUND not in site.additions
        top = top_files(summaries, visibility.config.site, styled_as, newest, private, with_404)
        # The built latest/ may stand for another release than the target's newest.
        outdated = {path for path in contents.files if path.startswith(LATEST)}
        files = {path: file for path, file in files.items() if path not in outdated}
        contents_hashes = published.contents_hashes | {
            name: file_hash(files[f"{name}/{CONTENTS}"])
            for name in (*rerendered, *(each.name for each in ours))
        }
        contents = SiteContents(
            releases={each.name: contents_hashes[each.name] for each in summaries},
            files={path: sha for path, sha in contents.files.items() if path not in outdated}
            | {path: sha256(content) for path, content in top.items()}
            | _hashes(sorted(transcripts - site.files), files, published),
        )
    if keeps_404:
        log.info("The %s on %s is not evalsite's, and stays.", NOT_FOUND, target.name)
        files.pop(NOT_FOUND, None)
        contents = contents.without(NOT_FOUND)
    built = SiteContents.parse(files[CONTENTS].read_bytes()) if CONTENTS in files else site.contents
    takedowns, removals = check.record(), check.removals.record
    if contents != built or takedowns or removals:
        record = {"takedowns": takedowns, "removals": removals}
        top[CONTENTS] = contents.model_copy(update=record).with_takedowns_hash().as_bytes()
    scratch = scratch_folder(visibility.config) / "top"
    shutil.rmtree(scratch, ignore_errors=True)
    for path, content in top.items():
        files[path] = scratch / path
        write_whole(files[path], content)

    untouched = kept - rerendered.keys()
    written = set(_written(published, except_in=untouched))
    spared = transcripts | ({NOT_FOUND} if keeps_404 else set())
    stale = (written & set(target.files)) - files.keys() - spared
    _check_nothing_is_in_the_way(target, files, site.additions, written, stale)
    staying = [
        path
        for path in sorted(set(target.files) - stale - files.keys())
        # Without a built site, the maintainer's own files, such as CNAME, are not sent again.
        if path in spared or path.split("/")[0] in untouched or not site.files
    ]
    message = f"Release {(ours or summaries)[-1].name}"
    return Delivery(site.folder, files, sorted(stale), staying, message)


def _newest(
    summaries: Sequence[ReleaseSummary], files: Mapping[str, Path], published: Published
) -> NewestRelease | None:
    """The newest unretracted release, for `latest/`. None if the target's copy is unreadable."""
    if not (summary := newest_shown(summaries)):
        return None
    name = summary.name
    if record := files.get(f"{name}/{CONTENTS}"):
        return NewestRelease.in_folder(record.parent)
    for release in (each for each in published.unretracted if each.name == name):
        newest = NewestRelease(release.contents, release.read)
        try:
            newest.data(private=())
        except Damaged as error:
            log.warning("latest/ leads only to the overview, since %s", error)
        else:
            return newest
    return None


def _written(published: Published, except_in: Collection[str]) -> Iterator[str]:
    if published.contents:
        yield from (CONTENTS, *published.contents.files)
    for name, release in published.releases.items():
        if name not in except_in:
            yield from (f"{name}/{path}" for path in (CONTENTS, *release.contents.files))
            yield from release.contents.transcripts


def _transcripts_of(name: str, published: Published, amended: KeptReleases) -> list[str]:
    if name in amended.rerendered:
        record = (amended.folder / name / CONTENTS).read_bytes()
        return ReleaseContents.model_validate_json(record).transcripts
    if name in published.releases:
        return published.releases[name].contents.transcripts
    if published.contents and name in published.contents.releases:
        log.warning("%s/%s cannot be read, so %s stays unlisted.", name, CONTENTS, name)
        return [path for path in published.contents.files if path.startswith(f"{FOLDER}/")]
    return []


def _hashes(paths: Sequence[str], new: Mapping[str, Path], published: Published) -> dict[str, str]:
    """The SHA-256 of each of these paths, from the `new` files or else from the target."""
    target = published.target
    known = dict(published.contents.files) if published.contents else {}
    known |= {path: file_hash(new[path]) for path in paths if path in new}
    unlisted = [path for path in paths if path not in known and path in target.files]
    known |= {path: sha256(content) for path, content in target.read_each(unlisted)}
    return {path: known[path] for path in paths if path in known}


def _check_nothing_is_in_the_way(
    target: Target,
    files: Mapping[str, Path],
    additions: Collection[str],
    written: Collection[str],
    stale: Collection[str],
) -> None:
    folders = _folders(files)
    for path in sorted(set(target.files) - set(stale)):
        if path in files:
            is_theirs = target.forgets and path not in written and path not in additions
            is_blocked = is_theirs and target.read(path) != files[path].read_bytes()
        else:
            is_blocked = path in folders or any(above in files for above in _folders([path]))
        if is_blocked:
            raise CheckFailed(
                f"{path} in {target.name} is in the way, and evalsite has no record of "
                "writing it. Move it elsewhere, then publish again."
            )


def in_order_of_time(
    ours: Sequence[ReleaseSummary], theirs: Sequence[ReleaseSummary], at_target: Sequence[str]
) -> list[ReleaseSummary]:
    """Merge our releases with the target's, oldest first, keeping the order within each list.

    The lists are interleaved as in `at_target`, the target's names in order, or else by date.
    """
    places = {name: place for place, name in enumerate(at_target)}
    mine, others, merged = list(ours), list(theirs), []
    while mine and others:
        # The target may have put the next of ours, or a later one, before the next of its own.
        is_before = any(places.get(b.name, len(places)) < places[others[0].name] for b in mine)
        is_earlier = mine[0].name not in places and mine[0].date < others[0].date
        merged.append((mine if is_before or is_earlier else others).pop(0))
    return [*merged, *mine, *others]


def _folders(paths: Collection[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents}
