"""The `import` command."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import options
from evalsite.cli.output.terminal import number, say, say_next
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.util.text import counted, money

if TYPE_CHECKING:
    from evalsite.board.types import ReportedTable
    from evalsite.exchange.import_types import ImportedResult, ImportReport, SubmittedResult

_VERBS = {
    "new": "Imported",
    "unchanged": "Unchanged:",
    "replacing": "Replaced",
    "regraded": "Graded again",
    "older": "Left out",
}


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.option(
    "-b --benchmark NAME",
    "For logs and submissions: only this one; repeatable. For a table: its benchmark.",
    name="tasks",
    multiple=True,
)
@click.option("--name", help="The task's or table's name on the board.  [default: its own]")
@options.option("-m --model NAME", "For logs or a submission: the model's id on the board.")
@options.option(
    "--metric NAME",
    "For logs: the metric to use as the score. Repeatable.  [default: the tool's first]",
    name="metrics",
    multiple=True,
)
@options.option("--source TEXT", "For a table: its address or citation.")
@click.option("--title", help="For a table: its heading on the site.  [default: the name]")
@options.option("--dimension NAME", "For a table: its dimension.  [default: a built-in's]")
@options.option("--note TEXT", "For a table: what readers should know.")
@options.option("--score-column NAME", "For a table: the column that has the scores.")
@options.flag("--dry-run", "For submissions: only check them. It needs no key or results.db.")
@options.option(
    "--max-cost AMOUNT",
    "For submissions: stop before the judge costs more.",
    type=click.FloatRange(min=0),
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
    from evalsite.exchange.import_types import ImportOptions
    from evalsite.exchange.importers.importing import import_paths

    chosen = ImportOptions(tasks, metrics, model, name, dry_run, max_cost)
    done = import_paths(options.load_config(directory, db), paths, chosen, Citation(**citation))
    for line in (
        *map(_result_line, done.results),
        *(_table_line(*each) for each in done.tables),
        *map(_submitted_line, done.submitted),
        *_grading_lines(done),
    ):
        say(line)
    _advise(done)
    is_graded = all(report.complete for report in done.grading)
    if done.new_results or (done.grading and is_graded):
        say_next(directory, "build", "serve")
    if problems := list(dict.fromkeys(done.problems)):
        if dry_run:
            raise CheckFailed(_listed("this would be refused:", problems))
        if not (done.results or done.tables or done.submitted):
            raise EvalsiteError(_listed("nothing was imported:", problems))
        raise CheckFailed(_listed("the rest was imported, but not this:", problems))
    if not is_graded:
        raise CheckFailed(
            "an incomplete result is not ranked. Import the file again to retry only what is "
            "missing; `evalsite undo` takes the import back."
        )


def _listed(heading: str, problems: list[str]) -> str:
    return ("\n  " if len(problems) > 1 else " ").join([heading, *problems])


def _advise(done: ImportReport) -> None:
    if any(each.has_other_protocol for each in done.new_results):
        click.echo(
            "A table ranks one protocol. To rank another, set `protocol` in its benchmark's entry, "
            "or import those logs with --name.",
            err=True,
        )
    if any(each.status == "older" or each.is_superseded for each in done.results):
        click.echo(
            "Only one of a model's runs of a task counts. If these are different models, "
            "import each with its own -m NAME.",
            err=True,
        )


def _result_line(imported: ImportedResult) -> str:
    result, decimals = imported.result, imported.result.scale.decimals
    parts = [number(result.score, decimals)]
    if imported.status == "older":
        parts.append("a figure without answers, and a newer run's is shown apart in its place")
    elif result.origin == "reported":
        parts.append("a figure without answers, so it is shown apart and not ranked")
    else:
        parts[0] += f" on {counted(result.counts.questions, 'question')}"
        if not result.complete and imported.is_set_aside:  # or else its reason says so
            parts.append(f"incomplete, with {counted(result.counts.graded, 'answer')} graded")
        parts += filter(None, [result.unranked_reason])
    if imported.tool_score is not None:
        parts.append(f"the tool gave {number(imported.tool_score, decimals)}")
    which = f"{result.benchmark}, {result.model}"
    return f"{_VERBS[imported.status]} {which}: {'; '.join(parts)}. Metric: {imported.metric}."


def _table_line(table: ReportedTable, earlier: ReportedTable | None) -> str:
    scored = sum(result.complete for result in table.results)
    report = f"{counted(scored, 'score')} on {table.benchmark}"
    if unscored := [result.model for result in table.results if not result.complete]:
        report += f"; none for {', '.join(unscored)}"
    done = "Imported" if earlier is None else "Unchanged:" if earlier == table else "Replaced"
    return f"{done} {table.name}: {report}."


def _submitted_line(submitted: SubmittedResult) -> str:
    result, which = submitted.result, f"{submitted.benchmark}, {submitted.model}"
    if submitted.status == "older":
        return f"Left out {which}: another submission, at least as new, counts in its place."
    if result is None:
        verbs = {"new": "import", "unchanged": "keep", "regraded": "grade again"}
        verb = verbs.get(submitted.status, "replace")
        return f"Would {verb} {which}: {counted(submitted.answers, 'answer')}."
    questions = counted(result.counts.questions, "question")
    parts = [f"{number(result.score, result.scale.decimals)} on {questions}", "submitted"]
    if not result.complete:
        parts.append(f"incomplete, with {counted(result.counts.graded, 'answer')} graded")
    elif result.unranked_reason:
        parts.append(result.unranked_reason)
    parts += ["private, so it stays off the site"] if submitted.is_private else []
    return f"{_VERBS[submitted.status]} {which}: {'; '.join(parts)}."


def _grading_lines(done: ImportReport) -> Iterator[str]:
    reports = done.grading
    if asked := sum(report.judge_replies.new for report in reports):
        yield f"The judge gave {counted(asked, 'new reply', 'new replies')}."
    if cost := sum(report.cost for report in reports):
        at_most = "" if all(report.cost_is_exact for report in reports) else "at most "
        yield f"It cost {at_most}{money(cost)} {reports[0].currency}."
    if any(report.stopped_by_max_cost for report in reports):
        yield "Stopped by --max-cost."
