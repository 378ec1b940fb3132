"""Working out which releases, results and questions each of the maintainer's notices applies to."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from evalsite.board.notices.affected import AffectedResult, AffectedResults, is_about
from evalsite.board.notices.question_ids import EVERY_BENCHMARK, QuestionIds, distinct
from evalsite.board.notices.shared_replies import SharedReplies
from evalsite.board.releases.releases import Release
from evalsite.board.types import replaced
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from evalsite.datasets.cells import quoted
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.database import Database
from evalsite.store.releases import pins
from evalsite.store.results.records import Run
from evalsite.util.board_files import CONFIG_NAME

_AS_EXPORTED = "notices on releases"

log = logging.getLogger(__name__)


class Notices:
    """The notices in evalsite.toml, matched to releases. Use it within one database snapshot.

    `is_closed` says whether a benchmark, under a protocol, is a closed set today.
    """

    def __init__(
        self, database: Database, config: Config, is_closed: Callable[[str, str], bool]
    ) -> None:
        self._database, self._is_closed_today = database, is_closed
        self._results = results = AffectedResults(database, config)
        self._notices = [
            replaced(n, model=n.model and results.current_id(n.model)) for n in config.notices
        ]
        self._active = {at: each for at, each in enumerate(self._notices) if not each.retracted}
        self._question_ids = QuestionIds(database, config, self._notices, self._results)
        self._shared_replies = SharedReplies(self._notices, self._results, self._question_ids)
        self._on: dict[str, list[list[Notice]]] = {}

    def check(self, releases: Sequence[Release]) -> None:
        """Raise an error if a notice names something that the board has never had."""
        retracted = {each.release for each in self._notices if each.retracted}
        for at, notice in self._active.items():
            is_elsewhere = notice.release in retracted - self._results.frozen.keys()
            if not is_elsewhere and self._key(at) not in self._exported:
                _check_names(at + 1, notice, releases, self._results)
                _check_questions(at + 1, notice, self._question_ids, self._results)

    def on(self, release: Release) -> list[Notice]:
        """The notices that apply to a release, using that release's model and question ids."""
        return [notice for each in self._by_notice(release) for notice in each]

    def removals_today(self, run: Run) -> list[Notice]:
        """The notices that remove transcripts of this run, using the run's question ids."""
        found = []
        for at, notice in self._active.items():
            if notice.remove_transcripts:
                result = self._results.of_run(run)
                if notice.release not in self._results.frozen and result.is_named_by(notice):
                    ids = self._ids(at, result)
                else:
                    ids = self._shared_replies.removed_ids(at, result)
                if ids != []:
                    found.append(replaced(notice, questions=ids or []))
        return found

    def as_pins(self, releases: Sequence[Release]) -> list[dict[str, str]]:
        """Rows of the `pin` table that record what each notice applies to in each release.

        A public database lacks the questions and replies to work that out.
        """
        found: dict[str, dict[str, object]] = {self._key(at): {} for at in self._active}
        for release in releases:
            for at, notices in zip(self._active, self._by_notice(release), strict=True):
                scopes = [each.model_dump(exclude={"text", "date"}) for each in notices]
                found[self._key(at)][release.name] = scopes
        return pins.rows(EVERY_BENCHMARK, pins.Version(_AS_EXPORTED, 1, ""), found) if found else []

    def _by_notice(self, release: Release) -> list[list[Notice]]:
        key = digest([release.name, release.files, len(release.results)])
        if key not in self._on:
            self._on[key] = [
                [self._anonymised(each, release) for each in self._forms(at, release)]
                for at in self._active
            ]
        return self._on[key]

    def _forms(self, at: int, release: Release) -> Iterator[Notice]:
        """Yield notice number `at`, narrowed to the results that it covers in a release."""
        notice = self._notices[at]
        if (exported := self._exported.get(self._key(at), {}).get(release.name)) is not None:
            yield from (notice.model_copy(update=scope) for scope in exported)
            return
        results = self._results.in_release(release)
        is_on_it = notice.release in (None, release.name)
        if is_on_it:
            yield from self._as_named(at, release, results)
        others = [each for each in results if not (is_on_it and each.is_named_by(notice))]
        if notice.withdrawn or notice.remove_transcripts:
            yield from self._through_shared_replies(at, release, others)

    def _as_named(
        self, at: int, release: Release, results: Sequence[AffectedResult]
    ) -> Iterator[Notice]:
        notice, own_ids = self._notices[at], self._own_ids(release)
        benchmarks = [table.name for table in release.board.benchmarks]
        if notice.model not in (None, *own_ids) or notice.benchmark not in (None, *benchmarks):
            return
        named = replaced(notice, model=notice.model and own_ids[notice.model])
        about = [each for each in results if each.is_named_by(notice)]
        if notice.questions and about and not self._is_closed(release, notice.benchmark):
            yield from self._split(named, release, {each: self._ids(at, each) for each in about})
        else:
            yield named

    def _through_shared_replies(
        self, at: int, release: Release, results: Sequence[AffectedResult]
    ) -> Iterator[Notice]:
        notice, names = self._notices[at], [*self._results.frozen, release.name]
        # A withdrawal may be about how one release graded, which says nothing of earlier ones.
        so_far = names[: names.index(release.name) + 1]
        withdraws = notice.withdrawn and notice.release in (None, *so_far)
        groups: dict[tuple[str, bool, bool], dict[AffectedResult, list[str] | None]] = {}
        for each in results:
            is_withdrawn = withdraws and self._shared_replies.is_withdrawn(at, each)
            ids = self._shared_replies.removed_ids(at, each) if notice.remove_transcripts else []
            if ids and self._is_closed(release, each.benchmark):
                ids = None  # it shows no text, and its ids are not given
            if is_withdrawn:
                groups.setdefault((each.benchmark, True, ids is None), {})[each] = None
            if ids or (ids is None and not is_withdrawn):
                groups.setdefault((each.benchmark, False, True), {})[each] = ids
        here = replaced(notice, release=notice.release and release.name)
        for (name, withdrawn, removes), found in groups.items():
            form = replaced(here, benchmark=name, withdrawn=withdrawn, remove_transcripts=removes)
            yield from self._split(form, release, found)

    def _split(
        self, notice: Notice, release: Release, found: Mapping[AffectedResult, list[str] | None]
    ) -> Iterator[Notice]:
        """Copy a notice with `found`'s question ids: once if all models agree, else per model."""
        joined = list(dict.fromkeys(id for ids in found.values() for id in ids or ()))

        def is_served(result: AffectedResult) -> bool:
            ids = found.get(result, [])
            if ids is None or not joined:
                return ids is None and not joined
            there = self._results.numbering(result.protocol).by_id or joined
            return {id for id in joined if id in there} == set(ids)

        every = (e for e in self._results.in_release(release) if e.benchmark == notice.benchmark)
        if notice.model is None and all(map(is_served, every)):
            yield replaced(notice, questions=joined)
            return
        own_ids = self._own_ids(release)
        for result, ids in found.items():
            if ids != []:
                yield replaced(notice, model=own_ids[result.model], questions=ids or [])

    def _ids(self, at: int, result: AffectedResult) -> list[str] | None:
        """The ids, in `result`, of the questions that notice `at` names. None means all."""
        notice = self._notices[at]
        if not notice.questions:
            return None
        numbering = self._results.numbering(result.protocol)
        if not numbering.by_id:  # a release that only the published site has
            return notice.questions
        ids = self._question_ids.ids_in(at, numbering)
        if notice.remove_transcripts and result.run in self._results.runs:
            ids += self._shared_replies.removed_ids(at, result) or []
        return list(dict.fromkeys(ids))

    def _anonymised(self, notice: Notice, release: Release) -> Notice:
        is_closed = notice.questions and self._is_closed(release, notice.benchmark)
        return replaced(notice, questions=[]) if is_closed else notice

    def _is_closed(self, release: Release, benchmark: str | None) -> bool:
        return any(t.closed for t in release.board.benchmarks if t.name == benchmark) or any(
            self._is_closed_today(each.benchmark, each.protocol)
            for each in release.results
            if each.benchmark == benchmark
        )

    def _own_ids(self, release: Release) -> dict[str, str]:
        return {self._results.current_id(id): id for id in release.board.models}

    def _key(self, at: int) -> str:
        """A hash that identifies a notice, and stays the same when its text or date is edited."""
        keys = [each.model_dump(exclude={"text", "date"}) for each in self._notices[: at + 1]]
        return digest([keys[-1], keys.count(keys[-1])])

    @cached_property
    def _exported(self) -> pins.Pins:
        return pins.newest(self._database, EVERY_BENCHMARK, _AS_EXPORTED) or {}

    def meanings(self) -> pins.Pins:
        """Map the notices' question ids to questions, for the `pin` table. Warns if ambiguous."""
        for at, notice in self._active.items():
            for id in self._question_ids.newly_ambiguous(at) if notice.remove_transcripts else ():
                log.warning(
                    "notice %d: more than one question of %s has had the id %s, and the "
                    "transcripts of each are removed. To remove only one, add the `release` in "
                    "which it has that id. Once this is published, that takes `evalsite publish "
                    "--lift-takedowns`, since it puts the other back.",
                    *(at + 1, notice.benchmark, id),
                )
        return self._question_ids.as_pins()


def removed_questions(
    release: Release, notices: Sequence[Notice], benchmark: str, model: str | None
) -> frozenset[str] | None:
    """Ids of the questions whose transcripts the notices remove, or None if they remove all.

    With `model` None, only the notices that cover every model count.
    """
    whole = next(table.part_of for table in release.board.benchmarks if table.name == benchmark)
    removals = removals_from(notices, benchmark, whole, model)
    if any(not notice.questions for notice in removals):
        return None
    return frozenset(question for notice in removals for question in notice.questions)


def removals_from(
    notices: Sequence[Notice], benchmark: str, whole: str | None, model: str | None
) -> list[Notice]:
    """The notices that remove a result's transcripts. `whole` is its benchmark's composite."""
    return [n for n in notices if n.remove_transcripts and is_about(n, benchmark, whole, model)]


def _check_names(
    number: int, notice: Notice, releases: Sequence[Release], results: AffectedResults
) -> None:
    """Reject a notice with an unknown release, model or benchmark: a typo would foil a takedown."""
    _check(number, "release", [notice.release], {each.name for each in releases})
    named = [each for each in releases if notice.release in (None, each.name)]
    models = {results.current_id(result.model) for each in named for result in each.results}
    benchmarks = {table.name for each in named for table in each.board.benchmarks}
    if notice.release not in results.frozen:
        # Naming something that has since left the board, or was undone, is no typo.
        of_runs = list(map(results.of_run, results.runs.values()))
        models |= {each.model for each in of_runs}
        benchmarks |= {name for each in of_runs for name in (each.benchmark, each.whole) if name}
    _check(number, "model", [notice.model], models)
    _check(number, "benchmark", [notice.benchmark], benchmarks)


def _check_questions(
    number: int, notice: Notice, ids: QuestionIds, results: AffectedResults
) -> None:
    meant = ids.of(number - 1)
    if unknown := [id for id, meanings in meant.items() if not meanings]:
        protocols = {each.protocol for each in results.named_by(notice)}
        known = {id for each in protocols for id in results.numbering(each).by_id}
        # The site shows a closed set's questions under ordinals.
        known |= {
            id
            for release in results.frozen.values()
            for table in release.board.benchmarks
            if table.name == notice.benchmark and table.closed and not table.is_composite
            for listed in release.gradebook(table.name).protocols.values()
            for id in listed.ids
        }
        _check(number, "question", unknown, known)
    for id, meanings in meant.items():
        if len(several := distinct(meanings)) > 1 and not notice.remove_transcripts:
            texts = " and ".join(quoted(each.question.wording) for each in several[:3])
            raise EvalsiteError(
                f"{CONFIG_NAME}, notice {number}: the rows of {notice.benchmark} have moved, and "
                f'question {id} has been {texts}. Add `release = "NAME"` with the release in '
                "which it is the one that you mean. To have the notice on every release, take it "
                "out, run `evalsite build`, and put it back with the question's id of today."
            )


def _check(number: int, noun: str, names: Iterable[str | None], known: Collection[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            remedy = suggest(name, sorted(known)[:50]) or "Correct the notice, or remove it."
            raise EvalsiteError(
                f"{CONFIG_NAME}, notice {number}: the site has no {noun} {name!r} there. {remedy}"
            )
