"""The `verify` command."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from evalsite.cli import completion, options
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.util.text import counted, printable

_PLURALS = {"hash": "hashes", "score in the history": "scores in the history"}
_BEYOND_REACH = (
    "The site alone cannot show whether the grades are right, nor check costs, tokens, times, "
    "judges' agreement, changes on shared questions or figures that others reported."
)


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
