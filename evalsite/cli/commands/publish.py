"""`publish`."""

from pathlib import Path

import click

from evalsite.api import functions


@click.command()
@click.option("--remote", metavar="REMOTE", help="A git remote or address.  [default: origin]")
@click.option("--branch", metavar="BRANCH", help="The branch to push.  [default: gh-pages]")
@click.option(
    "--keep-published",
    is_flag=True,
    help="Where an older release has other numbers at the target, leave the target's.",
)
@click.option(
    "--lift-takedowns",
    is_flag=True,
    help="Put back what the target has taken down, where this board no longer does.",
)
@click.option(
    "--offline",
    is_flag=True,
    help="Behind a command, do not read the site at its url: go by what this folder last sent.",
)
@click.option("--dry-run", is_flag=True, help="Check everything, but freeze and upload nothing.")
@click.pass_obj
def publish(
    directory: Path,
    remote: str | None,
    branch: str | None,
    keep_published: bool,
    lift_takedowns: bool,
    offline: bool,
    dry_run: bool,
) -> None:
    """Freeze the built draft as a release, and upload the site."""
    done = functions.publish(
        remote=remote,
        branch=branch,
        keep_published=keep_published,
        lift_takedowns=lift_takedowns,
        offline=offline,
        dry_run=dry_run,
        directory=directory,
    )
    for name in done.retracted:
        verb = "Would retract" if dry_run else "Retracted"
        click.echo(f"{verb} the release {name} on {done.target}.")
    sent = f"the release {done.release}" if done.latest else "the notice of retraction"
    if dry_run:
        click.echo(f"Would publish {sent} to {done.target}.")
    elif done.uploaded:
        click.echo(f"Published {sent} to {done.target}.")
    else:
        click.echo(f"Nothing to do: {sent} is already on {done.target}.")
    if done.latest and (done.retracted or done.latest != done.release):
        click.echo(f"Readers {'would ' if dry_run else ''}land on the release {done.latest}.")
