"""Sending the command line SIGKILL just before a chosen one of its changes."""

import itertools
import os
import shutil
import signal
import sys
from functools import partial
from pathlib import Path

from tests.support.forking.forked import run_forked

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link")
_STEP = "step "


def run_killed(board, command, within, step=None, pages=None):
    """The exit status, and the changes begun: to files whose path has `within`, or by programs.

    `pages` is a site that the same build has made before. Its releases stand in for MkDocs' work.
    """
    prepare = partial(_prepare, within, step, pages)
    status, _, errors = run_forked([command], board.path, board.env, 120, prepare)
    return status, [line for line in errors.splitlines() if line.startswith(_STEP)]


def _prepare(within, last_step, pages):
    steps = itertools.count()

    def watch(event, arguments):
        writes = event in _CHANGES or (event == "open" and arguments[2] & os.O_WRONLY)
        if (writes and within in str(arguments[:2])) or event == "subprocess.Popen":
            if next(steps) == last_step:
                os.kill(os.getpid(), signal.SIGKILL)
            os.write(2, f"{_STEP}{event} {arguments[:2]}\n".encode())

    def copy_release(*arguments):
        project = Path(arguments[-1])
        shutil.rmtree(project, ignore_errors=True)
        shutil.copytree(pages / project.name, project / "site", copy_function=shutil.copyfile)
        (project / "site/contents.json").unlink()

    if pages:
        sys.modules["evalsite.site.build.mkdocs_project"].render_release = copy_release
    sys.addaudithook(watch)
