"""The command line. Commands are thin, and import what is heavy only when they run."""

import atexit
import gc
import io
import signal
import sys
from pathlib import Path
from typing import Any

import click

from evalsite.cli import options
from evalsite.cli.commands import (
    audit,
    benchmarks,
    databases,
    export,
    importing,
    releases,
    results,
    run,
    setup,
    site,
)
from evalsite.cli.output.terminal import show_log
from evalsite.errors import EvalsiteError
from evalsite.util.text import printable
from evalsite.version import __version__

INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EvalsiteError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(error.exit_status)
        except BrokenPipeError:
            raise
        except OSError as error:
            click.echo(f"Error: {error}. Check the path, its permissions and the disk.", err=True)
            sys.exit(EvalsiteError.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted. What was done is kept; run the command again.", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@options.option(
    "-C DIR",
    "The board's folder, if not the current one.",
    name="directory",
    type=options.PATH,
    default=".",
)
@click.version_option(__version__, prog_name="evalsite")
@click.pass_context
def main(context: click.Context, directory: Path) -> None:
    """Evaluate language models, and publish the results as a leaderboard."""
    context.obj = directory
    show_log()
    # The default collects so often that it takes a fifth of the time of importing and planning.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and a last collection would free only what the exit frees anyway
    # Windows writes to a file or pipe in a code page that lacks most of Unicode.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors=errors)
    # A scheduler's or a closing terminal's signal winds a run down just as Ctrl-C does.
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


for _command in (
    *(setup.init, setup.demo, setup.doctor),
    *(benchmarks.benchmarks, benchmarks.prepare, benchmarks.preview, benchmarks.prompts, run.run),
    *(databases.split, databases.merge, databases.history, databases.undo),
    *(results.scores, results.compare, results.answers, audit.audit, importing.import_),
    export.export,
    *(site.build, site.serve, site.publish, releases.release, releases.diff, benchmarks.refresh),
    site.verify,
):
    main.add_command(_command)
