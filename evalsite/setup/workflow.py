"""Writing the GitHub Actions workflow that publishes a board and checks submissions."""

import json
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from jinja2 import Template

from evalsite.config.loading import load_config
from evalsite.errors import EvalsiteError
from evalsite.exchange.submissions.file_format import FOLDER
from evalsite.util.board_files import CONFIG_NAME
from evalsite.version import __version__

_TEMPLATE = Path(__file__).parent / "templates" / "workflow.yml.jinja"
_WHEEL = f"./vendor/evalsite-{__version__}-py3-none-any.whl"
_IN_A_PATTERN = re.compile(r"[*?+\[\]!]")  # special in GitHub's filters


@dataclass(frozen=True)
class Workflow:
    path: Path
    text: str
    wheel_command: str | None  # makes the wheel that it installs, if that is still to do


def workflow_for(folder: Path) -> Workflow:
    folder = folder.resolve()
    # GitHub looks for workflows only at the top of a repository.
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    path, inside = top / ".github/workflows/evalsite.yml", folder.relative_to(top).as_posix()
    if path.exists():
        raise EvalsiteError(f"{path} is already there. Edit it, or remove it to get a new one.")
    if "${{" in inside:
        raise EvalsiteError(f"GitHub would read {inside!r} as an expression. Rename the folder.")
    origin, submissions = _origin(), Path(inside, FOLDER).as_posix()
    commit = _commit_address(origin)
    template = Template(
        _TEMPLATE.read_text("utf-8"),
        *("<%", "%>", "<<", ">>"),  # the usual braces are GitHub's too
        trim_blocks=True,
    )
    text = template.render(
        to_branch=not (folder / CONFIG_NAME).exists()
        or load_config(folder).publish.target == "git",
        folder=json.dumps(inside, ensure_ascii=False),
        submissions=json.dumps(submissions, ensure_ascii=False),
        pattern=json.dumps(_IN_A_PATTERN.sub(r"\\\g<0>", submissions) + "/**", ensure_ascii=False),
        python="{}.{}".format(*sys.version_info),
        requirement=json.dumps(commit or _WHEEL),
    )
    is_ready = commit or (folder / _WHEEL).exists()
    return Workflow(path, text, None if is_ready else _wheel_command(origin, folder))


def _origin() -> dict[str, Any]:
    with suppress(metadata.PackageNotFoundError):
        record = metadata.distribution("evalsite").read_text("direct_url.json")
        return dict(json.loads(record or "{}"))
    return {}


def _commit_address(origin: dict[str, Any]) -> str | None:
    """A pip requirement for the installed commit, or None if CI could not fetch it anonymously."""
    address, source = urlsplit(origin.get("url", "")), origin.get("vcs_info", {})
    if source.get("vcs") != "git" or address.scheme != "https" or "@" in address.netloc:
        return None
    part = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"evalsite @ git+{address.geturl()}@{source['commit_id']}{part}"


def _wheel_command(origin: dict[str, Any], folder: Path) -> str:
    address = urlsplit(origin.get("url", ""))
    source = url2pathname(address.path) if address.scheme == "file" else "/path/to/evalsite"
    vendor = (folder / _WHEEL).parent
    return shlex.join(["pip", "wheel", "--no-deps", "--wheel-dir", str(vendor), source])
