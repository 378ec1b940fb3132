"""Commands about the site: `build`, `serve`, `publish` and `verify`."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from evalsite.api import functions
from evalsite.cli import completion, options
from evalsite.cli.output.terminal import command_for, say_next
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.util.text import counted, printable

_USUAL_PORT = 8000
_PLURALS = {"hash": "hashes", "score in the history": "scores in the history"}
_BEYOND_REACH = (
    "The site alone cannot show whether the grades are right, nor check costs, tokens, times, "
    "judges' agreement, changes on shared questions or figures that others reported."
)


@click.command()
@options.flag("--private", "Write a preview with private models to site/preview/.")
@click.pass_obj
def build(directory: Path, private: bool) -> None:
    """Write the site to site/public/.

    It holds every release, and today's results as a draft if they differ from the last. It says
    what readers will see change, and prints the entries that unlisted models and benchmarks need.
    """
    built = functions.build(private=private, directory=directory)
    if private:
        click.echo(f"Built the private preview {built.folder}.")
        say_next(directory, "serve --private")
        return
    from evalsite.publishing.news.messages import advice_on_entries

    if advice := advice_on_entries(built.news):
        click.echo(advice, err=True)
    if built.is_draft:
        click.echo(f"Built {built.folder} with the draft {built.release}.")
    elif built.release in built.news.retracted:
        click.echo(
            f"Built {built.folder}. The release {built.release} is retracted, and no public "
            "result is newer."
        )
    else:
        click.echo(f"Built {built.folder}. The release {built.release} holds today's results.")
    click.echo(f"Next: {command_for(directory, 'serve')}, or {command_for(directory, 'publish')}")


@click.command()
@options.option(
    "--port N",
    f"0 takes any free one.  [default: {_USUAL_PORT}, or any free one]",
    type=click.IntRange(0, 65535),
)
@options.flag("--private", "Show the preview with private models.")
@click.pass_obj
def serve(directory: Path, port: int | None, private: bool) -> None:
    """Look at the built site on this machine."""
    from evalsite.publishing.build.record import preview_folder, public_folder
    from evalsite.publishing.build.serve import preview_server

    folder = (preview_folder if private else public_folder)(options.load_config(directory))
    if not (folder / "index.html").exists():
        functions.build(private=private, directory=directory)
    try:
        server = preview_server(folder, _USUAL_PORT if port is None else port)
    except EvalsiteError:
        if port is not None:
            raise
        server = preview_server(folder, 0)  # the usual port is also vLLM's
    with server:
        shown = "the private preview" if private else "the site"
        click.echo(f"Serving {shown} at http://127.0.0.1:{server.server_port}/ (Ctrl-C stops it)")
        with suppress(KeyboardInterrupt):
            server.serve_forever()


@click.command()
@options.option("--remote REMOTE", "A git remote or address.  [default: origin]")
@options.option("--branch BRANCH", "The branch to push.  [default: gh-pages]")
@options.flag(
    "--keep-published",
    "Where an older release has other numbers at the target, leave the target's.",
)
@options.flag(
    "--lift-takedowns", "Put back what the target has taken down, where this board no longer does."
)
@options.flag(
    "--offline",
    "For a command target: do not read the live site, but trust the last upload's record.",
)
@options.flag("--dry-run", "Check everything, but freeze and upload nothing.")
@click.pass_obj
def publish(directory: Path, /, dry_run: bool, **given: Any) -> None:
    """Freeze the built draft as a release, and upload the site."""
    done = functions.publish(directory=directory, dry_run=dry_run, **given)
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


@click.command()
@click.argument("place", metavar="DIR_OR_URL", type=click.Path(readable=False))
@options.option(
    "--release NAME", "Only this release.  [default: all]", complete=completion.releases
)
@options.flag("--no-transcripts", "Skip the many files of full transcripts.")
@click.pass_obj
def verify(directory: Path, place: str, release: str | None, no_transcripts: bool) -> None:
    """Check every file of a site, and make it again from the grades that it publishes.

    Give a site's top, one release's folder, or a board's folder. Exits 1 on any difference, and
    2 if it found none but could not check everything.
    """
    from evalsite.verify import site
    from evalsite.verify.source import source_at

    def say(text: str) -> None:
        click.echo(printable(text).replace("\n", " "))

    differences, unchecked = 0, []
    with TemporaryDirectory(prefix="evalsite-") as folder:
        source = source_at(place, directory, Path(folder))
        for report in site.verify(source, release, Path(folder), transcripts=not no_transcripts):
            name = report.release or "The site's top"
            for difference in dict.fromkeys(report.differences):
                say(difference)
                differences += 1
            if not report.differences and report.checked:
                checked = report.checked.items()
                counts = (counted(n, noun, _PLURALS.get(noun)) for noun, n in checked)
                say(f"{name}: no difference in {', '.join(counts)}.")
            for sentence in dict.fromkeys([*report.unchecked, *report.notes]):
                say(f"{name}: {sentence}")
            unchecked += [report.release or "the site's top"] if report.unchecked else []
    if differences:
        raise CheckFailed(
            f"found {counted(differences, 'difference')}. If the site is yours, build and publish "
            "it again. Otherwise send these lines to its maintainers."
        )
    if unchecked:
        raise EvalsiteError(
            f"could not check all of {', '.join(unchecked)}, so the site is not verified. The "
            "lines above say what is needed. If the site is yours, build and publish it again."
        )
    say(_BEYOND_REACH)
