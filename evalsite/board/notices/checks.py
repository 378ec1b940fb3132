"""Rejecting a notice that names something unknown, or whose question id is ambiguous."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from evalsite.board.notices.affected import AffectedResults
from evalsite.board.notices.question_ids import MeantQuestion, distinct
from evalsite.board.releases.releases import Release
from evalsite.config.schema import Notice
from evalsite.datasets.cells import quoted
from evalsite.errors import EvalsiteError, suggest
from evalsite.util.board_files import CONFIG_NAME


def check_names(
    number: int, notice: Notice, releases: Sequence[Release], results: AffectedResults
) -> None:
    """Reject a notice with an unknown release, model or benchmark.

    Otherwise a typo would leave published what was meant to be taken down.
    """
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


def check_questions(
    number: int, notice: Notice, meant: Mapping[str, list[MeantQuestion]], results: AffectedResults
) -> None:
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
