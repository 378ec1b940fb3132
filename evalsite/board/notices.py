"""The maintainer's notices, matched with the releases that they are about."""

from collections.abc import Iterator, Sequence

from evalsite.board.releases import Release, ResultPointer
from evalsite.config import CONFIG_NAME, Config
from evalsite.errors import EvalsiteError, suggest
from evalsite.settings import Notice
from evalsite.store.database import Database
from evalsite.store.records import Run


class Notices:
    def __init__(self, database: Database, config: Config) -> None:
        self._notices = [notice for notice in config.notices if not notice.retracted]

    def check(self, releases: Sequence[Release]) -> None:
        check_notices(self._notices, releases)

    def on(self, release: Release) -> list[Notice]:
        """Those that stand on it, in its own ids of models and questions."""
        return notices_on(release, self._notices)

    def removals_today(self, run: Run) -> list[Notice]:
        """Those that remove transcripts of a current result, in its own ids of questions."""
        whole = (run.row.description["part_of"] or {}).get("name")
        return removals_from(self._notices, run.benchmark, whole, run.model)


def pin_notices(database: Database, config: Config) -> None:
    """Store which question each id in a notice means. It is called outside a transaction."""


def check_notices(notices: Sequence[Notice], releases: Sequence[Release]) -> None:
    """A mistyped name must not leave up what was meant to come down."""
    for number, notice in enumerate(notices, 1):
        named = [each for each in releases if notice.release in (None, each.name)]
        results = [result for release in named for result in release.results]
        tables = {table.name for release in named for table in release.board.benchmarks}
        for noun, names, known in (
            ("release", [notice.release], {each.name for each in releases}),
            ("model", [notice.model], {result.model for result in results}),
            ("benchmark", [notice.benchmark], tables),
        ):
            _check(number, noun, names, known)
        if notice.questions:
            ids = {
                question
                for release in named
                if any(result.benchmark == notice.benchmark for result in release.results)
                for listed in release.gradebook(str(notice.benchmark)).protocols.values()
                for question in listed.ids
            }
            _check(number, "question", notice.questions, ids)


def notices_on(release: Release, notices: Sequence[Notice]) -> list[Notice]:
    board = release.board
    models = {None, *board.models}
    benchmarks = {None, *(table.name for table in board.benchmarks)}
    return [
        notice
        for notice in notices
        if notice.release in (None, release.name)
        and notice.model in models
        and notice.benchmark in benchmarks
    ]


def withdrawn_only_earlier(
    notices: Sequence[Notice], releases: Sequence[Release]
) -> Iterator[tuple[ResultPointer, str]]:
    """The newest release's unmarked results whose very grades an older one, named, withdraws."""
    *older, newest = releases
    marked = _withdrawn(newest, notices)
    withdrawn = {
        (result.model, *result.grades): release.name
        for release in older
        for result in _withdrawn(release, notices)
    }
    for result in newest.results:
        if result not in marked and (name := withdrawn.get((result.model, *result.grades))):
            yield result, name


def _withdrawn(release: Release, notices: Sequence[Notice]) -> list[ResultPointer]:
    wholes = {table.name: table.part_of for table in release.board.benchmarks}
    withdrawals = [notice for notice in notices_on(release, notices) if notice.withdrawn]
    return [
        result
        for result in release.results
        if any(
            _is_about(notice, result.benchmark, wholes[result.benchmark], result.model)
            for notice in withdrawals
        )
    ]


def removed_questions(
    release: Release, notices: Sequence[Notice], benchmark: str, model: str | None
) -> frozenset[str] | None:
    """The ids whose transcripts are removed, or None if all are. No model means every one's."""
    whole = next(table.part_of for table in release.board.benchmarks if table.name == benchmark)
    removals = removals_from(notices, benchmark, whole, model)
    if any(not notice.questions for notice in removals):
        return None
    return frozenset(question for notice in removals for question in notice.questions)


def removals_from(
    notices: Sequence[Notice], benchmark: str, whole: str | None, model: str | None
) -> list[Notice]:
    """Those that remove transcripts of a result. `whole` is the composite that it is a part of."""
    return [
        notice
        for notice in notices
        if notice.remove_transcripts and _is_about(notice, benchmark, whole, model)
    ]


def _is_about(notice: Notice, benchmark: str, whole: str | None, model: str | None) -> bool:
    return notice.benchmark in (None, benchmark, whole) and notice.model in (None, model)


def _check(number: int, noun: str, names: Sequence[str | None], known: set[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            remedy = suggest(name, sorted(known)[:50]) or "Correct the notice, or remove it."
            raise EvalsiteError(
                f"{CONFIG_NAME}, notice {number}: the site has no {noun} {name!r} there. {remedy}"
            )
