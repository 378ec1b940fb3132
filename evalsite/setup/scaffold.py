"""Writing the files of a new board, or of the demo."""

import logging
from pathlib import Path

from evalsite.config.loading import load_config
from evalsite.core.grade import HarnessError
from evalsite.errors import EvalsiteError
from evalsite.evaluate.plan.selection import choose_benchmarks
from evalsite.util.board_files import CONFIG_NAME

_TEMPLATES = Path(__file__).with_name("templates")
_DEMO = Path(__file__).parents[1] / "demo"
IGNORED = ["results.db*", "site/public/", "site/preview/", "site/.build/"]

log = logging.getLogger(__name__)


def start_board(folder: Path) -> Path:
    config = folder / CONFIG_NAME
    if config.exists():
        raise EvalsiteError(f"{config} is already there. Edit it, or name another folder.")
    _copy_what_is_absent(_TEMPLATES / "new_board", folder)
    ignore_file = folder / ".gitignore"
    lines = ignore_file.read_bytes().splitlines() if ignore_file.exists() else []
    lines += [pattern.encode() for pattern in IGNORED if pattern.encode() not in lines]
    ignore_file.write_bytes(b"\n".join(lines) + b"\n")
    return config


def slurm_script_for(folder: Path) -> Path:
    script = folder / "slurm.sh"
    if script.exists():
        raise EvalsiteError(f"{script} is already there. Edit it, or remove it to get a new one.")
    return script


def write_slurm_script(script: Path) -> None:
    script.write_bytes((_TEMPLATES / script.name).read_bytes())
    script.chmod(script.stat().st_mode | 0o111)


def start_demo(folder: Path) -> None:
    """Copy the demo's files into a folder. Refuses a folder that holds another board."""
    source, config = _DEMO, folder / CONFIG_NAME
    if config.exists():
        first_line = (source / CONFIG_NAME).read_bytes().splitlines()[0]
        is_taken = not config.read_bytes().startswith(first_line)
    else:
        is_taken = (folder / "results.db").exists()
    if is_taken:
        raise EvalsiteError(f"{folder} holds another board. Name a new folder for the demo.")
    _copy_what_is_absent(source, folder)


def runnable_here(folder: Path) -> list[str]:
    """The demo's benchmarks, without those that this machine could not grade."""
    names = []
    for chosen in choose_benchmarks(load_config(folder), ()):
        try:
            chosen.benchmark.check_ready()
            names.append(chosen.benchmark.name)
        except HarnessError as error:
            log.warning("The demo leaves out %s: %s", chosen.benchmark.name, error)
    return names


def _copy_what_is_absent(source: Path, folder: Path) -> None:
    for file in source.rglob("*"):
        copy = folder / file.relative_to(source)
        if file.is_file() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
