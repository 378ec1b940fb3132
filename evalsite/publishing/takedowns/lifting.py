"""Refusing a publish that would put back what was taken down at the target."""

import logging
from collections.abc import Sequence

from evalsite.board.publicity import Publicity
from evalsite.board.releases import MANIFEST, Release
from evalsite.board.shown_text import closed_since
from evalsite.config import Config
from evalsite.errors import CheckFailed
from evalsite.publishing.checked_site import CheckedSite
from evalsite.publishing.published import Published, PublishedRelease
from evalsite.publishing.takedowns.notices import is_erratum, lacking
from evalsite.publishing.takedowns.record import broken_by, taken_down
from evalsite.publishing.takedowns.unrecorded import evident_takedowns
from evalsite.render.contents import Takedown, TakedownKind
from evalsite.render.notices import NOTICES_FILE
from evalsite.settings import Notice
from evalsite.store.database import PUBLIC_NAME, Database
from evalsite.store.public import is_public
from evalsite.text import excerpt, printable

# What each kind says of its subject, and the keys that say it.
_WORDS: dict[TakedownKind, tuple[str, str]] = {
    "private model": ("the model {} is private", "`private = true`"),
    "private benchmark": ("the benchmark {} is private", "`private = true`"),
    "closed": ("the benchmark {} is closed", "`closed = true`"),
    "no transcripts": (
        "the benchmark {} shows no text",
        '`transcripts = "none"` or `closed = true`',
    ),
    "only examples": ("the benchmark {} shows only examples", '`transcripts = "examples"`'),
}

log = logging.getLogger(__name__)


class Lifting:
    """What sending the releases `ours`, as the site has them, would put back at the target."""

    def __init__(
        self,
        published: Published,
        site: CheckedSite,
        ours: Sequence[Release],
        database: Database,
        config: Config,
    ) -> None:
        publicity = Publicity(database, config)
        self._published, self._site, self._publicity = published, site, publicity
        self._shown = [each for each in ours if each.name not in publicity.retracted]
        self._shared = [
            each.name
            for each in self._shown
            if published.manifests.get(each.name) == each.files[MANIFEST]
        ]
        if published.contents and "takedowns" in published.contents.model_fields_set:
            self._theirs = set(published.contents.takedowns)
        else:
            renditions = [each.rendition for each in published.standing]
            may_be_from_ci = is_public(database) or (config.root / PUBLIC_NAME).exists()
            self._theirs = set(evident_takedowns(renditions, may_be_from_ci))
        self._broken = {
            each: name
            for release in self._shown
            for each, name in broken_by(release, publicity)
            if each in self._theirs
        }
        # By release at the target.
        self.notices = {each.name: self._lifted_notices(each) for each in published.standing}

    def refuse(self) -> None:
        """Raise `CheckFailed` if it would put anything back."""
        if listed := "".join(f"- {what}: {remedy}\n" for what, remedy in self._lines().items()):
            raise CheckFailed(
                "nothing was frozen or sent, because this board lacks takedowns that "
                f"{self._published.target.name} has:\n{printable(listed)}Get the current "
                "evalsite.toml or mend this one, and run `evalsite build`. To put all of that back "
                "on purpose, run `evalsite publish --lift-takedowns`."
            )

    def warn(self) -> None:
        for what in self._lines():
            log.warning("this lifts a takedown on %s: %s.", self._published.target.name, what)

    def record(self) -> list[Takedown]:
        """The target's takedowns that are left, and this board's."""
        public = [*self._shown, *(each.release for each in self._published.standing)]
        ours = (taken_down(release, self._publicity) for release in public)
        record = (self._theirs - self._broken.keys()).union(*ours)
        return sorted(record, key=lambda each: (each.kind, each.subject))

    def _lines(self) -> dict[str, str]:
        """The remedy for each thing that would be put back."""
        lines = {}
        for kind, name in sorted((each.kind, name) for each, name in self._broken.items()):
            what, keys = _WORDS[kind]
            lines[what.format(name)] = f"give its entry {keys}"
        for name in self._published.retracted:
            if name in self._shared:
                lines[f"the release {name} is retracted"] = "add a notice with `retracted = true`"
        for name, notices in self.notices.items():
            lines |= {_described(each): f"copy it from {name}/{NOTICES_FILE}" for each in notices}
        return lines

    def _lifted_notices(self, theirs: PublishedRelease) -> list[Notice]:
        publicity = self._publicity
        if theirs.name in self._shared:
            return lacking_on(theirs, self._site.notices(theirs.name), publicity)

        # A release that is not sent keeps its notices, but they may be about ours too.
        def reached(notice: Notice) -> list[Release]:
            if notice.release is None:
                return self._shown
            is_its_own = notice.release == theirs.name and theirs.name not in publicity.retracted
            # One that has followed its replies here from another release is checked there.
            elsewhere = (
                n for n in publicity.config.notices if n.release not in (None, theirs.name)
            )
            if any(notice.text == each.text and not is_erratum(each) for each in elsewhere):
                return []
            new = [each for each in self._shown if each.name not in self._shared]
            return new if is_its_own and not is_erratum(notice) else []

        return [
            notice
            for notice in lacking_on(theirs, publicity.notices.on(theirs.release), publicity)
            if any(_is_about(notice, theirs.release, each, publicity) for each in reached(notice))
        ]


def lacking_on(
    theirs: PublishedRelease, ours: Sequence[Notice], publicity: Publicity
) -> list[Notice]:
    """The notices on a release at the target that `ours` on it lack."""
    release = theirs.release
    closed = [table.name for table in release.board.benchmarks if table.closed]
    closed += closed_since(release, publicity)
    # A private model shows no transcripts, with or without a notice that removes some.
    needed = [
        each
        for each in theirs.rendition.notices
        if each.withdrawn or is_erratum(each) or each.model not in publicity.private_models
    ]
    return lacking(needed, ours, release, closed)


def _is_about(notice: Notice, source: Release, release: Release, publicity: Publicity) -> bool:
    """Whether a notice in the ids of `source` names something that the release has."""
    details = source.board.models.get(notice.model or "")
    current_id = publicity.config.current_id
    ids = {current_id(id) for id in (details.id, *details.formerly)} if details else set()
    return any(
        notice.benchmark in (None, table.name)
        and (notice.model is None or any(current_id(r.model) in ids for r in table.results))
        for table in release.board.benchmarks
    )


def _described(notice: Notice) -> str:
    effects = ["withdraws results"] if notice.withdrawn else []
    effects += ["removes transcripts"] if notice.remove_transcripts else []
    kind = f"a notice that {' and '.join(effects)}" if effects else "an erratum"
    about = [notice.model, notice.benchmark, *notice.questions[:5]]
    names = ", ".join(filter(None, [notice.release or "every release", *about]))
    return f'{kind} ({names}), "{excerpt(notice.text, 100)}"'
