"""Refusing a publish that would put back what was taken down at the target."""

import logging

from evalsite.board.notices.affected import is_about
from evalsite.board.releases.releases import MANIFEST, Release
from evalsite.board.visibility.filtering import shown_results
from evalsite.board.visibility.rules import Visibility
from evalsite.config.schema import Notice
from evalsite.errors import CheckFailed
from evalsite.publishing.takedowns.notices import compare_notices, ids_in, is_erratum
from evalsite.publishing.takedowns.record import broken_by, inferred_takedowns, taken_down
from evalsite.publishing.takedowns.removals import Removals
from evalsite.publishing.targets.published import PublishContext, PublishedRelease
from evalsite.site.build.contents import Takedown, TakedownKind
from evalsite.site.pages.notices import NOTICES_FILE
from evalsite.store.database import PUBLIC_NAME
from evalsite.store.transfer.public import is_public
from evalsite.util.text import excerpt, printable

# For each kind of takedown, its description and the settings that cause it.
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
_MEND = "Correct evalsite.toml, or get a colleague's newer one, and run `evalsite build`."
_EXPORT_AGAIN = (
    "This is a public database, which may be older than a notice or a release. Where the whole "
    f"results.db is, run `evalsite export --public` again, and build from that {PUBLIC_NAME}. "
    "Otherwise evalsite.toml lacks them."
)

log = logging.getLogger(__name__)


class TakedownCheck:
    """Finds the takedowns at the target that sending our releases would undo."""

    def __init__(self, context: PublishContext) -> None:
        self._published = published = context.published
        self._visibility = visibility = context.visibility
        self._site, self._is_public = context.site, is_public(context.database)
        self._shown = visibility.not_retracted(context.ours)
        self._shared = [
            each.name
            for each in self._shown
            if published.manifests.get(each.name) == each.files[MANIFEST]
        ]
        if published.contents and "takedowns" in published.contents.model_fields_set:
            self._theirs = set(published.contents.takedowns)
        else:
            views = [each.view for each in published.unretracted]
            may_be_from_ci = self._is_public or (context.config.root / PUBLIC_NAME).exists()
            self._theirs = set(inferred_takedowns(views, may_be_from_ci))
        self._broken = {
            each: name
            for release in self._shown
            for each, name in broken_by(release, visibility)
            if each in self._theirs
        }
        self._replaced: dict[str, str] = {}
        # The target's notices that this board lacks, by release.
        self.notices = {each.name: self._lifted_notices(each) for each in published.unretracted}
        closed = {t.subject for t in self.record() if t.kind in ("closed", "private benchmark")}
        self.removals = Removals(context, closed)

    def refuse(self) -> None:
        """Raise `CheckFailed` if the publish would undo any takedown."""
        if listed := "".join(f"- {what}: {remedy}\n" for what, remedy in self._lines().items()):
            raise CheckFailed(
                "nothing was frozen or sent, because this board lacks takedowns that "
                f"{self._published.target.name} has:\n{printable(listed)}"
                f"{_EXPORT_AGAIN if self._is_public else _MEND} If the file is current, and all "
                "of that is to come back, run `evalsite publish --lift-takedowns`."
            )

    def warn(self) -> None:
        target = self._published.target.name
        for what in self._lines():
            log.warning("this lifts a takedown on %s: %s.", target, printable(what))
        for texts in self._replaced.items():
            old, new = (printable(excerpt(text, 200)) for text in texts)
            log.info('On %s, the notice "%s" replaces "%s"', target, new, old)

    def record(self) -> list[Takedown]:
        """The takedowns to record at the target: this board's, and the target's not undone."""
        public = [*self._shown, *(each.release for each in self._published.unretracted)]
        ours = (taken_down(release, self._visibility) for release in public)
        record = (self._theirs - self._broken.keys()).union(*ours)
        return sorted(record, key=lambda each: (each.kind, each.subject))

    def _lines(self) -> dict[str, str]:
        """A description of each takedown that would be undone, with its remedy."""
        lines = {}
        for kind, name in sorted((each.kind, name) for each, name in self._broken.items()):
            what, keys = _WORDS[kind]
            lines[what.format(name)] = f"give its entry {keys}"
        for name in self._published.retracted:
            if name in self._shared:
                lines[f"the release {name} is retracted"] = "add a notice with `retracted = true`"
        for name, notices in self.notices.items():
            for each in notices:
                what = _described(each) + self._coming_back(each, name)
                lines[what] = f"copy it from {name}/{NOTICES_FILE}"
        return lines | dict(self.removals.shown_again())

    def _coming_back(self, notice: Notice, name: str) -> str:
        """A clause naming the questions that release `name` would show again without `notice`."""
        if not (notice.remove_transcripts and notice.questions and name in self._shared):
            return ""
        release = next(each for each in self._shown if each.name == name)
        ids = {
            id
            for shown in shown_results(release, self._visibility)
            if is_about(notice, shown.result.benchmark, None, shown.result.model)
            for id in ids_in(release, notice) - shown.removed
        }
        listed = ", ".join(id for id in notice.questions if id in ids)
        noun = "questions" if len(ids) > 1 else "question"
        return f"; without it, {name} shows {noun} {listed} again" if ids else ""

    def _lifted_notices(self, theirs: PublishedRelease) -> list[Notice]:
        visibility = self._visibility
        is_sent = theirs.name in self._shared
        ours = self._site.notices(theirs.name) if is_sent else visibility.notices.on(theirs.release)
        lacked, replaced = compare_notices(theirs, ours, visibility)
        self._replaced |= replaced
        if is_sent:
            return lacked

        # A release that is not sent keeps its notices, but they may be about ours too.
        def reached(notice: Notice) -> list[Release]:
            if notice.release is None:
                return self._shown
            is_its_own = notice.release == theirs.name and theirs.name not in visibility.retracted
            # One that has followed its replies here from another release is checked there.
            same = (n for n in visibility.config.notices if n.text == notice.text)
            if any(n.release not in (None, theirs.name) and not is_erratum(n) for n in same):
                return []
            new = [each for each in self._shown if each.name not in self._shared]
            return new if is_its_own and not is_erratum(notice) else []

        return [
            notice
            for notice in lacked
            if any(_is_about(notice, theirs.release, each, visibility) for each in reached(notice))
        ]


def _is_about(notice: Notice, source: Release, release: Release, visibility: Visibility) -> bool:
    """Whether `release` has the model and benchmark that a notice on `source` names."""
    details = source.board.models.get(notice.model or "")
    current_id = visibility.config.current_id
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
