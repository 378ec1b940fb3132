"""The `run` command."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalsite.api import functions
from evalsite.cli import completion, options
from evalsite.cli.output.terminal import command_for, say, say_next
from evalsite.util.text import money

if TYPE_CHECKING:
    from evalsite.evaluate.plan.estimate import Estimate
    from evalsite.evaluate.run.report import RunReport


@click.command()
@options.models
@options.benchmarks
@options.limit
@options.option("--repeats K", "Ask each question K times.", type=options.POSITIVE)
@options.model_settings
@options.option(
    "--judge MODEL", "The model that judges, or hosts a game.", complete=completion.models
)
@options.option("--judge-url URL", "The judge's API URL.  [default: --api-url]")
@options.assignments(
    "--judge-set",
    "judge_settings",
    "Any other setting of the judge, such as api_key_env=JUDGE_KEY.",
)
@options.flag("--again", "Ask again what -m, -b, --id and --status select.")
@options.ids("With --again: this question.")
@options.statuses("With --again: answers with this status, such as truncated.")
@options.flag("--dry-run", "Only show requests, tokens, price and placement.")
@options.option("--max-cost AMOUNT", "Stop before this run spends more.", type=float)
@click.option("-y", "--yes", is_flag=True, help="Do not ask before a large spend.")
@options.option("--gpus 0-7", "Run as many engines at once as fit on these, or all.")
@options.option("--shard I/N", "Do only this share of the questions, from 0/N.")
@options.database
@click.pass_obj
def run(directory: Path, /, judge_url: str | None, yes: bool, **given: Any) -> None:
    """Evaluate models: ask and grade what is not stored yet.

    By default all configured models take all configured benchmarks. Stored replies are reused,
    so this also resumes, regrades and retries. With flags it needs no evalsite.toml:

    \b
      evalsite run -m NAME --api-url URL -b simpleqa --limit 10
      evalsite run -m CHECKPOINT --runner vllm -b simpleqa
    """
    if judge_url:
        given["judge_settings"]["base_url"] = judge_url
    has_person = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    confirm = _confirm if has_person and not yes else None
    report = functions.run(directory=directory, confirm=confirm, **given)
    if report.estimate:
        from evalsite.cli.output.estimates import print_estimate

        print_estimate(report.estimate)
        return
    finish(report, given["max_cost"], given["again"])
    if any(result.limit for result in report.results):
        click.echo("For the full result, run it again without --limit; these replies are reused.")
    db = given["db"]
    if db and db.resolve() != options.load_config(directory).database.resolve():
        click.echo(f"Next: {command_for(directory, 'merge')} {shlex.quote(str(db))}")
    elif report.results:
        say_next(directory, "build", "serve")


def _confirm(estimate: "Estimate") -> bool:
    from evalsite.cli.output.estimates import print_estimate

    with redirect_stdout(sys.stderr):
        print_estimate(estimate)
    try:
        return click.confirm("Go on?", err=True)
    except click.Abort:
        raise KeyboardInterrupt from None


def finish(report: "RunReport", max_cost: float | None = None, was_again: bool = False) -> None:
    """Print a run's scores, reply counts and cost, and exit with 1 if it is incomplete."""
    from evalsite.cli.output.scores import print_run

    if report.results:
        print_run(report.results)
        click.echo()
    else:
        click.echo(f"This shard: {report.graded:,} of {report.answers:,} answers graded.")
    titles = {"Replies": report.replies, "Judges' and hosts' replies": report.judge_replies}
    for title, each in titles.items():
        if each is report.replies or each.new or each.reused or each.failed:
            click.echo(f"{title}: {each.new} new, {each.reused} reused, {each.failed} failed.")
    if report.cost:
        amount = f"{'' if report.cost_is_exact else 'at most '}{money(report.cost)}"
        say(f"Spent on the models that have a price: {amount} {report.currency}.")
    without = " without --again" if was_again else ""
    if most := report.unaffordable:
        remedy = f"Run again{without} to go on; each run may spend that limit anew."
        if most > (max_cost or 0):
            remedy = "Raise the limit, or lower the model's `sampling.max_tokens`."
        click.echo(f"Stopped by --max-cost, as the next request could cost {money(most)}. {remedy}")
    elif report.unsupported == report.answers and not report.complete:
        click.echo("Nothing was graded, as every answer is unsupported.")
    elif not report.complete:
        click.echo(
            f"Incomplete. Run the same command again{without} to retry only what is missing."
        )
    if not report.complete:
        sys.exit(1)
