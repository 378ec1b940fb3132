"""Comparing the notices that a target shows on a release with this board's notices."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from evalsite.board.releases.releases import Release
from evalsite.board.visibility.filtering import closed_since
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from evalsite.publishing.build.record import scratch_folder
from evalsite.publishing.targets.published import PublishedRelease
from evalsite.util.files import write_whole

_EFFECTS = ("withdrawn", "remove_transcripts")
_LIKENESS = 0.7  # of the words of a text and of its rewording
_WORD = re.compile(r"[a-z0-9]+|\w")  # Chinese has no spaces


def is_erratum(notice: Notice) -> bool:
    return not any(getattr(notice, effect) for effect in _EFFECTS)


def compare_notices(
    theirs: PublishedRelease, ours: Sequence[Notice], visibility: Visibility
) -> tuple[list[Notice], dict[str, str]]:
    """Compare the notices on a release at the target with `ours`, this board's notices on it.

    Returns the target's notices that publishing would lose, and {old text: new text} for those that
    we reword. A notice is lost if ours do not withdraw or remove all that it does or, for a plain
    erratum, neither repeat nor reword its text. `ours` must use the release's ids.
    """
    release = theirs.release
    # The questions of closed benchmarks make no difference, since none of them is shown.
    closed = [table.name for table in release.board.benchmarks if table.closed]
    closed += closed_since(release, visibility)
    # What is private shows no transcripts, with or without a notice that removes some.
    needed = [
        each
        for each in theirs.view.notices
        if each.withdrawn
        or is_erratum(each)
        or not (
            each.model in visibility.private_models
            or (each.benchmark and visibility.is_private_benchmark(each.benchmark))
        )
    ]
    memory = _memory(visibility.config)
    own = memory.read_text("ascii", errors="replace").split() if memory.exists() else []
    wholes = {table.name: table.part_of for table in release.board.benchmarks}

    def reaching(notice: Notice, others: Sequence[Notice]) -> list[Notice]:
        """The `others` that overlap the notice, if together they cover all of its answers."""
        found = [
            other
            for other in others
            if (other.release is None or notice.release is not None)
            and other.model in (None, notice.model)
            and other.covers(notice.benchmark, wholes.get(notice.benchmark or ""))
        ]
        if notice.benchmark in closed or any(not other.questions for other in found):
            return found
        named = {id for other in found for id in other.questions}
        return found if notice.questions and ids_in(release, notice) <= named else []

    # Each of ours with a new text may be the rewording of one of theirs.
    reworded = [each for each in ours if all(each.text != other.text for other in needed)]
    lacked, replaced = [], {}
    for notice in sorted(needed, key=is_erratum):
        if notice.questions and notice.benchmark not in closed and not ids_in(release, notice):
            continue
        effects = [effect for effect in _EFFECTS if getattr(notice, effect)]
        if not all(reaching(notice, [o for o in ours if getattr(o, each)]) for each in effects):
            lacked.append(notice)
        elif not reaching(notice, [each for each in ours if notice.text in each.text]):
            successors = [
                each
                for each in reworded
                if reaching(notice, [each])
                and _may_reword(each, notice)
                and (
                    (effects and not is_erratum(each))
                    or digest(notice.text) in own
                    or _is_much_like(each.text, notice.text, release)
                )
            ]
            if successors:
                best = min(successors, key=lambda o: (-_likeness(o.text, notice.text), _breadth(o)))
                reworded.remove(best)
                replaced[notice.text] = best.text
            elif not effects:
                lacked.append(notice)
    return lacked, replaced


def remember_texts(config: Config) -> None:
    """Record which notice texts this folder has published, so that it may reword them freely."""
    write_whole(_memory(config), "\n".join(digest(each.text) for each in config.notices).encode())


def _memory(config: Config) -> Path:
    return scratch_folder(config) / "notices-published.txt"


def ids_in(release: Release, notice: Notice) -> set[str]:
    """The notice's question ids that the release has."""
    if all(result.benchmark != notice.benchmark for result in release.results):
        return set(notice.questions)
    lists = release.gradebook(str(notice.benchmark)).protocols.values()
    return {id for listed in lists for id in listed.ids}.intersection(notice.questions)


def _may_reword(new: Notice, old: Notice) -> bool:
    is_older = new.date and old.date and new.date < old.date
    is_as_wide = (new.model, new.benchmark) == (old.model, old.benchmark)
    return not is_older and (is_as_wide or is_erratum(new) == is_erratum(old))


def _is_much_like(new: str, old: str, release: Release) -> bool:
    """Whether the notice text `new` is a rewording of `old`."""
    board = release.board
    names = _words(" ".join([*board.models, *(table.name for table in board.benchmarks)]))
    # Errata about two questions or models may differ in nothing but a number or a name.
    dropped = set(_words(old)) - set(_words(new))
    is_about_another = any(word in names or re.search(r"\d", word) for word in dropped)
    return not is_about_another and _likeness(new, old) >= _LIKENESS


def _likeness(new: str, old: str) -> float:
    return SequenceMatcher(None, _words(old), _words(new), autojunk=False).ratio()


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _breadth(notice: Notice) -> int:
    return [notice.release, notice.model, notice.benchmark, notice.questions or None].count(None)
