"""Which of the notices that a target shows on a release a board lacks."""

from collections.abc import Collection, Sequence

from evalsite.board.releases import Release
from evalsite.settings import Notice

_EFFECTS = ("withdrawn", "remove_transcripts")


def is_erratum(notice: Notice) -> bool:
    return not any(getattr(notice, effect) for effect in _EFFECTS)


def lacking(
    theirs: Sequence[Notice], ours: Sequence[Notice], release: Release, closed: Collection[str]
) -> list[Notice]:
    """Those of `theirs` that `ours` do not repeat, reword or widen. Both are in the release's ids.

    The questions of the `closed` benchmarks make no difference, since none of them is shown.
    """
    wholes = {table.name: table.part_of for table in release.board.benchmarks}

    def reaching(notice: Notice, others: Sequence[Notice]) -> list[Notice]:
        """Those of the others that are about it, if together they are about all of it."""
        found = [
            other
            for other in others
            if (other.release is None or notice.release is not None)
            and other.model in (None, notice.model)
            and other.benchmark in (None, notice.benchmark, wholes.get(notice.benchmark or ""))
        ]
        if notice.benchmark in closed or any(not other.questions for other in found):
            return found
        named = {id for other in found for id in other.questions}
        return found if notice.questions and ids_in(release, notice) <= named else []

    # Each of ours with a new text may be the rewording of one of theirs.
    reworded = [each for each in ours if all(each.text != other.text for other in theirs)]
    lacked = []
    for notice in sorted(theirs, key=is_erratum):
        if notice.questions and notice.benchmark not in closed and not ids_in(release, notice):
            continue
        effects = [effect for effect in _EFFECTS if getattr(notice, effect)]
        if not all(reaching(notice, [o for o in ours if getattr(o, each)]) for each in effects):
            lacked.append(notice)
        elif not reaching(notice, [each for each in ours if notice.text in each.text]):
            successors = (o for o in reworded if reaching(notice, [o]) and _may_reword(o, notice))
            if successor := min(successors, key=_breadth, default=None):
                reworded.remove(successor)
            elif not effects:
                lacked.append(notice)
    return lacked


def ids_in(release: Release, notice: Notice) -> set[str]:
    """Those of its questions that the release has."""
    if all(result.benchmark != notice.benchmark for result in release.results):
        return set(notice.questions)
    lists = release.gradebook(str(notice.benchmark)).protocols.values()
    return {id for listed in lists for id in listed.ids}.intersection(notice.questions)


def _may_reword(new: Notice, old: Notice) -> bool:
    is_older = new.date and old.date and new.date < old.date
    is_as_wide = (new.model, new.benchmark) == (old.model, old.benchmark)
    return not is_older and (is_as_wide or is_erratum(new) == is_erratum(old))


def _breadth(notice: Notice) -> int:
    return [notice.release, notice.model, notice.benchmark, notice.questions or None].count(None)
