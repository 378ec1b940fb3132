"""The `import` command."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import options
from evalsite.cli.output.messages import command_for
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.util.text import counted, money, printable

if TYPE_CHECKING:
    from evalsite.board.types import ReportedTable
    from evalsite.exchange.importers.importing import Import, ImportedResult
    from evalsite.exchange.submissions.importing import SubmissionImport, SubmittedResult

_FATES = {
    "new": "Imported",
    "unchanged": "Unchanged:",
    "replacing": "Replaced",
    "regraded": "Graded again",
    "older": "Left out",
}


@click.command("import")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "-b",
    "--benchmark",
    "tasks",
    multiple=True,
    metavar="NAME",
    help="For logs and submissions: only this one; repeatable. For a table: its benchmark.",
)
@click.option("--name", help="The task's or table's name on the board.  [default: its own]")
@click.option(
    "-m", "--model", metavar="NAME", help="For logs or a submission: the model's id on the board."
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="For logs: the metric to use as the score. Repeatable.  [default: the tool's first]",
)
@click.option("--source", metavar="TEXT", help="For a table: its address or citation.")
@click.option("--title", help="For a table: its heading on the site.  [default: the name]")
@click.option(
    "--dimension", metavar="NAME", help="For a table: its dimension.  [default: a built-in's]"
)
@click.option("--note", metavar="TEXT", help="For a table: what readers should know.")
@click.option("--score-column", metavar="NAME", help="For a table: the column that has the scores.")
@click.option(
    "--dry-run",
    is_flag=True,
    help="For submissions: only check them. It needs no key or results.db.",
)
@click.option(
    "--max-cost",
    type=click.FloatRange(min=0),
    metavar="AMOUNT",
    help="For submissions: stop before the judge costs more.",
)
@options.database
@click.pass_obj
def import_(
    directory: Path,
    /,
    paths: list[Path],
    tasks: list[str],
    metrics: list[str],
    model: str | None,
    name: str | None,
    dry_run: bool,
    max_cost: float | None,
    db: Path | None,
    **citation: str | None,
) -> None:
    """Import submissions, other tools' logs, or tables of published scores.

    A submission, which `export --submission` writes, must answer the board's own prompts. It is
    graded here, and ranked with the label `submitted`.

    Logs of Inspect, lm-eval, EvalScope and Every Eval Ever are recognised by content, also inside
    folders. Their answers become ranked results of a benchmark TOOL/TASK. A file that cannot be
    read is named and the rest are imported, with exit status 1.

    A table needs the columns `model` and `score`, and a `benchmark` and `source` as columns or
    options. It is shown apart, and is never ranked.
    """
    from evalsite.board.reported.figures import Citation
    from evalsite.config.file import check_name
    from evalsite.config.loading import load_config
    from evalsite.exchange import EXPORTS
    from evalsite.exchange.importers.importing import Import, import_paths
    from evalsite.exchange.importers.search import Search
    from evalsite.exchange.importers.staging import Choices
    from evalsite.exchange.submissions.importing import SubmissionImport, import_submissions
    from evalsite.util.files import shown_path

    config, done, submitted = load_config(directory, db), Import(), SubmissionImport()
    found = Search(paths, passed_over=(config.root / EXPORTS).resolve(), warns=False)
    others = [*(log.file for log in found.logs), *found.tables]
    if max_cost is not None and not max_cost >= 0:
        raise EvalsiteError(f"--max-cost is {max_cost}. Give 0 or more.")
    if max_cost is not None and not found.submissions and any(map(Path.exists, others)):
        raise EvalsiteError(
            "--max-cost bounds the grading of submissions, and logs and tables cost nothing to "
            "import. Leave it out."
        )
    if found.submissions and others and (model or tasks) and not dry_run:
        raise EvalsiteError("with -m or -b, import submissions apart from logs and tables.")
    if dry_run or (found.submissions and not others):
        if name or metrics or any(citation.values()):
            raise EvalsiteError("a submission takes only -m, -b, --dry-run, --max-cost and --db.")
        found.warn()
        done.problems = found.problems + [
            f"{shown_path(file)} is no submission, and --dry-run checks only those."
            if file.exists()
            else f"there is no file {shown_path(file)}. Correct the path."
            for file in others
        ]
    else:
        choices = Choices(tasks, metrics, model, name)
        done = import_paths(config, paths, choices, Citation(**citation))
    if found.submissions:
        if model is not None:
            check_name(model, "-m")
        submitted = import_submissions(
            config, found.submissions, model, tasks, dry_run=dry_run, max_cost=max_cost
        )
    for line in (
        *map(_result_line, done.results),
        *(_table_line(*each) for each in done.tables),
        *map(_submitted_line, submitted.results),
        *_grading_lines(submitted),
    ):
        click.echo(printable(line))
    _advise(done)
    is_new = any(each.fate in ("new", "replacing") for each in done.results)
    is_graded = all(report.complete for report in submitted.reports)
    if is_new or (submitted.reports and is_graded):
        click.echo(f"Next: {command_for(directory, 'build')} && {command_for(directory, 'serve')}")
    if problems := list(dict.fromkeys([*done.problems, *submitted.problems])):
        if dry_run:
            raise CheckFailed(_listed("this would be refused:", problems))
        if not (done.results or done.tables or submitted.results):
            raise EvalsiteError(_listed("nothing was imported:", problems))
        raise CheckFailed(_listed("the rest was imported, but not this:", problems))
    if not is_graded:
        raise CheckFailed(
            "an incomplete result is not ranked. Import the file again to retry only what is "
            "missing; `evalsite undo` takes the import back."
        )


def _listed(heading: str, problems: list[str]) -> str:
    return ("\n  " if len(problems) > 1 else " ").join([heading, *problems])


def _advise(done: Import) -> None:
    from evalsite.board.types import SUPERSEDED

    new = [each.result for each in done.results if each.fate in ("new", "replacing")]
    if any((result.unranked_reason or "").startswith("imported with") for result in new):
        click.echo(
            "A table ranks one protocol. To rank another, set `protocol` in its benchmark's entry, "
            "or import those logs with --name.",
            err=True,
        )
    if any(e.fate == "older" or e.result.unranked_reason == SUPERSEDED for e in done.results):
        click.echo(
            "Of a model's runs of one task, one counts. If they are of different models, import "
            "each with its own -m NAME.",
            err=True,
        )


def _result_line(imported: ImportedResult) -> str:
    from evalsite.cli.output.terminal import number

    result, decimals = imported.result, imported.result.scale.decimals
    parts = [number(result.score, decimals)]
    if imported.fate == "older":
        parts.append("a figure without answers, and a newer run's is shown apart in its place")
    elif result.origin == "reported":
        parts.append("a figure without answers, so it is shown apart and not ranked")
    else:
        parts[0] += f" on {counted(result.counts.questions, 'question')}"
        if not result.complete and "incomplete" not in (result.unranked_reason or ""):
            parts.append(f"incomplete, with {counted(result.counts.graded, 'answer')} graded")
        parts += filter(None, [result.unranked_reason])
    if imported.printed is not None:
        parts.append(f"the tool gave {number(imported.printed, decimals)}")
    done = _FATES[imported.fate]
    return (
        f"{done} {result.benchmark}, {result.model}: {'; '.join(parts)}. Metric: {imported.metric}."
    )


def _table_line(table: ReportedTable, earlier: ReportedTable | None) -> str:
    scored = sum(result.complete for result in table.results)
    report = f"{counted(scored, 'score')} on {table.benchmark}"
    if unscored := [result.model for result in table.results if not result.complete]:
        report += f"; none for {', '.join(unscored)}"
    done = "Imported" if earlier is None else "Unchanged:" if earlier == table else "Replaced"
    return f"{done} {table.name}: {report}."


def _submitted_line(submitted: SubmittedResult) -> str:
    from evalsite.cli.output.terminal import number

    result, which = submitted.result, f"{submitted.benchmark}, {submitted.model}"
    if submitted.fate == "older":
        return f"Left out {which}: another submission, at least as new, counts in its place."
    if result is None:
        verbs = {"new": "import", "unchanged": "keep", "regraded": "grade again"}
        verb = verbs.get(submitted.fate, "replace")
        return f"Would {verb} {which}: {counted(submitted.answers, 'answer')}."
    questions = counted(result.counts.questions, "question")
    parts = [f"{number(result.score, result.scale.decimals)} on {questions}", "submitted"]
    if not result.complete:
        parts.append(f"incomplete, with {counted(result.counts.graded, 'answer')} graded")
    elif result.unranked_reason:
        parts.append(result.unranked_reason)
    parts += ["private, so it stays off the site"] if submitted.is_private else []
    return f"{_FATES[submitted.fate]} {which}: {'; '.join(parts)}."


def _grading_lines(submitted: SubmissionImport) -> Iterator[str]:
    reports = submitted.reports
    if asked := sum(report.judge_replies.new for report in reports):
        yield f"The judge gave {counted(asked, 'new reply', 'new replies')}."
    if cost := sum(report.cost for report in reports):
        at_most = "" if all(report.cost_is_exact for report in reports) else "at most "
        yield f"It cost {at_most}{money(cost)} {reports[0].currency}."
    if any(report.stopped_by_max_cost for report in reports):
        yield "Stopped by --max-cost."
