"""Running the command line in a process forked from one that has done the imports already.

It is a real process with its own folder, environment and exit status, but starts ten times faster.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.forking import chart_server

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pytest", __name__, "tests.support.forking.warm_up"])


def run_forked(arguments, folder, environment, timeout, prepare=None):
    """The exit status, standard output and standard error. `prepare` runs in the process first."""
    with TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        charts = chart_server.address()
        process = _context.Process(
            target=_main, args=(arguments, folder, environment, outputs, prepare, charts)
        )
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"evalsite {arguments} did not end"
        finally:
            process.kill()
        return process.exitcode, *(file.read_text() for file in outputs)


def _main(arguments, folder, environment, outputs, prepare, charts):
    from evalsite.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for stream, file in zip((sys.stdout, sys.stderr), outputs, strict=True):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), stream.fileno())
    chart_server.draw_at(charts)
    if prepare:
        prepare()
    main(arguments, prog_name="evalsite")
