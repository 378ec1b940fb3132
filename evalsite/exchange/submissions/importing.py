"""`import` of submissions: each is checked whole, and then graded by the loop that runs models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from evalsite.benchmarks.registry import expanded
from evalsite.board.standings import Standings
from evalsite.board.types import Result
from evalsite.config.board import Config
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.loop import evaluate
from evalsite.evaluate.plan.planning import RunOptions
from evalsite.evaluate.plan.question_set import store_pins
from evalsite.evaluate.run.report import RunReport
from evalsite.exchange.submissions.admission import Admission, Admitted, Fate, Refusal
from evalsite.exchange.submissions.file_format import Header, read_header, read_submission
from evalsite.store.database import open_database, open_or_empty
from evalsite.util.files import shown_path


class SubmittedResult(NamedTuple):
    model: str
    benchmark: str
    fate: Fate
    answers: int
    result: Result | None = None  # None in a dry run, and for one that is left out
    is_private: bool = False


@dataclass
class SubmissionImport:
    results: list[SubmittedResult] = field(default_factory=list)
    reports: list[RunReport] = field(default_factory=list)  # of the grading, a file each
    problems: list[str] = field(default_factory=list)  # why files were refused


def import_submissions(
    config: Config,
    files: Sequence[Path],
    model: str | None,
    benchmarks: Sequence[str],
    *,
    dry_run: bool,
    max_cost: float | None,
) -> SubmissionImport:
    """A file is taken whole or not at all, whatever becomes of the others."""
    done = SubmissionImport()
    headers: dict[Path, Header] = {}
    for file in files:
        try:
            headers[file] = read_header(file)
        except EvalsiteError as problem:
            done.problems.append(str(problem))
    if model and len({header.model.id for header in headers.values()}) > 1:
        raise EvalsiteError("-m names one model, and these are several. Import each by itself.")
    offered = {name for header in headers.values() for name in header.benchmarks}
    wanted = expanded(benchmarks, offered)
    for name in (name for name in wanted if headers and name not in offered):
        raise EvalsiteError(f"no submission has a benchmark {name!r}. {suggest(name, offered)}")
    taken: dict[tuple[str, str], datetime] = {}
    # Newest first, so that no judge is paid for what the next file would replace.
    for file in sorted(headers, key=lambda file: (_last_reply(headers[file]), file), reverse=True):
        names = [name for name in headers[file].benchmarks if not wanted or name in wanted]
        id = model or headers[file].model.id
        try:
            parts = _admitted(config, file, id, names, taken, dry_run=dry_run) if names else []
            id = config.current_id(id)
            if jobs := [part.job for part in parts if part.job and not dry_run]:
                for job in jobs:
                    store_pins(job.benchmark)
                spent = sum(report.cost for report in done.reports)
                left = None if max_cost is None else max(max_cost - spent, 0)
                options = RunOptions(max_cost=left, kind="import")
                done.reports.append(evaluate(config, jobs, options))
        except Refusal as refusal:
            done.problems += [f"{shown_path(file)}: {each}" for each in refusal.problems]
        except EvalsiteError as problem:
            done.problems.append(str(problem))
        else:
            stated = headers[file].benchmarks
            taken |= {
                (id, p.benchmark): stated[p.benchmark].last_reply
                for p in parts
                if p.fate != "older"
            }
            done.results += [SubmittedResult(id, *part[:3]) for part in parts]
    if done.results and not dry_run:
        done.results = list(_with_scores(config, done.results))
    done.results.sort(key=lambda each: (each.model, each.benchmark))
    return done


def _last_reply(header: Header) -> datetime:
    return max(stated.last_reply for stated in header.benchmarks.values())


def _admitted(
    config: Config,
    file: Path,
    id: str,
    names: Sequence[str],
    taken: Mapping[tuple[str, str], datetime],
    *,
    dry_run: bool,
) -> list[Admitted]:
    """`taken` has the last reply of each model and benchmark that this import already took."""
    submission = read_submission(file)
    # Or no later submission could replace it.
    if _last_reply(submission.header) > datetime.now(UTC) + timedelta(days=1):
        raise Refusal("its replies are dated in the future. Set the clock, and run it afresh.")
    parts, problems = [], []
    with open_or_empty(config.database) as database:
        admission = Admission(database, config, dry_run=dry_run)
        admission.check_id(id)
        id = config.current_id(id)
        for name in names:
            stated = submission.header.benchmarks[name]
            try:
                if (id, name) in taken and taken[id, name] >= stated.last_reply:
                    parts.append(Admitted(name, "older", stated.answers))
                else:
                    parts.append(admission.admit(id, submission, name))
            except Refusal as refusal:
                problems += [f"{name}: {each}" for each in refusal.problems]
            except EvalsiteError as error:
                problems.append(f"{name}: {error}")
    if problems:
        raise Refusal(*problems)
    return parts


def _with_scores(config: Config, results: Sequence[SubmittedResult]) -> Iterator[SubmittedResult]:
    with open_database(config.database) as database, database.snapshot():
        standings = Standings(database, config)
        listings = {listing.name: listing for listing in standings.listings}
        for each in results:
            if each.fate == "older":
                yield each
                continue
            listing = listings[each.benchmark]
            (stored,) = standings.current_results(listing, [each.model])
            result = standings.result_of(stored.run, listing.unranked_reason(stored.run))
            is_private = each.model in standings.visibility.private_models
            yield each._replace(result=result, is_private=is_private)
