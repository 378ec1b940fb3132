"""The `run` command."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalsite.api import functions
from evalsite.cli import completion, options
from evalsite.cli.output.messages import command_for
from evalsite.util.text import money, printable

if TYPE_CHECKING:
    from evalsite.evaluate.plan.estimate import Estimate
    from evalsite.evaluate.run.report import RunReport


@click.command()
@options.models
@options.benchmarks
@options.limit
@click.option(
    "--repeats", type=click.IntRange(min=1), metavar="K", help="Ask each question K times."
)
@options.model_settings
@click.option(
    "--judge",
    metavar="MODEL",
    shell_complete=completion.models,
    help="The model that judges, or hosts a game.",
)
@click.option("--judge-url", metavar="URL", help="The judge's API URL.  [default: --api-url]")
@options.assignments(
    "--judge-set",
    "judge_settings",
    "Any other setting of the judge, such as api_key_env=JUDGE_KEY.",
)
@click.option("--again", is_flag=True, help="Ask again what -m, -b, --id and --status select.")
@click.option(
    "--id", "ids", multiple=True, metavar="ID", help="With --again: this question. Repeatable."
)
@options.statuses("With --again: answers with this status, such as truncated. Repeatable.")
@click.option("--dry-run", is_flag=True, help="Only show requests, tokens, price and placement.")
@click.option("--max-cost", type=float, metavar="AMOUNT", help="Stop before this run spends more.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before a large spend.")
@click.option("--gpus", metavar="0-7", help="Run as many engines at once as fit on these, or all.")
@click.option("--shard", metavar="I/N", help="Do only this share of the questions, from 0/N.")
@options.database
@click.pass_obj
def run(
    directory: Path,
    models: list[str],
    benchmarks: list[str],
    limit: int | None,
    repeats: int | None,
    settings: dict[str, Any],
    judge: str | None,
    judge_url: str | None,
    judge_settings: dict[str, Any],
    again: bool,
    ids: list[str],
    statuses: list[str],
    dry_run: bool,
    max_cost: float | None,
    yes: bool,
    gpus: str | None,
    shard: str | None,
    db: Path | None,
) -> None:
    """Evaluate models: ask and grade what is not stored yet.

    By default all configured models take all configured benchmarks. Stored replies are reused,
    so this also resumes, regrades and retries. With flags it needs no evalsite.toml:

    \b
      evalsite run -m NAME --api-url URL -b simpleqa --limit 10
      evalsite run -m CHECKPOINT --runner vllm -b simpleqa
    """
    from evalsite.config.loading import load_config

    if judge_url:
        judge_settings["base_url"] = judge_url
    report = functions.run(
        models,
        benchmarks,
        limit=limit,
        repeats=repeats,
        settings=settings,
        judge=judge,
        judge_settings=judge_settings,
        again=again,
        ids=ids,
        statuses=statuses,
        dry_run=dry_run,
        max_cost=max_cost,
        confirm=_confirm if not yes and _has_person() else None,
        gpus=gpus,
        shard=shard,
        db=db,
        directory=directory,
    )
    if report.estimate:
        from evalsite.cli.output.estimates import print_estimate

        print_estimate(report.estimate)
        return
    finish(report, max_cost, again)
    if any(result.limit for result in report.results):
        click.echo("For the full result, run it again without --limit; these replies are reused.")
    if db and db.resolve() != load_config(directory).database.resolve():
        click.echo(f"Next: {command_for(directory, 'merge')} {shlex.quote(str(db))}")
    elif report.results:
        click.echo(f"Next: {command_for(directory, 'build')} && {command_for(directory, 'serve')}")


def _has_person() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _confirm(estimate: "Estimate") -> bool:
    from evalsite.cli.output.estimates import print_estimate

    with redirect_stdout(sys.stderr):
        print_estimate(estimate)
    try:
        return click.confirm("Go on?", err=True)
    except click.Abort:
        raise KeyboardInterrupt from None


def finish(report: "RunReport", max_cost: float | None = None, was_again: bool = False) -> None:
    """Print how a run went, and exit if it is incomplete."""
    from evalsite.cli.output.terminal import print_run

    if report.results:
        print_run(report.results)
        click.echo()
    else:
        click.echo(f"This shard: {report.graded:,} of {report.answers:,} answers graded.")
    for title, each in (
        ("Replies", report.replies),
        ("Judges' and hosts' replies", report.judge_replies),
    ):
        if each is report.replies or each.new or each.reused or each.failed:
            click.echo(f"{title}: {each.new} new, {each.reused} reused, {each.failed} failed.")
    if report.cost:
        amount = f"{'' if report.cost_is_exact else 'at most '}{money(report.cost)}"
        click.echo(printable(f"Spent on the models that have a price: {amount} {report.currency}."))
    without = " without --again" if was_again else ""
    if most := report.unaffordable:
        remedy = f"Run again{without} to go on; each run may spend that limit anew."
        if most > (max_cost or 0):
            remedy = "Raise the limit, or lower the model's `sampling.max_tokens`."
        click.echo(f"Stopped by --max-cost, as the next request could cost {money(most)}. {remedy}")
    elif not report.complete:
        click.echo(
            f"Incomplete. Run the same command again{without} to retry only what is missing."
        )
    if not report.complete:
        sys.exit(1)
