"""The virtual environment, with pinned libraries, in which pytest runs."""

import json
import logging
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from evalsite.core.hashing import sha256
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.grading.code.toolchain import trimmed
from evalsite.util.cache import build_once, cache_folder

PYTHON = "3.11"  # the last one for which the pinned pandas and scikit-learn were built
_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_VERSION = "import sys; print(*sys.version_info[:2], sep='.')"

log = logging.getLogger(__name__)


@cache
def pins() -> dict[str, str]:
    lines = _REQUIREMENTS.read_text(encoding="utf-8").splitlines()
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def folder() -> Path:
    """The virtual environment's path in the cache, which depends on the pinned versions."""
    digest = sha256(json.dumps([PYTHON, pins()], sort_keys=True).encode())
    return cache_folder() / "environments" / f"python-{digest[:12]}"


def is_built() -> bool:
    # The interpreter is a link, so this also notices when the Python behind it has gone.
    return (folder() / "bin" / "python").exists()


def base_python() -> Path:
    return (folder() / "bin" / "python").resolve()


def libraries() -> Path:
    return folder() / "lib" / f"python{PYTHON}" / "site-packages"


def versions() -> dict[str, Any]:
    """The installed versions of Python and the libraries, with build tags such as +cpu."""
    settings = (folder() / "pyvenv.cfg").read_text(encoding="utf-8").splitlines()
    python = next(line.split()[-1] for line in settings if line.startswith("version ="))
    found = [info.stem.split("-") for info in libraries().glob("*.dist-info")]
    named = {name.lower().replace("_", "-"): version for name, version in found}
    return {"python": python, "libraries": dict(sorted(named.items()))}


def build() -> None:
    build_once(folder(), "the Python environment", is_built, _build)


def _build() -> None:
    base, finished = _find_python(), folder()
    draft = finished.with_suffix(".draft")
    python = str(draft / "bin" / "python")
    filled = draft / "filled"
    if not (filled.exists() and Path(python).exists()):
        # An interrupted pip can leave half a library behind. Its cache keeps the downloads.
        _step(
            f"make a virtual environment (on Debian and Ubuntu: apt install python{PYTHON}-venv)",
            [base, "-I", "-m", "venv", "--clear", str(draft)],
        )
        log.info("Installing %d pinned Python libraries, which takes some minutes", len(pins()))
        options = ["--no-input", "--quiet", "--no-compile", "--only-binary=:all:"]
        _step(
            "install the pinned libraries",
            [python, "-I", "-m", "pip", "install", *options, "-r", str(_REQUIREMENTS)],
        )
        filled.touch()
    log.info("Compiling the Python libraries")
    # The sandbox cannot write bytecode. This kind stays valid when the folder is copied.
    # Some libraries hold files that are not meant to compile, so the status is ignored.
    options = ["-qq", "-j0", "--invalidation-mode=unchecked-hash"]
    _run([python, "-I", "-m", "compileall", *options, str(draft / "lib")])
    _step("import pytest", [python, "-I", "-c", "import pytest"])
    shutil.rmtree(finished, ignore_errors=True)
    draft.rename(finished)
    log.info("The Python environment is ready")


def _find_python() -> str:
    for python in filter(None, (sys.executable, shutil.which(f"python{PYTHON}"))):
        if _run([python, "-I", "-c", _VERSION]).stdout.strip() == PYTHON:
            return python
    raise EvalsiteError(
        f"The pinned libraries need Python {PYTHON}, and there is no python{PYTHON} on the PATH. "
        f"Install it beside this Python (for one, with `uv python install {PYTHON}`), "
        "then run `evalsite prepare` again."
    )


def _step(aim: str, command: list[str]) -> None:
    done = _run(command)
    if done.returncode:
        raise CheckFailed(
            f"Could not {aim}:\n{trimmed(done.stdout)}\n"
            "Mend that, then run `evalsite prepare` again."
        )


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        umask=0o022,  # the sandbox may read the files as another user
    )
